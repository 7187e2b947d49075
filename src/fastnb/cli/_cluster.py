"""The --scheduler flag, and the connection to the Dask cluster that it names."""

import logging
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from distributed import Client

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://host:8786.")
]


def open_client(address: str | None) -> AbstractContextManager["Client | None"]:
    """Return a context manager that gives a Dask client for the address, or None without an address."""
    return nullcontext() if address is None else _connect_to_scheduler(address)


@contextmanager
def _connect_to_scheduler(address: str) -> Iterator["Client"]:
    """Connect to the Dask scheduler at the address, and yield the client."""
    from fastnb._cluster.connection import connect_to_cluster

    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)  # a broken connection must not end the job in silence
    with connect_to_cluster(address) as client:
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its tracebacks repeat our error
        yield client

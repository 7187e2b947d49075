"""The --scheduler flag, and the connection to the Dask cluster that it names."""

import logging
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from fastnb._cluster.shards import file_shards
from fastnb._learning.sources import DocumentSource
from fastnb.io import Corpus

if TYPE_CHECKING:
    from distributed import Client

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://host:8786.")
]


def cluster_source(address: str, corpus: Corpus, as_label: str | None, known: list[str]) -> DocumentSource:
    """Return a training source whose documents the workers of a Dask cluster read and count."""
    from fastnb._jobs.cluster_training import ClusterSource

    return ClusterSource(lambda: _connect_to_scheduler(address), file_shards(corpus), corpus, as_label, known)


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

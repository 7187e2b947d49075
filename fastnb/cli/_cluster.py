"""--scheduler"""

import logging
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Annotated, Any

import typer

from fastnb._cluster.shards import file_shards
from fastnb._learning.sources import TrainingSource
from fastnb.io import Corpus

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://host:8786.")
]


def cluster_source(address: str, corpus: Corpus, as_label: str | None, known: list[str]) -> TrainingSource:
    from fastnb._jobs.cluster_training import ClusterSource

    return ClusterSource(lambda: _client(address), file_shards(corpus), corpus, as_label, known)


def client_of(address: str | None) -> AbstractContextManager[Any]:
    """The `client` for `run_job`, which is None on one machine."""
    return nullcontext() if address is None else _client(address)


@contextmanager
def _client(address: str) -> Iterator[Any]:
    from fastnb._cluster.connection import connected

    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)  # a broken connection must not end the job in silence
    with connected(address) as client:
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its tracebacks repeat our error
        yield client

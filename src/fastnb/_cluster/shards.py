"""Cuts an input into the pieces that tasks read."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from fastnb._cluster.notes import ReaderWarnings
from fastnb._native.interrupts import stop_if_interrupted
from fastnb.io import Batch, Corpus
from fastnb.io._reading import PARQUET_MAGIC, Request, Source, folder_files, open_source
from fastnb.io._remote import remote_version
from fastnb.io._store_errors import call_with_retries
from fastnb.io._urls import is_remote

if TYPE_CHECKING:
    from dask.dataframe import DataFrame
    from dask.delayed import Delayed

    from fastnb._cluster.versions import Versions

SHARD_BYTES = 1 << 26
T = TypeVar("T")


@dataclass(frozen=True)
class Shard:
    """The part of an input that one task reads: a file, a folder, some row groups or a partition."""

    source: Source
    version: str | None  # differs whenever the contents may; None if nothing tells
    request: Request
    skip_bad_rows: bool
    partition: Any = None  # of a DataFrame: delayed here, and computed when a task has it

    def task(
        self,
        needed: "Versions",
        work: Callable[..., object],
        *arguments: object,
        shared: Sequence[object] = (),
    ) -> "Delayed":
        """Return a Dask task with a new key that calls `work(*arguments, *shared, shard)`.

        The `shared` values may themselves be delayed.
        """
        from dask import delayed

        run = _ShardTask(needed, partial(work, *arguments), replace(self, partition=None))
        key = f"{work.__name__.strip('_')}-{os.urandom(16).hex()}"
        return delayed(run, pure=False)(self.partition, *shared, dask_key_name=key)

    def read(self, consume: Callable[[Corpus], T], whole: Corpus | None = None) -> tuple[T, ReaderWarnings]:
        """Call `consume` on the shard as a corpus, and return its result with the reader's warnings.

        The bytes that are read count toward the progress of the `whole` corpus too.
        """
        messages: list[str] = []
        request = replace(self.request, warn=messages.append)
        if self.partition is None:
            corpus: Corpus = _ShardCorpus(self.source, request, self.skip_bad_rows, whole)
            self._check_version()
            result = consume(corpus)
            self._check_version()  # the file may have changed while it was read
        else:
            corpus = Corpus.from_frame(self.partition, self.source, request, self.skip_bad_rows)
            result = consume(corpus)
        return result, ReaderWarnings(corpus.skipped, corpus.problems, messages)

    def _check_version(self) -> None:
        """Raise an error if the shard's file is missing, or has changed since the job listed it."""
        if is_stream(self.source):
            return
        try:
            version = _source_version(self.source)
        except FileNotFoundError:
            raise FileNotFoundError(
                f"A worker cannot find {self.source.name}. Every worker must see the input at the same path."
            ) from None
        if version != self.version:
            raise ValueError(
                f"{self.source.name} changed during the job, or a worker sees another file there."
            )


class _ShardCorpus(Corpus):
    """A corpus of one shard, which stops when interrupted and reports progress to the whole corpus."""

    def __init__(self, source: Source, request: Request, skip_bad_rows: bool, whole: Corpus | None) -> None:
        super().__init__([source], request, skip_bad_rows)
        self._whole = whole

    def __iter__(self) -> Iterator[Batch]:
        n_reported = 0
        for batch in super().__iter__():
            stop_if_interrupted()  # by Ctrl-C, or by another shard's error
            if self._whole is not None:
                n_new = self.bytes_read - n_reported
                self._whole.bytes_read += n_new
                n_reported += n_new
            yield batch


class _ShardTask:
    """A shard's work as an opaque callable, so that Dask neither takes it apart nor logs its URLs."""

    def __init__(self, needed: "Versions", work: Callable[..., object], shard: Shard) -> None:
        self._needed, self._work, self._shard = needed, work, shard

    def __call__(self, partition: object, *shared: object) -> object:
        """Check this worker's package versions, and run the work with retries on connection errors."""
        from fastnb._cluster.versions import check_this_worker  # slow to import, and one machine needs none

        check_this_worker(self._needed)
        return call_with_retries(partial(self._work, *shared, replace(self._shard, partition=partition)))


def local_shards(corpus: Corpus) -> list[Shard]:
    """Return one shard for each file, folder or stream of the corpus."""
    sources, request, skip_bad_rows = corpus.sources, corpus.request, corpus.skip_bad_rows
    return [
        Shard(source, call_with_retries(partial(_source_version, source)), request, skip_bad_rows)
        for source in sources
    ]


def file_shards(corpus: Corpus) -> list[Shard]:
    """Return one shard for each file or folder, with an absolute path that workers can use."""
    sources, request, skip_bad_rows = corpus.sources, corpus.request, corpus.skip_bad_rows
    for source in filter(is_stream, sources):
        raise ValueError(f"A cluster cannot read {source.name}, which is a stream. Name files.")
    sources = [
        s if is_remote(s.path) else replace(s, path=os.path.join(os.getcwd(), s.path)) for s in sources
    ]
    return local_shards(Corpus(sources, request, skip_bad_rows))


def frame_shards(frame: "DataFrame", corpus: Corpus) -> list[Shard]:
    """Return one shard for each partition of a Dask DataFrame.

    These shards have no version, because a partition's contents cannot be known to be the same twice.
    """
    request, skip_bad_rows = corpus.request, corpus.skip_bad_rows
    return [
        Shard(Source(f"partition {number}"), None, request, skip_bad_rows, part)
        for number, part in enumerate(frame.to_delayed())
    ]


def split_by_row_groups(shard: Shard) -> list[Shard]:
    """Split the shard of a large Parquet file into shards of row groups, and leave any other whole."""
    source = shard.source
    if (source.size or 0) <= SHARD_BYTES or shard.request.format not in (None, "parquet"):
        return [shard]
    with open_source(source, lambda _: None, glance=True) as file:
        if not (file.seekable() and file.peek(5).startswith(PARQUET_MAGIC)):
            return [shard]
        import pyarrow.parquet as pq

        try:
            metadata = pq.read_metadata(file)
        except ConnectionError:
            raise
        except (ValueError, OSError):
            return [shard]  # its task reports the damage, in the reader's words
    runs: list[list[int]] = [[]]
    size = 0
    for group in range(metadata.num_row_groups):
        if size >= SHARD_BYTES:
            runs.append([])
            size = 0
        runs[-1].append(group)
        size += metadata.row_group(group).total_byte_size
    return [replace(shard, source=replace(source, row_groups=tuple(run))) for run in runs]


def is_stream(source: Source) -> bool:
    """Tell whether the source is a pipe or stdin, which can be read only once."""
    return source.size is None and not source.is_folder and not is_remote(source.path)


def _source_version(source: Source) -> str | None:
    """Return a string that changes when the source's contents may have, or None if nothing tells."""
    if is_stream(source):
        return None
    if is_remote(source.path):
        return remote_version(source.path)
    digest = hashlib.sha256()
    for path in folder_files(source.path) if source.is_folder else [source.path]:
        status = os.stat(path)
        # A copy can keep the size and the time of modification, but not the time of change.
        digest.update(ascii((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    return digest.hexdigest()

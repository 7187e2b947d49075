"""Counts and samples shards on workers, and adds the results in a tree.

A task counts one file, one folder, or about 64 MiB of a Parquet file's row groups. The sample depends on the
documents and the seed, but not on how they are split among files or workers. Tuning plain Naive Bayes reads
the input twice: first for the sample, and then to count.
"""

import pickle
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, Self

from fastnb._cluster.notes import ReaderWarnings
from fastnb._cluster.shards import Shard, split_by_row_groups
from fastnb._cluster.versions import check_workers, needed_versions
from fastnb._jobs.train import corpus_source, labelled_batches
from fastnb._learning.reservoir import Reservoir
from fastnb._learning.sample import Sample
from fastnb._learning.sources import DocumentSource
from fastnb._models.text.counting import Counted, Counter
from fastnb._text.analysis import Analysis
from fastnb.io import Corpus
from fastnb.io._label_checks import LabelTally, check_class_count
from fastnb.io._store_errors import call_with_retries

if TYPE_CHECKING:
    from dask.delayed import Delayed
    from distributed import Client


@dataclass(frozen=True)
class ShardResult(Generic[Counted]):
    """What was found in some shards."""

    labels: LabelTally
    notes: ReaderWarnings
    statistics: Counted | None  # None for no documents, or if they were only sampled
    reservoir: Reservoir[Sample] | None

    def __sizeof__(self) -> int:
        """Return the size in bytes, by which Dask plans transfers and spills.

        Pickling finds every array, and copies none.
        """
        arrays: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(replace(self, reservoir=None), protocol=5, buffer_callback=arrays.append)
        return len(rest) + sum(memoryview(array).nbytes for array in arrays) + sys.getsizeof(self.reservoir)


class ClusterSource(DocumentSource):
    """A source of documents whose counting and sampling are done by workers."""

    def __init__(
        self,
        connect: Callable[[], AbstractContextManager["Client"]],
        shards: list[Shard],
        corpus: Corpus,
        as_label: str | None = None,
        known: Collection[str] = (),
    ) -> None:
        if (request := corpus.request).multi_label:
            request = corpus.with_sources([shard.source for shard in shards]).detect_label_delimiter()
            shards = [replace(shard, request=request) for shard in shards]
        self._connect, self._shards, self._corpus, self._as_label = connect, shards, corpus, as_label
        self._known = known

    @contextmanager
    def fill_reservoir(self, reservoir: Reservoir[Sample]) -> Iterator[Self]:
        self._run_on_shards(None, reservoir)  # counting reads the same again, and warns then
        yield self

    def count(self, counter: Counter[Counted], reservoir: Reservoir[Sample] | None) -> Counted:
        total = self._run_on_shards(counter, reservoir)
        total.notes.report_to(self._corpus)
        assert total.statistics is not None
        return total.statistics

    def _run_on_shards(
        self, counter: Counter[Counted] | None, reservoir: Reservoir[Sample] | None
    ) -> ShardResult[Counted]:
        """Count and sample every shard, and return the sum. The reservoir gets the workers' sample."""
        with self._connect() as client:
            check_workers(client, needed := needed_versions(counter.analysis if counter else Analysis()))
            pieces = [
                piece
                for shard in self._shards
                for piece in call_with_retries(partial(split_by_row_groups, shard))
            ]
            # Each worker has one task for each core, so a task counts in one thread unless it is told more.
            arguments = counter and counter.with_default_threads(1), self._as_label, reservoir
            total = client.compute(
                _add_in_pairs([piece.task(needed, _read_shard, *arguments) for piece in pieces], counter)
            )
            try:
                counted: ShardResult[Counted] = total.result()
            finally:
                total.release()
        counted.labels.check(self._corpus, self._known)
        if reservoir is not None and counted.reservoir is not None:
            reservoir.merge(counted.reservoir)
        return counted


def _add_in_pairs(level: list["Delayed"], counter: Counter[Counted] | None) -> "Delayed":
    """Return a task that adds the results of these tasks, in a balanced tree."""
    from dask import delayed

    while len(level) > 1:
        pairs = zip(level[::2], level[1::2], strict=False)
        sums = [delayed(_add_results, pure=False)(counter, *pair) for pair in pairs]
        level = sums + level[2 * len(sums) :]
    return level[0]


def _read_shard(
    counter: Counter[Counted] | None, as_label: str | None, empty: Reservoir[Sample] | None, shard: Shard
) -> ShardResult[Counted]:
    """Count one shard if there is a counter, and sample it if there is a reservoir. This runs on a worker."""
    reservoir, labels = None if empty is None else empty.empty_copy(), LabelTally()

    def read_corpus(corpus: Corpus) -> Counted | None:
        if counter is not None:
            return corpus_source(corpus, as_label, tally=labels).count(counter, reservoir)
        assert reservoir is not None
        deque(map(reservoir.offer, labelled_batches(corpus, as_label, tally=labels)), maxlen=0)
        return None

    statistics, notes = shard.read(read_corpus)
    return ShardResult(labels, notes, statistics if labels.n_rows else None, reservoir)


def _add_results(
    counter: Counter[Counted] | None, left: ShardResult[Counted], right: ShardResult[Counted]
) -> ShardResult[Counted]:
    """Return the sum of two results, and leave both as they are: after a worker dies, they are added
    again.
    """
    labels = left.labels + right.labels
    check_class_count(len(labels.counts))
    statistics = right.statistics if left.statistics is None else left.statistics
    if counter is not None and left.statistics is not None and right.statistics is not None:
        statistics = counter.add(left.statistics, right.statistics)
    reservoir = copy(left.reservoir)
    if reservoir is not None and right.reservoir is not None:
        reservoir.merge(right.reservoir)
    return ShardResult(labels, left.notes + right.notes, statistics, reservoir)

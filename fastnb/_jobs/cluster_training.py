"""Counts and samples shards on workers, and adds the results in a tree."""

import pickle
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from fastnb._cluster.notes import Notes
from fastnb._cluster.shards import Shard, by_row_groups
from fastnb._cluster.versions import check_workers, needed_versions
from fastnb._jobs.train import corpus_source, labelled_batches
from fastnb._learning.sample import Reservoir
from fastnb._models.text.budget import cut_to_budget
from fastnb._models.text.statistics import TextStatistics
from fastnb._text.analysis import Analysis
from fastnb.io._corpus import Corpus, reading_of
from fastnb.io._label_checks import LabelTally, check_class_count
from fastnb.io._store_errors import retrying


@dataclass(frozen=True)
class Counted:
    """What was found in some shards."""

    labels: LabelTally
    notes: Notes
    statistics: TextStatistics | None  # None for no documents, or if they were only sampled
    reservoir: Reservoir | None

    def __sizeof__(self) -> int:
        """Dask plans transfers and spills by this. Pickling finds every array, and copies none."""
        arrays: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(replace(self, reservoir=None), protocol=5, buffer_callback=arrays.append)
        return len(rest) + sum(memoryview(array).nbytes for array in arrays) + sys.getsizeof(self.reservoir)


class ClusterSource:
    """A `TrainingSource` whose counting and sampling are done by workers."""

    def __init__(
        self,
        connect: Callable[[], AbstractContextManager[Any]],
        shards: list[Shard],
        corpus: Corpus,
        as_label: str | None = None,
        known: Collection[str] = (),
    ) -> None:
        if (request := reading_of(corpus).request).multi_label:
            from fastnb.io._label_delimiter import with_one_label_delimiter

            request = with_one_label_delimiter([shard.source for shard in shards], request)
            shards = [replace(shard, request=request) for shard in shards]
        self._connect, self._shards, self._corpus, self._as_label = connect, shards, corpus, as_label
        self._known = known

    @contextmanager
    def sampled(self, reservoir: Reservoir) -> Iterator[Self]:
        self._total(Analysis(), None, reservoir, _sample)  # counting reads the same again, and warns then
        yield self

    def count(
        self, analysis: Analysis, n_jobs: int | None, budget: int | None, reservoir: Reservoir | None
    ) -> TextStatistics:
        counted = self._total(analysis, budget, reservoir, _count, analysis, n_jobs or 1, budget)
        counted.notes.pass_on(self._corpus)
        assert counted.statistics is not None
        return counted.statistics

    def _total(
        self,
        analysis: Analysis,
        budget: int | None,
        reservoir: Reservoir | None,
        work: Callable[..., Counted],
        *arguments: Any,
    ) -> Counted:
        """The sum of `work` on every shard. The reservoir gets the workers' sample."""
        with self._connect() as client:
            check_workers(client, needed := needed_versions(analysis))
            pieces = [piece for shard in self._shards for piece in retrying(partial(by_row_groups, shard))]
            tasks = [piece.task(needed, work, *arguments, self._as_label, reservoir) for piece in pieces]
            total = client.compute(_sum(tasks, budget))
            try:
                counted: Counted = total.result()
            finally:
                total.release()
        counted.labels.check(self._corpus, self._known)
        if reservoir is not None and counted.reservoir is not None:
            reservoir.take_in(counted.reservoir)
        return counted


def _sum(level: list[Any], budget: int | None) -> Any:
    from dask import delayed

    while len(level) > 1:
        pairs = zip(level[::2], level[1::2], strict=False)
        sums = [delayed(_add, pure=False)(*pair, budget) for pair in pairs]
        level = sums + level[2 * len(sums) :]
    return level[0]


def _sample(as_label: str | None, empty: Reservoir, shard: Shard) -> Counted:
    reservoir = empty.empty_copy()

    def offer_all(corpus: Corpus) -> LabelTally:
        labels = LabelTally()
        deque(map(reservoir.offer, labelled_batches(corpus, as_label, tally=labels)), maxlen=0)
        return labels

    labels, notes = shard.read(offer_all)
    return Counted(labels, notes, None, reservoir)


def _count(
    analysis: Analysis,
    n_jobs: int,
    budget: int | None,
    as_label: str | None,
    empty: Reservoir | None,
    shard: Shard,
) -> Counted:
    reservoir = None if empty is None else empty.empty_copy()

    labels = LabelTally()

    def count(corpus: Corpus) -> TextStatistics:
        return corpus_source(corpus, as_label, tally=labels).count(analysis, n_jobs, budget, reservoir)

    statistics, notes = shard.read(count)
    return Counted(labels, notes, statistics if labels.n_rows else None, reservoir)


def _add(left: Counted, right: Counted, budget: int | None) -> Counted:
    """Leaves both as they are: after a worker dies, they may be added again."""
    labels = left.labels + right.labels
    check_class_count(len(labels.counts))
    statistics = right.statistics if left.statistics is None else left.statistics
    if left.statistics is not None and right.statistics is not None:
        total = left.statistics + right.statistics
        statistics = total if budget is None else cut_to_budget([total], budget)[0]
    reservoir = copy(left.reservoir)
    if reservoir is not None and right.reservoir is not None:
        reservoir.take_in(right.reservoir)
    return Counted(labels, left.notes + right.notes, statistics, reservoir)

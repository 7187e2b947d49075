"""Counts a stream of labelled documents for the default model, in bounded memory and in threads."""

from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from fastnb._base.labels import Labels
from fastnb._base.threads import run_tasks, split_by_cost, thread_count
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import EMPTY, TermTable
from fastnb._models.nbsvm.vocabulary import bound_vocabulary, max_table_bytes
from fastnb._models.text.counting import LabelledBatch, attach_labels
from fastnb._native.nbsvm.counting import ChunkReader, PartitionCounter, spread_over_labels
from fastnb._native.text.documents import Documents
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms

TABLE_BYTES_PER_COST = 7  # so a round's own table is at most about as large as the limit on their sum
CHUNK_COST = 1 << 17  # what a thread reads at a time
CHUNKS_PER_THREAD = 8  # between two turns of adding them to the partitions
COST_PER_PARTITION = 1 << 17
MOST_PARTITIONS = 32
LEADING_BYTES, DOCUMENT_COST = 150, 16


def estimate_costs(lengths: np.ndarray) -> np.ndarray:
    """Return the work of reading each document, in bytes of text. Its start gives 4-grams too."""
    return lengths + 2 * np.minimum(lengths, LEADING_BYTES) + DOCUMENT_COST


class NbsvmCounter:
    """Counts terms by class, a round of some tens of megabytes at a time, and drops rare terms if it must."""

    # This is no dataclass, since Dask would take one apart and rebuild it.
    def __init__(
        self, analysis: Analysis, n_jobs: int | None, budget: int | None, weight_unit: float | None
    ) -> None:
        """Without a `weight_unit`, it is the mean of the positive sample weights."""
        self.analysis, self.n_jobs, self.budget, self.weight_unit = analysis, n_jobs, budget, weight_unit

    def count(self, batches: Iterable[LabelledBatch], all_weights: np.ndarray | None) -> NbsvmStatistics:
        positive = np.zeros(0) if all_weights is None else all_weights[all_weights > 0]
        unit = self.weight_unit or (float(positive.mean()) if len(positive) else 1.0)
        total = None
        for group in self._group_batches(batches):
            labels = group[0].labels if len(group) == 1 else Labels.concatenate([b.labels for b in group])
            weights = np.concatenate([np.ones(len(d)) if w is None else w for d, _, w in group])
            documents = [batch.documents for batch in group]
            costs = estimate_costs(np.concatenate([own.lengths() for own in documents]))
            for rows in split_by_cost(costs, 3 * self._round_cost // 2) or [slice(0, 0)]:
                counted = self._count_round(
                    documents, rows, costs[rows], labels.take(rows), weights[rows], unit
                )
                total = counted if total is None else self.add(total, counted)
        if total is None:
            return NbsvmStatistics(np.empty(0), np.empty(0), np.empty(0, np.int64), 0, unit, (EMPTY,))
        return bound_vocabulary(total, self.budget, self.n_jobs)

    def add(self, left: NbsvmStatistics, right: NbsvmStatistics) -> NbsvmStatistics:
        return bound_vocabulary(left.add(right, self.n_jobs), self.budget, self.n_jobs)

    def with_default_threads(self, n_jobs: int) -> Self:
        return type(self)(self.analysis, self.n_jobs or n_jobs, self.budget, self.weight_unit)

    @property
    def _round_cost(self) -> int:
        return max_table_bytes(self.budget) // TABLE_BYTES_PER_COST

    def _group_batches(self, batches: Iterable[LabelledBatch]) -> Iterator[list[LabelledBatch]]:
        """Yield lists of consecutive batches, each with about enough text for a round."""
        group, cost = [], 0
        for documents, labels, weights in batches:
            for batch in attach_labels(self.analysis.pretokenize([documents]), labels, weights):
                group.append(batch)
                cost += int(estimate_costs(batch.documents.lengths()).sum())
                if cost >= self._round_cost:
                    yield group
                    group, cost = [], 0
        if group:
            yield group

    def _count_round(
        self,
        batches: list[Documents],
        rows: slice,
        costs: np.ndarray,
        labels: Labels,
        weights: np.ndarray,
        unit: float,
    ) -> NbsvmStatistics:
        """Count these rows of the batches, taken end to end. The other arguments are for those rows alone."""
        numbers = labels.number_sets()
        order = np.argsort(numbers, kind="stable")
        order = order[weights[order] > 0]
        starts = np.cumsum([0, *map(len, batches)])
        owners = (np.searchsorted(starts, order + rows.start, "right") - 1).astype(np.int32)
        columns = owners, order + rows.start - starts.take(owners), numbers.take(order), weights[order] / unit
        table = self._count_in_class_order(batches, columns, costs.take(order))
        if labels.indptr is not None:
            sets = labels.take(np.unique(numbers, return_index=True)[1])
            by_label = spread_over_labels(table, sets.offsets, sets.codes, len(labels.classes))
            table = TermTable(table.terms, table.document_counts, *by_label).with_keys(table.keys)
        sizes = labels.class_count(weights), labels.class_count(1.0 * (weights > 0)).astype(np.int64)
        return NbsvmStatistics(labels.classes, *sizes, len(order), unit, (table,))

    def _count_in_class_order(
        self, batches: list[Documents], columns: tuple[np.ndarray, ...], costs: np.ndarray
    ) -> TermTable:
        """Count documents that are sorted by class. `columns` are the arguments of `ChunkReader.read`."""
        chunks, total = split_by_cost(costs, CHUNK_COST), int(costs.sum())
        n_threads = thread_count(self.n_jobs) if len(chunks) > 2 else 1
        n_partitions = min(1 << (total // COST_PER_PARTITION).bit_length(), MOST_PARTITIONS)
        partitions = [PartitionCounter(n, total // 20 // n_partitions) for n in range(n_partitions)]
        n_readers = max(min(CHUNKS_PER_THREAD * n_threads, len(chunks)), 1)
        readers = [ChunkReader(self.analysis.new_tokenizer(), n_partitions) for _ in range(n_readers)]

        def read_chunk(_: int, task: tuple[ChunkReader, slice]) -> None:
            task[0].read(batches, *(column[task[1]] for column in columns))

        def add_chunks(_: int, partition: PartitionCounter) -> None:
            for reader, _chunk in tasks:
                partition.add(reader)

        for start in range(0, len(chunks), n_readers):
            tasks = list(zip(readers, chunks[start:], strict=False))
            run_tasks(read_chunk, tasks, n_threads)
            run_tasks(add_chunks, partitions, n_threads)
        return _join_partitions(partitions, n_threads)


def _join_partitions(partitions: list[PartitionCounter], n_threads: int) -> TermTable:
    """Return one table, of which each partition writes its own stretch."""
    starts = np.cumsum([(0, 0, 0), *(partition.sizes() for partition in partitions)], axis=0).tolist()
    n_terms, n_bytes, n_cells = starts[-1]
    text, cells = np.empty(n_bytes, np.uint8), np.empty((n_cells, 4), np.int32)
    offsets, indptr = np.zeros(n_terms + 1, np.int64), np.zeros(n_terms + 1, np.int64)
    keys, counts = np.empty(n_terms, np.uint64), np.empty(n_terms, np.int32)

    def write_stretch(_: int, number: int) -> None:
        terms, spelling, own = map(slice, starts[number], starts[number + 1])
        by_term = offsets[1:][terms], keys[terms], counts[terms], indptr[1:][terms]
        partitions[number].finish(text[spelling], *by_term, cells[own], spelling.start, own.start)

    run_tasks(write_stretch, range(len(partitions)), n_threads)
    return TermTable(Terms(text, offsets), counts, indptr, cells).with_keys(keys)

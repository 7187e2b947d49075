"""Counts a stream of labelled documents, in memory that grows with the vocabulary and not the corpus."""

import operator
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain, islice
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from fastnb._base import counts
from fastnb._base.labels import Labels, check_weights, join_classes, places_in
from fastnb._base.task_stream import run_task_stream
from fastnb._base.threads import run_tasks, split_by_cost, split_evenly, thread_count
from fastnb._kernels import ClassCounter
from fastnb._models.counts.statistics import CountStatistics
from fastnb._models.text.budget import (
    FULL_SHARE,
    THREAD_COST,
    cost,
    cut_to_budget,
    estimate_memory,
    merge_parts,
    round_bytes,
)
from fastnb._models.text.partitions import add_by_partitions
from fastnb._models.text.ranges import add_by_ranges
from fastnb._models.text.statistics import TextStatistics
from fastnb._models.text.word_pairs import count_word_pairs, suits_sorting
from fastnb._native.text.documents import Documents
from fastnb._native.text.terms import renumber
from fastnb._text.analysis import Analysis
from fastnb._text.documents import CHUNK_BYTES, document_batches
from fastnb._text.terms import Terms

SMALLEST_CHUNK_BYTES = 1 << 14
THREAD_EFFORT = 1 << 21  # for less, a thread saves less time than merging its counts takes
FEW_TERMS = 1 << 15  # one thread sorts so few sooner whole than in ranges
DOCUMENT_COST = 48  # a document's overhead, in bytes of text
# float64 has 53 bits. Counts in a document are left 13 of them, and tf-idf values have 32 after the point.
EXACT_WEIGHT, EXACT_TFIDF_WEIGHT = 2**40, 2**21

Counted = TypeVar("Counted")


class LabelledBatch(NamedTuple):
    """A batch of documents with their labels and sample weights."""

    documents: Documents
    labels: Labels
    weights: np.ndarray | None


class _Chunk(NamedTuple):
    """The rows of a batch that a thread counts at a time, with the whole batch's classes and weights."""

    documents: Documents
    rows: np.ndarray
    codes: np.ndarray
    weights: np.ndarray | None


class Counter(Protocol[Counted]):
    """Turns documents into statistics that add. It is small, and is sent to a cluster's workers."""

    @property
    def analysis(self) -> Analysis: ...

    def count(self, batches: Iterable[LabelledBatch], all_weights: np.ndarray | None) -> Counted:
        """Return the statistics of the batches. `all_weights` are those of every document, if any has one."""

    def add(self, left: Counted, right: Counted) -> Counted:
        """Return the sum of two shards' statistics, and leave both as they are."""

    def with_default_threads(self, n_jobs: int) -> Self:
        """Return the counter with this many threads, unless a number was given."""


class CountingTask:
    """Counts terms by class, within a memory budget if there is one."""

    # This is no dataclass, since Dask would take one apart and rebuild it.
    def __init__(self, analysis: Analysis, n_jobs: int | None = None, budget: int | None = None) -> None:
        self.analysis, self.n_jobs, self.budget = analysis, n_jobs, budget

    def count(self, batches: Iterable[LabelledBatch], all_weights: np.ndarray | None) -> TextStatistics:
        any_order = _are_sums_exact(self.analysis, all_weights)
        batches = iter(batches)
        first = list(islice(batches, 1))
        has_sets = bool(first) and first[0].labels.indptr is not None
        may_sort = bool(first) and any_order and not has_sets and self.budget is None
        if may_sort and suits_sorting(self.analysis, first[0].documents, first[0].weights):
            first += islice(batches, 1)
            if len(first) == 1:
                return count_word_pairs(self.analysis, *first[0], thread_count(self.n_jobs))
        batches = chain((first.pop(0) for _ in range(len(first))), batches)  # the list lets go of its batches
        return (
            self._count_label_sets(batches, any_order)
            if has_sets
            else self._count_classes(batches, any_order)
        )

    def add(self, left: TextStatistics, right: TextStatistics) -> TextStatistics:
        return left + right if self.budget is None else cut_to_budget([left + right], self.budget)[0]

    def with_default_threads(self, n_jobs: int) -> Self:
        return type(self)(self.analysis, self.n_jobs or n_jobs, self.budget)

    def _count_classes(self, batches: Iterable[LabelledBatch], any_order: bool) -> TextStatistics:
        """Count documents that have one label each, which is the fast case."""
        counter = TextCounter(self.analysis, self.n_jobs if any_order else 1, self.budget, any_order)
        counter.add_batches(
            batch
            for documents, labels, weights in batches
            for batch in attach_labels(self.analysis.pretokenize([documents]), labels, weights)
        )
        return counter.finish()

    def _count_label_sets(self, batches: Iterable[LabelledBatch], any_order: bool) -> TextStatistics:
        """Count each batch by its distinct sets of labels, and add each set's counts to those of its
        labels.
        """
        parts: list[TextStatistics] = []
        for documents, labels, weights in batches:
            _, firsts, numbers = np.unique(labels.number_sets(), return_index=True, return_inverse=True)
            batch = LabelledBatch(
                documents, Labels(np.arange(len(firsts)), numbers.astype(np.int32)), weights
            )
            parts.append(self._count_classes([batch], any_order).spread_over_labels(labels.take(firsts)))
            parts = merge_parts(parts, self.budget)
        return reduce(operator.add, reversed(parts))


def count_texts(
    analysis: Analysis, texts: Iterable[object], labels: Labels, sample_weight: object, n_jobs: int | None
) -> TextStatistics:
    """Return the counts of terms by class for texts that are in memory."""
    weights = check_weights(sample_weight, labels.n_rows)
    return CountingTask(analysis, n_jobs).count(
        attach_labels(document_batches(texts), labels, weights), weights
    )


def _are_sums_exact(analysis: Analysis, weights: np.ndarray | None) -> bool:
    """Return whether the sums are the same in any order. If not, only one thread gives one result."""
    limit = EXACT_TFIDF_WEIGHT if analysis.weighting == "tfidf" else EXACT_WEIGHT
    return weights is None or (np.array_equal(weights, np.floor(weights)) and weights.sum() < limit)


def attach_labels(
    batches: Iterable[Documents], labels: Labels, weights: np.ndarray | None
) -> Iterator[LabelledBatch]:
    """Yield each batch of documents with its own part of the labels and weights."""
    stop = 0
    for documents in batches:
        start, stop = stop, stop + len(documents)
        if stop > labels.n_rows:
            raise ValueError(f"There are more documents than the {labels.n_rows} labels.")
        yield LabelledBatch(
            documents, labels.take(slice(start, stop)), None if weights is None else weights[start:stop]
        )
    if stop != labels.n_rows:
        raise ValueError(f"There are {stop} documents but {labels.n_rows} labels.")


class TextCounter:
    """Counts documents of one label each, in threads.

    Call `add_batches` and then `finish`. After an error, throw it away.
    Under a budget, text is counted in rounds, and terms are dropped after a round only if the sum of all
    threads' counts is too large. So the result does not depend on the number of threads.
    """

    def __init__(self, analysis: Analysis, n_jobs: int | None, budget: int | None, any_order: bool) -> None:
        self._budget = budget
        self._any_order = any_order
        self._drained: list[TextStatistics] = []
        self._analysis = analysis
        self._n_threads = thread_count(n_jobs)
        if budget is not None:
            self._n_threads = min(self._n_threads, budget // THREAD_COST)
        self._workers = [_ThreadCounts(analysis)]
        self._classes = np.empty(0)  # sorted
        self._numbers = np.empty(0, np.int32)  # of those classes in the workers: the order of arrival
        self._class_count = np.empty(0)  # by number
        self._n_documents = self._n_undrained = self._effort = 0

    def add_batches(self, batches: Iterator[LabelledBatch]) -> None:
        """Count the batches. Once every thread is in use, none waits for the others at a batch's end."""
        drains_between_batches = self._budget is not None or self._analysis.weighting == "tfidf"
        for batch in batches:
            if 1 < len(self._workers) == self._n_threads and not drains_between_batches:
                rest = map(self._split_batch, chain(iter([batch]), batches))
                del batch  # the spent iterator above lets go of it too
                run_task_stream(self._count_chunk, rest, self._n_threads)
                return
            self._add_batch(*batch)

    def _split_batch(self, batch: LabelledBatch) -> list[_Chunk]:
        """Add a batch to the totals, and return the chunks in which its terms are to be counted."""
        documents, _, weights = batch
        codes, rows = self._add_totals(*batch)
        chunks = split_by_cost(documents.efforts()[rows], CHUNK_BYTES)
        return [_Chunk(documents, rows[chunk], codes, weights) for chunk in chunks]

    def _add_totals(
        self, documents: Documents, labels: Labels, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add a batch to the numbers of documents, and return its class numbers and its rows by class."""
        numbers = self._number_classes(labels.classes)
        codes = numbers.take(labels.codes)
        np.add.at(self._class_count, codes, 1.0 if weights is None else weights)
        rows = labels.rows_by_class(weights)
        self._n_documents += len(rows)
        self._effort += documents.effort * self._analysis.ngram_range[1]
        return codes, rows

    def _add_batch(self, documents: Documents, labels: Labels, weights: np.ndarray | None) -> None:
        """Count one batch, and wait until all of it is counted."""
        codes, rows = self._add_totals(documents, labels, weights)
        if self._budget is None:
            for piece in split_evenly(len(rows), EXACT_TFIDF_WEIGHT):
                chunks = split_by_cost(documents.efforts()[rows[piece]], CHUNK_BYTES)
                self._count_rows(documents, rows[piece], chunks, codes, weights)
            return
        sizes = documents.lengths() + DOCUMENT_COST
        step = round_bytes(self._analysis, self._budget)
        if self._any_order:
            rows = np.sort(rows)  # class by class, the first classes would lose the most terms
        for piece in split_by_cost(sizes[rows], step):
            chosen = rows[piece][np.argsort(labels.codes[rows[piece]], kind="stable")]
            chunks = split_by_cost(sizes[chosen], min(CHUNK_BYTES, max(step // 4, SMALLEST_CHUNK_BYTES)))
            self._count_rows(documents, chosen, chunks, codes, weights)
            if (
                sum(map(estimate_memory, self._drained)) + sum(map(_ThreadCounts.cost, self._workers))
                > FULL_SHARE * self._budget
            ):
                self._drained.append(self._drain())
                self._drained = cut_to_budget(self._pop_sum(), self._budget)

    def finish(self) -> TextStatistics:
        """Return the statistics of all the documents that were added."""
        self._drained.append(self._drain(last=True))
        return self._pop_sum()[0]

    def _pop_sum(self) -> list[TextStatistics]:
        """Remove the drained statistics, and return a list that holds only their sum."""
        parts, self._drained = self._drained, []
        return [reduce(operator.add, parts)]

    def _count_rows(
        self,
        documents: Documents,
        rows: np.ndarray,
        chunks: list[slice],
        codes: np.ndarray,
        weights: np.ndarray | None,
    ) -> None:
        """Add these rows of the documents to the threads' counts, a chunk at a time."""
        if self._analysis.weighting == "tfidf" and self._n_undrained + len(rows) > EXACT_TFIDF_WEIGHT:
            self._drained.append(self._drain())  # while the threads' sums are still exact
            self._drained = self._pop_sum()
        self._n_undrained += len(rows)
        n_threads = min(self._n_threads, len(chunks), 1 + self._effort // THREAD_EFFORT)
        self._workers += [_ThreadCounts(self._analysis) for _ in range(len(self._workers), n_threads)]
        tasks = [_Chunk(documents, rows[chunk], codes, weights) for chunk in chunks]
        run_tasks(self._count_chunk, tasks, n_threads)

    def _count_chunk(self, thread: int, chunk: _Chunk) -> None:
        """Add a chunk to one thread's counts."""
        documents, rows, codes, weights = chunk
        worker = self._workers[thread]
        reader = worker.reader.open(documents)
        # N-grams repeat too seldom to gain from groups.
        if weights is None and (self._analysis.weighting, self._analysis.ngram_range) == ("count", (1, 1)):
            group_codes = reader.group_rows(rows, codes)
            worker.counter.add(reader, np.arange(len(group_codes)), group_codes, None)
        else:
            worker.counter.add(reader, rows, codes, weights)
        worker.reader.open(None)

    def _drain(self, last: bool = False) -> TextStatistics:
        """Take the threads' counts out as statistics. The numbers of documents come only with the last."""
        places = np.argsort(self._numbers)
        workers, self._workers, self._n_undrained = self._workers, [_ThreadCounts(self._analysis)], 0
        class_count, n_documents = self._class_count[self._numbers] * last, self._n_documents * last
        is_small = len(workers) == 1 and workers[0].reader.n_features <= FEW_TERMS
        if not (is_small or workers[0].reader.has_trie()):
            readers, counters = [worker.reader for worker in workers], [worker.counter for worker in workers]
            workers.clear()
            terms, occurrences, document_counts, table = add_by_partitions(readers, counters, places)
            by_class = CountStatistics(self._classes, class_count, table)
            return TextStatistics(terms, occurrences, document_counts, n_documents, by_class)

        def drain_worker(_: int, index: int) -> TextStatistics:
            terms, frequencies, table = workers[index].drain(places)
            by_class = CountStatistics(self._classes, class_count * (index == 0), table)
            return TextStatistics(terms, *frequencies, n_documents * (index == 0), by_class)

        return add_by_ranges(run_tasks(drain_worker, range(len(workers)), len(workers)))

    def _number_classes(self, classes: np.ndarray) -> np.ndarray:
        """Return the numbers under which the threads count these classes, and number any new ones."""
        joined = join_classes(self._classes, classes)
        if len(joined) > len(self._classes):
            numbers = np.full(len(joined), -1, np.int32)
            if len(self._classes):
                numbers[places_in(joined, self._classes)] = self._numbers
            numbers[numbers < 0] = np.arange(len(self._classes), len(joined))
            self._class_count = np.append(self._class_count, np.zeros(len(joined) - len(self._classes)))
            self._classes, self._numbers = joined, numbers
        return self._numbers.take(np.searchsorted(self._classes, classes)) if len(classes) else self._numbers


class _ThreadCounts:
    """One thread's own vocabulary and counts."""

    def __init__(self, analysis: Analysis) -> None:
        self.reader = analysis.reader(None)
        self.counter = ClassCounter()

    def cost(self) -> int:
        """Return the memory that these counts may take, in bytes."""
        return cost(self.reader.n_features, self.reader.text_size(), self.counter.n_entries())

    def drain(self, class_places: np.ndarray) -> tuple[Terms, tuple[np.ndarray, np.ndarray], counts.Counts]:
        """Return the sorted terms, their occurrences and document counts, and their counts by class."""
        terms, places = Terms.from_reader(self.reader)
        occurrences, document_counts = self.reader.frequencies(places).T
        del self.reader  # its memory is needed for what follows
        sizes, ids, values = self.counter.drain()
        del self.counter
        renumber(ids, places)
        table = counts.assemble_counts([(sizes, ids, values)], class_places, len(terms))
        return terms, (occurrences, document_counts), table

"""Adds the counts of threads whose terms are in no order, by a sample sort that all the threads share.

Each thread's terms are partitioned into the same ranges. One task then sorts a range's terms from all threads
together, which brings equal terms side by side, so nothing is left to merge.
"""

from typing import cast

import numpy as np

from fastnb._base.counts import ClassSums, Counts, assemble_counts
from fastnb._base.threads import call_in_parallel, run_tasks
from fastnb._kernels import ClassCounter
from fastnb._models.text.ranges import concatenate_offsets
from fastnb._native.text.reader import TextReader
from fastnb._native.text.terms import Partition, add_at, renumber, sample_keys, sort_range
from fastnb._native.text.vocabulary import Vocabulary
from fastnb._text.terms import Terms

RANGE_TERMS = 1 << 14  # so few are sorted within a core's own cache
MOST_RANGES = 256
SAMPLES_PER_RANGE = 64


def add_by_partitions(
    readers: list[TextReader], counters: list[ClassCounter], class_places: np.ndarray
) -> tuple[Terms, np.ndarray, np.ndarray, Counts]:
    """Return the sorted terms of all readers, their occurrences and document counts, and counts by class.

    The readers must hold their terms in hash tables. Both lists are used up, so that memory is freed early.
    """
    n_threads = len(readers)
    partitions, frequencies, sums = zip(*_partition_counts(readers, counters), strict=True)
    ranges = run_tasks(
        lambda _, number: sort_range(partitions, number), range(len(partitions[0].bounds) - 1), n_threads
    )
    firsts = np.cumsum([0, *(len(offsets) - 1 for _, offsets in ranges)], dtype=np.int32)
    places = [part.ranks + np.repeat(firsts[:-1], np.diff(part.bounds)) for part in partitions]
    partitions, n_terms = (), int(firsts[-1])

    def join_terms() -> tuple[Terms, np.ndarray, np.ndarray]:
        terms = Terms(
            np.concatenate([text for text, _ in ranges]),
            concatenate_offsets([offsets for _, offsets in ranges]),
        )
        ranges.clear()
        occurrences, document_counts = np.zeros((2, n_terms), np.int64)
        for own, own_places in zip(frequencies, places, strict=True):
            add_at(occurrences, own_places, own[0])
            add_at(document_counts, own_places, own[1])
        return terms, occurrences, document_counts

    def join_counts() -> Counts:
        for (_, ids, _), own_places in zip(sums, places, strict=True):
            renumber(ids, own_places)
        return assemble_counts(sums, class_places, n_terms, n_threads)

    table, by_term = call_in_parallel(join_counts, join_terms, n_threads)
    return *by_term, table


def _partition_counts(
    readers: list[TextReader], counters: list[ClassCounter]
) -> list[tuple[Partition, np.ndarray, ClassSums]]:
    """Return each thread's partitioned terms, and their frequencies and sums, numbered as they are."""
    pivots, n_threads = _choose_pivots(readers), len(readers)
    pending = {number: (readers.pop(), counters.pop()) for number in reversed(range(n_threads))}

    def partition_one(_: int, number: int) -> tuple[Partition, np.ndarray, ClassSums]:
        reader, counter = pending.pop(number)
        partition = Partition(_vocabulary_of(reader), pivots)
        frequencies = reader.frequencies(partition.places).T
        del reader  # its memory is needed for what follows
        sums = counter.drain()
        renumber(sums[1], partition.places)
        return partition, frequencies, sums

    return run_tasks(partition_one, range(n_threads), n_threads)


def _vocabulary_of(reader: TextReader) -> Vocabulary:
    return cast(Vocabulary, reader.sources()[2])


def _choose_pivots(readers: list[TextReader]) -> np.ndarray:
    """Return the sort keys that cut the readers' terms into ranges of about equal size."""
    n_terms = sum(reader.n_features for reader in readers)
    n_ranges = min(n_terms // RANGE_TERMS + 1, MOST_RANGES)
    if n_ranges == 1:
        return np.zeros(0, np.uint64)
    step = n_terms // (n_ranges * SAMPLES_PER_RANGE) + 1
    keys = np.sort(np.concatenate([sample_keys(_vocabulary_of(reader), step) for reader in readers]))
    return keys[np.arange(1, n_ranges) * len(keys) // n_ranges]

"""The sufficient statistics of a count matrix, which are its sums by class."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from fastnb._base import counts
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.counts import Counts
from fastnb._base.labels import Labels, check_stored_classes, check_total_weight, join_classes, places_in
from fastnb._base.matrix import Matrix
from fastnb._base.stored import Stored, check_array, require
from fastnb._base.threads import run_tasks, thread_count
from fastnb._kernels import ClassCounter

CHUNK_VALUES = 1 << 20
RELATIVE_ROUNDING_ERROR = 1e-14  # some fifty units in the last place of a sum
NEVER_LEARNT = (
    "Cannot forget these documents: a count would go below zero. "
    "They were not learnt with these labels and weights, or are already forgotten."
)


@dataclass(frozen=True, eq=False)
class CountStatistics(Stored):
    """The weighted number of rows in each class, and the sum of each feature in each class."""

    classes: np.ndarray
    class_count: np.ndarray
    counts: Counts
    # For each class, how far rounding in earlier subtractions may have moved its counts. None means zero.
    rounding: np.ndarray | None = None

    @property
    def n_features(self) -> int:
        return self.counts.n_words

    def check_stored(self) -> None:
        """Raise ValueError if the fields that were read from a file are invalid."""
        check_stored_classes(self.classes, self.class_count)
        counts = self.counts
        require(type(counts) is Counts and counts.n_classes == len(self.classes), "counts")
        if self.rounding is not None:
            check_array(self.rounding, np.float64, self.classes.shape, "rounding")

    @classmethod
    def gather(cls, matrix: Matrix, labels: Labels, weights: np.ndarray | None, n_jobs: int | None) -> Self:
        """Sum a matrix's rows by class, on several threads."""
        rows = labels.rows_by_class(None)  # rows of no weight are read too, so that they are checked
        sizes = labels.class_count(None)
        chunks = _align_with_classes(matrix.chunks(CHUNK_VALUES, rows), sizes)
        n_threads = min(thread_count(n_jobs), len(chunks))
        workers = [(matrix.reader(), ClassCounter()) for _ in range(n_threads)]

        def count_chunk(thread: int, chunk: slice) -> counts.ClassSums:
            """Sum one chunk of rows by class."""
            # Draining each chunk fixes the order of the additions, whichever thread takes it.
            reader, counter = workers[thread]
            counter.add(reader, rows[chunk], labels.codes, weights)
            return counter.drain()

        parts = run_tasks(count_chunk, chunks, n_threads)
        table = counts.assemble_counts(parts, np.arange(len(labels.classes)), matrix.n_features, n_threads)
        return cls(labels.classes, sizes if weights is None else labels.class_count(weights), table)

    def __add__(self, other: Self) -> Self:
        if self.counts.n_words != other.counts.n_words:
            raise ValueError("Counts of different numbers of features do not add.")
        same = np.arange(self.counts.n_words, dtype=np.int32)
        return self.add_aligned(same, other, same)

    def add_aligned(self, own_rows: np.ndarray, other: Self, other_rows: np.ndarray) -> Self:
        """Add statistics of another vocabulary, given each merged word's row in either, or -1."""
        check_total_weight(self.class_count, other.class_count)
        classes = join_classes(self.classes, other.classes)
        own_places, other_places = places_in(classes, self.classes), places_in(classes, other.classes)
        class_count, rounding = np.zeros((2, len(classes)))
        for part, places in ((self, own_places), (other, other_places)):
            class_count[places] += part.class_count
            rounding[places] += 0 if part.rounding is None else part.rounding
        table = counts.add_counts(
            counts.AlignedCounts(self.counts, own_rows, own_places),
            counts.AlignedCounts(other.counts, other_rows, other_places),
            len(classes),
        )
        return type(self)(classes, class_count, table, rounding if rounding.any() else None)

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the statistics under the new classes, with those of joined classes added."""
        own = mapping.restrict_to(self.classes)
        rounding = None if self.rounding is None else own.sum_by_class(self.rounding)
        return type(self)(own.classes, own.sum_by_class(self.class_count), self.counts.relabel(own), rounding)

    def __sub__(self, other: Self) -> Self:
        return self.subtract_aligned(other, np.arange(self.n_features, dtype=np.int32))

    def subtract_aligned(self, other: Self, other_rows: np.ndarray) -> Self:
        """Subtract statistics of another vocabulary, given the row in it of each of these words, or -1."""
        negated = replace(other.counts, values=-other.counts.values)
        own_rows = np.arange(self.n_features, dtype=np.int32)
        rest = self.add_aligned(own_rows, type(self)(other.classes, -other.class_count, negated), other_rows)
        if len(rest.classes) > len(self.classes) or np.count_nonzero(other_rows >= 0) < other.n_features:
            raise ValueError(NEVER_LEARNT)
        return rest.after_subtraction(self)

    def after_subtraction(self, before: Self) -> Self:
        """Drop the pairs and classes that a subtraction has emptied, or raise if a count is negative."""
        if len(self.counts.values) > len(before.counts.values):
            raise ValueError(NEVER_LEARNT)
        rounding = np.zeros(len(self.classes)) if self.rounding is None else self.rounding
        values = _zero_rounding_errors(
            self.counts.values, before.counts.values, rounding[self.counts.classes]
        )
        class_count = _zero_rounding_errors(self.class_count, before.class_count, rounding)
        kept = values > 0
        stays = (class_count > 0) | (before.class_count == 0)
        if np.any(values < 0) or np.any(class_count < 0) or not stays[self.counts.classes[kept]].all():
            raise ValueError(NEVER_LEARNT)
        table = Counts(
            np.append(0, np.cumsum(kept))[self.counts.indptr],
            (np.cumsum(stays, dtype=np.int32) - 1)[self.counts.classes[kept]],
            values[kept],
            int(stays.sum()),
        )
        # What is left of a large sum still carries that sum's rounding. Whole numbers carry none.
        rounding = (rounding + RELATIVE_ROUNDING_ERROR * before.counts.class_totals.clip(before.class_count))[
            stays
        ]
        is_exact = not (np.any(class_count % 1) or np.any(values % 1) or self.rounding is not None)
        return type(self)(self.classes[stays], class_count[stays], table, None if is_exact else rounding)


def _align_with_classes(chunks: list[slice], class_sizes: np.ndarray) -> list[slice]:
    """Move each cut between chunks of rows, which are sorted by class, to a nearby end of a class.

    A class that is split between chunks lists its features in each, which is more to assemble.
    """
    if len(chunks) < 2:
        return chunks
    ends = np.append(0, class_sizes.astype(np.int64).cumsum())
    cuts = {0, chunks[-1].stop}
    for chunk in chunks[:-1]:
        after = ends.searchsorted(chunk.stop)
        nearest = min(ends[after - 1 : after + 1].tolist(), key=lambda end: abs(end - chunk.stop))
        is_near = 3 * abs(nearest - chunk.stop) <= 2 * (chunk.stop - chunk.start)
        cuts.add(nearest if is_near else chunk.stop)
    return [slice(*pair) for pair in pairwise(sorted(cuts))]


def _zero_rounding_errors(remainders: np.ndarray, before: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """Set to zero the remainders of a subtraction that are only rounding errors."""
    trace = 1e-10 * before + np.minimum(rounding, 0.01 * before)
    return np.where(np.abs(remainders) <= np.minimum(trace, 0.5), 0, remainders)

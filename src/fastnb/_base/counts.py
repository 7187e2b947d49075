"""Holds sparse counts of words by class, and assembles, adds and selects them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import Immutable, cached
from fastnb._base.stored import Stored, check_array, check_offsets, require
from fastnb._base.threads import run_tasks
from fastnb._native.matrix import by_class
from fastnb._native.matrix.sparse import CountsView, Transposer, add_pairs

ClassSums = tuple[np.ndarray, np.ndarray, np.ndarray]  # entries per class, their words and their counts
THREAD_ENTRIES = 1 << 20  # with fewer each, threads lose more to shared cache lines than they gain


@dataclass(frozen=True, eq=False)
class Counts(Immutable, Stored):
    """The positive counts of (word, class) pairs, ordered by word and then class.

    Parameters
    ----------
    indptr : int64 ndarray of shape (n_words + 1,)
        The pairs of word `w` are `indptr[w]` to `indptr[w + 1]`.
    classes : int32 ndarray of shape (n_pairs,)
        Each pair's class.
    values : float64 ndarray of shape (n_pairs,)
        Each pair's count.
    n_classes : int

    Examples
    --------
    >>> counts = Counts.from_dense(np.array([[2.0, 0.0, 1.0], [0.0, 0.0, 4.0]]))
    >>> counts.words.tolist(), counts.classes.tolist(), counts.values.tolist()
    ([0, 2, 2], [0, 0, 1], [2.0, 1.0, 4.0])
    >>> counts.class_totals.tolist()
    [3.0, 4.0]
    """

    indptr: np.ndarray  # int64
    classes: np.ndarray  # int32, each pair's class
    values: np.ndarray  # float64, each pair's count
    n_classes: int

    @classmethod
    def from_dense(cls, table: np.ndarray) -> "Counts":
        """Build counts from the positive cells of a float array of shape (n_classes, n_words)."""
        is_seen = table.T > 0
        indptr = np.append(0, np.cumsum(is_seen.sum(axis=1)))
        return cls(indptr, np.nonzero(is_seen)[1].astype(np.int32), table.T[is_seen], len(table))

    @property
    def n_words(self) -> int:
        """The size of the vocabulary, with any words that no class has seen."""
        return len(self.indptr) - 1

    @cached
    def words(self) -> np.ndarray:
        """Each pair's word, of shape (n_pairs,)."""
        return np.repeat(np.arange(self.n_words), np.diff(self.indptr))

    @cached
    def class_totals(self) -> np.ndarray:
        """The sum of each class's counts, of shape (n_classes,)."""
        return self.sum_by_class(self.values)

    @cached
    def word_totals(self) -> np.ndarray:
        """The sum of each word's counts, of shape (n_words,)."""
        return self.sum_by_word(self.values)

    def sum_by_class(self, per_pair: np.ndarray) -> np.ndarray:
        """Sum an array of shape (n_pairs,) into one of shape (n_classes,)."""
        values = np.ascontiguousarray(per_pair, np.float64)
        return by_class.sum_by_class(values, np.ascontiguousarray(self.classes, np.int32), self.n_classes)

    def sum_by_word(self, per_pair: np.ndarray) -> np.ndarray:
        """Sum an array of shape (n_pairs,) into one of shape (n_words,)."""
        return np.bincount(self.words, per_pair, self.n_words).astype(np.float64, copy=False)

    def pairs_of(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (word, class) pairs of these words, as two arrays.

        The first has the index in `words` of each pair's word, and the second the index of the pair itself.
        """
        sizes = self.indptr[words + 1] - self.indptr[words]
        places = np.repeat(np.arange(len(words)), sizes)
        return places, np.arange(len(places)) + (self.indptr[words + 1] - np.cumsum(sizes))[places]

    def to_dense(self) -> np.ndarray:
        """Return the counts as an array of shape (n_classes, n_words)."""
        dense = np.zeros((self.n_classes, self.n_words))
        dense[self.classes, self.words] = self.values
        return dense

    def relabel(self, mapping: ClassMapping) -> "Counts":
        """Return the counts under the new classes, with those of joined classes added."""
        groups = mapping.group_pairs(self.indptr, self.classes)
        return Counts(groups.indptr, groups.classes, groups.reduce(self.values), len(mapping.classes))

    def check_stored(self) -> None:
        """Refuse arrays from a model file that do not fit together."""
        n_pairs = len(self.values)
        check_offsets(self.indptr, n_pairs, "offsets of counts")
        check_array(self.values, np.float64, (n_pairs,), "counts")
        check_array(self.classes, np.int32, (n_pairs,), "classes of counts")
        require(
            type(self.n_classes) is int and self.classes.max(initial=0) < self.n_classes,
            "number of classes",
        )
        starts_word = np.zeros(n_pairs + 1, bool)
        starts_word[self.indptr] = True
        require(np.all(starts_word[1:-1] | (self.classes[1:] > self.classes[:-1])), "order of counts")


class AlignedCounts(NamedTuple):
    """Counts, with the mapping of their words and classes into those of a larger table."""

    counts: Counts
    rows: np.ndarray  # int32: for each word of the larger table, its row in `counts` or -1
    classes: np.ndarray  # int32: for each class of `counts`, its place in the larger table


def assemble_counts(
    parts: Iterable[ClassSums], class_places: np.ndarray, n_words: int, n_threads: int = 1
) -> Counts:
    """Combine the partial sums of several `ClassCounter`s into one table of counts.

    Their class `c` becomes `class_places[c]`.
    """
    runs, n_entries = [], 0
    for sizes, words, values in parts:
        labels, start = np.flatnonzero(sizes), 0
        for place, size in zip(class_places[labels].tolist(), sizes[labels].tolist(), strict=True):
            runs.append((place, words[start : start + size], values[start : start + size]))
            start += size
        n_entries += start
    runs.sort(key=lambda run: run[0])
    # Each group of classes needs a cursor for every word, so it must have more entries than that.
    n_groups = max(min(n_threads, n_entries // max(n_words, THREAD_ENTRIES)), 1)
    bounds = [0, len(runs)]
    if n_groups > 1:
        places, ends = np.array([run[0] for run in runs]), np.cumsum([len(run[1]) for run in runs])
        cuts = np.searchsorted(ends, np.arange(1, n_groups) * n_entries // n_groups, side="right")
        bounds[1:1] = np.searchsorted(places, places[cuts]).tolist()
    transposer = Transposer(runs, bounds, n_words)
    run_tasks(lambda _, group: transposer.count(group), range(n_groups), n_groups)
    transposer.allocate()
    run_tasks(lambda _, group: transposer.fill(group), range(n_groups), n_groups)
    return Counts(*transposer.table(), len(class_places))


def add_counts(left: AlignedCounts, right: AlignedCounts, n_classes: int) -> Counts:
    """Return the sum of two tables of counts, over the union of their words and classes."""
    return Counts(*add_pairs(CountsView(*left), CountsView(*right)), n_classes)


def select_words(counts: Counts, chosen: np.ndarray) -> Counts:
    """Return the counts of only those words for which the mask `chosen` is true."""
    sizes = np.diff(counts.indptr)
    pairs = np.repeat(chosen, sizes)
    indptr = np.concatenate([[0], np.cumsum(sizes[chosen])])
    return Counts(indptr, counts.classes[pairs], counts.values[pairs], counts.n_classes)


def scale_by_word(counts: Counts, scales: np.ndarray) -> Counts:
    """Return the counts with each word's multiplied by its item of `scales`."""
    return replace(counts, values=counts.values * np.repeat(scales, np.diff(counts.indptr)))

"""The sufficient statistics of a matrix of category codes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.counts import Counts
from fastnb._base.labels import Labels, check_stored_classes
from fastnb._base.stored import Stored, check_array, require
from fastnb._models.categorical.rows import CategoricalRows, OneHot, checked_sizes, offsets_of
from fastnb._models.counts.statistics import CountStatistics


@dataclass(frozen=True, eq=False)
class CategoricalStatistics(Stored):
    """How often each class has each category of each feature."""

    classes: np.ndarray
    class_count: np.ndarray
    counts: Counts  # its words are the first feature's categories, then the second's, and so on
    n_categories: np.ndarray  # int64, at least 1 for each feature

    @classmethod
    def gather(
        cls, rows: CategoricalRows, labels: Labels, weights: np.ndarray | None, n_jobs: int | None
    ) -> Self:
        """Count each feature's categories by class."""
        n_categories = rows.count_categories(n_jobs)
        found = CountStatistics.gather(OneHot(rows, offsets_of(n_categories)), labels, weights, n_jobs)
        return cls(found.classes, found.class_count, found.counts, n_categories)

    @property
    def n_features(self) -> int:
        return len(self.n_categories)

    def check_stored(self) -> None:
        """Raise ValueError if the fields that were read from a file are invalid."""
        counts, sizes = self.counts, self.n_categories
        check_stored_classes(self.classes, self.class_count)
        check_array(sizes, np.int64, (len(sizes),), "numbers of categories", low=1)
        require(
            type(counts) is Counts
            and (counts.n_words, counts.n_classes) == (checked_sizes(sizes).sum(), len(self.classes)),
            "counts of categories",
        )

    def __add__(self, other: Self) -> Self:
        if len(self.n_categories) != len(other.n_categories):
            raise ValueError("Counts of different numbers of features do not add.")
        left, right = (
            self.with_min_categories(other.n_categories),
            other.with_min_categories(self.n_categories),
        )
        total = left._as_count_statistics() + right._as_count_statistics()
        return type(self)(total.classes, total.class_count, total.counts, left.n_categories)

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the statistics under the new classes, with those of joined classes added."""
        new = self._as_count_statistics().relabel(mapping)
        return type(self)(new.classes, new.class_count, new.counts, self.n_categories)

    def with_min_categories(self, at_least: np.ndarray) -> Self:
        """Return the same counts, padded to at least this many categories in each feature."""
        n_categories = checked_sizes(np.maximum(self.n_categories, at_least))
        if np.array_equal(n_categories, self.n_categories):
            return self
        ends = np.cumsum(self.n_categories)
        repeats = np.ones(len(self.counts.indptr), np.int64)
        repeats[ends] += n_categories - self.n_categories
        counts = replace(self.counts, indptr=np.repeat(self.counts.indptr, repeats))
        return replace(self, counts=counts, n_categories=n_categories)

    def by_feature(self) -> list[Counts]:
        """Split the counts into one table of categories by classes for each feature."""
        counts, features = self.counts, []
        for start, size in zip(offsets_of(self.n_categories)[:-1], self.n_categories, strict=True):
            indptr = counts.indptr[start : start + size + 1]
            pairs = slice(indptr[0], indptr[-1])
            features.append(
                Counts(indptr - indptr[0], counts.classes[pairs], counts.values[pairs], counts.n_classes)
            )
        return features

    def _as_count_statistics(self) -> CountStatistics:
        """Return these counts as the statistics of the one-hot encoded matrix."""
        return CountStatistics(self.classes, self.class_count, self.counts)

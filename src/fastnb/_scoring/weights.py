"""The weights of a linear model, held as sparsely as the counts that they come from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastnb._base.counts import Counts

MAX_DENSE_CELLS = 1 << 26


class LinearWeights(NamedTuple):
    """A table of classes x features, which holds `seen` at `pairs`, and else class term + feature term."""

    pairs: Counts
    seen: np.ndarray
    class_term: np.ndarray
    feature_term: np.ndarray

    @classmethod
    def from_dense(cls, table: np.ndarray) -> "LinearWeights":
        """Build the weights from a dense array of classes x features."""
        n_classes, n_features = table.shape
        classes = np.tile(np.arange(n_classes, dtype=np.int32), n_features)
        pairs = Counts(np.arange(n_features + 1) * n_classes, classes, np.ones(table.size), n_classes)
        return cls(pairs, table.T.ravel(), np.zeros(n_classes), np.zeros(n_features))

    def __neg__(self) -> "LinearWeights":
        return LinearWeights(self.pairs, -self.seen, -self.class_term, -self.feature_term)

    def is_finite(self) -> bool:
        """Return whether every weight is finite."""
        return all(np.isfinite(part).all() for part in self[1:])

    def unseen_at_pairs(self) -> np.ndarray:
        """Return class term + feature term at each stored pair: its weight had it never been seen."""
        unseen = self.class_term[self.pairs.classes]
        unseen += np.repeat(self.feature_term, np.diff(self.pairs.indptr))
        return unseen

    def rows(self, features: np.ndarray) -> np.ndarray:
        """Return the weights of these features, as a dense array of features x classes."""
        rows = np.add.outer(self.feature_term[features], self.class_term)
        places, pairs = self.pairs.pairs_of(features)
        rows[places, self.pairs.classes[pairs]] = self.seen[pairs]
        return rows

    def to_dense(self) -> np.ndarray:
        """Return all the weights as a dense array of classes x features."""
        dense = np.add.outer(self.class_term, self.feature_term)
        dense[self.pairs.classes, self.pairs.words] = self.seen
        return dense


def log(values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Return the natural logarithm, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values, out=out)


def log_sum_exp(logs: np.ndarray) -> np.ndarray:
    """Return log(sum(exp(row))) of each row without overflow. It is -inf for an empty row."""
    highest = logs.max(axis=1, initial=np.finfo(float).min)
    return highest + log(np.exp(logs - highest[:, None]).sum(axis=1))


def check_dense_size(counts: Counts, what: str) -> None:
    """Raise a ValueError if a dense table of classes x features would be too large."""
    if counts.n_classes * counts.n_words > MAX_DENSE_CELLS:
        raise ValueError(
            f"{what} needs a value for each of {counts.n_classes:,} classes x {counts.n_words:,} features, "
            f"and the limit is {MAX_DENSE_CELLS:,} values. Use fewer features, or another setting."
        )


def add_log_odds(parts: Iterable[float]) -> float:
    """Return the sum of some log-odds, or 0 if each class is impossible for a reason of its own."""
    total = sum(parts, 0.0)
    return 0.0 if np.isnan(total) else total


def difference(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return left - right for log-probabilities, with 0 where both are the same infinity."""
    with np.errstate(invalid="ignore"):
        return np.where(left == right, 0.0, left - right)

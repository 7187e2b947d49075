"""Weights by class and feature, held as sparsely as the counts that they come from."""

from typing import NamedTuple

import numpy as np

from fastnb._base.counts import Counts
from fastnb._native.matrix.by_class import log_shares
from fastnb.smoothing import Laplace, Smoother
from fastnb.smoothing._checked import checked_estimate

MAX_DENSE_CELLS = 1 << 26


class LinearWeights(NamedTuple):
    """A classes x features table: `seen` for each of `pairs`, else class term + feature term."""

    pairs: Counts
    seen: np.ndarray
    class_term: np.ndarray
    feature_term: np.ndarray

    @classmethod
    def from_dense(cls, table: np.ndarray) -> "LinearWeights":
        n_classes, n_features = table.shape
        classes = np.tile(np.arange(n_classes, dtype=np.int32), n_features)
        pairs = Counts(np.arange(n_features + 1) * n_classes, classes, np.ones(table.size), n_classes)
        return cls(pairs, table.T.ravel(), np.zeros(n_classes), np.zeros(n_features))

    def __neg__(self) -> "LinearWeights":
        return LinearWeights(self.pairs, -self.seen, -self.class_term, -self.feature_term)

    def is_finite(self) -> bool:
        return all(np.isfinite(part).all() for part in self[1:])

    def unseen_at_pairs(self) -> np.ndarray:
        unseen = self.class_term[self.pairs.classes]
        unseen += np.repeat(self.feature_term, np.diff(self.pairs.indptr))
        return unseen

    def rows(self, features: np.ndarray) -> np.ndarray:
        """The weights of these features, as features x classes."""
        rows = np.add.outer(self.feature_term[features], self.class_term)
        places, pairs = self.pairs.pairs_of(features)
        rows[places, self.pairs.classes[pairs]] = self.seen[pairs]
        return rows

    def to_dense(self) -> np.ndarray:
        dense = np.add.outer(self.class_term, self.feature_term)
        dense[self.pairs.classes, self.pairs.words] = self.seen
        return dense


def log(values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """The log of 0 is -inf, with no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values, out=out)


def log_sum_exp(logs: np.ndarray) -> np.ndarray:
    """Return log(sum(exp(row))) of each row without overflow. It is -inf for an empty row."""
    highest = logs.max(axis=1, initial=np.finfo(float).min)
    return highest + log(np.exp(logs - highest[:, None]).sum(axis=1))


def check_dense_size(counts: Counts, what: str) -> None:
    if counts.n_classes * counts.n_words > MAX_DENSE_CELLS:
        raise ValueError(
            f"{what} needs a value for each of {counts.n_classes:,} classes x {counts.n_words:,} features, "
            f"and the limit is {MAX_DENSE_CELLS:,} values. Use fewer features, or another setting."
        )


def difference(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """What is impossible under both sides argues for neither."""
    with np.errstate(invalid="ignore"):
        return np.where(left == right, 0.0, left - right)


def multinomial_weights(counts: Counts, smoothing: Smoother, of_complement: bool = False) -> LinearWeights:
    if type(smoothing) is Laplace and (weights := _laplace_weights(counts, smoothing)):
        return weights
    seen, class_weight, background = checked_estimate(smoothing, counts, of_complement)
    is_uniform = background.min() == background.max()
    feature_term = np.full(counts.n_words, log(background[0])) if is_uniform else log(background)
    return LinearWeights(counts, log(seen, out=seen), log(class_weight), feature_term)


def _laplace_weights(counts: Counts, smoothing: Laplace) -> LinearWeights | None:
    """The logs of `Laplace.estimate`, rounded as it rounds, in one pass. None leaves the case to it."""
    alpha = smoothing.alpha
    if not (isinstance(alpha, int | float) and 0 < alpha < 1e100):
        return None
    lent = np.broadcast_to(np.float64(alpha), counts.n_words).sum()
    totals = counts.class_totals + lent
    if not (lent > 0 and np.isfinite(totals).all()):
        return None
    background = alpha / lent
    seen = log_shares(counts.values, counts.classes, lent * background, totals)
    return LinearWeights(counts, seen, log(lent / totals), np.full(counts.n_words, np.log(background)))

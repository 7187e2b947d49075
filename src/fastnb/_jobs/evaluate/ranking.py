"""Measures how well log-odds rank the positive documents first, in memory that does not grow with the corpus.

Documents are counted in bins, one for each different score. Past MAX_BINS, scores that differ only in
their last bits share a bin. The counts above any gap between bins stay exact, and only the order within a
bin is lost.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastnb._jobs.filter.top_fraction import sort_keys
from fastnb._scoring.tagging import sigmoid

MAX_BINS = 250_000
# Scores this close, for their size, differ only by rounding, so a threshold never parts them.
ROUNDING = 1e-12
PROBABILITY_DECIMALS = range(2, 7)
LOG_ODDS_DECIMALS = range(1, 16)


class Bins(NamedTuple):
    """A histogram of positive (`wanted`) and negative documents by score, from the highest score down."""

    highest: np.ndarray
    lowest: np.ndarray
    wanted: np.ndarray  # numbers of documents
    others: np.ndarray


class Curve(NamedTuple):
    """A precision-recall curve, with one point for keeping each bin and all those above it."""

    kept: np.ndarray
    precision: np.ndarray
    recall: np.ndarray


class Threshold(NamedTuple):
    """A threshold as a short probability and as short log-odds, with the precision and recall it gives.

    `min_probability` is None where probabilities are too close to 0 or 1 to separate the documents.
    """

    min_probability: float | None
    min_log_odds: float
    precision: float
    recall: float
    documents: int


class Ranking:
    """Accumulates documents' scores and true classes, for ROC AUC, average precision and thresholds."""

    def __init__(self) -> None:
        self.n_documents = self.n_wanted = 0
        self._parts: list[Bins] = []
        self._n_unmerged = self._dropped_bits = 0

    def add(self, log_odds: np.ndarray, is_wanted: np.ndarray) -> None:
        """Count documents, given their log-odds and whether each is a positive."""
        if not len(log_odds):
            return
        self.n_documents += len(log_odds)
        self.n_wanted += int(is_wanted.sum())
        self._parts.append(
            Bins(log_odds, log_odds, is_wanted.astype(np.int64), (~is_wanted).astype(np.int64))
        )
        self._n_unmerged += len(log_odds)
        if self._n_unmerged > MAX_BINS:
            self.bins()

    def bins(self) -> Bins:
        """Merge the newly added documents into the histogram, and return it.

        The result does not depend on how the documents were batched.
        """
        if not self.n_documents:
            return Bins(*np.zeros((4, 0)))
        if self._n_unmerged:
            highest, lowest, wanted, others = map(np.concatenate, zip(*self._parts, strict=True))
            order = np.argsort(-lowest)
            keys = sort_keys(lowest[order])
            while len(starts := _run_starts(keys >> np.uint64(self._dropped_bits))) > MAX_BINS:
                self._dropped_bits += 1
            ways = (np.maximum, highest), (np.minimum, lowest), (np.add, wanted), (np.add, others)
            self._parts = [Bins(*(join.reduceat(values[order], starts) for join, values in ways))]
            self._n_unmerged = 0
        return self._parts[0]

    def curve(self) -> Curve:
        """Return the precision-recall curve, with a point for each bin of scores."""
        bins = self.bins()
        found, kept = bins.wanted.cumsum(), (bins.wanted + bins.others).cumsum()
        return Curve(kept, found / kept, found / max(self.n_wanted, 1))

    def roc_auc(self) -> tuple[float, float]:
        """Return the area under the ROC curve, and a bound on the error that binning causes."""
        bins = self.bins()
        wanted, others = bins.wanted / self.n_wanted, bins.others / (self.n_documents - self.n_wanted)
        tied = wanted * others / 2
        area = (others * wanted.cumsum() - tied).sum()
        return min(float(area), 1.0), float(tied[bins.lowest < bins.highest].sum())

    def average_precision(self) -> tuple[float, float]:
        """Return the average precision, and a bound on the error that binning causes."""
        bins, (kept, precision, _) = self.bins(), self.curve()
        found = bins.wanted.cumsum()
        # In its bin, a wanted document may come before all the others, or be the first to come after them.
        best = found / np.maximum(kept - bins.others, 1)
        worst = (found - bins.wanted + 1) / (kept - bins.wanted + 1)
        doubt = bins.wanted * np.maximum(best - precision, precision - worst)
        total, error = (bins.wanted * precision).sum(), doubt[bins.lowest < bins.highest].sum()
        return float(total) / self.n_wanted, float(error) / self.n_wanted

    def best_precision(self) -> float:
        """Return the highest precision that any threshold reaches."""
        return float(self.curve().precision[self._separable_bins()].max())

    def threshold(self, precision: float) -> Threshold | None:
        """Return the threshold with the most recall among those that reach this precision, or None.

        Of thresholds with equal recall, the most precise is chosen.
        """
        bins, curve, cuts = self.bins(), self.curve(), self._separable_bins()
        cuts = cuts[curve.precision[cuts] >= precision]
        if len(cuts) == 0:
            return None
        cut = cuts[curve.recall[cuts].argmax()]
        low = bins.highest[cut + 1] if cut + 1 < len(bins.highest) else -np.inf
        gap = np.array([low, bins.lowest[cut]])
        inward = np.array([1, -1])  # a margin at each end of the gap, as `filter` may round otherwise
        probability = _decimal_between(sigmoid(gap) + inward * ROUNDING, PROBABILITY_DECIMALS)
        log_odds = _decimal_between(gap + inward * _rounding_error(gap) / 4, LOG_ODDS_DECIMALS)
        return Threshold(
            probability,
            float(gap[1]) if log_odds is None else log_odds,
            float(curve.precision[cut]),
            float(curve.recall[cut]),
            int(curve.kept[cut]),
        )

    def _separable_bins(self) -> np.ndarray:
        """Return the indices of the bins that a threshold can separate from the next lower bin."""
        bins = self.bins()
        above, below = bins.lowest[:-1], bins.highest[1:]
        return np.flatnonzero(np.append(above - below > _rounding_error(above), True))


def _run_starts(keys: np.ndarray) -> np.ndarray:
    """Return the index at which each run of equal keys starts."""
    return np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))


def _rounding_error(log_odds: np.ndarray) -> np.ndarray:
    """Return how far floating-point rounding may have moved each of these log-odds."""
    return ROUNDING * (1 + np.abs(np.nan_to_num(log_odds, posinf=0, neginf=0)))


def _decimal_between(gap: np.ndarray, lengths: Iterable[int]) -> float | None:
    """Return a number with few decimals inside the interval (low, high], or None.

    It is the top of the interval, rounded down to the first of `lengths` decimals that leaves it inside.
    """
    low, high = gap.tolist()
    if not math.isfinite(high):
        return None
    rounded = (math.floor(high * 10**length) / 10**length for length in lengths)
    return next((value for value in rounded if low < value <= high), None)

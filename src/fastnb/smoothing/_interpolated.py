"""Smoothers that mix each class's own frequencies with a background."""

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.checks import check_number
from fastnb._base.counts import Counts
from fastnb.smoothing._base import Smoother, background_of, check_background, interpolate
from fastnb.smoothing._counts import Estimate


class JelinekMercer(Smoother):
    """A fixed mixture: (1 - weight) n / N + weight b [1]_, in the letters of `Smoother`.

    Parameters
    ----------
    weight : float, default 0.5
        The background's share in every class, from 0 to 1.
    background : str or array_like of shape (n_words,), default "collection"
        See `Smoother`.

    References
    ----------
    .. [1] Chen and Goodman (1999), "An empirical study of smoothing techniques for language modeling".

    Examples
    --------
    >>> counts = Counts.from_dense(np.array([[3.0, 1.0, 0.0, 0.0]]))
    >>> JelinekMercer(0.5, "uniform").estimate(counts).seen.tolist()
    [0.5, 0.25]
    """

    def __init__(self, weight: float = 0.5, background: str | ArrayLike = "collection") -> None:
        self.weight = weight
        self.background = background

    def _check(self, n_words: int | None) -> None:
        """Raise ValueError if this smoother's parameters are invalid."""
        check_number("weight", self.weight, high=1)
        check_background(self.background, n_words)

    def estimate(self, counts: Counts) -> Estimate:
        """Return the smoothed probability of each word in each class."""
        self._check(counts.n_words)
        kept, lent = (1 - float(self.weight)) * counts.values, float(self.weight) * counts.class_totals
        return interpolate(counts, kept, lent, background_of(self.background, counts))


class WittenBell(Smoother):
    """A mixture in which a class that has met many distinct words, T, expects more new ones.

    The probability is (n + T b) / (N + T) [1]_, in the letters of `Smoother`.

    Parameters
    ----------
    background : str or array_like of shape (n_words,), default "collection"
        See `Smoother`.

    References
    ----------
    .. [1] Chen and Goodman (1999), "An empirical study of smoothing techniques for language modeling".

    Examples
    --------
    >>> counts = Counts.from_dense(np.array([[5.0, 1.0, 0.0, 0.0]]))
    >>> WittenBell("uniform").estimate(counts).seen.tolist()
    [0.6875, 0.1875]
    """

    def __init__(self, background: str | ArrayLike = "collection") -> None:
        self.background = background

    def _check(self, n_words: int | None) -> None:
        """Raise ValueError if this smoother's parameters are invalid."""
        check_background(self.background, n_words)

    def estimate(self, counts: Counts) -> Estimate:
        """Return the smoothed probability of each word in each class."""
        background = background_of(self.background, counts)
        return interpolate(counts, counts.values, distinct_words(counts), background)


def distinct_words(counts: Counts) -> np.ndarray:
    """Return the number of distinct words that each class has seen."""
    return np.bincount(counts.classes, minlength=counts.n_classes).astype(np.float64)

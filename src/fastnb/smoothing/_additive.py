"""Smoothers that add imagined observations to every class."""

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.checks import check_number
from fastnb._base.counts import Counts
from fastnb.smoothing._base import Smoother, background_of, check_background, check_per_word, interpolate
from fastnb.smoothing._counts import Estimate


class Laplace(Smoother):
    """Additive smoothing: (n + alpha) / (N + V alpha) [1]_, in the letters of `Smoother`.

    Parameters
    ----------
    alpha : float or array_like of shape (n_words,), default 1
        The count added to each word, at least 0. An array needs known columns, so not text.

    References
    ----------
    .. [1] Chen and Goodman (1996), "An Empirical Study of Smoothing Techniques for Language Modeling".

    Examples
    --------
    >>> Laplace(1).estimate(Counts.from_dense(np.array([[4.0, 1.0, 0.0]]))).seen.tolist()
    [0.625, 0.25]
    """

    def __init__(self, alpha: float | ArrayLike = 1.0) -> None:
        self.alpha = alpha

    def _check(self, n_words: int | None) -> None:
        """Raise ValueError if this smoother's parameters are invalid."""
        if np.ndim(self.alpha) == 0:
            check_number("alpha", self.alpha)
        else:
            check_per_word("alpha", self.alpha, n_words)

    def _pseudo_counts(self, counts: Counts) -> np.ndarray:
        """Return the count that this prior adds to each word."""
        return np.full(counts.n_words, self.alpha, np.float64)

    def estimate(self, counts: Counts) -> Estimate:
        """Return the smoothed probability of each word in each class."""
        self._check(counts.n_words)
        alpha = self._pseudo_counts(counts)
        total = alpha.sum()
        background = alpha / total if total > 0 else background_of("uniform", counts)
        return interpolate(counts, counts.values, np.full(counts.n_classes, total), background)


class MEstimate(Smoother):
    """The m-estimate: (n + m b) / (N + m) [1]_, in the letters of `Smoother`.

    Parameters
    ----------
    m : float, default 1
        The number of imagined words, at least 0. They are drawn from the background.
    background : str or array_like of shape (n_words,), default "uniform"
        See `Smoother`.

    References
    ----------
    .. [1] Mitchell, "Machine Learning", chapter 6.

    Examples
    --------
    >>> counts = Counts.from_dense(np.array([[3.0, 1.0, 0.0]]))
    >>> MEstimate(4, background=[1, 1, 2]).estimate(counts).seen.tolist()
    [0.5, 0.25]
    """

    def __init__(self, m: float = 1.0, background: str | ArrayLike = "uniform") -> None:
        self.m = m
        self.background = background

    def _check(self, n_words: int | None) -> None:
        """Raise ValueError if this smoother's parameters are invalid."""
        check_number("m", self.m)
        check_background(self.background, n_words)

    def _pseudo_counts(self, counts: Counts) -> np.ndarray:
        """Return the count that this prior adds to each word."""
        return self.m * background_of(self.background, counts)

    def estimate(self, counts: Counts) -> Estimate:
        """Return the smoothed probability of each word in each class."""
        self._check(counts.n_words)
        lent = np.full(counts.n_classes, self.m, np.float64)
        return interpolate(counts, counts.values, lent, background_of(self.background, counts))

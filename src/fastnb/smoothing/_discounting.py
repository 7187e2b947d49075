"""Smoothers that take a little from every count, and spread it over a background."""

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.checks import check_number
from fastnb._base.counts import Counts
from fastnb.smoothing._base import Smoother, background_of, check_background, interpolate
from fastnb.smoothing._counts import Estimate
from fastnb.smoothing._frequencies import are_whole, ney_discount

TABLES = ("power", "one")


class AbsoluteDiscounting(Smoother):
    """Takes the same amount from every count.

    The probability is max(n - discount, 0) / N + (mass removed) b [1]_, in the letters of `Smoother`.

    Parameters
    ----------
    discount : float, optional
        From 0 to 1. The default is n1 / (n1 + 2 n2), from the (class, word) pairs seen once and twice.
        It is 0.75 if either kind is missing or counts are fractional, and 0.75 of the median count if
        that is below 1.
    background : str or array_like of shape (n_words,), default "collection"
        See `Smoother`.

    References
    ----------
    .. [1] Chen and Goodman (1999), "An empirical study of smoothing techniques for language modeling".

    Examples
    --------
    >>> counts = Counts.from_dense(np.array([[3.0, 1.0, 0.0, 0.0]]))
    >>> AbsoluteDiscounting(0.5, "uniform").estimate(counts).seen.tolist()
    [0.6875, 0.1875]
    """

    def __init__(self, discount: float | None = None, background: str | ArrayLike = "collection") -> None:
        self.discount = discount
        self.background = background

    def _check(self, n_words: int | None) -> None:
        """Raise ValueError if this smoother's parameters are invalid."""
        _check_discount(self.discount)
        check_background(self.background, n_words)

    def estimate(self, counts: Counts) -> Estimate:
        """Return the smoothed probability of each word in each class."""
        self._check(counts.n_words)
        discount = self.discount
        if discount is None:
            discount = ney_discount(counts.values)
            if not are_whole(counts.values):  # tf-idf weights are so small that most would vanish
                discount *= min(1.0, float(np.median(counts.values)))
        removed = np.minimum(counts.values, float(discount))
        background = background_of(self.background, counts)
        return interpolate(counts, counts.values - removed, counts.sum_by_class(removed), background)


class KneserNey(AbsoluteDiscounting):
    """Absolute discounting, with a background in proportion to the number of classes that have each word.

    This is the interpolated form in [1]_, with a class in place of the preceding word.

    Parameters
    ----------
    discount : float, optional
        As in `AbsoluteDiscounting`.

    References
    ----------
    .. [1] Chen and Goodman (1999), "An empirical study of smoothing techniques for language modeling".

    Examples
    --------
    >>> counts = Counts.from_dense(np.array([[90.0, 1.0, 0.0], [0.0, 1.0, 1.0]]))
    >>> KneserNey().estimate(counts).background.tolist()
    [0.25, 0.5, 0.25]
    """

    background = "continuation"

    def __init__(self, discount: float | None = None) -> None:
        self.discount = discount


class PitmanYor(Smoother):
    """A hierarchical Pitman-Yor model [1]_, with the number of tables approximated rather than sampled.

    With t tables for each word, and the letters of `Smoother`, the probability is
    (n - discount t + (strength + discount sum(t)) b) / (N + strength).
    The background b has the same form, over all classes' tables and a uniform base.

    Parameters
    ----------
    discount : float, optional
        From 0 to 1. The default is n1 / (n1 + 2 n2) as in `AbsoluteDiscounting`, or 0.75 where the
        counts do not give that.
    strength : float, default 1
        Imagined words drawn from the background, at least 0.
    tables : {"power", "one"}, default "power"
        Whether t is n ** discount or 1. It is never more than n.

    References
    ----------
    .. [1] Teh (2006), on the hierarchical Pitman-Yor language model. ACL Anthology P06-1124.

    Examples
    --------
    >>> counts = Counts.from_dense(np.array([[2.0, 1.0]]))
    >>> PitmanYor(0.5, tables="one").estimate(counts).seen.tolist()
    [0.625, 0.375]
    """

    def __init__(self, discount: float | None = None, strength: float = 1.0, tables: str = "power") -> None:
        self.discount = discount
        self.strength = strength
        self.tables = tables

    def _check(self, n_words: int | None) -> None:
        """Raise ValueError if this smoother's parameters are invalid."""
        _check_discount(self.discount)
        check_number("strength", self.strength)
        if not (isinstance(self.tables, str) and self.tables in TABLES):
            raise ValueError(f"tables must be one of {TABLES}, not {self.tables!r}.")

    def estimate(self, counts: Counts) -> Estimate:
        """Return the smoothed probability of each word in each class."""
        self._check(counts.n_words)
        discount = ney_discount(counts.values) if self.discount is None else float(self.discount)
        tables = self._table_counts(counts.values, discount)
        lent = float(self.strength) + discount * counts.sum_by_class(tables)
        background = self._parent_distribution(counts.sum_by_word(tables), discount)
        return interpolate(counts, counts.values - discount * tables, lent, background)

    def _table_counts(self, customers: np.ndarray, discount: float) -> np.ndarray:
        """Approximate each word's number of tables in the Chinese restaurant process, from its count."""
        return np.minimum(customers, customers**discount if self.tables == "power" else 1)

    def _parent_distribution(self, customers: np.ndarray, discount: float) -> np.ndarray:
        """Return the Pitman-Yor distribution over the words that all classes back off to."""
        removed = discount * self._table_counts(customers, discount)
        mass = customers - removed + (float(self.strength) + removed.sum()) / len(customers)
        return mass / mass.sum() if mass.any() else np.full(len(mass), 1 / len(mass))


def _check_discount(discount: float | None) -> None:
    """Raise ValueError unless the discount is None or a number from 0 to 1."""
    if discount is not None:
        check_number("discount", discount, high=1)

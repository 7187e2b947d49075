"""Smoothers that judge the mass of unseen words from the words seen once."""

from abc import abstractmethod
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.counts import Counts
from fastnb.smoothing._base import Smoother, background_of, check_background, interpolate
from fastnb.smoothing._counts import Estimate
from fastnb.smoothing._frequencies import are_whole, katz_ratios, ney_discount, simple_good_turing
from fastnb.smoothing._interpolated import distinct_words

BUCKETS_PER_DECADE = 3  # as in Church and Gale (1991)
LEAST_UNSEEN_SHARE = 1e-7  # below this, 1 - (the seen words' share) has too few correct digits
LARGEST_TOTAL = 1e300


class BackingOff(Smoother):
    """Lowers the counts, and gives what that frees to the unseen words in proportion to the background."""

    background: str | ArrayLike
    _largest_weight = np.inf  # a class that would need more spreads the freed mass over all words

    @abstractmethod
    def _discount_counts(self, counts: Counts, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the count that each pair keeps, and the count that each class frees, which may be 0."""

    def _check(self, n_words: int | None) -> None:
        """Raise ValueError if this smoother's parameters are invalid."""
        check_background(self.background, n_words)

    def _check_counts(self, counts: Counts) -> None:
        """Raise ValueError if the counts are fractional or too large."""
        if not np.all(counts.class_totals < LARGEST_TOTAL):
            raise ValueError(f"The counts of a class add up to more than {LARGEST_TOTAL}.")
        if not are_whole(counts.values):
            raise ValueError(
                f"{type(self).__name__} needs whole counts, and these are fractional, as tf-idf and sample "
                "weights can make them. Use raw counts, or a smoother such as JelinekMercer or KneserNey."
            )

    def estimate(self, counts: Counts) -> Estimate:
        """Return the smoothed probability of each word in each class."""
        return self._estimate(counts, back_off=True)

    def _estimate_complement(self, counts: Counts) -> Estimate:
        """Estimate word probabilities for the complement model, by interpolation rather than back-off."""
        # A complement lacks only its class's own words. Handing those few all the freed mass would make
        # the best evidence for a class count against it.
        return self._estimate(counts, back_off=False)

    def _estimate(self, counts: Counts, back_off: bool) -> Estimate:
        """Discount the counts, and spread the freed mass over the unseen words or over all words."""
        self._check(counts.n_words)
        self._check_counts(counts)
        background = background_of(self.background, counts)
        if len(counts.values) == 0:
            return interpolate(counts, counts.values, np.zeros(counts.n_classes), background)
        whole = Counts(counts.indptr, counts.classes, np.rint(counts.values), counts.n_classes)
        kept, freed = self._discount_counts(whole, background)
        has_enough = freed > 0  # the other classes get Witten-Bell
        kept = np.where(has_enough.take(counts.classes), kept, counts.values)
        freed = np.where(has_enough, freed, distinct_words(counts))
        seen, class_weight, _ = interpolate(counts, kept, freed, background)

        unseen_share = 1 - counts.sum_by_class(background.take(counts.words))
        backs_off = back_off & has_enough & (unseen_share > LEAST_UNSEEN_SHARE)
        backs_off &= class_weight / self._largest_weight <= unseen_share
        totals = (counts.sum_by_class(kept) + freed).take(counts.classes)
        seen = np.where(backs_off.take(counts.classes), kept / totals, seen)
        return Estimate(seen, class_weight / np.where(backs_off, unseen_share, 1), background)


class GoodTuring(BackingOff):
    """Gale and Sampson's simple Good-Turing in each class.

    If n_r words were seen r times, a count r becomes (r + 1) n_(r+1) / n_r, with n_r read from a log-log
    line once it is too noisy. These are scaled so that the unseen words share n_1 / N, in proportion to the
    background. Fractional counts are refused. A class with too few counts for the fit gets Witten-Bell.

    Parameters
    ----------
    background : str or array_like of shape (n_words,), default "uniform"
        See `Smoother`.

    Examples
    --------
    Six of these 15 words were seen once, so the one unseen word gets 6 / 15.

    >>> counts = Counts.from_dense(np.array([[1.0] * 6 + [2.0] * 3 + [3.0, 0.0]]))
    >>> round(1 - float(GoodTuring().estimate(counts).seen.sum()), 6)
    0.4
    """

    def __init__(self, background: str | ArrayLike = "uniform") -> None:
        self.background = background

    def _discount_counts(self, counts: Counts, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the count that each pair keeps, and the count that each class frees for unseen words."""
        kept, singletons, has_fit = simple_good_turing(counts.values, counts.classes, counts.n_classes)
        return kept, singletons * has_fit


class Katz(BackingOff):
    """Good-Turing discounts, shared by all classes, for counts up to `k`. Larger counts are trusted.

    If n_r pairs were seen r times, a count r keeps the share (r* / r - A) / (1 - A), where
    r* = (r + 1) n_(r+1) / n_r and A = (k + 1) n_(k+1) / n_1 [1]_. Unseen words share what that frees, in
    proportion to the background. Fractional counts are refused. A class in which nothing can be discounted
    gets Witten-Bell.

    Parameters
    ----------
    k : int, default 5
        At least 2. It is lowered until every share is in (0, 1].
    background : str or array_like of shape (n_words,), default "collection"
        See `Smoother`.

    References
    ----------
    .. [1] Chen and Goodman (1999), "An empirical study of smoothing techniques for language modeling".

    Examples
    --------
    Of 25 words, a count of 1 keeps a share of 0.5 and the count of 7 is trusted.

    >>> counts = Counts.from_dense(np.array([[1.0] * 9 + [2.0] * 3 + [3.0, 7.0, 0.0]]))
    >>> seen = Katz(k=2).estimate(counts).seen
    >>> (25 * seen[[0, -1]]).round(6).tolist()
    [0.5, 7.0]
    """

    def __init__(self, k: int = 5, background: str | ArrayLike = "collection") -> None:
        self.k = k
        self.background = background

    def _check(self, n_words: int | None) -> None:
        """Raise ValueError if this smoother's parameters are invalid."""
        if not (isinstance(self.k, Integral) and self.k >= 2):
            raise ValueError(f"k must be a whole number of at least 2, not {self.k!r}.")
        super()._check(n_words)

    def _discount_counts(self, counts: Counts, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the count that each pair keeps, and the count that each class frees for unseen words."""
        ratios = np.append(katz_ratios(counts.values, int(self.k)), 1)
        kept = counts.values * ratios[np.minimum(counts.values, len(ratios)).astype(np.intp) - 1]
        return kept, counts.sum_by_class(counts.values - kept)


class ChurchGale(BackingOff):
    """Simple Good-Turing within buckets of (class, word) pairs of similar expected count N b [1]_.

    What a class's unseen pairs earn in all buckets is shared among them in proportion to b. Fractional
    counts are refused. A bucket with too few counts for the fit gets absolute discounting, and a class
    whose unseen words earn nothing gets Witten-Bell. Where they would end up likelier than in b itself,
    all the class's words share that mass.

    Parameters
    ----------
    background : str or array_like of shape (n_words,), default "collection"
        See `Smoother`.

    References
    ----------
    .. [1] Church and Gale (1991), as described by Chen and Goodman (1996), "An Empirical Study of
       Smoothing Techniques for Language Modeling".

    Examples
    --------
    With one class and a uniform background there is one bucket. It frees 6 / 15 for the unseen words.

    >>> counts = Counts.from_dense(np.array([[1.0] * 6 + [2.0] * 3 + [3.0] + [0.0] * 10]))
    >>> round(1 - float(ChurchGale("uniform").estimate(counts).seen.sum()), 6)
    0.4
    """

    # With few classes a pair's own count decides its bucket, and not seeing a word would argue for it.
    _largest_weight = 1.0

    def __init__(self, background: str | ArrayLike = "collection") -> None:
        self.background = background

    def _discount_counts(self, counts: Counts, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the count that each pair keeps, and the count that each class frees for unseen words."""
        buckets, unseen = _assign_buckets(counts, background)
        adjusted, singletons, has_fit = simple_good_turing(counts.values, buckets, unseen.shape[1])
        kept = np.where(has_fit[buckets], adjusted, counts.values - ney_discount(counts.values))
        return kept, (unseen * (singletons / np.maximum(unseen.sum(axis=0), 1))).sum(axis=1)


def _assign_buckets(counts: Counts, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's bucket of expected frequency, and the unseen pairs as classes x buckets."""
    # A pair's bucket is the floor of its class's level plus its word's. Comparing the fractional parts
    # gives the same floor for pairs counted one by one and in bulk, whatever the rounding.
    word_step, word_rest = _log_scale_steps(background)
    class_step, class_rest = _log_scale_steps(np.maximum(counts.class_totals, 1))
    carries = word_rest.take(counts.words) >= (1 - class_rest).take(counts.classes)
    buckets = class_step.take(counts.classes) + word_step.take(counts.words) + carries

    unseen = np.zeros((counts.n_classes, class_step.max() + word_step.max() + 2))
    classes = np.flatnonzero(counts.class_totals)
    for step in np.unique(word_step):
        rests = np.sort(word_rest[word_step == step])
        staying = np.searchsorted(rests, 1 - class_rest[classes])
        unseen[classes, class_step[classes] + step] += staying
        unseen[classes, class_step[classes] + step + 1] += len(rests) - staying
    np.subtract.at(unseen, (counts.classes, buckets), 1.0)
    return buckets, unseen


def _log_scale_steps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each value's whole steps above the lowest on the buckets' log scale, and the fraction."""
    steps, rests = np.divmod(BUCKETS_PER_DECADE * np.log10(np.maximum(values, np.finfo(float).tiny)), 1)
    return (steps - steps.min()).astype(np.intp), rests

"""The checks of a `smoothing` argument, and those that the estimate of a user's own smoother must pass."""

import copy

import numpy as np

from fastnb._base.counts import Counts
from fastnb.smoothing._additive import Laplace
from fastnb.smoothing._base import Smoother
from fastnb.smoothing._counts import Estimate
from fastnb.smoothing._names import BUILT_IN as BUILT_IN
from fastnb.smoothing._names import parse_smoothing

SUM_TOLERANCE = 1e-6


def checked_estimate(smoother: Smoother, counts: Counts, of_complement: bool = False) -> Estimate:
    """Return a smoother's estimate, validated for the kernels if the smoother is a user's own."""
    estimate = smoother._estimate_complement if of_complement else smoother.estimate
    if type(smoother) in BUILT_IN:
        return estimate(counts)
    name = f"{type(smoother).__name__}.estimate"
    # A copy, so that a smoother that works in place cannot change the model's statistics.
    copied = Counts(counts.indptr.copy(), counts.classes.copy(), counts.values.copy(), counts.n_classes)
    result = estimate(copied)
    if not (isinstance(result, tuple) and len(result) == len(Estimate._fields)):
        raise ValueError(
            f"{name} must return Estimate(seen, class_weight, background), not {type(result).__name__}."
        )
    seen = _checked_part(result[0], f"{name}: seen", len(counts.values), "pair")
    class_weight = _checked_part(result[1], f"{name}: class_weight", counts.n_classes, "class")
    background = _checked_part(result[2], f"{name}: background", counts.n_words, "word")
    with np.errstate(over="ignore", invalid="ignore"):
        unseen = np.maximum(background.sum() - counts.sum_by_class(background.take(counts.words)), 0)
        sums = counts.sum_by_class(seen) + class_weight * unseen
    for wrong in np.flatnonzero(~(np.abs(sums - 1) <= SUM_TOLERANCE)):
        raise ValueError(f"{name}: the probabilities of class {wrong} sum to {sums[wrong]:.7g}, not 1.")
    return Estimate(seen, class_weight, background)


def _checked_part(values: object, name: str, size: int, unit: str) -> np.ndarray:
    """Validate one array of a smoother's estimate, and return it as float64."""
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of real numbers.") from None
    if array.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), a value for each {unit}, not {array.shape}.")
    if not np.all(np.isfinite(array) & (array >= 0)):
        raise ValueError(f"{name} holds NaN, infinity or a negative number.")
    return array


def checked_smoother(smoothing: object, n_words: int | None) -> Smoother:
    """Validate the `smoothing` argument, and return a copy that the caller cannot change later."""
    if smoothing is None:
        return Laplace()
    if isinstance(smoothing, str):
        smoothing = parse_smoothing(smoothing)
    if not isinstance(smoothing, Smoother):
        raise ValueError(
            f"smoothing must be None or a smoother from fastnb.smoothing, or its name, not {smoothing!r}."
        )
    smoothing._check(n_words)
    return copy.deepcopy(smoothing)


def pseudo_counts(smoother: Smoother, counts: Counts) -> np.ndarray:
    """Return the count that a smoother adds to each word. The smoother must be a Dirichlet prior."""
    return np.asarray(smoother._pseudo_counts(counts))


def check_parameters(smoother: Smoother, n_words: int | None) -> None:
    """Raise ValueError if a smoother's parameters are invalid for this number of words."""
    smoother._check(n_words)


def check_counts(smoother: Smoother, counts: Counts) -> None:
    """Raise ValueError if a smoother cannot take these counts."""
    smoother._check_counts(counts)


def is_prior(smoothing: Smoother) -> bool:
    """Tell whether a smoother is a Dirichlet prior, which adds a pseudo-count to each word."""
    return type(smoothing)._pseudo_counts is not Smoother._pseudo_counts

"""The prior over classes."""

import numpy as np

from fastnb._scoring.weights import log


def validate_prior(class_prior: object, n_classes: int | None) -> np.ndarray | None:
    """Validate the user's `class_prior`, and return it as a float array, or None if none was given."""
    if class_prior is None:
        return None
    try:
        prior = np.array(class_prior, np.float64)
    except OverflowError:
        raise ValueError("class_prior holds a number that is too large for a float.") from None
    if prior.ndim != 1 or n_classes not in (None, len(prior)):
        raise ValueError("Number of priors must match number of classes.")
    if not (np.all(np.isfinite(prior) & (prior >= 0)) and prior.any()):
        raise ValueError("Priors must be non-negative and finite, and not all zero: check class_prior.")
    return prior


def class_log_prior(class_count: np.ndarray, fit_prior: bool, class_prior: object) -> np.ndarray:
    """Return log P(class): from `class_prior` if given, else from the counts, or else uniform."""
    prior = validate_prior(class_prior, len(class_count))
    if prior is not None:
        return log(prior)
    if fit_prior:
        return log(class_count) - log(class_count.sum())
    return np.full(len(class_count), -np.log(len(class_count)))

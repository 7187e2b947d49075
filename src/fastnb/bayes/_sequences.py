"""The cost, in nats, of predicting each toss of a coin from those before it."""

import numpy as np
from numpy.typing import ArrayLike

from fastnb.bayes._beta import Beta
from fastnb.bayes._checks import checked_numbers

_UNIFORM = Beta(1, 1)


def log_loss(tosses: ArrayLike, prior: Beta = _UNIFORM) -> float:
    """Return the total of -log P(toss, given the earlier ones), in nats.

    Parameters
    ----------
    tosses : array_like of shape (T,)
        0 and 1, or False and True.
    prior : Beta, default Beta(1, 1)
        The default predicts by Laplace's rule, and with k ones loses log((T + 1) C(T, k)).
    """
    if not isinstance(prior, Beta):
        raise TypeError(f"prior must be a Beta, got {prior!r:.60}.")
    return 0 - prior.log_marginal_likelihood(*_ones_and_zeros(tosses))


def entropy(tosses: ArrayLike) -> float:
    """Return the loss for each toss of the best fixed probability in hindsight, in nats.

    Parameters
    ----------
    tosses : array_like of shape (T,)
        0 and 1. If a share p are ones, the result is -p log p - (1 - p) log(1 - p).
    """
    counts = _ones_and_zeros(tosses)
    return float(sum(count / sum(counts) * np.log(sum(counts) / count) for count in counts if count))


def regret(tosses: ArrayLike, prior: Beta = _UNIFORM) -> float:
    """Return the log loss beyond the best fixed probability's: log_loss - T entropy, in nats.

    Parameters
    ----------
    tosses : array_like of shape (T,)
        0 and 1, or False and True.
    prior : Beta, default Beta(1, 1)
        The default predicts by Laplace's rule, whose regret is at most log(T + 1).
    """
    return log_loss(tosses, prior) - np.size(tosses) * entropy(tosses)


def _ones_and_zeros(tosses: ArrayLike) -> tuple[int, int]:
    """Validate a sequence of coin tosses, and count its ones and its zeros."""
    values = checked_numbers("tosses", tosses)
    if np.ndim(values) != 1 or not np.isin(values, (0, 1)).all():
        raise ValueError("tosses must be a flat list of 0 and 1, or of False and True.")
    ones = int(values.sum())
    return ones, len(values) - ones

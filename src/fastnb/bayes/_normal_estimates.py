"""Point estimates of a normal's mean and standard deviation."""

import numpy as np
from numpy.typing import ArrayLike

from fastnb.bayes._base import as_float_if_scalar
from fastnb.bayes._checks import Values, checked_observations, summarize
from fastnb.bayes._normal import Normal

_STANDARD = Normal(0, 1)
_GRID_POINTS = 4096


def normal_ml(observations: ArrayLike) -> tuple[Values, Values]:
    """Return the maximum likelihood estimate of a normal.

    Parameters
    ----------
    observations : array_like of shape (n, ...)

    Returns
    -------
    mean, deviation : float or ndarray of shape (...)
        The standard deviation is sqrt(sum((x - mean)^2) / n).
    """
    n, mean, squares = summarize(checked_observations(observations))
    if not n:
        raise ValueError("A maximum likelihood estimate needs at least one observation.")
    return as_float_if_scalar(mean), as_float_if_scalar(np.sqrt(squares / n))


def normal_map(
    observations: ArrayLike, mean_prior: Normal = _STANDARD, deviation_prior: Normal = _STANDARD
) -> tuple[float, float]:
    """Return the most probable (mean, standard deviation), under an independent normal prior on each.

    These priors are not conjugate and can give two peaks, so every peak is found and the highest returned.

    Parameters
    ----------
    observations : array_like of shape (n,)
        At least two must differ.
    mean_prior, deviation_prior : Normal, default Normal(0, 1)
        Each of two numbers, not arrays.

    Returns
    -------
    mean, deviation : float
    """
    from scipy.optimize import brentq

    values = checked_observations(observations)
    for name, prior in {"mean_prior": mean_prior, "deviation_prior": deviation_prior}.items():
        if not isinstance(prior, Normal) or np.ndim(prior.mean()):
            raise TypeError(f"{name} must be a Normal of two numbers, got {prior!r:.60}.")
    if values.ndim != 1:
        raise ValueError(f"observations must be a flat list of numbers, got shape {values.shape}.")
    n, mean, squares = summarize(values)
    if not squares or not np.ptp(values):
        raise ValueError("normal_map needs two different observations, or the density has no highest point.")
    # The best mean for a given deviation has a closed form, which leaves a search in one dimension.
    gap, spread = n * (mean - mean_prior.loc) ** 2, n * mean_prior.variance
    centre, width = deviation_prior.loc, deviation_prior.variance

    def log_posterior(s: Values) -> Values:
        """Return the log posterior at the standard deviation s and its best mean, up to a constant."""
        return -n * np.log(s) - (squares / s**2 + gap / (s**2 + spread) + (s - centre) ** 2 / width) / 2

    def log_posterior_slope(s: Values) -> Values:
        """Return the derivative of the log posterior with respect to the standard deviation s."""
        return (squares / s**2 - n) / s + gap * s / (s**2 + spread) ** 2 - (s - centre) / width

    # Below `low` squares / s^3 outweighs every falling term of the slope; above `high` the slope is negative.
    low = min(np.sqrt(squares / n), (squares * width / (abs(centre) + np.sqrt(squares / n))) ** (1 / 3)) / 2
    high = 2 * max(centre, np.sqrt((squares + gap) / n))
    grid = np.geomspace(low, high, _GRID_POINTS)
    rising = log_posterior_slope(grid) > 0
    turns = np.flatnonzero(rising[:-1] & ~rising[1:])
    deviation = max(
        (brentq(log_posterior_slope, grid[i], grid[i + 1], xtol=low * 1e-14) for i in turns),
        key=log_posterior,
    )
    return mean_prior.update(values, known_variance=deviation**2).mean(), deviation

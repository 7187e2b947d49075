"""The priors on a rate, a precision and a variance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastnb.bayes._base import (
    Distribution,
    ScalarPrior,
    Seed,
    Size,
    as_float_if_scalar,
    log_rising_factorial,
    sample_shape,
)
from fastnb.bayes._checks import Values, checked_numbers, checked_observations, require_one_form, summarize


@dataclass(frozen=True, eq=False)
class Gamma(ScalarPrior):
    """A prior on a Poisson rate or, in calls that give `known_mean`, on the precision of a normal.

    The density of x is proportional to x^(shape - 1) exp(-rate x) [1]_.

    Parameters
    ----------
    shape, rate : float or array_like, default 1
        Above 0: imagined events, and the exposure they took. Arrays broadcast to a table of priors.

    References
    ----------
    .. [1] Fink (1997), "A Compendium of Conjugate Priors".

    Examples
    --------
    >>> Gamma(shape=2, rate=1).update([3, 5, 4])
    Gamma(shape=14.0, rate=4.0)
    """

    shape: Values = 1.0
    rate: Values = 1.0

    def __post_init__(self) -> None:
        self._check(shape="positive", rate="positive")

    def update(
        self,
        observations: ArrayLike | None = None,
        *,
        total: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        known_mean: ArrayLike | None = None,
    ) -> "Gamma":
        """Return the posterior: for Poisson data, Gamma(shape + total, rate + exposure).

        Parameters
        ----------
        observations : array_like of shape (n, ...), optional
            Counts in one unit of exposure each or, with `known_mean`, normal values.
        total, exposure : float or array_like, optional
            In place of observations: the events, and the units that they took.
        known_mean : float or array_like, optional
            The posterior is then Gamma(shape + n / 2, rate + sum((x - known_mean)^2) / 2).
        """
        require_one_form(observations, total=total, exposure=exposure)
        if observations is None:
            if known_mean is not None:
                raise TypeError("known_mean goes with observations; total and exposure are Poisson data.")
            events = checked_numbers("total", total, "non-negative")
            return Gamma(
                self.shape + events, self.rate + checked_numbers("exposure", exposure, "non-negative")
            )
        if known_mean is None:
            counts = checked_observations(observations, "non-negative")
            return Gamma(self.shape + counts.sum(axis=0), self.rate + len(counts))
        values, centre = checked_observations(observations), checked_numbers("known_mean", known_mean)
        n, mean, sum_of_squares = summarize(values)
        return Gamma(self.shape + n / 2, self.rate + (sum_of_squares + n * (mean - centre) ** 2) / 2)

    def mean(self) -> Values:
        """Return the mean, shape / rate."""
        return self.shape / self.rate

    def mode(self) -> Values:
        """Return the mode, max(shape - 1, 0) / rate."""
        return as_float_if_scalar(np.maximum(self.shape - 1, 0) / self.rate)

    def distribution(self) -> Distribution:
        """Return the distribution of the rate or precision itself."""
        from scipy import stats

        return stats.gamma(self.shape, scale=1 / self.rate)

    def sample(self, size: Size = None, random_state: Seed = None) -> Values:
        """Draw samples of the rate or precision, of shape (*size, *parameters' shape)."""
        shape = sample_shape(size, self.shape, self.rate)
        return np.random.default_rng(random_state).standard_gamma(self.shape, shape) / self.rate

    def predictive(
        self, exposure: ArrayLike | None = None, *, known_mean: ArrayLike | None = None
    ) -> Distribution:
        """Return the negative binomial of the count in `exposure` units (1), or with `known_mean` a t."""
        from scipy import stats

        if known_mean is None:
            units = checked_numbers("exposure", 1 if exposure is None else exposure, "non-negative")
            return stats.nbinom(self.shape, self.rate / (self.rate + units))
        if exposure is not None:
            raise TypeError("Give either exposure, for Poisson data, or known_mean, for normal data.")
        return stats.t(
            2 * self.shape, checked_numbers("known_mean", known_mean), np.sqrt(self.rate / self.shape)
        )

    def log_marginal_likelihood(
        self,
        observations: ArrayLike | None = None,
        *,
        total: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        known_mean: ArrayLike | None = None,
    ) -> Values:
        """Return the log probability, or density, of the data that `update` would take."""
        from scipy.special import gammaln, xlogy

        self.update(observations, total=total, exposure=exposure, known_mean=known_mean)  # refuses bad data
        if observations is None:
            events, units = checked_numbers("total", total), checked_numbers("exposure", exposure)
            constant = xlogy(events, units) - gammaln(events + 1)
        elif known_mean is None:
            counts = checked_observations(observations)
            events, units, constant = counts.sum(axis=0), len(counts), -gammaln(counts + 1).sum(axis=0)
        else:
            n, mean, squares = summarize(checked_observations(observations))
            events, units = n / 2, (squares + n * (mean - checked_numbers("known_mean", known_mean)) ** 2) / 2
            constant = -events * np.log(2 * np.pi)
        return as_float_if_scalar(constant + log_normalizer_ratio(self.shape, self.rate, events, units))


@dataclass(frozen=True, eq=False)
class InverseGamma(ScalarPrior):
    """A prior on the variance of a normal whose mean is known.

    The density of the variance v is proportional to v^(-shape - 1) exp(-scale / v) [1]_.

    Parameters
    ----------
    shape, scale : float or array_like, default 1
        Above 0. Arrays broadcast to a table of independent priors.

    References
    ----------
    .. [1] Murphy (2007), "Conjugate Bayesian analysis of the Gaussian distribution".

    Examples
    --------
    >>> InverseGamma(2, 1).update([-1, 3], known_mean=0)
    InverseGamma(shape=3.0, scale=6.0)
    """

    shape: Values = 1.0
    scale: Values = 1.0

    def __post_init__(self) -> None:
        self._check(shape="positive", scale="positive")

    def precision(self) -> Gamma:
        """Return the gamma distribution of the precision, which is 1 / variance."""
        return Gamma(self.shape, self.scale)

    def update(self, observations: ArrayLike, *, known_mean: ArrayLike) -> "InverseGamma":
        """Return the posterior, InverseGamma(shape + n / 2, scale + sum((x - known_mean)^2) / 2).

        Parameters
        ----------
        observations : array_like of shape (n, ...)
        known_mean : float or array_like
        """
        posterior = self.precision().update(
            observations, known_mean=checked_numbers("known_mean", known_mean)
        )
        return InverseGamma(posterior.shape, posterior.rate)

    def mean(self) -> Values:
        """Return the mean, scale / (shape - 1), which is infinite unless shape > 1."""
        with np.errstate(divide="ignore"):
            return as_float_if_scalar(self.scale / np.maximum(self.shape - 1, 0))

    def mode(self) -> Values:
        """Return the mode, scale / (shape + 1)."""
        return self.scale / (self.shape + 1)

    def distribution(self) -> Distribution:
        """Return the distribution of the variance itself."""
        from scipy import stats

        return stats.invgamma(self.shape, scale=self.scale)

    def sample(self, size: Size = None, random_state: Seed = None) -> Values:
        """Draw samples of the variance, of shape (*size, *parameters' shape).

        A draw too large for a float, which a very small `shape` can give, is infinite.
        """
        with np.errstate(divide="ignore", over="ignore"):
            return as_float_if_scalar(np.reciprocal(self.precision().sample(size, random_state)))

    def predictive(self, *, known_mean: ArrayLike) -> Distribution:
        """Return the Student t distribution of the next observation."""
        return self.precision().predictive(known_mean=checked_numbers("known_mean", known_mean))

    def log_marginal_likelihood(self, observations: ArrayLike, *, known_mean: ArrayLike) -> Values:
        """Return the log density of the observations."""
        centre = checked_numbers("known_mean", known_mean)
        return self.precision().log_marginal_likelihood(observations, known_mean=centre)


def log_normalizer_ratio(shape: Values, rate: Values, more_shape: Values, more_rate: Values) -> Values:
    """Return the log ratio of the normalizing constants of a gamma posterior and its prior.

    Subtracting the two would cancel after much data.
    """
    with np.errstate(divide="ignore"):
        growth = np.logaddexp(0, np.log(more_rate) - np.log(rate))
    return log_rising_factorial(shape, more_shape) - shape * growth - more_shape * np.log(rate + more_rate)

"""The prior on the mean of a normal whose variance is known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastnb.bayes._base import Distribution, ScalarPrior, Seed, Size, as_float_if_scalar, sample_shape
from fastnb.bayes._checks import Values, checked_numbers, checked_observations, summarize


@dataclass(frozen=True, eq=False)
class Normal(ScalarPrior):
    """A prior on the mean of a normal whose variance is known [1]_.

    Parameters
    ----------
    loc : float or array_like, default 0
        The expected mean.
    variance : float or array_like, default 1
        The doubt about it, above 0. Arrays broadcast to a table of independent priors.

    References
    ----------
    .. [1] Murphy (2007), "Conjugate Bayesian analysis of the Gaussian distribution".

    Examples
    --------
    >>> Normal(0, 1).update(3, known_variance=1)
    Normal(loc=1.5, variance=0.5)
    """

    loc: Values = 0.0
    variance: Values = 1.0

    def __post_init__(self) -> None:
        self._check(loc="finite", variance="positive")

    def update(self, observations: ArrayLike, *, known_variance: ArrayLike) -> "Normal":
        """Return the posterior, Normal((loc + w mean(x)) / (1 + w), variance / (1 + w)).

        Parameters
        ----------
        observations : array_like of shape (n, ...)
        known_variance : float or array_like
            That of one observation. The data's weight w is n variance / known_variance.
        """
        n, mean, _ = summarize(checked_observations(observations))
        weight = n * self.variance / checked_numbers("known_variance", known_variance, "positive")
        return Normal((self.loc + weight * mean) / (1 + weight), self.variance / (1 + weight))

    def mean(self) -> Values:
        """Return the mean, which is `loc` in the parameters' broadcast shape."""
        return as_float_if_scalar(self.loc + np.zeros_like(self.variance))

    def mode(self) -> Values:
        """Return the mode, which equals the mean."""
        return self.mean()

    def distribution(self) -> Distribution:
        """Return the distribution of the mean itself."""
        from scipy import stats

        return stats.norm(self.loc, np.sqrt(self.variance))

    def sample(self, size: Size = None, random_state: Seed = None) -> Values:
        """Draw samples of the mean, of shape (*size, *parameters' shape)."""
        shape = sample_shape(size, self.loc, self.variance)
        return np.random.default_rng(random_state).normal(self.loc, np.sqrt(self.variance), shape)

    def predictive(self, *, known_variance: ArrayLike) -> Distribution:
        """Return the normal distribution of the next observation."""
        noise = checked_numbers("known_variance", known_variance, "positive")
        return Normal(self.loc, self.variance + noise).distribution()

    def log_marginal_likelihood(self, observations: ArrayLike, *, known_variance: ArrayLike) -> Values:
        """Return the log density of the observations."""
        n, mean, squares = summarize(checked_observations(observations))
        noise = checked_numbers("known_variance", known_variance, "positive")
        distance = squares / noise + n * (mean - self.loc) ** 2 / (noise + n * self.variance)
        return as_float_if_scalar(
            -(n * np.log(2 * np.pi * noise) + np.log1p(n * self.variance / noise) + distance) / 2
        )

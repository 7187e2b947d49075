"""The prior on a probability of success."""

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
from fastnb.bayes._checks import Values, checked_integers, checked_numbers


@dataclass(frozen=True, eq=False)
class Beta(ScalarPrior):
    """A prior for Bernoulli, binomial, geometric and negative binomial data.

    The density of the probability p is proportional to p^(a - 1) (1 - p)^(b - 1) [1]_.

    Parameters
    ----------
    a, b : float or array_like, default 1
        Imagined successes and failures, above 0. Arrays broadcast to a table of independent priors.

    References
    ----------
    .. [1] Fink (1997), "A Compendium of Conjugate Priors".

    Examples
    --------
    >>> coin = Beta(1, 1).update(successes=5, failures=1)
    >>> coin, coin.mean()
    (Beta(a=6.0, b=2.0), 0.75)
    """

    a: Values = 1.0
    b: Values = 1.0

    def __post_init__(self) -> None:
        self._check(a="positive", b="positive")

    def update(self, successes: ArrayLike = 0, failures: ArrayLike = 0) -> "Beta":
        """Return the posterior, Beta(a + successes, b + failures), whatever rule ended the trials.

        Parameters
        ----------
        successes, failures : float or array_like
            Counts, which may be fractional. They broadcast with the parameters.
        """
        hits = checked_numbers("successes", successes, "non-negative")
        return Beta(self.a + hits, self.b + checked_numbers("failures", failures, "non-negative"))

    def mean(self) -> Values:
        """Return the mean, a / (a + b), which is also the probability that the next trial succeeds."""
        return self.a / (self.a + self.b)

    def mode(self) -> Values:
        """Return the mode, (a - 1) / (a + b - 2), or the end where the density peaks (1/2 if flat)."""
        if np.any((self.a < 1) & (self.b < 1)):
            raise ValueError("A Beta with a and b both below 1 has no single mode: it peaks at 0 and at 1.")
        flat = (self.a == 1) & (self.b == 1)
        towards_one = np.maximum(self.a - 1, 0) + (self.b < 1) + flat
        towards_zero = np.maximum(self.b - 1, 0) + (self.a < 1) + flat
        return as_float_if_scalar(towards_one / (towards_one + towards_zero))

    def distribution(self) -> Distribution:
        """Return the distribution of the probability itself."""
        from scipy import stats

        return stats.beta(self.a, self.b)

    def sample(self, size: Size = None, random_state: Seed = None) -> Values:
        """Draw samples of the probability, of shape (*size, *parameters' shape)."""
        return np.random.default_rng(random_state).beta(self.a, self.b, sample_shape(size, self.a, self.b))

    def predictive(self, trials: int | None = None, *, until_successes: int | None = None) -> Distribution:
        """Return the distribution of the successes in `trials` (1), or the failures `until_successes`."""
        from scipy import stats

        if until_successes is None:
            count = checked_integers("trials", 1 if trials is None else trials)
            return stats.betabinom(count, self.a, self.b)
        if trials is not None:
            raise TypeError("Give either trials or until_successes.")
        checked_numbers("until_successes", until_successes, "positive")
        return stats.betanbinom(checked_numbers("until_successes", until_successes, "whole"), self.a, self.b)

    def log_marginal_likelihood(self, successes: ArrayLike = 0, failures: ArrayLike = 0) -> Values:
        """Return the log probability of one particular sequence with these counts.

        It is log B(a + successes, b + failures) - log B(a, b), where B is the beta function.
        """
        self.update(successes, failures)  # refuses bad counts
        hits, misses = checked_numbers("successes", successes), checked_numbers("failures", failures)
        either = log_rising_factorial(self.a + self.b, hits + misses)
        return as_float_if_scalar(
            log_rising_factorial(self.a, hits) + log_rising_factorial(self.b, misses) - either
        )

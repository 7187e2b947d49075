"""The prior on how many members of a finite population are successes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastnb.bayes._base import Distribution, Prior, Seed, Size, as_float_if_scalar
from fastnb.bayes._beta import Beta
from fastnb.bayes._checks import Values, checked_integers, checked_level, checked_numbers


@dataclass(frozen=True, eq=False)
class BetaBinomial(Prior):
    """A prior for hypergeometric data, which is drawn without replacement.

    It describes the successes in the whole population: the `found` ones, and those among `n` unseen members.

    Parameters
    ----------
    n : int or array_like
        The members not yet drawn.
    a, b : float or array_like, default 1
        Above 0. Each unseen member is a success with one probability p ~ Beta(a, b).
    found : int or array_like, default 0
        The successes drawn so far. All four broadcast to a table of independent priors.

    Examples
    --------
    Of 50 parts, 10 are inspected and 2 are faulty. How many of the 50 are faulty?

    >>> BetaBinomial(50).update(successes=2, failures=8).mean()
    12.0
    """

    n: Values
    a: Values = 1.0
    b: Values = 1.0
    found: Values = 0.0

    def __post_init__(self) -> None:
        self._check(n="whole", a="positive", b="positive", found="whole")

    def _checked_draws(self, draws: Values) -> Values:
        """Return a number of draws, or raise ValueError if the population has fewer members left."""
        if np.any(draws > self.n):
            raise ValueError(f"Cannot draw {draws} members without replacement when {self.n} are left.")
        return draws

    def update(self, successes: ArrayLike = 0, failures: ArrayLike = 0) -> "BetaBinomial":
        """Return the posterior: the draws leave `n`, successes join `a` and `found`, failures join `b`."""
        hits, misses = (
            checked_numbers("successes", successes, "whole"),
            checked_numbers("failures", failures, "whole"),
        )
        unseen = self.n - self._checked_draws(hits + misses)
        return BetaBinomial(unseen, self.a + hits, self.b + misses, self.found + hits)

    def mean(self) -> Values:
        """Return the expected successes in the whole population: found + n a / (a + b)."""
        return self.found + self.n * self.a / (self.a + self.b)

    def mode(self) -> Values:
        """Return the most probable number of successes. A tie goes to either."""
        # P(k) >= P(k - 1) while k (a + b - 2) <= (n + 1)(a - 1). With a + b <= 2 the peak is at an end.
        excess = self.a + self.b - 2
        turn = np.floor((self.n + 1) * (self.a - 1) / np.where(excess > 0, excess, 1))
        return as_float_if_scalar(
            self.found + np.where(excess > 0, np.clip(turn, 0, self.n), self.n * (self.a > self.b))
        )

    def distribution(self) -> Distribution:
        """Return the distribution of the number of successes itself."""
        from scipy import stats

        return stats.betabinom(checked_integers("n", self.n), self.a, self.b, loc=self.found)

    def interval(self, level: float = 0.95) -> tuple[Values, Values]:
        """Return the equal-tailed credible interval, which holds at least `level` of the probability."""
        low, high = self.distribution().interval(checked_level(level))
        return np.maximum(low, self.found), high  # SciPy puts the 0 quantile below the support

    def sample(self, size: Size = None, random_state: Seed = None) -> Values:
        """Draw samples of the number of successes, of shape (*size, *parameters' shape)."""
        generator = np.random.default_rng(random_state)
        n, a, b, found = np.broadcast_arrays(*self._parameters())
        unseen = generator.binomial(checked_integers("n", n), Beta(a, b).sample(size, generator))
        return found.astype(int) + unseen

    def predictive(self, trials: int = 1) -> Distribution:
        """Return the distribution of the successes among the next `trials` members drawn."""
        return Beta(self.a, self.b).predictive(
            self._checked_draws(checked_numbers("trials", trials, "whole"))
        )

    def log_marginal_likelihood(self, successes: ArrayLike = 0, failures: ArrayLike = 0) -> Values:
        """Return the log probability of one particular sequence of draws with these counts."""
        self.update(successes, failures)  # refuses impossible draws
        return Beta(self.a, self.b).log_marginal_likelihood(successes, failures)

"""The prior on the mean and the variance of a normal together."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastnb.bayes._base import Distribution, Prior, Seed, Size, as_float_if_scalar
from fastnb.bayes._checks import (
    Values,
    checked_level,
    checked_numbers,
    checked_observations,
    require_one_form,
    summarize,
)
from fastnb.bayes._gamma import Gamma, InverseGamma, log_normalizer_ratio


@dataclass(frozen=True, eq=False)
class NormalInverseGamma(Prior):
    """A prior on the mean and the variance of a normal together.

    variance ~ InverseGamma(shape, scale), and mean ~ Normal(loc, variance / strength) [1]_.

    Parameters
    ----------
    loc : float or array_like, default 0
        The expected mean.
    strength : float or array_like, default 1
        The number of observations that `loc` is worth, above 0.
    shape, scale : float or array_like, default 1
        Of the variance, above 0. All four broadcast to a table of independent priors.

    References
    ----------
    .. [1] Murphy (2007), "Conjugate Bayesian analysis of the Gaussian distribution".

    Examples
    --------
    >>> NormalInverseGamma(loc=170, strength=1, shape=2, scale=100).update([174, 178, 182])
    NormalInverseGamma(loc=176.0, strength=4.0, shape=3.5, scale=140.0)
    """

    loc: Values = 0.0
    strength: Values = 1.0
    shape: Values = 1.0
    scale: Values = 1.0

    def __post_init__(self) -> None:
        self._check(loc="finite", strength="positive", shape="positive", scale="positive")

    @classmethod
    def from_precision(cls, loc: ArrayLike, strength: ArrayLike, precision: Gamma) -> "NormalInverseGamma":
        """Build the prior from its normal-gamma form: mean ~ Normal(loc, 1 / (strength precision))."""
        if not isinstance(precision, Gamma):
            raise TypeError(f"precision must be a Gamma(shape, rate), got {precision!r:.60}.")
        return cls(loc, strength, precision.shape, precision.rate)

    def variance(self) -> InverseGamma:
        """Return the marginal distribution of the variance."""
        _, _, shape, scale = np.broadcast_arrays(*self._parameters())
        return InverseGamma(shape, scale)

    def precision(self) -> Gamma:
        """Return the marginal distribution of the precision, which is 1 / variance."""
        return self.variance().precision()

    def update(
        self,
        observations: ArrayLike | None = None,
        *,
        n: ArrayLike | None = None,
        mean: ArrayLike | None = None,
        sum_of_squares: ArrayLike | None = None,
    ) -> "NormalInverseGamma":
        """Return the posterior, given observations or their statistics.

        With d = mean - loc and s = n / (strength + n), `loc` grows by s d, `strength` by n, `shape` by
        n / 2, and `scale` by (sum_of_squares + strength s d^2) / 2.

        Parameters
        ----------
        observations : array_like of shape (n, ...), optional
        n, mean, sum_of_squares : float or array_like, optional
            In place of observations. The squares are of deviations from `mean`. `n` may be 0 or fractional.
        """
        count, centre, squares = _sufficient_statistics(observations, n, mean, sum_of_squares)
        strength = self.strength + count
        loc = self.loc + count / strength * (centre - self.loc)
        scale = self.scale + self._scale_increment(count, centre, squares)
        return NormalInverseGamma(loc, strength, self.shape + count / 2, scale)

    def mean(self) -> tuple[Values, Values]:
        """Return the expected (mean, variance). The variance is infinite unless shape > 1."""
        return self._pair_with_mean(self.variance().mean())

    def mode(self) -> tuple[Values, Values]:
        """Return the (mean, variance) at the peak of the joint density."""
        variance = self.variance()
        return self._pair_with_mean(variance.scale / (variance.shape + 1.5))

    def _pair_with_mean(self, variance: Values) -> tuple[Values, Values]:
        """Return `loc` and this variance as a (mean, variance) pair of one shape."""
        return as_float_if_scalar(self.loc + np.zeros_like(variance)), variance

    def interval(self, level: float = 0.95) -> tuple[tuple[Values, Values], tuple[Values, Values]]:
        """Return the equal-tailed credible intervals of the mean and of the variance, each on its own."""
        from scipy import stats

        mean = stats.t(2 * self.shape, self.loc, np.sqrt(self.scale / (self.shape * self.strength)))
        return mean.interval(checked_level(level)), self.variance().interval(level)

    def sample(self, size: Size = None, random_state: Seed = None) -> tuple[Values, Values]:
        """Draw samples of (mean, variance), each of shape (*size, *parameters' shape)."""
        generator = np.random.default_rng(random_state)
        variance = self.variance().sample(size, generator)
        return generator.normal(self.loc, np.sqrt(variance / self.strength)), variance

    def predictive_parameters(self) -> tuple[Values, Values, Values]:
        """Return the (df, loc, scale) of `predictive`, all of one shape, without importing SciPy."""
        loc, strength, shape, scale = np.broadcast_arrays(*self._parameters())
        return (
            as_float_if_scalar(2 * shape),
            as_float_if_scalar(loc.copy()),
            as_float_if_scalar(np.sqrt(scale / shape * (1 + 1 / strength))),
        )

    def predictive(self) -> Distribution:
        """Return the Student t distribution of the next observation."""
        from scipy import stats

        return stats.t(*self.predictive_parameters())

    def log_marginal_likelihood(
        self,
        observations: ArrayLike | None = None,
        *,
        n: ArrayLike | None = None,
        mean: ArrayLike | None = None,
        sum_of_squares: ArrayLike | None = None,
    ) -> Values:
        """Return the log density of the observations, or of any that have these statistics."""
        count, centre, squares = _sufficient_statistics(observations, n, mean, sum_of_squares)
        strength = self.update(n=count, mean=centre, sum_of_squares=squares).strength
        more_scale = self._scale_increment(count, centre, squares)
        ratio = log_normalizer_ratio(self.shape, self.scale, count / 2, more_scale)
        return as_float_if_scalar(
            ratio - (np.log(strength) - np.log(self.strength) + count * np.log(2 * np.pi)) / 2
        )

    def _scale_increment(self, count: Values, centre: Values, squares: Values) -> Values:
        """Return what data with this count, mean and sum of squares adds to the posterior's scale."""
        shift, share = centre - self.loc, count / (self.strength + count)
        return (squares + self.strength * share * shift * shift) / 2


def _sufficient_statistics(
    observations: ArrayLike | None, n: ArrayLike | None, mean: ArrayLike | None, squares: ArrayLike | None
) -> tuple[Values, Values, Values]:
    """Return the count, mean and sum of squared deviations, from observations or as given."""
    require_one_form(observations, n=n, mean=mean, sum_of_squares=squares)
    if observations is not None:
        return summarize(checked_observations(observations))
    count, centre = checked_numbers("n", n, "non-negative"), checked_numbers("mean", mean)
    return count, centre, checked_numbers("sum_of_squares", squares, "non-negative")

"""The prior on the mean and the covariance of a multivariate normal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastnb.bayes._base import Distribution, Prior, Seed, Size, sample_shape
from fastnb.bayes._checks import Values, checked_numbers
from fastnb.bayes._normal_inverse_gamma import NormalInverseGamma


@dataclass(frozen=True, eq=False)
class NormalInverseWishart(Prior):
    """A prior on the mean and the covariance of a multivariate normal.

    covariance ~ InverseWishart(df, scale), and mean ~ Normal(loc, covariance / strength) [1]_.

    Parameters
    ----------
    loc : array_like of shape (d,)
        The expected mean.
    strength : float
        The number of observations that `loc` is worth, above 0.
    df : float
        Degrees of freedom, above d - 1.
    scale : array_like of shape (d, d)
        Symmetric and positive definite.

    References
    ----------
    .. [1] Murphy (2007), "Conjugate Bayesian analysis of the Gaussian distribution".

    Examples
    --------
    >>> prior = NormalInverseWishart([0, 0], strength=1, df=4, scale=[[1, 0], [0, 1]])
    >>> mean, covariance = prior.update([2, 4]).mean()
    >>> mean.tolist(), covariance.tolist()
    ([1.0, 2.0], [[1.5, 2.0], [2.0, 4.5]])
    """

    loc: Values
    strength: float
    df: float
    scale: Values

    def __post_init__(self) -> None:
        self._check(loc="finite", strength="positive", df="positive")
        self._check(scale="finite")
        d = np.size(self.loc)
        if not d or [np.shape(value) for value in self._parameters()] != [(d,), (), (), (d, d)]:
            raise ValueError("loc must be a vector of d values, scale a d x d matrix, and the rest numbers.")
        if self.df <= d - 1:
            raise ValueError(f"df must be above {d - 1} in {d} dimensions, got {self.df:g}.")
        if np.abs(self.scale - self.scale.T).max() > 1e-10 * np.abs(self.scale).max():
            raise ValueError("scale must be a symmetric matrix.")
        try:
            np.linalg.cholesky(self.scale)
        except np.linalg.LinAlgError:
            raise ValueError("scale must be a positive definite matrix.") from None

    def _checked_rows(self, observations: ArrayLike) -> np.ndarray:
        """Validate observations, and return them as a matrix with a column for each dimension."""
        rows = np.atleast_2d(checked_numbers("observations", observations))
        if rows.shape == (1, 0):  # an empty list
            return np.empty((0, len(self.loc)))
        if rows.shape[1:] != self.loc.shape:
            raise ValueError(f"observations must be rows of {len(self.loc)} values, got shape {rows.shape}.")
        return rows

    @np.errstate(over="ignore", invalid="ignore")  # the result is checked
    def update(self, observations: ArrayLike) -> "NormalInverseWishart":
        """Return the posterior.

        With m = mean(x) - loc and s = n / (strength + n), `loc` grows by s m, `strength` and `df` by n,
        and `scale` by the rows' scatter about their mean plus strength s outer(m, m).

        Parameters
        ----------
        observations : array_like of shape (n, d) or (d,)
        """
        rows = self._checked_rows(observations)
        if not len(rows):
            return self
        n, mean = len(rows), rows.mean(axis=0)
        deviations, shift, share = rows - mean, mean - self.loc, n / (self.strength + n)
        scale = self.scale + deviations.T @ deviations + self.strength * share * np.outer(shift, shift)
        try:
            return NormalInverseWishart(self.loc + share * shift, self.strength + n, self.df + n, scale)
        except ValueError:  # the prior and the rows are valid, so rounding or overflow spoilt the scale
            raise ValueError("The observations are too far from loc for this scale. Rescale them.") from None

    def mean(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the expected (mean, covariance)."""
        least = len(self.loc) + 1
        if self.df <= least:
            raise ValueError(f"The covariance has an expected value only if df > {least}, not {self.df:g}.")
        return self.loc.copy(), self.scale / (self.df - least)

    def mode(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the (mean, covariance) at the peak of the joint density."""
        return self.loc.copy(), self.scale / (self.df + len(self.loc) + 2)

    def _student_df(self) -> float:
        """Return the degrees of freedom of the predictive Student t distribution."""
        return self.df - len(self.loc) + 1

    def interval(self, level: float = 0.95) -> tuple[tuple[Values, Values], tuple[Values, Values]]:
        """Return the equal-tailed credible intervals of each mean and of each variance, on its own."""
        halves = self._student_df() / 2, np.diag(self.scale) / 2
        return NormalInverseGamma(self.loc, self.strength, *halves).interval(level)

    def sample(self, size: Size = None, random_state: Seed = None) -> tuple[np.ndarray, np.ndarray]:
        """Draw samples of (mean, covariance), of shapes (*size, d) and (*size, d, d)."""
        from scipy import stats

        generator, d = np.random.default_rng(random_state), len(self.loc)
        draws = sample_shape(size) or ()
        covariance = stats.invwishart(self.df, self.scale).rvs(int(np.prod(draws)), generator)
        covariance = np.reshape(covariance, (*draws, d, d))
        # Not Cholesky: with a small df a draw can be singular to within rounding.
        variances, axes = np.linalg.eigh(covariance)
        noise = np.sqrt(np.maximum(variances, 0) / self.strength) * generator.standard_normal((*draws, d))
        return self.loc + np.einsum("...ij,...j->...i", axes, noise), covariance

    def predictive(self) -> Distribution:
        """Return the multivariate Student t distribution of the next observation."""
        from scipy import stats

        df = self._student_df()
        return stats.multivariate_t(self.loc, self.scale * (1 + 1 / self.strength) / df, df)

    def log_marginal_likelihood(self, observations: ArrayLike) -> float:
        """Return the log density of the observations."""
        rows = self._checked_rows(observations)
        ratio = self.update(rows)._log_normalizer() - self._log_normalizer()
        return float(ratio - rows.size / 2 * np.log(np.pi))

    def _log_normalizer(self) -> float:
        """Return the log normalizing constant of the density, up to terms with no parameter."""
        from scipy.special import multigammaln

        d, log_determinant = len(self.loc), np.linalg.slogdet(self.scale).logabsdet
        return multigammaln(self.df / 2, d) - (self.df * log_determinant + d * np.log(self.strength)) / 2

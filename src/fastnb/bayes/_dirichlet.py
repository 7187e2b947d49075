"""The prior on the probabilities of several categories."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastnb.bayes._base import (
    Distribution,
    Prior,
    Seed,
    Size,
    as_float_if_scalar,
    log_rising_factorial,
    sample_shape,
)
from fastnb.bayes._beta import Beta
from fastnb.bayes._checks import Values, checked_numbers

_LEAST_ALPHA = 1e-300  # dividing by less can overflow


@dataclass(frozen=True, eq=False)
class Dirichlet(Prior):
    """A prior for categorical and multinomial data.

    The density of the probabilities p is proportional to the product of p_i^(alpha_i - 1) [1]_.

    Parameters
    ----------
    alpha : array_like of shape (..., n_categories)
        Imagined counts, above 0. Leading axes make a table of independent priors.

    References
    ----------
    .. [1] Fink (1997), "A Compendium of Conjugate Priors".

    Examples
    --------
    >>> Dirichlet([1, 1, 1]).update([3, 1, 1]).mean().tolist()
    [0.5, 0.25, 0.25]
    """

    alpha: Values

    def __post_init__(self) -> None:
        self._check(alpha="positive")
        if np.shape(self.alpha)[-1:] in [(), (0,)]:
            raise ValueError("alpha needs one value for each category, such as Dirichlet([1, 1, 1]).")

    def _total(self) -> np.ndarray:
        """Return the sum of `alpha` over the categories."""
        return self.alpha.sum(axis=-1, keepdims=True)

    def update(self, counts: ArrayLike) -> "Dirichlet":
        """Return the posterior, Dirichlet(alpha + counts).

        Parameters
        ----------
        counts : array_like of shape (..., n_categories)
            How often each category occurred. Leading axes broadcast with those of `alpha`.
        """
        counts = checked_numbers("counts", counts, "non-negative")
        if np.shape(counts)[-1:] != self.alpha.shape[-1:]:
            raise ValueError(
                f"counts needs one value for each of the {self.alpha.shape[-1]} categories, "
                f"got shape {np.shape(counts)}."
            )
        return Dirichlet(self.alpha + counts)

    def mean(self) -> np.ndarray:
        """Return the mean, alpha / sum(alpha), in the shape of `alpha`."""
        return self.alpha / self._total()

    def mode(self) -> np.ndarray:
        """Return the mode, (alpha - 1) / sum(alpha - 1), for alpha >= 1, or the centre of a flat density."""
        if (self.alpha < 1).any():
            raise ValueError("A Dirichlet has a mode only if every alpha is at least 1.")
        excess = self.alpha - 1
        excess += ~excess.any(axis=-1, keepdims=True)
        return excess / excess.sum(axis=-1, keepdims=True)

    def interval(self, level: float = 0.95) -> tuple[Values, Values]:
        """Return the equal-tailed credible interval of each probability on its own."""
        others = np.maximum(self._total() - self.alpha, np.finfo(float).tiny)
        return Beta(self.alpha, others).interval(level)

    def sample(self, size: Size = None, random_state: Seed = None) -> np.ndarray:
        """Draw samples of the probabilities, of shape (*size, *alpha.shape)."""
        return np.exp(self.log_sample(size, random_state))

    def log_sample(self, size: Size = None, random_state: Seed = None) -> np.ndarray:
        """Return the logarithm of `sample`, finite even where a small alpha rounds the probability to 0."""
        generator, shape = np.random.default_rng(random_state), sample_shape(size, self.alpha)
        # Gamma(alpha) is distributed as Gamma(alpha + 1) U^(1/alpha), and -log U is exponential.
        logs = np.log(generator.standard_gamma(self.alpha + 1, shape))
        logs -= generator.standard_exponential(shape) / np.maximum(self.alpha, _LEAST_ALPHA)
        logs -= logs.max(axis=-1, keepdims=True)
        return logs - np.log(np.exp(logs).sum(axis=-1, keepdims=True))

    def predictive(self, trials: int = 1) -> Distribution:
        """Return the Dirichlet-multinomial distribution of the counts in the next `trials` draws."""
        from scipy import stats

        return stats.dirichlet_multinomial(self.alpha, checked_numbers("trials", trials, "whole"))

    def log_marginal_likelihood(self, counts: ArrayLike) -> Values:
        """Return the log probability of one particular sequence with these counts."""
        self.update(counts)  # refuses bad counts
        seen = checked_numbers("counts", counts)
        overall = log_rising_factorial(self.alpha.sum(axis=-1), seen.sum(axis=-1))
        return as_float_if_scalar(log_rising_factorial(self.alpha, seen).sum(axis=-1) - overall)

"""A Gaussian model's parameters under a normal-inverse-gamma prior."""

import numpy as np

from fastnb._base.checks import check_choice
from fastnb._models.gaussian.statistics import GaussianStatistics
from fastnb._models.rules import RULES
from fastnb.bayes import NormalInverseGamma

OUT_OF_RANGE = "The posterior's variances are beyond the range of float64. Rescale X, or change the prior."


def needs_posterior(rule: str, prior: NormalInverseGamma | None) -> bool:
    """Tell whether these settings need a posterior, rather than the maximum likelihood estimate."""
    return prior is not None or rule not in ("ml", "mean")


def check_gaussian_rule(
    rule: str, prior: NormalInverseGamma | None, shared_variance: bool, n_features: int
) -> None:
    """Raise ValueError unless the decision rule, the prior and `shared_variance` go together."""
    check_choice("rule", rule, RULES)
    if shared_variance and needs_posterior(rule, prior):
        raise ValueError(
            "shared_variance=True works only with prior=None and rule='mean' or 'ml': "
            "a NormalInverseGamma prior gives each class a variance of its own."
        )
    if prior is None:
        return
    if rule == "ml":
        raise ValueError("rule='ml' uses the data alone, so prior would do nothing. Leave one out.")
    for name in ("loc", "strength", "shape", "scale"):
        if (shape := np.shape(getattr(prior, name))) not in ((), (n_features,)):
            raise ValueError(
                f"The prior's {name} must be a number, or one for each of the {n_features} features, "
                f"not an array of shape {shape}."
            )


def weak_prior(mean: np.ndarray, variance: np.ndarray) -> NormalInverseGamma:
    """Return the default prior, which expects each class to be like the data as a whole.

    Its variance is worth one row, and its mean 0.01.
    """
    return NormalInverseGamma(mean, 0.01, 1.5, np.where(variance > 0, variance, 1) / 2)


def update_prior(prior: NormalInverseGamma, statistics: GaussianStatistics) -> NormalInverseGamma:
    """Return the posterior given the statistics, with parameters that broadcast to classes x features."""
    count = statistics.class_count[:, None]
    try:
        return prior.update(n=count, mean=statistics.means, sum_of_squares=count * statistics.variances)
    except ValueError:  # the statistics and the prior are valid, so something overflowed
        raise ValueError(OUT_OF_RANGE) from None


def parameters_by_rule(
    posterior: NormalInverseGamma, statistics: GaussianStatistics, rule: str, seed: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the means and variances that a decision rule takes from the posterior.

    For "bayes", they are the Student t's centres and squared scales.
    """
    seen = statistics.class_count > 0
    if rule == "bayes":
        _, means, scales = posterior.predictive_parameters()
        variances = scales * scales
    elif rule == "gibbs":
        means, variances = posterior.sample(random_state=seed)
    elif rule == "map":
        means, variances = posterior.mode()
    else:
        for label in statistics.classes[seen & (posterior.shape <= 1).any(axis=1)][:1].tolist():
            raise ValueError(
                f"The variance of class {label!r} has no posterior mean: the prior's shape plus half the "
                "class's rows must be above 1. Raise the shape, or use rule='map' or 'bayes'."
            )
        means, variances = posterior.mean()
    if not (np.isfinite(means[seen]).all() and np.all((variances[seen] > 0) & (variances[seen] < np.inf))):
        raise ValueError(OUT_OF_RANGE)
    return np.where(seen[:, None], means, 0), np.where(seen[:, None], variances, 0)

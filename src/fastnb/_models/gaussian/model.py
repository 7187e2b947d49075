"""A Gaussian model: statistics, settings, and the estimate that follows from them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import cached
from fastnb._base.stored import check_array, require
from fastnb._models.gaussian.form import Densities, GaussianForm
from fastnb._models.gaussian.posterior import (
    check_gaussian_rule,
    needs_posterior,
    parameters_by_rule,
    update_prior,
    weak_prior,
)
from fastnb._models.gaussian.statistics import TOO_LARGE, GaussianStatistics
from fastnb._models.matrix_model import MatrixModel
from fastnb._scoring.decider import Rows
from fastnb._scoring.forms import Form, LinkSettings
from fastnb._scoring.priors import class_log_prior
from fastnb.bayes import NormalInverseGamma

FLOAT = np.finfo(np.float64)
VARIANCE_FLOOR_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class GaussianModel(MatrixModel[Rows]):
    """A Naive Bayes model in which each feature is normal in each class.

    A class of no weight has no density, so it is impossible whatever its prior.
    """

    statistics: GaussianStatistics
    var_smoothing: float = 1e-9
    priors: np.ndarray | None = None
    shared_variance: bool = False
    prior: NormalInverseGamma | None = None
    rule: str = "mean"
    seed: int | None = None

    def validate(self) -> Self:
        """Return this model, or raise ValueError if its settings or its variances are unusable."""
        checked_priors(self.priors, len(self.classes))
        check_gaussian_rule(self.rule, self.prior, self.shared_variance, self.statistics.n_features)
        if not np.isfinite(self.estimate.variances).all():
            raise ValueError(TOO_LARGE)
        return self

    def check_stored(self) -> None:
        """Raise ValueError if the fields that were read from a file are invalid."""
        require(type(self.statistics) is GaussianStatistics, "statistics")
        require(
            type(self.var_smoothing) in (int, float) and 0 <= self.var_smoothing < np.inf, "var_smoothing"
        )
        require(type(self.shared_variance) is bool, "shared_variance")
        require(self.prior is None or type(self.prior) is NormalInverseGamma, "prior")
        require(self.rule != "gibbs" or (type(self.seed) is int and self.seed >= 0), "seed")
        if self.priors is not None:
            check_array(self.priors, np.float64, self.classes.shape, "priors")
        self.validate()

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model that training on the new labels would give. Fixed priors add in a join."""
        prior = mapping.sum_prior(self.priors)
        return replace(self, statistics=self.statistics.relabel(mapping), priors=prior).validate()

    @cached
    def log_prior(self) -> np.ndarray:
        """The log prior probability of each class."""
        return class_log_prior(self.statistics.class_count, True, self.priors)

    @cached
    def estimate(self) -> Densities:
        """The mean and the variance of each feature in each class, under the model's rule."""
        if needs_posterior(self.rule, self.prior):
            return _posterior_densities(self.statistics, self.prior, self.rule, self.seed)
        return _ml_densities(self.statistics, self.var_smoothing, self.shared_variance)

    @cached
    def hyperplanes(self) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and intercepts of the linear classifier that a shared variance gives.

        They are centred across the classes. Two classes have one row.
        """
        means, variance = self.statistics.means, self.estimate.variances[0]
        seen = self.statistics.class_count > 0
        origin = means[self.statistics.class_count.argmax()]
        centre = origin + (means[seen] - origin).mean(axis=0)
        offsets = np.where(seen[:, None], means - centre, 0)
        weights = offsets / np.where(variance > 0, variance, np.inf)
        intercepts = np.where(seen, self.log_prior - (weights * (centre + offsets / 2)).sum(axis=1), -np.inf)
        possible = intercepts > -np.inf
        if not possible.any():
            weights, intercepts, possible = np.zeros_like(weights), self.log_prior, self.log_prior > -np.inf
        if len(means) == 2:
            return np.diff(weights, axis=0), np.diff(intercepts)
        return weights, intercepts - intercepts[possible].mean()

    def form(self) -> Form:
        """Return the model's scoring function."""
        bias = np.where(self.class_count > 0, self.log_prior, -np.inf)
        return GaussianForm(self.estimate, bias, LinkSettings(self.log_prior))

    def kernel_rows(self, rows: Rows) -> Rows:
        """Return the rows unchanged, since the kernels read real values as they are."""
        return rows


class FlooredGaussianModel(GaussianModel):
    """The model of one column of a table, in which no class is so narrow that the column decides alone."""

    @cached
    def estimate(self) -> Densities:
        """The mean and the variance in each class, with the variances raised to a floor."""
        densities = _ml_densities(self.statistics, self.var_smoothing, self.shared_variance)
        return densities._replace(variances=np.maximum(densities.variances, _variance_floor(densities, self)))


@np.errstate(over="ignore", invalid="ignore")
def _variance_floor(densities: Densities, model: GaussianModel) -> float:
    """Return the least variance that a class may have in a column of a table.

    It is a share of the feature's variance, or of the median spread of neighbouring classes if less.

    The second keeps one far-off class from blurring the others together.
    """
    order = densities.means[:, 0].argsort()
    means, variances = densities.means[order, 0], model.statistics.variances[order, 0]
    spreads = variances[1:] + variances[:-1] + np.diff(means) ** 2
    spreads = np.sort(spreads[spreads > densities.epsilon])
    overall = densities.epsilon / model.var_smoothing
    return VARIANCE_FLOOR_SHARE * float(
        min(overall, spreads[(len(spreads) - 1) // 2]) if len(spreads) else overall
    )


@np.errstate(over="ignore", invalid="ignore")  # `validate` reports it
def _ml_densities(statistics: GaussianStatistics, var_smoothing: float, shared_variance: bool) -> Densities:
    """Return the maximum likelihood means and variances, with the variances smoothed."""
    _, within, overall = statistics.overall_moments()
    epsilon = float(var_smoothing * overall.max())
    statistics.check_no_underflow(overall + epsilon)
    variances = (within if shared_variance else statistics.variances) + epsilon
    # No density has a variance of zero. A constant feature is left out; any other gets a narrow spike.
    floor = np.where(overall > 0, np.maximum(FLOAT.eps * overall, FLOAT.tiny), 0)
    variances = np.broadcast_to(np.where(variances == 0, floor, variances), statistics.means.shape)
    return Densities(epsilon, statistics.means, variances)


@np.errstate(over="ignore", invalid="ignore", divide="ignore")  # the results are checked
def _posterior_densities(
    statistics: GaussianStatistics, prior: NormalInverseGamma | None, rule: str, seed: int | None
) -> Densities:
    """Return the means and variances that a rule takes from the normal-inverse-gamma posterior."""
    used = np.ones(statistics.n_features, bool)
    if prior is None:
        mean, _, overall = statistics.overall_moments()
        if not np.isfinite(overall).all():
            raise ValueError(TOO_LARGE)
        statistics.check_no_underflow(overall)
        prior, used = weak_prior(mean, overall), overall > 0
    else:
        statistics.check_no_underflow(statistics.overall_moments()[2] + prior.scale)
    posterior = update_prior(prior, statistics)
    means, variances = parameters_by_rule(posterior, statistics, rule, seed)
    means = np.where(used, means, statistics.means)
    return Densities(0.0, means, used * variances, posterior.shape if rule == "bayes" else None)


def checked_priors(priors: ArrayLike | None, n_classes: int) -> np.ndarray | None:
    """Validate the class probabilities `priors`, and return them as an array."""
    if priors is None:
        return None
    array = np.array(priors, np.float64)
    if array.shape != (n_classes,):
        raise ValueError("Number of priors must match number of classes.")
    if not np.isclose(array.sum(), 1):
        raise ValueError("The sum of the priors should be 1.")
    if np.any(array < 0):
        raise ValueError("Priors must be non-negative.")
    return array

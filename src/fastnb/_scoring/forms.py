"""A model's scoring function, in the shape that prediction, `explain` and `coef_` need."""

from typing import NamedTuple, Protocol

import numpy as np

from fastnb._native.scoring.predictive import PredictiveScorer
from fastnb._native.scoring.scorers import Scorer
from fastnb._scoring.scorers import build_scorer, with_required_features
from fastnb._scoring.temperature import Temperature
from fastnb._scoring.weights import LinearWeights, difference


class LinkSettings(NamedTuple):
    """The settings of the link function that turns a form's scores into probabilities."""

    log_prior: np.ndarray  # stands in for the scores of a row that is impossible under every class
    temperature: Temperature | None = None
    task: str = "multiclass"  # a key of `LINKS`


class Contributions(NamedTuple):
    """One row's scores split by feature: they are `constant` plus the sum of `by_feature`."""

    features: np.ndarray
    by_feature: np.ndarray  # features x classes
    constant: np.ndarray


class Form(Protocol):
    """A fitted scoring function, which can build its native scorer and split a score by feature."""

    @property
    def link(self) -> LinkSettings:
        """The settings of the link function that turns the scores into probabilities."""

    @property
    def bias(self) -> np.ndarray:
        """The constant term of each class's score, which is -inf for a class that is never predicted."""

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        """Build the native scorer. With `best_only`, it need be fast only at finding the best class."""

    def contributions(self, ids: np.ndarray, values: np.ndarray) -> Contributions:
        """Split one row's scores by feature, given the row's feature ids and values."""


class LinearForm(NamedTuple):
    """A linear scoring function: bias + the sum over features of value x term scale x weight.

    The reader of a row applies `term_scales`, so that the weights stay as sparse as the counts.
    """

    weights: LinearWeights
    bias: np.ndarray
    link: LinkSettings
    term_scales: np.ndarray | None = None
    required: np.ndarray | None = None  # of the weights' pairs, those without which a row is impossible

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        """Build the native scorer. With `best_only`, it need be fast only at finding the best class."""
        scorer = build_scorer(self.weights, self.bias, best_only, n_jobs)
        return (
            scorer if self.required is None else with_required_features(scorer, self.weights, self.required)
        )

    def contributions(self, ids: np.ndarray, values: np.ndarray) -> Contributions:
        """Split one row's scores by feature, given the row's feature ids and values."""
        bias, pairs = self.bias.copy(), self.weights.pairs
        if self.required is not None:
            bias[pairs.classes[self.required & ~np.isin(pairs.words, ids)]] = -np.inf
        return Contributions(ids, values[:, None] * self.weights.rows(ids), bias)

    def coefficients(self) -> np.ndarray:
        """Return the dense weights of the separating hyperplanes, with the term scales applied."""
        weights = hyperplane(self.weights.to_dense())
        return weights if self.term_scales is None else weights * self.term_scales


class PredictiveForm(NamedTuple):
    """The posterior predictive scores of counts, which are not linear in the counts."""

    predictive: PredictiveScorer
    bias: np.ndarray
    link: LinkSettings

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        """Return the native scorer of the posterior predictive distribution."""
        return self.predictive

    def contributions(self, ids: np.ndarray, values: np.ndarray) -> Contributions:
        """Split one row's scores by feature, given the row's feature ids and values."""
        return Contributions(ids, self.predictive.contributions(ids, values), self.bias)


def hyperplane(scores: np.ndarray) -> np.ndarray:
    """Return per-class values as contrasts: class 1 less class 0 for two, else each less the mean."""
    if len(scores) == 2:
        return difference(scores[1:], scores[:1])
    return scores - np.where(np.isfinite(scores), scores, 0).mean(axis=0)

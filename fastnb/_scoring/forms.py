"""The forms that a model's estimate takes: all that prediction, `explain` and `coef_` need to know of it."""

from typing import NamedTuple, Protocol

import numpy as np

from fastnb._native.scoring.predictive import PredictiveScorer
from fastnb._native.scoring.scorers import Scorer
from fastnb._scoring.scorers import build_scorer, with_required_features
from fastnb._scoring.temperature import Temperature
from fastnb._scoring.weights import LinearWeights, difference


class Softmax(NamedTuple):
    """The settings of the link function that turns a form's scores into probabilities."""

    log_prior: np.ndarray  # stands in for the scores of a row that is impossible under every class
    temperature: Temperature | None = None
    task: str = "multiclass"  # a key of `LINKS`


class Contributions(NamedTuple):
    """One row's scores, taken apart: they are `constant` plus the sum of `by_feature`."""

    features: np.ndarray
    by_feature: np.ndarray  # features x classes
    constant: np.ndarray


class Form(Protocol):
    @property
    def link(self) -> Softmax: ...

    @property
    def bias(self) -> np.ndarray:
        """Each class's constant term. It is -inf for a class that is never predicted."""

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        """With `best_only`, one that is quick to find the best class, and may be slow to give scores."""

    def contributions(self, ids: np.ndarray, values: np.ndarray) -> Contributions:
        """Of one row, as a `RowReader` gives it."""


class LinearForm(NamedTuple):
    """score = bias + the sum over features of value x term scale x weight.

    The reader of a row applies `term_scales`, so that the weights stay as sparse as the counts.
    """

    weights: LinearWeights
    bias: np.ndarray
    link: Softmax
    term_scales: np.ndarray | None = None
    required: np.ndarray | None = None  # of the weights' pairs, those without which a row is impossible

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        scorer = build_scorer(self.weights, self.bias, best_only, n_jobs)
        return (
            scorer if self.required is None else with_required_features(scorer, self.weights, self.required)
        )

    def contributions(self, ids: np.ndarray, values: np.ndarray) -> Contributions:
        bias, pairs = self.bias.copy(), self.weights.pairs
        if self.required is not None:
            bias[pairs.classes[self.required & ~np.isin(pairs.words, ids)]] = -np.inf
        return Contributions(ids, values[:, None] * self.weights.rows(ids), bias)

    def coefficients(self) -> np.ndarray:
        weights = hyperplane(self.weights.to_dense())
        return weights if self.term_scales is None else weights * self.term_scales


class PredictiveForm(NamedTuple):
    """The scores of counts with the parameters integrated out, which are not linear."""

    predictive: PredictiveScorer
    bias: np.ndarray
    link: Softmax

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        return self.predictive

    def contributions(self, ids: np.ndarray, values: np.ndarray) -> Contributions:
        return Contributions(ids, self.predictive.contributions(ids, values), self.bias)


def hyperplane(scores: np.ndarray) -> np.ndarray:
    """What tells the classes apart: one difference for two classes, else each class less the mean."""
    if len(scores) == 2:
        return difference(scores[1:], scores[:1])
    return scores - np.where(np.isfinite(scores), scores, 0).mean(axis=0)

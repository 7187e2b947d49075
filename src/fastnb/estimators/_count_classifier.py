"""The base class of the multinomial, complement, Bernoulli and Poisson classifiers."""

from abc import abstractmethod
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fastnb._base.matrix import Matrix
from fastnb._models.counts.model import CountModel
from fastnb._models.counts.statistics import CountStatistics
from fastnb._models.rules import seed_for
from fastnb._scoring.priors import validate_prior
from fastnb.estimators._alpha import AlphaArguments
from fastnb.estimators._count_attributes import CountAttributes
from fastnb.estimators._matrix_classifier import MatrixClassifier
from fastnb.estimators._rows import count_rows
from fastnb.estimators._types import RandomStateLike, SparseMatrix


class ModelFields(TypedDict, total=False):
    """The fields of `CountModel` that differ between the classifiers."""

    kind: str
    norm: bool
    beta: float
    binarize: float | None


class CountClassifier(AlphaArguments, CountAttributes[CountModel], MatrixClassifier[CountModel]):
    _gather_statistics = staticmethod(CountStatistics.gather)

    fit_prior: bool
    class_prior: ArrayLike | None
    rule: str = "mean"
    random_state: RandomStateLike = None

    @abstractmethod
    def _model_fields(self) -> ModelFields:
        """Return the fields of `CountModel` that are particular to this classifier."""

    def _count_model(self) -> CountModel:
        """Return the fitted model, which is itself a model of counts."""
        return self._fitted_model()

    def _count_features(self) -> int:
        """Return the fitted model's number of features."""
        return self._fitted_model().statistics.counts.n_words

    def _wrap_rows(self, X: np.ndarray | SparseMatrix) -> Matrix:
        """Wrap the matrix X for the kernels, which check its values as they read them."""
        rule = self._model.rule if self.__sklearn_is_fitted__() else "mean"
        return count_rows(X, type(self).__name__, rule)

    def _build_model(self, statistics: CountStatistics) -> CountModel:
        """Check this estimator's arguments, and build a model from them and the statistics."""
        smoothing = self._build_smoother(self.n_features_in_)
        class_prior = validate_prior(self.class_prior, len(statistics.classes))
        fields, seed = self._model_fields(), seed_for(self.rule, self.random_state)
        return CountModel(
            statistics, smoothing, self.fit_prior, class_prior, rule=self.rule, seed=seed, **fields
        ).validate()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True
        return tags

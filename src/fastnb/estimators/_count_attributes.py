"""The fitted attributes of the classifiers that count. The large ones are built when first asked for."""

from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from fastnb._base.immutable import read_only_view
from fastnb._models.counts.model import CountModel
from fastnb.estimators._base import Classifier

if TYPE_CHECKING:
    from fastnb._models.compact.model import CompactModel
    from fastnb._models.text_models import FullTextModel

LARGE_ATTRIBUTES = ("feature_count_", "feature_log_prob_", "coef_", "rate_", "vocabulary_")
MAX_LISTED_CELLS = 1 << 20


M = TypeVar("M", bound="CountModel | FullTextModel | CompactModel")


class CountAttributes(Classifier[M]):
    """The fitted attributes that come from a table of counts."""

    @abstractmethod
    def _count_model(self) -> CountModel:
        """Return the fitted model of the counts."""

    @abstractmethod
    def _count_features(self) -> int:
        """Return the fitted model's number of features, without building its tables."""

    def __dir__(self) -> Iterable[str]:
        """List the attributes without the large tables, since notebooks and debuggers read each one."""
        with suppress(ValueError):  # not fitted
            if len(self.classes_) * self._count_features() > MAX_LISTED_CELLS:
                # scikit-learn's own __dir__ reads them too.
                return [name for name in object.__dir__(self) if name not in LARGE_ATTRIBUTES]
        return super().__dir__()

    @property
    def class_log_prior_(self) -> np.ndarray:
        """log P(class)."""
        return read_only_view(self._count_model().log_prior)

    @property
    def feature_count_(self) -> np.ndarray:
        """The weighted counts, as classes x features."""
        return self._count_model().feature_count

    @property
    def coef_(self) -> np.ndarray:
        """The hyperplane's weights: class 1 less class 0 for two classes, else each class less their mean.

        For a `TextClassifier`, X in `X @ coef_.T + intercept_` is a document's term values under `weighting`,
        in the columns of `vocabulary_`: counts; ones; or for tf-idf, log(1 + count) scaled to unit length and
        then multiplied by idf. The entropy scales are part of `coef_`.
        """
        return self._fitted_model().decider.coef

    @property
    def intercept_(self) -> np.ndarray:
        """The hyperplane's offset, for each row of `coef_`."""
        return self._fitted_model().decider.intercept


class WordAttributes(CountAttributes[M]):
    """Adds `feature_log_prob_`, for the models that have a probability for each feature."""

    @property
    def feature_log_prob_(self) -> np.ndarray:
        """log P(feature | class), as classes x features. For the complement model, its weights."""
        return self._count_model().feature_log_prob

"""Training and prediction for the classifiers that take a matrix."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, validate_data

from fastnb._base.columns import read_table
from fastnb._base.labels import check_some_weight, check_weights, declared_classes, encode_labels
from fastnb._base.matrix import Matrix, as_csr
from fastnb._base.threads import check_n_jobs
from fastnb._models.matrix_model import MatrixModel, Statistics
from fastnb._scoring.model_card import ModelCard, current_day
from fastnb.estimators._availability import unavailable_method
from fastnb.estimators._base import Classifier
from fastnb.estimators._types import MatrixLike, SparseMatrix
from fastnb.estimators._update_lock import with_update_lock

if TYPE_CHECKING:
    from fastnb._models.categorical.rows import CategoricalRows

MatrixRows: TypeAlias = "Matrix | CategoricalRows"
M = TypeVar("M", bound=MatrixModel[Any])


class MatrixClassifier(Classifier[M]):
    """The base of classifiers of matrices, whose subclasses read X, gather statistics and build a model."""

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {}
    _gather_statistics: Callable[
        ..., Statistics
    ]  # (rows, labels, weights, n_jobs): the statistics of these rows alone

    _no_decision_function = (
        "scikit-learn's Naive Bayes has none, and its meta-estimators and scorers would prefer one to "
        "predict_proba, and so give other results. Subtract columns of predict_log_proba, or use a Predictor."
    )
    forget = unavailable_method("only those of text and of tables can. Fit again without the rows.")

    @abstractmethod
    def _wrap_rows(self, X: np.ndarray | SparseMatrix) -> MatrixRows:
        """Wrap the matrix X for the kernels, which check its values as they read them."""

    @abstractmethod
    def _build_model(self, statistics: Any) -> M:
        """Check this estimator's arguments, and build a model from them and the statistics."""

    @with_update_lock
    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the rows of X, and forget anything learnt before.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        return self._train(X, y, sample_weight, classes=None, previous=None)

    @with_update_lock
    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows to what has been learnt. The first call must name all the `classes`.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        classes : array of shape (n_classes,), default=None
        sample_weight : array of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return self._train(X, y, sample_weight, declared_classes(classes), None)
        previous = self._model.statistics
        if classes is not None and not np.array_equal(declared_classes(classes), previous.classes):
            raise ValueError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, "
                f"was: {previous.classes!r}"
            )
        return self._train(X, y, sample_weight, previous.classes, previous)

    def _train(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        classes: np.ndarray | None,
        previous: Statistics | None,
    ) -> Self:
        """Add the statistics of X and y to the `previous` ones, if any, and replace the model."""
        self._validate_params()
        for name in self._parameter_constraints:
            if isinstance(value := getattr(self, name), int) and value.bit_length() > 1023:
                raise ValueError(f"{name} must be a number that float64 can hold.")
        check_n_jobs(self.n_jobs)
        draft = object.__new__(type(self))  # so that a failure leaves this estimator as it was
        draft.__dict__.update(vars(self))
        rows = draft._read(X, reset=previous is None)
        labels = encode_labels(y)
        if len(labels.codes) != rows.n_rows:
            sizes = [rows.n_rows, len(labels.codes)]
            raise ValueError(f"Found input variables with inconsistent numbers of samples: {sizes}")
        if classes is not None:
            labels = labels.renumber_classes(classes)
        statistics = draft._gather_statistics(
            rows, labels, check_weights(sample_weight, rows.n_rows), self.n_jobs
        )
        if previous is not None:
            statistics = previous + statistics
        check_some_weight(statistics.class_count)
        draft._model = draft._build_model(statistics)
        draft._card = ModelCard(current_day(), round(float(statistics.class_count.sum())))
        self.__dict__ = draft.__dict__
        return self

    def _read(self, X: MatrixLike, reset: bool = False) -> MatrixRows:
        """Validate X as scikit-learn does, and wrap it for the kernels. `reset` records its features."""
        # The kernels check each value as they read it, so a plain numeric matrix needs no pass here.
        array = cast("np.ndarray | SparseMatrix", X)
        is_matrix = (issparse(X) or type(X) is np.ndarray) and array.ndim == 2
        is_plain = is_matrix and array.dtype.kind in "fiub" and all(array.shape)
        if not is_plain:
            X = read_table(X)
            array = check_array(
                as_csr(X) if issparse(X) else X,
                accept_sparse="csr",
                ensure_all_finite=False,
                estimator=self,
                input_name="X",
            )
        if (
            reset
            or not is_plain
            or array.shape[1] != self.n_features_in_
            or "feature_names_in_" in vars(self)
        ):
            validate_data(self, X, skip_check_array=True, reset=reset)
        return self._wrap_rows(array)

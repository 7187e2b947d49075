"""Training and prediction for the classifiers that take a matrix."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, validate_data

from fastnb._base.labels import check_some_weight, check_weights, declared_classes, encode_labels
from fastnb._base.matrix import as_csr
from fastnb._base.threads import check_n_jobs
from fastnb._models.matrix_model import MatrixModel, Statistics
from fastnb.estimators._base import Classifier
from fastnb.estimators._update_lock import with_update_lock

M = TypeVar("M", bound=MatrixModel[Any])


class MatrixClassifier(Classifier[M]):
    """A subclass says how to read X, gather statistics from it, and make a model of them."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {}
    _gather: Callable[..., Statistics]  # (rows, labels, weights, n_jobs): the statistics of these rows alone

    @abstractmethod
    def _rows(self, X: Any) -> Any:
        """X in the form that the kernels read."""

    @abstractmethod
    def _model_of(self, statistics: Any) -> M:
        """Check the arguments, and join them to the statistics."""

    @with_update_lock
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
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
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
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
        self, X: Any, y: Any, sample_weight: Any, classes: np.ndarray | None, previous: Statistics | None
    ) -> Self:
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
            labels = labels.renumbered(classes)
        statistics = draft._gather(rows, labels, check_weights(sample_weight, rows.n_rows), self.n_jobs)
        if previous is not None:
            statistics = previous + statistics
        check_some_weight(statistics.class_count)
        draft._model = draft._model_of(statistics)
        self.__dict__ = draft.__dict__
        return self

    def _read(self, X: Any, reset: bool = False) -> Any:
        # The kernels check each value as they read it, so a plain numeric matrix needs no pass here.
        is_matrix = (issparse(X) or type(X) is np.ndarray) and X.ndim == 2
        is_plain = is_matrix and X.dtype.kind in "fiub" and all(X.shape)
        array = X
        if not is_plain:
            array = as_csr(X) if issparse(X) else X
            array = check_array(
                array, accept_sparse="csr", ensure_all_finite=False, estimator=self, input_name="X"
            )
        if reset or not is_plain or X.shape[1] != self.n_features_in_ or "feature_names_in_" in vars(self):
            validate_data(self, X, skip_check_array=True, reset=reset)
        return self._rows(array)

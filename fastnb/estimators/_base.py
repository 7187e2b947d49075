"""The base classes of all fastnb classifiers, with the methods that scikit-learn expects."""

import copy
import os
from abc import ABC
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fastnb._base.immutable import read_only_view
from fastnb._models.protocol import Model
from fastnb._scoring.decider import Output
from fastnb._store.training_input import TrainingInput
from fastnb.estimators._types import Samples
from fastnb.smoothing import Laplace

# The model file's modules import every kind of model, so methods import them only when they need them.
if TYPE_CHECKING:
    from fastnb._store.model_file import SavedModel

M = TypeVar("M", bound=Model[Any])
INPUT_ATTRIBUTES = ("n_features_in_", "feature_names_in_")


class Classifier(ClassifierMixin, BaseEstimator, ABC, Generic[M]):
    """The base classifier, which holds one immutable model that training replaces as its last step."""

    _model: M
    _training_input = TrainingInput()  # carried from a loaded file to a saved one
    n_jobs: int | None

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted."""
        return read_only_view(self._fitted_model().classes)

    @property
    def class_count_(self) -> np.ndarray:
        """The weighted number of training rows in each class."""
        return read_only_view(self._fitted_model().class_count)

    def predict(self, X: Samples) -> np.ndarray:
        """The most probable class of each row or document.

        Parameters
        ----------
        X : n_samples rows or documents
            In any form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._predict(X, "best")

    def predict_proba(self, X: Samples) -> np.ndarray:
        """P(class | row), with a column for each of `classes_`.

        Parameters
        ----------
        X : n_samples rows or documents
            In any form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._predict(X, "proba")

    def predict_log_proba(self, X: Samples) -> np.ndarray:
        """log P(class | row), with a column for each of `classes_`.

        Parameters
        ----------
        X : n_samples rows or documents
            In any form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._predict(X, "log_proba")

    def predict_joint_log_proba(self, X: Samples) -> np.ndarray:
        """log P(class) + log P(row | class), with a column for each of `classes_`.

        Parameters
        ----------
        X : n_samples rows or documents
            In any form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._predict(X, "joint")

    def save(
        self, path: str | os.PathLike[str], *, max_size: int | str | None = None, overwrite: bool = False
    ) -> None:
        """Write a file for `fastnb.load`. If writing fails, a file already at `path` stays as it was.

        Parameters
        ----------
        path : str or path-like
        max_size : int or str, default=None
            For a classifier of text: write a compact file of at most this size, in bytes or such as "2MB".
            It has the terms that matter most, with rounded weights, and can only predict.
        overwrite : bool, default=False
            Whether to replace a file that is no model, a full model with a compact one, or a model of
            other classes with a model of one class. Any other model file is replaced without it.
        """
        from fastnb._store.model_file import compact_saved
        from fastnb._store.model_output import save_model

        saved = self._to_saved_model()
        if max_size is not None:
            saved = saved._replace(model=compact_saved(saved, max_size))
        save_model(saved, path, overwrite)

    def merge(self, other: Self) -> Self:
        """A new classifier, as if fitted on the data of both, with this one's arguments. Neither changes.

        Default models of text add their counts exactly, and average their SVMs. If their classes have unlike
        shares of the documents, the result has no SVM, and its `refine` is False.

        Parameters
        ----------
        other : fitted classifier
            Of the same kind, and with the same features or tokenization.

        Returns
        -------
        classifier
        """
        from fastnb._store.model_file import merge_saved

        if not isinstance(other, Classifier):
            raise ValueError(f"Can only merge with another fastnb classifier, not {type(other).__name__}.")
        return self._from_saved_model(merge_saved(self._to_saved_model(), other._to_saved_model()))

    def set_params(self, **params: object) -> Self:
        """Set arguments, as in scikit-learn. `smoothing__alpha` also reaches the default smoother."""
        if "smoothing__alpha" in params and params.get("smoothing", getattr(self, "smoothing", ...)) is None:
            params["smoothing"] = Laplace()
        return super().set_params(**params)

    def _to_saved_model(self) -> "SavedModel":
        """Return what a model file holds: the estimator's name, arguments, attributes and model."""
        from fastnb._store.model_file import SavedModel
        from fastnb._store.schema import ESTIMATORS

        model = self._fitted_model()
        name = next(kind.__name__ for kind in type(self).__mro__ if kind.__name__ in ESTIMATORS)
        attributes = {key: vars(self)[key] for key in INPUT_ATTRIBUTES if key in vars(self)}
        arguments = self.get_params(deep=False)
        if isinstance(arguments.get("random_state"), np.random.RandomState | np.random.Generator):
            arguments["random_state"] = None  # the seed that it gave is in the model
        return SavedModel(name, arguments, attributes, model, self._training_input)

    @classmethod
    def _from_saved_model(cls, saved: "SavedModel") -> Self:
        """Build a fitted estimator from the contents of a model file."""
        estimator = cls(**copy.deepcopy(saved.arguments))
        estimator.__dict__.update(saved.attributes, _model=saved.model, _training_input=saved.training_input)
        return estimator

    def _read(self, X: Samples) -> object:
        """Convert X to the input that the model scores."""
        return X

    def _predict(self, X: Samples, output: Output) -> np.ndarray:
        """Score X, and return the labels, probabilities or log scores that `output` names."""
        return self._fitted_model().predict(self._read(X), output, self.n_jobs)

    def _fitted_model(self) -> M:
        """Return the fitted model, or raise NotFittedError."""
        if not self.__sklearn_is_fitted__():  # asked first, because scikit-learn's check is slow
            check_is_fitted(self)
        return self._model

    def __getstate__(self) -> dict[str, object]:
        """Return the state to pickle, with the training input as a dict that names each of its fields."""
        state = super().__getstate__()
        return state | {"_training_input": self._training_input._asdict()} if "_model" in state else state

    def __setstate__(self, state: dict[str, object]) -> None:
        """Restore a pickled state, filling in the attributes that its release lacked."""
        from fastnb._store.migrations import migrate_estimator_state

        super().__setstate__(migrate_estimator_state(type(self), state))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)


class RankingClassifier(Classifier[M]):
    """A classifier that can also list each row's likeliest labels."""

    def predict_top_k(self, X: Samples, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Each row's `k` likeliest labels and their probabilities, best first.

        Parameters
        ----------
        X : n_samples rows or documents
            In any form that `fit` takes.
        k : int, default=5

        Returns
        -------
        labels, probabilities : ndarray of shape (n_samples, min(k, n_classes))
        """
        model = self._fitted_model()
        best, probabilities = model.top(self._read(X), k, self.n_jobs)
        return model.classes.take(best), probabilities

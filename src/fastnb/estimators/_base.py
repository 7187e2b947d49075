"""The base classes of all fastnb classifiers, with the methods that scikit-learn expects."""

import copy
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fastnb._base.class_weights import check_class_weight
from fastnb._base.immutable import read_only_view
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import PrecisionThreshold
from fastnb._store.training_input import TrainingInput
from fastnb.estimators._methods import M, ModelMethods, in_label_order
from fastnb.smoothing import Laplace
from fastnb.smoothing._names import parse_smoothing

# The model file's modules import every kind of model, so methods import them only when they need them.
if TYPE_CHECKING:
    from fastnb._store.model_file import SavedModel

INPUT_ATTRIBUTES = ("n_features_in_", "feature_names_in_")
SAVED_ATTRIBUTES = (*INPUT_ATTRIBUTES, "class_weight_")


class Classifier(ModelMethods[M], ClassifierMixin, BaseEstimator):
    """The base classifier, which holds one immutable model that training replaces as its last step."""

    _model: M
    _training_input = TrainingInput()  # carried from a loaded file to a saved one
    _card = ModelCard()

    @property
    def class_count_(self) -> np.ndarray:
        """The weighted number of training rows in each class."""
        model = self._fitted_model()
        return in_label_order(model, read_only_view(model.class_count))

    def set_params(self, **params: object) -> Self:
        """Set arguments, as in scikit-learn. `smoothing__alpha` also reaches a default or named smoother."""
        smoothing = params.get("smoothing", getattr(self, "smoothing", ...))
        if smoothing is None and "smoothing__alpha" in params:
            params["smoothing"] = Laplace()
        elif isinstance(smoothing, str) and any(name.startswith("smoothing__") for name in params):
            params["smoothing"] = parse_smoothing(smoothing)
        return super().set_params(**params)

    def _to_saved_model(self) -> "SavedModel":
        """Return what a model file holds: the estimator's name, arguments, attributes and model."""
        from fastnb._store.model_file import SavedModel
        from fastnb._store.schema import ESTIMATORS

        model = self._fitted_model()
        name = next(kind.__name__ for kind in type(self).__mro__ if kind.__name__ in ESTIMATORS)
        attributes = {key: vars(self)[key] for key in SAVED_ATTRIBUTES if key in vars(self)}
        arguments = self.get_params(deep=False)
        if "class_weight" in arguments:
            arguments["class_weight"] = check_class_weight(arguments["class_weight"])
        if isinstance(arguments.get("random_state"), np.random.RandomState | np.random.Generator):
            arguments["random_state"] = None  # the seed that it gave is in the model
        return SavedModel(name, arguments, attributes, model, self._training_input, self._current_card())

    @classmethod
    def _from_saved_model(cls, saved: "SavedModel") -> Self:
        """Build a fitted estimator from the contents of a model file."""
        estimator = cls(**copy.deepcopy(saved.arguments))
        estimator.__dict__.update(saved.attributes, _model=saved.model, _card=saved.card)
        estimator.__dict__["_training_input"] = saved.training_input
        return estimator

    def _build_sibling(self, saved: "SavedModel") -> Self:
        return self._from_saved_model(saved)

    def _current_card(self) -> ModelCard:
        return self._card

    def _adopt_threshold(self, threshold: PrecisionThreshold | None) -> None:
        """Make this the threshold that `decide` applies."""
        self.__dict__["_card"] = self._card._replace(threshold=threshold)

    def _feature_names(self) -> ArrayLike | None:
        return vars(self).get("feature_names_in_")

    def _clear_earlier_fit(self) -> None:
        """Drop what belonged to the model that a new fit replaces."""
        for name in ("_training_input", "_no_decision_function", "class_weight_"):
            vars(self).pop(name, None)

    def _fitted_model(self) -> M:
        """Return the fitted model, or raise NotFittedError."""
        if not self.__sklearn_is_fitted__():  # asked first, because scikit-learn's check is slow
            check_is_fitted(self)
        return self._model

    def _undo_fit(self) -> Self:
        """Leave the estimator unfitted, once it has forgotten every row."""
        del self._model
        self.__dict__.pop("_card", None)
        self._clear_earlier_fit()
        return self

    def __getstate__(self) -> dict[str, object]:
        """Return the state to pickle, with the training input and the card as dicts that name each field."""
        state = super().__getstate__()
        if "_model" not in state:
            return state
        return state | {"_training_input": self._training_input._asdict(), "_card": self._card.to_fields()}

    def __setstate__(self, state: dict[str, object]) -> None:
        """Restore a pickled state, filling in the attributes that its release lacked."""
        from fastnb._store.migrations import migrate_estimator_state

        super().__setstate__(migrate_estimator_state(type(self), state))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

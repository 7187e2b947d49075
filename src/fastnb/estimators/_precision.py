"""The `precision` and `precision_class` arguments of the classifiers of text and of tables."""

from collections.abc import Collection, Hashable
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
from sklearn.exceptions import NotFittedError

from fastnb._learning.card_changes import revise_card, warn_if_threshold_fell
from fastnb._learning.training import Plan
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import PrecisionThreshold, check_precision, list_labels, name_classes
from fastnb.estimators._base import Classifier
from fastnb.estimators._methods import M

if TYPE_CHECKING:
    from fastnb._store.model_file import SavedModel

PrecisionClass: TypeAlias = Hashable | Collection[Hashable] | None
ARGUMENTS = ("precision", "precision_class")
EARLIER_PICKLE = (
    "it was pickled by a release that had none, and a CalibratedClassifierCV that was pickled with it would "
    "read log-odds as probabilities. Save it and open it with fastnb.load, or fit it again."
)


class PrecisionClassifier(Classifier[M]):
    """A classifier whose fit can choose the threshold that `decide` applies.

    A file has the threshold alone, since `fastnb evaluate --save` may replace it. The arguments are read
    back from it.
    """

    precision: float | None = None
    precision_class: PrecisionClass = None

    def _add_precision(self, plan: Plan) -> Plan:
        """Check the two arguments, and return the plan of a first fit with them."""
        if self.precision is None:
            if self.precision_class is not None:
                raise ValueError("`precision_class` names the class that `precision` is for. Give that too.")
            return plan
        classes = list_labels(self.precision_class)
        return plan._replace(precision=check_precision(self.precision), precision_classes=classes)

    def _current_card(self) -> ModelCard:
        """Return the model's card, without its threshold if `precision` has been set to None."""
        return self._drop_unwanted_threshold(super()._current_card())

    def _drop_unwanted_threshold(self, card: ModelCard) -> ModelCard:
        """Return the card, without its threshold if `precision` is None."""
        return card._replace(threshold=None) if self.precision is None and card.threshold else card

    def _decision_threshold(self) -> PrecisionThreshold | None:
        """Return the threshold, or raise NotFittedError if it was not chosen for the present arguments."""
        threshold = self._current_card().threshold
        if self.precision is not None and (
            threshold is None
            or threshold.precision != check_precision(self.precision)
            or set(threshold.classes) != set(name_classes(self._fitted_model().classes, self.precision_class))
        ):
            raise NotFittedError(
                "`precision` or `precision_class` has changed since the fit, and a threshold is chosen on "
                "held-out documents. Fit again."
            )
        return threshold

    def _to_saved_model(self) -> "SavedModel":
        saved = super()._to_saved_model()
        arguments = {name: value for name, value in saved.arguments.items() if name not in ARGUMENTS}
        return saved._replace(arguments=arguments)

    @classmethod
    def _from_saved_model(cls, saved: "SavedModel") -> Self:
        estimator = super()._from_saved_model(saved)
        estimator._match_arguments(saved.card.threshold, saved.model.classes)
        return estimator

    def _adopt_threshold(self, threshold: PrecisionThreshold | None) -> None:
        super()._adopt_threshold(threshold)
        self._match_arguments(threshold, self.classes_)

    def _match_arguments(self, threshold: PrecisionThreshold | None, classes: np.ndarray) -> None:
        """Set `precision` and `precision_class` to those that a threshold was chosen for."""
        labels = {str(label): label for label in classes.tolist()}
        chosen = [labels.get(name, name) for name in (threshold.classes if threshold else ())]
        named = chosen[0] if len(chosen) == 1 else chosen or None
        self.__dict__.update(precision=threshold and threshold.precision, precision_class=named)

    def _adopt_revision(self, model: M, card: ModelCard) -> Self:
        """Replace the fitted model with a changed one, and warn if that outdates its threshold."""
        warn_if_threshold_fell(self._card, card)
        self.__dict__.update(_model=model, _card=card)
        return self

    def _adopt_remainder(self, before: M, remaining: M | None, n_rows: int | None = None) -> Self:
        """Replace the fitted model with what `forget` has left of it, which may be nothing.

        For a table, `n_rows` is the change in its number of rows.
        """
        if remaining is None:
            return self._undo_fit()
        card = revise_card(self._current_card(), "forget", before, remaining, n_rows=n_rows)
        return self._adopt_revision(remaining, card)

    def __setstate__(self, state: dict[str, object]) -> None:
        """Restore a pickled state. A release that had no `precision` had no `decision_function` either."""
        super().__setstate__(state)
        if "precision" not in state and self.__sklearn_is_fitted__():
            vars(self)["_no_decision_function"] = EARLIER_PICKLE


def held_out_accuracy(card: ModelCard) -> float:
    """Return the held-out accuracy (of a multi-label model, the micro-F1), or NaN if the card has none."""
    return float("nan") if card.score is None else card.score.accuracy.value

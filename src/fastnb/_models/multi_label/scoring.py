"""The base class of multi-label models, which gives their decider a sigmoid link and a threshold."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from fastnb._base.checks import check_flag, check_number
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import cached
from fastnb._base.labels import check_stored_classes
from fastnb._base.stored import check_array, require
from fastnb._models.protocol import Detail, Operation
from fastnb._models.text.scoring import AnyTextModel
from fastnb._scoring.decider import Decider, DecisionThreshold
from fastnb._scoring.explanation import TopFeatures, strongest_weights
from fastnb._scoring.forms import Form, LinearForm, LinkSettings
from fastnb._scoring.weights import LinearWeights

NO_MERGE = (
    "Multi-label models with an SVM do not merge: their weights and threshold do not add as counts do. "
    "Train one on all the documents, update one with the other's, or train both with `refine=False`."
)
NO_UPDATE = (
    "This multi-label model cannot add documents: its weights were fitted on all its documents at once. "
    "Train a new one. With the default `weighting`, or with `refine=False`, it can be updated."
)


def check_threshold(threshold: object) -> None:
    """Raise an error unless the threshold is None or a probability."""
    if threshold is not None:
        check_number("threshold", threshold, 0, 1)


class AnyMultiLabelModel(AnyTextModel):
    """A model that gives a document every label whose probability reaches a threshold."""

    tuned_threshold: float
    given_threshold: float | None
    columns: np.ndarray | None  # if it learnt from a matrix, each column's index in `classes`
    needs_terms: bool  # whether a document with no known term gets no label

    is_multi_label: ClassVar[bool] = True

    @property
    def log_odds(self) -> tuple[LinearWeights, np.ndarray]:
        """The weights and bias of each label's calibrated log-odds, which only a linear model has."""
        raise AttributeError("The scores of this model are not linear in its terms.")

    @property
    def form(self) -> Form:
        """The function that gives each label's calibrated log-odds."""
        weights, bias = self.log_odds
        return LinearForm(weights, bias, LinkSettings(bias, task="multilabel"))

    @property
    @abstractmethod
    def keeps_best(self) -> bool:
        """Whether the best label is given even below the threshold."""

    @property
    def threshold(self) -> float:
        """The least probability at which a label is given: the user's, or else the tuned one."""
        return self.tuned_threshold if self.given_threshold is None else self.given_threshold

    @property
    def label_columns(self) -> np.ndarray | None:
        """The index in `classes` of each column of the label matrix that it was trained on, if any."""
        return self.columns

    @property
    def decision_fields(self) -> tuple[object, ...]:
        """The fields that a compact version needs in order to give the same sets of labels."""
        return self.tuned_threshold, self.given_threshold, self.columns, self.keeps_best, self.needs_terms

    @cached
    def decider(self) -> Decider:
        """The object that turns the model's scores into probabilities and sets of labels."""
        return Decider(self.form, self.classes, self.class_count, self._threshold_rule())

    def with_threshold(self, threshold: float | None) -> Self:
        """Return a copy of the model with this threshold, or with the tuned one if it is None."""
        check_threshold(threshold)
        model = replace(self, given_threshold=threshold)  # type: ignore[type-var]
        vars(model).update(vars(self) | vars(model))  # of the cached values, only the decider depends on it
        if "decider" in vars(model):
            vars(model)["decider"] = model.decider.with_threshold(model._threshold_rule())
        return model

    def check_supports(self, operation: Operation) -> None:
        """Raise a ValueError, since fitted weights alone cannot be updated or merged, and cannot forget."""
        if operation == "forget":
            raise ValueError(
                "This multi-label model cannot forget documents: its weights were fitted on all of them "
                "at once. Train a new one without them."
            )
        raise ValueError(NO_MERGE if operation == "merge" else NO_UPDATE)

    def details(self) -> list[Detail]:
        """Return the threshold, for `fastnb info`."""
        return [Detail("threshold", self.threshold, "Threshold", f"{self.threshold:.4g}")]

    def check_stored(self) -> None:
        """Raise an error if the classes, thresholds or columns that were read from a file are invalid."""
        check_stored_classes(self.classes, self.class_count)
        check_number("threshold", self.tuned_threshold, 0, 1)
        check_threshold(self.given_threshold)
        check_flag("needs_terms", self.needs_terms)
        if self.columns is not None:
            check_array(self.columns, np.int32, self.classes.shape, "columns")
            require(np.array_equal(np.sort(self.columns), np.arange(len(self.classes))), "columns")

    def _relabel_columns(self, mapping: ClassMapping) -> np.ndarray | None:
        """Return `columns` under the new labels. Joined labels take the place of the first of them."""
        if self.columns is None:
            return None
        return np.array(list(dict.fromkeys(mapping.places.take(self.columns).tolist())), np.int32)

    def _threshold_rule(self) -> DecisionThreshold:
        """Return the rule by which the decider gives labels."""
        return DecisionThreshold(self.threshold, self.keeps_best, self.needs_terms)

    def _top_terms(self, labels: list[int], n: int, against: bool) -> TopFeatures:
        """Yield each of these labels' `n` most indicative terms, as ids and log-odds."""
        return strongest_weights(self.log_odds[0], labels, n, against)

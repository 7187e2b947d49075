"""What the multi-label models that hold counts share: their settings, and the state of their calibration."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fastnb._base.checks import check_whole
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import argument_names, arguments_of
from fastnb._base.labels import places_in
from fastnb._base.stored import check_array, require
from fastnb._models.multi_label.scoring import AnyMultiLabelModel
from fastnb._models.text.pruning import Pruning
from fastnb._scoring.tagging import Sigmoid
from fastnb._scoring.temperature import GUESSED

LOWEST_SCORE = -1e30


@dataclass(frozen=True, eq=False)
class Recalibration:
    """The scores that new documents got before they were learnt, kept until there are enough to fit on."""

    n_documents: int  # the model's size when its sigmoid and threshold were fitted
    scores: np.ndarray  # float32, documents x labels, before the sigmoid
    truth: np.ndarray  # int32: the true labels, as indices into the flattened scores
    weights: np.ndarray

    @classmethod
    def begin(cls, n_documents: int, n_labels: int) -> Self:
        """Return the state of a model that has just been calibrated."""
        return cls(n_documents, np.zeros((0, n_labels), np.float32), np.zeros(0, np.int32), np.zeros(0))

    @property
    def truth_matrix(self) -> np.ndarray:
        """The true labels, as a bool matrix of documents x labels."""
        matrix = np.zeros(self.scores.shape, bool)
        matrix.flat[self.truth] = True
        return matrix

    def append_scores(self, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray, limit: int) -> Self:
        """Return the state with these documents too, of which only the latest `limit` are kept."""
        pairs = (self.scores, scores.astype(np.float32)), (self.truth_matrix, truth), (self.weights, weights)
        scores, truth, weights = (np.concatenate(pair)[-limit:] for pair in pairs)
        return replace(self, scores=scores, truth=np.flatnonzero(truth).astype(np.int32), weights=weights)

    def add_labels(self, places: np.ndarray, n_labels: int) -> Self:
        """Return the state with label c as `places[c]`."""
        if n_labels == len(places):
            return self
        scores = widen_scores(self.scores, places, n_labels)
        rows, labels = np.divmod(self.truth, len(places))
        return replace(self, scores=scores, truth=(rows * n_labels + places.take(labels)).astype(np.int32))

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the state under the new names of labels, none of which are joined."""
        order = mapping.places.argsort()
        truth = np.flatnonzero(self.truth_matrix[:, order]).astype(np.int32)
        return replace(self, scores=self.scores.take(order, axis=1), truth=truth)

    def check_stored(self) -> None:
        check_whole("n_documents", self.n_documents, 0, 2**62)
        check_array(self.weights, np.float64, (len(self.weights),), "recent weights", 5e-324)
        shape = len(self.weights), self.scores.shape[-1]
        check_array(self.scores, np.float32, shape, "recent scores", LOWEST_SCORE)
        check_array(self.truth, np.int32, (len(self.truth),), "recent labels")
        require(self.truth.max(initial=-1) < self.scores.size, "recent labels")


class FullMultiLabelModel(AnyMultiLabelModel):
    """The base class of multi-label models that keep their counts, and so may learn more documents."""

    is_updatable: ClassVar[bool] = True

    sigmoid: Sigmoid
    recalibration: Recalibration | None  # None until the first update

    if TYPE_CHECKING:  # as in `Model`, this is a field of a subclass

        @property
        def pruning(self) -> Pruning:
            """The settings that choose the terms to score."""

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """Return the settings, as `MultiLabelTextClassifier`'s arguments."""

    def with_settings(self, options: Mapping[str, Any]) -> Self:
        """Return the model with these arguments' threshold, and refuse any other that is not its own.

        An argument that is None was left to the model, so it matches any value.
        """
        own, given = self.options(), {name: value for name, value in options.items() if value is not None}
        for part in (self.analysis, self.pruning):  # they put each value into its canonical form
            named = {name: given[name] for name in argument_names(type(part)) if name in given}
            given |= arguments_of(replace(part, **named))
        for name in sorted(own.keys() & given.keys() - {"threshold", "random_state"}):
            if given[name] != own[name]:
                raise ValueError(
                    f"The multi-label model was trained with another `{name}`, and an update keeps its "
                    "settings. Leave it as it was, or train a new model on all the documents."
                )
        return self.with_threshold(options.get("threshold"))

    def _relabel_recalibration(self, mapping: ClassMapping) -> Recalibration | None:
        """Return `recalibration` under the new labels. After a join, later updates calibrate again."""
        if mapping.is_join:
            return Recalibration.begin(GUESSED, len(mapping.classes))
        return self.recalibration and self.recalibration.relabel(mapping)

    def check_stored(self) -> None:
        AnyMultiLabelModel.check_stored(self)
        require(type(self.sigmoid) is Sigmoid, "sigmoid")
        if (state := self.recalibration) is not None:
            require(type(state) is Recalibration, "recent scores")
            require(state.scores.shape[1] == len(self.classes), "recent scores")


def order_columns(classes: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Return the places of all the classes: those of the `first` labels in their order, and then the rest."""
    places = [*places_in(classes, first).tolist(), *range(len(classes))]
    return np.array(list(dict.fromkeys(places)), np.int32)


def widen_scores(scores: np.ndarray, places: np.ndarray, n_labels: int) -> np.ndarray:
    """Return the scores with column c at `places[c]`. Any other label gets each document's lowest score."""
    wider = np.repeat(scores.min(axis=1, keepdims=True), n_labels, axis=1)
    wider[:, places] = scores
    return wider

"""Models that hold a compact table in place of counts, and so can only predict."""

from dataclasses import dataclass, replace
from typing import ClassVar, NoReturn, Self

import numpy as np

from fastnb._base.checks import check_flag, check_whole
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import cached
from fastnb._base.labels import check_stored_classes
from fastnb._base.stored import require
from fastnb._models.compact.table import CompactTable
from fastnb._models.multi_label.scoring import AnyMultiLabelModel
from fastnb._models.protocol import Operation
from fastnb._models.text.reading import TermReading
from fastnb._models.text.scoring import AnyTextModel, Compactor, LinearCompactorFactory
from fastnb._scoring.correction import LARGEST
from fastnb._scoring.decider import Decider
from fastnb._scoring.explanation import TopFeatures, strongest_features
from fastnb._scoring.forms import LinearForm, LinkSettings
from fastnb._scoring.temperature import Temperature
from fastnb._scoring.weights import LinearWeights
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms


def compact_error_message(action: str) -> str:
    """Return the error message which says that this action is impossible on a compact model."""
    return (
        f"Cannot {action} a compact model: it is for prediction only, and has rounded weights in place of "
        "counts. Use the full model that it was made from, and compact the result."
    )


@dataclass(frozen=True, eq=False)
class Compact(AnyTextModel):
    """The base class of prediction-only text models, which hold rounded weights and no counts."""

    analysis: Analysis
    classes: np.ndarray
    class_count: np.ndarray
    table: CompactTable
    bias: np.ndarray
    n_documents: int
    n_full_terms: int  # of the model that it was made from

    is_compact: ClassVar[bool] = True
    columns_per_class: ClassVar[int] = 1  # of the table

    @property
    def terms(self) -> Terms:
        """The vocabulary that the model scores."""
        return self.table.unpacked.terms

    @cached
    def reading(self) -> TermReading:
        """The object that reads documents as rows of term values."""
        return TermReading(self.analysis, self.analysis.index(self.terms), self.table.unpacked.scales)

    def summary(self) -> dict[str, int]:
        """Return the numbers of training documents, of terms, and of terms before compacting."""
        sizes = {"documents": self.n_documents, "terms": len(self.terms)}
        return sizes | {"terms_before_compacting": self.n_full_terms}

    def validate(self) -> Self:
        """Return the model itself, which has no settings that could fail at prediction."""
        return self

    def check_supports(self, operation: Operation) -> None:
        """Raise a ValueError, because a compact model cannot be updated or merged, and cannot forget."""
        raise ValueError(compact_error_message("merge" if operation == "merge" else "update"))

    def compactor(self, linear_compactor: LinearCompactorFactory) -> Compactor:
        """Raise a ValueError, because a compact model cannot be compacted again."""
        raise ValueError(compact_error_message("compact"))

    def merge_with(self, other: object) -> NoReturn:
        """Raise a ValueError, because compact models cannot be merged."""
        raise ValueError(compact_error_message("merge"))

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model under new names of its classes, and refuse to join any."""
        if mapping.is_join:
            raise ValueError(compact_error_message("join classes of"))
        order, width = mapping.places.argsort(), self.columns_per_class
        return replace(
            self,
            classes=mapping.classes,
            class_count=self.class_count.take(order),
            table=self.table.move_columns((width * mapping.places[:, None] + np.arange(width)).ravel()),
            bias=self.bias.take(order),
        )

    def check_stored(self) -> None:
        """Raise an error if the fields that were read from a file are invalid."""
        require(type(self.analysis) is Analysis and type(self.table) is CompactTable, "compact model")
        check_stored_classes(self.classes, self.class_count)
        check_whole("n_documents", self.n_documents, 0, 2**62)
        check_whole("n_full_terms", self.n_full_terms, len(self.terms))
        require(len(self.table.class_term) == self.columns_per_class * len(self.classes), "number of classes")
        self._check_scores(self.bias, "bias")

    def _check_scores(self, scores: np.ndarray, what: str) -> None:
        """Raise an error unless each class has a finite score, or -inf if it is never predicted."""
        require(isinstance(scores, np.ndarray) and scores.dtype == np.float64, what)
        require(scores.shape == self.classes.shape, "number of classes")
        is_ruled_out = (scores == -np.inf) & (not self.is_multi_label)
        require(np.all((np.abs(scores) < LARGEST) | is_ruled_out) and not is_ruled_out.all(), what)


@dataclass(frozen=True, eq=False)
class CompactModel(Compact):
    """A compact model that gives each document one label."""

    temperature: Temperature | None

    @cached
    def decider(self) -> Decider:
        """The object that turns the model's scores into probabilities and labels."""
        # Its weights are finite, so no row is impossible, and the link's prior is never given.
        form = LinearForm(self.table.unpacked.weights, self.bias, LinkSettings(self.bias, self.temperature))
        return Decider(form, self.classes, self.class_count)

    def _top_terms(self, labels: list[int], n: int, against: bool) -> TopFeatures:
        """Yield each of these classes' `n` most indicative terms, as ids and log-odds."""
        return strongest_features(self.table.unpacked.weights, labels, n, against)

    def check_stored(self) -> None:
        """Raise an error if the fields that were read from a file are invalid."""
        super().check_stored()
        require(isinstance(self.temperature, Temperature | None), "temperature")


@dataclass(frozen=True, eq=False)
class CompactMultiLabelModel(Compact, AnyMultiLabelModel):
    """A compact model that gives each document a set of labels."""

    tuned_threshold: float
    given_threshold: float | None
    columns: np.ndarray | None
    always_labels: bool
    needs_terms: bool = False  # the default is that of release 0.2.0, whose pickles lack the field

    @property
    def keeps_best(self) -> bool:
        """Whether the best label is given even below the threshold."""
        return self.always_labels

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model under new names of its labels, and refuse to join any."""
        return replace(super().relabel(mapping), columns=self._relabel_columns(mapping))

    @property
    def log_odds(self) -> tuple[LinearWeights, np.ndarray]:
        """The weights and bias of each label's calibrated log-odds."""
        return self.table.unpacked.weights, self.bias

    def check_stored(self) -> None:
        """Raise an error if the fields that were read from a file are invalid."""
        Compact.check_stored(self)
        AnyMultiLabelModel.check_stored(self)
        check_flag("always_labels", self.always_labels)

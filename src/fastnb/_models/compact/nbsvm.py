"""The compact version of the default model, which has rounded SVM and Naive Bayes weights."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

import numpy as np

from fastnb._base.checks import check_flag, check_number
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import cached
from fastnb._base.stored import require
from fastnb._models.compact.model import Compact
from fastnb._models.multi_label.scoring import AnyMultiLabelModel
from fastnb._models.nbsvm.scoring import NbsvmForm, TfidfReading
from fastnb._models.nbsvm.table import LABEL, MASS, NEVER, WEIGHT, TermTable
from fastnb._models.nbsvm.top_terms import find_top_terms
from fastnb._scoring.decider import Decider
from fastnb._scoring.explanation import TopFeatures
from fastnb._scoring.forms import LinkSettings
from fastnb._scoring.temperature import Temperature

MOST_DOCUMENTS = 2**62


class RoundedForm(NbsvmForm):
    """The default model's scoring function, over cells that hold a Naive Bayes weight in place of a mass."""

    def cell_weights(self, table: TermTable, n_jobs: int | None = 1) -> np.ndarray:
        """Return the SVM and the Naive Bayes weights of a table's cells, before `factor`, as 2 x cells."""
        return np.array([table.cells[:, WEIGHT], self.blend * table.cells[:, MASS]], np.float32)


@dataclass(frozen=True, eq=False)
class CompactNbsvm(Compact):
    """The base class of compact default models.

    Column 2c of the table has the SVM weights of class c, and column 2c + 1 its Naive Bayes weights divided
    by `blend`. The table's scales are the terms' inverse document frequencies.
    """

    blend: float
    empty_scores: np.ndarray  # of a document with no known term

    columns_per_class: ClassVar[int] = 2

    @cached
    def _term_table(self) -> TermTable:
        """The terms, their approximate document counts, and their weights in whole steps."""
        terms, (pairs, weights, _, _), idf = self.table.unpacked
        labels = pairs.classes >> 1
        starts_cell = np.ones(len(labels) + 1, bool)
        starts_cell[1:-1] = labels[1:] != labels[:-1]
        starts_cell[pairs.indptr] = True
        places = np.cumsum(starts_cell) - 1
        cells = np.zeros((places[-1], 4), np.int32)
        cells[:, LABEL] = labels[starts_cell[:-1]]
        steps = np.rint(weights / self.table.step).clip(-NEVER, NEVER)
        cells[places[:-1], np.where(pairs.classes & 1, MASS, WEIGHT)] = steps
        counts = (1 + self.n_documents) * np.exp(np.zeros(len(terms)) if idf is None else 1 - idf) - 1
        return TermTable(terms, np.rint(counts).clip(1, NEVER).astype(np.int32), places[pairs.indptr], cells)

    @cached
    def reading(self) -> TfidfReading:
        """The object that reads documents as rows of term values."""
        table = self._term_table
        return TfidfReading(self.analysis, table.keys, table.document_counts, self.n_documents)

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model under new names of its classes, and refuse to join any."""
        return replace(
            super().relabel(mapping), empty_scores=self.empty_scores.take(mapping.places.argsort())
        )

    def _form_with(self, link: LinkSettings) -> NbsvmForm:
        """Return the scoring function, with this link."""
        weights = self._term_table, np.empty(0), self.blend, self.table.step
        return RoundedForm(*weights, self.bias, self.empty_scores, link)

    def _top_terms(self, labels: list[int], n: int, against: bool) -> TopFeatures:
        """Yield each of these classes' `n` most indicative terms, as ids and log-odds."""
        return find_top_terms(cast(NbsvmForm, self.decider.form), labels, n, against)

    def check_stored(self) -> None:
        """Raise an error if the fields that were read from a file are invalid."""
        Compact.check_stored(self)
        self._check_scores(self.empty_scores, "scores of an empty document")
        check_number("blend", self.blend, 0, 1e6)
        require(self.table.step > 0 and self.n_documents <= MOST_DOCUMENTS, "compact model")


@dataclass(frozen=True, eq=False)
class CompactNbsvmModel(CompactNbsvm):
    """A compact default model that gives each document one label."""

    temperature: Temperature | None  # what is left of it, since its scale is in the weights

    @cached
    def decider(self) -> Decider:
        """The object that turns the model's scores into probabilities and labels."""
        form = self._form_with(LinkSettings(self.empty_scores, self.temperature))
        return Decider(form, self.classes, self.class_count)

    def check_stored(self) -> None:
        """Raise an error if the fields that were read from a file are invalid."""
        super().check_stored()
        require(isinstance(self.temperature, Temperature | None), "temperature")


@dataclass(frozen=True, eq=False)
class CompactNbsvmMultiLabelModel(CompactNbsvm, AnyMultiLabelModel):
    """A compact default model that gives each document a set of labels."""

    tuned_threshold: float
    given_threshold: float | None
    columns: np.ndarray | None
    always_labels: bool
    needs_terms: bool

    @property
    def keeps_best(self) -> bool:
        """Whether the best label is given even below the threshold."""
        return self.always_labels

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model under new names of its labels, and refuse to join any."""
        return replace(super().relabel(mapping), columns=self._relabel_columns(mapping))

    @property
    def form(self) -> NbsvmForm:
        """The function that gives each label's calibrated log-odds."""
        return self._form_with(LinkSettings(self.empty_scores, task="multilabel"))

    def check_stored(self) -> None:
        """Raise an error if the fields that were read from a file are invalid."""
        CompactNbsvm.check_stored(self)
        AnyMultiLabelModel.check_stored(self)
        check_flag("always_labels", self.always_labels)

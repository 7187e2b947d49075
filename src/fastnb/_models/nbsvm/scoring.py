"""The default model's scoring function, and its reader of documents.

With x a document's tf-idf row, class c scores

    bias + sum(x w) + blend sum(x log(1 + a (mean A / A) / smoothing)) / sum(x) - size_penalty log n

where w is a term's SVM weight, a its mass in the class, A the class's total mass, and n its documents. The
second part is multinomial Naive Bayes with the classes' masses made equal. The last keeps small classes from
being lost. The whole is divided by a temperature. A model with no SVM also multiplies each term's logarithm
by its entropy weight, which is 1 for a term of one class and 0 for one that is as common in all.

In x, the term frequency is log2(1 + count). The parts for words, word pairs, prefixes and character 4-grams
are scaled to the lengths 1, 1.4, 0.7 and 1, and then the whole row is scaled to length 1.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self, cast

import numpy as np

from fastnb._base.checks import check_flag, check_number
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import LABEL, MASS, TermTable, run_on_rows
from fastnb._models.text.reading import TermReading
from fastnb._native.nbsvm.cells import UNITS_OF_MASS, compute_weights
from fastnb._native.nbsvm.keys import KeyIndex, TfidfReader, inverse_document_frequencies
from fastnb._native.nbsvm.weights import NbsvmScorer, PackedCells
from fastnb._native.scoring.scorers import Scorer
from fastnb._native.text.reader import TextReader
from fastnb._scoring.forms import Contributions, LinkSettings
from fastnb._text.analysis import Analysis


@dataclass(frozen=True)
class ScoreSettings:
    """The constants of the score."""

    blend: float = 0.5
    smoothing: float = 0.03
    size_penalty: float = 0.15
    uses_entropy: bool = False

    def __post_init__(self) -> None:
        check_number("blend", self.blend, 0, 100)
        check_number("smoothing", self.smoothing, 1e-6, 1e6)
        check_number("size_penalty", self.size_penalty, -10, 10)
        check_flag("uses_entropy", self.uses_entropy)


COUNTS_ONLY = ScoreSettings(
    smoothing=0.1, size_penalty=-0.0125, uses_entropy=True
)  # for a model that has no SVM


class TfidfReading(TermReading):
    """Reads documents as the default model's tf-idf rows over the terms of a table."""

    relative_cost = 8

    def __init__(
        self, analysis: Analysis, keys: np.ndarray, document_counts: np.ndarray, n_documents: int
    ) -> None:
        self.analysis, self._idle_readers = analysis, []
        self.scales = inverse_document_frequencies(document_counts, n_documents)
        self._keys = KeyIndex(keys, self.scales)

    def new_reader(self) -> TextReader:
        reader = TfidfReader(self.analysis.new_tokenizer(), self._keys)
        return cast(TextReader, reader)  # it has the same methods


class NbsvmForm(NamedTuple):
    """The scores of rows whose features are the terms of `table`."""

    table: TermTable
    mass_factors: np.ndarray  # float32: for each class, what multiplies a cell's mass inside the logarithm
    blend: float
    factor: float  # multiplies both sums over the terms
    offsets: np.ndarray  # the constant part of each score
    bias: np.ndarray  # the scores of a row with no known term
    link: LinkSettings
    uses_entropy: bool = False

    @classmethod
    def from_statistics(
        cls,
        statistics: NbsvmStatistics,
        table: TermTable,
        settings: ScoreSettings,
        factor: float,
        offsets: np.ndarray,
        link: LinkSettings,
    ) -> Self:
        """Build the form for some or all of the statistics' terms. A row with none scores the log prior."""
        mass = np.maximum(statistics.totals.mass, 1)
        factors = mass[statistics.class_documents > 0].mean() / (mass * settings.smoothing * UNITS_OF_MASS)
        arguments = settings.blend, factor, offsets, link.log_prior, link, settings.uses_entropy
        return cls(table, factors.astype(np.float32), *arguments)

    def cell_weights(self, table: TermTable, n_jobs: int | None = 1) -> np.ndarray:
        """Return the SVM and the Naive Bayes weights of a table's cells, before `factor`, as 2 x cells."""
        cells, weights = table.cells, np.empty((2, len(table.cells)), np.float32)

        def compute_stretch(start: int, stop: int) -> None:
            compute_weights(cells[start:stop], self.mass_factors, self.blend, *weights[:, start:stop])

        run_on_rows(compute_stretch, len(cells), n_jobs)
        if self.uses_entropy:
            weights[1] *= self._compute_entropy_weights(table)
        return weights

    def _compute_entropy_weights(self, table: TermTable) -> np.ndarray:
        """Return for each cell 1 less the relative entropy of its term's distribution over the classes."""
        rows, shares = table.cell_terms, table.cells[:, MASS].astype(float)
        shares *= self.mass_factors.take(table.cells[:, LABEL])
        shares /= np.maximum(np.bincount(rows, shares), 1e-300).take(rows)
        entropies = -np.bincount(rows, shares * np.log(np.maximum(shares, 1e-300)))
        n_trained = int(np.isfinite(self.offsets).sum())
        return (1 - entropies / np.log(max(n_trained, 2))).clip(0).astype(np.float32).take(rows)

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        table, n_classes = self.table, len(self.offsets)
        svm, bayes = self.cell_weights(table, n_jobs)
        packed = PackedCells(table.indptr, table.cells[:, LABEL], svm, bayes, n_classes, 0, n_classes)
        return NbsvmScorer(packed, self.offsets, self.bias, self.factor)

    def contributions(self, ids: np.ndarray, values: np.ndarray) -> Contributions:
        by_feature = np.zeros((len(ids), len(self.offsets)))
        if len(ids) == 0:
            return Contributions(ids, by_feature, self.bias)
        table = self.table.take(ids)
        cells, rows, (svm, bayes) = table.cells, table.cell_terms, self.cell_weights(table)
        by_feature[rows, cells[:, LABEL]] = self.factor * values[rows] * (svm + bayes / values.sum())
        return Contributions(ids, by_feature, self.offsets)

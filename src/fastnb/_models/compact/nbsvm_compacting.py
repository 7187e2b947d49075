"""Ranks the default model's terms, and makes a compact model of the best.

`compacting.py` describes the method. This model keeps its temperature, and its weights and biases are
adjusted for the dropped terms instead.
"""

from dataclasses import replace

import numpy as np

from fastnb._base.counts import Counts, select_words
from fastnb._models.compact.nbsvm import CompactNbsvmModel, CompactNbsvmMultiLabelModel
from fastnb._models.compact.ranking import center_weights, choose_terms, discount_counts, rank_terms
from fastnb._models.compact.table import CompactTable
from fastnb._models.nbsvm.scoring import NbsvmForm
from fastnb._models.nbsvm.table import DOCUMENTS, LABEL, MASS
from fastnb._models.text.scoring import AnyTextModel
from fastnb._native.nbsvm.keys import inverse_document_frequencies, mark_words
from fastnb._scoring.weights import LinearWeights
from fastnb._text.terms import Terms


class NbsvmCompactor:
    """Builds compact versions of a default model, by dropping terms and rounding weights."""

    def __init__(self, full: AnyTextModel, form: NbsvmForm) -> None:
        """Measure the model's weights, and the value that each term has in a typical row."""
        table, n_classes = form.table.sort_terms(), len(full.classes)
        self._full, self._form, self._terms = full, form, table.terms
        self._idf = inverse_document_frequencies(table.document_counts, full.n_documents).astype(float)
        self._chances = discount_counts(table.document_counts) / max(full.n_documents, 1)
        is_mixed = full.analysis.analyzer == "mixed"
        self._blocks = _number_blocks(table.terms) if is_mixed else np.zeros(len(table), np.int64)
        cells = Counts(table.indptr, table.cells[:, LABEL].copy(), np.ones(len(table.cells)), n_classes)
        mass, documents = (cells.sum_by_word(table.cells[:, column]) for column in (MASS, DOCUMENTS))
        self._values = self._estimate_values(np.maximum(mass, 1) / np.maximum(documents, 1))
        self._row_sum = float((self._chances * self._values).sum())

        weights = form.factor * form.cell_weights(table).astype(float)
        weights[1] /= self._row_sum  # as the score divides them, so that one step suits both kinds
        if not full.is_multi_label:
            zeros = np.zeros(n_classes), np.zeros(len(table))
            weights[:] = [center_weights(LinearWeights(cells, own, *zeros)).seen for own in weights]
        columns = (2 * cells.classes[:, None] + np.arange(2, dtype=np.int32)).ravel()
        self._weights = Counts(2 * cells.indptr, columns, weights.T.ravel(), 2 * n_classes)

        totals, uses = weights.sum(axis=0), self._chances * self._values
        squares = cells.sum_by_word(totals**2)
        mean_square = (uses * squares).sum() / max((uses * cells.sum_by_word(totals != 0)).sum(), 1e-300)
        self._typical_weight = float(np.sqrt(mean_square)) or 1.0
        if not full.is_multi_label:  # only differences between classes count
            squares -= cells.sum_by_word(totals) ** 2 / n_classes
        gains = self._weights.values / self._typical_weight
        self._ranking = rank_terms(uses * self._values * squares, self._weights, gains)

    def _estimate_values(self, mean_masses: np.ndarray) -> np.ndarray:
        """Return each term's typical value in a row that has it. Its mass in a document lacks the idf."""
        values = mean_masses * self._idf
        values *= np.sqrt(self._sum_block_squares(mean_masses) / self._sum_block_squares(values))
        return values / np.sqrt((self._chances * values**2).sum())

    def _sum_block_squares(self, values: np.ndarray) -> np.ndarray:
        """Return for each term the squared length of its block in an average row of these values."""
        return np.bincount(self._blocks, self._chances * values**2).take(self._blocks)

    def build_model(self, n_terms: int, step: float) -> AnyTextModel:
        """Return a model of the `n_terms` most useful terms, with weights rounded to a relative `step`.

        Each block of a row is scaled to a fixed length, so values grow when other terms are dropped. The
        weights shrink to match. The bias takes over what the dropped SVM weights add to an average document.
        """
        full, is_kept, values = self._full, choose_terms(self._ranking, n_terms), self._values
        before, after = (values**2 + self._sum_block_squares(own) for own in (values, values * is_kept))
        growth, uses = np.sqrt(before / after), self._chances * values
        kept = select_words(self._weights, is_kept)
        kept = replace(kept, values=kept.values / growth[is_kept][kept.words])
        weights = LinearWeights(kept, kept.values, np.zeros(kept.n_classes), np.zeros(kept.n_words))
        terms = self._terms.take(np.flatnonzero(is_kept))
        table = CompactTable.of(terms, weights, self._idf[is_kept], step * self._typical_weight)
        lost = self._weights.sum_by_class((uses * ~is_kept)[self._weights.words] * self._weights.values)
        bias = self._form.offsets + lost[::2]
        sizes = full.n_documents, len(is_kept)
        common = (
            full.analysis,
            full.classes,
            full.class_count,
            table,
            bias,
            *sizes,
            self._row_sum,
            self._form.bias,
        )
        if full.is_multi_label:
            return CompactNbsvmMultiLabelModel(*common, *full.decision_fields)  # type: ignore[arg-type]
        return CompactNbsvmModel(*common, self._form.link.temperature)


def _number_blocks(terms: Terms) -> np.ndarray:
    """Return 0 for each word, 1 for a word pair, 2 for a prefix and 3 for a character 4-gram."""
    last, is_word = terms.text.take(terms.offsets[1:] - 1), mark_words(terms.text, terms.offsets)
    return np.select([is_word, last == ord("-"), last == ord("]")], [0, 2, 3], 1)

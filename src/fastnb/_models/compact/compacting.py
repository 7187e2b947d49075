"""Ranks a text model's terms, and makes a compact model of the best.

1. The final weights are taken, after pruning and smoothing and with those of any SVM. For one label a
   document, what all classes share is subtracted, since it changes no probability.
2. Each weight is rounded to a whole number of steps from its class's weight for an unseen term, and those
   that round to 0 are not stored. The step is the finest of `STEPS` at which every term fits.
3. If they do not fit at the coarsest, terms are dropped. They are ranked by the squared change in scores
   that losing each would make, times the documents expected to have it, over the room that it takes. The
   model is packed once for each number of terms that the search tries.
4. Documents then have fewer known terms, so the temperature, tf-idf's scale and a Bernoulli model's bias
   are adjusted. That uses the counts, and needs no documents.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Never

import numpy as np

from fastnb._base.counts import select_words
from fastnb._base.immutable import cached
from fastnb._models.capabilities import reads_text
from fastnb._models.compact.model import CompactModel, CompactMultiLabelModel
from fastnb._models.compact.nbsvm_compacting import NbsvmCompactor
from fastnb._models.compact.ranking import STEPS, center_weights, choose_terms, discount_counts, rank_terms
from fastnb._models.compact.table import CompactTable
from fastnb._models.nbsvm.scoring import NbsvmForm
from fastnb._models.protocol import Model
from fastnb._models.text.scoring import AnyTextModel, Compactor
from fastnb._models.text.statistics import TextStatistics
from fastnb._scoring.forms import LinearForm
from fastnb._scoring.temperature import Temperature
from fastnb._scoring.weights import LinearWeights

SIZE_TOLERANCE = 0.995  # the search stops at this fraction of the size allowed


def compact_model(
    model: Model[Never], max_size: int | None, size_of: Callable[[AnyTextModel], int]
) -> AnyTextModel:
    """Return the best compact version of a text model whose `size_of` is at most `max_size` bytes.

    It has as many terms as fit and, if that is all of them, the finest rounding step that fits.
    """
    if not reads_text(model):
        raise ValueError(f"Only a model of text can be compacted, and this one reads {model.inputs}.")
    form = model.validate().decider.form
    compactor = NbsvmCompactor(model, form) if type(form) is NbsvmForm else model.compactor(LinearCompactor)
    if max_size is None:
        return compactor.build_model(len(model.terms), STEPS[-1])
    best = None
    for step in STEPS:
        whole = compactor.build_model(len(model.terms), step)
        if (size := size_of(whole)) > max_size:
            break
        best = whole
    return best or _largest_model_within(compactor, len(model.terms), size, max_size, size_of)


def _largest_model_within(
    compactor: Compactor, high: int, high_size: int, max_size: int, size_of: Callable[[AnyTextModel], int]
) -> AnyTextModel:
    """Search for the compact model with the most terms whose size is at most `max_size`.

    `high` terms are known to be too many. Each guess is interpolated, and cuts at least a tenth off the
    range.
    """
    low, best = 1, compactor.build_model(1, STEPS[0])
    if (low_size := size_of(best)) > max_size:
        raise ValueError(
            f"`max_size` is {max_size:,} bytes, and this model needs at least {low_size:,} for its classes, "
            "its settings and one term."
        )
    while high - low > 1 and low_size < SIZE_TOLERANCE * max_size:
        share = min(max((max_size - low_size) / (high_size - low_size), 0.1), 0.9)
        n_terms = low + max(int(share * (high - low)), 1)
        model = compactor.build_model(n_terms, STEPS[0])
        if (size := size_of(model)) > max_size:
            high, high_size = n_terms, size
        else:
            low, low_size, best = n_terms, size, model
    return best


class LinearCompactor:
    """Builds compact versions of a linear model of text, by dropping terms and rounding weights."""

    def __init__(self, full: AnyTextModel, statistics: TextStatistics, scores_absent_terms: bool) -> None:
        """Measure the model's weights. `scores_absent_terms` is true of a Bernoulli model."""
        form = full.decider.form
        assert isinstance(form, LinearForm)
        self._full, self._scores_absent_terms = full, scores_absent_terms
        self._weights = form.weights if full.is_multi_label else center_weights(form.weights)
        self._bias, self._temperature = form.bias, form.link.temperature
        self._analysis, scales = full.reading.analysis, full.reading.scales
        self._scales = np.ones(len(full.terms)) if scales is None else scales
        self._document_counts = discount_counts(statistics.document_counts)
        self._values = self._scales  # of each term, in a row that has it
        if self._analysis.weighting == "count":
            self._values = self._scales * statistics.occurrences / np.maximum(statistics.document_counts, 1)
        self._gains = self._weights.seen - self._weights.unseen_at_pairs()
        uses = (self._document_counts * self._values)[self._weights.pairs.words]
        squares = (uses * self._gains**2).sum()
        self._typical_weight = float(np.sqrt(squares / uses.sum())) if squares else 1.0

    @cached
    def _effects(self) -> np.ndarray:
        """The amount by which each term moves the scores of a document that has it."""
        pairs, seen, class_term, feature_term = self._weights
        squares = (class_term**2).sum() + feature_term * (
            2 * class_term.sum() + pairs.n_classes * feature_term
        )
        squares += pairs.sum_by_word(seen**2 - (seen - self._gains) ** 2)
        if not self._full.is_multi_label:  # only differences count; `center_weights` left no other mean
            squares -= pairs.sum_by_word(self._gains) ** 2 / pairs.n_classes
        return self._values * np.sqrt(np.maximum(squares, 0))

    @cached
    def _ranking(self) -> np.ndarray:
        """The term indices from most to least useful, by squared effect on scores per stored weight."""
        worth = self._document_counts * self._effects**2
        return rank_terms(worth, self._weights.pairs, self._gains / self._typical_weight)

    def build_model(self, n_terms: int, step: float) -> AnyTextModel:
        """Return a model of the `n_terms` most useful terms, with weights rounded to a relative `step`."""
        full = self._full
        is_kept = np.ones(len(full.terms), bool)
        if n_terms < len(is_kept):
            is_kept = choose_terms(self._ranking, n_terms)
        pairs, seen, class_term, feature_term = self._weights
        kept = select_words(replace(pairs, values=seen), is_kept)
        weights = LinearWeights(kept, kept.values, class_term, feature_term[is_kept])
        scales = self._scales[is_kept]
        if self._analysis.weighting == "tfidf":  # a row of fewer terms has larger values at unit length
            scales *= np.sqrt(_kept_fraction(self._document_counts, is_kept))
        table = CompactTable.of(
            full.terms.take(np.flatnonzero(is_kept)), weights, scales, step * self._typical_weight
        )
        bias = self._bias
        if self._scores_absent_terms:
            bias = bias + self._mean_score(~is_kept)  # its bias counts the dropped terms as always absent
        common = self._analysis, full.classes, full.class_count, table, bias, full.n_documents, len(is_kept)
        if full.is_multi_label:
            return CompactMultiLabelModel(*common, *full.decision_fields)  # type: ignore[arg-type]
        return CompactModel(*common, self._rescale_temperature(is_kept))

    def _rescale_temperature(self, is_kept: np.ndarray) -> Temperature | None:
        """Return the temperature, adjusted for a model that has only the kept terms.

        Its rows are shorter, and its scores smaller. Evidence is lost too, so the scores are only half
        restored.
        """
        full = self._temperature
        if full is None or is_kept.all():
            return full
        length, size = (
            _kept_fraction(self._document_counts, is_kept),
            _kept_fraction(self._document_counts * self._effects, is_kept),
        )
        return replace(full, scale=full.scale * length**-full.power * size**0.5)

    def _mean_score(self, is_chosen: np.ndarray) -> np.ndarray:
        """Return what these terms add to each class's score in an average document of binary values."""
        pairs, chances = (
            self._weights.pairs,
            is_chosen * self._document_counts / max(self._full.n_documents, 1),
        )
        return chances.sum() * self._weights.class_term + pairs.sum_by_class(
            chances[pairs.words] * self._gains
        )


def _kept_fraction(amounts: np.ndarray, is_kept: np.ndarray) -> float:
    """Return the fraction of the total amount that the kept terms hold, or 1 if they hold none."""
    kept = amounts[is_kept].sum()
    return float(kept / amounts.sum()) if kept else 1.0

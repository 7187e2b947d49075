"""Ranks a text model's terms, and makes a compact model of the best. docs/compact.md has the method."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastnb._base.counts import select_words
from fastnb._base.immutable import cached
from fastnb._models.compact.model import Compact, CompactModel, CompactMultiLabelModel, refusal
from fastnb._models.compact.table import CompactTable
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.protocol import Model
from fastnb._models.text.model import TextModel
from fastnb._models.text.reading import value_scales
from fastnb._models.text.statistics import TextStatistics
from fastnb._scoring.forms import LinearForm
from fastnb._scoring.temperature import Temperature
from fastnb._scoring.weights import LinearWeights

STEPS = (1 / 4, 1 / 16, 1 / 128)  # as shares of the typical weight. Terms are dropped at the coarsest
NEAR_ENOUGH = 0.995  # of the size allowed
MOST_DISCOUNT = 0.9


def compacted(model: Model[Any], max_size: int | None, size_of: Callable[[Compact], int]) -> Compact:
    """With as many terms as fit, and if that is all of them, with as fine a step as fits."""
    if isinstance(model, Compact):
        raise ValueError(refusal("compact"))
    if not isinstance(model, TextModel | MultiLabelModel):
        raise ValueError(f"Only a model of text can be compacted, and this one reads {model.inputs}.")
    compactor = _Compactor(model.checked())
    if max_size is None:
        return compactor.model(len(model.terms), STEPS[-1])
    best = None
    for step in STEPS:
        whole = compactor.model(len(model.terms), step)
        if (size := size_of(whole)) > max_size:
            break
        best = whole
    return best or _largest_within(compactor, len(model.terms), size, max_size, size_of)


def _largest_within(
    compactor: "_Compactor", high: int, high_size: int, max_size: int, size_of: Callable[[Compact], int]
) -> Compact:
    """`high` terms are too many. Each guess is interpolated, and cuts at least a tenth off the range."""
    low, best = 1, compactor.model(1, STEPS[0])
    if (low_size := size_of(best)) > max_size:
        raise ValueError(
            f"`max_size` is {max_size:,} bytes, and this model needs at least {low_size:,} for its classes, "
            "its settings and one term."
        )
    while high - low > 1 and low_size < NEAR_ENOUGH * max_size:
        share = min(max((max_size - low_size) / (high_size - low_size), 0.1), 0.9)
        n_terms = low + max(int(share * (high - low)), 1)
        model = compactor.model(n_terms, STEPS[0])
        if (size := size_of(model)) > max_size:
            high, high_size = n_terms, size
        else:
            low, low_size, best = n_terms, size, model
    return best


class _Compactor:
    def __init__(self, full: TextModel | MultiLabelModel) -> None:
        self._full = full
        if isinstance(full, MultiLabelModel):
            statistics, self._analysis, term_scales = full.counted.pruned, full.analysis, None
            self._weights, self._bias = full.log_odds
        else:
            form = _finite_form(full)
            statistics, self._analysis, term_scales = full.pruned, full.scoring_analysis, form.term_scales
            self._weights, self._bias = _relative(form.weights), form.bias
        scales = value_scales(self._analysis, statistics, term_scales)
        self._scales = np.ones(len(full.terms)) if scales is None else scales
        self._presence = _presence(statistics)
        self._values = self._scales  # of each term, in a row that has it
        if self._analysis.weighting == "count":
            self._values = self._scales * statistics.occurrences / np.maximum(statistics.document_counts, 1)
        self._gains = self._weights.seen - self._weights.unseen_at_pairs()
        uses = (self._presence * self._values)[self._weights.pairs.words]
        squares = (uses * self._gains**2).sum()
        self._typical = float(np.sqrt(squares / uses.sum())) if squares else 1.0

    @cached
    def _effects(self) -> np.ndarray:
        """How far each term moves the scores of a row that has it."""
        pairs, seen, class_term, feature_term = self._weights
        squares = (class_term**2).sum() + feature_term * (
            2 * class_term.sum() + pairs.n_classes * feature_term
        )
        squares += pairs.sum_by_word(seen**2 - (seen - self._gains) ** 2)
        if not self._full.is_multi_label:  # only differences count; `_relative` left no other mean
            squares -= pairs.sum_by_word(self._gains) ** 2 / pairs.n_classes
        return self._values * np.sqrt(np.maximum(squares, 0))

    @cached
    def _ranking(self) -> np.ndarray:
        """By the squared change in scores that losing a term would make, for the room that it takes."""
        room = 1 + self._weights.pairs.sum_by_word(np.abs(self._gains) > STEPS[0] * self._typical / 2)
        return np.argsort(-self._presence * self._effects**2 / room, kind="stable")

    def model(self, n_terms: int, step: float) -> Compact:
        full = self._full
        is_kept = np.ones(len(full.terms), bool)
        if n_terms < len(is_kept):
            is_kept[self._ranking[n_terms:]] = False
        pairs, seen, class_term, feature_term = self._weights
        kept = select_words(replace(pairs, values=seen), is_kept)
        weights = LinearWeights(kept, kept.values, class_term, feature_term[is_kept])
        scales = self._scales[is_kept]
        if self._analysis.weighting == "tfidf":  # a row of fewer terms has larger values at unit length
            scales *= np.sqrt(_share(self._presence, is_kept))
        table = CompactTable.of(
            full.terms.take(np.flatnonzero(is_kept)), weights, scales, step * self._typical
        )
        bias = self._bias
        if isinstance(full, TextModel) and full.estimation.model == "bernoulli":
            bias = bias + self._mean_score(~is_kept)  # its bias counts the dropped terms as always absent
        common = self._analysis, full.classes, full.class_count, table, bias, full.n_documents, len(is_kept)
        if isinstance(full, TextModel):
            return CompactModel(*common, self._temperature(full.decider.form.link.temperature, is_kept))
        return CompactMultiLabelModel(
            *common,
            full.tuned_threshold,
            full.given_threshold,
            full.columns,
            full.keeps_best,
            full.needs_terms,
        )

    def _temperature(self, full: Temperature | None, is_kept: np.ndarray) -> Temperature | None:
        """Rows are shorter, and scores smaller. Evidence is lost too, so those are only half restored."""
        if full is None or is_kept.all():
            return full
        length, size = _share(self._presence, is_kept), _share(self._presence * self._effects, is_kept)
        return replace(full, scale=full.scale * length**-full.power * size**0.5)

    def _mean_score(self, is_chosen: np.ndarray) -> np.ndarray:
        """What these terms add to each class in an average document, under binary weighting."""
        pairs, chances = self._weights.pairs, is_chosen * self._presence / max(self._full.n_documents, 1)
        return chances.sum() * self._weights.class_term + pairs.sum_by_class(
            chances[pairs.words] * self._gains
        )


def _share(amounts: np.ndarray, is_kept: np.ndarray) -> float:
    kept = amounts[is_kept].sum()
    return float(kept / amounts.sum()) if kept else 1.0


def _finite_form(model: TextModel) -> LinearForm:
    form = model.decider.form
    if not isinstance(form, LinearForm):
        raise ValueError(
            "Cannot compact a model with `rule='bayes'`: it scores from the counts themselves, and has no "
            "weights. Set `rule='mean'` first."
        )
    if form.required is not None or not form.weights.is_finite():
        estimation = model.estimation
        raise ValueError(
            f"Cannot compact a model with infinite weights, which cannot be rounded. "
            f"`rule={estimation.rule!r}` with {estimation.smoothing!r:.60} leaves some terms no chance in "
            "some classes. Smooth it more."
        )
    return form


def _relative(weights: LinearWeights) -> LinearWeights:
    """Less what all classes share, which a softmax ignores. That leaves more weights near 0."""
    pairs, gains = weights.pairs, weights.seen - weights.unseen_at_pairs()
    is_full = (np.diff(pairs.indptr) == pairs.n_classes)[pairs.words]
    rows = gains[is_full].reshape(-1, pairs.n_classes)
    gains[is_full] = (rows - np.sort(rows)[:, (pairs.n_classes - 1) // 2, None]).ravel()
    class_term = weights.class_term - weights.class_term.mean()
    return LinearWeights(pairs, gains + class_term[pairs.classes], class_term, np.zeros(pairs.n_words))


def _presence(statistics: TextStatistics) -> np.ndarray:
    """How many of as many new documents would have each term. Rare terms were lucky to be seen."""
    counts = np.maximum(statistics.document_counts, 1)
    return counts - min(float(np.mean(counts == 1)), MOST_DISCOUNT)

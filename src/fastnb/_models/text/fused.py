"""Decides whether and when a model of text finds its labels with a `FusedScorer`, and builds one."""

import numpy as np

from fastnb._base.immutable import cached
from fastnb._models.text.statistics import TextStatistics
from fastnb._native.scoring.fused_scorer import MAX_TERM_BYTES, FusedScorer, slot_size
from fastnb._scoring.decider import Rows
from fastnb._scoring.forms import Form, LinearForm
from fastnb._scoring.scorers import is_sparse
from fastnb._text.analysis import Analysis
from fastnb._text.rows import TextRows

CHARACTERS_PER_TERM = 64  # scoring this much text with the table saves the time that it takes to build
MIN_CLASSES = 5  # the 16-bit weights of fewer take too little memory for a useful table
MAX_LONG_SHARE = 0.05  # of the words of the training text, those too long for the table
MAX_PRIORITY = 255


class FusedScorerBuilder:
    """Builds a model's `FusedScorer` once the model has been given enough text to repay it."""

    def __init__(self, form: LinearForm, statistics: TextStatistics) -> None:
        self._form, self._statistics = form, statistics
        self._characters_left = CHARACTERS_PER_TERM * len(statistics.terms)

    def is_due(self, rows: Rows) -> bool:
        """Count these rows as scored, and return whether `scorer` should score them."""
        if not isinstance(rows, TextRows):
            return False
        self._characters_left -= rows.total_length
        return self._characters_left < 0 and self._suits_table

    @cached
    def scorer(self) -> FusedScorer:
        """The scorer, in whose table the terms of the most documents have priority."""
        terms, form = self._statistics.terms, self._form
        priorities = np.minimum(self._statistics.document_counts, MAX_PRIORITY).astype(np.uint8)
        n_slots = count_slots(len(form.bias), len(terms))
        return FusedScorer(form.weights, form.bias, terms.text, terms.offsets, priorities, n_slots)

    @cached
    def _suits_table(self) -> bool:
        """Whether the weights are finite, and nearly all words are short enough for the table."""
        terms, occurrences = self._statistics.terms, self._statistics.occurrences
        n_long = occurrences[np.diff(terms.offsets) > MAX_TERM_BYTES].sum()
        is_mostly_short = len(terms.text) > 0 and n_long <= MAX_LONG_SHARE * occurrences.sum()
        return bool(is_mostly_short) and self._form.weights.is_finite()


def plan_fused_scorer(
    form: Form, analysis: Analysis, statistics: TextStatistics
) -> FusedScorerBuilder | None:
    """Return a builder if the scores are a plain sum of dense weights over words, and the classes fit."""
    if not isinstance(form, LinearForm) or form.term_scales is not None or form.required is not None:
        return None
    if (analysis.analyzer, analysis.ngram_range, analysis.weighting) != ("word", (1, 1), "count"):
        return None
    n_classes, n_terms = len(form.bias), len(statistics.terms)
    if count_slots(n_classes, n_terms) == 0 or is_sparse(n_classes * n_terms, len(form.weights.seen)):
        return None
    return FusedScorerBuilder(form, statistics)


def count_slots(n_classes: int, n_terms: int) -> int:
    """Return how many slots fit in the memory of the `NarrowScorer` that they replace, or 0 for no table."""
    if n_classes < MIN_CLASSES or slot_size(n_classes) == 0:
        return 0
    return n_terms if n_classes > 16 else n_terms // 2

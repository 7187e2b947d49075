"""Documents learnt or forgotten a few at a time, and not yet merged into the statistics.

An overlay takes only whole counts. Their sums are exact in any order, so it does not matter when they are
merged, and whatever an overlay declines is done on the merged statistics with the same result.
"""

from collections.abc import Sized
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from fastnb._base.counts import Counts
from fastnb._base.labels import Labels
from fastnb._models.text.counting import count_texts
from fastnb._models.text.statistics import TextStatistics
from fastnb._native.text.documents import Documents
from fastnb._native.text.live_counts import LiveCounts
from fastnb._native.text.tokenizer import Tokenizer
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms

MAX_BATCH_TEXTS, MAX_BATCH_CHARACTERS = 32, 1 << 18  # the most in one call
MAX_WEIGHT, MAX_TOTAL = 2**20, 2**52  # a call then adds under 2^44, and float64 is exact up to 2^53
# The cost of a merge grows with the model, so an overlay may grow with it too, from these sizes up.
BASE_DOCUMENTS, BASE_CHARACTERS, BASE_TERMS = 256, 1 << 18, 1 << 15
PAIRS_PER_DOCUMENT, CHARACTERS_PER_PAIR, PAIRS_PER_TERM = 64, 16, 4


def as_small_batch(texts: object) -> list[str] | None:
    """Return the texts as a list if they are a short list or column of str, and otherwise None."""
    if getattr(texts, "ndim", None) == 1 and isinstance(texts, Sized) and hasattr(texts, "tolist"):
        texts = texts.tolist() if len(texts) <= MAX_BATCH_TEXTS else None
    if not (type(texts) is list or type(texts) is tuple):
        return None
    if not (0 < len(texts) <= MAX_BATCH_TEXTS and all(isinstance(text, str) for text in texts)):
        return None
    return list(texts) if sum(map(len, texts)) <= MAX_BATCH_CHARACTERS else None


def has_integer_counts(statistics: TextStatistics) -> bool:
    """Tell whether all counts are exact whole numbers, so that their sums do not depend on order."""
    by_class = statistics.by_class
    return bool(
        by_class.rounding is None
        and statistics.max_undercount == 0
        and statistics.n_documents < MAX_TOTAL
        and by_class.counts.values.all()  # only a hand-made file fails this or the next
        and np.diff(by_class.counts.indptr).all()
        and all(
            np.array_equal(counts, np.floor(counts)) and counts.max(initial=0) < MAX_TOTAL
            for counts in (by_class.class_count, by_class.counts.values)
        )
    )


class DocumentUpdate(NamedTuple):
    """One document that is learnt or forgotten."""

    text: str
    label: int  # the class's index
    weight: float  # negative to forget


# A linked list holds the last update and those before it, or is empty.
LinkedUpdates: TypeAlias = "tuple[DocumentUpdate, LinkedUpdates] | tuple[()]"


class Overlay(NamedTuple):
    """Recent updates on top of base statistics. Only `live`, which successive overlays share, is mutable."""

    base: TextStatistics
    live: LiveCounts
    n_changes: int
    changes: LinkedUpdates
    n_characters: int
    n_documents: int
    class_count: np.ndarray
    class_totals: np.ndarray
    n_terms: int
    n_pairs: int

    @classmethod
    def from_statistics(cls, base: TextStatistics) -> Self:
        """Return an overlay with no updates on these statistics."""
        by_class = base.by_class
        live = LiveCounts(base, _max_changes(base) + MAX_BATCH_TEXTS)
        totals = by_class.class_count, by_class.counts.class_totals
        return cls(base, live, 0, (), 0, base.n_documents, *totals, live.n_terms, live.n_pairs)

    def has_capacity(self) -> bool:
        """Tell whether this overlay is the latest, and small enough to take another update."""
        return (
            self.live.version == self.n_changes < _max_changes(self.base)
            and self.n_characters < BASE_CHARACTERS + self.n_pairs * CHARACTERS_PER_PAIR
            and self.live.n_met < BASE_TERMS + self.n_pairs // PAIRS_PER_TERM
        )

    def with_changes(self, analysis: Analysis, changes: list[DocumentUpdate]) -> Self | None:
        """Return the overlay with more documents learnt or forgotten.

        Return None if a class would be emptied, a sum would be inexact, or a document was never learnt.
        """
        class_count, class_totals = self.class_count.copy(), self.class_totals.copy()
        live, version, linked = self.live, self.n_changes, self.changes
        n_characters, n_documents, is_binary = (
            self.n_characters,
            self.n_documents,
            analysis.weighting == "binary",
        )
        for change in changes:
            text, label, weight = change
            class_count[label] = n_in_class = class_count.item(label) + weight
            (document,) = analysis.batches([text])
            gain = live.change(version, analysis.new_tokenizer(), document, label, weight, is_binary)
            if gain is None or not 0 < n_in_class < MAX_TOTAL:
                return None
            class_totals[label] += gain
            version, linked = version + 1, (change, linked)
            n_characters, n_documents = n_characters + len(text), n_documents + (1 if weight > 0 else -1)
        sizes = live.n_terms, live.n_pairs
        if live.version != version or class_totals.sum() >= MAX_TOTAL:
            return None
        return type(self)(
            self.base, live, version, linked, n_characters, n_documents, class_count, class_totals, *sizes
        )

    def count_terms_of(self, tokenizer: Tokenizer, documents: Documents) -> tuple[Terms, Counts] | None:
        """Return the documents' known terms and their counts by class, or None if the overlay is outdated."""
        arrays = self.live.select_counts(self.n_changes, tokenizer, documents)
        if arrays is None:
            return None
        dtypes = np.uint8, np.int64, np.int64, np.int32, np.float64
        text, offsets, indptr, classes, values = map(np.frombuffer, arrays, dtypes)
        return Terms(text, offsets), Counts(indptr, classes, values, len(self.class_count))

    def merged_statistics(self, analysis: Analysis) -> TextStatistics:
        """Return the base statistics with all updates counted in."""
        learnt: list[DocumentUpdate] = []
        forgotten: list[DocumentUpdate] = []
        linked = self.changes
        while linked:
            change, linked = linked
            (learnt if change.weight > 0 else forgotten).append(change)
        statistics = self.base + self._count_updates(analysis, learnt) if learnt else self.base
        return statistics - self._count_updates(analysis, forgotten) if forgotten else statistics

    def _count_updates(self, analysis: Analysis, changes: list[DocumentUpdate]) -> TextStatistics:
        """Count the terms of the updates' documents by class, with positive weights."""
        texts, places, weights = zip(*changes, strict=True)
        labels = Labels(self.base.by_class.classes, np.array(places, np.int32))
        return count_texts(analysis, texts, labels, np.abs(weights), 1)


def _max_changes(base: TextStatistics) -> int:
    """Return how many updates an overlay on these statistics may hold."""
    return BASE_DOCUMENTS + len(base.by_class.counts.values) // PAIRS_PER_DOCUMENT

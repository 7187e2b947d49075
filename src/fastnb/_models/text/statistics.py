"""All that training keeps of a corpus: its terms, and their counts by class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastnb._base.checks import check_number
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.counts import Counts, select_words
from fastnb._base.labels import Labels
from fastnb._base.stored import Stored, check_array, require
from fastnb._base.threads import split_by_cost
from fastnb._models.counts.statistics import NEVER_LEARNT, CountStatistics
from fastnb._models.text.term_weights import inverse_document_frequency
from fastnb._native.matrix.sparse import add_by_ids
from fastnb._text.terms import Terms

SPREAD_AT_ONCE = 1 << 18  # (term, label) pairs
ROUNDING = 1e-10  # the relative error allowed in a weighted sum


@dataclass(frozen=True, eq=False)
class CorpusTotals(Stored):
    """Sums over all the documents. Where one may have several labels, the classes' sums do not give them."""

    term_totals: np.ndarray  # each term's weighted count
    weight: float  # of all the documents
    unlabelled_weight: float  # of those that have no label

    def after_subtraction(self, before: Self, by_label: CountStatistics) -> Self:
        """Zero what a subtraction has left of rounding errors, or raise if a label exceeds the totals."""
        table, slack, term_slack = by_label.counts, ROUNDING * before.weight, ROUNDING * before.term_totals
        if (
            np.any(table.values > (self.term_totals + term_slack).take(table.words))
            or self.unlabelled_weight < -slack
            or by_label.class_count.max(initial=0) > self.weight - self.unlabelled_weight + slack
        ):
            raise ValueError(NEVER_LEARNT)
        weights = (own if own > slack else 0.0 for own in (self.weight, self.unlabelled_weight))
        return type(self)(np.maximum(self.term_totals, 0), *weights)

    def check_stored(self) -> None:
        check_array(self.term_totals, np.float64, (len(self.term_totals),), "totals of terms")
        check_number("weight", self.weight, 0)
        check_number("unlabelled_weight", self.unlabelled_weight, 0)


@dataclass(frozen=True, eq=False)
class TextStatistics(Stored):
    """A corpus's terms and their counts.

    The terms are in code-point order, so equal corpora give equal arrays however they were split.
    """

    terms: Terms
    occurrences: np.ndarray  # int64, of each term, unweighted
    document_counts: np.ndarray  # int64, the documents that contain each term, unweighted
    n_documents: int
    by_class: CountStatistics
    # Above 0 if a memory budget has dropped terms. A term, present or not, lacks at most this many
    # occurrences, less its item in `charges` (int64): the part that arose in droppings that it survived.
    max_undercount: int = 0
    charges: np.ndarray | None = None
    totals: CorpusTotals | None = None  # only if documents have sets of labels

    def __add__(self, other: Self) -> Self:
        terms, own_ids, other_ids = self.terms.union(other.terms)

        def add_aligned(own: np.ndarray, others: np.ndarray) -> np.ndarray:
            return add_by_ids(own, own_ids, others, other_ids)

        max_undercount, totals = self.max_undercount + other.max_undercount, None
        if (left := self.totals) and (right := other.totals):
            term_totals = np.append(left.term_totals, 0)[own_ids] + np.append(right.term_totals, 0)[other_ids]
            weights = left.weight + right.weight, left.unlabelled_weight + right.unlabelled_weight
            totals = CorpusTotals(term_totals, *weights)
        return type(self)(
            terms,
            add_aligned(self.occurrences, other.occurrences),
            add_aligned(self.document_counts, other.document_counts),
            self.n_documents + other.n_documents,
            self.by_class.add_aligned(own_ids, other.by_class, other_ids),
            max_undercount,
            add_aligned(self._charges(), other._charges()) if max_undercount else None,
            totals,
        )

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the statistics under the new classes, with those of joined classes added."""
        return replace(self, by_class=self.by_class.relabel(mapping))

    def spread_over_labels(self, sets: Labels) -> Self:
        """Return counts by label, from counts whose classes are the numbers of these sets of labels."""
        table, weights, width = self.by_class.counts, self.by_class.class_count, max(len(sets.classes), 1)

        def spread_block(words: slice) -> tuple[np.ndarray, np.ndarray]:
            """Return these words' cells, as word x width + label, and their counts."""
            starts = table.indptr[words.start : words.stop + 1]
            rows = np.repeat(np.arange(words.start, words.stop) * width, np.diff(starts))
            members = sets.take(table.classes[starts[0] : starts[-1]])
            owners = members.rows
            cells, places = np.unique(rows[owners] + members.codes, return_inverse=True)
            return cells, np.bincount(places, table.values[starts[0] : starts[-1]][owners]).astype(float)

        blocks = split_by_cost(
            np.diff(table.indptr), SPREAD_AT_ONCE // (1 + len(sets.codes) // (sets.n_rows or 1))
        )
        cells, values = map(
            np.concatenate, zip((np.zeros(0, int), np.zeros(0)), *map(spread_block, blocks), strict=True)
        )
        indptr = np.searchsorted(cells, np.arange(table.n_words + 1) * width)
        by_label = Counts(indptr, (cells % width).astype(np.int32), values, len(sets.classes))
        return replace(
            self,
            by_class=CountStatistics(sets.classes, sets.class_count(weights), by_label),
            totals=CorpusTotals(
                table.word_totals, float(weights.sum()), float(weights[sets.sizes == 0].sum())
            ),
        )

    @property
    def idf(self) -> np.ndarray:
        return inverse_document_frequency(self.document_counts, self.n_documents)

    def _charges(self) -> np.ndarray:
        """Return `charges`, with zeros where no term was ever dropped."""
        return np.zeros(len(self.terms), np.int64) if self.charges is None else self.charges

    def times(self, weight: float | np.ndarray) -> Self:
        """Return the statistics with the sample weights multiplied by a number, or by one for each class."""
        by_class = self.by_class
        by_entry = weight[by_class.counts.classes] if isinstance(weight, np.ndarray) else weight
        counts = replace(by_class.counts, values=by_class.counts.values * by_entry)
        return replace(
            self, by_class=CountStatistics(by_class.classes, by_class.class_count * weight, counts)
        )

    def _negate(self) -> Self:
        by_class = self.times(-1).by_class
        totals = self.totals and CorpusTotals(
            -self.totals.term_totals, -self.totals.weight, -self.totals.unlabelled_weight
        )
        return type(self)(
            self.terms, -self.occurrences, -self.document_counts, -self.n_documents, by_class, totals=totals
        )

    def __sub__(self, other: Self) -> Self:
        """Return the statistics as if `other` had never been added, without the terms and classes that it
        brought.
        """
        rest = self + other._negate()
        if len(rest.terms) > len(self.terms) or len(rest.by_class.classes) > len(self.by_class.classes):
            raise ValueError(NEVER_LEARNT)
        remaining = rest.by_class.after_subtraction(self.by_class)
        in_use, has_weight = np.diff(remaining.counts.indptr) > 0, bool(remaining.class_count.any())
        if rest.totals and self.totals:  # documents with no label also keep terms in use
            totals = rest.totals.after_subtraction(self.totals, remaining)
            rest, has_weight = replace(rest, totals=totals), totals.weight > 0
            in_use |= rest.document_counts > 0
        if (
            np.any(rest.document_counts < in_use)
            or np.any(rest.occurrences < rest.document_counts)
            or np.any(rest.occurrences[~in_use])
            or rest.document_counts.max(initial=0) > rest.n_documents
            or (rest.n_documents == 0) == has_weight
        ):
            raise ValueError(NEVER_LEARNT)
        return replace(rest, by_class=remaining).select(in_use)

    def subtract_approximately(self, other: Self) -> Self:
        """Subtract `other` from statistics that have dropped terms, with counts that stop at 0."""
        rest = self + other._negate()
        table = rest.by_class.counts
        floored = replace(rest.by_class, counts=replace(table, values=np.maximum(table.values, 0)))
        ceiling = np.broadcast_to(self.by_class.counts.values.max(initial=0), table.values.shape)
        remaining = floored.after_subtraction(replace(self.by_class, counts=replace(table, values=ceiling)))
        in_use = (np.diff(remaining.counts.indptr) > 0) & (rest.document_counts > 0) & (rest.occurrences > 0)
        return replace(rest, by_class=remaining).select(in_use)

    def select(self, chosen: np.ndarray) -> Self:
        """Return only the terms for which `chosen` is true."""
        if chosen.all():
            return self
        by_class = self.by_class
        return type(self)(
            self.terms.take(np.flatnonzero(chosen)),
            self.occurrences[chosen],
            self.document_counts[chosen],
            self.n_documents,
            replace(by_class, counts=select_words(by_class.counts, chosen)),
            self.max_undercount,
            None if self.charges is None else self.charges[chosen],
            self.totals and replace(self.totals, term_totals=self.totals.term_totals[chosen]),
        )

    def check_stored(self) -> None:
        require(type(self.terms) is Terms and type(self.by_class) is CountStatistics, "statistics")
        n_terms = len(self.terms)
        require(self.by_class.counts.n_words == n_terms, "number of terms")
        require(type(self.n_documents) is int and 0 <= self.n_documents < 2**63, "number of documents")
        check_array(self.occurrences, np.int64, (n_terms,), "occurrences")
        check_array(self.document_counts, np.int64, (n_terms,), "document counts", low=1)
        require(self.document_counts.max(initial=0) <= self.n_documents, "document counts")
        require(isinstance(self.totals, CorpusTotals | None), "totals")
        require(self.totals is None or len(self.totals.term_totals) == n_terms, "totals of terms")
        undercount, charges = self.max_undercount, self.charges
        require(type(undercount) is int and 0 <= undercount < 2**63, "undercount")
        if charges is not None:
            check_array(charges, np.int64, (n_terms,), "charges")
            require(np.all(charges <= np.minimum(self.occurrences, undercount)), "charges")

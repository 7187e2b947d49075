"""The table that holds the default model's counts and SVM weights, with a row for each term."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastnb._base.immutable import Immutable, cached
from fastnb._base.stored import check_array, check_offsets, require
from fastnb._base.threads import run_tasks, split_evenly, thread_count
from fastnb._native.nbsvm.cells import TableSum
from fastnb._native.nbsvm.keys import KeyIndex, hash_terms
from fastnb._native.text.terms import sorted_order
from fastnb._text.terms import Terms

LABEL, DOCUMENTS, MASS, WEIGHT = range(4)  # the columns of `cells`, which cells.pxd describes
NEVER = 2**31 - 1  # a document count that no term reaches
TERMS_AT_ONCE = 1 << 16  # that a thread takes

# Is given terms and the number of documents that have each, and returns a mask of those to keep.
TermChoice = Callable[[Terms, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class TermTable(Immutable):
    """A sparse table of terms x classes. Term t has `cells[indptr[t]:indptr[t + 1]]`, in order of class.

    The order of the terms differs from one process to the next, so no result may depend on it.
    """

    terms: Terms
    document_counts: np.ndarray  # int32; 0 marks a term that has been forgotten
    indptr: np.ndarray  # int64
    cells: np.ndarray  # int32, cells x 4

    def __len__(self) -> int:
        return len(self.document_counts)

    @cached
    def keys(self) -> np.ndarray:
        """The hash of each term, by which it is found."""
        return hash_terms(self.terms.text, self.terms.offsets)

    @cached
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @property
    def cell_terms(self) -> np.ndarray:
        """The row that each cell is in."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.indptr))

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return the row of each of these distinct keys, or -1 for one that the table lacks."""
        if len(self) < TERMS_AT_ONCE or vars(self).get("_was_searched"):
            return self.index.find(keys)
        # One scan costs less than an index, in time and memory, and a process may predict only once.
        vars(self)["_was_searched"] = True
        rows, places = np.full(len(keys), -1, np.int32), KeyIndex(keys).find(self.keys)
        rows[places[places >= 0]] = np.flatnonzero(places >= 0)
        return rows

    def with_keys(self, keys: np.ndarray) -> Self:
        """Return this table, after noting the keys of its terms so that they need not be computed."""
        vars(self)["keys"] = keys
        return self

    def take(self, rows: np.ndarray, n_jobs: int | None = 1) -> Self:
        """Return a table of these rows, in the order given."""
        rows = rows.astype(np.int32, copy=False)
        counts = self.document_counts.take(rows)
        cells = _sum_rows(self, rows, EMPTY, np.full(len(rows), -1, np.int32), n_jobs=n_jobs)
        return type(self)(self.terms.take(rows), counts, *cells).with_keys(self.keys.take(rows))

    def sort_terms(self) -> Self:
        """Return the table with its terms in code-point order."""
        return self.take(sorted_order(self.terms.text, self.terms.offsets), None)

    def renumber_classes(self, places: np.ndarray) -> Self:
        """Return the table with class c as `places[c]`. These must rise, but -1 drops a class."""
        if np.array_equal(places, np.arange(len(places))):
            return self
        cells = self.cells.copy()
        cells[:, LABEL] = places.take(cells[:, LABEL])
        table = replace(self, cells=cells).with_keys(self.keys)
        return table if places.min() >= 0 else table.select_cells(cells[:, LABEL] >= 0)

    def select_cells(self, is_kept: np.ndarray) -> Self:
        """Return the same terms with only these cells."""
        kept = np.flatnonzero(is_kept)
        indptr, cells = kept.searchsorted(self.indptr), self.cells.take(kept, axis=0)
        return replace(self, indptr=indptr, cells=cells).with_keys(self.keys)

    def add(
        self,
        other: "TermTable",
        sign: int = 1,
        *,
        choose: TermChoice | None = None,
        full_from: int = NEVER,
        n_classes: int = 0,
        n_jobs: int | None = 1,
    ) -> Self:
        """Return this table plus `sign` times the other's counts, which stop at 0. SVM weights are added.

        A term that is then in at least `full_from` documents gets a cell for each of the `n_classes`.
        """
        terms, keys, own_rows, other_rows = self._align_terms(other, sign > 0)
        counts = np.zeros(len(keys), np.int64)
        counts[: len(self)] = self.document_counts
        counts += sign * np.append(other.document_counts, np.int32(0)).take(other_rows)
        counts = counts.clip(0, NEVER - 1).astype(np.int32)
        if choose is not None and not (is_kept := choose(terms, counts)).all():
            kept = np.flatnonzero(is_kept)
            terms = terms.take(kept)
            keys, counts, own_rows, other_rows = (a.take(kept) for a in (keys, counts, own_rows, other_rows))
        cells = _sum_rows(self, own_rows, other, other_rows, sign, counts >= full_from, n_classes, n_jobs)
        return type(self)(terms, counts, *cells).with_keys(keys)

    def replace_rows(self, newer: "TermTable", n_jobs: int | None = 1) -> Self:
        """Return the rows of `newer`, and this table's rows for the terms that it lacks."""
        terms, keys, own_rows, newer_rows = self._align_terms(newer, True)
        is_replaced = newer_rows >= 0
        own_rows[is_replaced] = -1
        counts = np.empty(len(keys), np.int32)
        counts[: len(self)] = self.document_counts
        counts[is_replaced] = newer.document_counts.take(newer_rows[is_replaced])
        cells = _sum_rows(self, own_rows, newer, newer_rows, n_jobs=n_jobs)
        return type(self)(terms, counts, *cells).with_keys(keys)

    def _align_terms(
        self, other: "TermTable", takes_new: bool
    ) -> tuple[Terms, np.ndarray, np.ndarray, np.ndarray]:
        """Return these terms and any new ones after them, their keys, and their rows in each table or -1."""
        own_rows, other_rows = np.arange(len(self), dtype=np.int32), other.index.find(self.keys)
        is_new = np.full(len(other) + 1, takes_new)
        is_new[other_rows] = False
        new = np.flatnonzero(is_new[:-1]).astype(np.int32)
        if len(new) == 0:
            return self.terms, self.keys, own_rows, other_rows
        return (
            self.terms.concatenate(other.terms.take(new)),
            np.concatenate([self.keys, other.keys.take(new)]),
            np.concatenate([own_rows, np.full(len(new), -1, np.int32)]),
            np.concatenate([other_rows, new]),
        )

    def check_stored(self) -> None:
        require(type(self.terms) is Terms, "terms")
        check_array(self.document_counts, np.int32, (len(self.terms),), "document counts", low=1)
        check_array(self.cells, np.int32, (len(self.cells), 4), "cells", low=-NEVER)
        require(self.cells.flags.c_contiguous and len(self.indptr) == len(self) + 1, "table of terms")
        check_offsets(self.indptr, len(self.cells), "offsets of cells")
        require(all(self.cells[:, n].min(initial=0) >= 0 for n in (LABEL, DOCUMENTS, MASS)), "counts")
        may_follow = np.ones(len(self.cells) + 1, bool)
        np.greater(self.cells[1:, LABEL], self.cells[:-1, LABEL], out=may_follow[1:-1])
        may_follow[self.indptr] = True
        require(may_follow.all(), "order of cells")


EMPTY = TermTable(Terms.of([]), np.zeros(0, np.int32), np.zeros(1, np.int64), np.zeros((0, 4), np.int32))


def _sum_rows(
    left: TermTable,
    left_rows: np.ndarray,
    right: TermTable,
    right_rows: np.ndarray,
    sign: int = 1,
    is_full: np.ndarray | None = None,
    n_classes: int = 0,
    n_jobs: int | None = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `indptr` and cells that `TableSum` makes of these arguments."""
    is_full = np.zeros(len(left_rows), bool) if is_full is None else is_full
    total = TableSum(left, left_rows, right, right_rows, sign, is_full, n_classes)
    run_on_rows(total.count, len(left_rows), n_jobs)
    result = total.allocate()
    run_on_rows(total.fill, len(left_rows), n_jobs)
    return result


def run_on_rows(work: Callable[[int, int], object], n_rows: int, n_jobs: int | None) -> list[object]:
    """Call `work(start, stop)` on stretches of rows, in threads if there are many, and return the results."""
    if n_rows <= TERMS_AT_ONCE:
        return [work(0, n_rows)]
    stretches = split_evenly(n_rows, TERMS_AT_ONCE)
    return run_tasks(lambda _, rows: work(rows.start, rows.stop), stretches, thread_count(n_jobs))

"""Adds up tables of cells, and computes each cell's Naive Bayes weight and log-count ratio.

A table is in CSR form: term t has the cells from indptr[t] to indptr[t + 1], in order of class.
"""

cimport cython
from libc.math cimport fabsf, logf
from libc.stdint cimport INT32_MAX, int64_t, uint8_t

import numpy as np

UNITS_OF_MASS, UNITS_OF_WEIGHT = MASS_UNITS, WEIGHT_UNITS


cdef inline int32_t clamp(int64_t value, int64_t low) noexcept nogil:
    return <int32_t>min(max(value, low), LARGEST)


@cython.final
cdef class TableSum:
    """Row r of the result is row `left_rows[r]` of one table plus `sign` times `right_rows[r]` of another.

    A row number of -1 stands for an empty row. Counts stop at 0. A row that is marked in `is_full` gets a
    cell for each of the `n_classes`. Call `count` on all rows, then `allocate`, then `fill` on all rows.
    Threads may take different rows.
    """

    cdef object _owners
    cdef const int64_t[::1] _left_indptr, _right_indptr
    cdef const int32_t[::1] _left_rows, _right_rows
    cdef const uint8_t[::1] _is_full
    cdef const Cell* _left
    cdef const Cell* _right
    cdef Cell* _out
    cdef int64_t[::1] _indptr
    cdef int _sign, _n_classes

    def __init__(self, left, left_rows, right, right_rows, int sign, is_full, int n_classes):
        for table, rows in ((left, left_rows), (right, right_rows)):
            if len(rows) != len(is_full) or rows.max(initial=-1) >= len(table.indptr) - 1:
                raise ValueError("The row numbers do not fit the tables.")
        self._owners = [left.cells, right.cells]
        self._left_indptr, self._left, self._left_rows = left.indptr, as_cells(left.cells), left_rows
        self._right_indptr, self._right, self._right_rows = right.indptr, as_cells(right.cells), right_rows
        self._is_full, self._sign, self._n_classes = is_full.view(np.uint8), sign, n_classes
        self._indptr = np.zeros(len(is_full) + 1, np.int64)

    def count(self, Py_ssize_t start, Py_ssize_t stop):
        """Find the number of cells in each of these rows of the result."""
        cdef Py_ssize_t row
        with nogil:
            for row in range(start, stop):
                self._indptr[row + 1] = self._n_classes if self._is_full[row] else self.merge_row(row, NULL)

    def allocate(self):
        """Return the result's `indptr` and its cells, which `fill` then writes."""
        indptr = np.cumsum(self._indptr.base, out=self._indptr.base)
        cells = np.empty((indptr[len(indptr) - 1], 4), np.int32)
        self._owners.append(cells)
        self._out = <Cell*>as_cells(cells)
        return indptr, cells

    def fill(self, Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t row
        with nogil:
            for row in range(start, stop):
                if self._indptr[row] < self._indptr[row + 1]:
                    self.merge_row(row, self._out + self._indptr[row])

    cdef inline Py_ssize_t merge_row(self, Py_ssize_t row, Cell* out) noexcept nogil:
        """Return the number of cells in a row of the result, and write them unless `out` is NULL."""
        cdef int64_t left = 0, left_end = 0, right = 0, right_end = 0, size = 0
        cdef int32_t label, source = self._left_rows[row]
        cdef bint is_full = self._is_full[row]
        cdef Cell cell, other
        if source >= 0:
            left, left_end = self._left_indptr[source], self._left_indptr[source + 1]
        if (source := self._right_rows[row]) >= 0:
            right, right_end = self._right_indptr[source], self._right_indptr[source + 1]
        if right == right_end and (left_end - left == self._n_classes or not is_full):
            for size in range(left_end - left if out != NULL else 0):
                out[size] = self._left[left + size]
            return left_end - left
        while size < self._n_classes if is_full else (left < left_end or right < right_end):
            label = <int32_t>size if is_full else min(
                self._left[left].label if left < left_end else INT32_MAX,
                self._right[right].label if right < right_end else INT32_MAX,
            )
            cell = Cell(label, 0, 0, 0)
            if left < left_end and self._left[left].label == label:
                cell = self._left[left]
                left += 1
            if right < right_end and self._right[right].label == label:
                other = self._right[right]
                cell.documents = clamp(cell.documents + self._sign * <int64_t>other.documents, 0)
                cell.mass = clamp(cell.mass + self._sign * <int64_t>other.mass, 0) * (cell.documents > 0)
                cell.weight = clamp(cell.weight + <int64_t>other.weight, -LARGEST)
                right += 1
            if out != NULL:
                out[size] = cell
            size += 1
        return size


def compute_weights(cells, const float[::1] class_factors, float blend, float[::1] svm, float[::1] bayes):
    """Write each cell's SVM weight, and its Naive Bayes weight: blend x log(1 + mass x class factor)."""
    cdef const Cell* items = as_cells(cells)
    cdef Py_ssize_t i, size = len(cells)
    if svm.shape[0] != size or bayes.shape[0] != size:
        raise ValueError("There must be room for each cell.")
    with nogil:
        for i in range(size):
            svm[i] = <float>items[i].weight / WEIGHT_UNITS
            bayes[i] = blend * logf(1 + <float>items[i].mass * class_factors[items[i].label])


def compute_ratios(
    table, Py_ssize_t start, Py_ssize_t stop, const float[::1] class_factors, int32_t full_from,
    float damping, float[::1] ratios,
):
    """Write the absolute log-count ratio of the cells of terms `start` to `stop`, or 0 if one may not move.

    With n the cell's documents and df its term's, that is |log((n + 1/4) / (df - n + 1/4) x class factor)|,
    divided by 1 + damping x df. A cell may move if df >= `full_from`, or if n > 0 and df >= 2. Return how
    many may, and their sum in units of 2^-20, which is the same in any order.
    """
    cdef const int64_t[::1] indptr = table.indptr
    cdef const int32_t[::1] document_counts = table.document_counts
    cdef const Cell* cells = as_cells(table.cells)
    cdef int64_t term, i, n_moving = 0, total = 0
    cdef float own, every, ratio
    cdef bint may_move
    with nogil:
        for term in range(start, stop):
            every = <float>document_counts[term]
            for i in range(indptr[term], indptr[term + 1]):
                own = <float>cells[i].documents
                may_move = (document_counts[term] >= full_from) | ((own > 0) & (every >= 2))
                ratio = (own + <float>0.25) / (max(every - own, 0) + <float>0.25)
                ratio = fabsf(logf(ratio * class_factors[cells[i].label])) * may_move
                n_moving += may_move
                total += <int64_t>(ratio * (1 << 20))
                ratios[i] = ratio / (1 + damping * every)
    return n_moving, total

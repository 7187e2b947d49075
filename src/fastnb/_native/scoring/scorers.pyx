"""The scorers' base classes, the dense linear scorer, and scorers that wrap another.

A linear score is bias + sum of value * weight. Scorers do not change once built, so threads may share them.
"""

from libc.math cimport INFINITY, pow
from libc.stdint cimport uint16_t
from libc.string cimport memset

from fastnb._native.matrix.readers cimport CsrArrays, find_count_arrays, has_valid_offsets
from fastnb._native.rows cimport RowReader
from fastnb._native.simd cimport add_rows, use_avx2

import numpy as np


cdef extern from "scoring/csr_scores.h" nogil:
    enum: CSR_COLUMNS "FNB_CSR_COLUMNS"
    bint add_csr_weights "fnb_add_csr_weights"(
        bint avx2, const CsrArrays* arrays, int64_t start, int64_t stop, const double* table,
        const uint16_t* places, int64_t width, double* out)
    void add_shared_rows "fnb_add_shared_rows"(
        bint avx2, const double* table, const uint16_t* places, int64_t width, const int32_t* ids,
        const double* values, int64_t count, double* out)

MOST_SHARED_COLUMNS = CSR_COLUMNS // 4 * 4  # the widest table whose features can share rows


cdef Py_ssize_t argmax(const double* scores, Py_ssize_t size) noexcept nogil:
    """Return the index of the first highest score, or -1 if every class is impossible."""
    cdef Py_ssize_t c, k, best = -1
    cdef double highest = -INFINITY
    cdef double[8] lanes
    if size < 64:
        for c in range(size):
            best = c if scores[c] > highest else best
            highest = scores[c] if scores[c] > highest else highest
        return best
    # Eight running maxima can be updated in parallel. The last eight scores may be read twice.
    for k in range(8):
        lanes[k] = scores[size - 8 + k] if scores[size - 8 + k] > highest else highest
    for c in range(size // 8):
        for k in range(8):
            lanes[k] = scores[8 * c + k] if scores[8 * c + k] > lanes[k] else lanes[k]
    for k in range(8):
        highest = max(highest, lanes[k])
    if highest == -INFINITY:
        return -1
    best = 0
    while scores[best] != highest:
        best += 1
    return best


cdef aligned_table(Py_ssize_t n_rows, Py_ssize_t width, dtype):
    """Return an uninitialised 2-D array that starts on a cache line.

    Vector loads may read 64 bytes past its end.
    """
    size = n_rows * width * dtype.itemsize
    memory = np.empty(size + 128, np.uint8)
    skip = -memory.ctypes.data % 64
    return memory[skip:skip + size].view(dtype).reshape(n_rows, width)


cdef class Scorer:
    """The base class of objects that give a row a score in each class."""

    def __init__(self, Py_ssize_t n_classes, Py_ssize_t n_features):
        self.n_classes = n_classes
        self.n_features = n_features
        self.width = (n_classes + 3) // 4 * 4

    cdef void score(self, const Row* row, double* scores) noexcept nogil:
        """Write the row's score in each class to `scores`. Subclasses implement this."""
        pass

    cdef Py_ssize_t certain_best(self, const Row* row, double* scores) noexcept nogil:
        """Return the best class by a fast approximation, or -1 if that cannot be certain of it.

        An id may occur more than once in the row.
        """
        return -1

    def score_in_place(self, RowReader reader, Py_ssize_t start, double[:, ::1] out):
        """Score the rows from `start` on without copying them, as far as this scorer and reader allow.

        Return how many rows of `out` were written. The caller checks that the rows fit the scorer.
        """
        return 0

    def classify_in_place(self, RowReader reader, Py_ssize_t start, int64_t[::1] out):
        """Write the best class of the rows from `start` on without copying them, or -1 where it is uncertain.

        Return how many items of `out` were written. The caller checks that the rows fit the scorer.
        """
        return 0


cdef class LinearScorer(Scorer):
    """A scorer that reads `LinearWeights` directly, and builds a feature's dense weights at each use."""

    def __init__(self, weights, bias):
        super().__init__(len(weights.class_term), len(weights.feature_term))
        self._indptr = weights.pairs.indptr
        self._classes = weights.pairs.classes
        self._seen = weights.seen
        self._class_term = weights.class_term
        self._feature_term = weights.feature_term
        self._bias = bias

    cdef void write_weights(self, Py_ssize_t feature, double* weights) noexcept nogil:
        """Write one feature's weight in every class to `weights`."""
        cdef const double* class_term = &self._class_term[0]
        cdef double feature_term = self._feature_term[feature]
        cdef Py_ssize_t c, pair
        for c in range(self.n_classes):
            weights[c] = class_term[c] + feature_term
        for pair in range(self._indptr[feature], self._indptr[feature + 1]):
            weights[self._classes[pair]] = self._seen[pair]

    cdef void add_bias(self, double* scores) noexcept nogil:
        """Add each class's bias to its score."""
        cdef Py_ssize_t c
        for c in range(self.n_classes):
            scores[c] += self._bias[c]

    cdef void score(self, const Row* row, double* scores) noexcept nogil:
        """Write bias + sum of value * weight for each class to `scores`."""
        cdef double* weights = scores + self.width
        cdef Py_ssize_t i, c
        memset(scores, 0, self.n_classes * sizeof(double))
        for i in range(row.size):
            self.write_weights(row.ids[i], weights)
            for c in range(self.n_classes):
                scores[c] += row.values[i] * weights[c]
        self.add_bias(scores)


cdef class DenseScorer(LinearScorer):
    """A linear scorer with a dense features x classes table. Call `fill` on all `n_rows` before use.

    Given the result of `find_distinct_features`, the table has one row for all features of the same weights.
    The scores are the same, and more of the table stays in the CPU's cache.
    """

    cdef readonly Py_ssize_t n_rows
    cdef double[:, ::1] _table
    cdef const int64_t[::1] _distinct
    cdef const uint16_t[::1] _place_array
    cdef const uint16_t* _places  # each feature's row of the table, or NULL if each has its own

    def __init__(self, weights, bias, distinct=None):
        super().__init__(weights, bias)
        self.n_rows = self.n_features
        if distinct is not None:
            if self.width > CSR_COLUMNS:
                raise ValueError("The table is too wide for features to share its rows.")
            self._distinct, self._place_array = distinct
            self.n_rows, self._places = self._distinct.shape[0], &self._place_array[0]
        self._table = aligned_table(self.n_rows, self.width, np.dtype(np.float64))

    def fill(self, Py_ssize_t start, Py_ssize_t stop):
        """Write rows `start` to `stop` of the dense table."""
        cdef Py_ssize_t row, c
        with nogil:
            for row in range(start, stop):
                for c in range(self.width - 4, self.width):
                    self._table[row, c] = 0
                self.write_weights(self._distinct[row] if self._places else row, &self._table[row, 0])

    cdef void score(self, const Row* row, double* scores) noexcept nogil:
        """Write bias + sum of value * weight for each class to `scores`, from the dense table."""
        if self._places:
            add_shared_rows(
                use_avx2(), &self._table[0, 0], self._places, self.width, row.ids, row.values, row.size,
                scores,
            )
        elif row.size:
            add_rows(use_avx2(), &self._table[0, 0], self.width, row.ids, row.values, row.size, scores)
        else:
            memset(scores, 0, self.n_classes * sizeof(double))
        self.add_bias(scores)

    def score_in_place(self, RowReader reader, Py_ssize_t start, double[:, ::1] out):
        """Score the rows of a CSR matrix of counts from `start` on, and return how many were scored.

        Rows with an unusual entry, such as a stored zero, are copied and checked. It stops if many are.
        """
        cdef CsrArrays arrays
        cdef double[CSR_COLUMNS] sums
        cdef Py_ssize_t c, row, n_scored = 0, n_copied = 0
        cdef bint avx2 = use_avx2()
        if self.width > CSR_COLUMNS or not find_count_arrays(reader, &arrays):
            return 0
        with nogil:
            while n_scored < out.shape[0] and n_copied <= 4 + n_scored // 8:
                row = start + n_scored
                if has_valid_offsets(&arrays, row) and add_csr_weights(
                    avx2, &arrays, arrays.indptr[row], arrays.indptr[row + 1], &self._table[0, 0],
                    self._places, self.width, sums,
                ):
                    for c in range(self.n_classes):
                        out[n_scored, c] = sums[c] + self._bias[c]
                else:
                    self.score(reader.read(row), sums)
                    for c in range(self.n_classes):
                        out[n_scored, c] = sums[c]
                    n_copied += 1
                n_scored += 1
        return n_scored


cdef class GuardedScorer(Scorer):
    """A scorer that gives the scores of `inner`, but rules out each class that `guard` scores below 0."""

    cdef Scorer _inner
    cdef Scorer _guard

    def __init__(self, Scorer inner not None, Scorer guard not None):
        super().__init__(inner.n_classes, inner.n_features)
        self._inner, self._guard = inner, guard
        self.width = inner.width + guard.width + 2  # scratch for both

    cdef void score(self, const Row* row, double* scores) noexcept nogil:
        """Write the inner scorer's scores, with -infinity for each class that the guard rules out."""
        cdef double* guard_scores = scores + 2 * self._inner.width + 4
        cdef Py_ssize_t c
        self._inner.score(row, scores)
        self._guard.score(row, guard_scores)
        for c in range(self.n_classes):
            if guard_scores[c] < 0:
                scores[c] = -INFINITY


cdef class TemperedScorer(Scorer):
    """A scorer that calibrates the scores of `inner` by temperature scaling.

    The temperature is scale * (number of entries)^power * (1 + margin / usual_lead)^damping, where the margin
    is the gap between the two best scores. An empty row keeps the prior.
    """

    cdef Scorer _inner
    cdef double _scale, _power, _usual_lead, _damping

    def __init__(self, Scorer inner not None, scale, power, usual_lead, damping):
        super().__init__(inner.n_classes, inner.n_features)
        self._inner, self.width = inner, inner.width
        self._scale, self._power = scale, power
        self._usual_lead, self._damping = usual_lead, damping

    cdef void score(self, const Row* row, double* scores) noexcept nogil:
        """Write the inner scorer's scores, less the highest and divided by the row's temperature."""
        cdef double highest = -INFINITY, second = -INFINITY, factor
        cdef Py_ssize_t c
        self._inner.score(row, scores)
        for c in range(self.n_classes):
            second = max(second, min(scores[c], highest))
            highest = max(highest, scores[c])
        if row.size and highest - second < INFINITY:
            factor = pow(1 + (highest - second) / self._usual_lead, -self._damping)
            factor *= pow(row.size, -self._power) / self._scale
            for c in range(self.n_classes):
                scores[c] = (scores[c] - highest) * factor

"""Finds the best class from a sparse table of corrections that are quantized to 16 bits.

`sparse_scorer` writes a score as bias + length * class term + sum of value * correction, plus a part that all
classes share. Here each correction is replaced by step * (level - level of 0). As in `narrow_scorer`, the
best class stands only if no other lies within `error_bound` of it, and otherwise the caller scores the row
again in float64. `sparse_levels.h` describes the table's layout.
"""

from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport ceil
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t
from libc.string cimport memset

from fastnb._native.rows cimport Row
from fastnb._native.scoring.scorers cimport aligned_table, argmax
from fastnb._native.scoring.sparse_scorer cimport BLOCK, SparseScorer
from fastnb._native.simd cimport Upcoming, add_narrow_rows, prefetch, use_avx2

import numpy as np


cdef extern from "scoring/sparse_levels.h" nogil:
    const uint32_t DENSE_RECORD "FNB_DENSE_RECORD"
    const uint32_t LIST_RECORD "FNB_LIST_RECORD"
    const Py_ssize_t ONES_BLOCK "FNB_ONES_BLOCK"
    const Py_ssize_t SHORT_LIST "FNB_SHORT_LIST"

    ctypedef struct Levels "fnb_sparse_levels":
        uint32_t* records
        uint32_t* lists
        uint16_t* table
        int64_t stride
        int32_t zero

    void prepare_levels "fnb_prepare_levels"()
    void sum_levels "fnb_sum_levels"(
        bint avx2, const Levels* levels, const int32_t* ids, int64_t count, int32_t* sums)
    bint are_ones "fnb_are_ones"(const double* values, int64_t count)

cdef enum:
    LEVELS = 65000, LEVEL_LIMIT = 65536  # a little under the limit, so that rounding cannot overflow
    LONE_CLASSES = 32768  # the classes whose pairs leave a record's top bit clear
    PREFETCHED_PAIRS = 128  # of each list
cdef double MIN_LENGTH = 1e-20, MAX_LENGTH = 1e20  # outside these lengths float32 may underflow or overflow
cdef double LEVEL_ERROR = 1.1  # in steps; derived in `error_bound`

prepare_levels()


cdef class NarrowSparseScorer(SparseScorer):
    """A sparse scorer that also holds each correction as a 16-bit level.

    A level is correction / step, rounded down, plus the level of 0.

    The weights must be finite, with at most 2^16 classes and fewer than 2^29 pairs.
    """

    cdef Levels _levels
    cdef object _arrays  # that `_levels` points into
    cdef double _step, _largest_weight, _largest_bias

    def __init__(self, weights, bias):
        super().__init__(weights, bias)
        cdef double least_term = weights.feature_term.min(), most_term = weights.feature_term.max()
        cdef double lowest = 0, highest = 0
        cdef Py_ssize_t feature
        with nogil:
            if least_term == most_term:
                self.widen_range(0, self.n_features, &lowest, &highest)
            else:
                for feature in range(self.n_features):
                    self.widen_range(feature, feature + 1, &lowest, &highest)
        cdef double span = max(highest - lowest, 1e-6)
        self._step = span / LEVELS
        self._levels.zero = <int32_t>ceil(-lowest * (1 / self._step))
        self._largest_weight = span + abs(weights.class_term).max() + max(-least_term, most_term)
        self._largest_bias = np.abs(bias[np.isfinite(bias)]).max(initial=0)
        self.has_shortcut = True
        self.allocate_tables()
        with nogil:
            self.fill()

    cdef inline void widen_range(
        self, Py_ssize_t start, Py_ssize_t stop, double* lowest, double* highest
    ) noexcept nogil:
        """Widen `lowest` to `highest` to cover the corrections of features `start` to `stop`.

        These features must have the same feature term.
        """
        cdef double correction, low = lowest[0], high = highest[0], feature_term = self._feature_term[start]
        cdef Py_ssize_t pair
        for pair in range(self._indptr[start], self._indptr[stop]):
            correction = self._seen[pair] - (self._class_term[self._classes[pair]] + feature_term)
            low, high = min(low, correction), max(high, correction)
        lowest[0], highest[0] = low, high

    cdef allocate_tables(self):
        """Allocate the records, lists and dense rows that hold the 16-bit levels."""
        cdef Py_ssize_t feature, size, n_common = 0, n_listed = 0
        cdef Py_ssize_t most_lone = self.n_classes <= LONE_CLASSES
        cdef bint is_common
        with nogil:
            for feature in range(self.n_features):
                size, is_common = self._indptr[feature + 1] - self._indptr[feature], self.is_common(feature)
                n_common += is_common
                n_listed += (size + 1) * ((size > most_lone) & (not is_common))
        cdef uint32_t[::1] records = np.empty(self.n_features, np.uint32)
        cdef uint32_t[::1] lists = np.zeros(n_listed + SHORT_LIST, np.uint32)
        self._levels.stride = (self.n_classes + 7) // 8 * 8
        cdef uint16_t[:, ::1] table = aligned_table(n_common or 1, self._levels.stride, np.dtype(np.uint16))
        self._arrays = records, lists, table
        self._levels.records, self._levels.lists, self._levels.table = &records[0], &lists[0], &table[0, 0]

    cdef inline uint32_t pack_pair(self, Py_ssize_t pair, double feature_term, double scale) noexcept nogil:
        """Return a pair's class and its quantized correction, packed as class << 16 | level."""
        cdef uint32_t c = self._classes[pair]
        cdef double correction = self._seen[pair] - (self._class_term[c] + feature_term)
        return c << 16 | <uint16_t>(correction * scale + self._levels.zero)

    cdef void fill(self) noexcept nogil:
        """Quantize every feature's corrections into a dense row, a list or a single record."""
        cdef Levels levels = self._levels
        cdef Py_ssize_t feature, c, pair, start, stop, n_common = 0, n_listed = 0
        cdef double feature_term, scale = 1 / self._step
        cdef uint16_t* dense
        for feature in range(self.n_features):
            start, stop = self._indptr[feature], self._indptr[feature + 1]
            feature_term = self._feature_term[feature]
            if self.is_common(feature):
                levels.records[feature] = DENSE_RECORD | <uint32_t>n_common
                dense = levels.table + n_common * levels.stride
                n_common += 1
                for c in range(levels.stride):
                    dense[c] = <uint16_t>levels.zero
                for pair in range(start, stop):
                    dense[self._classes[pair]] = <uint16_t>self.pack_pair(pair, feature_term, scale)
            elif stop - start == 1 and self.n_classes <= LONE_CLASSES:
                levels.records[feature] = self.pack_pair(start, feature_term, scale)
            elif stop == start:
                levels.records[feature] = levels.zero  # a pair that adds nothing to class 0
            else:
                levels.records[feature] = LIST_RECORD | <uint32_t>n_listed
                levels.lists[n_listed] = <uint32_t>(stop - start)
                for pair in range(start, stop):
                    levels.lists[n_listed + 1 + pair - start] = self.pack_pair(pair, feature_term, scale)
                n_listed += 1 + stop - start

    cdef Py_ssize_t certain_best(self, const Row* row, double* scores) noexcept nogil:
        """Return the best class by the 16-bit scores, or -1 if another lies within the error bound."""
        cdef int32_t* sums = <int32_t*>(scores + self.width)
        cdef const double* class_term = &self._class_term[0]
        cdef const double* bias = &self._bias[0]
        cdef Py_ssize_t c, size, best, start = 0, n_rivals = 0, most_floats = 0
        cdef double step = self._step, length = 0, least
        memset(scores, 0, self.n_classes * sizeof(double))
        while start < row.size:
            size = min(row.size - start, ONES_BLOCK)
            if are_ones(row.values + start, size):
                sum_levels(use_avx2(), &self._levels, row.ids + start, size, sums)
                for c in range(self.n_classes):
                    scores[c] += sums[c]
                length += size
            else:
                size = min(size, BLOCK)
                most_floats = max(most_floats, size)
                length += self.add_in_floats(row.ids + start, row.values + start, size, scores)
            start += size
        for c in range(self.n_classes):
            scores[c] = step * scores[c] + length * class_term[c] + bias[c]
        best = argmax(scores, self.n_classes)
        if best >= 0 and MIN_LENGTH < length < MAX_LENGTH:
            least = scores[best] - self.error_bound(row.size, most_floats, length)
            for c in range(self.n_classes):
                n_rivals += scores[c] >= least
            if n_rivals == 1:
                return best
        return -1

    cdef double add_in_floats(
        self, const int32_t* ids, const double* values, Py_ssize_t size, double* scores
    ) noexcept nogil:
        """Add value * level to each class's score for at most BLOCK values, and return the sum of the values.
        """
        cdef Levels levels = self._levels
        cdef float* sums = <float*>(scores + self.width)
        cdef uint32_t[BLOCK] records
        cdef int32_t[BLOCK] places, lone, listed
        cdef float[BLOCK] narrowed
        cdef Py_ssize_t i, c, pair, n_common = 0, n_lone = 0, n_listed = 0
        cdef const uint32_t* pairs
        cdef double value, length = 0
        for i in range(size):
            records[i] = levels.records[ids[i]]
        for i in range(size):
            length += values[i]
            places[n_common], narrowed[n_common] = records[i] & ~LIST_RECORD, <float>values[i]
            lone[n_lone] = listed[n_listed] = <int32_t>i
            n_lone += records[i] < DENSE_RECORD
            n_listed += records[i] >= LIST_RECORD
            n_common = i + 1 - n_lone - n_listed
        for i in range(n_listed):
            prefetch(levels.lists + (records[listed[i]] & ~LIST_RECORD))
        for i in range(n_lone):
            add_pair(records[lone[i]], levels.zero, values[lone[i]], scores)
        for i in range(n_listed):
            pairs = levels.lists + (records[listed[i]] & ~LIST_RECORD)
            for pair in range(min(<Py_ssize_t>pairs[0], PREFETCHED_PAIRS) // 16):
                prefetch(pairs + 16 * (pair + 1))
        if n_common:
            add_narrow_rows(
                use_avx2(), levels.table, levels.stride, levels.stride, places, narrowed, n_common,
                Upcoming(0, 0, 0, 0), sums,
            )
            for c in range(self.n_classes):
                scores[c] += sums[c]
        for i in range(n_listed):
            pairs, value = levels.lists + (records[listed[i]] & ~LIST_RECORD), values[listed[i]]
            for pair in range(pairs[0]):
                add_pair(pairs[1 + pair], levels.zero, value, scores)
        return length

    cdef inline double error_bound(
        self, Py_ssize_t size, Py_ssize_t most_floats, double length
    ) noexcept nogil:
        """Return a bound on how far the gap between two classes' 16-bit scores is from their gap in float64.

        The argument is that of `NarrowScorer.error_bound`, and likewise needs values that are not negative.
        Left out, as the same in every class, are the feature terms and a common feature's level of 0.

        Levels. Only corrections have levels, each rounded down once, and an unseen pair's 0 is exact. So
        every score is too low by 0 to 1 step for each unit of length, and a gap errs by 1. The other 0.1 of
        LEVEL_ERROR is room for rounding while the levels are made, and in `length`.

        Integers. Their sums are exact, being under ONES_BLOCK * LEVEL_LIMIT = 2^25 in size.

        float32. A block of n <= `most_floats` common features rounds a term n + 1 times, and a class's sums
        come to less than length * LEVEL_LIMIT steps. n + 4 leaves room for errors of errors. Rare features
        use float64.

        float64. The span of the corrections includes 0, so no correction exceeds it, nor any level * step by
        more than a step, and no sum exceeds `magnitude` by more than that share. This and `score` each round
        at most size + blocks + 8 times, and summing an unsummed row for `score` at most size times. That
        moves the gap by 3 * size + 2 * blocks + 16 EPSILON of it, which 8 * (size + 8) covers.
        """
        cdef double in_steps = LEVEL_ERROR + (most_floats + 4) * <double>FLT_EPSILON * LEVEL_LIMIT
        cdef double magnitude = length * self._largest_weight + self._largest_bias
        return self._step * length * in_steps + 8 * (size + 8) * DBL_EPSILON * magnitude


cdef inline void add_pair(uint32_t pair, int32_t zero, double value, double* scores) noexcept nogil:
    """Add value * (level - `zero`) to the score of the class that a packed pair names."""
    scores[pair >> 16] += value * (<int32_t><uint16_t>pair - zero)

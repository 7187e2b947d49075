"""Finds the best class from weights quantized to 16 bits, which need a quarter of the memory traffic.

Each weight w is stored as an integer level, about (w - lowest weight) / step. For a row with values x,

    score(c) = bias(c) + sum of x * w = bias(c) + step * sum of x * level + lowest weight * sum of x + error

The third term is the same in every class, and is dropped. `error_bound` gives a number B such that the gap
between any two approximate scores is within B of the gap between their float64 scores. So if the best class
leads the second by more than B, it is also the best in float64. Otherwise the caller scores the row again in
float64. Either way, the answer is that of float64.
"""

from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memset

from fastnb._native.matrix.readers cimport CsrArrays, find_count_arrays, has_valid_offsets
from fastnb._native.rows cimport Row, RowReader
from fastnb._native.scoring.scorers cimport LinearScorer, aligned_table
from fastnb._native.simd cimport Upcoming, add_narrow_rows, add_whole_rows, prefetch, use_avx2

import numpy as np


cdef extern from "scoring/short_rows.h" nogil:
    double add_short_rows "fnb_add_short_rows"(
        bint avx2, const uint16_t* table, int64_t stride, const int32_t* ids, const double* values,
        int64_t count, Upcoming upcoming, double* out)


cdef extern from "scoring/csr_scores.h" nogil:
    enum: CSR_COLUMNS "FNB_CSR_COLUMNS"
    double add_csr_levels "fnb_add_csr_levels"(
        bint avx2, const CsrArrays* arrays, int64_t start, int64_t stop, const uint16_t* table,
        int64_t stride, int64_t width, double* out)
    int64_t add_whole_csr_levels "fnb_add_whole_csr_levels"(
        bint avx2, const CsrArrays* arrays, int64_t start, int64_t stop, const uint16_t* table,
        int64_t stride, int64_t width, double* out)


cdef enum:
    LEVELS = 32500, LEVEL_LIMIT = 32768  # a little under the limit, so that rounding cannot overflow
    SHORT = 4  # as in short_rows.h: the most columns of a short row
    BLOCK = 512  # as in whole_rows.h: values added in 32 bits before the sums move to float64
    OFFSETS_AHEAD = 16  # rows
cdef double MIN_LENGTH = 1e-20, MAX_LENGTH = 1e20  # outside these lengths float32 may underflow or overflow
cdef double LEVEL_ERROR = 2.1  # in steps; derived in `error_bound`


cdef class NarrowScorer(LinearScorer):
    """A linear scorer that also holds each weight as a 16-bit level: (weight - lowest) / step, rounded down.

    The weights must be finite. Call `fill` on all features before use.
    """

    cdef uint16_t[:, ::1] _table
    cdef const uint16_t[::1] _class_levels
    cdef Py_ssize_t _columns
    cdef double _lowest, _lowest_class_term, _step, _largest_weight, _largest_bias

    def __init__(self, weights, bias):
        super().__init__(weights, bias)
        class_term, feature_term = weights.class_term, weights.feature_term
        self._lowest_class_term = class_term.min()
        self._lowest = weights.seen.min(initial=class_term.min() + feature_term.min())
        highest = weights.seen.max(initial=class_term.max() + feature_term.max())
        self._largest_weight = max(abs(self._lowest), abs(highest), np.abs(class_term).max())
        self.has_shortcut = True
        self._largest_bias = np.abs(bias[np.isfinite(bias)]).max(initial=0)
        self._step = max(highest - self._lowest, 1e-6 * self._largest_weight, 1e-6) / LEVELS
        self._columns = (self.n_classes + 7) // 8 * 8
        stride = 32 if self._columns == 24 else self._columns  # one cache line, not parts of two
        if self.n_classes <= SHORT:
            stride = 2 if self.n_classes <= 2 else SHORT
        levels = np.zeros(stride, np.uint16)
        levels[:self.n_classes] = (class_term - self._lowest_class_term) / self._step
        self._class_levels = levels
        self._table = aligned_table(self.n_features, stride, levels.dtype)

    def fill(self, Py_ssize_t start, Py_ssize_t stop):
        """Quantize the weights of features `start` to `stop` into the 16-bit table."""
        cdef Py_ssize_t stride = self._table.shape[1]
        with nogil:
            # A constant stride lets the compiler unroll the loops.
            if stride == 2:
                self.fill_rows(start, stop, 2)
            elif stride == SHORT:
                self.fill_rows(start, stop, SHORT)
            else:
                self.fill_rows(start, stop, stride)

    cdef inline void fill_rows(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t stride) noexcept nogil:
        """Write the 16-bit levels of features `start` to `stop`, in table rows of `stride` columns."""
        cdef Py_ssize_t feature, c, pair, first, last
        cdef double scale = 1 / self._step, lowest = self._lowest
        cdef const uint16_t* class_levels = &self._class_levels[0]
        cdef uint16_t* levels
        cdef uint16_t shared
        for feature in range(start, stop):
            levels = &self._table[feature, 0]
            shared = <uint16_t>((self._feature_term[feature] + self._lowest_class_term - lowest) * scale)
            for c in range(stride):
                levels[c] = class_levels[c] + shared
            first, last = self._indptr[feature], self._indptr[feature + 1] - 1
            # In a short row, writing the last pair again costs less than a loop of unpredictable length.
            for c in range(stride if stride <= SHORT and first <= last else last + 1 - first):
                pair = min(first + c, last)
                levels[self._classes[pair]] = <uint16_t>((self._seen[pair] - lowest) * scale)

    cdef Py_ssize_t certain_best(self, const Row* row, double* scores) noexcept nogil:
        """Return the best class by the 16-bit scores, or -1 if its margin is within the error bound."""
        return self.certain_leader(scores, row.size, self.add_levels(row, scores))

    def classify_in_place(self, RowReader reader, Py_ssize_t start, int64_t[::1] out):
        """Write the best class of each row of a CSR matrix of counts from `start` on, and return how many.

        A row gets -1 if its margin is within the error bound, or if an entry is invalid.
        """
        cdef CsrArrays arrays
        cdef double[CSR_COLUMNS] sums
        cdef double length, added
        cdef Py_ssize_t i
        cdef int64_t first, entry, end, stop, stride = self._table.shape[1]
        cdef bint avx2 = use_avx2()
        if self._columns > CSR_COLUMNS or not find_count_arrays(reader, &arrays):
            return 0
        cdef const uint16_t* table = &self._table[0, 0]
        with nogil:
            for i in range(out.shape[0]):
                out[i] = -1
                if not has_valid_offsets(&arrays, start + i):
                    continue
                first, stop, length = arrays.indptr[start + i], arrays.indptr[start + i + 1], 0
                prefetch(arrays.indptr + min(start + i + OFFSETS_AHEAD, reader.n_rows))
                memset(sums, 0, self._columns * sizeof(double))
                entry = first
                while entry < stop:
                    end = min(entry + BLOCK, stop)
                    added = add_whole_csr_levels(avx2, &arrays, entry, end, table, stride, self.width, sums)
                    if added < 0:
                        added = add_csr_levels(avx2, &arrays, entry, end, table, stride, self._columns, sums)
                    length += added
                    entry = end
                out[i] = self.certain_leader(sums, stop - first, length)
        return out.shape[0]

    cdef inline Py_ssize_t certain_leader(
        self, const double* scores, Py_ssize_t size, double length
    ) noexcept nogil:
        """Return the class that certainly leads, or -1, given a row's sums of value * level."""
        cdef double highest = -INFINITY, second = -INFINITY, score
        cdef Py_ssize_t c, best = -1
        for c in range(self.n_classes):
            score = self._bias[c] + self._step * scores[c]
            second = max(second, min(score, highest))
            best = c if score > highest else best
            highest = max(highest, score)
        if MIN_LENGTH < length < MAX_LENGTH and highest - second > self.error_bound(size, length):
            return best
        return -1

    cdef inline double error_bound(self, Py_ssize_t size, double length) noexcept nogil:
        """Return a bound on how far the gap between two classes' 16-bit scores is from their gap in float64.

        The row has `size` values, none negative, that sum to `length`. The levels leave out length * lowest
        weight, which is the same in every class. One rounding errs by at most EPSILON / 2 of its result, so k
        roundings in each of two scores move their gap by k EPSILON of a score.

        Levels. A seen weight is rounded down once. An unseen one is a class level plus a feature level, each
        rounded down. So every score is too low by 0 to 2 steps for each unit of length, and since all err the
        same way, a gap errs by 2, not 4. The other 0.1 of LEVEL_ERROR is room for rounding in `fill` and in
        `length`. That needs under 0.001, as a step is at least 1e-6 / LEVELS of any weight.

        float32. In a block of n values a term is rounded n + 1 times: its value, its product and n - 1
        additions. A class's sums come to less than length * LEVEL_LIMIT steps. Blocks are joined in float64,
        so n is at most BLOCK, and n + 4 leaves room for errors of errors. Integer sums are exact, and short
        rows, which are summed in float64, round as often but by less.

        float64. `score` rounds a term size + 2 times (weight, product, additions, bias), in sums of at most
        `magnitude`. `best` rounds once for each block and 3 times more, in sums of at most twice that.
        Together that is size + 2 * blocks + 8, which 4 * (size + 8) covers with room to spare.
        """
        cdef double in_steps = LEVEL_ERROR + (min(size, BLOCK) + 4) * <double>FLT_EPSILON * LEVEL_LIMIT
        cdef double magnitude = length * self._largest_weight + self._largest_bias
        return self._step * length * in_steps + 4 * (size + 8) * DBL_EPSILON * magnitude

    cdef inline double add_levels(self, const Row* row, double* scores) noexcept nogil:
        """Set each class's score to the row's sum of value * level, and return the sum of the values."""
        cdef Upcoming upcoming = row.upcoming
        cdef double length = 0, added
        cdef Py_ssize_t size, start = 0
        memset(scores, 0, self.width * sizeof(double))
        while start < row.size:
            size = min(row.size - start, BLOCK)
            if self.n_classes <= SHORT:
                added = add_short_rows(
                    use_avx2(), &self._table[0, 0], self._table.shape[1],
                    row.ids + start, row.values + start, size, upcoming, scores,
                )
            else:
                added = add_whole_rows(
                    use_avx2(), &self._table[0, 0], self._table.shape[1], self.width,
                    row.ids + start, row.values + start, size, upcoming, scores,
                )
            if added < 0:
                added = self.add_in_floats(row.ids + start, row.values + start, size, upcoming, scores)
            length += added
            start += size
            upcoming.ids += size * upcoming.id_size
            upcoming.values += size * upcoming.value_size
        return length

    cdef double add_in_floats(
        self, const int32_t* ids, const double* values, Py_ssize_t size, Upcoming upcoming, double* scores
    ) noexcept nogil:
        """Add value * level to each class's score in float32, and return the sum of the values."""
        cdef float[BLOCK + 8] narrowed
        cdef float[8] lengths
        cdef float* sums = <float*>(scores + self.width)
        cdef double length = 0
        cdef Py_ssize_t i, c
        for i in range(size):
            narrowed[i] = <float>values[i]
        add_narrow_rows(
            use_avx2(), &self._table[0, 0], self._table.shape[1], self._columns, ids, narrowed, size,
            upcoming, sums,
        )
        for c in range(self.n_classes):
            scores[c] += sums[c]
        # Eight running sums, so that the compiler can vectorise them.
        memset(&narrowed[size], 0, 8 * sizeof(float))
        memset(lengths, 0, sizeof(lengths))
        for i in range((size + 7) // 8):
            for c in range(8):
                lengths[c] += narrowed[8 * i + c]
        for c in range(8):
            length += lengths[c]
        return length

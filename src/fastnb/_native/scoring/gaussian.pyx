"""Computes means and variances by class, and Gaussian log-densities.

The time for a sparse row grows with its stored values, not with the number of features.
"""

from libc.stdint cimport int32_t, int64_t

from fastnb._native.rows cimport Row, RowReader
from fastnb._native.scoring.scorers cimport Scorer, aligned_table
from fastnb._native.simd cimport use_avx2

import numpy as np


cdef extern from "scoring/gaussian.h" nogil:
    void add_squares "fnb_add_squares"(
        bint avx2, const double* table, int64_t width, const int32_t* ids, int64_t count, const double* x,
        double* out)

# Subtracting a term of this size, a squared number of standard deviations, loses three digits at most.
cdef double LARGEST_CANCELLED = 1000


cdef inline bint is_dense(const Row* row, Py_ssize_t n_features) noexcept nogil:
    """Return whether at least a quarter of the row's features have a value."""
    return 4 * row.size >= n_features


cdef inline const double* densify_row(const Row* row, Py_ssize_t n_features, double* zeros) noexcept nogil:
    """Return the row as a dense vector of `n_features` values.

    That is the row's own values if it is full and in order. Otherwise they are written into `zeros`.
    """
    cdef int32_t i, size = <int32_t>row.size, misplaced = 0
    if size == n_features:
        for i in range(size):
            misplaced |= row.ids[i] ^ i
        if not misplaced:
            return row.values
    for i in range(size):
        zeros[row.ids[i]] = row.values[i]
    return zeros


cdef inline void clear_scratch(const Row* row, const double* dense_row, double* zeros) noexcept nogil:
    """Set back to zero the items of `zeros` that `densify_row` wrote."""
    cdef Py_ssize_t i
    if dense_row == zeros:
        for i in range(row.size):
            zeros[row.ids[i]] = 0


cdef inline void update_moments(
    const double* x, Py_ssize_t size, double weight, double* total,
    double* origins, double* offsets, double* variances,
) noexcept nogil:
    """Add one weighted observation to the running means and variances, by Welford's update.

    The `size` features share one total weight.

    A mean is held as origin + offset, the origin being one of the values, so that a spread that is small
    beside the mean keeps its digits.
    """
    cdef double after = total[0] + weight
    cdef double old_share = total[0] / after, new_share = weight / after, gap
    cdef Py_ssize_t f
    total[0] = after
    if new_share > 0.5:
        for f in range(size):
            gap = (x[f] - origins[f]) - offsets[f]
            origins[f] = x[f]
            offsets[f] = -old_share * gap
            variances[f] = old_share * variances[f] + (old_share * gap) * (new_share * gap)
    else:
        for f in range(size):
            gap = (x[f] - origins[f]) - offsets[f]
            offsets[f] += new_share * gap
            variances[f] = old_share * variances[f] + (old_share * gap) * (new_share * gap)


def gather_moments(
    RowReader reader, Py_ssize_t start, Py_ssize_t stop, const int32_t[::1] labels,
    const double[::1] weights, Py_ssize_t n_classes,
):
    """Return the weighted means and variances by class of rows `start` to `stop`.

    They come in two parts. `weights` may be None.

    Rows that are mostly filled give a weight by class, and classes x (origin, offset, variance) x features.
    The others give a weight by class, and for their non-zero values alone, classes x features x (weight,
    origin, offset, variance).
    """
    cdef bint weighted = weights is not None
    if labels.shape[0] != reader.n_rows or (weighted and weights.shape[0] != reader.n_rows):
        raise ValueError("There must be one label and one weight for each row.")
    cdef Py_ssize_t index, i, label, width = reader.n_features
    cdef double[::1] dense_weight = np.zeros(n_classes), sparse_weight = np.zeros(n_classes)
    cdef double[:, :, ::1] dense = np.zeros((n_classes, 3, width))
    cdef double[:, :, ::1] sparse = np.zeros((n_classes, width, 4))
    cdef double[::1] zeros = np.zeros(width)
    cdef double weight
    cdef double* cell
    cdef const double* x
    cdef Row* row
    with nogil:
        for index in range(start, stop):
            row = reader.read(index)  # even if it has no weight, so that it is checked
            weight = weights[index] if weighted else 1
            label = labels[index]
            if weight == 0:
                continue
            if is_dense(row, width):
                x = densify_row(row, width, &zeros[0])
                cell = &dense[label, 0, 0]
                update_moments(x, width, weight, &dense_weight[label], cell, cell + width, cell + 2 * width)
                clear_scratch(row, x, &zeros[0])
            else:
                sparse_weight[label] += weight
                for i in range(row.size):
                    cell = &sparse[label, row.ids[i], 0]
                    update_moments(&row.values[i], 1, weight, cell, cell + 1, cell + 2, cell + 3)
    return dense_weight.base, dense.base, sparse_weight.base, sparse.base


cdef class DensityScorer(Scorer):
    """The base of the scorers that compute bias - factor * (the sum of one term for each feature).

    Subclasses define the term. A sparse row starts from the score of a row of zeros, and adds term(x) -
    term(0) for each stored value x. A feature is "far" if zero lies so far from some class's mean that this
    subtraction would lose precision, and "near" otherwise. Far features are left out of the score of zeros,
    and computed directly for every row.
    """

    def __init__(self, bias, factor, is_far, near_terms_at_zero):
        super().__init__(len(bias), len(is_far))
        self._sums_size = self.width  # a subclass may raise it to twice this
        self.width += self.n_features // 2  # so that the scratch memory also holds a spread row
        self._bias, self._factor, self._near_terms_at_zero = bias, factor, near_terms_at_zero
        self._is_far, self._n_far = is_far.view(np.uint8), is_far.sum()
        self._far_then_all = np.append(np.flatnonzero(is_far), np.arange(self.n_features)).astype(np.int32)

    cdef void sum_terms(self, const int32_t* ids, int64_t size, const double* x, double* sums) noexcept nogil:
        """Set `sums` to each class's sum of terms over the features `ids` of the dense row `x`."""

    cdef void add_near_terms(self, const Row* row, double* sums) noexcept nogil:
        """Add term(value) - term(0) to `sums` for each stored value of a feature whose means lie near zero.
        """

    cdef void score(self, const Row* row, double* scores) noexcept nogil:
        """Write the row's joint log-density in each class to `scores`."""
        cdef double* zeros = scores + self._sums_size
        cdef const double* x = densify_row(row, self.n_features, zeros)
        cdef Py_ssize_t c
        if is_dense(row, self.n_features):
            self.sum_terms(&self._far_then_all[self._n_far], self.n_features, x, scores)
        else:
            self.sum_terms(&self._far_then_all[0], self._n_far, x, scores)
            self.add_near_terms(row, scores)
            for c in range(self.n_classes):
                scores[c] += self._near_terms_at_zero[c]
        clear_scratch(row, x, zeros)
        for c in range(self.n_classes):
            scores[c] = self._bias[c] - self._factor * scores[c]


cdef class GaussianScorer(DensityScorer):
    """A scorer of Gaussian log-densities: bias - sum of ((x - mean) * scale)^2 / 2.

    Means and scales are finite, and of shape (n_classes, n_features).
    """

    cdef const double[:, ::1] _table  # features x (means, scales), each padded to `_sums_size`

    def __init__(self, means, scales, bias):
        with np.errstate(over="ignore"):
            squares = np.square(means * scales)
        is_far = squares.max(axis=0) > LARGEST_CANCELLED
        squares[:, is_far] = 0
        super().__init__(bias, 0.5, is_far, squares.sum(axis=1))
        table = aligned_table(self.n_features, 2 * self._sums_size, np.dtype(np.float64))
        table[:] = 0
        table[:, :self.n_classes] = means.T
        table[:, self._sums_size:self._sums_size + self.n_classes] = scales.T
        self._table = table

    cdef void sum_terms(self, const int32_t* ids, int64_t size, const double* x, double* sums) noexcept nogil:
        add_squares(use_avx2(), &self._table[0, 0], self._sums_size, ids, size, x, sums)

    cdef void add_near_terms(self, const Row* row, double* sums) noexcept nogil:
        cdef const double* cells
        cdef double value, distance, at_zero
        cdef Py_ssize_t i, c, scales = self._sums_size
        for i in range(row.size):
            if not self._is_far[row.ids[i]]:
                value, cells = row.values[i], &self._table[row.ids[i], 0]
                for c in range(self.n_classes):
                    distance = (value - cells[c]) * cells[scales + c]
                    at_zero = cells[c] * cells[scales + c]
                    sums[c] += distance * distance - at_zero * at_zero

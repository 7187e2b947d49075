"""Scores rows by Student's t, the predictive density of a Gaussian of unknown mean and variance.

Integrating the mean and variance out under a conjugate prior gives a t distribution with d degrees of
freedom, a location m and a squared scale s^2, whose log-density is

    log G((d + 1) / 2) - log G(d / 2) - log(d pi s^2) / 2 - (d + 1) / 2 * log(1 + (x - m)^2 / (d s^2))

where G is the gamma function. The first three terms do not depend on x, so the caller sums them into `bias`.
The last is power * log(1 + q), with power = (d + 1) / 2, q = ((x - m) * scale)^2 and scale = 1 / sqrt(d s^2).

A class's features usually have the same power, and then the sum of log(1 + q) is the logarithm of one
product. The product is held as p = product - 1, so that a small q keeps its digits. Since (1 + p)(1 + q) = 1
+ (p + q + p q), each feature adds q + p q to p. Once p passes LARGEST_FACTOR it is moved into the sum, so it
cannot overflow.
"""

from libc.math cimport fabs, log, log1p
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fastnb._native.rows cimport Row
from fastnb._native.scoring.gaussian cimport DensityScorer

import numpy as np

cdef double LARGEST_CANCELLED = 500  # subtracting a term of this size loses three digits at most
cdef double LARGEST_FACTOR = 1e150  # two of these multiply without overflow


cdef inline double log1p_square(double distance) noexcept nogil:
    """Return log(1 + distance^2), without overflow."""
    distance = fabs(distance)
    return log1p(distance * distance) if distance < LARGEST_FACTOR else 2 * log(distance)


cdef class StudentScorer(DensityScorer):
    """A scorer of Student t log-densities: bias - sum of power * log(1 + ((x - mean) * scale)^2).

    The arrays are finite, and of shape (n_classes, n_features).
    """

    cdef const double[:, :, ::1] _table  # features x (mean, scale, power, term at zero) x classes
    cdef const double[::1] _usual_power

    def __init__(self, means, scales, powers, bias):
        with np.errstate(over="ignore"):
            at_zero = powers * np.log1p(np.square(means * scales))
        is_far = at_zero.max(axis=0) > LARGEST_CANCELLED
        super().__init__(bias, 1, is_far, at_zero[:, ~is_far].sum(axis=1))
        self._sums_size = 2 * self.n_classes  # sums, and then products
        self._table = np.ascontiguousarray(np.stack([means.T, scales.T, powers.T, at_zero.T], axis=1))
        self._usual_power = powers.min(axis=1)

    cdef void sum_terms(self, const int32_t* ids, int64_t size, const double* x, double* sums) noexcept nogil:
        """Set `sums` to each class's sum of power * log(1 + q) over the features `ids` of the dense row `x`.

        Terms with the class's usual power share one logarithm, as the module's docstring derives.
        """
        cdef Py_ssize_t i, c, n = self.n_classes
        cdef double* products = sums + n
        cdef const double* usual_power = &self._usual_power[0]
        cdef const double* cells
        cdef double value, distance, square
        memset(sums, 0, 2 * n * sizeof(double))
        for i in range(size):
            cells = &self._table[ids[i], 0, 0]
            value = x[ids[i]]
            for c in range(n):
                distance = (value - cells[c]) * cells[n + c]
                square = distance * distance
                if square > LARGEST_FACTOR or cells[2 * n + c] != usual_power[c]:
                    sums[c] += cells[2 * n + c] * log1p_square(distance)
                    continue
                products[c] += square + products[c] * square
                if products[c] > LARGEST_FACTOR:
                    sums[c] += usual_power[c] * log1p(products[c])
                    products[c] = 0
        for c in range(n):
            sums[c] += usual_power[c] * log1p(products[c])

    cdef void add_near_terms(self, const Row* row, double* sums) noexcept nogil:
        cdef Py_ssize_t i, c, n = self.n_classes
        cdef const double* cells
        cdef double distance
        for i in range(row.size):
            if not self._is_far[row.ids[i]]:
                cells = &self._table[row.ids[i], 0, 0]
                for c in range(n):
                    distance = (row.values[i] - cells[c]) * cells[n + c]
                    sums[c] += cells[2 * n + c] * log1p_square(distance) - cells[3 * n + c]

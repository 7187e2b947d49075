from libc.stdint cimport int32_t, int64_t, uint8_t

from fastnb._native.rows cimport Row
from fastnb._native.scoring.scorers cimport Scorer


cdef class DensityScorer(Scorer):
    cdef const double[::1] _bias, _near_terms_at_zero
    cdef const uint8_t[::1] _is_far
    cdef const int32_t[::1] _far_then_all
    cdef Py_ssize_t _n_far, _sums_size
    cdef double _factor

    cdef void sum_terms(self, const int32_t* ids, int64_t size, const double* x, double* sums) noexcept nogil
    cdef void add_near_terms(self, const Row* row, double* sums) noexcept nogil

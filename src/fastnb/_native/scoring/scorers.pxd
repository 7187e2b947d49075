from libc.stdint cimport int32_t, int64_t

from fastnb._native.rows cimport Row


cdef class Scorer:
    cdef readonly Py_ssize_t n_classes
    cdef readonly Py_ssize_t n_features
    cdef Py_ssize_t width  # n_classes, padded to whole vectors
    cdef bint has_shortcut  # whether it has a `certain_best`

    # `scores` has room for 2 * width + 4 values; the first n_classes are the result.
    cdef void score(self, const Row* row, double* scores) noexcept nogil
    cdef Py_ssize_t certain_best(self, const Row* row, double* scores) noexcept nogil


cdef class LinearScorer(Scorer):
    cdef const int64_t[::1] _indptr
    cdef const int32_t[::1] _classes
    cdef const double[::1] _seen
    cdef const double[::1] _class_term
    cdef const double[::1] _feature_term
    cdef const double[::1] _bias

    cdef void write_weights(self, Py_ssize_t feature, double* weights) noexcept nogil
    cdef void add_bias(self, double* scores) noexcept nogil


cdef aligned_table(Py_ssize_t n_rows, Py_ssize_t width, dtype)
cdef Py_ssize_t argmax(const double* scores, Py_ssize_t size) noexcept nogil

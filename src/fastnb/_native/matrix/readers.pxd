from libc.stdint cimport int64_t

from fastnb._native.rows cimport RowReader


cdef extern from "matrix/csr_arrays.h" nogil:
    ctypedef enum ValueType "fnb_value_type":  # a place in VALUE_TYPES
        pass

    ctypedef struct CsrArrays "fnb_csr":
        const int64_t* indptr
        const void* ids
        const void* values
        int64_t n_stored
        int64_t n_features
        int64_t id_size
        ValueType value_type


cdef bint find_count_arrays(RowReader reader, CsrArrays* arrays) noexcept


cdef inline bint has_valid_offsets(const CsrArrays* arrays, Py_ssize_t row) noexcept nogil:
    """Return whether the entries of a row lie within the arrays."""
    return 0 <= arrays.indptr[row] <= arrays.indptr[row + 1] <= arrays.n_stored

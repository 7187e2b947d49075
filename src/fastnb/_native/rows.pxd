from libc.stdint cimport int32_t

from fastnb._native.memory cimport Buffer
from fastnb._native.simd cimport Upcoming


# One document or matrix row. Ids lie below the reader's n_features. Values are finite and not zero,
# and positive unless the reader was asked for real values.
cdef struct Row:
    int32_t* ids
    double* values
    Py_ssize_t size
    Upcoming upcoming


cdef class RowReader:
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_features
    cdef Row row
    cdef Buffer _ids
    cdef Buffer _values

    cdef int make_room(self, Py_ssize_t size) except -1 nogil
    cdef Row* read(self, Py_ssize_t index) except NULL nogil
    cdef Row* read_unsummed(self, Py_ssize_t index) except NULL nogil
    cdef void prefetch_row(self, Py_ssize_t index) noexcept nogil

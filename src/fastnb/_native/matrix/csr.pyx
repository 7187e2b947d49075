"""Finishes the rows of a CSR matrix that a vectorizer has built. Its indices are trusted."""

from libc.math cimport fabs, sqrt
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint32_t
from libc.string cimport memset

import numpy as np

cdef enum:
    RADIX_BITS = 11

ctypedef fused Count:
    int64_t
    double

ctypedef fused Real:
    float
    double

ctypedef fused Index:
    int32_t
    int64_t


cdef struct Entry:
    uint32_t id
    uint32_t position  # before sorting


cdef void sort_by_digit(
    const Entry* entries, Py_ssize_t size, int shift, int bits, Entry* out
) noexcept nogil:
    """Copy the entries to `out` in stable order of `bits` bits of their ids, as one pass of a radix sort."""
    cdef uint32_t[1 << RADIX_BITS] starts
    cdef uint32_t digit, mask = (1 << bits) - 1, total = 0
    cdef Py_ssize_t i
    memset(starts, 0, sizeof(uint32_t) << bits)
    for i in range(size):
        starts[entries[i].id >> shift & mask] += 1
    for digit in range(mask + 1):
        starts[digit], total = total, total + starts[digit]
    for i in range(size):
        digit = entries[i].id >> shift & mask
        out[starts[digit]] = entries[i]
        starts[digit] += 1


def sort_rows(
    const int64_t[::1] sizes, const int32_t[::1] ids, const double[::1] values, const int32_t[::1] columns,
    int32_t[::1] indices, Count[::1] data,
):
    """Copy a block of sparse rows of counts to `indices` and `data`, with each row sorted by column.

    `columns` maps ids to columns. If it is None, the ids are the columns.

    A radix sort of the whole block is followed by a stable pass that deals the entries back to their rows.
    """
    cdef Py_ssize_t row, i, start = 0, size = ids.shape[0]
    if size == 0:
        return
    if size > UINT32_MAX:
        raise ValueError("A document has too many distinct terms.")
    cdef int64_t[:, ::1] memory = np.empty((2, size), np.int64)
    cdef int64_t[::1] starts = np.empty(sizes.shape[0], np.int64)
    cdef int32_t[::1] rows = np.empty(size, np.int32)
    cdef Entry* entries = <Entry*>&memory[0, 0]
    cdef Entry* spare = <Entry*>&memory[1, 0]
    cdef bint is_mapped = columns is not None
    cdef uint32_t used_bits = 0
    cdef int n_passes, bits, n_bits = 1
    with nogil:
        for row in range(sizes.shape[0]):
            starts[row] = start
            for i in range(start, start + sizes[row]):
                rows[i] = <int32_t>row
            start += sizes[row]
        for i in range(size):
            entries[i] = Entry(columns[ids[i]] if is_mapped else ids[i], <uint32_t>i)
            used_bits |= entries[i].id
        while n_bits < 32 and used_bits >> n_bits:
            n_bits += 1
        n_passes = (n_bits + RADIX_BITS - 1) // RADIX_BITS
        bits = (n_bits + n_passes - 1) // n_passes
        for i in range(n_passes):
            sort_by_digit(entries, size, <int>i * bits, bits, spare)
            entries, spare = spare, entries
        for i in range(size):
            row = rows[entries[i].position]
            start = starts[row]
            starts[row] = start + 1
            indices[start] = entries[i].id
            data[start] = <Count>values[entries[i].position]


def column_sizes(const Index[::1] indices, Py_ssize_t n_columns):
    """Return the number of entries in each column. `np.bincount` would first copy the indices to 64 bits."""
    cdef int64_t[::1] sizes = np.zeros(n_columns, np.int64)
    cdef Py_ssize_t i
    with nogil:
        for i in range(indices.shape[0]):
            sizes[indices[i]] += 1
    return sizes.base


def scale_rows(
    Real[::1] data, const Index[::1] indices, const int64_t[::1] indptr, const double[::1] scales, norm
):
    """In place, multiply each column by its scale, then divide each row by its "l1" or "l2" norm.

    Either may be None. A row of zeros stays as it is.
    """
    cdef bint is_scaled = scales is not None, is_l1 = norm == "l1", is_l2 = norm == "l2"
    cdef Py_ssize_t row, i, start, stop
    cdef double length
    with nogil:
        for row in range(indptr.shape[0] - 1):
            start, stop, length = indptr[row], indptr[row + 1], 0
            if is_scaled:
                for i in range(start, stop):
                    data[i] = <Real>(data[i] * scales[indices[i]])
            if is_l1:
                for i in range(start, stop):
                    length += fabs(data[i])
            elif is_l2:
                for i in range(start, stop):
                    length += data[i] * data[i]
                length = sqrt(length)
            if length != 0:
                for i in range(start, stop):
                    data[i] = <Real>(data[i] / length)

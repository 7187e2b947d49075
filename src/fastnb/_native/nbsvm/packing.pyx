"""Packs sorted terms and rows of cells into bytes for a model file, and unpacks them.

The unpacking functions trust nothing, and what they return is safe for the other kernels.
fastnb/_store/term_tables.py has the layout.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memmove

from fastnb._native.nbsvm.cells cimport LARGEST, Cell
from fastnb._native.simd cimport prefetch

import numpy as np


cdef enum:
    MAX_SHARED_PREFIX = 15  # bytes that a term takes from the one before
    MAX_NUMBER_BYTES = 5
    AHEAD = 16  # rows between a prefetch and its use


cdef struct Stream:
    const uint8_t* at
    const uint8_t* end


cdef inline uint8_t* write_number(uint8_t* out, uint64_t number) noexcept nogil:
    """Write a number as LEB128, which is seven bits to a byte from the lowest, and return where it ends."""
    while number >= 128:
        out[0] = <uint8_t>(number | 128)
        out, number = out + 1, number >> 7
    out[0] = <uint8_t>number
    return out + 1


cdef inline uint64_t read_number(Stream* stream) noexcept nogil:
    """Return the next number, or 2^40 if it is cut short or too long. No field allows so large a value."""
    cdef uint64_t byte, number = 0
    cdef int i
    for i in range(MAX_NUMBER_BYTES):
        if stream.at == stream.end:
            break
        byte = stream.at[0]
        stream.at += 1
        number |= (byte & 127) << 7 * i
        if byte < 128:
            return number
    return <uint64_t>1 << 40


def pack_rows(table, const int64_t[::1] rows):
    """Return the bytes of these rows of a table, with their document counts."""
    cdef const int64_t[::1] indptr = table.indptr
    cdef const int32_t[::1] document_counts = table.document_counts
    cdef const int32_t[:, ::1] numbers = table.cells
    cdef const Cell* cells = <const Cell*>&numbers[0, 0] if numbers.shape[0] else NULL
    cdef Py_ssize_t i, n, size, n_cells = 0
    for n in range(rows.shape[0]):
        if not 0 <= rows[n] < document_counts.shape[0]:
            raise IndexError("There is no such row.")
        n_cells += indptr[rows[n] + 1] - indptr[rows[n]]
    packed = np.empty(MAX_NUMBER_BYTES * (2 * rows.shape[0] + 4 * n_cells) + 1, np.uint8)
    cdef uint8_t[::1] room = packed
    cdef uint8_t* out = &room[0]
    cdef const Cell* row
    cdef int64_t weight
    cdef bint has_gaps
    with nogil:
        for n in range(rows.shape[0]):
            if n + 2 * AHEAD < rows.shape[0]:
                prefetch(&indptr[rows[n + 2 * AHEAD]])
                prefetch(&document_counts[rows[n + AHEAD]])
                prefetch(cells + indptr[rows[n + AHEAD]])
            row, size = cells + indptr[rows[n]], indptr[rows[n] + 1] - indptr[rows[n]]
            has_gaps = size > 0 and row[size - 1].label != size - 1
            out = write_number(out, <unsigned int>document_counts[rows[n]])
            out = write_number(out, 2 * size + has_gaps)
            for i in range(size):
                if has_gaps:
                    out = write_number(out, <unsigned int>(row[i].label - (row[i - 1].label + 1 if i else 0)))
                out = write_number(out, 2 * <uint64_t><unsigned int>row[i].documents + (row[i].mass != 0))
                if row[i].mass:
                    out = write_number(out, <unsigned int>row[i].mass)
                weight = row[i].weight
                out = write_number(out, 2 * weight ^ -<int64_t>(weight < 0))
    return packed[:out - &room[0]].copy()


def unpack_rows(const uint8_t[::1] packed, Py_ssize_t n_rows, Py_ssize_t n_cells):
    """Return the document counts, `indptr` and cells that `pack_rows` wrote, or raise ValueError.

    Each row is in a document or more, its labels rise from 0 or more, and no count is negative.
    """
    if not (0 <= n_rows <= packed.shape[0] // 2 and 0 <= n_cells <= packed.shape[0] // 2):
        raise ValueError("invalid number of cells")
    result = np.empty(n_rows, np.int32), np.zeros(n_rows + 1, np.int64), np.empty((n_cells, 4), np.int32)
    cdef int32_t[::1] document_counts = result[0]
    cdef int64_t[::1] indptr = result[1]
    cdef int32_t[:, ::1] numbers = result[2]
    cdef Cell* cells = <Cell*>&numbers[0, 0] if n_cells else NULL
    cdef const uint8_t* start = &packed[0] if packed.shape[0] else <const uint8_t*>b""
    cdef Stream stream = Stream(start, start + packed.shape[0])
    cdef Py_ssize_t row, i, n_done = 0
    cdef uint64_t count, shape, label, head, mass, weight
    cdef uint64_t every = 0  # the bitwise or of all that must fit in an int32
    with nogil:
        for row in range(n_rows):
            count = read_number(&stream)
            shape = read_number(&stream)
            every |= (count - 1) | (count + 1) | (shape >> 1)
            if every > LARGEST or <Py_ssize_t>(shape >> 1) > n_cells - n_done:
                n_done = -1
                break
            label = 0
            for i in range(n_done, n_done + <Py_ssize_t>(shape >> 1)):
                if shape & 1:
                    label += read_number(&stream)
                head = read_number(&stream)
                mass = read_number(&stream) if head & 1 else 0
                weight = read_number(&stream)
                every |= (label + 1) | (head >> 1) | mass | ((weight + 1) >> 1)
                cells[i] = Cell(
                    <int32_t>label, <int32_t>(head >> 1), <int32_t>mass,
                    <int32_t>(weight >> 1 ^ -(weight & 1))
                )
                label += 1
            n_done += shape >> 1
            document_counts[row], indptr[row + 1] = <int32_t>count, n_done
    if every > LARGEST or n_done != n_cells or stream.at != stream.end:
        raise ValueError("invalid cells")
    return result


def front_encode(const uint8_t[::1] text, const int64_t[::1] offsets):
    """Return how many bytes each term shares with the one before, how many follow, and those that follow."""
    cdef Py_ssize_t term, i, start, length, most, previous = 0, size = 0, n_terms = offsets.shape[0] - 1
    result = np.empty(n_terms, np.uint8), np.empty(n_terms, np.int64), np.empty(text.shape[0], np.uint8)
    cdef uint8_t[::1] shared = result[0], suffixes = result[2]
    cdef int64_t[::1] lengths = result[1]
    with nogil:
        for term in range(n_terms):
            start, length = offsets[term], offsets[term + 1] - offsets[term]
            i, most = 0, min(length, previous, <Py_ssize_t>MAX_SHARED_PREFIX)
            while i < most and text[start + i] == text[start - previous + i]:
                i += 1
            if i < length:
                memcpy(&suffixes[size], &text[start + i], length - i)
            shared[term], lengths[term] = <uint8_t>i, length - i
            previous, size = length, size + length - i
    return result[0], result[1], result[2][:size]


def front_decode(const uint8_t[::1] shared, const int64_t[::1] lengths, const uint8_t[::1] suffixes):
    """Return the text and offsets of the terms that `front_encode` was given, or raise ValueError."""
    cdef Py_ssize_t term, start, previous = 0, size = 0
    cdef Py_ssize_t n_terms = shared.shape[0], n_bytes = suffixes.shape[0]
    if lengths.shape[0] != n_terms:
        raise ValueError("invalid terms")
    all_offsets = np.zeros(n_terms + 1, np.int64)
    cdef int64_t[::1] offsets = all_offsets
    for term in range(n_terms):
        if (
            shared[term] > min(previous, <Py_ssize_t>MAX_SHARED_PREFIX)
            or not 0 <= lengths[term] <= n_bytes - size
        ):
            raise ValueError("invalid terms")
        previous, size = shared[term] + lengths[term], size + lengths[term]
        offsets[term + 1] = offsets[term] + previous
    if size != n_bytes:
        raise ValueError("invalid terms")
    all_text = np.zeros(offsets[n_terms] + 32, np.uint8)  # with room for quick copies of 16 bytes
    cdef uint8_t[::1] text = all_text
    previous = size = 0
    with nogil:
        for term in range(n_terms):
            start = offsets[term]
            memmove(&text[start], &text[previous], 16)
            if lengths[term] <= 16 <= n_bytes - size:
                memcpy(&text[start + shared[term]], &suffixes[size], 16)
            elif lengths[term]:
                memcpy(&text[start + shared[term]], &suffixes[size], lengths[term])
            previous, size = start, size + lengths[term]
    return all_text[:offsets[n_terms]], all_offsets

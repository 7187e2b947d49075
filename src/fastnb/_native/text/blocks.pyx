"""Reads, checks and copies the blocks of bytes that files are handled in, with one pass for each."""

from cpython.buffer cimport PyBUF_WRITE
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np


cdef extern from "text/byte_search.h" nogil:
    const uint8_t* skip_ascii "fnb_skip_ascii"(const uint8_t* at, const uint8_t* end)


def read_after(file, bytes start not None, Py_ssize_t size):
    """Return `start + file.read(size)` for a buffered file, without copying what is read."""
    if size < 0:
        raise ValueError("The size is negative.")
    cdef Py_ssize_t n_read = 0, n_kept = len(start)
    cdef bytes block = PyBytes_FromStringAndSize(NULL, n_kept + size)
    memcpy(PyBytes_AS_STRING(block), <const char*>start, n_kept)
    with PyMemoryView_FromMemory(PyBytes_AS_STRING(block) + n_kept, size, PyBUF_WRITE) as room:
        n_read = file.readinto(room)
    return block if n_read == size else block[:n_kept + n_read]


cdef inline int character_size(uint32_t four_bytes) noexcept nogil:
    """Return the size of the UTF-8 character that starts in the lowest byte, or 0 if it is invalid."""
    cdef uint32_t top
    if not four_bytes & 0x80:
        return 1
    if four_bytes & 0xC0C0F0 == 0x8080E0:
        top = four_bytes & 0x200F
        return 0 if top == 0 or top == 0x200D else 3  # too long a spelling, or a surrogate
    if four_bytes & 0xC0E0 == 0x80C0:
        return 2 if four_bytes & 0x1E else 0
    if four_bytes & 0xC0C0C0F8U == 0x808080F0U:
        top = (four_bytes & 7) << 2 | (four_bytes >> 12 & 3)  # the plane
        return 4 if 1 <= top <= 16 else 0
    return 0


cdef bint is_utf8(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Return whether the bytes from `at` to `end` are whole characters of UTF-8."""
    cdef uint32_t four_bytes
    cdef int size
    while at < end:
        four_bytes = 0
        if end - at >= 4:
            memcpy(&four_bytes, at, 4)
        else:
            memcpy(&four_bytes, at, end - at)
        if not four_bytes & 0x80808080U:
            at = skip_ascii(at, end)
            continue
        size = character_size(four_bytes)
        if not size:
            return False
        at += size
    return True


def are_cells_utf8(const uint8_t[::1] text not None, const int32_t[::1] offsets not None):
    """Return whether the offsets ascend within the text, and cut it into cells that are each valid UTF-8."""
    cdef Py_ssize_t i, n_cells = offsets.shape[0] - 1
    if n_cells < 0 or not 0 <= offsets[0] <= offsets[n_cells] <= text.shape[0]:
        return False
    cdef int32_t end = offsets[n_cells]
    cdef bint is_valid = True
    with nogil:
        for i in range(n_cells):
            if offsets[i] > offsets[i + 1] or (offsets[i] < end and text[offsets[i]] & 0xC0 == 0x80):
                is_valid = False
                break
        if is_valid and offsets[0] < end:
            is_valid = is_utf8(&text[offsets[0]], &text[end - 1] + 1)
    return is_valid


def join_spans(
    const uint8_t[::1] text not None, const int64_t[::1] starts not None, const int64_t[::1] ends not None
):
    """Return the bytes of each `text[starts[i] : ends[i]]`, end to end."""
    cdef Py_ssize_t i, size = 0
    if starts.shape[0] != ends.shape[0]:
        raise ValueError("Each span needs a start and an end.")
    for i in range(starts.shape[0]):
        if not 0 <= starts[i] <= ends[i] <= text.shape[0]:
            raise ValueError("The spans do not lie in the text.")
        size += ends[i] - starts[i]
    cdef bytes joined = PyBytes_FromStringAndSize(NULL, size)
    cdef char* out = PyBytes_AS_STRING(joined)
    with nogil:
        for i in range(starts.shape[0]):
            if starts[i] < ends[i]:
                memcpy(out, &text[starts[i]], ends[i] - starts[i])
                out += ends[i] - starts[i]
    return joined


cdef inline uint64_t hash_cell(const uint8_t* at, Py_ssize_t size) noexcept nogil:
    """Return a hash of `size` bytes, whose upper half is the better mixed."""
    cdef uint64_t word, hash = size
    cdef Py_ssize_t i
    while size > 0:
        word = 0
        if size >= 8:
            memcpy(&word, at, 8)
        else:
            for i in range(size):
                word = word << 8 | at[i]
        hash = (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15ULL
        at, size = at + 8, size - 8
    return (hash ^ hash >> 32) * 0x9E3779B97F4A7C15ULL


def factorize_cells(const uint8_t[::1] text not None, const int32_t[::1] offsets not None):
    """Return the distinct UTF-8 cells in order of first appearance, and each cell's index among them."""
    cdef Py_ssize_t i, first, size, slot, n_cells = offsets.shape[0] - 1
    if n_cells < 0 or not 0 <= offsets[0] <= offsets[n_cells] <= text.shape[0]:
        raise ValueError("The cells do not lie in the text.")
    for i in range(n_cells):
        if offsets[i] > offsets[i + 1]:
            raise ValueError("The offsets do not ascend.")
    cdef const uint8_t* start = &text[0] if text.shape[0] else <const uint8_t*>b""
    cdef int32_t[::1] codes = np.empty(n_cells, np.int32)
    cdef int32_t[::1] firsts = np.full(2 << int(n_cells).bit_length(), -1, np.int32)  # a hash table of cells
    cdef Py_ssize_t mask = firsts.shape[0] - 1
    cdef list values = []
    for i in range(n_cells):
        size = offsets[i + 1] - offsets[i]
        slot = hash_cell(start + offsets[i], size) >> 32 & mask
        while True:
            first = firsts[slot]
            if first < 0:
                firsts[slot], codes[i] = i, len(values)
                values.append((<const char*>start + offsets[i])[:size].decode("utf-8"))
                break
            if offsets[first + 1] - offsets[first] == size:
                if memcmp(start + offsets[first], start + offsets[i], size) == 0:
                    codes[i] = codes[first]
                    break
            slot = (slot + 1) & mask
    return values, codes.base

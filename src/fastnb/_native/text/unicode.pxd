from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastnb._native.text.documents cimport Document
from fastnb._native.memory cimport Buffer


# A character's properties. tools/make_unicode_tables.py writes the same numbers.
cdef enum:
    OTHER = 0
    WORD = 1
    MARK = 2
    UNSPACED = 3  # a letter of a script that is written without spaces
    SPACE = 4
    SYMBOL = 5  # this and the next are only in the tables for symbols
    JOINER = 6  # invisible, but part of an emoji
    KIND = 7  # mask of the above
    COMBINES = 8  # may be reordered with, or compose with, what comes before it


cdef struct Characters:
    Buffer memory
    uint32_t* items
    Py_ssize_t size


# A stretch of a document in normalised UTF-8, in which every byte above 127 is part of a word.
cdef struct Plain:
    uint8_t* end
    bint is_ascii


cdef class CharacterTables:
    cdef const uint8_t[::1] properties
    cdef const uint32_t[::1] _mapping
    cdef const uint32_t[::1] _decomposition
    cdef const uint32_t[::1] _sequences
    cdef const uint8_t[::1] _combining_class
    cdef const uint64_t[::1] _pairs
    cdef const uint32_t[::1] _composites

    cdef int read(self, const Document* document, Characters* out, Characters* spare) except -1 nogil
    cdef Py_ssize_t write_plain(self, const Document* document, Py_ssize_t start, Plain* out) noexcept nogil
    cdef int _replace(self, const uint32_t* table, Characters* text, Characters* out) except -1 nogil
    cdef void _reorder_and_compose(self, Characters* text) noexcept nogil
    cdef uint32_t _compose(self, uint32_t first, uint32_t second) noexcept nogil


cdef inline uint8_t* put_utf8(uint8_t* out, uint32_t character) noexcept nogil:
    """Write one character, and return where the next goes."""
    if character < 0x80:
        out[0] = character
        return out + 1
    if character < 0x800:
        out[0] = 0xC0 | character >> 6
        out[1] = 0x80 | character & 0x3F
        return out + 2
    if character < 0x10000:
        out[0] = 0xE0 | character >> 12
        out[1] = 0x80 | character >> 6 & 0x3F
        out[2] = 0x80 | character & 0x3F
        return out + 3
    out[0] = 0xF0 | character >> 18
    out[1] = 0x80 | character >> 12 & 0x3F
    out[2] = 0x80 | character >> 6 & 0x3F
    out[3] = 0x80 | character & 0x3F
    return out + 4

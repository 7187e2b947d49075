from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from fastnb._native.memory cimport Buffer


cdef enum:
    BLOCK = 256  # the most spans in one look-up
    RECENT_BITS = 14
    RECENT_SIZE = 1 << RECENT_BITS
    PADDING = 16  # readable bytes that must follow any text whose spans are looked up


cdef struct Span:
    uint32_t start
    uint32_t stop


cdef struct Slot:
    uint64_t head
    uint32_t tail
    int32_t number  # the id plus one; 0 marks an empty slot


cdef class TermIndex:
    cdef readonly Py_ssize_t size


cdef class Vocabulary(TermIndex):
    cdef Slot* _slots
    cdef uint64_t _mask
    cdef Buffer _text
    cdef Buffer _offsets

    cdef int look_up(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, bint grow, int32_t* ids
    ) except -1 nogil
    cdef int look_up_cached(
        self, Slot* recent, const uint8_t* text, const Span* spans, Py_ssize_t count, bint grow, int32_t* ids
    ) except -1 nogil
    cdef int32_t add(self, const uint8_t* term, Py_ssize_t length) except -1 nogil
    cdef const uint8_t* term(self, Py_ssize_t id, Py_ssize_t* length) noexcept nogil

    cdef int _make_room(self, Py_ssize_t size) except -1 nogil
    cdef int _append(self, const uint8_t* term, Py_ssize_t length) except -1 nogil
    cdef void _index(self, Py_ssize_t start, Py_ssize_t stop, const uint8_t* chosen) noexcept nogil
    cdef bint _holds(self, Py_ssize_t id, const uint8_t* term, Py_ssize_t length) noexcept nogil

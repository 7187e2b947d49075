from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastnb._native.memory cimport Buffer
from fastnb._native.text.vocabulary cimport TermIndex, Vocabulary

cdef enum:
    MAX_N = 32
    WAYS = 5


# An n-gram is the (n - 1)-gram `prefix`, or -1 for none, and then one more unit.
cdef struct Link:
    int32_t prefix, unit


# One cache line, searched without a branch.
cdef struct Bucket:
    uint64_t[WAYS] keys
    int32_t[WAYS] numbers  # each id plus one; 0 marks an empty place
    int32_t n_offered  # above WAYS, the next bucket took some


# The known n-grams of one document at the current n: where each starts among the units, and its id.
cdef struct Walk:
    uint32_t* starts
    int32_t* ids
    Py_ssize_t size


cdef class NgramTrie(TermIndex):
    cdef Vocabulary words  # None if the units are characters
    cdef Bucket* _buckets
    cdef void* _memory
    cdef uint64_t _n_buckets
    cdef Py_ssize_t _n_linked, _n_measured
    cdef int64_t _text_size
    cdef Buffer _singles, _links, _lengths

    cdef int start_walk(
        self, const int32_t* units, Py_ssize_t start, Py_ssize_t stop, bint grow, Walk* walk
    ) except -1 nogil
    cdef int extend_walk(
        self, const int32_t* units, Py_ssize_t start, Py_ssize_t stop, bint grow, Walk* walk
    ) except -1 nogil
    cdef int link_all(self, const Link* links, const int32_t* ids, Py_ssize_t count) except -1 nogil
    cdef int make_room(self, Py_ssize_t n_linked, Py_ssize_t per_bucket) except -1 nogil
    cdef int32_t _new_id(self, Link link) except -1 nogil
    cdef const uint8_t* unit_text(self, int32_t unit, uint8_t* spare, Py_ssize_t* length) noexcept nogil
    cdef int64_t measure_text(self) except -1 nogil

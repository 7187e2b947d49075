from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from fastnb._native.memory cimport Buffer
from fastnb._native.text.documents cimport Documents
from fastnb._native.text.tokenizer cimport TERM_BLOCKS, Tokenizer
from fastnb._native.text.vocabulary cimport Span


cdef struct Slot:
    uint64_t key  # 0 marks an empty slot
    int32_t id
    float idf


cdef class KeyIndex:
    cdef readonly Py_ssize_t size
    cdef Slot* slots
    cdef uint64_t n_buckets


# One distinct term of a document.
cdef struct Mention:
    uint64_t key
    uint32_t count
    uint32_t span  # the index of one of its uses


cdef class DocumentTerms:
    cdef Tokenizer _tokenizer
    cdef KeyIndex _prefetched  # None, or the index in which the terms will be looked up
    cdef Buffer _keys, _table, _counts, _mentions
    # These describe the document that was read last. Block b has the mentions from ends[b] to ends[b + 1].
    cdef Mention* mentions
    cdef Py_ssize_t[TERM_BLOCKS + 1] ends
    cdef const uint8_t* text
    cdef const Span* spans

    cdef int read(self, Documents documents, Py_ssize_t index) except -1 nogil


cdef double damp_count(uint32_t count) noexcept nogil
cdef double block_weight(Py_ssize_t block) noexcept nogil


cdef inline bint is_other_key(uint64_t found, uint64_t key) noexcept nogil:
    """Return whether `found` is neither 0 nor `key`. Keys are odd, so one product tells, with one branch."""
    return (found ^ key) * found != 0


cdef inline uint64_t home_slot(uint64_t key, uint64_t n_slots) noexcept nogil:
    """Return the slot at which the search for a key starts, in a table of under 2^32 slots."""
    return (key >> 32) * n_slots >> 32

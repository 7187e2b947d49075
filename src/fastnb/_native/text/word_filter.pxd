from libc.stdint cimport uint8_t

from fastnb._native.memory cimport Buffer
from fastnb._native.text.vocabulary cimport Span, Vocabulary


cdef class WordFilter:
    cdef Vocabulary _stop_words
    cdef object _stem
    cdef Vocabulary _words
    cdef Vocabulary _stems
    cdef Buffer _stem_of_word

    cdef int apply(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, const uint8_t** words,
        Py_ssize_t* lengths,
    ) except -1 nogil
    cdef int _cache_stems(self, Py_ssize_t first) except -1
    cdef int _clear_stems(self) except -1

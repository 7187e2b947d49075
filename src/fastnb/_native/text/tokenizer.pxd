from libc.stdint cimport uint8_t

from fastnb._native.text.documents cimport Document, Documents
from fastnb._native.memory cimport Buffer
from fastnb._native.text.unicode cimport Characters, CharacterTables, Plain
from fastnb._native.text.vocabulary cimport Span
from fastnb._native.text.word_filter cimport WordFilter


# The words or characters of a text, as spans. The text has PADDING spare bytes at its end.
cdef struct Pieces:
    Buffer text_memory
    Buffer span_memory
    uint8_t* text
    Span* spans
    Py_ssize_t count


cdef enum Analyzer:
    WORDS, CHARACTERS, CHARACTERS_IN_WORDS, MIXED


cdef enum:
    TERM_BLOCKS = 4  # the kinds of term of the mixed analyzer


# Receives up to BLOCK terms at a time.
ctypedef int (*TermSink)(
    void* context, const uint8_t* text, const Span* spans, Py_ssize_t count
) except -1 nogil


cdef class Tokenizer:
    cdef CharacterTables _tables
    cdef Analyzer _analyzer
    cdef bint _lowercase, _symbols
    cdef Py_ssize_t _min_length, _max_length, min_n, max_n
    cdef bint of_words, suits_trie
    cdef WordFilter _filter
    cdef Characters _characters, _spare
    cdef Pieces _pieces, _joined, _terms

    cdef int tokenize(
        self, Documents documents, Py_ssize_t index, TermSink sink, void* context
    ) except -1 nogil
    cdef const Pieces* list_terms(
        self, Documents documents, Py_ssize_t index, Py_ssize_t* block_ends
    ) except NULL nogil
    cdef Pieces* words(self, Documents documents, Py_ssize_t index, bint joined) except NULL nogil
    cdef Characters* characters(self, Documents documents, Py_ssize_t index) except NULL nogil
    cdef int _split_ascii(self, const Document* document) except -1 nogil
    cdef int _split_any_script(self, const Document* document) except -1 nogil
    cdef Py_ssize_t _split_plain(self, Py_ssize_t used, Plain plain) except -1 nogil
    cdef Py_ssize_t _split_general(self, Py_ssize_t used) except -1 nogil
    cdef int _join_words(self) except -1 nogil
    cdef int _list_mixed_terms(
        self, Documents documents, Py_ssize_t index, Py_ssize_t* block_ends
    ) except -1 nogil
    cdef uint8_t* _add_character_ngrams(self, Document start, uint8_t* out) except NULL nogil

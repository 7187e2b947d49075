"""Holds counts of terms by class for online learning, as changes on top of immutable arrays."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memmove

from fastnb._native.memory cimport Buffer, out_of_memory, reserve
from fastnb._native.simd cimport load64, prefetch, swap_bytes
from fastnb._native.text.documents cimport Documents
from fastnb._native.text.tokenizer cimport Tokenizer
from fastnb._native.text.vocabulary cimport BLOCK, PADDING, Span, Vocabulary

import numpy as np


cdef struct Term:
    # Its pairs, in the order of the classes. They lie in the statistics' arrays until they first change,
    # and then in one block of the term's own, with room for `capacity`.
    double* values
    int32_t* classes
    int32_t n_pairs, capacity
    int64_t occurrences, documents
    int64_t last_call  # the last call that met it
    int64_t in_call  # how often that call met it


cdef struct Name:
    uint64_t head  # its first eight bytes, as a number that sorts as they do
    const uint8_t* text
    Py_ssize_t length
    int32_t id


cdef inline uint64_t read_head(const uint8_t* text, Py_ssize_t length, Py_ssize_t readable) noexcept nogil:
    """Return a term's first eight bytes as a big-endian number, with zeros for those past its end."""
    cdef uint64_t head = 0
    cdef Py_ssize_t i, n_bytes = min(length, <Py_ssize_t>8)
    if readable >= 8 and n_bytes:
        return swap_bytes(load64(text)) & ~<uint64_t>0 << 64 - 8 * n_bytes
    for i in range(n_bytes):
        head |= <uint64_t>text[i] << 56 - 8 * i
    return head


cdef inline int compare_tails(const Name* left, const Name* right) noexcept nogil:
    """Return a number below, at or above 0 as `left` sorts before, with or after a term of the same head."""
    cdef Py_ssize_t shared = min(left.length, right.length)
    cdef int order = memcmp(left.text + 8, right.text + 8, shared - 8) if shared > 8 else 0
    return order or (left.length > right.length) - (left.length < right.length)


cdef Name* sort_names(Name* names, Name* spare, Py_ssize_t size) noexcept nogil:
    """Sort the names by merging them back and forth between two arrays, and return the one they end in."""
    cdef Py_ssize_t i, start, left, right, middle, stop, is_right, run = 1
    while run < size:
        start = 0
        while start < size:
            middle, stop = min(start + run, size), min(start + 2 * run, size)
            i, left, right = start, start, middle
            while left < middle and right < stop:  # the order cannot be predicted, so no branch tests it
                is_right = names[right].head < names[left].head
                if names[right].head == names[left].head:
                    is_right = compare_tails(&names[right], &names[left]) < 0
                spare[i] = names[left + (right - left & -is_right)]
                i, left, right = i + 1, left + 1 - is_right, right + is_right
            left += right - left & -<Py_ssize_t>(left == middle)
            memcpy(spare + i, names + left, (stop - i) * sizeof(Name))
            start = stop
        names, spare, run = spare, names, 2 * run
    return names


cdef int pass_terms(void* counts, const uint8_t* text, const Span* spans, Py_ssize_t count) except -1 nogil:
    """Pass a block of terms from the tokenizer to the `LiveCounts`."""
    return (<LiveCounts>counts).record_terms(text, spans, count)


cdef int make_room(Term* term) except -1:
    """Give the term its own copy of its (class, count) pairs, with capacity for one more."""
    if term.n_pairs < term.capacity:
        return 0
    cdef int32_t capacity = term.n_pairs + term.n_pairs // 4 + 2
    cdef double* values = <double*>malloc(capacity * (sizeof(double) + sizeof(int32_t)))
    if values == NULL:
        out_of_memory()
    if term.n_pairs:
        memcpy(values, term.values, term.n_pairs * sizeof(double))
        memcpy(values + capacity, term.classes, term.n_pairs * sizeof(int32_t))
    if term.capacity:
        free(term.values)
    term.values, term.classes, term.capacity = values, <int32_t*>(values + capacity), capacity
    return 0


cdef inline void move_pairs(Term* term, Py_ssize_t start, Py_ssize_t step) noexcept:
    """Move the pairs from `start` on by one place, up or down."""
    memmove(term.values + start + step, term.values + start, (term.n_pairs - start) * sizeof(double))
    memmove(term.classes + start + step, term.classes + start, (term.n_pairs - start) * sizeof(int32_t))
    term.n_pairs += step


cdef inline bytes empty_bytes(Py_ssize_t size):
    """Return an uninitialised bytes object of this size."""
    return PyBytes_FromStringAndSize(NULL, size)


@cython.final
cdef class LiveCounts:
    """Counts of terms by class to which single documents can be added, or from which they can be removed.

    A term is looked up in `statistics` when it first occurs.

    It holds only its latest `version`, and declines a call about any other. A call keeps the GIL, and hides
    the version while it works in case the tokenizer runs Python code, so threads need no lock.
    """

    cdef readonly int64_t version  # how many documents have changed it; -1 if busy or spoilt
    cdef readonly Py_ssize_t n_terms, n_pairs  # those with counts
    cdef readonly Py_ssize_t n_met  # distinct terms, in all calls
    cdef const uint8_t[::1] _text
    cdef const int64_t[::1] _offsets, _indptr, _occurrences, _document_counts
    cdef const int32_t[::1] _classes
    cdef const double[::1] _values
    cdef Vocabulary _vocabulary
    cdef Buffer _terms  # by id in `_vocabulary`
    cdef Buffer _names  # the distinct terms of this call
    cdef Py_ssize_t _n_names
    cdef int64_t _n_calls, _n_documents, _max_version
    # Item i is how many terms are in `_floor + i` documents. No term may be in more than there are.
    cdef int64_t[::1] _df_histogram
    cdef int64_t _floor

    def __init__(self, statistics, int64_t max_version):
        counts = statistics.by_class.counts
        self._text, self._offsets = statistics.terms.text, statistics.terms.offsets
        self._indptr, self._classes, self._values = counts.indptr, counts.classes, counts.values
        self._occurrences, self._document_counts = statistics.occurrences, statistics.document_counts
        self.n_terms, self.n_pairs = counts.n_words, len(counts.values)
        self._n_documents, self._max_version = statistics.n_documents, max_version
        self._vocabulary = Vocabulary()
        self._floor = max(self._n_documents - max_version, 1)
        common = statistics.document_counts[statistics.document_counts >= self._floor] - self._floor
        self._df_histogram = np.bincount(common, minlength=2 * max_version + 2).astype(np.int64)

    def __dealloc__(self):
        cdef Py_ssize_t id
        for id in range(self.n_met):
            if self.term(id).capacity:
                free(self.term(id).values)
        free(self._terms.data)
        free(self._names.data)

    def change(
        self, int64_t version, Tokenizer tokenizer not None, Documents document not None,
        int32_t label, double weight, bint binary,
    ):
        """Add a document to a class, or remove it if `weight` is negative, and return the class's gain.

        Return None if `version` is not the latest, or if the document cannot have been learnt.
        """
        if version != self.version or not 0 <= version < self._max_version:
            return None
        self.version = -1
        self.read_terms(tokenizer, document)
        cdef int sign = 1 if weight > 0 else -1
        cdef Py_ssize_t i
        cdef double value, gain = 0
        cdef Term* term
        for i in range(self._n_names):
            term = self.term((<Name*>self._names.data)[i].id)
            value = weight * (1 if binary else term.in_call)
            gain += value
            if not self.add_count(term, label, value, sign):
                return None
        self._n_documents += sign
        if self._n_documents < 1 or self._df_histogram[self._n_documents + 1 - self._floor]:
            return None
        self.version = version + 1
        return gain

    def select_counts(self, int64_t version, Tokenizer tokenizer not None, Documents documents not None):
        """Return the sorted terms of these documents that have counts, and their counts by class.

        The result is the bytes of the arrays of `Terms` and `Counts`, or None if `version` is not the latest.
        """
        if version != self.version or version < 0:
            return None
        self.version = -1
        self.read_terms(tokenizer, documents)
        cdef Name* names = <Name*>reserve(&self._names, 2 * self._n_names * sizeof(Name))
        cdef Py_ssize_t i, n_terms = 0, n_pairs = 0, n_bytes = 0
        cdef Term* term
        for i in range(self._n_names):
            term = self.term(names[i].id)
            if term.n_pairs:
                names[n_terms] = self.name(names[i].id)
                n_bytes += names[n_terms].length
                n_pairs += term.n_pairs
                n_terms += 1
        names = sort_names(names, names + n_terms, n_terms)
        cdef bytes text = empty_bytes(n_bytes), offsets = empty_bytes(8 * n_terms + 8)
        cdef bytes indptr = empty_bytes(8 * n_terms + 8)
        cdef bytes classes = empty_bytes(4 * n_pairs), values = empty_bytes(8 * n_pairs)
        cdef int64_t* offset = <int64_t*><char*>offsets
        cdef int64_t* start = <int64_t*><char*>indptr
        offset[0] = start[0] = 0
        for i in range(n_terms):
            term = self.term(names[i].id)
            memcpy(<char*>text + offset[i], names[i].text, names[i].length)
            memcpy(<char*>classes + 4 * start[i], term.classes, 4 * term.n_pairs)
            memcpy(<char*>values + 8 * start[i], term.values, 8 * term.n_pairs)
            offset[i + 1], start[i + 1] = offset[i] + names[i].length, start[i] + term.n_pairs
        self.version = version
        return text, offsets, indptr, classes, values

    cdef inline Term* term(self, Py_ssize_t id) noexcept nogil:
        """Return the record of counts of the term with this id."""
        return <Term*>self._terms.data + id

    cdef inline Name name(self, int32_t id) noexcept nogil:
        """Return the text of the term with this id, which is valid until the vocabulary grows."""
        cdef Name name
        name.id = id
        name.text = self._vocabulary.term(id, &name.length)
        name.head = read_head(name.text, name.length, name.length + PADDING)
        return name

    cdef int read_terms(self, Tokenizer tokenizer, Documents documents) except -1:
        """Tokenize the documents, and list the ids of their distinct terms in `_names`."""
        cdef Py_ssize_t i
        self._n_calls += 1
        self._n_names = 0
        reserve(&self._names, 0)
        for i in range(documents.size):
            tokenizer.tokenize(documents, i, pass_terms, <void*>self)
        return 0

    cdef int record_terms(self, const uint8_t* text, const Span* spans, Py_ssize_t count) except -1 nogil:
        """Count a block of terms towards the current call, and load the stored counts of any new ones."""
        cdef int32_t[BLOCK] ids
        cdef Py_ssize_t i
        cdef Term* term
        cdef Name* names = <Name*>reserve(&self._names, (self._n_names + count) * sizeof(Name))
        self._vocabulary.look_up(text, spans, count, True, ids)
        reserve(&self._terms, self._vocabulary.size * sizeof(Term))
        self.load_stored_terms(self._vocabulary.size - self.n_met)
        for i in range(count):
            prefetch(self.term(ids[i]))
        for i in range(count):
            term = self.term(ids[i])
            if term.last_call != self._n_calls:
                prefetch(term.values)
                prefetch(term.classes)
                term.last_call, term.in_call = self._n_calls, 0
                names[self._n_names].id = ids[i]
                self._n_names += 1
            term.in_call += 1
        return 0

    cdef inline int compare_stored(self, Py_ssize_t place, const Name* name) noexcept nogil:
        """Return a number below, at or above 0 as this stored term sorts before, with or after `name`."""
        cdef Py_ssize_t start = self._offsets[place]
        cdef Name stored
        stored.length = self._offsets[place + 1] - start
        stored.text = &self._text[start] if stored.length else NULL
        stored.head = read_head(stored.text, stored.length, self._text.shape[0] - start)
        if stored.head == name.head:
            return compare_tails(&stored, name)
        return 2 * <int>(stored.head > name.head) - 1

    cdef void load_stored_terms(self, Py_ssize_t count) noexcept nogil:
        """Give the next `count` terms of the vocabulary, at most BLOCK, their stored counts or zeros.

        Their binary searches take each step together, so that the waits for memory overlap.
        """
        cdef Name[BLOCK] names
        cdef Py_ssize_t[BLOCK] places
        cdef Py_ssize_t i, half, place, start, size = self._offsets.shape[0] - 1
        cdef Term* term
        for i in range(count):
            names[i], places[i] = self.name(self.n_met + i), 0
        while size > 1:
            half = size // 2
            for i in range(count):
                places[i] += half & -<Py_ssize_t>(self.compare_stored(places[i] + half, &names[i]) <= 0)
            size -= half
        for i in range(count):
            term, place = self.term(self.n_met + i), places[i]
            term[0] = Term(NULL, NULL, 0, 0, 0, 0, 0, 0)
            if size and self.compare_stored(place, &names[i]) == 0:
                start = self._indptr[place]
                term.n_pairs = self._indptr[place + 1] - start
                term.values, term.classes = <double*>&self._values[start], <int32_t*>&self._classes[start]
                term.occurrences, term.documents = self._occurrences[place], self._document_counts[place]
        self.n_met += count

    cdef bint add_count(self, Term* term, int32_t label, double value, int sign) except -1:
        """Add `value` to a term's count in one class, and return whether the counts are still consistent."""
        cdef Py_ssize_t pair = 0, n_before = term.n_pairs
        make_room(term)
        while pair < term.n_pairs and term.classes[pair] < label:
            pair += 1
        if pair == term.n_pairs or term.classes[pair] != label:
            move_pairs(term, pair, 1)
            term.classes[pair], term.values[pair] = label, 0
        term.values[pair] += value
        if term.values[pair] < 0:
            return False
        if term.values[pair] == 0:
            move_pairs(term, pair + 1, -1)
        self.n_terms += (term.n_pairs > 0) - (n_before > 0)
        self.n_pairs += term.n_pairs - n_before
        term.occurrences += sign * term.in_call
        if term.documents >= self._floor:
            self._df_histogram[term.documents - self._floor] -= 1
        term.documents += sign
        if term.documents >= self._floor:
            self._df_histogram[term.documents - self._floor] += 1
        if term.n_pairs:
            return 0 < term.documents <= term.occurrences
        return term.occurrences == term.documents == 0

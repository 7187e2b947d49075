"""Reads documents as rows of term counts, with no matrix in between."""

cimport cython
from libc.math cimport log, sqrt
from libc.stdint cimport UINT16_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from fastnb._native.text.documents cimport Documents
from fastnb._native.memory cimport Buffer, reserve, reserve_zeroed
from fastnb._native.rows cimport Row, RowReader
from fastnb._native.simd cimport prefetch
from fastnb._native.text.ngrams cimport NgramTrie, Walk
from fastnb._native.text.tokenizer cimport Pieces, Tokenizer
from fastnb._native.text.unicode cimport Characters
from fastnb._native.text.vocabulary cimport BLOCK, RECENT_SIZE, Slot, Span, TermIndex, Vocabulary

import numpy as np

from fastnb._native.interrupts import stop_if_interrupted
from fastnb._native.text import terms
from fastnb._native.text.ngram_terms import list_trie_terms


WEIGHTINGS = ("count", "binary", "tfidf")

cdef enum Weighting:
    COUNT, BINARY, TFIDF

cdef enum:
    SMALL_COUNTS = 64
    LONGEST_UNSUMMED = 1 << 16  # characters; such a row takes memory for every use of a term
    BLOCKS_BETWEEN_CHECKS = 4096  # for Ctrl-C, within one document: about a million terms
    # Within a group of documents, a term's `in_document` holds its count, and above that the number of the
    # last document that had it. Normalisation makes a text at most 18 times as long, so the count fits.
    GROUP_COUNT_BITS = 24
    GROUP_COUNT_MASK = (1 << GROUP_COUNT_BITS) - 1
    GROUP_DOCUMENTS = 255
    GROUP_LENGTH = 1 << 19

cdef double[SMALL_COUNTS] LOG1P_COUNTS = [log(1.0 + count) for count in range(SMALL_COUNTS)]
cdef double ROUNDER = 2.0 ** 20  # adding and subtracting it rounds to a multiple of 2^-32


cdef struct Frequency:
    int64_t occurrences
    int64_t documents


# A term's recent counts, kept small so that many stay in the CPU's cache. What would overflow moves to the
# term's Frequency.
cdef struct Tally:
    uint32_t in_document  # zero between documents
    uint16_t occurrences
    uint16_t documents


cdef inline void weight_row(Weighting weighting, double* values, Py_ssize_t size) noexcept nogil:
    """Apply the count, binary or tf-idf weighting to one document's counts, in place.

    For tf-idf, a value is log(1 + count) with the row scaled to unit length. It is rounded to a multiple of
    2^-32, so that sums are exact. The idf is applied elsewhere.
    """
    cdef Py_ssize_t i
    cdef double squares = 0, scale
    if weighting == BINARY:
        for i in range(size):
            values[i] = 1
    elif weighting == TFIDF and size:
        for i in range(size):
            values[i] = LOG1P_COUNTS[<int>values[i]] if values[i] < SMALL_COUNTS else log(1 + values[i])
            squares += values[i] * values[i]
        scale = 1 / sqrt(squares)
        for i in range(size):
            values[i] = (values[i] * scale + ROUNDER) - ROUNDER


def apply_weighting(const int64_t[::1] indptr, counts, weighting):
    """Return the values of a CSR matrix of counts under the count, binary or tf-idf weighting."""
    cdef double[::1] values = counts.copy()
    cdef Weighting kind = WEIGHTINGS.index(weighting)
    cdef Py_ssize_t i
    for i in range(indptr.shape[0] - 1):
        if indptr[i] < indptr[i + 1]:
            weight_row(kind, &values[indptr[i]], indptr[i + 1] - indptr[i])
    return values.base


cdef int pass_terms(void* reader, const uint8_t* text, const Span* spans, Py_ssize_t count) except -1 nogil:
    """Pass a block of terms from the tokenizer to the `TextReader`."""
    return (<TextReader>reader).add_terms(text, spans, count)


@cython.final
cdef class TextReader(RowReader):
    """A reader that tokenizes documents into sparse rows of weighted term counts.

    A row lists a document's distinct terms in order of first use.

    Given no index, the reader grows its own and tallies each term's frequency. Given one, it ignores other
    terms, and multiplies each value by its term's item in `scales`, if given. A reader that has raised an
    error must be thrown away.
    """

    cdef TermIndex _index
    cdef NgramTrie _trie  # the index, if it is one
    cdef Vocabulary _vocabulary  # of the terms, or else of the trie's words
    cdef Documents _documents
    cdef Tokenizer _tokenizer
    cdef Weighting _weighting
    cdef const double[::1] _scales
    cdef bint _learning, _summing
    cdef size_t _n_blocks  # of the current document
    cdef Py_ssize_t _n_met  # its terms, known or not; or for a trie, its units
    cdef const int32_t* _units_met
    cdef Buffer _recent, _units, _walk
    cdef Buffer _tallies  # a Tally for each term if learning, or else only its `in_document`
    cdef Buffer _frequencies
    cdef const int64_t[::1] _members, _group_starts
    cdef bint _is_grouped
    cdef uint32_t _member  # within a group, the current document's number, shifted above the counts

    def __init__(self, Tokenizer tokenizer not None, TermIndex index, weighting, scales=None):
        self._scales = scales
        self._tokenizer = tokenizer
        self._learning = index is None
        if self._learning:
            index = NgramTrie(tokenizer.of_words) if tokenizer.suits_trie else Vocabulary()
        self._index, self.n_features = index, index.size
        if isinstance(index, NgramTrie):
            self._trie = index
            if not tokenizer.suits_trie or tokenizer.of_words != (self._trie.words is not None):
                raise ValueError("The index was made for another tokenizer.")
        self._vocabulary = index if self._trie is None else self._trie.words
        self._weighting = WEIGHTINGS.index(weighting)
        reserve_zeroed(&self._recent, RECENT_SIZE * sizeof(Slot))

    def __dealloc__(self):
        free(self._recent.data)
        free(self._units.data)
        free(self._walk.data)
        free(self._tallies.data)
        free(self._frequencies.data)

    def open(self, Documents documents):
        """Make these documents the reader's input, and return the reader. None releases the previous ones."""
        self._documents = documents
        self.n_rows = 0 if documents is None else documents.size
        if self._is_grouped:
            self._is_grouped, self._members, self._group_starts = False, None, None
        return self

    def has_trie(self):
        """Return whether the reader's index is a trie of n-grams, and not a hash table of whole terms."""
        return self._trie is not None

    def sources(self):
        """Return the tokenizer, the open documents and the vocabulary, for a kernel that needs no rows."""
        return self._tokenizer, self._documents, self._vocabulary

    def group_rows(self, const int64_t[::1] rows, const int32_t[::1] labels):
        """Make each row the sum of some consecutive `rows` of one label, and return the new rows' labels.

        Documents share many of their terms, so a group's row is far shorter than theirs are together. The
        reader must be learning plain counts. This lasts until the next `open`.
        """
        if not self._learning or self._weighting != COUNT or self._is_grouped or len(labels) != self.n_rows:
            raise ValueError("Only the plain counts of documents with one label each can be grouped.")
        cdef int64_t[::1] starts = np.empty(rows.shape[0] + 1, np.int64)
        cdef int32_t[::1] group_labels = np.empty(rows.shape[0], np.int32)
        cdef Py_ssize_t i, n_groups = 0, length = 0
        for i in range(rows.shape[0]):
            length += self._documents.items[rows[i]].length
            if (
                i == 0 or labels[rows[i]] != labels[rows[i - 1]] or length > GROUP_LENGTH
                or i - starts[n_groups - 1] == GROUP_DOCUMENTS
            ):
                starts[n_groups], group_labels[n_groups] = i, labels[rows[i]]
                length = self._documents.items[rows[i]].length
                n_groups += 1
        starts[n_groups] = rows.shape[0]
        self._members, self._group_starts, self._is_grouped, self.n_rows = rows, starts, True, n_groups
        return group_labels.base[:n_groups]

    def sorted_terms(self):
        """Return the learnt terms in code-point order, as text and offsets, and each id's index among them.
        """
        if self._trie is not None:
            return list_trie_terms(self._trie, self._tokenizer.min_n, self._tokenizer.max_n)
        return terms.sort_with_places(*self._vocabulary.terms())

    def text_size(self):
        """Return the total size in bytes of the terms in the reader's index."""
        return self._index.text_size()

    def frequencies(self, const int32_t[::1] places=None):
        """Return each learnt term's number of occurrences and of documents.

        They are in order of id, or in that of `sorted_terms` if its `places` are given.
        """
        cdef Py_ssize_t id, place, size = self.n_features
        if places is not None and places.shape[0] != size:
            raise ValueError("There must be a place for each id.")
        cdef Py_ssize_t n_terms = size if places is None else np.max(places, initial=-1) + 1
        cdef Py_ssize_t n_spilt = self._frequencies.capacity // sizeof(Frequency)
        cdef int64_t[:, ::1] out = np.zeros((2, n_terms), np.int64)
        cdef const Tally* tallies = <Tally*>self._tallies.data + 1
        cdef Frequency total
        cdef bint by_id = places is None
        with nogil:
            # An id that is no term may have no tally.
            for id in range(size):
                place = id if by_id else places[id]
                if place >= 0 and (id + 2) * sizeof(Tally) <= self._tallies.capacity:
                    total = (<Frequency*>self._frequencies.data)[id] if id < n_spilt else Frequency(0, 0)
                    out[0, place] = total.occurrences + tallies[id].occurrences
                    out[1, place] = total.documents + tallies[id].documents
        return out.base.T

    def matrix_rows(self, Py_ssize_t start, Py_ssize_t stop):
        """Return documents `start` to `stop` as sparse rows: their sizes, term ids and values."""
        cdef int64_t[::1] sizes = np.empty(stop - start, np.int64)
        cdef Buffer ids = Buffer(NULL, 0), values = Buffer(NULL, 0)
        cdef Py_ssize_t i, total = 0
        cdef Row* row
        if not 0 <= start <= stop <= self.n_rows:
            raise IndexError("There are no such documents.")
        try:
            with nogil:
                for i in range(start, stop):
                    row = self.read(i)
                    sizes[i - start] = row.size
                    memcpy(<int32_t*>reserve(&ids, 4 * (total + row.size)) + total, row.ids, 4 * row.size)
                    memcpy(
                        <double*>reserve(&values, 8 * (total + row.size)) + total, row.values, 8 * row.size
                    )
                    total += row.size
            return (
                sizes.base,
                np.frombuffer((<char*>ids.data)[:4 * total], np.int32),
                np.frombuffer((<char*>values.data)[:8 * total], np.float64),
            )
        finally:
            free(ids.data)
            free(values.data)

    def known_shares(self, Py_ssize_t start, double[::1] out):
        """Write the fraction of each document's terms that are in the vocabulary, from document `start` on.

        A term counts as often as it occurs.
        """
        cdef Py_ssize_t i, j, n_known
        cdef uint32_t* counts
        if self._learning or not 0 <= start <= self.n_rows - out.shape[0]:
            raise IndexError("There are no such documents, or there is no index.")
        with nogil:
            for i in range(out.shape[0]):
                self.add_document(start + i, True)
                counts, n_known = <uint32_t*>self._tallies.data, 0
                for j in range(self.row.size):
                    n_known += counts[self.row.ids[j] + 1]
                    counts[self.row.ids[j] + 1] = 0
                out[i] = n_known / <double>max(self._n_met if self._trie is None else self.count_ngrams(), 1)

    cdef Py_ssize_t count_ngrams(self) noexcept nogil:
        """Return the number of n-grams in the current document, known or not.

        A trie's walk stops at an unknown prefix, so it does not visit them all.
        """
        cdef Py_ssize_t i, run = 0, total = 0
        for i in range(self._n_met - 1):
            # Among characters -1 is a break, but among words it is an unknown one.
            run = run + 1 if self._units_met[i] >= 0 or self._vocabulary is not None else 0
            total += max(min(run, self._tokenizer.max_n) - self._tokenizer.min_n + 1, 0)
        return total

    cdef inline int poll_interrupt(self) except -1 nogil:
        """Count one block of work, and check for Ctrl-C once in many blocks."""
        self._n_blocks += 1
        if self._n_blocks % BLOCKS_BETWEEN_CHECKS == 0:
            with gil:
                stop_if_interrupted()
        return 0

    cdef inline int look_up(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, int32_t* ids
    ) except -1 nogil:
        """Write the vocabulary ids of a block of terms to `ids`, adding new terms if the reader is learning.
        """
        self.poll_interrupt()
        cdef Slot* recent = <Slot*>self._recent.data
        return self._vocabulary.look_up_cached(recent, text, spans, count, self._learning, ids)

    cdef inline int add_terms(self, const uint8_t* text, const Span* spans, Py_ssize_t count) except -1 nogil:
        """Look up a block of terms, and add them to the current row."""
        cdef int32_t[BLOCK] found
        self._n_met += count
        self.look_up(text, spans, count, found)
        return self.add_ids(found, count)

    cdef int add_ids(self, const int32_t* found, Py_ssize_t count) except -1 nogil:
        """Add at most BLOCK occurrences of terms to the current row, by id.

        Ids outside the index are ignored.
        """
        cdef Py_ssize_t i, size = self.row.size, step = sizeof(Tally) // 4 if self._learning else 1
        cdef uint32_t before, n_terms = <uint32_t>self._index.size
        cdef int32_t[BLOCK] places
        self.make_room(size + count)
        cdef int32_t* ids = self.row.ids
        if self._member:
            return self.add_to_group(found, count)
        if not self._summing:
            for i in range(count):
                ids[size] = found[i]
                size += <uint32_t>found[i] < n_terms
            self.row.size = size
            return 0
        # Unknown terms count towards a spare item that is never zero, so they need no branch.
        reserve_zeroed(&self._tallies, 4 * step * (<size_t>n_terms + 1))
        cdef uint32_t* counts = <uint32_t*>self._tallies.data
        counts[0] = 1
        counts += step
        for i in range(count):
            places[i] = found[i] | -<int32_t>(<uint32_t>found[i] >= n_terms)
            prefetch(counts + places[i] * step)
        for i in range(count):
            before = counts[places[i] * step]
            counts[places[i] * step] = before + 1
            ids[size] = places[i]
            size += before == 0
        self.row.size = size
        return 0

    cdef inline int add_to_group(self, const int32_t* found, Py_ssize_t count) except -1 nogil:
        """Add a block of one document's learnt terms to its group's row, and to their document counts."""
        reserve_zeroed(&self._tallies, (self._index.size + 1) * sizeof(Tally))
        cdef Tally* tallies = <Tally*>self._tallies.data + 1
        cdef Py_ssize_t i, size = self.row.size
        cdef int32_t* ids = self.row.ids
        cdef int32_t id
        cdef uint32_t before, member = self._member
        for i in range(count):
            prefetch(tallies + found[i])
        for i in range(count):
            id = found[i]
            before = tallies[id].in_document
            tallies[id].in_document = (before & GROUP_COUNT_MASK) + member + 1
            tallies[id].documents += before < member
            ids[size] = id
            size += before == 0
        self.row.size = size
        return 0

    cdef const int32_t* read_units(self, Py_ssize_t index, Py_ssize_t* size) except NULL nogil:
        """Return a document as the trie's units, word ids or code points, followed by -1."""
        cdef Characters* characters
        cdef Pieces* words
        cdef Py_ssize_t start = 0
        if self._vocabulary is None:
            characters = self._tokenizer.characters(self._documents, index)
            size[0] = characters.size
            return <const int32_t*>characters.items
        words = self._tokenizer.words(self._documents, index, False)
        cdef int32_t* units = <int32_t*>reserve(&self._units, (words.count + 1) * sizeof(int32_t))
        while start < words.count:
            self.look_up(words.text, words.spans + start, min(words.count - start, BLOCK), units + start)
            start += BLOCK
        units[words.count], size[0] = -1, words.count + 1
        return units

    cdef int add_ngrams(self, Py_ssize_t index) except -1 nogil:
        """Add a document's n-grams to the current row: the unigrams, then the bigrams, and so on."""
        cdef Py_ssize_t n, start, stop, before, size
        cdef const int32_t* units = self.read_units(index, &size)
        cdef uint32_t* memory = <uint32_t*>reserve(&self._walk, 2 * size * sizeof(uint32_t))
        cdef Walk walk = Walk(memory, <int32_t*>memory + size, size)
        self._units_met, self._n_met = units, size
        for n in range(1, self._tokenizer.max_n + 1):
            size, walk.size, stop = walk.size, 0, 0
            while stop < size:
                self.poll_interrupt()
                before, start, stop = walk.size, stop, min(stop + BLOCK, size)
                if n == 1:
                    self._trie.start_walk(units, start, stop, self._learning, &walk)
                else:
                    self._trie.extend_walk(units + n - 1, start, stop, self._learning, &walk)
                if n >= self._tokenizer.min_n:
                    self.add_ids(walk.ids + before, walk.size - before)
        return 0

    cdef inline int add_document(self, Py_ssize_t index, bint summing) except -1 nogil:
        """Start a new row, and add all the terms of document `index`.

        With `summing`, repeats share an entry.
        """
        self.row.size, self._summing = 0, summing
        self.make_room(0)
        return self.extend_row(index)

    cdef inline int extend_row(self, Py_ssize_t index) except -1 nogil:
        """Add all the terms of document `index` to the current row."""
        self._n_blocks = self._n_met = 0
        if self._trie is not None:
            return self.add_ngrams(index)
        return self._tokenizer.tokenize(self._documents, index, pass_terms, <void*>self)

    cdef Row* read_unsummed(self, Py_ssize_t index) except NULL nogil:
        """Return document `index` as a row with one entry for each occurrence, if the weighting allows that.
        """
        cdef Py_ssize_t i
        cdef bint is_count = self._weighting == COUNT and self._scales is None and not self._learning
        if not is_count or self._documents.items[index].length > LONGEST_UNSUMMED:
            return self.read(index)
        self.add_document(index, False)
        cdef Row row = self.row
        for i in range(row.size):
            row.values[i] = 1
        return &self.row

    cdef Row* read(self, Py_ssize_t index) except NULL nogil:
        """Return document `index` as a row of its distinct terms and their weighted counts."""
        cdef Py_ssize_t i
        if self._is_grouped:
            if self._group_starts[index + 1] - self._group_starts[index] > 1:
                return self.read_group(self._group_starts[index], self._group_starts[index + 1])
            index = self._members[self._group_starts[index]]
        self.add_document(index, True)
        cdef Row row = self.row
        cdef uint32_t* counts = <uint32_t*>self._tallies.data
        if self._learning:
            self.n_features = self._index.size
            for i in range(row.size):
                row.values[i] = self.close_tally(row.ids[i], False)
        else:
            for i in range(row.size):
                row.values[i] = counts[row.ids[i] + 1]
                counts[row.ids[i] + 1] = 0
        weight_row(self._weighting, row.values, row.size)
        if self._scales is not None:
            for i in range(row.size):
                row.values[i] *= self._scales[row.ids[i]]
        return &self.row

    cdef Row* read_group(self, Py_ssize_t start, Py_ssize_t stop) except NULL nogil:
        """Return the sum of the grouped documents `start` to `stop`, as a row of their distinct terms."""
        cdef Py_ssize_t i
        self.row.size = 0
        self.make_room(0)
        for i in range(start, stop):
            if i + 1 < stop:
                self.prefetch_document(self._members[i + 1])
            self._member = <uint32_t>(i - start + 1) << GROUP_COUNT_BITS
            self.extend_row(self._members[i])
        self._member, self.n_features = 0, self._index.size
        for i in range(self.row.size):
            self.row.values[i] = self.close_tally(self.row.ids[i], True)
        return &self.row

    cdef inline int64_t close_tally(self, Py_ssize_t id, bint of_group) except -1 nogil:
        """Add the current row to a term's corpus frequencies, and return the term's count in it."""
        cdef Tally* tally = <Tally*>self._tallies.data + id + 1
        cdef int64_t count = tally.in_document & GROUP_COUNT_MASK if of_group else tally.in_document
        cdef int64_t occurrences = tally.occurrences + count
        cdef uint16_t documents = tally.documents + (not of_group)  # a group's are counted as they are read
        cdef Frequency* total
        if occurrences <= UINT16_MAX - GROUP_DOCUMENTS:
            tally[0] = Tally(0, <uint16_t>occurrences, documents)
            return count
        total = <Frequency*>reserve_zeroed(&self._frequencies, (id + 1) * sizeof(Frequency)) + id
        total.occurrences += occurrences
        total.documents += documents
        tally[0] = Tally(0, 0, 0)
        return count

    cdef void prefetch_row(self, Py_ssize_t index) noexcept nogil:
        """Start to load the text of row `index` into the CPU's cache."""
        self.prefetch_document(self._members[self._group_starts[index]] if self._is_grouped else index)

    cdef inline void prefetch_document(self, Py_ssize_t index) noexcept nogil:
        """Start to load the text of document `index` into the CPU's cache."""
        cdef const char* data = <const char*>self._documents.items[index].data
        cdef Py_ssize_t offset
        for offset in range(0, min(self._documents.items[index].length, 1024), 64):
            prefetch(data + offset)

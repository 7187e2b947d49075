"""Identifies terms by 64-bit keys, and reads documents as tf-idf rows over an index of those keys.

A key is a hash of the term's text under a secret seed, so nobody can prepare terms that collide. By chance,
two of a million terms share a key in one process out of twenty million. Keys are never stored.
"""

cimport cython
from libc.math cimport log, log2, sqrt
from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memchr, memset

from fastnb._native.memory cimport out_of_memory, reserve
from fastnb._native.rows cimport Row, RowReader
from fastnb._native.simd cimport allocate_table, fold_product, load64, prefetch
from fastnb._native.text.tokenizer cimport Pieces

import os

import numpy as np

from fastnb._native.interrupts import stop_if_interrupted


cdef enum:
    SMALL_COUNTS = 256
    AHEAD = 24  # terms between the prefetch of a slot and its use
    BUCKET = 4  # slots, which fill a cache line
    MAX_PREFETCHED = 8192  # terms of one document whose buckets the cache can hold
    TERMS_BETWEEN_CHECKS = 1 << 20  # for Ctrl-C, within one document

cdef uint64_t[3] SEEDS = [int.from_bytes(os.urandom(8), "little") for _ in range(3)]
cdef uint64_t[17] HEAD_MASKS = [(1 << 8 * min(n, 8)) - 1 for n in range(17)]
cdef uint64_t[17] TAIL_MASKS = [(1 << 8 * max(n - 8, 0)) - 1 for n in range(17)]
cdef double[SMALL_COUNTS] DAMPED = [log2(1.0 + count) for count in range(SMALL_COUNTS)]
cdef double[SMALL_COUNTS] LOGS = [log(1.0 + count) for count in range(SMALL_COUNTS)]
# These are for words, word pairs, prefixes and character 4-grams. Other analyzers have only the first block.
cdef double[TERM_BLOCKS] BLOCK_WEIGHTS = [1.0, 1.4, 0.7, 1.0]


cdef double damp_count(uint32_t count) noexcept nogil:
    """Return log2(1 + count)."""
    return DAMPED[count] if count < SMALL_COUNTS else log2(1.0 + count)


cdef double block_weight(Py_ssize_t block) noexcept nogil:
    return BLOCK_WEIGHTS[block]


cdef inline uint64_t hash_term(const uint8_t* term, size_t length) noexcept nogil:
    """Return the key of a term, which is odd. At least 16 bytes must be readable from its start."""
    cdef size_t done = 16, first = min(length, <size_t>16)
    cdef uint64_t state = fold_product(
        load64(term) & HEAD_MASKS[first] ^ SEEDS[0],
        load64(term + 8) & TAIL_MASKS[first] ^ SEEDS[1] + SEEDS[2] * length,
    )
    while done < length:
        first = min(done, length - 16)
        state = fold_product(load64(term + first) ^ SEEDS[2], load64(term + first + 8) ^ state)
        done += 16
    return state * 0x9E3779B97F4A7C15ULL | 1


def hash_terms(text, const int64_t[::1] offsets):
    """Return the key of each packed term."""
    cdef const uint8_t[::1] padded = np.append(text, np.zeros(17, np.uint8))
    cdef uint64_t[::1] keys = np.empty(offsets.shape[0] - 1, np.uint64)
    cdef Py_ssize_t i
    with nogil:
        for i in range(keys.shape[0]):
            keys[i] = hash_term(&padded[offsets[i]], offsets[i + 1] - offsets[i])
    return keys.base


def inverse_document_frequencies(const int32_t[::1] document_counts, double n_documents):
    """Return 1 + log((1 + documents) / (1 + documents with the term)), and 0 for a term in no document."""
    cdef float[::1] idf = np.empty(document_counts.shape[0], np.float32)
    cdef double most = 1 + log(1 + n_documents)
    cdef Py_ssize_t i
    cdef int32_t count
    with nogil:
        for i in range(idf.shape[0]):
            count = max(document_counts[i], 0)
            idf[i] = <float>max(most - (LOGS[count] if count < SMALL_COUNTS else log(1.0 + count)), 1)
            idf[i] *= count > 0
    return idf.base


cdef inline const Slot* search_bucket(
    const Slot* bucket, uint64_t key, const Slot* absent, uint64_t* goes_on
) noexcept nogil:
    """Return the bucket's slot that holds the key, or else `absent`, and write whether a later bucket may.

    Whether a key is there cannot be predicted, so there is no branch.
    """
    cdef const Slot* slot = bucket + (  # a sum would leave the bucket if a damaged model repeated a term
        (bucket[1].key == key) | 2 * (bucket[2].key == key) | 3 * (bucket[3].key == key)
    )
    cdef uint64_t is_missing = slot.key != key
    goes_on[0] = bucket[BUCKET - 1].key & is_missing  # keys are odd, and only a full bucket overflows
    return <const Slot*>(<uintptr_t>slot + (<uintptr_t>absent - <uintptr_t>slot & -is_missing))


cdef inline const Slot* find_slot(const Slot* slots, uint64_t n_buckets, uint64_t key) noexcept nogil:
    """Return the slot that holds the key, or else one whose id is -1 and whose idf is 0."""
    cdef uint64_t goes_on, at = home_slot(key, n_buckets)
    cdef const Slot* slot
    while True:
        slot = search_bucket(slots + BUCKET * at, key, slots + BUCKET * n_buckets, &goes_on)
        if not goes_on:
            return slot
        at = at + 1 if at + 1 < n_buckets else 0


@cython.final
cdef class KeyIndex:
    """A hash table from distinct keys to their positions in `keys`. Any number of threads may read it.

    With `idf`, a reader can use it.
    """

    def __init__(self, const uint64_t[::1] keys, const float[::1] idf=None):
        cdef Py_ssize_t i, size = keys.shape[0]
        cdef bint has_idf = idf is not None
        cdef uint64_t at, n_buckets = size // 2 + 2
        cdef Slot* bucket
        if self.slots != NULL or size >= 1 << 31 or (has_idf and idf.shape[0] != size):
            raise ValueError("An index has under 2^31 keys, each with one idf, and is built once.")
        self.size, self.n_buckets = size, n_buckets
        self.slots = <Slot*>allocate_table((BUCKET * n_buckets + 1) * sizeof(Slot))
        if self.slots == NULL:
            out_of_memory()
        with nogil:
            memset(self.slots, 0, BUCKET * n_buckets * sizeof(Slot))
            self.slots[BUCKET * n_buckets] = Slot(0, -1, 0)
            for i in range(size):
                prefetch(self.slots + BUCKET * home_slot(keys[min(i + AHEAD, size - 1)], n_buckets))
                at = home_slot(keys[i], n_buckets)
                while self.slots[BUCKET * at + BUCKET - 1].key:
                    at = at + 1 if at + 1 < n_buckets else 0
                bucket = self.slots + BUCKET * at
                bucket += (bucket[0].key & 1) + (bucket[1].key & 1) + (bucket[2].key & 1)  # keys are odd
                bucket[0] = Slot(keys[i], <int32_t>i, idf[i] if has_idf else 0)

    def __dealloc__(self):
        free(self.slots)

    def find(self, const uint64_t[::1] keys):
        """Return the position of each key, or -1 for one that the index lacks."""
        cdef int32_t[::1] ids = np.empty(keys.shape[0], np.int32)
        cdef Py_ssize_t i, last = keys.shape[0] - 1
        with nogil:
            for i in range(keys.shape[0]):
                prefetch(self.slots + BUCKET * home_slot(keys[min(i + AHEAD, last)], self.n_buckets))
                ids[i] = find_slot(self.slots, self.n_buckets, keys[i]).id
        return ids.base


@cython.final
cdef class DocumentTerms:
    """Lists the distinct terms of one document at a time, block by block. Each thread needs its own."""

    def __init__(self, Tokenizer tokenizer not None):
        self._tokenizer = tokenizer

    def __dealloc__(self):
        free(self._keys.data)
        free(self._table.data)
        free(self._counts.data)
        free(self._mentions.data)

    def keys(self, Documents documents not None):
        """Return the keys of the documents' terms. One that several documents have is there several times."""
        cdef list found = [np.empty(0, np.uint64)]
        cdef uint64_t[::1] keys
        cdef Py_ssize_t index, i
        for index in range(documents.size):
            self.read(documents, index)
            keys = np.empty(self.ends[TERM_BLOCKS], np.uint64)
            for i in range(keys.shape[0]):
                keys[i] = self.mentions[i].key
            found.append(keys.base)
        return np.concatenate(found)

    cdef int read(self, Documents documents, Py_ssize_t index) except -1 nogil:
        """Fill `mentions` with the distinct terms of a document, in order of first use within each block."""
        cdef Py_ssize_t[TERM_BLOCKS] block_ends
        cdef const Pieces* terms = self._tokenizer.list_terms(documents, index, block_ends)
        cdef Py_ssize_t i, block, start = 0, n_terms = terms.count
        cdef const Span* spans = terms.spans
        cdef uint64_t key, at, mask = 63
        cdef uint32_t number, n_distinct = 0
        cdef bint prefetches = self._prefetched is not None and n_terms <= MAX_PREFETCHED
        cdef const Slot* slots = self._prefetched.slots if prefetches else NULL
        cdef uint64_t n_buckets = self._prefetched.n_buckets if prefetches else 0
        while mask < <uint64_t>n_terms * (6 if n_terms < 1 << 16 else 2):
            mask = 2 * mask + 1
        # Uses are numbered from 1, and the table holds the number of each term's first use. Use 0 has key 0.
        cdef uint64_t* keys = <uint64_t*>reserve(&self._keys, (n_terms + 1) * sizeof(uint64_t))
        cdef uint32_t* table = <uint32_t*>reserve(&self._table, (mask + 1) * sizeof(uint32_t))
        cdef uint32_t* counts = <uint32_t*>reserve(&self._counts, 2 * (n_terms + 1) * sizeof(uint32_t))
        cdef uint32_t* firsts = counts + n_terms + 1
        cdef Mention* mentions = <Mention*>reserve(&self._mentions, (n_terms + 1) * sizeof(Mention))
        memset(table, 0, (mask + 1) * sizeof(uint32_t))
        memset(counts, 0, (n_terms + 1) * sizeof(uint32_t))
        keys[0] = 0
        for i in range(n_terms):
            keys[i + 1] = hash_term(terms.text + spans[i].start, spans[i].stop - spans[i].start)
        # Whether a term is new cannot be predicted, so both cases run the same instructions.
        for i in range(1, n_terms + 1):
            key = keys[i]
            if prefetches:  # the wait for memory then overlaps with this loop
                prefetch(slots + BUCKET * home_slot(key, n_buckets))
            at = key >> 24 & mask
            while is_other_key(keys[table[at]], key):
                at = at + 1 & mask
            number = table[at]
            number |= <uint32_t>i & -<uint32_t>(number == 0)
            table[at] = firsts[i] = number
        for i in range(1, n_terms + 1):
            counts[firsts[i]] += 1
        for block in range(TERM_BLOCKS):
            for i in range(start, block_ends[block]):
                mentions[n_distinct] = Mention(keys[i + 1], counts[i + 1], <uint32_t>i)
                n_distinct += counts[i + 1] != 0
            start, self.ends[block + 1] = block_ends[block], n_distinct
            if n_terms > TERMS_BETWEEN_CHECKS:
                with gil:
                    stop_if_interrupted()
        self.mentions, self.text, self.spans = mentions, terms.text, spans
        return 0


@cython.final
cdef class TfidfReader(RowReader):
    """Reads documents as rows of length 1 over an index's terms. Each thread needs its own.

    A term's value is log2(1 + count) x idf. Each block of known terms is scaled to a length equal to its
    weight, and then the whole row to length 1. A term whose idf is 0 counts as unknown.
    """

    cdef DocumentTerms _terms
    cdef KeyIndex _index
    cdef Documents _documents
    cdef Buffer _found
    cdef int64_t _n_known_uses, _n_uses  # of the document that was read last

    def __init__(self, Tokenizer tokenizer not None, KeyIndex index not None):
        self._terms, self._index, self.n_features = DocumentTerms(tokenizer), index, index.size
        self._terms._prefetched = index

    def __dealloc__(self):
        free(self._found.data)

    def open(self, Documents documents):
        """Read these documents from now on. None lets go of the previous ones."""
        self._documents = documents
        self.n_rows = 0 if documents is None else documents.size
        return self

    def matrix_rows(self, Py_ssize_t start, Py_ssize_t stop):
        """Return documents `start` to `stop` in CSR form: entries per row, term ids and float32 values."""
        if not 0 <= start <= stop <= self.n_rows:
            raise IndexError("There are no such documents.")
        cdef int64_t[::1] sizes = np.empty(stop - start, np.int64)
        cdef int32_t[::1] ids = np.empty(1024 + self._documents.lengths()[start:stop].sum() // 3, np.int32)
        cdef float[::1] values = np.empty(ids.shape[0], np.float32)
        cdef Py_ssize_t index, i, total = 0
        cdef Row* row
        with nogil:
            for index in range(start, stop):
                row = self.read(index)
                if total + row.size > ids.shape[0]:
                    with gil:
                        ids = np.append(ids[:total], np.empty(total + row.size, np.int32))
                        values = np.append(values[:total], np.empty(total + row.size, np.float32))
                for i in range(row.size):
                    ids[total + i], values[total + i] = row.ids[i], <float>row.values[i]
                sizes[index - start] = row.size
                total += row.size
        return sizes.base, ids.base[:total], values.base[:total]

    def known_shares(self, Py_ssize_t start, double[::1] out):
        """Write for each document from `start` on the share of its terms, with repeats, that are known."""
        cdef Py_ssize_t i
        if not 0 <= start <= self.n_rows - out.shape[0]:
            raise IndexError("There are no such documents.")
        with nogil:
            for i in range(out.shape[0]):
                self.read(start + i)
                out[i] = self._n_known_uses / <double>max(self._n_uses, 1)

    cdef const Slot** find_slots(self) except NULL nogil:
        """Return the slot of each distinct term of the document that was read last.

        Searches that go on past their first bucket are put off, so that they wait for memory together.
        """
        cdef const Mention* mentions = self._terms.mentions
        cdef const Slot* slots = self._index.slots
        cdef uint64_t key, goes_on, n_buckets = self._index.n_buckets
        cdef Py_ssize_t i, n_later = 0, size = self._terms.ends[TERM_BLOCKS]
        cdef size_t n_bytes = size * (sizeof(Slot*) + sizeof(uint32_t))
        cdef const Slot** found = <const Slot**>reserve(&self._found, n_bytes)
        cdef uint32_t* later = <uint32_t*>(found + size)
        for i in range(size):
            if i + AHEAD < size:
                prefetch(slots + BUCKET * home_slot(mentions[i + AHEAD].key, n_buckets))
            key = mentions[i].key
            found[i] = search_bucket(
                slots + BUCKET * home_slot(key, n_buckets), key, slots + BUCKET * n_buckets, &goes_on
            )
            later[n_later] = <uint32_t>i
            n_later += goes_on
        for i in range(n_later):
            prefetch(slots + BUCKET * (home_slot(mentions[later[i]].key, n_buckets) + 1))
        for i in range(n_later):
            found[later[i]] = find_slot(slots, n_buckets, mentions[later[i]].key)
        return found

    cdef Row* read(self, Py_ssize_t index) except NULL nogil:
        self._terms.read(self._documents, index)
        cdef const Mention* mentions = self._terms.mentions
        cdef const Slot** found = self.find_slots()
        cdef const Slot* slot
        cdef Py_ssize_t i, block, size = 0, n_mentions = self._terms.ends[TERM_BLOCKS]
        cdef Py_ssize_t[TERM_BLOCKS + 1] ends
        cdef double[TERM_BLOCKS] squares
        cdef double value, total, weights = 0
        cdef int64_t n_known_uses = 0, n_uses = 0
        self.make_room(n_mentions + 1)
        cdef int32_t* ids = self.row.ids
        cdef double* values = self.row.values
        ends[0] = 0
        for block in range(TERM_BLOCKS):
            total = 0
            for i in range(self._terms.ends[block], self._terms.ends[block + 1]):
                slot = found[i]
                value = slot.idf * damp_count(mentions[i].count)
                ids[size], values[size] = slot.id, value
                size += slot.idf > 0
                total += value * value
                n_known_uses += mentions[i].count * (slot.idf > 0)
                n_uses += mentions[i].count
            ends[block + 1], squares[block] = size, total
            weights += BLOCK_WEIGHTS[block] * BLOCK_WEIGHTS[block] * (total > 0)
        for block in range(TERM_BLOCKS):
            if squares[block] > 0:
                value = BLOCK_WEIGHTS[block] / sqrt(squares[block] * weights)
                for i in range(ends[block], ends[block + 1]):
                    values[i] *= value
        self.row.size, self._n_known_uses, self._n_uses = size, n_known_uses, n_uses
        return &self.row

    cdef void prefetch_row(self, Py_ssize_t index) noexcept nogil:
        cdef Py_ssize_t offset
        for offset in range(0, min(self._documents.items[index].length, 1024), 64):
            prefetch(<const char*>self._documents.items[index].data + offset)


def mark_words(const uint8_t[::1] text, const int64_t[::1] offsets):
    """Return which packed terms are words: those with no space, and not spelt as a prefix or a 4-gram."""
    cdef uint8_t[::1] is_word = np.zeros(offsets.shape[0] - 1, np.uint8)
    cdef Py_ssize_t i, length
    cdef uint8_t last
    with nogil:
        for i in range(is_word.shape[0]):
            length = offsets[i + 1] - offsets[i]
            last = text[offsets[i + 1] - 1] if length else c"-"
            if last != c"-" and last != c"]":
                is_word[i] = memchr(&text[offsets[i]], c" ", length) == NULL
    return is_word.base.view(bool)

"""Reads documents as rows of hashed terms, with the columns and signs of scikit-learn's FeatureHasher."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memset

from fastnb._native.text.documents cimport Documents
from fastnb._native.memory cimport Buffer, reserve
from fastnb._native.simd cimport load64
from fastnb._native.text.tokenizer cimport Tokenizer
from fastnb._native.text.vocabulary cimport BLOCK, Span

import numpy as np

from fastnb._native.interrupts import stop_if_interrupted

cdef enum:
    SLOTS_PER_ENTRY = 8  # so sparse that the branch on a collision is predictable
    BLOCKS_BETWEEN_CHECKS = 4096  # for Ctrl-C: about a million terms


cdef inline uint32_t rotate_left(uint32_t value, int bits) noexcept nogil:
    return value << bits | value >> 32 - bits


cdef inline uint32_t scramble_word(uint32_t word) noexcept nogil:
    """Scramble four bytes of input, as MurmurHash3 does before it mixes them into its state."""
    return rotate_left(word * 0xCC9E2D51U, 15) * 0x1B873593U


cdef inline uint32_t mix_word(uint32_t state, const uint8_t* word) noexcept nogil:
    """Return MurmurHash3's state after the four bytes at `word`."""
    return rotate_left(state ^ scramble_word(<uint32_t>load64(word)), 13) * 5U + 0xE6546B64U


cdef inline uint32_t murmur3(const uint8_t* term, uint32_t length) noexcept nogil:
    """Return the term's 32-bit MurmurHash3 (Austin Appleby) with seed 0.

    It reads up to 12 bytes of padding.
    """
    cdef uint32_t i, n_words = length // 4
    # A term's length cannot be predicted, so its first two words are absorbed whether it has them or not.
    cdef uint32_t[3] states
    states[0] = 0
    states[1] = mix_word(0, term)
    states[2] = mix_word(states[1], term + 4)
    cdef uint32_t state = states[min(n_words, 2U)]
    for i in range(2, n_words):
        state = mix_word(state, term + 4 * i)
    # The last 0 to 3 bytes. Zero scrambles to zero, so having none needs no branch either.
    state ^= scramble_word(<uint32_t>load64(term + 4 * n_words) & (1U << 8 * (length % 4)) - 1U) ^ length
    state = (state ^ state >> 16) * 0x85EBCA6BU
    state = (state ^ state >> 13) * 0xC2B2AE35U
    return state ^ state >> 16


cdef int pass_terms(void* reader, const uint8_t* text, const Span* spans, Py_ssize_t count) except -1 nogil:
    """Pass a block of terms from the tokenizer to the `HashingReader`."""
    return (<HashingReader>reader).add_terms(text, spans, count)


@cython.final
cdef class HashingReader:
    """A reader that turns documents into rows of counts by the hashing trick.

    A row lists a document's distinct columns in order of first use. Signs that cancel leave a zero.
    """

    cdef Tokenizer _tokenizer
    cdef Documents _documents
    cdef uint32_t _n_features
    cdef bint _alternate_sign
    cdef size_t _n_blocks
    cdef Buffer _ids, _values  # the entries of all the rows of one call
    cdef Py_ssize_t _row_start, _row_size
    cdef Buffer _slots  # a hash table from a column to its place in the current row, or -1
    cdef size_t _n_slots

    def __init__(self, Tokenizer tokenizer not None, int32_t n_features, bint alternate_sign):
        if n_features < 1:
            raise ValueError(f"n_features must be at least 1, not {n_features}.")
        self._tokenizer = tokenizer
        self._n_features = n_features
        self._alternate_sign = alternate_sign

    def __dealloc__(self):
        free(self._ids.data)
        free(self._values.data)
        free(self._slots.data)

    def open(self, Documents documents not None):
        """Make these documents the reader's input, and return the reader."""
        self._documents = documents
        return self

    def matrix_rows(self, Py_ssize_t start, Py_ssize_t stop):
        """Return documents `start` to `stop` as sparse rows: their sizes, columns and values."""
        if self._documents is None or not 0 <= start <= stop <= self._documents.size:
            raise IndexError("There are no such documents.")
        cdef int64_t[::1] sizes = np.empty(stop - start, np.int64)
        cdef Py_ssize_t i
        self._row_start = 0
        with nogil:
            for i in range(start, stop):
                self._row_size = self._n_slots = 0
                self._tokenizer.tokenize(self._documents, i, pass_terms, <void*>self)
                sizes[i - start] = self._row_size
                self._row_start += self._row_size
        return (
            sizes.base,
            np.frombuffer((<char*>self._ids.data)[:4 * self._row_start], np.int32),
            np.frombuffer((<char*>self._values.data)[:8 * self._row_start], np.float64),
        )

    cdef inline int add_terms(self, const uint8_t* text, const Span* spans, Py_ssize_t count) except -1 nogil:
        """Hash a block of terms to columns, and add them to the current row."""
        cdef uint32_t[BLOCK] hashes
        cdef Py_ssize_t i, place, size = self._row_size, room = self._row_start + size + count
        cdef int32_t* ids = <int32_t*>reserve(&self._ids, 4 * room) + self._row_start
        cdef double* values = <double*>reserve(&self._values, 8 * room) + self._row_start
        cdef uint32_t negative, column, n_features = self._n_features
        cdef bint is_power_of_two = n_features & n_features - 1 == 0
        cdef int32_t flip = 2 * self._alternate_sign
        self._n_blocks += 1
        if self._n_blocks % BLOCKS_BETWEEN_CHECKS == 0:
            with gil:
                stop_if_interrupted()
        if self._n_slots < <size_t>(SLOTS_PER_ENTRY * (size + count)):
            self.grow_table(ids, SLOTS_PER_ENTRY * (size + count))
        cdef int32_t* slots = <int32_t*>self._slots.data
        cdef size_t slot, mask = self._n_slots - 1

        for i in range(count):
            hashes[i] = murmur3(text + spans[i].start, spans[i].stop - spans[i].start)
        for i in range(count):
            # The hash is read as signed: its magnitude picks the column, and its sign is the term's.
            negative = hashes[i] >> 31
            column = (hashes[i] ^ (0U - negative)) + negative
            column = column & n_features - 1 if is_power_of_two else column % n_features
            # An empty slot stands for this new entry, so new and repeated columns take the same path.
            ids[size], values[size] = column, 0
            slot = column & mask
            while True:
                place = slots[slot]
                place += (size + 1) & -<Py_ssize_t>(place < 0)
                if ids[place] == <int32_t>column:
                    break
                slot = slot + 1 & mask
            slots[slot] = <int32_t>place
            values[place] += 1 - flip * <int32_t>negative
            size += place == size
        self._row_size = size
        return 0

    cdef int grow_table(self, const int32_t* ids, size_t needed) except -1 nogil:
        """Enlarge the hash table of the current row's columns to at least `needed` slots."""
        cdef size_t slot, n_slots = 64
        cdef Py_ssize_t place
        while n_slots < needed:
            n_slots *= 2
        cdef int32_t* slots = <int32_t*>reserve(&self._slots, 4 * n_slots)
        memset(slots, 0xFF, 4 * n_slots)
        for place in range(self._row_size):
            slot = ids[place] & n_slots - 1
            while slots[slot] >= 0:
                slot = slot + 1 & n_slots - 1
            slots[slot] = <int32_t>place
        self._n_slots = n_slots
        return 0

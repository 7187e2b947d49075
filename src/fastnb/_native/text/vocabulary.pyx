"""A hash table from UTF-8 terms to ids, which count up from 0 in order of arrival."""

cimport cython
from libc.stdint cimport INT32_MAX, int64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memset

from fastnb._native.memory cimport out_of_memory, reserve, reserve_zeroed
from fastnb._native.simd cimport allocate_table, fold_product, load64, prefetch

import os

import numpy as np

# A term of up to INLINE bytes is its own key, with its length + 1 in the tail's top byte. A longer
# one is keyed by its hash and compared in full.
cdef enum:
    INLINE = 11

cdef uint32_t LONG = 0xFF000000U

# Secret, so that nobody can prepare words that collide. No result depends on them.
cdef uint64_t[3] SEEDS = [int.from_bytes(os.urandom(8), "little") for _ in range(3)]
cdef uint64_t[INLINE + 2] HEAD_MASKS = [(1 << 8 * min(n, 8)) - 1 for n in range(INLINE + 1)] + [0]
cdef uint64_t[INLINE + 2] TAIL_MASKS = [(1 << 8 * max(n - 8, 0)) - 1 for n in range(INLINE + 1)] + [0]
cdef uint32_t[INLINE + 2] LENGTH_TAGS = [(n + 1) << 24 for n in range(INLINE + 2)]


cdef struct Key:
    uint64_t head
    uint32_t tail
    uint32_t hash


cdef uint64_t hash_long(const uint8_t* term, size_t length) noexcept nogil:
    """Return a seeded 64-bit hash of a term that is too long to be its own key."""
    cdef uint64_t state = SEEDS[2] ^ length
    cdef size_t done = 0
    while done + 16 < length:
        state = fold_product(load64(term + done) ^ SEEDS[0], load64(term + done + 8) ^ state)
        done += 16
    return fold_product(load64(term + min(done, length - 8)) ^ SEEDS[0], load64(term + length - 8) ^ state)


cdef inline Key inline_key(const uint8_t* term, size_t length) noexcept nogil:
    """Return a key made of a short term's own bytes, with a cheap hash for the cache of recent terms.

    It has no branch. A long term gets a key that matches nothing.
    """
    length = min(length, <size_t>INLINE + 1)
    cdef uint64_t head = load64(term) & HEAD_MASKS[length]
    cdef uint32_t tail = <uint32_t>((load64(term + 8) & TAIL_MASKS[length]) | LENGTH_TAGS[length])
    return Key(head, tail, ((head + tail) * 0x9E3779B97F4A7C15ULL) >> (64 - RECENT_BITS))


cdef inline Key make_key(const uint8_t* term, size_t length) noexcept nogil:
    """Return a term's key and hash for the vocabulary's table."""
    cdef Key key = inline_key(term, length) if length <= INLINE else Key(hash_long(term, length), LONG, 0)
    # One round clusters under some seeds; the multiplication after it evens that out.
    key.hash = (fold_product(key.head ^ SEEDS[0], key.tail ^ SEEDS[1]) * 0x9E3779B97F4A7C15ULL) >> 32
    return key


cdef inline uint64_t capacity_of(uint64_t n_slots) noexcept nogil:
    """Return the most terms that a hash table of `n_slots` may hold.

    A large table may be fuller, because its memory costs more than its probes.
    """
    return n_slots // 2 if n_slots < 1 << 20 else n_slots // 10 * 7


cdef class TermIndex:
    """The base class of the indexes in which a `TextReader` looks up terms. Their ids lie below `size`."""


@cython.final
cdef class Vocabulary(TermIndex):
    """A hash table from terms to ids. Many threads may look terms up at once, as long as none adds any."""

    def __cinit__(self):
        reserve_zeroed(&self._offsets, sizeof(int64_t))
        reserve_zeroed(&self._text, PADDING)
        self._make_room(1)

    def __dealloc__(self):
        free(self._slots)
        free(self._text.data)
        free(self._offsets.data)

    @staticmethod
    def from_terms(const uint8_t[::1] text, const int64_t[::1] offsets, const uint8_t[::1] frequent=None):
        """Build a vocabulary of distinct packed terms.

        Those marked `frequent` are inserted first, so that one probe finds them.
        """
        cdef Vocabulary self = Vocabulary()
        cdef Py_ssize_t size = offsets.shape[0] - 1
        cdef const uint8_t[::1] rest = None if frequent is None else np.logical_not(frequent).view(np.uint8)
        if size == 0:
            return self
        with nogil:
            self._make_room(size)
            reserve(&self._text, text.shape[0] + PADDING)
            if text.shape[0]:
                memcpy(self._text.data, &text[0], text.shape[0])
            memcpy(reserve(&self._offsets, 8 * (size + 1)), &offsets[0], 8 * (size + 1))
            self.size = size
            if frequent is None:
                self._index(0, size, NULL)
            else:
                self._index(0, size, &frequent[0])
                self._index(0, size, &rest[0])
        return self

    def text_size(self):
        """Return the total size of the terms in bytes."""
        return (<int64_t*>self._offsets.data)[self.size]

    def longest_run(self):
        """Return the length of the longest run of filled slots, which bounds the probes of any look-up."""
        cdef uint64_t position, run = 0, longest = 0
        for position in range(2 * (self._mask + 1)):  # a run may wrap around
            run = run + 1 if self._slots[position & self._mask].number else 0
            longest = max(longest, run)
        return longest

    def terms(self):
        """Return a copy of the terms, packed as (text, offsets)."""
        offsets = np.array(<int64_t[:self.size + 1]><int64_t*>self._offsets.data)
        text = np.frombuffer((<char*>self._text.data)[:offsets[self.size]], np.uint8)
        return text, offsets

    cdef const uint8_t* term(self, Py_ssize_t id, Py_ssize_t* length) noexcept nogil:
        """Return a pointer to the text of the term with this id, and set `length` to its size."""
        cdef int64_t* offsets = <int64_t*>self._offsets.data
        length[0] = offsets[id + 1] - offsets[id]
        return <uint8_t*>self._text.data + offsets[id]

    cdef int look_up(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, bint grow, int32_t* ids
    ) except -1 nogil:
        """Write the id of each span's term to `ids`.

        An unknown term is added if `grow`, and is otherwise -1.
        """
        cdef Key[BLOCK] keys
        cdef Key key
        cdef Slot* slot
        cdef Py_ssize_t i
        cdef uint64_t position
        if grow:
            self._make_room(self.size + count)
        cdef Slot* slots = self._slots
        cdef uint64_t mask = self._mask

        # Two passes, so that the cache misses of a whole block overlap.
        for i in range(count):
            key = make_key(text + spans[i].start, spans[i].stop - spans[i].start)
            prefetch(slots + (key.hash & mask))
            keys[i] = key
        for i in range(count):
            key = keys[i]
            position = key.hash & mask
            while True:
                slot = slots + position
                if (slot.head ^ key.head) | (slot.tail ^ key.tail) == 0 and (
                    key.tail != LONG
                    or self._holds(slot.number - 1, text + spans[i].start, spans[i].stop - spans[i].start)
                ):
                    break
                if slot.number == 0:
                    if grow:
                        self._append(text + spans[i].start, spans[i].stop - spans[i].start)
                        slot[0] = Slot(key.head, key.tail, <int32_t>self.size)
                    break
                position = (position + 1) & mask
            ids[i] = slot.number - 1
        return 0

    cdef int look_up_cached(
        self, Slot* recent, const uint8_t* text, const Span* spans, Py_ssize_t count, bint grow, int32_t* ids
    ) except -1 nogil:
        """Write the id of each span's term to `ids`, trying a small cache of recent terms first.

        `recent` is the caller's RECENT_SIZE slots, which start as zeros. They hold the short terms that were
        seen lately, close enough together to stay in the CPU's cache.
        """
        cdef Span[BLOCK] missed
        cdef int32_t[BLOCK] places, found
        cdef Py_ssize_t i
        cdef int n_missed = 0
        cdef Key[BLOCK] keys
        cdef Key key
        cdef Slot* slot
        for i in range(count):
            key = inline_key(text + spans[i].start, spans[i].stop - spans[i].start)
            prefetch(recent + key.hash)
            keys[i] = key
        for i in range(count):
            key = keys[i]
            slot = recent + key.hash
            ids[i] = slot.number - 1
            places[n_missed] = <int32_t>i
            n_missed += (slot.head ^ key.head) | (slot.tail ^ key.tail) != 0
        if n_missed <= 0:
            return 0
        for i in range(n_missed):
            missed[i] = spans[places[i]]
        self.look_up(text, missed, n_missed, grow, found)
        for i in range(n_missed):
            ids[places[i]] = found[i]
            key = keys[places[i]]
            key.tail *= key.tail != LENGTH_TAGS[INLINE + 1]  # a long term must never match
            recent[key.hash] = Slot(key.head, key.tail, found[i] + 1)
        return 0

    cdef int32_t add(self, const uint8_t* term, Py_ssize_t length) except -1 nogil:
        """Return a term's id, after adding the term if it is new."""
        cdef Span span = Span(0, <uint32_t>length)
        cdef int32_t id
        self.look_up(term, &span, 1, True, &id)
        return id

    cdef bint _holds(self, Py_ssize_t id, const uint8_t* term, Py_ssize_t length) noexcept nogil:
        """Return whether the stored term with this id equals `term`."""
        cdef Py_ssize_t stored_length
        cdef const uint8_t* stored = self.term(id, &stored_length)
        return stored_length == length and memcmp(stored, term, length) == 0

    cdef int _append(self, const uint8_t* term, Py_ssize_t length) except -1 nogil:
        """Store a new term's text under the next id, without giving it a slot in the table."""
        cdef int64_t* offsets = <int64_t*>reserve(&self._offsets, (self.size + 2) * sizeof(int64_t))
        cdef int64_t start = offsets[self.size]
        cdef uint8_t* text = <uint8_t*>reserve(&self._text, start + length + PADDING)
        if length <= PADDING:
            memcpy(text + start, term, PADDING)
        else:
            memcpy(text + start, term, length)
        self.size += 1
        offsets[self.size] = start + length
        return 0

    cdef int _make_room(self, Py_ssize_t size) except -1 nogil:
        """Make the table large enough for `size` terms."""
        cdef uint64_t n_slots = self._mask + 1
        if <uint64_t>size <= capacity_of(n_slots):
            return 0
        if size >= INT32_MAX:
            with gil:
                raise ValueError(f"A vocabulary holds at most {INT32_MAX - 1:,} terms.")
        n_slots *= 4 if n_slots < 1 << 17 else 2  # small tables are cheaper than rehashing
        while <uint64_t>size > capacity_of(n_slots):
            n_slots *= 2
        cdef Slot* slots = <Slot*>allocate_table(n_slots * sizeof(Slot))
        if slots == NULL:
            out_of_memory()
        free(self._slots)
        memset(slots, 0, n_slots * sizeof(Slot))
        self._slots = slots
        self._mask = n_slots - 1
        self._index(0, self.size, NULL)
        return 0

    cdef void _index(self, Py_ssize_t start, Py_ssize_t stop, const uint8_t* chosen) noexcept nogil:
        """Insert the stored terms `start` to `stop`, or the `chosen` ones among them, into the table."""
        cdef Key[BLOCK] keys
        cdef int32_t[BLOCK] ids
        cdef Py_ssize_t i, length, count
        cdef const uint8_t* term
        cdef uint64_t position
        while start < stop:
            count = 0
            while start < stop and count < BLOCK:
                ids[count] = <int32_t>start
                count += chosen == NULL or chosen[start] != 0
                start += 1
            for i in range(count):
                term = self.term(ids[i], &length)
                keys[i] = make_key(term, length)
                prefetch(self._slots + (keys[i].hash & self._mask))
            for i in range(count):
                position = keys[i].hash & self._mask
                while self._slots[position].number != 0:
                    position = (position + 1) & self._mask
                self._slots[position] = Slot(keys[i].head, keys[i].tail, ids[i] + 1)

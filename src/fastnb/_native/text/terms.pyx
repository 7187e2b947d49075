"""Sorts, selects and merges packed terms, which are one UTF-8 `text` cut at `offsets`.

Byte order is code-point order in UTF-8.
"""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from fastnb._native.memory cimport Buffer, reserve
from fastnb._native.text.vocabulary cimport Vocabulary

import numpy as np


cdef enum:
    FEW = 24  # the most terms that `sort_few` takes


cdef struct Packed:
    const uint8_t* text
    const int64_t* offsets
    Py_ssize_t size


cdef struct Entry:
    uint64_t key
    int64_t id


# Entries whose terms agree on their first `depth` bytes, and whose keys agree above bit `shift + 8`.
cdef struct Group:
    Py_ssize_t start
    Py_ssize_t stop
    Py_ssize_t depth
    int shift


cdef Packed view_terms(const uint8_t[::1] text, const int64_t[::1] offsets) noexcept:
    """Return pointers to the arrays of packed terms, for nogil code."""
    cdef const uint8_t* start = &text[0] if text.shape[0] else <const uint8_t*>b""
    return Packed(start, &offsets[0], offsets.shape[0] - 1)


cdef extern from * nogil:
    """
    #include "simd.h"

    /* This is in C so that it is always inlined: a call for each key doubles the time of `union`. */
    FNB_INLINED uint64_t fnb_read_sort_key(const uint8_t *text, int64_t start, int64_t stop, int64_t end) {
        const uint64_t left = stop - start < 8 ? stop - start : 8;
        uint64_t piece = 0;
        if (start + 8 <= end) piece = fnb_load64(text + start);
        else memcpy(&piece, text + start, left);
        return fnb_swap_bytes(piece & (((uint64_t)1 << 8 * (left < 7 ? left : 7)) - 1)) | left;
    }
    #define fnb_sort_key(t, i, d) \\
        fnb_read_sort_key(t.text, t.offsets[i] + (d), t.offsets[(i) + 1], t.offsets[t.size])
    """
    # An integer that sorts as the term's bytes from `depth` on do. It holds seven bytes, and then how many
    # are left (at most 8), so that a prefix sorts first.
    uint64_t sort_key "fnb_sort_key"(Packed terms, Py_ssize_t id, Py_ssize_t depth)


cdef inline bint is_tie(uint64_t left_key, uint64_t right_key) noexcept nogil:
    """Return whether two sort keys are equal and their terms go on, so that later bytes decide."""
    return (left_key ^ right_key) | ((left_key & 0xFF) ^ 8) == 0


cdef inline int compare_terms(
    Packed left, Py_ssize_t i, Packed right, Py_ssize_t j, Py_ssize_t depth
) noexcept nogil:
    """Return -1, 0 or 1 as term `i` on the left sorts before, with or after term `j` on the right.

    The two must agree on their first `depth` bytes.
    """
    cdef uint64_t left_key, right_key
    while True:
        left_key, right_key = sort_key(left, i, depth), sort_key(right, j, depth)
        if not is_tie(left_key, right_key):
            return (left_key > right_key) - (left_key < right_key)
        depth += 7


cdef void sort_few(Packed terms, const Entry* source, Py_ssize_t size, Entry* entries) noexcept nogil:
    """Sort a small group of terms from `source` into `entries`.

    Counting the smaller keys needs no branch. An insertion sort then settles the equal ones.
    """
    cdef Py_ssize_t i, j, place
    cdef Entry entry
    for i in range(size):
        place = 0
        for j in range(size):
            place += source[j].key < source[i].key + (j < i)
        entries[place] = source[i]
    for i in range(1, size):
        entry = entries[i]
        j = i
        while j > 0 and is_tie(entries[j - 1].key, entry.key) and (
            compare_terms(terms, entries[j - 1].id, terms, entry.id, 0) > 0
        ):
            entries[j] = entries[j - 1]
            j -= 1
        entries[j] = entry


cdef int radix_sort(Packed terms, Entry* entries, Entry* spare, Buffer* stack) except -1 nogil:
    """Sort the entries by their terms, with a radix sort that takes the first byte first."""
    cdef Py_ssize_t[257] ends, few_starts, few_stops
    cdef Py_ssize_t i, byte, lowest, highest, start, n_few, n_pending = 1
    cdef Group group = Group(0, terms.size, -7, -8)
    cdef Group* pending = <Group*>reserve(stack, sizeof(Group))
    pending[0] = group
    while n_pending:
        n_pending -= 1
        group = pending[n_pending]
        if group.shift < 0:
            if group.depth >= 0 and entries[group.start].key & 0xFF < 8:
                continue  # equal terms
            group.depth += 7
            group.shift = 56
            for i in range(group.start, group.stop):
                entries[i].key = sort_key(terms, entries[i].id, group.depth)

        memset(ends, 0, sizeof(ends))
        lowest, highest = 255, 0
        for i in range(group.start, group.stop):
            byte = entries[i].key >> group.shift & 0xFF
            ends[byte + 1] += 1
            lowest, highest = min(lowest, byte), max(highest, byte)
        ends[lowest] = group.start
        for byte in range(lowest, highest):
            ends[byte + 1] += ends[byte]
        for i in range(group.start, group.stop):
            byte = entries[i].key >> group.shift & 0xFF
            spare[ends[byte]] = entries[i]
            ends[byte] += 1
        memcpy(entries + group.start, spare + group.start, (group.stop - group.start) * sizeof(Entry))

        pending = <Group*>reserve(stack, (n_pending + 256) * sizeof(Group))
        # Most bytes have no term or one. They are skipped with no branch, which the CPU could not foresee.
        start, n_few = group.start, 0
        for byte in range(lowest, highest + 1):
            pending[n_pending] = Group(start, ends[byte], group.depth, group.shift - 8)
            n_pending += ends[byte] - start > FEW
            few_starts[n_few], few_stops[n_few] = start, ends[byte]
            n_few += <size_t>(ends[byte] - start - 2) <= FEW - 2
            start = ends[byte]
        for i in range(n_few):
            sort_few(terms, spare + few_starts[i], few_stops[i] - few_starts[i], entries + few_starts[i])
    return 0


def sorted_order(const uint8_t[::1] text, const int64_t[::1] offsets):
    """Return the ids of the packed terms in code-point order, as `argsort` would."""
    cdef Packed terms = view_terms(text, offsets)
    cdef int64_t[:, :, ::1] entries = np.empty((2, terms.size, 2), np.int64)
    cdef Buffer stack = Buffer(NULL, 0)
    entries.base[0, :, 1] = np.arange(terms.size)
    if terms.size > 1:
        try:
            with nogil:
                radix_sort(terms, <Entry*>&entries[0, 0, 0], <Entry*>&entries[1, 0, 0], &stack)
        finally:
            free(stack.data)
    return entries.base[0, :, 1].copy()


cdef inline Py_ssize_t copy_term(Packed terms, Py_ssize_t id, uint8_t* out) noexcept nogil:
    """Copy one term's bytes to `out`, which needs 16 spare bytes, and return their number."""
    cdef int64_t start = terms.offsets[id], length = terms.offsets[id + 1] - start
    if length <= 16 and start + 16 <= terms.offsets[terms.size]:
        memcpy(out, terms.text + start, 16)
    else:
        memcpy(out, terms.text + start, length)
    return length


def take(const uint8_t[::1] text, const int64_t[::1] offsets, const int64_t[::1] ids):
    """Return the terms with the given ids, packed in that order as (text, offsets)."""
    cdef Packed terms = view_terms(text, offsets)
    cdef int64_t[::1] new_offsets = np.zeros(ids.shape[0] + 1, np.int64)
    cdef Py_ssize_t i, count = ids.shape[0]
    with nogil:
        for i in range(count):
            if not 0 <= ids[i] < terms.size:
                with gil:
                    raise IndexError(f"There is no term {ids[i]}.")
            new_offsets[i + 1] = new_offsets[i] + offsets[ids[i] + 1] - offsets[ids[i]]
    cdef uint8_t[::1] new_text = np.empty(new_offsets[count] + 16, np.uint8)
    with nogil:
        for i in range(count):
            copy_term(terms, ids[i], &new_text[new_offsets[i]])
    return new_text.base[:new_offsets[count]], new_offsets.base


cdef Packed view_vocabulary(Vocabulary vocabulary) noexcept:
    """Return pointers to a vocabulary's terms, which hold until it grows."""
    return Packed(<uint8_t*>vocabulary._text.data, <int64_t*>vocabulary._offsets.data, vocabulary.size)


def sample_keys(Vocabulary vocabulary not None, Py_ssize_t step):
    """Return the sort key of every `step`-th term. A term's key is at most that of any later term."""
    cdef Packed terms = view_vocabulary(vocabulary)
    cdef uint64_t[::1] keys = np.empty(len(range(0, terms.size, step)), np.uint64)
    cdef Py_ssize_t i
    for i in range(keys.shape[0]):
        keys[i] = sort_key(terms, i * step, 0)
    return keys.base


# Where one partition's terms of one range lie, and where their indices among the sorted ones go.
cdef struct Piece:
    Packed terms
    int32_t* ranks


cdef class Partition:
    """A copy of a vocabulary's terms, grouped into ranges that begin at the ascending sort keys in `pivots`.

    `places` has each id's index among the grouped terms, and `bounds` those at which the ranges meet.
    `sort_range` writes to `ranks` each grouped term's index within its sorted range.
    """

    cdef uint8_t[::1] _text
    cdef int64_t[::1] _offsets, _bounds
    cdef int32_t[::1] _ranks
    cdef readonly object places, bounds, ranks

    def __init__(self, Vocabulary vocabulary not None, const uint64_t[::1] pivots):
        cdef Packed terms = view_vocabulary(vocabulary)
        cdef Py_ssize_t id, start, length, number, n_ranges = pivots.shape[0] + 1
        cdef int32_t[::1] places = np.empty(terms.size, np.int32)
        cdef int64_t[::1] offsets = np.empty(terms.size + 1, np.int64)
        cdef uint8_t[::1] text = np.empty(terms.offsets[terms.size] + 1, np.uint8)
        cdef int64_t[:, ::1] counters = np.zeros((4, n_ranges + 1), np.int64)
        cdef int64_t[::1] bounds = counters[0], text_bounds = counters[1]
        cdef int64_t[::1] cursors = counters[2], text_cursors = counters[3]
        with nogil:
            for id in range(terms.size):
                places[id] = number = find_range(pivots, sort_key(terms, id, 0))
                bounds[number + 1] += 1
                text_bounds[number + 1] += terms.offsets[id + 1] - terms.offsets[id]
            for number in range(n_ranges):
                cursors[number], text_cursors[number] = bounds[number], text_bounds[number]
                bounds[number + 1] += bounds[number]
                text_bounds[number + 1] += text_bounds[number]
            for id in range(terms.size):
                number, length = places[id], terms.offsets[id + 1] - terms.offsets[id]
                start = text_cursors[number]
                if start + 16 <= text_bounds[number + 1]:
                    copy_term(terms, id, &text[start])
                else:
                    memcpy(&text[start], terms.text + terms.offsets[id], length)
                places[id], offsets[cursors[number]] = <int32_t>cursors[number], start
                cursors[number] += 1
                text_cursors[number] = start + length
            offsets[terms.size] = text_bounds[n_ranges]
        self._text, self._offsets, self._bounds = text, offsets, bounds
        self._ranks = np.empty(terms.size + 1, np.int32)
        self.places, self.bounds, self.ranks = places.base, np.asarray(bounds), self._ranks.base[:terms.size]

    cdef Piece piece(self, Py_ssize_t number) noexcept:
        """Return pointers to the terms and ranks of one range."""
        cdef Py_ssize_t start = self._bounds[number], stop = self._bounds[number + 1]
        return Piece(Packed(&self._text[0], &self._offsets[start], stop - start), &self._ranks[start])


cdef inline int32_t find_range(const uint64_t[::1] pivots, uint64_t key) noexcept nogil:
    """Return how many of the ascending pivots are at most `key`, by a binary search with no branch on it."""
    cdef Py_ssize_t half, number = 0, left = pivots.shape[0] + 1
    while left > 1:
        half = left >> 1
        number += half & -<Py_ssize_t>(pivots[number + half - 1] <= key)
        left -= half
    return <int32_t>number


def sort_range(partitions, Py_ssize_t number):
    """Return the distinct terms that the partitions have in one range, in order, as text and offsets.

    It also writes their `ranks` in that range. Several ranges may be sorted at the same time.
    """
    cdef Py_ssize_t i, n_pieces = len(partitions), size = 0, text_size = 0
    cdef uint8_t[::1] memory = np.empty(n_pieces * sizeof(Piece) + 1, np.uint8)
    cdef Piece* pieces = <Piece*>&memory[0]
    cdef Partition partition
    for i, partition in enumerate(partitions):
        if not 0 <= number < len(partition.bounds) - 1:
            raise IndexError(f"There is no range {number}.")
        pieces[i] = partition.piece(number)
        size += pieces[i].terms.size
        text_size += pieces[i].terms.offsets[pieces[i].terms.size] - pieces[i].terms.offsets[0]
    cdef uint8_t[::1] new_text = np.empty(text_size + 16, np.uint8), text = np.empty(text_size + 1, np.uint8)
    cdef int64_t[::1] new_offsets = np.empty(size + 1, np.int64), offsets = np.empty(size + 1, np.int64)
    cdef int32_t[::1] ranks = np.empty(size + 1, np.int32)
    cdef Py_ssize_t start = 0
    with nogil:
        join_pieces(pieces, n_pieces, &text[0], &offsets[0])
        size = write_distinct(Packed(&text[0], &offsets[0], size), &new_text[0], &new_offsets[0], &ranks[0])
        for i in range(n_pieces):
            memcpy(pieces[i].ranks, &ranks[start], pieces[i].terms.size * sizeof(int32_t))
            start += pieces[i].terms.size
    return new_text.base[:new_offsets[size]], new_offsets.base[:size + 1]


cdef void join_pieces(const Piece* pieces, Py_ssize_t count, uint8_t* text, int64_t* offsets) noexcept nogil:
    """Write the terms of the pieces one after another, as one list of packed terms."""
    cdef Py_ssize_t p, i
    cdef Packed terms
    cdef int64_t shift
    offsets[0] = 0
    for p in range(count):
        terms = pieces[p].terms
        memcpy(text + offsets[0], terms.text + terms.offsets[0], terms.offsets[terms.size] - terms.offsets[0])
        shift = offsets[0] - terms.offsets[0]
        for i in range(terms.size):
            offsets[i + 1] = terms.offsets[i + 1] + shift
        offsets += terms.size


cdef Py_ssize_t write_distinct(Packed terms, uint8_t* text, int64_t* offsets, int32_t* ranks) except -1 nogil:
    """Write the distinct terms in order, and each id's index among them, and return their number.

    `text` needs room for all the terms, and 16 spare bytes.
    """
    cdef Buffer memory = Buffer(NULL, 0), stack = Buffer(NULL, 0)
    cdef Entry* entries = <Entry*>reserve(&memory, 2 * terms.size * sizeof(Entry))
    cdef Py_ssize_t i, id, is_new, size = 0, end = 0
    cdef uint64_t key, previous = UINT64_MAX
    try:
        for i in range(terms.size):
            entries[i].id = i
        if terms.size > 1:
            radix_sort(terms, entries, entries + terms.size, &stack)
        for i in range(terms.size):
            id = entries[i].id
            key = sort_key(terms, id, 0)
            is_new = key != previous
            if is_tie(key, previous):
                is_new = compare_terms(terms, entries[i - 1].id, terms, id, 7) != 0
            # A repeat is written too, and then written over, since a branch could not be foreseen.
            offsets[size] = end
            end += copy_term(terms, id, text + end) & -is_new
            size += is_new
            ranks[id], previous = <int32_t>(size - 1), key
        offsets[size] = end
    finally:
        free(memory.data)
        free(stack.data)
    return size


def sort_with_places(const uint8_t[::1] text, const int64_t[::1] offsets):
    """Return the distinct packed terms in code-point order, as text and offsets, and each id's index there.
    """
    cdef Packed terms = view_terms(text, offsets)
    cdef uint8_t[::1] new_text = np.empty(text.shape[0] + 16, np.uint8)
    cdef int64_t[::1] new_offsets = np.empty(terms.size + 1, np.int64)
    cdef int32_t[::1] places = np.empty(terms.size + 1, np.int32)
    cdef Py_ssize_t size
    with nogil:
        size = write_distinct(terms, &new_text[0], &new_offsets[0], &places[0])
    return new_text.base[:new_offsets[size]], new_offsets.base[:size + 1], places.base[:terms.size]


def add_at(int64_t[::1] totals, const int32_t[::1] places, const int64_t[::1] values):
    """Add each value to the item of `totals` at its place."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(places.shape[0]):
            totals[places[i]] += values[i]


def move_places(const int32_t[::1] places, const int32_t[::1] ids):
    """Turn indices into one side of a `union` into indices into the union, given that side's ids from it.

    An index of -1 stays -1.
    """
    cdef int32_t[::1] moved = np.empty(ids.shape[0] + 1, np.int32), out = np.empty(places.shape[0], np.int32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            moved[ids[i] + 1] = <int32_t>i
        moved[0] = -1
        for i in range(places.shape[0]):
            out[i] = moved[places[i] + 1]
    return out.base


def renumber(int32_t[::1] ids, const int32_t[::1] places):
    """Replace each term id with its item of `places`, in place."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            ids[i] = places[ids[i]]


def union(
    const uint8_t[::1] left_text, const int64_t[::1] left_offsets,
    const uint8_t[::1] right_text, const int64_t[::1] right_offsets,
):
    """Merge two sorted lists of packed terms into one without duplicates.

    Return its text and offsets, and each term's id on the left and on the right, or -1.
    """
    cdef Packed left = view_terms(left_text, left_offsets), right = view_terms(right_text, right_offsets)
    cdef uint8_t[::1] text = np.empty(left_text.shape[0] + right_text.shape[0] + 16, np.uint8)
    cdef int64_t[::1] offsets = np.zeros(left.size + right.size + 1, np.int64)
    cdef int32_t[::1] left_ids = np.empty(left.size + right.size, np.int32)
    cdef int32_t[::1] right_ids = np.empty(left.size + right.size, np.int32)
    cdef Packed[2] sides = [left, right]
    cdef Py_ssize_t length, i = 0, j = 0, size = 0
    cdef uint64_t left_key, right_key
    cdef int order
    with nogil:
        while i < left.size or j < right.size:
            left_key = sort_key(left, i, 0) if i < left.size else UINT64_MAX
            right_key = sort_key(right, j, 0) if j < right.size else UINT64_MAX
            order = (left_key > right_key) - (left_key < right_key)
            if is_tie(left_key, right_key):
                order = compare_terms(left, i, right, j, 7)
            # Free of branches, since the order cannot be predicted.
            length = copy_term(sides[order > 0], i + (j - i) * (order > 0), &text[offsets[size]])
            offsets[size + 1] = offsets[size] + length
            left_ids[size] = <int32_t>i | -(order > 0)
            right_ids[size] = <int32_t>j | -(order < 0)
            i += order <= 0
            j += order >= 0
            size += 1
    return text.base[:offsets[size]], offsets.base[:size + 1], left_ids.base[:size], right_ids.base[:size]


def is_ascending(const uint8_t[::1] text, const int64_t[::1] offsets):
    """Return whether the packed terms are in strictly ascending order."""
    cdef Packed terms = view_terms(text, offsets)
    cdef Py_ssize_t i
    for i in range(1, terms.size):
        if compare_terms(terms, i - 1, terms, i, 0) >= 0:
            return False
    return True


def decode(const uint8_t[::1] text, const int64_t[::1] offsets):
    """Return the packed terms as a list of str."""
    cdef Packed terms = view_terms(text, offsets)
    cdef Py_ssize_t i
    return [
        PyUnicode_DecodeUTF8(<char*>terms.text + offsets[i], offsets[i + 1] - offsets[i], "surrogatepass")
        for i in range(terms.size)
    ]

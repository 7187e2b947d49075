"""Converts between a trie of n-grams and a sorted list of terms.

Both rest on one fact. A space sorts before every byte of a word, so the code-point order of n-grams is the
order in which a depth-first walk of the trie meets them, if it takes each n-gram's extensions in order.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from fastnb._native.memory cimport Buffer, reserve, reserve_zeroed
from fastnb._native.simd cimport load64, prefetch
from fastnb._native.text.ngrams cimport MAX_N, Link, NgramTrie
from fastnb._native.text.vocabulary cimport BLOCK, PADDING, RECENT_SIZE, Slot, Span

import numpy as np

from fastnb._native.text import terms


cdef extern from "platform.h" nogil:
    int lowest_bit "fnb_lowest_bit"(uint64_t bits)


cdef enum:
    AHEAD = 16


cdef struct Child:
    int32_t id, unit


cdef inline void copy_padded(uint8_t* out, const uint8_t* source, Py_ssize_t length) noexcept nogil:
    """Copy `length` bytes, as one fixed-size block if they are few.

    Both buffers must have PADDING bytes to spare, and `source` may end where `out` starts.
    """
    cdef uint8_t[PADDING] held
    if length <= PADDING:
        memcpy(held, source, PADDING)
        memcpy(out, held, PADDING)
    else:
        memcpy(out, source, length)


cdef tuple sort_children(NgramTrie trie):
    """Return the children of every trie node in code-point order.

    Two counting sorts order them: by last unit, and then by prefix.

    Those of the id `p` are `children[firsts[p + 1] : firsts[p + 2]]`, and the single units have p = -1.
    """
    cdef const Link* links = <const Link*>trie._links.data
    cdef Py_ssize_t i, size = trie.size
    cdef int32_t total = 0
    cdef Link link
    cdef const int64_t[::1] units
    if trie.words is None:
        units = np.arange(trie._singles.capacity // sizeof(int32_t))
    else:
        units = terms.sorted_order(*trie.words.terms())
    cdef int32_t[::1] next_place = np.zeros(units.shape[0], np.int32), firsts = np.zeros(size + 3, np.int32)
    cdef int32_t[:, ::1] by_unit = np.empty((size + AHEAD, 3), np.int32)
    cdef int32_t[:, ::1] children = np.zeros((size + AHEAD, 2), np.int32)
    by_unit[size:] = 0
    with nogil:
        for i in range(size):
            next_place[links[i].unit] += 1
            firsts[links[i].prefix + 3] += 1
        for i in range(units.shape[0]):
            next_place[units[i]], total = total, total + next_place[units[i]]
        for i in range(size + 2):
            firsts[i + 1] += firsts[i]
        for i in range(size):
            link = links[i]
            total = next_place[link.unit]
            next_place[link.unit] = total + 1
            by_unit[total, 0], by_unit[total, 1], by_unit[total, 2] = <int32_t>i, link.prefix, link.unit
        # firsts[p + 2] moves from the start of p's extensions to their end.
        for i in range(size):
            prefetch(&firsts[by_unit[i + AHEAD, 1] + 2])
            total = firsts[by_unit[i, 1] + 2]
            firsts[by_unit[i, 1] + 2] = total + 1
            children[total, 0], children[total, 1] = by_unit[i, 0], by_unit[i, 2]
    return firsts, children


def list_trie_terms(NgramTrie trie not None, Py_ssize_t min_n, Py_ssize_t max_n):
    """Return the terms of a trie in code-point order, as text and offsets, and each id's index among them.

    The trie must have grown from documents. The index is -1 for a prefix of fewer than `min_n` units.
    """
    cdef const int32_t[::1] firsts
    cdef const int32_t[:, ::1] listed
    cdef int64_t text_size
    firsts, listed = sort_children(trie)
    with nogil:
        text_size = trie.measure_text()
    cdef uint8_t[::1] text = np.empty(text_size + 2 * PADDING, np.uint8)
    cdef int64_t[::1] offsets = np.zeros(trie.size + 1, np.int64)
    cdef int32_t[::1] places = np.empty(trie.size + 1, np.int32)
    cdef const Child* children = <const Child*>&listed[0, 0]
    # For each depth of the walk: the extensions still to come, and where their prefix's text lies.
    cdef Py_ssize_t[MAX_N + 1] at, stop, prefix_start, prefix_length
    cdef Py_ssize_t length, gap, depth = 0, n_terms = 0, end = 0
    cdef uint8_t[PADDING] spare
    cdef const uint8_t* unit
    cdef Child child
    cdef bint of_words = trie.words is not None
    at[0], stop[0], prefix_start[0], prefix_length[0] = firsts[0], firsts[1], 0, 0
    with nogil:
        while depth >= 0:
            if at[depth] == stop[depth]:
                depth -= 1
                continue
            child = children[at[depth]]
            at[depth] += 1
            # A prefix that is no term is written where its first extension will be, which starts with it.
            if prefix_start[depth] != end:
                copy_padded(&text[end], &text[prefix_start[depth]], prefix_length[depth])
            gap = of_words & (depth > 0)
            text[end + prefix_length[depth]] = c" "
            unit = trie.unit_text(child.unit, spare, &length)
            copy_padded(&text[end + prefix_length[depth] + gap], unit, length)
            length += prefix_length[depth] + gap
            prefix_start[depth + 1], prefix_length[depth + 1] = end, length
            if depth + 1 >= min_n:
                places[child.id] = <int32_t>n_terms
                n_terms += 1
                end += length
                offsets[n_terms] = end
            else:
                places[child.id] = -1
            if depth + 1 < max_n:
                prefetch(&firsts[children[at[depth]].id + 1])
                depth += 1
                at[depth], stop[depth] = firsts[child.id + 1], firsts[child.id + 2]
    return text.base[:end], offsets.base[:n_terms + 1], places.base[:trie.size]


# New n-grams that wait for the ids of their last words, or to be linked, a block at a time.
cdef struct Pending:
    Link[BLOCK] links
    int32_t[BLOCK] ids
    Span[BLOCK] spans
    Buffer text, recent
    Py_ssize_t count, n_bytes


cdef int link_pending(NgramTrie trie, Pending* pending) except -1 nogil:
    """Insert the pending n-grams into the trie, after looking up the ids of their last words."""
    cdef int32_t[BLOCK] units
    cdef Py_ssize_t i
    if trie.words is not None and pending.count:
        trie.words.look_up_cached(
            <Slot*>pending.recent.data, <uint8_t*>pending.text.data, pending.spans, pending.count, True, units
        )
        for i in range(pending.count):
            pending.links[i].unit = units[i]
    trie.link_all(pending.links, pending.ids, pending.count)
    pending.count = pending.n_bytes = 0
    return 0


cdef inline Py_ssize_t common_length(
    const uint8_t* left, const uint8_t* right, Py_ssize_t most, const uint8_t* end
) noexcept nogil:
    """Return the length of the common prefix of two byte strings, up to `most`.

    `left` lies before `right`, and nothing may be read from `end` on.
    """
    cdef Py_ssize_t length = 0
    cdef uint64_t different
    while length < most and right + length + 8 <= end:
        different = load64(left + length) ^ load64(right + length)
        if different:
            return min(length + lowest_bit(different) // 8, most)
        length += 8
    while length < most and left[length] == right[length]:
        length += 1
    return min(length, most)


cdef inline Py_ssize_t add_word(
    Pending* pending, const uint8_t* word, Py_ssize_t most, const uint8_t* end
) except -1 nogil:
    """Copy the next word to the pending n-grams, and return its length.

    It ends at a space or after `most` bytes.
    """
    cdef uint8_t* out = <uint8_t*>reserve(&pending.text, pending.n_bytes + most + PADDING) + pending.n_bytes
    cdef Py_ssize_t length = 0
    cdef uint64_t eight, low
    while length < most:
        eight = 0
        if word + length + 8 <= end:
            eight = load64(word + length)
        else:
            memcpy(&eight, word + length, end - word - length)
        memcpy(out + length, &eight, 8)
        # The lowest set bit marks the first byte below 0x21.
        low = (eight - 0x2121212121212121ULL) & ~eight & 0x8080808080808080ULL
        length += lowest_bit(low) // 8 if low else 8
        if low:
            break
    length = min(length, most)
    pending.spans[pending.count] = Span(<uint32_t>pending.n_bytes, <uint32_t>(pending.n_bytes + length))
    pending.n_bytes += length
    return length


cdef inline Py_ssize_t add_character(Pending* pending, const uint8_t* text, Py_ssize_t most) noexcept nogil:
    """Decode the next character as the last unit of a pending n-gram, and return its length in bytes.

    Bytes that are not UTF-8 give an arbitrary unit, and do no harm.
    """
    cdef Py_ssize_t i, length = min(1 + (text[0] >= 0xC0) + (text[0] >= 0xE0) + (text[0] >= 0xF0), most)
    cdef int32_t unit = text[0] & (0x7F >> length if length > 1 else 0xFF)
    for i in range(1, length):
        unit = unit << 6 | text[i] & 0x3F
    pending.links[pending.count].unit = unit
    return length


def build_trie(const uint8_t[::1] text, const int64_t[::1] offsets, bint of_words):
    """Build an n-gram trie from packed terms, or return None unless they are in ascending order.

    Words must have no byte below the space.
    """
    cdef NgramTrie trie = NgramTrie(of_words)
    cdef const uint8_t* first = &text[0] if text.shape[0] else <const uint8_t*>b""
    cdef const uint8_t* end = first + text.shape[0]
    cdef const uint8_t* term
    cdef const uint8_t* previous = first
    # The prefixes of the term before: where each ends, and its id.
    cdef Py_ssize_t[MAX_N] ends
    cdef int32_t[MAX_N] ids
    cdef Py_ssize_t id, length, shared, at, depth = 0
    cdef int64_t n_ids = offsets.shape[0] - 1
    cdef Pending pending
    pending.text = pending.recent = Buffer(NULL, 0)
    pending.count = pending.n_bytes = 0
    trie.size = n_ids
    try:
        with nogil:
            reserve_zeroed(&pending.recent, RECENT_SIZE * sizeof(Slot) * of_words)
            trie.make_room(trie.size, 2)
            for id in range(trie.size):
                term, length = first + offsets[id], offsets[id + 1] - offsets[id]
                shared = common_length(previous, term, min(term - previous, length), end)
                if id and (shared == length or previous + shared < term and previous[shared] > term[shared]):
                    with gil:
                        return None
                while depth and (ends[depth - 1] > shared or (of_words and term[ends[depth - 1]] != c" ")):
                    depth -= 1
                at, previous = ends[depth - 1] + of_words if depth else 0, term
                while at < length + of_words and depth < MAX_N:
                    at += add_word(&pending, term + at, length - at, end) if of_words else add_character(
                        &pending, term + at, length - at
                    )
                    ends[depth], ids[depth] = at, <int32_t>(id if at == length else n_ids)
                    n_ids += at != length
                    pending.links[pending.count].prefix = ids[depth - 1] if depth else -1
                    pending.ids[pending.count] = ids[depth]
                    pending.count += 1
                    at += of_words
                    depth += 1
                    if pending.count == BLOCK:
                        link_pending(trie, &pending)
                if n_ids >= INT32_MAX - MAX_N:
                    with gil:
                        raise ValueError(f"A vocabulary holds at most {INT32_MAX - 1:,} terms.")
            link_pending(trie, &pending)
    finally:
        free(pending.text.data)
        free(pending.recent.data)
    return trie

"""Finds the features that have the same weights in every class, so that they can share a row of a table.

Most words are rare, and all those that were seen once in the same class have the same weights. In 20
Newsgroups, about a fifth of the words are distinct.
"""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t

import numpy as np

cdef enum:
    MOST_DISTINCT = 1 << 16
    FIRST_DISTINCT = 1 << 12  # this many are allowed before half of the features have to be repeats
    HASH_BITS = 15
cdef uint64_t MULTIPLIER = 0x9E3779B97F4A7C15


def find_distinct_features(weights):
    """Return (the distinct features, each feature's uint16 place among them), or None if few are repeats.

    Each slot of the hash table remembers only the latest distinct feature that came to it. So a collision
    costs no search, and at worst lists the same weights twice.
    """
    cdef const int64_t[::1] indptr = weights.pairs.indptr
    cdef const int32_t[::1] classes = weights.pairs.classes
    cdef const uint64_t[::1] seen = weights.seen.view(np.uint64)
    cdef const uint64_t[::1] terms = weights.feature_term.view(np.uint64)
    cdef uint16_t[::1] places = np.empty(terms.shape[0], np.uint16)
    cdef uint16_t[::1] slots = np.zeros(1 << HASH_BITS, np.uint16)
    cdef int64_t[::1] distinct = np.empty(MOST_DISTINCT, np.int64)
    cdef Py_ssize_t feature, other, start, size, i, n_distinct = 0
    cdef uint64_t key, differences
    cdef uint16_t* slot
    with nogil:
        for feature in range(terms.shape[0]):
            start, size, key = indptr[feature], indptr[feature + 1] - indptr[feature], terms[feature]
            for i in range(start, start + size):
                key = (key + seen[i] + <uint64_t>classes[i]) * MULTIPLIER
            slot = &slots[(key ^ key >> 32) * MULTIPLIER >> (64 - HASH_BITS)]
            differences = 1
            if n_distinct:
                other = distinct[slot[0]]
                differences = terms[other] ^ terms[feature] | (indptr[other + 1] - indptr[other] != size)
                for i in range(0 if differences else size):
                    differences |= seen[indptr[other] + i] ^ seen[start + i]
                    differences |= classes[indptr[other] + i] != classes[start + i]
            if differences:
                if n_distinct >= min(FIRST_DISTINCT + feature // 2, <Py_ssize_t>MOST_DISTINCT):
                    with gil:
                        return None
                distinct[n_distinct], slot[0] = feature, <uint16_t>n_distinct
                n_distinct += 1
            places[feature] = slot[0]
    return distinct.base[:n_distinct].copy(), places.base

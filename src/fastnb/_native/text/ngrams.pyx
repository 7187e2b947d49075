"""A trie that finds an n-gram with one hash look-up, however long the n-gram is.

A unit is a word's id or a character's code point. For the units u of a document, let id(i, n) be the id of
the n-gram that starts at position i. Then

    id(i, 1) = singles[u[i]]                       an array indexed by unit
    id(i, n) = table[id(i, n - 1), u[i + n - 1]]   a hash table with 64-bit keys

By induction on n, two n-grams have the same id exactly when they have the same units. So no string is joined,
hashed or compared. Every prefix of a term has an id, so a position whose (n - 1)-gram is unknown starts no
longer term, and is dropped. A `Walk` lists the positions that remain. The look-ups for one n are independent
of each other, so their cache misses overlap.

The table's buckets are one cache line each, and hold WAYS keys. A key whose bucket is full goes to the next,
and marks the full one. A search therefore ends at the first bucket that has the key or is not marked.
"""

cimport cython
from libc.stdint cimport INT32_MAX, uintptr_t
from libc.stdlib cimport calloc, free


from fastnb._native.memory cimport ask_for_huge_pages, out_of_memory, reserve, reserve_zeroed
from fastnb._native.simd cimport fold_product, prefetch
from fastnb._native.text.unicode cimport put_utf8
from fastnb._native.text.vocabulary cimport BLOCK

import os

# Secret, so that nobody can prepare text that collides. No result depends on them.
cdef uint64_t[2] SEEDS = [int.from_bytes(os.urandom(8), "little") for _ in range(2)]

cdef enum:
    MAX_LOAD = 3  # keys in the average bucket, of WAYS


cdef inline uint64_t make_key(int32_t prefix, int32_t unit) noexcept nogil:
    """Return the 64-bit key of the n-gram that is `prefix` followed by `unit`."""
    return <uint64_t><uint32_t>(prefix + 1) << 32 | <uint32_t>unit


cdef inline Bucket* home_bucket(Bucket* buckets, uint64_t n_buckets, uint64_t key) noexcept nogil:
    """Return the bucket at which the search for a key starts.

    The hash's top bits choose it, so that a table is copied to a larger one from start to end.
    """
    cdef uint64_t mixed = fold_product(key ^ SEEDS[0], SEEDS[1]) * 0x9E3779B97F4A7C15ULL
    return buckets + ((mixed >> 32) * n_buckets >> 32)


cdef inline int32_t search_bucket(const Bucket* bucket, uint64_t key) noexcept nogil:
    """Return the key's id plus one if this bucket holds it, and otherwise 0."""
    cdef int32_t number = 0
    cdef int way
    for way in range(WAYS):
        number |= bucket.numbers[way] & -<int32_t>(bucket.keys[way] == key)
    return number


cdef inline int32_t find_id(NgramTrie trie, const Bucket* bucket, uint64_t key) noexcept nogil:
    """Return the id of the n-gram with this key, or -1, searching from `bucket` on."""
    cdef int32_t number = search_bucket(bucket, key)
    while (bucket.n_offered > WAYS) & (number == 0):
        bucket = bucket + 1 if bucket + 1 < trie._buckets + trie._n_buckets else trie._buckets
        number = search_bucket(bucket, key)
    return number - 1


cdef inline void insert_key(NgramTrie trie, Bucket* bucket, uint64_t key, int32_t id) noexcept nogil:
    """Store a key and its id in the first bucket from `bucket` on that is not full."""
    while bucket.n_offered >= WAYS:
        bucket.n_offered = WAYS + 1
        bucket = bucket + 1 if bucket + 1 < trie._buckets + trie._n_buckets else trie._buckets
    bucket.keys[bucket.n_offered] = key
    bucket.numbers[bucket.n_offered] = id + 1
    bucket.n_offered += 1


@cython.final
cdef class NgramTrie(TermIndex):
    """An index from word or character n-grams to ids.

    Many threads may search it at once, as long as none adds to it.

    A trie that grows gives ids in order of arrival. One made from terms gives a term its place, and ids of
    `size` and above to the prefixes that are not terms themselves.
    """

    def __cinit__(self, bint of_words):
        self.words = Vocabulary() if of_words else None
        reserve_zeroed(&self._singles, 0)
        self.make_room(1, 1)

    def __dealloc__(self):
        free(self._memory)
        free(self._singles.data)
        free(self._links.data)
        free(self._lengths.data)

    def text_size(self):
        """Return the total size in UTF-8 bytes of the n-grams that were added from documents."""
        return self.measure_text()

    cdef int start_walk(
        self, const int32_t* units, Py_ssize_t start, Py_ssize_t stop, bint grow, Walk* walk
    ) except -1 nogil:
        """Append the known unigrams among units `start` to `stop` to the walk.

        With `grow`, unknown ones are added to the trie. A unit of -1 is in no n-gram.
        """
        cdef Py_ssize_t i, size = walk.size
        cdef int32_t highest = 0, number
        if grow:
            for i in range(start, stop):
                highest = max(highest, units[i])
            reserve_zeroed(&self._singles, (highest + 2) * sizeof(int32_t))
        # The id of unit u, plus one, is item u + 1. Item 0 stays 0, and serves the units that have none.
        cdef int32_t* singles = <int32_t*>self._singles.data
        cdef Py_ssize_t n_singles = self._singles.capacity // sizeof(int32_t)
        for i in range(start, stop):
            number = singles[units[i] + 1 if units[i] + 1 < n_singles else 0]
            if grow and (number == 0) & (units[i] >= 0):
                number = singles[units[i] + 1] = self._new_id(Link(-1, units[i])) + 1
            walk.starts[size], walk.ids[size] = <uint32_t>i, number - 1
            size += number != 0
        walk.size = size
        return 0

    cdef int extend_walk(
        self, const int32_t* units, Py_ssize_t start, Py_ssize_t stop, bint grow, Walk* walk
    ) except -1 nogil:
        """Extend the walk's n-grams `start` to `stop` by one unit each, and look the longer n-grams up.

        There are at most BLOCK of them. An n-gram's next unit is the item of `units` at its start.

        Those that are still known are written from `walk.size` on, which is at most `start`.
        """
        cdef uint64_t[BLOCK] keys
        cdef Bucket* homes[BLOCK]
        cdef uint32_t[BLOCK] starts
        cdef int32_t[BLOCK] missed
        cdef Py_ssize_t i, j, count = 0, size = walk.size, n_missed = 0
        cdef int32_t unit, id
        cdef int32_t* ids = walk.ids
        if grow:
            self.make_room(self._n_linked + stop - start, MAX_LOAD)
        cdef Bucket* buckets = self._buckets
        cdef uint64_t n_buckets = self._n_buckets
        for i in range(start, stop):
            unit = units[walk.starts[i]]
            keys[count], starts[count] = make_key(ids[i], unit), walk.starts[i]
            count += unit >= 0
        # A pass of its own, so that the cache misses of the whole block overlap.
        for i in range(count):
            homes[i] = home_bucket(buckets, n_buckets, keys[i])
            prefetch(homes[i])
        for i in range(count):
            id = find_id(self, homes[i], keys[i])
            walk.starts[size], ids[size], missed[n_missed] = starts[i], id, <int32_t>i
            n_missed += id < 0
            size += grow | (id >= 0)
        for j in range(n_missed if grow else 0):
            i = missed[j]
            id = find_id(self, homes[i], keys[i])  # it may have come twice in this block
            if id < 0:
                id = self._new_id(Link(<int32_t>(keys[i] >> 32) - 1, <int32_t><uint32_t>keys[i]))
                insert_key(self, homes[i], keys[i], id)
                self._n_linked += 1
            ids[walk.size + i] = id
        walk.size = size
        return 0

    cdef int link_all(self, const Link* links, const int32_t* ids, Py_ssize_t count) except -1 nogil:
        """Insert at most BLOCK new n-grams into the trie, with the given ids."""
        cdef Bucket* homes[BLOCK]
        cdef Py_ssize_t i
        cdef int32_t* singles
        self.make_room(self._n_linked + count, MAX_LOAD)
        for i in range(count):
            homes[i] = home_bucket(self._buckets, self._n_buckets, make_key(links[i].prefix, links[i].unit))
            prefetch(homes[i])
        for i in range(count):
            if links[i].prefix < 0:
                singles = <int32_t*>reserve_zeroed(&self._singles, (links[i].unit + 2) * sizeof(int32_t))
                singles[links[i].unit + 1] = ids[i] + 1
            else:
                insert_key(self, homes[i], make_key(links[i].prefix, links[i].unit), ids[i])
                self._n_linked += 1
        return 0

    cdef int make_room(self, Py_ssize_t n_linked, Py_ssize_t per_bucket) except -1 nogil:
        """Enlarge the hash table, if needed, to hold `n_linked` keys at `per_bucket` keys a bucket."""
        cdef Bucket* old = self._buckets
        cdef uint64_t b, n_old = self._n_buckets, n_buckets = (n_linked + per_bucket - 1) // per_bucket
        cdef int way
        if n_buckets <= n_old:
            return 0
        n_buckets = max(n_buckets, n_old * (4 if n_old < 1 << 15 else 2))  # small tables are cheap
        cdef void* memory = calloc(n_buckets + 1, sizeof(Bucket))
        if memory == NULL:
            out_of_memory()
        self._buckets, self._n_buckets = <Bucket*>((<uintptr_t>memory + 63) // 64 * 64), n_buckets
        ask_for_huge_pages(memory, (n_buckets + 1) * sizeof(Bucket))
        for b in range(n_old):
            for way in range(min(old[b].n_offered, WAYS)):
                insert_key(
                    self, home_bucket(self._buckets, n_buckets, old[b].keys[way]), old[b].keys[way],
                    old[b].numbers[way] - 1,
                )
        free(self._memory)
        self._memory = memory
        return 0

    cdef inline int32_t _new_id(self, Link link) except -1 nogil:
        """Record a new n-gram's prefix and last unit, and return the id that it gets."""
        if self.size >= INT32_MAX - 1:
            with gil:
                raise ValueError(f"A vocabulary holds at most {INT32_MAX - 1:,} terms.")
        (<Link*>reserve(&self._links, (self.size + 1) * sizeof(Link)))[self.size] = link
        self.size += 1
        return <int32_t>self.size - 1

    cdef const uint8_t* unit_text(self, int32_t unit, uint8_t* spare, Py_ssize_t* length) noexcept nogil:
        """Return the UTF-8 text of a word or character unit, and set `length` to its size.

        The text has PADDING readable bytes. That of a character is written to `spare`.
        """
        if self.words is not None:
            return self.words.term(unit, length)
        length[0] = put_utf8(spare, unit) - spare
        return spare

    cdef int64_t measure_text(self) except -1 nogil:
        """Return the total size in UTF-8 bytes of the added n-grams, measuring only those that are new."""
        cdef int64_t* lengths = <int64_t*>reserve(&self._lengths, self.size * sizeof(int64_t))
        cdef const Link* links = <const Link*>self._links.data
        cdef Py_ssize_t id, length, gap = self.words is not None
        cdef uint8_t[4] spare
        for id in range(self._n_measured, self.size):
            self.unit_text(links[id].unit, spare, &length)
            lengths[id] = length + (lengths[links[id].prefix] + gap if links[id].prefix >= 0 else 0)
            self._text_size += lengths[id]
        self._n_measured = self.size
        return self._text_size

"""Finds a document's best class from a table that keeps each term beside its 16-bit weights.

A look-up in the vocabulary and then a row of weights are two cache misses. Here they are one. Each term has
one possible slot, which goes to the most frequent term that wants it. The few words of a document that miss
are looked up in the vocabulary, and scored in float64 from the sparse weights.

The weights are quantized as in narrow_scorer.pyx, and a document whose two best classes are within the error
bound is scored again in float64. So the answer is always that of float64.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from fastnb._native.memory cimport out_of_memory
from fastnb._native.rows cimport RowReader
from fastnb._native.scoring.scorers cimport LinearScorer, argmax
from fastnb._native.simd cimport allocate_table, prefetch, use_avx2
from fastnb._native.text.documents cimport Documents
from fastnb._native.text.tokenizer cimport Pieces, Tokenizer
from fastnb._native.text.vocabulary cimport BLOCK, Span, Vocabulary

import numpy as np

from fastnb._native.interrupts import stop_if_interrupted


cdef extern from "scoring/fused_slots.h" nogil:
    enum:
        KEY_BYTES "FNB_KEY_BYTES"
        FUSED_BLOCK "FNB_FUSED_BLOCK"

    ctypedef struct Key "fnb_term_key":
        uint64_t head
        uint64_t tail

    ctypedef struct Table "fnb_fused_table":
        uint8_t* slots
        uint64_t n_slots
        uint64_t slot_size

    void prepare_keys "fnb_prepare_keys"()
    void write_key "fnb_write_key"(const uint8_t* term, uint64_t length, Key* key)
    uint64_t slot_of "fnb_slot_of"(const Key* key, uint64_t n_slots)
    uint8_t mark_of "fnb_mark_of"(const Key* key)
    int64_t add_slots "fnb_add_slots"(
        bint avx2, Table table, const uint8_t* text, const uint32_t* edges, int64_t count, uint32_t* missed,
        double* out)


prepare_keys()
MAX_TERM_BYTES = KEY_BYTES - 1

cdef enum:
    LEVELS = 65000  # a little under 2^16, so that rounding cannot overflow
    COLUMNS = 24  # the most classes that fit in a cache line beside a key
    TERMS_BETWEEN_CHECKS = 1 << 20  # for Ctrl-C, within one document
    IN_FLIGHT = 3  # documents
cdef double LEVEL_ERROR = 2.1  # in steps; derived in `error_bound`


# A document's sums so far. Its rare terms are those in the vocabulary but not in the table.
cdef struct Sums:
    double[COLUMNS] levels
    double[COLUMNS] gains
    Py_ssize_t n_words
    Py_ssize_t n_rare
    Py_ssize_t n_waiting
    int32_t[BLOCK] waiting  # the ids of the rare terms that are not yet in `gains`


def slot_size(Py_ssize_t n_classes):
    """Return the bytes that a term and its weights take in the table, or 0 if a cache line is too small."""
    return 32 if n_classes <= 8 else 64 if n_classes <= COLUMNS else 0


cdef inline void write_packed_key(
    const uint8_t* term, Py_ssize_t length, const uint8_t* end, Key* key
) noexcept nogil:
    """Write the key of a term, without reading past the `end` of the text that it is in."""
    cdef uint8_t[KEY_BYTES] padded
    if end - term < KEY_BYTES:
        memset(padded, 0, KEY_BYTES)
        term = <const uint8_t*>memcpy(padded, term, length)
    write_key(term, length, key)


@cython.final
cdef class FusedScorer(LinearScorer):
    """A linear scorer of word counts, with a table of `n_slots` frequent terms and their 16-bit weights.

    The weights must be finite. `text` and `offsets` are the packed terms, in the order of the weights.
    """

    cdef Table _table
    cdef void* _memory
    cdef double _lowest, _step, _largest_weight, _largest_bias

    def __init__(
        self, weights, bias, const uint8_t[::1] text, const int64_t[::1] offsets,
        const uint8_t[::1] priorities, Py_ssize_t n_slots,
    ):
        super().__init__(weights, bias)
        cdef Py_ssize_t size = slot_size(self.n_classes)
        if not (size and 0 < n_slots <= UINT32_MAX and self._memory == NULL):
            raise ValueError("The classes or the slots do not fit the table.")
        if not priorities.shape[0] == offsets.shape[0] - 1 == self.n_features or text.shape[0] == 0:
            raise ValueError("The terms do not fit the weights.")
        class_term, feature_term = weights.class_term, weights.feature_term
        self._lowest = weights.seen.min(initial=class_term.min() + feature_term.min())
        highest = weights.seen.max(initial=class_term.max() + feature_term.max())
        self._largest_weight = max(abs(self._lowest), abs(highest), np.abs(class_term).max())
        self._largest_bias = np.abs(bias[np.isfinite(bias)]).max(initial=0)
        self._step = max(highest - self._lowest, 1e-6 * self._largest_weight, 1e-6) / LEVELS
        self._memory = allocate_table((n_slots + 1) * size)
        if self._memory == NULL:
            out_of_memory()
        cdef uint8_t* slots = <uint8_t*>self._memory + (0 - <size_t>self._memory) % <size_t>size
        self._table = Table(slots, n_slots, size)
        cdef uint8_t[::1] claims = np.zeros(n_slots, np.uint8)
        with nogil:
            memset(slots, 0, n_slots * size)
            if size == 32:  # a constant size lets the compiler unroll the loops
                self.fill(&text[0], &offsets[0], &priorities[0], &claims[0], 32)
            else:
                self.fill(&text[0], &offsets[0], &priorities[0], &claims[0], 64)

    def __dealloc__(self):
        free(self._memory)

    cdef inline void fill(
        self, const uint8_t* text, const int64_t* offsets, const uint8_t* priorities, uint8_t* claims,
        Py_ssize_t size,
    ) noexcept nogil:
        """Give each slot of `size` bytes to the term of highest priority that wants it, with its levels.

        `claims` starts as zeros, and holds the priority of each slot's term.
        """
        cdef Key[BLOCK] keys
        cdef int32_t[BLOCK] winners
        cdef uint8_t* slots[BLOCK]
        cdef uint16_t[COLUMNS] class_levels
        cdef uint16_t* levels
        cdef uint16_t shared
        cdef uint8_t priority
        cdef Py_ssize_t i, c, pair, place, length, count, n_winners, id, first = 0, n_terms = self.n_features
        cdef double scale = 1 / self._step, lowest = self._lowest, lowest_class_term = INFINITY
        for c in range(self.n_classes):
            lowest_class_term = min(lowest_class_term, self._class_term[c])
        memset(class_levels, 0, sizeof(class_levels))
        for c in range(self.n_classes):
            class_levels[c] = <uint16_t>((self._class_term[c] - lowest_class_term) * scale)
        while first < n_terms:
            count, n_winners = min(n_terms - first, BLOCK), 0
            for i in range(count):
                length = offsets[first + i + 1] - offsets[first + i]
                write_packed_key(text + offsets[first + i], length, text + offsets[n_terms], &keys[i])
                place = slot_of(&keys[i], self._table.n_slots)
                slots[i] = self._table.slots + place * size
                prefetch(slots[i])
                priority = max(priorities[first + i], 1) * (0 < length < KEY_BYTES)
                winners[n_winners] = <int32_t>i
                n_winners += priority > claims[place]
                claims[place] = max(claims[place], priority)
            for i in range(count):
                slots[i][KEY_BYTES - 1] |= mark_of(&keys[i])
            for place in range(n_winners):
                i = winners[place]
                id, levels = first + i, <uint16_t*>(slots[i] + KEY_BYTES)
                memcpy(slots[i], &keys[i], KEY_BYTES - 1)
                shared = <uint16_t>((self._feature_term[id] + lowest_class_term - lowest) * scale)
                for c in range((size - KEY_BYTES) // 2):
                    levels[c] = class_levels[c] + shared
                for pair in range(self._indptr[id], self._indptr[id + 1]):
                    levels[self._classes[pair]] = <uint16_t>((self._seen[pair] - lowest) * scale)
            first += count

    def classify_documents(
        self, RowReader reader not None, Py_ssize_t start, int64_t[::1] out, int64_t fallback
    ):
        """Write the best class of each document from `start` on to `out`.

        `reader` is a `TextReader` of word counts. Return the number of documents that had no possible class,
        and got `fallback`.
        """
        cdef Tokenizer tokenizer
        cdef Documents documents
        cdef Vocabulary vocabulary
        cdef double[2 * COLUMNS + 4] scores
        cdef Sums[IN_FLIGHT] sums
        cdef Py_ssize_t i, best, n_documents = out.shape[0], n_impossible = 0
        tokenizer, documents, vocabulary = reader.sources()
        if documents is None or not 0 <= start <= documents.size - out.shape[0]:
            raise ValueError("There are no such documents.")
        if vocabulary is None or not vocabulary.size == reader.n_features == self.n_features:
            raise ValueError("The rows do not fit the scorer.")
        with nogil:
            # A rare term's weights are two cache misses away. The next two documents are read meanwhile.
            for i in range(-2, n_documents):
                if i + 2 < n_documents:
                    words = tokenizer.words(documents, start + i + 2, False)
                    if i + 3 < n_documents:
                        reader.prefetch_row(start + i + 3)
                    self.sum_words(words, vocabulary, &sums[(i + 2) % IN_FLIGHT])
                if 0 <= i + 1 < n_documents:
                    self.prefetch_weights(&sums[(i + 1) % IN_FLIGHT])
                if i < 0:
                    continue
                self.add_waiting_terms(&sums[i % IN_FLIGHT])
                best = self.certain_best_of_sums(&sums[i % IN_FLIGHT])
                if best < 0:
                    self.score(reader.read(start + i), scores)
                    best = argmax(scores, self.n_classes)
                out[i] = best if best >= 0 else fallback
                n_impossible += best < 0
        return n_impossible

    cdef int sum_words(self, const Pieces* words, Vocabulary vocabulary, Sums* sums) except -1 nogil:
        """Set `sums` to those of a document's words, with the last of its rare terms left waiting."""
        cdef Span[BLOCK + FUSED_BLOCK] missed
        cdef Py_ssize_t size, start = 0, n_missed = 0
        memset(sums.levels, 0, sizeof(sums.levels))
        memset(sums.gains, 0, sizeof(sums.gains))
        sums.n_words, sums.n_rare, sums.n_waiting = words.count, 0, 0
        while start < words.count:
            size = min(words.count - start, FUSED_BLOCK)
            n_missed += add_slots(
                use_avx2(), self._table, words.text, <const uint32_t*>(words.spans + start), size,
                <uint32_t*>(missed + n_missed), sums.levels,
            )
            start += size
            while n_missed >= (BLOCK if start < words.count else 1):
                size = min(n_missed, BLOCK)
                n_missed -= size
                self.prefetch_weights(sums)
                self.add_waiting_terms(sums)
                self.find_rare_terms(vocabulary, words.text, missed + n_missed, size, sums)
            if start % TERMS_BETWEEN_CHECKS == 0:
                with gil:
                    stop_if_interrupted()
        return 0

    cdef inline Py_ssize_t certain_best_of_sums(self, const Sums* sums) noexcept nogil:
        """Return the best class by the 16-bit scores, or -1 if its margin is within the error bound."""
        cdef Py_ssize_t c, best = -1
        cdef double score, highest = -INFINITY, second = -INFINITY
        for c in range(self.n_classes):
            score = self._bias[c] + self._step * sums.levels[c]
            score += sums.gains[c] + sums.n_rare * self._class_term[c]
            second = max(second, min(score, highest))
            best = c if score > highest else best
            highest = max(highest, score)
        return best if highest - second > self.error_bound(sums.n_words) else -1

    cdef inline int find_rare_terms(
        self, Vocabulary vocabulary, const uint8_t* text, const Span* spans, Py_ssize_t count, Sums* sums
    ) except -1 nogil:
        """Look up words that the table lacks, and make those in the vocabulary the waiting terms."""
        cdef int32_t* ids = sums.waiting
        cdef Py_ssize_t i, n_known = 0
        vocabulary.look_up(text, spans, count, False, ids)
        for i in range(count):
            ids[n_known] = ids[i]
            n_known += ids[i] >= 0
        for i in range(n_known):
            prefetch(&self._indptr[ids[i]])
            prefetch(&self._feature_term[ids[i]])
        sums.n_waiting = n_known
        sums.n_rare += n_known
        return 0

    cdef inline void prefetch_weights(self, const Sums* sums) noexcept nogil:
        """Start to load the waiting terms' weights into the CPU's cache."""
        cdef Py_ssize_t i
        for i in range(sums.n_waiting):
            prefetch(&self._classes[0] + self._indptr[sums.waiting[i]])
            prefetch(&self._seen[0] + self._indptr[sums.waiting[i]])

    cdef inline void add_waiting_terms(self, Sums* sums) noexcept nogil:
        """Add to a class's gain what each waiting term weighs above a term that the class never saw."""
        cdef Py_ssize_t i, id, pair
        cdef double feature_term
        for i in range(sums.n_waiting):
            id = sums.waiting[i]
            feature_term = self._feature_term[id]
            for pair in range(self._indptr[id], self._indptr[id + 1]):
                sums.gains[self._classes[pair]] += self._seen[pair] - (
                    self._class_term[self._classes[pair]] + feature_term
                )
        sums.n_waiting = 0

    cdef inline double error_bound(self, Py_ssize_t length) noexcept nogil:
        """Return a bound on how far the gap between two classes' scores is from their gap in float64.

        The document has `length` words. The scores leave out the lowest weight for each word in the table,
        and the feature term for each other known word, which are the same in every class.

        Levels. As in `NarrowScorer.error_bound`, a gap errs by under 2.1 steps for each word. Their sums are
        exact.

        float64. `score` rounds a term length + 2 times, in sums of at most `magnitude`. Here it is rounded at
        most length + 6 times, in sums of at most three times that. k roundings in each of two scores move
        their gap by k EPSILON of a sum, which makes 4 * length + 20, and 8 * (length + 8) has room to spare.
        """
        cdef double magnitude = length * self._largest_weight + self._largest_bias
        return self._step * length * LEVEL_ERROR + 8 * (length + 8) * DBL_EPSILON * magnitude

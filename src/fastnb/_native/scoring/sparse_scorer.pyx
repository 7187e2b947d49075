"""Linear scorers whose memory grows with the number of (class, feature) pairs that were seen.

Each class is scored as if it had seen none of the row's features, and then corrected for those it has. A
feature that many classes have seen keeps its corrections as a dense row, which adds faster than a list.

    score = bias + length * class term + sum of value * feature term + sum of value * correction

where length is the sum of the values, and a correction is the seen weight minus both terms, or 0 if unseen.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fastnb._native.rows cimport Row
from fastnb._native.scoring.scorers cimport LinearScorer, aligned_table
from fastnb._native.simd cimport add_rows, prefetch, use_avx2

import numpy as np


cdef extern from "scoring/long_rows.h" nogil:
    void add_long_rows "fnb_add_long_rows"(
        bint avx2, const double* table, int64_t width, const int32_t* ids, const double* values,
        int64_t count, double* out)

cdef enum:
    LONG_ROW = 2048  # classes from which `add_long_rows` is used; at 1,000 it is slower
    AHEAD = 6, PREFETCHED_PAIRS = 64  # how many features early to fetch pairs, and how much of each list


cdef inline void add_sums(const double* sums, Py_ssize_t size, double* scores) noexcept nogil:
    """Add `sums` to `scores`, item by item."""
    cdef Py_ssize_t c
    for c in range(size):
        scores[c] += sums[c]


cdef class SparseScorer(LinearScorer):
    """A linear scorer that starts from the weights of unseen pairs, and corrects them for the seen ones.

    The class and feature terms must be finite, or a correction would be infinity minus infinity.
    """

    cdef void add_corrections(self, Py_ssize_t feature, double value, double* sums) noexcept nogil:
        """Add value * correction to the sum of each class that has seen the feature."""
        cdef double feature_term = self._feature_term[feature]
        cdef Py_ssize_t c, pair
        for pair in range(self._indptr[feature], self._indptr[feature + 1]):
            c = self._classes[pair]
            sums[c] += value * (self._seen[pair] - (self._class_term[c] + feature_term))

    cdef void split_block(self, const Row* row, Py_ssize_t start, Block* block) noexcept nogil:
        """Divide up to BLOCK entries of a row into the features that many classes have seen, and the rest."""
        cdef Py_ssize_t i, size = 0, n_rare = 0, stop = min(start + BLOCK, row.size)
        cdef int32_t feature
        cdef bint is_common
        for i in range(start, stop):
            prefetch(&self._indptr[row.ids[i]])
            prefetch(&self._feature_term[row.ids[i]])
        for i in range(start, stop):
            feature = row.ids[i]
            is_common = self.is_common(feature)
            block.length += row.values[i]
            block.shared += row.values[i] * self._feature_term[feature]
            block.ids[size] = block.rare_ids[n_rare] = feature
            block.values[size] = block.rare_values[n_rare] = row.values[i]
            n_rare += not is_common
            size += is_common
        block.size, block.n_rare = size, n_rare

    cdef void prefetch_pairs(self, Py_ssize_t feature) noexcept nogil:
        """Start to load the feature's classes and weights into the CPU's cache."""
        cdef Py_ssize_t pair = self._indptr[feature]
        cdef Py_ssize_t stop = min(self._indptr[feature + 1], pair + PREFETCHED_PAIRS)
        while pair < stop:
            prefetch(&self._seen[pair])
            prefetch(&self._classes[pair])
            pair += 8

    cdef void add_rare(self, const Block* block, double* scores) noexcept nogil:
        """Add the corrections of the block's rare features, which few classes have seen, to the scores."""
        cdef Py_ssize_t i
        for i in range(block.n_rare + AHEAD):
            if i < block.n_rare:
                SparseScorer.prefetch_pairs(self, block.rare_ids[i])
            if i >= AHEAD:
                SparseScorer.add_corrections(
                    self, block.rare_ids[i - AHEAD], block.rare_values[i - AHEAD], scores
                )

    cdef void add_common(self, const Block* block, double* scores) noexcept nogil:
        """Add the corrections of the block's common features, which many classes have seen, to the scores."""
        cdef double* sums = scores + self.width
        cdef Py_ssize_t i
        memset(sums, 0, self.n_classes * sizeof(double))
        for i in range(block.size):
            self.add_corrections(block.ids[i], block.values[i], sums)
        add_sums(sums, self.n_classes, scores)

    cdef void add_unseen(self, const Block* block, double* scores) noexcept nogil:
        """Add the bias, and the score that each class would give if it had seen none of the row's features.
        """
        cdef double length = block.length, shared = block.shared
        cdef const double* class_term = &self._class_term[0]
        cdef const double* bias = &self._bias[0]
        cdef Py_ssize_t c
        for c in range(self.n_classes):
            scores[c] = scores[c] + (length * class_term[c] + shared) + bias[c]

    cdef void score(self, const Row* row, double* scores) noexcept nogil:
        """Write bias + sum of value * weight for each class to `scores`."""
        cdef Py_ssize_t number
        cdef Block block
        block.length = block.shared = 0
        memset(scores, 0, self.width * sizeof(double))
        for number in range((row.size + BLOCK - 1) // BLOCK):
            self.split_block(row, number * BLOCK, &block)
            self.add_rare(&block, scores)
            if block.size:
                self.add_common(&block, scores)
        self.add_unseen(&block, scores)


cdef class WideSparseScorer(SparseScorer):
    """A sparse scorer that holds the corrections of common features as dense float64 rows.

    Its scores equal those of `SparseScorer` bit for bit.
    """

    cdef double[:, ::1] _table
    cdef const int32_t[::1] _places  # of the common features in the table

    def __init__(self, weights, bias):
        super().__init__(weights, bias)
        cdef const Py_ssize_t[::1] common = np.flatnonzero(
            np.diff(weights.pairs.indptr) * CLASSES_PER_PAIR >= self.n_classes
        )
        cdef Py_ssize_t place
        places = np.zeros(self.n_features, np.int32)
        places[common.base] = np.arange(common.shape[0])
        self._places = places
        self._table = aligned_table(common.shape[0], self.width, np.dtype(np.float64))
        with nogil:
            for place in range(common.shape[0]):
                memset(&self._table[place, 0], 0, self.width * sizeof(double))
                self.add_corrections(common[place], 1, &self._table[place, 0])

    cdef void add_common(self, const Block* block, double* scores) noexcept nogil:
        """Add the dense rows of corrections of the block's common features to the scores."""
        cdef const double* table = &self._table[0, 0]
        cdef int32_t[BLOCK] places
        cdef Py_ssize_t i
        for i in range(block.size):
            places[i] = self._places[block.ids[i]]
        if self.width >= LONG_ROW:
            add_long_rows(use_avx2(), table, self.width, places, block.values, block.size, scores)
        else:
            add_rows(use_avx2(), table, self.width, places, block.values, block.size, scores + self.width)
            add_sums(scores + self.width, self.n_classes, scores)

from libc.stdint cimport int32_t

from fastnb._native.rows cimport Row
from fastnb._native.scoring.scorers cimport LinearScorer

cdef enum:
    BLOCK = 128  # values of a row that are split and summed at a time
    CLASSES_PER_PAIR = 8  # a feature with at least one class in this many is common


# Part of a row, split into common and rare features, and the sums over the row so far.
cdef struct Block:
    int32_t[BLOCK] ids, rare_ids
    double[BLOCK] values, rare_values
    Py_ssize_t size, n_rare
    double length, shared


cdef class SparseScorer(LinearScorer):
    cdef inline bint is_common(self, Py_ssize_t feature) noexcept nogil:
        return (self._indptr[feature + 1] - self._indptr[feature]) * CLASSES_PER_PAIR >= self.n_classes

    cdef void add_corrections(self, Py_ssize_t feature, double value, double* sums) noexcept nogil
    cdef void split_block(self, const Row* row, Py_ssize_t start, Block* block) noexcept nogil
    cdef void prefetch_pairs(self, Py_ssize_t feature) noexcept nogil
    cdef void add_rare(self, const Block* block, double* scores) noexcept nogil
    cdef void add_common(self, const Block* block, double* scores) noexcept nogil
    cdef void add_unseen(self, const Block* block, double* scores) noexcept nogil

"""Scores rows with the default model's weights, and fits its SVM by dual coordinate descent.

Both need two sums over a row's terms for each class, so they share one layout of the cells. The descent is
that of Hsieh et al. (2008) for the squared hinge. For one class, with y = +1 on its rows and -1 on the
others, the weights minimise

    sum over terms of weight^2 / (2 scale) + bias^2 / (2 bias scale) + sum over rows of C max(0, 1 - y m)^2

where the margin m = bias + sum of value x weight. Each row has a dual variable a >= 0, and weight = scale x
the sum over rows of a y value. Along one row's variable the dual is a parabola with

    slope = y m - 1 + a / (2 C)        curvature = bias scale + sum of scale x value^2 + 1 / (2 C)

so a step sets a to max(a - slope / curvature, 0). After it the slope is 0, which gives a = 2 C (1 - y m). So
the last step of a row can be worked out from the weights, and taken back.

The classes do not depend on each other. Threads take different classes, and any split gives the same bits.
"""

cimport cython
from libc.math cimport lrintf
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free

from fastnb._native.memory cimport Buffer, reserve
from fastnb._native.nbsvm.cells cimport WEIGHT_UNITS, Cell, as_cells
from fastnb._native.rows cimport Row
from fastnb._native.scoring.scorers cimport Scorer, aligned_table
from fastnb._native.simd cimport prefetch, use_avx2

import numpy as np


cdef extern from "nbsvm/lanes.h" nogil:
    ctypedef struct Use "fnb_use":
        uint32_t start
        float value

    void sum_blocks "fnb_sum_blocks"(
        bint squares, const float* cells, int64_t n_blocks, const Use* uses, int64_t n_uses, float* sums)
    void step_block "fnb_step_block"(float* cells, const Use* uses, int64_t n_uses, const float* steps)


cdef extern from "nbsvm/score_sums.h" nogil:
    void sum_rows "fnb_sum_rows"(
        bint avx2, const float* cells, int64_t n_blocks, const Use* uses, int64_t n_uses, float* sums)


cdef enum:
    MAX_LOSS = 4  # that a step which is taken back is assumed to have started from
    TERMS_AT_ONCE = 512  # that the scorer lists on its stack
    BLOCKS_AT_ONCE = 32


# 32 consecutive terms. These stay in the cache, where an address for each term would not.
cdef struct TermGroup:
    uint32_t is_full  # a bit for each term, set if it has a full row
    uint32_t n_full_before


# A cell of a term that only some classes have. `lane` is its first sum's place in the blocks' layout.
cdef struct ListedCell:
    int32_t lane
    float first, second


ctypedef fused value_t:
    float
    double


cdef inline Py_ssize_t lane_of(Py_ssize_t label) noexcept nogil:
    return label // 4 * 8 + label % 4


cdef inline uint32_t has_full_row(const TermGroup* groups, size_t term) noexcept nogil:
    return groups[term >> 5].is_full >> (term & 31) & 1


cdef inline uint32_t count_full_before(const TermGroup* groups, size_t term) noexcept nogil:
    """Return how many of the terms before this one have a full row."""
    cdef uint32_t bits = groups[term >> 5].is_full & (<uint32_t>1 << (term & 31)) - 1U
    bits -= bits >> 1 & 0x55555555U
    bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U)
    bits = (bits + (bits >> 4) & 0x0F0F0F0FU) * 0x01010101U  # the top byte is the number of set bits
    return groups[term >> 5].n_full_before + (bits >> 24)


@cython.final
cdef class PackedCells:
    """Two numbers for each cell of classes `first_class` to `stop_class`, laid out for summing.

    A term that has a cell for every class lies in blocks of four classes, as all do with at most four.
    """

    cdef object _owners
    cdef TermGroup* groups
    cdef uint32_t* starts  # of the listed cells of each term that has no full row, and their end
    cdef float* blocks
    cdef ListedCell* listed
    cdef Py_ssize_t n_terms, n_blocks, first_class, n_own

    def __init__(
        self, const int64_t[::1] indptr, const int32_t[:] labels, const float[::1] first,
        const float[::1] second, Py_ssize_t n_classes, Py_ssize_t first_class, Py_ssize_t stop_class,
    ):
        cdef Py_ssize_t term, i, label, n_full = 0, n_listed = 0, n_own = stop_class - first_class
        cdef Py_ssize_t n_blocks = (n_own + 3) // 4, n_terms = indptr.shape[0] - 1
        cdef float* row
        if not labels.shape[0] == first.shape[0] == second.shape[0] == indptr[n_terms] or n_own < 1:
            raise ValueError("There must be two numbers for each cell, and at least one class.")
        with nogil:
            for term in range(n_terms):
                i = indptr[term + 1] - indptr[term]
                n_full += (i == n_classes) | (n_classes <= 4)
                n_listed += i * ((i != n_classes) & (n_classes > 4))
        if max(n_full * n_blocks, n_listed) >= 2**32 - 8:
            raise ValueError("The model has too many cells to score.")
        cdef float[:, ::1] blocks = aligned_table(n_full * n_blocks + 1, 8, np.dtype(np.float32))
        cdef uint32_t[:, ::1] groups = np.zeros((n_terms // 32 + 1, 2), np.uint32)
        cdef uint32_t[::1] starts = np.zeros(n_terms - n_full + 1, np.uint32)
        cdef int32_t[:, ::1] listed = np.empty((n_listed + 1, 3), np.int32)
        self._owners = blocks, groups, starts, listed
        self.blocks, self.groups, self.starts = &blocks[0, 0], <TermGroup*>&groups[0, 0], &starts[0]
        self.listed = <ListedCell*>&listed[0, 0]
        self.n_terms, self.n_blocks, self.first_class, self.n_own = n_terms, n_blocks, first_class, n_own
        n_full = n_listed = 0
        with nogil:
            for term in range(n_terms):
                if term % 32 == 0:
                    self.groups[term // 32].n_full_before = <uint32_t>n_full
                if indptr[term + 1] - indptr[term] == n_classes or n_classes <= 4:
                    self.groups[term // 32].is_full |= <uint32_t>1 << term % 32
                    row = self.blocks + 8 * n_blocks * n_full
                    n_full += 1
                    for i in range(8 * n_blocks):
                        row[i] = 0
                    for i in range(indptr[term], indptr[term + 1]):
                        label = labels[i] - first_class
                        if 0 <= label < n_own:
                            row[lane_of(label)], row[lane_of(label) + 4] = first[i], second[i]
                    continue
                for i in range(indptr[term], indptr[term + 1]):
                    label = labels[i] - first_class
                    self.listed[n_listed] = ListedCell(<int32_t>lane_of(label), first[i], second[i])
                    n_listed += (<size_t>label < <size_t>n_own) & ((first[i] != 0) | (second[i] != 0))
                self.starts[term - n_full + 1] = <uint32_t>n_listed


cdef inline Py_ssize_t sort_uses(
    PackedCells cells, const int32_t* ids, const value_t* values, Py_ssize_t size, Use* full, Use* listed,
    int32_t* listed_sizes, Py_ssize_t* n_listed,
) noexcept nogil:
    """Part a row's terms into those with full rows, whose number is returned, and those with listed cells."""
    cdef const TermGroup* groups = cells.groups
    cdef const uint32_t* starts = cells.starts
    cdef Py_ssize_t i, n_full = 0, n_other = 0, n_blocks = cells.n_blocks
    cdef uint32_t term, rank, start, n_cells
    cdef float value
    for i in range(size):
        term, value = ids[i], <float>values[i]
        rank = count_full_before(groups, term)
        full[n_full], listed[i - n_full] = Use(<uint32_t>(rank * n_blocks), value), Use(term - rank, value)
        n_full += has_full_row(groups, term)
    for i in range(size - n_full):
        prefetch(starts + listed[i].start)
    for i in range(size - n_full):
        start = starts[listed[i].start]
        n_cells = starts[listed[i].start + 1] - start
        prefetch(cells.listed + start)
        prefetch(cells.listed + start + n_cells)
        listed[n_other], listed_sizes[n_other] = Use(start, listed[i].value), n_cells
        n_other += n_cells > 0
    n_listed[0] = n_other
    return n_full


cdef inline void add_listed_cells(
    const ListedCell* cells, const Use* uses, const int32_t* sizes, Py_ssize_t n_uses, float* sums
) noexcept nogil:
    """Add value x first and value x second of each use's cells to their lanes of `sums`."""
    cdef Py_ssize_t i, j
    cdef ListedCell cell
    cdef Use use
    for i in range(n_uses):
        use = uses[i]
        for j in range(sizes[i]):
            cell = cells[use.start + j]
            sums[cell.lane] += use.value * cell.first
            sums[cell.lane + 4] += use.value * cell.second


@cython.final
cdef class NbsvmScorer(Scorer):
    """score = offset + sum of value x SVM weight + (sum of value x Naive Bayes weight) / sum of values.

    A row with no terms gets `empty_scores`.
    """

    cdef PackedCells _cells
    cdef const double[::1] _offsets, _empty_scores
    cdef double _factor

    def __init__(self, PackedCells cells not None, offsets, empty_scores, double factor):
        """Both sums are multiplied by `factor`."""
        super().__init__(cells.n_own, cells.n_terms)
        if not len(offsets) == len(empty_scores) == cells.n_own:
            raise ValueError("There must be an offset for each class.")
        self._cells, self._offsets, self._empty_scores, self._factor = cells, offsets, empty_scores, factor

    cdef void score(self, const Row* row, double* scores) noexcept nogil:
        cdef Use[TERMS_AT_ONCE + 1] full, listed
        cdef int32_t[TERMS_AT_ONCE + 1] listed_sizes
        cdef float[8 * BLOCKS_AT_ONCE] part
        cdef float* sums = <float*>(scores + self.width)  # two floats for each class
        cdef Py_ssize_t i, block, n_blocks, n_full, n_listed, start = 0
        cdef double total = 0
        if row.size == 0:
            for i in range(self.n_classes):
                scores[i] = self._empty_scores[i]
            return
        for i in range(2 * self.width):
            sums[i] = 0
        while start < row.size:
            n_full = sort_uses(
                self._cells, row.ids + start, row.values + start, min(row.size - start, TERMS_AT_ONCE),
                full, listed, listed_sizes, &n_listed,
            )
            block = 0
            while block < self._cells.n_blocks:
                n_blocks = min(self._cells.n_blocks - block, BLOCKS_AT_ONCE)
                sum_rows(use_avx2(), self._cells.blocks + 8 * block, n_blocks, full, n_full, part)
                if block == 0:  # by now the listed cells have reached the cache
                    add_listed_cells(self._cells.listed, listed, listed_sizes, n_listed, sums)
                for i in range(8 * n_blocks):
                    sums[8 * block + i] += part[i]
                block += n_blocks
            start += TERMS_AT_ONCE
        for i in range(row.size):
            total += row.values[i]
        for i in range(self.n_classes):
            scores[i] = self._offsets[i] + self._factor * (sums[lane_of(i)] + sums[lane_of(i) + 4] / total)


@cython.final
cdef class NbsvmDescent:
    """Fits the weights of some classes. A cell's first number is its weight, and its second its scale."""

    cdef PackedCells _cells
    cdef const int64_t[::1] _label_indptr
    cdef const int32_t[::1] _labels
    cdef const double[::1] _costs
    cdef float[:, ::1] _duals
    cdef float[::1] _bias, _sums, _steps, _signs
    cdef float _bias_scale
    cdef Buffer _full, _listed, _listed_sizes, _flat

    def __init__(self, PackedCells cells not None, label_indptr, labels, costs, bias, float bias_scale):
        """Row r has the classes `labels[label_indptr[r]:label_indptr[r + 1]]`, and the C `costs[r]`."""
        if len(label_indptr) != len(costs) + 1 or len(bias) != cells.n_own:
            raise ValueError("There must be a cost for each row, and a bias for each class.")
        self._cells, self._label_indptr, self._labels, self._costs = cells, label_indptr, labels, costs
        self._duals = np.zeros((len(costs), cells.n_own), np.float32)
        self._bias, self._bias_scale = np.array(bias, np.float32), bias_scale
        self._sums, self._steps, self._signs = np.zeros((3, 8 * cells.n_blocks), np.float32)

    def __dealloc__(self):
        free(self._full.data)
        free(self._listed.data)
        free(self._listed_sizes.data)
        free(self._flat.data)

    @property
    def bias(self):
        return np.array(self._bias, np.float64)

    def visit(self, rows, Py_ssize_t first_row, const int64_t[::1] order, float step_size):
        """Take a step for these rows of a CSR matrix, whose row 0 is `first_row` of the whole problem.

        A `step_size` of 1 goes to the dual's minimum. One of 0 takes the row's last step back.
        """
        cdef const int64_t[::1] indptr = rows.indptr
        cdef const int32_t[::1] ids = rows.indices
        cdef const float[::1] values = rows.values
        cdef Py_ssize_t i, row, size
        if rows.n_columns != self._cells.n_terms or first_row + rows.n_rows > self._costs.shape[0]:
            raise ValueError("The rows do not fit the problem.")
        with nogil:
            for i in range(order.shape[0]):
                row = order[i]
                size = indptr[row + 1] - indptr[row]
                if size:
                    self.visit_row(first_row + row, &ids[indptr[row]], &values[indptr[row]], size, step_size)

    cdef int visit_row(
        self, Py_ssize_t number, const int32_t* ids, const float* values, Py_ssize_t size, float step_size
    ) except -1 nogil:
        cdef Use* full = <Use*>reserve(&self._full, (size + 1) * sizeof(Use))
        cdef Use* listed = <Use*>reserve(&self._listed, (size + 1) * sizeof(Use))
        cdef int32_t* listed_sizes = <int32_t*>reserve(&self._listed_sizes, (size + 1) * sizeof(int32_t))
        cdef float* sums = &self._sums[0]
        cdef float* steps = &self._steps[0]
        cdef ListedCell* cell
        cdef Py_ssize_t i, j, n_listed, n_flat = 0
        cdef Py_ssize_t n_full = sort_uses(
            self._cells, ids, values, size, full, listed, listed_sizes, &n_listed
        )
        cdef Py_ssize_t last_byte = 32 * min(self._cells.n_blocks, 6) - 1
        cdef const char* row
        for i in range(n_full):
            row = <const char*>(self._cells.blocks + 8 * <size_t>full[i].start)
            prefetch(row)
            prefetch(row + last_byte // 2)
            prefetch(row + last_byte)
        for i in range(n_listed):
            n_flat += listed_sizes[i]
        # The listed cells go into one flat list, four at a time, so that no loop has an unforeseeable length.
        cdef Use* flat = <Use*>reserve(&self._flat, (n_flat + 4) * sizeof(Use))
        n_flat = 0
        for i in range(n_listed):
            for j in range(4):
                flat[n_flat + j] = Use(<uint32_t>(listed[i].start + j), listed[i].value)
            for j in range(4, listed_sizes[i]):
                flat[n_flat + j] = Use(<uint32_t>(listed[i].start + j), listed[i].value)
            n_flat += listed_sizes[i]
        sum_blocks(True, self._cells.blocks, self._cells.n_blocks, full, n_full, sums)
        for i in range(n_flat):
            cell = self._cells.listed + flat[i].start
            sums[cell.lane] += flat[i].value * cell.first
            sums[cell.lane + 4] += flat[i].value * flat[i].value * cell.second
        if not self.move_duals(number, step_size):
            return 0
        for i in range(self._cells.n_blocks):
            if steps[8 * i] != 0 or steps[8 * i + 1] != 0 or steps[8 * i + 2] != 0 or steps[8 * i + 3] != 0:
                step_block(self._cells.blocks + 8 * i, full, n_full, steps + 8 * i)
        for i in range(n_flat):
            cell = self._cells.listed + flat[i].start
            cell.first += steps[cell.lane] * flat[i].value * cell.second
        return 0

    cdef bint move_duals(self, Py_ssize_t number, float step_size) noexcept nogil:
        """Move the row's dual variables and the bias, and set each class's step. Return whether any moved."""
        cdef Py_ssize_t i, label, lane, n_own = self._cells.n_own
        cdef float sign, dual, moved, loss, curvature, ridge = <float>(0.5 / self._costs[number])
        cdef bint has_moved = False
        for label in range(n_own):
            self._signs[label] = -1
        for i in range(self._label_indptr[number], self._label_indptr[number + 1]):
            label = self._labels[i] - self._cells.first_class
            if 0 <= label < n_own:
                self._signs[label] = 1
        for label in range(n_own):
            lane, sign, dual = lane_of(label), self._signs[label], self._duals[number, label]
            loss = 1 - sign * (self._sums[lane] + self._bias[label])
            curvature = self._sums[lane + 4] + self._bias_scale + ridge
            if step_size == 0:  # later steps may have raised the loss, and a large C would magnify that
                dual, moved = min(max(loss, 0) / ridge, MAX_LOSS / curvature), 0
            else:
                moved = (loss - ridge * dual) / curvature
                moved = dual + step_size * (max(dual + moved, 0) - dual)
            self._duals[number, label], self._steps[lane] = moved, (moved - dual) * sign
            self._bias[label] += self._bias_scale * self._steps[lane]
            has_moved |= moved != dual
        return has_moved

    def write_weights(self, const int64_t[::1] indptr, cells, const float[::1] scales):
        """Write these classes' weights into the table's cells. One that may not move gets a weight of 0."""
        cdef Cell* items = <Cell*>as_cells(cells)
        cdef Py_ssize_t term, i, label, n_left, n_full = 0
        cdef const ListedCell* listed = self._cells.listed
        cdef const uint32_t* starts = self._cells.starts
        cdef const float* row = NULL
        cdef bint is_full
        cdef float weight
        if indptr.shape[0] - 1 != self._cells.n_terms or scales.shape[0] != len(cells):
            raise ValueError("The table is not the one that was packed.")
        with nogil:
            for term in range(self._cells.n_terms):
                is_full, n_left = has_full_row(self._cells.groups, term), 0
                if is_full:
                    row = self._cells.blocks + 8 * self._cells.n_blocks * n_full
                    n_full += 1
                else:
                    listed = self._cells.listed + starts[term - n_full]
                    n_left = starts[term - n_full + 1] - starts[term - n_full]
                for i in range(indptr[term], indptr[term + 1]):
                    label = items[i].label - self._cells.first_class
                    if not 0 <= label < self._cells.n_own:
                        continue
                    weight = 0
                    if is_full:
                        weight = row[lane_of(label)]
                    elif n_left and listed.lane == lane_of(label):
                        weight, listed, n_left = listed.first, listed + 1, n_left - 1
                    weight = min(max(weight, -1000), 1000) if weight == weight and scales[i] != 0 else 0
                    items[i].weight = <int32_t>lrintf(weight * WEIGHT_UNITS)

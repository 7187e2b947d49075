"""Dual coordinate descent for one-against-the-rest squared hinge (Hsieh et al. 2008), on sparse weights.

For one class, with y = +1 on its rows and -1 on the others, the weights minimise

    sum over terms of weight^2 / (2 scale)  +  bias^2 / 2  +  sum over rows of cost * max(0, 1 - y margin)^2

where margin = bias + sum of value * weight. That is an SVM on values multiplied by sqrt(scale). Each row has
a dual variable a >= 0, and weight = scale * sum over rows of a y value. Along one row's variable the dual is
a parabola with

    slope = y margin - 1 + a / (2 cost)        curvature = 1 + sum of scale * value^2 + 1 / (2 cost)

so a step sets a to max(a - slope / curvature, 0). It moves nothing where a = 0 and y margin >= 1, which is so
for most classes: the others are the row's active classes.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from fastnb._native.simd cimport prefetch

import numpy as np


cdef extern from * nogil:
    """
    /* Cython cannot say that arrays do not overlap, and the compiler would test for it at each call. */
    static inline void add_scaled(float *__restrict sums, float value, const float *__restrict terms,
                                  int64_t n) {
        for (int64_t i = 0; i < n; i++) sums[i] += value * terms[i];
    }
    static inline void add_products(float *__restrict sums, float value, const float *__restrict left,
                                    const float *__restrict right, int64_t n) {
        for (int64_t i = 0; i < n; i++) sums[i] += left[i] * value * right[i];
    }
    """
    void add_scaled(float* sums, float value, const float* terms, int64_t n)
    void add_products(float* sums, float value, const float* left, const float* right, int64_t n)

cdef enum:
    AHEAD = 16  # entries between the fetch of a term's cells and their use
    MOST_BISECTIONS = 12
    LARGE_LOSS = 4


# A term's value in a row. Its pairs start at `start`, and its cells at twice that: weights, and then scales.
cdef struct Entry:
    int32_t start
    int32_t size  # the number of its pairs; for a lone pair, its class instead
    float value

ENTRY = np.dtype([("start", np.int32), ("size", np.int32), ("value", np.float32)])


# A row's entries are grouped by kind, so that the CPU can foresee the loops: those with a pair for every
# class end at `full`, those with a lone pair at `lone`, and those with a list of pairs at `listed`.
cdef struct Row:
    const Entry* entries
    Py_ssize_t full, lone, listed


def grouped_entries(rows, const int64_t[::1] pair_indptr, const int32_t[::1] classes, Py_ssize_t n_classes):
    """From CSR rows: their entries, and for each row where its entries start and where each kind ends."""
    cdef const int64_t[::1] indptr = rows.indptr
    cdef const int32_t[::1] ids = rows.indices
    cdef const float[::1] values = rows.values
    cdef Entry[::1] entries = np.empty(ids.shape[0] + 1, ENTRY)
    cdef Entry[:, ::1] groups = np.empty((3, np.diff(indptr).max(initial=0) + 1), ENTRY)
    cdef int64_t[:, ::1] bounds = np.empty((indptr.shape[0] - 1, 4), np.int64)
    cdef Py_ssize_t row, i, kind, start, size, total = 0
    cdef Py_ssize_t[3] sizes
    with nogil:
        for row in range(bounds.shape[0]):
            sizes[0] = sizes[1] = sizes[2] = 0
            for i in range(indptr[row], indptr[row + 1]):
                prefetch(&pair_indptr[ids[min(i + AHEAD, ids.shape[0] - 1)]])
                start = pair_indptr[ids[i]]
                size = pair_indptr[ids[i] + 1] - start
                kind = (size != n_classes) * (1 + (size != 1))
                groups[kind, sizes[kind]] = Entry(<int32_t>start, <int32_t>size, values[i])
                sizes[kind] += size > 0
            for i in range(sizes[1]):
                groups[1, i].size = classes[groups[1, i].start]
            bounds[row, 0] = total
            for kind in range(3):
                memcpy(&entries[total], &groups[kind, 0], sizes[kind] * sizeof(Entry))
                total += sizes[kind]
                bounds[row, kind + 1] = total
    return entries.base, bounds.base


@cython.final
cdef class Descent:
    """A row holds at most `n_slots` duals. If more classes want one, the most mistaken get them."""

    cdef const Entry[::1] _entries
    cdef const int64_t[:, ::1] _bounds
    cdef const int64_t[::1] _pair_indptr, _label_indptr
    cdef const int32_t[::1] _labels, _classes
    cdef const double[::1] _costs
    cdef float[::1] _cells, _bias
    cdef float[::1] _margins, _signs, _duals, _curvatures, _steps, _losses  # of the current row, by class
    cdef int32_t[::1] _n_held
    cdef int32_t[:, ::1] _held_classes
    cdef float[:, ::1] _held_duals
    cdef Py_ssize_t _n_classes

    def __init__(self, rows, targets, pairs, const float[::1] scales, costs, Py_ssize_t n_slots):
        cdef Py_ssize_t term, pair
        self._entries, self._bounds = rows
        self._label_indptr, self._labels, self._n_classes = targets
        self._pair_indptr, self._classes, self._costs = pairs.indptr, pairs.classes, costs
        self._cells = np.zeros(2 * scales.shape[0], np.float32)
        with nogil:
            for term in range(self._pair_indptr.shape[0] - 1):
                for pair in range(self._pair_indptr[term], self._pair_indptr[term + 1]):
                    self._cells[pair + self._pair_indptr[term + 1]] = scales[pair]
        self._bias, self._margins, self._duals, self._curvatures, self._steps, self._losses = np.zeros(
            (6, self._n_classes), np.float32
        )
        self._signs = np.full(self._n_classes, -1, np.float32)
        self._n_held = np.zeros(len(costs), np.int32)
        self._held_classes = np.empty((len(costs), n_slots), np.int32)
        self._held_duals = np.empty((len(costs), n_slots), np.float32)

    def weights(self):
        """Of each pair."""
        cdef float[::1] weights = np.empty(self._classes.shape[0], np.float32)
        cdef Py_ssize_t term, pair
        with nogil:
            for term in range(self._pair_indptr.shape[0] - 1):
                for pair in range(self._pair_indptr[term], self._pair_indptr[term + 1]):
                    weights[pair] = self._cells[pair + self._pair_indptr[term]]
        return weights.base

    def visit(self, const int64_t[::1] numbers):
        """Take a step for each of these rows, in order."""
        cdef Py_ssize_t i, number
        cdef Row row
        with nogil:
            for i in range(numbers.shape[0]):
                number, row = numbers[i], self.row(numbers[i])
                self.set_signs(number, 1)
                if self._n_classes == 2:  # a constant lets the compiler unroll the loops
                    self.step(number, row, 2)
                else:
                    self.step(number, row, self._n_classes)
                self.set_signs(number, -1)

    def margins(self, const int64_t[::1] numbers):
        """Of these rows, as rows x classes."""
        cdef float[:, ::1] margins = np.empty((numbers.shape[0], self._n_classes), np.float32)
        cdef Py_ssize_t i
        with nogil:
            for i in range(numbers.shape[0]):
                self.find_margins(self.row(numbers[i]), self._n_classes)
                margins[i, :] = self._margins
        return margins.base

    @property
    def bias(self):
        return np.array(self._bias, np.float64)

    cdef inline Row row(self, Py_ssize_t number) noexcept nogil:
        cdef const int64_t* ends = &self._bounds[number, 0]
        return Row(&self._entries[ends[0]], ends[1] - ends[0], ends[2] - ends[0], ends[3] - ends[0])

    cdef inline void step(self, Py_ssize_t number, Row row, Py_ssize_t n_classes) noexcept nogil:
        self.find_margins(row, n_classes)
        cdef const int32_t* active = &self._held_classes[number, 0]
        cdef Py_ssize_t n_active = self.choose_active(number)
        if n_active:
            self.find_curvatures(row, active, n_active, n_classes)
            self.move_duals(number, n_active)
            self.move_weights(row, active, n_active, n_classes)
            self.hold_duals(number, n_active)

    cdef inline void set_signs(self, Py_ssize_t number, float sign) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self._label_indptr[number], self._label_indptr[number + 1]):
            self._signs[self._labels[i]] = sign

    cdef inline float* cells_of(self, Entry entry) noexcept nogil:
        return &self._cells[2 * <Py_ssize_t>entry.start]

    cdef inline float* cells_fetching(self, Row row, Py_ssize_t i) noexcept nogil:
        """The cells of entry `i`. Those of a later entry are fetched meanwhile."""
        cdef Entry later = row.entries[min(i + AHEAD, row.listed - 1)]
        prefetch(self.cells_of(later))
        if i + AHEAD >= row.lone:
            prefetch(&self._classes[later.start])
        elif i + AHEAD < row.full and later.size > 8:
            prefetch(self.cells_of(later) + 16)
            prefetch(self.cells_of(later) + 32)
        return self.cells_of(row.entries[i])

    cdef inline void find_margins(self, Row row, Py_ssize_t n_classes) noexcept nogil:
        """Also starts the curvatures, with the entries that are not full."""
        cdef float* margins = &self._margins[0]
        cdef float* curvatures = &self._curvatures[0]
        cdef Py_ssize_t i, k, c
        cdef const float* cells
        cdef Entry entry
        for c in range(n_classes):
            margins[c], curvatures[c] = self._bias[c], 1
        for i in range(row.full):
            add_scaled(margins, row.entries[i].value, self.cells_fetching(row, i), n_classes)
        for i in range(row.full, row.lone):
            entry, cells = row.entries[i], self.cells_fetching(row, i)
            margins[entry.size] += entry.value * cells[0]
            curvatures[entry.size] += entry.value * entry.value * cells[1]
        for i in range(row.lone, row.listed):
            entry, cells = row.entries[i], self.cells_fetching(row, i)
            for k in range(entry.size):
                c = self._classes[entry.start + k]
                margins[c] += entry.value * cells[k]
                curvatures[c] += entry.value * entry.value * cells[entry.size + k]

    cdef Py_ssize_t choose_active(self, Py_ssize_t number) noexcept nogil:
        """List the active classes in the row's slots, after those that hold a dual. Returns their number."""
        cdef int32_t* active = &self._held_classes[number, 0]
        cdef Py_ssize_t i, c, size = self._n_held[number], n_classes = self._n_classes
        cdef Py_ssize_t n_free = self._held_classes.shape[1] - size
        cdef float* losses = &self._losses[0]
        cdef float least = 0
        find_losses(losses, &self._signs[0], &self._margins[0], n_classes)
        for i in range(size):
            self._duals[active[i]], losses[active[i]] = self._held_duals[number, i], 0
        if n_free < n_classes - size:
            least = least_loss(losses, n_classes, n_free)
            for i in range(self._label_indptr[number], self._label_indptr[number + 1]):
                c = self._labels[i]
                if losses[c] > 0 and n_free:  # a tie must not crowd out the row's own classes
                    active[size], losses[c] = <int32_t>c, 0
                    size, n_free = size + 1, n_free - 1
        for c in range(n_classes):
            if losses[c] > least and n_free:
                active[size] = <int32_t>c
                size, n_free = size + 1, n_free - 1
        return size

    cdef inline void find_curvatures(
        self, Row row, const int32_t* active, Py_ssize_t n_active, Py_ssize_t n_classes
    ) noexcept nogil:
        cdef float* curvatures = &self._curvatures[0]
        cdef Py_ssize_t i, k
        cdef const float* scales
        cdef float square
        for i in range(row.full):
            scales = self.cells_of(row.entries[i]) + n_classes
            square = row.entries[i].value * row.entries[i].value
            if are_many(n_active, n_classes):
                add_scaled(curvatures, square, scales, n_classes)
            else:
                for k in range(n_active):
                    curvatures[active[k]] += square * scales[active[k]]

    cdef void move_duals(self, Py_ssize_t number, Py_ssize_t n_active) noexcept nogil:
        cdef float dual, slope, ridge = <float>(0.5 / self._costs[number])
        cdef Py_ssize_t k, c
        for k in range(n_active):
            c = self._held_classes[number, k]
            slope = self._signs[c] * self._margins[c] - 1 + ridge * self._duals[c]
            dual = max(self._duals[c] - slope / (self._curvatures[c] + ridge), 0)
            self._steps[c], self._duals[c] = (dual - self._duals[c]) * self._signs[c], dual
            self._bias[c] += self._steps[c]

    cdef inline void move_weights(
        self, Row row, const int32_t* active, Py_ssize_t n_active, Py_ssize_t n_classes
    ) noexcept nogil:
        cdef const float* steps = &self._steps[0]
        cdef Py_ssize_t i, k, c
        cdef float* cells
        cdef Entry entry
        for i in range(row.full):
            entry, cells = row.entries[i], self.cells_of(row.entries[i])
            if are_many(n_active, n_classes):
                add_products(cells, entry.value, steps, cells + n_classes, n_classes)
            else:
                for k in range(n_active):
                    c = active[k]
                    cells[c] += steps[c] * entry.value * cells[n_classes + c]
        for i in range(row.full, row.lone):
            entry, cells = row.entries[i], self.cells_of(row.entries[i])
            cells[0] += steps[entry.size] * entry.value * cells[1]
        for i in range(row.lone, row.listed):
            entry, cells = row.entries[i], self.cells_of(row.entries[i])
            for k in range(entry.size):
                cells[k] += steps[self._classes[entry.start + k]] * entry.value * cells[entry.size + k]

    cdef void hold_duals(self, Py_ssize_t number, Py_ssize_t n_active) noexcept nogil:
        """Keep the row's duals for the next pass, and clear those of the current row."""
        cdef Py_ssize_t k, c, size = 0
        for k in range(n_active):
            c = self._held_classes[number, k]
            self._held_classes[number, size], self._held_duals[number, size] = <int32_t>c, self._duals[c]
            size += self._duals[c] > 0
            self._duals[c] = self._steps[c] = 0
        self._n_held[number] = <int32_t>size


cdef inline bint are_many(Py_ssize_t n_active, Py_ssize_t n_classes) noexcept nogil:
    """Whether vectors over all the classes beat picking out the active ones."""
    return n_classes <= 8 or 6 * n_active > n_classes


cdef inline void find_losses(
    float* losses, const float* signs, const float* margins, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(n):
        losses[c] = 1 - signs[c] * margins[c]


cdef float least_loss(const float* losses, Py_ssize_t n, Py_ssize_t n_wanted) noexcept nogil:
    """A loss that a little under `n_wanted` exceed, by bisection. Ties may leave more above it."""
    cdef float low = 0, high = LARGE_LOSS, middle = 0
    cdef Py_ssize_t c
    cdef int32_t n_above
    for _ in range(MOST_BISECTIONS):
        n_above = 0
        for c in range(n):
            n_above += losses[c] > middle
        if n_above > n_wanted:
            low = middle
        elif 2 * n_above >= n_wanted or middle == 0:
            return middle
        else:
            high = middle
        middle = (low + high) / 2
    return low

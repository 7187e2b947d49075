"""Builds and adds feature-major count tables: (indptr by feature, class of each pair, its count)."""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from fastnb._native.memory cimport Buffer, reserve
from fastnb._native.simd cimport prefetch

import numpy as np

cdef enum:
    AHEAD = 16


cdef struct ClassSums:
    int32_t label
    const int32_t* features
    const double* counts
    Py_ssize_t size


cdef class Transposer:
    """A builder that turns counts listed by class into a sparse table ordered by feature.

    Its input is (class, features, counts) runs in class order. Repeated pairs are summed in order.

    Group g is the runs from `bounds[g]` to `bounds[g + 1]`, and no class is in two groups. Call `count` for
    each group, `allocate`, `fill` for each group, and `table`. Groups may be worked on at the same time.
    """

    cdef Buffer _runs
    cdef list _arrays, _bounds
    # A row for each group, with an item for each feature from column 1 on. The low bits hold 1 + the class
    # that met the feature last, and the others a number of pairs: so an entry costs one cache miss, not two.
    cdef list _cursors
    cdef int _shift
    cdef Py_ssize_t _n_features
    cdef int32_t[::1] _classes
    cdef double[::1] _values

    def __init__(self, list runs, list bounds, Py_ssize_t n_features):
        cdef ClassSums* run = <ClassSums*>reserve(&self._runs, len(runs) * sizeof(ClassSums))
        cdef const int32_t[::1] features
        cdef const double[::1] counts
        cdef Py_ssize_t n_entries = 0
        for label, features, counts in runs:
            run[0] = ClassSums(label, NULL, NULL, features.shape[0])
            if run.size:
                run.features, run.counts = &features[0], &counts[0]
            n_entries += run.size
            run += 1
        self._arrays, self._bounds, self._n_features = runs, bounds, n_features
        self._shift = int(runs[len(runs) - 1][0] + 1 if runs else 1).bit_length()
        if n_entries >> (63 - self._shift):
            raise MemoryError()
        self._cursors = [np.empty(n_features + 1, np.int64) for _ in bounds[1:]]

    def __dealloc__(self):
        free(self._runs.data)

    cdef int64_t* cursors_of(self, Py_ssize_t group) except NULL:
        """Return one group's array of write positions, which has an item for each feature."""
        cdef int64_t[::1] cursors = self._cursors[group]
        return &cursors[0] + 1

    def count(self, Py_ssize_t group):
        """Count, for each feature, the classes of one group in which it occurs."""
        cdef int64_t* cursors = self.cursors_of(group)
        cdef Py_ssize_t r, i, first = self._bounds[group], stop = self._bounds[group + 1]
        cdef int64_t cursor, tag, one = <int64_t>1 << self._shift
        cdef ClassSums run
        with nogil:
            memset(cursors - 1, 0, (self._n_features + 1) * sizeof(int64_t))
            for r in range(first, stop):
                run = (<ClassSums*>self._runs.data)[r]
                tag = <int64_t>run.label + 1
                for i in range(run.size):
                    prefetch(cursors + run.features[min(i + 2 * AHEAD, run.size - 1)])
                    cursor = cursors[run.features[i]]
                    cursors[run.features[i]] = (cursor & -one) + one * (cursor & (one - 1) != tag) + tag

    def allocate(self):
        """Allocate the table, and work out where each group's pairs of each feature start in it."""
        cdef Py_ssize_t g, feature, n_groups = len(self._cursors)
        cdef int64_t size, start = 0, counted = -(<int64_t>1 << self._shift)
        cdef Buffer rows = Buffer(NULL, 0)
        cdef int64_t** cursors = <int64_t**>reserve(&rows, n_groups * sizeof(int64_t*))
        for g in range(n_groups):
            cursors[g] = self.cursors_of(g)
        with nogil:
            for feature in range(self._n_features):
                for g in range(n_groups):
                    size = cursors[g][feature] & counted
                    cursors[g][feature] = start
                    start += size
        free(rows.data)
        self._classes = np.empty(start >> self._shift, np.int32)
        self._values = np.empty(start >> self._shift)

    def fill(self, Py_ssize_t group):
        """Write one group's counts into their positions in the table."""
        if self._values.shape[0] == 0:
            return
        cdef int64_t* cursors = self.cursors_of(group)
        cdef int32_t* classes = &self._classes[0]
        cdef double* values = &self._values[0]
        cdef Py_ssize_t r, i, place, first = self._bounds[group], stop = self._bounds[group + 1]
        cdef int shift = self._shift
        cdef int64_t cursor, tag, one = <int64_t>1 << shift
        cdef ClassSums run
        with nogil:
            for r in range(first, stop):
                run = (<ClassSums*>self._runs.data)[r]
                tag = <int64_t>run.label + 1
                for i in range(run.size):
                    if i + 2 * AHEAD < run.size:
                        prefetch(cursors + run.features[i + 2 * AHEAD])
                        place = cursors[run.features[i + AHEAD]] >> shift
                        prefetch(classes + place)
                        prefetch(values + place)
                    cursor = cursors[run.features[i]]
                    place = cursor >> shift
                    if cursor & (one - 1) == tag:
                        values[place - 1] += run.counts[i]
                    else:
                        classes[place], values[place] = run.label, run.counts[i]
                        cursors[run.features[i]] = (place + 1) << shift | tag

    def table(self):
        """Return the finished table as (indptr, classes, values).

        A feature starts where the last group's pairs of the previous feature end.
        """
        indptr = self._cursors.pop()
        indptr >>= self._shift
        return indptr, self._classes.base, self._values.base


cdef struct TableView:
    const int64_t* indptr
    const int32_t* classes
    const double* values
    const int32_t* rows
    const int32_t* new_classes


cdef class CountsView:
    """A table of counts, with the mapping of its features and classes into those of a larger table.

    `rows` has, for each feature of the larger table, its row here or -1.
    """

    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] classes, rows, new_classes
    cdef const double[::1] values

    def __init__(self, counts, rows, new_classes):
        self.indptr, self.classes, self.values = counts.indptr, counts.classes, counts.values
        self.rows, self.new_classes = rows, new_classes

    cdef TableView pointers(self):
        """Return pointers to the table's arrays, for nogil code."""
        cdef TableView view = TableView(&self.indptr[0], NULL, NULL, NULL, NULL)
        if self.rows.shape[0]:
            view.rows = &self.rows[0]
        if self.values.shape[0]:
            view.classes, view.values = &self.classes[0], &self.values[0]
            view.new_classes = &self.new_classes[0]
        return view


cdef inline Py_ssize_t clip_to_zero(Py_ssize_t index) noexcept nogil:
    """Return max(index, 0), by a mask that the compiler does not turn into a branch."""
    return index & ~(index >> 63)


def add_pairs(CountsView left_table, CountsView right_table):
    """Return the sum of two sparse tables of counts, as (indptr, classes, values).

    `new_classes` must keep each table's classes in order.
    """
    cdef Py_ssize_t n_left = left_table.values.shape[0], n_right = right_table.values.shape[0]
    cdef Py_ssize_t n_features = left_table.rows.shape[0]
    cdef TableView left = left_table.pointers(), right = right_table.pointers()
    cdef int64_t[::1] indptr = np.empty(n_features + 1, np.int64)
    cdef int32_t[::1] classes = np.empty(n_left + n_right + 2, np.int32)
    cdef double[::1] values = np.empty(n_left + n_right + 2)
    cdef Py_ssize_t feature, i, i_stop, j, j_stop, size = 0
    cdef Py_ssize_t in_left, in_right, left_first, right_first
    cdef int32_t left_class, right_class
    cdef double total
    cdef double[3] choices
    with nogil:
        indptr[0] = 0
        for feature in range(n_features):
            # A row of -1 runs from indptr[0] to indptr[0].
            i, i_stop = left.indptr[clip_to_zero(left.rows[feature])], left.indptr[left.rows[feature] + 1]
            j, j_stop = right.indptr[clip_to_zero(right.rows[feature])], right.indptr[right.rows[feature] + 1]
            in_left, in_right = i_stop - i, j_stop - j
            if (in_left | in_right) <= 1 and i < n_left and j < n_right:
                # Most features have at most one pair a side. Spare places are written too, and not kept:
                # that costs less than the branches of a merge, which the CPU cannot foresee.
                left_class = left.new_classes[left.classes[i]] | <int32_t>(in_left - 1) & INT32_MAX
                right_class = right.new_classes[right.classes[j]] | <int32_t>(in_right - 1) & INT32_MAX
                left_first, right_first = left_class <= right_class, right_class <= left_class
                classes[size], classes[size + 1] = min(left_class, right_class), max(left_class, right_class)
                choices[0], choices[1] = right.values[j], left.values[i]
                choices[2] = choices[1] + choices[0]
                values[size], values[size + 1] = choices[left_first << right_first], choices[right_first]
                size += in_left + in_right - (in_left & left_first & right_first)
            else:
                while i < i_stop or j < j_stop:
                    left_class = left.new_classes[left.classes[i]] if i < i_stop else INT32_MAX
                    right_class = right.new_classes[right.classes[j]] if j < j_stop else INT32_MAX
                    total = 0
                    if left_class <= right_class:
                        total += left.values[i]
                        i += 1
                    if right_class <= left_class:
                        total += right.values[j]
                        j += 1
                    classes[size] = min(left_class, right_class)
                    values[size] = total
                    size += 1
            indptr[feature + 1] = size
    return indptr.base, classes.base[:size], values.base[:size]


def add_by_ids(
    const int64_t[::1] left, const int32_t[::1] left_ids,
    const int64_t[::1] right, const int32_t[::1] right_ids,
):
    """Return left[left_ids] + right[right_ids], where an id of -1 stands for 0."""
    cdef int64_t[::1] sums = np.empty(left_ids.shape[0], np.int64)
    cdef int64_t nothing = 0
    cdef const int64_t* left_values = &left[0] if left.shape[0] else &nothing
    cdef const int64_t* right_values = &right[0] if right.shape[0] else &nothing
    cdef Py_ssize_t i
    with nogil:
        for i in range(sums.shape[0]):
            sums[i] = <int64_t>(
                item_or_zero(left_values, left_ids[i]) + item_or_zero(right_values, right_ids[i])
            )
    return sums.base


cdef inline uint64_t item_or_zero(const int64_t* values, int32_t index) noexcept nogil:
    """Return values[index], or 0 if the index is -1, without a branch."""
    return values[clip_to_zero(index)] & -<int64_t>(index >= 0)

"""The main loops over rows: counting by class, scoring, argmax and softmax."""

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from fastnb._native.matrix.readers cimport CsrArrays, find_count_arrays, has_valid_offsets
from fastnb._native.memory cimport Buffer, reserve, reserve_zeroed
from fastnb._native.rows cimport Row, RowReader
from fastnb._native.scoring.scorers cimport Scorer, argmax
from fastnb._native.scoring.softmax cimport softmax
from fastnb._native.simd cimport Upcoming, prefetch, prefetch_upcoming, use_avx2

import numpy as np


cdef extern from "matrix/csr_counts.h" nogil:
    bint count_whole_rows "fnb_count_whole_rows"(
        const CsrArrays* arrays, const int64_t* rows, int64_t n_rows, uint32_t* sums)
    bint count_real_rows "fnb_count_real_rows"(
        const CsrArrays* arrays, const int64_t* rows, int64_t n_rows, const double* weights, double* sums)
    void drain_whole_sums "fnb_drain_whole_sums"(uint32_t* sums, int64_t size, int32_t* ids, double* values)


cdef extern from "scoring/exponentials.h" nogil:
    void exp_gaps "fnb_exp_gaps"(bint avx2, const double* gaps, int64_t count, double* out)

cdef Py_ssize_t SOFTMAX_BLOCK = 512  # scores whose exponentials are taken in one loop
cdef size_t CACHED_BYTES = 1 << 22  # smaller sums stay in the CPU's cache


# The sums of one class, as (feature, count) entries in which a feature may repeat.
cdef struct ClassSums:
    Buffer ids, values
    Py_ssize_t size, compact_size


ctypedef fused Sum:
    uint32_t
    double


cdef inline Py_ssize_t count_nonzero(const Sum* items, Py_ssize_t size) noexcept nogil:
    """Return how many of the items are not zero."""
    cdef Py_ssize_t i
    cdef uint32_t count = 0
    for i in range(size):
        count += items[i] != 0
    return count


cdef inline bint add_entry(double* total, double value) noexcept nogil:
    """Add `value` to a total, and return whether the total was zero before."""
    cdef int64_t before
    memcpy(&before, total, 8)
    total[0] += value
    return before == 0


cdef inline Py_ssize_t add_row(
    Row row, double weight, double* sums, bint lists, int32_t* touched
) noexcept nogil:
    """Add a weighted row to the dense `sums`, and return how many of its sums were zero before.

    With `lists`, the features of those sums are written to `touched`.
    """
    cdef Py_ssize_t i, k, block, n_touched = 0
    cdef int32_t feature
    for block in range(row.size // 8):
        prefetch_upcoming(row.upcoming, 8 * block)
        for k in range(8):
            feature = row.ids[8 * block + k]
            if lists:
                touched[n_touched] = feature
            n_touched += add_entry(sums + feature, row.values[8 * block + k] * weight)
    prefetch_upcoming(row.upcoming, row.size)
    for i in range(row.size // 8 * 8, row.size):
        feature = row.ids[i]
        if lists:
            touched[n_touched] = feature
        n_touched += add_entry(sums + feature, row.values[i] * weight)
    return n_touched


cdef class ClassCounter:
    """An accumulator that sums rows by class, in memory that grows with the (class, feature) pairs seen.

    Only the current class has a dense vector of sums, so it is fastest on rows grouped by class.
    """

    cdef Buffer _sums, _touched, _runs
    cdef Py_ssize_t _n_touched, _n_classes, _current, _n_features
    # Once a class has had many entries, `flush` scans the sums, which beats listing the touched ones.
    cdef Py_ssize_t _n_added
    cdef bint _scans
    # A way of reading a CSR matrix in place is given up once it fails. All ways give the same sums.
    cdef bint _whole_failed, _real_failed

    def __dealloc__(self):
        cdef Py_ssize_t c
        for c in range(self._n_classes):
            free(self.run(c).ids.data)
            free(self.run(c).values.data)
        free(self._runs.data)
        free(self._sums.data)
        free(self._touched.data)

    cdef inline ClassSums* run(self, Py_ssize_t label) noexcept nogil:
        """Return the sparse sums that are stored for one class."""
        return <ClassSums*>self._runs.data + label

    def add(
        self, RowReader reader, const int64_t[::1] rows, const int32_t[::1] labels, const double[::1] weights
    ):
        """Add each of the given rows to the sums of its class.

        `labels` and `weights` (or None) have an item for each row of the reader.
        """
        cdef bint weighted = weights is not None
        cdef CsrArrays arrays
        cdef bint is_csr = find_count_arrays(reader, &arrays)
        cdef const double* row_weights = &weights[0] if weighted and weights.shape[0] else NULL
        cdef Py_ssize_t i, index, start, stop = 0
        cdef double weight
        cdef Row* row
        if labels.shape[0] != reader.n_rows or (weighted and weights.shape[0] != reader.n_rows):
            raise ValueError("There must be one label and one weight for each row.")
        with nogil:
            while stop < rows.shape[0]:
                start = stop
                while stop < rows.shape[0] and labels[rows[stop]] == labels[rows[start]]:
                    stop += 1
                if labels[rows[start]] != self._current or self._n_classes == 0:
                    self.switch_to(labels[rows[start]])
                if is_csr and self.add_in_place(&arrays, &rows[start], stop - start, row_weights):
                    continue
                for i in range(start, stop):
                    index = rows[i]
                    weight = weights[index] if weighted else 1
                    row = reader.read(index)
                    if i + 1 < rows.shape[0]:
                        reader.prefetch_row(rows[i + 1])
                    reserve_zeroed(&self._sums, reader.n_features * sizeof(double))
                    self._n_features = max(self._n_features, reader.n_features)
                    self._n_added += row.size
                    self._scans |= self._n_added > self._n_features // 2
                    self.accumulate(row, weight)

    cdef int add_in_place(
        self, const CsrArrays* arrays, const int64_t* rows, Py_ssize_t n_rows, const double* weights
    ) except -1 nogil:
        """Add rows of a CSR matrix to the current class without copying them, and return whether it did.

        It adds nothing if an entry needs the reader's checks, or if the entries are too few to repay a scan
        of the sums. Whole counts are summed in uint32, which takes half as much of the CPU's cache.
        """
        cdef Py_ssize_t i, n_entries = 0, n_features = arrays.n_features
        if self._n_touched or self._real_failed:
            return False
        for i in range(n_rows):
            if not has_valid_offsets(arrays, rows[i]):
                return False
            n_entries += arrays.indptr[rows[i] + 1] - arrays.indptr[rows[i]]
        if n_entries <= n_features // 2:
            return False
        cdef double* sums = <double*>reserve_zeroed(&self._sums, n_features * sizeof(double))
        self._n_features = max(self._n_features, n_features)
        if weights == NULL and not self._whole_failed:
            if count_whole_rows(arrays, rows, n_rows, <uint32_t*>sums):
                self.store_whole_sums(n_features)
                return True
            self._whole_failed = True
            memset(sums, 0, n_features * sizeof(uint32_t))
        if not count_real_rows(arrays, rows, n_rows, weights, sums):
            self._real_failed = True
            memset(sums, 0, n_features * sizeof(double))
            return False
        self._n_touched, self._scans = count_nonzero(sums, n_features), True
        return True

    cdef int store_whole_sums(self, Py_ssize_t n_features) except -1 nogil:
        """Move dense sums that are held as uint32 to the end of the current class's sparse list."""
        cdef ClassSums* run = self.run(self._current)
        cdef uint32_t* sums = <uint32_t*>self._sums.data
        cdef Py_ssize_t size = run.size + count_nonzero(sums, n_features)
        cdef int32_t* ids = <int32_t*>reserve(&run.ids, (size + 1) * sizeof(int32_t))
        cdef double* values = <double*>reserve(&run.values, (size + 1) * sizeof(double))
        drain_whole_sums(sums, n_features, ids + run.size, values + run.size)
        run.size = size
        return 0

    cdef int accumulate(self, const Row* row, double weight) except -1 nogil:
        """Add one weighted row to the current class's dense sums."""
        cdef int32_t* touched
        cdef Py_ssize_t i
        for i in range(row.size if self._sums.capacity > CACHED_BYTES else 0):
            prefetch(<double*>self._sums.data + row.ids[i])
        if self._scans:
            self._n_touched += add_row(row[0], weight, <double*>self._sums.data, False, NULL)
        else:
            touched = <int32_t*>reserve(&self._touched, (self._n_touched + row.size) * sizeof(int32_t))
            self._n_touched += add_row(
                row[0], weight, <double*>self._sums.data, True, touched + self._n_touched
            )
        return 0

    cdef int switch_to(self, Py_ssize_t label) except -1 nogil:
        """Store the current class's sums, and make `label` the class that rows are added to."""
        self.flush()
        if label >= self._n_classes:
            reserve_zeroed(&self._runs, (label + 1) * sizeof(ClassSums))
            self._n_classes = label + 1
        self._current = label
        return 0

    cdef int flush(self) except -1 nogil:
        """Move the dense sums to the current class's sparse list, and merge repeats when it doubles."""
        if self._n_touched == 0:
            return 0
        cdef ClassSums* run = self.run(self._current)
        cdef bint compact = run.size + self._n_touched > 2 * run.compact_size
        cdef Row held = Row(<int32_t*>run.ids.data, <double*>run.values.data, run.size, Upcoming(0, 0, 0, 0))
        if compact:
            self.accumulate(&held, 1)
            run.size = 0
        cdef Py_ssize_t i, size = run.size
        cdef int32_t* ids = <int32_t*>reserve(&run.ids, (size + self._n_touched + 1) * sizeof(int32_t))
        cdef double* values = <double*>reserve(&run.values, (size + self._n_touched + 1) * sizeof(double))
        cdef int32_t* touched = <int32_t*>self._touched.data
        cdef double* sums = <double*>self._sums.data
        cdef int64_t bits
        if self._scans:
            for i in range(self._n_features):
                memcpy(&bits, &sums[i], 8)
                ids[size] = <int32_t>i
                memcpy(&values[size], &bits, 8)
                sums[i] = 0
                size += bits != 0
        else:
            for i in range(self._n_touched):
                ids[size] = touched[i]
                values[size] = sums[touched[i]]
                sums[touched[i]] = 0
                size += values[size] != 0
        run.size = size
        if compact:
            run.compact_size = size
        self._n_touched = self._n_added = 0
        self._scans = False
        return 0

    def n_entries(self):
        """Return the number of sums that are held. A (class, feature) pair may have more than one."""
        cdef Py_ssize_t c, total = self._n_touched
        for c in range(self._n_classes):
            total += self.run(c).size
        return total

    def drain(self):
        """Return the sums as (entries per class, features, values), and reset the counter to zero."""
        with nogil:
            self.flush()
        cdef int64_t[::1] sizes = np.empty(self._n_classes, np.int64)
        cdef Py_ssize_t c, total = 0
        for c in range(self._n_classes):
            sizes[c] = self.run(c).size
            total += sizes[c]
        cdef int32_t[::1] ids = np.empty(total, np.int32)
        cdef double[::1] values = np.empty(total)
        cdef ClassSums* run
        total = 0
        with nogil:
            for c in range(self._n_classes):
                run = self.run(c)
                if run.size:
                    memcpy(&ids[total], run.ids.data, run.size * sizeof(int32_t))
                    memcpy(&values[total], run.values.data, run.size * sizeof(double))
                total += run.size
                free(run.ids.data)
                free(run.values.data)
                run[0] = ClassSums(Buffer(NULL, 0), Buffer(NULL, 0), 0, 0)
        return sizes.base, ids.base, values.base


cdef double* allocate_scores(RowReader reader, Scorer scorer, Py_ssize_t stop) except NULL:
    """Check that the rows fit the scorer, and return zeroed memory for one row's scores.

    The caller frees it.
    """
    if reader.n_features != scorer.n_features or stop > reader.n_rows:
        raise ValueError("The rows do not fit the scorer.")
    cdef double* scratch = <double*>calloc(2 * scorer.width + 4, sizeof(double))
    if scratch == NULL:
        raise MemoryError()
    return scratch


def score_rows(RowReader reader, Scorer scorer, Py_ssize_t start, double[:, ::1] out):
    """Write the joint log-probabilities of the rows from `start` on."""
    cdef Py_ssize_t i, n_scored
    cdef CsrArrays arrays
    cdef Row* row
    cdef double* scores = allocate_scores(reader, scorer, start + out.shape[0])
    try:
        n_scored = scorer.score_in_place(reader, start, out) if find_count_arrays(reader, &arrays) else 0
        with nogil:
            for i in range(n_scored, out.shape[0]):
                row = reader.read(start + i)
                if i + 1 < out.shape[0]:
                    reader.prefetch_row(start + i + 1)
                scorer.score(row, scores)
                memcpy(&out[i, 0], scores, scorer.n_classes * sizeof(double))
    finally:
        free(scores)


def classify_rows(RowReader reader, Scorer scorer, Py_ssize_t start, int64_t[::1] out, int64_t fallback):
    """Write the best class of each row from `start` on to `out`.

    Return the number of rows that had no possible class, and got `fallback`.
    """
    cdef Py_ssize_t i, best, n_tried, n_impossible = 0
    cdef CsrArrays arrays
    cdef Row* row
    cdef double* scores = allocate_scores(reader, scorer, start + out.shape[0])
    try:
        n_tried = scorer.classify_in_place(reader, start, out) if find_count_arrays(reader, &arrays) else 0
        with nogil:
            for i in range(out.shape[0]):
                if i < n_tried and out[i] >= 0:
                    continue
                row = reader.read_unsummed(start + i) if scorer.has_shortcut else reader.read(start + i)
                if i + 1 < out.shape[0] and not row.upcoming.ids:
                    reader.prefetch_row(start + i + 1)
                best = -1 if i < n_tried else scorer.certain_best(row, scores)
                if best < 0:
                    scorer.score(reader.read(start + i) if scorer.has_shortcut else row, scores)
                    best = argmax(scores, scorer.n_classes)
                out[i] = best if best >= 0 else fallback
                n_impossible += best < 0
    finally:
        free(scores)
    return n_impossible


def normalize_rows(double[:, ::1] scores, const double[::1] log_prior, bint as_log):
    """Turn joint log-probabilities into posteriors by the softmax, in place.

    Return the number of rows that had no possible class, and got the prior.
    """
    cdef Py_ssize_t i, c, start = 0, stop, n_classes = scores.shape[1], n_impossible = 0
    cdef Py_ssize_t block_rows = SOFTMAX_BLOCK // n_classes + 1
    cdef double total
    cdef double* row
    cdef double* powers
    cdef Buffer block = Buffer(NULL, 0)
    reserve(&block, block_rows * n_classes * sizeof(double))
    with nogil:
        while start < scores.shape[0]:
            stop, powers = min(start + block_rows, scores.shape[0]), <double*>block.data
            for i in range(start, stop):
                n_impossible += subtract_highest(&scores[i, 0], n_classes, &log_prior[0])
            exp_gaps(use_avx2(), &scores[start, 0], (stop - start) * n_classes, powers)
            for i in range(start, stop):
                row, total = &scores[i, 0], 0
                for c in range(n_classes):
                    total += powers[c]
                if as_log:
                    total = log(total)
                for c in range(n_classes):
                    row[c] = row[c] - total if as_log else powers[c] / total
                powers += n_classes
            start = stop
    free(block.data)
    return n_impossible


cdef inline bint subtract_highest(double* scores, Py_ssize_t size, const double* log_prior) noexcept nogil:
    """Subtract the highest score from each, and return whether the prior stood in for impossible scores."""
    cdef double highest = -INFINITY, total, gap
    cdef Py_ssize_t c
    for c in range(size):
        highest = scores[c] if scores[c] > highest else highest
    if not -INFINITY < highest < INFINITY:
        return softmax(scores, size, log_prior, 0, True, &total)
    for c in range(size):
        gap = scores[c] - highest
        scores[c] = gap if gap > -INFINITY else -INFINITY  # a NaN is impossible too
    return False

"""Reads CSR and dense matrices in place, checking every index and value on the way."""

from libc.float cimport DBL_MAX
from libc.math cimport isinf, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uintptr_t
from libc.stdlib cimport free

from fastnb._native.memory cimport Buffer, reserve_zeroed
from fastnb._native.rows cimport Row, RowReader
from fastnb._native.simd cimport Upcoming, prefetch_once, use_avx2

import numpy as np


cdef extern from "matrix/readers.h" nogil:
    bint copy_ids "fnb_copy_ids"(
        bint avx2, const void* source, int64_t id_size, int64_t count, int64_t limit, int32_t* ids)
    bint copy_values "fnb_copy_values"(
        bint avx2, const void* source, ValueType type, int64_t count, double* values)

VALUE_TYPES = tuple([np.dtype(name) for name in ("float64", "float32", "int64", "int32")])
INDEX_TYPES = (np.dtype("int32"), np.dtype("int64"))

# Counts are not negative, and totals are counts whose ids never repeat. Real values are any finite number,
# shares lie from 0 to 1, and binary values are real ones that become 1 above a threshold and else 0.
MEANINGS = ("counts", "totals", "real", "shares", "binary")

cdef enum Meaning:
    COUNTS, TOTALS, REAL, SHARES, BINARY

cdef enum:
    ENTRIES_AHEAD = 512


cdef class MatrixReader(RowReader):
    """The base class of the readers of dense and CSR matrices, which checks their values."""

    cdef const unsigned char[::1] _data
    cdef ValueType _type
    cdef Py_ssize_t _item_size
    cdef str _owner
    cdef Meaning _meaning
    cdef double _threshold

    def __init__(self, data, Py_ssize_t n_rows, Py_ssize_t n_features, str owner):
        self._type = VALUE_TYPES.index(data.dtype)
        self._item_size = data.itemsize
        self._data = data.view(np.uint8)
        self.n_rows = n_rows
        self.n_features = n_features
        self._owner = owner

    def interpret_values(self, meaning, double threshold):
        """Set which of MEANINGS the values have, and so how they are checked or binarized; return the reader.
        """
        self._meaning = MEANINGS.index(meaning)
        self._threshold = threshold
        return self

    cdef bint load_values(self, Py_ssize_t start) noexcept nogil:
        """Copy the row's values from entry `start` on, and return whether all are finite and positive."""
        cdef const void* source = &self._data[start * self._item_size]
        return copy_values(use_avx2(), source, self._type, self.row.size, self.row.values)

    cdef int apply_meaning(self) except -1 nogil:
        """Check the row's values against their allowed range, binarize them if asked, and drop the zeros."""
        cdef Row row = self.row
        cdef Py_ssize_t i, kept = 0
        cdef bint is_binary = self._meaning == BINARY
        cdef double value, threshold = self._threshold
        cdef double low = -DBL_MAX if is_binary or self._meaning == REAL else 0
        cdef double high = 1 if self._meaning == SHARES else DBL_MAX
        for i in range(row.size):
            value = row.values[i]
            if not low <= value <= high:
                self.refuse_value(value)
            row.ids[kept] = row.ids[i]
            row.values[kept] = 1 if is_binary else value
            kept += value > threshold if is_binary else value != 0
        self.row.size = kept
        return 0

    cdef int refuse_value(self, double value) except -1 with gil:
        """Raise the ValueError that says why this value of X is not allowed."""
        if isnan(value):
            raise ValueError(f"Input X contains NaN.\n{self._owner} does not accept missing values.")
        if isinf(value):
            raise ValueError("Input X contains infinity or a value too large for dtype('float64').")
        if value > 0:
            raise ValueError(f"With binarize=None, {self._owner} needs values from 0 to 1, not {value}.")
        raise ValueError(f"Negative values in data passed to {self._owner} (input X).")


cdef class DenseReader(MatrixReader):
    """A reader of the rows of a dense array."""

    def __init__(self, array, str owner):
        super().__init__(array.reshape(-1), array.shape[0], array.shape[1], owner)

    cdef Row* read(self, Py_ssize_t index) except NULL nogil:
        """Return the non-zero values of row `index`, after checking them."""
        cdef Py_ssize_t i
        self.make_room(self.n_features)
        self.row.size = self.n_features
        for i in range(self.n_features):
            self.row.ids[i] = <int32_t>i
        if not self.load_values(index * self.n_features) or self._meaning != COUNTS:
            self.apply_meaning()
        return &self.row


cdef class CsrReader(MatrixReader):
    """A reader of the rows of a CSR matrix."""

    cdef const int64_t[::1] _indptr
    cdef const unsigned char[::1] _indices
    cdef Py_ssize_t _index_size, _n_stored, _last_read
    cdef Buffer _marks, _positions

    def __init__(self, data, indices, const int64_t[::1] indptr, Py_ssize_t n_features, str owner):
        super().__init__(data, indptr.shape[0] - 1, n_features, owner)
        self._indptr = indptr
        self._index_size = INDEX_TYPES[INDEX_TYPES.index(indices.dtype)].itemsize
        self._indices = indices.view(np.uint8)
        self._n_stored = min(len(data), len(indices))

    def __dealloc__(self):
        free(self._marks.data)
        free(self._positions.data)

    cdef Row* read(self, Py_ssize_t index) except NULL nogil:
        """Return row `index` of the CSR matrix, after checking its indices and values."""
        cdef int64_t start = self._indptr[index], stop = self._indptr[index + 1]
        if not 0 <= start <= stop <= self._n_stored:
            with gil:
                raise ValueError(f"X is not a valid CSR matrix: indptr is out of order at row {index}.")
        self.row.size, self._last_read = stop - start, index
        self.make_room(self.row.size)
        if start == stop:
            return &self.row
        self.set_upcoming(start + ENTRIES_AHEAD)
        if not self.load_ids(start):
            with gil:
                raise ValueError(
                    f"X is not a valid CSR matrix: row {index} has a column index "
                    f"outside 0 to {self.n_features - 1}."
                )
        cdef bint is_positive = self.load_values(start)
        if is_positive and self._meaning == COUNTS:
            return &self.row
        # Duplicate counts need no summing, unless one makes up for a negative one.
        cdef bint needs_sums = self._meaning != COUNTS or self.has_negative()
        if needs_sums and not self.is_sorted() and self.has_duplicates():
            self.sum_duplicates()
        elif is_positive and self._meaning == BINARY and self._threshold <= 0:
            self.set_to_ones()
            return &self.row
        self.apply_meaning()
        return &self.row

    cdef inline void set_upcoming(self, int64_t entry) noexcept nogil:
        """Record the addresses of stored entry `entry`, which kernels prefetch while they work on the row."""
        self.row.upcoming = Upcoming(
            <uintptr_t>&self._indices[0] + entry * self._index_size,
            <uintptr_t>&self._data[0] + entry * self._item_size,
            self._index_size, self._item_size,
        )

    cdef void prefetch_row(self, Py_ssize_t index) noexcept nogil:
        """Start to load row `index` into the CPU's cache."""
        cdef int64_t start = self._indptr[index], stop = self._indptr[index + 1]
        if not 0 <= start < stop <= self._n_stored:
            return
        if index != self._last_read + 1:
            self.set_upcoming(start)  # the kernel fetches it bit by bit, so that the wait overlaps with work
        else:
            stop = min(stop, start + 256)
            prefetch_range(&self._indices[start * self._index_size], (stop - start) * self._index_size)
            prefetch_range(&self._data[start * self._item_size], (stop - start) * self._item_size)

    cdef bint load_ids(self, Py_ssize_t start) noexcept nogil:
        """Copy the row's column indices from entry `start` on, and return whether all are in range."""
        cdef const void* source = &self._indices[start * self._index_size]
        return copy_ids(use_avx2(), source, self._index_size, self.row.size, self.n_features, self.row.ids)

    cdef bint has_negative(self) noexcept nogil:
        """Return whether the current row has a negative value."""
        cdef Py_ssize_t i
        for i in range(self.row.size):
            if self.row.values[i] < 0:
                return True
        return False

    cdef bint is_sorted(self) noexcept nogil:
        """Return whether the current row's column indices strictly ascend."""
        cdef const int32_t* ids = self.row.ids
        cdef Py_ssize_t i
        cdef int32_t rises = -1
        for i in range(1, self.row.size):
            rises &= ids[i - 1] - ids[i]
        return rises < 0

    cdef void set_to_ones(self) noexcept nogil:
        """Set every value of the current row to 1."""
        cdef Row row = self.row
        cdef Py_ssize_t i
        for i in range(row.size):
            row.values[i] = 1

    cdef int has_duplicates(self) except -1 nogil:
        """Return whether a column occurs more than once in the current row.

        It uses one bit for each feature, which stays in the CPU's cache where a table of positions does not.
        """
        cdef uint8_t* marks = <uint8_t*>reserve_zeroed(&self._marks, self.n_features // 8 + 1)
        cdef Row row = self.row
        cdef Py_ssize_t i
        cdef int32_t bit, repeated = 0
        for i in range(row.size):
            bit = 1 << (row.ids[i] & 7)
            repeated |= marks[row.ids[i] >> 3] & bit
            marks[row.ids[i] >> 3] |= bit
        for i in range(row.size):
            marks[row.ids[i] >> 3] = 0
        return repeated != 0

    cdef int sum_duplicates(self) except -1 nogil:
        """Merge the current row's entries of the same column, by adding their values."""
        # Positions left by earlier rows fail the test below, so they never need clearing.
        cdef int32_t* positions = <int32_t*>reserve_zeroed(&self._positions, self.n_features * 4)
        cdef Row row = self.row
        cdef Py_ssize_t i, position, kept = 0
        cdef int32_t column
        for i in range(row.size):
            column = row.ids[i]
            position = positions[column]
            if (position < kept) & (row.ids[min(position, kept)] == column):
                row.values[position] += row.values[i]
            else:
                positions[column] = <int32_t>kept
                row.ids[kept] = column
                row.values[kept] = row.values[i]
                kept += 1
        self.row.size = kept
        return 0


cdef bint find_count_arrays(RowReader reader, CsrArrays* arrays) noexcept:
    """Return whether the reader reads a CSR matrix of counts, and if so describe its arrays in `arrays`.

    Nothing in them has been checked. They last as long as the reader.
    """
    if not isinstance(reader, CsrReader):
        return False
    cdef CsrReader csr = <CsrReader>reader
    if csr._meaning != COUNTS or csr._n_stored == 0:
        return False
    arrays[0] = CsrArrays(
        &csr._indptr[0], &csr._indices[0], &csr._data[0], csr._n_stored, csr.n_features, csr._index_size,
        csr._type,
    )
    return True


cdef inline void prefetch_range(const unsigned char* start, Py_ssize_t size) noexcept nogil:
    """Start to load `size` bytes that will be read only once into the CPU's cache."""
    cdef Py_ssize_t offset
    for offset in range(0, size, 64):
        prefetch_once(start + offset)

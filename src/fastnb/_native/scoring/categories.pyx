"""Reads rows of category codes as one-hot rows, and scores them."""

from libc.math cimport floor, isinf, isnan
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

from fastnb._native.rows cimport Row, RowReader
from fastnb._native.scoring.scorers cimport LinearScorer
from fastnb._native.simd cimport prefetch

import numpy as np

ctypedef fused code_t:
    double
    float
    int64_t
    int32_t
    int8_t
    uint8_t

CODE_TYPES = tuple([np.dtype(name) for name in ("float64", "float32", "int64", "int32", "int8", "uint8")])

cdef enum CodeType:
    FLOAT64, FLOAT32, INT64, INT32, INT8, UINT8


cdef class CategoryReader(RowReader):
    """A reader that turns rows of category codes into one-hot rows.

    Code `k` of column `j` becomes the id `offsets[j] + k`, with the value 1. `refuse(row, column)` must raise
    the error for a value that is neither a known code nor skipped.
    """

    cdef const unsigned char[:, ::1] _data
    cdef const int64_t[::1] _offsets
    cdef CodeType _type
    cdef Py_ssize_t _n_columns
    cdef bint _skip_missing, _skip_unknown
    cdef object _refuse

    def __init__(self, codes, const int64_t[::1] offsets, bint skip_missing, bint skip_unknown, refuse):
        self.n_rows, self._n_columns = codes.shape
        if offsets.shape[0] != self._n_columns + 1:
            raise ValueError(f"X has {self._n_columns} features, but the model has {offsets.shape[0] - 1}.")
        self._type = CODE_TYPES.index(codes.dtype)
        self._data = codes.view(np.uint8)
        self._offsets = offsets
        self.n_features = offsets[self._n_columns]
        self._skip_missing = skip_missing
        self._skip_unknown = skip_unknown
        self._refuse = refuse
        self.make_room(self._n_columns)
        for column in range(self._n_columns):
            self.row.values[column] = 1

    cdef Row* read(self, Py_ssize_t index) except NULL nogil:
        """Return row `index` with one entry for each known category code."""
        cdef const void* source = &self._data[index, 0]
        if self._type == FLOAT64:
            self.row.size = read_codes(self, <const double*>source, index)
        elif self._type == FLOAT32:
            self.row.size = read_codes(self, <const float*>source, index)
        elif self._type == INT64:
            self.row.size = read_codes(self, <const int64_t*>source, index)
        elif self._type == INT32:
            self.row.size = read_codes(self, <const int32_t*>source, index)
        elif self._type == INT8:
            self.row.size = read_codes(self, <const int8_t*>source, index)
        else:
            self.row.size = read_codes(self, <const uint8_t*>source, index)
        return &self.row

    cdef void prefetch_row(self, Py_ssize_t index) noexcept nogil:
        """Start to load row `index` into the CPU's cache."""
        cdef Py_ssize_t offset
        for offset in range(0, min(self._data.shape[1], 1024), 64):
            prefetch(&self._data[index, offset])

    cdef int skip_or_refuse(self, double value, Py_ssize_t index, Py_ssize_t column) except -1 nogil:
        """Skip a value that is not a known code, if the settings allow that, and otherwise raise an error."""
        cdef bint is_whole = not (isnan(value) or isinf(value)) and value == floor(value)
        if not (is_whole and (self._skip_missing if value < 0 else self._skip_unknown)):
            with gil:
                self._refuse(index, column)
        return 0


cdef inline Py_ssize_t read_codes(
    CategoryReader reader, const code_t* codes, Py_ssize_t index
) except -1 nogil:
    """Write the one-hot ids of a row's codes to the reader's row, and return their number."""
    cdef const int64_t* offsets = &reader._offsets[0]
    cdef int32_t* ids = reader.row.ids
    cdef Py_ssize_t column, size = 0
    cdef int64_t code
    cdef code_t value
    for column in range(reader._n_columns):
        value = codes[column]
        if code_t is double or code_t is float:
            code = <int64_t>value if 0 <= value < 2147483648.0 else -1
            code = code if code == value else -1
        else:
            code = value
        if 0 <= code < offsets[column + 1] - offsets[column]:
            ids[size] = <int32_t>(offsets[column] + code)
            size += 1
        else:
            reader.skip_or_refuse(<double>value, index, column)
    return size


cdef class CategoryScorer(LinearScorer):
    """A scorer for categorical models whose dense table of weights would be too large.

    Each column is smoothed separately, so it has class terms of its own.
    """

    cdef const double[:, ::1] _class_terms
    cdef const int32_t[::1] _columns

    def __init__(self, weights, class_terms, columns, bias):
        super().__init__(weights, bias)
        self._class_terms = class_terms
        self._columns = columns

    cdef void write_weights(self, Py_ssize_t feature, double* weights) noexcept nogil:
        """Write the weight of one category in every class to `weights`."""
        cdef const double* class_term = &self._class_terms[self._columns[feature], 0]
        cdef Py_ssize_t c, pair
        for c in range(self.n_classes):
            weights[c] = class_term[c] + self._feature_term[feature]
        for pair in range(self._indptr[feature], self._indptr[feature + 1]):
            weights[self._classes[pair]] = self._seen[pair]

"""Defines the sparse rows in which every kernel reads its input, from a matrix or from text."""

from libc.stdlib cimport free

from fastnb._native.memory cimport reserve

import numpy as np


cdef class RowReader:
    """The base class of readers that give checked sparse rows, one at a time.

    The row lies in the reader's scratch memory, so each thread needs its own reader.
    """

    def __dealloc__(self):
        free(self._ids.data)
        free(self._values.data)

    cdef int make_room(self, Py_ssize_t size) except -1 nogil:
        """Enlarge the buffers of the current row to hold `size` entries."""
        self.row.ids = <int32_t*>reserve(&self._ids, size * sizeof(int32_t))
        self.row.values = <double*>reserve(&self._values, size * sizeof(double))
        return 0

    cdef Row* read(self, Py_ssize_t index) except NULL nogil:
        """Return row `index`, which is valid until the next call."""
        with gil:
            raise NotImplementedError

    cdef Row* read_unsummed(self, Py_ssize_t index) except NULL nogil:
        """Return row `index`, with a feature's value split over several entries if that is quicker."""
        return self.read(index)

    cdef void prefetch_row(self, Py_ssize_t index) noexcept nogil:
        """Tell the reader that row `index` comes next, so that it may load it into the CPU's cache."""

    def entries(self, Py_ssize_t index):
        """Return copies of the feature ids and the values of row `index`."""
        if not 0 <= index < self.n_rows:
            raise IndexError(f"There is no row {index}.")
        cdef Row* row = self.read(index)
        ids, values = (<char*>row.ids)[:4 * row.size], (<char*>row.values)[:8 * row.size]
        return np.frombuffer(ids, np.int32), np.frombuffer(values)

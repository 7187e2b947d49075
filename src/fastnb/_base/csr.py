"""A sparse matrix in compressed sparse row (CSR) form, which needs no import of SciPy."""

from typing import NamedTuple, Self

import numpy as np

from fastnb._native.matrix.readers import CsrReader


class CsrMatrix(NamedTuple):
    """A sparse matrix, as the three arrays of the CSR format and a number of columns.

    Row `r` has `values[indptr[r]:indptr[r + 1]]`, in the columns that the same slice of `indices` gives.
    """

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    values: np.ndarray
    n_columns: int

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @property
    def row_sizes(self) -> np.ndarray:
        """The number of entries in each row."""
        return np.diff(self.indptr)

    def take_rows(self, rows: np.ndarray) -> Self:
        """Return a matrix of these rows, in the order given."""
        indptr, entries = locate_entries(self.indptr, rows)
        return self._replace(indptr=indptr, indices=self.indices[entries], values=self.values[entries])

    def reader(self) -> CsrReader:
        """Return a reader that gives the rows to the native kernels."""
        return CsrReader(self.values, self.indices, self.indptr, self.n_columns, "training")


def locate_entries(indptr: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `indptr` that these rows of a CSR matrix have on their own, and where their entries are."""
    starts = indptr[rows]
    sizes = indptr[rows + 1] - starts
    own = np.append(0, np.cumsum(sizes))
    return own, np.arange(own[-1]) + np.repeat(starts - own[:-1], sizes)

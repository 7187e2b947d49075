"""Prepares a dense or sparse matrix for the native row readers."""

from typing import TYPE_CHECKING

import numpy as np

from fastnb._base.threads import split_by_cost
from fastnb._native.matrix.readers import INDEX_TYPES, VALUE_TYPES, CsrReader, DenseReader
from fastnb._native.rows import RowReader

if TYPE_CHECKING:
    from scipy.sparse import sparray

MAX_FEATURES = 2**27  # a model needs about 40 bytes for each, even if no row uses it
ROW_COST = 16  # a row's overhead, in stored values


class Matrix:
    """A 2-D numeric array or SciPy matrix. CSR arrays of the usual types are read without a copy.

    `owner` is the name to give in error messages. The values are checked as they are read, against the
    one of the readers' `MEANINGS` that `values` names.
    """

    def __init__(
        self, X: "np.ndarray | sparray", owner: str, values: str = "counts", threshold: float = 0
    ) -> None:
        self.n_rows, self.n_features = X.shape
        self._owner = owner
        self._meaning = values, threshold
        if self.n_features > MAX_FEATURES:
            raise ValueError(f"X has {self.n_features:,} features; the limit is {MAX_FEATURES:,}.")
        self._indptr: np.ndarray | None = None
        if isinstance(X, np.ndarray):
            self._data = _as_native_array(X, VALUE_TYPES, np.float64)
            return
        X = as_csr(X)
        if X.indices.dtype.kind not in "iu" or X.indptr.dtype.kind not in "iu":
            raise ValueError("X is not a valid CSR matrix: indices and indptr must be integers.")
        if X.indptr.shape != (self.n_rows + 1,) or X.indptr[0] != 0 or not X.data.ndim == X.indices.ndim == 1:
            raise ValueError("X is not a valid CSR matrix: indptr must go from 0, with an item per row.")
        self._data = _as_native_array(X.data, VALUE_TYPES, np.float64)
        self._indices = _as_native_array(X.indices, INDEX_TYPES, np.int64)
        self._indptr = X.indptr.astype(np.int64)
        if self._indptr[-1] > min(len(X.data), len(X.indices)) or np.any(
            self._indptr[1:] < self._indptr[:-1]
        ):
            raise ValueError("X is not a valid CSR matrix: indptr decreases or runs past the data.")

    def reader(self) -> RowReader:
        """Return a new native reader of the rows. Each thread needs its own."""
        if self._indptr is None:
            return DenseReader(self._data, self._owner).interpret_values(*self._meaning)
        reader = CsrReader(self._data, self._indices, self._indptr, self.n_features, self._owner)
        return reader.interpret_values(*self._meaning)

    def chunks(self, chunk_cost: int, rows: np.ndarray | None = None) -> list[slice]:
        """Split all the rows, or `rows`, into slices that each hold about `chunk_cost` values."""
        if self._data.size + ROW_COST * self.n_rows <= chunk_cost:
            return [slice(0, self.n_rows if rows is None else len(rows))]
        sizes = np.full(self.n_rows, self.n_features) if self._indptr is None else np.diff(self._indptr)
        return split_by_cost((sizes if rows is None else sizes[rows]) + ROW_COST, chunk_cost)


def _as_native_array(array: np.ndarray, dtypes: tuple[np.dtype, ...], fallback_type: type) -> np.ndarray:
    """Return the array contiguous and aligned, and as `fallback_type` unless it has one of `dtypes`."""
    return np.require(array, array.dtype if array.dtype in dtypes else fallback_type, ["C", "A", "E"])


def as_csr(X: "sparray") -> "sparray":
    """Convert a SciPy sparse matrix to CSR, after checking its indices.

    SciPy's converters trust their input, and crash on bad indices.
    """
    if X.format == "csr":
        return X
    if X.format in ("csc", "bsr"):
        X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
        X.check_format(full_check=True)
        if np.any(np.diff(X.indptr) < 0):
            raise ValueError(f"X is not a valid {X.format.upper()} matrix: indptr decreases.")
    elif X.format == "coo":
        X = type(X)((X.data, X.coords), shape=X.shape)
    return X.tocsr()

from typing import Self

import numpy as np

from fastnb._native.rows import RowReader

VALUE_TYPES: tuple[np.dtype, ...]
MEANINGS: tuple[str, ...]
INDEX_TYPES: tuple[np.dtype, ...]

class MatrixReader(RowReader):
    def __init__(self, data: np.ndarray, n_rows: int, n_features: int, owner: str) -> None: ...
    def interpret_values(self, meaning: str, threshold: float) -> Self: ...

class DenseReader(MatrixReader):
    def __init__(self, array: np.ndarray, owner: str) -> None: ...

class CsrReader(MatrixReader):
    def __init__(
        self, data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, n_features: int, owner: str
    ) -> None: ...

from typing import Protocol

import numpy as np

from fastnb._native.scoring.scorers import Scorer

class SparseRows(Protocol):
    @property
    def indptr(self) -> np.ndarray: ...
    @property
    def indices(self) -> np.ndarray: ...
    @property
    def values(self) -> np.ndarray: ...

class PackedCells:
    def __init__(
        self,
        indptr: np.ndarray,
        labels: np.ndarray,
        first: np.ndarray,
        second: np.ndarray,
        n_classes: int,
        first_class: int,
        stop_class: int,
    ) -> None: ...

class NbsvmScorer(Scorer):
    def __init__(
        self, cells: PackedCells, offsets: np.ndarray, empty_scores: np.ndarray, factor: float
    ) -> None: ...

class NbsvmDescent:
    def __init__(
        self,
        cells: PackedCells,
        label_indptr: np.ndarray,
        labels: np.ndarray,
        costs: np.ndarray,
        bias: np.ndarray,
        bias_scale: float,
    ) -> None: ...
    @property
    def bias(self) -> np.ndarray: ...
    def visit(self, rows: SparseRows, first_row: int, order: np.ndarray, step_size: float) -> None: ...
    def write_weights(self, indptr: np.ndarray, cells: np.ndarray, scales: np.ndarray) -> None: ...

from typing import Protocol

import numpy as np

UNITS_OF_MASS: int
UNITS_OF_WEIGHT: int

class CellTable(Protocol):
    @property
    def document_counts(self) -> np.ndarray: ...
    @property
    def indptr(self) -> np.ndarray: ...
    @property
    def cells(self) -> np.ndarray: ...

class TableSum:
    def __init__(
        self,
        left: CellTable,
        left_rows: np.ndarray,
        right: CellTable,
        right_rows: np.ndarray,
        sign: int,
        is_full: np.ndarray,
        n_classes: int,
    ) -> None: ...
    def count(self, start: int, stop: int) -> None: ...
    def allocate(self) -> tuple[np.ndarray, np.ndarray]: ...
    def fill(self, start: int, stop: int) -> None: ...

def compute_weights(
    cells: np.ndarray, class_factors: np.ndarray, blend: float, svm: np.ndarray, bayes: np.ndarray
) -> None: ...
def compute_ratios(
    table: CellTable,
    start: int,
    stop: int,
    class_factors: np.ndarray,
    full_from: int,
    damping: float,
    ratios: np.ndarray,
) -> tuple[int, int]: ...

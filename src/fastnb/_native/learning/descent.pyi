from typing import Any

import numpy as np

def grouped_entries(
    rows: Any, pair_indptr: np.ndarray, classes: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]: ...

class Descent:
    def __init__(
        self,
        rows: tuple[np.ndarray, np.ndarray],
        targets: tuple[np.ndarray, np.ndarray, int],
        pairs: Any,
        scales: np.ndarray,
        costs: np.ndarray,
        n_slots: int,
    ) -> None: ...
    def visit(self, numbers: np.ndarray) -> None: ...
    def weights(self) -> np.ndarray: ...
    def margins(self, numbers: np.ndarray) -> np.ndarray: ...
    @property
    def bias(self) -> np.ndarray: ...

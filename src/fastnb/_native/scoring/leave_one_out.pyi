from collections.abc import Callable
from typing import Protocol

import numpy as np

FAMILIES: tuple[str, ...]
ENTROPY_POWERS: tuple[float, ...]

class _RowLabels(Protocol):
    """The part of `Labels` that leave-one-out reads."""

    @property
    def classes(self) -> np.ndarray: ...
    @property
    def codes(self) -> np.ndarray: ...
    def rows_by_class(self, weights: None, /) -> np.ndarray: ...

class SharedPairs:
    document_counts: np.ndarray
    def __init__(
        self, indptr: np.ndarray, ids: np.ndarray, document_counts: np.ndarray, labels: _RowLabels
    ) -> None: ...
    def count_visits(self) -> int: ...

class SharedCounts:
    class_totals: np.ndarray
    def __init__(
        self,
        pairs: SharedPairs,
        values: np.ndarray,
        idf: np.ndarray,
        entropy_constants: Callable[[np.ndarray], tuple[np.ndarray, float, float]],
    ) -> None: ...
    def prepare(self, family: str, parameter: float) -> None: ...

class LeaveOneOut:
    def __init__(self, counts: SharedCounts, rows: slice, unit_length: bool) -> None: ...
    def score(
        self,
        family: str,
        parameter: float,
        class_count: np.ndarray,
        best: np.ndarray,
        scores: np.ndarray | None = None,
    ) -> None: ...

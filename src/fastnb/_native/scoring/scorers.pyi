from typing import Protocol

import numpy as np

from fastnb._native.rows import RowReader

class Pairs(Protocol):
    """The (feature, class) pairs that were seen, in order of feature, as `Counts` holds them."""

    @property
    def indptr(self) -> np.ndarray: ...
    @property
    def classes(self) -> np.ndarray: ...

Weights = tuple[Pairs, np.ndarray, np.ndarray, np.ndarray]  # a `LinearWeights`

MOST_SHARED_COLUMNS: int

class Scorer:
    n_classes: int
    n_features: int
    def score_in_place(self, reader: RowReader, start: int, out: np.ndarray) -> int: ...
    def classify_in_place(self, reader: RowReader, start: int, out: np.ndarray) -> int: ...

class LinearScorer(Scorer):
    def __init__(self, weights: Weights, bias: np.ndarray) -> None: ...

class DenseScorer(LinearScorer):
    n_rows: int
    def __init__(
        self, weights: Weights, bias: np.ndarray, distinct: tuple[np.ndarray, np.ndarray] | None = None
    ) -> None: ...
    def fill(self, start: int, stop: int) -> None: ...

class GuardedScorer(Scorer):
    def __init__(self, inner: Scorer, guard: Scorer) -> None: ...

class TemperedScorer(Scorer):
    def __init__(
        self, inner: Scorer, scale: float, power: float, usual_lead: float, damping: float
    ) -> None: ...

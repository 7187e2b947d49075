from collections.abc import Callable
from typing import NoReturn

import numpy as np

from fastnb._native.rows import RowReader
from fastnb._native.scoring.scorers import LinearScorer, Weights

CODE_TYPES: tuple[np.dtype, ...]

class CategoryReader(RowReader):
    def __init__(
        self,
        codes: np.ndarray,
        offsets: np.ndarray,
        skip_missing: bool,
        skip_unknown: bool,
        refuse: Callable[[int, int], NoReturn],
    ) -> None: ...

class CategoryScorer(LinearScorer):
    def __init__(
        self, weights: Weights, class_terms: np.ndarray, columns: np.ndarray, bias: np.ndarray
    ) -> None: ...

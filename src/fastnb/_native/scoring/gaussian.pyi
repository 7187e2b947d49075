import numpy as np

from fastnb._native.rows import RowReader
from fastnb._native.scoring.scorers import Scorer

def gather_moments(
    reader: RowReader, start: int, stop: int, labels: np.ndarray, weights: np.ndarray | None, n_classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...

class GaussianScorer(Scorer):
    def __init__(self, means: np.ndarray, scales: np.ndarray, bias: np.ndarray) -> None: ...

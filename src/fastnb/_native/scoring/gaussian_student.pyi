import numpy as np

from fastnb._native.scoring.scorers import Scorer

class StudentScorer(Scorer):
    def __init__(
        self, means: np.ndarray, scales: np.ndarray, powers: np.ndarray, bias: np.ndarray
    ) -> None: ...

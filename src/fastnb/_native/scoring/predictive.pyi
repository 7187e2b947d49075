import numpy as np

from fastnb._native.scoring.scorers import Pairs, Scorer

class PredictiveScorer(Scorer):
    def __init__(
        self,
        counts: Pairs,
        alpha: np.ndarray,
        bias: np.ndarray,
        totals: np.ndarray | None = None,
        slopes: np.ndarray | None = None,
    ) -> None: ...
    def contributions(self, ids: np.ndarray, values: np.ndarray) -> np.ndarray: ...

import numpy as np

from fastnb._native.scoring.scorers import Weights

def find_distinct_features(weights: Weights) -> tuple[np.ndarray, np.ndarray] | None: ...

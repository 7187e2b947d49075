import numpy as np

from fastnb._native.rows import RowReader
from fastnb._native.scoring.scorers import Scorer

def rank_rows(
    reader: RowReader,
    scorer: Scorer,
    start: int,
    log_prior: np.ndarray,
    best: np.ndarray,
    probabilities: np.ndarray,
) -> int: ...

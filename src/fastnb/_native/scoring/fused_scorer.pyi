import numpy as np

from fastnb._native.rows import RowReader
from fastnb._native.scoring.scorers import LinearScorer

MAX_TERM_BYTES: int

def slot_size(n_classes: int) -> int: ...

class FusedScorer(LinearScorer):
    def __init__(
        self,
        weights: object,
        bias: np.ndarray,
        text: np.ndarray,
        offsets: np.ndarray,
        priorities: np.ndarray,
        n_slots: int,
    ) -> None: ...
    def classify_documents(self, reader: RowReader, start: int, out: np.ndarray, fallback: int) -> int: ...

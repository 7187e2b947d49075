from typing import Self

import numpy as np

from fastnb._native.rows import RowReader
from fastnb._native.text.documents import Documents
from fastnb._native.text.tokenizer import Tokenizer
from fastnb._native.text.vocabulary import TermIndex

WEIGHTINGS: tuple[str, ...]

class TextReader(RowReader):
    def __init__(
        self,
        tokenizer: Tokenizer,
        index: TermIndex | None,
        weighting: str,
        scales: np.ndarray | None = None,
    ) -> None: ...
    def sorted_terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def text_size(self) -> int: ...
    def open(self, documents: Documents | None) -> Self: ...
    def frequencies(self, places: np.ndarray | None = None) -> np.ndarray: ...
    def known_shares(self, start: int, out: np.ndarray) -> None: ...
    def matrix_rows(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

def apply_weighting(indptr: np.ndarray, counts: np.ndarray, weighting: str) -> np.ndarray: ...

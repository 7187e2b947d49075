from typing import Self

import numpy as np

from fastnb._native.text.documents import Documents
from fastnb._native.text.tokenizer import Tokenizer

class HashingReader:
    def __init__(self, tokenizer: Tokenizer, n_features: int, alternate_sign: bool) -> None: ...
    def open(self, documents: Documents) -> Self: ...
    def matrix_rows(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

import numpy as np

from fastnb._native.text.documents import Documents
from fastnb._native.text.unicode import CharacterTables
from fastnb._native.text.vocabulary import TermIndex
from fastnb._native.text.word_filter import WordFilter

ANALYZERS: tuple[str, ...]

class Tokenizer:
    def __init__(
        self,
        tables: CharacterTables,
        analyzer: str,
        ngram_range: tuple[int, int],
        lowercase: bool,
        min_length: int,
        max_length: int,
        word_filter: WordFilter | None,
        words_hold_spaces: bool = False,
        symbols: bool = False,
    ) -> None: ...
    def terms(self, documents: Documents) -> list[str]: ...
    def index(
        self, text: np.ndarray, offsets: np.ndarray, frequent: np.ndarray | None = None
    ) -> TermIndex: ...

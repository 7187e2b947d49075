from collections.abc import Callable

from fastnb._native.text.vocabulary import Vocabulary

class WordFilter:
    def __init__(self, stop_words: Vocabulary | None, stem: Callable[[str], str] | None) -> None: ...

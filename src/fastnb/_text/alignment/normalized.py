"""Maps the characters of a normalised text to those of the original."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from fastnb._native.text.unicode import CharacterTables

Range = tuple[int, int]  # the start and end of a slice


class NormalizedText:
    """A text after Unicode normalisation and case folding, with the origin of each of its characters."""

    def __init__(self, original: str, tables: CharacterTables) -> None:
        self.original, self.text = original, tables.normalize(original)
        self.starts: Sequence[int] = range(len(original))
        self._ends: Sequence[int] = range(1, len(original) + 1)
        if not (original.isascii() and len(self.text) == len(original)):
            pieces = list(_normalize_pieces(original, tables))
            self.text = "".join(piece for _, _, piece in pieces)
            self.starts = [start for start, _, piece in pieces for _ in piece]
            self._ends = [end for _, end, piece in pieces for _ in piece]

    def original_range(self, place: Range) -> Range:
        """Return the range of the original that some normalised characters, at least one, came from."""
        return self.starts[place[0]], self._ends[place[1] - 1]


def _normalize_pieces(text: str, tables: CharacterTables) -> Iterator[tuple[int, int, str]]:
    """Cut the text where that does not change its normalisation, and yield each piece's range and result."""
    normalize = cache(tables.normalize)

    @cache
    def is_mark(character: str) -> bool:
        """Return whether the character becomes a combining mark, or vanishes as a soft hyphen does."""
        own = normalize(character)
        return not own or unicodedata.category(own[0])[0] == "M"

    cuts = [at for at in range(1, len(text)) if not is_mark(text[at]) or text[at - 1].isspace()]
    start = 0
    for cut, end in zip(cuts, [*cuts[1:], len(text)], strict=False):
        left = normalize(text[start:cut])
        if left + normalize(text[cut:end]) == normalize(text[start:end]):  # Hangul letters compose, for one
            yield start, cut, left
            start = cut
    yield start, len(text), normalize(text[start:])

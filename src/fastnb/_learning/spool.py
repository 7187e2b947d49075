"""Texts kept in a temporary file, to be read back in any order."""

from array import array
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import numpy as np

from fastnb._base.temporary import temporary_file
from fastnb._base.threads import split_by_cost

PIECE_BYTES = 1 << 23
TEXT_COST = 128  # a text's overhead in memory


class Spool:
    """A list of texts on disk, with one number for each in memory. Add all the texts before reading any."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._file = cleanup.enter_context(temporary_file())
        self._offsets = array("q", [0])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def extend(self, texts: Iterable[str]) -> None:
        for text in texts:
            self._offsets.append(self._offsets[-1] + self._file.write(text.encode(errors="surrogatepass")))

    def read(self, rows: np.ndarray) -> list[str]:
        texts = []
        for row in rows.tolist():
            start = self._file.seek(self._offsets[row])
            texts.append(self._file.read(self._offsets[row + 1] - start).decode(errors="surrogatepass"))
        return texts

    def pieces(self, rows: np.ndarray, row_cost: int = 0) -> Iterator[tuple[np.ndarray, list[str]]]:
        """Yield the rows and their texts a few megabytes at a time, with `row_cost` more bytes for each
        row.
        """
        offsets = np.frombuffer(self._offsets, np.int64)
        for piece in split_by_cost(offsets[1:][rows] - offsets[rows] + (TEXT_COST + row_cost), PIECE_BYTES):
            yield rows[piece], self.read(rows[piece])

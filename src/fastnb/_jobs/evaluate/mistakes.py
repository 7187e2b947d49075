"""Collects a model's mistakes on disk, and writes them with the most confident first.

Each row has `file`, `record`, the true `label`, the `predicted` one with its `probability` and `log_odds`,
and `text`. A multi-label model has a row for each label that was wrongly given, with `label` empty, and for
each that was missed, with `predicted` empty and the probability of its absence. Sorting needs temporary room
for about twice the mistakes' text.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import repeat
from typing import IO, TYPE_CHECKING

import numpy as np

from fastnb._scoring.tagging import sigmoid
from fastnb.io import Batch
from fastnb.io._writers import as_list, unused_names, write_report

if TYPE_CHECKING:
    import sqlite3

COLUMNS = {
    "file": str,
    "record": int,
    "label": str,
    "predicted": str,
    "probability": float,
    "log_odds": float,
    "text": str,
}
NO_LABEL = -1


class Mistakes:
    """A table of wrong predictions, held in a temporary SQLite database."""

    def __init__(self, database: "sqlite3.Connection", keep: Iterable[str]) -> None:
        self._database, self._keep = database, list(dict.fromkeys(keep))
        self.count = 0
        names = [*COLUMNS, *(f"kept_{place}" for place in range(len(self._keep)))]
        database.execute(f"CREATE TABLE mistakes ({', '.join(names)})")
        self._insert = f"INSERT INTO mistakes VALUES ({', '.join('?' * len(names))})"

    def add(
        self, batch: Batch, rows: np.ndarray, truth: np.ndarray, predicted: np.ndarray, log_odds: np.ndarray
    ) -> None:
        """Record wrong predictions for these rows of a batch.

        Labels are given as indices, and `log_odds` is the model's confidence in what it predicted.
        """
        from fastnb.io._arrow import as_arrow, take

        distinct, places = np.unique(rows, return_inverse=True)  # a row may have many wrong labels
        own = batch.texts
        own = (
            own.to_struct_array() if hasattr(own, "to_struct_array") and hasattr(own, "schema") else own
        )  # a table's row is written as JSON
        texts = [
            map(as_list(take(as_arrow(column), distinct)).__getitem__, places)
            for column in (own, *(batch.kept[name] for name in self._keep))
        ]
        numbers = np.asarray(batch.numbers)[rows], truth, predicted, sigmoid(log_odds), log_odds
        columns = repeat(batch.source.name, len(rows)), *(column.tolist() for column in numbers), *texts
        self._database.executemany(self._insert, zip(*columns, strict=True))
        self.count += len(rows)

    def write(self, file: IO[bytes], format: str, labels: Sequence[str]) -> None:
        """Write the recorded mistakes to a file, with the most confident first."""
        names = [*labels, None]  # the last is NO_LABEL's
        found = self._database.execute("SELECT * FROM mistakes ORDER BY log_odds DESC, rowid")
        end = len(COLUMNS)
        rows = ((*row[end:], *row[:2], names[row[2]], names[row[3]], *row[4:end]) for row in found)
        columns = dict.fromkeys(unused_names(self._keep, list(COLUMNS)), str) | COLUMNS
        write_report(file, format, columns, rows)


@contextmanager
def open_mistakes_table(keep: Iterable[str]) -> Iterator[Mistakes]:
    """Yield an empty `Mistakes` table in a temporary database, which is deleted afterwards.

    A database with no name is a temporary file, which SQLite sorts in a few megabytes of memory.
    """
    import sqlite3  # some builds of Python lack it, and nothing else needs it

    try:
        with closing(sqlite3.connect("")) as database:
            yield Mistakes(database, keep)
    except sqlite3.OperationalError as error:
        raise OSError(
            f"Cannot sort the mistakes in a temporary file in {_sqlite_folder()}: {error}. "
            "Set TMPDIR to a folder with more room."
        ) from None


def _sqlite_folder() -> str:
    """Return the folder of SQLite's temporary files. On Unix it prefers /var/tmp to Python's choice."""
    folders = [os.environ.get("SQLITE_TMPDIR"), os.environ.get("TMPDIR"), "/var/tmp"] * (os.name == "posix")
    return next((own for own in folders if own and os.access(own, os.W_OK)), tempfile.gettempdir())

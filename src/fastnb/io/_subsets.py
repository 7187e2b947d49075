"""Reads chosen records of a corpus, again and again."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from fastnb.io._arrow import numbers, take
from fastnb.io._corpus import Batch, Corpus


def take_records(batch: Batch, rows: np.ndarray) -> Batch:
    """Return a copy of the batch that has only the records at these positions."""

    def take_cells(cells: "pa.Array | pa.RecordBatch | list[str]") -> "pa.Array | list[str]":
        if isinstance(cells, list):
            return [cells[row] for row in rows.tolist()]
        return cells.take(numbers(rows)) if isinstance(cells, pa.RecordBatch) else take(cells, rows)

    kept = {name: take_cells(cells) for name, cells in batch.kept.items()}
    taken = Batch(take_cells(batch.texts), take(batch.labels, rows), kept)
    taken.source, taken.numbers = batch.source, np.asarray(batch.numbers)[rows]
    return taken


class BatchSpool:
    """Keeps labelled batches in a temporary file, which is quicker to read than their sources are."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._n_batches = file, 0

    def add(self, batch: Batch, bytes_read: int) -> None:
        """Append a batch, with how far its corpus had been read. Add all the batches before reading any."""
        pickle.dump((*batch, batch.source, batch.numbers, bytes_read), self._file, pickle.HIGHEST_PROTOCOL)
        self._n_batches += 1

    def read(self, corpus: Corpus) -> Iterator[Batch]:
        """Yield the batches in order, and advance the corpus's count of bytes."""
        position = 0
        for _ in range(self._n_batches):
            self._file.seek(position)
            *fields, source, record_numbers, corpus.bytes_read = pickle.load(self._file)
            position, batch = self._file.tell(), Batch(*fields)
            batch.source, batch.numbers = source, record_numbers
            yield batch


class CorpusSubset(Corpus):
    """The records that `choose` marks in each batch of a corpus, which has been read and checked whole.

    They come from the `spool` if there is one, and else from the files.
    """

    def __init__(
        self, whole: Corpus, choose: Callable[[Batch], np.ndarray], spool: BatchSpool | None
    ) -> None:
        request = replace(whole.request, exact_labels=True, warn=lambda message: None)
        super().__init__(whole.sources, request, whole.skip_bad_rows)
        self._choose, self._spool = choose, spool

    @property
    def is_repeatable(self) -> bool:
        return self._spool is not None or super().is_repeatable

    def __iter__(self) -> Iterator[Batch]:
        batches: Iterable[Batch] = super().__iter__() if self._spool is None else self._spool.read(self)
        for batch in batches:
            if len(rows := np.flatnonzero(self._choose(batch))):
                yield take_records(batch, rows)

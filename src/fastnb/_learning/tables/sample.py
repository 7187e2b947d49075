"""Reads and samples the rows of a table for training."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np
import pyarrow.compute as pc

from fastnb._learning.held_out_rows import LeakedRows
from fastnb._learning.reservoir import MOST_COPIES, Reservoir
from fastnb._learning.sample import Limits, Sample
from fastnb._learning.sources import TrainingSource
from fastnb._models.mixed.frames import Frame
from fastnb._models.mixed.model import MixedModel, TableBatch
from fastnb._models.mixed.names import Name
from fastnb._models.mixed.statistics import MixedColumn
from fastnb._text.documents import hash_documents

CELL_CHARACTERS = 4  # what a cell that is no string counts for

# Gives the rows from the start. It is told the columns' kinds and conventions, once they are known.
ReadTable = Callable[[Collection[MixedColumn]], Iterable[TableBatch]]


class TableReservoir(Reservoir[TableBatch]):
    """Each row draws a random key, since equal rows of a table need not be copies of each other.

    Rows that share a rare text have its hash as their key, and so are drawn together. A copy outside the
    sample would stay in the counts when its twin is held out, and give the answer away.
    """

    def __init__(self, seed: int | None, limits: Limits, model: MixedModel) -> None:
        super().__init__(limits)
        self._random, self._kinds = np.random.default_rng(seed or 0), model.kinds
        self._seed = (seed or 0) % 2**64
        is_counting = len(model.classes) > 0  # the sample that chooses the kinds is not held out of counts
        self._text_names = [name for name, kind in self._kinds.items() if kind == "text" and is_counting]
        self._frequent_hashes = {name: np.empty(0, np.uint64) for name in self._text_names}
        self.names: Collection[Name] = ()  # of the table's columns, with those that the model ignores

    def sample(self) -> TableBatch:
        if not self._size[0]:
            raise ValueError("There are no rows to train on.")
        return TableBatch(*self._cut()[:3])

    def find_leaks(self, sample: TableBatch) -> LeakedRows | None:
        """Return the sample's rows whose text is too frequent for all its copies to have been drawn."""
        if not self._text_names or sample.frame.n_rows == self.n_offered:
            return None
        mask, share = np.zeros(sample.frame.n_rows, bool), 0.0
        for name, frequent in self._frequent_hashes.items():
            rows, hashes = self._hash_texts(sample.frame, name)
            distinct, numbers, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
            has_leaked = (sizes >= MOST_COPIES) | np.isin(distinct, frequent)
            mask[rows[has_leaked[numbers]]] = True
            share = max(share, float(has_leaked.sum()) / max(len(distinct), 1))
        return LeakedRows(mask, share) if mask.any() else None

    def _measure_rows(self, inputs: Frame) -> tuple[np.ndarray, np.ndarray]:
        self.names = inputs.columns
        names = self._list_kept_columns(inputs)
        lengths = np.full(inputs.n_rows, CELL_CHARACTERS * len(names))
        for cells in map(inputs.cells, names):
            if cells.family == "strings":
                lengths[cells.rows] += pc.binary_length(cells.values).to_numpy()
        keys = self._random.integers(2**64, size=inputs.n_rows, dtype=np.uint64)
        for name in self._text_names:
            rows, hashes = self._hash_texts(inputs, name)
            distinct, numbers, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
            is_rare = sizes[numbers] <= MOST_COPIES
            keys[rows[is_rare]] = hashes[is_rare]
            if not is_rare.all():
                frequent = np.union1d(self._frequent_hashes[name], distinct[sizes > MOST_COPIES])
                self._frequent_hashes = self._frequent_hashes | {name: frequent}
        return keys, lengths

    def _hash_texts(self, inputs: Frame, name: Name) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that have a text in this column, and those texts' hashes."""
        cells = inputs.cells(name)
        if cells.family != "strings" or not len(cells.rows):
            return np.empty(0, int), np.empty(0, np.uint64)
        hashes = hash_documents(cells.texts(), self._seed)
        return cells.rows, hashes

    def _take_inputs(self, inputs: Frame, rows: np.ndarray) -> Frame:
        return inputs.take(rows, self._list_kept_columns(inputs))

    def _concatenate_inputs(self, parts: Sequence[Frame]) -> Frame:
        return parts[0].followed_by(parts[1:])

    def _list_kept_columns(self, frame: Frame) -> list[Name]:
        return [name for name in frame.columns if self._kinds.get(name) != "ignored"]


class TableSource(TrainingSource[MixedModel, TableBatch]):
    """The rows of a table, which can be read any number of times."""

    def __init__(self, read: ReadTable, seed: int | None = None, has_semicolons: bool = False) -> None:
        """`has_semicolons` says that those part the cells of the file, which suggests decimal commas."""
        self.read, self._seed, self.has_semicolons = read, seed, has_semicolons

    def new_reservoir(self, model: MixedModel, limits: Limits) -> TableReservoir:
        return TableReservoir(self._seed, limits, model)

    @contextmanager
    def fill_reservoir(self, reservoir: Reservoir[TableBatch]) -> Iterator[Self]:
        deque(map(reservoir.offer, self.read(())), maxlen=0)
        yield self


def take_rows(batch: TableBatch, rows: np.ndarray, names: list[Name]) -> TableBatch:
    """Return these rows and columns of a batch."""
    frame, labels, weights = batch
    return TableBatch(
        frame.take(rows, names), labels.take(rows), np.ones(len(rows)) if weights is None else weights[rows]
    )


def text_sample(sample: TableBatch, name: Name) -> Sample:
    """Return a text column of the sample as a sample of documents, without the rows that have no value."""
    cells = sample.frame.cells(name)
    assert sample.weights is not None
    labels = sample.labels.take(cells.rows)
    texts = Sample(cells.texts().to_pylist() if len(cells.rows) else [], labels, sample.weights[cells.rows])
    return texts.take(np.argsort(texts.copy_keys, kind="stable"))  # as a reservoir orders documents

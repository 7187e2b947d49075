"""A bounded random sample of a table's rows."""

from functools import reduce
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fastnb._base.labels import Labels, join_classes
from fastnb._learning.sample import LONGEST_DOCUMENT, SLACK, TUNING_LIMITS, Sample
from fastnb._models.mixed.model import TableBatch
from fastnb._models.mixed.names import Name

CELL_CHARACTERS = 4  # what a cell that is no string counts for


class TableReservoir:
    """Each row draws a key, and the lowest keys stay. So the sample does not depend on the batches."""

    def __init__(self, seed: Any, ignored: set[Name]) -> None:
        self._random, self._ignored = np.random.default_rng(seed or 0), ignored
        self._pieces: list[TableBatch] = []
        self._keys, self._sizes, self._cutoff = np.empty(0), np.empty(0), 1.0
        self.n_offered = 0

    def offer(self, batch: TableBatch) -> TableBatch:
        """Returns the batch, to be passed on."""
        names = [name for name in batch.frame.columns if name not in self._ignored]
        keys, sizes = self._random.random(batch.frame.n_rows), _row_sizes(batch, names)
        self.n_offered += len(keys)
        is_wanted = (keys < self._cutoff) & (sizes <= LONGEST_DOCUMENT)
        rows = np.flatnonzero(is_wanted if batch.weights is None else is_wanted & (batch.weights > 0))
        rows = rows[self._fitting(keys[rows], sizes[rows])]
        self._pieces.append(rows_of(batch, rows, names))
        self._keys, self._sizes = np.append(self._keys, keys[rows]), np.append(self._sizes, sizes[rows])
        if np.any([len(self._keys), self._sizes.sum()] > np.multiply(TUNING_LIMITS, SLACK)):
            self.sample()
        return batch

    def _fitting(self, keys: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The places of the lowest keys that stay within the limits. No higher key is taken afterwards."""
        order = np.argsort(keys)
        order = order[keys[order] < self._cutoff]
        n_kept = TUNING_LIMITS.n_fitting(sizes[order])
        self._cutoff = keys[order[n_kept]] if n_kept < len(order) else self._cutoff
        return order[:n_kept]

    def sample(self) -> TableBatch:
        """In random order."""
        if not len(self._keys):
            raise ValueError("There are no rows to train on.")
        frames, labels, weights = zip(*self._pieces, strict=True)
        classes = reduce(join_classes, (own.classes for own in labels))
        codes = np.concatenate([own.renumbered(classes).codes for own in labels])
        whole = TableBatch(frames[0].followed_by(frames[1:]), Labels(classes, codes), np.concatenate(weights))
        rows = self._fitting(self._keys, self._sizes)
        self._pieces, self._keys, self._sizes = [rows_of(whole, rows)], self._keys[rows], self._sizes[rows]
        return self._pieces[0]


def _row_sizes(batch: TableBatch, names: list[Name]) -> np.ndarray:
    sizes = np.full(batch.frame.n_rows, CELL_CHARACTERS * len(names))
    for cells in map(batch.frame.cells, names):
        if cells.family == "strings":
            sizes[cells.rows] += pc.binary_length(cells.values).to_numpy()
    return sizes


def rows_of(batch: TableBatch, rows: np.ndarray, names: list[Name] | None = None) -> TableBatch:
    frame, (classes, codes), weights = batch
    weights = np.ones(len(rows)) if weights is None else weights[rows]
    return TableBatch(
        frame.take(rows, frame.columns if names is None else names), Labels(classes, codes[rows]), weights
    )


def text_sample(sample: TableBatch, name: Name) -> Sample:
    """Of the rows that have a value in this column."""
    cells = sample.frame.cells(name)
    assert sample.weights is not None
    present, codes = np.unique(sample.labels.codes[cells.rows], return_inverse=True)
    labels = Labels(sample.labels.classes[present], codes.astype(np.int32))
    texts = Sample(cells.texts().to_pylist() if len(cells.rows) else [], labels, sample.weights[cells.rows])
    order = np.argsort(texts.copy_keys, kind="stable")  # as a reservoir orders them
    return texts.take(order, labels.classes)

"""Reads from each record what folds are made by, and keeps that on disk."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import BinaryIO

import numpy as np

from fastnb._base.labels import Labels
from fastnb._learning.copies import copy_keys
from fastnb.io import Batch
from fastnb.io._arrow import as_arrow, as_text, factorize
from fastnb.io._reading import Source


class RecordFacts:
    """Holds two numbers for each record in a temporary file, found by its source and its number there."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._n_slots = file, 0
        self._first_slots: dict[Source, int] = {}

    def write(self, batch: Batch, facts: np.ndarray) -> None:
        """Store a row of two 8-byte numbers for each record. Give the batches of one source together."""
        slots = self._first_slots.setdefault(batch.source, self._n_slots) + np.asarray(batch.numbers)
        block = np.zeros((slots[-1] - slots[0] + 1, 2), facts.dtype)  # with gaps for bad records
        block[slots - slots[0]] = facts
        self._file.seek(16 * int(slots[0]))
        self._file.write(block.tobytes())
        self._n_slots = max(self._n_slots, int(slots[-1]) + 1)

    def read(self, batch: Batch, dtype: type[np.generic]) -> np.ndarray:
        """Return the rows that were stored for these records."""
        slots = self._first_slots[batch.source] + np.asarray(batch.numbers)
        self._file.seek(16 * int(slots[0]))
        block = np.frombuffer(self._file.read(16 * int(slots[-1] - slots[0] + 1)), dtype)
        return block.reshape(-1, 2)[slots - slots[0]]


def scramble_keys(keys: np.ndarray) -> np.ndarray:
    """Return a different uint64 for each, whose bits all depend on all of its bits."""
    keys = (keys ^ (keys >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray(keys ^ (keys >> np.uint64(32)))


def hash_names(names: Iterable[str]) -> np.ndarray:
    """Return a uint64 for each name, regardless of its case and spacing. That of a blank name is 0."""
    folded = ("".join(name.casefold().split()).encode(errors="surrogatepass") for name in names)
    digests = (blake2b(name, digest_size=8).digest() if name else bytes(8) for name in folded)
    return np.frombuffer(b"".join(digests), "<u8")


def hash_cells(cells: object) -> np.ndarray:
    """Return `hash_names` of a column of any type."""
    values, codes = factorize(as_text(as_arrow(cells)))
    return hash_names(value or "" for value in values).take(codes)


def hash_inputs(batch: Batch, is_table: bool) -> np.ndarray:
    """Return a key for each document or row, which is the same for its copies."""
    inputs = batch.texts
    if isinstance(inputs, list) or not is_table:
        return copy_keys(
            [text or "" for text in (inputs if isinstance(inputs, list) else inputs.to_pylist())]
        )
    keys = np.zeros(len(inputs), np.uint64)
    for column in inputs.columns:
        keys = scramble_keys(keys + hash_cells(column))
    return keys


def hash_labels(labels: Labels) -> np.ndarray:
    """Return a key for each row's label, or for its set of labels."""
    keys = np.zeros(labels.n_rows, np.uint64)
    np.add.at(keys, labels.rows, hash_names(labels.classes.tolist()).take(labels.codes))
    return keys

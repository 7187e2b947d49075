"""Draws a bounded random sample from a stream of documents or of a table's rows."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from fastnb._base.labels import Labels
from fastnb._learning.sample import (
    DOCUMENTS_PER_LABEL,
    LONGEST_DOCUMENT,
    SCORE_LIMITS,
    Limits,
    Sample,
    first_rows_of_each_label,
    rank_among_copies,
    rank_among_equals,
)
from fastnb._native.text.documents import Documents

Drawn = TypeVar("Drawn", covariant=True)
Batch = TypeVar("Batch", bound=tuple)  # of the inputs, their labels, and their weights or None

SLACK = 1.25  # a reservoir outgrows its limits by this much between cuts, so that it seldom sorts
MOST_COPIES = 16  # of one text under one label, so that a much repeated text cannot fill the sample
NO_CUTOFF = np.iinfo(np.uint64).max
ROW_BYTES = 40 + sys.getsizeof("")


class KeptRows(NamedTuple):
    """Some rows that a reservoir holds."""

    inputs: Any  # in the form that the subclass keeps them in
    labels: Labels
    weights: np.ndarray
    keys: np.ndarray
    lengths: np.ndarray

    @property
    def size(self) -> np.ndarray:
        """The number of rows and of characters, in the order of `Limits`."""
        return np.array([len(self.lengths), self.lengths.sum()])


class Reservoir(ABC, Generic[Drawn]):
    """Gives each row a random key, and keeps the rows with the smallest keys that fit within the limits.

    So the sample does not depend on how the stream is cut into batches. A subclass handles one kind of input.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._pieces: list[KeptRows] = []
        self._size = self._size_after_cut = np.zeros(2, int)
        self._cutoff = np.uint64(NO_CUTOFF)
        self._label_cutoffs: dict[object, int] = {}  # the last key among each label's first few rows
        self.n_offered = 0

    @abstractmethod
    def sample(self) -> Drawn:
        """Return the rows that have been drawn, in order of key."""

    @abstractmethod
    def _measure_rows(self, inputs: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's uint64 key and its length in characters."""

    @abstractmethod
    def _take_inputs(self, inputs: Any, rows: np.ndarray) -> Any:
        """Return a copy of these rows of a batch, or of inputs that are already kept."""

    @abstractmethod
    def _concatenate_inputs(self, parts: Sequence[Any]) -> Any: ...

    def offer(self, batch: Batch) -> Batch:
        """Keep the rows of the batch that may belong in the sample, and return the batch to be passed on."""
        inputs, labels, weights = batch
        keys, lengths = self._measure_rows(inputs)
        self.n_offered += len(keys)
        offered = KeptRows(inputs, labels, np.ones(len(keys)) if weights is None else weights, keys, lengths)
        is_wanted = (lengths <= LONGEST_DOCUMENT) & (offered.weights > 0)
        if self._cutoff < NO_CUTOFF:
            is_wanted &= keys < self._row_cutoffs(labels)
        kept = self._keep_smallest(offered, np.flatnonzero(is_wanted))
        if len(kept.keys) or not self._pieces:
            self._pieces = [*self._pieces, kept]
            self._size = self._size + kept.size
        if np.any(self._size > SLACK * np.maximum(self._limits, self._size_after_cut)):
            self._cut()
        return batch

    def empty_copy(self) -> Self:
        """Return a copy of this reservoir, which must be empty, to be offered one shard of the stream."""
        return copy(self)

    def merge(self, other: Self) -> None:
        """Take in the other's rows, as if they had been offered here. Copies of this one do not change."""
        self._pieces = self._pieces + other._pieces
        self.n_offered += other.n_offered
        self._cutoff = min(self._cutoff, other._cutoff)
        if self._pieces:
            self._cut()

    def __sizeof__(self) -> int:
        return int(self._size @ (ROW_BYTES, 1))

    def _row_cutoffs(self, labels: Labels) -> np.ndarray:
        """Return for each row the key below which it may belong in the sample."""
        by_label = [self._label_cutoffs.get(label, NO_CUTOFF) for label in labels.classes.tolist()]
        if max(by_label, default=0) <= int(self._cutoff):
            return np.array(self._cutoff)
        own, cutoffs = np.array(by_label, np.uint64).take(labels.codes), np.full(labels.n_rows, self._cutoff)
        np.maximum.at(cutoffs, labels.rows[own > self._cutoff], own[own > self._cutoff])
        return cutoffs

    def _keep_smallest(self, piece: KeptRows, rows: np.ndarray) -> KeptRows:
        """Lower the cutoff until these rows of the piece fit, and return those that stay, in order of key."""
        inputs, labels, weights, keys, lengths = piece
        rows = rows[np.argsort(keys[rows], kind="stable")]
        rows = rows[rank_among_copies(keys[rows], labels.take(rows)) < MOST_COPIES]
        n_fitting = self._limits.count_fitting(lengths[rows])
        if n_fitting < len(rows):
            self._cutoff = min(self._cutoff, keys[rows[n_fitting]])
        is_kept = keys[rows] < self._cutoff
        if not is_kept.all():
            is_kept[first_rows_of_each_label(labels.take(rows))] = True
        rows = rows[is_kept]
        return KeptRows(
            self._take_inputs(inputs, rows), labels.take(rows), weights[rows], keys[rows], lengths[rows]
        )

    def _cut(self) -> KeptRows:
        """Drop the rows that are past the limits, and return the others in order of key."""
        inputs, labels, *arrays = zip(*self._pieces, strict=True)
        whole = KeptRows(
            self._concatenate_inputs(inputs), Labels.concatenate(labels), *map(np.concatenate, arrays)
        )
        kept = self._keep_smallest(whole, np.arange(len(whole.keys)))
        self._pieces = [kept]
        self._size = self._size_after_cut = kept.size
        if self._cutoff < NO_CUTOFF:
            classes, codes, _ = kept.labels
            is_last = rank_among_equals(codes) == DOCUMENTS_PER_LABEL - 1
            keys = kept.keys[kept.labels.rows[is_last]]
            self._label_cutoffs = dict(zip(classes[codes[is_last]].tolist(), keys.tolist(), strict=True))
        return kept


class DocumentReservoir(Reservoir[Sample]):
    """A document's key is a seeded hash of its text, so copies are drawn together, also from other shards."""

    def __init__(self, seed: int | None, limits: Limits) -> None:
        super().__init__(limits)
        self._seed = (seed or 0) % 2**64

    def sample(self) -> Sample:
        if not self._pieces:
            return Sample([], Labels(np.empty(0), np.empty(0, np.int32)), np.empty(0))
        texts, labels, weights, _, lengths = self._cut()
        return Sample(texts, labels.drop_unused_classes(), weights, lengths)

    def _measure_rows(self, inputs: Documents) -> tuple[np.ndarray, np.ndarray]:
        # Hashing every byte takes a fifth as long as counting, which is too much for a score alone.
        return inputs.hashes(self._seed, self._limits == SCORE_LIMITS), inputs.lengths()

    def _take_inputs(self, inputs: Documents | list[str], rows: np.ndarray) -> list[str]:
        return list(map(inputs.__getitem__ if isinstance(inputs, list) else inputs.text, rows.tolist()))

    def _concatenate_inputs(self, parts: Sequence[list[str]]) -> list[str]:
        return [text for part in parts for text in part]

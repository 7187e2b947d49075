"""A bounded, seeded sample of a stream of documents, and its cache of token ids."""

import sys
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from fastnb._base.immutable import cached
from fastnb._base.label_sets import LabelSets
from fastnb._base.labels import Labels, encode_labels
from fastnb._models.text.counting import Labelled
from fastnb._native.text.labels import number_objects
from fastnb._text.analysis import Analysis
from fastnb._text.documents import document_batches


class Limits(NamedTuple):
    n_documents: int
    n_characters: int

    def n_fitting(self, lengths: np.ndarray) -> int:
        """How many documents of these lengths, from the first on, stay within the limits."""
        return int(np.searchsorted(np.cumsum(lengths[: self.n_documents]), self.n_characters, "right"))


TUNING_LIMITS = Limits(50_000, 24_000_000)  # for calibration too
REFINING_LIMITS = Limits(200_000, 100_000_000)
LONGEST_DOCUMENT = (
    TUNING_LIMITS.n_characters // 10
)  # under any limits, so that a sample holds the smaller ones
SLACK = 1.25  # a reservoir outgrows its limits by this much between cuts, so that it seldom sorts
MOST_COPIES = 16  # of one text under one label, so that a much repeated text cannot fill the sample
DOCUMENTS_PER_LABEL = 3  # that a sample keeps beyond its limits, so that a rare label is in it too
DOCUMENT = np.dtype(
    [("key", np.uint64), ("length", int), ("text", object), ("label", object), ("weight", float)]
)
NO_CUTOFF = np.iinfo(np.uint64).max
LabelSplitter = Callable[[Labels], LabelSets]  # gives the labels of each document

TOKENIZED_AT_ONCE = 1024


class Tokenized:
    """Term counts in CSR form."""

    def __init__(self, analysis: Analysis, texts: list[str]) -> None:
        reader = analysis.reader(None)

        def pieces() -> Iterator[tuple[np.ndarray, ...]]:
            for start in range(0, len(texts), TOKENIZED_AT_ONCE):
                for documents in analysis.batches(texts[start : start + TOKENIZED_AT_ONCE]):
                    yield reader.open(documents).matrix_rows(0, len(documents))

        self.sizes, self.ids, self.values = map(np.concatenate, zip(*pieces(), strict=True))
        self.indptr = np.append(0, np.cumsum(self.sizes))
        self.document_counts = reader.frequencies()[:, 1]
        occurs = self.document_counts > 0  # the reader may number the parts of an n-gram too
        if not occurs.all():
            self.ids = (np.cumsum(occurs, dtype=np.int32) - 1).take(self.ids)
            self.document_counts = self.document_counts[occurs]


def single_labels(labels: Labels) -> LabelSets:
    return LabelSets(labels.classes, np.arange(len(labels.codes) + 1), labels.codes)


def _ranks_among_equals(values: np.ndarray) -> np.ndarray:
    """Return for each value how many of those before it are equal to it."""
    order = np.argsort(values, kind="stable")
    ranks = np.empty(len(values), int)
    ranks[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return ranks


def _first_rows_of_each_label(sets: LabelSets) -> np.ndarray:
    return np.unique(sets.rows[_ranks_among_equals(sets.codes) < DOCUMENTS_PER_LABEL])


def _copy_ranks(keys: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return for each document how many of those before it have both its text and its label."""
    return _ranks_among_equals(keys + codes.astype(np.uint64))


class Sample:
    """Labelled documents in random order, so that any first few are a sample too."""

    def __init__(
        self,
        texts: list[str],
        labels: Labels,
        weights: np.ndarray,
        lengths: np.ndarray | None = None,
        split_labels: LabelSplitter = single_labels,
    ) -> None:
        self.texts, self.labels, self.weights, self._split_labels = texts, labels, weights, split_labels
        # As the reservoir measured them, which for text from a file is in bytes.
        self._lengths = np.fromiter(map(len, texts), int, len(texts)) if lengths is None else lengths
        self._smaller: dict[int, Sample] = {}
        self._tokens: list[tuple[Analysis, Tokenized]] = []

    @cached
    def copy_keys(self) -> np.ndarray:
        """A number for each document, which it shares only with its copies."""
        return np.concatenate([batch.hashes(0) for batch in document_batches(self.texts)])

    def without_copies(self) -> "Sample":
        """Return the sample with each text once under each of its labels."""
        rows = np.flatnonzero(_copy_ranks(self.copy_keys, self.labels.codes) == 0)
        return self if len(rows) == len(self.texts) else self.take(rows, self.labels.classes)

    def tokens(self, analysis: Analysis) -> Tokenized:
        """Shared by the stages."""
        analysis = replace(analysis, weighting="count")
        for known, tokens in self._tokens:
            if known == analysis:
                return tokens
        self.keep(analysis, tokens := Tokenized(analysis, self.texts))
        return tokens

    def keep(self, analysis: Analysis, tokens: Tokenized) -> None:
        """To bound the memory, only the first and the latest are kept."""
        self._tokens[1:] = [(replace(analysis, weighting="count"), tokens)]

    def take(self, rows: np.ndarray, classes: np.ndarray) -> "Sample":
        """These rows, with their labels numbered by `classes`."""
        present, codes = np.unique(self.labels.codes[rows], return_inverse=True)
        labels = Labels(self.labels.classes[present], codes).renumbered(classes)
        texts = [self.texts[row] for row in rows.tolist()]
        return Sample(texts, labels, self.weights[rows], self._lengths[rows], self._split_labels)

    def followed_by(self, other: "Sample") -> "Sample":
        """The other must have all of this one's classes."""
        classes = other.labels.classes
        codes = np.append(self.labels.renumbered(classes).codes, other.labels.codes)
        return Sample(
            self.texts + other.texts, Labels(classes, codes), np.append(self.weights, other.weights)
        )

    def head(self, n_characters: int) -> "Sample":
        """Return a smaller sample, of about this many characters."""
        n_rows = int(np.searchsorted(np.cumsum([len(text) for text in self.texts]), n_characters)) + 1
        return self._first(n_rows)

    def within(self, limits: Limits) -> "Sample":
        """Return what a reservoir of these limits would have drawn."""
        return self._first(limits.n_fitting(self._lengths))

    def _first(self, n_rows: int) -> "Sample":
        """Return the first rows, and the first few of any label that is rare among those."""
        if n_rows >= len(self.texts):
            return self
        if n_rows not in self._smaller:
            keys = self.copy_keys
            rows = np.flatnonzero(keys[:n_rows] != keys[n_rows])  # copies stay together
            rare = _first_rows_of_each_label(self._split_labels(self.labels))
            rows = np.union1d(rows, rare)
            self._smaller[n_rows] = self.take(rows, self.labels.classes[np.unique(self.labels.codes[rows])])
        return self._smaller[n_rows]


def _size_of(lengths: np.ndarray) -> np.ndarray:
    """In the order of `Limits`."""
    return np.array([len(lengths), lengths.sum()])


class Reservoir:
    """Draws a sample from a stream, by keeping the documents whose seeded hashes are the smallest.

    So copies of a document are drawn together, and the sample does not depend on how the stream is divided.
    """

    def __init__(self, seed: int | None, limits: Limits, split_labels: LabelSplitter = single_labels) -> None:
        self._seed, self._limits, self._split_labels = (seed or 0) % 2**64, limits, split_labels
        self._pieces = [np.empty(0, DOCUMENT)]
        self._size = _size_of(np.zeros(0, int))  # of the pieces
        self._size_after_cut = self._size
        self._cutoff = np.uint64(NO_CUTOFF)
        self._label_cutoffs: dict[object, int] = {}  # the last key among each label's first few documents
        self.n_offered = 0
        self._label_type: type | None = None

    def offer(self, batch: Labelled) -> Labelled:
        """Returns the batch, to be passed on."""
        documents, (classes, codes), weights = batch
        if classes.dtype == object:  # NumPy would round huge integers and strip trailing NULs
            self._label_type = object
        self.n_offered += len(documents)
        keys, lengths = documents.hashes(self._seed), documents.lengths()
        weights = np.ones(len(keys)) if weights is None else weights
        rows = np.flatnonzero((lengths <= LONGEST_DOCUMENT) & (weights > 0))
        if self._cutoff < NO_CUTOFF:
            rows = rows[keys[rows] < self._row_cutoffs(batch.labels)[rows]]
        rows = rows[np.argsort(keys[rows], kind="stable")]
        rows = rows[self._rows_to_keep(keys[rows], lengths[rows], Labels(classes, codes[rows]))]
        new = np.zeros(len(rows), DOCUMENT)
        new["key"], new["length"], new["weight"] = keys[rows], lengths[rows], weights[rows]
        new["text"] = [documents.text(row) for row in rows.tolist()]
        new["label"] = np.fromiter(classes, object).take(codes[rows])  # shared, not copied for each document
        if len(new):
            self._pieces.append(new)
            self._size = self._size + _size_of(new["length"])
        if np.any(self._size > SLACK * np.maximum(self._limits, self._size_after_cut)):
            self._cut()
        return batch

    def _row_cutoffs(self, labels: Labels) -> np.ndarray:
        """Return for each document the key below which it may belong in the sample."""
        sets = self._split_labels(labels)
        by_label = [self._label_cutoffs.get(label, NO_CUTOFF) for label in sets.classes.tolist()]
        own, cutoffs = np.array(by_label, np.uint64).take(sets.codes), np.full(sets.n_rows, self._cutoff)
        np.maximum.at(cutoffs, sets.rows[own > self._cutoff], own[own > self._cutoff])
        return cutoffs

    def _rows_to_keep(self, keys: np.ndarray, lengths: np.ndarray, labels: Labels) -> np.ndarray:
        """Lower the cutoff until these documents, in order of key, fit. Return those that stay."""
        rows = np.flatnonzero(_copy_ranks(keys, labels.codes) < MOST_COPIES)
        n_fitting = self._limits.n_fitting(lengths[rows])
        if n_fitting < len(rows):
            self._cutoff = min(self._cutoff, keys[rows[n_fitting]])
        is_kept = keys[rows] < self._cutoff
        if not is_kept.all():
            sets = self._split_labels(Labels(labels.classes, labels.codes[rows]))
            is_kept[_first_rows_of_each_label(sets)] = True
        return rows[is_kept]

    def empty_copy(self) -> Self:
        """Return a copy of this reservoir, which must be empty, to be offered one shard of the stream."""
        shard = copy(self)
        shard._pieces = list(self._pieces)
        return shard

    def take_in(self, other: Self) -> None:
        """As if the other's documents had been offered here. A shallow copy of this one is not changed."""
        self._pieces = self._pieces + other._pieces
        self.n_offered += other.n_offered
        self._cutoff = min(self._cutoff, other._cutoff)
        self._label_type = self._label_type or other._label_type
        self._cut()

    def __sizeof__(self) -> int:
        return int(self._size @ (DOCUMENT.itemsize + sys.getsizeof(""), 1))

    def _cut(self) -> np.ndarray:
        """Drop the documents that are past the limits. Return the others, in order of key."""
        held = np.concatenate(self._pieces)
        held = held.take(np.argsort(held["key"], kind="stable"))
        kept = held.take(self._rows_to_keep(held["key"], held["length"], self._labels_of(held)))
        self._pieces = [kept]
        self._size = self._size_after_cut = _size_of(kept["length"])
        if self._cutoff < NO_CUTOFF:
            sets = self._split_labels(self._labels_of(kept))
            is_last = _ranks_among_equals(sets.codes) == DOCUMENTS_PER_LABEL - 1
            labels, keys = sets.classes[sets.codes[is_last]], kept["key"][sets.rows[is_last]]
            self._label_cutoffs = dict(zip(labels.tolist(), keys.tolist(), strict=True))
        return kept

    def _labels_of(self, documents: np.ndarray) -> Labels:
        distinct, codes = number_objects(documents["label"].tolist())
        classes, places = encode_labels(np.array(distinct, self._label_type))
        return Labels(classes, places.take(codes))

    def sample(self) -> Sample:
        kept = self._cut()
        weights, lengths = kept["weight"].copy(), kept["length"].copy()
        return Sample(kept["text"].tolist(), self._labels_of(kept), weights, lengths, self._split_labels)

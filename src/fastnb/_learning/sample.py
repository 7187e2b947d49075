"""A bounded random sample of the training documents, on which the stages of training make their choices."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastnb._base.csr import CsrMatrix
from fastnb._base.immutable import cached
from fastnb._base.labels import Labels
from fastnb._text.analysis import Analysis
from fastnb._text.documents import hash_documents


class Limits(NamedTuple):
    """The largest size of a sample."""

    n_documents: int
    n_characters: int

    def count_fitting(self, lengths: np.ndarray) -> int:
        """Return how many documents of these lengths, from the first on, stay within the limits."""
        return int(np.searchsorted(np.cumsum(lengths[: self.n_documents]), self.n_characters, "right"))


TUNING_LIMITS = Limits(50_000, 24_000_000)  # for calibration too
REFINING_LIMITS = Limits(200_000, 100_000_000)
SCORE_LIMITS = Limits(1000, 2_000_000)  # for a held-out score alone, which is worth little time
# This holds under any limits, so that a larger sample contains every smaller one.
LONGEST_DOCUMENT = TUNING_LIMITS.n_characters // 10
DOCUMENTS_PER_LABEL = 3  # that a sample keeps beyond its limits, so that a rare label is in it too
TOKENIZED_AT_ONCE = 1024


class TermCounts(NamedTuple):
    """The documents x terms matrix of counts, and the number of documents that have each term."""

    matrix: CsrMatrix
    document_counts: np.ndarray


def tokenize_texts(analysis: Analysis, texts: list[str]) -> TermCounts:
    """Count the terms of each text. The terms are numbered in order of first use."""
    reader = analysis.reader(None)

    def read_pieces() -> Iterator[tuple[np.ndarray, ...]]:
        for start in range(0, len(texts), TOKENIZED_AT_ONCE):
            for documents in analysis.batches(texts[start : start + TOKENIZED_AT_ONCE]):
                yield reader.open(documents).matrix_rows(0, len(documents))

    sizes, ids, values = map(np.concatenate, zip(*read_pieces(), strict=True))
    document_counts = reader.frequencies()[:, 1]
    occurs = document_counts > 0  # the reader may number the parts of an n-gram too
    if not occurs.all():
        ids, document_counts = (np.cumsum(occurs, dtype=np.int32) - 1).take(ids), document_counts[occurs]
    matrix = CsrMatrix(np.append(0, np.cumsum(sizes)), ids, values, len(document_counts))
    return TermCounts(matrix, document_counts)


def rank_among_equals(values: np.ndarray) -> np.ndarray:
    """Return for each value how many of those before it are equal to it."""
    order = np.argsort(values, kind="stable")
    ranks = np.empty(len(values), int)
    ranks[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return ranks


def rank_among_copies(keys: np.ndarray, labels: Labels) -> np.ndarray:
    """Return for each row how many of those before it have both its key and its labels."""
    if labels.indptr is None:
        return rank_among_equals(keys + labels.codes.astype(np.uint64))
    # The cube keeps the sums of different sets apart.
    sums = np.append(np.uint64(0), np.cumsum((labels.codes.astype(np.uint64) + np.uint64(1009)) ** 3))
    return rank_among_equals(keys + np.diff(sums[labels.indptr]))


def first_rows_of_each_label(labels: Labels) -> np.ndarray:
    rows = labels.rows[rank_among_equals(labels.codes) < DOCUMENTS_PER_LABEL]
    return np.flatnonzero(np.bincount(rows))  # np.unique would load numpy.ma, which is slow


class Sample:
    """Labelled documents in random order, so that any first few are a sample too."""

    def __init__(
        self, texts: list[str], labels: Labels, weights: np.ndarray, lengths: np.ndarray | None = None
    ) -> None:
        self.texts, self.labels, self.weights = texts, labels, weights
        # These are as the reservoir measured them, which for text from a file is in bytes.
        self._lengths = np.fromiter(map(len, texts), int, len(texts)) if lengths is None else lengths
        self._smaller: dict[int, Sample] = {}
        self._term_counts: list[tuple[Analysis, TermCounts]] = []

    @cached
    def copy_keys(self) -> np.ndarray:
        """A number for each document, which it shares only with its copies."""
        return hash_documents(self.texts)

    def term_counts(self, analysis: Analysis) -> TermCounts:
        """Return the documents' counts of terms under this analysis, from the cache if they are there."""
        analysis = replace(analysis, weighting="count")
        for known, counts in self._term_counts:
            if known == analysis:
                return counts
        self.cache_term_counts(analysis, counts := tokenize_texts(analysis, self.texts))
        return counts

    def cache_term_counts(self, analysis: Analysis, counts: TermCounts) -> None:
        """Keep these counts for later stages. To bound the memory, only the first and the latest stay."""
        self._term_counts[1:] = [(replace(analysis, weighting="count"), counts)]

    def take(self, rows: np.ndarray, classes: np.ndarray | None = None) -> "Sample":
        """Return these rows, with their labels numbered by `classes`, or else by their own classes."""
        labels = self.labels.take(rows).drop_unused_classes()
        labels = labels if classes is None else labels.renumber_classes(classes)
        return Sample(
            [self.texts[row] for row in rows.tolist()], labels, self.weights[rows], self._lengths[rows]
        )

    def drop_copies(self) -> "Sample":
        """Return the sample with each text once under each of its labels."""
        rows = np.flatnonzero(rank_among_copies(self.copy_keys, self.labels) == 0)
        return self if len(rows) == len(self.texts) else self.take(rows)

    def concatenate(self, other: "Sample") -> "Sample":
        labels = Labels.concatenate([self.labels, other.labels])
        return Sample(self.texts + other.texts, labels, np.append(self.weights, other.weights))

    def truncate(self, n_characters: int) -> "Sample":
        """Return a smaller sample, of about this many characters."""
        lengths = [len(text) for text in self.texts]
        return self._take_first(int(np.searchsorted(np.cumsum(lengths), n_characters)) + 1)

    def restrict(self, limits: Limits) -> "Sample":
        """Return the sample that a reservoir of these smaller limits would have drawn."""
        return self._take_first(limits.count_fitting(self._lengths))

    def _take_first(self, n_rows: int) -> "Sample":
        """Return the first rows, and the first few of any label that is rare among those."""
        if n_rows >= len(self.texts):
            return self
        if n_rows not in self._smaller:
            rows = np.flatnonzero(self.copy_keys[:n_rows] != self.copy_keys[n_rows])  # copies stay together
            self._smaller[n_rows] = self.take(np.union1d(rows, first_rows_of_each_label(self.labels)))
        return self._smaller[n_rows]

"""Fits a linear SVM for each class against the rest, with weights as sparse as the counts.

As in Wang and Manning (2012), Naive Bayes says how far each weight may move. `descent.pyx` has the objective.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from fastnb._base import counts
from fastnb._base.counts import Counts
from fastnb._base.csr import CsrMatrix
from fastnb._base.labels import Labels
from fastnb._base.threads import run_tasks, split_by_cost, thread_count
from fastnb._kernels import ClassCounter, score_rows
from fastnb._native.interrupts import stop_if_interrupted
from fastnb._native.learning.descent import Descent, grouped_entries
from fastnb._native.scoring.scorers import LinearScorer
from fastnb._native.text.reader import TextReader
from fastnb._scoring.correction import Correction
from fastnb._scoring.weights import LinearWeights
from fastnb._text.analysis import Analysis

PASSES = 5
COMMON_DOCUMENTS = 20  # a term in so many has a weight for every class, whether or not the class has seen it
MAX_COMMON_PAIRS = 1 << 23
MOST_WEIGHTS = 1024  # for one term. One that more classes have seen says little, and takes most of the time
MAX_DUALS = 1 << 25
CHUNK_CHARACTERS = 1 << 19
CHUNK_WORK = 1 << 26  # entries x classes between chances for Ctrl-C
COST_LIMITS = (1e-12, 1e12)
ROUNDING = 1e-9  # what may be left of a sum of weights when they are all taken away


def read_rows(
    texts: list[str], analysis: Analysis, new_reader: Callable[[], TextReader], n_jobs: int | None
) -> CsrMatrix:
    """Return the texts as a float32 matrix of documents x terms, with the values that the readers give."""
    chunks = split_by_cost(np.fromiter(map(len, texts), np.int64, len(texts)) + 1, CHUNK_CHARACTERS)
    readers = [new_reader() for _ in range(min(thread_count(n_jobs), len(chunks)))]

    def read_chunk(thread: int, chunk: slice) -> list[tuple[np.ndarray, ...]]:
        batches = analysis.batches(texts[chunk])
        pieces = (readers[thread].open(batch).matrix_rows(0, len(batch)) for batch in batches)
        return [(sizes, ids, values.astype(np.float32)) for sizes, ids, values in pieces]

    pieces = [piece for part in run_tasks(read_chunk, chunks, len(readers)) for piece in part]
    sizes, ids, values = map(np.concatenate, zip(*pieces, strict=True))
    return CsrMatrix(np.append(0, np.cumsum(sizes)), ids, values, readers[0].n_features)


def score_matrix(rows: CsrMatrix, weights: LinearWeights, bias: np.ndarray) -> np.ndarray:
    """Return the linear scores of rows x classes. No table of weights is built, so this suits few rows."""
    scores = np.empty((rows.n_rows, len(bias)))
    score_rows(rows.reader(), LinearScorer(weights, bias), 0, scores)
    return scores


class SvmProblem:
    """The training data of the SVMs, prepared once for fits with any C. Threads may solve it at once.

    The rows should be of about equal length, and their weights positive.
    """

    def __init__(self, rows: CsrMatrix, labels: Labels, weights: np.ndarray, seed: int | None) -> None:
        self.rows, self._labels, self._seed = rows, labels, seed or 0
        self._weights, self._numbers = weights / weights.mean(), np.arange(len(weights))
        seen, self._totals = _count_documents(rows, labels, self._weights)
        self._pairs = pairs = _choose_pairs(seen, self._totals)
        # Dividing the scales by the rows' mean squared length is the same as giving the rows a length of 1.
        self._squared_length = np.einsum("i,i", rows.values, rows.values, dtype=float) / len(weights) or 1
        self._scales = self._compute_scales(pairs, self._totals, np.ones(len(pairs.values), bool))
        self._entries = grouped_entries(rows, pairs.indptr, pairs.classes, pairs.n_classes)

    def leave_out(self, held: np.ndarray) -> Self:
        """Return the problem without these rows. A pair that only they brought keeps a weight of 0."""
        pairs = self._pairs
        seen, totals = _count_documents(
            self.rows.take_rows(held), self._labels.take(held), self._weights[held]
        )
        places = np.arange(pairs.n_words, dtype=np.int32), np.arange(pairs.n_classes, dtype=np.int32)
        seen = _select_pairs(seen, np.diff(pairs.indptr) > 0)
        taken = counts.AlignedCounts(replace(seen, values=-seen.values), *places)
        left = counts.add_counts(counts.AlignedCounts(pairs, *places), taken, pairs.n_classes)
        sizes = np.diff(pairs.indptr)
        is_common = np.repeat((self._totals >= COMMON_DOCUMENTS) & (sizes == pairs.n_classes), sizes)
        rest = copy(self)
        rest._numbers = np.delete(self._numbers, held)
        rest._scales = self._compute_scales(left, self._totals - totals, is_common | (left.values > ROUNDING))
        return rest

    def solve(self, c: float) -> Correction:
        """Return the weights of the SVMs with this C."""
        descent = self.run_descent(c)
        values = descent.weights()
        moved = values != 0
        indptr = np.append(0, np.cumsum(moved))[self._pairs.indptr]
        return Correction(indptr, self._pairs.classes[moved], values[moved], descent.bias)

    def run_descent(self, c: float) -> Descent:
        """Run the coordinate descent with this C, and return its final state."""
        n_classes, costs = self._pairs.n_classes, np.clip(c * self._weights, *COST_LIMITS)
        n_slots = min(n_classes, MAX_DUALS // len(costs))
        labels = self._labels.offsets, self._labels.codes, n_classes
        descent = Descent(self._entries, labels, self._pairs, self._scales, costs, n_slots)
        random, work = np.random.default_rng(self._seed), (np.diff(self.rows.indptr) + 1) * n_classes
        for _ in range(PASSES):
            order = random.permutation(self._numbers)
            for chunk in split_by_cost(work[order], CHUNK_WORK):
                stop_if_interrupted()
                descent.visit(order[chunk])
        return descent

    def _compute_scales(self, pairs: Counts, totals: np.ndarray, may_move: np.ndarray) -> np.ndarray:
        """Return each pair's absolute log-count ratio, its class against the rest, from counts plus 1."""
        inside = pairs.class_totals + pairs.n_words
        outside = totals.sum() - pairs.class_totals + pairs.n_words
        others = np.repeat(totals, np.diff(pairs.indptr)) - pairs.values
        ratios = np.abs(np.log((pairs.values + 1) / (others + 1) * (outside / inside).take(pairs.classes)))
        ratios = ratios * may_move if ratios.any(where=may_move) else 1.0 * may_move
        return (ratios * (may_move.sum() / (ratios.sum() or 1) / self._squared_length)).astype(np.float32)


def _count_documents(rows: CsrMatrix, labels: Labels, weights: np.ndarray) -> tuple[Counts, np.ndarray]:
    """Return the total weight of the documents that have each term: in each class, and in all."""
    reader, counter = rows._replace(values=np.ones_like(rows.values)).reader(), ClassCounter()
    owners, order = labels.rows, np.argsort(labels.codes, kind="stable")
    present, starts = np.unique(labels.codes[order], return_index=True)
    codes = np.zeros(len(weights), np.int32)
    for label, own in zip(present, np.split(owners[order], starts)[1:], strict=True):
        codes[own] = label
        counter.add(reader, own, codes, weights)
    seen = counts.assemble_counts([counter.drain()], np.arange(len(labels.classes)), rows.n_columns)
    if np.all(labels.sizes == 1):
        return seen, seen.word_totals
    return seen, np.bincount(rows.indices, np.repeat(weights, np.diff(rows.indptr)), rows.n_columns)


def _choose_pairs(seen: Counts, totals: np.ndarray) -> Counts:
    """Return the pairs that get a weight: the seen ones, and all those of the commonest terms."""
    if seen.n_classes > MOST_WEIGHTS:
        return _select_pairs(seen, np.diff(seen.indptr) <= MOST_WEIGHTS)
    n_classes, common = seen.n_classes, np.flatnonzero(totals >= COMMON_DOCUMENTS)
    common = common[np.argsort(-totals[common], kind="stable")[: MAX_COMMON_PAIRS // n_classes]]
    places = np.full(seen.n_words, -1, np.int32)
    places[common] = np.arange(len(common))
    every_class = np.arange(n_classes, dtype=np.int32)
    classes = np.tile(every_class, len(common))
    full = Counts(np.arange(len(common) + 1) * n_classes, classes, np.zeros(len(classes)), n_classes)
    own = counts.AlignedCounts(seen, np.arange(seen.n_words, dtype=np.int32), every_class)
    return counts.add_counts(own, counts.AlignedCounts(full, places, every_class), n_classes)


def _select_pairs(pairs: Counts, chosen: np.ndarray) -> Counts:
    """Return only the pairs of the chosen terms. The other terms keep their numbers."""
    indptr = np.append(0, np.cumsum(np.diff(pairs.indptr) * chosen))
    return replace(counts.select_words(pairs, chosen), indptr=indptr)

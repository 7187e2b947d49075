"""Computes the leave-one-out predictions of a tokenized sample under any candidate settings.

A document's counts are subtracted, and the terms that only it has are dropped. That equals a refit in single
precision, except that these are held fixed: the idf, the set of classes, and the class sizes and pseudo-count
inside the entropy weights.
"""

from typing import NamedTuple

import numpy as np

from fastnb._base.labels import Labels
from fastnb._base.threads import run_tasks, split_by_cost
from fastnb._learning.sample import TermCounts
from fastnb._models.text.term_weights import LEAST_WEIGHT, class_balance, inverse_document_frequency
from fastnb._native.scoring.leave_one_out import ENTROPY_POWERS, LeaveOneOut, SharedCounts, SharedPairs
from fastnb._native.text.reader import apply_weighting

CHUNK_VALUES = 1 << 14


class Predictions(NamedTuple):
    best: np.ndarray  # classes, as rows x ENTROPY_POWERS x (with the prior, without)
    scores: np.ndarray | None  # the same x classes, up to a constant for each row and power


def shared_pairs(terms: TermCounts, labels: Labels) -> SharedPairs:
    """Return the (term, class) pairs of the terms that several documents have, which leave-one-out needs."""
    return SharedPairs(terms.matrix.indptr, terms.matrix.indices, terms.document_counts, labels)


class LeaveOneOutScorer:
    """Scores each document of a sample by the counts of all the others, under one weighting."""

    def __init__(self, terms: TermCounts, pairs: SharedPairs, weighting: str, labels: Labels) -> None:
        matrix = terms.matrix
        self.sizes, self._is_tfidf = matrix.row_sizes, weighting == "tfidf"
        self._class_count = labels.class_count(None).astype(float)
        values = (
            matrix.values
            if weighting == "count"
            else apply_weighting(matrix.indptr, matrix.values, weighting)
        )
        idf = np.ones(len(pairs.document_counts) + 1)
        if self._is_tfidf:
            idf = inverse_document_frequency(np.append(pairs.document_counts, 1), len(labels.codes))
        self._counts = SharedCounts(
            pairs, values, idf, lambda totals: (*class_balance(totals, len(values)), LEAST_WEIGHT)
        )
        self.mean_value = float(self._counts.class_totals.sum() / len(values))  # of one term in one document
        self._kernels: dict[tuple[int, int], LeaveOneOut] = {}

    def predict(
        self, family: str, parameter: float, rows: slice, n_threads: int, with_scores: bool = False
    ) -> Predictions:
        """Return the leave-one-out predictions for these rows under one smoother.

        Rows are prepared when they are first asked for, so a weighting that loses early costs little.
        """
        best = np.empty((rows.stop - rows.start, len(ENTROPY_POWERS), 2), np.int32)
        scores = np.empty((*best.shape, len(self._class_count))) if with_scores else None

        def score_chunk(_: int, chunk: slice) -> None:
            bounds = rows.start + chunk.start, rows.start + chunk.stop
            if bounds not in self._kernels:
                self._kernels[bounds] = LeaveOneOut(self._counts, slice(*bounds), self._is_tfidf)
            self._kernels[bounds].score(
                family, parameter, self._class_count, best[chunk], None if scores is None else scores[chunk]
            )

        self._counts.prepare(family, parameter)
        run_tasks(
            score_chunk, split_by_cost(self.sizes[rows] + len(self._class_count), CHUNK_VALUES), n_threads
        )
        return Predictions(best, scores)

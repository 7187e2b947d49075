"""Expectation-maximisation over a sample of documents, some of which have labels (Nigam et al. 2000).

Each round estimates every class's terms from the documents' shares in it, and then shares the documents out
again by those estimates. With x a document's tf-idf row at unit length, and b the terms' shares of all rows:

    mass[t, c] = the sum over documents of share[d, c] x[d, t]
    p[t, c]    = (1 - BACKGROUND_SHARE) mass[t, c] / (the sum of mass[:, c]) + BACKGROUND_SHARE b[t]
    share[d]   = softmax(INVERSE_TEMPERATURE x[d] . log p + log(the classes' total shares))

A labelled document keeps its own class. Unit rows give each document one vote, and keep the shares soft: on
raw counts they would be all or nothing after one round, and the first mistakes would stay. A document may
have a log prior of its own, which is added inside the softmax in every round.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastnb._base.labels import Labels
from fastnb._base.threads import run_tasks, split_by_cost, thread_count
from fastnb._learning.svm import read_rows
from fastnb._models.text.counting import count_texts
from fastnb._models.text.reading import TermReading, build_term_index, value_scales
from fastnb._native.text.documents import Documents
from fastnb._scoring.decider import Decider
from fastnb._scoring.forms import LinearForm, LinkSettings
from fastnb._scoring.weights import LinearWeights
from fastnb._text.analysis import Analysis

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    Chunks = list[tuple[slice, csr_array]]

ROUNDS = 8
BACKGROUND_SHARE = 0.5
INVERSE_TEMPERATURE = 2.5
MAX_CELLS = 1 << 24  # of a table with a column for each class
CHUNK_WORK = 1 << 22  # entries x classes
TINY = 1e-300

Guesser = Callable[[Documents], np.ndarray]  # gives class numbers


class MixtureFit(NamedTuple):
    """The result of the last round of expectation-maximisation."""

    guess: Guesser  # labels new documents
    best: np.ndarray  # the class of each of the mixture's own documents
    labelled_scores: np.ndarray  # labelled documents x classes, as if they had no labels


class Mixture:
    """A mixture of classes over documents that are read once. Any number of fits may use it."""

    def __init__(self, analysis: Analysis, texts: list[str], n_classes: int, n_jobs: int | None) -> None:
        from scipy.sparse import csr_array  # slow to load, and only unlabelled documents need it

        self._n_classes, self._n_jobs = n_classes, n_jobs
        analysis = replace(analysis, weighting="tfidf")
        one_class = Labels(np.zeros(1), np.zeros(len(texts), np.int32))
        terms = count_texts(analysis, texts, one_class, None, n_jobs)
        # A term of one document links it to no other. If the table has no room, the commonest are kept.
        order = np.argsort(-terms.document_counts, kind="stable")[: MAX_CELLS // n_classes]
        is_kept = np.zeros(len(terms.terms), bool)
        is_kept[order] = terms.document_counts[order] >= min(2, terms.document_counts.max())
        terms = terms.select(is_kept)
        self._reading = TermReading(
            analysis, build_term_index(analysis, terms), value_scales(analysis, terms)
        )
        rows = read_rows(texts, analysis, self._reading.new_reader, n_jobs)
        # One length for all rows, so that the result is linear in a row as any tf-idf model reads it.
        self._length = np.sqrt(np.einsum("i,i", rows.values, rows.values, dtype=float) / len(texts)) or 1.0
        matrix = csr_array(
            (rows.values.astype(float), rows.indices, rows.indptr), (len(texts), rows.n_columns)
        )
        self._by_document, self._by_term = self._split_rows(matrix), self._split_rows(matrix.T.tocsr())
        totals = np.bincount(rows.indices, rows.values, rows.n_columns)
        self._background = BACKGROUND_SHARE * totals / totals.sum()

    def fit(
        self, shares: np.ndarray, n_labelled: int, log_prior: np.ndarray, round_done: Callable[[], None]
    ) -> MixtureFit:
        """Run the rounds from these shares of documents x classes, which are overwritten.

        The labelled documents come first. `log_prior` has a row for each of any number of those that follow.
        """
        best = np.zeros(len(shares), np.int32)
        for _ in range(ROUNDS):
            weights, bias = self._maximise(shares)
            self._expect(weights, bias, shares, n_labelled, log_prior, best)
            round_done()
        form = LinearForm(LinearWeights.from_dense(weights.T), bias, LinkSettings(bias))
        decider = Decider(form, np.arange(len(bias), dtype=np.int32), np.ones(len(bias)))

        def guess_labels(documents: Documents) -> np.ndarray:
            batches = self._reading.rows_of([documents])
            return np.concatenate([decider.predict(rows, "best", self._n_jobs) for rows in batches])

        labelled = [rows[: n_labelled - at.start] for at, rows in self._by_document if at.start < n_labelled]
        return MixtureFit(guess_labels, best, np.concatenate([rows @ weights + bias for rows in labelled]))

    def _maximise(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Run the maximisation step, and return the weights of terms x classes and the log prior."""
        weights = np.empty((len(self._background), self._n_classes))

        def sum_masses(at: slice, terms: "csr_array") -> None:
            weights[at] = terms @ shares

        def take_logs(at: slice, terms: "csr_array") -> None:
            weights[at] = np.log(weights[at] * kept + self._background[at, None]) * (
                INVERSE_TEMPERATURE / self._length
            )

        self._run_on_chunks(self._by_term, sum_masses)
        kept = (1 - BACKGROUND_SHARE) / np.maximum(weights.sum(axis=0), TINY)
        self._run_on_chunks(self._by_term, take_logs)
        return weights, np.log(np.maximum(shares.sum(axis=0) / shares.sum(), TINY))

    def _expect(
        self,
        weights: np.ndarray,
        bias: np.ndarray,
        shares: np.ndarray,
        n_labelled: int,
        log_prior: np.ndarray,
        best: np.ndarray,
    ) -> None:
        """Run the expectation step, which overwrites `best` and the shares of the unlabelled documents."""

        def update_shares(at: slice, documents: "csr_array") -> None:
            scores = documents @ weights + bias
            places = np.arange(len(scores)) + at.start - n_labelled  # among the unlabelled documents
            has_prior = (places >= 0) & (places < len(log_prior))
            scores[has_prior] += log_prior[places[has_prior]]
            best[at] = scores.argmax(axis=1)
            np.copyto(shares[at], softmax(scores), where=places[:, None] >= 0)

        self._run_on_chunks(self._by_document, update_shares)

    def _split_rows(self, matrix: "csr_array") -> "Chunks":
        """Cut a matrix into runs of rows, each of which one thread multiplies."""
        return [
            (at, matrix[at])
            for at in split_by_cost((np.diff(matrix.indptr) + 8) * self._n_classes, CHUNK_WORK)
        ]

    def _run_on_chunks(self, chunks: "Chunks", work: Callable[[slice, "csr_array"], None]) -> None:
        run_tasks(lambda _, chunk: work(*chunk), chunks, thread_count(self._n_jobs))


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -700))
    return odds / odds.sum(axis=1, keepdims=True)

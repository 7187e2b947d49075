"""Gets a baseline model's answers to the same records that the evaluated model reads."""

from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fastnb._base.labels import Labels
from fastnb._base.threads import split_evenly
from fastnb._jobs.class_scores import PIECE_SCORES
from fastnb._models.protocol import Model
from fastnb._text.documents import hash_documents
from fastnb.io import Batch, Corpus

RECORD_BITS = 40  # of a record's position; the bits above them number its source


class BaselineAnswers(NamedTuple):
    """The labels that the baseline gives some rows of a batch."""

    rows: np.ndarray  # all of them, unless the baseline skipped some as bad records
    given: Labels
    text_keys: np.ndarray | None = None  # of its documents, if they are not the evaluated model's


def encode_predictions(model: Model[object], scores: np.ndarray) -> Labels:
    """Return the labels that a model predicts from the result of `score_rows`, without ever abstaining."""
    if not model.is_multi_label:
        return Labels(model.classes, scores.argmax(axis=1))
    rows, columns = np.nonzero(model.decider.choose_labels(scores))
    return Labels.from_pairs(model.classes, rows, columns, len(scores))


def score_rows(model: Model[object], rows: object, n_jobs: int | None) -> np.ndarray:
    """Return the rows' log-probabilities, or each label's log-odds if the model is multi-label."""
    return model.predict(rows, "log_odds" if model.is_multi_label else "log_proba", n_jobs)


def answer_rows(model: Model[object], rows: object, n_jobs: int | None) -> BaselineAnswers:
    """Return the baseline's answers to all these rows."""
    given = encode_predictions(model, score_rows(model, rows, n_jobs))
    return BaselineAnswers(np.arange(given.n_rows), given)


class BaselineReader:
    """Answers each batch of a corpus with the baseline.

    A baseline that reads other columns has a `corpus` of its own with the same sources, which is read in
    step. Records are paired by their source and number, since each reading may skip different ones.
    """

    def __init__(self, model: Model[object], corpus: Corpus | None, n_jobs: int | None) -> None:
        self.model, self._corpus, self._n_jobs = model, corpus, n_jobs
        self._source_numbers = {
            id(own): number for number, own in enumerate(corpus.sources if corpus else ())
        }
        self._pieces = self._answer_own_corpus()
        self._positions, self._keys = np.zeros(0, np.int64), np.zeros(0, np.uint64)
        self._given = Labels(model.classes, np.zeros(0, np.int32))

    def answer(self, batch: Batch, rows: slice) -> BaselineAnswers:
        """Return the answers to these rows, which must come after those of the last call."""
        if self._corpus is None:
            return answer_rows(self.model, batch.texts[rows], self._n_jobs)
        wanted = self._locate_records(batch, rows)
        while not (len(self._positions) and self._positions[-1] >= wanted[-1]):
            if (piece := next(self._pieces, None)) is None:
                break
            ahead = slice(int(np.searchsorted(self._positions, wanted[0])), None)
            self._positions = np.append(self._positions[ahead], piece[0])
            self._given = Labels.concatenate([self._given.take(ahead), piece[1]])
            self._keys = np.append(self._keys[ahead], piece[2])
        _, found, own = np.intersect1d(wanted, self._positions, return_indices=True)
        keys = self._keys[own] if self.model.inputs == "text" else None
        return BaselineAnswers(found, self._given.take(own), keys)

    def close(self) -> None:
        """Stop reading the baseline's own corpus."""
        self._pieces.close()

    def _answer_own_corpus(self) -> Generator[tuple[np.ndarray, Labels, np.ndarray], None, None]:
        """Yield the positions, the predicted labels and the text keys of each piece of the corpus."""
        for batch, rows in slice_batches(self._read_own_corpus(), len(self.model.classes)):
            texts, positions = batch.texts[rows], self._locate_records(batch, rows)
            keys = hash_documents(texts, 1) if self.model.inputs == "text" else positions.astype(np.uint64)
            yield positions, answer_rows(self.model, texts, self._n_jobs).given, keys

    def _read_own_corpus(self) -> Iterator[Batch]:
        """Yield the corpus's batches. An error names the baseline, since the model reads the same files."""
        try:
            yield from self._corpus or ()
        except ValueError as error:
            raise ValueError(f"The baseline cannot read {error}") from None

    def _locate_records(self, batch: Batch, rows: slice) -> np.ndarray:
        """Return a number for each of these records, which rises through the corpus."""
        return np.asarray(batch.numbers[rows], np.int64) + (
            self._source_numbers[id(batch.source)] << RECORD_BITS
        )


def slice_batches(batches: Iterable[Batch], n_classes: int) -> Iterator[tuple[Batch, slice]]:
    """Yield each batch with slices of its rows, so that memory does not grow with rows x classes."""
    for batch in batches:
        for rows in split_evenly(len(batch.numbers), max(PIECE_SCORES // n_classes, 1)):
            yield batch, rows

"""The base class of link functions, which derives every output from log-probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal

import numpy as np

from fastnb._base.threads import split_evenly
from fastnb._kernels import score_rows
from fastnb._native.rows import RowReader
from fastnb._native.scoring.scorers import Scorer
from fastnb._scoring.weights import log

# "best" is the predicted label, "joint" the raw scores, and "log_odds" each class against its absence.
Output = Literal["best", "joint", "log_odds", "log_proba", "proba"]
BLOCK_SCORES = 1 << 17  # this many scores stay in the processor's cache


class Link(ABC):
    """A function from scores to probabilities, which must keep the order of each row's classes.

    A subclass needs only `log_proba`, and may override the other methods for speed or precision. Those that
    return an int return how many rows were impossible under every class, and were given `log_prior`.
    """

    def __init__(self, log_prior: np.ndarray) -> None:
        self.log_prior = log_prior

    @abstractmethod
    def log_proba(self, scores: np.ndarray) -> np.ndarray:
        """Return the log-probabilities for scores of rows x classes, where -inf rules a class out."""

    def proba(self, scores: np.ndarray) -> np.ndarray:
        """Return the probabilities for scores of rows x classes."""
        return np.exp(self.log_proba(scores))

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        """Return log(p / (1 - p)) of each class, for scores of rows x classes."""
        log_proba = self.log_proba(scores)
        return log_proba - log(-np.expm1(log_proba))

    def convert_scores(self, scores: np.ndarray, output: Output) -> int:
        """Overwrite the scores with their probabilities, log-probabilities or log-odds."""
        convert = (
            self.proba if output == "proba" else self.log_odds if output == "log_odds" else self.log_proba
        )
        for block in _row_blocks(*scores.shape):
            scores[block] = convert(scores[block])
        return 0

    def rank_rows(
        self, reader: RowReader, scorer: Scorer, start: int, best: np.ndarray, probabilities: np.ndarray
    ) -> int:
        """Write the top classes of the rows from `start` on into `best`, and their `probabilities`."""
        for block, scores in score_blocks(reader, scorer, start, len(best)):
            best[block] = ranked = top_columns(scores, best.shape[1])
            probabilities[block] = np.take_along_axis(self.proba(scores), ranked, axis=1)
        return 0


def score_blocks(
    reader: RowReader, scorer: Scorer, start: int, n_rows: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """Score `n_rows` rows in small blocks, and yield each block's offset from `start` and its scores."""
    for block in _row_blocks(n_rows, scorer.n_classes):
        scores = np.empty((block.stop - block.start, scorer.n_classes))
        score_rows(reader, scorer, start + block.start, scores)
        yield block, scores


def top_columns(scores: np.ndarray, k: int) -> np.ndarray:
    """Return the columns of each row's `k` highest scores, best first. The first column wins a tie."""
    return np.argsort(-scores, axis=1, kind="stable")[:, :k]


def _row_blocks(n_rows: int, n_classes: int) -> list[slice]:
    """Split the rows into blocks whose scores fit in the cache."""
    return split_evenly(n_rows, BLOCK_SCORES // n_classes + 1)

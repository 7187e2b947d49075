"""Decides on each label by itself, from its log-odds against its absence."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastnb._base.checks import check_number, check_whole
from fastnb._base.threads import split_evenly
from fastnb._kernels import score_rows
from fastnb._native.rows import RowReader
from fastnb._native.scoring.scorers import Scorer
from fastnb._scoring.decider import Output, Rows, run_chunks
from fastnb._scoring.temperature import newton_minimum
from fastnb._scoring.weights import log

BLOCK_SCORES = 1 << 17
BINS = 2048
SLOPE_LIMITS = (1e-6, 1e6)
LARGEST_SHIFT = 1e6


def log_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -log_odds)


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def reaching(log_odds: np.ndarray, threshold: float, keeps_best: bool) -> np.ndarray:
    """Which of rows x labels have at least this probability, or under `keeps_best` are their row's best."""
    is_chosen = log_odds >= log(np.array(threshold)) - log(np.array(1 - threshold))
    is_chosen[np.arange(len(log_odds)), log_odds.argmax(axis=1)] |= keeps_best
    return is_chosen


@dataclass(frozen=True)
class Sigmoid:
    """Log-odds are slope x score + shift (Platt 1999). All labels share it, so it keeps their order."""

    slope: float = 1.0
    shift: float = 0.0

    def __post_init__(self) -> None:
        check_number("slope", self.slope, *SLOPE_LIMITS)
        check_number("shift", self.shift, -LARGEST_SHIFT, LARGEST_SHIFT)

    @classmethod
    def fitted(cls, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Self:
        """That of least log loss on held-out scores of rows x labels."""
        # Most scores are alike, so they are fitted in narrow bins.
        squeezed = np.arcsinh(scores.ravel())
        bins = ((squeezed - squeezed.min()) * (BINS / (np.ptp(squeezed) or 1))).astype(np.intp)
        each = np.repeat(weights / weights.mean(), scores.shape[1])
        sizes, hits, sums = (np.bincount(bins, each * part) for part in (1, truth.ravel(), scores.ravel()))
        sizes, hits, sums = sizes[sizes > 0], hits[sizes > 0], sums[sizes > 0]
        # Platt's targets, a little short of 1 and 0, keep the slope finite where no answer is wrong.
        misses = sizes - hits
        hits = hits - hits / (hits.sum() + 2) + misses / (misses.sum() + 2)
        design = np.stack([sums / sizes, np.ones(len(sizes))], axis=1)

        def loss_at(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            odds = (design * point).sum(axis=1)
            chances = sigmoid(odds)
            loss = -(hits * odds + sizes * log_sigmoid(-odds)).sum()
            slope = np.einsum("i,ij->j", sizes * chances - hits, design)
            return loss, slope, np.einsum("i,ij,ik->jk", sizes * chances * (1 - chances), design, design)

        low, high = np.transpose([SLOPE_LIMITS, (-LARGEST_SHIFT, LARGEST_SHIFT)])
        return cls(*newton_minimum(loss_at, np.zeros(2), low, high)[0].tolist())


class Tagger:
    """Runs a scorer of log-odds over rows, a block at a time. Any number of threads may use it."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    def scores(self, rows: Rows, output: Output, n_jobs: int | None) -> np.ndarray:
        out = np.empty((rows.n_rows, self._scorer.n_classes))

        def take(at: slice, odds: np.ndarray) -> None:
            out[at] = odds if output == "joint" else sigmoid(odds) if output == "proba" else log_sigmoid(odds)

        self._scan(rows, n_jobs, take)
        return out

    def chosen(
        self, rows: Rows, choose: Callable[[np.ndarray], np.ndarray], n_jobs: int | None
    ) -> np.ndarray:
        """The labels that `choose` marks, given their log-odds, as row x number of labels + label."""
        found = {-1: np.zeros(0, np.int64)}

        def take(at: slice, odds: np.ndarray) -> None:
            found[at.start] = np.flatnonzero(choose(odds)) + at.start * odds.shape[1]

        self._scan(rows, n_jobs, take)
        return np.concatenate([found[start] for start in sorted(found)])

    def top(self, rows: Rows, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Ties go to the first label."""
        shape = rows.n_rows, min(check_whole("k", k, 1), self._scorer.n_classes)
        best, out = np.empty(shape, np.int64), np.empty(shape)

        def take(at: slice, odds: np.ndarray) -> None:
            every_row = np.arange(len(odds))
            for place in range(shape[1]):
                best[at, place] = labels = odds.argmax(axis=1)
                out[at, place] = sigmoid(odds[every_row, labels])
                odds[every_row, labels] = -np.inf

        self._scan(rows, n_jobs, take)
        return best, out

    def _scan(self, rows: Rows, n_jobs: int | None, take: Callable[[slice, np.ndarray], None]) -> None:
        n_labels = self._scorer.n_classes

        def work(reader: RowReader, chunk: slice) -> int:
            for block in split_evenly(chunk.stop - chunk.start, BLOCK_SCORES // n_labels + 1):
                odds = np.empty((block.stop - block.start, n_labels))
                score_rows(reader, self._scorer, chunk.start + block.start, odds)
                take(slice(chunk.start + block.start, chunk.start + block.stop), odds)
            return 0

        run_chunks(rows, n_labels, n_jobs, work)

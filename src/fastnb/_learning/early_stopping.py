"""Scores candidates on held-out documents, and stops early on those that are clearly behind the best."""

from typing import NamedTuple

import numpy as np

from fastnb._learning.leave_one_out import LeaveOneOutScorer, Predictions
from fastnb._scoring.temperature import Temperature

CHECKPOINTS = (
    1 / 32,
    1 / 8,
    1 / 4,
    1 / 2,
)  # the shares of the documents after which a candidate may be stopped
EARLIEST_CHECKPOINT = 250  # documents
STOPPING_DEVIATIONS = 2.5  # standard deviations

Variant = tuple[int, int]  # places in `Predictions.best`: the entropy power, and the prior


class CandidateScore(NamedTuple):
    score: float
    n_scored: int


class EarlyStopping:
    """Scores every candidate on the sample's first documents, and compares it with the best so far."""

    def __init__(self, scoring: str, truth: np.ndarray, n_threads: int) -> None:
        self._scoring, self._truth, self._n_threads = scoring, truth, n_threads
        checkpoints = [int(share * len(truth)) for share in CHECKPOINTS] if scoring == "accuracy" else []
        self._stops = [stop for stop in checkpoints if stop >= EARLIEST_CHECKPOINT] + [len(truth)]
        self._leader_hits = np.zeros(len(truth), bool)

    def score_variants(
        self, held_out: LeaveOneOutScorer, family: str, parameter: float, variants: list[Variant]
    ) -> list[CandidateScore]:
        """Return a score for each variant. They share their work, so they stop only when all are behind."""
        if self._scoring != "accuracy":
            rows, with_scores = slice(0, len(self._truth)), self._scoring == "neg_log_loss"
            predictions = held_out.predict(family, parameter, rows, self._n_threads, with_scores)
            return [
                CandidateScore(self.compute_metric(predictions, variant, held_out.sizes[rows]), rows.stop)
                for variant in variants
            ]
        powers, priors = np.transpose(variants)
        hits = np.empty((len(variants), 0), bool)
        for stop in self._stops:
            rows = slice(hits.shape[1], stop)
            best = held_out.predict(family, parameter, rows, self._n_threads).best
            hits = np.hstack([hits, self._truth[rows] == best[:, powers, priors].T])
            wins = np.count_nonzero(hits > self._leader_hits[:stop], axis=1)
            losses = np.count_nonzero(hits < self._leader_hits[:stop], axis=1)
            # A sign test: between equals, each document on which they differ would be a toss of a coin.
            # Only the documents still to come can change the outcome, so the margin shrinks with their share.
            if np.all(
                losses - wins > STOPPING_DEVIATIONS * np.sqrt((losses + wins) * (1 - stop / len(self._truth)))
            ):
                break
        # The leader's accuracy plus the difference so far. After the last checkpoint, that is the accuracy
        # itself.
        n_hits = np.count_nonzero(self._leader_hits) + (wins - losses) * len(self._truth) / stop
        if (wins > losses).any():
            self._leader_hits = hits[n_hits.argmax()]
        return [CandidateScore(max(score, 0.0), stop) for score in (n_hits / len(self._truth)).tolist()]

    def compute_metric(self, predictions: Predictions, variant: Variant, lengths: np.ndarray) -> float:
        """Return the variant's macro-F1, or if there are scores, its negative log loss after calibration."""
        truth, (power, prior) = self._truth, variant
        if predictions.scores is None:
            return macro_f1(predictions.best[:, power, prior], truth)
        scores = predictions.scores[:, power, prior]
        rows = np.isfinite(scores[np.arange(len(truth)), truth])  # not the only document of its class
        if not rows.any():
            return 0.0
        return -Temperature.fitted(scores[rows], truth[rows], lengths[rows], np.ones(rows.sum()))[1]


def macro_f1(best: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the mean F1 of the classes that are predicted or true."""
    weights = np.ones(len(truth)) if weights is None else weights
    mentions = np.bincount(np.append(truth, best), np.tile(weights, 2))
    hits = np.bincount(truth, weights * (best == truth), len(mentions))
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0]))

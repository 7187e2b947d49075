"""Tests whether a model is better than a baseline, from both models' answers to the same documents.

Accuracy gets McNemar's exact test and Bonett and Price's interval. Micro-F1 gets a paired permutation test
and a paired bootstrap. Both tests are two-sided, and copies count once. The interval is widened to include 0
if the test finds no difference, or if counting the copies would reverse it.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from fastnb._scoring.intervals import Z

SIGNIFICANCE = 0.05  # of a two-sided test, so a model that is no better passes at most once in 40 times
N_RESAMPLES = 10_000
RESAMPLED_CELLS = 1 << 20  # the most counts that are drawn at once
BETTER, WORSE, NOT_DISTINGUISHABLE = "better", "worse", "not distinguishable"


class PairedTest(NamedTuple):
    """The two-sided p-value of a difference between two scores, and its 95% interval."""

    p_value: float
    low: float
    high: float


class Comparison:
    """Accumulates how two models did on each document, for a paired test.

    A document's outcome is twice its right labels, and the number of labels that were given or true. The
    ratio of their sums is micro-F1, which is the accuracy if each document has and gets one label.
    """

    def __init__(self, is_multi_label: bool) -> None:
        self._is_multi_label = is_multi_label
        self._outcomes: Counter[tuple[int, ...]] = Counter()  # the model's two numbers, then the baseline's
        self._totals = np.zeros(4, np.int64)  # with the copies
        self._n_copies = 0

    def add(self, outcomes: np.ndarray, baseline_outcomes: np.ndarray, is_first: np.ndarray) -> None:
        """Count documents, given each model's outcomes as rows x 2, and which rows are not copies."""
        both = np.hstack([outcomes, baseline_outcomes])
        self._totals += both.sum(axis=0)
        self._n_copies += int(np.count_nonzero(~is_first))
        self._outcomes.update(zip(*both[is_first].T.tolist(), strict=True))

    def report(self) -> dict[str, object]:
        """Return both scores, their difference with its interval and p-value, and the verdict."""
        if not self._outcomes:
            raise ValueError("The baseline could read none of the records that the model read.")
        kinds, counts = map(np.array, zip(*sorted(self._outcomes.items()), strict=True))
        n_documents, totals = int(counts.sum()), counts @ kinds
        score, baseline_score = _micro_f1(totals).tolist()
        lead = _f1_difference(kinds)  # on each kind of document alone
        wins, losses = int(counts[lead > 0].sum()), int(counts[lead < 0].sum())
        if self._is_multi_label:
            p_value, low, high = compare_micro_f1(kinds, counts)
        else:
            p_value, (low, high) = mcnemar_p_value(wins, losses), paired_interval(wins, losses, n_documents)
        with_copies = float(_f1_difference(self._totals))
        # The interval is approximate, so it may not claim more than the test does. Nor is a model better if
        # the documents that repeat make it worse on the whole.
        if p_value >= SIGNIFICANCE or with_copies * (score - baseline_score) <= 0:
            low, high = min(low, 0.0), max(high, 0.0)
        return {
            "verdict": BETTER if low > 0 else WORSE if high < 0 else NOT_DISTINGUISHABLE,
            "measure": "micro_f1" if self._is_multi_label else "accuracy",
            "score": score,
            "baseline_score": baseline_score,
            "difference": score - baseline_score,
            "difference_interval": [low, high],
            "difference_with_copies": with_copies,
            "test": "paired permutation" if self._is_multi_label else "exact McNemar",
            "p_value": p_value,
            "documents": n_documents,
            "copies": self._n_copies,
            "wins": wins,
            "losses": losses,
        }


def mcnemar_p_value(wins: int, losses: int) -> float:
    """Return the two-sided p-value of the exact McNemar test, from the pairs that only one side got right."""
    n, fewer = wins + losses, min(wins, losses)
    log_last = math.lgamma(n + 1) - math.lgamma(fewer + 1) - math.lgamma(n - fewer + 1) - n * math.log(2)
    steps = np.arange(fewer, 0, -1)
    return min(2 * math.exp(log_last) * float(1 + np.cumprod(steps / (n - steps + 1)).sum()), 1.0)


def paired_interval(wins: int, losses: int, n_pairs: int) -> tuple[float, float]:
    """Return Bonett and Price's (2012) 95% interval for the difference between two paired proportions."""
    won, lost = (wins + 1) / (n_pairs + 2), (losses + 1) / (n_pairs + 2)
    margin = Z * math.sqrt((won + lost - (won - lost) ** 2) / (n_pairs + 2))
    return max(won - lost - margin, -1.0), min(won - lost + margin, 1.0)


def compare_micro_f1(kinds: np.ndarray, counts: np.ndarray) -> PairedTest:
    """Return a permutation test and a percentile bootstrap interval of the difference in micro-F1.

    `kinds` are the distinct paired outcomes, and `counts` their numbers of documents. The test swaps the two
    models' answers to each document at random. The seed is fixed, so the same input gives the same verdict.
    """
    random, n_documents, totals = np.random.default_rng(0), int(counts.sum()), counts @ kinds
    change_by_swap, observed = kinds[:, [2, 3, 0, 1]] - kinds, abs(_f1_difference(totals))
    n_extreme, resampled, step = 0, [], max(RESAMPLED_CELLS // len(counts), 1)
    for start in range(0, N_RESAMPLES, step):
        size = min(step, N_RESAMPLES - start)
        swapped = totals + random.binomial(counts, 0.5, (size, len(counts))) @ change_by_swap
        n_extreme += int(np.count_nonzero(np.abs(_f1_difference(swapped)) >= observed * (1 - 1e-12)))
        resampled.append(_f1_difference(random.multinomial(n_documents, counts / n_documents, size) @ kinds))
    low, high = np.quantile(np.concatenate(resampled), [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2]).tolist()
    return PairedTest((n_extreme + 1) / (N_RESAMPLES + 1), low, high)


def _micro_f1(totals: np.ndarray) -> np.ndarray:
    """Return the model's and the baseline's micro-F1 along the last axis, from sums of paired outcomes."""
    return totals[..., ::2] / np.maximum(totals[..., 1::2], 1)


def _f1_difference(totals: np.ndarray) -> np.ndarray:
    """Return the model's micro-F1 less the baseline's, from sums of paired outcomes."""
    scores = _micro_f1(totals)
    return scores[..., 0] - scores[..., 1]

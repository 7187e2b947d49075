"""The sigmoid function, and Platt scaling, which calibrates the scores of multi-label models."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fastnb._base.checks import check_number
from fastnb._scoring.temperature import minimize_newton

BINS = 2048
SLOPE_LIMITS = (1e-6, 1e6)
LARGEST_SHIFT = 1e6


def log_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """Return the log-probabilities that these log-odds stand for."""
    return -np.logaddexp(0, -log_odds)


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """Return the probabilities that these log-odds stand for."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


@dataclass(frozen=True)
class Sigmoid:
    """Platt scaling, in which a label's log-odds are slope x score + shift (Platt 1999).

    All labels share the two parameters, so their order is kept.
    """

    slope: float = 1.0
    shift: float = 0.0

    def __post_init__(self) -> None:
        check_number("slope", self.slope, *SLOPE_LIMITS)
        check_number("shift", self.shift, -LARGEST_SHIFT, LARGEST_SHIFT)

    @classmethod
    def fitted(cls, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Self:
        """Fit the slope and shift that minimise log loss on held-out scores of rows x labels."""
        # Most scores are alike, so they are fitted in narrow bins.
        compressed = np.arcsinh(scores.ravel())
        bins = ((compressed - compressed.min()) * (BINS / (np.ptp(compressed) or 1))).astype(np.intp)
        each = np.repeat(weights / weights.mean(), scores.shape[1])
        sizes, hits, sums = (np.bincount(bins, each * part) for part in (1, truth.ravel(), scores.ravel()))
        sizes, hits, sums = sizes[sizes > 0], hits[sizes > 0], sums[sizes > 0]
        # Platt's targets, a little short of 1 and 0, keep the slope finite where no answer is wrong.
        misses = sizes - hits
        hits = hits - hits / (hits.sum() + 2) + misses / (misses.sum() + 2)
        design = np.stack([sums / sizes, np.ones(len(sizes))], axis=1)

        def loss_and_derivatives(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            """Return the log loss at this (slope, shift), with its gradient and Hessian."""
            odds = (design * point).sum(axis=1)
            probabilities = sigmoid(odds)
            loss = -(hits * odds + sizes * log_sigmoid(-odds)).sum()
            slope = np.einsum("i,ij->j", sizes * probabilities - hits, design)
            return (
                loss,
                slope,
                np.einsum("i,ij,ik->jk", sizes * probabilities * (1 - probabilities), design, design),
            )

        low, high = np.transpose([SLOPE_LIMITS, (-LARGEST_SHIFT, LARGEST_SHIFT)])
        return cls(*minimize_newton(loss_and_derivatives, np.zeros(2), low, high)[0].tolist())

"""The softmax link, for classes that exclude each other."""

import numpy as np

from fastnb._kernels import normalize_rows
from fastnb._native.rows import RowReader
from fastnb._native.scoring.ranking import rank_rows
from fastnb._native.scoring.scorers import Scorer
from fastnb._scoring.links.base import Link, Output
from fastnb._scoring.weights import log, log_sum_exp


class SoftmaxLink(Link):
    """P(class) is exp(score), divided by the sum of that over the classes. Native kernels do the work."""

    def log_proba(self, scores: np.ndarray) -> np.ndarray:
        result = scores.copy()
        normalize_rows(result, self.log_prior, True)
        return result

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        log_proba = self.log_proba(scores)
        log_rest = log(-np.expm1(log_proba))
        # The best class's probability may round to 1, so the other classes' are summed instead.
        best, others = (np.arange(len(scores)), log_proba.argmax(axis=1)), log_proba.copy()
        others[best] = -np.inf
        log_rest[best] = log_sum_exp(others)
        log_odds = log_proba - log_rest
        return np.minimum(log_odds, log_odds[best][:, None])  # rounding must not lift a class that ties

    def convert_scores(self, scores: np.ndarray, output: Output) -> int:
        if output == "log_odds":
            return super().convert_scores(scores, output)
        return normalize_rows(scores, self.log_prior, output != "proba")

    def rank_rows(
        self, reader: RowReader, scorer: Scorer, start: int, best: np.ndarray, probabilities: np.ndarray
    ) -> int:
        return rank_rows(reader, scorer, start, self.log_prior, best, probabilities)

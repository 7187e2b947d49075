"""The sigmoid link, for labels that are present or absent independently."""

import numpy as np

from fastnb._native.rows import RowReader
from fastnb._native.scoring.scorers import Scorer
from fastnb._scoring.links.base import Link, score_blocks
from fastnb._scoring.tagging import log_sigmoid, sigmoid


class SigmoidLink(Link):
    """P(label) is 1 / (1 + exp(-score)), so a score is the label's log-odds."""

    def log_proba(self, scores: np.ndarray) -> np.ndarray:
        return log_sigmoid(scores)

    def proba(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(scores)

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def rank_rows(
        self, reader: RowReader, scorer: Scorer, start: int, best: np.ndarray, probabilities: np.ndarray
    ) -> int:
        # Scores are finite, and few labels are asked for, so repeated maxima are faster than a sort.
        for block, scores in score_blocks(reader, scorer, start, len(best)):
            every_row = np.arange(len(scores))
            for rank in range(best.shape[1]):
                best[block, rank] = labels = scores.argmax(axis=1)
                probabilities[block, rank] = sigmoid(scores[every_row, labels])
                scores[every_row, labels] = -np.inf
        return 0

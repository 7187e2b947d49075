"""The labels that a multi-label model gives documents, and how strongly they have some chosen ones."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastnb._base.label_sets import LabelSets
from fastnb._base.threads import split_evenly
from fastnb._jobs.class_scores import PIECE_SCORES
from fastnb._models.multi_label.scoring import TaggingModel
from fastnb._scoring.decider import above_threshold
from fastnb._scoring.tagging import sigmoid


@dataclass(frozen=True)
class Cutoff:
    """Which labels to give: those that pass every limit here. With none, the model decides."""

    top_k: int | None = None
    min_probability: float | None = None
    min_log_odds: float | None = None


class LabelScores(NamedTuple):
    given: LabelSets
    given_log_odds: np.ndarray  # of each of `given.codes`
    log_odds: np.ndarray  # of each document's likeliest chosen label

    @property
    def probability(self) -> np.ndarray:
        return sigmoid(self.log_odds)


def label_scores(
    model: TaggingModel, texts: Any, chosen: tuple[int, ...], cutoff: Cutoff, n_jobs: int | None
) -> LabelScores:
    """In pieces, so that memory does not grow with documents x classes."""
    parts = []
    for rows in split_evenly(len(texts), max(PIECE_SCORES // len(model.classes), 1)):
        log_odds = model.predict(texts[rows], "joint", n_jobs)
        is_given = _given(model, log_odds, cutoff)
        codes = (np.flatnonzero(is_given) % len(model.classes)).astype(np.int32)
        highest = log_odds[:, chosen].max(axis=1, initial=-np.inf)
        parts.append((is_given.sum(axis=1), codes, log_odds[is_given], highest))
    sizes, codes, *scores = map(np.concatenate, zip(*parts, strict=True))
    return LabelScores(LabelSets(model.classes, np.append(0, sizes.cumsum()), codes), *scores)


def _given(model: TaggingModel, log_odds: np.ndarray, cutoff: Cutoff) -> np.ndarray:
    if cutoff == Cutoff():
        return model.decider.choose_labels(log_odds)
    is_given = np.full(log_odds.shape, cutoff.top_k is None)
    if cutoff.top_k is not None:  # the earlier label wins a tie
        likeliest = np.argsort(-log_odds, axis=1, kind="stable")[:, : cutoff.top_k]
        np.put_along_axis(is_given, likeliest, True, axis=1)
    if cutoff.min_probability is not None:
        is_given &= above_threshold(log_odds, cutoff.min_probability)
    if cutoff.min_log_odds is not None:
        is_given &= log_odds >= cutoff.min_log_odds
    return is_given

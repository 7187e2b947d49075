"""Scores documents for the commands: the labels that each gets, and its score for some chosen classes."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fastnb._base.labels import Labels
from fastnb._base.threads import split_evenly
from fastnb._models.decisions import decide_label_sets
from fastnb._models.protocol import Model
from fastnb._scoring.decider import above_threshold
from fastnb._scoring.links.base import top_columns
from fastnb._scoring.precision_threshold import UNLABELLED, PrecisionThreshold, apply_threshold, find_classes
from fastnb._scoring.precision_threshold import best_log_odds as best_log_odds
from fastnb._scoring.precision_threshold import chosen_log_odds as chosen_log_odds
from fastnb._scoring.tagging import sigmoid

PIECE_SCORES = 1 << 20  # the most scores that a job holds at once


class Sliceable(Protocol):
    """Documents or rows in memory, such as a list, an Arrow array or an Arrow table."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> object: ...


@dataclass(frozen=True)
class Cutoff:
    """The limits that a multi-label model's labels must all pass. With none, its own threshold applies.

    `stored` is the threshold of a model's card, which stands alone and serves a model of one label too.
    """

    top_k: int | None = None
    min_probability: float | None = None
    min_log_odds: float | None = None
    stored: PrecisionThreshold | None = None


NO_CUTOFF = Cutoff()


class DocumentScores(NamedTuple):
    """The labels that documents get, and their scores for the chosen classes.

    A single-label model gives sets of one label, and its chosen classes count as one class. Of a multi-label
    model's chosen labels, the likeliest counts.
    """

    given: Labels
    given_probability: np.ndarray  # of each of `given.codes`
    given_score: np.ndarray  # orders a document's labels, even where their probabilities round to 1
    probability: np.ndarray  # of the chosen classes, for each document
    log_odds: np.ndarray  # of the chosen classes, for each document
    is_unlabelled: np.ndarray  # whether it has no label; with one label, `given` then has its likeliest


def class_indices(model: Model[object], names: object) -> tuple[int, ...]:
    """Return the sorted indices of the classes that `names` (one label, several or None) refers to.

    A label may also be given as it is printed.
    """
    return find_classes(model.classes, names)


def describe_abstentions(threshold: PrecisionThreshold, n_unlabelled: int, n_records: int) -> str:
    """Return a line that tells how many records a stored threshold left unlabelled."""
    doubt = f" It may not hold: {threshold.outdated_by}." if threshold.outdated_by else ""
    return (
        f"The model's threshold for a precision of {threshold.precision:g} left {n_unlabelled:,} of "
        f"{n_records:,} record{'s' * (n_records != 1)} unlabelled ({n_unlabelled / max(n_records, 1):.1%}). "
        f"--min-probability 0 turns it off.{doubt}"
    )


def score_documents(
    model: Model[object],
    texts: Sliceable,
    chosen: tuple[int, ...],
    n_jobs: int | None,
    cutoff: Cutoff = NO_CUTOFF,
) -> DocumentScores:
    """Return the labels that the model gives each document, and their scores for the `chosen` classes.

    The documents are scored in slices, so that memory does not grow with documents x classes.
    """
    is_chosen, parts = np.isin(np.arange(len(model.classes)), chosen), []
    for rows in split_evenly(len(texts), max(PIECE_SCORES // len(is_chosen), 1)):
        if model.is_multi_label:
            log_odds = model.predict(texts[rows], "log_odds", n_jobs)
            parts.append(_multi_label_columns(log_odds, _apply_cutoff(model, log_odds, cutoff), is_chosen))
        else:
            log_proba = model.predict(texts[rows], "log_proba", n_jobs)
            decided = (
                None if cutoff.stored is None else apply_threshold(cutoff.stored, log_proba, model.classes)
            )
            parts.append(_single_label_columns(log_proba, is_chosen, decided))
    sizes, codes, *scores = map(np.concatenate, zip(*parts, strict=True))
    return DocumentScores(Labels(model.classes, codes, np.append(0, sizes.cumsum())), *scores)


def _single_label_columns(
    log_proba: np.ndarray, is_chosen: np.ndarray, decided: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    """Return the arrays of `DocumentScores` from log-probabilities, and any classes that a threshold gave."""
    # Dividing ratios, as the scorers do, gives one of five equal classes exactly 0.2.
    ratios = np.exp(log_proba - log_proba.max(axis=1, keepdims=True))
    totals = ratios.sum(axis=1)
    probability = np.minimum(ratios[:, is_chosen].sum(axis=1) / totals, 1)
    sizes, best, best_probability = np.ones(len(totals), np.int64), log_proba.argmax(axis=1), 1 / totals
    is_unlabelled = np.zeros(len(best), bool) if decided is None else decided == UNLABELLED
    if decided is not None:
        best = np.where(is_unlabelled, best, decided)
        best_probability = ratios[np.arange(len(best)), best] / totals
    log_odds = chosen_log_odds(log_proba, is_chosen)
    return sizes, best, best_probability, best_probability, probability, log_odds, is_unlabelled


def _multi_label_columns(
    log_odds: np.ndarray, is_given: np.ndarray, is_chosen: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Return the arrays of `DocumentScores` from each label's log-odds and the mask of predicted labels."""
    codes = (np.flatnonzero(is_given) % len(is_chosen)).astype(np.int32)
    given, highest = log_odds[is_given], log_odds[:, is_chosen].max(axis=1, initial=-np.inf)
    sizes = is_given.sum(axis=1)
    return sizes, codes, sigmoid(given), given, sigmoid(highest), highest, sizes == 0


def _apply_cutoff(model: Model[object], log_odds: np.ndarray, cutoff: Cutoff) -> np.ndarray:
    """Return a bool matrix of the labels that pass the cutoff, or the model's threshold if there is none."""
    if cutoff == Cutoff(stored=cutoff.stored):
        return decide_label_sets(model, cutoff.stored, log_odds)
    is_given = np.full(log_odds.shape, cutoff.top_k is None)
    if cutoff.top_k is not None:
        np.put_along_axis(is_given, top_columns(log_odds, cutoff.top_k), True, axis=1)
    if cutoff.min_probability is not None:
        is_given &= above_threshold(log_odds, cutoff.min_probability)
    if cutoff.min_log_odds is not None:
        is_given &= log_odds >= cutoff.min_log_odds
    if cutoff.stored is not None:
        is_given &= decide_label_sets(model, cutoff.stored, log_odds)
    return is_given

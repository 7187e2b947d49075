"""Chooses the threshold at which a model's answers reach a precision, and applies it to scores.

What an answer is depends on the model and on whether the threshold names classes:

- One label, no classes: a document's best class, ranked by that class's log-odds.
- One label, with classes: "it is in one of them", ranked by their log-odds together.
- Several labels: each (document, label) pair, of the named labels if there are any.
"""

import math
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from fastnb._scoring.weights import difference, log_sum_exp

CONFIDENCE = 0.9  # of the one-sided Clopper-Pearson bound
UNLABELLED = -1  # the class number of a document that gets no answer
ROUNDING = 1e-9  # log-odds this close, for their size, are never parted by a threshold
LARGEST_LOG_ODDS = 1e300  # stands in for infinity, which JSON lacks


class PrecisionThreshold(NamedTuple):
    """The log-odds from which answers reach a precision, and the evidence for that."""

    log_odds: float
    precision: float  # that was asked for
    classes: tuple[str, ...]  # as they are printed; empty for all of them
    n_documents: int  # that it was chosen on
    n_answers: int  # among those, at or above the threshold
    n_right: int  # of those answers
    n_changed: int = 0  # documents that the model has learnt or forgotten since it was last tested
    outdated_by: str | None = None  # why it may not hold any more, as a clause

    @property
    def probability(self) -> float:
        """The probability that the log-odds stand for."""
        return float(np.exp(-np.logaddexp(0, -self.log_odds)))


class PrecisionOutOfReachError(ValueError):
    """No threshold reaches the precision with enough confidence. The message says what is within reach."""


def check_precision(precision: object) -> float:
    """Return the precision as a float, or raise ValueError if no finite sample could show it."""
    if isinstance(precision, bool) or not isinstance(precision, Real) or not 0 < float(precision) < 1:
        raise ValueError(
            f"`precision` must be a number above 0 and below 1, such as 0.95, not {precision!r:.40}."
        )
    return float(precision)


def list_labels(labels: object) -> tuple[Hashable, ...]:
    """Return one label, several or None as a tuple of labels."""
    if isinstance(labels, Iterable) and not isinstance(labels, str | bytes):
        return tuple(labels)
    return () if labels is None else (labels,)


def name_classes(classes: np.ndarray, labels: object) -> list[str]:
    """Return the printed name of the class that each label means, whether or not the model has it.

    A number means the class that equals it, so 1 finds the class 1.0.
    """
    printed = {label: str(label) for label in classes.tolist()}
    known, names = set(printed.values()), []
    for label in list_labels(labels):
        name = printed.get(label, str(label)) if isinstance(label, Real | np.bool_) else str(label)
        names.append(name if name in known else unicodedata.normalize("NFC", name.strip()))
    return names


def find_classes(classes: np.ndarray, names: object) -> tuple[int, ...]:
    """Return the sorted indices of the classes that `names` (one label, several or None) refers to.

    A label may also be given as it is printed.
    """
    indices = {str(label): number for number, label in enumerate(classes.tolist())}
    numbers = set()
    for name in name_classes(classes, names):
        if (number := indices.get(name)) is None:
            listed = ", ".join(f"{label!r:.40}" for label in list(indices)[:10])
            more = " ..." if len(indices) > 10 else ""
            raise ValueError(f"The model has no class {name!r:.60}. It has {listed}{more}.")
        numbers.add(number)
    return tuple(sorted(numbers))


def mark_classes(classes: np.ndarray, names: Sequence[str]) -> np.ndarray | None:
    """Return a mask of the classes that have these printed names, or None if there are no names."""
    return np.array([str(label) in names for label in classes.tolist()]) if names else None


def chosen_log_odds(log_proba: np.ndarray, is_chosen: np.ndarray) -> np.ndarray:
    """Return each row's log-odds of the chosen classes together against all the others."""
    return difference(log_sum_exp(log_proba[:, is_chosen]), log_sum_exp(log_proba[:, ~is_chosen]))


def best_log_odds(log_proba: np.ndarray) -> np.ndarray:
    """Return each row's log-odds of its likeliest class against all the others."""
    best, others = (np.arange(len(log_proba)), log_proba.argmax(axis=1)), log_proba.copy()
    others[best] = -np.inf
    return log_proba[best] - log_sum_exp(others)


def list_answers(
    scores: np.ndarray, truth: np.ndarray, is_chosen: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log-odds of every answer that a threshold could let through, and whether each is right.

    For one label, `scores` are log-probabilities and `truth` is class numbers, with -1 for a class that the
    model lacks. For several labels, they are log-odds and a bool matrix, both of rows x labels.
    """
    if truth.ndim == 2:
        columns = slice(None) if is_chosen is None else is_chosen
        return scores[:, columns].ravel(), truth[:, columns].ravel()
    if is_chosen is None:
        return best_log_odds(scores), scores.argmax(axis=1) == truth
    return chosen_log_odds(scores, is_chosen), is_chosen[truth] & (truth >= 0)


def bound_precision(n_right: np.ndarray, n_answers: np.ndarray) -> np.ndarray:
    """Return the lower Clopper-Pearson bound of the precision for each pair of counts."""
    from scipy.special import betaincinv  # slow to load, and applying a threshold does without

    bounds = betaincinv(np.maximum(n_right, 1e-9), n_answers - n_right + 1, 1 - CONFIDENCE)
    return np.where(n_right > 0, bounds, 0.0)


def choose_threshold(
    highest: np.ndarray,
    lowest: np.ndarray,
    n_right: np.ndarray,
    n_wrong: np.ndarray,
    precision: float,
    classes: Sequence[str],
    n_documents: int,
) -> PrecisionThreshold:
    """Return the lowest threshold at which the lower bound of the precision reaches `precision`.

    The arrays are a histogram of answers by falling log-odds, with each bin's highest and lowest log-odds.
    A bin may be one answer. `PrecisionOutOfReachError` is raised if there is no such threshold.
    """
    highest, lowest = (np.clip(ends, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS) for ends in (highest, lowest))
    margins = ROUNDING * (1 + np.abs(lowest))
    cuts = np.flatnonzero(lowest - np.append(highest[1:], -np.inf) > 2 * margins)
    right, answers = np.cumsum(n_right, dtype=float)[cuts], np.cumsum(n_right + n_wrong, dtype=float)[cuts]
    has_gained = np.diff(right, prepend=0) > 0  # a cut that adds only wrong answers is never better
    cuts, right, answers = cuts[has_gained], right[has_gained], answers[has_gained]
    bounds = bound_precision(right, answers)
    if not np.any(bounds >= precision):
        raise PrecisionOutOfReachError(_describe_reach(right, answers, bounds, precision, n_documents))
    at = np.flatnonzero(bounds >= precision)[-1]
    log_odds = float(lowest[cuts[at]] - margins[cuts[at]])
    return PrecisionThreshold(
        log_odds, precision, tuple(classes), n_documents, round(answers[at]), round(right[at])
    )


def _describe_reach(
    right: np.ndarray, answers: np.ndarray, bounds: np.ndarray, precision: float, n_documents: int
) -> str:
    """Return a message that says which precision can be shown, and how much data the wanted one needs."""
    message = (
        f"A precision of {precision:g} cannot be shown with {CONFIDENCE:.0%} confidence on "
        f"{n_documents:,} held-out documents"
    )
    if not len(bounds):
        return f"{message}: none of them got a right answer."
    at = bounds.argmax()
    message += (
        f". The most within reach is {math.floor(bounds[at] * 1000) / 1000:g}, from the {answers[at]:,.0f} "
        f"surest answers, of which {right[at]:,.0f} were right."
    )
    is_precise = right > precision * answers
    for factor in (1.25, 1.5, 2, 3, 5, 10, 20, 50, 100, 1000) if is_precise.any() else ():
        if bound_precision(factor * right[is_precise], factor * answers[is_precise]).max() >= precision:
            needed = float(f"{factor * n_documents:.2g}")
            return f"{message} At best, {precision:g} would take about {needed:,.0f} such documents."
    return message


def apply_threshold(threshold: PrecisionThreshold, log_proba: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each row's class number under the threshold, or `UNLABELLED`, for a model of one label."""
    best, is_chosen = log_proba.argmax(axis=1), mark_classes(classes, threshold.classes)
    if is_chosen is None:
        return np.where(best_log_odds(log_proba) >= threshold.log_odds, best, UNLABELLED)
    if not is_chosen.any():  # the model has forgotten them
        return best
    best_chosen = np.flatnonzero(is_chosen)[log_proba[:, is_chosen].argmax(axis=1)]
    otherwise = np.where(is_chosen[best], UNLABELLED, best)
    return np.where(chosen_log_odds(log_proba, is_chosen) >= threshold.log_odds, best_chosen, otherwise)


def apply_threshold_to_labels(
    threshold: PrecisionThreshold, log_odds: np.ndarray, classes: np.ndarray, is_predicted: np.ndarray
) -> np.ndarray:
    """Return a bool matrix of the labels that pass, for a multi-label model.

    A label that the threshold does not name stays as `is_predicted` has it.
    """
    passes, is_chosen = log_odds >= threshold.log_odds, mark_classes(classes, threshold.classes)
    return passes if is_chosen is None else np.where(is_chosen, passes, is_predicted)

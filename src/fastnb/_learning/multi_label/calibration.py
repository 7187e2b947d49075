"""Fits a multi-label model's sigmoid and threshold on unseen documents, and again as it grows."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from fastnb._base.labels import places_in
from fastnb._learning.held_out import Splitter
from fastnb._learning.sample import Sample
from fastnb._models.multi_label.full import Recalibration, order_columns, widen_scores
from fastnb._scoring.tagging import Sigmoid, sigmoid

if TYPE_CHECKING:
    from fastnb._models.multi_label.model import MultiLabelModel
    from fastnb._models.multi_label.nbsvm import NbsvmMultiLabelModel

Calibrated = TypeVar("Calibrated", "MultiLabelModel", "NbsvmMultiLabelModel")

FEWEST_DOCUMENTS = 50  # for holding some out, or for calibrating on
MOST_DOCUMENTS, MOST_SCORES = 1000, 1 << 20  # that an update calibrates on
GROWTH = 1.25  # a model that has grown by this factor is due for a new calibration
LEAST_OVERLAP = 0.5  # of the shares of the labels, between the model's documents and those calibrated on


def score_uncalibrated(model: Calibrated, held: Sample, n_jobs: int | None) -> np.ndarray:
    """Return the documents' scores before the sigmoid."""
    return (model.predict(held.texts, "joint", n_jobs) - model.sigmoid.shift) / model.sigmoid.slope


def fit_calibration(
    model: Calibrated, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray, keeps_best: bool
) -> tuple[Calibrated, float]:
    """Return the model with the sigmoid and threshold that suit these held-out scores, and their micro-F1."""
    link = Sigmoid.fitted(scores, truth, weights)
    cut, score = find_best_cut(link.slope * scores + link.shift, truth, weights, keeps_best)
    return replace(model, sigmoid=link, tuned_threshold=float(sigmoid(np.array(cut)))), score


def finish_update(
    before: Calibrated,
    model: Calibrated,
    batch: Sample,
    learn: Callable[[Sample], Calibrated],
    n_jobs: int | None,
) -> Calibrated:
    """Return the `model` that has learnt a batch, with columns for any new labels, and calibrated if due.

    `learn` returns what `before` becomes with a part of the batch.
    """
    classes, n_labels = model.classes, len(model.classes)
    state = before.recalibration or Recalibration.begin(before.n_documents, len(before.classes))
    state = state.add_labels(places_in(classes, before.classes), n_labels)
    columns = None if before.columns is None else order_columns(classes, before.classes.take(before.columns))
    model = replace(model, columns=columns, recalibration=state)
    if model.n_documents < GROWTH * state.n_documents or not batch.texts:
        return model
    limit = max(min(model.n_documents // 5, MOST_DOCUMENTS, MOST_SCORES // n_labels), FEWEST_DOCUMENTS)
    scorer, held = _hold_out(before, batch, learn, limit)
    if held.texts:
        places = places_in(classes, scorer.classes)
        own = score_uncalibrated(scorer, held, n_jobs)
        truth = held.labels.renumber_classes(classes).to_dense()
        state = state.append_scores(widen_scores(own, places, n_labels), truth, held.weights, limit)
    truth = state.truth_matrix
    if len(truth) < limit or _compute_overlap(state.weights @ truth, model.class_count) < LEAST_OVERLAP:
        return replace(model, recalibration=state)
    model, _ = fit_calibration(model, state.scores.astype(float), truth, state.weights, model.keeps_best)
    return replace(model, recalibration=Recalibration.begin(model.n_documents, n_labels))


def _hold_out(
    before: Calibrated, batch: Sample, learn: Callable[[Sample], Calibrated], size: int
) -> tuple[Calibrated, Sample]:
    """Return a model much like the updated one, and about `size` documents of the batch that it has not seen.

    That is the model from before, unless the batch is large beside it. A document is left out if the model
    has yet to learn one of its labels.
    """
    scorer, rows = before, np.arange(len(batch.texts))
    if len(rows) - size > before.n_documents // 2:
        for fold in Splitter(batch.copy_keys, rows).consecutive_folds(size, size):
            scorer, rows = learn(batch.take(np.delete(rows, fold))), fold
    else:
        rows = rows[:size]
    labels = batch.labels.take(rows)
    is_known = np.isin(labels.classes, scorer.classes[scorer.class_count > 0])
    return scorer, batch.take(np.delete(rows, labels.rows[~is_known.take(labels.codes)]))


def _compute_overlap(left: np.ndarray, right: np.ndarray) -> float:
    """Return the share that two sets of counts of labels have in common, from 0 to 1."""
    return float(np.minimum(left / left.sum(), right / right.sum()).sum()) if left.any() else 0.0


def find_best_cut(
    odds: np.ndarray, truth: np.ndarray, weights: np.ndarray, keeps_best: bool
) -> tuple[float, float]:
    """Return the log-odds from which giving labels has the highest micro-F1, and that F1.

    F1 is 2 x hits / (given + true). It rises only at a true label's log-odds, so only those are tried.
    """
    odds = odds.copy()
    if keeps_best:
        odds[np.arange(len(odds)), odds.argmax(axis=1)] = np.inf
    cuts = np.unique(np.append(odds[truth], np.inf))
    n_reached = np.searchsorted(cuts, odds, "right")
    each = np.broadcast_to((weights / weights.mean())[:, None], odds.shape)
    given, hits = (
        np.cumsum(np.bincount(n_reached[cells].ravel(), each[cells].ravel(), len(cuts) + 1)[:0:-1])
        for cells in (..., truth)
    )
    scores = 2 * hits / (given + hits[-1])  # from the highest cut down
    # Any cut above the next log-odds does as well. The middle is safest, or even odds in an open range.
    high = float(cuts[::-1][scores.argmax()])
    low = float(odds.max(where=odds < high, initial=-np.inf))
    cut = (high + low) / 2 if np.isfinite(high - low) else min(max(0.0, low + 1), high - 1)
    return cut, float(scores.max())

"""Labels rows with any model, and leaves those unlabelled that fall short of a stored threshold."""

from typing import TypeVar, cast

import numpy as np

from fastnb._base.threads import split_evenly
from fastnb._models.protocol import Model
from fastnb._scoring.precision_threshold import (
    UNLABELLED,
    PrecisionThreshold,
    apply_threshold,
    apply_threshold_to_labels,
)

Input = TypeVar("Input")

PIECE_SCORES = 1 << 22  # the most scores of a list of rows that are held at once


def decide(
    model: Model[Input], threshold: PrecisionThreshold | None, rows: Input, n_jobs: int | None
) -> np.ndarray:
    """Return what `model.predict(rows, "best", n_jobs)` does, less the answers below the threshold.

    With a threshold, a model of one label gives an array of objects, with None for no answer. A multi-label
    model always gives a bool matrix of rows x labels.
    """
    if threshold is None:
        return model.predict(rows, "best", n_jobs)
    size = max(PIECE_SCORES // len(model.classes), 1)
    if isinstance(rows, list) and len(rows) > size:
        pieces = (cast(Input, rows[piece]) for piece in split_evenly(len(rows), size))
        return np.concatenate([decide(model, threshold, piece, n_jobs) for piece in pieces])
    if model.is_multi_label:
        return decide_label_sets(model, threshold, model.predict(rows, "log_odds", n_jobs))
    codes = apply_threshold(threshold, model.predict(rows, "log_proba", n_jobs), model.classes)
    labels = model.classes.astype(object).take(codes)
    labels[codes == UNLABELLED] = None
    return labels


def decide_label_sets(
    model: Model[Input], threshold: PrecisionThreshold | None, log_odds: np.ndarray
) -> np.ndarray:
    """Return a bool matrix of the labels that a multi-label model gives rows that have these log-odds."""
    is_predicted = model.decider.choose_labels(log_odds)
    if threshold is None:
        return is_predicted
    return apply_threshold_to_labels(threshold, log_odds, model.classes, is_predicted)

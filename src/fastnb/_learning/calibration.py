"""Fits a text model's temperature on documents that are held out of its counts.

The temperature is fitted again once updates have grown the model by half. Small batches add up towards that,
because the model keeps the scores that they got before it learnt them, though none of their text. Forgetting
and a change of prior keep the temperature, and a merge keeps the first model's.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fastnb._base.threads import thread_count
from fastnb._learning.held_out import (
    FEWEST_HELD_OUT,
    FOLDS,
    MAX_SCORES,
    HeldOutScores,
    Splitter,
    cross_validate,
)
from fastnb._learning.held_out_rows import HeldOutRows
from fastnb._learning.sample import TUNING_LIMITS, Sample
from fastnb._learning.training import Stage, TextTraining
from fastnb._models.text.model import TextModel
from fastnb._scoring.temperature import RecentScores, Temperature

if TYPE_CHECKING:
    from fastnb._models.nbsvm.state import NbsvmState

ENOUGH_DOCUMENTS = 2000  # for a temperature's three parameters
MOST_SHARE_MOVED = 0.25  # between classes, from the model to a batch that may calibrate it
MOST_TERMS_AT_ONCE = 500_000
MOST_RECENT_SCORES = 500
UNCALIBRATED = (
    "The model is not calibrated yet. It will be once updates have brought 20 documents or more, with the "
    "classes in their usual shares."
)


def _calibrate_if_due(training: TextTraining[TextModel]) -> TextModel:
    """Return the model with a new temperature, if it needs one and the new documents can give one."""
    model, n_jobs = training.model, training.plan.n_jobs
    if not model.needs_temperature:
        return model
    sample = training.sample().restrict(TUNING_LIMITS)
    if not training.start.addends:
        held_out = hold_out_for_calibration(model, sample, n_jobs)
        if held_out and training.plan.precision is None and not training.n_guessed:  # a threshold needs more
            training.held_out = HeldOutRows.concatenate(
                [HeldOutRows(model.classes, *scored[:3], keys) for scored, keys in held_out]
            )
        return calibrate_on_scores(model, [scored for scored, _ in held_out])
    if can_calibrate(model, sample.labels.classes[sample.labels.codes], sample.weights):
        model = calibrate_model(model, sample, n_jobs)
    if model.needs_temperature:
        model = _add_recent_scores(training.start, model, sample, n_jobs)
    if model.temperature is None:
        warnings.warn(UNCALIBRATED, stacklevel=2)
    return model


CALIBRATE = Stage(_calibrate_if_due, lambda start, plan: start.estimation.calibrate)


def calibrate_model(model: TextModel, sample: Sample, n_jobs: int | None) -> TextModel:
    """Return the model with a temperature fitted on a sample of its own documents, unless that is too
    small.
    """
    held_out = hold_out_for_calibration(model, sample, n_jobs)
    return calibrate_on_scores(model, [scored for scored, _ in held_out])


def hold_out_for_calibration(
    model: TextModel, sample: Sample, n_jobs: int | None
) -> list[tuple[HeldOutScores, np.ndarray]]:
    """Return the scores and the copy keys of each fold that a temperature needs, or none for too few."""
    n_rows = min(len(sample.texts), count_documents_wanted(len(model.classes)))
    if n_rows < FEWEST_HELD_OUT or len(model.classes) < 2:
        return []
    folds = Splitter.for_sample(sample).consecutive_folds(max(model.n_documents // FOLDS, 1), n_rows)
    # Each fold copies the model, so only a small model's folds run at the same time.
    n_at_once = min(thread_count(n_jobs), max(MOST_TERMS_AT_ONCE // max(len(model.statistics.terms), 1), 1))
    return cross_validate(
        model,
        sample,
        folds,
        lambda rest, held, rows: (HeldOutScores.from_model(rest, held, n_jobs), sample.copy_keys[rows]),
        n_jobs,
        n_at_once,
    )


def count_documents_wanted(n_classes: int) -> int:
    """Return how many held-out documents a temperature should be fitted on."""
    return min(ENOUGH_DOCUMENTS, max(MAX_SCORES // n_classes, FEWEST_HELD_OUT))


def calibrate_on_scores(model: TextModel, parts: Sequence[HeldOutScores]) -> TextModel:
    """Return the model with a temperature fitted on these scores, unless they are too few."""
    temperature = fit_temperature(parts) if len(model.classes) > 1 else None
    return model if temperature is None else _set_temperature(model, temperature)


def fit_temperature(parts: Sequence[HeldOutScores]) -> Temperature | None:
    """Return the temperature of least log loss, or None if too few of the documents are usable."""
    if not parts or len((usable := HeldOutScores.join_usable_rows(parts)).truth) < FEWEST_HELD_OUT:
        return None
    return Temperature.fitted(*usable)[0]


def _set_temperature(model: TextModel, temperature: Temperature) -> TextModel:
    return replace(model, temperature=replace(temperature, n_documents=model.n_documents), recent_scores=None)


def _add_recent_scores(before: TextModel, model: TextModel, batch: Sample, n_jobs: int | None) -> TextModel:
    """Keep the scores that a batch got `before` it was learnt, and calibrate once there are enough."""
    batch = batch.take(np.arange(min(len(batch.texts), MOST_RECENT_SCORES)), model.classes)
    try:
        usable = HeldOutScores.join_usable_rows([HeldOutScores.from_model(before, batch, n_jobs)])
    except ValueError:  # it had no terms yet, or too few classes for its prior
        return model
    if len(before.classes) < 2 or not len(usable.truth):
        return model
    recent = extend_recent_scores(model, usable)
    if not can_calibrate(model, recent.labels, recent.weights):
        return replace(model, recent_scores=recent)
    return _set_temperature(model, recent.fit_temperature())


def extend_recent_scores(model: "TextModel | NbsvmState", latest: HeldOutScores) -> RecentScores:
    """Return the model's recent scores with the latest ones added, and the oldest dropped."""
    scores, truth, lengths, weights = latest
    recent = RecentScores.of(scores, truth, model.classes[truth], lengths, weights)
    if model.recent_scores is None:
        return recent
    # Scores from a much smaller model are of another scale.
    limit = min(max(model.n_documents // 3, FEWEST_HELD_OUT), MOST_RECENT_SCORES)
    return model.recent_scores.append_scores(recent, limit)


def can_calibrate(model: "TextModel | NbsvmState", labels: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether documents with these labels are enough, and typical enough, to give a new temperature.

    Documents of a few classes teach the wrong temperature for the others, which is worse than an old one.
    """
    has_one = model.temperature is not None and not model.temperature.is_stale
    if len(labels) < np.clip(has_one * model.n_documents // 5, FEWEST_HELD_OUT, MOST_RECENT_SCORES):
        return False
    places = np.searchsorted(model.classes, labels).clip(max=len(model.classes) - 1)
    shares = np.bincount(places, weights, len(model.classes)) / weights.sum()
    usual = model.class_count / model.class_count.sum()
    # With many classes, chance alone moves about this share of a sample.
    by_chance = min(0.4 * np.sqrt(usual / len(labels)).sum(), 0.5) * (len(labels) >= MOST_RECENT_SCORES)
    return bool(np.abs(shares - usual).sum() / 2 <= MOST_SHARE_MOVED + by_chance)

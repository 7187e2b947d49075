"""Fits a model's temperature on documents that are taken out of its counts for the purpose."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fastnb._base.labels import places_in
from fastnb._base.threads import run_tasks, thread_count
from fastnb._learning.held_out import FOLDS, held_out_folds
from fastnb._learning.run import Run, Stage
from fastnb._learning.sample import Sample
from fastnb._models.text.counting import count_texts
from fastnb._models.text.model import TextModel
from fastnb._scoring.temperature import RecentScores, Temperature

ENOUGH_DOCUMENTS = 2000  # for three parameters
FEWEST_DOCUMENTS = 20
MOST_SHARE_MOVED = 0.25  # between classes, from the model to a batch that may calibrate it
MAX_SCORES = 1 << 22
MOST_TERMS_AT_ONCE = 500_000
MOST_RECENT_SCORES = 500
UNCALIBRATED = (
    "The model is not calibrated yet. It will be once updates have brought 20 documents or more, with the "
    "classes in their usual shares."
)


def _calibrate(run: Run) -> TextModel:
    model, n_jobs = run.model, run.plan.n_jobs
    if not model.needs_temperature:
        return model
    if not run.start.addends:
        return calibrated(model, run.sample(), n_jobs)
    sample = run.sample()
    if _can_calibrate(model, sample.labels.classes[sample.labels.codes], sample.weights):
        model = calibrated(model, sample, n_jobs)
    if model.needs_temperature:
        model = _add_recent_scores(run.start, model, sample, n_jobs)
    if model.temperature is None:
        warnings.warn(UNCALIBRATED, stacklevel=2)
    return model


def _add_recent_scores(before: TextModel, model: TextModel, batch: Sample, n_jobs: int | None) -> TextModel:
    """Keep the scores that a batch got `before` it was learnt, and calibrate once there are enough."""
    batch = batch.take(np.arange(min(len(batch.texts), MOST_RECENT_SCORES)), model.classes)
    try:
        scores, truth, lengths, weights = _usable_rows([held_out_scores(before, batch, n_jobs)])
    except ValueError:  # it had no terms yet, or too few classes for its prior
        return model
    if len(before.classes) < 2 or not len(truth):
        return model
    recent = RecentScores.of(scores, truth, model.classes[truth], lengths, weights)
    if model.recent_scores is not None:
        # Scores from a much smaller model are of another scale.
        limit = min(max(model.n_documents // 3, FEWEST_DOCUMENTS), MOST_RECENT_SCORES)
        recent = model.recent_scores.appended(recent, limit)
    if not _can_calibrate(model, recent.labels, recent.weights):
        return replace(model, recent_scores=recent)
    return _adopt_temperature(model, recent.fit_temperature())


def _can_calibrate(model: TextModel, labels: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether documents with these labels are enough, and typical enough, to give a new temperature.

    Documents of a few classes teach the wrong temperature for the others, which is worse than an old one.
    """
    has_one = model.temperature is not None and not model.temperature.is_stale
    if len(labels) < np.clip(has_one * model.n_documents // 5, FEWEST_DOCUMENTS, MOST_RECENT_SCORES):
        return False
    places = np.searchsorted(model.classes, labels).clip(max=len(model.classes) - 1)
    shares = np.bincount(places, weights, len(model.classes)) / weights.sum()
    usual = model.class_count / model.class_count.sum()
    # With many classes, chance alone moves about this share of a sample.
    by_chance = min(0.4 * np.sqrt(usual / len(labels)).sum(), 0.5) * (len(labels) >= MOST_RECENT_SCORES)
    return bool(np.abs(shares - usual).sum() / 2 <= MOST_SHARE_MOVED + by_chance)


CALIBRATE = Stage(lambda start, plan: start.estimation.calibrate, _calibrate)


def calibrated(model: TextModel, sample: Sample, n_jobs: int | None) -> TextModel:
    """The sample must be among the model's documents. With too few of them, the model stays as it is."""
    n_rows = min(len(sample.texts), ENOUGH_DOCUMENTS, max(MAX_SCORES // len(model.classes), FEWEST_DOCUMENTS))
    if n_rows < FEWEST_DOCUMENTS or len(model.classes) < 2:
        return model
    folds = held_out_folds(sample, max(model.statistics.n_documents // FOLDS, 1), n_rows)

    def held_out(_: int, fold: np.ndarray) -> tuple[np.ndarray, ...] | None:
        # What remains may be no model at all: it may lack every term, or a class that has a fixed prior.
        with suppress(ValueError):
            held = sample.take(fold, model.classes)
            return held_out_scores(without(model, held, n_jobs), held, n_jobs)
        return None

    # Each fold copies the model, so only a small one's go side by side.
    n_threads = min(thread_count(n_jobs), max(MOST_TERMS_AT_ONCE // max(len(model.statistics.terms), 1), 1))
    parts = [part for part in run_tasks(held_out, folds, n_threads) if part is not None]
    return with_temperature(model, parts)


def with_temperature(model: TextModel, parts: Sequence[tuple[np.ndarray, ...]]) -> TextModel:
    temperature = fitted_temperature(parts) if len(model.classes) > 1 else None
    return model if temperature is None else _adopt_temperature(model, temperature)


def _adopt_temperature(model: TextModel, temperature: Temperature) -> TextModel:
    return replace(model, temperature=replace(temperature, n_documents=model.n_documents), recent_scores=None)


def fitted_temperature(parts: Sequence[tuple[np.ndarray, ...]]) -> Temperature | None:
    """From held-out scores, true classes, lengths and weights. None if too few rows are of use."""
    if not parts or len((rows := _usable_rows(parts))[0]) < FEWEST_DOCUMENTS:
        return None
    return Temperature.fitted(*rows)[0]


def _usable_rows(parts: Sequence[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
    """Join the parts, and leave out documents with no known term or whose class the model ruled out."""
    scores, truth, lengths, weights = map(np.concatenate, zip(*parts, strict=True))
    usable = np.isfinite(scores[np.arange(len(truth)), truth]) & (scores.max(axis=1) < np.inf) & (lengths > 0)
    return scores[usable], truth[usable], lengths[usable], weights[usable]


def without(model: TextModel, held: Sample, n_jobs: int | None) -> TextModel:
    rest = model.minus(count_texts(model.analysis, held.texts, held.labels, held.weights, n_jobs))
    assert rest is not None  # a fold is a small part of the documents
    return rest


def held_out_scores(rest: TextModel, held: Sample, n_jobs: int | None) -> tuple[np.ndarray, ...]:
    """A part for `fitted_temperature`, from a model that has not seen these documents."""
    scores = np.full((len(held.texts), len(held.labels.classes)), -np.inf)
    scores[:, places_in(held.labels.classes, rest.classes)] = rest.predict(held.texts, "joint", n_jobs)
    return scores, held.labels.codes, rest.known_terms(held.texts), held.weights

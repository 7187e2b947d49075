"""Fits the default model's temperature on documents that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastnb._base.labels import places_in
from fastnb._learning.calibration import MOST_RECENT_SCORES, can_calibrate, extend_recent_scores
from fastnb._learning.held_out import HeldOutScores
from fastnb._learning.sample import Sample
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._scoring.temperature import Temperature

FEWEST_SCORES = 10  # that a fit's temperature is based on


def score_held_out(model: NbsvmModel, held: Sample, n_jobs: int | None) -> HeldOutScores:
    """Return the documents' scores with no temperature and no given prior. A class unknown has -inf.

    `lengths` is 1 for a document that has a known term, and otherwise 0.
    """
    estimation = replace(model.estimation, fit_prior=True, class_prior=None)
    plain = replace(model, estimation=estimation, temperature=Temperature(1.0, 0.0), class_weight=None)
    own = plain.predict(held.texts, "joint", n_jobs)
    scores = np.full((len(held.texts), len(held.labels.classes)), -np.inf)
    scores[:, places_in(held.labels.classes, model.classes)] = own
    has_terms = np.any(own != plain.log_prior, axis=1)
    return HeldOutScores(scores, held.labels.codes, has_terms.astype(int), held.weights)


def calibrate_model(model: NbsvmModel, parts: Sequence[HeldOutScores]) -> NbsvmModel:
    """Return the model with the temperature of least log loss on these scores, unless they are too few."""
    scores, truth, _, weights = HeldOutScores.join_usable_rows(parts)
    if len(truth) < FEWEST_SCORES:
        return model
    # The rows are of unit length, so the temperature needs no power of the number of terms.
    return _set_temperature(model, Temperature.fitted(scores, truth, np.ones(len(truth)), weights)[0])


def _set_temperature(model: NbsvmModel, temperature: Temperature) -> NbsvmModel:
    """Return the model with this temperature, less the last digits, in which NumPy differs between CPUs."""
    scale, usual_lead, damping = (
        float(f"{value:.12g}") for value in (temperature.scale, temperature.usual_lead, temperature.damping)
    )
    rounded = Temperature(scale, 0.0, usual_lead, damping, model.n_documents)  # any power is rounding error
    return replace(model, temperature=rounded, recent_scores=None)


def refresh_temperature(
    before: NbsvmModel, model: NbsvmModel, batch: Sample, n_jobs: int | None
) -> NbsvmModel:
    """Keep the scores that a batch got `before` it was learnt, and calibrate once there are enough."""
    if len(before.classes) < 2 or not batch.texts:
        return model
    batch = batch.take(np.arange(min(len(batch.texts), MOST_RECENT_SCORES)), model.classes)
    usable = HeldOutScores.join_usable_rows([score_held_out(before, batch, n_jobs)])
    if not len(usable.truth):
        return model
    recent = extend_recent_scores(model, usable)
    if not can_calibrate(model, recent.labels, recent.weights):
        return replace(model, recent_scores=recent)
    return _set_temperature(model, recent.fit_temperature())

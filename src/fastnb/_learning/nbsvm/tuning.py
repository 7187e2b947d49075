"""Chooses the default model's blend and size penalty on the documents that its fit holds out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from fastnb._base.labels import places_in
from fastnb._learning.early_stopping import macro_f1
from fastnb._learning.held_out import FEWEST_HELD_OUT, HeldOutScores
from fastnb._learning.nbsvm.calibration import score_held_out
from fastnb._learning.sample import Sample
from fastnb._learning.training import Plan, Trial
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._scoring.temperature import Temperature

GRID = {"blend": (0.25, 1.0, 0.1, 2.0), "size_penalty": (0.3, 0.0, 0.5)}  # the nearest to the default first


class _ScoreParts(NamedTuple):
    """The parts that held-out scores are a weighted sum of, each as documents x classes."""

    margins: np.ndarray
    bayes: np.ndarray
    log_sizes: np.ndarray


def try_settings(folds: Sequence[tuple[NbsvmModel, Sample]], plan: Plan) -> list[Trial]:
    """Return each candidate's held-out score under `plan.scoring`.

    Each fold is a model and documents that it has not seen. The models' own settings come first, and so win
    a tie. They are the only candidate if too few documents are held out to compare any.
    """
    assert plan.scoring is not None
    own = folds[0][0].settings
    scored, split = zip(*(_split_scores(model, held, plan.n_jobs) for model, held in folds), strict=True)
    held_out = HeldOutScores(*map(np.concatenate, zip(*scored, strict=True)))
    parts, n_scored = _ScoreParts(*map(np.concatenate, zip(*split, strict=True))), len(held_out.truth)
    free = GRID.keys() - plan.fixed.keys() if n_scored >= FEWEST_HELD_OUT else set()
    axes = [dict.fromkeys([getattr(own, name), *(GRID[name] if name in free else ())]) for name in GRID]
    trials = []
    for blend, size_penalty in product(*axes):
        scores = parts.margins + blend * parts.bayes - size_penalty * parts.log_sizes
        score = compute_metric(held_out._replace(scores=scores), plan.scoring)
        trials.append(Trial({"blend": blend, "size_penalty": size_penalty}, score, n_scored))
    plan.observer.tuned(trials)
    return trials


def _split_scores(model: NbsvmModel, held: Sample, n_jobs: int | None) -> tuple[HeldOutScores, _ScoreParts]:
    """Score the documents without Naive Bayes and with it, and return the first scores and the parts."""
    margins, blended = (
        score_held_out(replace(model, settings=settings), held, n_jobs)
        for settings in (replace(model.settings, blend=blend, size_penalty=0.0) for blend in (0.0, 1.0))
    )
    bayes, log_sizes = np.zeros((2, *margins.scores.shape))
    np.subtract(blended.scores, margins.scores, out=bayes, where=np.isfinite(margins.scores))
    own_sizes = np.log(np.maximum(model.statistics.class_documents, 1))
    # A document with no known term scores the prior under any settings.
    log_sizes[:, places_in(held.labels.classes, model.classes)] = np.outer(blended.lengths > 0, own_sizes)
    return blended, _ScoreParts(margins.scores, bayes, log_sizes)


def compute_metric(held_out: HeldOutScores, scoring: str) -> float:
    """Return the accuracy, the macro-F1, or the negative log loss after calibration."""
    best = held_out.scores.argmax(axis=1)
    if scoring == "accuracy":
        return float(np.average(best == held_out.truth, weights=held_out.weights))
    if scoring == "f1_macro":
        return macro_f1(best, held_out.truth, held_out.weights)
    scores, truth, _, weights = HeldOutScores.join_usable_rows([held_out])
    if len(truth) == 0:
        return np.nan
    return -Temperature.fitted(scores, truth, np.ones(len(truth)), weights)[1]

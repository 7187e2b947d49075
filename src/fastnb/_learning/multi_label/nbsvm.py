"""Fits and updates the default multi-label model, by the steps of the default model of one label."""

from dataclasses import replace
from typing import cast

import numpy as np

from fastnb._learning.counting import count_source
from fastnb._learning.held_out_rows import HeldOutRows
from fastnb._learning.multi_label.calibration import (
    FEWEST_DOCUMENTS,
    finish_update,
    fit_calibration,
    score_uncalibrated,
)
from fastnb._learning.nbsvm.descent import FIT, UPDATE, run_descent
from fastnb._learning.nbsvm.fitting import fit_folds, fit_more_folds
from fastnb._learning.nbsvm.updating import count_sample, learn_documents
from fastnb._learning.sample import REFINING_LIMITS, Sample
from fastnb._learning.training import Stage, TextTraining, Trial
from fastnb._models.multi_label.nbsvm import NbsvmMultiLabelModel
from fastnb._models.nbsvm.state import SvmState
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import EMPTY
from fastnb._models.nbsvm.vocabulary import MAX_FULL_CELLS, bound_vocabulary

# For each earlier document that has a term. It is less than for one label, since the lower C shortens steps.
DAMPING = 1 / 200


def _fit_model(training: TextTraining[NbsvmMultiLabelModel]) -> NbsvmMultiLabelModel:
    """Return the model of the source's documents, calibrated on those of them that were held out."""
    start, n_jobs = training.model, training.plan.n_jobs
    counted = count_source(training, start.counter(n_jobs, training.plan.budget))
    if counted.n_documents == 0:
        raise ValueError("There are no documents to train on, or every sample weight is zero.")
    if not counted.class_documents.any():
        raise ValueError("No document has a label.")
    if not (sample := training.sample()).texts:
        raise ValueError("Every document is too long to refine on. Split them, or use `refine=False`.")
    start = replace(start, always_labels=bool(sample.labels.sizes.all()))
    if counted.n_documents < FEWEST_DOCUMENTS and len(counted.table) * len(counted.classes) <= MAX_FULL_CELLS:
        return _fit_every_weight(replace(start, statistics=counted).validate(), sample, n_jobs)
    model, folds = cast(
        "tuple[NbsvmMultiLabelModel, list[tuple[NbsvmMultiLabelModel, Sample]]]",
        fit_folds(start, counted, sample, n_jobs),
    )
    model.validate()
    parts = [
        (score_uncalibrated(rest, held, n_jobs), held.labels.to_dense(), held.weights)
        for rest, held in folds
        if rest.statistics.class_documents.any()
    ]
    if len(sample.texts) < FEWEST_DOCUMENTS or not any(truth.any() for _, truth, _ in parts):
        return model
    scores, truth, weights = map(np.concatenate, zip(*parts, strict=True))
    model, micro_f1 = fit_calibration(model, scores, truth, weights, model.keeps_best)
    training.trials = [Trial({}, micro_f1, len(truth))]
    keys = np.concatenate([held.copy_keys for rest, held in folds if rest.statistics.class_documents.any()])
    held_out = [HeldOutRows(counted.classes, scores, truth, np.ones(len(truth)), keys)]
    for rest, held in fit_more_folds(start, counted, sample, training.plan):
        if rest.statistics.class_documents.any():
            own = score_uncalibrated(cast(NbsvmMultiLabelModel, rest), held, n_jobs)
            truth = held.labels.to_dense()
            held_out.append(HeldOutRows(counted.classes, own, truth, np.ones(len(own)), held.copy_keys))
    training.held_out = HeldOutRows.concatenate(held_out)
    return model


def _fit_every_weight(
    model: NbsvmMultiLabelModel, sample: Sample, n_jobs: int | None
) -> NbsvmMultiLabelModel:
    """Return the model with an SVM weight for every term and label.

    It is for a few documents, whose terms mostly occur once and would otherwise have no weight.
    """
    table = model.statistics.table.add(EMPTY, full_from=1, n_classes=len(model.classes))
    svm = SvmState(np.zeros(len(model.classes)), full_from=1)
    model = replace(model, statistics=model.statistics.with_table(table), svm=svm)
    return replace(model, svm=run_descent(model, table, sample, FIT, n_jobs))


def _update_model(training: TextTraining[NbsvmMultiLabelModel]) -> NbsvmMultiLabelModel:
    """Return the trained model with the source's documents learnt too."""
    before, n_jobs, budget = training.model, training.plan.n_jobs, training.plan.budget
    counted, batch = count_source(training, before.counter(n_jobs, budget)), training.sample()
    if before.svm.full_from == 1 and before.n_documents + counted.n_documents >= FEWEST_DOCUMENTS:
        before = replace(before, svm=SvmState(before.svm.bias))  # it has outgrown `_fit_every_weight`

    def learn(sample: Sample, counts: NbsvmStatistics | None = None) -> NbsvmMultiLabelModel:
        counts = counts or count_sample(before, sample, n_jobs)
        earlier_share = before.n_documents / (before.n_documents + counts.n_documents)
        steps = UPDATE._replace(damping=DAMPING * earlier_share)
        return cast(NbsvmMultiLabelModel, learn_documents(before, counts, sample, n_jobs, steps))

    model = learn(batch, counted)
    model = replace(
        model,
        statistics=bound_vocabulary(model.statistics, budget, n_jobs),
        always_labels=before.always_labels and bool(batch.labels.sizes.all()),
    )
    return finish_update(before, model, batch, learn, n_jobs)


FIT_MODEL = Stage(_fit_model, lambda start, plan: start.n_documents == 0, REFINING_LIMITS)
UPDATE_MODEL = Stage(_update_model, lambda start, plan: start.n_documents > 0, REFINING_LIMITS)

"""Makes a trained default model learn more documents, or forget some, from the rows of their terms alone."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.labels import Labels, check_weights
from fastnb._learning.counting import count_source
from fastnb._learning.nbsvm.calibration import refresh_temperature
from fastnb._learning.nbsvm.descent import FORGET, SINGLE_UPDATE, UPDATE, run_descent
from fastnb._learning.sample import LONGEST_DOCUMENT, REFINING_LIMITS, Sample
from fastnb._learning.sources import DocumentSource, texts_source
from fastnb._learning.training import Stage, TextTraining
from fastnb._models.counts.statistics import NEVER_LEARNT
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import DOCUMENTS
from fastnb._models.nbsvm.vocabulary import bound_vocabulary
from fastnb._models.text.counting import attach_labels
from fastnb._text.documents import document_batches


def _update_model(training: TextTraining[NbsvmModel]) -> NbsvmModel:
    model, plan = training.model, training.plan
    counted = count_source(training, model.counter(plan.n_jobs, plan.budget))
    return update_model(model, counted, training.sample(), plan.n_jobs, plan.budget)


UPDATE_MODEL = Stage(_update_model, lambda start, plan: start.n_documents > 0, REFINING_LIMITS)


def learn_texts(
    model: NbsvmModel, texts: object, labels: Labels, sample_weight: ArrayLike | None, n_jobs: int | None
) -> NbsvmModel | None:
    """Return a trained model with one more document, as training would but sooner. Otherwise return None."""
    sample = _sample_one_text(texts, labels, sample_weight) if model.n_documents else None
    return sample and update_model(model, count_sample(model, sample, 1), sample, n_jobs)


def forget_texts(
    model: NbsvmModel,
    texts: Iterable[object],
    labels: Labels,
    sample_weight: ArrayLike | None,
    n_jobs: int | None,
) -> NbsvmModel | None:
    """Return the model without these documents, or None if no document is left."""
    if sample := _sample_one_text(texts, labels, sample_weight):
        return forget_documents(model, count_sample(model, sample, 1), sample, n_jobs)
    return forget_source(model, texts_source(texts, labels, sample_weight), n_jobs)


def forget_source(model: NbsvmModel, source: DocumentSource, n_jobs: int | None) -> NbsvmModel | None:
    """Return the model without the source's documents, or None if no document is left."""
    reservoir = source.new_reservoir(model, REFINING_LIMITS)
    counted = source.count(model.counter(n_jobs), reservoir)
    return forget_documents(model, counted, reservoir.sample(), n_jobs)


def _sample_one_text(texts: object, labels: Labels, sample_weight: ArrayLike | None) -> Sample | None:
    """Return the sample that a reservoir would draw from a list of one ordinary text, or else None."""
    if not (type(texts) is list and len(texts) == labels.n_rows == 1 and type(texts[0]) is str):
        return None
    weights = check_weights(1 if sample_weight is None else sample_weight, 1)
    if weights is None or weights[0] == 0 or 4 * len(texts[0]) > LONGEST_DOCUMENT:
        return None
    return Sample(texts, labels, weights)


def count_sample(model: NbsvmModel, sample: Sample, n_jobs: int | None) -> NbsvmStatistics:
    """Return the counts of documents that are in memory."""
    batches = attach_labels(document_batches(sample.texts), sample.labels, sample.weights)
    return model.counter(n_jobs).count(batches, sample.weights)


def update_model(
    model: NbsvmModel, counted: NbsvmStatistics, sample: Sample, n_jobs: int | None, budget: int | None = None
) -> NbsvmModel:
    """Return the model with more documents learnt, given their counts and a sample of them."""
    learnt = learn_documents(model, counted, sample, n_jobs)
    learnt = replace(learnt, statistics=bound_vocabulary(learnt.statistics, budget, n_jobs))
    return refresh_temperature(model, learnt, sample, n_jobs) if learnt.needs_temperature else learnt


def learn_documents(
    model: NbsvmModel, counted: NbsvmStatistics, sample: Sample, n_jobs: int | None
) -> NbsvmModel:
    """Add the counts, and take damped steps on the sample with the bias frozen. The temperature stays."""
    statistics, counted = model.statistics.align_classes(counted)
    before, n_classes = statistics.find_rows(counted.table.keys), len(statistics.classes)
    after = before.add(counted.table, full_from=model.svm.full_from, n_classes=n_classes, n_jobs=n_jobs)
    statistics = statistics.add_sizes(counted)
    if model.estimation.refine and sample.texts and len(after) and (n_classes > 1 or model.is_multi_label):
        # Folding the layers copies the cells, so the weights must move first.
        pending = model.renumber_classes(statistics.replace_rows(before, after, folds=False))
        run_descent(pending, after, sample, UPDATE if sample.texts[1:] else SINGLE_UPDATE, n_jobs)
    return model.renumber_classes(statistics.replace_rows(before, after))


def forget_documents(
    model: NbsvmModel, counted: NbsvmStatistics, sample: Sample, n_jobs: int | None
) -> NbsvmModel | None:
    """Take the sample's steps back and subtract the counts. Return None if no document is left."""
    statistics, counted = model.statistics.align_classes(counted)
    if np.any(counted.class_documents > statistics.class_documents):
        raise ValueError(NEVER_LEARNT)
    before = statistics.find_rows(counted.table.keys)
    model = model.renumber_classes(statistics)
    if model.estimation.refine and sample.texts and len(before) and len(model.classes) > 1:
        run_descent(model, before, sample, FORGET, n_jobs)
    after = before.add(counted.table, -1, n_jobs=n_jobs)
    is_full = after.document_counts.take(after.cell_terms) >= model.svm.full_from
    after = after.select_cells(is_full | (after.cells[:, DOCUMENTS] > 0))
    rest = statistics.add_sizes(counted, -1).replace_rows(before, after)
    removed = statistics.totals.documents - rest.totals.documents
    if statistics.is_complete and np.any(removed != counted.totals.documents):
        raise ValueError(NEVER_LEARNT)
    if rest.n_documents == 0:
        return None
    is_kept = (rest.class_documents > 0) | (counted.class_documents == 0)
    svm = replace(model.svm, bias=model.svm.bias[is_kept])
    return replace(model, statistics=rest.select_classes(is_kept), svm=svm, recent_scores=None)

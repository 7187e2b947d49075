"""Makes a trained default model learn more documents, or forget some, from the rows of their terms alone."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.labels import Labels, check_weights
from fastnb._learning.counting import count_source
from fastnb._learning.nbsvm.calibration import refresh_temperature
from fastnb._learning.nbsvm.descent import FORGET, SINGLE_UPDATE, UPDATE, Schedule, run_descent
from fastnb._learning.sample import LONGEST_DOCUMENT, REFINING_LIMITS, Sample
from fastnb._learning.sources import DocumentSource, texts_source
from fastnb._learning.training import Stage, TextTraining
from fastnb._models.counts.statistics import NEVER_LEARNT
from fastnb._models.nbsvm.centroids import learn_centroids
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.nbsvm.state import NEW_CLASS_BIAS
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import DOCUMENTS, TermTable
from fastnb._models.nbsvm.vocabulary import bound_vocabulary
from fastnb._models.text.counting import attach_labels
from fastnb._native.nbsvm.keys import mark_words
from fastnb._scoring.priors import validate_prior
from fastnb._text.documents import document_batches

LARGE_BATCH_SHARE = 0.2  # of a model's terms. A batch with more is added to the whole table, not as a layer.
FEWEST_TO_REHEARSE, REHEARSAL_GROWTH = 50, 1.03  # documents, and their factor between two rehearsals
MOST_RECENT_KEYS = 32  # the documents whose steps `forget` can take back
ROUNDING = 1e-9  # the relative error allowed in a sum of sample weights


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
    return None if sample is None else update_model(model, count_sample(model, sample, 1), sample, n_jobs)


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
    statistics = bound_vocabulary(learnt.statistics, budget, n_jobs)
    if _needs_rehearsal(model, learnt, counted):
        statistics = statistics.with_table(
            learn_centroids(statistics, learnt.svm, statistics.class_documents)
        )
    learnt = replace(learnt, statistics=statistics)
    if 0 < len(sample.texts) <= MOST_RECENT_KEYS:
        keys = np.append(learnt.svm.recent_keys, sample.copy_keys.view(np.int64))[-MOST_RECENT_KEYS:]
        learnt = replace(learnt, svm=replace(learnt.svm, recent_keys=keys))
    return refresh_temperature(model, learnt, sample, n_jobs) if learnt.needs_temperature else learnt


def _needs_rehearsal(before: NbsvmModel, after: NbsvmModel, counted: NbsvmStatistics) -> bool:
    """Return whether the SVM should see every class's centroid, so that a late class does not take over.

    The earlier documents were never set against a class that came after the fit. A rehearsal reads the whole
    table, so it waits until the model has grown by a fixed share.
    """
    if after.n_documents < FEWEST_TO_REHEARSE or not after.estimation.refine or after.is_multi_label:
        return False
    old, new = (int(math.log(model.n_documents, REHEARSAL_GROWTH)) for model in (before, after))
    if old == new or len(after.classes) < 2:
        return False
    places = np.searchsorted(after.classes, counted.classes[counted.class_documents > 0])
    is_late = after.svm.bias[places] == NEW_CLASS_BIAS
    return bool(np.any(is_late & (after.statistics.class_documents[places] > 1)))


def learn_documents(
    model: NbsvmModel, counted: NbsvmStatistics, sample: Sample, n_jobs: int | None, steps: Schedule = UPDATE
) -> NbsvmModel:
    """Add the counts, and take damped steps on the sample with the bias frozen. The temperature stays."""
    statistics, counted = model.statistics.align_classes(counted)
    n_classes = len(statistics.classes)
    is_large = len(counted.table) > LARGE_BATCH_SHARE * len(statistics.layers[0])
    before = statistics.table if is_large else statistics.find_rows(counted.table.keys)
    after = before.add(counted.table, full_from=model.svm.full_from, n_classes=n_classes, n_jobs=n_jobs)
    statistics = statistics.add_sizes(counted)
    model = model.renumber_classes(
        statistics.with_table(after) if is_large else statistics.replace_rows(before, after)
    )
    if model.estimation.refine and sample.texts and len(after) and (n_classes > 1 or model.is_multi_label):
        run_descent(model, after, sample, steps if sample.texts[1:] else SINGLE_UPDATE, n_jobs)
    # Folding copies the cells, so it must wait until the weights have moved.
    return replace(model, statistics=model.statistics.fold_layers())


def forget_documents(
    model: NbsvmModel, counted: NbsvmStatistics, sample: Sample, n_jobs: int | None
) -> NbsvmModel | None:
    """Take recent steps back and subtract the counts. Return None if no document is left."""
    if counted.n_documents == 0:
        return model
    statistics, counted = model.statistics.align_classes(counted.select_classes(counted.class_documents > 0))
    _check_class_sizes(statistics, counted)
    before, model = statistics.find_rows(counted.table.keys), model.renumber_classes(statistics)
    has_rivals = len(model.classes) > 1 or model.is_multi_label
    recent, other_keys = _find_recent_documents(sample, model.svm.recent_keys)
    if model.estimation.refine and recent.texts and len(before) and has_rivals:
        run_descent(model, before, recent, FORGET, n_jobs)
    after = before.add(counted.table, -1, n_jobs=n_jobs)
    removed = before.cells[:, DOCUMENTS].sum() - after.cells[:, DOCUMENTS].sum()
    if removed != counted.table.cells[:, DOCUMENTS].sum():
        _check_terms_were_dropped(statistics, counted.table.add(before, -1))
        after = _restore_document_counts(before, after)
    if counted.n_documents == statistics.n_documents:
        return None
    is_kept = (statistics.class_documents > counted.class_documents) | (counted.class_documents == 0)
    validate_prior(model.estimation.class_prior, int(is_kept.sum()))
    is_full = np.repeat(after.document_counts >= model.svm.full_from, np.diff(after.indptr))
    after = after.select_cells(is_full | (after.cells[:, DOCUMENTS] > 0))
    rest = statistics.add_sizes(counted, -1).replace_rows(before, after).fold_layers()
    svm = replace(model.svm, bias=model.svm.bias[is_kept], recent_keys=other_keys)
    return replace(model, statistics=rest.select_classes(is_kept), svm=svm, recent_scores=None)


def _find_recent_documents(sample: Sample, recent_keys: np.ndarray) -> tuple[Sample, np.ndarray]:
    """Return the sample's documents that have one of these keys, and the keys that are left over.

    A step's size is inferred from the document's loss, which holds only while the weights have hardly moved.
    Each step back raises the loss of other documents, so many of them would grow and ruin the weights.
    """
    rows, left = [], recent_keys.tolist()
    for row, key in enumerate(sample.copy_keys.view(np.int64).tolist() if sample.texts else []):
        if key in left:
            left.remove(key)
            rows.append(row)
    return sample.take(np.array(rows, np.intp)), np.array(left, np.int64)


def _check_class_sizes(statistics: NbsvmStatistics, counted: NbsvmStatistics) -> None:
    """Refuse to take out more documents or weight than a class has, or all of one and not of the other."""
    documents_left = statistics.class_documents - counted.class_documents
    weight_left = statistics.class_count - counted.class_count
    is_weight_gone = np.abs(weight_left) <= ROUNDING * statistics.class_count
    is_possible = np.where(documents_left > 0, weight_left > 0, is_weight_gone & (documents_left == 0))
    if counted.n_documents > statistics.n_documents or not is_possible.all():
        raise ValueError(NEVER_LEARNT)


def _check_terms_were_dropped(statistics: NbsvmStatistics, missing: TermTable) -> None:
    """Refuse counts that the model lacks, unless it may have dropped them to bound its vocabulary."""
    rows = missing.cell_terms[missing.cells[:, DOCUMENTS] > 0]
    lacks_words = mark_words(missing.terms.text, missing.terms.offsets).take(rows).any()
    if statistics.is_complete or (statistics.has_all_words and lacks_words):
        raise ValueError(NEVER_LEARNT)


def _restore_document_counts(before: TermTable, after: TermTable) -> TermTable:
    """Return the rows `after` a subtraction, with no term having lost more documents than its cells have.

    A term that was dropped and then came back holds no count of the earlier documents.
    """
    old, new = (np.bincount(own.cell_terms, own.cells[:, DOCUMENTS], len(own)) for own in (before, after))
    counts = np.maximum(after.document_counts, before.document_counts - (old - new)).astype(np.int32)
    return replace(after, document_counts=counts).with_keys(after.keys)

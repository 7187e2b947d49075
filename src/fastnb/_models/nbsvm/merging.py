"""Merges two default models. Their counts add exactly, and the classes' shares decide the fate of the SVMs.

- If the classes have like shares in both, the SVMs are averaged.
- If not, and one model is much the larger, its SVM is kept and learns the centroids of the other's classes.
- Otherwise neither SVM has seen the other's classes as rivals, so the result scores by its counts alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fastnb._base.labels import check_total_weight
from fastnb._models.nbsvm.centroids import learn_centroids
from fastnb._models.nbsvm.scoring import COUNTS_ONLY
from fastnb._models.nbsvm.state import NbsvmState
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import DOCUMENTS, EMPTY, MASS, NEVER, WEIGHT, TermTable
from fastnb._models.nbsvm.vocabulary import bound_vocabulary, choose_full_from
from fastnb._scoring.priors import validate_prior
from fastnb._scoring.temperature import GUESSED, MIN_MARGIN, Temperature

Merged = TypeVar("Merged", bound=NbsvmState)

MOST_SHARE_MOVED = 0.2  # between classes and beyond chance, from one model to another whose SVM is averaged
LARGER_BY = 2  # a model with this many times the other's documents keeps its SVM
SKEW, LEAST_DEVIANCE = 3, 16  # a class's share differs by this factor, and by four standard errors
# An SVM is weakened by this power of its share of the documents, since Naive Bayes has seen them all.
SHRINKAGE = 1 / 6


def merge_models(left: Merged, right: Merged) -> Merged:
    """Return a model with the sum of both models' counts, under the left one's settings."""
    own, others = left.statistics.align_classes(right.statistics)
    validate_prior(left.estimation.class_prior, len(own.classes))
    models = left.renumber_classes(own), right.renumber_classes(others)
    smaller, larger = sorted(models, key=lambda model: model.n_documents)
    if all(map(_has_svm, models)) and _have_like_classes(own, others):
        merged = _average_models(*models)
    elif _has_svm(larger) and larger.n_documents >= LARGER_BY * smaller.n_documents:
        statistics = _add_statistics(larger.statistics, _drop_weights(smaller.statistics))
        merged = _teach_classes(replace(larger, statistics=statistics), smaller.statistics.class_documents)
    else:
        merged = _score_by_counts(models[0], _add_statistics(_drop_weights(own), _drop_weights(others)))
    refines = merged.estimation.refine
    return replace(
        merged,
        pruning=left.pruning,
        class_weight=left.class_weight,
        svm=replace(merged.svm, recent_keys=merged.svm.recent_keys[:0]),
        estimation=replace(left.estimation, refine=refines),
        settings=left.settings if refines and left.estimation.refine else merged.settings,
        statistics=bound_vocabulary(merged.statistics, None, None),
        recent_scores=None,
    )


def remove_svm(model: Merged) -> Merged:
    """Return a model of the same counts that scores with Naive Bayes alone, and learns no SVM weights."""
    return _score_by_counts(model, _drop_weights(model.statistics)) if model.estimation.refine else model


def _score_by_counts(model: Merged, statistics: NbsvmStatistics) -> Merged:
    """Return the model with these statistics, which have no SVM weights, and the settings that suit them."""
    # Scores are means over a document's terms, so their noise falls with its length. The constants are those
    # of least log loss over eight corpora.
    length = max(statistics.totals.documents.sum() / statistics.class_documents.sum(), 1)
    scale = float(
        0.016 * (length / 200) ** -0.7 * (np.count_nonzero(statistics.class_documents) / 8) ** -0.15
    )
    return replace(
        model,
        estimation=replace(model.estimation, refine=False),
        statistics=statistics,
        svm=replace(model.svm, bias=np.zeros(len(model.classes)), mean_ratio=1.0, full_from=NEVER),
        settings=COUNTS_ONLY,
        temperature=Temperature(scale, 0.0, max(4.4 * scale, MIN_MARGIN), 0.5, GUESSED),
        recent_scores=None,
    )


def _has_svm(model: NbsvmState) -> bool:
    return bool(model.estimation.refine and np.count_nonzero(model.statistics.class_documents) > 1)


def _have_like_classes(left: NbsvmStatistics, right: NbsvmStatistics) -> bool:
    """Return whether the classes have about the same shares of the documents in both, allowing for chance."""
    own, others = left.class_documents, right.class_documents
    pooled = (own + others) / (own + others).sum()
    by_chance = 0.4 * np.sqrt(pooled * (1 - pooled) * (1 / own.sum() + 1 / others.sum())).sum()
    return bool(np.abs(own / own.sum() - others / others.sum()).sum() / 2 <= MOST_SHARE_MOVED + by_chance)


def _count_skewed_documents(left: NbsvmStatistics, right: NbsvmStatistics) -> np.ndarray:
    """Return the size of each class that has a far larger share in one than in the other, and else 0."""
    counts = np.array([left.class_documents, right.class_documents])
    shares, sizes = counts / counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    deviances = 2 * (counts * np.log(np.maximum(shares, 1e-300) * sizes.sum() / np.maximum(sizes, 1))).sum(
        axis=0
    )
    return sizes * ((shares.max(axis=0) > SKEW * shares.min(axis=0)) & (deviances > LEAST_DEVIANCE))


def _average_models(left: Merged, right: Merged) -> Merged:
    """Return the sum of the counts, with each term's SVM weights averaged by its documents in each model."""
    shares = np.array([left.n_documents, right.n_documents]) / (left.n_documents + right.n_documents)
    shrinkage, parts = shares**SHRINKAGE, []
    for model, other, factor in zip((left, right), (right, left), shrinkage, strict=True):
        table, rest = model.statistics.table, other.statistics.table
        elsewhere = np.append(rest.document_counts, np.int64(0)).take(rest.index.find(table.keys))
        factors = factor * table.document_counts / (table.document_counts + elsewhere)
        parts.append(model.statistics.with_table(_scale_cells(table, WEIGHT, factors.take(table.cell_terms))))
    statistics = _add_statistics(*parts)
    bias = sum(share * model.svm.bias for share, model in zip(shares * shrinkage, (left, right), strict=True))
    mean_ratio = float(shares[0] * left.svm.mean_ratio + shares[1] * right.svm.mean_ratio)
    svm = replace(left.svm, bias=np.asarray(bias), mean_ratio=mean_ratio)
    merged = replace(
        left, statistics=statistics, svm=svm, temperature=_average_temperatures((left, right), statistics)
    )
    return _teach_classes(merged, _count_skewed_documents(left.statistics, right.statistics))


def _average_temperatures(models: Sequence[NbsvmState], merged: NbsvmStatistics) -> Temperature | None:
    """Return the models' mean temperature, lowered since averaging cancels some of the noise in weights."""
    known = [(model.temperature, model.n_documents) for model in models if model.temperature is not None]
    if not known:
        return None
    parameters = [(np.log(own.scale), np.log(own.usual_lead), own.damping) for own, _ in known]
    log_scale, log_lead, damping = np.average(parameters, 0, [size for _, size in known]).tolist()
    before = sum(_sum_squared_weights(model.statistics.table) for model in models)
    ratio = ((_sum_squared_weights(merged.table) + 1) / (before + 1)) ** 0.3
    usual_lead = max(float(np.exp(log_lead)), MIN_MARGIN)
    return Temperature(float(np.exp(log_scale)) * ratio, 0.0, usual_lead, min(damping, 1.0), GUESSED)


def _sum_squared_weights(table: TermTable) -> int:
    """Return the sum of the squared SVM weights over the terms of all documents, in arbitrary whole units."""
    squares = (table.cells[:, WEIGHT] / 256) ** 2 * table.document_counts.take(table.cell_terms)
    return int(np.rint(squares).astype(np.int64).sum())  # whole numbers add up the same in any order


def _teach_classes(model: Merged, n_documents: np.ndarray) -> Merged:
    """Give common terms a weight in every class, and teach the SVM this many documents of each class."""
    statistics, n_classes = model.statistics, len(model.classes)
    svm = replace(model.svm, full_from=choose_full_from(statistics.table.document_counts, n_classes))
    table = statistics.table.add(EMPTY, full_from=svm.full_from, n_classes=n_classes, n_jobs=None)
    table = learn_centroids(statistics.with_table(table), svm, n_documents)
    return replace(model, statistics=statistics.with_table(table), svm=svm)


def _add_statistics(left: NbsvmStatistics, right: NbsvmStatistics) -> NbsvmStatistics:
    """Return the sum of two statistics, with masses relative to the mean sample weight of both."""
    share = right.n_documents / (left.n_documents + right.n_documents)
    if left.weight_unit != right.weight_unit:
        unit = (1 - share) * left.weight_unit + share * right.weight_unit
        left, right = (
            replace(own, layers=(_scale_cells(own.table, MASS, own.weight_unit / unit),), weight_unit=unit)
            for own in (left, right)
        )
    check_total_weight(left.class_count, right.class_count)
    return left.add(right, None)


def _drop_weights(statistics: NbsvmStatistics) -> NbsvmStatistics:
    """Return the statistics without any SVM weight, or any cell that was there only to hold one."""
    table = statistics.table.select_cells(statistics.table.cells[:, DOCUMENTS] > 0)
    table.cells[:, WEIGHT] = 0
    return statistics.with_table(table)


def _scale_cells(table: TermTable, column: int, factors: np.ndarray | float) -> TermTable:
    """Return the table with one column of its cells multiplied by a number, or by one for each cell."""
    cells = table.cells.copy()
    cells[:, column] = np.rint(cells[:, column] * factors).clip(-NEVER, NEVER)
    return replace(table, cells=cells).with_keys(table.keys)

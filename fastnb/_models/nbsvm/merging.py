"""Merges two default models: their counts add exactly, and their SVMs are averaged where that is sound."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from fastnb._models.nbsvm.scoring import COUNTS_ONLY
from fastnb._models.nbsvm.state import NbsvmState
from fastnb._models.nbsvm.table import MASS, NEVER, WEIGHT, TermTable
from fastnb._models.nbsvm.vocabulary import bound_vocabulary, choose_full_from
from fastnb._scoring.priors import validate_prior
from fastnb._scoring.temperature import Temperature

Merged = TypeVar("Merged", bound=NbsvmState)

MOST_SHARE_MOVED = 0.2  # between classes and beyond chance, from one model to another whose SVM is averaged
# A temperature that was fitted for one document is due to be fitted again, from later updates.
COUNTS_TEMPERATURE = Temperature(0.1, 0.0, n_documents=1)


def merge_models(left: Merged, right: Merged) -> Merged:
    """Return a model with the sum of both models' counts, under the left one's settings."""
    own, others = left.statistics.align_classes(right.statistics)
    validate_prior(left.estimation.class_prior, len(own.classes))
    models = [left.renumber_classes(own), right.renumber_classes(others)]
    if not (all(map(_has_svm, models)) and _have_like_classes(*models)):
        models = list(map(remove_svm, models))
    sizes = [model.n_documents for model in models]
    unit = own.weight_unit + (others.weight_unit - own.weight_unit) * sizes[1] / sum(sizes)
    tables = []
    for model, other in (models, models[::-1]):
        table = model.statistics.table
        rest = np.append(other.statistics.table.document_counts, 0).take(
            other.statistics.table.index.find(table.keys)
        )
        table = _scale_column(
            table, WEIGHT, (table.document_counts / (table.document_counts + rest)).take(table.cell_terms)
        )
        tables.append(_scale_column(table, MASS, model.statistics.weight_unit / unit))
    table = tables[0].add(tables[1], n_jobs=None)
    full_from = choose_full_from(table.document_counts, len(own.classes))
    statistics = replace(own.add_sizes(others), layers=(table,), weight_unit=unit)
    bias = np.average([model.svm.bias for model in models], 0, sizes)
    svm = replace(left.svm, bias=bias, full_from=full_from)
    return replace(
        models[0], statistics=bound_vocabulary(statistics, None, None), svm=svm, recent_scores=None
    )


def remove_svm(model: Merged) -> Merged:
    """Return a model of the same counts that scores with Naive Bayes alone, and learns no SVM weights."""
    if not model.estimation.refine:
        return model
    table = _scale_column(model.statistics.table, WEIGHT, 0.0)
    return replace(
        model,
        estimation=replace(model.estimation, refine=False),
        statistics=model.statistics.with_table(table),
        svm=replace(model.svm, bias=np.zeros(len(model.classes)), full_from=NEVER),
        settings=COUNTS_ONLY,
        temperature=COUNTS_TEMPERATURE,
        recent_scores=None,
    )


def _has_svm(model: NbsvmState) -> bool:
    return bool(model.estimation.refine) and np.count_nonzero(model.statistics.class_documents) > 1


def _have_like_classes(left: NbsvmState, right: NbsvmState) -> bool:
    """Return whether the classes have about the same shares of both models' documents."""
    own, others = (model.statistics.class_documents for model in (left, right))
    pooled = (own + others) / (own + others).sum()
    by_chance = 0.4 * np.sqrt(pooled * (1 - pooled) * (1 / own.sum() + 1 / others.sum())).sum()
    return bool(np.abs(own / own.sum() - others / others.sum()).sum() / 2 <= MOST_SHARE_MOVED + by_chance)


def _scale_column(table: TermTable, column: int, factors: np.ndarray | float) -> TermTable:
    """Return the table with one column of its cells multiplied by a number, or by one for each cell."""
    cells = table.cells.copy()
    cells[:, column] = np.rint(cells[:, column] * factors).clip(-NEVER, NEVER)
    return replace(table, cells=cells).with_keys(table.keys)

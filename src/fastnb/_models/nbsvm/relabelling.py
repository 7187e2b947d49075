"""Renames and joins the classes of a default model. Counts add, and `svm_joining` combines the weights."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fastnb._base.class_mapping import ClassMapping
from fastnb._models.nbsvm.state import NEW_CLASS_BIAS, NbsvmState, SvmState
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import DOCUMENTS, LABEL, MASS, NEVER, WEIGHT
from fastnb._scoring.svm_joining import estimate_margin_growth, join_bias, join_weights

Relabelled = TypeVar("Relabelled", bound=NbsvmState)


def relabel_model(model: Relabelled, mapping: ClassMapping) -> Relabelled:
    """Return the model under the new classes."""
    has_svm = model.estimation.refine
    growth = estimate_margin_growth(mapping, model.class_count) if has_svm else 1.0
    weights = model.class_weight
    return replace(
        model,
        class_weight=mapping.rename_class_weights(weights) if isinstance(weights, Mapping) else weights,
        estimation=model.estimation.relabel(mapping),
        statistics=_relabel_statistics(model.statistics, mapping),
        svm=_relabel_svm(model, mapping),
        temperature=model.temperature and model.temperature.relabel(mapping, growth),
        recent_scores=model.recent_scores and model.recent_scores.relabel(mapping),
    )


def _relabel_statistics(statistics: NbsvmStatistics, mapping: ClassMapping) -> NbsvmStatistics:
    """Return the statistics with the counts of joined classes added, and their SVM weights combined."""
    table = statistics.table
    groups = mapping.group_pairs(table.indptr, table.cells[:, LABEL])
    cells = np.empty((len(groups.classes), 4), np.int32)
    cells[:, LABEL] = groups.classes
    for column in (DOCUMENTS, MASS):
        cells[:, column] = groups.reduce(table.cells[:, column].astype(np.int64)).clip(0, NEVER)
    weights = join_weights(mapping, groups, table.indptr, table.cells[:, WEIGHT])
    cells[:, WEIGHT] = np.rint(weights).clip(-NEVER, NEVER)
    return replace(
        statistics,
        classes=mapping.classes,
        class_count=mapping.sum_by_class(statistics.class_count),
        class_documents=mapping.sum_by_class(statistics.class_documents),
        layers=(replace(table, indptr=groups.indptr, cells=cells).with_keys(table.keys),),
    )


def _relabel_svm(model: NbsvmState, mapping: ClassMapping) -> SvmState:
    """Return the SVM's state under the new classes. After a join, no recent step can be taken back."""
    svm = model.svm
    if not (mapping.is_join and model.estimation.refine):
        return replace(svm, bias=mapping.max_by_class(svm.bias))
    bias = join_bias(mapping, svm.bias, model.statistics.class_documents.sum() / model.n_documents)
    is_fitted = mapping.max_by_class(svm.bias != NEW_CLASS_BIAS)  # the others came after the fit
    return replace(svm, bias=np.where(is_fitted, bias, NEW_CLASS_BIAS), recent_keys=svm.recent_keys[:0])

"""Takes documents out of a multi-label model. Its sigmoid and threshold stay as they were fitted."""

from dataclasses import replace
from typing import cast

from fastnb._learning.nbsvm import updating
from fastnb._learning.sources import DocumentSource
from fastnb._models.counts.statistics import NEVER_LEARNT
from fastnb._models.multi_label.full import Recalibration
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.multi_label.nbsvm import NbsvmMultiLabelModel
from fastnb._models.nbsvm.table import DOCUMENTS
from fastnb._models.text.counting import CountingTask

Forgetting = MultiLabelModel | NbsvmMultiLabelModel


def forget_source(model: Forgetting, source: DocumentSource, n_jobs: int | None) -> Forgetting | None:
    """Return the model without the source's documents, or None if no document is left.

    Labels that only they had disappear, unless the labels are the columns of a matrix.
    """
    model.check_supports("forget")
    rest: Forgetting | None
    if isinstance(model, MultiLabelModel):
        rest = model.subtract_statistics(source.count(CountingTask(model.analysis, n_jobs), None))
    else:
        rest = _forget_in_default_model(model, source, n_jobs)
    if rest is None:
        return None
    if not rest.class_count.any():
        raise ValueError("That would leave no document with a label. Train a new model.")
    state = model.recalibration and Recalibration.begin(model.recalibration.n_documents, len(rest.classes))
    return replace(rest, recalibration=state)


def _forget_in_default_model(
    model: NbsvmMultiLabelModel, source: DocumentSource, n_jobs: int | None
) -> NbsvmMultiLabelModel | None:
    rest = cast(NbsvmMultiLabelModel | None, updating.forget_source(model, source, n_jobs))
    if rest is None:
        return None
    # A document with no label takes from no label's counts, so only the totals show if it was never learnt.
    statistics, table = rest.statistics, rest.statistics.table
    if statistics.class_documents.max(initial=0) > statistics.n_documents or (
        statistics.is_complete
        and (table.cells[:, DOCUMENTS] > table.document_counts.take(table.cell_terms)).any()
    ):
        raise ValueError(NEVER_LEARNT)
    if model.columns is None or len(rest.classes) == len(model.classes):
        return rest
    return rest.renumber_classes(statistics.renumber_classes(model.classes))

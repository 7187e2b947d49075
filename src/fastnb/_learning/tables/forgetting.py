"""Takes the rows of a source out of a table model."""

from functools import reduce

from fastnb._learning.tables.sample import TableSource
from fastnb._models.mixed.forgetting import subtract_model
from fastnb._models.mixed.model import MixedModel


def forget_source(model: MixedModel, source: TableSource, n_jobs: int | None) -> MixedModel | None:
    """Return the model without the source's rows, or None if no row is left."""
    parts = (model.fit_batch(batch, n_jobs) for batch in source.read(model.columns))
    if (first := next(parts, None)) is None:
        return model
    return subtract_model(model, reduce(MixedModel.add_statistics, parts, first))

"""Takes rows out of a table model. Kinds, bins, column weights and temperatures stay as they were fitted."""

from dataclasses import replace

import numpy as np

from fastnb._base.counts import Counts, select_words
from fastnb._models.categorical.statistics import CategoricalStatistics
from fastnb._models.counts.statistics import NEVER_LEARNT, CountStatistics
from fastnb._models.gaussian.statistics import GaussianStatistics
from fastnb._models.mixed.model import MixedModel
from fastnb._models.mixed.names import errors_with_column_name
from fastnb._models.mixed.statistics import CATEGORICAL, GAUSSIAN, MixedColumn

ROUNDING = 1e-14  # the relative error allowed in a stored mean or variance
MOST_ERROR = 1e-4  # that a subtraction may leave in a variance, relative to what remains
TOO_FEW_DIGITS = (
    "the rows to forget hold nearly all of its spread, so that of the others is lost in rounding. "
    "Train a new model without them."
)


def subtract_model(model: MixedModel, rows: MixedModel) -> MixedModel | None:
    """Return the model less what its `fit_batch` made of some rows, or None if none is left."""
    sizes = _subtract_class_sizes(model, rows)
    remaining_count = dict(zip(sizes.classes.tolist(), sizes.class_count.tolist(), strict=True))
    columns = []
    for own, other in zip(model.columns, rows.columns, strict=True):
        with errors_with_column_name(own.name):
            columns.append(column := _subtract_column(own, other))
            if column.statistics is not None:
                rest = zip(column.by_class.classes.tolist(), column.by_class.class_count, strict=True)
                if any(count > remaining_count.get(label, 0) * (1 + 1e-6) for label, count in rest):
                    raise ValueError(
                        "the rows to forget were never learnt, or lack values they were learnt with."
                    )
    if not sizes.class_count.any():
        return None
    return replace(
        model,
        classes=sizes.classes,
        class_count=sizes.class_count,
        columns=tuple(columns),
        temperature=model.temperature if len(sizes.classes) > 1 else None,
    ).validate()


def _subtract_column(own: MixedColumn, other: MixedColumn) -> MixedColumn:
    """Return a column less the other's statistics."""
    if other.statistics is None:
        return own
    if own.statistics is None:
        raise ValueError(NEVER_LEARNT)
    if own.kind in CATEGORICAL:
        rest = _subtract_categories(own, other)
    elif own.kind in GAUSSIAN:
        rest = replace(own, statistics=_subtract_moments(own.statistics, other.statistics))
    else:
        rest = replace(own, statistics=own.statistics - other.statistics)
    return rest if len(rest.by_class.classes) else own.without_statistics()


def _subtract_categories(own: MixedColumn, other: MixedColumn) -> MixedColumn:
    """Return a categorical column less the other's counts, and without the categories that only it had."""
    rest = own.count_statistics().subtract_aligned(other.count_statistics(), own.align_categories(other))
    is_used = np.diff(rest.counts.indptr) > 0
    counts, sizes = select_words(rest.counts, is_used), np.array([is_used.sum()], np.int64)
    return replace(
        own,
        statistics=CategoricalStatistics(rest.classes, rest.class_count, counts, sizes),
        categories=tuple(own.categories[code] for code in np.flatnonzero(is_used)),
    )


def _subtract_class_sizes(
    own: MixedModel | GaussianStatistics, other: MixedModel | GaussianStatistics
) -> CountStatistics:
    """Return the classes that remain and their sizes, as statistics of no feature."""
    left, right = (
        CountStatistics(part.classes, part.class_count, Counts.from_dense(np.zeros((len(part.classes), 0))))
        for part in (own, other)
    )
    return left - right


def _subtract_moments(own: GaussianStatistics, other: GaussianStatistics) -> GaussianStatistics:
    """Return the moments of the other rows, or raise an error if they are impossible or lost in rounding."""
    sizes = _subtract_class_sizes(own, other)
    kept = np.searchsorted(own.classes, sizes.classes)
    whole, means, variances = own.class_count[kept, None], own.means[kept], own.variances[kept]
    taken = other.moments_for_classes(own.classes)
    weight, gap = taken.weight[kept], means - taken.mean[kept]
    growth, ratio = whole / sizes.class_count[:, None], weight / sizes.class_count[:, None]
    left = growth * variances - ratio * (taken.variance[kept] + growth * gap**2)
    spread = np.sqrt(variances)
    errors = ROUNDING * growth * (weight > 0) * (variances + np.abs(means) * (spread + ratio * np.abs(gap)))
    if np.any(left < -100 * errors):
        raise ValueError(NEVER_LEARNT)
    rest = GaussianStatistics(sizes.classes, sizes.class_count, means + ratio * gap, left * (left > errors))
    if len(kept):
        _, within, overall = rest.overall_moments()
        if errors.max() > MOST_ERROR * (within[0] or overall[0]):
            raise ValueError(TOO_FEW_DIGITS)
    return rest

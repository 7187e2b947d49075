"""Turns `class_weight` into sample weights, for plain Naive Bayes of text and for tables.

The factors of the first fit are kept as `class_weight_`, so that later rows are learnt and forgotten alike.
"""

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.class_weights import check_class_weight, check_weighted_classes, class_factors
from fastnb._base.labels import Labels, check_weights

Factors: TypeAlias = dict[Hashable, float] | None


def choose_factors(
    class_weight: object, labels: Labels, sample_weight: ArrayLike | None, is_batch: bool = False
) -> Factors:
    """Return each label's factor for a first fit, which `is_batch` if more classes and rows are to come."""
    checked = check_class_weight(class_weight)
    if not is_batch:
        check_weighted_classes(checked, labels.classes)
    if checked != "balanced":
        return checked
    if is_batch:
        raise ValueError(
            "`class_weight='balanced'` needs the size of each class, which a first batch does not show. Call "
            "fit first, or give a dict, as sklearn.utils.class_weight.compute_class_weight helps to."
        )
    class_count = labels.class_count(check_weights(sample_weight, labels.n_rows))
    factors = class_factors(checked, labels.classes, class_count)
    return dict(zip(labels.classes.tolist(), factors.tolist(), strict=True))


def weigh_rows(
    class_weight: object, factors: Factors, labels: Labels, sample_weight: ArrayLike | None
) -> ArrayLike | None:
    """Return the sample weights times the `factors` of the first fit, which `class_weight` must still mean.

    Under "balanced", a class that came later has the factor of the rarest class.
    """
    if class_weight is None and factors is None:
        return sample_weight
    checked = check_class_weight(class_weight)
    if factors is None or checked not in ("balanced", factors):
        raise ValueError("`class_weight` has changed since the fit, and the counts are weighted. Fit again.")
    default = max(factors.values()) if checked == "balanced" else 1.0
    by_class = np.array([factors.get(label, default) for label in labels.classes.tolist()])
    weights, by_row = check_weights(sample_weight, labels.n_rows), by_class.take(labels.codes)
    return by_row if weights is None else by_row * weights

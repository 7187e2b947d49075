"""Checks a `class_weight` argument, and gives each class its factor, as scikit-learn defines them."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from fastnb._base.labels import Label

ClassWeight: TypeAlias = dict[Label, float] | Literal["balanced"] | None


def check_class_weight(class_weight: object) -> ClassWeight:
    """Return None, "balanced" or a copy of the dict in plain Python values, and refuse anything else."""
    if class_weight is None:
        return None
    if isinstance(class_weight, str) and class_weight == "balanced":
        return "balanced"
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"`class_weight` must be None, 'balanced' or a dict of labels' weights, not {class_weight!r:.60}."
        )
    for label, factor in class_weight.items():
        if not (isinstance(factor, Real) and 0 <= float(factor) < math.inf):
            raise ValueError(
                f"`class_weight` must hold finite numbers from 0 up, but {label!r:.40} has {factor!r:.40}."
            )
    return {
        label.item() if isinstance(label, np.generic) else label: float(factor)
        for label, factor in class_weight.items()
    }


def check_weighted_classes(class_weight: ClassWeight, classes: np.ndarray) -> None:
    """Refuse a dict that names an unknown label while a class has no weight, which suggests a misspelling."""
    if isinstance(class_weight, dict):
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        if unknown and len(class_weight) - len(unknown) < len(labels):
            raise ValueError(f"`class_weight` names {unknown[:10]}, but the classes are {labels[:20]}.")


def class_factors(class_weight: ClassWeight, classes: np.ndarray, class_count: np.ndarray) -> np.ndarray:
    """Return each class's factor. Under "balanced", every class that has rows gets the same total weight."""
    if isinstance(class_weight, dict):
        return np.array([class_weight.get(label, 1.0) for label in classes.tolist()])
    factors, has_rows = np.ones(len(classes)), class_count > 0
    if class_weight == "balanced":
        factors[has_rows] = class_count.sum() / (has_rows.sum() * class_count[has_rows])
    return factors

"""Writes an estimator's constructor from a list of its arguments."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypeVar, dataclass_transform

from sklearn.utils._param_validation import Interval

from fastnb.smoothing import Smoother

Kind = TypeVar("Kind", bound=type)

NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
CONSTRAINTS = {
    **{name: ["boolean"] for name in ("fit_prior", "force_alpha", "norm", "shared_variance")},
    "alpha": [NOT_NEGATIVE, "array-like"],
    "beta": [NOT_NEGATIVE],
    "binarize": [None, NOT_NEGATIVE],
    "class_prior": ["array-like", None],
    "min_categories": [None, "array-like", Interval(Integral, 1, None, closed="left")],
    "n_jobs": [Integral, None],
    "priors": ["array-like", None],
    "smoothing": [Smoother, str, None],
    "var_smoothing": [NOT_NEGATIVE],
}


@dataclass_transform(kw_only_default=True, eq_default=False)
def add_constructor(kind: Kind) -> Kind:
    """Give an estimator class a constructor with a keyword argument for each annotated attribute.

    A class that has `_parameter_constraints` gets those of its other arguments from `CONSTRAINTS`.
    """
    dataclass(kw_only=True, eq=False, repr=False, match_args=False)(kind)
    for mark in ("__dataclass_fields__", "__dataclass_params__"):
        delattr(kind, mark)  # or tools such as Dask would rebuild it from its arguments, unfitted
    if (own := getattr(kind, "_parameter_constraints", None)) is not None:
        shared = {name: CONSTRAINTS[name] for name in kind.__annotations__ if name in CONSTRAINTS}
        kind._parameter_constraints = shared | own  # type: ignore[attr-defined]
    return kind

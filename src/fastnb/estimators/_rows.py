"""Wraps a matrix for each classifier's kernels. `Predictor` uses it, so it avoids scikit-learn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fastnb._base.checks import check_choice
from fastnb._base.matrix import Matrix

if TYPE_CHECKING:
    from fastnb._models.categorical.rows import CategoricalRows
    from fastnb.estimators._types import SparseMatrix

UNKNOWN_CHOICES = ("error", "ignore")


def count_rows(X: "np.ndarray | SparseMatrix", owner: str, rule: str) -> Matrix:
    """Wrap X as rows of counts. `owner` is the estimator's name, for error messages."""
    # The Bayes rule is not linear, so two entries for one column must be read as their sum.
    return Matrix(X, owner, "totals" if rule == "bayes" else "counts")


def presence_rows(X: "np.ndarray | SparseMatrix", owner: str, binarize: float | None) -> Matrix:
    """Wrap X as rows of present or absent features, thresholded at `binarize` unless it is None."""
    if binarize is None:
        return Matrix(X, owner, "shares")
    # A float32 0.1 is not above a threshold of 0.1.
    threshold = X.dtype.type(binarize) if X.dtype.kind == "f" else binarize
    return Matrix(X, owner, "binary", float(threshold))


def category_rows(
    X: "np.ndarray | SparseMatrix", owner: str, handle_unknown: str, names: Sequence[str] | None
) -> "CategoricalRows":
    """Wrap a dense X as rows of category codes, whose unknown categories are refused or ignored."""
    from fastnb._models.categorical.rows import CategoricalRows  # the other classifiers do without it

    if not isinstance(X, np.ndarray):
        raise TypeError(
            "Sparse data was passed for X, but dense data is required. "
            "Use '.toarray()' to convert to a dense numpy array."
        )
    skip_unknown = check_choice("handle_unknown", handle_unknown, UNKNOWN_CHOICES) == "ignore"
    return CategoricalRows(X, owner, skip_unknown=skip_unknown, names=names)

"""A matrix of category codes, and the same seen as a one-hot count matrix."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from fastnb._base.matrix import ROW_COST, Matrix
from fastnb._base.threads import run_tasks, split_evenly, thread_count
from fastnb._native.rows import RowReader
from fastnb._native.scoring.categories import CODE_TYPES, CategoryReader

MAX_CATEGORIES = 2**24  # over all features; a model needs about 50 bytes for each, even if no row uses it
SCAN_VALUES = 1 << 20


class CategoricalRows:
    """A 2-D array of codes 0, 1, 2 and so on. The values are checked as they are read.

    With `skip_missing`, a negative code drops out of its row; with `skip_unknown`, so does a code
    beyond the model's categories. `owner` and the features' `names` are for error messages.
    """

    def __init__(
        self,
        X: np.ndarray,
        owner: str,
        *,
        skip_missing: bool = False,
        skip_unknown: bool = False,
        names: Sequence[object] | None = None,
    ) -> None:
        self.n_rows, self.n_features = X.shape
        dtype = X.dtype if X.dtype in CODE_TYPES else np.int32 if np.can_cast(X.dtype, np.int32) else float
        self.codes = np.require(X, dtype, ["C", "A", "E"])
        self.skip_missing = skip_missing
        self.skip_unknown = skip_unknown
        self._owner = owner
        self._names = range(self.n_features) if names is None else names

    def count_categories(self, n_jobs: int | None) -> np.ndarray:
        """Return each feature's number of categories, which is its highest code plus one."""
        chunks = split_evenly(self.n_rows, SCAN_VALUES // self.n_features + 1)
        parts = run_tasks(lambda _, chunk: self.codes[chunk].max(axis=0), chunks, thread_count(n_jobs))
        highest = np.max([np.zeros(self.n_features), *parts], axis=0)
        for column in np.flatnonzero(~np.isfinite(highest))[:1]:
            self.raise_invalid_code(int(self.codes[:, column].argmax()), column)
        return checked_sizes(highest + 1, self._names)

    def raise_invalid_code(self, row: int, column: int) -> NoReturn:
        """Raise a ValueError that says what is wrong with the category code in this cell."""
        if not self.skip_missing and self.codes[row].min() < 0 <= self.codes[row, column]:
            column = int(self.codes[row].argmin())  # scikit-learn expects a negative value to be named first
        value = self.codes[row, column]
        if np.isnan(value):
            raise ValueError(f"Input X contains NaN.\n{self._owner} does not accept missing values.")
        if np.isinf(value):
            raise ValueError(f"Input X contains infinity or a value too large for {self.codes.dtype!r}.")
        found = f"Feature {self._names[column]!r} has the value {value!s} in row {row}"
        if value < 0 and not self.skip_missing:
            raise ValueError(f"Negative values in data passed to {self._owner} (input X). {found}.")
        if value % 1:
            raise ValueError(f"{found}, but categories must be whole numbers. Use an OrdinalEncoder.")
        raise ValueError(
            f"{found}, a category not seen in training. "
            "Use handle_unknown='ignore' to leave it out, or min_categories to make room for it."
        )


class OneHot(Matrix):
    """The rows as counts, with a column for each category of each feature."""

    def __init__(self, rows: CategoricalRows, offsets: np.ndarray) -> None:
        self.n_rows, self.n_features = rows.n_rows, int(offsets[-1])
        self._rows = rows
        self._offsets = offsets

    def reader(self) -> RowReader:
        """Return a native reader that yields each row's one-hot columns."""
        rows = self._rows
        return CategoryReader(
            rows.codes, self._offsets, rows.skip_missing, rows.skip_unknown, rows.raise_invalid_code
        )

    def chunks(self, chunk_cost: int, rows: np.ndarray | None = None) -> list[slice]:
        """Split the rows into slices of about equal work."""
        n_rows = self.n_rows if rows is None else len(rows)
        return split_evenly(n_rows, chunk_cost // (self._rows.n_features + ROW_COST) + 1)


def checked_sizes(n_categories: np.ndarray, names: Sequence[object] | None = None) -> np.ndarray:
    """Return the features' numbers of categories as int64, or raise ValueError if they are too many."""
    largest = int(n_categories.argmax())
    if n_categories[largest] > MAX_CATEGORIES or n_categories.sum() > MAX_CATEGORIES:
        raise ValueError(
            f"Too many categories: feature {largest if names is None else names[largest]!r} needs "
            f"{n_categories[largest]:,.12g}, and the limit for all features together is {MAX_CATEGORIES:,}. "
            "Number each feature's categories 0, 1, 2 and so on, as OrdinalEncoder does."
        )
    return n_categories.astype(np.int64)


def offsets_of(n_categories: np.ndarray) -> np.ndarray:
    """Return the one-hot column at which each feature's categories start, and then the total."""
    return np.append(0, np.cumsum(n_categories))

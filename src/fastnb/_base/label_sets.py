"""Reads a y that has any number of labels for each row: lists of labels, or a matrix of 0 and 1."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np

from fastnb._base.columns import read_column, read_table
from fastnb._base.labels import Label, Labels, encode_labels

EXPECTED = "y should hold a list of labels for each document, or be a matrix of 0 and 1"


def read_label_sets(y: object) -> object:
    """Return y in a form that can be read again. A table whose one column holds lists gives that column."""
    table = read_table(y)
    if table is not y and table.num_columns == 1 and hasattr(table.schema.types[0], "value_field"):
        return table.column(0)
    return table if is_label_matrix(table) else read_column(table, "lists of labels")


def is_label_matrix(y: object) -> bool:
    """Return whether y is two-dimensional. Nested lists are always lists of labels, even of 0 and 1."""
    return len(getattr(y, "shape", ())) == 2


def matrix_labels(y: Any, unnamed: list[Label] | None = None) -> list[Label]:
    """Return the names of a matrix's columns. Without any, they are `unnamed`, or else their numbers."""
    names = list(getattr(y, "column_names", getattr(y, "columns", unnamed or range(y.shape[1]))))
    if len(names) != y.shape[1]:
        raise ValueError(f"y has {y.shape[1]} columns, but there are {len(names)} labels.")
    return names


def encode_label_sets(y: Any, unnamed: list[Label] | None = None) -> Labels:
    """Check a y with any number of labels for each row, and number the labels by their sorted classes."""
    y = read_label_sets(y)
    if is_label_matrix(y):
        return _encode_matrix(y, matrix_labels(y, unnamed))
    if isinstance(y, str | bytes | Mapping | Set) or not isinstance(y, Iterable):
        raise ValueError(f"{EXPECTED}, not {y!r:.60}.")
    to_list = getattr(y, "to_pylist", getattr(y, "to_list", None))  # Arrow's, or polars' and pandas'
    lists = list(y) if to_list is None else to_list()
    for number, own in enumerate(lists):
        if type(own) is not list:
            if isinstance(own, str | bytes | Mapping) or not isinstance(own, Iterable):
                raise ValueError(f"{EXPECTED}, but item {number} is {own!r:.60}. For no label, give [].")
            lists[number] = own.tolist() if isinstance(own, np.ndarray) else list(own)
    flat = list(chain.from_iterable(lists))
    if flat and isinstance(flat[0], list | tuple):
        raise ValueError(f"A label must be one string or number, not {flat[0]!r:.60}.")
    classes, codes, _ = encode_labels(flat)
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    if flat and set(classes[:3].tolist()) <= {0, 1} and sizes.min() == sizes.max() > 2:
        raise ValueError("y looks like a matrix of 0 and 1, but lists hold labels. Pass numpy.array(y).")
    rows = np.repeat(np.arange(len(lists)), sizes)
    return Labels.from_pairs(classes, rows, codes, len(lists))


def _encode_matrix(y: Any, names: list[Label]) -> Labels:
    n_rows, n_columns = y.shape
    classes, places, _ = encode_labels(names)
    if len(classes) < n_columns:
        raise ValueError(f"y has several columns named {names[np.bincount(places)[places].argmax()]!r}.")
    if hasattr(y, "tocsr"):
        cells = y.tocsr().tocoo()
        rows, columns, values = (part[cells.data != 0] for part in (cells.row, cells.col, cells.data))
    else:
        matrix = np.asarray(y)
        if matrix.dtype.kind not in "biuf":
            for value in matrix.flat:
                if not isinstance(value, int | float | np.number | np.bool_):
                    raise ValueError(f"{EXPECTED}, but this matrix holds {value!r:.60}.")
        rows, columns = np.nonzero(matrix)
        values = matrix[rows, columns]
    if np.any(values != 1):
        raise ValueError(f"{EXPECTED}, but this matrix holds {values[values != 1].tolist()[0]!r}.")
    return Labels.from_pairs(classes, rows, places.take(columns), n_rows)

"""Reads a data frame, a DuckDB relation, a dataset, a dict of columns or a 2-D array as Arrow columns.

This loads pyarrow, so the models only name its types.
"""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnb._base.columns import dataset_columns, is_dataset, read_column, read_table, refuse_lazy_frame
from fastnb._models.mixed.conventions import NO_DATE, NO_NUMBER, Conventions
from fastnb._models.mixed.dates import days_of_timestamps
from fastnb._models.mixed.names import Name, errors_with_column_name
from fastnb._models.mixed.parsing import Category, parse_plain_numbers

FAMILIES = {
    "strings": (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view),
    "booleans": (pa.types.is_boolean,),
    "numbers": (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal),
    "dates": (pa.types.is_date, pa.types.is_timestamp),
    "nothing": (pa.types.is_null,),
}


class Cells(NamedTuple):
    """The values of a column that are not missing."""

    rows: np.ndarray  # where they stand in the frame
    values: pa.Array
    family: str
    was_category: bool

    def default_kind(self) -> str:
        """Return the kind of column that the values' type suggests: date, gaussian or categorical."""
        if self.family == "dates":
            return "date"
        return "gaussian" if self.family == "numbers" and not self.was_category else "categorical"

    def parse(self, conventions: Conventions | None, is_date: bool, strict: bool = True) -> "Cells":
        """Convert the cells to numbers, or to days since 1970. Unless `strict`, bad cells are missing."""
        if len(self.rows) and self.family != "strings" and (self.family == "dates") != is_date:
            found = "timestamps" if self.family == "dates" else self.family
            raise ValueError(f"expected {'dates' if is_date else 'numbers'}, but found {found}.")
        if self.family != "strings":
            return self.with_numbers(days_of_timestamps(self.values)) if self.family == "dates" else self
        if conventions is None:
            numbers, is_bad = parse_plain_numbers(self.values)
            faults = dict.fromkeys(np.flatnonzero(is_bad).tolist(), NO_NUMBER)
        else:
            numbers, faults = conventions.resolve(conventions.read(self.values, is_date), is_date)
        if strict and faults:
            at, fault = next(iter(faults.items()))
            if fault in (NO_NUMBER, NO_DATE):
                fault += ". If that means missing, make it None. Otherwise give the column's kind"
            raise ValueError(
                f"expected {'dates' if is_date else 'numbers'}, but row {self.rows[at]} (from 0) has "
                f"{self.values[at].as_py()!r:.60}, which is {fault}."
            )
        return self.with_numbers(numbers).select(~np.isnan(numbers))

    def drop_missing_marks(self, marks: Collection[str]) -> "Cells":
        """Leave out the strings that stand for a missing value."""
        if self.family != "strings":
            return self
        if not isinstance(self.values, pa.DictionaryArray):
            found = pc.is_in(pc.utf8_trim_whitespace(self.values), pa.array(marks, self.values.type))
            return self.select(~found.to_numpy(zero_copy_only=False))
        is_mark = np.array([cell.strip() in marks for cell in self.values.dictionary.to_pylist()], bool)
        if not is_mark.any():
            return self
        codes = self.values.indices.to_numpy()
        is_kept, new_codes = ~is_mark[codes], np.cumsum(~is_mark, dtype=np.int32) - 1
        values = pa.DictionaryArray.from_arrays(
            new_codes[codes[is_kept]], self.values.dictionary.filter(~is_mark)
        )
        return self._replace(rows=self.rows[is_kept], values=values)

    def encode(self) -> "Cells":
        """Dictionary-encode strings, so that work on each distinct one is not repeated for each row."""
        return self._replace(values=self.values.dictionary_encode()) if self.family == "strings" else self

    def sample_cells(self, most: int) -> "Cells":
        """Return a random sample of at most `most` cells, the same one every time."""
        if len(self.rows) <= most:
            return self
        places = np.random.default_rng(0).choice(len(self.rows), most, replace=False)
        return self._replace(rows=self.rows[places], values=self.values.take(places))

    def with_numbers(self, numbers: np.ndarray) -> "Cells":
        """Return the same rows, with these numbers as their values."""
        return Cells(self.rows, pa.array(numbers), "numbers", False)

    def numbers(self) -> np.ndarray:
        """Return the values as a float matrix of one column. Strings must have been parsed."""
        numbers = self.values.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
        if np.isinf(numbers).any():
            raise ValueError("found infinity. Only NaN, None and null stand for a missing value.")
        return numbers.reshape(-1, 1)

    def to_full_column(self, n_rows: int) -> np.ndarray:
        """Return a number for every row of the frame, with NaN where the value is missing."""
        numbers = np.full(n_rows, np.nan)
        if len(self.rows):
            numbers[self.rows] = self.numbers()[:, 0]
        return numbers

    def texts(self) -> pa.Array:
        """Return the values as strings, or raise ValueError if they are of another type."""
        if self.family != "strings":
            raise ValueError(f"expected text, but found {self.family}.")
        return self.values

    def values_in_rows(self, rows: np.ndarray) -> pa.Array:
        """Return the values in these rows of the frame, with nulls where they are missing."""
        last = rows.max(initial=0)
        if last < len(self.rows) and self.rows[last] == last:  # no value is missing up to there
            places = pa.array(rows)
        else:
            found = np.searchsorted(self.rows, rows)
            places = pa.array(found, mask=np.append(self.rows, -1)[found] != rows)
        values = self.values.take(places)
        return values.dictionary_encode() if self.was_category else values

    def categories(self) -> tuple[list[Category], np.ndarray]:
        """Return the distinct values, and each cell's index among them."""
        is_encoded = isinstance(self.values, pa.DictionaryArray)
        encoded = self.values if is_encoded else self.values.dictionary_encode()
        distinct = encoded.dictionary.cast(pa.string()) if self.family == "dates" else encoded.dictionary
        return distinct.to_pylist(), encoded.indices.to_numpy()

    def select(self, chosen: np.ndarray) -> "Cells":
        """Return the cells that a boolean mask chooses."""
        if chosen.all():
            return self
        values = self.values.filter(chosen)
        if isinstance(values, pa.DictionaryArray):  # its dictionary may hold strings that no row has
            values = values.dictionary_decode()
        return self._replace(rows=self.rows[chosen], values=values)


class Frame(NamedTuple):
    """A table of any supported library, whose columns are converted to Arrow when they are asked for."""

    table: Any  # a 2-D array, a pandas or Arrow table, or a list of columns; converted only when asked for
    columns: Any  # each name's place in the table: a dict, or a range if the names are the places
    n_rows: int
    is_named: bool
    converted: Mapping[Name, Cells] = {}  # columns that are read several times

    def convert_strings(self, names: Collection[Name]) -> "Frame":
        """Convert once those of these columns that may hold strings, for a caller that rereads them."""
        table = self.table
        if _is_pandas(table, "DataFrame"):
            dtypes = table.dtypes.tolist()
        elif isinstance(table, np.ndarray):
            dtypes = [table.dtype] * table.shape[1]
        else:
            columns = table.columns if isinstance(table, pa.Table) else table
            dtypes = [getattr(column, "dtype", getattr(column, "type", None)) for column in columns]
        names = [name for name in names if _allows_strings(dtypes[self.columns[name]])]
        converted, all_rows = {}, np.arange(self.n_rows if names else 0)
        for name in names:
            cells = self.cells(name)  # the columns with no missing value share one array of rows
            converted[name] = cells._replace(rows=all_rows) if len(cells.rows) == self.n_rows else cells
        return self._replace(converted=converted)

    def cells(self, name: Name) -> Cells:
        """Return the values of the named column that are not missing."""
        if name in self.converted:
            return self.converted[name]
        table, place = self.table, self.columns[name]
        table = table.iloc if _is_pandas(table, "DataFrame") else table
        with errors_with_column_name(name):
            return _cells_of_array(
                _as_arrow(table[place] if isinstance(table, list | pa.Table) else table[:, place])
            )

    def take(self, rows: np.ndarray, names: Collection[Name]) -> "Frame":
        """Return a frame of these rows and columns."""
        return self._from_columns({name: self.cells(name).values_in_rows(rows) for name in names}, len(rows))

    def followed_by(self, others: Sequence["Frame"]) -> "Frame":
        """Concatenate the rows of this frame and others, which `take` made with the same columns."""
        pieces = zip(*(frame.table for frame in (self, *others)), strict=True)
        n_rows = self.n_rows + sum(frame.n_rows for frame in others)
        return self._from_columns(dict(zip(self.columns, map(pa.concat_arrays, pieces), strict=True)), n_rows)

    @classmethod
    def _from_columns(cls, columns: dict[Name, pa.Array], n_rows: int) -> "Frame":
        """Build a frame from named Arrow columns."""
        return cls(list(columns.values()), {name: at for at, name in enumerate(columns)}, n_rows, True)

    def numbers(
        self, names: list[Name], places: np.ndarray, parsers: Sequence[Callable[[Cells], Cells]]
    ) -> np.ndarray:
        """Return these columns as one float array of columns x rows, with NaN for a missing value."""
        with suppress(TypeError, ValueError, pa.ArrowException):
            numbers = _numeric_block(self.table, places)
            if numbers is not None and not np.isinf(numbers).any():
                return numbers
        # One column at a time takes every type, and names the column at fault.
        numbers = np.empty((len(names), self.n_rows))
        for at, name in enumerate(names):
            cells = self.cells(name)
            with errors_with_column_name(name):
                numbers[at] = parsers[at](cells).to_full_column(self.n_rows)
        return numbers


def is_frame(X: object) -> bool:
    """Tell whether X is a dict of columns or another library's table. A query that has not run is refused."""
    if isinstance(X, Mapping) or _is_pandas(X, "DataFrame"):
        return True
    refuse_lazy_frame(X)
    return hasattr(type(X), "__arrow_c_stream__") or is_dataset(X)


def read_frame(X: Any) -> Frame:
    """Wrap a 2-D array, a data frame or a dict of columns as a `Frame`, and check its column names."""
    if isinstance(X, np.ndarray):
        return Frame(X, range(X.shape[1]), len(X), is_named=False)
    X = dataset_columns(X) if is_dataset(X) else read_table(X)
    if isinstance(X, Mapping):
        table, names, n_rows = list(X.values()), list(X), _common_length(X)
    elif _is_pandas(X, "DataFrame"):
        table, names, n_rows = X, X.columns.tolist(), len(X)
    elif len(getattr(X, "shape", (0, 0))) != 2 or isinstance(X, pa.ChunkedArray):
        raise ValueError(f"Expected a table, but got one column, a {type(X).__name__}.")
    else:
        arrow = X if isinstance(X, pa.Table) else pa.table(X)
        table, names, n_rows = arrow, arrow.schema.names, len(arrow)
    if not names:
        raise ValueError("X has no columns.")
    for name in names:
        if not isinstance(name, (str, int, np.integer)):
            raise ValueError(f"A column's name must be a string or a whole number, not {name!r:.60}.")
    columns = {name.item() if isinstance(name, np.generic) else name: at for at, name in enumerate(names)}
    if len(columns) < len(names):
        repeated = next(name for name, count in Counter(names).items() if count > 1)
        raise ValueError(f"More than one column is named {repeated!r}.")
    return Frame(table, columns, n_rows, is_named=True)


def row_as_frame(row: Any) -> object:
    """Turn a dict, Series or sequence of single values into a table of one row. A table stays as it is."""
    if isinstance(row, Mapping) or _is_pandas(row, "Series"):
        return {name: [value] for name, value in row.items()}
    return row if is_frame(row) else np.array(row, dtype=object, ndmin=2)


def _common_length(columns: Mapping[object, Sized]) -> int:
    """Return the length that all columns share, or raise ValueError if they differ."""
    for name, column in columns.items():
        if isinstance(column, str | bytes) or not hasattr(column, "__len__"):
            raise ValueError(f"Column {name!r} must hold a value for each row, but it is {column!r:.60}.")
    lengths = sorted(set(map(len, columns.values())))
    if len(lengths) > 1:
        raise ValueError(f"The columns differ in length: {lengths}.")
    return max(lengths, default=0)


def _numeric_block(table: Any, places: np.ndarray) -> np.ndarray | None:
    """Convert these columns to floats in one step. Return None or raise unless all are numeric."""
    if isinstance(table, np.ndarray):
        span = table.T[places[0] : places[-1] + 1]  # an array's columns come in order
        part = span if len(span) == len(places) else table.T[places]
        if part.dtype.kind in "fiub":
            return np.ascontiguousarray(part, np.float64)
        cells = _cells_of_array(_as_arrow(part.ravel()))
        return (
            None
            if cells.family in ("strings", "dates")
            else cells.to_full_column(part.size).reshape(part.shape)
        )
    if isinstance(table, pa.Table):
        batches = table.select(places.tolist()).to_batches()
        part = np.hstack(
            [batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T for batch in batches]
        )
        # Arrow does not turn the nulls among half floats into NaN.
        return None if part.dtype == np.float16 else part.astype(np.float64, copy=False)
    if _is_pandas(table, "DataFrame"):
        columns = table.take(places, axis=1)
        if all(dtype.kind in "fiub" for dtype in columns.dtypes):
            return columns.to_numpy(np.float64, na_value=np.nan).T
    return None


def _allows_strings(dtype: object) -> bool:
    """Tell whether a column of this NumPy, pandas or Arrow type may hold strings."""
    if isinstance(dtype, pa.DataType):
        return not pa.types.is_primitive(dtype)
    return getattr(dtype, "kind", "O") not in "fiubM"


def _is_pandas(value: object, kind: str) -> bool:
    """Tell whether a value is an instance of the named pandas class, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def _as_arrow(column: Any) -> pa.Array | pa.ChunkedArray:
    """Convert a column of any supported library to an Arrow array."""
    if _is_pandas(column, "Series"):
        if column.dtype == "category" and column.cat.categories.dtype.name.startswith("interval"):
            column = column.cat.rename_categories(str)  # the bins of pandas.cut
        elif hasattr(column, "sparse"):
            column = column.sparse.to_dense()
    elif isinstance(column, np.ndarray) and not column.dtype.isnative:
        column = column.astype(column.dtype.newbyteorder())
    elif isinstance(column := read_column(column, "values"), pa.ChunkedArray):
        return column
    elif hasattr(column, "__arrow_c_stream__"):
        return pa.chunked_array(column)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError) as error:
        kinds = ", ".join(sorted({type(value).__name__ for value in column}))
        raise TypeError(
            f"the argument must be all strings, all booleans or all numbers, but it holds {kinds} ({error})."
        ) from None


def _cells_of_array(array: pa.Array | pa.ChunkedArray) -> Cells:
    """Cast an Arrow column to a standard type, and return its values that are not missing."""
    was_category = pa.types.is_dictionary(array.type)
    value_type = array.type.value_type if was_category else array.type
    family = next((name for name, tests in FAMILIES.items() if any(t(value_type) for t in tests)), None)
    if family is None:
        raise TypeError(
            f"values of type {value_type} are not supported. "
            "Convert them to numbers, dates or strings, or leave the column out."
        )
    if family == "strings":
        value_type = pa.large_string()
    elif family == "numbers" and not pa.types.is_integer(value_type):
        value_type = pa.float64()
    elif family == "dates":
        value_type = pa.timestamp("us")

    def cast(values: pa.Array) -> pa.Array:
        return values if values.type == value_type else values.cast(value_type, safe=family != "dates")

    chunks = [
        cast(chunk.dictionary).take(chunk.indices) if was_category else cast(chunk)
        for chunk in (array.chunks if isinstance(array, pa.ChunkedArray) else [array])
    ]
    values = chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks, value_type).combine_chunks()
    cells = Cells(np.arange(len(values)), values, family, was_category)
    if not (values.null_count or pa.types.is_floating(value_type)):
        return cells
    return cells.select(~values.is_null(nan_is_null=True).to_numpy(zero_copy_only=False))

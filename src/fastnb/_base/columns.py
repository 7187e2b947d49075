"""Recognises the columns and tables of other libraries by their protocols, and imports none of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

if TYPE_CHECKING:
    import pyarrow as pa

Item = TypeVar("Item")
SLICE_ITEMS = 1024


def refuse_lazy_frame(values: object) -> None:
    """Raise ValueError for a query that has not been run, such as a polars `LazyFrame`."""
    if hasattr(type(values), "collect") and not hasattr(values, "__len__"):
        raise ValueError(f"A {type(values).__name__} is a query, and holds no data yet. Call its collect().")


def is_record_stream(values: object) -> bool:
    """Return whether this is a table that gives only Arrow record batches, as a DuckDB relation does."""
    kind = type(values)
    is_table = hasattr(kind, "columns") or hasattr(kind, "schema")
    return is_table and hasattr(kind, "__arrow_c_stream__") and not hasattr(kind, "__array__")


def is_dataset(values: object) -> bool:
    """Return whether this is a table that gives its columns only by name, as a Hugging Face one does."""
    return hasattr(type(values), "column_names") and not (
        hasattr(values, "__arrow_c_stream__") or isinstance(values, Mapping)
    )


def check_one_column(stream: Any, role: str) -> None:
    """Raise ValueError unless a stream of record batches has exactly one column. Nothing is read."""
    names = list(stream.columns if hasattr(type(stream), "columns") else stream.schema.names)
    if len(names) != 1:
        raise ValueError(
            f"Expected one column of {role}, but this {type(stream).__name__} has the columns "
            f"{names[:10]}. Select one of them."
        )


def read_column_chunks(stream: object) -> Iterator["pa.Array"]:
    """Yield the first column of each record batch, or one empty array if there is no batch."""
    import pyarrow as pa

    with pa.RecordBatchReader.from_stream(stream) as reader:
        is_empty = True
        for batch in reader:
            is_empty = False
            yield batch.column(0)
        if is_empty:
            yield pa.array([], reader.schema.types[0])


def iterate_column(values: Iterable[Item]) -> Iterable[Item]:
    """Return a column's items. That of a dataset is read in slices, which is 40 times as fast."""
    # Not every sequence takes slices. One that is a view of a table, and so names its column, does.
    if not (isinstance(values, Sequence) and hasattr(values, "column_name")):
        return values
    return chain.from_iterable(values[at : at + SLICE_ITEMS] for at in range(0, len(values), SLICE_ITEMS))


def read_column(values: object, role: str) -> object:
    """Return a column as a list, or as an object that NumPy can convert. Other values stay as they are.

    `role` says what it holds, for messages. A masked value becomes None.
    """
    if type(values) in (list, np.ndarray):
        return values
    refuse_lazy_frame(values)
    if is_record_stream(values):
        import pyarrow as pa

        check_one_column(values, role)
        return pa.chunked_array(list(read_column_chunks(values)))
    if is_dataset(values):
        raise ValueError(
            f"Expected one column of {role}, but got a {type(values).__name__}. Pass one of its columns."
        )
    if isinstance(values, np.ma.MaskedArray):
        return values.tolist() if np.ma.is_masked(values) else values.data
    if isinstance(values, Sequence) and not isinstance(values, str | bytes | list | tuple | range):
        return list(iterate_column(values))
    return values


def read_table(values: Any) -> Any:
    """Return a stream of record batches or a dataset as an Arrow table. Other values stay as they are."""
    refuse_lazy_frame(values)
    if not (is_record_stream(values) or is_dataset(values)):
        return values
    import pyarrow as pa

    if is_dataset(values):
        return pa.table(
            {name: list(iterate_column(column)) for name, column in dataset_columns(values).items()}
        )
    return pa.RecordBatchReader.from_stream(values).read_all()


def dataset_columns(dataset: Any) -> dict[str, Sequence[object]]:
    """Return a dataset's columns by name, or raise ValueError if it can only be iterated over."""
    if not hasattr(dataset, "__len__"):
        raise ValueError(
            f"A table must have a length, and a {type(dataset).__name__} has none. Load it first."
        )
    return {name: cast(Sequence[object], dataset[name]) for name in dataset.column_names}

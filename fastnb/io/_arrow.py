"""Arrow arrays made from buffers, because `pyarrow.array` and `to_numpy` import pandas."""

import json
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa


def strings(values: Sequence[str | None]) -> Any:
    encoded = [(value or "").encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    present = np.packbits(np.array([value is not None for value in values], bool), bitorder="little")
    buffers = [pa.py_buffer(part) for part in (present, offsets, b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def numbers(values: np.ndarray) -> Any:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def lists(counts: np.ndarray, items: Any) -> Any:
    """Row i has the next counts[i] of the items."""
    return pa.ListArray.from_arrays(numbers(np.append(0, counts.cumsum()).astype(np.int32)), items)


def string_lists(rows: Sequence[Sequence[str] | None]) -> pa.ListArray:
    """Return an Arrow array of lists of strings, in which None is a null list."""
    counts = np.array([len(row or ()) for row in rows], np.int64)
    offsets = np.append(0, counts.cumsum()).astype(np.int32)
    present = np.packbits(np.array([row is not None for row in rows], bool), bitorder="little")
    items = strings([item for row in rows for item in row or ()])
    buffers = [pa.py_buffer(present), pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.list_(pa.string()), len(rows), buffers, children=[items])


def true_rows(mask: pa.BooleanArray) -> np.ndarray:
    """Return the positions at which a boolean array is true."""
    values, codes = distinct(mask)
    return np.flatnonzero(np.array([bool(value) for value in values], bool)[codes])


def flattened(column: Any) -> tuple[np.ndarray, Any]:
    """The counts and the items of a column of lists. A null is an empty list."""
    import pyarrow.compute as pc

    lengths, codes = distinct(pc.list_value_length(column))
    return np.array([length or 0 for length in lengths], np.int64)[codes], column.flatten()


def pieces(data: Any, bounds: np.ndarray, rows: np.ndarray | None = None) -> Any:
    """Piece i is data[bounds[i] : bounds[i + 1]]. Nothing is copied unless `rows` leaves some out."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(bounds, np.int64)), pa.py_buffer(data)]
    every = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)
    return every if rows is None or len(rows) == len(every) else take(every, rows)


def as_arrow(column: Any) -> Any:
    return strings(column) if isinstance(column, list) else column


def as_text(column: Any) -> Any:
    """A column of any type as large strings. Lists and records become JSON."""
    if pa.types.is_floating(column.type):
        return floats_as_text(column, nan="nan").cast(pa.large_string())
    if not (pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType)):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return column.cast(pa.large_string())
    return strings([_spelt(value) for value in column.to_pylist()]).cast(pa.large_string())


def floats_as_text(column: Any, nan: str | None) -> Any:
    import pyarrow.compute as pc

    plain = column.cast(pa.string())
    if not pc.any(pc.match_substring_regex(plain, r"e\+|nan")).as_py():
        return plain
    spellings, codes = distinct(plain)
    return take(strings([nan if text == "nan" else _plain_number(text) for text in spellings]), codes)


def _plain_number(spelling: str | None) -> str | None:
    """pyarrow writes 20240101123.0 with an exponent."""
    if spelling and "e+" in spelling and abs(float(spelling)) <= 2**53:
        return f"{Decimal(spelling):f}"
    return spelling


def _spelt(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_spelt)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)


def one_array(column: Any) -> Any:
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


def take(column: Any, rows: np.ndarray) -> Any:
    indices, plain = numbers(rows.astype(np.int64)), without_views(column.type)
    return (
        column.take(indices) if plain == column.type else column.cast(plain).take(indices).cast(column.type)
    )


def without_views(kind: Any) -> Any:
    """Return the type with large strings in place of views, which Polars writes and `take` refuses."""

    def plain(field: Any) -> Any:
        return field.with_type(without_views(field.type))

    if pa.types.is_struct(kind):
        return pa.struct(map(plain, kind))
    if pa.types.is_large_list(kind):
        return pa.large_list(plain(kind.value_field))
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(plain(kind.value_field), getattr(kind, "list_size", -1))
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(kind) else kind


def byte_size(column: pa.Array) -> int:
    """Return the bytes that an array's rows take in memory. Older versions of pyarrow cannot size views."""
    with suppress(pa.ArrowTypeError):
        return column.nbytes
    if pa.types.is_struct(column.type):
        return sum(map(byte_size, column.flatten()))
    if pa.types.is_dictionary(column.type):
        return column.indices.nbytes + byte_size(column.dictionary)
    if pa.types.is_nested(column.type):
        return byte_size(column.flatten())
    return column.cast(without_views(column.type)).nbytes


def child_arrays(column: pa.Array) -> list[pa.Array]:
    """Return the fields of an array of structs or unions, or the items of one of lists or maps."""
    if pa.types.is_struct(column.type) or pa.types.is_union(column.type):
        return [column.field(number) for number in range(column.type.num_fields)]
    return [column.values]


def with_children(column: pa.Array, children: list[pa.Array]) -> pa.Array:
    """Return a nested array, which must not be a slice, with these in place of its `child_arrays`."""
    buffers = column.buffers()[: column.type.num_buffers]
    # Some versions of pyarrow abort on a map whose entries have not had their nulls counted.
    return pa.Array.from_buffers(column.type, len(column), buffers, column.null_count, children=children)


def distinct(column: Any) -> tuple[list[Any], np.ndarray]:
    """A column's distinct values, and each row's place among them."""
    encoded = column.dictionary_encode(null_encoding="encode")
    indices = encoded.indices
    codes = np.frombuffer(indices.buffers()[1], np.int32, len(indices), 4 * indices.offset)
    return encoded.dictionary.to_pylist(), codes

"""Builds and converts Arrow arrays through buffers, because `pyarrow.array` and `to_numpy` import pandas."""

import json
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from fastnb._native.text.blocks import factorize_cells


def strings(values: Sequence[str | None]) -> pa.Array:
    """Return an Arrow string array of the values, in which None is a null."""
    encoded = [(value or "").encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    present = np.packbits(np.array([value is not None for value in values], bool), bitorder="little")
    buffers = [pa.py_buffer(part) for part in (present, offsets, b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def numbers(values: np.ndarray) -> pa.Array:
    """Return an Arrow array that shares the memory of a NumPy array."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def lists(counts: np.ndarray, items: pa.Array) -> pa.Array:
    """Return an Arrow array of lists, whose row i has the next `counts[i]` of the items."""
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
    values, codes = factorize(mask)
    return np.flatnonzero(np.array([bool(value) for value in values], bool)[codes])


def flatten_lists(column: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return the length of each list in a column, and all their items end to end. A null is an empty list."""
    import pyarrow.compute as pc

    lengths, codes = factorize(pc.list_value_length(column))
    return np.array([length or 0 for length in lengths], np.int64)[codes], column.flatten()


def pieces(data: bytes | memoryview, bounds: np.ndarray, rows: np.ndarray | None = None) -> pa.Array:
    """Return an Arrow binary array whose item i is `data[bounds[i] : bounds[i + 1]]`.

    Nothing is copied unless `rows` leaves some items out.
    """
    buffers = [None, pa.py_buffer(np.ascontiguousarray(bounds, np.int64)), pa.py_buffer(data)]
    every = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)
    return every if rows is None or len(rows) == len(every) else take(every, rows)


def as_arrow(column: "pa.Array | Sequence[str | None]") -> pa.Array:
    """Return a list of strings as an Arrow array, and an Arrow array unchanged."""
    return strings(column) if isinstance(column, list) else column


def as_text(column: pa.Array) -> pa.Array:
    """Cast a column of any type to large strings, writing lists and structs as JSON."""
    if pa.types.is_floating(column.type):
        return floats_as_text(column, nan="nan").cast(pa.large_string())
    if not (pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType)):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return column.cast(pa.large_string())
    return strings([_value_as_text(value) for value in column.to_pylist()]).cast(pa.large_string())


def floats_as_text(column: pa.Array, nan: str | None) -> pa.Array:
    """Cast floats to strings, with no exponent in whole numbers and with `nan` in place of NaN."""
    import pyarrow.compute as pc

    field_without_views = column.cast(pa.string())
    if not pc.any(pc.match_substring_regex(field_without_views, r"e\+|nan")).as_py():
        return field_without_views
    spellings, codes = factorize(field_without_views)
    return take(strings([nan if text == "nan" else _remove_exponent(text) for text in spellings]), codes)


def _remove_exponent(spelling: str | None) -> str | None:
    """Rewrite a whole number without the exponent that pyarrow gives it, as it does to 20240101123.0."""
    if spelling and "e+" in spelling and abs(float(spelling)) <= 2**53:
        return f"{Decimal(spelling):f}"
    return spelling


def _value_as_text(value: object) -> str | None:
    """Return a Python value as a string, writing lists and dictionaries as JSON."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_value_as_text)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)


def one_array(column: pa.ChunkedArray) -> pa.Array:
    """Return the chunks of a chunked array as one array."""
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


def take(column: pa.Array, rows: np.ndarray) -> pa.Array:
    """Return the given rows of an Arrow array, even of a view type that pyarrow cannot take from."""
    indices, field_without_views = numbers(rows.astype(np.int64)), without_views(column.type)
    return (
        column.take(indices)
        if field_without_views == column.type
        else column.cast(field_without_views).take(indices).cast(column.type)
    )


def without_views(kind: pa.DataType) -> pa.DataType:
    """Return the type with large strings in place of views, which Polars writes and `take` refuses."""

    def field_without_views(field: pa.Field) -> pa.Field:
        return field.with_type(without_views(field.type))

    if pa.types.is_struct(kind):
        return pa.struct(map(field_without_views, kind))
    if pa.types.is_large_list(kind):
        return pa.large_list(field_without_views(kind.value_field))
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(field_without_views(kind.value_field), getattr(kind, "list_size", -1))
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


def string_buffers(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the text of an Arrow string array that is not empty, and the offsets that cut it into cells."""
    _, offsets, text = column.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(column) + 1, 4 * column.offset)
    return np.frombuffer(text or b"", np.uint8), bounds


def factorize_labels(column: pa.Array) -> tuple[list[Any], np.ndarray]:
    """Return what `factorize` does, without the slow import of `pyarrow.compute` for plain strings."""
    if len(column) and column.type == pa.string() and not column.null_count:
        return factorize_cells(*string_buffers(column))
    return factorize(column)


def factorize(column: pa.Array) -> tuple[list[Any], np.ndarray]:
    """Return a column's distinct values, and each row's index among them."""
    encoded = column.dictionary_encode(null_encoding="encode")
    indices = encoded.indices
    codes = np.frombuffer(indices.buffers()[1], np.int32, len(indices), 4 * indices.offset)
    return encoded.dictionary.to_pylist(), codes

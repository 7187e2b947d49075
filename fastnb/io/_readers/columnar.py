"""Makes records of typed Arrow columns, whether from Parquet, Arrow, JSON or a DataFrame."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnb.io._arrow import distinct, flattened, floats_as_text, lists, strings, take
from fastnb.io._request import (
    BLOCK_BYTES,
    BLOCK_RECORDS,
    COLUMN_BYTES,
    ITEM,
    Column,
    Keys,
    Records,
    Request,
    several_labels,
)

MAX_BATCH_ROWS = BLOCK_RECORDS // 4
MAX_BATCH_BYTES = 8 * BLOCK_BYTES
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_STRINGS = ("string", "large_string", "string_view")


def find_paths(schema: Any, request: Request) -> dict[Column, tuple[int, Keys]]:
    return request.paths(schema.names, _field_tree(schema, not request.is_table))


def _field_tree(fields: Iterable[pa.Field], enters_lists: bool) -> dict[str, Any]:
    tree = {}
    for field in fields:
        kind = field.type
        while enters_lists and isinstance(kind, _LISTS):
            kind = kind.value_type
        tree[field.name] = _field_tree(kind, enters_lists) if pa.types.is_struct(kind) else {}
    return tree


def field_at(column: Any, keys: Keys) -> Any:
    """Return the field that the keys lead to. Through lists, each row gets one list of all that it holds."""
    if not keys:
        return column
    if not isinstance(column.type, _LISTS):
        # Unlike `field`, `flatten` passes the struct's own nulls down.
        return field_at(column.flatten()[column.type.get_all_field_indices(keys[0])[-1]], keys[1:])
    counts, items = flattened(column)
    rows, items = np.repeat(np.arange(len(column)), counts), field_at(items, keys)
    while isinstance(items.type, _LISTS):
        counts, items = flattened(items)
        rows = np.repeat(rows, counts)
    is_valid, codes = distinct(items.is_valid())
    present = np.flatnonzero(np.array(is_valid, bool)[codes])
    return lists(np.bincount(rows[present], minlength=len(column)), take(items, present))


def batch_rows(mean_row_bytes: int, columns: Sequence[Any]) -> int:
    """How many rows make a batch, even if each is the longest entry of the columns' dictionaries."""
    longest = sum(map(_longest_entry, columns))
    block_bytes = max(BLOCK_BYTES, COLUMN_BYTES * len(columns))
    return min(block_bytes // (mean_row_bytes + 1), MAX_BATCH_BYTES // (longest + 1), MAX_BATCH_ROWS - 1) + 1


def _longest_entry(column: Any) -> int:
    if pa.types.is_struct(column.type):
        return sum(map(_longest_entry, column.flatten()))
    if isinstance(column.type, _LISTS):
        return _longest_entry(column.values)
    if pa.types.is_dictionary(column.type) and str(column.type.value_type).endswith(("string", "binary")):
        return pc.max(pc.binary_length(column.dictionary)).as_py() or 0
    return 0


def as_records(numbers: Sequence[int] | np.ndarray, columns: dict[Column, Any], request: Request) -> Records:
    """Texts and labels become strings. Other columns keep their types."""
    request = request.for_columns(columns)
    problems = []
    has_lists = request.label is not None and isinstance(columns[request.label].type, _LISTS)
    if request.label is not None and has_lists and request.multi_label:
        columns = columns | {request.label: _listed(columns[request.label], str(request.label))}
    elif request.label is not None and has_lists:
        counts, items = flattened(columns[request.label])
        items, starts = _as_strings(items, str(request.label)), counts.cumsum() - counts
        for row in np.flatnonzero(counts > 1).tolist():  # annotators who agree give one label
            counts[row] = len(items.slice(starts[row], counts[row]).unique())
        numbers, good = np.asarray(numbers), np.flatnonzero(counts == 1)
        for row in np.flatnonzero(counts != 1).tolist():
            cause = several_labels(counts[row]) if counts[row] else "its label is empty"
            problems.append((int(numbers[row]), cause))
        if problems:
            numbers, columns = numbers[good], {name: take(column, good) for name, column in columns.items()}
        columns = columns | {request.label: take(items, starts[good])}
    texts = {
        column: _as_strings(
            _join_lines(columns[column]) if column in request.text else columns[column], str(column)
        )
        for column in request.required
    }
    return Records(numbers, columns | texts, problems)


def _join_lines(column: pa.Array) -> pa.Array:
    """Join each list of strings, such as a conversation's messages, into one text."""
    if not isinstance(column.type, _LISTS) or str(column.type.value_type) not in _STRINGS:
        return column
    counts, items = flattened(column)
    nothing, line_end = strings(["", "\n"])
    return pc.binary_join(lists(counts, pc.coalesce(items.cast(pa.string()), nothing)), line_end)


def _listed(column: Any, name: str) -> Any:
    counts, items = flattened(column)
    nothing, mark = strings(["", ITEM])
    marked = pc.binary_join_element_wise(nothing, _as_strings(items, name), mark, null_handling="replace")
    return pc.binary_join(lists(counts, marked), nothing)


def _as_strings(column: Any, name: str) -> Any:
    if pa.types.is_nested(column.type):
        is_struct = pa.types.is_struct(column.type) and column.type.num_fields
        advice = f" Name a field, such as {name + '.' + column.type[0].name!r}." if is_struct else ""
        raise ValueError(f"column {name!r} holds {column.type}, not one value for each record.{advice}")
    if pa.types.is_dictionary(column.type):
        is_view = pa.types.is_string_view(column.type.value_type)  # as Polars writes; it has no take
        column = (column.dictionary.cast("string") if is_view else column.dictionary).take(column.indices)
    if pa.types.is_floating(column.type):
        return floats_as_text(column, nan=None)
    # Bytes that are not UTF-8 are found later, with their record numbers.
    return column.cast(options=pc.CastOptions(pa.string(), allow_invalid_utf8=True))

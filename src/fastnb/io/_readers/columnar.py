"""Makes records of typed Arrow columns, whether from Parquet, Arrow, JSON or a DataFrame."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnb.io._arrow import factorize, flatten_lists, floats_as_text, lists, one_array, strings, take
from fastnb.io._request import (
    BLOCK_BYTES,
    BLOCK_RECORDS,
    COLUMNS_PER_BLOCK,
    Column,
    Keys,
    KeyTree,
    Records,
    Request,
    describe_several_labels,
)
from fastnb.io._sources import Progress, Source

if TYPE_CHECKING:
    import pandas as pd

MAX_BATCH_ROWS = BLOCK_RECORDS // 4
MAX_BATCH_BYTES = 8 * BLOCK_BYTES
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_STRINGS = ("string", "large_string", "string_view")


def read_frame(
    frame: "pd.DataFrame", source: Source, request: Request, progress: Progress
) -> Iterator[Records]:
    """Yield the records of a DataFrame, which takes the place of the source's contents."""
    try:
        places = request.places(list(map(str, frame.columns)))
        for start in range(0, len(frame), MAX_BATCH_ROWS):
            rows = frame.iloc[start : start + MAX_BATCH_ROWS]
            columns = {column: _series_to_arrow(rows.iloc[:, place]) for column, place in places.items()}
            yield as_records(range(start + 1, start + len(rows) + 1), columns, request)
    except pa.ArrowException as error:
        raise ValueError(str(error)) from None


def _series_to_arrow(series: "pd.Series") -> pa.Array:
    column = pa.array(series, from_pandas=True)
    return one_array(column) if isinstance(column, pa.ChunkedArray) else column


def find_paths(schema: pa.Schema, request: Request) -> dict[Column, tuple[int, Keys]]:
    """Return each wanted column's index in an Arrow schema, and the keys to it inside that field."""
    return request.paths(schema.names, _field_tree(schema, not request.is_table))


def _field_tree(fields: Iterable[pa.Field], enters_lists: bool) -> KeyTree:
    """Return the names of Arrow fields as nested dictionaries, looking inside lists if `enters_lists`."""
    tree = {}
    for field in fields:
        kind = field.type
        while enters_lists and isinstance(kind, _LISTS):
            kind = kind.value_type
        tree[field.name] = _field_tree(kind, enters_lists) if pa.types.is_struct(kind) else {}
    return tree


def field_at(column: pa.Array, keys: Keys) -> pa.Array:
    """Return the field that the keys lead to. Through lists, each row gets one list of all that it holds."""
    if not keys:
        return column
    if not isinstance(column.type, _LISTS):
        # Unlike `field`, `flatten` passes the struct's own nulls down.
        return field_at(column.flatten()[column.type.get_all_field_indices(keys[0])[-1]], keys[1:])
    counts, items = flatten_lists(column)
    rows, items = np.repeat(np.arange(len(column)), counts), field_at(items, keys)
    while isinstance(items.type, _LISTS):
        counts, items = flatten_lists(items)
        rows = np.repeat(rows, counts)
    is_valid, codes = factorize(items.is_valid())
    present = np.flatnonzero(np.array(is_valid, bool)[codes])
    return lists(np.bincount(rows[present], minlength=len(column)), take(items, present))


def rows_per_batch(mean_row_bytes: int, columns: Sequence[pa.Array]) -> int:
    """Return how many rows fit in a batch, even if each is the longest entry of the columns' dictionaries."""
    longest = sum(map(_longest_entry, columns))
    block_bytes = BLOCK_BYTES * max(len(columns), COLUMNS_PER_BLOCK) // COLUMNS_PER_BLOCK
    return min(block_bytes // (mean_row_bytes + 1), MAX_BATCH_BYTES // (longest + 1), MAX_BATCH_ROWS - 1) + 1


def _longest_entry(column: pa.Array) -> int:
    """Return the size in bytes of the longest dictionary entry, summed over a column's nested fields."""
    if pa.types.is_struct(column.type):
        return sum(map(_longest_entry, column.flatten()))
    if isinstance(column.type, _LISTS):
        return _longest_entry(column.values)
    if pa.types.is_dictionary(column.type) and str(column.type.value_type).endswith(("string", "binary")):
        return pc.max(pc.binary_length(column.dictionary)).as_py() or 0
    return 0


def as_records(
    numbers: Sequence[int] | np.ndarray,
    columns: dict[Column, pa.Array],
    request: Request,
    raw: pa.StructArray | None = None,
) -> Records:
    """Make records of Arrow columns, casting texts and labels to strings and no other column."""
    request = request.for_columns(columns)
    records, required = Records(numbers, columns, [], raw=raw), request.required
    label = request.label
    if label is not None and not request.more_labels and isinstance(columns[label].type, _LISTS):
        counts, items = flatten_lists(columns[label])
        items = _as_strings(items, str(label))
        if request.multi_label:
            records = records._replace(label_lists=lists(counts, items))
            required -= {label} - set(request.text)
        else:
            records = _unwrap_single_labels(records, label, counts, items)
    texts = {}
    for column in required:
        cells = records.columns[column]
        texts[column] = _as_strings(_join_lines(cells) if column in request.text else cells, str(column))
    return records._replace(columns=records.columns | texts)


def _unwrap_single_labels(records: Records, label: Column, counts: np.ndarray, items: pa.Array) -> Records:
    """Replace each list of labels by its one label, and drop the records that have none or several."""
    starts = counts.cumsum() - counts
    for row in np.flatnonzero(counts > 1).tolist():  # annotators who agree give one label
        counts[row] = len(items.slice(starts[row], counts[row]).unique())
    causes = {
        row: describe_several_labels(counts[row]) if counts[row] else "its label is empty"
        for row in np.flatnonzero(counts != 1).tolist()
    }
    records = records.drop_bad(causes)
    return records._replace(columns=records.columns | {label: take(items, starts[counts == 1])})


def _join_lines(column: pa.Array) -> pa.Array:
    """Join each list of strings, such as a conversation's messages, into one text."""
    if not isinstance(column.type, _LISTS) or str(column.type.value_type) not in _STRINGS:
        return column
    counts, items = flatten_lists(column)
    nothing, line_end = strings(["", "\n"])
    return pc.binary_join(lists(counts, pc.coalesce(items.cast(pa.string()), nothing)), line_end)


def _as_strings(column: pa.Array, name: str) -> pa.Array:
    """Cast a column to strings, and raise if it holds lists or structs."""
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

"""Turns any reader's records into texts and tidy labels, leaving out the records that are bad."""

import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from fastnb.io._request import NOT_UTF8, Cells, Records, Request
from fastnb.io._table_request import TableRequest

if TYPE_CHECKING:
    import pyarrow as pa

MAX_LABEL_LENGTH = 256
LONG_LABEL = f"its label is longer than the limit of {MAX_LABEL_LENGTH} characters. Check `label`"
EXACT_LABELS_ADVICE = "If the labels are meant as they are, pass `exact_labels=True`."
ONE_HOT = (
    "The lists of labels hold only 0 and 1, or true and false, which would be two labels. If each place "
    "in a list stands for a label, write the labels' names, or one column for each label."
)
LabelReader = Callable[[Records], tuple[Records, "pa.Array"]]
_BYTE_ORDER_MARK = "\ufeff"  # files joined end to end leave these inside


def clean_records(
    records: Records, request: Request, read_label_lists: LabelReader | None = None
) -> "tuple[Records, pa.Array | None]":
    """Return the records that are valid, and their tidied labels if labels are read."""
    if len(records.numbers):
        records = records.drop_bad(_find_invalid_utf8(records))
    if isinstance(request, TableRequest) and request.names and len(records.numbers):
        from fastnb.io._table_cells import add_table_rows

        records = add_table_rows(records, request)
    if request.label is None or not len(records.numbers):
        return records, None
    if read_label_lists:
        return read_label_lists(records)
    return _read_single_labels(records, records.columns[request.label])


def tidy_label(label: str | None) -> str:
    """Return the label trimmed and in NFC, or only its start if it is far over the limit on length."""
    label = (label or "").replace("\0", "").replace(_BYTE_ORDER_MARK, "").strip()
    # NFC is quadratic in a run of accents, and joins at most four characters into one.
    return unicodedata.normalize("NFC", label[: 4 * (MAX_LABEL_LENGTH + 1)])


def _read_single_labels(records: Records, cells: Cells) -> "tuple[Records, pa.Array]":
    """Return the records whose one label is neither empty nor too long, and those labels tidied."""
    from fastnb.io._arrow import as_arrow, factorize_labels, strings, take

    labels = as_arrow(cells)
    written, codes = factorize_labels(labels)
    tidy = list(map(tidy_label, written))
    is_bad = np.array([not 0 < len(label) <= MAX_LABEL_LENGTH for label in tidy])[codes]
    bad_rows = np.flatnonzero(is_bad).tolist()
    causes = {i: LONG_LABEL if tidy[codes[i]] else "its label is empty" for i in bad_rows}
    if causes or tidy != written:
        labels = take(strings(tidy), codes[~is_bad])
    return records.drop_bad(causes), labels


def model_inputs(records: Records, request: Request) -> "Cells | pa.RecordBatch":
    """Return what a model reads of each record: its text columns joined by line breaks, or its table row."""
    if isinstance(request, TableRequest):
        import pyarrow as pa

        if records.table_rows is None:  # only the header is wanted
            return [""] * len(records.numbers)
        return pa.RecordBatch.from_struct_array(records.table_rows)
    columns = [records.columns[column] for column in request.text]
    if isinstance(columns[0], list):
        return ["\n".join(cell or "" for cell in cells) for cells in zip(*columns, strict=True)]
    if len(columns) == 1 and not columns[0].null_count:
        return columns[0]
    import pyarrow.compute as pc

    from fastnb.io._arrow import strings

    return pc.binary_join_element_wise(*columns, strings(["\n"])[0], null_handling="replace")


def blank_record(request: Request) -> "Cells | pa.RecordBatch":
    """Return the model's input for one empty record: an empty text, or a row of missing values."""
    if not isinstance(request, TableRequest):
        return [""]
    from fastnb.io._table_cells import parse_table_rows

    return parse_table_rows({}, 1, request)[0]


def _find_invalid_utf8(records: Records) -> dict[int, str]:
    """Return the positions of the records that have a cell or label that is not UTF-8, with that cause."""
    causes: dict[int, str] = {}
    for column in records.columns.values():
        if not isinstance(column, list) and str(column.type) == "string":
            causes |= dict.fromkeys(_invalid_utf8_rows(column), NOT_UTF8)
    if records.label_lists is not None and (items := _invalid_utf8_rows(records.label_lists.flatten())):
        from fastnb.io._arrow import flatten_lists

        ends = flatten_lists(records.label_lists)[0].cumsum()
        causes |= dict.fromkeys(np.searchsorted(ends, items, side="right").tolist(), NOT_UTF8)
    return causes


def _invalid_utf8_rows(column: "pa.Array") -> list[int]:
    """Return the positions of the cells that are not UTF-8."""
    from fastnb._native.text.blocks import are_cells_utf8
    from fastnb.io._arrow import string_buffers

    rows: list[int] = []
    if len(column) and str(column.type) == "string" and are_cells_utf8(*string_buffers(column)):
        return rows
    try:
        column.validate(full=True)
    except ValueError:
        for row, cell in enumerate(column.cast("binary").to_pylist()):
            try:
                (cell or b"").decode()
            except UnicodeDecodeError:
                rows.append(row)
    return rows

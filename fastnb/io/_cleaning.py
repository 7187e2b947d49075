"""Turns any reader's records into texts and tidy labels, leaving out the records that are bad."""

import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np

from fastnb.io._request import NOT_UTF8, Records, Request
from fastnb.io._table_request import TableRequest

MAX_LABEL_LENGTH = 256
LONG_LABEL = f"its label is longer than the limit of {MAX_LABEL_LENGTH} characters. Check `label`"
IF_MEANT = "If the labels are meant as they are, pass `exact_labels=True`."
ONE_HOT = (
    "The lists of labels hold only 0 and 1, or true and false, which would be two labels. If each place "
    "in a list stands for a label, write the labels' names, or one column for each label."
)
LabelReader = Callable[[Records], tuple[Records, Any]]
_BYTE_ORDER_MARK = "\ufeff"  # files joined end to end leave these inside


def cleaned(
    records: Records, request: Request, label_lists: LabelReader | None = None
) -> tuple[Records, Any]:
    """The good records, and their labels."""
    if len(records.numbers):
        records = without(records, _undecodable(records))
    if isinstance(request, TableRequest) and request.names and len(records.numbers):
        from fastnb.io._table_cells import with_rows

        records = without(*with_rows(records, request))
    if request.label is None or not len(records.numbers):
        return records, None
    return label_lists(records) if label_lists else _with_one_label(records, records.columns[request.label])


def tidy_label(label: str | None) -> str:
    """Return the label trimmed and in NFC, or only its start if it is far over the limit on length."""
    label = (label or "").replace("\0", "").replace(_BYTE_ORDER_MARK, "").strip()
    # NFC is quadratic in a run of accents, and joins at most four characters into one.
    return unicodedata.normalize("NFC", label[: 4 * (MAX_LABEL_LENGTH + 1)])


def _with_one_label(records: Records, cells: Any) -> tuple[Records, Any]:
    from fastnb.io._arrow import as_arrow, distinct, strings, take

    labels = as_arrow(cells)
    written, codes = distinct(labels)
    tidy = list(map(tidy_label, written))
    is_bad = np.array([not 0 < len(label) <= MAX_LABEL_LENGTH for label in tidy])[codes]
    bad_rows = np.flatnonzero(is_bad).tolist()
    causes = {i: LONG_LABEL if tidy[codes[i]] else "its label is empty" for i in bad_rows}
    if causes or tidy != written:
        labels = take(strings(tidy), codes[~is_bad])
    return without(records, causes), labels


def joined_texts(records: Records, request: Request) -> Any:
    """Or, for a table, its rows."""
    if isinstance(request, TableRequest):
        from fastnb.io._table_cells import rows_of

        return rows_of(records) if request.names else records.numbers
    columns = [records.columns[column] for column in request.text]
    if isinstance(columns[0], list):
        return ["\n".join(cell or "" for cell in cells) for cells in zip(*columns, strict=True)]
    if len(columns) == 1 and not columns[0].null_count:
        return columns[0]
    import pyarrow.compute as pc

    from fastnb.io._arrow import strings

    return pc.binary_join_element_wise(*columns, strings(["\n"])[0], null_handling="replace")


def blank_record(request: Request) -> Any:
    """As `joined_texts` gives it."""
    if not isinstance(request, TableRequest):
        return [""]
    from fastnb.io._table_cells import table_rows

    return table_rows({}, 1, request)[0]


def _undecodable(records: Records) -> dict[int, str]:
    causes = {}
    for column in records.columns.values():
        if isinstance(column, list) or str(column.type) != "string":
            continue
        try:
            column.validate(full=True)
        except ValueError:
            for row, cell in enumerate(column.cast("binary").to_pylist()):
                try:
                    (cell or b"").decode()
                except UnicodeDecodeError:
                    causes[row] = NOT_UTF8
    return causes


def without(records: Records, causes: dict[int, str]) -> Records:
    if not causes:
        return records
    from fastnb.io._arrow import as_arrow, take

    numbers = np.asarray(records.numbers)
    good = np.delete(np.arange(len(numbers)), list(causes))
    return records._replace(
        numbers=numbers[good],
        columns={name: take(as_arrow(column), good) for name, column in records.columns.items()},
        problems=records.problems + [(int(numbers[row]), cause) for row, cause in causes.items()],
    )

"""Makes a table model's rows of any reader's cells: numbers, dates, trimmed strings and nulls."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnb._models.mixed.conventions import NO_DATE, NO_NUMBER
from fastnb._models.mixed.dates import MICROSECONDS_A_DAY
from fastnb._models.mixed.parsing import MISSING
from fastnb._models.mixed.statistics import NUMERIC, MixedColumn
from fastnb.io._arrow import as_arrow, as_text, factorize, strings
from fastnb.io._request import Cells, Column, Records, Request
from fastnb.io._table_plain_cells import read_plain_cells
from fastnb.io._table_request import TableRequest

_ADVICE = ". If that stands for a missing value, name it with `missing`"


def add_table_rows(records: Records, request: TableRequest) -> Records:
    """Return the records with their cells parsed into `table_rows`, without those that do not parse."""
    framing = records.framing
    delimiter = framing.layout.delimiter if framing and framing.format == "csv" else ","
    rows, causes = parse_table_rows(records.columns, len(records.numbers), request, delimiter)
    if request.label is not None and request.missing:
        labels, codes = factorize(as_arrow(records.columns[request.label]))
        is_missing = np.array([(label or "").strip() in request.missing for label in labels])[codes]
        causes |= dict.fromkeys(np.flatnonzero(is_missing).tolist(), "its label is missing")
    return records._replace(table_rows=rows.to_struct_array()).drop_bad(causes)


def parse_one_row(cells: Mapping[str, str | None], **fields: object) -> pa.RecordBatch:
    """Parse one row's cells for a table model, given the `fields` that `TableRequest` adds to a request."""
    request = TableRequest.from_request(Request((), None, (), None, None, True, "utf-8"), **fields)
    row, causes = parse_table_rows({name: [cell] for name, cell in cells.items()}, 1, request)
    if causes:
        raise ValueError(f"The row cannot be read: {causes[0].removesuffix(_ADVICE)}.")
    return row


def parse_table_rows(
    cells: Mapping[Column, Cells], n_rows: int, request: TableRequest, delimiter: str = ","
) -> tuple[pa.RecordBatch, dict[int, str]]:
    """Parse cells into a record batch with the model's columns, and return it with each bad row's problem.

    A column that has no cells is missing throughout.
    """
    # A column of floats writes -999 as -999.0.
    floats = [f"{mark}.0" for mark in request.missing if mark.removeprefix("-").isdecimal()]
    blanks = [*request.missing, *floats, *(mark for mark in MISSING if mark != "NA")]
    marks, marks_and_na = (strings(own).cast(pa.large_string()) for own in (blanks, [*blanks, "NA"]))
    nothing = pa.nulls(n_rows, pa.large_string())
    columns = {}
    for name in request.names:
        written = pc.utf8_trim_whitespace(as_text(as_arrow(cells[name]))) if name in cells else nothing
        own = request.model_columns.get(name)
        may_be_code = own is None or (own.conventions is not None and own.conventions.na_is_category)
        is_missing = pc.is_in(written, marks if may_be_code else marks_and_na)
        columns[name] = pc.if_else(is_missing, nothing, written) if is_missing.true_count else written
    known = request.model_columns.items()
    plain = {name: own for name, own in known if own.conventions is None}
    converted, faults = _parse_columns(
        columns, {n: own for n, own in known if own.kind in NUMERIC}, delimiter
    )
    if plain:
        converted_plain, plain_faults = read_plain_cells(columns, plain, delimiter)
        converted, faults = converted | converted_plain, faults | plain_faults
    causes = {
        row: f"its {name!r:.60} is {columns[name][row].as_py()!r:.60}, which is {fault}"
        + _ADVICE * (fault in (NO_NUMBER, NO_DATE))
        for row, (name, fault) in faults.items()
    }
    return pa.RecordBatch.from_arrays(list((columns | converted).values()), list(columns)), causes


def _parse_columns(
    cells: Mapping[str, pa.Array], columns: Mapping[str, MixedColumn], delimiter: str
) -> tuple[dict[str, pa.Array], dict[int, tuple[str, str]]]:
    """Parse numbers and dates. Return them, and for each bad row its first bad column and the fault."""
    read = []
    # A column that departs from training shows that the whole file was saved under another locale.
    departures: dict[bool, set[str]] = {False: set(), True: set()}
    for name, column in columns.items():
        if conventions := column.conventions:
            is_date = column.kind == "date"
            readings = conventions.read(cells[name], is_date)
            read.append((name, conventions, is_date, readings))
            shown, usual = readings.shown_conventions(), conventions.trained_convention(is_date)
            if usual and len(shown) == 1 and shown != [usual]:
                departures[is_date].update(shown)
    parsed = {}
    faults: dict[int, tuple[str, str]] = {}
    for name, conventions, is_date, readings in reversed(read):
        of_table = min(departures[is_date]) if len(departures[is_date]) == 1 else None
        values, own_faults = conventions.resolve(readings, is_date, of_table, delimiter == ";")
        faults |= {row: (name, fault) for row, fault in own_faults.items()}
        parsed[name] = pa.array(values, from_pandas=True)
        if is_date:
            microseconds = pa.array(np.round(values * MICROSECONDS_A_DAY), from_pandas=True)
            parsed[name] = microseconds.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
    return parsed, faults

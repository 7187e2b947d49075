"""Reads CSV and TSV. Rows are checked first, and cells are copied only out of whole, well-formed ones.

A quote that does not start a cell is always text. Quoting is standard by default, except in a tab-separated
file whose stray quotes outnumber the rows that need theirs: from there on, quotes are text. Quotes around
lines that could each be a record stop the job, unless other rows show that the file is quoted. A lone CR is
text unless it ends the first line. When bad rows are skipped, an unclosed quote costs only its own line.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fastnb._native.text.csv_rows import BROKEN, QUOTED, pick_cells, scan_rows
from fastnb.io._arrow import lists, pieces, take
from fastnb.io._readers.csv_layout import CsvLayout, quoting_of, rows_end_in_cr
from fastnb.io._readers.text_stream import TextStream
from fastnb.io._request import (
    BLOCK_RECORDS,
    MAX_RECORD_BYTES,
    TOO_LONG,
    Framing,
    OversizeRecord,
    Records,
    Request,
)

ENOUGH_EVIDENCE = 100
MAX_PADDING = 1 << 22  # empty cells added to the short rows of one run
_AMBIGUOUS_QUOTES = (
    "its quotes enclose several lines that could each be a record. Pass `quoting='none'` if they are, "
    "or `quoting='standard'` if the quotes make one cell."
)


def read_csv_rows(stream: TextStream, layout: CsvLayout, request: Request) -> Iterator[Records]:
    """Yield the records of a CSV or TSV stream whose layout is known."""
    quoting, evidence = quoting_of(request), 0
    is_guess = request.quoting is None and layout.delimiter == "\t" and not layout.header.startswith(b'"')
    start, number, ends_in_cr = layout.start, 1, rows_end_in_cr(stream.data)
    framing = Framing("csv", stream.head, stream.data[:start], layout._replace(quoting=quoting))
    yield Records([], {}, [], framing)
    while True:
        # Past the limit, an open quote is known to be broken without looking further for its end.
        is_overdue = len(stream.data) - start > MAX_RECORD_BYTES
        arguments = stream.data, ord(layout.delimiter), quoting, ends_in_cr
        rows = scan_rows(*arguments, stream.is_last, start, BLOCK_RECORDS)
        if is_overdue and not len(rows):
            rows = scan_rows(*arguments, True, start, 1)
            if rows["end"][0] - start > MAX_RECORD_BYTES:
                raise OversizeRecord(number)
        if is_guess and evidence < ENOUGH_EVIDENCE:
            n_for, n_ambiguous = _evidence_of_quoting(stream.data, rows, layout.width)
            n_broken = int(np.count_nonzero(rows["quotes"] == BROKEN))
            evidence += n_for - (n_broken + n_ambiguous if n_broken else 0)
            if evidence < 0:
                quoting, is_guess = "none", False
                framing = framing._replace(layout=layout._replace(quoting=quoting))
                continue
            if n_ambiguous and evidence < ENOUGH_EVIDENCE and (n_broken or evidence <= n_ambiguous):
                raise ValueError(_AMBIGUOUS_QUOTES)
        ends_empty = 0 < len(rows) < BLOCK_RECORDS and not rows["filled"][-1]
        if ends_empty and not (request.skips_empty_rows or is_overdue):
            # Empty rows wait for a later one with content, since those below the data are no records.
            has_content = rows["filled"] | (rows["quotes"] if layout.width == 1 else 0)
            rows = rows[: np.flatnonzero(has_content).max(initial=-1) + 1]
        if len(rows):
            start = int(rows["end"][-1])
            records = rows[_is_record(stream.data, rows, layout, request.skips_empty_rows)]
            for run in _split_to_limit_padding(records, layout):
                parsed = _parse_rows(stream.data, run, number, layout, quoting, ends_in_cr)
                if request.raw and len(parsed.numbers):
                    good = run[np.asarray(parsed.numbers) - number]
                    parsed = parsed._replace(raw=_raw_rows(stream.data, good))
                if request.raw and parsed.problems:
                    spans = {n: run[n - number] for n, _ in parsed.problems}
                    bad_raw = {n: stream.data[row["start"] : row["end"]] for n, row in spans.items()}
                    parsed = parsed._replace(bad_raw=bad_raw)
                yield parsed._replace(framing=framing)
                number += len(run)
        elif stream.is_last:
            return
        else:
            stream.advance(start)
            start = 0


def _raw_rows(data: bytes, rows: np.ndarray) -> pa.Array:
    """Return the bytes of each row as they are in the file."""
    bounds = np.union1d(rows["start"], rows["end"])
    return pieces(data, bounds, np.searchsorted(bounds, rows["start"]))


def _evidence_of_quoting(data: bytes, rows: np.ndarray, width: int) -> tuple[int, int]:
    """Count the rows that needed their quotes, and those whose lines would be whole rows without them.

    Many tab-separated files have no quoting: there, a quote that opens a cell is just text.
    """
    n_for = n_ambiguous = 0
    for start, end in rows[["start", "end"]][rows["quotes"] == QUOTED].tolist():
        lines = data[start:end].splitlines()
        is_whole = all(line.count(b"\t") == width - 1 for line in lines)
        if is_whole and len(lines) > 1 and width > 1:
            n_ambiguous += 1
        elif not is_whole or len(lines) > 1 or b'""' in lines[0] or b'"\t"' in lines[0]:
            n_for += 1
    return n_for, n_ambiguous


def _common_width(rows: np.ndarray, layout: CsvLayout) -> int:
    """Return the number of cells to parse these rows with, leaving out empty columns at the header's end."""
    needed = int(rows["filled"].max(initial=layout.least_width))
    return min(max(needed, int(rows["cells"].min(initial=layout.width))), layout.width)


def _split_to_limit_padding(rows: np.ndarray, layout: CsvLayout) -> list[np.ndarray]:
    """Split the rows into groups so small that one wide row does not cause many to be padded."""
    if np.maximum(_common_width(rows, layout) - rows["cells"], 0).sum() <= MAX_PADDING:
        return [rows]
    return [run for half in np.array_split(rows, 2) for run in _split_to_limit_padding(half, layout)]


def _is_record(data: bytes, rows: np.ndarray, layout: CsvLayout, skips_empty: bool) -> np.ndarray:
    """Return a mask of the rows that are records, and not blank lines or repeats of the header.

    The header repeats where files were joined end to end. A row of empty cells is a record unless
    `skips_empty`. With one column, a blank line is such a row.
    """
    is_record = rows["filled"] > 0
    if layout.width == 1:
        return is_record | (rows["quotes"] == QUOTED) | (not skips_empty)
    if not (skips_empty or is_record.all()):
        is_record |= rows["cells"] > 1
    if layout.header:
        header = np.frombuffer(layout.header, np.uint8)
        excess = rows["end"] - rows["start"] - len(header)
        alike = np.flatnonzero((excess >= 0) & (excess < len(BOM_UTF8) + 3))
        first_bytes = np.frombuffer(data, np.uint8)[rows["start"][alike]]
        alike = alike[(first_bytes == header[0]) | (first_bytes == BOM_UTF8[0])]
        for index, (start, end) in zip(alike, rows[["start", "end"]][alike].tolist(), strict=True):
            if data[start:end].removeprefix(BOM_UTF8).rstrip(b"\r\n") == layout.header:
                is_record[index] = False
    return is_record


def _parse_rows(
    data: bytes, rows: np.ndarray, first_number: int, layout: CsvLayout, quoting: str, ends_in_cr: bool
) -> Records:
    """Parse the well-formed rows into records, and report the others as problems."""
    is_bad = (
        (rows["quotes"] == BROKEN)
        | ((rows["cells"] < layout.least_width) & (rows["filled"] > 0))
        | (rows["filled"] > layout.width)
        | (rows["end"] - rows["start"] > MAX_RECORD_BYTES)
    )
    problems = [
        (first_number + i, _describe_bad_row(data, rows[i], layout, quoting))
        for i in np.flatnonzero(is_bad).tolist()
    ]
    numbers = first_number + np.flatnonzero(~is_bad)
    if not len(numbers):
        return Records([], {}, problems)
    rows = rows[~is_bad]
    width = _common_width(rows, layout)
    if width == 1 and not rows["filled"].all():
        width = 2  # so that a line of spaces is an empty cell
    places = sorted({*layout.places.values(), *layout.label_places})
    picked = pick_cells(data, ord(layout.delimiter), quoting, ends_in_cr, rows, width, places)
    table = {
        place: pa.Array.from_buffers(pa.string(), len(rows), [None, *map(pa.py_buffer, buffers)])
        for place, buffers in zip(places, picked, strict=True)
    }
    columns = {column: table[place] for column, place in layout.places.items()}
    if not layout.label_places:
        return Records(numbers, columns, problems)
    # Several columns have the label's name, and each holds one of a record's labels.
    n_columns = len(layout.label_places)
    cells = pa.concat_arrays([table[place] for place in layout.label_places])
    by_record = np.arange(len(cells)).reshape(n_columns, -1).T.ravel()
    label_lists = lists(np.full(len(numbers), n_columns), take(cells, by_record))
    label = next(column for column, place in layout.places.items() if place == layout.label_places[0])
    return Records(numbers, columns | {label: label_lists}, problems, label_lists=label_lists)


def _describe_bad_row(data: bytes, row: np.void, layout: CsvLayout, quoting: str) -> str:
    """Return a message that says why a row is malformed, and how it starts."""
    start, end, n_cells, _, _, quotes = row.tolist()
    if quotes == BROKEN:
        cause = "a cell's opening quote is not closed at the cell's end"
        if len(data) - start > MAX_RECORD_BYTES:
            cause += f", or {TOO_LONG}"
    elif end - start > MAX_RECORD_BYTES:
        cause = TOO_LONG
    else:
        cause = f"it has {n_cells} cell{'s' * (n_cells != 1)}, not {layout.width}"
    excerpt = data[start : min(end, start + 50)].decode(errors="replace").rstrip()
    cause += f" (it starts {excerpt!r})"
    if quoting in ("standard", "spaced") and data.find(b'\\"', start, end) >= 0:
        cause += ". If a backslash escapes its quotes, pass `quoting='backslash'`"
    return cause

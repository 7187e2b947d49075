"""Works out from a table's first rows its delimiter, its header and where the wanted columns are.

A comma, semicolon or tab is detected, and a first line such as `sep=|` is obeyed. Title rows, blank lines and
empty cells past the last column change nothing. The header must lie in the first 200 rows and 500,000 cells.
R's row names, which have no header cell, are left out, unless the extra cell could be a text that holds the
delimiter. Several columns with the label's name, as Jira writes, together hold a record's labels.
"""

import csv
import re
from collections import Counter
from typing import NamedTuple

from fastnb._native.text.csv_rows import QUOTED, scan_rows
from fastnb.io._readers.csv_header import Row, check_first_row_is_data, check_header, has_row_names
from fastnb.io._readers.text_stream import TextStream
from fastnb.io._request import (
    MAX_COLUMNS,
    MAX_RECORD_BYTES,
    NOT_UTF8,
    Column,
    ColumnIndex,
    Request,
    check_width,
    position,
)

SAMPLE_ROWS = 200
SAMPLE_CELLS = 10 * MAX_COLUMNS
SAMPLE_CELL_CHARS = 256
SAMPLE_ROW_BYTES = 100_000  # within the csv module's limit on a cell
HEADERLESS = " If the file has no header, pass `header=False` and positions, such as `text=2, label=1`."
TABLE_HEADERLESS = " If the file has no header, pass `header=False`."
# Excel reads a first line such as sep=| as the delimiter, and pads or quotes it when it saves the file again.
SEPARATOR_LINE = re.compile(rb'(?i)"?sep=([\t!#-~])"?(?:\1|[,; ])*+(?:\r*+\n|\r)')
_PROSE_MARK = re.compile(rb"[,;] |\d,\d{3}\b")
_FIRST_END_IS_CR = re.compile(rb"[^\r\n]*+\r++[^\n]")


class CsvLayout(NamedTuple):
    """A layout says how a CSV file is delimited, where its records start and where the wanted columns are."""

    delimiter: str
    start: int  # of the first record
    header: bytes  # empty if there is none
    width: int
    least_width: int  # a record may lack the columns at the end that have no name
    places: dict[Column, int]
    quoting: str = "standard"
    label_places: tuple[int, ...] = ()  # if several columns have the label's name


def find_layout(stream: TextStream, request: Request, delimiters: str) -> CsvLayout:
    """Detect a CSV file's delimiter, header and wanted columns from its first rows."""
    _read_first_line(stream)
    if (stated := SEPARATOR_LINE.match(stream.data)) and request.delimiter is None:
        delimiters = stated[1].decode()
    samples = {delimiter: _sample_rows(stream, request, delimiter) for delimiter in delimiters}
    if request.header and (found := _find_header_by_names(samples, request)):
        delimiter, header = found
        return _layout_from_header(delimiter, header, samples[delimiter], request)
    delimiter = max(samples, key=lambda delimiter: _score_delimiter(samples[delimiter]))
    rows = [row for row in samples[delimiter] if row.n_filled]
    if not rows:
        raise ValueError("it has no rows.")
    width = Counter(row.n_cells for row in rows).most_common(1)[0][0]
    check_width(width)
    if not request.header:
        places = request.positions(width)
        check_first_row_is_data(rows, places, request.with_model_columns())
        return CsvLayout(delimiter, _first_row_start(stream), b"", width, width, places)
    least = min(width, max(2, width // 2 * request.is_table))
    rows = rows[next((i for i, row in enumerate(rows) if row.n_filled >= least), 0) :]
    layout = _layout_from_header(delimiter, rows[0], rows[1:], request)
    check_header(rows, layout.places, request)
    return layout


def has_header(stream: TextStream, request: Request, delimiters: str) -> bool:
    """Return whether text that could be plain lines starts like a table with the wanted columns."""
    for delimiter in delimiters:
        rows = [row for row in _sample_rows(stream, request, delimiter) if row.n_filled]
        if (
            len(rows) == 1
            and names_text_column(rows[0].cells, request)
            and looks_like_table(stream, request, delimiter)
        ):
            return True
        for index, row in enumerate(rows[:-1]):
            if row.n_cells > 1 and all(map(row.cells.find, request.for_columns(row.cells).columns)):
                below = rows[index + 1 :] if index else rows[1:2]  # a title calls for more evidence
                widths = (row.n_cells, row.n_cells + 1)  # R's rows start with their names
                n_alike = max(sum(other.n_cells == width for other in below) for width in widths)
                if 2 * n_alike > len(below) and all(title.n_filled < row.n_filled for title in rows[:index]):
                    return True
    return False


def looks_like_table(stream: TextStream, request: Request, delimiters: str) -> bool:
    """Return whether nearly all rows are as wide as the first, whose delimiters are not those of prose."""
    for delimiter in delimiters:
        rows = [row for row in _sample_rows(stream, request, delimiter) if row.n_filled]
        if (
            not rows
            or rows[0].n_cells == 1
            or (len(rows) == 1 and not names_text_column(rows[0].cells, request))
        ):
            continue
        n_prose = sum(bool(_PROSE_MARK.search(row.raw)) for row in rows) if delimiter != "\t" else 0
        is_prose = n_prose == len(rows) or any(cell[:1] == " " for cell in rows[0].cells)
        if not is_prose and sum(row.n_cells == rows[0].n_cells for row in rows) >= 0.9 * len(rows):
            return True
    return False


def names_text_column(cells: ColumnIndex, request: Request) -> bool:
    """Return whether a row has the name of the first text column, be it the model's or the default."""
    return any(map(cells.find, (*request.text[:1], *request.model_text[:1])))


def _read_first_line(stream: TextStream) -> None:
    """Read on until the first line is whole, since a very wide header may not fit in one block."""
    while not (stream.is_last or b"\n" in stream.data or b"\r" in stream.data):
        if len(stream.data) > MAX_RECORD_BYTES:
            return
        stream.advance(0)


def _first_row_start(stream: TextStream) -> int:
    """Return the offset of the first row, which follows any line such as Excel's sep=;."""
    stated = SEPARATOR_LINE.match(stream.data)
    return stated.end() if stated else 0


def rows_end_in_cr(start: bytes) -> bool:
    """Return whether a file's first line ends in a lone CR. Such a file may have an LF inside a cell."""
    return bool(_FIRST_END_IS_CR.match(start))


def quoting_of(request: Request) -> str:
    """Return the quoting style to pass to `scan_rows`. In a table of values, spaces may precede a quote."""
    quoting = request.quoting or "standard"
    return "spaced" if request.is_table and quoting == "standard" else quoting


def _cell_start_pattern(delimiter: str, ends_in_cr: bool) -> bytes:
    """Return a regular expression that matches at the start of a cell."""
    return rb"(?s)(?<![^%b])" % (re.escape(delimiter.encode()) + (b"\r\n" if ends_in_cr else b"\n"))


def with_doubled_quotes(rows: bytes, delimiter: str, ends_in_cr: bool) -> bytes:
    """Convert backslash-escaped quotes to doubled ones. Outside quotes a backslash is text, as in Spark."""
    cell = _cell_start_pattern(delimiter, ends_in_cr) + rb'"(?:[^"\\]++|\\.|"")*+"'
    return (
        re.sub(cell, lambda found: b"\\".join(_split_and_unescape(found[0])), rows) if b"\\" in rows else rows
    )


def _split_and_unescape(cell: bytes) -> list[bytes]:
    """Split a quoted cell at its escaped backslashes, and double the escaped quotes in each part."""
    return [part.replace(b'\\"', b'""') for part in cell.split(b"\\\\")]


def _sample_rows(stream: TextStream, request: Request, delimiter: str) -> list[Row]:
    """Return a file's first rows, split into cells at the given delimiter."""
    rows, n_sampled = [], 0
    # Cells are compared with names in NFC, which takes quadratic time on a run of combining marks.
    names = (*request.columns, *request.model_text, *request.model_labels)
    n_chars = SAMPLE_CELL_CHARS + 4 * max((len(str(column)) for column in names), default=0)
    quoting, ends_in_cr, first = quoting_of(request), rows_end_in_cr(stream.data), _first_row_start(stream)
    scanned = scan_rows(stream.data, ord(delimiter), quoting, ends_in_cr, True, first, SAMPLE_ROWS)
    for start, end, n_cells, quotes in scanned[["start", "end", "cells", "quotes"]].tolist():
        width = min(n_cells, MAX_COLUMNS)
        raw = stream.data[start : min(end, start + max(SAMPLE_ROW_BYTES, width * n_chars))].rstrip(b"\r\n")
        standard = with_doubled_quotes(raw, delimiter, ends_in_cr) if quoting == "backslash" else raw
        line = standard.decode(errors="replace").replace("\r", " ")
        cells = _split_quoted(line, delimiter, quoting) if quotes == QUOTED else line.split(delimiter, width)
        cells = [cell[:n_chars] for cell in cells[:width]] + [""] * (width - len(cells))
        rows.append(Row(ColumnIndex(cells), n_cells, sum(map(bool, map(str.strip, cells))), end, raw))
        if (n_sampled := n_sampled + n_cells) >= SAMPLE_CELLS:
            break
    return rows


def _split_quoted(line: str, delimiter: str, quoting: str) -> list[str]:
    """Split a line that has quotes into its cells."""
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=quoting == "spaced"))
    except csv.Error:  # a cell is past the module's limit, and so is no name
        if len(line) <= SAMPLE_ROW_BYTES:
            raise
        return _split_quoted(line[:SAMPLE_ROW_BYTES], delimiter, quoting)


def _find_header_by_names(samples: dict[str, list[Row]], request: Request) -> tuple[str, Row] | None:
    """Return the first row that names the wanted columns, and the delimiter that splits it most."""
    found: list[tuple[str, Row]] = []
    for delimiter, rows in samples.items():
        for index, row in enumerate(rows):
            if found and row.end > found[-1][1].end:
                break
            anchors = request.for_columns(row.cells).header_columns
            missing = [column for column in anchors if not row.cells.find(column)]
            n_named = len(anchors) - len(missing)
            if any(not 0 < position(column) <= row.n_cells for column in missing):
                continue
            if all(position(column) for column in anchors) and (missing or index):
                break
            # One name could be a document that happens to say "text", so what is above must be titles.
            above = [title.n_filled for title in rows[:index]]
            if n_named > 1 or (n_named and (not above or not above[-1] or max(above) < row.n_filled)):
                found.append((delimiter, row))
                break
    return min(found, key=lambda pair: (pair[1].end, -pair[1].n_cells), default=None)


def _score_delimiter(rows: list[Row]) -> tuple[int, int]:
    """Score a delimiter by how many of the rows that it gives share the commonest width above one.

    Broken quotes make more rows, and lose a tie.
    """
    widths = Counter(row.n_cells for row in rows if row.n_cells > 1)
    return max(widths.values(), default=0), -len(rows)


def _layout_from_header(delimiter: str, header: Row, rows: list[Row], request: Request) -> CsvLayout:
    """Return the layout of a file that has this header row."""
    check_width(header.n_cells)
    advice = TABLE_HEADERLESS if request.is_table else HEADERLESS
    if any("\ufffd" in cell for cell in header.cells):
        advice = f" Also, {NOT_UTF8}."
        if request.is_table:  # any name may become a model's
            raise ValueError(f"{NOT_UTF8}.")
    request = _resolve_model_positions(header, request)
    repeats = _repeated_label_places(header, request.for_columns(header.cells))
    names, hidden = header.cells, set(repeats[1:])
    if hidden:
        names = ColumnIndex("" if place in hidden else name for place, name in enumerate(names))
    places = request.places(names, advice)
    last_named = max(place for place, cell in enumerate(header.cells) if cell.strip())
    least_width = max([last_named, *places.values()]) + 1
    shift = int(has_row_names(header, rows, delimiter, request.for_columns(header.cells)))
    return CsvLayout(
        delimiter,
        header.end,
        header.raw,
        header.n_cells + shift,
        least_width + shift,
        {column: place + shift for column, place in places.items()},
        label_places=tuple(place + shift for place in repeats),
    )


def _resolve_model_positions(header: Row, request: Request) -> Request:
    """Return the request for this header, and raise if a model's position and a default name conflict."""
    request = request.with_model_columns(text=request.is_model_text_given, labels=False)
    usual = {*header.cells.find("text"), *header.cells.find("label")}
    for name, columns in [("text", request.model_text), ("label", request.model_labels)]:
        numbers = [position(column) for column in columns if 0 < position(column) <= header.n_cells]
        if header.cells.find(name) and (others := [n for n in numbers if n - 1 not in usual]):
            raise ValueError(
                f"the model was trained on column {others[0]}, and another column here is named {name!r}. "
                f"Choose one with `{name}`."
            )
    return request


def _repeated_label_places(header: Row, request: Request) -> list[int]:
    """Return the indices of the columns that share the label's name, as in Jira's exports, if any do."""
    if request.label is None or request.more_labels or not request.multi_label:
        return []
    places = header.cells.find(request.label)
    return places if len(places) > 1 else []

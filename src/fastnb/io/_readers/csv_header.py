"""Weighs a table's first row against those below it: is it a header or data, and do the rows have names?"""

import re
from collections import Counter
from typing import NamedTuple

from fastnb.io._request import Column, ColumnIndex, Request

ENOUGH_ROWS = 20  # to believe that a delimiter in every row is no accident of the texts
_ID_NAME = re.compile(r"(?i)(id|index|idx|key|number|\b(n|no|nr|num|row))$")
_NAME = re.compile(r"\s*[^\W\d][\w.-]{0,40}+(?<!\.)( [\w()#]{1,20}+){0,2}\s*")
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*\s*")


class Row(NamedTuple):
    """One of a table's first rows. Its cells are cut short, since they serve only as names and evidence."""

    cells: ColumnIndex
    n_cells: int
    n_filled: int
    end: int
    raw: bytes


def check_header(rows: list[Row], places: dict[Column, int], request: Request) -> None:
    """Stop unless the first row is a header. Columns that are given by position do not say that it is."""
    first, was_trained_so = rows[0], bool(request.model_text)
    request = request.for_columns(first.cells)
    if request.label is not None and _first_cell_recurs(rows, places[request.label]):
        raise ValueError("its first row looks like data, not a header. Pass `header=False`.")
    if request.is_table or _has_default_name(first) or _looks_like_header(rows, places, request):
        return
    if was_trained_so and _has_names(first, places, request) and not _first_row_resembles_data(rows):
        return
    name = first.cells[min(places[request.text[0]], len(first.cells) - 1)]
    raise ValueError(
        f"{_quote_row(first)} could be data or a header. If it is data, pass `header=False`. "
        f"If it is a header, give the column's name, as in `text={name[:40]!r}`."
    )


def check_first_row_is_data(rows: list[Row], places: dict[Column, int], request: Request) -> None:
    """Stop if a table that is said to have no header starts with a header or a title."""
    first, *rest = rows
    if first.n_cells == 1 or _first_row_resembles_data(rows):
        return
    has_values = request.label is not None or request.is_table  # a lone text may be anything
    may_be_header = has_values and all(row.raw != first.raw for row in rest)
    if _has_default_name(first) or (may_be_header and _looks_like_header(rows, places, request)):
        raise ValueError(
            f"{_quote_row(first)} looks like a header. Leave out `header=False`, or delete the row if the "
            "model was trained with none. If it is data, move it down."
        )
    is_lone_cell = first.n_filled == 1 and len(rest) > 1 and all(row.n_filled > 1 for row in rest)
    if is_lone_cell and not any(
        _cell_at(first, places[column]) for column in request.text if column in places
    ):
        raise ValueError(f"{_quote_row(first)} looks like a title. Delete it, or move it down if it is data.")


def has_row_names(header: Row, rows: list[Row], delimiter: str, request: Request) -> bool:
    """Return whether each row starts with a name of its own that has no cell in the header, as R writes it.

    Raises ValueError if the extra cell could as well be part of a text that holds the delimiter.
    """
    below = [row for row in rows if row.end > header.end and row.n_filled]
    wider = [row for row in below if row.n_cells == header.n_cells + 1]
    if len(wider) < 0.9 * len(below) or not any(row.cells[-1].strip() for row in wider):
        return False
    names = [row.cells[0] for row in wider]
    if len(set(names)) < len(names):
        return False
    if all(row.raw.startswith(b'"') for row in [header, *wider]):
        return True
    if header.n_cells == 1 or len(wider) < 2 or not all(map(str.isdecimal, names)):
        return False
    if _ID_NAME.search(header.cells[0].strip()):  # the numbers may be that column, unless it follows them
        is_certain = len(wider) >= ENOUGH_ROWS and all(row.cells[1].isdecimal() for row in wider)
    else:
        is_text = not request.is_table and any(header.cells.find(column) == [0] for column in request.text)
        is_count = names == [str(number + 1) for number in range(len(names))]
        is_prose = all(any(cell[:1] == " " for cell in row.cells) for row in wider)
        is_certain = not is_prose and (is_text or is_count or delimiter == "\t")
    if not is_certain:
        raise ValueError(
            "its rows have one cell more than its header. If the first is R's row name, add a name for it "
            "to the header. If a text holds the delimiter, put it in quotes."
        )
    return True


def _looks_like_header(rows: list[Row], places: dict[Column, int], request: Request) -> bool:
    """Return whether the first row's wanted cells are like names, and some cell is unlike those below."""
    first, *rest = rows
    if not _has_names(first, places, request) or _first_row_resembles_data(rows):
        return False
    return any(
        _cell_at(first, place) and _is_numeric_or_repetitive([_cell_at(row, place) for row in rest])
        for place in range(len(first.cells))
    )


def _has_names(row: Row, places: dict[Column, int], request: Request) -> bool:
    """Return whether the row's text and label cells are a few words each, as names are."""
    return all(_NAME.fullmatch(_cell_at(row, places[column])) for column in request.required)


def _is_numeric_or_repetitive(cells: list[str]) -> bool:
    """Return whether a column has only numbers or repeated values, so that a name would stand out."""
    cells = list(filter(None, cells))
    n_unique = sum(count == 1 for count in Counter(cells).values())
    return bool(cells) and (all(map(_NUMBER.fullmatch, cells)) or 5 * n_unique < len(cells))


def _first_row_resembles_data(rows: list[Row]) -> bool:
    """Return whether the first row has a number, or a value that recurs in its column."""
    cells = rows[0].cells
    return any(
        cell.strip() and (_NUMBER.fullmatch(cell) or _first_cell_recurs(rows, place))
        for place, cell in enumerate(cells)
    )


def _has_default_name(row: Row) -> bool:
    """Return whether the row has a cell that says "text" or "label"."""
    return bool(row.cells.find("text") or row.cells.find("label"))


def _first_cell_recurs(rows: list[Row], place: int) -> bool:
    """Return whether a row below has the first row's cell, other than a repeat of that whole row."""
    cell = rows[0].cells[place : place + 1]
    return any(row.cells[place : place + 1] == cell and row.raw != rows[0].raw for row in rows)


def _cell_at(row: Row, place: int) -> str:
    """Return a row's cell without surrounding space, or "" if the row is too short."""
    return row.cells[place].strip() if place < len(row.cells) else ""


def _quote_row(row: Row) -> str:
    """Return the start of a row, quoted for a message."""
    return f"the row {row.raw[:50].decode(errors='replace')!r}"

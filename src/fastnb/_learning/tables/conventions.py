"""Settles from a training table how each column's cells are written."""

from collections.abc import Sequence
from dataclasses import replace

from fastnb._models.mixed.categories import are_upper_case_codes
from fastnb._models.mixed.conventions import Conventions
from fastnb._models.mixed.frames import Frame
from fastnb._models.mixed.numbers import any_cell_has_comma, guess_decimal_mark
from fastnb._models.mixed.readings import Readings
from fastnb._models.mixed.statistics import NUMERIC, MixedColumn

CODES_LOOKED_AT = 5000


def settle_conventions(
    columns: Sequence[MixedColumn], frame: Frame, has_semicolons: bool = False
) -> list[MixedColumn]:
    """Fill in the conventions that are not settled yet. A column that shows none follows the others.

    Only the columns that `Frame.convert_strings` has converted are looked at.
    """
    settled = list(columns)
    undecided: dict[int, tuple[Conventions, Readings]] = {}
    of_table: dict[bool, set[str]] = {False: set(), True: set()}
    for place, column in enumerate(columns):
        conventions, is_date = column.conventions, column.kind == "date"
        if conventions is None or column.name not in frame.converted:
            continue
        if conventions.trained_convention(is_date) or (
            column.kind not in NUMERIC and column.statistics is not None
        ):
            continue
        if (cells := frame.cells(column.name)).family != "strings":
            continue
        if column.kind == "categorical":
            are_codes = are_upper_case_codes(cells.sample_cells(CODES_LOOKED_AT).values.unique().to_pylist())
            settled[place] = replace(column, conventions=replace(conventions, na_is_category=are_codes))
        elif column.kind in NUMERIC:
            readings = conventions.read(cells.values, is_date)
            shown = readings.shown_conventions()
            of_table[is_date].update(shown)
            if len(shown) == 1:
                settled[place] = _set_convention(column, conventions, shown[0], readings)
            elif not shown:
                undecided[place] = conventions, readings
    for place, (conventions, readings) in undecided.items():
        is_date = columns[place].kind == "date"
        chosen = min(of_table[is_date]) if len(of_table[is_date]) == 1 else None
        if not (chosen or is_date):
            chosen = guess_decimal_mark(readings, has_semicolons)
        settled[place] = _set_convention(columns[place], conventions, chosen, readings)
    return settled


def _set_convention(
    column: MixedColumn, conventions: Conventions, chosen: str | None, readings: Readings
) -> MixedColumn:
    """Return the column with the chosen order of day and month, or the chosen decimal mark."""
    if column.kind == "date":
        return replace(column, conventions=replace(conventions, date_order=chosen))
    has_commas = chosen == "." and any_cell_has_comma(readings)
    conventions = replace(conventions, decimal_mark=chosen, groups_with_commas=has_commas)
    return replace(column, conventions=conventions.with_percent_signs_of(readings))

"""Reads a file's cells for the columns of model formats 1 and 2, which have no conventions of their own."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnb._models.mixed.conventions import NO_NUMBER
from fastnb._models.mixed.parsing import parse_plain_numbers
from fastnb._models.mixed.statistics import NUMERIC, MixedColumn
from fastnb.io._arrow import factorize, strings, take

_AMBIGUOUS = "ambiguous, since other numbers have decimal commas. Save the table with no thousands separators"
_DECIMAL_COMMA = r"^[+-]?(\d*|\d{1,3}(\.\d{3})+),\d+([eE][+-]?\d+)?$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(%s\d{3})+$"
_VALUE = re.compile(
    r"(true|false)|(-?\d+)(?:\.0+)?|(-?\d+\.\d*[1-9])0*|(\d{4}-\d\d-\d\d)(?:[T ]00:00(?::00(?:\.0+)?)?Z?)?",
    re.IGNORECASE,
)


def read_plain_cells(
    cells: Mapping[str, pa.Array], columns: Mapping[str, MixedColumn], delimiter: str
) -> tuple[dict[str, pa.Array], dict[int, tuple[str, str]]]:
    """Respell the cells as the columns expect. Return them, and each bad row's first bad column and fault."""
    spelt = {name: _with_decimal_points(cells[name], delimiter) for name in columns}
    numeric = [name for name, column in columns.items() if column.kind in NUMERIC]
    has_commas = any(spelt[name] is not cells[name] for name in numeric)
    faults: dict[int, tuple[str, str]] = {}
    for name in reversed(numeric):
        if has_commas:
            is_unclear = pc.match_substring_regex(cells[name], _THOUSANDS % r"\.")
            faults |= dict.fromkeys(pc.indices_nonzero(is_unclear).to_pylist(), (name, _AMBIGUOUS))
        faults |= dict.fromkeys(
            np.flatnonzero(parse_plain_numbers(spelt[name])[1]).tolist(), (name, NO_NUMBER)
        )
    for name, column in columns.items():
        if column.categories and isinstance(column.categories[0], str):
            spelt[name] = _match_categories(spelt[name], list(map(str, column.categories)))
    return spelt, faults


def _with_decimal_points(column: pa.Array, delimiter: str) -> pa.Array:
    """Replace decimal commas by points, or return the same object if there are none.

    Only in a file that semicolons separate is 1,234 sure to have a decimal comma.
    """
    if delimiter == ",":
        return column
    has_comma = pc.match_substring_regex(column, _DECIMAL_COMMA)
    if delimiter != ";":
        has_comma = pc.and_not(has_comma, pc.match_substring_regex(column, _THOUSANDS % ","))
    if not pc.any(has_comma).as_py():
        return column
    return pc.if_else(
        has_comma, pc.replace_substring(pc.replace_substring(column, ".", ""), ",", "."), column
    )


def _match_categories(column: pa.Array, categories: Sequence[str]) -> pa.Array:
    """Replace 2008.0 by the category 2008, or TRUE by true. A cell that is itself a category stays."""
    cells, codes = factorize(column)
    unknown = set(cells).difference(categories, [None])
    if not any(map(_canonical_spelling, unknown)):
        return column
    by_value = {value: category for category in categories if (value := _canonical_spelling(category))}
    known = [by_value.get(_canonical_spelling(cell), cell) if cell in unknown else cell for cell in cells]
    return take(strings(known).cast(column.type), codes)


def _canonical_spelling(cell: str) -> str:
    """Return the shortest spelling of a truth value, number or day, and "" for any other cell."""
    found = _VALUE.fullmatch(cell)
    return "".join(found.groups("")).lower() if found else ""

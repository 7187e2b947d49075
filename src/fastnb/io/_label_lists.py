"""Makes each record's list of labels, from a list in the file, a delimited cell or columns of 0 and 1."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnb.io._arrow import (
    as_arrow,
    factorize,
    flatten_lists,
    lists,
    numbers,
    string_lists,
    strings,
    take,
    true_rows,
)
from fastnb.io._cleaning import EXACT_LABELS_ADVICE, LONG_LABEL, MAX_LABEL_LENGTH, ONE_HOT, tidy_label
from fastnb.io._label_spellings import are_indicators, label_value
from fastnb.io._request import Records, Request

MAX_CELL_BYTES = 1 << 20
LONG_CELL = f"its labels are longer than the limit of {MAX_CELL_BYTES >> 20} MiB. Check `label`"
_ANSWERS = {
    **dict.fromkeys([1, "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero"], 1),
    **dict.fromkeys([0, "false", "f", "no", "n", "", "na", "nan", "null", "falsch", "faux", "falso"], 0),
}
_BRACKETED = r"""^\s*(\[[^\]]*\]|\[\s*['"{\[].*\]|[({]\s*['"].*[)}]|\(\)|set\(\))\s*$"""
_TAGS = r"^\s*(<[^<>]+>\s*)+$"  # as Stack Exchange writes them
_POSTGRES_ITEM = r""""(?:[^"\\]|\\.)*"|[^{},"'\s][^{},"]*"""
_POSTGRES_ARRAY = rf"\{{(?:(?:{_POSTGRES_ITEM})(?:,\s*(?:{_POSTGRES_ITEM}))*)?\}}"
_R_VECTOR = r"""c\((?:".*|[^()]*,[^()]*)\)|character\(0\)"""
# SharePoint puts ;# between choices, and a number before each value that it looks up in another list.
_SHAREPOINT = r"^(;#|[^#].*;#)"
_SHAREPOINT_LOOKUP = r"\d+;#[^;]*[^;\d][^;]*"
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_QUOTED_ITEMS = re.compile(
    rf"(?:[\s,]*+(?:(?:np\.str_\()?(?:{_QUOTED.pattern})\)?|None|null|nan|NA))*+[\s,]*+", re.DOTALL
)
_CHOICES = re.compile(
    r"""\{\s*["']choices["']\s*:\s*(\[.*\])\s*\}""", re.DOTALL
)  # as Label Studio writes them


class _LabelEntries(NamedTuple):
    """The labels of some records as written: entry i gives record `rows[i]` the label `names[codes[i]]`."""

    names: Sequence[str | None]
    rows: np.ndarray  # in ascending order
    codes: np.ndarray
    causes: dict[int, str]  # what is wrong with each bad record, by its position


class LabelListReader:
    """Reads the lists of labels in one source, and remembers the delimiter that it detects there."""

    def __init__(self, request: Request, name: str) -> None:
        self._request, self._name = request, name
        self._delimiter = request.label_delimiter

    def __call__(self, records: Records) -> tuple[Records, pa.ListArray]:
        """Return the valid records and their lists of labels, with no blank or repeated label in a list."""
        read = self._read_indicator_columns if self._request.more_labels else self._read_label_column
        names, rows, codes, causes = read(records)
        tidy, places = np.unique(np.array(list(map(tidy_label, names)), object), return_inverse=True)
        codes, lengths = places[codes], np.array(list(map(len, tidy)), np.int64)
        causes |= dict.fromkeys(rows[lengths[codes] > MAX_LABEL_LENGTH].tolist(), LONG_LABEL)
        rows, codes = rows[lengths[codes] > 0], codes[lengths[codes] > 0]
        firsts = np.sort(np.unique(rows * len(tidy) + codes, return_index=True)[1])
        has_repeats = len(firsts) < len(rows) and not self._request.exact_labels
        if has_repeats and are_indicators(filter(None, tidy)):
            raise ValueError(f"{self._name}: {ONE_HOT} {EXACT_LABELS_ADVICE}")
        counts = np.bincount(rows[firsts], minlength=len(records.numbers))
        labels = lists(counts, take(strings(tidy.tolist()), codes[firsts]))
        if causes:
            labels = take(labels, np.delete(np.arange(len(labels)), list(causes)))
        return records.drop_bad(causes), labels

    def _read_indicator_columns(self, records: Records) -> _LabelEntries:
        """Read labels from one column for each label, which holds 1 or "yes" where a record has it."""
        names, answers, causes = list(map(str, self._request.label_columns)), [], {}
        columns = [as_arrow(records.columns[column]) for column in self._request.label_columns]
        for name, column in zip(names, columns, strict=True):
            cells, codes = factorize(column)
            meanings = [_ANSWERS.get(label_value(tidy_label(cell).lower()), -1) for cell in cells]
            answers.append(np.array(meanings, np.int8)[codes])
            for row in np.flatnonzero(answers[-1] < 0).tolist():
                causes[row] = (
                    f"its {name!r} is {cells[codes[row]]!r:.40}, not 0 or 1, true or false, yes or no"
                )
        rows, codes = np.nonzero(np.stack(answers, axis=1) > 0)
        return _LabelEntries(names, rows, codes, causes)

    def _read_label_column(self, records: Records) -> _LabelEntries:
        """Read labels from one column, whose cells are lists, spell lists, or have delimiters."""
        label_lists = [] if records.label_lists is None else [records.label_lists]
        cells, spelt_lists, causes = parse_spelt_lists(label_cells(records, self._request), self._request)
        if spelt_lists is not None:
            label_lists.append(spelt_lists)
        if cells.null_count < len(cells) or not label_lists:
            if self._request.label_delimiter is None:
                self._detect_delimiter(cells)
            label_lists.append(_split_cells(cells, self._delimiter))
        counts, items = zip(*map(flatten_lists, label_lists), strict=True)
        names, codes = factorize(pa.concat_arrays(items))
        rows = np.concatenate([np.repeat(np.arange(len(cells)), own) for own in counts])
        order = np.argsort(rows, kind="stable") if counts[1:] else slice(None)
        return _LabelEntries(names, rows[order], codes[order], causes)

    def _detect_delimiter(self, cells: pa.Array) -> None:
        """Choose the delimiter from these cells, and raise if it contradicts that of earlier cells."""
        choices = self._request.label_delimiter_choices
        found = delimiters_in(cells, choices.partition(self._delimiter)[0] if self._delimiter else choices)
        if (self._delimiter or next(iter(found), None)) == ";" and not self._request.exact_labels:
            self._refuse_sharepoint(cells)
        if found and self._delimiter:
            raise ValueError(
                f"{self._name}: its first records have {self._delimiter!r} between labels, and later "
                f"ones have {found[0]!r}. Name the one that separates labels with `label_delimiter`."
            )
        self._delimiter = self._delimiter or next(iter(found), None)

    def _refuse_sharepoint(self, cells: pa.Array) -> None:
        """Raise at a cell such as "a;#b", whose second label may be "b" or "#b"."""
        if len(unclear := cells.filter(pc.match_substring_regex(cells, _SHAREPOINT))):
            raise ValueError(
                f"{self._name}: the labels {unclear[0].as_py()!r:.60} may be separated by ';#', as in "
                "SharePoint, or by ';'. Name the one that separates labels with `label_delimiter`."
            )


def label_cells(records: Records, request: Request) -> pa.Array:
    """Return the label column as strings, with a null for each record whose labels are a list already."""
    nothing = pa.nulls(len(records.numbers), pa.string())
    if records.label_lists is not None and not records.label_lists.null_count:
        return nothing
    cells = as_arrow(records.columns[request.label_columns[0]])
    return cells if records.label_lists is None else pc.if_else(records.label_lists.is_null(), cells, nothing)


def _split_cells(cells: pa.Array, delimiter: str | None) -> pa.ListArray:
    """Split each cell into a list at the delimiter. With no delimiter, each list has the whole cell."""
    if delimiter is None:
        return lists(np.ones(len(cells), np.int64), cells)
    if delimiter == "#":  # only the last of a run separates, so that c# stays whole; RE2 cannot look ahead
        cells, delimiter = pc.replace_substring_regex(cells, "#([^#])", "\x1f" + r"\1"), "\x1f"
    return pc.split_pattern(cells, delimiter)


def delimiters_in(cells: pa.Array, choices: str) -> list[str]:
    """Return those of the characters in `choices` that occur in some cell."""
    unique = cells.unique()
    return [mark for mark in choices if pc.any(pc.match_substring(unique, mark)).as_py()]


def parse_spelt_lists(
    cells: pa.Array, request: Request
) -> tuple[pa.Array, pa.ListArray | None, dict[int, str]]:
    """Parse the cells that spell a list, such as ['a', 'b'] or <a><b>.

    Returns the cells with nulls in place of those, a list for each cell (None if no cell spells one), and
    what is wrong with each bad cell, by its position.
    """
    nothing = pa.nulls(len(cells), cells.type)
    causes: dict[int, str] = {}
    if cells.null_count == len(cells):
        return cells, None, causes
    if pc.max(pc.binary_length(cells)).as_py() > MAX_CELL_BYTES:
        is_long = pc.greater(pc.binary_length(cells), numbers(np.array([MAX_CELL_BYTES]))[0])
        causes = dict.fromkeys(true_rows(is_long).tolist(), LONG_CELL)
        cells = pc.if_else(is_long, nothing, cells)
    has_tags = not (request.exact_labels or request.label_delimiter)
    patterns = [_BRACKETED, *[_TAGS] * has_tags]
    if not request.exact_labels:
        patterns.append(rf"^\s*({_POSTGRES_ARRAY}|{_R_VECTOR})\s*$")
    is_list = pc.match_substring_regex(cells, "(?s)" + "|".join(patterns))
    if request.label_delimiter == ";#":
        is_lookup = pc.match_substring_regex(cells, f"^{_SHAREPOINT_LOOKUP}(;#{_SHAREPOINT_LOOKUP})*$")
        cells = pc.if_else(is_lookup, pc.replace_substring_regex(cells, r"\d+;#([^;]*)", r"\1"), cells)
    if not pc.any(is_list).as_py():
        return cells, None, causes
    written, codes = factorize(cells.filter(is_list))
    items = [_parse_list(cell.strip()) for cell in written]
    rows = true_rows(is_list)
    if None in items:
        for row, code in zip(rows.tolist(), codes.tolist(), strict=True):
            if items[code] is None:
                causes[row] = f"its labels, {written[code][:40]!r}, are not a well-formed list of names"
    places = np.full(len(cells), len(items))  # the other cells get the empty list at the end
    places[rows] = codes
    return pc.if_else(is_list, nothing, cells), take(string_lists([*items, []]), places), causes


def _parse_list(cell: str) -> list[str] | None:
    """Return a list's items, or None if it is malformed or nested. NumPy writes a list with no commas."""
    if cell.startswith("<"):
        return re.findall(r"<([^<>]+)>", cell)
    if choices := _CHOICES.fullmatch(cell):
        cell = choices[1]
    if re.fullmatch(_POSTGRES_ARRAY, cell, re.DOTALL):
        items = re.findall(_POSTGRES_ITEM, cell, re.DOTALL)
        return [_unquote(item) if item[0] == '"' else item for item in items if item != "NULL"]
    if cell == "character(0)":
        return []
    inside = cell.removeprefix("set").removeprefix("c")[1:-1].strip()
    if inside.startswith(("'", '"', "np.str_(", "{", "[")):
        return list(map(_unquote, _QUOTED.findall(inside))) if _QUOTED_ITEMS.fullmatch(inside) else None
    if re.fullmatch(r"(?:[-\d\s.]|True|False)*+", inside):
        return [number.removesuffix(".") for number in inside.split()]
    return inside.split(",")


def _unquote(item: str) -> str:
    """Remove the quotes around a JSON or Python string, and resolve its escapes."""
    if "\\" in item:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return parse(item)
    return item[1:-1]

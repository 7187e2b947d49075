"""Makes each record's list of labels, from a list in the file, a delimited cell or columns of 0 and 1."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnb.io._arrow import as_arrow, distinct, flattened, lists, strings, take
from fastnb.io._cleaning import IF_MEANT, LONG_LABEL, MAX_LABEL_LENGTH, ONE_HOT, tidy_label, without
from fastnb.io._label_spellings import are_indicators, label_value
from fastnb.io._request import ITEM, Records, Request, listed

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


class LabelLists:
    """One for each source, because it keeps what it has guessed about the source's cells."""

    def __init__(self, request: Request, name: str) -> None:
        self._request, self._name = request, name
        self._delimiter = request.label_delimiter

    def __call__(self, records: Records) -> tuple[Records, Any]:
        """The good records, and their lists. No list has a blank or repeated label."""
        columns = [as_arrow(records.columns[column]) for column in self._request.label_columns]
        names, rows, codes, causes = self._ticked(columns) if columns[1:] else self._written(columns[0])
        tidy, places = np.unique(np.array(list(map(tidy_label, names)), object), return_inverse=True)
        codes, lengths = places[codes], np.array(list(map(len, tidy)), np.int64)
        causes |= dict.fromkeys(rows[lengths[codes] > MAX_LABEL_LENGTH].tolist(), LONG_LABEL)
        rows, codes = rows[lengths[codes] > 0], codes[lengths[codes] > 0]
        firsts = np.sort(np.unique(rows * len(tidy) + codes, return_index=True)[1])
        has_repeats = len(firsts) < len(rows) and not self._request.exact_labels
        if has_repeats and are_indicators(filter(None, tidy)):
            raise ValueError(f"{self._name}: {ONE_HOT} {IF_MEANT}")
        counts = np.bincount(rows[firsts], minlength=len(records.numbers))
        labels = lists(counts, take(strings(tidy.tolist()), codes[firsts]))
        if causes:
            labels = take(labels, np.delete(np.arange(len(labels)), list(causes)))
        return without(records, causes), labels

    def _ticked(self, columns: list[Any]) -> tuple[list[Any], np.ndarray, np.ndarray, dict[int, str]]:
        names, answers, causes = list(map(str, self._request.label_columns)), [], {}
        for name, column in zip(names, columns, strict=True):
            cells, codes = distinct(column)
            meanings = [_ANSWERS.get(label_value(tidy_label(cell).lower()), -1) for cell in cells]
            answers.append(np.array(meanings, np.int8)[codes])
            for row in np.flatnonzero(answers[-1] < 0).tolist():
                causes[row] = (
                    f"its {name!r} is {cells[codes[row]]!r:.40}, not 0 or 1, true or false, yes or no"
                )
        rows, codes = np.nonzero(np.stack(answers, axis=1) > 0)
        return names, rows, codes, causes

    def _written(self, cells: Any) -> tuple[list[Any], np.ndarray, np.ndarray, dict[int, str]]:
        cells, causes = unpack_lists(cells, self._request)
        if self._request.label_delimiter is None:
            self._detect_delimiter(cells)
        if self._delimiter == "#":  # the last of a run separates, so that c# stays whole
            split = pc.replace_substring_regex(cells, "#([^#])", ITEM + r"\1")
        else:
            split = pc.replace_substring(cells, self._delimiter, ITEM) if self._delimiter else cells
        counts, items = flattened(
            pc.split_pattern(pc.if_else(pc.starts_with(cells, ITEM), cells, split), ITEM)
        )
        names, codes = distinct(items)
        return names, np.repeat(np.arange(len(cells)), counts), codes, causes

    def _detect_delimiter(self, cells: Any) -> None:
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

    def _refuse_sharepoint(self, cells: Any) -> None:
        """Raise at a cell such as "a;#b", whose second label may be "b" or "#b"."""
        if len(unclear := cells.filter(pc.match_substring_regex(cells, _SHAREPOINT))):
            raise ValueError(
                f"{self._name}: the labels {unclear[0].as_py()!r:.60} may be separated by ';#', as in "
                "SharePoint, or by ';'. Name the one that separates labels with `label_delimiter`."
            )


def delimiters_in(cells: Any, choices: str) -> list[str]:
    """Return those of the choices that occur in a cell that is not a list already."""
    plain = cells.filter(pc.invert(pc.starts_with(cells, ITEM))).unique()
    return [mark for mark in choices if pc.any(pc.match_substring(plain, mark)).as_py()]


def unpack_lists(cells: Any, request: Request) -> tuple[Any, dict[int, str]]:
    """Turn cells that spell a list, such as ['a', 'b'] or <a><b>, into `listed` ones.

    Returns the cells, and what is wrong with the bad ones, by row.
    """
    cells, causes = pc.coalesce(cells, strings([""])[0]), {}
    if (pc.max(pc.binary_length(cells)).as_py() or 0) > MAX_CELL_BYTES:
        lengths, codes = distinct(pc.binary_length(cells))
        is_long = np.array(lengths)[codes] > MAX_CELL_BYTES
        causes = dict.fromkeys(np.flatnonzero(is_long).tolist(), LONG_CELL)
        cells = take(
            pa.concat_arrays([strings([""]).cast(cells.type), cells]), np.arange(1, len(cells) + 1) * ~is_long
        )
    has_tags = not (request.exact_labels or request.label_delimiter)
    patterns = [_BRACKETED, *[_TAGS] * has_tags]
    if not request.exact_labels:
        patterns.append(rf"^\s*({_POSTGRES_ARRAY}|{_R_VECTOR})\s*$")
    is_list = pc.match_substring_regex(cells, "(?s)" + "|".join(patterns))
    if request.label_delimiter == ";#":
        is_lookup = pc.match_substring_regex(cells, f"^{_SHAREPOINT_LOOKUP}(;#{_SHAREPOINT_LOOKUP})*$")
        cells = pc.if_else(is_lookup, pc.replace_substring_regex(cells, r"\d+;#([^;]*)", r"\1"), cells)
    if not pc.any(is_list).as_py():
        return cells, causes
    written, codes = distinct(cells.filter(is_list))
    items = [_parse_list(cell.strip()) for cell in written]
    if None in items:
        for row, code in zip(pc.indices_nonzero(is_list).to_pylist(), codes.tolist(), strict=True):
            if items[code] is None:
                causes[row] = f"its labels, {written[code][:40]!r}, are not a well-formed list of names"
    unpacked = take(strings([listed(own or ()) for own in items]), codes)
    return pc.replace_with_mask(cells, is_list, unpacked), causes


def _parse_list(cell: str) -> list[str] | None:
    """Return a list's items, or None if it is malformed or nested. NumPy writes a list with no commas."""
    if cell.startswith("<"):
        return re.findall(r"<([^<>]+)>", cell)
    if choices := _CHOICES.fullmatch(cell):
        cell = choices[1]
    if re.fullmatch(_POSTGRES_ARRAY, cell, re.DOTALL):
        items = re.findall(_POSTGRES_ITEM, cell, re.DOTALL)
        return [_unquoted(item) if item[0] == '"' else item for item in items if item != "NULL"]
    if cell == "character(0)":
        return []
    inside = cell.removeprefix("set").removeprefix("c")[1:-1].strip()
    if inside.startswith(("'", '"', "np.str_(", "{", "[")):
        return list(map(_unquoted, _QUOTED.findall(inside))) if _QUOTED_ITEMS.fullmatch(inside) else None
    if re.fullmatch(r"(?:[-\d\s.]|True|False)*+", inside):
        return [number.removesuffix(".") for number in inside.split()]
    return inside.split(",")


def _unquoted(item: str) -> str:
    if "\\" in item:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return parse(item)
    return item[1:-1]

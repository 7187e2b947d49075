"""Formats text as CSV cells that a spreadsheet shows as text and never runs."""

import json
import re

FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
# A signed number is no formula, and nor are signs with nothing to act on.
HARMLESS = re.compile(r" *(?:[-+](?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]+) *")
# A semicolon or a tab ends a cell in some spreadsheets, and a formula could follow it.
NEEDS_QUOTES = re.compile('[",;\t\r\n]')
NOT_PLAIN_LIST = re.compile(r"[,;]|^[\[({]")


def no_formula(text: str) -> str:
    """A cell that a spreadsheet will not run."""
    return "'" + text if FORMULA.match(text) and not HARMLESS.fullmatch(text) else text


def csv_cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def list_cell(items: list[str]) -> str:
    """A list as one cell of a table, which `multi_label` reads back. JSON keeps awkward labels whole."""
    cell = "|".join(items)
    is_awkward = cell.count("|") >= len(items) > 0 or NOT_PLAIN_LIST.search(cell) or no_formula(cell) != cell
    return json.dumps(items, ensure_ascii=False) if is_awkward else cell

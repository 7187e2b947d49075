"""Formats text as CSV cells that a spreadsheet shows as text and never runs."""

import json
import re

FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
# A signed number is no formula, and nor are signs with nothing to act on.
HARMLESS = re.compile(r" *(?:[-+](?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]+) *")
# A semicolon or a tab ends a cell in some spreadsheets, and a formula could follow it.
NEEDS_QUOTES = re.compile('[",;\t\r\n]')
NOT_PLAIN_LIST = re.compile(r"[,;]|^[\[({]")


def escape_formula(text: str) -> str:
    """Return the text, with an apostrophe before it if a spreadsheet would run it as a formula."""
    return "'" + text if FORMULA.match(text) and not HARMLESS.fullmatch(text) else text


def quote_csv_cell(text: str) -> str:
    """Return the text as a CSV cell, in quotes if it holds a quote, a separator or a line break."""
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def format_list_cell(items: list[str]) -> str:
    """Return a list as one cell that `multi_label` reads back: joined by |, or else as JSON."""
    cell = "|".join(items)
    is_awkward = (
        cell.count("|") >= len(items) > 0 or NOT_PLAIN_LIST.search(cell) or escape_formula(cell) != cell
    )
    return json.dumps(items, ensure_ascii=False) if is_awkward else cell

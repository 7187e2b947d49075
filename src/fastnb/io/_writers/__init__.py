"""Writes tables of predictions and reports. Code outside `fastnb.io` imports from here, not from within."""

from fastnb.io._writers.cells import escape_formula
from fastnb.io._writers.predictions import (
    FORMATS,
    SUFFIXES,
    ResultColumns,
    as_list,
    open_writer,
    result_format,
    unused_names,
)
from fastnb.io._writers.reports import Row, write_report

__all__ = [
    "FORMATS",
    "SUFFIXES",
    "ResultColumns",
    "Row",
    "as_list",
    "escape_formula",
    "open_writer",
    "result_format",
    "unused_names",
    "write_report",
]

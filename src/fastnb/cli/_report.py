"""Declares the flags of a report, and prints one, for `fastnb evaluate` and `fastnb validate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from fastnb._jobs.evaluate import ReportOptions
from fastnb._jobs.evaluate.presentation import CLASSES_SHOWN, Table, lay_out_report
from fastnb.cli._shared_flags import parse_local_path
from fastnb.cli._terminal import format_count, print_fields, print_json, print_message, print_table

CLASS_HELP = "Add this class's ROC AUC and average precision. May repeat: the classes then count as one."
PRECISION_HELP = "Find the threshold at which the answers, or those of --class, have this precision."
ERRORS_HELP = "Write the mistakes, surest first, to a .csv, .jsonl or .parquet file."
KEEP_HELP = "Copy this column to the --errors file. May repeat."
PLOT_HELP = "Draw the confusions, calibration and thresholds in a .png, .svg or .pdf file."

Classes = Annotated[list[str] | None, typer.Option("--class", metavar="NAME", help=CLASS_HELP)]
Precision = Annotated[float | None, typer.Option(metavar="P", help=PRECISION_HELP)]
Errors = Annotated[Path | None, typer.Option(metavar="FILE", parser=parse_local_path, help=ERRORS_HELP)]
Keep = Annotated[list[str] | None, typer.Option(metavar="COL", help=KEEP_HELP)]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", parser=parse_local_path, help=PLOT_HELP)]


def print_report(
    report: Mapping[str, Any],
    options: ReportOptions,
    as_json: bool,
    first_fields: Sequence[tuple[str, str]] = (),
) -> None:
    """Say where the mistakes went, and print the report as JSON or, after `first_fields`, as tables."""
    if "errors" in report:
        print_message(f"Wrote {format_count(report['errors'], 'mistake')} to {options.errors}.")
    if as_json:
        print_json(report)
        return
    if (n_classes := len(report["classes"])) > CLASSES_SHOWN:
        print_message(f"Showing the {CLASSES_SHOWN} largest of {n_classes:,} classes; --json has them all.")
    for number, section in enumerate(lay_out_report(report, first_fields)):
        if isinstance(section, Table):
            print_table(*section)
            continue
        if number:
            print()
        print_fields(section)

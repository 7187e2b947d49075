"""The `fastnb validate` command, which tells from one labelled file how good a model of it would be."""

from typing import Annotated

import typer

from fastnb._jobs.evaluate import ReportOptions
from fastnb._jobs.settings import ParsedFlags
from fastnb._jobs.training import TrainingRequest
from fastnb._jobs.validation import SplitOptions, run_validation
from fastnb.cli import _report as reports
from fastnb.cli import _shared_flags as shared
from fastnb.cli._observer import TerminalObserver
from fastnb.cli._training_flags import with_training_flags

FOLDS_HELP = "The number of folds. With --time, the newest 1/K of the records are tested."
GROUP_HELP = "Keep records with the same value in this column, such as a customer, in one fold."
TIME_HELP = "Test on the newest records by this column of dates or numbers, and train on the older ones."
ORDER_HELP = "With --time, how to read a date such as 01/02/2024: dmy or mdy."


@shared.with_input_flags()
@with_training_flags("as_label", "against", "against_text", "scheduler")
def validate(
    data: shared.Data,
    folds: Annotated[int, typer.Option(metavar="K", help=FOLDS_HELP)] = 5,
    group: Annotated[str | None, typer.Option(metavar="COL", help=GROUP_HELP)] = None,
    time: Annotated[str | None, typer.Option(metavar="COL", help=TIME_HELP)] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="ORDER", help=ORDER_HELP, show_default="detected")
    ] = None,
    as_json: shared.AsJson = False,
    classes: reports.Classes = None,
    precision: reports.Precision = None,
    errors: reports.Errors = None,
    keep: reports.Keep = None,
    plot: reports.Plot = None,
    overwrite: shared.Overwrite = False,
    *,
    inputs: shared.InputFlags,
    flags: ParsedFlags,
) -> None:
    """Cross-validate the model that train would make.

    Copies of a record stay in one fold, and no model is saved.
    """
    splitting = SplitOptions(folds, group, time, date_order)
    reporting = ReportOptions(classes, precision, errors, keep, plot, overwrite)
    request = TrainingRequest.from_options(data, inputs, flags)
    report, corpus = run_validation(request, splitting, reporting, TerminalObserver(request.settings))
    shared.report_skipped(corpus)
    reports.print_report(report, reporting, as_json, first_fields=[_describe_split(report["validation"])])


def _describe_split(split: ParsedFlags) -> tuple[str, str]:
    """Return the title and text of the line that says which records were tested."""
    if "time" in split:
        return "Tested on", f"{split['time']} from {split['tested_from']} on"
    return "Folds", f"{split['folds']}" + (f", by {split['group']}" if split["group"] else "")

"""The `fastnb filter` command, which keeps the records of a class."""

import io
import sys
from contextlib import nullcontext, redirect_stdout
from typing import Annotated, Any, BinaryIO, TextIO, cast

import typer

from fastnb._base.threads import check_n_jobs
from fastnb._jobs.filter import FilterJob, FilterSummary, choose_selection, run_filter
from fastnb._jobs.opening import open_model_input, read_model_for_files
from fastnb.cli import _shared_flags as shared
from fastnb.cli._cluster import Scheduler, open_client
from fastnb.cli._terminal import escape_controls, format_count, print_message, show_read_progress
from fastnb.io._outputs import STDOUT

OUTPUT_HELP = "Write to this file, or to a folder/ with a file for each input. Add .gz or .zst to compress."
MIN_PROBABILITY_HELP = (
    "Keep a record if the class's probability reaches P. 0 turns a stored threshold off, and keeps the "
    "records for which the class is the likeliest."
)
CLASS_HELP = (
    "Keep the records of this class. May repeat: the classes then count as one. "
    "By default, those of a stored threshold, or the --as label of a model trained with --against."
)


@shared.with_input_flags(**shared.NO_LABELS)
def filter(
    model: shared.ModelPath,
    data: shared.DataOrStdin = None,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="PATH", help=OUTPUT_HELP, show_default="stdout")
    ] = STDOUT,
    classes: Annotated[list[str] | None, typer.Option("--class", metavar="NAME", help=CLASS_HELP)] = None,
    min_probability: Annotated[float | None, typer.Option(metavar="P", help=MIN_PROBABILITY_HELP)] = None,
    top_fraction: Annotated[
        float | None, typer.Option(metavar="F", help="Keep the fraction F of records that score highest.")
    ] = None,
    min_log_odds: Annotated[
        float | None,
        typer.Option(
            metavar="X", help="Keep a record if the class's log-odds reach X, as evaluate may suggest."
        ),
    ] = None,
    rejected: Annotated[
        str | None, typer.Option(metavar="PATH", help="Write the other records here.")
    ] = None,
    split: Annotated[bool, typer.Option("--split", help="Write a subfolder for each class.")] = False,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Add each record's label and scores to it.")
    ] = False,
    overwrite: shared.Overwrite = False,
    *,
    inputs: shared.InputFlags,
    scheduler: Scheduler = None,
    n_jobs: shared.Jobs = None,
) -> None:
    """Copy the records of a class, in their own format.

    If the model has a threshold, it applies unless a flag sets another.
    """
    check_n_jobs(n_jobs)
    data = data or ["-"]
    classifier, saved = read_model_for_files(model, scheduler=scheduler)
    limits = min_probability, min_log_odds, top_fraction
    selection = choose_selection(classifier, saved.card, classes, *limits, split)
    outputs = tuple(
        STDOUT if path == "/dev/stdout" else path for path in (output, rejected) if path is not None
    )
    job = FilterJob(outputs, selection, annotate, split)
    corpus = open_model_input(classifier, saved.training_input, inputs, data).with_raw_records()
    on_terminal = STDOUT in outputs and sys.stdout.isatty()
    notes: list[str] = []
    with (
        open_client(scheduler) as client,
        show_read_progress("Filtering", corpus, not (on_terminal or client)),
        redirect_stdout(_EscapingStdout(sys.stdout)) if on_terminal else nullcontext(),
    ):
        summary = run_filter(job, classifier, model, corpus, n_jobs, client, overwrite, notes.append)
    shared.report_skipped(corpus)
    for note in notes:
        print_message(note)
    _report_kept_records(summary)


def _report_kept_records(summary: FilterSummary) -> None:
    """Tell the user how many records and bytes the filter kept, and the threshold that it found."""
    if summary.min_log_odds is not None:
        print_message(f"Threshold: --min-log-odds {summary.min_log_odds!r}")
    share = summary.records_kept / max(summary.records_read, 1)
    print_message(
        f"Kept {summary.records_kept:,} of {format_count(summary.records_read, 'record')} ({share:.1%}), "
        f"{summary.bytes_kept:,} of {format_count(summary.bytes_read, 'byte')}."
    )


class _EscapingStdout(io.StringIO):
    """Stands in for stdout, and prints records with their control characters escaped."""

    def __init__(self, stdout: TextIO) -> None:
        self._stdout = stdout

    @property
    def buffer(self) -> BinaryIO:
        """Return this object, which also serves as the binary stream of stdout."""
        return cast(BinaryIO, self)

    def write(self, block: Any) -> int:
        """Print a block of bytes as text, with control characters escaped, and return its length."""
        lines = block.decode(errors="replace").replace("\r\n", "\n").split("\n")
        shown = "\n".join("\t".join(map(escape_controls, line.split("\t"))) for line in lines)
        print(shown, end="", file=self._stdout, flush=True)
        return len(block)

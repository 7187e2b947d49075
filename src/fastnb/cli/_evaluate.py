"""The `fastnb evaluate` command, which measures a model on labelled documents."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from fastnb._base.threads import check_n_jobs
from fastnb._jobs.evaluate import ReportOptions
from fastnb._jobs.evaluate.comparison import BETTER
from fastnb._jobs.evaluate.files import EvaluationInput, FileModel, evaluate_model_file
from fastnb._jobs.opening import open_model_input
from fastnb._models.capabilities import reads_table
from fastnb.cli import _report as reports
from fastnb.cli import _shared_flags as shared
from fastnb.cli._terminal import print_message, show_read_progress
from fastnb.io import Corpus

NOT_BETTER_STATUS = 3
BASELINE_HELP = (
    "Test whether the model is better than this one, on the same records. "
    f"The exit status is 0 if it is, and {NOT_BETTER_STATUS} if it is worse or not distinguishable."
)
SAVE_HELP = (
    "Write the model here, or in place, with the threshold that reaches --precision on these documents "
    "with 90% confidence. predict and filter then apply it."
)


@shared.with_input_flags()
def evaluate(
    model: shared.ModelPath,
    data: shared.Data,
    as_json: shared.AsJson = False,
    classes: reports.Classes = None,
    precision: reports.Precision = None,
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL", parser=shared.parse_local_path, help=SAVE_HELP)
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="MODEL", parser=shared.parse_local_path, help=BASELINE_HELP)
    ] = None,
    errors: reports.Errors = None,
    keep: reports.Keep = None,
    plot: reports.Plot = None,
    overwrite: shared.Overwrite = False,
    *,
    inputs: shared.InputFlags,
    n_jobs: shared.Jobs = None,
) -> None:
    """Measure a model on labelled documents that it has not learnt."""
    check_n_jobs(n_jobs)
    options = ReportOptions(classes, precision, errors, keep, plot, overwrite, save is not None)

    def open_labelled(own: FileModel) -> Corpus:
        flags = inputs.adapt_to_model(own.model.is_multi_label)
        return open_model_input(own.model, own.saved.training_input, flags, data, keep)

    def open_unlabelled(old: FileModel, sources: list[str]) -> Corpus:
        flags = inputs._replace(label=None, multi_label=False, label_delimiter=None)
        flags = flags._replace(text=None) if reads_table(old.model) else flags._replace(missing=None)
        return open_model_input(old.model, old.saved.training_input, flags, sources)

    reading = EvaluationInput(open_labelled, open_unlabelled, _watch_reading)
    # The files come first, because printing may end at a closed pipe.
    report, _ = evaluate_model_file(model, reading, options, n_jobs, baseline, save)
    if save is not None:
        print_message(f"Wrote {save}, with a threshold for a precision of {precision:g}.")
    reports.print_report(report, options, as_json)
    if baseline is not None and report["baseline"]["verdict"] != BETTER:
        raise typer.Exit(NOT_BETTER_STATUS)


@contextmanager
def _watch_reading(corpus: Corpus) -> Iterator[None]:
    """Show the progress of reading the corpus, and then say which records were skipped."""
    with show_read_progress("Evaluating", corpus):
        yield
    shared.report_skipped(corpus)

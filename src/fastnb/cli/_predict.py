"""The `fastnb predict` command, which writes a label for each document."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fastnb._base.option_rules import check_options
from fastnb._base.threads import check_n_jobs
from fastnb._cluster.shards import file_shards
from fastnb._jobs.class_scores import class_indices, describe_abstentions
from fastnb._jobs.mapping import STDOUT, run_in_parts, run_job
from fastnb._jobs.opening import open_model_input, read_model_for_files
from fastnb._jobs.predict import PredictJob, Results, names_result_format
from fastnb.cli import _shared_flags as shared
from fastnb.cli._cluster import Scheduler, open_client
from fastnb.cli._terminal import escape_controls, format_count, print_message, show_read_progress
from fastnb.io._urls import without_secrets
from fastnb.io._writers import result_format

OUTPUT_HELP = "Write to this .csv, .jsonl or .parquet file, or to a folder/. Add .gz or .zst to compress."


@shared.with_input_flags(**shared.NO_LABELS)
def predict(
    context: typer.Context,
    model: shared.ModelPath,
    data: shared.DataOrStdin = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="PATH", help=OUTPUT_HELP, show_default="stdout")
    ] = None,
    output_format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Write csv, jsonl or parquet.", show_default="by file name"),
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Copy this column to the output. May repeat.")
    ] = None,
    top_k: Annotated[
        int,
        typer.Option(
            min=1, metavar="K", help="Give the K likeliest labels. A stored threshold still applies."
        ),
    ] = 1,
    min_probability: Annotated[
        float | None,
        typer.Option(
            metavar="P",
            help="Leave a label empty if its probability is below P. 0 turns a stored threshold off.",
            show_default="the model's threshold, if it has one",
        ),
    ] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option(
            "--class", metavar="NAME", help="Add this class's probability and log-odds. May repeat."
        ),
    ] = None,
    known_share: Annotated[
        bool,
        typer.Option("--known-share", help="Add the fraction of each text's terms that the model knows."),
    ] = False,
    raw: Annotated[
        bool, typer.Option("--raw", help="Do not escape CSV cells that look like formulas.")
    ] = False,
    overwrite: shared.Overwrite = False,
    *,
    inputs: shared.InputFlags,
    scheduler: Scheduler = None,
    n_jobs: shared.Jobs = None,
) -> None:
    """Write a label and a probability for each record.

    If the model has a threshold, the records that it is unsure of get an empty label.
    """
    check_n_jobs(n_jobs)
    if min_probability is not None and not 0 <= min_probability <= 1:
        raise ValueError(f"--min-probability must be from 0 to 1, such as 0.9, not {min_probability}.")
    data = data or ["-"]
    output = STDOUT if output in (None, "/dev/stdout") else str(output)
    format = result_format(Path(without_secrets(output)), output_format)
    check_options({"scheduler": scheduler, "output": output != STDOUT})
    on_terminal = output == STDOUT and sys.stdout.isatty()
    if on_terminal and format == "parquet":
        raise ValueError("Parquet cannot be shown on a terminal. Name a file with -o.")
    classifier, saved = read_model_for_files(model, known_share=known_share, scheduler=scheduler)
    corpus = open_model_input(classifier, saved.training_input, inputs, data, keep)
    chosen = class_indices(classifier, classes)
    # Unless one is named, each shard in a folder on one machine has its input's format.
    is_named = output_format or scheduler or names_result_format(output)
    has_top_k = getattr(context.get_parameter_source("top_k"), "name", None) == "COMMANDLINE"
    results = Results(
        format if is_named else None, top_k if has_top_k else None, min_probability, raw, chosen, known_share
    ).with_stored_threshold(saved.card)
    job = PredictJob((output,), results, escape_controls if on_terminal else None)
    if scheduler is not None:
        shards = file_shards(corpus)
        with open_client(scheduler) as client:
            outcome = run_in_parts(job, classifier, model, corpus, n_jobs, client, shards, overwrite)
        shared.report_skipped(corpus)
        reused = f", {outcome.n_reused:,} from an earlier run" if outcome.n_reused else ""
        rows, parts = format_count(outcome.counts["rows"], "row"), format_count(len(outcome.paths), "part")
        print_message(f"{output} has {rows} in {parts}{reused}.")
        counts = outcome.counts
    else:
        with show_read_progress("Predicting", corpus, wanted=not on_terminal):
            counts = run_job(
                job, classifier, model, corpus, n_jobs, bare_is_folder=False, overwrite=overwrite
            )
        shared.report_skipped(corpus)
    if results.threshold is not None:
        print_message(describe_abstentions(results.threshold, counts["unlabelled"], counts["rows"]))

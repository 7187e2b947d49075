"""The `fastnb evaluate` command, which measures a model on labelled documents."""

import math
import shlex
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from fastnb._base.option_rules import check_options
from fastnb._base.threads import check_n_jobs
from fastnb._jobs.class_scores import class_indices
from fastnb._jobs.evaluate import EvaluationExtras, evaluate_corpus, exclude_delimiters_in_classes
from fastnb._jobs.evaluate.metrics import RANKS
from fastnb._jobs.evaluate.mistakes import open_mistakes_table
from fastnb._jobs.evaluate.ranking import Ranking, Threshold
from fastnb.cli import _shared_flags as shared
from fastnb.cli._model_input import open_model_input, read_model_for_files
from fastnb.cli._plot import check_plot, plot_evaluation
from fastnb.cli._terminal import (
    format_count,
    json_number,
    print_fields,
    print_json,
    print_message,
    print_table,
    show_read_progress,
)
from fastnb.io._outputs import STDOUT, input_paths, result_files
from fastnb.io._writers import result_format

CLASS_HELP = "Measure how well this class is ranked. May repeat: the classes then count as one."
PRECISION_HELP = "Find the threshold for filter that gives the class this precision."
ERRORS_HELP = "Write the mistakes, surest first: .csv, .jsonl or .parquet."
KEEP_HELP = "Copy this column into the mistakes. May repeat."
PLOT_HELP = "Draw the confusions, calibration and thresholds: .png, .svg or .pdf."
CLASSES_SHOWN = 200
# A report holds only the measures that apply to its kind of model.
MEASURES = (
    *("Accuracy", "Micro F1", "Macro F1", "Log loss", "Calibration error"),
    *("Micro precision", "Micro recall", "Exact match", *(f"Precision at {k}" for k in RANKS)),
)


@shared.with_input_flags()
def evaluate(
    model: shared.ModelPath,
    data: shared.Data,
    as_json: shared.AsJson = False,
    classes: Annotated[list[str] | None, typer.Option("--class", metavar="NAME", help=CLASS_HELP)] = None,
    precision: Annotated[float | None, typer.Option(metavar="P", help=PRECISION_HELP)] = None,
    errors: Annotated[
        Path | None, typer.Option(metavar="FILE", parser=shared.parse_local_path, help=ERRORS_HELP)
    ] = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="COL", help=KEEP_HELP)] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", parser=shared.parse_local_path, help=PLOT_HELP)
    ] = None,
    overwrite: shared.Overwrite = False,
    *,
    inputs: shared.InputFlags,
    n_jobs: shared.Jobs = None,
) -> None:
    """Measure a model on labelled documents."""
    check_n_jobs(n_jobs)
    if precision is not None and not 0 < precision <= 1:
        raise ValueError(f"--precision must be above 0 and at most 1, such as 0.95, not {precision}.")
    check_options({"precision": precision, "class": classes, "keep": keep, "errors": errors})
    outputs = [str(path) for path in (errors, plot) if path is not None]
    if STDOUT in outputs:
        raise ValueError("This output cannot go to stdout. Name a file.")
    errors_format = result_format(errors, None)
    if plot is not None:
        check_plot(plot)
    classifier, saved = read_model_for_files(model)
    chosen = class_indices(classifier, classes)
    names = [str(label) for label in classifier.classes[list(chosen)].tolist()]
    check_options({"multi_label_plot": classifier.is_multi_label and plot, "class": classes})
    inputs = inputs.adapt_to_model(classifier.is_multi_label)
    corpus = open_model_input(classifier, saved.training_input, inputs, data, keep)
    if classifier.is_multi_label:
        corpus = exclude_delimiters_in_classes(corpus, classifier.classes.tolist())
    # The files come first, because printing may end at a closed pipe.
    with (
        result_files(outputs, [model, *input_paths(corpus)], overwrite, command="evaluate") as open_output,
        ExitStack() as stack,
    ):
        mistakes = None if errors is None else stack.enter_context(open_mistakes_table(keep or []))
        decisions = EvaluationExtras(
            chosen, of_best=Ranking() if plot and not chosen else None, mistakes=mistakes
        )
        with show_read_progress("Evaluating", corpus):
            evaluation = evaluate_corpus(classifier, corpus, decisions, n_jobs)
        shared.report_skipped(corpus)
        report: dict[str, Any] = evaluation.report() | {"skipped": corpus.skipped}
        if chosen:
            report["ranking"] = _ranking_report(decisions.of_chosen, names, precision)
        if mistakes:
            mistakes.write(open_output(str(errors)), errors_format, evaluation.labels)
            report["errors"] = mistakes.count
        if plot is not None:
            plot_evaluation(
                evaluation, decisions.of_best or decisions.of_chosen, report, open_output(str(plot))
            )
    if unseen := report["unseen_labels"]:
        print_message(
            f"Warning: the model never saw {format_count(len(unseen), 'label')}, such as {unseen[0]!r:.60}. "
            "Those documents count as errors."
        )
    if mistakes:
        print_message(f"Wrote {format_count(mistakes.count, 'mistake')} to {errors}.")
    if as_json:
        print_json(report)
    else:
        _print_report(report)


def _ranking_report(ranking: Ranking, names: list[str], precision: float | None) -> dict[str, object]:
    """Return the ROC AUC and average precision of the named classes, and a threshold for `precision`."""
    if ranking.n_wanted in (0, ranking.n_documents):
        which, listed = "Every" if ranking.n_wanted else "No", " or ".join(map(repr, names))
        raise ValueError(
            f"{which} document has the label {listed:.100}. --class needs documents both with and without it."
        )
    report: dict[str, object] = {"classes": names, "documents": ranking.n_wanted}
    report["roc_auc"], report["roc_auc_max_error"] = ranking.roc_auc()
    report["average_precision"], report["average_precision_max_error"] = ranking.average_precision()
    if precision is not None:
        threshold = ranking.threshold(precision)
        report["wanted_precision"], report["best_precision"] = precision, ranking.best_precision()
        report["threshold"] = threshold and _threshold_report(threshold, names)
    return report


def _threshold_report(threshold: Threshold, names: list[str]) -> dict[str, object]:
    """Return a threshold's fields for JSON, with the `fastnb filter` flags that apply it."""
    flags = [part for name in names for part in ("--class", name)]
    if threshold.min_probability is None:
        flags += ["--min-log-odds", repr(threshold.min_log_odds)]
    else:
        flags += ["--min-probability", repr(threshold.min_probability)]
    return threshold._asdict() | {"min_log_odds": json_number(threshold.min_log_odds), "filter_flags": flags}


def _print_report(report: dict[str, Any]) -> None:
    """Print an evaluation's overall measures, and its tables of classes, confusions and coverage."""
    keys = {title: title.lower().replace(" ", "_") for title in MEASURES}
    measures = [(title, f"{report[key]:.4f}") for title, key in keys.items() if key in report]
    print_fields([("Documents", f"{report['documents']:,}"), *measures])
    classes = list(report["classes"].items())
    if len(classes) > CLASSES_SHOWN:
        print_message(
            f"Showing the {CLASSES_SHOWN} largest of {len(classes):,} classes; --json has them all."
        )
        classes = sorted(classes, key=lambda item: -item[1]["documents"])[:CLASSES_SHOWN]
    print_table(
        ["Class"],
        ["Precision", "Recall", "F1", "Documents"],
        (
            [label, *(f"{row[name]:.3f}" for name in ("precision", "recall", "f1")), f"{row['documents']:,}"]
            for label, row in classes
        ),
    )
    if report.get("confusions"):
        print_table(
            ["True label", "Mistaken for"],
            ["Documents" if report["confusions_exact"] else "Documents, at least"],
            ([row["label"], row["predicted"], f"{row['documents']:,}"] for row in report["confusions"]),
        )
    if "coverage" in report:
        print_table(
            [],
            ["Min probability", "Coverage", "Accuracy", "Documents"],
            (
                [
                    f"{row['min_probability']:g}",
                    f"{row['coverage']:.3f}",
                    f"{row['accuracy']:.3f}",
                    f"{row['documents']:,}",
                ]
                for row in report["coverage"]
                if row["documents"]
            ),
        )
    if "ranking" in report:
        print()
        print_fields(_ranking_fields(report["ranking"]))


def _ranking_fields(ranking: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield a (title, text) pair for each line that is printed about the ranking of a class."""
    yield "Class", f"{' or '.join(ranking['classes'])} ({format_count(ranking['documents'], 'document')})"
    for title, key in (("ROC AUC", "roc_auc"), ("Average precision", "average_precision")):
        error = ranking[f"{key}_max_error"]
        yield title, f"{ranking[key]:.4f}" + (f", to within {error:.4f}" if error >= 0.00005 else "")
    if threshold := ranking.get("threshold"):
        yield "For filter", shlex.join(threshold["filter_flags"])
        scores = f"precision {threshold['precision']:.4f} and recall {threshold['recall']:.4f}"
        yield "That keeps", f"{format_count(threshold['documents'], 'document')}, with {scores}"
    elif "threshold" in ranking:
        best = math.floor(ranking["best_precision"] * 1e4) / 1e4  # so that asking for it succeeds
        yield (
            "For filter",
            f"No threshold reaches a precision of {ranking['wanted_precision']}. The best is {best}.",
        )

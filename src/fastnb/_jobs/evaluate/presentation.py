"""Lays out a report as fields and tables of text, for the terminal, `repr` and notebooks alike."""

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fastnb._base.wording import format_count
from fastnb._jobs.evaluate.comparison import BETTER, NOT_DISTINGUISHABLE, WORSE
from fastnb._jobs.evaluate.metrics import RANKS

CLASSES_SHOWN = 200
# A report holds only the measures that apply to its kind of model.
MEASURES = (
    *("Accuracy", "Micro F1", "Macro F1", "Log loss", "Calibration error"),
    *("Micro precision", "Micro recall", "Exact match", *(f"Precision at {k}" for k in RANKS)),
)
VERDICTS = {
    BETTER: "The model is better than the baseline",
    WORSE: "The model is worse than the baseline",
    NOT_DISTINGUISHABLE: "The model is not distinguishable from the baseline on these documents",
}

Fields = list[tuple[str, str]]  # a title and a text for each line


class Table(NamedTuple):
    """A table whose columns headed `names` hold words, and those after them numbers."""

    names: list[str]
    numbers: list[str]
    rows: list[list[str]]


def lay_out_report(
    report: Mapping[str, Any], first_fields: Sequence[tuple[str, str]] = ()
) -> Iterator[Fields | Table]:
    """Yield the sections of a report in the order in which they are shown."""
    yield [*first_fields, *_list_measures(report)]
    yield from _list_tables(report)
    if "ranking" in report:
        yield list(_describe_ranking(report["ranking"]))
    if "stored_threshold" in report:
        yield list(_describe_stored_threshold(report["stored_threshold"]))
    if "threshold" in report:
        yield list(_describe_new_threshold(report))
    if "baseline" in report:
        yield list(_describe_comparison(report["baseline"]))


def _list_measures(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the number of documents and the overall measures."""
    yield "Documents", f"{report['documents']:,}"
    for title in MEASURES:
        if (key := title.lower().replace(" ", "_")) in report:
            yield title, f"{report[key]:.4f}"
        if interval := report.get(f"{key}_interval"):
            yield "95% interval", "{:.4f} to {:.4f}".format(*interval)


def _list_tables(report: Mapping[str, Any]) -> Iterator[Table]:
    """Yield the tables of classes, confusions and coverage."""
    classes, title = list(report["classes"].items()), "Class"
    if len(classes) > CLASSES_SHOWN:
        title = f"Class (the {CLASSES_SHOWN} largest of {len(classes):,})"
        classes = sorted(classes, key=lambda item: -item[1]["documents"])[:CLASSES_SHOWN]
    yield Table(
        [title],
        ["Precision", "Recall", "F1", "Documents"],
        [
            [
                str(label),
                *(f"{row[key]:.3f}" for key in ("precision", "recall", "f1")),
                f"{row['documents']:,}",
            ]
            for label, row in classes
        ],
    )
    if confusions := report.get("confusions"):
        yield Table(
            ["True label", "Mistaken for"],
            ["Documents" if report["confusions_exact"] else "Documents, at least"],
            [[str(row["label"]), str(row["predicted"]), f"{row['documents']:,}"] for row in confusions],
        )
    if "coverage" in report:
        yield Table(
            [],
            ["Min probability", "Coverage", "Accuracy", "Documents"],
            [
                [
                    f"{row['min_probability']:g}",
                    f"{row['coverage']:.3f}",
                    f"{row['accuracy']:.3f}",
                    f"{row['documents']:,}",
                ]
                for row in report["coverage"]
                if row["documents"]
            ],
        )


def _describe_ranking(ranking: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the lines about the ranking of a class."""
    yield "Class", f"{_join_classes(ranking)} ({format_count(ranking['documents'], 'document')})"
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


def _describe_stored_threshold(stored: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the lines about how the model's own threshold did."""
    yield "Stored threshold", _describe_rule(stored)
    share = f"{format_count(stored['documents'], 'document')} ({stored['coverage']:.1%})"
    if stored["answers"]:
        share += ", with precision {:.4f} (95% interval {:.4f} to {:.4f})".format(
            stored["precision"], *stored["precision_interval"]
        )
    yield "It keeps" if stored["classes"] else "It answers", share
    if stored["outdated_by"]:
        yield "Outdated because", stored["outdated_by"]


def _describe_new_threshold(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the lines about the threshold that was chosen on these documents."""
    if (new := report["threshold"]) is None:
        yield "New threshold", report["no_threshold_reason"]
        return
    yield "New threshold", f"{_describe_rule(new)} with {new['confidence']:.0%} confidence"
    documents = format_count(new["distinct_documents"], "different document")
    yield (
        "It gives",
        f"{format_count(new['answers'], 'answer')} to {documents}, with precision {new['precision']:.4f}",
    )


def _describe_rule(threshold: Mapping[str, Any]) -> str:
    """Return a threshold's level and purpose in words."""
    level = f"probability {threshold['min_probability']:.4f} (log-odds {threshold['min_log_odds']:.4g})"
    classes = f" for {_join_classes(threshold)}" if threshold["classes"] else ""
    return f"{level}{classes}, to reach a precision of {threshold['wanted_precision']:g}"


def _describe_comparison(result: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the lines about the paired test, with the verdict last."""
    measure = "accuracy" if result["measure"] == "accuracy" else "micro-F1"
    documents = format_count(result["documents"], "document")
    if result["copies"]:
        documents += f", without {format_count(result['copies'], 'copy', 'copies')}"
    yield (
        "Baseline",
        f"{measure} {result['baseline_score']:.4f}, against {result['score']:.4f}, on {documents}",
    )
    if result["copies"]:
        yield "With copies", f"the difference is {100 * result['difference_with_copies']:+.2f} points"
    if result["measure"] == "accuracy":
        yield (
            "Disagreements",
            f"{result['wins']:,} that only the model got right, {result['losses']:,} only the baseline",
        )
    yield "Paired test", f"p = {result['p_value']:.2g} ({result['test']})"
    low, high = (f"{100 * end:+.2f}" for end in result["difference_interval"])
    difference = f"{100 * result['difference']:+.2f} points of {measure} (95% interval {low} to {high})"
    yield "Verdict", f"{VERDICTS[result['verdict']]}: {difference}."


def _join_classes(section: Mapping[str, Any]) -> str:
    return " or ".join(map(str, section["classes"]))

"""Draws a confusion matrix, a reliability diagram, and what each threshold would give."""

import io
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from fastnb._base.wording import escape_controls, format_count
from fastnb._jobs.evaluate.metrics import CALIBRATION_BINS, Evaluation, Reliability, Tallies
from fastnb._jobs.evaluate.ranking import Ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
CLASSES_DRAWN = 30
LABEL_LENGTH = 36
AXIS_LIMITS = (-0.03, 1.03)
MARKED_THRESHOLDS = {0.5: "o", 0.7: "s", 0.9: "^", 0.99: "D"}
PERCENT = "{x:.0%}"


def check_plot(path: Path) -> None:
    """Raise an error unless the path has a supported image suffix and matplotlib is installed."""
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"The name of the plot must end in one of {', '.join(SUFFIXES)}, not {path.name!r}.")
    if find_spec("matplotlib") is None:
        raise ImportError("`plot` needs matplotlib: install fastnb with the 'plot' extra.")


def plot_evaluation(evaluation: Tallies, ranking: Ranking, report: dict[str, Any], file: IO[bytes]) -> None:
    """Draw an evaluation's charts, and write the image to `file`.

    `ranking` ranks the chosen classes if the report has any, and otherwise the correct predictions.
    """
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    format, picture = Path(file.name).suffix[1:].lower(), io.BytesIO()
    # Labels are text, whatever dollar signs they hold. In an SVG the viewer's fonts draw them.
    settings = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
    with rc_context(settings), warnings.catch_warnings(record=True) as caught:
        figure = Figure(figsize=(1, 1))  # axes are placed in inches, and saving widens it to hold them all
        axes = (
            _draw_confusions_and_reliability(figure, evaluation, report)
            if isinstance(evaluation, Evaluation)
            else figure.add_axes((0, 0, 5, 4))
        )
        if "ranking" in report:
            _draw_precision_recall(axes, ranking, report["ranking"])
        else:
            _draw_coverage(axes, ranking, report["coverage"])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
        axes.legend(loc="best")
        figure.savefig(picture, format=format, dpi=130, bbox_inches="tight")
    file.write(picture.getvalue())
    if format != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        warnings.warn(
            "the plot's font lacks some characters of the labels. An .svg plot can show them.", stacklevel=2
        )


def _draw_confusions_and_reliability(
    figure: "Figure", evaluation: Evaluation, report: dict[str, Any]
) -> "Axes":
    """Draw the confusion matrix and the reliability diagram, and return empty axes for a curve."""
    labels, counts = evaluation.matrix(CLASSES_DRAWN)
    title = f"Accuracy {report['accuracy']:.1%} on {format_count(report['documents'], 'document')}"
    if len(report["classes"]) > CLASSES_DRAWN:
        kind = "most confused" if report["confusions"] else "largest"
        title += f"\nThe {len(labels) - 1} {kind} of {len(report['classes']):,} classes"
    side = max(len(labels) * max(0.36, 0.085 * len(str(counts.max()))), 3.5)
    panel = figure.add_axes
    _draw_confusions(panel((0, 0, side, side)), panel((side + 0.2, 0, 0.2, side)), labels, counts, title)
    is_stacked = side >= 6  # beside a small matrix, the other two stand in a row
    left, height = side + 2.1, (side - 1) / 2 if is_stacked else side
    width = max(height * 1.2, 4.5) if is_stacked else height
    _draw_reliability(
        panel((left, side - 0.72 * height, width, 0.72 * height)),
        panel((left, side - height, width, 0.23 * height)),
        evaluation.reliability,
    )
    return panel((left if is_stacked else left + width + 1.1, 0, width, height))


def _draw_confusions(axes: "Axes", scale: "Axes", labels: list[str], counts: np.ndarray, title: str) -> None:
    """Draw the confusion matrix on `axes`, and its colour bar on `scale`.

    Cells are coloured by their share of the row, so that small classes show as well as large ones.
    """
    from matplotlib.colors import PowerNorm

    names = [_abbreviate_label(escape_controls(label)) for label in labels]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.set(title=title, xlabel="Predicted label", ylabel="True label")
    image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1))  # confusions are small shares
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.35 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=8)
    axes.figure.colorbar(image, scale, label="Share of the true label", format=PERCENT)


def _draw_reliability(axes: "Axes", histogram: "Axes", reliability: Reliability) -> None:
    """Draw the reliability diagram, and a histogram of how many documents each point rests on."""
    axes.set(title=f"Calibration error {reliability.error():.3f}", ylabel="Accuracy")
    axes.set(xlim=AXIS_LIMITS, ylim=AXIS_LIMITS, xticklabels=[])
    axes.plot((0, 1), (0, 1), "--", color="grey", label="Perfect calibration")
    axes.plot(*reliability.curve(), "o-", label="This model")
    axes.yaxis.set_major_formatter(PERCENT)
    axes.legend(loc="best", frameon=False)

    edges = np.linspace(0, 1, CALIBRATION_BINS + 1)
    histogram.bar(edges[:-1], reliability.documents, np.diff(edges), align="edge", edgecolor="white")
    histogram.set(xlim=AXIS_LIMITS, xlabel="Probability of the predicted label", ylabel="Documents")
    histogram.locator_params(axis="y", integer=True, nbins=3)
    histogram.xaxis.set_major_formatter(PERCENT)
    histogram.yaxis.set_major_formatter("{x:,.0f}")


def _draw_coverage(axes: "Axes", ranking: Ranking, coverage: list[dict[str, float]]) -> None:
    """Draw accuracy against the share of documents that a probability threshold keeps."""
    curve = ranking.curve()
    axes.set(title="Accuracy of the surest answers", xlabel="Coverage", ylabel="Accuracy", xlim=AXIS_LIMITS)
    # The accuracy of the first few documents is mostly chance, and would set the scale.
    shown = curve.kept >= ranking.n_documents / 100
    axes.plot(curve.kept[shown] / ranking.n_documents, curve.precision[shown])
    for row in coverage:
        if row["documents"] and (marker := MARKED_THRESHOLDS.get(row["min_probability"])):
            axes.plot(
                row["coverage"], row["accuracy"], marker, label=f"Probability from {row['min_probability']}"
            )
    axes.plot(1, curve.precision[-1], "x", color="black", label="Every document")


def _draw_precision_recall(axes: "Axes", ranking: Ranking, report: dict[str, Any]) -> None:
    """Draw the precision-recall curve of the chosen classes, and mark the threshold if any."""
    curve, name = ranking.curve(), _abbreviate_label(escape_controls(" or ".join(report["classes"])))
    axes.set(title=f"{name}\nAverage precision {report['average_precision']:.3f}")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=AXIS_LIMITS, ylim=AXIS_LIMITS)
    axes.step(np.append(0, curve.recall), np.append(curve.precision[0], curve.precision), label="This model")
    axes.axhline(curve.precision[-1], linestyle="--", color="grey", label="Chance")
    if threshold := report.get("threshold"):
        axes.plot(
            threshold["recall"], threshold["precision"], "o", label=" ".join(threshold["filter_flags"][-2:])
        )


def _abbreviate_label(name: str) -> str:
    """Shorten a long label by replacing its middle with an ellipsis."""
    half = LABEL_LENGTH // 2
    return name if len(name) <= LABEL_LENGTH else f"{name[: half - 1]}…{name[-half:]}"

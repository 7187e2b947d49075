"""Reports on thresholds: the one that a model has stored, and those that would reach a precision."""

import numpy as np

from fastnb._base.wording import json_number
from fastnb._jobs.evaluate.ranking import Ranking, Threshold
from fastnb._scoring.intervals import estimate_share
from fastnb._scoring.precision_threshold import (
    CONFIDENCE,
    PrecisionThreshold,
    list_answers,
    mark_classes,
)


class StoredThresholdTally:
    """Counts the answers that a model's stored threshold lets through, and those that are right."""

    def __init__(self) -> None:
        self._n_documents = self._n_answered = self._n_answers = self._n_right = 0
        self._threshold: PrecisionThreshold | None = None

    def add(
        self, threshold: PrecisionThreshold, classes: np.ndarray, scores: np.ndarray, truth: np.ndarray
    ) -> None:
        """Count documents, given their scores and truth as `list_answers` takes them."""
        log_odds, is_right = list_answers(scores, truth, mark_classes(classes, threshold.classes))
        passes = log_odds >= threshold.log_odds
        self._threshold = threshold
        self._n_documents += len(scores)
        self._n_answered += int(passes.reshape(len(scores), len(passes) // len(scores)).any(axis=1).sum())
        self._n_answers += int(passes.sum())
        self._n_right += int((passes & is_right).sum())

    def report(self, distinct_share: float) -> dict[str, object] | None:
        """Return the share of documents answered and the answers' precision, or None with no threshold.

        `distinct_share` is the share of the documents that are no copies, which alone narrow the interval.
        """
        if self._threshold is None:
            return None
        n_answers = self._n_answers
        precision = (
            estimate_share(self._n_right / n_answers, n_answers * distinct_share) if n_answers else None
        )
        return _describe_rule(self._threshold) | {
            "documents": self._n_answered,
            "coverage": self._n_answered / self._n_documents,
            "answers": n_answers,
            "precision": precision and precision.value,
            "precision_interval": precision and [precision.low, precision.high],
            "outdated_by": self._threshold.outdated_by,
        }


def report_new_threshold(threshold: PrecisionThreshold) -> dict[str, object]:
    """Return the fields of a threshold that was chosen on the evaluated documents. Copies count once."""
    return _describe_rule(threshold) | {
        "confidence": CONFIDENCE,
        "distinct_documents": threshold.n_documents,
        "answers": threshold.n_answers,
        "precision": threshold.n_right / threshold.n_answers,
    }


def report_ranking(ranking: Ranking, names: list[str], precision: float | None) -> dict[str, object]:
    """Return the ROC AUC and average precision of the named classes, and a threshold for `precision`."""
    if ranking.n_wanted in (0, ranking.n_documents):
        which, listed = "Every" if ranking.n_wanted else "No", " or ".join(map(repr, names))
        raise ValueError(
            f"{which} document has the label {listed:.100}. Ranking a class needs documents both with and "
            "without it."
        )
    report: dict[str, object] = {"classes": names, "documents": ranking.n_wanted}
    report["roc_auc"], report["roc_auc_max_error"] = ranking.roc_auc()
    report["average_precision"], report["average_precision_max_error"] = ranking.average_precision()
    if precision is not None:
        threshold = ranking.threshold(precision)
        report["wanted_precision"], report["best_precision"] = precision, ranking.best_precision()
        report["threshold"] = threshold and _report_filter_threshold(threshold, names)
    return report


def _describe_rule(threshold: PrecisionThreshold) -> dict[str, object]:
    """Return what a threshold promises, and which answers it lets through."""
    return {
        "wanted_precision": threshold.precision,
        "classes": list(threshold.classes),
        "min_probability": threshold.probability,
        "min_log_odds": threshold.log_odds,
    }


def _report_filter_threshold(threshold: Threshold, names: list[str]) -> dict[str, object]:
    """Return a threshold's fields for JSON, with the `fastnb filter` flags that apply it."""
    flags = [part for name in names for part in ("--class", name)]
    if threshold.min_probability is None:
        flags += ["--min-log-odds", repr(threshold.min_log_odds)]
    else:
        flags += ["--min-probability", repr(threshold.min_probability)]
    return threshold._asdict() | {"min_log_odds": json_number(threshold.min_log_odds), "filter_flags": flags}

"""Scores predictions against true labels a batch at a time, without a classes x classes table.

Log loss is in nats, and a probability counts as at least 2.2e-16, as in scikit-learn. Past 200,000 different
confusions the rarest are dropped, so their counts become lower bounds. The other figures stay exact. A label
that is no class counts as the class that it is another spelling of, or else as an error.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastnb._base.labels import Labels
from fastnb._scoring.intervals import estimate_share
from fastnb.io._reading import spelling_key

MAX_UNSEEN_LABELS = 10_000
MAX_CONFUSIONS = 200_000
# scikit-learn's floor too. Without one, a single unseen label would make the loss infinite.
LOG_FLOOR = math.log(np.finfo(np.float64).eps)
CALIBRATION_BINS = 15
COVERAGE_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999)
RANKS = (1, 3, 5)  # where precision is measured
NO_DOCUMENTS = "There are no documents to evaluate."


class Reliability:
    """A reliability diagram: the accuracy in equal-width bins (low, high] of the predicted probability."""

    def __init__(self) -> None:
        self.documents, self._probability_sums, self._correct = np.zeros((3, CALIBRATION_BINS))

    def add(self, probability: np.ndarray, right: np.ndarray) -> None:
        """Count predictions, given each one's probability and whether it was right."""
        bins = np.ceil(probability * CALIBRATION_BINS).astype(np.intp).clip(1, CALIBRATION_BINS) - 1
        self.documents += np.bincount(bins, minlength=CALIBRATION_BINS)
        self._probability_sums += np.bincount(bins, probability, CALIBRATION_BINS)
        self._correct += np.bincount(bins, right, CALIBRATION_BINS)

    def error(self) -> float:
        """Return the expected calibration error: the mean gap between a bin's probability and accuracy."""
        return float(np.abs(self._probability_sums - self._correct).sum() / self.documents.sum())

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean probability and the accuracy of each bin that has documents."""
        used = self.documents > 0
        return self._probability_sums[used] / self.documents[used], self._correct[used] / self.documents[used]


class Coverage:
    """Counts how many documents `predict --min-probability` would label, and how many rightly."""

    def __init__(self) -> None:
        self._documents, self._correct = np.zeros((2, len(COVERAGE_THRESHOLDS)), np.int64)

    def add(self, probability: np.ndarray, right: np.ndarray) -> None:
        """Count predictions at each threshold, given their probabilities and whether they were right."""
        is_covered = probability >= np.array(COVERAGE_THRESHOLDS)[:, None]
        self._documents += is_covered.sum(axis=1)
        self._correct += (is_covered & right).sum(axis=1)

    def report(self) -> list[dict[str, float | None]]:
        """Return the number and fraction of documents labelled, and their accuracy, at each threshold."""
        documents, correct = self._documents.tolist(), self._correct.tolist()
        return [
            {
                "min_probability": threshold,
                "documents": covered,
                "coverage": covered / documents[0],
                "accuracy": right / covered if covered else None,
            }
            for threshold, covered, right in zip(COVERAGE_THRESHOLDS, documents, correct, strict=True)
        ]


class Tallies:
    """Counts how often each label was true, predicted, and both.

    Unless `exact_labels` is set, another spelling finds a class too, such as 1.0 for 1, or Spam for spam.

    A label that the model never saw has probability 0, and counts as an error. Several models may be counted
    in turn, as the folds of a cross-validation are.
    """

    def __init__(self, classes: Iterable[object], exact_labels: bool = False) -> None:
        self.labels: list[str] = []
        self.classes: list[str] = []  # of all the models so far
        self._numbers: dict[str, int] = {}
        self._unseen: set[str] = set()
        self._exact_labels = exact_labels
        self._counts = np.zeros((3, 0), np.int64)
        self.use_classes(classes)

    def use_classes(self, classes: Iterable[object]) -> None:
        """Take the scores that follow to come from a model with these classes."""
        names = [str(label) for label in classes]
        self._known = set(names)
        if not self._known.issubset(self.classes):
            self.classes = sorted(self._known.union(self.classes)) if self.classes else names
        self.class_numbers = self._number_names(names)  # the index in `labels` of each of its classes
        self._by_value: dict[object, list[str]] = {}
        for label in () if self._exact_labels else names:
            self._by_value.setdefault(spelling_key(label), []).append(label)
        most_labels = len(self.classes) + MAX_UNSEEN_LABELS
        self._counts = np.pad(self._counts, ((0, 0), (0, most_labels - self._counts.shape[1])))
        self._support, self._predicted, self._correct = self._counts
        self._columns = np.full(most_labels, -1)  # each label's column in the model's scores, if it has one
        self._columns[self.class_numbers] = np.arange(len(names))

    def number(self, labels: Labels) -> np.ndarray:
        """Return each row's label as an index into `self.labels`, to which new labels are appended."""
        names = [self._match_known_label(str(label)) for label in labels.classes.tolist()]
        new = [name for name in names if name not in self._numbers]
        if len(self.labels) + len(new) > len(self._support):
            raise ValueError(
                f"More than {MAX_UNSEEN_LABELS:,} different labels are unknown to the model, such as "
                f"{new[0]!r:.60}. The label column looks like an id."
            )
        self._unseen.update(name for name in names if name not in self._known)
        return self._number_names(names).take(labels.codes)

    def to_columns(self, numbers: np.ndarray) -> np.ndarray:
        """Return the column of each of these labels in the present model's scores, or -1 if it has none."""
        return self._columns[numbers]

    def count_outcomes(self, given: Labels, truth: Labels) -> np.ndarray:
        """Return, as rows x 2, twice each row's right labels and the number of its given and true labels."""
        numbers, width = self.number(Labels(truth.classes, truth.codes)), len(self._support)
        true_cells = np.unique(truth.rows * width + numbers)
        right_cells = np.intersect1d(true_cells, given.rows * width + self.class_numbers[given.codes])
        n_right, n_true = (
            np.bincount(own // width, minlength=truth.n_rows) for own in (right_cells, true_cells)
        )
        return np.column_stack([2 * n_right, n_true + given.sizes])

    @property
    def unseen_labels(self) -> list[str]:
        """The true labels that were not classes of the model that predicted their documents, sorted."""
        return sorted(self._unseen)

    def _number_names(self, names: list[str]) -> np.ndarray:
        """Return the index of each name in `self.labels`, to which new ones are appended."""
        for name in names:
            if name not in self._numbers:
                self._numbers[name] = len(self.labels)
                self.labels.append(name)
        return np.array([self._numbers[name] for name in names], np.int64)

    def _match_known_label(self, label: str) -> str:
        """Return the one class of which the label is another spelling, or else the label itself."""
        equal = [] if label in self._known else self._by_value.get(spelling_key(label), [])
        return equal[0] if len(equal) == 1 else label

    def _present_labels(self) -> list[int]:
        """Return the indices of the labels that were ever true or predicted, the models' classes first."""
        numbers = np.flatnonzero(self._support + self._predicted).tolist()
        places = {name: place for place, name in enumerate(self.classes)}
        return sorted(numbers, key=lambda n: (places.get(self.labels[n], len(places)), self.labels[n]))

    def _class_report(self, number: int | slice) -> dict[str, float]:
        """Return the precision, recall, F1 and support of one label, or of a slice of labels pooled."""
        tallies = (self._correct, self._predicted, self._support)
        correct, predicted, support = (int(tally[number].sum()) for tally in tallies)
        return {
            "precision": correct / max(predicted, 1),
            "recall": correct / max(support, 1),
            "f1": 2 * correct / max(predicted + support, 1),
            "documents": support,
        }

    def _class_reports(self) -> dict[str, object]:
        """Return the macro F1, each label's metrics, and the labels that the model does not know."""
        classes = {self.labels[number]: self._class_report(number) for number in self._present_labels()}
        return {
            "macro_f1": math.fsum(scores["f1"] for scores in classes.values()) / max(len(classes), 1),
            "classes": classes,
            "unseen_labels": self.unseen_labels,
        }


class Evaluation(Tallies):
    """Accumulates the metrics of a model that gives each document one label."""

    def __init__(self, classes: Iterable[object], exact_labels: bool = False) -> None:
        super().__init__(classes, exact_labels)
        self._loss = 0.0
        self.reliability, self.coverage = Reliability(), Coverage()
        self._confusions: Counter[tuple[int, int]] = Counter()
        self._confusions_exact = True

    def add(self, truth: np.ndarray, log_proba: np.ndarray) -> np.ndarray:
        """Count rows from their true label indices and log-probabilities, and return the predictions."""
        best = log_proba.argmax(axis=1)
        predicted = self.class_numbers[best]
        right = predicted == truth
        np.add.at(self._support, truth, 1)
        np.add.at(self._predicted, predicted, 1)
        np.add.at(self._correct, truth[right], 1)
        highest = log_proba[np.arange(len(truth)), best]
        # Dividing shares, as the scorers do, gives one of two equal classes exactly 0.5.
        probability = 1 / np.exp(log_proba - highest[:, None]).sum(axis=1)
        self.reliability.add(np.exp(highest), right)
        self.coverage.add(probability, right)

        columns = self.to_columns(truth)
        known = np.flatnonzero(columns >= 0)
        self._loss -= np.maximum(log_proba[known, columns[known]], LOG_FLOOR).sum()
        self._loss -= (len(truth) - len(known)) * LOG_FLOOR

        pairs, counts = np.unique((truth * len(self.labels) + predicted)[~right], return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            self._confusions[divmod(pair, len(self.labels))] += count
        if len(self._confusions) > MAX_CONFUSIONS:
            self._confusions = Counter(dict(self._confusions.most_common(MAX_CONFUSIONS // 2)))
            self._confusions_exact = False
        return predicted

    def report(self, n_confusions: int = 10) -> dict[str, Any]:
        """Return accuracy, log loss, calibration, per-class metrics and the commonest confusions."""
        n_documents = int(self._support.sum())
        if n_documents == 0:
            raise ValueError(NO_DOCUMENTS)
        accuracy, *interval = estimate_share(int(self._correct.sum()) / n_documents, n_documents)
        commonest = sorted(self._confusions.items(), key=lambda item: (-item[1], item[0]))[:n_confusions]
        return {
            "documents": n_documents,
            "accuracy": accuracy,
            "accuracy_interval": interval,
            "log_loss": float(self._loss) / n_documents,
            "calibration_error": self.reliability.error(),
            **self._class_reports(),
            "confusions": [
                {"label": self.labels[label], "predicted": self.labels[predicted], "documents": count}
                for (label, predicted), count in commonest
            ],
            "confusions_exact": self._confusions_exact,
            "coverage": self.coverage.report(),
        }

    def matrix(self, limit: int) -> tuple[list[str], np.ndarray]:
        """Return the labels and the confusion matrix (true x predicted) of at most `limit` classes.

        The most confused classes are shown. If any are left out, a last row and column hold them all.
        """
        present = self._present_labels()
        shown = present if len(present) <= limit else self._most_confused_classes(limit)
        places = np.full(len(self._support), len(shown))
        places[shown] = np.arange(len(shown))
        size = len(shown) + (len(shown) < len(present))
        counts = np.zeros((size, size), np.int64)
        np.add.at(counts, (places[present], places[present]), self._correct[present])
        for (label, predicted), count in self._confusions.items():
            counts[places[label], places[predicted]] += count
        rest = [f"({len(present) - len(shown):,} more)"] * (size - len(shown))
        return [self.labels[number] for number in shown] + rest, counts

    def _most_confused_classes(self, limit: int) -> list[int]:
        """Return up to `limit` classes of the commonest confusions, with confused ones side by side."""
        groups: dict[int, list[int]] = {}
        for pair, _ in sorted(self._confusions.items(), key=lambda item: (-item[1], item[0])):
            if len(groups.keys() | pair) > limit:
                break
            first, second = (groups.get(number, [number]) for number in pair)
            if first is not second:
                groups |= dict.fromkeys(first + second, first + second)
        confused = dict.fromkeys(number for group in groups.values() for number in group)
        return (
            list(confused)
            or sorted(self._present_labels(), key=lambda number: -self._support[number])[:limit]
        )


class MultiLabelEvaluation(Tallies):
    """Accumulates the metrics of a model that gives each document any number of labels."""

    def __init__(self, classes: Iterable[object], exact_labels: bool = False) -> None:
        super().__init__(classes, exact_labels)
        self._right_at_rank = np.zeros(RANKS[-1], np.int64)
        self._n_documents = self._n_exact = 0

    def add(
        self, truth: Labels, is_given: np.ndarray, ranked: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """Count rows from their true and predicted label sets, and return the truth as a bool matrix.

        `is_given` is rows x classes, and `ranked` has each row's likeliest classes, best first.
        Beside the matrix come the rows and indices of the true labels that the model does not know.
        """
        numbers = self.number(Labels(truth.classes, truth.codes))
        rows, numbers = np.divmod(np.unique(truth.rows * len(self._support) + numbers), len(self._support))
        columns = self.to_columns(numbers)
        is_known, is_true = columns >= 0, np.zeros_like(is_given)
        is_true[rows[is_known], columns[is_known]] = True
        np.add.at(self._support, numbers, 1)
        self._predicted[self.class_numbers] += is_given.sum(axis=0)
        self._correct[self.class_numbers] += (is_given & is_true).sum(axis=0)
        self._right_at_rank[: ranked.shape[1]] += np.take_along_axis(is_true, ranked, axis=1).sum(axis=0)
        is_exact = (is_given == is_true).all(axis=1)
        is_exact[rows[~is_known]] = False
        self._n_exact += int(is_exact.sum())
        self._n_documents += truth.n_rows
        return is_true, (rows[~is_known], numbers[~is_known])

    def report(self) -> dict[str, Any]:
        """Return micro-averaged metrics, exact match, precision at k, and per-label metrics."""
        if self._n_documents == 0:
            raise ValueError(NO_DOCUMENTS)
        overall = self._class_report(slice(None))
        right = {k: int(self._right_at_rank[:k].sum()) for k in RANKS if k <= len(self.classes)}
        return {
            "documents": self._n_documents,
            **{f"micro_{name}": overall[name] for name in ("f1", "precision", "recall")},
            "exact_match": self._n_exact / self._n_documents,
            **{f"precision_at_{k}": n / (k * self._n_documents) for k, n in right.items()},
            **self._class_reports(),
        }

"""Accumulates everything that a report holds, from rows in memory or from the batches of a corpus."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np

from fastnb._base.labels import Labels
from fastnb._base.option_rules import check_options
from fastnb._base.wording import format_count
from fastnb._jobs.evaluate.baseline import (
    BaselineAnswers,
    BaselineReader,
    encode_predictions,
    score_rows,
    slice_batches,
)
from fastnb._jobs.evaluate.comparison import Comparison
from fastnb._jobs.evaluate.copies import CopyFinder
from fastnb._jobs.evaluate.metrics import NO_DOCUMENTS, RANKS, Evaluation, MultiLabelEvaluation, Tallies
from fastnb._jobs.evaluate.mistakes import NO_LABEL, Mistakes
from fastnb._jobs.evaluate.options import ReportOptions
from fastnb._jobs.evaluate.plot import plot_evaluation
from fastnb._jobs.evaluate.ranking import Ranking
from fastnb._jobs.evaluate.thresholds import StoredThresholdTally, report_new_threshold, report_ranking
from fastnb._jobs.evaluate.training_data import TrainingDataCheck
from fastnb._jobs.train import encode_label_column, encode_label_lists
from fastnb._models.protocol import Model
from fastnb._scoring.intervals import estimate_share
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import (
    PrecisionOutOfReachError,
    PrecisionThreshold,
    best_log_odds,
    choose_threshold,
    find_classes,
    list_answers,
    mark_classes,
    name_classes,
)
from fastnb._text.documents import hash_documents
from fastnb.io import Batch, Corpus
from fastnb.io._label_checks import LabelTally
from fastnb.io._outputs import OpenOutput
from fastnb.io._reading import EXACT_LABELS_ADVICE
from fastnb.io._writers import result_format

# The rows of some wrong predictions, the true and the predicted labels, and the log-odds of the predictions.
Errors = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
EMPTY_CARD = ModelCard()
MOST_CHECKED_FOR_COPIES = 200_000  # documents, whose share of copies is taken for that of all
SEEN_IN_TRAINING = (
    "These are the documents that the model was trained on: each class has as many, and no term is new. "
    "A threshold set on them would not hold on others. Give newer documents, or train with `precision`."
)


class Evaluator:
    """Scores labelled rows with one model after another, and reports on all the rows together.

    The models may have different classes, but must all give one label, or all be multi-label.
    """

    def __init__(self, options: ReportOptions, n_jobs: int | None, exact_labels: bool = False) -> None:
        self._options, self._n_jobs, self._exact_labels = options, n_jobs, exact_labels
        self._tallies: Evaluation | MultiLabelEvaluation | None = None
        self._chosen: list[str] = []
        self._of_chosen = Ranking()  # ranks documents as `filter` scores them
        self._of_best = Ranking()  # ranks right and wrong predictions by confidence, for the plot
        self._of_answers, self._n_distinct = Ranking(), 0  # for a new threshold, without the copies
        self._stored, self._copies, self._copies_for_baseline = (
            StoredThresholdTally(),
            CopyFinder(),
            CopyFinder(),
        )
        self._first_copies, self._n_checked, self._n_first = CopyFinder(), 0, 0  # for the intervals
        self._training_data = TrainingDataCheck()
        self._baseline: tuple[Tallies, Comparison] | None = None
        self.new_threshold: PrecisionThreshold | None = None  # `report` sets it

    @property
    def tallies(self) -> Evaluation | MultiLabelEvaluation:
        """The counts of true and predicted labels."""
        if self._tallies is None:
            raise ValueError(NO_DOCUMENTS)
        return self._tallies

    def use_classes_of(self, model: Model[object]) -> None:
        """Prepare for rows that this model scores. It need not have the chosen classes, as in a fold."""
        classes = model.classes.tolist()
        if self._tallies is None:
            has_plot = model.is_multi_label and self._options.plot
            check_options({"multi_label_plot": has_plot, "class": self._options.classes})
            kind = MultiLabelEvaluation if model.is_multi_label else Evaluation
            self._tallies = kind(classes, self._exact_labels)
        self._tallies.use_classes(classes)
        wanted, known = name_classes(model.classes, self._options.classes), self._tallies.classes
        self._chosen = list(dict.fromkeys([name for name in known if name in wanted] + wanted))

    def compare_with(self, baseline: Model[object]) -> None:
        """Prepare for rows that come with this baseline's answers."""
        is_multi_label = baseline.is_multi_label or isinstance(self.tallies, MultiLabelEvaluation)
        self._baseline = Tallies(baseline.classes.tolist(), self._exact_labels), Comparison(is_multi_label)

    def add_rows(
        self,
        model: Model[object],
        card: ModelCard,
        rows: object,
        labels: Labels,
        documents: Iterable[object] | None,
        baseline: BaselineAnswers | None = None,
    ) -> list[Errors]:
        """Score some rows with the model that was prepared for, and return its errors if they are wanted.

        `documents` are the rows' texts, by which copies are found. A table or a matrix has none.
        """
        tallies, scores = self.tallies, score_rows(model, rows, self._n_jobs)
        check_label_count(len(scores), labels.n_rows)
        if isinstance(tallies, MultiLabelEvaluation):
            truth, errors = self._add_label_sets(tallies, model, rows, scores, labels)
        else:
            truth, errors = self._add_single_labels(tallies, scores, labels)
        is_chosen = mark_classes(model.classes, self._chosen)
        if is_chosen is not None:
            self._rank_chosen(scores, truth, is_chosen, labels)
        if card.threshold is not None:
            self._stored.add(card.threshold, model.classes, scores, truth)
        checks_copies = self._n_checked < MOST_CHECKED_FOR_COPIES
        wants_keys = checks_copies or self._options.chooses_threshold or baseline is not None
        keys = hash_documents(documents) if wants_keys and documents is not None else None
        if checks_copies:
            self._n_checked += labels.n_rows
            self._n_first += int(self._first_copies.mark_first(keys, labels).sum())
        if self._options.chooses_threshold:
            self._training_data.add(model, rows, labels, self._n_jobs)
            is_first = self._copies.mark_first(keys, labels)
            self._n_distinct += int(is_first.sum())
            self._of_answers.add(*list_answers(scores[is_first], truth[is_first], is_chosen))
        if baseline is not None and len(baseline.rows):
            self._compare_answers(encode_predictions(model, scores), labels, keys, baseline)
        return errors

    def report(self, n_skipped: int = 0) -> dict[str, Any]:
        """Return the report on all the rows so far, as `evaluate --json` prints it."""
        options, report = self._options, self.tallies.report() | {"skipped": n_skipped}
        distinct_share = self._n_first / self._n_checked  # copies are no new evidence
        if "accuracy_interval" in report:
            n_distinct = report["documents"] * distinct_share
            report["accuracy_interval"] = list(estimate_share(report["accuracy"], n_distinct)[1:])
        if self._chosen:
            find_classes(np.array(self.tallies.classes), self._chosen)  # some model must have had each
            precision = None if options.chooses_threshold else options.precision
            report["ranking"] = report_ranking(self._of_chosen, self._chosen, precision)
        if stored := self._stored.report(distinct_share):
            report["stored_threshold"] = stored
        if options.chooses_threshold:
            report |= self._choose_threshold(cast(float, options.precision))
        if self._baseline:
            report["baseline"] = self._baseline[1].report()
        for role, tallies in self._tallies_by_role().items():
            if unseen := tallies.unseen_labels:
                labels = f"{format_count(len(unseen), 'label')}, such as {unseen[0]!r:.60}"
                warnings.warn(
                    f"the {role} never saw {labels}. Those documents count as errors.", stacklevel=3
                )
        return report

    def check_some_label_is_known(self, labels: Iterable[str], advice: str) -> None:
        """Raise a ValueError if none of the true `labels` is a class of any model, or of the baseline."""
        names = set(labels)
        for role, tallies in self._tallies_by_role().items():
            unseen, known = tallies.unseen_labels, tallies.classes
            if unseen and names <= set(unseen).difference(known):
                raise ValueError(
                    f"No label in the input, such as {unseen[0]!r:.60}, is a class of the {role}, such as "
                    f"{known[0]!r:.60}. {advice}"
                )

    def _tallies_by_role(self) -> dict[str, Tallies]:
        """Return the tallies of the model and of any baseline, under the words that messages use."""
        return {"model": self.tallies} | ({"baseline": self._baseline[0]} if self._baseline else {})

    def _add_single_labels(
        self, tallies: Evaluation, log_proba: np.ndarray, labels: Labels
    ) -> tuple[np.ndarray, list[Errors]]:
        """Count rows that have one label, and return the columns of their true classes and the errors."""
        truth = tallies.number(labels)
        best = tallies.add(truth, log_proba)
        if self._options.plot and not self._chosen:
            self._of_best.add(best_log_odds(log_proba), best == truth)
        if not self._options.errors:
            return tallies.to_columns(truth), []
        wrong = np.flatnonzero(best != truth)
        return tallies.to_columns(truth), [
            (wrong, truth[wrong], best[wrong], best_log_odds(log_proba[wrong]))
        ]

    def _add_label_sets(
        self,
        tallies: MultiLabelEvaluation,
        model: Model[object],
        inputs: object,
        log_odds: np.ndarray,
        truth: Labels,
    ) -> tuple[np.ndarray, list[Errors]]:
        """Count rows that have sets of labels, and return the truth as a bool matrix and the errors.

        There is one error for each label that was wrongly given, and one for each that was missed.
        """
        ranked, _ = model.top(inputs, RANKS[-1], self._n_jobs)
        is_given, numbers = model.decider.choose_labels(log_odds), tallies.class_numbers
        is_true, (unseen_rows, unseen) = tallies.add(truth, is_given, ranked)
        if not self._options.errors:
            return is_true, []
        rows, columns = np.nonzero(is_given & ~is_true)
        false_positives = rows, np.full(len(rows), NO_LABEL), numbers[columns], log_odds[rows, columns]
        rows, columns = np.nonzero(is_true & ~is_given)
        against = np.append(-log_odds[rows, columns], np.full(len(unseen), np.inf))
        rows, missed = np.append(rows, unseen_rows), np.append(numbers[columns], unseen)
        return is_true, [false_positives, (rows, missed, np.full(len(rows), NO_LABEL), against)]

    def _rank_chosen(
        self, scores: np.ndarray, truth: np.ndarray, is_chosen: np.ndarray, labels: Labels
    ) -> None:
        """Rank rows by the log-odds of the chosen classes, which are -inf if the model has none of them."""
        if truth.ndim == 2:
            log_odds = scores[:, is_chosen].max(axis=1, initial=-np.inf)
        else:
            log_odds, _ = list_answers(scores, truth, is_chosen)
        numbers = self.tallies.number(Labels(labels.classes, labels.codes))
        is_wanted = np.array([name in self._chosen for name in self.tallies.labels])[numbers]
        self._of_chosen.add(log_odds, np.bincount(labels.rows[is_wanted], minlength=len(scores)) > 0)

    def _compare_answers(
        self, given: Labels, labels: Labels, keys: np.ndarray | None, baseline: BaselineAnswers
    ) -> None:
        """Count the outcomes of the rows that both models answered. A copy is a copy to both models."""
        assert self._baseline is not None
        (baseline_tallies, comparison), truth = self._baseline, labels.take(baseline.rows)
        known_keys = [
            own
            for own in (keys if keys is None else keys[baseline.rows], baseline.text_keys)
            if own is not None
        ]
        comparison.add(
            self.tallies.count_outcomes(given.take(baseline.rows), truth),
            baseline_tallies.count_outcomes(baseline.given, truth),
            self._copies_for_baseline.mark_first(np.sum(known_keys, axis=0) if known_keys else None, truth),
        )

    def _choose_threshold(self, precision: float) -> dict[str, object]:
        """Set `new_threshold`, and return its part of the report."""
        if self._training_data.is_training_data:
            if self._options.saves_threshold:
                raise ValueError(f"{SEEN_IN_TRAINING} Nothing was stored.")
            warnings.warn(SEEN_IN_TRAINING, stacklevel=4)
        highest, lowest, right, wrong = self._of_answers.bins()
        try:
            threshold = choose_threshold(
                highest, lowest, right, wrong, precision, self._chosen, self._n_distinct
            )
        except PrecisionOutOfReachError as error:
            if self._options.saves_threshold:
                raise PrecisionOutOfReachError(f"{error} Nothing was stored.") from None
            return {"threshold": None, "no_threshold_reason": str(error)}
        self.new_threshold = threshold
        return {"threshold": report_new_threshold(threshold)}


class CorpusEvaluator(Evaluator):
    """Evaluates a corpus's batches, checks their labels, and writes the mistakes and the plot."""

    def __init__(
        self,
        options: ReportOptions,
        corpus: Corpus,
        n_jobs: int | None,
        open_output: OpenOutput,
        mistakes: Mistakes | None,
    ) -> None:
        super().__init__(options, n_jobs, corpus.request.exact_labels)
        self._corpus, self._open_output, self._mistakes = corpus, open_output, mistakes
        self._labels_read = LabelTally()

    def add(
        self,
        model: Model[object],
        batches: Iterable[Batch],
        card: ModelCard = EMPTY_CARD,
        baseline: BaselineReader | None = None,
    ) -> None:
        """Score labelled batches with a model. No reference to the model is kept."""
        self.use_classes_of(model)
        if baseline is not None:
            self.compare_with(baseline.model)
        encode_labels = encode_label_lists if model.is_multi_label else encode_label_column
        n_classes = max(len(model.classes), len(baseline.model.classes) if baseline else 0)
        for batch, rows in slice_batches(batches, n_classes):
            inputs, labels = batch.texts[rows], encode_labels(batch.labels[rows])
            self._labels_read.add(labels, self._corpus)
            documents = inputs if model.inputs == "text" else None
            answers = baseline.answer(batch, rows) if baseline else None
            errors = self.add_rows(model, card, inputs, labels, documents, answers)
            if self._mistakes:
                for wrong, true, predicted, log_odds in errors:
                    self._mistakes.add(batch, rows.start + wrong, true, predicted, log_odds)

    def finish(self) -> dict[str, Any]:
        """Check the labels that were read, write the mistakes and the plot, and return the report."""
        options, tallies = self._options, self.tallies
        unseen = sorted(set(tallies.unseen_labels).difference(tallies.classes))
        if not self._exact_labels:
            if unseen:
                self._labels_read.check_reading(self._corpus, unseen, tallies.classes)
            advice = f"Choose the column of classes with `label`. {EXACT_LABELS_ADVICE}"
            self.check_some_label_is_known(self._labels_read.counts, advice)
        report = self.report(self._corpus.skipped)
        if self._mistakes and options.errors:
            format = result_format(Path(options.errors), None)
            self._mistakes.write(self._open_output(os.fspath(options.errors)), format, tallies.labels)
            report["errors"] = self._mistakes.count
        if options.plot is not None:
            ranking = self._of_chosen if self._chosen else self._of_best
            plot_evaluation(tallies, ranking, report, self._open_output(os.fspath(options.plot)))
        return report


def check_label_count(n_rows: int, n_labels: int) -> None:
    """Raise a ValueError unless each row has its label or labels."""
    if n_rows != n_labels:
        raise ValueError(f"There are {n_rows:,} documents or rows but {n_labels:,} labels.")

"""Measures a model on a labelled corpus."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fastnb._base.labels import Labels
from fastnb._base.threads import split_evenly
from fastnb._jobs.class_scores import PIECE_SCORES, best_log_odds, chosen_log_odds
from fastnb._jobs.evaluate.metrics import Evaluation, MultiLabelEvaluation, Tallies
from fastnb._jobs.evaluate.mistakes import NO_LABEL, Mistakes
from fastnb._jobs.evaluate.ranking import Ranking
from fastnb._jobs.train import encode_label_column, encode_label_lists
from fastnb._models.protocol import Model
from fastnb.io import Batch, Corpus
from fastnb.io._label_checks import LabelTally
from fastnb.io._reading import EXACT_LABELS_ADVICE

# The rows of some wrong predictions, the true and the predicted labels, and the log-odds of the predictions.
Errors = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class EvaluationExtras:
    """The optional results that an evaluation collects beside the usual metrics."""

    chosen: tuple[int, ...] = ()  # classes, by index, which count as one
    of_chosen: Ranking = field(default_factory=Ranking)  # ranks documents as `filter` scores them
    of_best: Ranking | None = None  # ranks right and wrong predictions by confidence
    mistakes: Mistakes | None = None


def exclude_delimiters_in_classes(corpus: Corpus, classes: Iterable[object]) -> Corpus:
    """Return the corpus, read so that no mark inside a class's name is taken for the delimiter of labels."""
    sources, request, skip_bad_rows = corpus.sources, corpus.request, corpus.skip_bad_rows
    names = "".join(map(str, classes))
    choices = "".join(mark for mark in request.label_delimiter_choices if mark not in names)
    return Corpus(sources, replace(request, label_delimiter_choices=choices), skip_bad_rows)


def evaluate_corpus(
    model: Model[object], corpus: Corpus, decisions: EvaluationExtras, n_jobs: int | None
) -> Evaluation | MultiLabelEvaluation:
    """Predict every document of a labelled corpus, and return the accumulated metrics."""
    kind = MultiLabelEvaluation if model.is_multi_label else Evaluation
    evaluation, tally = kind(model.classes.tolist(), corpus.request.exact_labels), LabelTally()
    for batch, rows in _batch_slices(model, corpus):
        texts, labels = batch.texts[rows], batch.labels[rows]
        if isinstance(evaluation, MultiLabelEvaluation):
            tally.add(label_sets := encode_label_lists(labels), corpus)
            errors = _add_multi_label_rows(evaluation, model, texts, label_sets, decisions, n_jobs)
        else:
            tally.add(single_labels := encode_label_column(labels), corpus)
            errors = _add_single_label_rows(evaluation, model, texts, single_labels, decisions, n_jobs)
        if decisions.mistakes:
            for wrong, true, predicted, log_odds in errors:
                decisions.mistakes.add(batch, rows.start + wrong, true, predicted, log_odds)
    _check_unseen_labels(evaluation, tally, corpus)
    return evaluation


def _add_single_label_rows(
    evaluation: Evaluation,
    model: Model[object],
    texts: object,
    labels: Labels,
    decisions: EvaluationExtras,
    n_jobs: int | None,
) -> list[Errors]:
    """Predict one label for each document, update the metrics, and return the errors if they are wanted."""
    truth = evaluation.number(labels)
    log_proba = model.predict(texts, "log_proba", n_jobs)
    best = evaluation.add(truth, log_proba)
    if decisions.chosen:
        is_chosen = np.isin(np.arange(len(model.classes)), decisions.chosen)
        decisions.of_chosen.add(chosen_log_odds(log_proba, is_chosen), np.isin(truth, decisions.chosen))
    if decisions.of_best:
        decisions.of_best.add(best_log_odds(log_proba), best == truth)
    if not decisions.mistakes:
        return []
    wrong = np.flatnonzero(best != truth)
    return [(wrong, truth[wrong], best[wrong], best_log_odds(log_proba[wrong]))]


def _add_multi_label_rows(
    evaluation: MultiLabelEvaluation,
    model: Model[object],
    texts: object,
    truth: Labels,
    decisions: EvaluationExtras,
    n_jobs: int | None,
) -> list[Errors]:
    """Predict each document's set of labels, update the metrics, and return the errors if they are wanted.

    There is one error for each label that was wrongly given, and one for each that was missed.
    """
    ranked, _ = model.top(texts, evaluation.n_ranks, n_jobs)
    log_odds = model.predict(texts, "log_odds", n_jobs)
    is_given = model.decider.choose_labels(log_odds)
    is_true, (unseen_rows, unseen) = evaluation.add(truth, is_given, ranked)
    if chosen := list(decisions.chosen):
        decisions.of_chosen.add(log_odds[:, chosen].max(axis=1), is_true[:, chosen].max(axis=1))
    if not decisions.mistakes:
        return []
    rows, labels = np.nonzero(is_given & ~is_true)
    false_positives = rows, np.full(len(rows), NO_LABEL), labels, log_odds[rows, labels]
    rows, labels = np.nonzero(is_true & ~is_given)
    against = np.append(-log_odds[rows, labels], np.full(len(unseen), np.inf))
    rows, labels = np.append(rows, unseen_rows), np.append(labels, unseen)
    return [false_positives, (rows, labels, np.full(len(rows), NO_LABEL), against)]


def _check_unseen_labels(evaluation: Tallies, tally: LabelTally, corpus: Corpus) -> None:
    """Raise a ValueError if labels that the model does not know suggest that the input was misread."""
    unseen = evaluation.unseen_labels
    if not unseen or corpus.request.exact_labels:
        return
    known = evaluation.labels[: -len(unseen)]
    tally.check_reading(corpus, unseen, known)
    if len(unseen) == len(tally.counts):
        raise ValueError(
            f"No label in the input, such as {unseen[0]!r:.60}, is a class of the model, such as "
            f"{known[0]!r:.60}. Choose the column of classes with `label`. {EXACT_LABELS_ADVICE}"
        )


def _batch_slices(model: Model[object], corpus: Corpus) -> Iterator[tuple[Batch, slice]]:
    """Yield each batch with slices of its rows, so that memory does not grow with rows x classes."""
    for batch in corpus:
        for rows in split_evenly(len(batch.numbers), max(PIECE_SCORES // len(model.classes), 1)):
            yield batch, rows

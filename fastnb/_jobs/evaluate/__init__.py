"""Measures a model on a labelled corpus."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastnb._base.threads import split_evenly
from fastnb._jobs.class_scores import PIECE_SCORES, best_log_odds, scores_of
from fastnb._jobs.evaluate.metrics import Evaluation, MultiLabelEvaluation, Tallies
from fastnb._jobs.evaluate.mistakes import NO_LABEL, Mistakes
from fastnb._jobs.evaluate.ranking import Ranking
from fastnb._jobs.train import encoded_label_sets, encoded_labels
from fastnb._models.multi_label.scoring import TaggingModel
from fastnb._models.protocol import Model
from fastnb.io._cleaning import IF_MEANT
from fastnb.io._corpus import Corpus, Placed, placed_batches, reading_of
from fastnb.io._label_checks import LabelTally


@dataclass(frozen=True)
class Decisions:
    """What to gather beside the usual measures."""

    chosen: tuple[int, ...] = ()  # classes, by number, which count as one
    of_chosen: Ranking = field(default_factory=Ranking)  # by the scores that `filter` goes by
    of_best: Ranking | None = None  # right answers, by how sure the model was
    mistakes: Mistakes | None = None


def keeping_classes_whole(corpus: Corpus, classes: Iterable[object]) -> Corpus:
    """Return the corpus, read so that no mark inside a class's name is taken for the delimiter of labels."""
    sources, request, skip_bad_rows = reading_of(corpus)
    names = "".join(map(str, classes))
    choices = "".join(mark for mark in request.label_delimiter_choices if mark not in names)
    return Corpus(sources, replace(request, label_delimiter_choices=choices), skip_bad_rows)


def evaluate_corpus(
    model: Model[Any], corpus: Corpus, decisions: Decisions, n_jobs: int | None
) -> Evaluation | MultiLabelEvaluation:
    if isinstance(model, TaggingModel):
        return _evaluate_label_sets(model, corpus, decisions, n_jobs)
    evaluation, tally = (
        Evaluation(model.classes.tolist(), reading_of(corpus).request.exact_labels),
        LabelTally(),
    )
    is_chosen = np.isin(np.arange(len(model.classes)), decisions.chosen)
    for placed, rows in _pieces(model, corpus):
        labels = encoded_labels(placed.batch.labels[rows])
        tally.add(labels, corpus)
        truth = evaluation.number(labels)
        log_proba = model.predict(placed.batch.texts[rows], "log_proba", n_jobs)
        best = evaluation.add(truth, log_proba)
        if decisions.chosen:
            decisions.of_chosen.add(
                scores_of(log_proba, is_chosen).log_odds, np.isin(truth, decisions.chosen)
            )
        if decisions.of_best:
            decisions.of_best.add(best_log_odds(log_proba), best == truth)
        if decisions.mistakes:
            wrong = np.flatnonzero(best != truth)
            log_odds = best_log_odds(log_proba[wrong])
            decisions.mistakes.add(placed, rows.start + wrong, truth[wrong], best[wrong], log_odds)
    _check_unseen_labels(evaluation, tally, corpus)
    return evaluation


def _evaluate_label_sets(
    model: TaggingModel, corpus: Corpus, decisions: Decisions, n_jobs: int | None
) -> MultiLabelEvaluation:
    evaluation = MultiLabelEvaluation(model.classes.tolist(), reading_of(corpus).request.exact_labels)
    chosen, tally = list(decisions.chosen), LabelTally()
    for placed, rows in _pieces(model, corpus):
        texts, truth = placed.batch.texts[rows], encoded_label_sets(placed.batch.labels[rows])
        tally.add(truth, corpus)
        ranked, _ = model.top(texts, evaluation.n_ranks, n_jobs)
        log_odds = model.predict(texts, "joint", n_jobs)
        is_given = model.decider.choose_labels(log_odds)
        is_true, (unseen_rows, unseen) = evaluation.add(truth, is_given, ranked)
        if chosen:
            decisions.of_chosen.add(log_odds[:, chosen].max(axis=1), is_true[:, chosen].max(axis=1))
        if decisions.mistakes:  # one for each label that was wrongly given, or missed
            own, labels = np.nonzero(is_given & ~is_true)
            none = np.full(len(own), NO_LABEL)
            decisions.mistakes.add(placed, rows.start + own, none, labels, log_odds[own, labels])
            own, labels = np.nonzero(is_true & ~is_given)
            against = np.append(-log_odds[own, labels], np.full(len(unseen), np.inf))
            own, labels = np.append(own, unseen_rows), np.append(labels, unseen)
            decisions.mistakes.add(placed, rows.start + own, labels, np.full(len(own), NO_LABEL), against)
    _check_unseen_labels(evaluation, tally, corpus)
    return evaluation


def _check_unseen_labels(evaluation: Tallies, tally: LabelTally, corpus: Corpus) -> None:
    """Refuse a score that would measure how the labels were read, and not the model."""
    unseen = evaluation.unseen_labels
    if not unseen or reading_of(corpus).request.exact_labels:
        return
    known = evaluation.labels[: -len(unseen)]
    tally.check_reading(corpus, unseen, known)
    if len(unseen) == len(tally.counts):
        raise ValueError(
            f"No label in the input, such as {unseen[0]!r:.60}, is a class of the model, such as "
            f"{known[0]!r:.60}. Choose the column of classes with `label`. {IF_MEANT}"
        )


def _pieces(model: Model[Any], corpus: Corpus) -> Iterator[tuple[Placed, slice]]:
    """Parts of batches, so that memory does not grow with rows x classes."""
    for placed in placed_batches(corpus):
        for rows in split_evenly(len(placed.numbers), max(PIECE_SCORES // len(model.classes), 1)):
            yield placed, rows

"""Tests a model's threshold on the documents of an update, or chooses it again from them."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Never, cast

import numpy as np

from fastnb._base.labels import Labels, places_in
from fastnb._learning.card_changes import GROWN, count_documents
from fastnb._learning.held_out import FEWEST_HELD_OUT, FOLDS, MAX_SCORES, Splitter
from fastnb._learning.held_out_rows import HeldOutRows, count_rows_for_threshold
from fastnb._learning.pipeline import train
from fastnb._learning.reporting import AnyTraining
from fastnb._learning.reporting.measuring import find_threshold, name_threshold_classes
from fastnb._learning.sample import Sample
from fastnb._learning.sources import TrainingSource, texts_source
from fastnb._learning.training import Plan
from fastnb._models.capabilities import reads_text
from fastnb._models.protocol import Model
from fastnb._scoring.intervals import estimate_share
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import (
    PrecisionOutOfReachError,
    PrecisionThreshold,
    list_answers,
    mark_classes,
)

if TYPE_CHECKING:
    from fastnb._models.mixed.model import MixedModel, TableBatch

MOST_TESTED = 2000  # new documents
MOST_RIGHT_IN_CORRECTIONS = 0.1  # a batch in which the model had no larger share right is one of corrections
MOST_GROWTH = 1.5  # a test of the model before an update says little about one that has grown by more
FEWEST_EXPECTED_ERRORS = 5  # at the threshold's precision, for a test that could have failed


class _Batch(NamedTuple):
    """Some of an update's documents or rows."""

    inputs: object
    labels: Labels
    copy_keys: np.ndarray
    source: TrainingSource


def check_threshold_on_batch(card: ModelCard, training: AnyTraining) -> PrecisionThreshold | None:
    """Return the revised card's threshold, after a test on the new documents before they were learnt.

    A batch of corrections was picked for being wrong, so it counts neither for the threshold nor against it.
    """
    before, threshold = training.start, card.threshold
    if threshold is None or threshold.outdated_by not in (None, GROWN) or len(before.classes) < 2:
        return threshold
    n_rows = min(_count_sampled(training), MOST_TESTED, max(MAX_SCORES // len(before.classes), 1))
    if n_rows == 0:
        return threshold
    batch = _take_batch(training, np.arange(n_rows))
    _, scores, truth, _, _ = _score_batch(before, batch, training).drop_copies()
    if _share_right(training.model, scores, truth) <= MOST_RIGHT_IN_CORRECTIONS:
        return threshold
    log_odds, is_right = list_answers(scores, truth, mark_classes(training.model.classes, threshold.classes))
    answers = is_right[log_odds >= threshold.log_odds]
    if len(answers) and estimate_share(float(answers.mean()), len(answers)).high < threshold.precision:
        return threshold._replace(
            outdated_by=f"only {answers.sum():,} of its {len(answers):,} answers to the new data were "
            "right, which says little if that data was picked for being hard"
        )
    is_telling = len(answers) * (1 - threshold.precision) >= FEWEST_EXPECTED_ERRORS
    is_alike = count_documents(training.model) <= MOST_GROWTH * count_documents(before)
    is_mostly_new = len(_keep_new_rows(training, np.arange(n_rows))) > n_rows / 2
    if is_telling and is_alike and is_mostly_new and answers.mean() >= threshold.precision:
        return threshold._replace(n_changed=0, outdated_by=None)
    return threshold


def set_threshold_again(training: AnyTraining) -> PrecisionThreshold:
    """Return the plan's threshold, chosen on folds of the new documents.

    Each fold is scored by the old model updated with the other folds, under the final model's calibration.
    """
    model, plan, n_rows = training.model, training.plan, _count_sampled(training)
    assert plan.precision is not None
    names, parts = name_threshold_classes(model, plan), []
    if n_rows >= FEWEST_HELD_OUT and (len(model.classes) > 1 or model.is_multi_label):
        every_row = np.arange(n_rows)
        n_wanted = min(
            count_rows_for_threshold(plan.precision, bool(names)), MAX_SCORES // len(model.classes)
        )
        splitter = Splitter(_take_batch(training, every_row).copy_keys, every_row)
        for rows in splitter.consecutive_folds(-(-n_rows // FOLDS), max(n_wanted, FEWEST_HELD_OUT)):
            if not len(tested := _keep_new_rows(training, rows)):
                continue
            others = _take_batch(training, np.delete(every_row, rows))
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the update itself has given the same warnings
                rest = train(training.start, others.source, Plan(plan.n_jobs, plan.budget)).model
            parts.append(
                _score_batch(_copy_calibration(model, rest), _take_batch(training, tested), training)
            )
    advice = (
        "An update has only its own data to set it from, which should be typical and not only corrections. "
        "A document with no new term does not count, since the model may have learnt it before. "
        "You can also update the model first, and then set the threshold with evaluate on other documents."
    )
    if not parts:
        raise PrecisionOutOfReachError(
            f"There is too little new data to set a threshold for a precision of {plan.precision:g}. {advice}"
        )
    _, scores, truth, _, _ = HeldOutRows.concatenate(parts).drop_copies()
    try:
        return find_threshold(model, scores, truth, plan.precision, names)
    except PrecisionOutOfReachError as error:
        raise PrecisionOutOfReachError(f"{error} {advice}") from None


def _keep_new_rows(training: AnyTraining, rows: np.ndarray) -> np.ndarray:
    """Return these rows of the sample, less the documents that the old model may have learnt already."""
    if not reads_text(before := training.start):
        return rows
    return rows[~before.may_have_learnt(_take_batch(training, rows).inputs, training.plan.n_jobs)]


def _copy_calibration(model: Model[Never], other: Model[Never]) -> Model[Never]:
    """Return the other model with this one's temperature or sigmoid."""
    name = "sigmoid" if model.is_multi_label else "temperature"
    return replace(other, **{name: getattr(model, name)})  # type: ignore[type-var]


def _count_sampled(training: AnyTraining) -> int:
    return cast("Sample | TableBatch", training.sample()).labels.n_rows


def _take_batch(training: AnyTraining, rows: np.ndarray) -> _Batch:
    """Return these rows of the sample of the update's data."""
    if isinstance(sample := training.sample(), Sample):
        own = sample.take(rows)
        return _Batch(own.texts, own.labels, own.copy_keys, texts_source(own.texts, own.labels, own.weights))
    from fastnb._learning.tables.sample import TableSource, take_rows
    from fastnb._learning.tables.weighting import number_copies

    model, table = cast("MixedModel", training.model), cast("TableBatch", sample)
    part = take_rows(table, rows, model.needed)
    return _Batch(part.frame, part.labels, number_copies(model, table)[rows], TableSource(lambda _: [part]))


def _score_batch(scorer: Model[Never], batch: _Batch, training: AnyTraining) -> HeldOutRows:
    """Return the calibrated scores that a model gives the batch, in columns for the final model's classes."""
    classes, is_multi_label = training.model.classes, training.model.is_multi_label
    scores = np.full((batch.labels.n_rows, len(classes)), -np.inf)
    scores[:, places_in(classes, scorer.classes)] = cast("Model[object]", scorer).predict(
        batch.inputs, "log_odds" if is_multi_label else "log_proba", training.plan.n_jobs
    )
    labels = batch.labels.drop_unused_classes().renumber_classes(classes)
    truth = labels.to_dense() if is_multi_label else labels.codes
    return HeldOutRows(classes, scores, truth, np.ones(len(truth)), batch.copy_keys)


def _share_right(model: Model[Never], scores: np.ndarray, truth: np.ndarray) -> float:
    """Return the share of the rows whose best class is true."""
    best = scores.argmax(axis=1)
    return float(np.mean(truth[np.arange(len(best)), best] if model.is_multi_label else best == truth))

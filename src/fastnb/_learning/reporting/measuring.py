"""Measures a new model's score and chooses its threshold, from the scores of held-out rows."""

from typing import TYPE_CHECKING, Never, cast

import numpy as np

from fastnb._base.labels import places_in
from fastnb._learning.card_changes import count_documents
from fastnb._learning.held_out_rows import HeldOutRows
from fastnb._learning.reporting import AnyTraining
from fastnb._learning.reservoir import MOST_COPIES
from fastnb._learning.sample import Sample
from fastnb._learning.training import Plan
from fastnb._models.protocol import Model
from fastnb._scoring.decider import above_threshold
from fastnb._scoring.intervals import allow_for_selection, estimate_f1, estimate_share
from fastnb._scoring.links.softmax import SoftmaxLink
from fastnb._scoring.model_card import Estimate, HeldOutScore, ModelCard
from fastnb._scoring.precision_threshold import (
    PrecisionOutOfReachError,
    PrecisionThreshold,
    choose_threshold,
    find_classes,
    list_answers,
    mark_classes,
)
from fastnb._scoring.temperature import Temperature

if TYPE_CHECKING:
    from fastnb._learning.tables import TableTraining
    from fastnb._learning.training import TextTraining
    from fastnb._models.multi_label.model import MultiLabelModel
    from fastnb._models.nbsvm.model import NbsvmModel
    from fastnb._models.text.model import TextModel

FEWEST_TO_SCORE = 20  # held-out documents
MOST_SHARE_LEAKED = 0.1  # of the held-out documents. Without more than this, the others are not typical.
TOO_MANY_COPIES = (
    f"over a tenth of the different documents have {MOST_COPIES} or more copies, which cannot be held out. "
    "Remove the copies, and use weights or a prior in their place"
)
TOO_MANY_COPIES_IN_COLUMN = (
    f"over a tenth of the texts sampled from a column have {MOST_COPIES} or more copies, which cannot be "
    "held out. Remove the copies, or make the column categorical if new rows will repeat its texts"
)


def measure_model(card: ModelCard, training: AnyTraining) -> ModelCard:
    """Return the card with the model's held-out score, and with the threshold that the plan asks for."""
    model, plan = training.model.validate(), training.plan
    names = name_threshold_classes(model, plan)
    if len(model.classes) < 2 and not model.is_multi_label:
        return _leave_unscored(card, plan, "the model has only one class")
    if training.n_described and not card.n_documents:
        return _leave_unscored(card, plan, "there are no labelled documents to test it or calibrate it on")
    if training.n_described and _count_labelled_classes(training) < 2:
        return _leave_unscored(card, plan, "only one class has labelled documents")
    if training.leaked is not None and training.leaked.share_of_texts > MOST_SHARE_LEAKED:
        return _leave_unscored(card, plan, TOO_MANY_COPIES_IN_COLUMN)
    rows = training.held_out or _hold_out_rows(training)
    if rows is not None and len((rows := rows.drop_copies()).truth) >= FEWEST_TO_SCORE:
        has_leaked = _mark_leaked_rows(rows, training)
        if training.leaked is None and has_leaked.mean() > MOST_SHARE_LEAKED:
            return _leave_unscored(card, plan, TOO_MANY_COPIES)
        rows = HeldOutRows(rows.classes, *(column[~has_leaked] for column in rows[1:]))
    if rows is None or len(rows.truth) < FEWEST_TO_SCORE or not _has_labels(rows):
        return _leave_unscored(
            card, plan, f"there are too few different {_name_rows(training)} to hold some out"
        )
    scores, truth = calibrate_rows(model, rows)
    estimates = (
        _score_label_sets(model, scores, truth) if model.is_multi_label else _score_labels(scores, truth)
    )
    accuracy, macro_f1 = (allow_for_selection(each, training.n_candidates) for each in estimates)
    n_untested = len(model.classes) - _count_labelled_classes(training) if training.n_described else 0
    card = card._replace(score=HeldOutScore(len(truth), accuracy, macro_f1, n_untested_classes=n_untested))
    if plan.precision is None:
        return card
    return card._replace(threshold=find_threshold(model, scores, truth, plan.precision, names))


def _count_labelled_classes(training: AnyTraining) -> int:
    """Return how many classes have labelled documents, once the descriptions have left the sample."""
    return len(cast(Sample, training.sample()).labels.classes)


def _mark_leaked_rows(rows: HeldOutRows, training: AnyTraining) -> np.ndarray:
    """Return a mask of the documents that may have copies beyond the sample's, which were never held out."""
    if training.leaked is not None:
        from fastnb._learning.tables.weighting import number_copies

        table = cast("TableTraining", training)
        return np.isin(rows.copy_keys, number_copies(table.model, table.sample())[training.leaked.mask])
    if not isinstance(sample := training.drawn_sample, Sample):
        return np.zeros(len(rows.truth), bool)
    keys, n_copies = np.unique(sample.copy_keys, return_counts=True)
    return np.isin(rows.copy_keys, keys[n_copies >= MOST_COPIES])


def _name_rows(training: AnyTraining) -> str:
    """Return what the sample has too few of. It leaves out the documents that do not fit in it."""
    if not isinstance(sample := training.drawn_sample, Sample):
        return "rows"
    n_labelled = count_documents(training.model) - training.n_guessed - training.n_described
    has_dropped_some = len(sample.texts) < min(FEWEST_TO_SCORE, n_labelled)
    return "documents of moderate length" if has_dropped_some else "documents"


def _has_labels(rows: HeldOutRows) -> bool:
    return rows.truth.ndim == 1 or bool(rows.truth.any())


def _leave_unscored(card: ModelCard, plan: Plan, reason: str) -> ModelCard:
    """Return the card with the reason for having no score, or raise an error if a precision was asked for."""
    if plan.precision is not None:
        raise PrecisionOutOfReachError(
            f"No threshold for a precision of {plan.precision:g} can be set: {reason}."
        )
    return card._replace(no_score_reason=reason)


def _hold_out_rows(training: AnyTraining) -> HeldOutRows | None:
    """Score held-out rows for a model whose training has not. Those that always try had too few."""
    model = training.model
    if model.inputs != "text":
        from fastnb._learning.tables import hold_out_rows

        return hold_out_rows(cast("TableTraining", training))
    if model.is_multi_label or getattr(model, "is_default_model", False) or training.n_guessed:
        return None
    from fastnb._learning.reporting.plain import hold_out_documents

    return hold_out_documents(cast("TextTraining[TextModel]", training))


def name_threshold_classes(model: Model[Never], plan: Plan) -> tuple[str, ...]:
    """Return the printed names of the classes that the plan's threshold is for, or raise ValueError."""
    numbers = find_classes(model.classes, plan.precision_classes)
    if numbers and len(numbers) == len(model.classes) and not model.is_multi_label:
        raise ValueError("A precision cannot be for all the classes as one. Name fewer of them, or none.")
    return tuple(str(model.classes.tolist()[number]) for number in numbers)


def find_threshold(
    model: Model[Never], scores: np.ndarray, truth: np.ndarray, precision: float, names: tuple[str, ...]
) -> PrecisionThreshold:
    """Return the threshold that reaches the precision on these calibrated scores of held-out rows."""
    log_odds, is_right = list_answers(scores, truth, mark_classes(model.classes, names))
    order = np.argsort(-log_odds)
    ranked, n_right = log_odds[order], is_right[order].astype(np.int32)
    return choose_threshold(ranked, ranked, n_right, 1 - n_right, precision, names, len(truth))


def calibrate_rows(model: Model[Never], rows: HeldOutRows) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' scores under the model's own calibration and prior, and their true classes.

    They are log-probabilities, or log-odds for several labels, with a column for each class of the model.
    This puts the models that lacked the rows, and the one that is saved, on one scale.
    """
    places, shape = places_in(model.classes, rows.classes), (len(rows.truth), len(model.classes))
    scores = np.full(shape, -np.inf)
    scores[:, places] = rows.scores
    if model.is_multi_label:
        truth, sigmoid = np.zeros(shape, bool), cast("MultiLabelModel", model).sigmoid
        truth[:, places] = rows.truth
        return sigmoid.slope * scores + sigmoid.shift, truth
    if getattr(model, "is_default_model", False):
        scores = _calibrate_default_scores(cast("NbsvmModel", model), scores, rows.lengths > 0)
    else:
        temperature = getattr(getattr(model, "refinement", None) or model, "temperature", None)
        scores = _apply_temperature(temperature, scores, rows.lengths)
    return SoftmaxLink(np.zeros(shape[1])).log_proba(scores), places[rows.truth]


def _apply_temperature(
    temperature: Temperature | None, scores: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    if temperature is None:
        return scores
    scores = np.where(np.isfinite(scores.max(axis=1, keepdims=True)), scores, 0)  # impossible in every class
    return temperature.scale_scores(scores) / np.maximum(lengths, 1)[:, None] ** temperature.power


def _calibrate_default_scores(model: "NbsvmModel", scores: np.ndarray, has_terms: np.ndarray) -> np.ndarray:
    """Return what `NbsvmModel.form_of` makes of scores that have no temperature and no given prior."""
    from fastnb._models.nbsvm.model import USUAL_TEMPERATURE

    scale, damping = (model.temperature or USUAL_TEMPERATURE).split_scale()
    scores = scores / scale
    if (shift := model.prior_shift) is not None:
        scores, damping = scores + shift, None
    return np.where(has_terms[:, None], _apply_temperature(damping, scores, has_terms), model.log_prior)


def _score_labels(log_proba: np.ndarray, truth: np.ndarray) -> tuple[Estimate, Estimate]:
    """Return the accuracy and the macro-F1 of a model of one label."""
    best, rows = log_proba.argmax(axis=1), np.arange(len(truth))
    is_right = best == truth
    pairs = np.tile(rows, 2), np.append(truth, best)
    macro_f1 = estimate_f1(np.tile(is_right / 2, 2), np.ones(2 * len(rows)), *pairs)
    return estimate_share(float(is_right.mean()), len(rows)), macro_f1


def _score_label_sets(
    model: Model[Never], log_odds: np.ndarray, truth: np.ndarray
) -> tuple[Estimate, Estimate]:
    """Return the micro-F1 and the macro-F1 of the labels that a multi-label model's `predict` gives."""
    own = cast("MultiLabelModel", model)
    is_given = above_threshold(log_odds, own.threshold)
    is_given[np.arange(len(truth)), log_odds.argmax(axis=1)] |= own.keeps_best
    rows, columns = np.nonzero(is_given | truth)
    given, true = is_given[rows, columns].astype(float), truth[rows, columns].astype(float)
    micro_f1, macro_f1 = (estimate_f1(given * true, given + true, rows, by) for by in (0 * columns, columns))
    return micro_f1, macro_f1

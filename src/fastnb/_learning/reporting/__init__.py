"""The last stage of training, which fills the model's card. It serves every kind of model."""

from typing import Never

from fastnb._learning.card_changes import count_documents, new_card, revise_card
from fastnb._learning.sample import SCORE_LIMITS, TUNING_LIMITS, Limits
from fastnb._learning.sources import TrainingSource
from fastnb._learning.training import Plan, Stage, Training
from fastnb._models.protocol import Model
from fastnb._scoring.model_card import ModelCard

TABLE_SCORE_LIMITS = Limits(5000, 2_000_000)
FEWEST_TO_TEST = 50  # new documents, for a test of the threshold in an update

AnyTraining = Training[Model[Never], TrainingSource, object]


def is_trained(model: Model[Never]) -> bool:
    """Return whether a model that training starts from has learnt anything."""
    if model.inputs == "text":
        return count_documents(model) > 0
    return any(column.statistics is not None for column in getattr(model, "columns", ()))


def _fill_card(training: AnyTraining) -> Model[Never]:
    """Set `training.card`, and return the model as it is."""
    training.card = _revise_card(training) if is_trained(training.start) else _make_card(training)
    return training.model


def _make_card(training: AnyTraining) -> ModelCard:
    """Return the card of a model that was trained from nothing."""
    card, plan = new_card(training.model), training.plan
    n_labelled = count_documents(training.model) - training.n_guessed - training.n_described
    card = _count_unlabelled(card._replace(n_documents=training.n_rows or n_labelled), training)
    if training.held_out is None and not (plan.reports_score or plan.descriptions) and plan.precision is None:
        return card
    from fastnb._learning.reporting.measuring import measure_model  # a plain fit does without

    return measure_model(card, training)


def _revise_card(training: AnyTraining) -> ModelCard:
    """Return the card of an updated model."""
    plan, old = training.plan, _count_unlabelled(training.plan.card, training)
    card = revise_card(old, "update", training.start, training.model, n_rows=training.n_rows)
    if plan.precision is not None:
        from fastnb._learning.reporting.updates import set_threshold_again

        return card._replace(threshold=set_threshold_again(training))
    if not _has_threshold(plan):
        return card
    n_new = training.n_rows or count_documents(training.model) - count_documents(training.start)
    if n_new >= FEWEST_TO_TEST:
        from fastnb._learning.reporting.updates import check_threshold_on_batch

        return card._replace(threshold=check_threshold_on_batch(card, training))
    return card


def _count_unlabelled(card: ModelCard, training: AnyTraining) -> ModelCard:
    """Return the card with the guessed documents and the descriptions of this training added."""
    return card._replace(
        n_unlabelled=card.n_unlabelled + training.n_guessed,
        n_descriptions=card.n_descriptions + training.n_described,
    )


def _has_threshold(plan: Plan) -> bool:
    """Return whether the model that is updated has a threshold which still stands."""
    return plan.card.threshold is not None and plan.card.threshold.outdated_by is None


def _needs_large_sample(start: Model[Never], plan: Plan) -> bool:
    return plan.precision is not None or _has_threshold(plan)


def _needs_score(start: Model[Never], plan: Plan) -> bool:
    return plan.reports_score and not is_trained(start)


def _keep_model(training: AnyTraining) -> Model[Never]:
    return training.model


FILL_CARD = Stage(_fill_card, limits=None)
# These only have a sample drawn for it, for the kinds of model whose other stages may need none.
SAMPLE_FOR_THRESHOLD = Stage(_keep_model, _needs_large_sample, TUNING_LIMITS)
SAMPLE_FOR_SCORE = Stage(_keep_model, _needs_score, SCORE_LIMITS)
SAMPLE_FOR_TABLE_SCORE = Stage(_keep_model, _needs_score, TABLE_SCORE_LIMITS)

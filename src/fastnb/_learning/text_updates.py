"""Adds texts that are in memory to either model of single-label text, or takes them out."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from numpy.typing import ArrayLike

from fastnb._base.labels import Labels
from fastnb._learning.card_changes import revise_card
from fastnb._learning.nbsvm import updating
from fastnb._learning.pipeline import train
from fastnb._learning.sources import texts_source
from fastnb._learning.training import Plan
from fastnb._models.text.counting import count_texts
from fastnb._models.text.model import TextModel
from fastnb._models.text.online import update_without_rebuild
from fastnb._models.text_models import FullTextModel
from fastnb._scoring.model_card import ModelCard

Full = TypeVar("Full", bound=FullTextModel)
Texts = Iterable[object]
Update = Callable[[Full, Texts, Labels, ArrayLike | None, int | None], Full | None]  # the last is n_jobs


class Updater(NamedTuple, Generic[Full]):
    """The functions that change one class of model."""

    learn_few: Update[Full]  # returns None if there are too many texts, or they need training in full
    forget: Update[Full]  # returns None if no document is left


def update_model_and_card(
    model: FullTextModel, texts: Texts, labels: Labels, sample_weight: ArrayLike | None, plan: Plan
) -> tuple[FullTextModel, ModelCard]:
    """Return the model, which may be untrained, with these texts learnt, and what `plan.card` becomes."""
    model.check_can_learn_in_batches()
    has_budget, learn_few = plan.budget is not None, _choose_updater(model).learn_few
    if not has_budget and (learnt := learn_few(model, texts, labels, sample_weight, plan.n_jobs)):
        return learnt, revise_card(plan.card, "update", model, learnt)
    training = train(model, texts_source(texts, labels, sample_weight, has_budget), plan)
    return training.model, training.card


def forget_texts(
    model: FullTextModel, texts: Texts, labels: Labels, sample_weight: ArrayLike | None, n_jobs: int | None
) -> FullTextModel | None:
    """Return the model without these texts, or None if no document is left."""
    model.check_can_forget()
    return _choose_updater(model).forget(model, texts, labels, sample_weight, n_jobs)


def _choose_updater(model: FullTextModel) -> Updater:
    if model.is_default_model:
        return Updater(updating.learn_texts, updating.forget_texts)
    return Updater(_add_few_counts, _subtract_counts)


def _add_few_counts(
    model: TextModel, texts: Texts, labels: Labels, sample_weight: ArrayLike | None, _: int | None
) -> TextModel | None:
    return update_without_rebuild(model, texts, labels, sample_weight, 1)


def _subtract_counts(
    model: TextModel, texts: Texts, labels: Labels, sample_weight: ArrayLike | None, n_jobs: int | None
) -> TextModel | None:
    return update_without_rebuild(model, texts, labels, sample_weight, -1) or model.subtract_statistics(
        count_texts(model.analysis, texts, labels, sample_weight, n_jobs)
    )

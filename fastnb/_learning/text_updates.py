"""Adds documents to either model of single-label text, or takes them out, by that model's own method."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from numpy.typing import ArrayLike

from fastnb._base.labels import Labels
from fastnb._learning.nbsvm import updating
from fastnb._learning.pipeline import train
from fastnb._learning.sources import DocumentSource, texts_source
from fastnb._learning.training import Plan
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.text.counting import CountingTask
from fastnb._models.text.model import TextModel
from fastnb._models.text.online import update_without_rebuild
from fastnb._models.text_models import FullTextModel
from fastnb._scoring.priors import validate_prior

Full = TypeVar("Full", bound=FullTextModel)
Texts = Iterable[object]
# Is given a model, texts, labels, weights and n_jobs. It returns None unless the texts are a short list.
QuickUpdate = Callable[[Full, Texts, Labels, ArrayLike | None, int | None], Full | None]


class Updater(NamedTuple, Generic[Full]):
    """The functions that change one class of model."""

    learn_few: QuickUpdate[Full]
    forget_few: QuickUpdate[Full]
    forget_source: Callable[[Full, DocumentSource, int | None], Full | None]


def learn_texts(
    model: FullTextModel, texts: Texts, labels: Labels, sample_weight: ArrayLike | None, plan: Plan
) -> FullTextModel:
    """Return the model, which may be untrained, with these texts learnt."""
    model.check_can_learn_in_batches()
    if plan.budget is None and model.n_documents:
        learnt = UPDATERS[type(model)].learn_few(model, texts, labels, sample_weight, plan.n_jobs)
        if learnt is not None:
            return learnt
    return train(model, texts_source(texts, labels, sample_weight, plan.budget is not None), plan).model


def forget_texts(
    model: FullTextModel, texts: Texts, labels: Labels, sample_weight: ArrayLike | None, n_jobs: int | None
) -> FullTextModel | None:
    """Return the model without these texts, or None if no document is left."""
    model.check_can_forget()
    remaining = UPDATERS[type(model)].forget_few(model, texts, labels, sample_weight, n_jobs)
    return remaining or forget_source(model, texts_source(texts, labels, sample_weight), n_jobs)


def forget_source(model: Full, source: DocumentSource, n_jobs: int | None) -> Full | None:
    """Return the model without the source's documents, or None if no document is left."""
    model.check_can_forget()
    remaining = UPDATERS[type(model)].forget_source(model, source, n_jobs)
    if remaining is not None:
        validate_prior(model.estimation.class_prior, len(remaining.classes))
    return remaining


def _subtract_counts(model: TextModel, source: DocumentSource, n_jobs: int | None) -> TextModel | None:
    return model.subtract_statistics(source.count(CountingTask(model.analysis, n_jobs), None))


UPDATERS: dict[type, Updater] = {
    TextModel: Updater(
        lambda model, texts, labels, weights, _: update_without_rebuild(model, texts, labels, weights, 1),
        lambda model, texts, labels, weights, _: update_without_rebuild(model, texts, labels, weights, -1),
        _subtract_counts,
    ),
    NbsvmModel: Updater(updating.learn_texts, lambda *_: None, updating.forget_source),
}

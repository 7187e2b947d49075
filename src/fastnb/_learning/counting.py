"""The stage of training that counts the terms of all the documents."""

from typing import TypeVar

from fastnb._learning.sources import DocumentSource
from fastnb._learning.training import Stage, TextTraining, Trained
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.text.counting import Counted, Counter, CountingTask
from fastnb._models.text.model import TextModel

Counting = TypeVar("Counting", TextModel, MultiLabelModel)


def count_source(training: TextTraining[Trained], counter: Counter[Counted]) -> Counted:
    """Return the statistics of the source's documents, and draw the sample on the way."""
    reservoir = training.new_reservoir()
    with training.plan.observer.reading("Training"):
        statistics = training.source.count(counter, reservoir)
    if reservoir is not None:
        training.drawn_sample = reservoir.sample()
    return statistics


def _count_terms(training: TextTraining[Counting]) -> Counting:
    """Return the model with the counts of the source's documents added."""
    model, plan = training.model, training.plan
    model.check_can_learn()
    counter = CountingTask(model.analysis, plan.n_jobs, plan.budget)
    return model.add_statistics(count_source(training, counter), plan.budget)


COUNT_TERMS: Stage = Stage(_count_terms, limits=None)


def forget_source(model: TextModel, source: DocumentSource, n_jobs: int | None) -> TextModel | None:
    """Return the model less the counts of the source's documents, or None if no document is left."""
    model.check_can_forget()
    return model.subtract_statistics(source.count(CountingTask(model.analysis, n_jobs), None))

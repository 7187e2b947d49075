"""The stage of training that counts the terms of all the documents."""

from typing import TypeVar

from fastnb._learning.training import Stage, TextTraining
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.text.counting import CountingTask
from fastnb._models.text.model import TextModel

Counting = TypeVar("Counting", TextModel, MultiLabelModel)


def _count_terms(training: TextTraining[Counting]) -> Counting:
    """Return the model with the counts of the source's documents added, and draw the sample on the way."""
    model, plan, reservoir = training.model, training.plan, training.new_reservoir()
    model.check_can_learn()
    with plan.observer.reading("Training"):
        statistics = training.source.count(CountingTask(model.analysis, plan.n_jobs, plan.budget), reservoir)
    if reservoir is not None:
        training.drawn_sample = reservoir.sample()
    return model.add_statistics(statistics, plan.budget)


COUNT_TERMS: Stage = Stage(_count_terms, limits=None)

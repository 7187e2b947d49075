"""Keeps a multi-label model of plain Naive Bayes calibrated as it counts more documents."""

from fastnb._learning.multi_label.calibration import finish_update
from fastnb._learning.sample import Sample
from fastnb._learning.training import Stage, TextTraining
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.text.counting import count_texts


def _recalibrate(training: TextTraining[MultiLabelModel]) -> MultiLabelModel:
    before, n_jobs = training.start, training.plan.n_jobs

    def learn(part: Sample) -> MultiLabelModel:
        statistics = count_texts(before.analysis, part.texts, part.labels, part.weights, n_jobs)
        return before.add_statistics(statistics, training.plan.budget)

    return finish_update(before, training.model, training.sample(), learn, n_jobs)


RECALIBRATE = Stage(_recalibrate, lambda start, plan: bool(start.counted.addends))

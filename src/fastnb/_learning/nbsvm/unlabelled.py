"""Makes the default model learn from guessed labels, in a first fit or in an update."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastnb._learning.guessing import Samples, SelfTraining, TermGuessSource, TunedExpectationMaximisation
from fastnb._learning.held_out import HeldOutScores
from fastnb._learning.nbsvm.calibration import calibrate_model, score_held_out
from fastnb._learning.nbsvm.fitting import fit_without
from fastnb._learning.nbsvm.tuning import compute_metric
from fastnb._learning.nbsvm.updating import count_sample, learn_documents
from fastnb._learning.sample import Sample
from fastnb._learning.sources import DocumentStream
from fastnb._learning.training import Stage, TextTraining, Trial, best_trial
from fastnb._learning.unlabelled import FoldResult, GuessLearner, add_unlabelled, choose_guess_weight
from fastnb._models.nbsvm.merging import remove_svm
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.vocabulary import bound_vocabulary

LEAST_COUNTED_WEIGHT = 1 / 16  # masses are whole numbers of a small unit, and less would be rounded away


class _NbsvmLearner(GuessLearner[NbsvmModel]):
    """What a first fit and an update share: the guesses' weights, the temperature and the held-out score."""

    @abstractmethod
    def _learn_labels(self, held: Sample, kept: Sample) -> NbsvmModel:
        """Return the model of the labels alone, without the `held` part of the labelled sample."""

    @abstractmethod
    def _add_guesses(
        self, model: NbsvmModel, labelled: Sample, counted: NbsvmStatistics, guessed: Sample
    ) -> NbsvmModel:
        """Return the model with guesses learnt, given their counts, a sample of them and one of its own."""

    def hold_out(self, labelled: Sample, rows: np.ndarray) -> NbsvmModel | None:
        try:
            return self._learn_labels(*self._split_sample(labelled, rows)).validate()
        except ValueError:  # the other folds have no terms
            return None

    def _split_sample(self, labelled: Sample, rows: np.ndarray) -> tuple[Sample, Sample]:
        """Return these rows of the labelled sample, and the others."""
        others = np.delete(np.arange(len(labelled.texts)), rows)
        return labelled.take(rows, self.model.classes), labelled.take(others)

    def score_fold(
        self, labelled: Sample, rows: np.ndarray, guess: Callable[[NbsvmModel], Sample], n_unlabelled: int
    ) -> FoldResult | None:
        if (rest := self.hold_out(labelled, rows)) is None:
            return None
        held, kept = self._split_sample(labelled, rows)
        guessed = guess(rest)
        has_text = np.array([bool(text) for text in guessed.texts])
        weights = has_text * self._counted_weight(n_unlabelled) * n_unlabelled / len(has_text)
        counted = count_sample(rest, Sample(guessed.texts, guessed.labels, weights), self.n_jobs)
        taught = self._add_guesses(rest, kept, counted, self._weigh_for_svm(guessed, n_unlabelled))
        is_right = score_held_out(rest, held, self.n_jobs).scores.argmax(axis=1) == held.labels.codes
        return FoldResult(is_right, score_held_out(taught, held, self.n_jobs), guessed.labels.codes)

    def learn_guesses(
        self, source: DocumentStream, guessed: Sample, n_unlabelled: int, scores: list[HeldOutScores]
    ) -> NbsvmModel:
        training, weight = self.training, self._counted_weight(n_unlabelled)
        source = source.map_batches(lambda batch: batch._replace(weights=weight * np.asarray(batch.weights)))
        with training.plan.observer.reading_unlabelled("Counting unlabelled"):
            counted = source.count(self.model.counter(self.n_jobs, training.plan.budget), None)
        guessed = self._weigh_for_svm(guessed, n_unlabelled)
        taught = self._add_guesses(self.model, training.sample(), counted, guessed)
        if not scores or len(taught.classes) < 2:
            return taught
        held_out = HeldOutScores(*map(np.concatenate, zip(*scores, strict=True)))
        settings = best_trial(training.trials).settings if training.trials else {}
        score = compute_metric(held_out, training.plan.scoring or "accuracy")
        training.trials = [Trial(settings, score, len(held_out.truth))]
        return calibrate_model(taught, scores)

    def _guess_weight(self, n_unlabelled: int) -> float:
        unit = self.model.statistics.weight_unit
        return unit * choose_guess_weight(self.model.class_count.sum() / unit, n_unlabelled)

    def _counted_weight(self, n_unlabelled: int) -> float:
        return max(self._guess_weight(n_unlabelled), LEAST_COUNTED_WEIGHT * self.model.statistics.weight_unit)

    def _weigh_for_svm(self, guessed: Sample, n_unlabelled: int) -> Sample:
        """Return the sample without its empty texts, weighted to stand for all the guesses."""
        weight = self._guess_weight(n_unlabelled) * n_unlabelled / len(guessed.texts)
        guessed = guessed.take(np.flatnonzero([bool(text) for text in guessed.texts]))
        weight = min(weight, self.model.statistics.weight_unit)
        return Sample(guessed.texts, guessed.labels, np.full(len(guessed.texts), weight))


class _FirstFitLearner(_NbsvmLearner):
    """Fits the SVM anew, on the labelled and the guessed documents shuffled together."""

    def new_guess_source(self, samples: Samples) -> TermGuessSource:
        if len(samples.labelled.labels.classes) < 2:  # which leaves nothing to tune
            return SelfTraining(samples, self.n_jobs)
        return TunedExpectationMaximisation(samples, self.model.analysis, self.n_jobs)

    def _learn_labels(self, held: Sample, kept: Sample) -> NbsvmModel:
        return self._refit(remove_svm(self.model).statistics, held, kept)

    def _add_guesses(
        self, model: NbsvmModel, labelled: Sample, counted: NbsvmStatistics, guessed: Sample
    ) -> NbsvmModel:
        counter = model.counter(self.n_jobs, self.training.plan.budget)
        statistics, both = counter.add(remove_svm(model).statistics, counted), labelled.concatenate(guessed)
        order = np.random.default_rng(model.random_state or 0).permutation(len(both.texts))
        return self._refit(statistics, both.take(order[:0], statistics.classes), both.take(order))

    def _refit(self, statistics: NbsvmStatistics, held: Sample, sample: Sample) -> NbsvmModel:
        start = replace(self.model, statistics=statistics, temperature=None)
        return fit_without(start, count_sample(start, held, self.n_jobs), sample, self.n_jobs)


class _UpdateLearner(_NbsvmLearner):
    """Learns the guesses as an update learns any documents, so that what the SVM knew is kept."""

    def new_guess_source(self, samples: Samples) -> TermGuessSource:
        return SelfTraining(samples, self.n_jobs)

    def _learn_labels(self, held: Sample, kept: Sample) -> NbsvmModel:
        start = self.training.start
        return learn_documents(start, count_sample(start, kept, self.n_jobs), kept, self.n_jobs)

    def _add_guesses(
        self, model: NbsvmModel, labelled: Sample, counted: NbsvmStatistics, guessed: Sample
    ) -> NbsvmModel:
        learnt = learn_documents(model, counted, guessed, self.n_jobs)
        statistics = bound_vocabulary(learnt.statistics, self.training.plan.budget, self.n_jobs)
        return replace(learnt, statistics=statistics)


def _add_unlabelled(training: TextTraining[NbsvmModel]) -> NbsvmModel:
    return add_unlabelled((_UpdateLearner if training.start.n_documents else _FirstFitLearner)(training))


UNLABELLED = Stage(_add_unlabelled, lambda start, plan: plan.unlabelled is not None)

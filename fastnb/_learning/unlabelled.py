"""Counts unlabelled documents under guessed labels, unless held-out labels say that it hurts."""

import warnings
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from fastnb._base.labels import Labels
from fastnb._learning.calibration import calibrate_on_scores
from fastnb._learning.held_out import FOLDS, MAX_SCORES, HeldOutScores, Splitter, cross_validate
from fastnb._learning.mixture import MAX_CELLS, ROUNDS, Guesser, Mixture, softmax
from fastnb._learning.reservoir import DocumentReservoir
from fastnb._learning.sample import TUNING_LIMITS, Limits, Sample
from fastnb._learning.training import Stage, TextTraining
from fastnb._models.text.counting import CountingTask, LabelledBatch, count_texts
from fastnb._models.text.model import TextModel
from fastnb.smoothing import ChurchGale, GoodTuring, Katz

LABELLED_SHARE = 0.2  # of the whole weight, at least
FIRST_MARGIN = 1.0  # the labelled model's median margin over the second class, in nats, as the rounds start
ENOUGH_HELD_OUT = 5000
USUAL_GAIN = 12  # in held-out documents; see `_HeldOutComparison.passes_sign_test`
LEAST_AGREEMENT = 0.75  # Cohen's kappa; see `_HeldOutComparison.are_guesses_stable`
UNSTABLE = (
    "the guesses for them change too much when a few labels are left out, so the classes are not the "
    "text's natural groups. Label more documents first."
)
NOT_USED = "The unlabelled documents were not used: "


def _add_unlabelled(training: TextTraining[TextModel]) -> TextModel:
    """Return the model with the unlabelled documents counted, if the evidence is that they help."""
    model, plan = training.model.validate(), training.plan
    assert plan.unlabelled is not None
    most = min(TUNING_LIMITS.n_documents, MAX_CELLS // 2 // len(model.classes))
    limits = Limits(max(most, 1), TUNING_LIMITS.n_characters)
    labelled, reservoir = training.sample().restrict(limits), DocumentReservoir(model.random_state, limits)
    with plan.observer.reading_unlabelled("Sampling unlabelled"):
        source = training.cleanup.enter_context(plan.unlabelled.fill_reservoir(reservoir))
    texts = reservoir.sample().texts
    if not (labelled.texts and model.known_terms(texts).any()):
        cause = "they have no term in common with the labelled ones" if texts else "there are none"
        warnings.warn(f"{NOT_USED}{cause}.", stacklevel=2)
        return model
    folds, rounds = _choose_folds(labelled), count(1)
    with plan.observer.working("Guessing labels") as report:
        n_rounds = ROUNDS * (len(folds) + 1)
        fit = _SemiSupervisedFit(model, labelled, texts, reservoir.n_offered, plan.n_jobs)
        comparison = fit.compare(folds, lambda: report(next(rounds) / n_rounds))
        if not comparison.passes_sign_test(model.n_documents, reservoir.n_offered):
            warnings.warn(f"{NOT_USED}{comparison.describe()}, which is no sure gain.", stacklevel=2)
            return model
        guess, codes = fit.guess_labels(model, np.empty(0, int), lambda: report(next(rounds) / n_rounds))
        if not comparison.are_guesses_stable(codes):
            warnings.warn(f"{NOT_USED}{UNSTABLE}", stacklevel=2)
            return model

    def attach_guesses(batch: LabelledBatch) -> LabelledBatch:
        has_text = batch.documents.lengths() > 0
        return LabelledBatch(batch.documents, Labels(model.classes, guess(batch.documents)), 1.0 * has_text)

    with plan.observer.reading_unlabelled("Counting unlabelled"):
        guessed = source.map_batches(attach_guesses).count(
            CountingTask(model.analysis, plan.n_jobs, plan.budget), None
        )
    weight = _guess_weight(model, guessed.n_documents)
    taught = model.add_statistics(guessed.times(weight), plan.budget)
    training.guessed = Sample(texts, Labels(model.classes, codes), np.full(len(texts), weight))
    plan.observer.guessed(guessed.n_documents, comparison.describe())
    # Later folds would be too sure, as the guesses have learnt from their labels.
    return calibrate_on_scores(taught, comparison.scores) if model.estimation.calibrate else taught


UNLABELLED = Stage(_add_unlabelled, lambda start, plan: plan.unlabelled is not None)


def _guess_weight(model: TextModel, n_guesses: int) -> float:
    """Return the weight of a guess that leaves the labels their share: a power of two, so that sums stay
    exact.
    """
    if isinstance(model.estimation.smoothing, GoodTuring | Katz | ChurchGale):  # these need whole counts
        return 1.0
    room = model.class_count.sum() * (1 / LABELLED_SHARE - 1) / max(n_guesses, 1)
    return min(2.0 ** np.round(np.log2(room)), 1.0)


def _choose_folds(sample: Sample) -> list[np.ndarray]:
    """Return as many stratified fifths of the sample as are needed. A class's only text is never held out."""
    splitter, codes = Splitter.for_sample(sample), sample.labels.codes
    n_texts = np.bincount(codes[splitter.originals], minlength=len(sample.labels.classes))
    numbers = splitter.stratified_fold_numbers(codes, FOLDS)
    most = min(ENOUGH_HELD_OUT, max(MAX_SCORES // len(n_texts), 1))
    folds = [np.flatnonzero((numbers == number) & (n_texts[codes] > 1))[:most] for number in range(FOLDS)]
    return [fold for number, fold in enumerate(folds) if len(fold) and sum(map(len, folds[:number])) < most]


class _HeldOutComparison(NamedTuple):
    """How the held-out documents fared without the unlabelled ones, and with them."""

    is_right_without: np.ndarray
    is_right_with: np.ndarray
    scores: list[HeldOutScores]
    guesses: list[np.ndarray]  # for the unlabelled sample, from each fold

    def passes_sign_test(self, n_labelled: int, n_unlabelled: int) -> bool:
        """Return whether a sign test on the held-out answers lets the unlabelled documents be used.

        By chance, the gain in right answers has a spread of the root of the changed ones.
        A gain of one spread is asked for. But a few labels can prove little, the settings were tuned on
        those very labels, and a mass of unlabelled text usually helps. So the more the unlabelled documents
        outnumber the labelled, the more of `USUAL_GAIN` is granted, though never a loss of two spreads.
        """
        granted = USUAL_GAIN * max(n_unlabelled - n_labelled, 0) / (n_unlabelled + n_labelled)
        return bool(self._gain >= max(self._spread - granted, -2 * self._spread))

    def are_guesses_stable(self, guesses: np.ndarray) -> bool:
        """Return whether these guesses, made with all the labels, agree with those of the folds.

        Where the classes are natural groups of the text, the rounds find them from any few labels. Where they
        are not, as with sentiment, the result depends on the start, and only a clear gain counts.
        """
        if not self.guesses or self._gain > 2 * self._spread:
            return True
        return bool(np.mean([_cohens_kappa(guesses, own) for own in self.guesses]) >= LEAST_AGREEMENT)

    @property
    def _gain(self) -> int:
        """How many more held-out answers were right with the unlabelled documents."""
        return int(self.is_right_with.sum() - self.is_right_without.sum())

    @property
    def _spread(self) -> float:
        """The standard deviation that the gain would have by chance."""
        return float(np.sqrt((self.is_right_with != self.is_right_without).sum()))

    def describe(self) -> str:
        """Return the two numbers of right answers, as part of a message."""
        return (
            f"of {len(self.is_right_with):,} held-out labelled documents, {self.is_right_with.sum():,} "
            f"were right with them and {self.is_right_without.sum():,} without"
        )


class _SemiSupervisedFit:
    """Guesses labels for a sample of the unlabelled documents, which follows the labelled one in a
    mixture.
    """

    def __init__(
        self, model: TextModel, labelled: Sample, texts: list[str], n_unlabelled: int, n_jobs: int | None
    ) -> None:
        self._model, self._labelled, self._texts, self._n_jobs = model, labelled, texts, n_jobs
        self._n_unlabelled = n_unlabelled
        self._mixture = Mixture(model.analysis, labelled.texts + texts, len(model.classes), n_jobs)
        self._truth = labelled.labels.renumber_classes(model.classes).codes

    def guess_labels(
        self, start: TextModel, held: np.ndarray, round_done: Callable[[], None]
    ) -> tuple[Guesser, np.ndarray]:
        """Fit the mixture without the `held` labelled rows, and return its guesser and the sample's
        guesses.
        """
        weights = self._labelled.weights / self._labelled.weights.mean()
        weights[held] = 0
        weights *= max(len(self._texts) / weights.sum() / (1 / LABELLED_SHARE - 1), 1)
        shares = np.zeros((len(weights) + len(self._texts), len(start.classes)))
        shares[np.arange(len(weights)), self._truth] = weights
        shares[len(weights) :] = _soft_shares(start.predict(self._texts, "joint", self._n_jobs))
        guess, best = self._mixture.fit(shares, np.arange(len(shares)) < len(weights), round_done)
        return guess, best[len(weights) :]

    def compare(self, folds: list[np.ndarray], round_done: Callable[[], None]) -> _HeldOutComparison:
        """Score each fold of the labelled sample with a model that has the guesses, and with one that has
        not.
        """
        model, n_jobs = self._model, self._n_jobs
        weight = _guess_weight(model, self._n_unlabelled) * round(self._n_unlabelled / len(self._texts))

        def score_fold(
            rest: TextModel, held: Sample, rows: np.ndarray
        ) -> tuple[np.ndarray, HeldOutScores, np.ndarray]:
            guesses = Labels(model.classes, self.guess_labels(rest, rows, round_done)[1])
            taught = rest.add_statistics(
                count_texts(model.analysis, self._texts, guesses, None, n_jobs).times(weight)
            )
            is_right = rest.predict(held.texts, "best", n_jobs) == model.classes[held.labels.codes]
            return is_right, HeldOutScores.from_model(taught, held, n_jobs), guesses.codes

        parts = cross_validate(model, self._labelled, folds, score_fold, n_jobs)
        scores, nothing = [part[1] for part in parts], np.empty(0, bool)
        without_them = np.concatenate([nothing, *(part[0] for part in parts)])
        with_them = np.concatenate([nothing, *(own.scores.argmax(axis=1) == own.truth for own in scores)])
        return _HeldOutComparison(without_them, with_them, scores, [part[2] for part in parts])


def _cohens_kappa(first: np.ndarray, second: np.ndarray) -> float:
    """Return how far two lists of class numbers agree, from 0 for chance to 1 for always."""
    n_classes = max(first.max(), second.max()) + 1
    shares = [np.bincount(codes, minlength=n_classes) / len(codes) for codes in (first, second)]
    by_chance = (shares[0] * shares[1]).sum()
    return float(((first == second).mean() - by_chance) / (1 - by_chance)) if by_chance < 1 else 1.0


def _soft_shares(scores: np.ndarray) -> np.ndarray:
    """Return softened probabilities to start from, since sure ones would leave the rounds nothing to mend."""
    scores = np.nan_to_num(scores, nan=-1e100, posinf=1e100, neginf=-1e100)
    if scores.shape[1] == 1:
        return np.ones_like(scores)
    margins = np.diff(np.partition(scores, -2)[:, -2:])
    return softmax(scores * (FIRST_MARGIN / max(float(np.median(margins)), 1e-6)))

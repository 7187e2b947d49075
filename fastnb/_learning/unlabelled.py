"""Counts unlabelled documents under guessed labels, unless held-out labels say that it hurts."""

import warnings
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from fastnb._base.labels import Labels
from fastnb._learning.calibration import MAX_SCORES, held_out_scores, with_temperature, without
from fastnb._learning.held_out import FOLDS, order_by_similarity
from fastnb._learning.mixture import MAX_CELLS, ROUNDS, Guesser, Mixture, softmax
from fastnb._learning.run import Run, Stage
from fastnb._learning.sample import TUNING_LIMITS, Limits, Reservoir, Sample
from fastnb._models.text.counting import Labelled, count_texts
from fastnb._models.text.model import TextModel
from fastnb.smoothing import ChurchGale, GoodTuring, Katz

LABELLED_SHARE = 0.2  # of the whole weight, at least
FIRST_LEAD = 1.0  # the labelled model's usual lead over the second class, in nats, as the rounds start
ENOUGH_HELD_OUT = 5000
USUAL_GAIN = 12  # in held-out documents; see `_Verdict.allows`
LEAST_AGREEMENT = 0.75  # Cohen's kappa; see `_Verdict.trusts`
UNSTABLE = (
    "the guesses for them change too much when a few labels are left out, so the classes are not the "
    "text's natural groups. Label more documents first."
)
NOT_USED = "The unlabelled documents were not used: "


def _add_unlabelled(run: Run) -> TextModel:
    model, plan = run.model.checked(), run.plan
    assert plan.unlabelled is not None
    most = min(TUNING_LIMITS.n_documents, MAX_CELLS // 2 // len(model.classes))
    limits = Limits(max(most, 1), TUNING_LIMITS.n_characters)
    labelled, reservoir = run.sample(limits), Reservoir(model.estimation.random_state, limits)
    with plan.observer.reading_unlabelled("Sampling unlabelled"):
        source = run.cleanup.enter_context(plan.unlabelled.sampled(reservoir))
    texts = reservoir.sample().texts
    if not (labelled.texts and model.known_terms(texts).any()):
        cause = "they have no term in common with the labelled ones" if texts else "there are none"
        warnings.warn(f"{NOT_USED}{cause}.", stacklevel=2)
        return model
    folds, rounds = _folds(labelled), count(1)
    with plan.observer.working("Guessing labels") as report:
        n_rounds = ROUNDS * (len(folds) + 1)
        lesson = _Lesson(model, labelled, texts, reservoir.n_offered, plan.n_jobs)
        verdict = lesson.verdict(folds, lambda: report(next(rounds) / n_rounds))
        if not verdict.allows(model.n_documents, reservoir.n_offered):
            warnings.warn(f"{NOT_USED}{verdict.in_words()}, which is no sure gain.", stacklevel=2)
            return model
        guess, codes = lesson.guesses(model, np.empty(0, int), lambda: report(next(rounds) / n_rounds))
        if not verdict.trusts(codes):
            warnings.warn(f"{NOT_USED}{UNSTABLE}", stacklevel=2)
            return model

    def with_guesses(batch: Labelled) -> Labelled:
        has_text = batch.documents.lengths() > 0
        return Labelled(batch.documents, Labels(model.classes, guess(batch.documents)), 1.0 * has_text)

    with plan.observer.reading_unlabelled("Counting unlabelled"):
        guessed = source.mapped(with_guesses).count(model.analysis, plan.n_jobs, plan.budget, None)
    weight = _guess_weight(model, guessed.n_documents)
    taught = model.plus(guessed.times(weight), plan.budget)
    run.guessed = Sample(texts, Labels(model.classes, codes), np.full(len(texts), weight))
    plan.observer.guessed(guessed.n_documents, verdict.in_words())
    # Later folds would be too sure, as the guesses have learnt from their labels.
    return with_temperature(taught, verdict.scores) if model.estimation.calibrate else taught


UNLABELLED = Stage(lambda start, plan: plan.unlabelled is not None, _add_unlabelled)


def _guess_weight(model: TextModel, n_guesses: int) -> float:
    """About what leaves the labels their share. It is a power of two, so that sums stay exact."""
    if isinstance(model.estimation.smoothing, GoodTuring | Katz | ChurchGale):  # these need whole counts
        return 1.0
    room = model.class_count.sum() * (1 / LABELLED_SHARE - 1) / max(n_guesses, 1)
    return min(2.0 ** np.round(np.log2(room)), 1.0)


def _folds(sample: Sample) -> list[np.ndarray]:
    """Fifths of each class, as many as it takes. A class's only document is never held out."""
    _, firsts, copies = np.unique(sample.copy_keys, return_index=True, return_inverse=True)
    codes, order = sample.labels.codes, order_by_similarity(sample)
    order = order[firsts[copies[order]] == order]  # the other copies follow the first
    order = order[np.argsort(codes[order], kind="stable")]
    sizes = np.bincount(codes[order])
    own_size = sizes[codes[order]]
    rank = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[codes[order]]
    fifth = np.where(own_size > 1, rank * FOLDS // own_size, -1)
    most = min(ENOUGH_HELD_OUT, max(MAX_SCORES // len(sizes), 1))
    folds = [np.flatnonzero(np.isin(firsts[copies], np.sort(order[fifth == n])[:most])) for n in range(FOLDS)]
    return [fold for number, fold in enumerate(folds) if len(fold) and sum(map(len, folds[:number])) < most]


class _Verdict(NamedTuple):
    """How the held-out documents fared without the unlabelled ones, and with them."""

    is_right_without: np.ndarray
    is_right_with: np.ndarray
    scores: list[tuple[np.ndarray, ...]]
    guesses: list[np.ndarray]  # for the unlabelled sample, from each fold

    def allows(self, n_labelled: int, n_unlabelled: int) -> bool:
        """A sign test. By chance, the gain in right answers has a spread of the root of the changed ones.

        A gain of one spread is asked for. But a few labels can prove little, the settings were tuned on
        those very labels, and a mass of unlabelled text usually helps. So the more the unlabelled documents
        outnumber the labelled, the more of `USUAL_GAIN` is granted, though never a loss of two spreads.
        """
        granted = USUAL_GAIN * max(n_unlabelled - n_labelled, 0) / (n_unlabelled + n_labelled)
        return bool(self._gain >= max(self._spread - granted, -2 * self._spread))

    def trusts(self, guesses: np.ndarray) -> bool:
        """Return whether these guesses, made with all the labels, agree with those of the folds.

        Where the classes are natural groups of the text, the rounds find them from any few labels. Where they
        are not, as with sentiment, the result depends on the start, and only a clear gain counts.
        """
        if not self.guesses or self._gain > 2 * self._spread:
            return True
        return bool(np.mean([_cohens_kappa(guesses, own) for own in self.guesses]) >= LEAST_AGREEMENT)

    @property
    def _gain(self) -> int:
        return int(self.is_right_with.sum() - self.is_right_without.sum())

    @property
    def _spread(self) -> float:
        return float(np.sqrt((self.is_right_with != self.is_right_without).sum()))

    def in_words(self) -> str:
        return (
            f"of {len(self.is_right_with):,} held-out labelled documents, {self.is_right_with.sum():,} "
            f"were right with them and {self.is_right_without.sum():,} without"
        )


class _Lesson:
    """The two samples, and what a model can learn from them. The labelled one comes first in the mixture."""

    def __init__(
        self, model: TextModel, labelled: Sample, texts: list[str], n_unlabelled: int, n_jobs: int | None
    ) -> None:
        self._model, self._labelled, self._texts, self._n_jobs = model, labelled, texts, n_jobs
        self._n_unlabelled = n_unlabelled
        self._mixture = Mixture(model.analysis, labelled.texts + texts, len(model.classes), n_jobs)
        self._truth = labelled.labels.renumbered(model.classes).codes

    def guesses(
        self, start: TextModel, held: np.ndarray, round_done: Callable[[], None]
    ) -> tuple[Guesser, np.ndarray]:
        """Without the `held` rows of the labelled sample. Also gives the unlabelled sample's guesses."""
        weights = self._labelled.weights / self._labelled.weights.mean()
        weights[held] = 0
        weights *= max(len(self._texts) / weights.sum() / (1 / LABELLED_SHARE - 1), 1)
        shares = np.zeros((len(weights) + len(self._texts), len(start.classes)))
        shares[np.arange(len(weights)), self._truth] = weights
        shares[len(weights) :] = _soft_shares(start.predict(self._texts, "joint", self._n_jobs))
        guess, best = self._mixture.fitted(shares, np.arange(len(shares)) < len(weights), round_done)
        return guess, best[len(weights) :]

    def verdict(self, folds: list[np.ndarray], round_done: Callable[[], None]) -> _Verdict:
        model, n_jobs = self._model, self._n_jobs
        without_them, with_them, scores, codes = [np.empty(0, bool)], [np.empty(0, bool)], [], []
        for fold in folds:
            held = self._labelled.take(fold, model.classes)
            try:
                rest = without(model, held, n_jobs).checked()
            except ValueError:  # what remains has no terms
                continue
            guesses = Labels(model.classes, self.guesses(rest, fold, round_done)[1])
            codes.append(guesses.codes)
            guessed = count_texts(model.analysis, self._texts, guesses, None, n_jobs)
            weight = _guess_weight(model, self._n_unlabelled)
            taught = rest.plus(guessed.times(weight * round(self._n_unlabelled / len(self._texts))))
            scores.append(held_out_scores(taught, held, n_jobs))
            without_them.append(rest.predict(held.texts, "best", n_jobs) == model.classes[held.labels.codes])
            with_them.append(scores[-1][0].argmax(axis=1) == held.labels.codes)
        return _Verdict(np.concatenate(without_them), np.concatenate(with_them), scores, codes)


def _cohens_kappa(first: np.ndarray, second: np.ndarray) -> float:
    """Return how far two lists of class numbers agree, from 0 for chance to 1 for always."""
    n_classes = max(first.max(), second.max()) + 1
    shares = [np.bincount(codes, minlength=n_classes) / len(codes) for codes in (first, second)]
    by_chance = (shares[0] * shares[1]).sum()
    return float(((first == second).mean() - by_chance) / (1 - by_chance)) if by_chance < 1 else 1.0


def _soft_shares(scores: np.ndarray) -> np.ndarray:
    """Naive Bayes is far too sure, and a sure start leaves the rounds nothing to mend."""
    scores = np.nan_to_num(scores, nan=-1e100, posinf=1e100, neginf=-1e100)
    if scores.shape[1] == 1:
        return np.ones_like(scores)
    leads = np.diff(np.partition(scores, -2)[:, -2:])
    return softmax(scores * (FIRST_LEAD / max(float(np.median(leads)), 1e-6)))

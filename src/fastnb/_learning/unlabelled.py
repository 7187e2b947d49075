"""Learns unlabelled documents under guessed labels, unless held-out labels say that it hurts.

1. Labels are guessed on a bounded sample of each kind of document, by a `GuessSource`.
2. That is tried with fifths of the labels held out, and `_HeldOutComparison` decides whether to go on.
   Calibration uses the same held-out documents.
3. Every unlabelled document is read again, and counted under its guessed class with a reduced weight, which
   `class_count_` includes. A pipe or an iterator is kept in a temporary file for this second reading. On a
   cluster, the client reads these documents itself.

The guesses are then counts like any others. Two models that learnt the same unlabelled text count it twice
when they are merged.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Generic, NamedTuple, Self

import numpy as np

from fastnb._base.labels import Labels
from fastnb._learning.calibration import calibrate_on_scores
from fastnb._learning.guessing import (
    LABELLED_SHARE,
    ExpectationMaximisation,
    GuessSource,
    Samples,
    TermGuessSource,
    cohens_kappa,
)
from fastnb._learning.held_out import FOLDS, MAX_SCORES, HeldOutScores, Splitter, cross_validate
from fastnb._learning.held_out_rows import HeldOutRows
from fastnb._learning.mixture import MAX_CELLS
from fastnb._learning.reservoir import DocumentReservoir
from fastnb._learning.sample import TUNING_LIMITS, Limits, Sample
from fastnb._learning.sources import DocumentSource, DocumentStream
from fastnb._learning.teacher.described import Taught, has_unlabelled_class, mark_descriptions
from fastnb._learning.training import Plan, Stage, TextTraining
from fastnb._models.text.counting import CountingTask, LabelledBatch, count_texts
from fastnb._models.text.model import TextModel
from fastnb._models.text.statistics import TextStatistics
from fastnb.smoothing import ChurchGale, GoodTuring, Katz

ENOUGH_HELD_OUT = 5000
USUAL_GAIN = 12  # in held-out documents; see `_HeldOutComparison.passes_sign_test`
LEAST_AGREEMENT = 0.75  # Cohen's kappa; see `_HeldOutComparison.are_guesses_stable`
UNSTABLE = (
    "the guesses for them change too much when a few labels are left out, so the classes are not the "
    "text's natural groups. Label more documents first."
)
NO_SHARED_TERM = "they have no term in common with the labelled ones."
NOT_USED = "The unlabelled documents were not used: "


class FoldResult(NamedTuple):
    """How one fold of the labelled sample fared."""

    is_right_without: np.ndarray  # under the model of the other labels alone
    scores: HeldOutScores  # under the model that has the guesses too
    guesses: np.ndarray  # for the unlabelled sample


class GuessLearner(ABC, Generic[Taught]):
    """The steps by which one kind of model learns from guessed labels. `model` has the labels alone."""

    def __init__(self, training: TextTraining[Taught]) -> None:
        try:
            training.model.validate()
        except ValueError as error:
            if training.model.n_documents > training.n_described or not training.n_described:
                raise
            raise ValueError(
                f"{error} The descriptions are all there is to start from: give each class a line of text."
            ) from None
        self.training, self.model, self.n_jobs = training, training.model, training.plan.n_jobs
        self.has_teacher = False  # whether a teacher has been given any weight

    def consult_teacher(self, samples: Samples, folds: list[np.ndarray]) -> GuessSource | None:
        """Weigh the plan's teacher, and return the source of guesses. Return None if there is no teacher."""
        if self.training.plan.teacher is None or len(samples.classes) < 2:
            return None
        from fastnb._learning.teacher.guessing import weigh_teacher  # it loads scikit-learn

        source, self.has_teacher = weigh_teacher(
            self.training, samples, folds, self.new_guess_source, self.hold_out
        )
        return source

    @abstractmethod
    def new_guess_source(self, samples: Samples) -> TermGuessSource:
        """Return the source of guessed labels that suits this model."""

    @abstractmethod
    def hold_out(self, labelled: Sample, rows: np.ndarray) -> Taught | None:
        """Return the model of the labels alone without these rows of the sample, or None if none remains."""

    @abstractmethod
    def score_fold(
        self, labelled: Sample, rows: np.ndarray, guess: Callable[[Taught], Sample], n_unlabelled: int
    ) -> FoldResult | None:
        """Hold out these rows, and score them with and without guesses. Return None if no model remains.

        `guess` is given the model without the rows, and returns the unlabelled sample under guessed labels.
        """

    @abstractmethod
    def learn_guesses(
        self, source: DocumentStream, guessed: Sample, n_unlabelled: int, scores: list[HeldOutScores]
    ) -> Taught:
        """Return the model with the source's guessed documents learnt, of which `guessed` is a sample.

        It is calibrated on the folds' `scores`. New folds would be too sure, as the guesses saw their labels.
        """


def add_unlabelled(learner: GuessLearner[Taught]) -> Taught:
    """Return the model with the unlabelled documents learnt, if the evidence is that they help."""
    training, model, plan = learner.training, learner.model, learner.training.plan
    assert plan.unlabelled is not None
    most = min(TUNING_LIMITS.n_documents, MAX_CELLS // 2 // len(model.classes))
    limits = Limits(max(most, 1), TUNING_LIMITS.n_characters)
    labelled, reservoir = training.sample().restrict(limits), DocumentReservoir(model.random_state, limits)
    with plan.observer.reading_unlabelled("Sampling unlabelled"):
        source = training.cleanup.enter_context(plan.unlabelled.fill_reservoir(reservoir))
    texts, n_unlabelled = reservoir.sample().texts, reservoir.n_offered
    if not any(map(str.strip, texts)) and has_unlabelled_class(training):
        raise ValueError("`unlabelled` has no text, and a class with only a description is learnt from it.")
    shares_terms = bool(labelled.texts and texts and model.known_share(texts, plan.n_jobs).any())
    if not (shares_terms or (plan.teacher and labelled.texts and any(texts))):
        warnings.warn(f"{NOT_USED}{NO_SHARED_TERM if texts else 'there are none.'}", stacklevel=2)
        return model
    samples, steps = Samples(labelled, texts, model.classes), count(1)
    is_description = mark_descriptions(labelled.copy_keys, plan)
    folds = [own for rows in _choose_folds(labelled) if len(own := rows[~is_description[rows]])]
    # Held-out labels cannot show what guesses do for a class that has only a description.
    needs_guesses = has_unlabelled_class(training)
    guess_source = learner.consult_teacher(samples, folds)
    if not (shares_terms or learner.has_teacher):
        warnings.warn(f"{NOT_USED}{NO_SHARED_TERM}", stacklevel=2)
        return model
    with plan.observer.working("Guessing labels") as report:
        guess_source = guess_source or learner.new_guess_source(samples)

        def report_step() -> None:
            report(next(steps) / guess_source.n_steps / (len(folds) + 1))

        def label_sample(codes: np.ndarray) -> Sample:
            return Sample(texts, Labels(model.classes, codes), np.ones(len(texts)))

        def guess_without(rows: np.ndarray, rest: Taught) -> Sample:
            return label_sample(guess_source.guess_labels(rest, rows, report_step).codes)

        results = [
            learner.score_fold(labelled, rows, partial(guess_without, rows), n_unlabelled) for rows in folds
        ]
        comparison = _HeldOutComparison.from_folds([result for result in results if result is not None])
        if not (needs_guesses or comparison.passes_sign_test(model.n_documents, n_unlabelled)):
            warnings.warn(f"{NOT_USED}{comparison.describe()}, which is no sure gain.", stacklevel=2)
            return model
        codes, guess, _ = guess_source.guess_labels(model, np.empty(0, int), report_step)
        # A teacher can know classes that are not the natural groups of the terms.
        if not (needs_guesses or learner.has_teacher or comparison.are_guesses_stable(codes)):
            warnings.warn(f"{NOT_USED}{UNSTABLE}", stacklevel=2)
            return model

    def attach_guesses(batch: LabelledBatch) -> LabelledBatch:
        has_text = batch.documents.lengths() > 0
        return LabelledBatch(batch.documents, Labels(model.classes, guess(batch.documents)), 1.0 * has_text)

    source = source.map_batches(attach_guesses)
    taught = learner.learn_guesses(source, label_sample(codes), n_unlabelled, comparison.scores)
    training.n_guessed = taught.n_documents - model.n_documents
    parts = [
        HeldOutRows(model.classes, *result.scores[:3], labelled.copy_keys[rows])
        for rows, result in zip(folds, results, strict=True)
        if result is not None
    ]
    training.held_out = HeldOutRows.concatenate(parts) if parts else None
    plan.observer.guessed(training.n_guessed, comparison.describe())
    return taught


def choose_guess_weight(labelled_weight: float, n_guesses: int) -> float:
    """Return the weight of a guess that leaves the labels their share. A power of two keeps sums exact."""
    room = labelled_weight * (1 / LABELLED_SHARE - 1) / max(n_guesses, 1)
    return min(2.0 ** float(np.round(np.log2(room))), 1.0)


class _CountLearner(GuessLearner[TextModel]):
    """Adds the guesses to the counts of plain Naive Bayes."""

    def new_guess_source(self, samples: Samples) -> TermGuessSource:
        return ExpectationMaximisation(samples, self.model.analysis, self.n_jobs)

    def hold_out(self, labelled: Sample, rows: np.ndarray) -> TextModel | None:
        return next(
            iter(cross_validate(self.model, labelled, [rows], lambda rest, *_: rest, self.n_jobs)), None
        )

    def score_fold(
        self, labelled: Sample, rows: np.ndarray, guess: Callable[[TextModel], Sample], n_unlabelled: int
    ) -> FoldResult | None:
        model, n_jobs = self.model, self.n_jobs
        if (rest := self.hold_out(labelled, rows)) is None:
            return None
        held, guessed = labelled.take(rows, model.classes), guess(rest)
        weight = self._guess_weight(n_unlabelled) * round(n_unlabelled / len(guessed.texts))
        counted = count_texts(model.analysis, guessed.texts, guessed.labels, None, n_jobs)
        scores = HeldOutScores.from_model(
            rest.add_statistics(self._weigh_counts(counted, weight)), held, n_jobs
        )
        is_right = rest.predict(held.texts, "best", n_jobs) == model.classes[held.labels.codes]
        return FoldResult(is_right, scores, guessed.labels.codes)

    def learn_guesses(
        self, source: DocumentStream, guessed: Sample, n_unlabelled: int, scores: list[HeldOutScores]
    ) -> TextModel:
        model, plan = self.model, self.training.plan
        factors = self._class_factors(model.classes)
        if not factors.all():  # as with labels, a document of weight 0 is not learnt
            source = source.map_batches(
                lambda batch: batch._replace(weights=batch.weights * (factors[batch.labels.codes] > 0))
            )
        with plan.observer.reading_unlabelled("Counting unlabelled"):
            counted = source.count(CountingTask(model.analysis, plan.n_jobs, plan.budget), None)
        weight = self._guess_weight(counted.n_documents)
        taught = model.add_statistics(self._weigh_counts(counted, weight), plan.budget)
        weights = weight * guessed.weights * factors[guessed.labels.codes]
        self.training.guessed = Sample(guessed.texts, guessed.labels, weights)
        return calibrate_on_scores(taught, scores) if model.estimation.calibrate else taught

    def _class_factors(self, classes: np.ndarray) -> np.ndarray:
        """Return the factor that `class_weight` gives each of these classes."""
        factors = self.training.plan.class_factors or {}
        return np.array([factors.get(label, 1.0) for label in classes.tolist()])

    def _weigh_counts(self, counted: TextStatistics, weight: float) -> TextStatistics:
        """Return the counts of guesses times their weight and their classes' factors."""
        return counted.times(weight * self._class_factors(counted.by_class.classes))

    def _guess_weight(self, n_guesses: int) -> float:
        """Return the weight of a guess, before its class's factor."""
        factors = self._class_factors(self.model.classes)
        total, unit = float((self.model.class_count / np.where(factors, factors, 1)).sum()), 1.0
        if has_unlabelled_class(self.training):  # it has only guesses to set against heavy sample weights
            unit = float(max(round(total / self.model.n_documents), 1))
        if isinstance(self.model.estimation.smoothing, GoodTuring | Katz | ChurchGale):
            return unit  # these need whole counts
        if self.has_teacher and self.training.plan.scoring is None:
            return unit  # smoothing that was not tuned would drown what the teacher knows
        return unit * choose_guess_weight(total / unit, n_guesses)


def _wants_guesses(start: TextModel, plan: Plan) -> bool:
    """Return whether there are unlabelled documents, and refuse them in an update before any work is done."""
    if plan.unlabelled is not None and start.n_documents:
        raise ValueError(
            "An update of plain Naive Bayes cannot learn from unlabelled documents: it needs the earlier "
            "documents, and the model has only their counts. Train again on them all."
        )
    return plan.unlabelled is not None


UNLABELLED: Stage[TextModel, DocumentSource, Sample] = Stage(
    lambda training: add_unlabelled(_CountLearner(training)), _wants_guesses
)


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

    @classmethod
    def from_folds(cls, folds: list[FoldResult]) -> Self:
        """Join the results of the folds, of which there may be none."""
        scores, nothing = [fold.scores for fold in folds], np.empty(0, bool)
        without_them = np.concatenate([nothing, *(fold.is_right_without for fold in folds)])
        with_them = np.concatenate([nothing, *(own.scores.argmax(axis=1) == own.truth for own in scores)])
        return cls(without_them, with_them, scores, [fold.guesses for fold in folds])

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
        return bool(np.mean([cohens_kappa(guesses, own) for own in self.guesses]) >= LEAST_AGREEMENT)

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
        if not len(self.is_right_with):
            return "no labelled document could be held out to check them"
        return (
            f"of {len(self.is_right_with):,} held-out labelled documents, {self.is_right_with.sum():,} "
            f"were right with them and {self.is_right_without.sum():,} without"
        )

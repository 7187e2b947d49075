"""The sources of guessed labels for unlabelled documents."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from fastnb._base.labels import places_in
from fastnb._learning.held_out import cross_validate
from fastnb._learning.mixture import ROUNDS, TINY, Guesser, Mixture, softmax
from fastnb._learning.sample import Sample
from fastnb._learning.training import best_trial
from fastnb._learning.tuning import search_settings
from fastnb._models.text.counting import count_texts
from fastnb._models.text.model import TextModel
from fastnb._models.text_models import FullTextModel
from fastnb._native.text.documents import Documents
from fastnb._text.analysis import Analysis

LABELLED_SHARE = 0.2  # of the whole weight, at least
FIRST_MARGIN = 1.0  # the labelled model's median margin over the second class, in nats, as the rounds start
SHARPNESS = 4.0  # roughly how many times larger the mixture's scores are than calibrated ones
PREPROCESSING = ("lowercase", "stop_words", "stemmer", "tokenizer")  # which tuning leaves as the user gave


class Samples(NamedTuple):
    """What labels are guessed from: a sample of each kind of document, and the classes to choose among."""

    labelled: Sample
    unlabelled: list[str]
    classes: np.ndarray


class Guesses(NamedTuple):
    """Guessed labels, as indices into `Samples.classes`."""

    codes: np.ndarray  # of the unlabelled sample
    guess: Guesser  # labels any other documents in the same way
    held_scores: np.ndarray  # held-out rows x classes, on the scale of the mixture's scores


class GuessSource(Protocol):
    """A way to guess labels. Whether its guesses are used is decided elsewhere, on held-out labels."""

    n_steps: int  # how often one call of `guess_labels` reports progress

    def guess_labels(self, model: FullTextModel, held: np.ndarray, step_done: Callable[[], None]) -> Guesses:
        """Guess without the `held` rows of the labelled sample, which `model` has not learnt either."""


class TermGuessSource(GuessSource):
    """A source that guesses from the documents' terms, and can take other evidence as each one's prior."""

    def __init__(self, samples: Samples, n_jobs: int | None) -> None:
        self._samples, self._n_jobs = samples, n_jobs

    def guess_labels(self, model: FullTextModel, held: np.ndarray, step_done: Callable[[], None]) -> Guesses:
        return self.guess_with_prior(model, held, np.empty((0, len(self._samples.classes))), step_done)

    @abstractmethod
    def guess_with_prior(
        self, model: FullTextModel, held: np.ndarray, log_prior: np.ndarray, step_done: Callable[[], None]
    ) -> Guesses:
        """Guess as `guess_labels` does, with `log_prior` added to the first unlabelled documents' scores."""


class ExpectationMaximisation(TermGuessSource):
    """Fits a mixture to both samples, starting from the model's own predictions."""

    n_steps = ROUNDS

    def __init__(self, samples: Samples, analysis: Analysis, n_jobs: int | None) -> None:
        super().__init__(samples, n_jobs)
        labelled, texts, classes = samples
        self._mixture = Mixture(analysis, labelled.texts + texts, len(classes), n_jobs)
        self._truth = labelled.labels.renumber_classes(classes).codes

    def guess_with_prior(
        self, model: FullTextModel, held: np.ndarray, log_prior: np.ndarray, step_done: Callable[[], None]
    ) -> Guesses:
        labelled, texts, classes = self._samples
        weights = labelled.weights / labelled.weights.mean()
        weights[held] = 0
        weights *= max(len(texts) / weights.sum() / (1 / LABELLED_SHARE - 1), 1)
        shares = np.zeros((len(weights) + len(texts), len(classes)))
        shares[np.arange(len(weights)), self._truth] = weights
        scores = model.predict(texts, "joint", self._n_jobs)
        shares[len(weights) :, places_in(classes, model.classes)] = _soft_shares(scores)
        with_prior = shares[len(weights) :][: len(log_prior)]
        with_prior[:] = softmax(np.log(np.maximum(with_prior, TINY)) + log_prior)
        guess, best, labelled_scores = self._mixture.fit(shares, len(weights), log_prior, step_done)
        return Guesses(best[len(weights) :], guess, labelled_scores[held])


class TunedExpectationMaximisation(ExpectationMaximisation):
    """Takes the mixture's terms and its start from plain Naive Bayes, tuned on the labelled sample.

    The default model's word pairs and 4-grams make worse clusters than the terms that tuning chooses.
    """

    def __init__(self, samples: Samples, analysis: Analysis, n_jobs: int | None) -> None:
        own = samples.labelled
        labelled = Sample(own.texts, own.labels, own.weights / own.weights.mean())
        given = {name: getattr(analysis, name) for name in PREPROCESSING}
        fixed = {name: value for name, value in given.items() if value != getattr(Analysis(), name)}
        trials = search_settings(labelled, "accuracy", fixed, n_jobs, lambda share: None)
        plain = TextModel.untrained(best_trial(trials).settings)
        counted = count_texts(plain.analysis, labelled.texts, labelled.labels, labelled.weights, n_jobs)
        self._plain = plain.add_statistics(counted)
        super().__init__(samples._replace(labelled=labelled), plain.analysis, n_jobs)

    def guess_with_prior(
        self, model: FullTextModel, held: np.ndarray, log_prior: np.ndarray, step_done: Callable[[], None]
    ) -> Guesses:
        starts = [self._plain]
        if len(held):
            labelled = self._samples.labelled
            starts = cross_validate(self._plain, labelled, [held], lambda rest, *_: rest, self._n_jobs)
        return super().guess_with_prior(starts[0] if starts else model, held, log_prior, step_done)


class SelfTraining(TermGuessSource):
    """Takes the model's own predictions as the guesses.

    This suits an update. A mixture would drift from the earlier labels, whose documents are gone.
    """

    n_steps = 1

    def guess_with_prior(
        self, model: FullTextModel, held: np.ndarray, log_prior: np.ndarray, step_done: Callable[[], None]
    ) -> Guesses:
        labelled, unlabelled, classes = self._samples

        def score_texts(texts: list[str]) -> np.ndarray:
            return SHARPNESS * predict_log_proba(model, texts, classes, self._n_jobs)

        def predict_codes(texts: list[str]) -> np.ndarray:
            labels = model.predict(texts, "best", self._n_jobs)
            return np.searchsorted(classes, labels).astype(np.int32)

        def guess(documents: Documents) -> np.ndarray:
            return predict_codes(list(map(documents.text, range(len(documents)))))

        codes = predict_codes(unlabelled)
        codes[: len(log_prior)] = (score_texts(unlabelled[: len(log_prior)]) + log_prior).argmax(axis=1)
        step_done()
        return Guesses(codes, guess, score_texts([labelled.texts[row] for row in held]))


def predict_log_proba(
    model: FullTextModel, texts: list[str], classes: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Return finite log-probabilities with a column for each of `classes`, even one that the model lacks."""
    probabilities = np.zeros((len(texts), len(classes)))
    if texts:
        probabilities[:, places_in(classes, model.classes)] = model.predict(texts, "proba", n_jobs)
    return np.log(np.maximum(probabilities, TINY))


def cohens_kappa(first: np.ndarray, second: np.ndarray) -> float:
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

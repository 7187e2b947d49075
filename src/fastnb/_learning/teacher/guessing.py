"""Guesses labels from the terms and from a teacher together, with the teacher as each document's prior.

A logistic regression on the labelled documents' embeddings gives each document that the teacher has read a
probability for each class. Its log, times the weight that `weighting.py` chooses, is the document's prior in
every round of expectation-maximisation. A weight of 0 gives the model that has no teacher. Each fold's weight
is chosen without that fold's documents, so that the choice does not flatter the held-out score.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastnb._learning.guessing import Guesses, GuessSource, Samples, TermGuessSource, cohens_kappa
from fastnb._learning.sample import Sample
from fastnb._learning.teacher.classifier import EmbeddingClassifier
from fastnb._learning.teacher.described import Taught, has_unlabelled_class
from fastnb._learning.teacher.weighting import HeldOutEvidence, Trust, choose_trust
from fastnb._learning.training import TextTraining
from fastnb._models.text_models import FullTextModel
from fastnb._native.text.documents import Documents
from fastnb._text.documents import hash_documents

LEAST_SHARE_KNOWN = 0.02  # of unlabelled documents with a known term, for the terms' guesses to mean much


def weigh_teacher(
    training: TextTraining[Taught],
    samples: Samples,
    folds: list[np.ndarray],
    new_term_source: Callable[[Samples], TermGuessSource],
    hold_out: Callable[[Sample, np.ndarray], FullTextModel | None],
) -> tuple[GuessSource, bool]:
    """Weigh the plan's teacher on these folds. Return the source of guesses, and whether it has the teacher.

    `hold_out` returns the model without some rows of the labelled sample.
    """
    plan, model, nothing = training.plan, training.model, np.empty(0, int)
    classifier = EmbeddingClassifier(samples, plan)
    with plan.observer.working("Testing the teacher") as report:
        terms, no_scores = new_term_source(samples), np.empty((0, len(samples.classes)))
        parts = [HeldOutEvidence(nothing, nothing, no_scores, no_scores)]
        is_first = np.zeros(len(samples.labelled.texts), bool)  # copies are one piece of evidence
        is_first[
            classifier.rows[np.unique(samples.labelled.copy_keys[classifier.rows], return_index=True)[1]]
        ] = True
        for done, rows in enumerate(folds, 1):
            if (rest := hold_out(samples.labelled, rows)) is not None:
                scored = rows[is_first[rows]]
                places = np.searchsorted(classifier.rows, scored)
                by_terms = terms.guess_labels(rest, rows, lambda: None).held_scores[is_first[rows]]
                by_teacher = classifier.score_documents(rest, rows).labelled[places]
                parts.append(HeldOutEvidence(scored, classifier.truth[places], by_terms, by_teacher))
            report(done / (len(folds) + 1))
        evidence = HeldOutEvidence(*map(np.concatenate, zip(*parts, strict=True)))
        is_needed = has_unlabelled_class(training)
        kappa = None if is_needed else _measure_agreement(terms, classifier, model, plan.n_jobs)
        report(1)
    weigh = partial(choose_trust, kappa=kappa, is_needed=is_needed)
    trust = weigh(evidence)
    plan.observer.weighed_teacher(trust.describe())
    return (_TaughtGuesses(terms, classifier, evidence, weigh), True) if trust.weight else (terms, False)


def _measure_agreement(
    terms: TermGuessSource, classifier: EmbeddingClassifier, model: FullTextModel, n_jobs: int | None
) -> float | None:
    """Return Cohen's kappa of the two kinds of guess, or None if hardly any document has a known term."""
    if np.mean(model.known_share(classifier.texts, n_jobs) > 0) < LEAST_SHARE_KNOWN:
        return None
    nothing = np.empty(0, int)
    by_teacher = classifier.score_documents(model, nothing).unlabelled.argmax(axis=1)
    return cohens_kappa(by_teacher, terms.guess_labels(model, nothing, lambda: None).codes[: len(by_teacher)])


class _TaughtGuesses(GuessSource):
    """Gives the guesses from the terms a prior, for the documents that the teacher has read."""

    def __init__(
        self,
        terms: TermGuessSource,
        classifier: EmbeddingClassifier,
        evidence: HeldOutEvidence,
        weigh: Callable[[HeldOutEvidence], Trust],
    ) -> None:
        self.n_steps = terms.n_steps
        self._terms, self._classifier, self._evidence, self._weigh = terms, classifier, evidence, weigh
        keys = hash_documents(classifier.texts)
        self._keys, self._rows = np.unique(keys, return_index=True)

    def guess_labels(self, model: FullTextModel, held: np.ndarray, step_done: Callable[[], None]) -> Guesses:
        # The weight is chosen without the held-out rows too, so that the choice does not flatter their score.
        weight = self._weigh(self._evidence.drop_rows(held)).weight
        log_prior = weight * self._classifier.score_documents(model, held).unlabelled
        guesses = self._terms.guess_with_prior(model, held, log_prior, step_done)

        def guess(documents: Documents) -> np.ndarray:
            keys = documents.hashes(0)
            places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
            return np.where(
                self._keys[places] == keys, guesses.codes[self._rows[places]], guesses.guess(documents)
            )

        return guesses._replace(guess=guess)

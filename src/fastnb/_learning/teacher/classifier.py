"""Classifies a bounded sample of documents by logistic regression on a teacher's embeddings."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from fastnb._learning.guessing import Samples, predict_log_proba
from fastnb._learning.mixture import TINY
from fastnb._learning.sample import Limits, first_rows_of_each_label
from fastnb._learning.teacher.described import mark_descriptions
from fastnb._learning.training import Plan
from fastnb._models.text_models import FullTextModel

UNLABELLED_LIMITS = Limits(20_000, 2_400_000)
LABELLED_LIMITS = Limits(5_000, 600_000)  # beyond which it reads the descriptions and a few of each class
CHARACTERS_READ = 600  # about 128 tokens, so no document counts for more against the limits
INVERSE_PENALTY = 30.0  # scikit-learn's C
N_PSEUDO_LABELS = 5  # for a class that has no labelled document


class TeacherScores(NamedTuple):
    """The teacher's log-probabilities, as documents x classes."""

    labelled: np.ndarray  # for `EmbeddingClassifier.rows`
    unlabelled: np.ndarray  # for the first documents of the unlabelled sample


class EmbeddingClassifier:
    """Embeds the first documents of both samples once, and classifies them with any labels held out."""

    def __init__(self, samples: Samples, plan: Plan) -> None:
        assert plan.teacher is not None
        labelled, unlabelled, self._classes = samples
        is_description = mark_descriptions(labelled.copy_keys, plan)
        is_read = is_description | (
            np.arange(len(labelled.texts)) < _count_read(labelled.texts, LABELLED_LIMITS)
        )
        is_read[first_rows_of_each_label(labelled.labels)] = True
        self.rows = np.flatnonzero(is_read)  # of the labelled sample
        self.truth = labelled.labels.renumber_classes(self._classes).codes[self.rows]
        self.texts = unlabelled[: _count_read(unlabelled, UNLABELLED_LIMITS)]
        self._is_description, self._n_jobs = is_description[self.rows], plan.n_jobs
        self._weights = labelled.weights[self.rows]
        if not self._is_description.all():
            self._weights /= self._weights[~self._is_description].mean()
        self._weights[self._is_description] = 1
        embeddings = plan.teacher.embed(
            [labelled.texts[row] for row in self.rows] + self.texts, plan.observer
        )
        # What all the documents share is removed, so that one penalty suits any encoder and any domain.
        embeddings = embeddings - embeddings.mean(axis=0, dtype=float)
        self._embeddings = embeddings / np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-6)

    def score_documents(self, model: FullTextModel, held: np.ndarray) -> TeacherScores:
        """Fit without the `held` rows of the labelled sample, as `model` was, and score all that was read."""
        kept = np.flatnonzero(~np.isin(self.rows, held))
        regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=300)
        # With one thread, the sums have one order.
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of classes with one example, and of slow convergence
            extra, extra_codes = self._choose_pseudo_labels(model, kept)
            codes = np.append(self.truth[kept], extra_codes)
            # A class without labels weighs about as much as a usual class, or it would never be chosen.
            usual = np.median(np.bincount(self.truth[kept], self._weights[kept], len(self._classes)))
            weights = np.append(self._weights[kept], np.full(len(extra), max(usual / N_PSEUDO_LABELS, 1)))
            regression.fit(self._embeddings[np.append(kept, extra)], codes, weights)
            scores = np.log(np.maximum(regression.predict_proba(self._embeddings), TINY))
        return TeacherScores(scores[: len(self.rows)], scores[len(self.rows) :])

    def _choose_pseudo_labels(self, model: FullTextModel, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rows of unlabelled documents to stand for the classes without labels, and their classes.

        A description reads unlike a document, so its nearest documents join it. A class that an update has
        no example of gets the documents that the model is surest of.
        """
        described = kept[self._is_description[kept]]
        missing = np.setdiff1d(np.arange(len(self._classes)), self.truth[np.setdiff1d(kept, described)])
        if np.isin(missing, self.truth[described]).all():
            fitness = np.zeros((len(self.texts), len(self._classes)))
        else:
            fitness = predict_log_proba(model, self.texts, self._classes, self._n_jobs)
        fitness[:, self.truth[described]] = self._embeddings[len(self.rows) :] @ self._embeddings[described].T
        n_each = min(N_PSEUDO_LABELS, max(len(self.texts) // (2 * len(self._classes)), 1))
        best = np.argsort(-fitness[:, missing], axis=0, kind="stable")[:n_each]
        return len(self.rows) + best.ravel(), np.tile(missing, n_each)


def _count_read(texts: list[str], limits: Limits) -> int:
    """Return how many of the first texts the teacher reads within these limits."""
    return limits.count_fitting(np.minimum([len(text) for text in texts], CHARACTERS_READ))

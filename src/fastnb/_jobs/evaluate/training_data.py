"""Recognises a model's own training documents, on which it looks far surer than it is."""

from collections import Counter

import numpy as np

from fastnb._base.labels import Labels
from fastnb._models.capabilities import reads_text
from fastnb._models.protocol import Model


class TrainingDataCheck:
    """Takes documents for the training data if they have the model's class sizes, and no term it lacks.

    Neither sign is enough alone: a test set may be as large as the training set, or have few words.
    """

    def __init__(self) -> None:
        self._learnt: dict[str, float] = {}
        self._counts: Counter[str] = Counter()
        self._has_new_terms = False

    def add(self, model: Model[object], rows: object, labels: Labels, n_jobs: int | None) -> None:
        """Note some labelled rows. Once a term is new, that costs nothing."""
        if self._has_new_terms or not reads_text(model):
            return
        has_terms = model.known_share(rows, n_jobs) > 0
        self._has_new_terms = bool(np.any(has_terms & ~model.may_have_learnt(rows, n_jobs)))
        self._learnt = dict(zip(map(str, model.classes.tolist()), model.class_count.tolist(), strict=True))
        sizes = np.bincount(labels.codes, minlength=len(labels.classes)).tolist()
        self._counts.update(dict(zip(map(str, labels.classes.tolist()), sizes, strict=True)))

    @property
    def is_training_data(self) -> bool:
        """Whether the rows so far seem to be just those that the model has learnt."""
        return bool(self._learnt) and not self._has_new_terms and self._counts == Counter(self._learnt)

"""What a model with a probability for each label does with its weights."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from fastnb._base.checks import check_flag, check_number
from fastnb._base.immutable import cached
from fastnb._base.label_sets import LabelSets
from fastnb._base.labels import check_stored_classes
from fastnb._base.stored import check_array, require
from fastnb._models.text.scoring import AnyTextModel
from fastnb._scoring.decider import Output
from fastnb._scoring.explanation import Explanation, Strongest, explain_presence, strongest_weights
from fastnb._scoring.scorers import build_scorer
from fastnb._scoring.tagging import Tagger, reaching
from fastnb._scoring.weights import LinearWeights


def check_threshold(threshold: Any) -> None:
    if threshold is not None:
        check_number("threshold", threshold, 0, 1)


class TaggingModel(AnyTextModel):
    """Gives a document the labels that reach a threshold."""

    tuned_threshold: float
    given_threshold: float | None
    columns: np.ndarray | None  # if it learnt from a matrix, each column's place in `classes`
    needs_terms: bool  # whether a document with no known term gets no label

    is_multi_label: ClassVar[bool] = True

    @property
    @abstractmethod
    def log_odds(self) -> tuple[LinearWeights, np.ndarray]:
        """The weights and bias of each label's calibrated log-odds."""

    @property
    @abstractmethod
    def keeps_best(self) -> bool:
        """Whether the best label is given even below the threshold."""

    @property
    def threshold(self) -> float:
        """The least probability of a label that is given."""
        return self.tuned_threshold if self.given_threshold is None else self.given_threshold

    def choose_labels(self, log_odds: np.ndarray) -> np.ndarray:
        """Return which labels to give, from the log-odds of documents x labels."""
        is_given = reaching(log_odds, self.threshold, self.keeps_best)
        if self.needs_terms:
            bias = self.log_odds[1]  # which is all of the log-odds of a document with no known term
            rows = np.flatnonzero(log_odds[:, 0] == bias[0])
            is_given[rows[(log_odds[rows] == bias).all(axis=1)]] = False
        return is_given

    def with_threshold(self, threshold: float | None) -> Self:
        """None is the tuned one."""
        check_threshold(threshold)
        model = replace(self, given_threshold=threshold)  # type: ignore[type-var]
        vars(model).update(vars(self) | vars(model))  # nothing that is cached depends on it
        return model

    def check_stored(self) -> None:
        check_stored_classes(self.classes, self.class_count)
        check_number("threshold", self.tuned_threshold, 0, 1)
        check_threshold(self.given_threshold)
        check_flag("needs_terms", self.needs_terms)
        if self.columns is not None:
            check_array(self.columns, np.int32, self.classes.shape, "columns")
            require(np.array_equal(np.sort(self.columns), np.arange(len(self.classes))), "columns")

    def predict(self, texts: Any, output: Output, n_jobs: int | None) -> np.ndarray:
        """For "best", a bool matrix. "joint" is each label's log-odds."""
        if output == "best":
            return self.label_sets(texts, n_jobs).to_dense()
        results = [self._tagger.scores(rows, output, n_jobs) for rows in self.reading.rows(texts)]
        return results[0] if len(results) == 1 else np.concatenate(results)

    def label_sets(self, texts: Any, n_jobs: int | None) -> LabelSets:
        cells, n_rows, width = [], 0, len(self.classes)
        for rows in self.reading.rows(texts):
            cells.append(self._tagger.chosen(rows, self.choose_labels, n_jobs) + n_rows * width)
            n_rows += rows.n_rows
        owners, codes = np.divmod(np.concatenate(cells), width)
        return LabelSets(self.classes, np.searchsorted(owners, np.arange(n_rows + 1)), codes.astype(np.int32))

    def top(self, texts: Any, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        parts = [self._tagger.top(rows, k, n_jobs) for rows in self.reading.rows(texts)]
        best, probabilities = map(np.concatenate, zip(*parts, strict=True))
        return best, probabilities

    def explain(self, text: str, label: Any = None) -> Explanation:
        ids, values = self.reading.one_row(text).reader().entries(0)
        weights, bias = self.log_odds
        return explain_presence(
            self.classes, bias, self._names(ids), values[:, None] * weights.rows(ids), label
        )

    def _strongest(self, labels: list[int], n: int, against: bool) -> Strongest:
        return strongest_weights(self.log_odds[0], labels, n, against)

    @cached
    def _tagger(self) -> Tagger:
        return Tagger(build_scorer(*self.log_odds, False, 1))

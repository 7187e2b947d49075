"""What every model of text does with its terms and weights, however it came by them."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnb._base.checks import check_whole
from fastnb._base.immutable import Immutable, cached
from fastnb._models.protocol import Model
from fastnb._models.text.reading import TermReading
from fastnb._scoring.decider import Decider, Output
from fastnb._scoring.explanation import Explanation, Strongest
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms
from fastnb._text.vocabularies import ReadOnlyVocabulary


class AnyTextModel(Immutable, Model[Any]):
    """All that the commands ask of a model of text."""

    inputs = "text"

    if TYPE_CHECKING:  # a field of some, as in `Model`

        @property
        def analysis(self) -> Analysis: ...

    @property
    @abstractmethod
    def terms(self) -> Terms:
        """Those that it scores."""

    @property
    @abstractmethod
    def reading(self) -> TermReading: ...

    @abstractmethod
    def _strongest(self, labels: list[int], n: int, against: bool) -> Strongest: ...

    def known_share(self, texts: Any, n_jobs: int | None) -> np.ndarray:
        return self.reading.known_share(texts, n_jobs)

    def top_features(self, n: int, against: bool, label: Any = None) -> dict[Any, list[tuple[str, float]]]:
        """For every class, or for `label` alone."""
        labels = self.classes.tolist()
        numbers = list(range(len(labels))) if label is None else [labels.index(label)]
        strongest = self._strongest(numbers, check_whole("n", n, 0), against)
        return {
            labels[number]: list(zip(self._names(ids), odds.tolist(), strict=True))
            for number, (ids, odds) in zip(numbers, strongest, strict=True)
        }

    def _names(self, ids: np.ndarray) -> list[str]:
        return self.terms.take(ids).to_list()


class OneLabelModel(AnyTextModel):
    """Gives a document the best of its classes."""

    @property
    @abstractmethod
    def decider(self) -> Decider: ...

    @cached
    def term_ids(self) -> dict[str, int]:
        return ReadOnlyVocabulary(zip(self.terms.to_list(), range(len(self.terms)), strict=True))

    def predict(self, texts: Any, output: Output, n_jobs: int | None) -> np.ndarray:
        results = [self.decider.predict(rows, output, n_jobs) for rows in self.reading.rows(texts)]
        return results[0] if len(results) == 1 else np.concatenate(results)

    def top(self, texts: Any, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        best, probabilities = zip(
            *(self.decider.top(rows, k, n_jobs) for rows in self.reading.rows(texts)), strict=True
        )
        return np.concatenate(best), np.concatenate(probabilities)

    def explain(self, text: str, label: Any = None) -> Explanation:
        return self.decider.explain(self.reading.one_row(text), self._names, label)

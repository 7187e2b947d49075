"""Where training gets its documents: from memory, from files or from a cluster."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import numpy as np

from fastnb._base.labels import Labels, check_weights
from fastnb._base.temporary import temporary_file
from fastnb._learning.sample import Reservoir
from fastnb._models.text.counting import Labelled, count_batches, labelled, sums_exactly
from fastnb._models.text.statistics import TextStatistics
from fastnb._text.analysis import Analysis
from fastnb._text.documents import document_batches

Counter = Callable[[Analysis, Iterable[Labelled], int | None, int | None, bool], TextStatistics]


class TrainingSource(Protocol):
    def count(
        self, analysis: Analysis, n_jobs: int | None, budget: int | None, reservoir: Reservoir | None
    ) -> TextStatistics:
        """The statistics of all the documents. Each is offered to the reservoir on its way."""

    def sampled(self, reservoir: Reservoir) -> AbstractContextManager["TrainingSource"]:
        """Offer every document to the reservoir now. Gives a source of the same documents."""


class Stream:
    """A source that is read in this process. If it can be read only once, sampling keeps it on disk."""

    def __init__(
        self,
        read: Callable[[], Iterable[Labelled]],
        is_repeatable: bool,
        weights: np.ndarray | None = None,
        counter: Counter = count_batches,
    ) -> None:
        self._counter = counter
        self._read, self._is_repeatable, self._weights = read, is_repeatable, weights

    def count(
        self, analysis: Analysis, n_jobs: int | None, budget: int | None, reservoir: Reservoir | None
    ) -> TextStatistics:
        batches = self._read() if reservoir is None else map(reservoir.offer, self._read())
        return self._counter(analysis, batches, n_jobs, budget, sums_exactly(analysis, self._weights))

    def mapped(self, change: Callable[[Labelled], Labelled]) -> "Stream":
        """`change` may give whole weights only."""
        return Stream(lambda: map(change, self._read()), self._is_repeatable, self._weights, self._counter)

    @contextmanager
    def sampled(self, reservoir: Reservoir) -> Iterator["Stream"]:
        if self._is_repeatable:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # counting reads the same again, and warns then
                deque(map(reservoir.offer, self._read()), maxlen=0)
            yield self
            return
        with temporary_file() as file:
            for documents, *rest in map(reservoir.offer, self._read()):
                texts = list(map(documents.text, range(len(documents))))
                pickle.dump((texts, documents.first_number, *rest), file, pickle.HIGHEST_PROTOCOL)
            end = file.tell()

            def read_again() -> Iterator[Labelled]:
                file.seek(0)
                while file.tell() < end:
                    texts, first_number, labels, weights = pickle.load(file)
                    yield from labelled(document_batches(texts, first_number), labels, weights)

            yield Stream(read_again, True, self._weights, self._counter)


def texts_source(
    texts: Any, labels: Labels, sample_weight: Any, in_batches: bool = False, counter: Counter = count_batches
) -> Stream:
    """`in_batches` bounds the memory that reading a list takes."""
    weights = check_weights(sample_weight, len(labels.codes))
    # Fractions are added in one order, which cutting the list would change.
    in_batches = in_batches and type(texts) in (list, tuple) and (weights is None or not np.any(weights % 1))
    return Stream(
        lambda: labelled(document_batches(iter(texts) if in_batches else texts), labels, weights),
        _is_repeatable(texts),
        weights,
        counter,
    )


def unlabelled_source(texts: Any) -> Stream | None:
    def read() -> Iterator[Labelled]:
        for documents in document_batches(iter(texts) if type(texts) in (list, tuple) else texts):
            yield Labelled(documents, Labels(np.zeros(1, int), np.zeros(len(documents), np.int32)), None)

    if texts is None:
        return None
    document_batches(texts)  # refuses what is no column of texts, before any training
    return Stream(read, _is_repeatable(texts))


def _is_repeatable(texts: Any) -> bool:
    """Any iterable but a list or a column may be spent, or shuffled, the second time."""
    return isinstance(texts, list | tuple) or hasattr(texts, "__array__")

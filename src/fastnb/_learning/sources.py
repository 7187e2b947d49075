"""Where training gets its data: from memory, from files or from a cluster."""

import pickle
import warnings
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.labels import Labels, check_weights
from fastnb._base.temporary import temporary_file
from fastnb._learning.reservoir import DocumentReservoir, Reservoir
from fastnb._learning.sample import Limits, Sample
from fastnb._models.text.counting import Counted, Counter, LabelledBatch, attach_labels
from fastnb._text.documents import document_batches

Sampled = TypeVar("Sampled", contravariant=True)  # the type of model that a sample is drawn for
Drawn = TypeVar("Drawn")


class TrainingSource(Protocol[Sampled, Drawn]):
    """Labelled data from which a sample of the type `Drawn` can be drawn."""

    def new_reservoir(self, model: Sampled, limits: Limits) -> Reservoir[Drawn]:
        """Return an empty reservoir for this kind of data, to sample it for this model."""

    def fill_reservoir(self, reservoir: Reservoir[Drawn]) -> AbstractContextManager[Self]:
        """Offer every row to the reservoir now, and give a source from which the same data can be read."""


class Seeded(Protocol):
    @property
    def random_state(self) -> int | None: ...


class DocumentSource(TrainingSource[Seeded, Sample]):
    """Labelled documents, wherever they are read."""

    def new_reservoir(self, model: Seeded, limits: Limits) -> DocumentReservoir:
        return DocumentReservoir(model.random_state, limits)

    @abstractmethod
    def count(self, counter: Counter[Counted], reservoir: Reservoir[Sample] | None) -> Counted:
        """Return the statistics of all the documents, and offer each to the reservoir on its way."""


class DocumentStream(DocumentSource):
    """Documents that are read in this process. If they can be read only once, sampling keeps them on disk."""

    def __init__(
        self,
        read: Callable[[], Iterable[LabelledBatch]],
        is_repeatable: bool,
        weights: np.ndarray | None = None,
    ) -> None:
        self._read, self._is_repeatable, self._weights = read, is_repeatable, weights

    def count(self, counter: Counter[Counted], reservoir: Reservoir[Sample] | None) -> Counted:
        batches = self._read() if reservoir is None else map(reservoir.offer, self._read())
        return counter.count(batches, self._weights)

    def map_batches(self, change: Callable[[LabelledBatch], LabelledBatch]) -> Self:
        """Return a source of the batches as `change` leaves them. `CountingTask` needs whole weights."""
        return type(self)(lambda: map(change, self._read()), self._is_repeatable, self._weights)

    @contextmanager
    def fill_reservoir(self, reservoir: Reservoir[Sample]) -> Iterator[Self]:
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

            def read_again() -> Iterator[LabelledBatch]:
                file.seek(0)
                while file.tell() < end:
                    texts, first_number, labels, weights = pickle.load(file)
                    yield from attach_labels(document_batches(texts, first_number), labels, weights)

            yield type(self)(read_again, True, self._weights)


def texts_source(
    texts: Iterable[object], labels: Labels, sample_weight: ArrayLike | None, in_batches: bool = False
) -> DocumentStream:
    """Return a source of texts that were given in Python. `in_batches` bounds the memory for a long list."""
    weights = check_weights(sample_weight, labels.n_rows)
    # Fractions are added in one order, which cutting the list would change.
    in_batches = in_batches and type(texts) in (list, tuple) and (weights is None or not np.any(weights % 1))
    return DocumentStream(
        lambda: attach_labels(document_batches(iter(texts) if in_batches else texts), labels, weights),
        _is_repeatable(texts),
        weights,
    )


def unlabelled_source(texts: Iterable[object] | None) -> DocumentStream | None:
    """Return a source of texts that have no labels, or None for no texts."""
    if texts is None:
        return None

    def read_batches() -> Iterator[LabelledBatch]:
        for documents in document_batches(iter(texts) if type(texts) in (list, tuple) else texts):
            yield LabelledBatch(documents, Labels(np.zeros(1, int), np.zeros(len(documents), np.int32)), None)

    document_batches(texts)  # refuses what is no column of texts, before any training
    return DocumentStream(read_batches, _is_repeatable(texts))


def _is_repeatable(texts: object) -> bool:
    """Return whether the texts are a list or a column. Other iterables may be spent after one pass."""
    return isinstance(texts, list | tuple) or hasattr(texts, "__array__")

"""Receives reports on the progress of a job that trains on files."""

from contextlib import AbstractContextManager, nullcontext

from fastnb._learning.training import Observer, ReportShare
from fastnb.io import Corpus


class JobObserver(Observer):
    """Follows one training on files. This base class shows nothing.

    The job sets the attributes before it trains.
    """

    corpus: Corpus | None = None  # None if it is read on a cluster
    unlabelled: Corpus | None = None
    scoring: str | None = None  # what tuning maximises
    is_plain = False  # whether the model is plain Naive Bayes, whose tuning chooses what flags can give
    n_guessed = 0

    def scanning(self, action: str, corpus: Corpus | None) -> AbstractContextManager[object]:
        """Return a context that lasts for one pass over a corpus."""
        return nullcontext()

    def note(self, message: str) -> None:
        """Receive a sentence on what the job has done."""

    def reading(self, action: str) -> AbstractContextManager[object]:
        return self.scanning(action, self.corpus)

    def reading_unlabelled(self, action: str) -> AbstractContextManager[object]:
        return self.scanning(action, self.unlabelled)

    def guessed(self, n_documents: int, held_out: str) -> None:
        self.n_guessed = n_documents


class FoldObserver(JobObserver):
    """Follows the training of one fold, and passes on only the progress of a teacher, which is slow."""

    def __init__(self, outer: JobObserver) -> None:
        self._outer, self.shows_progress = outer, outer.shows_progress

    def encoding(self) -> AbstractContextManager[ReportShare]:
        return self._outer.encoding()

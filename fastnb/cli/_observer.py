"""Shows the progress of training on the terminal."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext

from fastnb._learning.training import Observer, Trial, best_trial
from fastnb.cli._settings import format_flags
from fastnb.cli._terminal import format_count, print_message, show_fraction_progress, show_read_progress
from fastnb.io import Corpus


class TerminalObserver(Observer):
    """Shows progress bars for the stages of training, and prints what tuning chose."""

    def __init__(
        self,
        corpus: Corpus | None,
        given: Mapping[str, object],
        scoring: str | None,
        unlabelled: Corpus | None = None,
    ) -> None:
        """`corpus` is None if it is read elsewhere. `given` holds the settings that the flags gave."""
        self._corpus, self._given, self._scoring, self._unlabelled = corpus, given, scoring, unlabelled
        self.n_guessed = 0

    def reading(self, action: str) -> AbstractContextManager[object]:
        """Return a context that shows a progress bar for one pass over the labelled data."""
        return nullcontext() if self._corpus is None else show_read_progress(action, self._corpus)

    def reading_unlabelled(self, action: str) -> AbstractContextManager[object]:
        """Return a context that shows a progress bar for one pass over the unlabelled documents."""
        return nullcontext() if self._unlabelled is None else show_read_progress(action, self._unlabelled)

    def guessed(self, n_documents: int, held_out: str) -> None:
        """Record and print how many unlabelled documents were learnt, with the held-out evidence."""
        self.n_guessed = n_documents
        print_message(f"Learnt from {format_count(n_documents, 'unlabelled document')}: {held_out}.")

    def tuning(self, n_documents: int) -> AbstractContextManager[Callable[[float], None]]:
        """Announce tuning, and return a context that shows its progress bar."""
        print_message(f"Tuning on {format_count(n_documents, 'document')}.")
        return show_fraction_progress("Tuning")

    def working(self, action: str) -> AbstractContextManager[Callable[[float], None]]:
        """Return a context that shows a progress bar for a long step of training."""
        return show_fraction_progress(action)

    def tuned(self, trials: list[Trial]) -> None:
        """Print the held-out score of the best candidate."""
        score = best_trial(trials).score
        print_message(f"The best of {len(trials)} candidates has a held-out {self._scoring} of {score:.4f}.")


class SearchObserver(TerminalObserver):
    """Shows the progress of training plain Naive Bayes, whose tuning chooses settings that flags can give."""

    def tuned(self, trials: list[Trial]) -> None:
        """Print the best candidate's score, and the flags that would train it again without tuning."""
        settings, score, _ = best_trial(trials)
        settings = settings | {"calibrate": True}
        chosen = {name: value for name, value in settings.items() if name not in self._given}
        chosen |= {"refine": True} if self._given.get("refine") else {}  # the choice was made for it
        print_message(
            f"The best of {len(trials)} candidates has a leave-one-out {self._scoring} of {score:.4f}."
        )
        print_message(f"To repeat it, replace --tune with: {shlex.join(format_flags(chosen))}")

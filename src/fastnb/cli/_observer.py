"""Shows the progress of training on the terminal."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager

from fastnb._jobs.settings import format_flags
from fastnb._jobs.training.observer import JobObserver
from fastnb._learning.training import Trial, best_trial
from fastnb.cli._terminal import (
    format_count,
    print_message,
    show_fraction_progress,
    show_read_progress,
    spell_as_flags,
)
from fastnb.io import Corpus


class TerminalObserver(JobObserver):
    """Shows progress bars for the stages of training, and prints what tuning chose."""

    shows_progress = True

    def __init__(self, given: Mapping[str, object]) -> None:
        """`given` holds the settings that the flags gave."""
        self._given = given
        self._scan: tuple[str, Corpus] | None = None  # the pass that is under way
        self._scan_bar = ExitStack()

    @contextmanager
    def scanning(self, action: str, corpus: Corpus | None) -> Iterator[None]:
        """Show a progress bar for one pass over the corpus, if it is read here."""
        outer, self._scan = self._scan, None if corpus is None else (action, corpus)
        try:
            self._draw_scan_bar()
            yield
        finally:
            self._scan = outer
            self._draw_scan_bar()

    @contextmanager
    def encoding(self) -> Iterator[Callable[[float], None]]:
        """Show a teacher's progress bar, in place of that of the pass or the fold that waits for it."""
        with self.scanning("Encoding", None), show_fraction_progress("Encoding") as report_share:
            yield report_share

    def _draw_scan_bar(self) -> None:
        """Replace the bar of any earlier pass with that of the current one, if there is one."""
        self._scan_bar.close()
        if self._scan is not None:
            self._scan_bar.enter_context(show_read_progress(*self._scan))

    def note(self, message: str) -> None:
        print_message(spell_as_flags(message))

    def guessed(self, n_documents: int, held_out: str) -> None:
        """Record and print how many unlabelled documents were learnt, with the held-out evidence."""
        super().guessed(n_documents, held_out)
        print_message(f"Learnt from {format_count(n_documents, 'unlabelled document')}: {held_out}.")

    def weighed_teacher(self, verdict: str) -> None:
        print_message(verdict)

    def tuning(self, n_documents: int) -> AbstractContextManager[Callable[[float], None]]:
        """Announce tuning, and return a context that shows its progress bar."""
        print_message(f"Tuning on {format_count(n_documents, 'document')}.")
        return show_fraction_progress("Tuning")

    def working(self, action: str) -> AbstractContextManager[Callable[[float], None]]:
        """Return a context that shows a progress bar for a long step of training."""
        return show_fraction_progress(action)

    def tuned(self, trials: list[Trial]) -> None:
        """Print the best candidate's score and, for plain Naive Bayes, the flags that would repeat it."""
        settings, score, _ = best_trial(trials)
        kind = "leave-one-out" if self.is_plain else "held-out"
        print_message(f"The best of {len(trials)} candidates has a {kind} {self.scoring} of {score:.4f}.")
        if self.is_plain:
            settings = settings | {"calibrate": True}
            chosen = {name: value for name, value in settings.items() if name not in self._given}
            chosen |= {"refine": True} if self._given.get("refine") else {}  # the choice was made for it
            print_message(f"To repeat it, replace --tune with: {shlex.join(format_flags(chosen))}")

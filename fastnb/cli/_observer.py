"""Shows how training goes."""

import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from fastnb._learning.run import Observer, Trial, best_trial
from fastnb.cli._settings import as_flags
from fastnb.cli._terminal import counted, progress, share_progress, tell
from fastnb.io._corpus import Corpus


class TerminalObserver(Observer):
    def __init__(
        self,
        corpus: Corpus | None,
        given: dict[str, Any],
        scoring: str | None,
        unlabelled: Corpus | None = None,
    ) -> None:
        """`corpus` is None if it is read elsewhere. `given` holds the settings that the flags gave."""
        self._corpus, self._given, self._scoring, self._unlabelled = corpus, given, scoring, unlabelled
        self.n_guessed = 0

    def reading(self, action: str) -> AbstractContextManager[object]:
        return nullcontext() if self._corpus is None else progress(action, self._corpus)

    def reading_unlabelled(self, action: str) -> AbstractContextManager[object]:
        return nullcontext() if self._unlabelled is None else progress(action, self._unlabelled)

    def guessed(self, n_documents: int, held_out: str) -> None:
        self.n_guessed = n_documents
        tell(f"Learnt from {counted(n_documents, 'unlabelled document')}: {held_out}.")

    def tuning(self, n_documents: int) -> AbstractContextManager[Callable[[float], None]]:
        tell(f"Tuning on {counted(n_documents, 'document')}.")
        return share_progress("Tuning")

    def working(self, action: str) -> AbstractContextManager[Callable[[float], None]]:
        return share_progress(action)

    def tuned(self, trials: list[Trial]) -> None:
        settings, score, _ = best_trial(trials)
        settings = settings | {"calibrate": True}
        chosen = {name: value for name, value in settings.items() if name not in self._given}
        chosen |= {"refine": True} if self._given.get("refine") else {}  # the choice was made for it
        tell(f"The best of {len(trials)} candidates has a leave-one-out {self._scoring} of {score:.4f}.")
        tell(f"To repeat it, replace --tune with: {shlex.join(as_flags(chosen))}")


class MultiLabelObserver(TerminalObserver):
    def tuned(self, trials: list[Trial]) -> None:
        score = max(trial.score for trial in trials)
        tell(f"The best of {len(trials)} candidates has a held-out micro F1 of {score:.4f}.")

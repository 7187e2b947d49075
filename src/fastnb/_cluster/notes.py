"""Carries the readers' warnings and skipped records from the workers back to the client."""

import warnings
from dataclasses import dataclass, field
from typing import Self

from fastnb.io import Corpus
from fastnb.io._reading import MAX_PROBLEMS


@dataclass(frozen=True)
class ReaderWarnings:
    """The bad records that were left out, and the readers' warnings."""

    skipped: int = 0
    problems: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.skipped + other.skipped,
            (self.problems + other.problems)[:MAX_PROBLEMS],
            (self.messages + other.messages)[:MAX_PROBLEMS],
        )

    def report_to(self, corpus: Corpus) -> None:
        """Record the skipped records on `corpus` and issue the warnings, as if it had been read here."""
        corpus.skipped, corpus.problems = self.skipped, self.problems
        for message in self.messages:
            warnings.warn(message, stacklevel=1)

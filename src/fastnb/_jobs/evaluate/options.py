"""Holds the options of a report, which the commands and the Python functions share."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Self

from fastnb._base.option_rules import check_options
from fastnb._jobs.evaluate.plot import check_plot
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import check_precision
from fastnb.io._outputs import STDOUT
from fastnb.io._writers import result_format


@dataclass(frozen=True)
class ReportOptions:
    """What a report holds beside the usual measures, and which files are written with it."""

    classes: object = None  # a label or several, which count as one
    precision: float | None = None
    errors: str | os.PathLike[str] | None = None
    keep: Sequence[str] | None = None
    plot: str | os.PathLike[str] | None = None
    overwrite: bool = False
    saves_threshold: bool = False  # whether a precision that is out of reach is an error

    def __post_init__(self) -> None:
        if not isinstance(self.classes, str | bytes) and isinstance(self.classes, Iterable):
            object.__setattr__(self, "classes", list(self.classes) or None)
        if self.keep is not None:
            names = [self.keep] if isinstance(self.keep, str | int) else self.keep
            object.__setattr__(self, "keep", list(map(str, names)))
        precision = self.precision
        if precision is None:
            if self.saves_threshold:
                raise ValueError("`save` needs `precision`: it stores the threshold for that precision.")
        elif self.chooses_threshold:
            object.__setattr__(self, "precision", check_precision(precision))
        elif isinstance(precision, bool) or not (isinstance(precision, Real) and 0 < precision <= 1):
            raise ValueError(
                f"`precision` must be above 0 and at most 1, such as 0.95, not {precision!r:.40}."
            )
        check_options({"keep": self.keep, "errors": self.errors})
        if STDOUT in self.outputs:
            raise ValueError("This output cannot go to stdout. Name a file.")
        if self.errors is not None:
            result_format(Path(self.errors), None)
        if self.plot is not None:
            check_plot(Path(self.plot))

    def with_wanted_class(self, card: ModelCard) -> Self:
        """Return the options with a filter's wanted class, if a threshold is to be saved for no class.

        The precision of all its answers would be that of the records which it rejects, as most are.
        """
        if self.saves_threshold and self.classes is None and card.wanted_class is not None:
            return replace(self, classes=[card.wanted_class])
        return self

    @property
    def outputs(self) -> list[str]:
        """The paths of the files that are written."""
        return [os.fspath(path) for path in (self.errors, self.plot) if path is not None]

    @property
    def chooses_threshold(self) -> bool:
        """Whether `precision` is to be reached with confidence, as a model's stored threshold reaches it."""
        return self.precision is not None and (self.saves_threshold or self.classes is None)

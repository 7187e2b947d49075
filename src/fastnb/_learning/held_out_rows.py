"""Carries the scores of held-out rows from the stage that made them to the stage that fills the card."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

ENOUGH_FOR_THRESHOLD = 5000  # held-out documents


class HeldOutRows(NamedTuple):
    """The uncalibrated scores that some rows got from models that had not seen them or their copies."""

    classes: np.ndarray
    scores: np.ndarray  # rows x classes
    truth: np.ndarray  # class numbers, or for several labels a bool matrix like `scores`
    lengths: np.ndarray  # as in `HeldOutScores`
    copy_keys: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join parts that have the same classes."""
        return cls(parts[0].classes, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))

    def drop_copies(self) -> Self:
        """Return one row of each set of copies. It is drawn at random, since their labels may differ."""
        order = np.argsort(self.copy_keys, kind="stable")
        _, starts, sizes = np.unique(self.copy_keys[order], return_index=True, return_counts=True)
        if len(starts) == len(order):
            return self
        rows = order[starts + np.random.default_rng(0).integers(sizes)]
        return type(self)(self.classes, *(column[rows] for column in self[1:]))


class LeakedRows(NamedTuple):
    """The rows of a table's sample whose texts stay in the counts, as copies, when the rows are held out."""

    mask: np.ndarray
    share_of_texts: float  # of the sample's different texts, in the column where it is largest


def count_rows_for_threshold(precision: float, has_classes: bool) -> int:
    """Return how many rows to hold out for a threshold. A rare class or rare errors need more."""
    return ENOUGH_FOR_THRESHOLD * (2 if has_classes or precision > 0.98 else 1)

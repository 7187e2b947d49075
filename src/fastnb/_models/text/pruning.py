"""Chooses which terms a model uses. It reads statistics only, so a change needs no data."""

from dataclasses import dataclass

import numpy as np

from fastnb._base.checks import check_whole


@dataclass(frozen=True)
class Pruning:
    """The limits on frequency and number that a term must meet to stay in the vocabulary."""

    min_count: int = 1
    min_df: int = 1
    drop_top: int = 0
    max_features: int | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            min_count=check_whole("min_count", self.min_count, 1),
            min_df=check_whole("min_df", self.min_df, 1),
            drop_top=check_whole("drop_top", self.drop_top, 0),
            max_features=None
            if self.max_features is None
            else check_whole("max_features", self.max_features, 1),
        )

    def choose(self, occurrences: np.ndarray, document_counts: np.ndarray) -> np.ndarray:
        """Return a mask of the terms that meet the limits."""
        chosen = (occurrences >= self.min_count) & (document_counts >= self.min_df)
        if self.drop_top:
            chosen &= ~most_frequent(occurrences, np.ones_like(chosen), self.drop_top)
        return chosen if self.max_features is None else most_frequent(occurrences, chosen, self.max_features)


def most_frequent(occurrences: np.ndarray, candidates: np.ndarray, limit: int) -> np.ndarray:
    """Return a mask of the `limit` most frequent candidates. A tie goes to the earlier term."""
    ids = np.flatnonzero(candidates)
    chosen = np.zeros_like(candidates)
    chosen[ids[np.argsort(-occurrences[ids], kind="stable")[:limit]]] = True
    return chosen

"""Finds the documents that repeat earlier ones, which are no new evidence about a model."""

import numpy as np

from fastnb._base.labels import Labels
from fastnb._text.documents import hash_documents

MAX_REMEMBERED = 1 << 22  # documents, of 8 bytes each


class CopyFinder:
    """Remembers the first MAX_REMEMBERED different documents. A copy has the same text and labels."""

    def __init__(self) -> None:
        self._seen = np.zeros(0, np.uint64)  # sorted

    def mark_first(self, text_keys: np.ndarray | None, labels: Labels) -> np.ndarray:
        """Return which rows are not copies of earlier ones. Without keys, as in a table, none is a copy."""
        if text_keys is None:
            return np.ones(labels.n_rows, bool)
        keys, label_keys = text_keys.copy(), hash_documents([str(own) for own in labels.classes.tolist()], 2)
        np.add.at(keys, labels.rows, label_keys[labels.codes])
        distinct, firsts = np.unique(keys, return_index=True)
        places = np.searchsorted(self._seen, distinct)
        is_new = places == np.searchsorted(self._seen, distinct, "right")
        if len(self._seen) < MAX_REMEMBERED:
            self._seen = np.insert(self._seen, places[is_new], distinct[is_new])
        is_first = np.zeros(len(keys), bool)
        is_first[firsts[is_new]] = True
        return is_first

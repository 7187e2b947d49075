"""Term weights that are computed from a corpus's statistics: idf and class entropy.

Documents are counted without idf, which multiplies the counts and the query afterwards. So tf-idf needs only
one pass, and merging and forgetting stay exact.

With `entropy_power` p, a query's term is multiplied by (1 - H / log(number of classes))^p. H is the entropy
of the term's spread over the classes, taken as if they were of one size.
"""

from typing import NamedTuple, Self

import numpy as np

from fastnb._base.counts import Counts

# Each term is given this many documents, spread evenly over the classes, so that a rare term looks less pure.
PSEUDO_DOCUMENTS = 0.3
LEAST_WEIGHT = 1e-6  # never zero, because a table may hold -inf


def inverse_document_frequency(document_counts: np.ndarray, n_documents: int) -> np.ndarray:
    """Return each term's smoothed idf, log((1 + documents) / (1 + documents with the term)) + 1."""
    return np.log((1.0 + n_documents) / (1.0 + document_counts)) + 1


def class_balance(totals: np.ndarray, n_mentions: float) -> tuple[np.ndarray, float]:
    """Return the factor that scales each class to the mean size, and the entropy's pseudo-count."""
    balance = totals.mean() / np.where(totals > 0, totals, 1)
    return balance, PSEUDO_DOCUMENTS * totals.sum() / n_mentions / len(totals)


class ClassEntropy(NamedTuple):
    """How each term is spread over the classes, with every class brought to one size."""

    balance: np.ndarray  # of each class
    pseudo_count: float
    masses: np.ndarray  # for each term, the sum over classes of m = count * balance + pseudo_count
    sums: np.ndarray  # and the sum of m log m

    @classmethod
    def of(cls, counts: Counts, document_counts: np.ndarray) -> Self:
        """Compute the sums from which each term's entropy over the classes follows."""
        balance, pseudo_count = class_balance(counts.class_totals, document_counts.sum(dtype=float))
        seen = counts.values * balance.take(counts.classes) + pseudo_count
        unseen = (counts.n_classes - np.diff(counts.indptr)) * pseudo_count
        sums = counts.sum_by_word(seen * np.log(seen)) + unseen * np.log(pseudo_count)
        return cls(balance, pseudo_count, counts.sum_by_word(seen) + unseen, sums)

    def weights(self) -> np.ndarray:
        """Return each term's weight, which is 1 minus its normalized entropy over the classes."""
        entropy = np.log(self.masses) - self.sums / self.masses
        return np.maximum(1 - entropy / np.log(max(len(self.balance), 2)), LEAST_WEIGHT)

"""Corrects the counts and biases of joined labels, of which a document may have more than one."""

import numpy as np

from fastnb._base.class_mapping import ClassMapping, PairGroups

# A joined label's margin is wider, so it would pass the threshold that all labels share too often.
BIAS_PER_LOG_SIZE = -0.1


def adjust_joined_bias(mapping: ClassMapping, bias: np.ndarray) -> np.ndarray:
    """Return the SVM biases of the new labels, with those of joined ones lowered to suit the threshold."""
    return bias + BIAS_PER_LOG_SIZE * np.log(mapping.sizes)


class LabelOverlap:
    """Turns sums over joined labels into counts of their union.

    A term of a single document is counted under exactly that document's labels. So such terms are a sample
    of the documents, and show how often the joined labels occur together. If they never do, sums are exact.
    """

    def __init__(
        self, mapping: ClassMapping, groups: PairGroups, is_counted: np.ndarray, document_counts: np.ndarray
    ) -> None:
        """Measure the overlap, given the old pairs that have a count and each term's number of documents."""
        self._mapping, self._groups = mapping, groups
        n_labels = groups.reduce(is_counted.astype(np.int64)) * self._spread_over_pairs(document_counts == 1)
        once, repeatedly = (
            np.bincount(groups.classes, own, len(mapping.classes)) for own in (n_labels > 0, n_labels)
        )
        self._shares = np.where(repeatedly > 0, once / np.maximum(repeatedly, 1), 1)

    def join_sizes(self, sizes: np.ndarray, total: float) -> np.ndarray:
        """Return each new label's size, given the old labels' sizes and that of the whole corpus."""
        estimates = np.minimum(self._shares * self._mapping.sum_by_class(sizes), total)
        return np.maximum(estimates, self._mapping.max_by_class(sizes))

    def join_counts(self, counts: np.ndarray, term_totals: np.ndarray) -> np.ndarray:
        """Return each new pair's count, given the old pairs' counts and each term's in the whole corpus."""
        estimates = self._shares.take(self._groups.classes) * self._groups.reduce(counts.astype(float))
        estimates = np.minimum(estimates, self._spread_over_pairs(term_totals))
        return np.maximum(estimates, self._groups.reduce(counts, np.maximum))

    def _spread_over_pairs(self, by_term: np.ndarray) -> np.ndarray:
        """Return for each new pair the value of its term."""
        return np.repeat(by_term, np.diff(self._groups.indptr))

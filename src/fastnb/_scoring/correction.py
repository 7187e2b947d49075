"""Discriminatively trained weights, which are added to those that Naive Bayes derives from counts."""

from dataclasses import dataclass, replace

import numpy as np

from fastnb._base import counts
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.counts import Counts
from fastnb._base.stored import Stored, check_array, require
from fastnb._scoring.svm_joining import join_bias, join_weights
from fastnb._scoring.weights import LinearWeights

LARGEST = 1e30  # so that no score overflows


@dataclass(frozen=True, eq=False)
class Correction(Stored):
    """A sparse table of trained weights for (term, class) pairs, laid out as `Counts`, with a bias."""

    indptr: np.ndarray
    classes: np.ndarray
    values: np.ndarray  # float32
    bias: np.ndarray  # of each class

    @property
    def pairs(self) -> Counts:
        """The weights as a sparse float64 table of terms x classes."""
        return Counts(self.indptr, self.classes, self.values.astype(np.float64), len(self.bias))

    def times(self, factor: float) -> "Correction":
        """Return the correction with its weights and bias multiplied by a factor."""
        return replace(self, values=self.values * np.float32(factor), bias=self.bias * factor)

    def relabel(self, mapping: ClassMapping, labels_per_document: float = 1.0) -> "Correction":
        """Return the correction under the new classes, with the weights of joined classes combined."""
        groups = mapping.group_pairs(self.indptr, self.classes)
        values = join_weights(mapping, groups, self.indptr, self.values).astype(np.float32)
        bias = join_bias(mapping, self.bias, labels_per_document)
        return Correction(groups.indptr, groups.classes, values, bias)

    def weights(self) -> LinearWeights:
        """Return the correction alone as linear weights, with 0 for the pairs that it lacks."""
        pairs = self.pairs
        return LinearWeights(pairs, pairs.values, np.zeros(pairs.n_classes), np.zeros(pairs.n_words))

    def add_to_weights(
        self, weights: LinearWeights, share: float, term_scales: np.ndarray | None
    ) -> LinearWeights:
        """Return the correction plus `share` times the Naive Bayes weights.

        The weights' feature term is left out, since all classes share it. The sum is for values that are
        multiplied by `term_scales`, which the correction's own were not.
        """
        own = self.pairs
        if term_scales is not None:
            own = counts.scale_by_word(own, 1 / term_scales)
        class_term = np.zeros(own.n_classes)
        if share:
            class_term = share * (weights.class_term - weights.class_term.mean())
            gains = replace(weights.pairs, values=share * (weights.seen - weights.unseen_at_pairs()))
            places = np.arange(own.n_words, dtype=np.int32), np.arange(own.n_classes, dtype=np.int32)
            own = counts.add_counts(
                counts.AlignedCounts(own, *places), counts.AlignedCounts(gains, *places), own.n_classes
            )
        return LinearWeights(own, own.values + class_term[own.classes], class_term, np.zeros(own.n_words))

    def check_stored(self) -> None:
        """Raise an error if the arrays that were read from a file are malformed or too large."""
        check_array(self.bias, np.float64, (len(self.bias),), "bias of the correction", -LARGEST)
        check_array(self.values, np.float32, (len(self.values),), "weights of the correction", -LARGEST)
        require(max(self.bias.max(), self.values.max(initial=0)) < LARGEST, "size of the correction")
        replace(self.pairs, values=np.ones(len(self.values))).check_stored()

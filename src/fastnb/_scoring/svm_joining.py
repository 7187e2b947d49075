"""Joins one-vs-rest SVMs into one for the union of their classes, without the training documents.

The score of a union should be the highest of its members' scores, which is not linear. A plain sum comes
close for a few members, but it counts once for each what a term takes away from every class. So each weight
is split into the term's mean over all classes, which is counted once, and a deviation. The positive and the
negative deviations are each combined by their Euclidean norm, which lies between their maximum and their sum.
"""

import numpy as np

from fastnb._base.class_mapping import ClassMapping, PairGroups

# Joined scores have wider margins. The temperature grows by this power of the number of classes joined.
MARGIN_GROWTH = 0.15


def join_weights(
    mapping: ClassMapping, groups: PairGroups, indptr: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the weights of the new pairs, given those of a CSR table of terms x old classes."""
    if not mapping.is_join:
        return groups.reduce(weights)
    sizes, n_classes = np.diff(indptr), len(mapping.places)
    # A rare term has weights only in the classes that had it, so their mean says nothing of the others.
    means = np.bincount(np.repeat(np.arange(len(sizes)), sizes), weights, len(sizes)) / n_classes
    means = means * (sizes == n_classes)
    deviations = weights - np.repeat(means, sizes)
    gains, losses = (np.sqrt(groups.reduce(np.maximum(sign * deviations, 0) ** 2)) for sign in (1, -1))
    return np.repeat(means, np.diff(groups.indptr)) + gains - losses


def join_bias(mapping: ClassMapping, bias: np.ndarray, labels_per_document: float = 1.0) -> np.ndarray:
    """Return the new classes' biases: their members' sum, with the score of a wrong class counted once."""
    wrong_score = bias.mean() - 2 * labels_per_document / len(bias)  # a right class scores 2 more
    return mapping.sum_by_class(bias) - (mapping.sizes - 1) * wrong_score


def estimate_margin_growth(mapping: ClassMapping, class_count: np.ndarray) -> float:
    """Return the factor by which a join widens the margins of documents in these old classes."""
    log_sizes = np.log(mapping.sizes).take(mapping.places)
    return float(np.exp(MARGIN_GROWTH * np.average(log_sizes, weights=class_count)))

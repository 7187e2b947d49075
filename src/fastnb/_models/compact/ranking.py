"""What the compactors of all models share: how weights are centred, and how terms are ranked."""

import numpy as np

from fastnb._base.counts import Counts
from fastnb._scoring.weights import LinearWeights

# These rounding steps are fractions of the typical weight. Terms are dropped at the first.
STEPS = (1 / 4, 1 / 16, 1 / 128)
MAX_DISCOUNT = 0.9


def rank_terms(worth: np.ndarray, pairs: Counts, relative_weights: np.ndarray) -> np.ndarray:
    """Return the term indices from most to least useful, by their worth per weight that would be stored."""
    cost = 1 + pairs.sum_by_word(np.abs(relative_weights) > STEPS[0] / 2)
    return np.argsort(-worth / cost, kind="stable")


def choose_terms(ranking: np.ndarray, n_terms: int) -> np.ndarray:
    """Return a mask of the first `n_terms` terms of a ranking."""
    is_kept = np.ones(len(ranking), bool)
    is_kept[ranking[n_terms:]] = False
    return is_kept


def center_weights(weights: LinearWeights) -> LinearWeights:
    """Subtract from the weights what all classes share, which a softmax ignores.

    That leaves more weights near 0.
    """
    pairs, gains = weights.pairs, weights.seen - weights.unseen_at_pairs()
    is_full = (np.diff(pairs.indptr) == pairs.n_classes)[pairs.words]
    rows = gains[is_full].reshape(-1, pairs.n_classes)
    gains[is_full] = (rows - np.sort(rows)[:, (pairs.n_classes - 1) // 2, None]).ravel()
    class_term = weights.class_term - weights.class_term.mean()
    return LinearWeights(pairs, gains + class_term[pairs.classes], class_term, np.zeros(pairs.n_words))


def discount_counts(document_counts: np.ndarray) -> np.ndarray:
    """Estimate how many documents of a new corpus of the same size would have each term.

    The counts are discounted, because rare terms were lucky to be seen at all.
    """
    counts = np.maximum(document_counts, 1)
    return counts - min(float(np.mean(counts == 1)), MAX_DISCOUNT)

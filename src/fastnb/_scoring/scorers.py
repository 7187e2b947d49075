"""Chooses and builds the native scorer of a linear model."""

import numpy as np

from fastnb._base.threads import run_tasks, split_evenly, thread_count
from fastnb._native.scoring.distinct import find_distinct_features
from fastnb._native.scoring.narrow_scorer import NarrowScorer
from fastnb._native.scoring.narrow_sparse_scorer import NarrowSparseScorer
from fastnb._native.scoring.scorers import (
    MOST_SHARED_COLUMNS,
    DenseScorer,
    GuardedScorer,
    LinearScorer,
    Scorer,
)
from fastnb._native.scoring.sparse_scorer import SparseScorer, WideSparseScorer
from fastnb._scoring.weights import LinearWeights

ALWAYS_DENSE_CELLS = 1 << 23  # 64 MB
DENSE_CELLS_PER_PAIR = 5
FILL_CHUNK_CELLS = 1 << 19
CACHED_CELLS = 1 << 19  # 4 MB: a smaller table gains nothing if its features share rows
LEAST_SHARED_COLUMNS = 9  # a narrower row is one cache line, and as quick to read as its place


def is_sparse(n_cells: int, n_pairs: int) -> bool:
    """Return whether a table of weights should be stored sparsely.

    Dense is fastest, and is used unless it would be both large and mostly pairs never seen.
    """
    return n_cells > max(ALWAYS_DENSE_CELLS, DENSE_CELLS_PER_PAIR * n_pairs)


def build_scorer(weights: LinearWeights, bias: np.ndarray, best_only: bool, n_jobs: int | None) -> Scorer:
    """Build the fastest native scorer for these weights: dense or sparse, and 16-bit if `best_only`."""
    n_classes, n_features = len(weights.class_term), len(weights.feature_term)
    is_finite = np.isfinite(weights.class_term).all() and np.isfinite(weights.feature_term).all()
    is_narrow = best_only and is_finite and np.isfinite(weights.seen).all()
    if is_sparse(n_classes * n_features, len(weights.seen)):
        is_narrow &= n_classes <= 1 << 16 and len(weights.seen) < 1 << 29
        return (NarrowSparseScorer if is_narrow else WideSparseScorer if is_finite else LinearScorer)(
            weights, bias
        )
    scorer: NarrowScorer | DenseScorer
    if is_narrow:
        scorer, n_rows = NarrowScorer(weights, bias), n_features
    else:
        shares_rows = LEAST_SHARED_COLUMNS <= n_classes <= MOST_SHARED_COLUMNS
        shares_rows &= n_classes * n_features > CACHED_CELLS
        scorer = DenseScorer(weights, bias, find_distinct_features(weights) if shares_rows else None)
        n_rows = scorer.n_rows
    chunks = split_evenly(n_rows, FILL_CHUNK_CELLS // n_classes + 1)
    run_tasks(lambda _, chunk: scorer.fill(chunk.start, chunk.stop), chunks, thread_count(n_jobs))
    return scorer


def with_required_features(scorer: Scorer, weights: LinearWeights, required: np.ndarray) -> Scorer:
    """Wrap a scorer so that it rules out a class if a row lacks a feature that it requires.

    `required` marks such features among the (feature, class) pairs of the weights.
    """
    pairs, ones = weights.pairs, required.astype(np.float64)
    presence = LinearWeights(pairs, ones, np.zeros(pairs.n_classes), np.zeros(pairs.n_words))
    return GuardedScorer(scorer, SparseScorer(presence, -pairs.sum_by_class(ones)))

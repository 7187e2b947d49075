"""Joins the weights of categorical features into one scorer."""

import numpy as np

from fastnb._base.counts import Counts
from fastnb._models.categorical.rows import offsets_of
from fastnb._native.scoring.categories import CategoryScorer
from fastnb._native.scoring.scorers import Scorer
from fastnb._scoring import scorers
from fastnb._scoring.forms import Contributions, LinkSettings
from fastnb._scoring.weights import LinearWeights


class CategoricalForm:
    """A categorical model's scoring function: the log prior plus a weight for each feature's category."""

    def __init__(self, counts: Counts, features: list[LinearWeights], log_prior: np.ndarray) -> None:
        self.bias, self.link = log_prior, LinkSettings(log_prior)
        self._counts, self._features = counts, features
        self._scorer: Scorer | None = None

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        """Return the kernel that scores rows, building it on the first call."""
        self._scorer = self._scorer or self._build_scorer(n_jobs)
        return self._scorer

    def contributions(self, ids: np.ndarray, values: np.ndarray) -> Contributions:
        """Return what each feature of one row adds to each class's score."""
        offsets = offsets_of(np.array([len(feature.feature_term) for feature in self._features]))
        columns = np.searchsorted(offsets, ids, "right") - 1
        rows = [self._features[at].rows(ids[[n]] - offsets[at]) for n, at in enumerate(columns)]
        return Contributions(columns, np.reshape(rows, (len(ids), len(self.bias))), self.bias)

    def _build_scorer(self, n_jobs: int | None) -> Scorer:
        """Build the scoring kernel, with a dense table if that is small or full, and otherwise a sparse one.

        Both kinds add the same numbers in the same order.
        """
        counts, features = self._counts, self._features
        n_cells = counts.n_words * counts.n_classes
        is_full = sum(len(feature.seen) for feature in features) == n_cells  # as a Gibbs draw is
        if n_cells > scorers.ALWAYS_DENSE_CELLS and not is_full:
            _, seen, class_terms, feature_terms = zip(*features, strict=True)
            no_class_term = np.zeros(counts.n_classes)
            weights = LinearWeights(
                counts, np.concatenate(seen), no_class_term, np.concatenate(feature_terms)
            )
            columns = np.repeat(np.arange(len(features), dtype=np.int32), list(map(len, feature_terms)))
            return CategoryScorer(weights, np.stack(class_terms), columns, self.bias)
        # The features share no class term, so every pair is spelt out.
        weights = LinearWeights.from_dense(np.hstack([feature.to_dense() for feature in features]))
        return scorers.build_scorer(weights, self.bias, best_only=False, n_jobs=n_jobs)

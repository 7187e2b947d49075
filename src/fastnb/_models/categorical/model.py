"""A model over category codes: statistics, settings, and the estimate that follows from them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.counts import Counts
from fastnb._base.immutable import cached, read_only_view
from fastnb._base.stored import check_array, require
from fastnb._models.categorical.form import CategoricalForm
from fastnb._models.categorical.rows import CategoricalRows, OneHot, offsets_of
from fastnb._models.categorical.statistics import CategoricalStatistics
from fastnb._models.counts.formulas import multinomial_weights
from fastnb._models.matrix_model import MatrixModel
from fastnb._models.rules import check_rule, pseudo_counts_for
from fastnb._scoring.decider import Rows
from fastnb._scoring.forms import Form
from fastnb._scoring.priors import class_log_prior, validate_prior
from fastnb._scoring.weights import LinearWeights, check_dense_size
from fastnb.smoothing import Laplace, Smoother
from fastnb.smoothing._checked import check_parameters, pseudo_counts


@dataclass(frozen=True, eq=False)
class CategoricalModel(MatrixModel[CategoricalRows]):
    """A Naive Bayes model in which each feature has a categorical distribution in each class."""

    statistics: CategoricalStatistics
    smoothing: Smoother
    fit_prior: bool = True
    class_prior: np.ndarray | None = None
    min_categories: np.ndarray | None = None  # int64, for each feature
    rule: str = "mean"
    seed: int | None = None

    def validate(self) -> Self:
        """Return this model, or raise ValueError if its settings do not fit its statistics."""
        validate_prior(self.class_prior, len(self.classes))
        for size in np.unique(self.n_categories).tolist():
            check_parameters(self.smoothing, size)
        check_rule(self.rule, self.smoothing)
        _ = self.weights  # so that a smoother refuses these counts now, not at the first prediction
        return self

    def check_stored(self) -> None:
        """Raise ValueError if the fields that were read from a file are invalid."""
        require(type(self.statistics) is CategoricalStatistics, "statistics")
        require(isinstance(self.smoothing, Smoother), "smoothing")
        require(self.rule != "gibbs" or (type(self.seed) is int and self.seed >= 0), "seed")
        if self.min_categories is not None:
            shape = self.statistics.n_categories.shape
            check_array(self.min_categories, np.int64, shape, "min_categories", low=1)
        self.validate()

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model that training on the new labels would give. Fixed priors add in a join."""
        prior = mapping.sum_prior(self.class_prior)
        return replace(self, statistics=self.statistics.relabel(mapping), class_prior=prior).validate()

    @property
    def n_categories(self) -> np.ndarray:
        """The number of categories of each feature."""
        return self._padded_statistics.n_categories

    @cached
    def log_prior(self) -> np.ndarray:
        """The log prior probability of each class."""
        return class_log_prior(self.statistics.class_count, self.fit_prior, self.class_prior)

    @cached
    def weights(self) -> list[LinearWeights]:
        """The table of log P(category | class) for each feature."""
        features = self._padded_statistics.by_feature()
        if self.rule == "bayes":
            for counts in features:
                self._pseudo_counts(counts)  # refuses an improper prior
        if self.rule in ("mean", "bayes"):  # a row draws once from each feature, so the two agree
            return [multinomial_weights(counts, self.smoothing) for counts in features]
        if self.rule != "gibbs":
            return [multinomial_weights(counts, Laplace(self._pseudo_counts(counts))) for counts in features]
        from fastnb.bayes import Dirichlet  # Only this rule loads the priors.

        check_dense_size(self._padded_statistics.counts, "rule='gibbs'")
        generator = np.random.default_rng(self.seed)
        posteriors = (Dirichlet(self._pseudo_counts(counts)).update(counts.to_dense()) for counts in features)
        return [LinearWeights.from_dense(each.log_sample(random_state=generator)) for each in posteriors]

    def _pseudo_counts(self, counts: Counts) -> np.ndarray:
        """Return the pseudo-count that the smoother and the rule add to each category of one feature."""
        return pseudo_counts_for(self.rule, pseudo_counts(self.smoothing, counts))

    @cached
    def category_count(self) -> tuple[np.ndarray, ...]:
        """The counts of each feature, as classes x categories."""
        return tuple(read_only_view(counts.to_dense()) for counts in self._padded_statistics.by_feature())

    @cached
    def feature_log_prob(self) -> tuple[np.ndarray, ...]:
        """The log probabilities of each feature, as classes x categories."""
        return tuple(read_only_view(weights.to_dense()) for weights in self.weights)

    def form(self) -> Form:
        """Return the model's scoring function."""
        return CategoricalForm(self._padded_statistics.counts, self.weights, self.log_prior)

    def kernel_rows(self, rows: CategoricalRows) -> Rows:
        """Return the rows in the one-hot encoding that the kernels read."""
        return OneHot(rows, self._offsets)

    @cached
    def _padded_statistics(self) -> CategoricalStatistics:
        """The statistics, with empty categories added up to `min_categories`."""
        if self.min_categories is None:
            return self.statistics
        return self.statistics.with_min_categories(self.min_categories)

    @cached
    def _offsets(self) -> np.ndarray:
        """The column at which each feature's categories start in the one-hot encoding."""
        return offsets_of(self.n_categories)


def checked_min_categories(min_categories: ArrayLike | None, n_features: int) -> np.ndarray | None:
    """Validate `min_categories`, and return it as an array with a value for each feature."""
    if min_categories is None:
        return None
    least = np.array(min_categories)
    if least.dtype.kind != "i":
        raise ValueError(f"'min_categories' should have integral type. Got {least.dtype} instead.")
    if least.shape not in ((), (1,), (n_features,)):
        raise ValueError(
            f"'min_categories' should have shape ({n_features},) when an array-like is provided. "
            f"Got {least.shape} instead."
        )
    return np.maximum(least, np.ones(n_features, np.int64))

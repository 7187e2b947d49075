"""A model over a count matrix: statistics, settings, and the estimate that follows from them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastnb._base.checks import check_choice, check_number
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import cached, read_only_view
from fastnb._base.stored import require
from fastnb._models.counts.formulas import FORMULAS, FormulaInput, Likelihood, check_combination
from fastnb._models.counts.statistics import CountStatistics
from fastnb._models.matrix_model import MatrixModel
from fastnb._scoring.decider import Rows
from fastnb._scoring.forms import Form, LinearForm, LinkSettings
from fastnb._scoring.priors import class_log_prior, validate_prior
from fastnb._scoring.temperature import Temperature
from fastnb._scoring.weights import check_dense_size, log
from fastnb.smoothing import Smoother
from fastnb.smoothing._checked import check_counts, checked_smoother


@dataclass(frozen=True, eq=False)
class CountModel(MatrixModel[Rows]):
    """A Naive Bayes model of counts, whose event model `kind` names an entry of `FORMULAS`."""

    statistics: CountStatistics
    smoothing: Smoother
    fit_prior: bool
    class_prior: np.ndarray | None
    kind: str = "multinomial"
    norm: bool = False  # complement
    binarize: float | None = None  # Bernoulli: the threshold at which the statistics were gathered
    beta: float = 1.0  # Poisson
    rule: str = "mean"
    seed: int | None = None  # of the Gibbs draw
    temperature: Temperature | None = None

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, tuple(FORMULAS))
        check_combination(self.kind, self.smoothing, self.rule)
        check_number("beta", self.beta)

    def validate(self) -> Self:
        """Return this model, or raise the error that estimating its weights would raise."""
        counts = self.statistics.counts
        validate_prior(self.class_prior, counts.n_classes)
        check_counts(self.smoothing, counts)
        if self.rule != "mean":
            with np.errstate(over="ignore"):
                if np.isinf(self._formula_input.alpha.sum() + counts.class_totals.max()):
                    raise ValueError("alpha and the counts add up to more than float64 can hold.")
        if self.rule in ("bayes", "gibbs") and self.beta == 0:
            raise ValueError(f"rule={self.rule!r} needs beta above 0, or the prior is not a distribution.")
        if self.rule == "gibbs":
            check_dense_size(counts, "rule='gibbs'")
        FORMULAS[self.kind].check_size(self._formula_input)
        return self

    def check_stored(self) -> None:
        """Raise ValueError if the fields that were read from a file are invalid."""
        require(type(self.statistics) is CountStatistics and self.statistics.counts.n_words, "statistics")
        require(self.smoothing is not None, "smoothing")
        checked_smoother(self.smoothing, self.statistics.counts.n_words)
        require(self.temperature is None, "temperature")
        self.validate()

    def merge_with(self, other: Self) -> Self:
        """Return a model with the statistics of both models."""
        if self.binarize != other.binarize:
            raise ValueError(
                "Counts made with different settings do not mix: "
                f"binarize ({self.binarize} and {other.binarize})."
            )
        return super().merge_with(other)

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model that training on the new labels would give. Fixed priors add in a join."""
        prior = mapping.sum_prior(self.class_prior)
        return replace(self, statistics=self.statistics.relabel(mapping), class_prior=prior).validate()

    @cached
    def log_prior(self) -> np.ndarray:
        """The log prior probability of each class."""
        return class_log_prior(self.statistics.class_count, self.fit_prior, self.class_prior)

    @property
    def _formula_input(self) -> FormulaInput:
        """The statistics and settings that the model's formulas read."""
        return FormulaInput(self.statistics, self.smoothing, self.rule, self.norm, self.beta, self.seed)

    @cached
    def likelihood(self) -> Likelihood:
        """The weights and constants of the log-likelihood. The rule "bayes" gives the posterior mean's."""
        formula = FORMULAS[self.kind]
        sample = formula.posterior_sample if self.rule == "gibbs" else None
        return (sample or formula.point_estimate)(self._formula_input)

    def form(self) -> Form:
        """Return the scoring function that the event model and the decision rule give."""
        formula, link = FORMULAS[self.kind], LinkSettings(self.log_prior, self.temperature)
        if self.rule == "bayes" and formula.posterior_predictive is not None:
            return formula.posterior_predictive(self._formula_input, link)
        weights, constant, required = self.likelihood
        return LinearForm(
            weights, constant + self.log_prior if formula.uses_prior else constant, link, None, required
        )

    def kernel_rows(self, rows: Rows) -> Rows:
        """Return the rows unchanged, since the kernels read counts as they are."""
        return rows

    @cached
    def feature_log_prob(self) -> np.ndarray:
        """The log probability of each feature in each class, as classes x features."""
        probabilities = FORMULAS[self.kind].probabilities
        return read_only_view(
            log(probabilities(self._formula_input)) if probabilities else self.likelihood.weights.to_dense()
        )

    @cached
    def feature_count(self) -> np.ndarray:
        """The count of each feature in each class, as classes x features."""
        return read_only_view(self.statistics.counts.to_dense())

"""The settings that turn a corpus's statistics into scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.checks import check_choice, check_flag, check_number
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.counts import scale_by_word
from fastnb._models.counts.formulas import FORMULAS, check_combination
from fastnb._models.counts.model import CountModel
from fastnb._models.rules import seed_for
from fastnb._models.text.statistics import TextStatistics
from fastnb._models.text.term_weights import ClassEntropy
from fastnb._scoring.priors import validate_prior
from fastnb._scoring.temperature import Temperature
from fastnb._text.analysis import Analysis
from fastnb.smoothing import Laplace, Smoother
from fastnb.smoothing._checked import checked_smoother

MODELS = ("multinomial", "complement", "bernoulli")
# The arguments that describe textbook Naive Bayes, which the default model has no use for.
TEXTBOOK_DEFAULTS = {
    "model": "multinomial",
    "smoothing": None,
    "weighting": "count",
    "rule": "mean",
    "entropy_power": 0,
}


def find_textbook_settings(options: Mapping[str, object]) -> list[str]:
    """Return the names of the arguments of textbook Naive Bayes that are not at their defaults."""
    return [name for name, usual in TEXTBOOK_DEFAULTS.items() if options.get(name, usual) != usual]


@dataclass(frozen=True)
class Estimation:
    """The settings of a text model that can change without reading the documents again."""

    model: str = "multinomial"
    smoothing: Smoother = None  # type: ignore[assignment]  # None becomes Laplace()
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    rule: str = "mean"
    random_state: int | None = None
    entropy_power: float = 0.0
    calibrate: bool = False
    refine: bool = False

    def __post_init__(self) -> None:
        check_choice("model", self.model, MODELS)
        check_number("entropy_power", self.entropy_power, 0, 4)
        prior = validate_prior(self.class_prior, None)
        vars(self).update(
            smoothing=checked_smoother(self.smoothing, None),
            fit_prior=check_flag("fit_prior", self.fit_prior),
            class_prior=None if prior is None else tuple(prior.tolist()),
            random_state=seed_for(self.rule, self.random_state),
            entropy_power=float(self.entropy_power),
            calibrate=check_flag("calibrate", self.calibrate),
            refine=check_flag("refine", self.refine),
        )
        check_combination(self.model, self.smoothing, self.rule)

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the settings with any fixed prior moved to the new classes."""
        return replace(self, class_prior=mapping.sum_prior(self.class_prior))

    @property
    def scalar_alpha(self) -> float:
        """The alpha of Laplace smoothing, or NaN for any other smoother."""
        return float(cast(float, self.smoothing.alpha)) if type(self.smoothing) is Laplace else np.nan

    @property
    def can_score_term_subset(self) -> bool:
        """Whether a term's weights are finite, and depend only on its own counts and the class totals."""
        return (
            FORMULAS[self.model].laplace_weights is not None
            and self.rule == "mean"
            and not self.entropy_power
            and 1e-100 < self.scalar_alpha < 1e100
        )

    def adapted_analysis(self, analysis: Analysis) -> Analysis:
        """Return the text analysis with the weighting that this event model needs, or raise on a clash."""
        if analysis.weighting == "tfidf" or self.entropy_power or self.refine:
            weighted = "entropy_power" if self.entropy_power else "weighting='tfidf'"
            weighted = "`refine=True`" if self.refine else weighted
            if self.model == "bernoulli":
                raise ValueError(
                    f"The bernoulli model sees only whether a term is there: leave out {weighted}."
                )
            if self.rule == "bayes":
                raise ValueError(f"rule='bayes' predicts whole counts, and {weighted} makes fractions.")
        return replace(analysis, weighting="binary") if self.model == "bernoulli" else analysis

    def count_model(
        self, statistics: TextStatistics, weighting: str, temperature: Temperature | None
    ) -> CountModel:
        """Return the count model of a corpus's statistics, with the counts scaled by idf under tf-idf."""
        by_class = statistics.by_class
        if weighting == "tfidf":
            by_class = replace(by_class, counts=scale_by_word(by_class.counts, statistics.idf))
        return CountModel(
            by_class,
            self.smoothing,
            self.fit_prior,
            None if self.class_prior is None else np.array(self.class_prior),
            self.model,
            rule=self.rule,
            seed=self.random_state,
            temperature=temperature,
        ).validate()

    def term_scales(self, statistics: TextStatistics, model: CountModel) -> np.ndarray | None:
        """Return each term's entropy weight raised to `entropy_power`, or None if that is zero."""
        if not self.entropy_power:
            return None
        return (
            ClassEntropy.of(model.statistics.counts, statistics.document_counts).weights()
            ** self.entropy_power
        )

"""The model behind `TextClassifier`."""

import operator
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, ClassVar, Self

import numpy as np

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import argument_names, arguments_of, cached
from fastnb._base.labels import check_some_weight, join_classes
from fastnb._base.stored import require
from fastnb._base.threads import call_in_parallel
from fastnb._models.counts.model import CountModel
from fastnb._models.protocol import Detail
from fastnb._models.text.budget import DROPPED, merge_parts
from fastnb._models.text.estimation import Estimation
from fastnb._models.text.fused import plan_fused_scorer
from fastnb._models.text.pruning import Pruning
from fastnb._models.text.reading import TermReading, build_term_index, value_scales
from fastnb._models.text.refinement import DROP_CORRECTION_ADVICE, Refinement
from fastnb._models.text.scoring import AnyTextModel, Compactor, LinearCompactorFactory, check_finite_weights
from fastnb._models.text.statistics import TextStatistics
from fastnb._native.text.reader import TextReader
from fastnb._native.text.vocabulary import TermIndex
from fastnb._scoring.decider import Decider, Output
from fastnb._scoring.explanation import TopFeatures, strongest_features
from fastnb._scoring.forms import Form, LinearForm
from fastnb._scoring.priors import validate_prior
from fastnb._scoring.temperature import RecentScores, Temperature
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms
from fastnb._text.unicode import DOT_ABOVE

MANY_TERMS = 20_000
NEEDS_DOCUMENTS = "`refine=True` needs the documents, and the model has only their counts. Fit again."
CACHED_FROM_COUNTS = (
    "classes",
    "statistics",
    "pruned_statistics",
    "count_model",
    "_bayes_form",
    "_vocabulary",
)


def settings_from(kind: type, options: Mapping[str, Any]) -> Any:
    """Build a settings dataclass from those of `TextClassifier`'s arguments that are its fields."""
    return kind(**{name: options[name] for name in argument_names(kind) if name in options})


def check_counts_alike(old: Analysis, new: Analysis) -> None:
    """Refuse to mix counts that were made under different settings."""
    first, second = arguments_of(old), arguments_of(new)
    different = [
        f"{name} ({first[name]!r:.60} and {second[name]!r:.60})"
        for name in first
        if first[name] != second[name]
    ]
    if different:
        raise ValueError(
            f"Counts made with different settings do not mix: {', '.join(different)}. Fit again."
        )


def check_can_merge(left: AnyTextModel, right: AnyTextModel) -> None:
    """Refuse to merge two models whose counts are of different kinds or of different terms."""
    if left.is_default_model != right.is_default_model:
        raise ValueError(
            "Cannot merge plain Naive Bayes with the default model, since they count different things. "
            "Train both as the default model, or both with `refine=False`."
        )
    check_counts_alike(left.analysis, right.analysis)


@dataclass(frozen=True, eq=False)
class TextModel(AnyTextModel):
    """Naive Bayes over the terms of documents: its settings, its counts, and what is fitted on top of
    them.
    """

    is_updatable: ClassVar[bool] = True

    analysis: Analysis
    pruning: Pruning
    estimation: Estimation
    # Parts of the statistics, largest first. Adding them late keeps a small `partial_fit` cheap.
    addends: tuple[TextStatistics, ...] = ()
    temperature: Temperature | None = None  # of the Naive Bayes scores
    refinement: Refinement | None = None
    recent_scores: RecentScores | None = None  # gathered while a new temperature is due

    @classmethod
    def untrained(cls, options: Mapping[str, Any]) -> Self:
        """Build a model from `TextClassifier`'s arguments, which are checked here."""
        analysis, pruning, estimation = (
            settings_from(kind, options) for kind in (Analysis, Pruning, Estimation)
        )
        return cls(estimation.adapted_analysis(analysis).for_new_model(), pruning, estimation)

    def with_settings(self, options: Mapping[str, Any]) -> Self:
        """Return a model of the same statistics under these arguments of `TextClassifier`."""
        settings = self.untrained(options)
        check_counts_alike(self.analysis, settings.analysis)
        if (settings.pruning, settings.estimation) == (self.pruning, self.estimation):
            return self
        if settings.estimation.refine:
            self.check_unrefined("change the settings of")
            raise ValueError(NEEDS_DOCUMENTS)
        if (settings.pruning, settings.estimation) == (self.pruning, replace(self.estimation, refine=False)):
            return replace(self, estimation=settings.estimation, refinement=None)
        temperature = self.temperature if settings.estimation.calibrate else None
        if temperature is not None and not self._scores_alike(settings):
            temperature = replace(temperature, is_stale=True)
        return replace(settings, analysis=self.analysis, addends=self.addends, temperature=temperature)

    def _scores_alike(self, other: Self) -> bool:
        """Return whether the other's settings differ at most in ways that leave the scale of scores alone."""
        same = {name: getattr(self.estimation, name) for name in ("fit_prior", "class_prior", "random_state")}
        return (other.pruning, replace(other.estimation, **same)) == (self.pruning, self.estimation)

    def with_refinement(self, refinement: Refinement) -> Self:
        """Return the model with this correction, sharing all that has been computed from the counts."""
        refined = replace(self, refinement=refinement)
        vars(refined).update({name: vars(self)[name] for name in CACHED_FROM_COUNTS if name in vars(self)})
        return refined

    def check_unrefined(self, action: str) -> None:
        """Refuse an action on the counts, such as "merge", if the model has a correction."""
        if self.refinement is not None:
            raise ValueError(
                f"Cannot {action} a refined model: its correction does not add as counts do. "
                + DROP_CORRECTION_ADVICE
            )

    def check_can_learn(self) -> None:
        """Refuse to add documents to a model that has a correction."""
        self.check_unrefined("add documents to")

    def check_can_learn_in_batches(self) -> None:
        """Refuse `partial_fit` to a model that has a correction, or is to get one."""
        self.check_can_learn()
        if self.estimation.refine:
            raise ValueError(
                "With a setting of textbook Naive Bayes, `refine=True` needs all the documents at once. "
                "Use fit, leave that setting out, or set `refine=False`."
            )

    def check_can_forget(self) -> None:
        """Refuse to take documents out of a model whose counts do not say what they brought."""
        self.check_unrefined("take documents out of")
        if self.max_undercount:
            raise ValueError(
                "Cannot forget documents: this model dropped terms to stay within max_memory, so it is "
                "unknown which of their counts it still holds. Fit again without them."
            )

    @property
    def random_state(self) -> int | None:
        return self.estimation.random_state

    def add_statistics(self, statistics: TextStatistics, budget: int | None = None) -> Self:
        """Return the model with these statistics added, less the rarest terms if they outgrow the budget."""
        model = self._replace_statistics(tuple(merge_parts([*self.addends, statistics], budget)))
        if len(model.classes) == 0 and not (statistics.totals and statistics.n_documents):
            raise ValueError("There are no documents to train on.")
        if model.max_undercount > self.max_undercount:
            warnings.warn(DROPPED, stacklevel=2)
        return model

    def _replace_statistics(self, addends: tuple[TextStatistics, ...]) -> Self:
        """Return the model with these parts as its statistics."""
        return replace(self, addends=addends, temperature=self.dated_temperature)

    @property
    def dated_temperature(self) -> Temperature | None:
        """The temperature, with the size of the model that it suits. Files of format 1 lack that size."""
        if self.temperature is None or self.temperature.n_documents:
            return self.temperature
        return replace(self.temperature, n_documents=self.n_documents)

    @property
    def needs_temperature(self) -> bool:
        """Whether the model should be calibrated, and has no temperature that suits it."""
        return self.estimation.calibrate and not (
            self.temperature and self.temperature.suits(self.n_documents)
        )

    @property
    def max_undercount(self) -> int:
        """The most occurrences that any term has lost to a memory budget."""
        return sum(addend.max_undercount for addend in self.addends)

    def subtract_statistics(self, statistics: TextStatistics) -> Self | None:
        """Return the model without these statistics, or None if no document is left."""
        own = self.statistics
        remaining = own.subtract_approximately(statistics) if own.max_undercount else own - statistics
        if remaining.n_documents == 0:
            return None
        validate_prior(self.estimation.class_prior, len(remaining.by_class.classes))
        return replace(self, addends=(remaining,))

    def merge_with(self, other: Self) -> Self:
        self.check_unrefined("merge")
        check_can_merge(self, other)
        other.check_unrefined("merge")
        model = self._replace_statistics((self.statistics + other.statistics,))
        validate_prior(self.estimation.class_prior, len(model.classes))
        return replace(model, analysis=self._shared_analysis(other))

    def relabel(self, mapping: ClassMapping) -> "TextModel":
        return TextModel(
            self.analysis,
            self.pruning,
            self.estimation.relabel(mapping),
            (self.statistics.relabel(mapping),),
            self.temperature and self.temperature.relabel(mapping),
            self.refinement and self.refinement.relabel(mapping, self.class_count),
            self.recent_scores and self.recent_scores.relabel(mapping),
        ).validate()

    def _shared_analysis(self, other: Self) -> Analysis:
        """Return the analysis under which the counts of both models hold, if only one folds İ to i."""
        earlier, later = sorted((other, self), key=lambda model: model.analysis.folds_dotted_i)
        if earlier.analysis.folds_dotted_i == later.analysis.folds_dotted_i or not self.analysis.lowercase:
            return self.analysis
        if DOT_ABOVE.encode() in earlier.statistics.terms.text.tobytes():
            raise ValueError(
                "Cannot merge: one model is from a release before 0.3.0, and has terms in which İ is not "
                "the same as i. Train it again, or add the other's documents to it with an update."
            )
        return later.analysis

    def sum_parts(self) -> Self:
        """Return the model with the parts of its statistics added up into one."""
        return replace(self, addends=(self.statistics,))

    def options(self) -> dict[str, Any]:
        """Return the settings, as `TextClassifier`'s arguments."""
        return arguments_of(self.analysis, self.pruning, self.estimation)

    def validate(self) -> Self:
        _ = self.count_model
        return self

    def check_stored(self) -> None:
        kinds = [type(addend) for addend in (self.analysis, self.pruning, self.estimation, *self.addends)]
        require(kinds == [Analysis, Pruning, Estimation, TextStatistics], "text model")
        require(isinstance(self.temperature, Temperature | None), "temperature")
        require(isinstance(self.recent_scores, RecentScores | None), "recent scores")
        require(self.estimation.adapted_analysis(self.analysis) == self.analysis, "weighting")
        require(type(self.refinement) is (Refinement if self.estimation.refine else type(None)), "refinement")
        if self.refinement is not None:
            pairs = self.refinement.correction
            sizes = len(pairs.indptr) - 1, len(pairs.bias)
            require(sizes == (len(self.pruned_statistics.terms), len(self.classes)), "size of the correction")
            require(not self.refinement.blend or self.linear_form.weights.is_finite(), "blend")

    @cached
    def classes(self) -> np.ndarray:
        return reduce(join_classes, (addend.by_class.classes for addend in self.addends))

    @cached
    def statistics(self) -> TextStatistics:
        return reduce(operator.add, reversed(self.addends))

    @cached
    def pruned_statistics(self) -> TextStatistics:
        """The statistics of only the terms that pruning keeps."""
        statistics = self.statistics
        return statistics.select(self.pruning.choose(statistics.occurrences, statistics.document_counts))

    def check_not_empty(self) -> None:
        """Refuse a model that has no terms, or no document of any weight."""
        check_some_weight(self.statistics.by_class.class_count)
        if len(self.pruned_statistics.terms) == 0:
            cause = "pruning leaves no terms" if len(self.statistics.terms) else "the documents have no terms"
            raise ValueError(f"The vocabulary is empty: {cause}.")

    @cached
    def count_model(self) -> CountModel:
        """The Naive Bayes model of the matrix of term counts."""
        self.check_not_empty()
        return self.estimation.count_model(self.pruned_statistics, self.analysis.weighting, self.temperature)

    @property
    def log_prior(self) -> np.ndarray:
        """The log of each class's prior."""
        return self.count_model.log_prior

    @property
    def terms(self) -> Terms:
        return self.pruned_statistics.terms

    @property
    def class_count(self) -> np.ndarray:
        return self.statistics.by_class.class_count

    @property
    def n_documents(self) -> int:
        return sum(addend.n_documents for addend in self.addends)

    def compactor(self, linear_compactor: LinearCompactorFactory) -> Compactor:
        check_finite_weights(self.decider.form, self.estimation)
        return linear_compactor(self, self.pruned_statistics, self.estimation.model == "bernoulli")

    def details(self) -> list[Detail]:
        if self.refinement is None:
            return [Detail("method", "naive-bayes", "Method", "plain Naive Bayes")]
        values = {"strength": self.refinement.strength, "blend": self.refinement.blend}
        return [
            Detail("method", "refined-naive-bayes", "Method", "Naive Bayes with a correction"),
            Detail("refinement", values, "Refined", ", ".join(f"{n} {v:.3g}" for n, v in values.items())),
        ]

    def summary(self) -> dict[str, int]:
        sizes = {"documents": self.n_documents, "terms": len(self.pruned_statistics.terms)}
        sizes["terms_before_pruning"] = len(self.statistics.terms)
        return sizes | ({"max_undercount": self.max_undercount} if self.max_undercount else {})

    @cached
    def _bayes_form(self) -> Form:
        """The Naive Bayes scoring function, without any correction."""
        form = self.count_model.form()
        if isinstance(form, LinearForm):
            form = form._replace(
                term_scales=self.estimation.term_scales(self.pruned_statistics, self.count_model)
            )
        return form

    @property
    def linear_form(self) -> LinearForm:
        """The weights of Naive Bayes alone, which are linear under all settings that can be refined."""
        assert isinstance(self._bayes_form, LinearForm)
        return self._bayes_form

    @cached
    def decider(self) -> Decider:
        form = self._bayes_form if self.refinement is None else self.refinement.applied_to(self.linear_form)
        fused = plan_fused_scorer(form, self.scoring_analysis, self.pruned_statistics)
        return Decider(form, self.classes, self.class_count, fused=fused)

    def predict(self, texts: object, output: Output, n_jobs: int | None) -> np.ndarray:
        if "_vocabulary" not in vars(self) and len(self.pruned_statistics.terms) > MANY_TERMS:
            # The scorer and the index of terms are made side by side.
            call_in_parallel(lambda: self.decider.scorer(output, n_jobs), lambda: self._vocabulary, n_jobs)
        return super().predict(texts, output, n_jobs)

    def _top_terms(self, labels: list[int], n: int, against: bool) -> TopFeatures:
        return strongest_features(self.count_model.likelihood.weights, labels, n, against)

    def known_terms(self, texts: list[str]) -> np.ndarray:
        """Return how many distinct terms of each text are in the vocabulary."""
        reader = self.analysis.reader(self._vocabulary)
        return np.concatenate(
            [reader.open(batch).matrix_rows(0, len(batch))[0] for batch in self.analysis.batches(texts)]
        )

    @cached
    def _vocabulary(self) -> TermIndex:
        return build_term_index(self.analysis, self.pruned_statistics)

    @property
    def scoring_analysis(self) -> Analysis:
        """The analysis under which documents are scored, which is tf-idf for a refined model."""
        return self.analysis if self.refinement is None else replace(self.analysis, weighting="tfidf")

    @cached
    def reading(self) -> TermReading:
        form, analysis = self.decider.form, self.scoring_analysis
        scales = form.term_scales if isinstance(form, LinearForm) else None
        return TermReading(analysis, self._vocabulary, value_scales(analysis, self.pruned_statistics, scales))

    def tfidf_readers(self) -> Callable[[], TextReader]:
        """Return a function that makes readers of documents as tf-idf rows, as a correction sees them."""
        return partial(
            replace(self.analysis, weighting="tfidf").reader, self._vocabulary, self.pruned_statistics.idf
        )

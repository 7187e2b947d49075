"""The default model of text, which `fastnb train` and `TextClassifierCV` make."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

import numpy as np

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.class_weights import check_class_weight, class_factors
from fastnb._base.immutable import arguments_of, cached
from fastnb._base.labels import check_some_weight
from fastnb._base.stored import require
from fastnb._base.threads import call_in_parallel
from fastnb._models.nbsvm.counting import NbsvmCounter
from fastnb._models.nbsvm.merging import merge_models, remove_svm
from fastnb._models.nbsvm.relabelling import relabel_model
from fastnb._models.nbsvm.scoring import NbsvmForm, ScoreSettings, TfidfReading
from fastnb._models.nbsvm.state import NbsvmState, SvmState
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import TermTable
from fastnb._models.nbsvm.top_terms import find_top_terms
from fastnb._models.protocol import Detail
from fastnb._models.text.estimation import Estimation, find_textbook_settings
from fastnb._models.text.model import NEEDS_DOCUMENTS, TextModel, check_can_merge, check_counts_alike
from fastnb._models.text.pruning import Pruning
from fastnb._models.text.scoring import AnyTextModel
from fastnb._native.nbsvm.keys import DocumentTerms
from fastnb._scoring.decider import Decider, Output
from fastnb._scoring.explanation import Explanation, TopFeatures
from fastnb._scoring.forms import LinkSettings
from fastnb._scoring.priors import class_log_prior, validate_prior
from fastnb._scoring.temperature import RecentScores, Temperature
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms

USUAL_TEMPERATURE = Temperature(0.3, 0.0)  # for a model that has had too few documents to fit its own
NO_PRUNING = Pruning()
SCORE_ARGUMENTS = ("blend", "size_penalty")  # the fields of ScoreSettings that `TextClassifier` has
# The unit of these costs is the time that one term adds to building the scorer of the whole model.
LOOKUP_COST, CHARACTER_COST = 5000, 10


class Scoring(NamedTuple):
    """A reader and a decider for the terms of one table."""

    table: TermTable
    reading: TfidfReading
    decider: Decider


@dataclass(frozen=True, eq=False)
class NbsvmModel(NbsvmState, AnyTextModel):
    """Naive Bayes blended with a linear SVM. scoring.py has the formula.

    Of `estimation`, it uses the prior, the seed and `refine`. Without `refine`, the SVM's weights stay 0.
    `class_weight` multiplies the prior. As sample weights it would move few labels, because the Naive Bayes
    part makes the classes' masses equal and the SVM fits its training documents under almost any weights.
    """

    is_updatable: ClassVar[bool] = True
    is_default_model: ClassVar[bool] = True

    @classmethod
    def untrained(cls, options: Mapping[str, Any]) -> Self:
        """Build a model from `TextClassifier`'s arguments, which are checked here."""
        for name in find_textbook_settings(options):
            raise ValueError(
                f"`{name}` is a setting of plain Naive Bayes, and this is the default model, which has other "
                "counts. Leave it out, or train a new model with it."
            )
        plain = TextModel.untrained(options)
        settings = ScoreSettings(**{name: options[name] for name in SCORE_ARGUMENTS if name in options})
        weight = check_class_weight(options.get("class_weight"))
        if weight == "balanced" and plain.estimation.class_prior is not None:
            raise ValueError("`class_weight='balanced'` and `class_prior` both set the prior. Give only one.")
        return cls(plain.analysis, plain.pruning, plain.estimation, settings=settings, class_weight=weight)

    @property
    def random_state(self) -> int | None:
        return self.estimation.random_state

    @property
    def cost_factor(self) -> float:
        """What the SVM's usual C is multiplied by."""
        return 1.0

    @property
    def needs_temperature(self) -> bool:
        """Whether the model has no temperature of its own, or has outgrown it."""
        return not (self.temperature and self.temperature.suits(self.n_documents))

    @property
    def max_undercount(self) -> int:
        """The most occurrences that any term has lost, which is known only if no term has been dropped."""
        if self.statistics.is_complete:
            return 0
        raise AttributeError(
            "The default model has dropped rare terms to bound its vocabulary, and keeps no count of them. "
            "Plain Naive Bayes does: fit with `refine=False`."
        )

    @property
    def count_model(self) -> NoReturn:
        """The default model has no Naive Bayes model of term counts, so this raises AttributeError."""
        raise AttributeError(
            "The default model keeps neither the counts nor the probabilities of textbook Naive Bayes. "
            "Use explain or top_features, or fit with `refine=False`."
        )

    def options(self) -> dict[str, Any]:
        """Return the settings, as `TextClassifier`'s arguments."""
        settings = self.settings if self.estimation.refine else ScoreSettings()
        own = {name: getattr(settings, name) for name in SCORE_ARGUMENTS}
        own |= {} if self.class_weight is None else {"class_weight": self.class_weight}
        return arguments_of(self.analysis, self.pruning, self.estimation) | own | {"smoothing": None}

    def with_settings(self, options: Mapping[str, Any]) -> Self:
        """Return a model of the same counts under these arguments of `TextClassifier`."""
        wanted = self.untrained(options)
        check_counts_alike(self.analysis, wanted.analysis)
        if wanted.estimation.refine and not self.estimation.refine:
            raise ValueError(NEEDS_DOCUMENTS)
        for name in SCORE_ARGUMENTS if wanted.estimation.refine else ():
            if getattr(wanted.settings, name) != getattr(self.settings, name):
                raise ValueError(f"The model was calibrated under another `{name}`. Fit again.")
        model = remove_svm(self) if self.estimation.refine and not wanted.estimation.refine else self
        if wanted.pruning != model.pruning:
            stale = model.temperature and replace(model.temperature, is_stale=True)
            model = replace(model, pruning=wanted.pruning, temperature=stale, recent_scores=None)
            if len(model.table) == 0 < model.statistics.totals.n_terms:
                raise ValueError("The vocabulary is empty: pruning leaves no terms.")
        if (wanted.estimation, wanted.class_weight) != (model.estimation, model.class_weight):
            model = replace(model, estimation=wanted.estimation, class_weight=wanted.class_weight)
        return model

    def check_can_learn(self) -> None:
        """Do nothing, since the default model can always learn more documents."""

    def check_can_learn_in_batches(self) -> None:
        """Do nothing, since the default model needs no earlier document in order to learn another."""

    def check_can_forget(self) -> None:
        """Do nothing, since the default model can forget documents even after it has dropped terms."""

    def merge_with(self, other: Self) -> Self:
        check_can_merge(self, other)
        return merge_models(self, other)

    def relabel(self, mapping: ClassMapping) -> Self:
        return relabel_model(self, mapping)

    def counter(self, n_jobs: int | None, budget: int | None = None) -> NbsvmCounter:
        """Return the counter of documents for this model."""
        return NbsvmCounter(
            self.analysis, n_jobs, budget, self.statistics.weight_unit if self.n_documents else None
        )

    def validate(self) -> Self:
        check_some_weight(self.class_count)
        validate_prior(self.estimation.class_prior, len(self.classes))
        _ = self.class_weight and self.log_prior  # which checks the weights
        has_terms = self.statistics.totals.n_terms > 0
        if not has_terms or (self.pruning != NO_PRUNING and len(self.table) == 0):
            cause = "pruning leaves no terms" if has_terms else "the documents have no terms"
            raise ValueError(f"The vocabulary is empty: {cause}.")
        return self

    def check_stored(self) -> None:
        parts = self.analysis, self.pruning, self.estimation, self.statistics, self.svm, self.settings
        kinds = [Analysis, Pruning, Estimation, NbsvmStatistics, SvmState, ScoreSettings]
        require(list(map(type, parts)) == kinds, "text model")
        require(isinstance(self.temperature, Temperature | None), "temperature")
        require(isinstance(self.recent_scores, RecentScores | None), "recent scores")
        check_class_weight(self.class_weight)
        require(len(self.svm.bias) == len(self.classes), "bias")

    def summary(self) -> dict[str, int]:
        sizes = {"documents": self.n_documents, "terms": len(self.table)}
        return sizes | {"terms_before_pruning": len(self.statistics.table)}

    def details(self) -> list[Detail]:
        if not self.estimation.refine:
            return [Detail("method", "nbsvm-counts", "Method", "the default model's counts, without its SVM")]
        values = {name: getattr(self.settings, name) for name in SCORE_ARGUMENTS}
        text = f"blend {self.settings.blend:.3g}, size penalty {self.settings.size_penalty:.3g}"
        return [
            Detail("method", "nbsvm", "Method", "the default model: Naive Bayes blended with an SVM"),
            Detail("score_settings", values, "Scores", text),
        ]

    @cached
    def table(self) -> TermTable:
        """The table of the terms that pruning keeps. A term's frequency is its number of documents."""
        if self.pruning == NO_PRUNING:
            return self.statistics.table
        table = self.statistics.table.sort_terms()  # a tie goes to the earlier term
        return table.take(np.flatnonzero(self.pruning.choose(table.document_counts, table.document_counts)))

    @cached
    def terms(self) -> Terms:
        """The vocabulary in code-point order, which is not the order of the ids that `reading` gives."""
        return self.table.terms.sort()

    @cached
    def reading(self) -> TfidfReading:
        return self.reading_of(self.table)

    @cached
    def decider(self) -> Decider:
        return self._decider_of(self.table)

    def reading_of(self, table: TermTable) -> TfidfReading:
        """Return a reader of documents over some of the model's terms. It skips those that are pruned."""
        counts = table.document_counts
        if self.pruning != NO_PRUNING:
            counts = counts * (self.table.index.find(table.keys) >= 0)
        return TfidfReading(self.analysis, table.keys, counts, self.n_documents)

    @cached
    def log_prior(self) -> np.ndarray:
        """The log of each class's prior, which is -inf for a class that has no documents."""
        prior = class_log_prior(self.class_count, self.estimation.fit_prior, self.estimation.class_prior)
        if self.class_weight == "balanced":
            prior = class_log_prior(self.class_count, False, None)
        elif self.class_weight is not None:
            weighted = np.exp(prior) * class_factors(self.class_weight, self.classes, self.class_count)
            if not weighted.any():
                raise ValueError("`class_weight` must give some class a weight above 0.")
            prior = class_log_prior(weighted, True, None)
        return np.where(self.statistics.class_documents > 0, prior, -np.inf)

    @cached
    def prior_shift(self) -> np.ndarray | None:
        """What a prior that was given adds to each class's calibrated score, or None if none was given."""
        if not self.estimation.fit_prior or self.estimation.class_prior is not None or self.class_weight:
            return self.log_prior - np.log(np.maximum(self.class_count / self.class_count.sum(), 1e-300))
        return None

    def form_of(self, table: TermTable) -> NbsvmForm:
        """Return the calibrated scoring function over some of the model's terms.

        A prior that was given replaces the classes' shares of the training data, by Bayes' rule. The
        temperature's damping is then left out, since it would distort that prior.
        """
        scale, damping = (self.temperature or USUAL_TEMPERATURE).split_scale()
        sizes, factor = self.statistics.class_documents, 1 / scale
        offsets = factor * (self.svm.bias - self.settings.size_penalty * np.log(np.maximum(sizes, 1)))
        if self.prior_shift is not None:
            offsets += self.prior_shift
            damping = None
        offsets[sizes == 0], link = -np.inf, LinkSettings(self.log_prior, damping)
        return NbsvmForm.from_statistics(self.statistics, table, self.settings, factor, offsets, link)

    def _decider_of(self, table: TermTable) -> Decider:
        return Decider(self.form_of(table), self.classes, self.class_count)

    def predict(self, texts: object, output: Output, n_jobs: int | None) -> np.ndarray:
        _, reading, decider = self._prepare_scoring(texts, n_jobs)
        results = [decider.predict(rows, output, n_jobs) for rows in reading.rows(texts)]
        return results[0] if len(results) == 1 else np.concatenate(results)

    def top(self, texts: object, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        _, reading, decider = self._prepare_scoring(texts, n_jobs)
        best, probabilities = zip(
            *(decider.top(rows, k, n_jobs) for rows in reading.rows(texts)), strict=True
        )
        return np.concatenate(best), np.concatenate(probabilities)

    def _explain_terms(self, text: object, label: object) -> Explanation:
        table, reading, decider = self._prepare_scoring([text], 1)
        return decider.explain(reading.one_row(text), lambda ids: table.terms.take(ids).to_list(), label)

    def may_have_learnt(self, texts: object, n_jobs: int | None) -> np.ndarray:
        """Judge by single words if the model has dropped rare pairs, which its own documents have too."""
        if self.statistics.is_complete or self.analysis.analyzer != "mixed":
            return super().may_have_learnt(texts, n_jobs)
        words, table = replace(self.analysis, analyzer="word"), self.statistics.table
        reading = TfidfReading(words, table.keys, table.document_counts, self.n_documents)
        return reading.known_share(texts, n_jobs) == 1

    def _prepare_scoring(self, texts: object, n_jobs: int | None) -> Scoring:
        """Return what scores these texts: the rows of their own terms if they are few, or else all rows.

        Both give the same bits. The whole scorer is built once the look-ups have cost as much as that does.
        """
        if "reading" not in vars(self):
            if type(texts) is list and all(type(text) is str for text in texts):
                cost = (
                    vars(self).get("_lookups_cost", 0) + LOOKUP_COST + CHARACTER_COST * sum(map(len, texts))
                )
                vars(self)["_lookups_cost"] = cost
                if cost < len(self.statistics.layers[0]):
                    return self._look_up_terms(texts)
            if len(self.table) > 4 * LOOKUP_COST:
                call_in_parallel(lambda: self.decider.scorer("joint", n_jobs), lambda: self.reading, n_jobs)
        return Scoring(self.table, self.reading, self.decider)

    def _look_up_terms(self, texts: list[str]) -> Scoring:
        lister = DocumentTerms(self.analysis.new_tokenizer())
        keys = np.concatenate([lister.keys(documents) for documents in self.analysis.batches(texts)])
        table = self.statistics.find_rows(keys if len(texts) == 1 else np.unique(keys))
        return Scoring(table, self.reading_of(table), self._decider_of(table))

    def _term_names(self, ids: np.ndarray) -> list[str]:
        return self.table.terms.take(ids).to_list()

    def _top_terms(self, labels: list[int], n: int, against: bool) -> TopFeatures:
        return find_top_terms(self.form_of(self.table), labels, n, against)

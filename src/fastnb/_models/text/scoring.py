"""The prediction methods that all models of text share, however they were trained."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from fastnb._base.checks import check_whole
from fastnb._base.immutable import Immutable, cached
from fastnb._base.labels import Labels
from fastnb._models.protocol import Model
from fastnb._models.text.estimation import Estimation
from fastnb._models.text.reading import TermReading
from fastnb._models.text.statistics import TextStatistics
from fastnb._scoring.decider import Decider, Output
from fastnb._scoring.explanation import Explanation, Span, TopFeatures
from fastnb._scoring.forms import Form, LinearForm
from fastnb._text.analysis import Analysis
from fastnb._text.documents import as_text
from fastnb._text.terms import Terms
from fastnb._text.vocabularies import ReadOnlyVocabulary

CANDIDATES_PER_WORD = 16  # terms that are ranked for each word that `top_features` is to list


class Compactor(Protocol):
    """Builds compact versions of one model, among which `fastnb compact` looks for the best that fits."""

    def build_model(self, n_terms: int, step: float) -> "AnyTextModel":
        """Return a model of the `n_terms` most useful terms, with weights rounded to a relative `step`."""


# The compactor of linear models takes the model, its terms' statistics, and whether absent terms are scored.
LinearCompactorFactory = Callable[["AnyTextModel", TextStatistics, bool], Compactor]


class AnyTextModel(Immutable, Model[object]):
    """The base class of models of text. A subclass supplies its terms, a reader of them, and a decider."""

    inputs = "text"
    is_default_model: ClassVar[bool] = False  # whether it is the full blend of Naive Bayes and an SVM

    if TYPE_CHECKING:  # as in `Model`, these are fields of some subclasses

        @property
        def analysis(self) -> Analysis:
            """The settings that split a document into terms."""

        @property
        def n_documents(self) -> int:
            """The number of training documents."""

    @property
    @abstractmethod
    def terms(self) -> Terms:
        """The vocabulary that the model scores."""

    @property
    @abstractmethod
    def reading(self) -> TermReading:
        """The object that reads documents as rows of term values."""

    @property
    @abstractmethod
    def decider(self) -> Decider:
        """The object that turns the model's scores into probabilities and labels."""

    @abstractmethod
    def _top_terms(self, labels: list[int], n: int, against: bool) -> TopFeatures:
        """Yield each of these classes' `n` most indicative terms, as ids and log-odds."""

    def compactor(self, linear_compactor: LinearCompactorFactory) -> Compactor:
        """Return the builder of this model's compact versions. A linear model can call `linear_compactor`."""
        raise ValueError("This kind of model has no compact version.")

    @property
    def decision_fields(self) -> tuple[object, ...]:
        """The fields that a compact version needs in order to give the same sets of labels."""
        return ()

    @cached
    def term_ids(self) -> dict[str, int]:
        """A read-only mapping from each term to its index."""
        return ReadOnlyVocabulary(zip(self.terms.to_list(), range(len(self.terms)), strict=True))

    def predict(self, texts: object, output: Output, n_jobs: int | None) -> np.ndarray:
        """Return each document's predicted label for "best", and otherwise documents x classes."""
        results = [self.decider.predict(rows, output, n_jobs) for rows in self.reading.rows(texts)]
        return results[0] if len(results) == 1 else np.concatenate(results)

    def label_sets(self, texts: object, n_jobs: int | None) -> Labels:
        """Return the set of labels that each document gets."""
        return self.decider.label_sets(self.reading.rows(texts), n_jobs)

    def top(self, texts: object, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and probabilities of each document's `k` likeliest classes, best first."""
        best, probabilities = zip(
            *(self.decider.top(rows, k, n_jobs) for rows in self.reading.rows(texts)), strict=True
        )
        return np.concatenate(best), np.concatenate(probabilities)

    def explain(self, text: object, label: object = None) -> Explanation:
        """Return each term's contribution to the log-odds of `label`, or of the best class if None."""
        explanation, analysis = self._explain_terms(text, label), self.analysis
        document, contributions = as_text(text, 0), tuple(explanation.contributions)

        def find_spans() -> list[Span]:
            from fastnb._text.alignment import share_among_words

            return share_among_words(analysis, document, {str(term): odds for term, odds in contributions})

        return explanation.with_text(document, find_spans)

    def _explain_terms(self, text: object, label: object) -> Explanation:
        """Return the explanation of a document by its terms, without its text."""
        return self.decider.explain(self.reading.one_row(text), self._term_names, label)

    def known_share(self, texts: object, n_jobs: int | None) -> np.ndarray:
        """Return the fraction of each document's terms that are in the vocabulary."""
        return self.reading.known_share(texts, n_jobs)

    def may_have_learnt(self, texts: object, n_jobs: int | None) -> np.ndarray:
        """Return a mask of the documents that have no term to show that they are new to the model."""
        return self.known_share(texts, n_jobs) == 1

    def top_features(
        self, n: int, against: bool, label: object = None, all_terms: bool = False
    ) -> dict[object, list[tuple[str, float]]]:
        """Return the `n` terms that argue most for (or against) each class, or `label` alone.

        Of the mixed analyzer's terms only words and word pairs are listed, unless `all_terms` is set or the
        class has none.
        """
        labels = self.classes.tolist()
        numbers = list(range(len(labels))) if label is None else [labels.index(label)]
        n, prefers_words = check_whole("n", n, 0), self.analysis.analyzer == "mixed" and not all_terms
        found: dict[int, list[tuple[str, float]]] = {}
        n_candidates = n
        while pending := [number for number in numbers if number not in found]:
            n_candidates *= CANDIDATES_PER_WORD if prefers_words else 1
            strongest = self._top_terms(pending, n_candidates, against)
            for number, (ids, odds) in zip(pending, strongest, strict=True):
                terms = list(zip(self._term_names(ids), odds.tolist(), strict=True))
                words = [pair for pair in terms if _is_whole_words(pair[0])] if prefers_words else terms
                if len(words) >= n or len(terms) < n_candidates:
                    found[number] = (words or terms)[:n]
        return {labels[number]: found[number] for number in numbers}

    def _term_names(self, ids: np.ndarray) -> list[str]:
        """Return the terms that have these indices."""
        return self.terms.take(ids).to_list()


def _is_whole_words(term: str) -> bool:
    """Return whether a term of the mixed analyzer is a word or two, without a start or end marker."""
    is_fragment = len(term) == 6 and (term[-1] == "-" or term[0] + term[-1] == "[]")
    return not (is_fragment or term.startswith("<s> ") or term.endswith(" </s>"))


def check_finite_weights(form: Form, estimation: Estimation) -> None:
    """Raise a ValueError unless the model is linear with finite weights, which compacting needs."""
    if not isinstance(form, LinearForm):
        raise ValueError(
            "Cannot compact a model with `rule='bayes'`: it scores from the counts themselves, and has no "
            "weights. Set `rule='mean'` first."
        )
    if form.required is not None or not form.weights.is_finite():
        raise ValueError(
            f"Cannot compact a model with infinite weights, which cannot be rounded. "
            f"`rule={estimation.rule!r}` with {estimation.smoothing!r:.60} leaves some terms no chance in "
            "some classes. Smooth it more."
        )

"""A multi-label text classifier without its scikit-learn face."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np

from fastnb._base.checks import check_number
from fastnb._base.counts import Counts, scaled_by_word
from fastnb._base.immutable import arguments_of, cached
from fastnb._base.stored import require
from fastnb._models.counts.statistics import CountStatistics
from fastnb._models.multi_label.scoring import TaggingModel
from fastnb._models.text.model import TextModel
from fastnb._models.text.reading import TermReading, term_index, value_scales
from fastnb._scoring.correction import Correction
from fastnb._scoring.tagging import Sigmoid
from fastnb._scoring.weights import LinearWeights
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms

UNCALIBRATED = Sigmoid()
ALPHA_LIMITS = (1e-10, 1e10)
LEAST_SHARE = 1e-12  # of the documents, so that a label on none or all of them has finite odds


@dataclass(frozen=True, eq=False)
class MultiLabelModel(TaggingModel):
    """A label's score is its margin under `correction`, or else its Naive Bayes log-odds."""

    classes: np.ndarray
    # Its classes are numbered: the labels, then all documents, then those with no label. It never predicts.
    counted: TextModel
    alpha: float = 1.0
    correction: Correction | None = None
    sigmoid: Sigmoid = UNCALIBRATED
    tuned_threshold: float = 0.5
    given_threshold: float | None = None
    columns: np.ndarray | None = None  # if it learnt from a matrix, each column's place in `classes`
    needs_terms: bool = False  # the default is that of release 0.2.0, whose pickles lack the field

    @property
    def analysis(self) -> Analysis:
        return self.counted.analysis

    @property
    def terms(self) -> Terms:
        return self.counted.terms

    @property
    def class_count(self) -> np.ndarray:
        return self.counted.class_count[:-2]

    @property
    def n_documents(self) -> int:
        return self.counted.n_documents

    @property
    def keeps_best(self) -> bool:
        """Whether the best label is given even below the threshold: every training document had a label."""
        return bool(self.counted.class_count[-1] == 0)

    def options(self) -> dict[str, Any]:
        """The settings, as `MultiLabelTextClassifier`'s arguments."""
        options = arguments_of(self.analysis, self.counted.pruning)
        is_refined, seed = self.correction is not None, self.counted.estimation.random_state
        return options | {
            "refine": is_refined,
            "alpha": None if is_refined else self.alpha,
            "threshold": self.given_threshold,
            "random_state": seed,
        }

    def summary(self) -> dict[str, int]:
        return self.counted.summary()

    def checked(self) -> Self:
        self.counted.check_not_empty()
        return self

    def merged(self, other: Self) -> NoReturn:
        raise ValueError(
            "Multi-label models do not merge: their weights and threshold are fitted, and do not add as "
            "counts do. Train one on all the documents."
        )

    def check_stored(self) -> None:
        require(type(self.counted) is TextModel and type(self.sigmoid) is Sigmoid, "multi-label model")
        super().check_stored()
        check_number("alpha", self.alpha, *ALPHA_LIMITS)
        require(self.checked().counted.class_count[-2] > 0, "number of documents")
        if self.correction is not None:
            require(type(self.correction) is Correction, "correction")
            shape = len(self.correction.indptr) - 1, len(self.correction.bias)
            require(shape == (len(self.counted.pruned.terms), len(self.classes)), "shape of the correction")

    @cached
    def reading(self) -> TermReading:
        analysis, statistics = self.analysis, self.counted.pruned
        return TermReading(analysis, term_index(analysis, statistics), value_scales(analysis, statistics))

    def uncalibrated(self) -> tuple[LinearWeights, np.ndarray]:
        """The weights and bias of the scores."""
        if self.correction is not None:
            return self.correction.weights(), self.correction.bias
        statistics = self.counted.pruned
        by_class = statistics.by_class
        if self.analysis.weighting == "tfidf":
            by_class = replace(by_class, counts=scaled_by_word(by_class.counts, statistics.idf))
        return _against_the_rest(by_class, self.alpha)

    @cached
    def log_odds(self) -> tuple[LinearWeights, np.ndarray]:
        (pairs, *parts), bias = self.uncalibrated()
        slope, shift = self.sigmoid.slope, self.sigmoid.shift
        return LinearWeights(pairs, *(slope * part for part in parts)), slope * bias + shift


def _against_the_rest(by_class: CountStatistics, alpha: float) -> tuple[LinearWeights, np.ndarray]:
    """Multinomial log-odds. The rest's count of a term is its total less the label's own, so a weight is

        log(own + alpha) - log(total - own + alpha) + log(the rest's size / the label's size)

    Where own is 0, that is a term of the word plus a term of the label, as `LinearWeights` needs.
    """
    table, n_labels = by_class.counts, len(by_class.classes) - 2
    is_own = table.classes < n_labels
    totals = table.sum_by_word(table.values * (table.classes == n_labels))
    indptr = np.append(0, np.cumsum(is_own))[table.indptr]
    own = Counts(indptr, table.classes[is_own], table.values[is_own], n_labels)
    lent = alpha * own.n_words
    class_term = np.log(np.maximum(totals.sum() - own.class_totals, 0) + lent) - np.log(
        own.class_totals + lent
    )
    rest = np.maximum(totals[own.words] - own.values, 0)
    seen = np.log(own.values + alpha) - np.log(rest + alpha) + class_term[own.classes]
    shares = np.clip(by_class.class_count[:-2] / by_class.class_count[-2], LEAST_SHARE, 1 - LEAST_SHARE)
    weights = LinearWeights(own, seen, class_term, np.log(alpha) - np.log(totals + alpha))
    return weights, np.log(shares / (1 - shares))

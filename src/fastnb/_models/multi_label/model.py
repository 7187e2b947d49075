"""The multi-label model of term counts: plain Naive Bayes, or an SVM under any weighting of the terms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fastnb._base.checks import check_flag, check_number
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.counts import Counts, scale_by_word
from fastnb._base.immutable import argument_names, arguments_of, cached
from fastnb._base.labels import join_classes, places_in
from fastnb._base.option_rules import check_options
from fastnb._base.stored import require
from fastnb._models.counts.statistics import CountStatistics
from fastnb._models.multi_label.full import FullMultiLabelModel, Recalibration, order_columns
from fastnb._models.multi_label.joining import LabelOverlap, adjust_joined_bias
from fastnb._models.multi_label.scoring import check_threshold
from fastnb._models.protocol import Operation
from fastnb._models.text.model import TextModel
from fastnb._models.text.pruning import Pruning
from fastnb._models.text.reading import TermReading, build_term_index, value_scales
from fastnb._models.text.scoring import Compactor, LinearCompactorFactory
from fastnb._models.text.statistics import CorpusTotals, TextStatistics
from fastnb._scoring.correction import Correction
from fastnb._scoring.tagging import Sigmoid
from fastnb._scoring.weights import LinearWeights
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms

SETTINGS = [*argument_names(Analysis, Pruning), "random_state"]  # the arguments that decide what is counted
UNCALIBRATED = Sigmoid()
ALPHA_LIMITS = (1e-10, 1e10)
LEAST_SHARE = 1e-12  # of the documents, so that a label on none or all of them has finite odds


@dataclass(frozen=True, eq=False)
class MultiLabelModel(FullMultiLabelModel):
    """A label's score is its margin under `correction`, or else its Naive Bayes log-odds."""

    classes: np.ndarray
    counted: TextModel  # holds the settings and the counts by label, and never predicts
    alpha: float = 1.0
    correction: Correction | None = None
    sigmoid: Sigmoid = UNCALIBRATED
    tuned_threshold: float = 0.5
    given_threshold: float | None = None
    columns: np.ndarray | None = None  # if it learnt from a matrix, each column's place in `classes`
    needs_terms: bool = False  # the default is that of release 0.2.0, whose pickles lack the field
    recalibration: Recalibration | None = None

    def __post_init__(self) -> None:
        if self.counted.addends and self.counted.addends[0].totals is None:
            vars(self)["counted"] = _migrate_format_2_counts(self.counted, self.classes)

    @classmethod
    def untrained(cls, options: Mapping[str, Any]) -> Self:
        """Build a model from `MultiLabelTextClassifier`'s arguments, which are checked here."""
        given = {name: options[name] for name in SETTINGS if options.get(name) is not None}
        counted = TextModel.untrained({"weighting": "tfidf"} | given)
        check_flag("refine", options.get("refine", True))
        check_threshold(options.get("threshold"))
        if options.get("alpha") is not None:
            check_number("alpha", options["alpha"], *ALPHA_LIMITS)
            check_options({"alpha": options["alpha"], "refine": options.get("refine", True)})
        return cls(np.empty(0), counted, given_threshold=options.get("threshold"), needs_terms=True)

    def check_can_learn(self) -> None:
        if self.counted.addends:
            self.check_supports("update")

    def add_statistics(self, statistics: TextStatistics, budget: int | None = None) -> Self:
        """Return the model with these counts by label added."""
        counted = self.counted.add_statistics(statistics, budget)
        statistics, by_label = counted.statistics, counted.statistics.by_class
        if not by_label.class_count.any() and statistics.totals and statistics.totals.weight:
            raise ValueError("No document has a label.")
        counted.check_not_empty()
        return self._replace_counts(counted, join_classes(self.classes, by_label.classes))

    def subtract_statistics(self, statistics: TextStatistics) -> Self | None:
        """Return the model without these counts by label, or None if no document is left."""
        self.counted.check_can_forget()
        if statistics.n_documents == 0:
            return self
        if (counted := self.counted.subtract_statistics(statistics)) is None:
            return None
        return self._replace_counts(counted, counted.classes if self.columns is None else self.classes)

    def merge_with(self, other: Self) -> Self:
        """Return the sum of both models' counts, with the larger's calibration if their settings agree."""
        self.check_supports("merge")
        other.check_supports("merge")
        counted = self.counted.merge_with(other.counted)
        scores_alike = (self.alpha, self.pruning) == (other.alpha, other.pruning)
        calibrated = other if scores_alike and other.n_documents > self.n_documents else self
        state = calibrated.recalibration or calibrated
        first = None if self.columns is None else self.classes.take(self.columns)
        return replace(
            self._replace_counts(counted, counted.classes),
            sigmoid=calibrated.sigmoid,
            tuned_threshold=calibrated.tuned_threshold,
            columns=None if first is None else order_columns(counted.classes, first),
            recalibration=Recalibration.begin(state.n_documents, len(counted.classes)),
        )

    def _replace_counts(self, counted: TextModel, classes: np.ndarray) -> Self:
        """Return the model of these counts, with a column for each of `classes`, which include theirs."""
        statistics, by_label = counted.statistics, counted.statistics.by_class
        places = places_in(classes, by_label.classes)
        table = replace(by_label.counts, classes=places.take(by_label.counts.classes), n_classes=len(classes))
        by_label = CountStatistics(classes, np.bincount(places, by_label.class_count, len(classes)), table)
        counted = replace(counted, addends=(replace(statistics, by_class=by_label),))
        return replace(self, classes=classes, counted=counted)

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model under the new labels. A document counts about once for labels that are joined."""
        statistics, totals = self.counted.statistics, self._totals
        table = statistics.by_class.counts
        groups = mapping.group_pairs(table.indptr, table.classes)
        overlap = LabelOverlap(mapping, groups, table.values > 0, statistics.document_counts)
        values = overlap.join_counts(table.values, totals.term_totals)
        by_label = CountStatistics(
            mapping.classes,
            overlap.join_sizes(self.class_count, totals.weight - totals.unlabelled_weight),
            Counts(groups.indptr, groups.classes, values, len(mapping.classes)),
        )
        correction = self.correction
        if correction is not None:
            correction = correction.relabel(mapping, self.class_count.sum() / totals.weight)
            correction = replace(correction, bias=adjust_joined_bias(mapping, correction.bias))
        return replace(
            self,
            classes=mapping.classes,
            counted=replace(self.counted, addends=(replace(statistics, by_class=by_label),)),
            correction=correction,
            columns=self._relabel_columns(mapping),
            recalibration=self._relabel_recalibration(mapping),
        )

    @property
    def random_state(self) -> int | None:
        return self.counted.random_state

    @property
    def _totals(self) -> CorpusTotals:
        totals = self.counted.statistics.totals
        assert totals is not None
        return totals

    @property
    def analysis(self) -> Analysis:
        return self.counted.analysis

    @property
    def pruning(self) -> Pruning:
        return self.counted.pruning

    @property
    def terms(self) -> Terms:
        return self.counted.terms

    @property
    def class_count(self) -> np.ndarray:
        return self.counted.class_count

    @property
    def n_documents(self) -> int:
        return self.counted.n_documents

    @property
    def keeps_best(self) -> bool:
        """Whether the best label is given even below the threshold: every training document had a label."""
        return self._totals.unlabelled_weight == 0

    def options(self) -> dict[str, Any]:
        """Return the settings, as `MultiLabelTextClassifier`'s arguments."""
        options = arguments_of(self.analysis, self.pruning)
        is_refined, seed = self.correction is not None, self.counted.estimation.random_state
        return options | {
            "refine": is_refined,
            "alpha": None if is_refined else self.alpha,
            "threshold": self.given_threshold,
            "random_state": seed,
        }

    def compactor(self, linear_compactor: LinearCompactorFactory) -> Compactor:
        return linear_compactor(self, self.counted.pruned_statistics, False)

    def summary(self) -> dict[str, int]:
        return self.counted.summary()

    def validate(self) -> Self:
        self.counted.check_not_empty()
        return self

    def check_supports(self, operation: Operation) -> None:
        if self.correction is not None:
            super().check_supports(operation)

    def check_stored(self) -> None:
        require(type(self.counted) is TextModel, "multi-label model")
        super().check_stored()
        check_number("alpha", self.alpha, *ALPHA_LIMITS)
        require(self.validate()._totals.weight > 0, "number of documents")
        if self.correction is not None:
            require(type(self.correction) is Correction, "correction")
            shape = len(self.correction.indptr) - 1, len(self.correction.bias)
            require(
                shape == (len(self.counted.pruned_statistics.terms), len(self.classes)),
                "shape of the correction",
            )

    @cached
    def reading(self) -> TermReading:
        analysis, statistics = self.analysis, self.counted.pruned_statistics
        return TermReading(
            analysis, build_term_index(analysis, statistics), value_scales(analysis, statistics)
        )

    def uncalibrated_weights(self) -> tuple[LinearWeights, np.ndarray]:
        """Return the weights and bias of the scores before the sigmoid."""
        if self.correction is not None:
            return self.correction.weights(), self.correction.bias
        statistics = self.counted.pruned_statistics
        by_label, totals = statistics.by_class, statistics.totals
        assert totals is not None
        if self.analysis.weighting == "tfidf":
            by_label = replace(by_label, counts=scale_by_word(by_label.counts, statistics.idf))
            totals = replace(totals, term_totals=totals.term_totals * statistics.idf)
        return _estimate_log_odds(by_label, totals, self.alpha)

    @cached
    def log_odds(self) -> tuple[LinearWeights, np.ndarray]:
        (pairs, *parts), bias = self.uncalibrated_weights()
        slope, shift = self.sigmoid.slope, self.sigmoid.shift
        return LinearWeights(pairs, *(slope * part for part in parts)), slope * bias + shift


def _migrate_format_2_counts(counted: TextModel, classes: np.ndarray) -> TextModel:
    """Return counts by label from those of 0.2.0, which kept their totals as two more classes."""
    statistics, n_labels = counted.statistics, len(classes)
    table, weights = statistics.by_class.counts, statistics.by_class.class_count
    require(len(weights) == n_labels + 2, "number of labels")
    is_own = table.classes < n_labels
    own = Counts(
        np.append(0, np.cumsum(is_own))[table.indptr], table.classes[is_own], table.values[is_own], n_labels
    )
    totals = CorpusTotals(
        table.sum_by_word(table.values * (table.classes == n_labels)), *weights[-2:].tolist()
    )
    by_label = CountStatistics(classes, weights[:-2], own)
    return replace(counted, addends=(replace(statistics, by_class=by_label, totals=totals),))


def _estimate_log_odds(
    by_label: CountStatistics, corpus: CorpusTotals, alpha: float
) -> tuple[LinearWeights, np.ndarray]:
    """Return the weights and bias of multinomial Naive Bayes for each label against the rest.

    The rest's count of a term is its total less the label's own, so a weight is

        log(own + alpha) - log(total - own + alpha) + log(the rest's size / the label's size)

    Where own is 0, that is a term of the word plus a term of the label, as `LinearWeights` needs.
    """
    own, totals = by_label.counts, corpus.term_totals
    pseudo_counts = alpha * own.n_words
    class_term = np.log(np.maximum(totals.sum() - own.class_totals, 0) + pseudo_counts) - np.log(
        own.class_totals + pseudo_counts
    )
    rest = np.maximum(totals[own.words] - own.values, 0)
    seen = np.log(own.values + alpha) - np.log(rest + alpha) + class_term[own.classes]
    shares = np.clip(by_label.class_count / corpus.weight, LEAST_SHARE, 1 - LEAST_SHARE)
    weights = LinearWeights(own, seen, class_term, np.log(alpha) - np.log(totals + alpha))
    return weights, np.log(shares / (1 - shares))

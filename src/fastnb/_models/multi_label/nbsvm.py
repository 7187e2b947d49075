"""The default multi-label model: the default model of text, with each label against the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np

from fastnb._base.checks import check_flag
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import arguments_of
from fastnb._base.labels import Labels
from fastnb._models.multi_label.full import FullMultiLabelModel, Recalibration
from fastnb._models.multi_label.joining import LabelOverlap, adjust_joined_bias
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.multi_label.scoring import NO_MERGE, AnyMultiLabelModel
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.nbsvm.scoring import NbsvmForm, ScoreSettings
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import DOCUMENTS, LABEL, MASS, TermTable
from fastnb._models.protocol import Detail, Operation
from fastnb._models.text_models import with_default_terms
from fastnb._scoring.decider import Decider
from fastnb._scoring.forms import LinkSettings
from fastnb._scoring.tagging import Sigmoid

# One threshold serves all documents and labels. Naive Bayes scores compare well only within a document, so
# they get less weight than in the model of one label.
SCORE_SETTINGS = ScoreSettings(blend=0.1, size_penalty=0.05)
USUAL_SIGMOID = Sigmoid(3.0)  # with too few documents to fit one, a margin of 1 is about 95%
# Labels are mostly rare and noisy, so the SVM's C is lower than for one label. A few documents are still
# fitted closely: the factor of C is FEW_DOCUMENTS / documents, within these limits.
FEW_DOCUMENTS, COST_FACTOR_LIMITS = 256, (1 / 8, 4 / 3)
NGRAM_RANGES = {"word": (1, 2), "char": (2, 5), "char_wb": (2, 5)}  # if only the analyzer is given


@dataclass(frozen=True, eq=False)
class NbsvmMultiLabelModel(NbsvmModel, FullMultiLabelModel):
    """The default model's scores, with a sigmoid and a threshold in place of its temperature and prior."""

    settings: ScoreSettings = SCORE_SETTINGS
    sigmoid: Sigmoid = USUAL_SIGMOID
    tuned_threshold: float = 0.5
    given_threshold: float | None = None
    columns: np.ndarray | None = None
    always_labels: bool = True  # whether every training document had a label
    recalibration: Recalibration | None = None

    needs_terms = True
    with_settings = FullMultiLabelModel.with_settings

    @classmethod
    def untrained(cls, options: Mapping[str, Any]) -> Self:
        """Build a model from `MultiLabelTextClassifier`'s arguments, which are checked here."""
        given = with_default_terms({name: value for name, value in options.items() if value is not None})
        if given.get("analyzer") in NGRAM_RANGES:
            given.setdefault("ngram_range", NGRAM_RANGES[str(given["analyzer"])])
        checked = MultiLabelModel.untrained(given)
        estimation = replace(checked.counted.estimation, refine=True)
        return cls(checked.analysis, checked.pruning, estimation, given_threshold=checked.given_threshold)

    @property
    def keeps_best(self) -> bool:
        """Whether the best label is given even below the threshold: every training document had a label."""
        return self.always_labels

    @property
    def cost_factor(self) -> float:
        return float(np.clip(FEW_DOCUMENTS / self.n_documents, *COST_FACTOR_LIMITS))

    def options(self) -> dict[str, Any]:
        """Return the settings, as `MultiLabelTextClassifier`'s arguments."""
        own = {"refine": True, "alpha": None, "threshold": self.given_threshold}
        return arguments_of(self.analysis, self.pruning) | own | {"random_state": self.random_state}

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model under the new labels. A document counts about once for labels that are joined."""
        model = super().relabel(mapping)
        return replace(
            model,
            statistics=_remove_overlap(self.statistics, model.statistics, mapping),
            svm=replace(model.svm, bias=adjust_joined_bias(mapping, model.svm.bias)),
            columns=self._relabel_columns(mapping),
            recalibration=self._relabel_recalibration(mapping),
        )

    def check_supports(self, operation: Operation) -> None:
        """Raise a ValueError for a merge, since averaged SVMs would not suit either model's threshold."""
        if operation == "merge":
            raise ValueError(NO_MERGE)

    def merge_with(self, other: object) -> NoReturn:
        raise ValueError(NO_MERGE)

    def details(self) -> list[Detail]:
        return [*super().details(), *AnyMultiLabelModel.details(self)]

    def check_stored(self) -> None:
        super().check_stored()
        FullMultiLabelModel.check_stored(self)
        check_flag("always_labels", self.always_labels)

    def form_of(self, table: TermTable) -> NbsvmForm:
        """Return the function that gives each label's calibrated log-odds, over some of the model's terms."""
        # Sizes are relative to the largest, so that the scores do not sink as the model grows.
        sizes = np.maximum(self.statistics.class_documents, 1)
        penalties = self.settings.size_penalty * np.log(sizes / sizes.max())
        slope = self.sigmoid.slope
        offsets = slope * (self.svm.bias - penalties) + self.sigmoid.shift
        link = LinkSettings(offsets, task="multilabel")
        return NbsvmForm.from_statistics(self.statistics, table, self.settings, slope, offsets, link)

    def label_sets(self, texts: object, n_jobs: int | None) -> Labels:
        _, reading, decider = self._prepare_scoring(texts, n_jobs)
        return decider.label_sets(reading.rows(texts), n_jobs)

    def _decider_of(self, table: TermTable) -> Decider:
        return super()._decider_of(table).with_threshold(self._threshold_rule())


def _remove_overlap(old: NbsvmStatistics, summed: NbsvmStatistics, mapping: ClassMapping) -> NbsvmStatistics:
    """Return the `summed` statistics of joined labels, less the documents that they count more than once."""
    if not mapping.is_join:
        return summed
    table, cells = old.table, summed.table.cells.copy()
    groups = mapping.group_pairs(table.indptr, table.cells[:, LABEL])
    overlap = LabelOverlap(mapping, groups, table.cells[:, DOCUMENTS] > 0, table.document_counts)
    documents = np.rint(overlap.join_counts(table.cells[:, DOCUMENTS], table.document_counts))
    cells[:, MASS] = np.rint(cells[:, MASS] * documents / np.maximum(cells[:, DOCUMENTS], 1))
    cells[:, DOCUMENTS] = documents
    sizes = np.rint(overlap.join_sizes(old.class_documents, old.n_documents)).astype(np.int64)
    return replace(
        summed,
        class_count=summed.class_count * sizes / np.maximum(summed.class_documents, 1),
        class_documents=sizes,
        layers=(replace(summed.table, cells=cells).with_keys(table.keys),),
    )


def untrained_multi_label_model(options: Mapping[str, Any]) -> NbsvmMultiLabelModel | MultiLabelModel:
    """Build the model that `MultiLabelTextClassifier`'s arguments ask for.

    The default model has tf-idf rows and an SVM, so any other `weighting`, or `refine=False`, is the other.
    """
    if check_flag("refine", options.get("refine", True)) and options.get("weighting") in (None, "tfidf"):
        return NbsvmMultiLabelModel.untrained(options)
    return MultiLabelModel.untrained(options)

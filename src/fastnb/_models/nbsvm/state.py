"""The fields of the default model, which merging works on and scoring builds upon."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fastnb._base.checks import check_number, check_whole
from fastnb._base.class_weights import ClassWeight
from fastnb._base.stored import check_array
from fastnb._models.nbsvm.scoring import ScoreSettings
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import EMPTY, NEVER
from fastnb._models.nbsvm.vocabulary import FULL_FROM_DOCUMENTS
from fastnb._models.text.estimation import Estimation
from fastnb._models.text.pruning import Pruning
from fastnb._scoring.temperature import RecentScores, Temperature
from fastnb._text.analysis import Analysis

NEW_CLASS_BIAS = -1.0
NO_STATISTICS = NbsvmStatistics(np.empty(0), np.empty(0), np.empty(0, np.int64), 0, 1.0, (EMPTY,))


@dataclass(frozen=True, eq=False)
class SvmState:
    """What the SVM needs, beside the weights in the table, in order to score and to go on learning."""

    bias: np.ndarray = field(default_factory=lambda: np.zeros(0))
    mean_ratio: float = 1.0  # of the log-count ratios at the fit, which each is divided by
    full_from: int = FULL_FROM_DOCUMENTS  # a term in this many documents has a weight in every class
    # Hashes of the latest documents of small updates, oldest first. Only their steps can be taken back.
    recent_keys: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def check_stored(self) -> None:
        check_array(self.bias, np.float64, (len(self.bias),), "bias", -1e6)
        check_number("mean_ratio", self.mean_ratio, 1e-6, 1e6)
        check_whole("full_from", self.full_from, 1, NEVER)
        check_array(self.recent_keys, np.int64, (len(self.recent_keys),), "recent_keys", -(2**63))


@dataclass(frozen=True, eq=False)
class NbsvmState:
    """The settings of a default model, and all that it has learnt."""

    analysis: Analysis
    pruning: Pruning
    estimation: Estimation
    statistics: NbsvmStatistics = NO_STATISTICS
    svm: SvmState = field(default_factory=SvmState)
    settings: ScoreSettings = field(default_factory=ScoreSettings)
    temperature: Temperature | None = None  # its power is 0
    recent_scores: RecentScores | None = None  # gathered while a new temperature is due
    class_weight: ClassWeight = None

    @property
    def classes(self) -> np.ndarray:
        return self.statistics.classes

    @property
    def class_count(self) -> np.ndarray:
        return self.statistics.class_count

    @property
    def n_documents(self) -> int:
        return self.statistics.n_documents

    def renumber_classes(self, statistics: NbsvmStatistics) -> Self:
        """Return the model with these statistics, whose classes include its own."""
        bias = self.svm.bias
        if len(statistics.classes) != len(bias):
            bias = np.full(len(statistics.classes), NEW_CLASS_BIAS if self.estimation.refine else 0.0)
            bias[np.searchsorted(statistics.classes, self.classes)] = self.svm.bias
        return replace(self, statistics=statistics, svm=replace(self.svm, bias=bias))

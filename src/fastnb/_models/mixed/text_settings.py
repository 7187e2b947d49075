"""How one text column is read and scored."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fastnb._base.stored import Stored, require
from fastnb._models.text.estimation import Estimation
from fastnb._models.text.model import TextModel
from fastnb._models.text.pruning import Pruning
from fastnb._models.text.statistics import TextStatistics
from fastnb._scoring.temperature import Temperature
from fastnb._text.analysis import Analysis


@dataclass(frozen=True)
class TextSettings(Stored):
    """A text model without its statistics."""

    analysis: Analysis
    pruning: Pruning
    estimation: Estimation
    temperature: Temperature | None = field(default=None, compare=False)

    @classmethod
    def of(cls, model: TextModel) -> Self:
        """Take a text model's settings, or raise ValueError if a column cannot have them."""
        if model.estimation.refine:
            raise ValueError("a text column cannot be refined. Leave out `refine=True`.")
        if model.estimation.class_prior is not None:
            raise ValueError("a text column has no prior of its own. Give `class_prior` to the MixedNB.")
        return cls(model.analysis, model.pruning, model.estimation, model.temperature)

    def options(self) -> dict[str, object]:
        """Return these settings as the arguments of `TextClassifier`."""
        return TextModel(self.analysis, self.pruning, self.estimation).options()

    def model(self, statistics: TextStatistics) -> TextModel:
        """Return the text model that these settings make of a column's statistics.

        A temperature was fitted to scores with their prior. Without one, the scores have none.
        """
        estimation = self.estimation
        if self.temperature is None:
            estimation = replace(estimation, class_prior=np.ones(len(statistics.by_class.classes)))
        return TextModel(self.analysis, self.pruning, estimation, (statistics,), self.temperature)

    def check_stored(self) -> None:
        """Raise ValueError if the fields that were read from a file are invalid."""
        kinds = [type(part) for part in (self.analysis, self.pruning, self.estimation)]
        require(kinds == [Analysis, Pruning, Estimation], "settings of a text column")
        require(isinstance(self.temperature, Temperature | None), "temperature")
        require(self.estimation.adapted_analysis(self.analysis) == self.analysis, "weighting")
        require(not self.estimation.refine and self.estimation.class_prior is None, "settings of a column")

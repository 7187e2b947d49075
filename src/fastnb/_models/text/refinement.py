"""The discriminative correction of a refined text model, and how it joins the Naive Bayes weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastnb._base.checks import check_number
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.stored import Stored, require
from fastnb._scoring.correction import LARGEST, Correction
from fastnb._scoring.forms import LinearForm
from fastnb._scoring.svm_joining import estimate_margin_growth
from fastnb._scoring.temperature import Temperature

# The correction is divided by the term scales, so very small ones would make it too wide for 16 bits.
LEAST_TERM_SCALE = 0.1
DROP_CORRECTION_ADVICE = (
    "To drop the correction and keep the counts, set `refine=False` first; "
    "in Python that is set_params(refine=False). To keep it, train again on all the documents."
)


@dataclass(frozen=True, eq=False)
class Refinement(Stored):
    """A score is the correction's margin, plus `blend` times the Naive Bayes score without its prior.

    Both read a document as tf-idf, whatever weighting it was counted by, so one table holds their sum.
    """

    correction: Correction
    blend: float
    strength: float  # the inverse regularization C that the correction was fitted with
    temperature: Temperature | None = None

    def applied_to(self, form: LinearForm) -> LinearForm:
        """Return the linear scores that blend these Naive Bayes weights with the correction."""
        scales = term_scales_of(form)
        weights = self.correction.add_to_weights(form.weights, self.blend, scales)
        bias = np.where(form.bias > -np.inf, self.correction.bias, -np.inf)
        return LinearForm(weights, bias, form.link._replace(temperature=self.temperature), scales)

    def relabel(self, mapping: ClassMapping, class_count: np.ndarray) -> Self:
        """Return the refinement under the new classes, given the sizes of the old ones."""
        growth = estimate_margin_growth(mapping, class_count)
        temperature = self.temperature and self.temperature.relabel(mapping, growth)
        return replace(self, correction=self.correction.relabel(mapping), temperature=temperature)

    def check_stored(self) -> None:
        """Raise ValueError if the fields that were read from a file are invalid."""
        require(type(self.correction) is Correction, "correction")
        require(isinstance(self.temperature, Temperature | None), "temperature")
        check_number("blend", self.blend, 0, LARGEST)
        check_number("strength", self.strength)


def term_scales_of(form: LinearForm) -> np.ndarray | None:
    """Return the model's term scales, raised to a floor, or None if it has none."""
    return None if form.term_scales is None else np.maximum(form.term_scales, LEAST_TERM_SCALE)

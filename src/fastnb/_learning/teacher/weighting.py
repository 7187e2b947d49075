"""Chooses the weight of a teacher's log-probabilities against the scores that the terms give."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fastnb._learning.guessing import SHARPNESS

MOST_WEIGHT = 6.0
USUAL_WEIGHT = 3.0  # of a teacher that nothing can test
AGREEING_WEIGHT = 2.0  # the most that agreement with the terms can earn
KAPPA_RANGE = (0.2, 0.7)  # the agreement that earns nothing, and that which earns the most
LEAST_GAIN = 2.0  # in log-likelihood, which a useless teacher reaches about one time in forty
LEAST_GAIN_IF_WORSE = 5.0  # for a teacher that gets clearly fewer documents right than the terms do
WORSE_BY = 1.5  # standard deviations of a sign test
FEWEST_TO_REJECT = 50  # held-out documents. Fewer may fail to show that a good teacher is good.
MOST_GAP = 100.0  # below a row's best score, so that one document cannot settle the fit
L2_PENALTY = 0.05  # keeps the factors finite when every held-out answer is right


class Trust(NamedTuple):
    """The weight that a teacher gets, and the reason for it as a clause."""

    weight: float
    reason: str

    def describe(self) -> str:
        """Return a sentence for the user."""
        if not self.weight:
            return f"The teacher was not used: {self.reason}."
        degree = "a little" if self.weight < 1 else "moderately" if self.weight <= USUAL_WEIGHT else "highly"
        weight = f"weight {self.weight:g} of at most {MOST_WEIGHT:g}"
        return f"The teacher was trusted {degree} ({weight}): {self.reason}."


class HeldOutEvidence(NamedTuple):
    """The scores that labelled documents got from the terms and from the teacher while they were held out."""

    rows: np.ndarray  # of the labelled sample
    truth: np.ndarray
    terms: np.ndarray  # rows x classes
    teacher: np.ndarray

    def drop_rows(self, rows: np.ndarray) -> Self:
        """Return the evidence without these rows of the labelled sample."""
        is_kept = ~np.isin(self.rows, rows)
        return type(self)(*(column[is_kept] for column in self))

    def mark_right(self, scores: np.ndarray) -> np.ndarray:
        """Return for each document whether these scores give it its own class."""
        return scores.argmax(axis=1) == self.truth


def choose_trust(evidence: HeldOutEvidence, kappa: float | None, is_needed: bool = False) -> Trust:
    """Return the teacher's weight, from the product of the two posteriors that fits the labels best.

    The product must beat the terms alone in a likelihood-ratio test. Where the held-out labels are too few to
    tell, the weight follows `kappa`, the agreement of the teacher's guesses with those from the terms. That
    is None if the terms have too little to go on. A teacher that `is_needed`, for a class that has only a
    description, is refused only if it is clearly worse than the terms.
    """
    reason = "no label could be held out to test it"
    if n_held := len(evidence.rows):
        by_teacher, by_terms = evidence.mark_right(evidence.teacher), evidence.mark_right(evidence.terms)
        reason = (
            f"of {n_held:,} held-out labelled documents, it got {by_teacher.sum():,} right "
            f"and the terms alone {by_terms.sum():,}"
        )
        is_worse = by_terms.sum() - by_teacher.sum() > WORSE_BY * np.sqrt((by_terms != by_teacher).sum())
        ratio, gain = _fit_product(evidence)
        # A good teacher deserves more than the ratio, since the student learns from the terms once more.
        weight = round(min(ratio if is_worse else 2 * ratio, MOST_WEIGHT), 1)
        if weight and gain >= (LEAST_GAIN_IF_WORSE if is_worse else LEAST_GAIN):
            return Trust(weight, f"{reason}, and the two together fit the labels better than the terms")
        if is_worse or (n_held >= FEWEST_TO_REJECT and not is_needed):
            return Trust(0.0, f"{reason}, and adding it brought no sure gain")
    if kappa is None:
        return Trust(USUAL_WEIGHT, f"{reason}, but there is little else to go on")
    weight = round(float(np.interp(kappa, KAPPA_RANGE, (0, AGREEING_WEIGHT))), 1)
    agree = "agree" if weight else "hardly agree"
    return Trust(weight, f"{reason}, and its guesses {agree} with those from the terms (kappa {kappa:.2f})")


def _fit_product(evidence: HeldOutEvidence) -> tuple[float, float]:
    """Fit softmax(a terms + b teacher), and return b / a and the gain in log-likelihood over b = 0."""
    views = np.stack([evidence.terms, evidence.teacher])
    views = np.maximum(views - views.max(axis=2, keepdims=True), -MOST_GAP)
    views[0] /= SHARPNESS
    rows = np.arange(len(evidence.truth))

    def compute_loss(factors: np.ndarray) -> tuple[float, np.ndarray]:
        log_proba = log_softmax(np.einsum("v,vdc->dc", factors, views), axis=1)
        slope = np.einsum("dc,vdc->v", np.exp(log_proba), views) - views[:, rows, evidence.truth].sum(axis=1)
        loss = L2_PENALTY * (factors**2).sum() - log_proba[rows, evidence.truth].sum()
        return loss, slope + 2 * L2_PENALTY * factors

    alone, both = (
        minimize(compute_loss, np.zeros(2), jac=True, bounds=[(0, None), (0, most)]) for most in (0, None)
    )
    return float(both.x[1] / max(both.x[0], 1e-9)), float(alone.fun - both.fun)

"""Temperature scaling, which calibrates probabilities and leaves the best class unchanged."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastnb._base.checks import check_flag, check_number, check_whole
from fastnb._base.class_mapping import ClassMapping
from fastnb._base.stored import Stored, check_array, require
from fastnb._native.scoring.scorers import Scorer, TemperedScorer

POWER_LIMITS = (-1.0, 2.0)
DAMPING_LIMITS = (0.0, 1.0)  # above 1, a larger margin could give a lower probability
LOG_SCALE_LIMITS = (-25.0, 25.0)
MIN_MARGIN = 1e-3
L2_PENALTY = 0.5  # pulls towards a neutral temperature, and matters only when few answers are wrong
MAX_SCORE_GAP = 1e9  # stands in for an impossible class
MAX_GROWTH = 1.5  # a model with this many times the documents gives scores of another scale
GUESSED = 1  # as a temperature's number of documents, this has it fitted again from later updates
MAX_RIVALS = 127  # the scores that `RecentScores` keeps beside the true class's
MAX_ITERATIONS = 100
MAX_STEP = 2.0
TOLERANCE = 1e-10  # in mean log loss


@dataclass(frozen=True)
class Temperature:
    """A divisor of scores: scale x length^power x (1 + margin / usual_lead)^damping.

    The length is the number of distinct known terms, the margin is the best score less the second best, and
    `usual_lead` is a typical margin. Damping is there because a large margin comes from correlated terms, and
    is worth less than its size.
    """

    scale: float
    power: float
    usual_lead: float = 1.0
    damping: float = 0.0
    n_documents: int = 0  # of the model that it was fitted for; 0 if unknown
    is_stale: bool = False  # whether the model's settings have changed since

    def __post_init__(self) -> None:
        check_number("scale", self.scale, 1e-40, 1e40)
        check_number("power", self.power, *POWER_LIMITS)
        check_number("usual_lead", self.usual_lead, MIN_MARGIN)
        check_number("damping", self.damping, *DAMPING_LIMITS)
        check_whole("n_documents", self.n_documents, 0, 2**62)
        check_flag("is_stale", self.is_stale)

    def suits(self, n_documents: int) -> bool:
        """Return whether a model that has grown to this size can keep the temperature."""
        return not self.is_stale and n_documents <= MAX_GROWTH * (self.n_documents or n_documents)

    def relabel(self, mapping: ClassMapping, margin_growth: float = 1.0) -> Self:
        """Return the temperature for the new classes. After a join, later updates fit it again."""
        if not mapping.is_join:
            return self
        scale, usual_lead = self.scale * margin_growth, self.usual_lead * margin_growth
        return replace(self, scale=scale, usual_lead=usual_lead, n_documents=GUESSED)

    def split_scale(self) -> tuple[float, Self | None]:
        """Return the divisor at the usual margin, and the temperature that is then left to apply, if any."""
        scale = self.scale * 2**self.damping
        if self.power == self.damping == 0:
            return scale, None
        usual_lead = max(self.usual_lead / scale, MIN_MARGIN)
        return scale, type(self)(self.scale / scale, self.power, usual_lead, self.damping)

    def applied_to(self, scorer: Scorer) -> Scorer:
        """Wrap a scorer so that its scores are divided by this temperature."""
        if self.is_stale:
            raise ValueError(
                "The model was calibrated under other settings, so its probabilities would be wrong. Fit it "
                "again, give it more documents to learn and calibrate on, or set `calibrate=False`."
            )
        return TemperedScorer(scorer, self.scale, self.power, self.usual_lead, self.damping)

    def scale_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return scores of rows x classes divided by this temperature, taking each row's length as 1."""
        gaps = np.maximum(scores - scores.max(axis=1, keepdims=True), -MAX_SCORE_GAP)
        margins = -np.partition(gaps, -2, axis=1)[:, -2:-1]
        return gaps / (self.scale * (1 + margins / self.usual_lead) ** self.damping)

    @classmethod
    def fitted(
        cls, scores: np.ndarray, truth: np.ndarray, lengths: np.ndarray, weights: np.ndarray
    ) -> tuple[Self, float]:
        """Fit the temperature that minimises log loss on held-out scores, and return it with that loss."""
        rows, weights = np.arange(len(truth)), weights / weights.mean()
        gaps = np.maximum(scores - scores.max(axis=1, keepdims=True), -MAX_SCORE_GAP)
        margins = -np.partition(gaps, -2, axis=1)[:, -2]
        usual_lead = max(float(np.quantile(margins, 0.25)), MIN_MARGIN)
        design = np.log([np.full(len(rows), np.e), np.maximum(lengths, 1), 1 + margins / usual_lead]).T
        centre = design.mean(axis=0) * [0, 1, 1]
        design -= centre
        neutral = np.array([np.log(usual_lead / 2), 0, 0])  # the usual margin becomes two nats

        def loss_and_derivatives(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            """Return the penalised mean log loss at these parameters, with its gradient and Hessian.

            With t the tempered gaps, a row's loss is log(sum(exp t)) - own t. Against the log temperature
            its slope is own t - mean t, and its curvature is the variance of t less that slope.
            """
            tempered = gaps * np.exp(-(design * point).sum(axis=1))[:, None]
            odds = np.exp(np.maximum(tempered, -700))
            totals, own = odds.sum(axis=1), tempered[rows, truth]
            odds *= tempered
            means = odds.sum(axis=1) / totals
            slopes = own - means
            variances = np.einsum("ij,ij->i", odds, tempered) / totals - means**2
            curvatures = np.maximum(variances - slopes, variances / 2)  # positive, so that steps go downhill
            penalty_gradient = L2_PENALTY * (point - neutral)
            loss = (weights * (np.log(totals) - own)).sum() + (penalty_gradient * (point - neutral)).sum() / 2
            slope = np.einsum("i,ij->j", weights * slopes, design) + penalty_gradient
            curvature = np.einsum("i,ij,ik->jk", weights * curvatures, design, design) + L2_PENALTY * np.eye(
                3
            )
            return loss / len(rows), slope / len(rows), curvature / len(rows)

        low, high = np.transpose([LOG_SCALE_LIMITS, POWER_LIMITS, DAMPING_LIMITS])
        point, loss = minimize_newton(loss_and_derivatives, neutral, low, high)
        log_scale, power, damping = point.tolist()
        return cls(float(np.exp(log_scale - (point * centre).sum())), power, usual_lead, damping), loss


@dataclass(frozen=True, eq=False)
class RecentScores(Stored):
    """The scores that documents got just before the model learnt them, from the oldest on.

    They let small updates add up to a held-out sample, without any text being kept.
    """

    rivals: np.ndarray  # float32, documents x classes: the best other classes' scores less the true one's
    labels: np.ndarray
    lengths: np.ndarray  # float64, each document's number of distinct known terms
    weights: np.ndarray

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        truth: np.ndarray,
        labels: np.ndarray,
        lengths: np.ndarray,
        weights: np.ndarray,
    ) -> Self:
        """Build the record from finite scores of documents x classes, and the true classes' columns."""
        rivals = np.clip(scores - scores[np.arange(len(truth)), truth, None], -MAX_SCORE_GAP, MAX_SCORE_GAP)
        rivals[np.arange(len(truth)), truth] = -np.inf
        best = -np.sort(-rivals)[:, : min(scores.shape[1] - 1, MAX_RIVALS)]
        return cls(best.astype(np.float32), labels, lengths.astype(float), weights)

    def append_scores(self, later: Self, limit: int) -> Self:
        """Return the scores of the last `limit` documents among these and the later ones."""
        width = max(self.rivals.shape[1], later.rivals.shape[1])
        padded = [
            np.pad(part, [(0, 0), (0, width - part.shape[1])], constant_values=-MAX_SCORE_GAP)
            for part in (self.rivals, later.rivals)
        ]
        pairs = (
            padded,
            (self.labels, later.labels),
            (self.lengths, later.lengths),
            (self.weights, later.weights),
        )
        return type(self)(*(np.concatenate(pair)[-limit:] for pair in pairs))

    def relabel(self, mapping: ClassMapping) -> Self | None:
        """Return the scores under the new names, or None after a join, which changes them."""
        if mapping.is_join or not np.isin(self.labels, mapping.old_classes).all():
            return None
        return replace(self, labels=mapping.rename(self.labels))

    def fit_temperature(self) -> Temperature:
        """Return the temperature that minimises log loss on these scores."""
        scores = np.pad(self.rivals.astype(float), [(0, 0), (1, 0)])
        return Temperature.fitted(scores, np.zeros(len(scores), int), self.lengths, self.weights)[0]

    def check_stored(self) -> None:
        """Raise an error if the arrays that were read from a file are malformed."""
        require(isinstance(self.labels, np.ndarray) and self.labels.ndim == 1, "labels of recent scores")
        shape = len(self.labels), max(np.shape(self.rivals)[-1], 1)
        check_array(self.rivals, np.float32, shape, "recent scores", -MAX_SCORE_GAP)
        check_array(self.lengths, np.float64, shape[:1], "lengths of recent documents")
        check_array(self.weights, np.float64, shape[:1], "weights of recent documents", 5e-324)


def minimize_newton(
    loss_and_derivatives: Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]],
    start: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Minimise a function within bounds by Newton's method, and return the point and its value.

    SciPy's minimisers are not used because they wake BLAS threads, which then spin on the cores.
    """
    point = np.clip(start, low, high)
    loss, slope, curvature = loss_and_derivatives(point)
    for _ in range(MAX_ITERATIONS):
        free = ~((point <= low) & (slope > 0) | (point >= high) & (slope < 0))
        step = np.zeros(len(point))
        step[free] = np.linalg.lstsq(curvature[np.ix_(free, free)], -slope[free], rcond=None)[0]
        step /= max(np.abs(step).max() / MAX_STEP, 1)
        while -(slope * step).sum() > TOLERANCE:
            moved = np.clip(point + step, low, high)
            there = loss_and_derivatives(moved)
            if there[0] < loss:
                point, (loss, slope, curvature) = moved, there
                break
            step /= 2
        else:
            break
    return point, float(loss)

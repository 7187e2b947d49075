"""Bayes' rule over a finite family of hypotheses."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from copy import copy
from typing import Any, Generic, Self, TypeAlias, TypeVar, cast

import numpy as np

from fastnb.bayes._base import Seed, Size
from fastnb.bayes._checks import checked_numbers

Hypothesis = TypeVar("Hypothesis", bound=Hashable)
Value = TypeVar("Value")
Examples: TypeAlias = Iterable[tuple[object, Hashable]] | Mapping[Any, Hashable]
_NO_EXAMPLE = object()  # None could be an example


class Hypotheses(Generic[Hypothesis]):
    """An immutable belief over a finite family of hypotheses.

    P(h | data) is proportional to P(data | h) P(h) [1]_.

    Parameters
    ----------
    priors : dict of hypothesis to float
        Weights of at least 0, which need not sum to 1. A hypothesis is a name, or a function from an
        example to its label. Ties go to the first in the dict.

    References
    ----------
    .. [1] Mitchell, "Machine Learning", chapter 6.

    Examples
    --------
    >>> patient = Hypotheses({"ill": 0.01, "healthy": 0.99}).update({"ill": 0.98, "healthy": 0.03})
    >>> round(patient.posterior["ill"], 4), patient.ml(), patient.map()
    (0.2481, 'ill', 'healthy')
    """

    def __init__(self, priors: Mapping[Hypothesis, float]) -> None:
        self._log_priors = _checked_logs("priors", priors)
        if not np.isfinite(self._log_priors).any():
            raise ValueError("priors needs at least one hypothesis with a weight above 0.")
        self._names = tuple(priors)
        self._log_likelihoods = np.zeros(len(priors))  # logarithms, so that long runs do not underflow

    def __repr__(self) -> str:
        return f"Hypotheses({self.posterior})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Hypotheses):
            return NotImplemented
        return (
            self._names == other._names
            and np.array_equal(self._log_priors, other._log_priors)
            and np.array_equal(self._log_likelihoods, other._log_likelihoods)
        )

    def __hash__(self) -> int:
        return hash(self._names)

    @property
    def posterior(self) -> dict[Hypothesis, float]:
        """The probability of each hypothesis. Before any update it is the prior."""
        return dict(zip(self._names, self._probabilities().tolist(), strict=True))

    def update(
        self, likelihoods: Mapping[Hypothesis, float] | None = None, *, examples: Examples | None = None
    ) -> Self:
        """Return the posterior, given one of the two forms of data.

        Parameters
        ----------
        likelihoods : dict of hypothesis to float, optional
            P(data | hypothesis), for every hypothesis.
        examples : iterable of (example, label), or dict of example to label, optional
            For hypotheses that are functions. One that gives another label drops to 0.
        """
        posterior = copy(self)
        posterior._log_likelihoods = self._log_likelihoods + self._log_likelihoods_of(likelihoods, examples)
        if not np.isfinite(posterior._log_joint()).any():
            raise ValueError("The data is impossible under every hypothesis that has any weight left.")
        return posterior

    def log_marginal_likelihood(
        self, likelihoods: Mapping[Hypothesis, float] | None = None, *, examples: Examples | None = None
    ) -> float:
        """Return the log probability of the data that `update` would take."""
        joint, total = self._log_joint(), np.logaddexp.reduce
        return float(total(joint + self._log_likelihoods_of(likelihoods, examples)) - total(joint))

    def ml(self) -> Hypothesis:
        """Return the hypothesis under which all the data so far is most probable."""
        return self._names[self._log_likelihoods.argmax()]

    def map(self) -> Hypothesis:
        """Return the most probable hypothesis."""
        return self._names[self._log_joint().argmax()]

    def gibbs(self, random_state: Seed = None) -> Hypothesis:
        """Draw one hypothesis from the posterior."""
        return self.sample(None, random_state)

    def sample(self, size: Size = None, random_state: Seed = None) -> Any:
        """Return a hypothesis drawn from the posterior, or an array of `size` of them."""
        drawn = np.random.default_rng(random_state).choice(len(self._names), size, p=self._probabilities())
        return np.fromiter(self._names, object)[drawn]

    def predictive(
        self, predictions: Mapping[Hypothesis, object] | None = None, *, example: object = _NO_EXAMPLE
    ) -> dict[Hashable, float]:
        """Return a dict of each label's probability: the sum over h of P(label | h) P(h | data).

        Parameters
        ----------
        predictions : dict, optional
            For every hypothesis a label, or a dict of label to probability.
        example : object, optional
            In place of predictions, for hypotheses that are functions: what to call them on.
        """
        if (predictions is None) == (example is _NO_EXAMPLE):
            raise TypeError("Give either predictions or example.")
        if predictions is None:
            predictions = dict(
                zip(self._names, (f(example) for f in self._hypothesis_functions()), strict=True)
            )
        votes: defaultdict[Hashable, float] = defaultdict(float)
        ordered = self._order_by_hypothesis("predictions", predictions).values()
        for weight, prediction in zip(self._probabilities().tolist(), ordered, strict=True):
            for label, probability in _label_probabilities(prediction).items():
                votes[label] += weight * probability
        return dict(votes)

    def vote(
        self, predictions: Mapping[Hypothesis, object] | None = None, *, example: object = _NO_EXAMPLE
    ) -> Hashable:
        """Return the Bayes optimal label: the most probable one in `predictive`."""
        votes = self.predictive(predictions, example=example)
        return max(votes, key=votes.__getitem__)

    def _log_joint(self) -> np.ndarray:
        """Return each hypothesis's log prior plus its log-likelihood of the data so far."""
        return self._log_priors + self._log_likelihoods

    def _probabilities(self) -> np.ndarray:
        """Return the posterior probability of each hypothesis, as an array."""
        joint = self._log_joint()
        weights = np.exp(joint - joint.max())
        return weights / weights.sum()

    def _log_likelihoods_of(
        self, likelihoods: Mapping[Hypothesis, float] | None, examples: Examples | None
    ) -> np.ndarray:
        """Return each hypothesis's log-likelihood of new data, given as likelihoods or as examples."""
        if likelihoods is not None and examples is None:
            return _checked_logs("likelihoods", self._order_by_hypothesis("likelihoods", likelihoods))
        if likelihoods is not None or examples is None:
            raise TypeError("Give either likelihoods or examples.")
        pairs = list(examples.items() if isinstance(examples, Mapping) else examples)
        evidence = np.zeros(len(self._names))
        for index, function in enumerate(self._hypothesis_functions()):
            likelihood = [_label_probabilities(function(example)).get(label, 0) for example, label in pairs]
            with np.errstate(divide="ignore"):
                evidence[index] = np.log(likelihood).sum()
        return evidence

    def _hypothesis_functions(self) -> tuple[Callable[[object], object], ...]:
        """Return the hypotheses, or raise TypeError unless all are functions."""
        for name in self._names:
            if not callable(name):
                raise TypeError(f"Examples need hypotheses that are functions, and {name!r:.60} is not one.")
        return cast("tuple[Callable[[object], object], ...]", self._names)

    def _order_by_hypothesis(self, what: str, values: Mapping[Hypothesis, Value]) -> dict[Hypothesis, Value]:
        """Return a dict in the order of the hypotheses, or raise unless its keys are just those."""
        if not isinstance(values, Mapping):
            raise TypeError(f"{what} must be a dict with a key for each hypothesis, got {values!r:.60}.")
        known = set(self._names)
        missing = [name for name in self._names if name not in values]
        unknown = [name for name in values if name not in known]
        if missing or unknown:
            raise ValueError(
                f"{what} needs a key for each hypothesis: missing {missing[:5]}, unknown {unknown[:5]}."
            )
        return {name: values[name] for name in self._names}


def _checked_logs(what: str, weights: Mapping[Hypothesis, float]) -> np.ndarray:
    """Validate a dict of non-negative weights, and return their logarithms as an array."""
    if not isinstance(weights, Mapping) or any(np.ndim(weight) for weight in weights.values()):
        raise TypeError(f"{what} must be a dict of hypothesis to number, got {weights!r:.60}.")
    with np.errstate(divide="ignore"):
        return np.log(checked_numbers(what, list(weights.values()), "non-negative"))


def _label_probabilities(prediction: object) -> Mapping[Hashable, float]:
    """Convert a hypothesis's prediction, a label or a dict, to a probability for each label."""
    if not isinstance(prediction, Mapping):
        return {prediction: 1.0}
    if (
        abs(checked_numbers("A label's probability", list(prediction.values()), "non-negative").sum() - 1)
        > 1e-6
    ):
        raise ValueError(f"The probabilities that a hypothesis predicts must sum to 1: {prediction!r:.60}.")
    return prediction

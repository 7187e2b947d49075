"""The decision rules, which turn a posterior over parameters into predictions."""

import copy
import os

import numpy as np

from fastnb._base.checks import check_choice, check_whole
from fastnb.smoothing import Laplace, Smoother
from fastnb.smoothing._checked import is_prior

RULES = ("ml", "map", "mean", "bayes", "gibbs")


def check_rule(rule: object, smoothing: Smoother) -> None:
    """Raise ValueError if the decision rule is unknown, or means nothing with this smoother."""
    check_choice("rule", rule, RULES)
    name = type(smoothing).__name__
    if rule == "ml" and not isinstance(smoothing, Laplace):
        raise ValueError(f"rule='ml' uses the counts unsmoothed, so {name} would do nothing. Leave one out.")
    if rule != "mean" and not is_prior(smoothing):
        raise ValueError(
            f"rule={rule!r} needs a posterior, and {name} is not a prior that would give one. "
            "Use rule='mean', or Laplace or MEstimate smoothing."
        )


def pseudo_counts_for(rule: str, alpha: np.ndarray) -> np.ndarray:
    """Return the pseudo-counts that a rule adds under a Dirichlet prior: 0, alpha - 1 or alpha."""
    if rule == "map" and alpha.min() < 1 - 1e-12:
        raise ValueError(
            f"rule='map' needs alpha of at least 1, not {alpha.min():g}: below that there is no mode."
        )
    if rule in ("bayes", "gibbs") and alpha.min() <= 0:
        raise ValueError(f"rule={rule!r} needs alpha above 0, or the prior is not a distribution.")
    return np.zeros_like(alpha) if rule == "ml" else np.maximum(alpha - 1, 0) if rule == "map" else alpha


def seed_for(rule: object, random_state: object) -> int | None:
    """Return the seed that a model keeps, drawing a new one if the rule "gibbs" is given none."""
    is_free = rule == "gibbs" and random_state is None
    return int.from_bytes(os.urandom(4)) if is_free else as_seed(random_state)


def as_seed(random_state: object) -> int | None:
    """Convert a `random_state` argument to a whole number or None, without advancing a generator."""
    if random_state is None:
        return None
    # An int is ruled out first, because numpy.random is slow to import.
    if type(random_state) is not int and isinstance(
        random_state, np.random.RandomState | np.random.Generator
    ):
        return int.from_bytes(copy.deepcopy(random_state).bytes(4))  # the same seed at each partial_fit
    return check_whole("random_state", random_state, 0)

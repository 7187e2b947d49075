"""Conjugate priors and finite hypotheses. SciPy is imported only by the calls that need it."""

from fastnb.bayes._beta import Beta
from fastnb.bayes._beta_binomial import BetaBinomial
from fastnb.bayes._dirichlet import Dirichlet
from fastnb.bayes._gamma import Gamma, InverseGamma
from fastnb.bayes._hypotheses import Hypotheses
from fastnb.bayes._normal import Normal
from fastnb.bayes._normal_estimates import normal_map, normal_ml
from fastnb.bayes._normal_inverse_gamma import NormalInverseGamma
from fastnb.bayes._normal_inverse_wishart import NormalInverseWishart
from fastnb.bayes._sequences import entropy, log_loss, regret

__all__ = [
    "Beta",
    "BetaBinomial",
    "Dirichlet",
    "Gamma",
    "Hypotheses",
    "InverseGamma",
    "Normal",
    "NormalInverseGamma",
    "NormalInverseWishart",
    "entropy",
    "log_loss",
    "normal_map",
    "normal_ml",
    "regret",
]

"""The classifiers of matrices, under the path that scikit-learn has them at."""

from fastnb.estimators._bernoulli import BernoulliNB
from fastnb.estimators._categorical import CategoricalNB
from fastnb.estimators._complement import ComplementNB
from fastnb.estimators._gaussian import GaussianNB
from fastnb.estimators._multinomial import MultinomialNB
from fastnb.estimators._poisson import PoissonNB

__all__ = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB", "PoissonNB"]

"""Poisson Naive Bayes."""

import numpy as np
from numpy.typing import ArrayLike

from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._count_classifier import CountClassifier, ModelFields
from fastnb.estimators._types import RandomStateLike


@add_constructor
class PoissonNB(CountClassifier):
    """Naive Bayes for counts of independent events, where a row's total says something about its class.

    With n[c] the rows of class c and N[c, i] their total of feature i, the defaults give::

        rate[c, i] = (N[c, i] + alpha) / (n[c] + beta)
        score(c) = log P(c) + sum_i (x[i] log rate[c, i] - rate[c, i])

    The rate is the mean of the posterior of a `fastnb.bayes.Gamma` prior. `predict_joint_log_proba`
    leaves out the log x! terms, which are the same for every class.

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        The count added to every feature in every class.
    beta : float, default=1.0
        The rows added to every class. With `alpha`, it makes a Gamma prior on each rate.
    fit_prior : bool, default=True
        Whether to learn the class priors. If false, they are equal.
    class_prior : array of shape (n_classes,), default=None
        Fixed class priors, in the order of `classes_`.
    rule : {"mean", "ml", "map", "bayes", "gibbs"}, default="mean"
        Predict from the posterior mean, the unsmoothed counts, the posterior mode, the whole posterior, or
        one draw from it.
    random_state : int, default=None
        Fixes the draw of rule="gibbs".
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    feature_count_, rate_ : ndarray of shape (n_classes, n_features)
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        `X @ coef_.T + intercept_` is the classes' scores less their mean, or for two classes the log-odds.
        Neither exists under rule="bayes", which is not linear.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had columns named by strings.

    Notes
    -----
    `predict_joint_log_proba` leaves out the log x! terms, which are the same for every class.

    Examples
    --------
    >>> from fastnb import PoissonNB
    >>> model = PoissonNB().fit([[3, 0], [0, 1]], ["a", "b"])
    >>> model.rate_.round(2).tolist()
    [[2.0, 0.5], [0.5, 1.0]]
    """

    alpha: ArrayLike = 1.0
    beta: float = 1.0
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    rule: str = "mean"
    random_state: RandomStateLike = None
    n_jobs: int | None = None

    @property
    def rate_(self) -> np.ndarray:
        """The expected count in one row, as classes x features."""
        return np.exp(self._count_model().feature_log_prob)

    def _model_fields(self) -> ModelFields:
        """Return the fields of `CountModel` that are particular to this classifier."""
        return {"kind": "poisson", "beta": self.beta}

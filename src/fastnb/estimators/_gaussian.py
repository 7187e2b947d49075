"""Gaussian Naive Bayes."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils._param_validation import StrOptions

from fastnb._base.immutable import read_only_view
from fastnb._base.matrix import Matrix
from fastnb._models.gaussian.model import GaussianModel, checked_priors
from fastnb._models.gaussian.statistics import GaussianStatistics
from fastnb._models.rules import RULES, seed_for
from fastnb.bayes import NormalInverseGamma
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._matrix_classifier import MatrixClassifier
from fastnb.estimators._types import RandomStateLike, SparseMatrix


@add_constructor
class GaussianNB(MatrixClassifier[GaussianModel]):
    """Naive Bayes for real-valued features, dense or sparse. A drop-in for scikit-learn's.

    With each class's own means and variances, the defaults give [1]_::

        score(c) = log P(c) - sum_i (log(2 pi var_[c, i]) + (x[i] - theta_[c, i])**2 / var_[c, i]) / 2

    The posterior under `prior` is derived in [2]_.

    Parameters
    ----------
    priors : array of shape (n_classes,), default=None
        Fixed class priors, in the order of `classes_`. They must sum to 1.
    var_smoothing : float, default=1e-9
        This share of the largest variance of any feature is added to every variance,
        unless a prior does the smoothing.
    shared_variance : bool, default=False
        Whether the classes share one variance for each feature. The model is then linear,
        and has `coef_` and `intercept_`.
    prior : fastnb.bayes.NormalInverseGamma, default=None
        The prior on each class's mean and variance. Each parameter is a number, or one for each feature.
        With None, "mean" and "ml" use no prior, and the other rules a weak one scaled to the data:
        loc is the feature's mean, strength 0.01, shape 1.5 and scale half its variance, and constant
        features are left out. Any prior replaces `var_smoothing`, and excludes `shared_variance`. A given
        one excludes "ml", and "mean" needs its shape plus half of each class's rows to be above 1.
    rule : {"ml", "map", "mean", "bayes", "gibbs"}, default="mean"
        What predicts: the data's own moments, the posterior's mode, its mean, its Student t
        predictive distribution, or one draw from it.
    random_state : int, Generator or RandomState, default=None
        Fixes the draw of `rule="gibbs"`.
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
    theta_, var_ : ndarray of shape (n_classes, n_features)
        The means and variances that `rule` chose. For "bayes", the Student t's centre and squared scale.
    epsilon_ : float
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        Only with `shared_variance`, as is `intercept_`.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had columns named by strings.

    Notes
    -----
    Classes x features may be at most 2^26. Moments are kept in float64, and sparse input is not made dense. A
    feature that is constant in every row is left out, and one that is constant only within a class gets a
    very small variance. `epsilon_` comes from the weighted variance of all rows so far.

    The weak prior is `NormalInverseGamma(loc=m, strength=0.01, shape=1.5, scale=v / 2)`, where m and v are
    the feature's mean and variance over all rows. Any prior replaces `var_smoothing`, and cannot be combined
    with `shared_variance`. `theta_` and `var_` hold what the rule chose: for "bayes", the centre and the
    squared scale of the t distribution.

    References
    ----------
    .. [1] scikit-learn's user guide, "Naive Bayes".
    .. [2] Murphy (2007), "Conjugate Bayesian analysis of the Gaussian distribution".

    Examples
    --------
    >>> from fastnb import GaussianNB
    >>> model = GaussianNB().fit([[1.0], [3.0], [7.0], [9.0]], ["a", "a", "b", "b"])
    >>> model.theta_.tolist(), model.predict([[4.0]]).tolist()
    ([[2.0], [8.0]], ['a'])
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        "prior": [NormalInverseGamma, None],
        "rule": [StrOptions(set(RULES))],
        "random_state": ["random_state", np.random.Generator],
    }
    _gather_statistics = staticmethod(GaussianStatistics.gather)

    priors: ArrayLike | None = None
    var_smoothing: float = 1e-9
    shared_variance: bool = False
    prior: NormalInverseGamma | None = None
    rule: str = "mean"
    random_state: RandomStateLike = None
    n_jobs: int | None = None

    @property
    def class_prior_(self) -> np.ndarray:
        """P(class)."""
        priors = self._fitted_model().priors
        return read_only_view(self.class_count_ / self.class_count_.sum() if priors is None else priors)

    @property
    def theta_(self) -> np.ndarray:
        """The means, as classes x features."""
        return read_only_view(self._fitted_model().estimate.means)

    @property
    def var_(self) -> np.ndarray:
        """The variances with `epsilon_` added, as classes x features. For "bayes", the t's squared scales."""
        return read_only_view(self._fitted_model().estimate.variances)

    @property
    def epsilon_(self) -> float:
        """What `var_smoothing` adds to every variance."""
        return self._fitted_model().estimate.epsilon

    @property
    def coef_(self) -> np.ndarray:
        """Each class's weights, centred across classes. For two classes, one row: second minus first."""
        return read_only_view(self._hyperplanes()[0])

    @property
    def intercept_(self) -> np.ndarray:
        """The constant that goes with each row of `coef_`."""
        return read_only_view(self._hyperplanes()[1])

    def _hyperplanes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights and intercepts of the linear model that a shared variance gives."""
        model = self._fitted_model()
        if not model.shared_variance:
            raise AttributeError(
                "GaussianNB has coef_ and intercept_ only if fitted with shared_variance=True."
            )
        return model.hyperplanes

    def _wrap_rows(self, X: np.ndarray | SparseMatrix) -> Matrix:
        """Wrap the matrix X for the kernels, which check its values as they read them."""
        return Matrix(X, type(self).__name__, values="real")

    def _build_model(self, statistics: GaussianStatistics) -> GaussianModel:
        """Check this estimator's arguments, and build a model from them and the statistics."""
        priors = checked_priors(self.priors, len(statistics.classes))
        seed = seed_for(self.rule, self.random_state)
        smoothing, shared = float(self.var_smoothing), bool(self.shared_variance)
        return GaussianModel(statistics, smoothing, priors, shared, self.prior, self.rule, seed).validate()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

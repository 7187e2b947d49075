"""Bernoulli Naive Bayes."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fastnb._base.matrix import Matrix
from fastnb._models.counts.model import CountModel
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._count_attributes import WordAttributes
from fastnb.estimators._count_classifier import CountClassifier, ModelFields
from fastnb.estimators._rows import presence_rows
from fastnb.estimators._types import RandomStateLike, SparseMatrix


@add_constructor
class BernoulliNB(WordAttributes[CountModel], CountClassifier):
    """Naive Bayes in which a feature's presence and its absence both vote. A drop-in for scikit-learn's.

    With n[c] the rows of class c, of which N[c, i] have feature i, the defaults give [1]_::

        p[c, i] = (N[c, i] + alpha) / (n[c] + 2 alpha)
        score(c) = log P(c) + sum_i (x[i] log p[c, i] + (1 - x[i]) log(1 - p[c, i]))

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        The count added to every feature in every class.
    force_alpha : bool, default=True
        If false, an alpha below 1e-10 is raised to 1e-10.
    binarize : float or None, default=0.0
        A feature is present if its value is above this. With None, the values must lie from 0 to 1.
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
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        `X @ coef_.T + intercept_` is the classes' scores less their mean, or for two classes the log-odds.
        X is the binarized matrix.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had columns named by strings.

    Notes
    -----
    With an `alpha` for each feature, classes x features may be at most 2^26.

    References
    ----------
    .. [1] McCallum and Nigam (1998), "A comparison of event models for Naive Bayes text classification".

    Examples
    --------
    >>> from fastnb import BernoulliNB
    >>> model = BernoulliNB().fit([[3, 0], [0, 1]], ["a", "b"])
    >>> model.predict_proba([[1, 0]]).round(2).tolist()  # 2/3 * 2/3 against 1/3 * 1/3
    [[0.8, 0.2]]
    """

    alpha: ArrayLike = 1.0
    force_alpha: bool = True
    binarize: float | None = 0.0
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    rule: str = "mean"
    random_state: RandomStateLike = None
    n_jobs: int | None = None

    def _wrap_rows(self, X: np.ndarray | SparseMatrix) -> Matrix:
        """Wrap the matrix X for the kernels, which check its values as they read them."""
        return presence_rows(X, type(self).__name__, self.binarize)

    def _model_fields(self) -> ModelFields:
        """Return the fields of `CountModel` that are particular to this classifier."""
        return {"kind": "bernoulli", "binarize": self.binarize}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.binarize is None
        return tags

"""Complement Naive Bayes (Rennie et al. 2003)."""

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.immutable import read_only_view
from fastnb._models.counts.model import CountModel
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._count_attributes import WordAttributes
from fastnb.estimators._count_classifier import CountClassifier, ModelFields
from fastnb.smoothing import Smoother


@add_constructor
class ComplementNB(WordAttributes[CountModel], CountClassifier):
    """Scores a class by how badly all the others explain a row. A drop-in for scikit-learn's.

    As there, the class prior is recorded but takes no part in the scores.

    With M[c, i] the total of feature i in every class but c, the defaults give [1]_::

        q[c, i] = (M[c, i] + alpha) / sum_j (M[c, j] + alpha)
        score(c) = -sum_i x[i] log q[c, i]

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        The count added to every feature in every class.
    force_alpha : bool, default=True
        If false, an alpha below 1e-10 is raised to 1e-10.
    fit_prior : bool, default=True
        Whether to learn the class priors. If false, they are equal.
    class_prior : array of shape (n_classes,), default=None
        Fixed class priors, in the order of `classes_`.
    norm : bool, default=False
        Whether to scale each class's weights to sum to 1.
    smoothing : smoother from `fastnb.smoothing`, or its name such as "m-estimate:5", default=None
        Replaces `alpha` when given.
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
    feature_all_ : ndarray of shape (n_features,)
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        `X @ coef_.T + intercept_` is the classes' scores less their mean, or for two classes the log-odds.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had columns named by strings.

    Notes
    -----
    With `norm=True`, classes x features may be at most 2^26.

    References
    ----------
    .. [1] Rennie, Shih, Teevan and Karger (2003), "Tackling the poor assumptions of Naive Bayes text
       classifiers".

    Examples
    --------
    >>> from fastnb import ComplementNB
    >>> model = ComplementNB().fit([[3, 0], [0, 1]], ["a", "b"])
    >>> model.predict_proba([[1, 0]]).round(2).tolist()  # 3 against 5/4
    [[0.71, 0.29]]
    """

    alpha: ArrayLike = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    norm: bool = False
    smoothing: Smoother | str | None = None
    n_jobs: int | None = None

    @property
    def feature_all_(self) -> np.ndarray:
        """Each feature's weighted count over all classes."""
        return read_only_view(self._count_model().statistics.counts.word_totals)

    def _model_fields(self) -> ModelFields:
        """Return the fields of `CountModel` that are particular to this classifier."""
        return {"kind": "complement", "norm": self.norm}

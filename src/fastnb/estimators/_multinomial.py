"""Multinomial Naive Bayes."""

from numpy.typing import ArrayLike

from fastnb._models.counts.model import CountModel
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._count_attributes import WordAttributes
from fastnb.estimators._count_classifier import CountClassifier, ModelFields
from fastnb.estimators._types import RandomStateLike
from fastnb.smoothing import Smoother


@add_constructor
class MultinomialNB(WordAttributes[CountModel], CountClassifier):
    """Naive Bayes for counts, such as the words of a document. A drop-in for scikit-learn's.

    With N[c, i] the total of feature i in class c, the defaults give [1]_::

        p[c, i] = (N[c, i] + alpha) / sum_j (N[c, j] + alpha)
        score(c) = log P(c) + sum_i x[i] log p[c, i]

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
    smoothing : smoother from `fastnb.smoothing`, or its name such as "m-estimate:5", default=None
        Replaces `alpha` when given.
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
        Neither exists under rule="bayes", which is not linear.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had columns named by strings.

    References
    ----------
    .. [1] McCallum and Nigam (1998), "A comparison of event models for Naive Bayes text classification".

    Examples
    --------
    >>> from fastnb import MultinomialNB
    >>> model = MultinomialNB().fit([[3, 0], [0, 1]], ["a", "b"])
    >>> model.predict_proba([[1, 0]]).round(2).tolist()  # 4/5 against 1/3
    [[0.71, 0.29]]
    """

    alpha: ArrayLike = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    smoothing: Smoother | str | None = None
    rule: str = "mean"
    random_state: RandomStateLike = None
    n_jobs: int | None = None

    def _model_fields(self) -> ModelFields:
        """Return the fields of `CountModel` that are particular to this classifier."""
        return {"kind": "multinomial"}

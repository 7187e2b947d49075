"""Categorical Naive Bayes."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils._param_validation import StrOptions

from fastnb._base.immutable import read_only_view
from fastnb._models.categorical.model import CategoricalModel, checked_min_categories
from fastnb._models.categorical.rows import CategoricalRows
from fastnb._models.categorical.statistics import CategoricalStatistics
from fastnb._models.rules import RULES, seed_for
from fastnb._scoring.priors import validate_prior
from fastnb.estimators._alpha import AlphaArguments
from fastnb.estimators._arguments import NOT_NEGATIVE, add_constructor
from fastnb.estimators._matrix_classifier import MatrixClassifier
from fastnb.estimators._rows import UNKNOWN_CHOICES, category_rows
from fastnb.estimators._types import RandomStateLike, SparseMatrix
from fastnb.smoothing import Smoother


@add_constructor
class CategoricalNB(AlphaArguments, MatrixClassifier[CategoricalModel]):
    """Naive Bayes for features whose categories are numbered 0, 1, 2... A drop-in for scikit-learn's.

    With n[c] the rows of class c, of which N[c, i, t] have category t of feature i's K[i], the defaults
    give [1]_::

        p[c, i, t] = (N[c, i, t] + alpha) / (n[c] + alpha K[i])
        score(c) = log P(c) + sum_i log p[c, i, x[i]]

    Parameters
    ----------
    alpha : float, default=1.0
        The count added to every category in every class.
    force_alpha : bool, default=True
        If false, an alpha below 1e-10 is raised to 1e-10.
    fit_prior : bool, default=True
        Whether to learn the class priors. If false, they are equal.
    class_prior : array of shape (n_classes,), default=None
        Fixed class priors, in the order of `classes_`.
    min_categories : int or array of shape (n_features,), default=None
        The least number of categories of each feature, for codes that training may not meet.
    smoothing : smoother from `fastnb.smoothing`, or its name such as "m-estimate:5", default=None
        Replaces `alpha` when given. Each feature is smoothed alone.
    handle_unknown : {"error", "ignore"}, default="error"
        What prediction does with a code of `n_categories_` or more: refuse it, or leave it out of its row.
    rule : {"ml", "map", "mean", "bayes", "gibbs"}, default="mean"
        What predicts: the unsmoothed counts, the posterior's mode, its mean, or one draw from it.
        A row has one value of each feature, so "bayes" equals "mean".
    random_state : int, Generator or RandomState, default=None
        Fixes the draw of `rule="gibbs"`.
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    n_categories_ : ndarray of shape (n_features,)
    category_count_, feature_log_prob_ : list of n_features ndarrays of shape (n_classes, n_categories_[i])
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had columns named by strings.

    Notes
    -----
    All features together may have at most 2^24 categories, counting unused codes below the highest.

    References
    ----------
    .. [1] scikit-learn's user guide, "Naive Bayes".

    Examples
    --------
    >>> from fastnb import CategoricalNB
    >>> model = CategoricalNB().fit([[0], [0], [1]], ["a", "a", "b"])
    >>> model.predict_proba([[0]]).round(2).tolist()  # 2/3 * 3/4 against 1/3 * 1/3
    [[0.82, 0.18]]
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        "alpha": [NOT_NEGATIVE],
        "handle_unknown": [StrOptions(set(UNKNOWN_CHOICES))],
        "rule": [StrOptions(set(RULES))],
        "random_state": ["random_state", np.random.Generator],
    }
    _gather_statistics = staticmethod(CategoricalStatistics.gather)

    alpha: float = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    min_categories: ArrayLike | None = None
    smoothing: Smoother | str | None = None
    handle_unknown: str = "error"
    rule: str = "mean"
    random_state: RandomStateLike = None
    n_jobs: int | None = None

    @property
    def n_categories_(self) -> np.ndarray:
        """The number of categories of each feature."""
        return read_only_view(self._fitted_model().n_categories)

    @property
    def category_count_(self) -> list[np.ndarray]:
        """For each feature, the weighted counts as classes x categories."""
        return list(self._fitted_model().category_count)

    @property
    def feature_log_prob_(self) -> list[np.ndarray]:
        """For each feature, log P(category | class) as classes x categories."""
        return list(self._fitted_model().feature_log_prob)

    @property
    def class_log_prior_(self) -> np.ndarray:
        """log P(class)."""
        return read_only_view(self._fitted_model().log_prior)

    def _wrap_rows(self, X: np.ndarray | SparseMatrix) -> CategoricalRows:
        """Wrap the matrix X for the kernels, which check its values as they read them."""
        names = vars(self).get("feature_names_in_")
        return category_rows(X, type(self).__name__, self.handle_unknown, names)

    def _build_model(self, statistics: CategoricalStatistics) -> CategoricalModel:
        """Check this estimator's arguments, and build a model from them and the statistics."""
        least = checked_min_categories(self.min_categories, len(statistics.n_categories))
        first_size = max(statistics.n_categories[0], 1 if least is None else least[0])
        prior = validate_prior(self.class_prior, len(statistics.classes))
        seed = seed_for(self.rule, self.random_state)
        smoothing = self._build_smoother(int(first_size))
        return CategoricalModel(
            statistics, smoothing, self.fit_prior, prior, least, self.rule, seed
        ).validate()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True
        return tags

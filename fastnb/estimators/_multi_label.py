"""Any number of labels for a document, straight from raw text."""

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import replace
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fastnb._base.label_sets import encode_label_sets, is_label_matrix, matrix_labels
from fastnb._base.labels import Labels, check_weights, declared_classes, join_classes
from fastnb._base.threads import check_n_jobs
from fastnb._learning.pipeline import train
from fastnb._learning.sources import texts_source
from fastnb._learning.training import Plan
from fastnb._models.compact.model import compact_error_message
from fastnb._models.multi_label.full import FullMultiLabelModel, order_columns
from fastnb._models.multi_label.nbsvm import untrained_multi_label_model
from fastnb._models.multi_label.scoring import AnyMultiLabelModel
from fastnb._models.text.budget import budget_in_bytes
from fastnb._scoring.decider import Output
from fastnb._scoring.explanation import Explanation
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._base import RankingClassifier
from fastnb.estimators._types import MatrixLike, RandomStateLike, Samples, Texts


@add_constructor
class MultiLabelTextClassifier(RankingClassifier[AnyMultiLabelModel]):
    """Gives each document the labels whose own probability reaches a threshold.

    Each label stands against the rest. Its weights are those of a linear SVM whose features are scaled by
    Naive Bayes [1]_, on the terms of the default model. The calibration [2]_ and the threshold are fitted on
    held-out documents. If every training document has a label, the best label is always given.

    Parameters
    ----------
    refine : bool, default=True
        If false, the scores are plain multinomial Naive Bayes log-odds, each label against the rest.
    threshold : float, default=None
        The least probability of a label that is given. None is the one of the best held-out micro-F1.
        A change takes effect at once, and the other arguments need a new fit.
    alpha : float, default=None
        The smoothing of `refine=False`. None chooses it.
    weighting : {"tfidf", "binary", "count"}, default="tfidf"
        With `refine`, any but "tfidf" gives a model that searches for its settings, and has no updates.
    analyzer : {"mixed", "word", "char", "char_wb"}, default=None
        None is "mixed", or "word" with `ngram_range`, `refine=False` or another `weighting`.
    ngram_range : (int, int), default=None
        None is (1, 2) for words and (2, 5) for characters. With `refine=False` or another `weighting`, it
        chooses between (1, 1) and (1, 2), or for characters between (2, 4) and (3, 5).
    lowercase : bool, default=True
    min_length : int, default=None
        None is 1 for the mixed terms, and otherwise 2.
    stop_words : "english" or list of str, default=None
    stemmer : str or callable, default=None
    tokenizer : callable, default=None
    symbols : bool, default=False
    min_count, min_df : int, default=1
    drop_top : int, default=0
    max_features : int, default=None
        Otherwise these, from `weighting` on, mean what they do in `TextClassifier`.
    random_state : int, default=None
        Chooses the held-out documents and the order of learning. None is the same as 0.
    max_memory : int or str, default=None
        A budget for counting, in bytes or such as "2GB". Past it, the rarest terms are dropped.
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted. Those of a matrix are its columns' names or numbers, in the columns' order.
    class_count_ : ndarray of shape (n_classes,)
        The weighted number of documents with each label.
    threshold_ : float
    best_params_ : dict
        The arguments that read text as this model does, with those that were chosen.

    References
    ----------
    .. [1] Wang and Manning (2012), "Baselines and bigrams: simple, good sentiment and topic classification".
    .. [2] Platt (1999), "Probabilistic outputs for support vector machines and comparisons to regularized
       likelihood methods".

    Examples
    --------
    >>> from fastnb import MultiLabelTextClassifier
    >>> texts = ["bake bread", "grate cheese", "bake bread with cheese", "hello there"]
    >>> tagger = MultiLabelTextClassifier().fit(texts, [["baking"], ["dairy"], ["baking", "dairy"], []])
    >>> tagger.predict(["bake cheese bread", "hello"])
    [['baking', 'dairy'], []]
    """

    refine: bool = True
    threshold: float | None = None
    alpha: float | None = None
    weighting: str = "tfidf"
    analyzer: str | None = None
    ngram_range: tuple[int, int] | None = None
    lowercase: bool = True
    min_length: int | None = None
    stop_words: str | Collection[str] | None = None
    stemmer: str | Callable[[str], str] | None = None
    tokenizer: Callable[[str], Iterable[str]] | None = None
    symbols: bool = False
    min_count: int = 1
    min_df: int = 1
    drop_top: int = 0
    max_features: int | None = None
    random_state: RandomStateLike = None
    max_memory: int | str | None = None
    n_jobs: int | None = None

    def fit(
        self, X: Texts, y: MatrixLike | Iterable[Collection[Hashable]], sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from documents X and their labels y, and forget anything learnt before.

        Parameters
        ----------
        X : iterable of n_samples str
        y : n_samples lists, tuples or sets of labels, or a matrix of shape (n_samples, n_classes)
            A matrix holds 0 and 1, and is a NumPy array, a sparse matrix or a data frame.
        sample_weight : array of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        self._model = self._train_new_model(X, y, None, sample_weight)
        self.__dict__.pop("_training_input", None)
        return self

    def partial_fit(
        self,
        X: Texts,
        y: MatrixLike | Iterable[Collection[Hashable]],
        classes: Collection[Hashable] | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn more documents, which may have new terms and new labels. The first call is a fit.

        The probabilities and the threshold are fitted again as the model grows.

        Parameters
        ----------
        X : iterable of n_samples str
        y : labels in any form that `fit` takes
            The columns of a matrix without names are `classes_`, and new numbered labels after them.
        classes : list of labels, default=None
            Labels to add to `classes_` even if no document has them. It is never needed.
        sample_weight : array of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            self._model = self._train_new_model(X, y, classes, sample_weight)
            return self
        self._fitted_model().check_supports("update")
        start = cast(FullMultiLabelModel, self._fitted_model()).with_settings(vars(self))
        unnamed = self.classes_.tolist()
        if is_label_matrix(y) and unnamed == list(range(len(unnamed))):
            unnamed = list(range(max(len(unnamed), len(matrix_labels(y)))))
        model = self._train(start, X, _declare_labels(encode_label_sets(y, unnamed), classes), sample_weight)
        if start.columns is not None and is_label_matrix(y):
            names = np.array([*self.classes_.tolist(), *matrix_labels(y, unnamed)], object)
            model = replace(model, columns=order_columns(model.classes, names))  # type: ignore[type-var]
        self._model = model
        return self

    def _train_new_model(
        self, X: Texts, y: object, classes: Collection[Hashable] | None, sample_weight: ArrayLike | None
    ) -> AnyMultiLabelModel:
        """Return a model of only these documents."""
        sets = _declare_labels(encode_label_sets(y), classes)
        if sets.n_rows == 0:
            raise ValueError("y is empty, so there is nothing to train on.")
        model = self._train(untrained_multi_label_model(vars(self)), X, sets, sample_weight)
        if not is_label_matrix(y):
            return model
        names = np.array(matrix_labels(y), object)
        return replace(model, columns=order_columns(model.classes, names))  # type: ignore[type-var]

    def _train(
        self, start: FullMultiLabelModel, X: Texts, sets: Labels, sample_weight: ArrayLike | None
    ) -> FullMultiLabelModel:
        """Return the model with these documents learnt."""
        check_n_jobs(self.n_jobs)
        plan = Plan(self.n_jobs, budget_in_bytes(self.max_memory), fixed=vars(self))
        return train(start, texts_source(X, sets, sample_weight, self.max_memory is not None), plan).model

    def predict(self, X: Texts) -> list[list[Hashable]] | np.ndarray:  # type: ignore[override]
        """Each document's labels, in the form that `fit` was given.

        Parameters
        ----------
        X : iterable of n_samples str

        Returns
        -------
        list of n_samples sorted lists of labels, or an ndarray of 0 and 1 of shape (n_samples, n_classes)
        """
        model = self._fitted_model()
        if model.columns is None:
            return model.label_sets(X, self.n_jobs).to_lists()
        return self._predict(X, "best").view(np.int8)

    def predict_joint_log_proba(self, X: Samples) -> np.ndarray:
        """Each label's calibrated log-odds against its absence, with a column for each of `classes_`.

        Parameters
        ----------
        X : iterable of n_samples str

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._predict(X, "joint")

    def explain(self, text: str, label: object = None) -> Explanation:
        """The log-odds of `label` (by default the likeliest) against its absence, term by term.

        Parameters
        ----------
        text : str
        label : one of `classes_`, default=None

        Returns
        -------
        Explanation
            Its `rival` is None, and its `score` is calibrated.
        """
        return self._fitted_model().explain(text, label)

    def top_features(self, n: int = 10, *, against: bool = False) -> dict[Hashable, list[tuple[str, float]]]:
        """For each label, the `n` terms that argue most for it (or against it), with their weights.

        Parameters
        ----------
        n : int, default=10
        against : bool, default=False

        Returns
        -------
        dict
            For each label, up to `n` pairs of (term, log-odds for a unit of it), strongest first.
        """
        return self._fitted_model().top_features(n, against)

    def known_share(self, X: Texts) -> np.ndarray:
        """The share of each document's terms that the model knows, counting repeats. 0 if it has no terms.

        Unknown terms do not count in a prediction, so one with a low share rests on little of its text.

        Parameters
        ----------
        X : iterable of n_samples str

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        >>> from fastnb import MultiLabelTextClassifier
        >>> model = MultiLabelTextClassifier(ngram_range=(1, 1))
        >>> model = model.fit(["good film", "dull film"], [["pos"], ["neg"]])
        >>> model.known_share(["good film", "un film sans fin"]).tolist()
        [1.0, 0.25]
        """
        return self._fitted_model().known_share(X, self.n_jobs)

    def score(
        self, X: Texts, y: MatrixLike | Iterable[Collection[Hashable]], sample_weight: ArrayLike | None = None
    ) -> float:
        """Micro-F1: twice the right labels, over the number given plus the number true.

        Parameters
        ----------
        X : iterable of n_samples str
        y : labels in any form that `fit` takes
            The columns of a matrix without names are `classes_`.
        sample_weight : array of shape (n_samples,), default=None

        Returns
        -------
        float
        """
        given, true = (
            self._fitted_model().label_sets(X, self.n_jobs),
            encode_label_sets(y, self.classes_.tolist()),
        )
        if given.n_rows != true.n_rows:
            raise ValueError(f"There are {given.n_rows} documents but {true.n_rows} labels.")
        weights = check_weights(sample_weight, true.n_rows)
        n_right, n_given, n_true = (
            sets.class_count(weights).sum() for sets in (given.shared_with(true), given, true)
        )
        return float(2 * n_right / (n_given + n_true)) if n_right else 0.0

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`."""
        return self._reorder_labels(super().classes_)

    @property
    def class_count_(self) -> np.ndarray:
        """The weighted number of training documents with each label."""
        return self._reorder_labels(super().class_count_)

    @property
    def threshold_(self) -> float:
        """The least probability of a label that is given."""
        return self._fitted_model().threshold

    @property
    def best_params_(self) -> dict[str, object]:
        """The model's settings, with those that were chosen."""
        model = self._fitted_model()
        if model.is_compact:
            raise AttributeError(compact_error_message("read the chosen settings of"))
        return cast(FullMultiLabelModel, model).options()

    def _reorder_labels(self, array: np.ndarray) -> np.ndarray:
        """Reorder an array's last axis from sorted labels to the columns of the training label matrix."""
        columns = self._fitted_model().columns
        return array if columns is None else array[..., columns]

    def _predict(self, X: Samples, output: Output) -> np.ndarray:
        """Score the documents, with the labels in the order of `classes_`."""
        return self._reorder_labels(super()._predict(X, output))

    def _fitted_model(self) -> AnyMultiLabelModel:
        """Return the fitted model, with the current `threshold` argument applied."""
        model = super()._fitted_model()
        if self.threshold != model.given_threshold:
            self._model = model = model.with_threshold(self.threshold)
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags


def _declare_labels(sets: Labels, classes: Collection[Hashable] | None) -> Labels:
    """Return the same sets of labels, numbered among these `classes` too."""
    if classes is None:
        return sets
    return sets.renumber_classes(join_classes(sets.classes, declared_classes(classes)))

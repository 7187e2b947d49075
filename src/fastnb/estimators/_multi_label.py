"""Any number of labels for a document, straight from raw text."""

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import replace
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fastnb._base.label_sets import encode_label_sets, is_label_matrix, matrix_labels, read_label_sets
from fastnb._base.labels import Labels, declared_classes, join_classes
from fastnb._base.threads import check_n_jobs
from fastnb._learning.card_changes import revise_card
from fastnb._learning.pipeline import forget, train
from fastnb._learning.sources import texts_source
from fastnb._learning.training import Plan
from fastnb._models.compact.model import compact_error_message
from fastnb._models.multi_label.full import FullMultiLabelModel, order_columns
from fastnb._models.multi_label.nbsvm import untrained_multi_label_model
from fastnb._models.multi_label.scoring import AnyMultiLabelModel
from fastnb._models.text.budget import budget_in_bytes
from fastnb._scoring.model_card import ModelCard
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._precision import PrecisionClass, held_out_accuracy
from fastnb.estimators._text_base import DocumentClassifier
from fastnb.estimators._types import MatrixLike, RandomStateLike, Texts
from fastnb.estimators._update_lock import with_update_lock


@add_constructor
class MultiLabelTextClassifier(DocumentClassifier[AnyMultiLabelModel]):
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
    precision : float, default=None
        The share of the labels from `decide` that must be right, such as 0.95. The fit stores the threshold
        that reaches it with 90% confidence on held-out data, or raises ValueError and says what is within
        reach. `predict` and `score` ignore it. Setting None drops a threshold at once.
    precision_class : label or list of labels, default=None
        The labels that `precision` is for. None is every label.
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
    best_score_ : float
        The micro-F1 at the fit, on documents that it had not yet learnt. It is NaN if none could be held out.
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
    precision: float | None = None
    precision_class: PrecisionClass = None

    @with_update_lock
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
        return self._fit_new_model(X, y, None, sample_weight)

    @with_update_lock
    def partial_fit(
        self,
        X: Texts,
        y: MatrixLike | Iterable[Collection[Hashable]],
        classes: Collection[Hashable] | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn more documents, which may have new terms and new labels. The first call is a fit.

        The probabilities and the threshold are fitted again as the model grows.

        That happens once it has grown by a quarter, on 50 or more new documents whose labels resemble the
        earlier ones. A `threshold` that was given stays.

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
            return self._fit_new_model(X, y, classes, sample_weight)
        self._fitted_model().check_supports("update")
        start = cast(FullMultiLabelModel, self._fitted_model()).with_settings(vars(self))
        given, unnamed, card = read_label_sets(y), self.classes_.tolist(), self._current_card()
        if is_label_matrix(given) and unnamed == list(range(len(unnamed))):
            unnamed = list(range(max(len(unnamed), len(matrix_labels(given)))))
        sets = _declare_labels(encode_label_sets(given, unnamed), classes)
        model, new_card = self._train(start, X, sets, sample_weight, Plan(card=card))
        if start.columns is not None and is_label_matrix(given):
            names = np.array([*self.classes_.tolist(), *matrix_labels(given, unnamed)], object)
            model = replace(model, columns=order_columns(model.classes, names))  # type: ignore[type-var]
        return self._adopt_revision(model, new_card)

    @with_update_lock
    def forget(
        self, X: Texts, y: MatrixLike | Iterable[Collection[Hashable]], sample_weight: ArrayLike | None = None
    ) -> Self:
        """Take these documents out. Forgetting all of them undoes the fit.

        Their counts go, but an SVM keeps a trace of them in terms that remain, and the threshold stays.

        Parameters
        ----------
        X : iterable of n_samples str
        y : labels in any form that `fit` takes
        sample_weight : array of shape (n_samples,), default=None
            The weights that the documents were learnt with.

        Returns
        -------
        self
        """
        model = self._fitted_model()
        model.check_supports("forget")
        source = texts_source(X, encode_label_sets(y, self.classes_.tolist()), sample_weight)
        remaining = forget(model, source, self.n_jobs)
        return self._adopt_remainder(model, remaining and remaining.validate())

    def _fit_new_model(
        self, X: Texts, y: object, classes: Collection[Hashable] | None, sample_weight: ArrayLike | None
    ) -> Self:
        """Replace the model with one of only these documents."""
        y, plan = read_label_sets(y), self._add_precision(Plan(reports_score=True))
        sets = _declare_labels(encode_label_sets(y), classes)
        if sets.n_rows == 0:
            raise ValueError("y is empty, so there is nothing to train on.")
        model, card = self._train(untrained_multi_label_model(vars(self)), X, sets, sample_weight, plan)
        if is_label_matrix(y):
            names = np.array(matrix_labels(y), object)
            model = replace(model, columns=order_columns(model.classes, names))  # type: ignore[type-var]
        self._clear_earlier_fit()
        self.__dict__.update(_model=model, _card=card)
        return self

    def _train(
        self, start: FullMultiLabelModel, X: Texts, sets: Labels, sample_weight: ArrayLike | None, plan: Plan
    ) -> tuple[FullMultiLabelModel, ModelCard]:
        """Return the model with these documents learnt, and its card."""
        check_n_jobs(self.n_jobs)
        plan = plan._replace(n_jobs=self.n_jobs, budget=budget_in_bytes(self.max_memory), fixed=vars(self))
        run = train(start, texts_source(X, sets, sample_weight, self.max_memory is not None), plan)
        return run.model, run.card

    @property
    def best_score_(self) -> float:
        """The micro-F1 on held-out documents, or NaN if none were held out."""
        self._fitted_model()
        return held_out_accuracy(self._card)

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

    def _fitted_model(self) -> AnyMultiLabelModel:
        """Return the fitted model, with the current `threshold` argument applied."""
        model = super()._fitted_model()
        if self.threshold != model.given_threshold:
            before, model = model, model.with_threshold(self.threshold)
            # The threshold of a precision is on the log-odds, which stay as they are.
            card = revise_card(self._card, "settings", before, model)._replace(threshold=self._card.threshold)
            self.__dict__.update(_model=model, _card=card)
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags


def _declare_labels(sets: Labels, classes: Collection[Hashable] | None) -> Labels:
    """Return the same sets of labels, numbered among these `classes` too."""
    if classes is None:
        return sets
    return sets.renumber_classes(join_classes(sets.classes, declared_classes(classes)))

"""A text classifier that needs no settings."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.checks import check_choice, check_flag
from fastnb._base.class_weights import check_class_weight, check_weighted_classes
from fastnb._base.immutable import argument_names
from fastnb._base.labels import Labels, encode_labels
from fastnb._base.option_rules import check_options
from fastnb._base.threads import check_n_jobs
from fastnb._learning.pipeline import train
from fastnb._learning.sources import DocumentSource, texts_source
from fastnb._learning.teacher.class_descriptions import Descriptions
from fastnb._learning.teacher.encoder import TeacherLike
from fastnb._learning.training import Plan, Trial, best_trial
from fastnb._learning.tuning import SCORINGS, check_search
from fastnb._models.nbsvm.model import SCORE_ARGUMENTS
from fastnb._models.rules import as_seed
from fastnb._models.text.budget import budget_in_bytes
from fastnb._models.text.pruning import Pruning
from fastnb._models.text_models import (
    FullTextModel,
    asks_for_default_model,
    untrained_text_model,
    with_default_terms,
)
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import PrecisionThreshold
from fastnb._store.model_file import SavedModel
from fastnb._text.analysis import Analysis
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._class_weight import Factors
from fastnb.estimators._precision import PrecisionClass
from fastnb.estimators._text_base import DocumentClassifier
from fastnb.estimators._text_classifier import (
    TextClassifier,
    add_guessing,
    check_prior_has_room,
    check_takes_source,
    encode_batch_labels,
    weigh_first_texts,
)
from fastnb.estimators._types import RandomStateLike, Texts
from fastnb.estimators._update_lock import with_update_lock

RESULTS = ("best_estimator_", "best_params_", "best_score_", "cv_results_")
FIXABLE = {*argument_names(Analysis, Pruning), *SCORE_ARGUMENTS, "fit_prior", "class_prior", "max_memory"}


@add_constructor
class TextClassifierCV(DocumentClassifier[FullTextModel]):
    """Trains the default model of text, or searches for the best plain Naive Bayes model.

    The default model is Naive Bayes blended with a linear SVM, on words, word pairs, prefixes and character
    4-grams. It is calibrated on documents that are held out and then learnt, and it needs no search.

    The estimator predicts, explains, learns more, merges and saves as the `TextClassifier` that it trains,
    and has that classifier's fitted attributes.

    Parameters
    ----------
    scoring : {"accuracy", "f1_macro", "neg_log_loss"}, default=None
        What a search maximises. For the default model, it chooses `blend` and `size_penalty` on the held-out
        documents, and None is no search. For plain Naive Bayes, None is "accuracy".
    fixed : dict, default=None
        Arguments of `TextClassifier` to use as given, such as {"stop_words": "english"}. `analyzer` or
        `ngram_range` replaces the default model's terms. `model`, `weighting` or `entropy_power` means plain
        Naive Bayes, whatever `refine` is.
    calibrate : bool, default=True
        Whether to calibrate the probabilities of plain Naive Bayes. The default model's always are.
    refine : bool, default=True
        Whether to train the default model. If false, a search by leave-one-out chooses the terms, weighting
        and smoothing of plain Naive Bayes, which merges and forgets exactly.
    class_weight : dict or "balanced", default=None
        How much each class counts, as in `TextClassifier`. The search over plain Naive Bayes does not use it.
    precision : float, default=None
        The share of the answers of `decide` that must be right, such as 0.95. The fit stores the threshold
        that reaches it with 90% confidence on held-out data, or raises ValueError and says what is within
        reach. `predict` and `score` ignore it. Setting None drops a threshold at once.
    precision_class : label or list of labels, default=None
        The class that `precision` is for. Several count as one. None is every answer.
    random_state : int, default=None
        Chooses the sample of a large corpus, and the held-out documents. None is the same as 0.
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    best_estimator_ : TextClassifier
    best_params_ : dict
        The arguments that make it again.
    best_score_ : float
        Its score at the fit, on documents that it had not yet learnt: the accuracy, unless `scoring` is
        given. It is NaN if none could be held out. For plain Naive Bayes without `class_weight`, it is the
        highest "mean_test_score", which choosing flatters a little. `info()` has a score with an interval.
    cv_results_ : dict
        "params", "mean_test_score", "rank_test_score" and "n_scored", with an item for each candidate. One
        that was scored on fewer documents than the first has an estimate for its score.

    Examples
    --------
    >>> from fastnb import TextClassifierCV
    >>> texts = ["good film", "good cast", "good plot", "dull film", "dull cast", "dull plot"]
    >>> model = TextClassifierCV().fit(texts, ["pos"] * 3 + ["neg"] * 3)
    >>> model.predict(["a dull story"]).tolist()
    ['neg']
    """

    scoring: str | None = None
    fixed: Mapping[str, object] | None = None
    calibrate: bool = True
    random_state: RandomStateLike = None
    n_jobs: int | None = None
    refine: bool = True
    class_weight: Mapping[Any, float] | str | None = None
    precision: float | None = None
    precision_class: PrecisionClass = None

    @with_update_lock
    def fit(
        self,
        X: Texts,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        unlabelled: Texts | None = None,
        teacher: TeacherLike | None = None,
        descriptions: Descriptions | None = None,
    ) -> Self:
        """Learn from documents X and their labels y, and forget anything learnt before.

        Parameters
        ----------
        X : iterable of n_samples str
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), default=None
            The search over plain Naive Bayes uses them only to leave out documents of no weight.
        unlabelled : iterable of str, default=None
            More documents, to learn from under guessed labels. If held-out labels say that they hurt, they
            are left out, with a warning.
        teacher : str, path or object with ``encode(texts)``, default=None
            A sentence encoder that helps to guess the labels of `unlabelled`. A name on the Hugging Face hub,
            such as "sentence-transformers/all-MiniLM-L6-v2", or a folder needs the `teacher` extra. No code
            that comes with a model is run. The fitted classifier keeps nothing of the teacher.
        descriptions : dict or list of str, default=None
            For the teacher, a line of text about each class, or only the classes' names. A described class
            needs no label, so X and y may be empty. Then there is no held-out score, and no `precision`.

        Returns
        -------
        self
        """
        return self._tune_texts(X, encode_labels(y), sample_weight, unlabelled, teacher, descriptions)

    @with_update_lock
    def partial_fit(
        self, X: Texts, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add documents, as `TextClassifier.partial_fit` does. Only a first call searches for settings.

        Parameters
        ----------
        X : iterable of n_samples str
        y : array of shape (n_samples,)
        classes : array of shape (n_classes,), default=None
        sample_weight : array of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self._tune_texts(X, encode_batch_labels(y, classes), sample_weight, is_first_batch=True)
        self.best_estimator_ = self._copy_best_classifier().partial_fit(X, y, classes, sample_weight)
        return self

    @with_update_lock
    def forget(self, X: Texts, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Take these documents out, as `TextClassifier.forget` does. Forgetting all of them undoes the fit.

        Parameters
        ----------
        X : iterable of n_samples str
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), default=None
            The weights that the documents were learnt with.

        Returns
        -------
        self
        """
        remaining = self._copy_best_classifier().forget(X, y, sample_weight)
        if remaining.__sklearn_is_fitted__():
            self.best_estimator_ = remaining
        else:
            for name in RESULTS:
                delattr(self, name)
        return self

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the terms that remain after pruning, in code-point order.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of shape (n_features,)
        """
        return self._best_classifier().get_feature_names_out()

    def _check_fixed(self) -> Mapping[str, Any]:
        """Return the fixed arguments, or raise ValueError if they are no mapping."""
        if not (self.fixed is None or isinstance(self.fixed, Mapping)):
            raise ValueError(
                f"fixed must be None or a dict of TextClassifier's arguments, not {self.fixed!r}."
            )
        return self.fixed or {}

    def _prepare_search(self) -> tuple[dict[str, Any], Plan]:
        """Check the arguments, and return those of `TextClassifier` that no search chooses, and the plan."""
        fixed = self._check_fixed()
        check_n_jobs(self.n_jobs)
        given: dict[str, Any] = {"calibrate": self.calibrate, "random_state": as_seed(self.random_state)}
        if (class_weight := check_class_weight(self.class_weight)) is not None:
            given["class_weight"] = class_weight
        if not (check_flag("refine", self.refine) and asks_for_default_model(fixed)):
            scoring = "accuracy" if self.scoring is None else self.scoring
            check_search(scoring, fixed)
            return given, Plan(self.n_jobs, scoring=scoring, fixed=fixed)
        if self.scoring is not None:
            check_choice("scoring", self.scoring, SCORINGS)
        for name in fixed.keys() - FIXABLE:
            raise ValueError(f"The default model cannot hold {name} fixed. Leave it out of `fixed`.")
        plan = Plan(self.n_jobs, budget_in_bytes(fixed.get("max_memory")), self.scoring, fixed)
        return with_default_terms({**given, **fixed}), plan

    def _plan_training(self) -> tuple[FullTextModel, Plan]:
        """Return the untrained model and the plan that the arguments give."""
        given, plan = self._prepare_search()
        return untrained_text_model(given), plan

    def _tune_texts(
        self,
        texts: Texts,
        labels: Labels,
        sample_weight: ArrayLike | None,
        unlabelled: Texts | None = None,
        teacher: object = None,
        descriptions: object = None,
        is_first_batch: bool = False,
    ) -> Self:
        """Train on texts that were given in Python, and store the results."""
        given, plan = self._prepare_search()
        start = untrained_text_model(given)
        check_options({"scoring": self.scoring, "no_labels": descriptions is not None and not labels.n_rows})
        plan = add_guessing(self._add_precision(plan), labels, unlabelled, teacher, descriptions)
        factors, weights = weigh_first_texts(
            start, self.class_weight, labels, sample_weight, plan, is_first_batch
        )
        source = texts_source(texts, labels, weights, "max_memory" in self._check_fixed())
        return self._tune(source, given, plan, factors, is_first_batch)

    def _tune(
        self,
        source: DocumentSource,
        given: dict[str, Any],
        plan: Plan,
        factors: Factors = None,
        is_first_batch: bool = False,
    ) -> Self:
        """Train on the source, with a search if the plan asks for one, and store the results."""
        plan = plan._replace(reports_score=True, class_factors=factors)
        run = train(untrained_text_model(given), source, plan)
        # Later batches may bring the terms or the classes that a first one lacks.
        model = run.model if is_first_batch else run.model.validate()
        check_prior_has_room(model)
        if not is_first_batch:  # a source of files shows its classes only once it has been read
            check_weighted_classes(given.get("class_weight"), model.classes)
        trials = run.trials or [Trial({}, np.nan, 0)]
        settings = best_trial(trials).settings | given
        if self.precision is not None:
            settings |= {"precision": self.precision, "precision_class": self.precision_class}
        scores = np.array([trial.score for trial in trials])
        self._clear_earlier_fit()
        self.best_params_, self.best_score_ = settings, best_trial(trials).score
        was_searched = not model.is_default_model and factors is None  # the search ignores class weights
        if not was_searched and self.scoring != "neg_log_loss":  # which the card does not have
            score = run.card.score
            measured = score and (score.macro_f1 if self.scoring == "f1_macro" else score.accuracy)
            self.best_score_ = np.nan if measured is None else measured.value
        self.cv_results_ = {
            "params": [trial.settings for trial in trials],
            "mean_test_score": scores,
            "rank_test_score": 1 + np.searchsorted(np.sort(-scores), -scores),
            "n_scored": np.array([trial.n_scored for trial in trials]),
        }
        best = TextClassifier(**settings, n_jobs=self.n_jobs)
        self.best_estimator_ = best._adopt_first_model(model, run.card, factors)
        return self

    def set_params(self, **params: object) -> Self:
        """Set arguments for the next fit. `refine=False` drops an SVM, and `precision=None` a threshold."""
        super().set_params(**params)
        if "refine" in params and not self.refine and self.__sklearn_is_fitted__():
            self.best_estimator_ = self._copy_best_classifier().set_params(refine=False)
        if "precision" in params and self.precision is None and self.__sklearn_is_fitted__():
            self.best_estimator_ = self._copy_best_classifier().set_params(precision=None)
        return self

    def __getattr__(self, name: str) -> Any:
        """Look up fitted attributes on the best classifier."""
        if name.endswith("_") and not name.startswith("_"):
            return getattr(self._best_classifier(), name)
        return object.__getattribute__(self, name)  # raises the error that led here

    def _current_card(self) -> ModelCard:
        return self._drop_unwanted_threshold(self._best_classifier()._current_card())

    def _adopt_threshold(self, threshold: PrecisionThreshold | None) -> None:
        best = self._copy_best_classifier()
        best._adopt_threshold(threshold)
        self.best_estimator_ = best
        self._match_arguments(threshold, best.classes_)

    def _build_sibling(self, saved: SavedModel) -> TextClassifier:
        return TextClassifier._from_saved_model(saved)

    def _best_classifier(self) -> TextClassifier:
        """Return the best `TextClassifier`, or raise NotFittedError."""
        if not self.__sklearn_is_fitted__():
            super()._fitted_model()  # raises NotFittedError
        return self.best_estimator_

    def _copy_best_classifier(self) -> TextClassifier:
        """Return a classifier to change in place of the best one, which a copy of this object may share."""
        return copy.copy(self._best_classifier())

    def _fitted_model(self) -> FullTextModel:
        """Return the best classifier's fitted model."""
        return self._best_classifier()._require_full_model("tune")

    def _to_saved_model(self) -> SavedModel:
        """Return the contents of the best classifier's model file."""
        return self._best_classifier()._to_saved_model()._replace(card=self._current_card())

    def __sklearn_is_fitted__(self) -> bool:
        return "best_estimator_" in vars(self)


def tune_source(classifier: TextClassifierCV, source: DocumentSource) -> TextClassifierCV:
    """Tune and fit the classifier on a source of labelled documents, and return it."""
    given, plan = classifier._prepare_search()
    check_takes_source(untrained_text_model(given), classifier.class_weight)
    return classifier._tune(source, given, classifier._add_precision(plan))

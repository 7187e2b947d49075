"""Naive Bayes straight from raw text."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from fastnb._base.class_weights import check_class_weight, check_weighted_classes
from fastnb._base.immutable import read_only_view
from fastnb._base.labels import Labels, declared_classes, encode_labels
from fastnb._base.option_rules import check_options
from fastnb._base.threads import check_n_jobs
from fastnb._learning.card_changes import revise_card, warn_if_threshold_fell
from fastnb._learning.pipeline import train
from fastnb._learning.sources import DocumentSource, texts_source, unlabelled_source
from fastnb._learning.teacher.class_descriptions import Descriptions
from fastnb._learning.teacher.encoder import TeacherLike
from fastnb._learning.teacher.planning import add_teacher
from fastnb._learning.text_updates import forget_texts, update_model_and_card
from fastnb._learning.training import Plan
from fastnb._models.capabilities import is_updatable_text
from fastnb._models.compact.model import CompactModel, compact_error_message
from fastnb._models.counts.model import CountModel
from fastnb._models.nbsvm.scoring import ScoreSettings
from fastnb._models.text.budget import budget_in_bytes
from fastnb._models.text_models import FullTextModel, untrained_text_model
from fastnb._scoring.model_card import ModelCard
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._class_weight import Factors, choose_factors, weigh_rows
from fastnb.estimators._count_attributes import WordAttributes
from fastnb.estimators._precision import PrecisionClass
from fastnb.estimators._text_base import DocumentClassifier
from fastnb.estimators._types import RandomStateLike, Texts
from fastnb.estimators._update_lock import with_update_lock
from fastnb.smoothing import Smoother

NO_LABELS = encode_labels([])


@add_constructor
class TextClassifier(
    WordAttributes[FullTextModel | CompactModel], DocumentClassifier[FullTextModel | CompactModel]
):
    """Tokenizes, counts and scores in one native pass.

    Documents may be a list, an iterator, or a column of NumPy, pandas, polars, Arrow, DuckDB or Hugging Face
    datasets. A missing one is empty.
    On a fitted classifier, a change of smoothing, pruning or prior takes effect at once and needs no data.

    The formulas are those of `MultinomialNB` and `BernoulliNB` [1]_ and of `ComplementNB` [2]_, with a
    document's terms as its features. `refine=True` blends Naive Bayes with an SVM [3]_, and with
    `analyzer="mixed"` and `min_length=1` that is the default model, which `TextClassifierCV()` makes.

    Text is normalised to NFKC, and invisible characters such as soft hyphens are removed. A word is a run of
    letters, digits, underscores and their combining marks. Scripts without spaces give overlapping pairs of
    characters. Pruning ignores sample weights, and breaks ties in favour of the term that sorts first.

    Parameters
    ----------
    model : {"multinomial", "complement", "bernoulli"}, default="multinomial"
        The complement model uses no prior. The Bernoulli model always has binary weighting.
    smoothing : smoother from `fastnb.smoothing`, or its name such as "m-estimate:5", default=None
        None is `Laplace(1.0)`.
    weighting : {"count", "binary", "tfidf"}, default="count"
        Whether a term counts each time it occurs in a document, once, or by damped frequency and rarity.
    analyzer : {"word", "char", "char_wb", "mixed"}, default="word"
        Make n-grams of words, of characters, or of characters inside words. "mixed" makes words, word pairs,
        the first five characters of words, and 4-grams of a document's first 150 characters.
    ngram_range : (int, int), default=(1, 1)
        The shortest and longest n-grams.
    lowercase : bool, default=True
        Whether to fold case.
    min_length : int, default=2
        The fewest characters in a word.
    stop_words : "english" or list of str, default=None
        Words to drop, before stemming and n-grams.
    stemmer : str or callable, default=None
        A Snowball language such as "english" (needs the `stem` extra), or a function of one word.
    tokenizer : callable, default=None
        Splits the normalised text into words, in place of the built-in rule and `min_length`.
    symbols : bool, default=False
        Whether each emoji or other symbol is a word too. A joined sequence, such as a flag, stays whole.
    min_count, min_df : int, default=1
        Keep only terms that occur this often, and in this many documents. For the default model, a term's
        frequency is its number of documents, here and in the next two.
    drop_top : int, default=0
        Drop this many of the most frequent terms.
    max_features : int, default=None
        Of the terms that remain, keep only this many of the most frequent.
    fit_prior : bool, default=True
        Whether to learn the class priors. If false, they are equal.
    class_prior : array of shape (n_classes,), default=None
        Fixed class priors, in the order of `classes_`.
    class_weight : dict or "balanced", default=None
        How much each class counts: {label: factor}, or the inverse of its share. Plain Naive Bayes multiplies
        the sample weights by it, and keeps the fit's factors for `partial_fit` and `forget`. The default
        model multiplies its prior by it, so a change takes effect at once and "balanced" follows updates.
    precision : float, default=None
        The share of the answers of `decide` that must be right, such as 0.95. The fit stores the threshold
        that reaches it with 90% confidence on held-out data, or raises ValueError and says what is within
        reach. `predict` and `score` ignore it. Setting None drops a threshold at once.
    precision_class : label or list of labels, default=None
        The class that `precision` is for. Several count as one. None is every answer.
    entropy_power : float, default=0.0
        Above 0, a term counts for less the more evenly the classes use it. 0.5 and 1 are usual.
    calibrate : bool, default=False
        Whether to fit a temperature that makes the probabilities trustworthy. It changes no label.
    refine : bool, default=False
        Whether to blend Naive Bayes with a linear SVM, and calibrate the result. If `model`, `smoothing`,
        `weighting`, `rule` or `entropy_power` is set too, the SVM corrects that textbook model, which then
        cannot learn more, forget, merge or change its settings. Setting False on a fitted classifier drops
        the SVM and keeps the counts.
    blend : float, default=0.5
        The weight of Naive Bayes beside the SVM. Only the default model uses it, and only at a fit.
    size_penalty : float, default=0.15
        Times the log of a class's number of documents, it is taken off that class's score, which helps small
        classes. Only the default model uses it, and only at a fit.
    rule : {"mean", "ml", "map", "bayes", "gibbs"}, default="mean"
        Predict from the posterior mean, the unsmoothed counts, the posterior mode, the whole posterior, or
        one draw from it.
    random_state : int, default=None
        Fixes the draw of rule="gibbs", and the sample for calibration and refinement.
    max_memory : int or str, default=None
        A budget for counting, in bytes or such as "2GB". Past it, the rarest terms are dropped.
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The default model has neither these nor `coef_` and `intercept_`: use `explain` and `top_features`.
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        `X @ coef_.T + intercept_` is the classes' scores less their mean, or for two classes the log-odds.
        X is a document's term values under `weighting`, in the columns of `vocabulary_`: counts; ones; or for
        tf-idf, log(1 + count) scaled to unit length and then multiplied by idf. The entropy scales are part
        of `coef_`, and calibration is not. A refined model's X is always tf-idf.
        idf is 1 + log((1 + documents) / (1 + documents with the term)).
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    vocabulary_ : dict
        The column of each of the n_features terms that remain after pruning.
    class_weight_ : dict
        The factors that plain Naive Bayes has weighted its counts by, if `class_weight` is given.
    max_undercount_ : int
        The most occurrences that any term has lost to `max_memory`.

    References
    ----------
    .. [1] McCallum and Nigam (1998), "A comparison of event models for Naive Bayes text classification".
    .. [2] Rennie, Shih, Teevan and Karger (2003), "Tackling the poor assumptions of Naive Bayes text
       classifiers".
    .. [3] Wang and Manning (2012), "Baselines and bigrams: simple, good sentiment and topic classification".

    Examples
    --------
    >>> from fastnb import TextClassifier
    >>> model = TextClassifier().fit(["a good film", "a dull film"], ["pos", "neg"])
    >>> model.predict(["Good acting"]).tolist()
    ['pos']
    >>> model.vocabulary_
    {'dull': 0, 'film': 1, 'good': 2}
    """

    _changed = False  # whether an argument has been set since the model was made
    _reseeded = False  # and whether that was a new `random_state`

    model: str = "multinomial"
    smoothing: Smoother | str | None = None
    weighting: str = "count"
    analyzer: str = "word"
    ngram_range: tuple[int, int] = (1, 1)
    lowercase: bool = True
    min_length: int = 2
    stop_words: str | Collection[str] | None = None
    stemmer: str | Callable[[str], str] | None = None
    tokenizer: Callable[[str], Iterable[str]] | None = None
    min_count: int = 1
    min_df: int = 1
    drop_top: int = 0
    max_features: int | None = None
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    entropy_power: float = 0.0
    calibrate: bool = False
    rule: str = "mean"
    random_state: RandomStateLike = None
    max_memory: int | str | None = None
    n_jobs: int | None = None
    symbols: bool = False
    refine: bool = False
    blend: float = ScoreSettings.blend
    size_penalty: float = ScoreSettings.size_penalty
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
        labels, start = encode_labels(y), self._build_untrained_model()
        plan = add_guessing(self._plan_training(), labels, unlabelled, teacher, descriptions)
        factors, weights = weigh_first_texts(start, self.class_weight, labels, sample_weight, plan)
        plan = plan._replace(class_factors=factors)
        run = train(start, texts_source(X, labels, weights, self.max_memory is not None), plan)
        return self._adopt_first_model(run.model.validate(), run.card, factors)

    @with_update_lock
    def partial_fit(
        self, X: Texts, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add documents to what has been learnt. New words and classes are welcome.

        If `classes` is given, each of them becomes a class, and any other label in y is refused. Plain
        Naive Bayes ends up as one fit would leave it. The default model's SVM only comes close to that.

        The default model learns a few documents without reading all its weights. So does multinomial or
        complement Naive Bayes with Laplace smoothing, count or binary weighting, no pruning, whole sample
        weights and at most 32 documents in a call. It holds the text of such updates in memory for a while,
        but never in a file or a pickle. Other models compute every weight again at the next prediction.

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
        labels = encode_batch_labels(y, classes)
        if not self.__sklearn_is_fitted__():
            return self._learn_first_batch(X, labels, sample_weight)
        model = self._require_full_model("add documents to")
        if self.class_weight is not None:  # these tests keep calls out of a step of online learning
            sample_weight = self._weigh_rows(model, labels, sample_weight)
        before = self._card if self._card.threshold is None else self._current_card()
        plan = Plan(self.n_jobs, budget_in_bytes(self.max_memory), card=before)
        model, card = update_model_and_card(model, X, labels, sample_weight, plan)
        check_prior_has_room(model)
        if card.threshold is not None:
            warn_if_threshold_fell(before, card)
        return self._adopt_model(model, card)

    @with_update_lock
    def forget(self, X: Texts, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Take these documents out, as if they had never been seen. Forgetting all of them undoes the fit.

        The default model takes out their counts, but its SVM keeps a trace of them in terms that remain.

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
        model = self._require_full_model("take documents out of")
        labels = encode_labels(y)
        remaining = forget_texts(
            model, X, labels, self._weigh_rows(model, labels, sample_weight), self.n_jobs
        )
        return self._adopt_remainder(model, remaining)

    def analyze(self, text: str) -> list[str]:
        """The terms of one document, before pruning. Needs no fit.

        Parameters
        ----------
        text : str

        Returns
        -------
        list of str
        """
        analysis = self._build_untrained_model().analysis
        if self.__sklearn_is_fitted__():  # a stored model reads text as its own release did
            analysis = replace(analysis, folds_dotted_i=self._model.analysis.folds_dotted_i)
        return analysis.terms(text)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The terms that remain after pruning, in code-point order.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of shape (n_features,)
        """
        return np.array(self._fitted_model().terms.to_list(), dtype=object)

    @property
    def class_log_prior_(self) -> np.ndarray:
        """log P(class)."""
        return read_only_view(self._require_full_model("read the counts of", AttributeError).log_prior)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each term's column in `feature_count_` and `feature_log_prob_`."""
        return self._fitted_model().term_ids

    @property
    def max_undercount_(self) -> int:
        """The most occurrences that any term has lost to `max_memory`. 0 means that the counts are exact."""
        return self._require_full_model("read the counts of", AttributeError).max_undercount

    def set_params(self, **params: object) -> Self:
        """Set arguments, as in scikit-learn. A compact model can change only `n_jobs` and `precision`."""
        for name, value in params.items() if self._is_compact() else ():
            if not self._is_allowed_on_compact(name, value):  # before any of them is set
                raise ValueError(compact_error_message(f"change {name} of"))
        self.__dict__["_changed"] = True  # smoothing__alpha and the like do not pass through __setattr__
        return super().set_params(**params)

    def __setattr__(self, name: str, value: object) -> None:
        """Set an attribute, and note that a fitted model must be re-estimated before its next use."""
        if self._is_compact() and not self._is_allowed_on_compact(name, value):
            raise ValueError(compact_error_message(f"change {name} of"))
        if name == "random_state" and "_model" in vars(self) and value is not self.random_state:
            self.__dict__["_reseeded"] = True
        super().__setattr__(name, value)
        if "_model" in vars(self):
            self.__dict__["_changed"] = True

    def _build_untrained_model(self) -> FullTextModel:
        """Check this estimator's arguments, and return an untrained model with them."""
        check_n_jobs(self.n_jobs)
        budget_in_bytes(self.max_memory)
        check_class_weight(self.class_weight)
        return untrained_text_model(vars(self))

    def _plan_training(self) -> Plan:
        """Return the plan that this estimator's threads and memory budget give."""
        return self._add_precision(Plan(self.n_jobs, budget_in_bytes(self.max_memory)))

    def _learn_first_batch(self, texts: Texts, labels: Labels, sample_weight: ArrayLike | None) -> Self:
        """Make a model of these documents, which may lack terms or classes that later batches bring."""
        start, plan = self._build_untrained_model(), self._plan_training()
        factors, weights = weigh_first_texts(
            start, self.class_weight, labels, sample_weight, plan, is_batch=True
        )
        if plan.precision is None:
            model, card = update_model_and_card(start, texts, labels, weights, plan)
        else:  # only training in full chooses a threshold
            start.check_can_learn_in_batches()
            run = train(start, texts_source(texts, labels, weights, plan.budget is not None), plan)
            model, card = run.model, run.card
        check_prior_has_room(model)
        return self._adopt_first_model(model, card, factors)

    def _weigh_rows(
        self, model: FullTextModel, labels: Labels, sample_weight: ArrayLike | None
    ) -> ArrayLike | None:
        """Return the weights with which the fitted model learns or forgets these documents."""
        if model.is_default_model:
            return sample_weight
        return weigh_rows(self.class_weight, vars(self).get("class_weight_"), labels, sample_weight)

    def _adopt_first_model(self, model: FullTextModel, card: ModelCard, factors: Factors) -> Self:
        """Make this the fitted model, in place of all that an earlier fit left."""
        self._clear_earlier_fit()
        self.__dict__.update({} if factors is None else {"class_weight_": factors})
        return self._adopt_model(model, card)

    def _adopt_model(self, model: FullTextModel, card: ModelCard) -> Self:
        """Make this the fitted model, up to date with the estimator's arguments."""
        self.__dict__.update(_model=model, _card=card, _changed=False, _reseeded=False)
        return self

    def _count_model(self) -> CountModel:
        """Return the model of the term counts, or raise AttributeError if the model is compact."""
        return self._require_full_model("read the counts of", AttributeError).count_model

    def _count_features(self) -> int:
        """Return the number of terms in the fitted vocabulary."""
        return len(self._fitted_model().terms)

    def _is_compact(self) -> bool:
        """Tell whether the fitted model is a compact one, which can only predict."""
        return "_model" in vars(self) and self._model.is_compact

    def _is_allowed_on_compact(self, name: str, value: object) -> bool:
        """Tell whether setting this attribute to this value leaves a compact model's settings unchanged."""
        settings = self.get_params()
        is_free = name in ("n_jobs", "precision", "precision_class") or name not in settings
        return is_free or np.array_equal(cast(ArrayLike, value), settings[name])

    def _require_full_model(self, action: str, error: type[Exception] = ValueError) -> FullTextModel:
        """Return the fitted model, or raise `error` if it is compact and so has no counts for `action`."""
        model = self._fitted_model()
        if not is_updatable_text(model):
            raise error(compact_error_message(action))
        return model

    def _fitted_model(self) -> FullTextModel | CompactModel:
        """Return the fitted model, re-estimated first if an argument has changed since it was made."""
        model = super()._fitted_model()
        if self._changed and is_updatable_text(model):
            self._build_untrained_model()  # a bad argument is not a lack of fit
            # None or a generator would give another seed each time.
            keeps_seed = not (self._reseeded or isinstance(self.random_state, Integral))
            seed = {"random_state": model.estimation.random_state} if keeps_seed else {}
            try:
                self._weigh_rows(model, NO_LABELS, None)  # refuses other class weights
                updated = model.with_settings(vars(self) | seed)
            except ValueError as error:
                raise NotFittedError(*error.args) from None
            if self._model is model:  # or else another thread has trained meanwhile
                card = self._current_card()
                if updated.options() != model.options():
                    card = revise_card(card, "settings", model, updated)
                warn_if_threshold_fell(self._card, card)
                self._adopt_model(updated, card)
        return self._model


def encode_batch_labels(y: ArrayLike, classes: ArrayLike | None) -> Labels:
    """Return the labels of a call of `partial_fit`, numbered by `classes` if those are given."""
    labels = encode_labels(y)
    return labels if classes is None else labels.renumber_classes(declared_classes(classes))


def check_prior_has_room(model: FullTextModel) -> None:
    """Refuse a model that has more classes than its fixed prior. A later batch may bring the rest."""
    prior = model.estimation.class_prior
    if prior is not None and len(model.classes) > np.size(prior):
        raise ValueError(
            f"Number of priors must match number of classes: these labels make {len(model.classes)}."
        )


def add_guessing(
    plan: Plan, labels: Labels, unlabelled: Texts | None, teacher: object, descriptions: object
) -> Plan:
    """Return the plan with a fit's unlabelled documents, and with its teacher loaded."""
    check_options({"unlabelled": unlabelled, "teacher": teacher})
    plan = plan._replace(unlabelled=unlabelled_source(unlabelled))
    if teacher is None and descriptions is None:
        return plan
    return add_teacher(plan, teacher, descriptions, set(labels.classes.tolist()) or None)


def weigh_first_texts(
    start: FullTextModel,
    class_weight: object,
    labels: Labels,
    sample_weight: ArrayLike | None,
    plan: Plan,
    is_batch: bool = False,
) -> tuple[Factors, ArrayLike | None]:
    """Return the classes' factors, which the default model lacks, and the sample weights of a first fit."""
    checked = check_class_weight(class_weight)
    if isinstance(checked, dict) and not is_batch:
        classes = dict.fromkeys([*labels.classes.tolist(), *plan.descriptions])
        check_weighted_classes(checked, np.array([*classes], object))
    if start.is_default_model:
        return None, sample_weight
    factors: Factors = checked if isinstance(checked, dict) else None
    if checked == "balanced" and plan.descriptions and not labels.n_rows:
        factors = dict.fromkeys(plan.descriptions, 1.0)  # each class has one document, its description
    elif checked == "balanced":
        factors = choose_factors(checked, labels, sample_weight, is_batch)
    return factors, weigh_rows(class_weight, factors, labels, sample_weight)


def check_takes_source(start: FullTextModel, class_weight: object) -> None:
    """Refuse class weights that would have to be sample weights, which a source of files does not have."""
    if class_weight is not None and not start.is_default_model:
        raise ValueError("Plain Naive Bayes takes `class_weight` only in fit. Use `class_prior` instead.")


def fit_source(classifier: TextClassifier, source: DocumentSource) -> TextClassifier:
    """Fit the classifier on a source of labelled documents, and return it."""
    start = classifier._build_untrained_model()
    check_takes_source(start, classifier.class_weight)
    run = train(start, source, classifier._plan_training())
    check_weighted_classes(check_class_weight(classifier.class_weight), run.model.classes)
    return classifier._adopt_first_model(run.model.validate(), run.card, None)

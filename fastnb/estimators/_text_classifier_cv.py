"""A text classifier that chooses its own settings."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fastnb._base.checks import check_flag
from fastnb._base.labels import encode_labels
from fastnb._base.threads import check_n_jobs
from fastnb._learning.pipeline import train
from fastnb._learning.sources import DocumentSource, texts_source, unlabelled_source
from fastnb._learning.training import Plan, Trial, best_trial
from fastnb._learning.tuning import check_search
from fastnb._models.rules import as_seed
from fastnb._models.text.model import TextModel
from fastnb._models.text_models import asks_for_default_model, untrained_text_model, with_default_terms
from fastnb._store.model_file import SavedModel
from fastnb.estimators._arguments import add_constructor
from fastnb.estimators._base import Classifier
from fastnb.estimators._text_classifier import TextClassifier
from fastnb.estimators._types import RandomStateLike, Texts

DELEGATED = ("analyze", "explain", "known_share", "predict_top_k", "top_features", "get_feature_names_out")


@add_constructor
class TextClassifierCV(Classifier[TextModel]):
    """Chooses a `TextClassifier`'s settings by leave-one-out, and trains it on all the documents.

    It predicts, explains, merges and saves as that classifier, and has its fitted attributes.

    Parameters
    ----------
    scoring : {"accuracy", "f1_macro", "neg_log_loss"}, default="accuracy"
        What the search maximises, with each document scored by the counts of all the others.
    fixed : dict, default=None
        Arguments of `TextClassifier` to use as given, such as {"stop_words": "english"}.
    calibrate : bool, default=True
        Whether to calibrate the chosen classifier's probabilities.
    refine : bool, default=False
        Whether to refine it, as `TextClassifier` does. The search then prefers word pairs to single words.
    random_state : int, default=None
        Chooses the sample of a large corpus. None is the same as 0.
    n_jobs : int, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    best_estimator_ : TextClassifier
    best_params_ : dict
        The arguments that make it again.
    best_score_ : float
        Its leave-one-out score.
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

    scoring: str = "accuracy"
    fixed: Mapping[str, object] | None = None
    calibrate: bool = True
    random_state: RandomStateLike = None
    n_jobs: int | None = None
    refine: bool = True

    def fit(
        self,
        X: Texts,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        unlabelled: Texts | None = None,
    ) -> Self:
        """Tune and train. Training uses the weights; the search only leaves out documents of no weight.

        Parameters
        ----------
        X : iterable of n_samples str
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), default=None
        unlabelled : iterable of str, default=None
            More documents, to learn from under guessed labels. If held-out labels say that they hurt, they
            are left out, with a warning.

        Returns
        -------
        self
        """
        return self._tune(texts_source(X, encode_labels(y), sample_weight), unlabelled)

    def _tune(self, source: DocumentSource, unlabelled: Texts | None = None) -> Self:
        """Search for the best settings, train with them on the source, and store the results."""
        if not (self.fixed is None or isinstance(self.fixed, Mapping)):
            raise ValueError(
                f"fixed must be None or a dict of TextClassifier's arguments, not {self.fixed!r}."
            )
        check_n_jobs(self.n_jobs)
        check_search(self.scoring, self.fixed or {})
        given: dict[str, Any] = {"calibrate": self.calibrate, "random_state": as_seed(self.random_state)}
        given |= {"refine": True} if check_flag("refine", self.refine) else {}
        plan = Plan(
            self.n_jobs,
            scoring=self.scoring,
            fixed=self.fixed or {},
            unlabelled=unlabelled_source(unlabelled),
        )
        if self.refine and asks_for_default_model(self.fixed or {}):
            given = with_default_terms(given | dict(self.fixed or {}))
        run = train(
            untrained_text_model(given)
            if "analyzer" in given or "ngram_range" in given
            else TextModel.untrained(given),
            source,
            plan,
        )
        run.trials = run.trials or [Trial({}, np.nan, 0)]
        trials, settings = run.trials, best_trial(run.trials).settings | given
        best = TextClassifier(**settings, n_jobs=self.n_jobs)._adopt_model(run.model.validate())
        scores = np.array([trial.score for trial in trials])
        self.best_estimator_, self.best_params_, self.best_score_ = best, settings, best_trial(trials).score
        self.cv_results_ = {
            "params": [trial.settings for trial in trials],
            "mean_test_score": scores,
            "rank_test_score": 1 + np.searchsorted(np.sort(-scores), -scores),
            "n_scored": np.array([trial.n_scored for trial in trials]),
        }
        return self

    def merge(self, other: "TextClassifier | TextClassifierCV") -> TextClassifier:
        """A `TextClassifier` with the counts of both. Their tokenization and weighting must agree.

        Parameters
        ----------
        other : fitted TextClassifier or TextClassifierCV

        Returns
        -------
        TextClassifier
        """
        return self._best_classifier().merge(other)

    def set_params(self, **params: object) -> Self:
        """Arguments take effect at the next fit, but `refine=False` drops a correction at once."""
        super().set_params(**params)
        if "refine" in params and not self.refine and self.__sklearn_is_fitted__():
            self.best_estimator_.set_params(refine=False)
        return self

    def __getattr__(self, name: str) -> Any:
        """Look up fitted attributes and text methods on the best classifier."""
        if name in DELEGATED or (name.endswith("_") and not name.startswith("_")):
            return getattr(self._best_classifier(), name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(DELEGATED if self.__sklearn_is_fitted__() else ())]

    def _best_classifier(self) -> TextClassifier:
        """Return the best `TextClassifier`, or raise NotFittedError."""
        if not self.__sklearn_is_fitted__():
            super()._fitted_model()  # raises NotFittedError
        return self.best_estimator_

    def _fitted_model(self) -> TextModel:
        """Return the best classifier's fitted model."""
        return self._best_classifier()._require_full_model("tune")

    def _to_saved_model(self) -> SavedModel:
        """Return the contents of the best classifier's model file."""
        return self._best_classifier()._to_saved_model()

    def __sklearn_is_fitted__(self) -> bool:
        return "best_estimator_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        return TextClassifier().__sklearn_tags__()


def tune_source(classifier: TextClassifierCV, source: DocumentSource) -> TextClassifierCV:
    """Tune and fit the classifier on a source of labelled documents, and return it."""
    return classifier._tune(source)

"""A classifier of tables that chooses its own settings."""

from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from fastnb._base.class_weights import check_class_weight
from fastnb._base.labels import check_some_weight
from fastnb._learning.pipeline import train
from fastnb._learning.tables.sample import TableSource
from fastnb._learning.training import Plan
from fastnb._models.rules import as_seed
from fastnb._store.model_file import SavedModel
from fastnb.estimators._class_weight import choose_factors
from fastnb.estimators._mixed import MixedNB
from fastnb.estimators._precision import PrecisionClass, held_out_accuracy
from fastnb.estimators._table_classifier import ColumnKinds, TableClassifier
from fastnb.estimators._types import RandomStateLike, TableLike
from fastnb.estimators._update_lock import with_update_lock
from fastnb.smoothing import Smoother


class MixedNBCV(TableClassifier):
    """A `MixedNB` whose kinds, settings and column weights are chosen on held-out rows, and calibrated.

    It chooses each column's kind and ignores identifiers, tunes each text column as `TextClassifierCV`
    does, and bins the numeric columns that are far from normal. Then, after Zaidi, Cerquides, Carman and
    Webb (2013), it fits the weights in::

        score(c) = log P(c) + sum of weight[j] * log P(x[j] | c) over the columns j that count

    It saves and merges as a `MixedNB` that has all these.

    The choices are made on a sample of at most 50,000 rows, and then every row is counted. Copies of a text
    are held out together. Before its weight, a column counts at most 30 nats against a class, so that one
    outlier cannot decide alone. With fewer than 20 rows, only the kinds are chosen.

    Parameters
    ----------
    columns : dict, optional
        The kinds to use as given, as in `MixedNB`. A "text" column is tuned, and a `TextClassifier` is not.
    smoothing : smoother from `fastnb.smoothing`, or its name such as "m-estimate:5", optional
        For categorical and binned columns. None is `Laplace(1.0)`.
    fit_prior : bool, default=True
        Whether the prior follows the classes' frequencies, or is uniform.
    class_prior : array-like of shape (n_classes,), optional
        A fixed prior, in the order of `classes_`.
    class_weight : dict or "balanced", optional
        How much each class counts: {label: factor}, or the inverse of its share. It multiplies the sample
        weights, and the first fit's factors are kept as `class_weight_` for `partial_fit`.
    precision : float, optional
        The share of the answers of `decide` that must be right, such as 0.95. The fit stores the threshold
        that reaches it with 90% confidence on held-out data, or raises ValueError and says what is within
        reach. `predict` and `score` ignore it. Setting None drops a threshold at once.
    precision_class : label or list of labels, optional
        The class that `precision` is for. Several count as one. None is every answer.
    random_state : int, optional
        Chooses the sample and its folds. None is the same as 0.
    n_jobs : int, optional
        The number of threads. None is every usable core.

    Attributes
    ----------
    classes_, class_count_ : ndarray of shape (n_classes,)
        The sorted labels, and the weighted number of rows of each.
    columns_, column_weights_ : dict
        The kind and the weight of each column.
    best_estimator_ : MixedNB
        The same model. Its `columns` has the text columns' settings.
    best_score_ : float
        The accuracy on held-out rows at the fit. It is NaN if none could be held out.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of the columns, if all are strings.

    Examples
    --------
    >>> from fastnb import MixedNBCV
    >>> X = {"id": range(40), "price": [f"{n * n}.5" for n in range(40)], "plan": ["free", "team"] * 20}
    >>> model = MixedNBCV().fit(X, ["left", "stayed"] * 20)
    >>> model.columns_["id"], model.predict({"price": ["9.5"], "plan": ["team"]}).tolist()
    ('ignored', ['stayed'])
    """

    def __init__(
        self,
        columns: ColumnKinds | None = None,
        *,
        smoothing: Smoother | str | None = None,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        precision: float | None = None,
        precision_class: PrecisionClass = None,
    ) -> None:
        self.columns = columns
        self.smoothing = smoothing
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.precision = precision
        self.precision_class = precision_class

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the settings, and learn from the rows of X.

        Parameters
        ----------
        X : table or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        self
        """
        return self._tune(X, y, sample_weight)

    @with_update_lock
    def partial_fit(
        self,
        X: TableLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows, as `MixedNB.partial_fit` does. Only a first call chooses the settings.

        Parameters
        ----------
        X : table or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        classes : array-like of shape (n_classes,), optional
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self._tune(X, y, sample_weight, classes, is_batch=True)
        updated = self.best_estimator_.partial_fit(X, y, classes, sample_weight)
        self.__dict__.update(_model=updated._model, _card=updated._card)
        return self

    def _tune(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        classes: ArrayLike | None = None,
        is_batch: bool = False,
    ) -> Self:
        """Replace the model with one whose settings are chosen on these rows."""
        plan = self._add_precision(Plan(self.n_jobs, scoring="neg_log_loss", reports_score=True))
        batch = self._build_batch(self._read(X), y, sample_weight, classes)
        factors = choose_factors(self.class_weight, batch.labels, batch.weights, is_batch)
        batch = self._weigh_batch(batch, factors)
        check_some_weight(batch.labels.class_count(batch.weights))
        start = self._settings(batch.frame).untrained_model()
        run = train(start, TableSource(lambda columns: [batch], as_seed(self.random_state)), plan)
        self._adopt_first_model(run.model, run.card, factors)
        return self

    @property
    def best_score_(self) -> float:
        """The accuracy on held-out rows, or NaN if none were held out."""
        self._fitted_model()
        return held_out_accuracy(self._card)

    @property
    def best_estimator_(self) -> MixedNB:
        """A new `MixedNB` with this model."""
        return MixedNB._from_saved_model(self._to_saved_model())

    def _build_sibling(self, saved: SavedModel) -> MixedNB:
        return MixedNB._from_saved_model(saved)

    def _to_saved_model(self) -> SavedModel:
        """Return the contents of a model file that opens as a `MixedNB` with the chosen settings."""
        model = self._fitted_model()
        own = {"n_jobs": self.n_jobs, "class_weight": check_class_weight(self.class_weight)}
        attributes = {name: value for name, value in vars(self).items() if name == "class_weight_"}
        return SavedModel("MixedNB", model.options() | own, attributes, model, card=self._current_card())

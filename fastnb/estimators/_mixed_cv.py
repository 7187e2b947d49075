"""A classifier of tables that chooses its own settings."""

from typing import Self

from numpy.typing import ArrayLike

from fastnb._base.labels import check_some_weight
from fastnb._learning.pipeline import train
from fastnb._learning.tables.sample import TableSource
from fastnb._learning.training import Plan
from fastnb._models.rules import as_seed
from fastnb._store.model_file import SavedModel
from fastnb.estimators._mixed import MixedNB
from fastnb.estimators._table_classifier import ColumnKinds, TableClassifier
from fastnb.estimators._types import RandomStateLike, TableLike
from fastnb.smoothing import Smoother


class MixedNBCV(TableClassifier):
    """A `MixedNB` whose kinds, settings and column weights are chosen on held-out rows, and calibrated.

    It chooses each column's kind and ignores identifiers, tunes each text column as `TextClassifierCV`
    does, and bins the numeric columns that are far from normal. Then, after Zaidi, Cerquides, Carman and
    Webb (2013), it fits the weights in::

        score(c) = log P(c) + sum of weight[j] * log P(x[j] | c) over the columns j that count

    It saves and merges as a `MixedNB` that has all these.

    Parameters
    ----------
    columns : dict, optional
        The kinds to use as given, as in `MixedNB`. A "text" column is tuned, and a `TextClassifier` is not.
    smoothing : a smoother from `fastnb.smoothing`, optional
        For categorical and binned columns. None is `Laplace(1.0)`.
    fit_prior : bool, default=True
        Whether the prior follows the classes' frequencies, or is uniform.
    class_prior : array-like of shape (n_classes,), optional
        A fixed prior, in the order of `classes_`.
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
        The same model, which can go on with `partial_fit`. Its `columns` has the text columns' settings.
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
    ) -> None:
        self.columns = columns
        self.smoothing = smoothing
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.random_state = random_state
        self.n_jobs = n_jobs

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
        batch = self._build_batch(self._read(X), y, sample_weight)
        check_some_weight(batch.labels.class_count(batch.weights))
        start = self._settings(batch.frame).untrained_model()
        source = TableSource(lambda columns: [batch], as_seed(self.random_state))
        self._model = train(start, source, Plan(self.n_jobs, scoring="neg_log_loss")).model
        return self

    @property
    def best_estimator_(self) -> MixedNB:
        """A new `MixedNB` with this model."""
        return MixedNB._from_saved_model(self._to_saved_model())

    def merge(self, other: "MixedNB | MixedNBCV") -> MixedNB:
        """A `MixedNB` with the counts of both and this one's weights. Kinds, settings and bins must agree.

        Parameters
        ----------
        other : fitted MixedNB or MixedNBCV

        Returns
        -------
        MixedNB
        """
        return self.best_estimator_.merge(other)

    def _to_saved_model(self) -> SavedModel:
        """Return the contents of a model file that opens as a `MixedNB` with the chosen settings."""
        model = self._fitted_model()
        return SavedModel("MixedNB", model.options() | {"n_jobs": self.n_jobs}, {}, model)

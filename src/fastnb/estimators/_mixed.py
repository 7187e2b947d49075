"""Naive Bayes for tables with columns of different types and missing values."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self, TypeVar

from numpy.typing import ArrayLike

from fastnb._learning.card_changes import revise_card
from fastnb._learning.pipeline import train
from fastnb._learning.tables import declared_column, set_classes, survey_strings
from fastnb._learning.tables.sample import TableSource
from fastnb._learning.training import Plan
from fastnb._models.mixed.model import MixedModel
from fastnb._models.mixed.names import Name, require_columns
from fastnb._models.mixed.statistics import MixedColumn
from fastnb._models.mixed.text_settings import TextSettings
from fastnb._store.model_file import SavedModel
from fastnb.estimators._class_weight import choose_factors
from fastnb.estimators._precision import PrecisionClass
from fastnb.estimators._table_classifier import ColumnKinds, TableClassifier
from fastnb.estimators._text_classifier import TextClassifier
from fastnb.estimators._types import TableLike
from fastnb.estimators._update_lock import with_update_lock
from fastnb.smoothing import Smoother

Kind = TypeVar("Kind")


class MixedNB(TableClassifier):
    """Naive Bayes for a data frame, a DuckDB relation or a dataset as it is, a dict of columns or an array.

    Numbers and dates are Gaussian, also where they are written as strings. Prose is text. Other strings,
    categories and booleans are categorical. A missing value or an unseen category drops out of its row's
    product::

        P(c | x) is proportional to P(c) * product of P(x[j] | c) over the columns j that count

    A class that had no value in a column gets the average likelihood of the classes that did.

    Columns are matched by name, so that `Signup Date` matches `signup_date`, and those of an array by
    position. A column keeps the kind that it had with its first value, and the bins of its first batch. A
    date outside those of training counts as the nearest of them. Each Gaussian column has a variance floor,
    so that a class whose values are all equal does not decide alone.

    Parameters
    ----------
    columns : dict, optional
        Overrides the kind of some columns: "gaussian", "categorical", "poisson", "binned", "text", "date"
        or "ignored". "date-dmy" and "date-mdy" also say whether the day or the month comes first.
        A `TextClassifier` makes a text column with its settings.
        The keys are names, or positions for an array.
    smoothing : smoother from `fastnb.smoothing`, or its name such as "m-estimate:5", optional
        For categorical and text columns. None is `Laplace(1.0)`.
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
    n_jobs : int, optional
        The number of threads. None is every usable core.

    Attributes
    ----------
    classes_, class_count_ : ndarray of shape (n_classes,)
        The sorted labels, and the weighted number of rows of each.
    columns_ : dict
        The kind of each column.
    column_weights_ : dict
        The weight of each column, which only `MixedNBCV` fits.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of the columns, if all are strings.

    Examples
    --------
    >>> from fastnb import MixedNB
    >>> X = {"age": [23, 31, 58, 64], "plan": ["free", "free", "team", None]}
    >>> model = MixedNB().fit(X, ["left", "left", "stayed", "stayed"])
    >>> model.predict({"age": [60, None], "plan": ["team", "free"]}).tolist()
    ['stayed', 'left']
    """

    def __init__(
        self,
        columns: ColumnKinds | None = None,
        *,
        smoothing: Smoother | str | None = None,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        n_jobs: int | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        precision: float | None = None,
        precision_class: PrecisionClass = None,
    ) -> None:
        self.columns = columns
        self.smoothing = smoothing
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.precision = precision
        self.precision_class = precision_class

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the rows of X, and forget anything learnt before.

        Parameters
        ----------
        X : table or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        self
        """
        return self._train(X, y, sample_weight, classes=None, previous=None)

    @with_update_lock
    def partial_fit(
        self,
        X: TableLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows to what has been learnt. New categories, words and classes are welcome.

        Parameters
        ----------
        X : table or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        classes : array-like of shape (n_classes,), optional
            Each of them becomes a class, and any other label in y is refused.
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        self
        """
        return self._train(X, y, sample_weight, classes, vars(self).get("_model"), is_batch=True)

    def _train(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        classes: ArrayLike | None,
        previous: MixedModel | None,
        is_batch: bool = False,
    ) -> Self:
        """Learn from the rows of X, add the `previous` model if there is one, and store the result."""
        frame = self._read(X) if previous is None else previous.align_columns(self._read(X))
        batch, settings = self._build_batch(frame, y, sample_weight, classes), self._settings(frame)
        if previous is None:
            factors = choose_factors(self.class_weight, batch.labels, batch.weights, is_batch)
        else:
            factors = vars(self).get("class_weight_")
        batch = self._weigh_batch(batch, factors)
        known = {} if previous is None else {column.name: column for column in previous.columns}
        require_columns(
            frame.columns, known or frame.columns, "X has columns that the model was not trained on"
        )
        columns = [
            _choose_column(name, settings.declared.get(name), known.get(name))
            for name in known or frame.columns
        ]
        columns, frame = survey_strings(columns, frame)
        start, batch = set_classes(settings.untrained_model(columns), *batch[1:]), batch._replace(frame=frame)
        if previous is None:
            run = train(start, TableSource(lambda columns: [batch]), self._add_precision(Plan(self.n_jobs)))
            self._adopt_first_model(run.model, run.card, factors)
        else:  # the batch's model comes first, so that arguments which have changed take effect
            model = replace(start.fit_batch(batch, self.n_jobs), temperature=previous.temperature)
            model = model.add_statistics(previous).validate()
            card = revise_card(self._current_card(), "update", previous, model, n_rows=batch.count_rows())
            self._adopt_revision(model, card)
        return self

    def _to_saved_model(self) -> SavedModel:
        """Return what a model file holds, with each column's `TextClassifier` replaced by its arguments."""
        saved = super()._to_saved_model()
        columns = _convert_column_kinds(
            self.columns, TextClassifier, lambda text: text.get_params(deep=False)
        )
        return saved._replace(arguments=saved.arguments | {"columns": columns})

    @classmethod
    def _from_saved_model(cls, saved: SavedModel) -> Self:
        """Build a fitted estimator from a model file's contents, rebuilding its text columns' classifiers."""
        columns = _convert_column_kinds(
            saved.arguments.get("columns"), dict, lambda given: TextClassifier().set_params(**given)
        )
        return super()._from_saved_model(saved._replace(arguments=saved.arguments | {"columns": columns}))


def _choose_column(name: Name, declared: str | TextSettings | None, known: MixedColumn | None) -> MixedColumn:
    """Return the column as it was fitted, or a new one if it is unknown or declared as another kind."""
    if known is not None and declared in (None, known.kind, known.declaration, known.text):
        return known
    return declared_column(name, declared)


def _convert_column_kinds(columns: object, kind: type[Kind], convert: Callable[[Kind], object]) -> object:
    """Apply `convert` to those values of the `columns` argument that are instances of `kind`."""
    if not isinstance(columns, Mapping):
        return columns
    return {name: convert(given) if isinstance(given, kind) else given for name, given in columns.items()}

"""The base class of the classifiers of tables."""

from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_array

from fastnb._base.checks import check_choice, check_flag
from fastnb._base.labels import check_weights, declared_classes, encode_labels
from fastnb._base.threads import check_n_jobs
from fastnb._learning.pipeline import forget
from fastnb._learning.tables import TableBatch, TableSettings
from fastnb._learning.tables.sample import TableSource
from fastnb._models.mixed.frames import Frame, is_frame, read_frame
from fastnb._models.mixed.model import MixedModel
from fastnb._models.mixed.names import Name, errors_with_column_name, match_names, require_columns
from fastnb._models.mixed.statistics import DECLARABLE_KINDS
from fastnb._models.mixed.text_settings import TextSettings
from fastnb._models.text.model import TextModel
from fastnb._scoring.model_card import ModelCard
from fastnb.estimators._class_weight import Factors, weigh_rows
from fastnb.estimators._precision import PrecisionClassifier
from fastnb.estimators._text_classifier import TextClassifier
from fastnb.estimators._types import Samples, TableLike
from fastnb.estimators._update_lock import with_update_lock
from fastnb.smoothing import Smoother

ColumnKinds: TypeAlias = Mapping[Any, str | TextClassifier]  # by a column's name or position


class TableClassifier(PrecisionClassifier[MixedModel]):
    columns: ColumnKinds | None
    smoothing: Smoother | str | None
    fit_prior: bool
    class_prior: ArrayLike | None
    class_weight: Mapping[Any, float] | str | None

    @with_update_lock
    def forget(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Take these rows out. The columns keep their kinds and weights. Forgetting all undoes the fit.

        Parameters
        ----------
        X : table or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            The weights that the rows were learnt with.

        Returns
        -------
        self
        """
        model = self._fitted_model()
        model.check_supports("forget")
        batch = self._build_batch(model.align_columns(self._read(X)), y, sample_weight)
        batch = self._weigh_batch(batch, vars(self).get("class_weight_"))
        remaining = forget(model, TableSource(lambda columns: [batch]), self.n_jobs)
        return self._adopt_remainder(model, remaining, -batch.count_rows())

    @property
    def columns_(self) -> dict[Name, str | None]:
        """The kind of each column. It is None while a column has had no value and `columns` gives none."""
        return dict(self._fitted_model().kinds)

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return len(self._fitted_model().columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns, if all are strings."""
        names = list(self._fitted_model().kinds)
        if not all(isinstance(name, str) for name in names):
            raise AttributeError("feature_names_in_ needs columns that are all named by strings.")
        return np.array(names, dtype=object)

    @property
    def column_weights_(self) -> dict[Name, float]:
        """What each column's log-likelihood is multiplied by: 1 unless it was fitted, and 0 if ignored."""
        return self._fitted_model().weights

    def _build_batch(
        self, frame: Frame, y: ArrayLike, sample_weight: ArrayLike | None, classes: ArrayLike | None = None
    ) -> TableBatch:
        """Check the labels and weights against the frame, and return the three as one training batch."""
        labels = (
            encode_labels(y)
            if classes is None
            else encode_labels(y).renumber_classes(declared_classes(classes))
        )
        if len(labels.codes) != frame.n_rows:
            raise ValueError(f"X has {frame.n_rows} rows, but y has {len(labels.codes)} labels.")
        if frame.n_rows == 0:
            raise ValueError("There are no rows to train on.")
        return TableBatch(frame, labels, check_weights(sample_weight, frame.n_rows))

    def _weigh_batch(self, batch: TableBatch, factors: Factors) -> TableBatch:
        """Return the batch with its rows' weights multiplied by the factors of their classes."""
        weights = weigh_rows(self.class_weight, factors, batch.labels, batch.weights)
        return (
            batch if factors is None else batch._replace(weights=check_weights(weights, batch.frame.n_rows))
        )

    def _adopt_first_model(self, model: MixedModel, card: ModelCard, factors: Factors) -> None:
        """Make this the fitted model, in place of all that an earlier fit left."""
        self._clear_earlier_fit()
        self.__dict__.update({} if factors is None else {"class_weight_": factors}, _model=model, _card=card)

    def _settings(self, frame: Frame) -> TableSettings:
        """Check this estimator's arguments against the frame's columns, and return the training settings."""
        check_n_jobs(self.n_jobs)
        given = {} if self.columns is None else self.columns
        if not isinstance(given, Mapping):
            raise ValueError(f"columns must be a dict such as {{'age': 'gaussian'}}, not {given!r:.60}.")
        given = match_names(given, frame.columns)
        require_columns(given, frame.columns, "`columns` names columns that X lacks")
        declared = {name: _check_column_kind(name, kind) for name, kind in given.items()}
        fit_prior = check_flag("fit_prior", self.fit_prior)
        return TableSettings(declared, self.smoothing, fit_prior, self.class_prior)

    def _read(self, X: Samples) -> Frame:
        """Convert X, a data frame, dict of columns or 2-D array, to a `Frame`."""
        if np.ma.isMaskedArray(X):
            X = X.tolist()  # a masked value becomes None
        if issparse(X) or not is_frame(X):  # a DOK matrix is a dict
            # NumPy would turn the numbers in a list of mixed rows into strings.
            array = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            X = check_array(array, dtype=None, ensure_all_finite=False, estimator=self, input_name="X")
        return read_frame(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _check_column_kind(name: Name, kind: object) -> str | TextSettings:
    """Check one value of `columns`, and return its kind's name or its text settings."""
    if not isinstance(kind, TextClassifier):
        return check_choice(f"columns[{name!r}], unless it is a TextClassifier,", kind, DECLARABLE_KINDS)
    with errors_with_column_name(name):
        if kind.max_memory is not None:
            raise ValueError("a text column has no memory budget. Leave out `max_memory`.")
        for argument in ("class_weight", "precision"):
            if getattr(kind, argument) is not None:
                raise ValueError(f"`{argument}` is for the whole table. Give it to the table's classifier.")
        return TextSettings.of(TextModel.untrained(kind.get_params()))

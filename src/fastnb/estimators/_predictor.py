"""A model file, opened for prediction alone. Nothing here may import scikit-learn or SciPy."""

import os
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from fastnb._base.columns import read_table
from fastnb._base.matrix import Matrix
from fastnb._base.threads import check_n_jobs
from fastnb._models.protocol import Model
from fastnb._scoring.decider import Rows
from fastnb._scoring.model_card import ModelCard
from fastnb._store.model_file import SavedModel, read_model
from fastnb.estimators._availability import unavailable_method
from fastnb.estimators._methods import ModelMethods
from fastnb.estimators._rows import category_rows, count_rows, presence_rows

if TYPE_CHECKING:
    from fastnb._models.categorical.rows import CategoricalRows
    from fastnb._models.mixed.frames import Frame

CANNOT_TRAIN = "it cannot train. Open the file with fastnb.load instead."


class Predictor(ModelMethods[Model[Any]]):
    """Answers from any model file as `fastnb.load` would, but starts quickly and cannot train.

    For text and count models it imports only NumPy. Any number of threads may share one.

    Parameters
    ----------
    saved, n_jobs
        Supplied by `Predictor.load`, which is the way to make one.

    Examples
    --------
    >>> import tempfile
    >>> from fastnb import Predictor, TextClassifier
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     TextClassifier().fit(["good film", "dull film"], ["pos", "neg"]).save(f"{folder}/model.fnb")
    ...     predictor = Predictor.load(f"{folder}/model.fnb")
    >>> predictor.predict(["so good"]).tolist()
    ['pos']
    """

    partial_fit = unavailable_method(CANNOT_TRAIN)
    forget = unavailable_method(CANNOT_TRAIN)

    def __init__(self, saved: SavedModel, n_jobs: int | None = None) -> None:
        if not isinstance(saved, SavedModel):
            raise TypeError("Open a model file with Predictor.load(path).")
        check_n_jobs(n_jobs)
        self._saved, self._n_jobs = saved, n_jobs
        self._model: Any = saved.model
        self._names = cast("Sequence[str] | None", saved.attributes.get("feature_names_in_"))

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, n_jobs: int | None = None) -> Self:
        """Open a file that `save` or the command line wrote. The file is checked, and never run.

        Parameters
        ----------
        path : str or path-like
        n_jobs : int, default=None
            The most threads that one call uses. None is every usable core.

        Returns
        -------
        Predictor
        """
        return cls(read_model(path), n_jobs)

    @property
    def n_jobs(self) -> int | None:  # type: ignore[override]
        """The most threads that one call uses."""
        return self._n_jobs

    def __repr__(self) -> str:
        return f"<Predictor of a {self._saved.estimator} with {len(self._model.classes)} classes>"

    def _fitted_model(self) -> Model[Any]:
        return self._model

    def _current_card(self) -> ModelCard:
        return self._saved.card

    def _to_saved_model(self) -> SavedModel:
        return self._saved

    def _build_sibling(self, saved: SavedModel) -> Self:
        return type(self)(saved, self._n_jobs)

    def _feature_names(self) -> Sequence[str] | None:
        return self._names

    def _read(self, X: object) -> object:
        """Convert X to what the model reads: documents, a frame, or the rows of a matrix."""
        if self._model.inputs == "text":
            return X
        return _as_frame(X) if self._model.inputs == "a table" else self._matrix_rows(X)

    def _matrix_rows(self, X: object) -> "Rows | CategoricalRows":
        """Validate a numeric matrix against the training data, and return it as the model's rows."""
        owner, arguments, attributes, *_ = self._saved
        X = read_table(X)
        self._check_names(getattr(X, "column_names", getattr(X, "columns", None)))
        matrix = _as_numeric_array(X)
        if matrix.shape[1] != (expected := attributes["n_features_in_"]):
            raise ValueError(
                f"X has {matrix.shape[1]} features, but {owner} is expecting {expected} features."
            )
        if owner == "GaussianNB":
            return Matrix(matrix, owner, "real")
        if owner == "BernoulliNB":
            return presence_rows(matrix, owner, cast(float | None, arguments.get("binarize", 0.0)))
        if owner == "CategoricalNB":
            return category_rows(matrix, owner, str(arguments.get("handle_unknown", "error")), self._names)
        return count_rows(matrix, owner, self._model.rule)

    def _check_names(self, names: Collection[object] | None) -> None:
        """Raise a ValueError if the columns have names that differ from those of training."""
        if self._names is None or names is None or not any(isinstance(name, str) for name in names):
            return
        for place, (given, expected) in enumerate(zip_longest(names, self._names)):
            if given != expected:
                raise ValueError(
                    "The feature names should match those of training, in order: "
                    f"column {place} is {given!r:.60}, and was {expected!r:.60}."
                )


def _is_sparse(X: object) -> bool:
    """Return whether X is a SciPy sparse matrix, without importing SciPy."""
    return hasattr(X, "tocsr")


def _check_has_rows(shape: tuple[int, ...]) -> None:
    """Raise a ValueError unless the shape is that of a matrix with at least one row."""
    if len(shape) != 2 or not shape[0]:
        raise ValueError(f"Expected a 2D array with at least one row, but X has shape {shape}.")


def _as_numeric_array(X: object) -> np.ndarray:
    """Return X as a matrix of real numbers, or raise a ValueError. A SciPy sparse matrix stays sparse."""
    array = cast(np.ndarray, X) if _is_sparse(X) else np.asarray(X)
    _check_has_rows(array.shape)
    if array.dtype.kind == "O":
        array = array.astype(np.float64)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"This model reads real numbers, but X holds values of type {array.dtype}.")
    return array


def _as_frame(X: object) -> "Frame":
    """Convert a data frame, an array or a list of rows to the frame that a table model reads."""
    from fastnb._models.mixed.frames import is_frame, read_frame  # which loads pyarrow

    if _is_sparse(X):
        raise TypeError("A table model does not read sparse data. Use '.toarray()'.")
    if np.ma.isMaskedArray(X):
        X = np.ma.asarray(X).tolist()  # a masked value becomes None
    if not is_frame(X):
        # NumPy would turn the numbers in a list of mixed rows into strings.
        X = np.asarray(X, object if isinstance(X, list | tuple) else None)
        _check_has_rows(X.shape)
    return read_frame(X)

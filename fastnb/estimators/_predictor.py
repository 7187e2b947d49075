"""A model file, opened for prediction alone. Nothing here may import scikit-learn or SciPy."""

import os
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from fastnb._base.immutable import read_only_view
from fastnb._base.matrix import Matrix
from fastnb._base.threads import check_n_jobs
from fastnb._scoring.decider import Rows
from fastnb._scoring.explanation import Explanation
from fastnb._store.model_file import SavedModel, read_model
from fastnb.estimators._rows import category_rows, count_rows, presence_rows

if TYPE_CHECKING:
    from fastnb._models.categorical.rows import CategoricalRows
    from fastnb._models.mixed.frames import Frame


class Predictor:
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

    def __init__(self, saved: SavedModel, n_jobs: int | None = None) -> None:
        if not isinstance(saved, SavedModel):
            raise TypeError("Open a model file with Predictor.load(path).")
        check_n_jobs(n_jobs)
        self._saved, self._n_jobs = saved, n_jobs
        self._model: Any = saved.model
        self._names = cast("Sequence[str] | None", saved.attributes.get("feature_names_in_"))
        # A multi-label model that learnt from a matrix answers in that matrix's columns.
        self._label_columns = saved.model.label_columns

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
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`."""
        return self._in_label_order(read_only_view(self._model.classes))

    def predict(self, X: object) -> np.ndarray | list[list[object]]:
        """Return the most probable class of each row or document.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows
            As the model was trained on.

        Returns
        -------
        ndarray of shape (n_samples,)
            From a multi-label model, a list of labels for each, or a 0 and 1 matrix if it learnt from one.
        """
        if not self._model.is_multi_label:
            return self._model.predict(self._convert_input(X), "best", self._n_jobs)
        if self._label_columns is None:
            return self._model.label_sets(X, self._n_jobs).to_lists()
        return self._in_label_order(self._model.predict(X, "best", self._n_jobs)).view(np.int8)

    def predict_proba(self, X: object) -> np.ndarray:
        """Return P(class | row), with a column for each of `classes_`.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._in_label_order(self._model.predict(self._convert_input(X), "proba", self._n_jobs))

    def predict_top_k(self, X: object, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's `k` likeliest labels and their probabilities, best first.

        Parameters
        ----------
        X : n_samples documents, or a matrix or table of n_samples rows
        k : int, default=5

        Returns
        -------
        labels, probabilities : ndarray of shape (n_samples, min(k, n_classes))
        """
        best, probabilities = self._model.top(self._convert_input(X), k, self._n_jobs)
        return self._model.classes.take(best), probabilities

    def explain(self, row: Any, label: object = None) -> Explanation:
        """Return the log-odds of `label` (by default the best class) against its rival, by term or column.

        Parameters
        ----------
        row : one document, or one row of a matrix or table
        label : one of `classes_`, default=None

        Returns
        -------
        Explanation
            A named tuple of `label`, `rival`, `score`, `prior` and `contributions`.
        """
        if self._model.inputs == "text":
            return self._model.explain(row, label)
        if self._model.inputs == "a frame":
            from fastnb._models.mixed.frames import row_as_frame

            return self._model.explain(self._convert_input(row_as_frame(row)), label)
        if np.ndim(row) == 1:
            self._check_names(row.keys() if hasattr(row, "iloc") else None)
            row = row.reshape((1, -1)) if _is_sparse(row) else np.asarray(row)[None]
        rows = self._matrix_rows(row)
        if rows.n_rows != 1:
            raise ValueError(f"explain takes one row, not {rows.n_rows}.")
        explanation = self._model.explain(rows, label)
        if self._names is None:
            return explanation
        named = [(self._names[column], odds) for column, odds in explanation.contributions]
        return explanation._replace(contributions=named)

    def __repr__(self) -> str:
        return f"<Predictor of a {self._saved.estimator} with {len(self._model.classes)} classes>"

    def _in_label_order(self, array: np.ndarray) -> np.ndarray:
        """Reorder the last axis of an array to match the label matrix of training, if there was one."""
        return array if self._label_columns is None else array[..., self._label_columns]

    def _convert_input(self, X: object) -> object:
        """Convert X to what the model reads: documents, a frame, or the rows of a matrix."""
        if self._model.inputs == "text":
            return X
        return _as_frame(X) if self._model.inputs == "a frame" else self._matrix_rows(X)

    def _matrix_rows(self, X: object) -> "Rows | CategoricalRows":
        """Validate a numeric matrix against the training data, and return it as the model's rows."""
        owner, arguments, attributes, *_ = self._saved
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

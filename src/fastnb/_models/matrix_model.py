"""The part of `Model` that is the same for every model of a matrix."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Protocol, Self

import numpy as np

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import Immutable, cached
from fastnb._models.protocol import Input, Model
from fastnb._scoring.decider import Decider, Output, Rows
from fastnb._scoring.explanation import Explanation
from fastnb._scoring.forms import Form


class Statistics(Protocol):
    """The sufficient statistics of a model of a matrix, which can be added together."""

    @property
    def classes(self) -> np.ndarray:
        """The labels, sorted."""

    @property
    def class_count(self) -> np.ndarray:
        """The weighted number of training rows in each class."""

    @property
    def n_features(self) -> int:
        """The number of columns of the training matrix."""

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the statistics under the new classes, with those of joined classes pooled."""

    def __add__(self, other: Self) -> Self: ...


class MatrixModel(Immutable, Model[Input]):
    """The base class of models that read a matrix.

    A subclass is a frozen dataclass, which defines `validate`, `check_stored`, `form` and `kernel_rows`.
    """

    statistics: Statistics
    inputs = "a matrix"
    is_updatable: ClassVar[bool] = True

    @abstractmethod
    def form(self) -> Form:
        """Return the scoring function that is estimated from the statistics."""

    @abstractmethod
    def kernel_rows(self, rows: Input) -> Rows:
        """Return the rows in the shape that the native scorer reads."""

    @property
    def classes(self) -> np.ndarray:
        """The labels, sorted."""
        return self.statistics.classes

    @property
    def class_count(self) -> np.ndarray:
        """The weighted number of training rows in each class."""
        return self.statistics.class_count

    @cached
    def decider(self) -> Decider:
        """The object that turns the model's scores into probabilities and labels."""
        return Decider(self.form(), self.classes, self.class_count)

    def merge_with(self, other: Self) -> Self:
        """Return a model with the sum of both models' statistics, under this one's settings."""
        return replace(self, statistics=self.statistics + other.statistics).validate()  # type: ignore[type-var]

    def predict(self, rows: Input, output: Output, n_jobs: int | None) -> np.ndarray:
        """Return each row's predicted label for "best", and otherwise an array of rows x classes."""
        return self.decider.predict(self.kernel_rows(rows), output, n_jobs)

    def top(self, rows: Input, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and probabilities of each row's `k` likeliest classes, best first."""
        return self.decider.top(self.kernel_rows(rows), k, n_jobs)

    def explain(self, row: Input, label: object = None) -> Explanation:
        """Return each column's contribution to the log-odds of `label`, or of the best class if None."""
        return self.decider.explain(self.kernel_rows(row), np.ndarray.tolist, label)

"""The part of `Model` that is the same for every model of a matrix."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Protocol, Self

import numpy as np

from fastnb._base.immutable import Immutable, cached
from fastnb._models.protocol import Input, Model
from fastnb._scoring.decider import Decider, Output, Rows
from fastnb._scoring.explanation import Explanation
from fastnb._scoring.forms import Form


class Statistics(Protocol):
    @property
    def classes(self) -> np.ndarray: ...
    @property
    def class_count(self) -> np.ndarray: ...
    @property
    def n_features(self) -> int: ...
    def __add__(self, other: Self) -> Self: ...


class MatrixModel(Immutable, Model[Input]):
    """A subclass is a frozen dataclass. It adds `checked` and `check_stored`, and the two methods below."""

    statistics: Statistics
    inputs = "a matrix"
    is_updatable: ClassVar[bool] = True

    @abstractmethod
    def form(self) -> Form:
        """The estimate, ready for scoring."""

    @abstractmethod
    def kernel_rows(self, rows: Input) -> Rows:
        """The rows as the form's scorer reads them."""

    @property
    def classes(self) -> np.ndarray:
        return self.statistics.classes

    @property
    def class_count(self) -> np.ndarray:
        return self.statistics.class_count

    @cached
    def decider(self) -> Decider:
        return Decider(self.form(), self.classes, self.class_count)

    def merged(self, other: Self) -> Self:
        return replace(self, statistics=self.statistics + other.statistics).checked()  # type: ignore[type-var]

    def predict(self, rows: Input, output: Output, n_jobs: int | None) -> np.ndarray:
        return self.decider.predict(self.kernel_rows(rows), output, n_jobs)

    def top(self, rows: Input, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        return self.decider.top(self.kernel_rows(rows), k, n_jobs)

    def explain(self, row: Input, label: object = None) -> Explanation:
        return self.decider.explain(self.kernel_rows(row), np.ndarray.tolist, label)

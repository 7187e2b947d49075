"""What the estimators, the jobs and the model file may ask of any model."""

from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.stored import Stored
from fastnb._scoring.decider import Decider, Output
from fastnb._scoring.explanation import Explanation

Input = TypeVar("Input", contravariant=True)
Operation = Literal["update", "forget", "merge"]


class Detail(NamedTuple):
    """One fact about a model for `fastnb info`: a key and value for JSON, and a title and text for people."""

    key: str
    value: object
    title: str
    text: str


class Model(Stored, Protocol[Input]):
    """A trained classifier, which never changes. `Input` is the type of the rows that it scores.

    Callers ask a model what it reads and what it can do, and do not test its type.
    """

    is_multi_label: ClassVar[bool] = False  # whether each label has a probability of its own
    is_compact: ClassVar[bool] = False  # whether it holds only what prediction needs
    is_updatable: ClassVar[bool] = False  # whether it holds statistics that more rows can be added to

    @property
    def inputs(self) -> str:
        """The kind of input that the model reads: "text", "a matrix" or "a table"."""

    if TYPE_CHECKING:  # a real property would keep a dataclass from having these as fields

        @property
        def classes(self) -> np.ndarray:
            """The labels, sorted."""

        @property
        def class_count(self) -> np.ndarray:
            """The weighted number of training rows in each class."""

    @property
    def decider(self) -> Decider:
        """The object that turns the model's scores into probabilities and labels."""

    @property
    def label_columns(self) -> np.ndarray | None:
        """The index in `classes` of each column of the label matrix that it was trained on, if any."""
        return None

    def validate(self) -> Self:
        """Return this model, or raise the error that its first prediction would raise."""

    def check_supports(self, operation: Operation) -> None:
        """Raise a ValueError that says why, if this kind of model cannot be changed in this way."""
        return None

    def merge_with(self, other: Self) -> Self:
        """Return a model with the sum of both models' statistics, under this one's settings."""

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model under the mapping's new classes, or raise a ValueError if it cannot join them."""

    def predict(self, rows: Input, output: Output, n_jobs: int | None) -> np.ndarray:
        """Return each row's predicted label for "best", and otherwise an array of rows x classes.

        The "best" of a multi-label model is a bool matrix of rows x classes.
        """

    def top(self, rows: Input, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and probabilities of each row's `k` likeliest classes, best first."""

    def explain(self, row: Input, label: object = None) -> Explanation:
        """Return each feature's contribution to the log-odds of `label`, or of the best class if None."""

    def summary(self) -> dict[str, int]:
        """Return the model's sizes by name, such as its number of terms, for `fastnb info`."""
        return {}

    def details(self) -> list[Detail]:
        """Return the facts that `fastnb info` shows beside the sizes, such as a threshold."""
        return []

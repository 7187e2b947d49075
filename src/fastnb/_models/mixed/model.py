"""Naive Bayes over a table: the prior, times each column's likelihood wherever a value is present."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.immutable import Immutable, cached
from fastnb._base.labels import (
    Labels,
    check_some_weight,
    check_stored_classes,
    check_total_weight,
    join_classes,
    places_in,
)
from fastnb._base.stored import check_array, require
from fastnb._models.mixed.column_groups import Block, ColumnGroup
from fastnb._models.mixed.names import Name, errors_with_column_name, match_names, require_columns
from fastnb._models.mixed.statistics import MixedColumn
from fastnb._models.protocol import Model
from fastnb._scoring.decider import Decider, Output
from fastnb._scoring.explanation import Explanation, explain
from fastnb._scoring.forms import LinearForm, LinkSettings
from fastnb._scoring.priors import class_log_prior, validate_prior
from fastnb._scoring.temperature import Temperature
from fastnb._scoring.weights import LinearWeights
from fastnb.smoothing import Smoother
from fastnb.smoothing._checked import checked_smoother

if TYPE_CHECKING:
    from fastnb._models.mixed.frames import Frame


class TableBatch(NamedTuple):
    """Some rows of a table, with their labels and optional sample weights."""

    frame: "Frame"
    labels: Labels
    weights: np.ndarray | None = None

    def count_rows(self) -> int:
        """Return how many of the rows are learnt, which are those whose weight is above 0."""
        return self.frame.n_rows if self.weights is None else int(np.count_nonzero(self.weights))


def gather_columns(
    columns: Iterable[MixedColumn], batch: TableBatch, n_jobs: int | None
) -> tuple[MixedColumn, ...]:
    """Return copies of the columns that hold the statistics of this batch alone.

    A column whose kind is None gets one from its data type.
    """
    gathered = []
    for column in columns:
        if column.kind != "ignored":
            cells = batch.frame.cells(column.name)
            with errors_with_column_name(column.name):
                column = column.without_statistics().gather_statistics(
                    cells, batch.labels, batch.weights, n_jobs
                )
        gathered.append(column)
    return tuple(gathered)


@dataclass(frozen=True, eq=False)
class MixedModel(Immutable, Model[object]):
    """A Naive Bayes model of a table, in which each column has a distribution of its own kind."""

    classes: np.ndarray
    class_count: np.ndarray
    columns: tuple[MixedColumn, ...]
    smoothing: Smoother
    fit_prior: bool
    class_prior: np.ndarray | None
    temperature: Temperature | None = None

    inputs = "a table"
    is_updatable: ClassVar[bool] = True

    @cached
    def kinds(self) -> dict[Name, str | None]:
        """The kind of each column, such as "gaussian" or "text", by name."""
        return {column.name: column.kind for column in self.columns}

    @cached
    def needed(self) -> list[Name]:
        """The names of the columns that prediction reads, which are those not ignored."""
        return [name for name, kind in self.kinds.items() if kind != "ignored"]

    @property
    def weights(self) -> dict[Name, float]:
        """The factor on each column's log-likelihood, by name."""
        return {
            column.name: float(column.kind != "ignored") if column.weight is None else column.weight
            for column in self.columns
        }

    def options(self) -> dict[str, object]:
        """Return the settings as `MixedNB`'s arguments, with a text column's as `TextClassifier`'s."""
        columns = {c.name: c.text.options() if c.text else c.declaration for c in self.columns if c.kind}
        return {name: getattr(self, name) for name in ("smoothing", "fit_prior", "class_prior")} | {
            "columns": columns
        }

    def fit_batch(self, batch: TableBatch, n_jobs: int | None) -> Self:
        """Return a model with the same settings, trained on this batch alone."""
        columns = gather_columns(self.columns, batch, n_jobs)
        class_count = batch.labels.class_count(batch.weights)
        return replace(self, classes=batch.labels.classes, class_count=class_count, columns=columns)

    @cached
    def log_prior(self) -> np.ndarray:
        """The log-probability of each class before any column is seen."""
        return class_log_prior(self.class_count, self.fit_prior, self.class_prior)

    def validate(self) -> Self:
        """Return this model, or raise the error that its first prediction would raise."""
        validate_prior(self.class_prior, len(self.classes))
        check_some_weight(self.class_count)
        checked_smoother(self.smoothing, None)
        _ = self._column_groups  # building them checks each column
        return self

    def check_stored(self) -> None:
        """Raise an error if the fields that were read from a file are invalid."""
        check_stored_classes(self.classes, self.class_count)
        require(self.class_count.any(), "class counts")
        require(type(self.columns) is tuple and set(map(type, self.columns)) == {MixedColumn}, "columns")
        require(len(self.kinds) == len(self.columns), "names of columns")
        require(isinstance(self.smoothing, Smoother) and type(self.fit_prior) is bool, "settings")
        require(isinstance(self.temperature, Temperature | None), "temperature")
        require(self.temperature is None or len(self.classes) > 1, "temperature")
        if self.class_prior is not None:
            check_array(self.class_prior, np.float64, self.classes.shape, "class prior")
        self.validate()

    def merge_with(self, other: Self) -> Self:
        """Return a validated model with the sum of both models' statistics."""
        return self.add_statistics(other).validate()

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the model under the new classes. The columns' weights and the temperature stay."""
        return replace(
            self,
            classes=mapping.classes,
            class_count=mapping.sum_by_class(self.class_count),
            columns=tuple(
                replace(column, statistics=column.statistics and column.statistics.relabel(mapping))
                for column in self.columns
            ),
            class_prior=mapping.sum_prior(self.class_prior),
        ).validate()

    def add_statistics(self, other: Self) -> Self:
        """Return a model with the sum of both models' statistics, without checking that it can predict."""
        others = match_names({column.name: column for column in other.columns}, self.kinds)
        require_columns(self.kinds, others, "Cannot merge: only the first model has the columns")
        require_columns(others, self.kinds, "Cannot merge: only the second model has the columns")
        check_total_weight(self.class_count, other.class_count)
        classes = join_classes(self.classes, other.classes)
        class_count = np.zeros(len(classes))
        for model in (self, other):
            class_count[places_in(classes, model.classes)] += model.class_count
        columns = []
        for column in self.columns:
            with errors_with_column_name(column.name):
                columns.append(column + others[column.name])
        return replace(self, classes=classes, class_count=class_count, columns=tuple(columns))

    def align_columns(self, rows: object) -> "Frame":
        """Return the rows as a frame whose columns have this model's names.

        Columns without names are matched by position.
        """
        from fastnb._models.mixed.frames import Frame, read_frame

        frame, names = rows if isinstance(rows, Frame) else read_frame(rows), self._column_indices
        if frame.is_named and (0 in frame.columns or list(names) != list(range(len(names)))):
            if not frame.columns.keys() >= names.keys():
                frame = frame._replace(columns=match_names(frame.columns, names))
            require_columns(self.needed, frame.columns, "X lacks columns that the model was trained on")
            return frame
        if len(frame.columns) != len(names):
            raise ValueError(
                f"X has {len(frame.columns)} features, "
                f"but MixedNB is expecting {len(names)} features as input."
            )
        return frame._replace(columns=names, is_named=False)

    @cached
    def decider(self) -> Decider:
        """The object that turns scores into answers. Its form is the prior, to which the columns add."""
        no_weights = LinearWeights.from_dense(np.zeros((len(self.classes), 0)))
        form = LinearForm(no_weights, self.log_prior, LinkSettings(self.log_prior, self.temperature))
        return Decider(form, self.classes, self.class_count)

    def predict(self, rows: object, output: Output, n_jobs: int | None) -> np.ndarray:
        """Return each row's predicted label for "best", and otherwise an array of rows x classes."""
        return self.decider.predict_from_scores(self._joint_scores(rows, n_jobs, output != "joint"), output)

    def top(self, rows: object, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and probabilities of each row's `k` likeliest classes, best first."""
        return self.decider.top_from_scores(self._joint_scores(rows, n_jobs, relative=True), k)

    def _joint_scores(self, rows: object, n_jobs: int | None, relative: bool) -> np.ndarray:
        """Return the log prior plus every column's log-likelihood, as rows x classes."""
        frame = self.align_columns(rows)
        total = self.log_prior[:, None].repeat(frame.n_rows, axis=1)
        for _, _, scores in self.blocks(frame, n_jobs, relative):
            scores[:, 0] += total
            # Columns add in order, so a row scores the same in any batch. `sum` would pair those of one row.
            total = scores.cumsum(axis=1)[:, -1] if frame.n_rows == 1 else scores.sum(axis=1)
        return total.T.copy()

    def explain(self, row: object, label: object = None) -> Explanation:
        """Return each column's contribution to the log-odds of `label`, or of the best class if None."""
        frame = self.align_columns(row)
        if frame.n_rows != 1:
            raise ValueError(f"explain takes one row, not {frame.n_rows}.")
        parts = {
            names[at]: scores[:, at, 0]
            for names, dropped, scores in self.blocks(frame, 1, relative=True)
            for at in np.flatnonzero(~dropped)
        }
        by_column = np.reshape(list(parts.values()), (len(parts), len(self.classes)))
        label = self.predict(frame, "best", 1)[0] if label is None else label
        return explain(self.classes, self.log_prior, list(parts), by_column, label)

    def blocks(self, frame: "Frame", n_jobs: int | None, relative: bool) -> Iterator[Block]:
        """Yield the log-likelihoods of an aligned frame, a few columns at a time."""
        places = (
            np.array([frame.columns.get(name, -1) for name in self.kinds])
            if frame.is_named
            else np.arange(len(self.kinds))
        )
        for group in self._column_groups:
            yield from group.blocks(frame, places, n_jobs, relative)

    @cached
    def _column_indices(self) -> dict[Name, int]:
        """The index of each column in the model, by name."""
        return {name: place for place, name in enumerate(self.kinds)}

    @cached
    def _column_groups(self) -> list[ColumnGroup]:
        """The columns that have a model, grouped as they are scored."""
        members = []
        for place, column in enumerate(self.columns):
            with errors_with_column_name(column.name):
                if (model := column.model(self.smoothing)) is not None:
                    members.append((place, column, model))
        groups = groupby(members, lambda member: None if member[1].kind == "gaussian" else member[0])
        return [ColumnGroup(self.classes, list(group)) for _, group in groups]

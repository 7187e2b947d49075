"""Scores a frame's columns a block at a time. Neighbouring Gaussian columns share a block."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnb._base.labels import places_in
from fastnb._models.mixed.names import Name, errors_with_column_name
from fastnb._models.mixed.statistics import GAUSSIAN, MixedColumn
from fastnb._scoring.priors import class_log_prior

if TYPE_CHECKING:
    from fastnb._models.mixed.frames import Frame

BLOCK_SCORES = 1 << 17  # stays in the cache; a block has at least one column
# The most nats that a weighted column may count against a class. Otherwise one outlier would set its weight.
MAX_COLUMN_EVIDENCE = 30.0

# The names of some columns, a mask of their missing values (columns x rows), and their log-likelihoods
# (classes x columns x rows), which are zero where a value is missing.
Block = tuple[list[Name], np.ndarray, np.ndarray]


class ColumnGroup:
    """Columns that are scored together: neighbouring Gaussian columns, or one column of another kind.

    Its arrays of parameters are classes x columns x 1.
    """

    def __init__(self, classes: np.ndarray, members: Sequence[tuple[int, MixedColumn, Any]]) -> None:
        """Gather the columns' parameters. A member is a column's index, the column, and its model."""
        _, self._first, self._model = members[0]
        self._places = np.array([place for place, _, _ in members])
        self._names = [column.name for _, column, _ in members]
        self._parsers = [column.parse_numbers for _, column, _ in members]
        self._percentage_columns = [column for _, column, _ in members if column.has_percent_signs]
        weights = [column.weight for _, column, _ in members]
        self._weights = None if None in weights else np.array(weights)[:, None]
        self._means, variances, self._log_shares = np.zeros((3, len(classes), len(members), 1))
        self._unseen = np.ones(variances.shape, bool)
        for at, (_, column, model) in enumerate(members):
            seen = places_in(classes, model.classes), at
            self._unseen[seen] = False
            self._log_shares[seen] = class_log_prior(column.by_class.class_count, True, None)[:, None]
            if column.kind in GAUSSIAN:
                self._means[seen], variances[seen] = model.estimate.means, model.estimate.variances
        used = variances > 0  # as in GaussianForm, a constant column is left out
        widths = np.sqrt(np.where(used, variances, 1))
        self._means *= used
        self._scales = used / widths
        self._log_peaks = np.where(self._unseen, -np.inf, used * -np.log(np.sqrt(2 * np.pi) * widths))

    def blocks(
        self, frame: "Frame", places: np.ndarray, n_jobs: int | None, relative: bool
    ) -> Iterator[Block]:
        """Yield the columns' log-likelihoods for a frame, a few columns at a time.

        `places` says where the frame has each of the model's columns. With `relative`, each value's highest
        score is subtracted.
        """
        for column in self._percentage_columns:
            column.check_percentages(frame)
        width = max(BLOCK_SCORES // (len(self._means) * frame.n_rows + 1), 1)
        for start in range(0, len(self._names), width):
            at = slice(start, start + width)
            names, unseen = self._names[at], self._unseen[:, at]
            if self._first.kind == "gaussian":
                numbers = frame.numbers(names, places[self._places[at]], self._parsers[at])
                dropped, scores = self._gaussian_scores(numbers, at)
            elif self._first.kind == "date":
                dropped, scores = self._gaussian_scores(self._read_days(frame), at)
            else:
                dropped, scores = self._model_scores(frame, n_jobs)
            # A vast score that all classes share would round the other columns away.
            if relative or self._weights is not None:
                best = scores.max(axis=0)
                best[np.isinf(best)] = 0
                scores -= best
            if unseen.any():  # such a class gets the average likelihood, neither for it nor against
                partial = unseen.any(axis=(0, 2))
                known = scores[:, partial]
                average = np.logaddexp.reduce(known + self._log_shares[:, at][:, partial])
                scores[:, partial] = np.where(unseen[:, partial], average, known)
            if self._weights is not None:
                scores = np.maximum(scores, -MAX_COLUMN_EVIDENCE) * self._weights[at]
            if dropped.any():
                np.putmask(scores, np.broadcast_to(dropped, scores.shape), 0)
            yield names, dropped, scores

    @np.errstate(over="ignore")  # too far from the mean is impossible
    def _gaussian_scores(self, numbers: np.ndarray, at: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return the mask of missing values, and the Gaussian log-likelihoods of the numbers."""
        dropped = np.isnan(numbers)
        if dropped.any():
            numbers = np.where(dropped, 0, numbers)
        scores = np.subtract(numbers, self._means[:, at], order="C")
        scores *= self._scales[:, at]
        scores *= scores
        scores *= -0.5
        scores += self._log_peaks[:, at]
        return dropped, scores

    def _read_days(self, frame: "Frame") -> np.ndarray:
        """Return the date column as numbers of days, clipped to the range seen in training.

        Without clipping, the passing of time alone would come to decide every row.
        """
        cells = frame.cells(self._first.name)
        with errors_with_column_name(self._first.name):
            days = self._first.parse_numbers(cells).to_full_column(frame.n_rows)
        assert self._first.span is not None
        return days.clip(*self._first.span)[None]

    def _model_scores(self, frame: "Frame", n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the mask of missing values, and the log-likelihoods under the column's own model."""
        cells = frame.cells(self._first.name)
        with errors_with_column_name(self._first.name):
            rows, own = self._first.log_likelihood(self._model, cells, n_jobs)
        dropped = np.ones((1, frame.n_rows), bool)
        dropped[0, rows] = False
        scores = np.full((len(self._means), 1, frame.n_rows), -np.inf)
        for place, of_class in zip(np.flatnonzero(~self._unseen), own.T, strict=True):
            scores[place, 0][rows] = of_class
        return dropped, scores

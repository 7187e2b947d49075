"""One column of a frame: its kind, and the statistics that the model of that kind keeps of it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import lt
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastnb._base.checks import check_number
from fastnb._base.immutable import Immutable, cached
from fastnb._base.labels import Labels
from fastnb._base.matrix import Matrix
from fastnb._base.stored import Stored, require
from fastnb._models.categorical.model import CategoricalModel
from fastnb._models.categorical.rows import CategoricalRows
from fastnb._models.categorical.statistics import CategoricalStatistics
from fastnb._models.counts.model import CountModel
from fastnb._models.counts.statistics import CountStatistics
from fastnb._models.gaussian.model import FlooredGaussianModel, GaussianModel
from fastnb._models.gaussian.statistics import GaussianStatistics
from fastnb._models.mixed.bins import bin_edges
from fastnb._models.mixed.categories import category_key, category_value
from fastnb._models.mixed.conventions import NO_PERCENT_SIGN, Conventions
from fastnb._models.mixed.dates import DATE_ORDERS
from fastnb._models.mixed.kinds import KINDS
from fastnb._models.mixed.names import Name, errors_with_column_name
from fastnb._models.mixed.parsing import MISSING, Category, parse_category
from fastnb._models.mixed.text_settings import TextSettings
from fastnb._models.protocol import Model
from fastnb._models.text.counting import count_texts
from fastnb._models.text.estimation import Estimation
from fastnb._models.text.pruning import Pruning
from fastnb._models.text.statistics import TextStatistics
from fastnb._scoring.priors import class_log_prior
from fastnb._text.analysis import Analysis
from fastnb.smoothing import Laplace, Smoother

if TYPE_CHECKING:
    from fastnb._models.mixed.frames import Cells, Frame

STATISTICS: dict[str, Any] = {
    "gaussian": GaussianStatistics,
    "categorical": CategoricalStatistics,
    "poisson": CountStatistics,
    "text": TextStatistics,
    "binned": CategoricalStatistics,
    "date": GaussianStatistics,
}
ORDERED_DATES = {f"date-{order}": order for order in DATE_ORDERS}  # a date, with the order of day and month
DECLARABLE_KINDS = (*KINDS, *ORDERED_DATES)
NUMERIC = ("gaussian", "poisson", "binned", "date")
GAUSSIAN = ("gaussian", "date")
CATEGORICAL = ("categorical", "binned")
LARGEST_WEIGHT = 100.0
OWNER = "MixedNB"


@dataclass(frozen=True, eq=False)
class MixedColumn(Immutable, Stored):
    """One column of a table model: its kind, its settings and its statistics.

    The statistics hold only the classes that had a value here, and are None if none had.
    """

    name: Name
    kind: str | None  # None until it is declared or there is a value
    statistics: Any = None
    categories: tuple[Category, ...] = ()  # sorted; a category's place is its code
    text: TextSettings | None = None  # None is the default analysis, with the frame's smoothing
    edges: tuple[float, ...] | None = None  # between bins, whose numbers are the categories
    weight: float | None = None  # of its log-likelihood; None if it was never fitted
    # None in formats 1 and 2, whose columns take only plain numbers and exact categories, with no floor.
    conventions: Conventions | None = None
    span: tuple[float, float] | None = None  # the first and last date, in days since 1970

    def without_statistics(self) -> Self:
        """Return this column with its settings, and without its statistics."""
        return replace(self, statistics=None, categories=(), span=None)

    @property
    def declaration(self) -> str | None:
        """The kind as `columns` would give it, with the order of day and month if that is settled."""
        order = self.conventions and self.conventions.date_order
        return f"date-{order}" if self.kind == "date" and order else self.kind

    def parse_numbers(self, cells: "Cells") -> "Cells":
        """Convert the cells of a numeric or date column to numbers."""
        if cells.family == "numbers" and self.has_percent_signs:
            self._check_fractions(cells)
        return cells.parse(self.conventions, self.kind == "date")

    @property
    def has_percent_signs(self) -> bool:
        """Whether the column was trained on numbers that were written as percentages."""
        return self.conventions is not None and self.conventions.has_percent_signs

    def check_percentages(self, frame: "Frame") -> None:
        """Refuse a frame that holds 62 for the 62% of training, for a caller that skips `parse_numbers`."""
        cells = frame.cells(self.name)
        if cells.family == "numbers":
            with errors_with_column_name(self.name):
                self._check_fractions(cells)

    def _check_fractions(self, cells: "Cells") -> None:
        """Refuse typed numbers whose median is far above the percentages of training.

        Typed numbers share one unit, so a few large ones are only outliers.
        """
        numbers = np.abs(cells.numbers())
        if self.conventions and numbers.any():
            median = float(np.median(numbers[numbers > 0]))
            if self.conventions.exceeds_percentages(median):
                raise ValueError(f"a typical number is {median:g}, which is {NO_PERCENT_SIGN}.")

    def present_cells(self, cells: "Cells") -> "Cells":
        """Leave out the cells that stand for a missing value, and parse numbers and dates."""
        if self.kind in NUMERIC:
            return self.parse_numbers(cells)
        if self.conventions is None:
            return cells
        return (cells if self.kind == "text" else cells.encode()).drop_missing_marks(
            self.conventions.missing_marks
        )

    @property
    def by_class(self) -> CountStatistics | CategoricalStatistics | GaussianStatistics:
        """The statistics that hold this column's classes and their counts."""
        return self.statistics.by_class if self.kind == "text" else self.statistics

    def check_stored(self) -> None:
        """Raise ValueError if the fields that were read from a file are invalid."""
        kind, statistics, categories = self.kind, self.statistics, self.categories
        require(isinstance(self.name, str | int), "name of a column")
        require(kind is None or kind in KINDS, "kind of a column")
        require(self.text is None or (kind == "text" and type(self.text) is TextSettings), "settings")
        require(isinstance(self.conventions, Conventions | None), "conventions")
        require((self.span is not None) == (kind == "date" and statistics is not None), "span of dates")
        if self.span is not None:
            require(type(self.span) is tuple and [*map(type, self.span)] == [float, float], "span of dates")
            require(-np.inf < self.span[0] <= self.span[1] < np.inf, "span of dates")
        if self.weight is not None:
            check_number("weight", self.weight, 0, LARGEST_WEIGHT)
        if self.edges is not None:
            require(kind == "binned" and type(self.edges) is tuple, "bins")
            require(all(type(edge) is float and np.isfinite(edge) for edge in self.edges), "bins")
            require(np.all(np.diff(self.edges) > 0), "order of bins")
        require(
            type(categories) is tuple and all(isinstance(c, str | int | float) for c in categories),
            "categories",
        )
        require(all(map(lt, categories, categories[1:])), "order of categories")
        if statistics is None:
            return
        require(kind is not None and type(statistics) is STATISTICS[kind], "statistics of a column")
        require(self.by_class.class_count.all(), "class counts of a column")
        require(kind != "binned" or self.edges is not None, "bins")
        if kind in CATEGORICAL:
            require(statistics.n_categories.tolist() == [len(categories)], "number of categories")
            require(len(self._codes) == len(categories), "spellings of categories")
        elif kind != "text":
            width = statistics.n_features if kind in GAUSSIAN else statistics.counts.n_words
            require(width == 1, "width of a column")

    def gather_statistics(
        self, cells: "Cells", labels: Labels, weights: np.ndarray | None, n_jobs: int | None
    ) -> Self:
        """Return this column with the statistics of these cells alone."""
        if self.kind is None and cells.family == "dates" and len(cells.rows):
            return replace(self, kind="date").gather_statistics(cells, labels, weights, n_jobs)
        cells = self.present_cells(cells)
        if weights is not None:
            cells = cells.select(weights[cells.rows] > 0)
            weights = weights[cells.rows]
        if len(cells.rows) == 0:
            return self
        labels = _drop_unused_classes(Labels(labels.classes, labels.codes[cells.rows]))
        kind = self.kind or cells.default_kind()
        conventions = self.conventions
        if conventions and kind in NUMERIC and kind != "date":
            conventions = conventions.with_magnitude_of(cells.numbers())
        column = replace(self, kind=kind, conventions=conventions)
        if kind == "text":
            counted = count_texts(self._analysis, cells.texts(), labels, weights, n_jobs)
            return replace(column, statistics=counted)
        if kind == "binned":
            column = replace(column, edges=bin_edges(cells.numbers()) if self.edges is None else self.edges)
            cells = column._bin_indices(cells)
        rows: Matrix | CategoricalRows
        if kind in CATEGORICAL:
            distinct, places = cells.categories()
            keys = column._matching_keys(distinct)
            categories, codes = _choose_spellings(distinct, keys)
            column = replace(column, categories=categories)
            rows = CategoricalRows(_look_up_codes(codes, keys)[places, None], OWNER)
        else:
            rows = column._matrix(cells)
        if kind == "date":
            column = replace(column, span=(float(cells.numbers().min()), float(cells.numbers().max())))
        return replace(column, statistics=STATISTICS[kind].gather(rows, labels, weights, n_jobs))

    def __add__(self, other: Self) -> Self:
        if self.kind and other.kind and self.kind != other.kind:
            raise ValueError(
                f"{self.kind} and {other.kind} statistics do not add. Fit with the same `columns`."
            )
        if self.kind == other.kind == "text" and self._analysis != other._analysis:
            raise ValueError("counts of text that was read with different settings do not add.")
        if self.statistics is None or other.statistics is None:
            return replace(
                other if self.statistics is None else self, name=self.name, kind=self.kind or other.kind
            )
        if self.edges != other.edges:
            raise ValueError("the bins differ, so the counts do not add. Use partial_fit, which keeps them.")
        if (self.conventions is None) != (other.conventions is None):
            return replace(self, conventions=None) + replace(other, conventions=None)
        conventions = self.conventions and other.conventions and self.conventions + other.conventions
        if self.kind not in CATEGORICAL:
            ends = [*(self.span or ()), *(other.span or ())]
            span = (min(ends), max(ends)) if ends else None
            return replace(
                self, statistics=self.statistics + other.statistics, conventions=conventions, span=span
            )
        self._check_comparable(other.categories[0])
        categories, keys = _choose_spellings(
            self.categories + other.categories, [*self._codes, *other._codes]
        )
        total = self.count_statistics().add_aligned(
            _look_up_codes(self._codes, keys), other.count_statistics(), _look_up_codes(other._codes, keys)
        )
        sizes = np.array([len(categories)], np.int64)
        statistics = CategoricalStatistics(total.classes, total.class_count, total.counts, sizes)
        return replace(self, statistics=statistics, categories=categories, conventions=conventions)

    def model(self, smoothing: Smoother) -> Model[Any] | None:
        """Return the Naive Bayes model of this one column, or None if it has learnt nothing.

        Unless it is Gaussian, its joint scores have no prior.
        """
        if self.statistics is None:
            return None
        if self.kind == "text":
            settings = self.text or TextSettings(self._analysis, Pruning(), Estimation(smoothing=smoothing))
            model = settings.model(self.statistics)
            return model if len(model.pruned_statistics.terms) else None
        if self.kind in GAUSSIAN:
            return (FlooredGaussianModel if self.conventions else GaussianModel)(self.statistics).validate()
        no_prior = np.ones(len(self.by_class.classes))
        if self.kind in CATEGORICAL:
            return CategoricalModel(self.statistics, smoothing, class_prior=no_prior).validate()
        return CountModel(self.statistics, Laplace(), False, no_prior, kind="poisson")

    def log_likelihood(
        self, model: Model[Any], cells: "Cells", n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that have a usable value, and their log-likelihoods under each class."""
        if self.kind != "categorical":  # whose missing marks match no category
            cells = self.present_cells(cells)
        if len(cells.rows) == 0:
            return cells.rows, np.empty((0, len(model.classes)))
        if self.text and self.text.temperature:  # the calibrated posterior, less the prior that is in it
            log_shares = class_log_prior(self.by_class.class_count, True, None)
            return cells.rows, model.predict(cells.texts(), "log_proba", n_jobs) - log_shares
        if self.kind == "text":
            return cells.rows, model.predict(cells.texts(), "joint", n_jobs)
        if self.kind not in CATEGORICAL:
            return cells.rows, model.predict(self._matrix(cells), "joint", n_jobs)
        distinct, places = (self._bin_indices(cells) if self.kind == "binned" else cells).categories()
        codes = self._codes_of(distinct)[places]
        known = codes >= 0
        return cells.rows[known], model.predict(CategoricalRows(codes[known, None], OWNER), "joint", n_jobs)

    def _codes_of(self, categories: list[Category]) -> np.ndarray:
        """Return the code of each of these categories, or -1 for one that training did not see.

        A file holds as strings what a frame may hold as numbers or booleans. Either matches the other.
        """
        if isinstance(categories[0], str) == isinstance(self.categories[0], str):
            return _look_up_codes(self._codes_by_spelling(categories), categories)
        parse = _parse_any_spelling if self.conventions else parse_category
        codes = {parse(category): code for code, category in enumerate(self.categories)}
        parsed = [None if self._is_missing_mark(category) else parse(category) for category in categories]
        if self.conventions:  # 5 matches 5%, and the reverse, unless there is a better match
            codes = {parse(_drop_percent_sign(own)): code for code, own in enumerate(self.categories)} | codes
            parsed = [
                own if own is None or own in codes else parse(_drop_percent_sign(category))
                for own, category in zip(parsed, categories, strict=True)
            ]
        if all(isinstance(own, str) for own in codes):
            self._check_comparable(categories[0])
        for category in parsed:
            if isinstance(category, str):
                self._check_comparable(category)
        return _look_up_codes(codes, parsed)

    def _codes_by_spelling(self, cells: list[Category]) -> Mapping[Category, int]:
        """Find the codes of cells: as they are, or else by their key, or else by their value."""
        exact = self._exact_codes
        if self.conventions is None or all(cell in exact for cell in cells):
            return exact
        codes = {}
        for cell in cells:
            code = exact.get(cell)
            if code is None and isinstance(cell, str) and not self._is_missing_mark(cell):
                code = self._codes.get(category_key(cell))
                if code is None and self._value_codes:
                    code = self._value_codes.get(category_value(cell) or "")
                if code is None:  # 5 matches 5%, and the reverse
                    code = self._codes.get(category_key(cell.replace("%", "") if "%" in cell else f"{cell}%"))
            codes[cell] = -1 if code is None else code
        return codes

    def _is_missing_mark(self, cell: Category) -> bool:
        """Tell whether a cell, such as `N/A`, stands for a missing value."""
        if self.conventions is None or not isinstance(cell, str):
            return cell in MISSING
        return cell.strip() in self.conventions.missing_marks

    def _bin_indices(self, cells: "Cells") -> "Cells":
        """Replace each number by the index of its bin."""
        return cells.with_numbers(np.searchsorted(self.edges or (), cells.numbers()[:, 0]))

    @property
    def _analysis(self) -> Analysis:
        """The settings by which a text column is split into terms."""
        return self.text.analysis if self.text else Analysis(folds_dotted_i=self.conventions is not None)

    def _matrix(self, cells: "Cells") -> Matrix:
        """Return the cells' numbers as a matrix of one column."""
        return Matrix(cells.numbers(), OWNER, "real" if self.kind in GAUSSIAN else "counts")

    def count_statistics(self) -> CountStatistics:
        """Return a categorical column's statistics as plain counts, with a word for each category."""
        return CountStatistics(self.statistics.classes, self.statistics.class_count, self.statistics.counts)

    def align_categories(self, other: Self) -> np.ndarray:
        """Return the other column's code for each of this one's categories, or -1 where it has none."""
        self._check_comparable(other.categories[0])
        return _look_up_codes(other._codes, self._codes)

    def _check_comparable(self, category: Category) -> None:
        """Raise ValueError if only one of this category and the column's own is a string.

        Otherwise a column read as the wrong type would quietly count as all unseen.
        """
        if isinstance(category, str) != isinstance(self.categories[0], str):
            raise ValueError(
                "the categories mix strings with numbers or booleans, "
                f"such as {self.categories[0]!r:.60} and {category!r:.60}. Use one type."
            )

    def _matching_keys(self, categories: Sequence[Category]) -> Sequence[Category]:
        """Return the normalized key of each category, which all its spellings share."""
        if self.conventions is None:
            return categories
        return [category_key(own) if isinstance(own, str) else own for own in categories]

    @cached
    def _exact_codes(self) -> dict[Category, int]:
        """The code of each category, by its exact spelling."""
        return {category: code for code, category in enumerate(self.categories)}

    @cached
    def _codes(self) -> dict[Category, int]:
        """The code of each category, by its normalized key."""
        return {key: code for code, key in enumerate(self._matching_keys(self.categories))}

    @cached
    def _value_codes(self) -> dict[str, int]:
        """The codes by truth value, number or date, without the values that several categories share."""
        values = [category_value(str(category)) for category in self.categories]
        counts = Counter(values)
        return {value: code for code, value in enumerate(values) if value and counts[value] == 1}


def _choose_spellings(
    spellings: Sequence[Category], keys: Sequence[Category]
) -> tuple[tuple[Category, ...], dict[Category, int]]:
    """Choose for each key the spelling that sorts first. Return those in order, and each key's code."""
    chosen: dict[Category, Category] = {}
    for spelling, key in sorted(zip(spellings, keys, strict=True)):
        chosen.setdefault(key, spelling)
    return tuple(chosen.values()), {key: code for code, key in enumerate(chosen)}


def _drop_percent_sign(category: Category) -> Category:
    """Return a category without its percent sign, if it is a string."""
    return category.replace("%", "") if isinstance(category, str) else category


def _parse_any_spelling(category: Category) -> Category:
    """Return the number or truth value that a category spells in any notation, or else a string."""
    value = category_value(category) if isinstance(category, str) else None
    return parse_category(value or category)


def _look_up_codes(codes: Mapping[Category, int], categories: Iterable[Category | None]) -> np.ndarray:
    """Return the code of each category, with -1 for one that has none."""
    return np.array([-1 if own is None else codes.get(own, -1) for own in categories], np.int32)


def _drop_unused_classes(labels: Labels) -> Labels:
    """Return the labels without the classes that no row has."""
    used = labels.class_count(None) > 0
    if used.all():
        return labels
    return Labels(labels.classes[used], (np.cumsum(used, dtype=np.int32) - 1)[labels.codes])

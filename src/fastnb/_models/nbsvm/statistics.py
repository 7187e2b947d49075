"""All that the default model keeps of its documents: a table of terms, and each class's size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from fastnb._base.checks import check_flag, check_number, check_whole
from fastnb._base.immutable import cached
from fastnb._base.labels import check_stored_classes, join_classes, known_places, places_in
from fastnb._base.stored import check_array, require
from fastnb._models.nbsvm.table import EMPTY, LABEL, TermTable
from fastnb._native.nbsvm.counting import sum_cells_by_class
from fastnb._text.terms import Terms

LAYER_RATIO = 4  # a layer is folded into the one below once it has this share of that one's terms
SMALLEST_LAYER = 1 << 8
FEW_LAYERS = 3  # these are left as they are, so that a few updates copy nothing


class TableTotals(NamedTuple):
    """Sums over a table of terms, which an update adjusts without reading the whole table."""

    n_terms: int
    documents: np.ndarray  # of each class's cells
    mass: np.ndarray

    @classmethod
    def from_table(cls, table: TermTable, n_classes: int) -> Self:
        return cls(int(np.count_nonzero(table.document_counts)), *sum_cells_by_class(table.cells, n_classes))

    @property
    def class_odds(self) -> np.ndarray:
        """The smoothed odds against each class among all the counts, which scale its log-count ratios."""
        smoothing, own = self.n_terms / 4, self.documents
        return ((own.sum() - own + smoothing) / (own + smoothing)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class NbsvmStatistics:
    """A corpus's counts of terms by class, with any SVM weights that have been fitted beside them.

    The table is a stack of layers, as in a log-structured merge tree: a term's row is that of the last layer
    that has it. So a small update copies only the rows that it changes.
    """

    classes: np.ndarray
    class_count: np.ndarray  # the sum of each class's sample weights
    class_documents: np.ndarray  # int64, the number of each class's documents
    n_documents: int
    weight_unit: float  # the sample weight that counts as 1, which is the mean of those of the first fit
    layers: tuple[TermTable, ...]
    is_complete: bool = True  # whether no term has been dropped to bound the vocabulary
    has_all_words: bool = True  # whether no single word has, though pairs and parts of words may have

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[object, ...]]:
        sizes = self.class_count, self.class_documents, self.n_documents, self.weight_unit
        return type(self), (self.classes, *sizes, (self.table,), self.is_complete, self.has_all_words)

    @cached
    def table(self) -> TermTable:
        """All the terms in one table."""
        table = reduce(lambda newer, older: older.replace_rows(newer, None), reversed(self.layers))
        return (
            table if table.document_counts.all() else table.take(np.flatnonzero(table.document_counts), None)
        )

    @cached
    def totals(self) -> TableTotals:
        return TableTotals.from_table(self.table, len(self.classes))

    def with_table(self, table: TermTable) -> Self:
        return replace(self, layers=(table,))

    def find_rows(self, keys: np.ndarray) -> TermTable:
        """Return a table of the terms that have these distinct keys, without those that are unknown."""
        parts = []
        for layer in reversed(self._current_layers):
            rows = layer.find(keys)
            if len(found := rows[rows >= 0]):
                parts.append(layer.take(found))
                keys = keys[rows < 0]
        return _concatenate_tables(parts) if parts else EMPTY

    @property
    def _current_layers(self) -> tuple[TermTable, ...]:
        """The layers, or the one table if they have been folded already."""
        return (self.table,) if "table" in vars(self) else self.layers

    def replace_rows(self, before: TermTable, after: TermTable) -> Self:
        """Return the statistics with a new layer `after`, given what `find_rows` returns for its terms."""
        changed = replace(self, layers=(*self._current_layers, after))
        old, new = (TableTotals.from_table(table, len(self.classes)) for table in (before, after))
        n_terms, documents, mass = self.totals
        vars(changed)["totals"] = TableTotals(
            n_terms - old.n_terms + new.n_terms,
            documents - old.documents + new.documents,
            mass - old.mass + new.mass,
        )
        return changed

    def fold_layers(self) -> Self:
        """Return the same statistics, with each layer that has grown large folded into the one below it."""
        layers = list(self.layers)
        if len(layers) <= FEW_LAYERS:
            return self
        while len(layers) > 1 and LAYER_RATIO * max(len(layers[-1]), SMALLEST_LAYER) > len(layers[-2]):
            layers[-2:] = [layers[-2].replace_rows(layers[-1], None)]
        folded = replace(self, layers=tuple(layers))
        vars(folded)["totals"] = self.totals
        return folded

    def add_sizes(self, other: "NbsvmStatistics", sign: int = 1) -> Self:
        """Return the same table, with `sign` times the sizes of the other's classes added to these."""
        changed = replace(
            self,
            class_count=np.maximum(self.class_count + sign * other.class_count, 0),
            class_documents=self.class_documents + sign * other.class_documents,
            n_documents=self.n_documents + sign * other.n_documents,
            is_complete=self.is_complete and other.is_complete,
            has_all_words=self.has_all_words and other.has_all_words,
        )
        vars(changed).update({name: vars(self)[name] for name in ("table", "totals") if name in vars(self)})
        return changed

    def align_classes(self, other: Self) -> tuple[Self, Self]:
        """Return both statistics, numbered by the union of their classes."""
        is_known = known_places(self.classes, other.classes) is not None
        classes = self.classes if is_known else join_classes(self.classes, other.classes)
        return self.renumber_classes(classes), other.renumber_classes(classes)

    def renumber_classes(self, classes: np.ndarray) -> Self:
        """Return the statistics under a sorted set of classes that includes their own."""
        if classes is self.classes:
            return self
        places = places_in(classes, self.classes) if len(self.classes) else np.zeros(0, np.int32)
        count, documents = np.zeros(len(classes)), np.zeros(len(classes), np.int64)
        count[places], documents[places] = self.class_count, self.class_documents
        layers = (self.table.renumber_classes(places),)
        return replace(self, classes=classes, class_count=count, class_documents=documents, layers=layers)

    def select_classes(self, is_kept: np.ndarray) -> Self:
        """Return the statistics of only these classes. The others should have no documents."""
        if is_kept.all():
            return self
        return replace(
            self,
            classes=self.classes[is_kept],
            class_count=self.class_count[is_kept],
            class_documents=self.class_documents[is_kept],
            layers=(self.table.renumber_classes(np.where(is_kept, np.cumsum(is_kept) - 1, -1)),),
        )

    def add(self, other: Self, n_jobs: int | None) -> Self:
        """Return the sum of both statistics."""
        left, right = self.align_classes(other)
        smaller, larger = sorted((left.table, right.table), key=len)
        return left.add_sizes(right).with_table(larger.add(smaller, n_jobs=n_jobs))

    def check_stored(self) -> None:
        check_stored_classes(self.classes, self.class_count)
        check_array(self.class_documents, np.int64, self.classes.shape, "sizes of classes")
        check_whole("n_documents", self.n_documents, max(int(self.class_documents.max()), 1), 2**62)
        check_number("weight_unit", self.weight_unit, 5e-324)
        check_flag("is_complete", self.is_complete)
        check_flag("has_all_words", self.has_all_words)
        require([type(layer) for layer in self.layers] == [TermTable], "table of terms")
        require(self.table.cells[:, LABEL].max(initial=0) < len(self.classes), "classes of cells")
        require(self.class_documents.any() and self.class_count.any(), "sizes of classes")


def _concatenate_tables(tables: list[TermTable]) -> TermTable:
    """Return the rows of tables that have no term in common, end to end."""
    if len(tables) == 1:
        return tables[0]
    starts = accumulate((len(table.cells) for table in tables), initial=0)
    ends = [table.indptr[1:] + start for table, start in zip(tables, starts, strict=False)]
    return TermTable(
        reduce(Terms.concatenate, (table.terms for table in tables)),
        np.concatenate([table.document_counts for table in tables]),
        np.concatenate([EMPTY.indptr, *ends]),
        np.concatenate([table.cells for table in tables]),
    ).with_keys(np.concatenate([table.keys for table in tables]))

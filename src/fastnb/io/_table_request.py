"""Matches a file's columns to those of a table model, which reads whole rows."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from fastnb.io._request import (
    Column,
    ColumnIndex,
    Keys,
    KeyTree,
    Request,
    find_named_columns,
    keys_finder,
    leaf_paths,
    position,
    quote_names,
)

if TYPE_CHECKING:  # plain lines do without the models of tables
    from fastnb._models.mixed.statistics import MixedColumn

MAX_HEADER_COLUMNS = 4  # so many names are enough to recognise a header


@dataclass(frozen=True)
class TableRequest(Request):
    """A table request asks for whole rows, in the columns of a table model.

    `text` has those of `names` that are read. A label or kept column that is an int may be a position.
    """

    names: tuple[str, ...] = ()  # of the rows' columns, in the order of training
    missing: tuple[str, ...] = ()  # marks, beside the usual ones
    label_position: int = 0  # in the table that was trained on; 0 is unknown
    # Their kinds and conventions say how to read the cells. Before those are known, cells stay strings.
    model_columns: Mapping[str, "MixedColumn"] = field(default_factory=dict, repr=False, compare=False)
    on_names: Callable[[Sequence[str]], None] | None = field(default=None, repr=False)  # is told a file's

    is_table = True

    @classmethod
    def from_request(cls, request: Request, **fields: object) -> "TableRequest":
        """Return a request for table rows that is like `request`, except in the given fields."""
        arguments = vars(request).copy()
        arguments.update(fields)
        table = cls(**arguments)
        label = table.label and _as_position(table.label)
        return replace(table, label=label, keep=tuple(map(_as_position, table.keep)))

    @property
    def required(self) -> set[Column]:
        return set(self.label_columns)

    @property
    def header_columns(self) -> list[Column]:
        return [*self.text[:MAX_HEADER_COLUMNS], *self.label_columns]

    def places(self, names: Sequence[str], advice: str = "") -> dict[Column, int]:
        if self.on_names:
            self.on_names(names)
        names = ColumnIndex(names)
        is_unnamed = self.names and all(map(str.isdecimal, self.names))
        if is_unnamed and not all(find_named_columns(column, names) for column in self.text):
            others = {
                column: self._find_column(column, names, advice) for column in self._non_feature_columns
            }
            places = self._match_by_position(len(names), others)
            if any(
                self._is_value(names[places[name]], name) for name in self.model_columns if name in places
            ):
                raise ValueError("its first row looks like data, not a header. Pass `header=False`.")
            return places
        return super().places(names, advice)

    def positions(self, width: int) -> dict[Column, int]:
        if self.on_names:
            self.on_names([str(place + 1) for place in range(width)])
        places = {}
        for column in self._non_feature_columns:
            if column == self.label and not position(column) and self.label_position:
                places[column] = self.label_position - 1
            elif 0 < position(column) <= width:
                places[column] = position(column) - 1
            else:
                argument = "label" if column == self.label else "keep"
                raise ValueError(
                    f"with no header, `{argument}` is a position from 1 to {width}, not {column!r}."
                )
        return self._match_by_position(width, places) if self.names else places

    def paths(self, names: Sequence[str], tree: KeyTree) -> dict[Column, tuple[int, Keys]]:
        if not any(tree.values()):
            return {column: (place, ()) for column, place in self.places(names).items()}
        if self.on_names:
            self.on_names([".".join(keys) for keys in leaf_paths(tree)])
        return super().paths(names, tree)

    def absent_optional_columns(self, tree: KeyTree) -> list[str]:
        find_keys = keys_finder(tree)
        absent = [str(column) for column in self.text if not find_keys(column)]
        if len(absent) == len(self.text):
            return []
        if absent:
            self.warn(f"No JSON record has {quote_names(absent)}, so those values are missing.")
        return absent

    @property
    def _non_feature_columns(self) -> list[Column]:
        """The label and kept columns that are not also features."""
        return [column for column in (*self.label_columns, *self.keep) if column not in self.text]

    def _is_value(self, cell: str, name: str) -> bool:
        """Tell whether a cell is a number or one of this column's categories, and so is hardly its name."""
        from fastnb._models.mixed.categories import category_value

        is_number = category_value(cell) is not None and any(map(str.isdigit, cell))
        return is_number or cell.strip() in self.model_columns[name].categories

    def _match_by_position(self, width: int, others: dict[Column, int]) -> dict[Column, int]:
        """Return each wanted column's index, taking the model's columns in order and skipping the label."""
        label = self.label_position - 1 if self.label is None else others.get(self.label, -1)
        places = [place for place in range(width) if place != label]
        if self.label is None and width == len(self.names):
            places = list(range(width))
        if len(places) != len(self.names) or (self.label is not None and label >= width):
            beside = " beside the label" if label >= 0 else ""
            raise ValueError(
                f"its {width} columns are matched by position, but the model has {len(self.names)}{beside}."
            )
        by_name: dict[Column, int] = dict(zip(self.names, places, strict=True))
        return others | {column: by_name[column] for column in self.text if column in by_name}

    def _find_column(self, column: Column, names: Sequence[str], advice: str) -> int:
        found = find_named_columns(str(column), names)
        if not found and column == self.label and not position(column) and "label" not in self.names:
            found = (
                find_named_columns("label", names) if self.label_position else []
            )  # the default, as for a text model
        if len(found) == 1:
            return found[0]
        if column not in self.names:
            return super()._find_column(column, names, advice)
        if found:
            raise ValueError(
                f"columns {found[0] + 1} and {found[1] + 1} are both named {column!r}. Rename one."
            )
        raise ValueError(
            f"there is no column {column!r} among {quote_names(names)}, and training used one.{advice}"
        )


def _as_position(column: Column) -> Column:
    """Return a column that is written in digits as an int, and any other unchanged.

    A model's column may be named "2" and yet stand elsewhere than the column that the user calls 2.
    """
    return int(column) if str(column).isdecimal() and str(int(column)) == column else column


def tidy_name(name: str) -> str:
    """Return a column's name in Unicode NFC and without surrounding space."""
    return unicodedata.normalize("NFC", name).strip()

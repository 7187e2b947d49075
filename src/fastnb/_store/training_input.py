"""Records how a model's training files were read, so that later commands read their input alike.

The record survives `load`, `partial_fit`, `merge` and `save`, but not a new `fit`.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

from fastnb._base.stored import require


class TrainingInput(NamedTuple):
    """The columns and reading options of a model's training files, where they were not the defaults."""

    text: list[str] | None = None
    label: str | list[str] | None = None  # a list has a column of 0 and 1 for each label
    header: bool = True  # whether the table with those columns had a row of names
    format: str | None = None  # only "mail", which a message on its own may not show
    label_delimiter: str | None = None
    missing: list[str] | None = None  # a table's marks, beside the usual ones
    label_position: int = 0  # among a table model's columns, from 1
    mail_headers: str = "filtered"  # as in `Request`

    @property
    def label_columns(self) -> list[str] | None:
        return [self.label] if isinstance(self.label, str) else self.label

    @classmethod
    def from_fields(cls, stored: Mapping[str, object]) -> Self:
        """Build and validate an instance from the stored value of every field."""
        require(stored.keys() == set(cls._fields), "keys of the training input")
        read = cls._make(stored[name] for name in cls._fields)
        require(read.mail_headers in ("filtered", "unfiltered"), "choice of mail headers")
        require(_is_name_list_or_none(read.text), "text columns")
        require(_is_name_list_or_none(read.label_columns), "label column")
        require(isinstance(read.label_delimiter, str | None), "label delimiter")
        require(isinstance(read.header, bool) and isinstance(read.format, str | None), "input format")
        require(_is_name_list_or_none(read.missing), "marks of missing values")
        require(type(read.label_position) is int and read.label_position >= 0, "label's position")
        return read

    def non_default_fields(self) -> dict[str, object]:
        """Return the fields that training set, and any filtering of mail headers."""
        return {name: value for name, value in self._asdict().items() if value != _UNSET_VALUES[name]}

    def fill_unset_from(self, other: Self) -> Self:
        """Return a copy whose unset fields are taken from `other`, for the merge of two models.

        The columns are taken together, because a position means nothing in another table.
        """
        columns = self if self.text or self.label or self.label_position else other
        return columns._replace(
            format=self.format or other.format,
            mail_headers=other.mail_headers if self.mail_headers == "filtered" else self.mail_headers,
            label_delimiter=self.label_delimiter or other.label_delimiter,
            missing=list(dict.fromkeys([*(self.missing or ()), *(other.missing or ())])) or None,
        )


_UNSET_VALUES = TrainingInput(mail_headers="unfiltered")._asdict()


def _is_name_list_or_none(columns: object) -> bool:
    return columns is None or (isinstance(columns, list) and {*map(type, columns)} == {str})

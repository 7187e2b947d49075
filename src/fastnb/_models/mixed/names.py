"""The names of a frame's columns, and errors that give them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TypeVar

from fastnb._base.column_names import ColumnIndex

Name = str | int
Value = TypeVar("Value")


@contextmanager
def errors_with_column_name(name: Name) -> Iterator[None]:
    """Put the column's name before the message of a TypeError or ValueError raised in this context."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Column {name!r}: {error}") from None


def match_names(columns: Mapping[Name, Value], wanted: Collection[Name]) -> dict[Name, Value]:
    """Rename each column that spells a wanted name in another way, as `Signup Date` spells `signup_date`."""
    spare = ColumnIndex(name for name in columns if isinstance(name, str) and name not in wanted)
    renamed: dict[Name, Name] = {}
    for name in wanted:
        found = [] if name in columns else spare.find(name)
        if len(found) > 1:
            raise ValueError(
                f"Both {spare[found[0]]!r} and {spare[found[1]]!r} could be {name!r}. Rename one."
            )
        if found:
            renamed.setdefault(spare[found[0]], name)
    return {renamed.get(name, name): value for name, value in columns.items()}


def require_columns(wanted: Collection[Name], present: Collection[Name], complaint: str) -> None:
    """Raise ValueError if some wanted columns are absent, and suggest a similar name."""
    absent = [name for name in wanted if name not in present]
    if absent:
        spare = sorted(map(str, set(present).difference(wanted)))
        close = get_close_matches(str(absent[0]), spare, n=1)
        hint = f" Is {close[0]!r} meant to be {absent[0]!r}?" if close else ""
        raise ValueError(f"{complaint}: {', '.join(map(repr, absent[:10]))}.{hint}")

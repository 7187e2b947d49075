"""Finds columns by name, position or dotted path, in time that does not grow with their number."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

Column = str | int
Keys = tuple[str, ...]  # a path into nested objects
KeyTree = Mapping[str, "KeyTree"]  # each key of an object, with the keys nested under it
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[ _-]++(?=\d)")


def _fold_case(name: str) -> str:
    """Return a column name in NFC, case-folded and without white space at its ends."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def _join_words(name: str) -> str:
    """Return a column name case-folded, and without the spaces, hyphens and underscores between its words.

    `_id` stays apart from `id`, and `q1_2` from `q12`.
    """
    name = _BETWEEN_DIGITS.sub("\0", " ".join(_fold_case(name).split()))
    return name[:1] + name[1:-1].replace(" ", "").replace("_", "").replace("-", "") + name[1:][-1:]


class ColumnIndex(tuple[str, ...]):
    """A file's column names, with an index for each way of spelling them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._indexes: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def find(self, column: Column) -> list[int]:
        """Return the indices of the columns that have this name.

        An exact spelling wins, then one in another letter case, then one with other marks between its words.
        """
        if not isinstance(column, str):
            return []
        for spell in (str, _fold_case, _join_words):
            if spell not in self._indexes:
                index: dict[str, list[int]] = {}
                for place, name in enumerate(self):
                    index.setdefault(spell(name), []).append(place)
                self._indexes[spell] = index
            if places := self._indexes[spell].get(spell(column)):
                return places
        return []


def find_named_columns(column: Column, names: Sequence[str]) -> list[int]:
    """Return the indices of the columns that have this name. For many look-ups, pass a `ColumnIndex`."""
    return (names if isinstance(names, ColumnIndex) else ColumnIndex(names)).find(column)


def position(column: Column) -> int:
    """Return a column's 1-based position, or 0 if it is a name."""
    return int(column) if str(column).isdecimal() else 0


def keys_finder(tree: KeyTree) -> Callable[[Column], Keys]:
    """Return a function that resolves a column's name or dotted path to the nested keys of `tree`.

    It does what `resolve_keys` does, but indexes each level of the tree only once.
    """
    names = ColumnIndex(tree)
    inner_finder = cache(lambda name: keys_finder(tree[name]))

    def find_keys(column: Column) -> Keys:
        """Return the nested keys that a name or dotted path stands for, or () if there are none."""
        if found := names.find(column):
            return (names[found[0]],)
        path = str(column)
        for dot in reversed([place for place, char in enumerate(path) if char == "."]):
            for place in names.find(path[:dot]):
                if inner := inner_finder(names[place])(path[dot + 1 :]):
                    return names[place], *inner
        return ()

    return find_keys


def resolve_keys(column: Column, tree: KeyTree) -> Keys:
    """Return the nested keys that a column's name or dotted path stands for, or () if there are none.

    A key that has a dot in it takes precedence over a path.
    """
    return keys_finder(tree)(column)

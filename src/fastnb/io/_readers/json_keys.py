"""Finds the columns of a JSON file, which has no header: each record brings its own keys."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fastnb.io._readers.json_records import ANSWER, Fields, Json, JsonObject
from fastnb.io._request import MAX_COLUMNS, Keys, Request, keys_finder
from fastnb.io._table_request import TableRequest

MAX_CELLS_PER_VALUE = 1000  # a table is held densely, so this keeps its cost linear in the file's size
_PRODIGY_KEYS = {"_task_hash", "_input_hash", "_view_id"}
Tree = dict[str, "Tree"]
Shape = tuple[JsonObject, int]  # a record, and how many have the same keys


class FieldFinder:
    """Tells where the wanted columns lie in the records of one file.

    A text's columns must show in the first block of records. A table's may first show anywhere.
    """

    def __init__(self, request: Request) -> None:
        self._request, self._quiet = request, replace(request, warn=lambda message: None)
        self._tree: Tree = {}
        self._n_keys = 0
        self.fields: Fields = {}
        self.is_settled = False

    def update(self, shapes: Iterable[Shape]) -> None:
        """Look for the columns in the next block's records, which are parsed only as far as needed."""
        n_known = self._n_keys
        for number, (record, _) in enumerate(shapes):
            self._n_keys += merge_keys(self._tree, record, enters_lists=not self._request.is_table)
            if number == 0 and not n_known and self._has_all_columns():
                break
        if self._n_keys > n_known:
            absent = self._quiet.absent_optional_columns(self._tree)
            self.fields = self._find_fields(self._tree | {name: {} for name in absent})
            self.is_settled = not absent
        elif not self.fields and self._request.is_table:  # an empty object is a row of missing values
            self.fields = {column: (str(column),) for column in self._request.columns}
        if self._request.is_table and not self.is_settled:
            _check_key_count(self._n_keys)

    def finish(self) -> None:
        """Warn of the columns that no record had."""
        if not self.is_settled:
            self._request.absent_optional_columns(self._tree)

    def _has_all_columns(self) -> bool:
        """Return whether the keys seen so far include every wanted column."""
        return all(map(keys_finder(self._tree), self._request.with_model_columns().columns))

    def _find_fields(self, tree: Tree) -> Fields:
        """Return the keys that lead to each wanted column, and to the answer in a Prodigy export."""
        names = list(tree)
        paths = self._request.paths(names, tree)
        fields = {column: (names[place], *inner) for column, (place, inner) in paths.items()}
        if self._request.label is not None and "answer" in tree and not _PRODIGY_KEYS.isdisjoint(tree):
            fields[ANSWER] = ("answer",)
        return fields


def merge_keys(tree: Tree, value: Json, enters_lists: bool) -> int:
    """Add a value's keys to the tree, and return how many were new."""
    n_new = 0
    if isinstance(value, dict):
        for key, inner in value.items():
            n_new += key not in tree
            n_new += merge_keys(tree.setdefault(key, {}), inner, enters_lists)
    elif enters_lists and isinstance(value, list):
        n_new += sum(merge_keys(tree, item, True) for item in value if isinstance(item, list | dict))
    return n_new


def wants_only_names(request: Request) -> bool:
    """Return whether the request asks only for a table's column names, and not for its rows."""
    return isinstance(request, TableRequest) and request.on_names is not None


def report_all_keys(shapes: Iterable[Shape], request: Request) -> None:
    """Pass the keys of a whole file to the request as a table's column names, and raise if too sparse."""
    counts: Counter[Keys] = Counter()
    n_records = 0
    for record, n_alike in shapes:
        n_records += n_alike
        counts.update(dict.fromkeys(_leaf_paths(record), n_alike))
        _check_key_count(len(counts))

    def is_too_sparse() -> bool:
        """Return whether the records would fill too few of the cells of a table with all their keys."""
        return n_records * len(counts) > MAX_CELLS_PER_VALUE * counts.total()

    if is_too_sparse():  # a column of one value cannot tell classes apart
        counts = Counter({keys: count for keys, count in counts.items() if count > 1})
    if is_too_sparse():
        raise ValueError(
            f"its records have {len(counts):,} different keys, and fill under 1 in {MAX_CELLS_PER_VALUE:,} "
            "of a table's cells. If the keys are data, such as words or ids, join them into one text field."
        )
    tree: Tree = {}
    for keys in counts:
        branch = tree
        for key in keys:
            branch = branch.setdefault(key, {})
    if tree:
        request.paths(list(tree), tree)


def _leaf_paths(record: JsonObject) -> Iterator[Keys]:
    """Yield the keys that lead to each value of a record that is not itself an object with keys."""
    for key, value in record.items():
        if value and isinstance(value, dict):
            yield from ((key, *inner) for inner in _leaf_paths(value))
        else:
            yield (key,)


def _check_key_count(n_keys: int) -> None:
    if n_keys > MAX_COLUMNS:
        raise ValueError(f"its records have more different keys than the limit of {MAX_COLUMNS:,} columns.")

"""Picks the wanted fields out of parsed JSON objects, for JSON Lines and arrays alike.

Numbers and booleans become text. A number in a text or kept field stays as written, while the label `1.0` is
`1`. A kept list or object is written as JSON. A key that itself has a dot wins over a dotted path. A path
goes through lists, and the texts that it finds are joined by line breaks.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from fastnb.io._arrow import string_lists
from fastnb.io._request import Column, Keys, Problem, Records, Request, describe_several_labels

MAX_NESTING = 200
TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING} levels"
FEWEST_BLOCK_ROWS = 256  # to share the fixed cost of each column
MAX_BLOCK_CELLS = 1 << 22
MISSING = object()
ANSWER = "\0answer"  # the column for an annotator's answer about the record's label, in Prodigy's exports
DECLINED = ("reject", "ignore")
Fields = dict[Column, Keys]
Json = dict[str, "Json"] | list["Json"] | str | bytes | float | None
JsonObject = dict[str, Json]

# A number with a point or an exponent is parsed to the bytes that spell it. Only short ones can be very
# many in a record, and those repeat, so sharing them keeps its memory within ten times its size.
DECODER = json.JSONDecoder(parse_float=lru_cache(1 << 14)(str.encode))


def describe_invalid_record(value: object, source: str) -> str | None:
    """Return why a value parsed from `source` cannot be a record, or None if it can."""
    if not isinstance(value, dict):
        return f"it is not a JSON object (it starts {source[:50]!r})"
    if source.count("{") + source.count("[") <= MAX_NESTING:
        return None
    level: list[list[Json] | JsonObject] = [value]
    for _ in range(MAX_NESTING):
        members = (
            member for outer in level for member in (outer.values() if isinstance(outer, dict) else outer)
        )
        level = [member for member in members if isinstance(member, list | dict)]
    return TOO_DEEP if level else None


def rows_per_block(fields: Fields) -> int:
    """Return how many records may be picked at once: each costs a cell for every field, even if absent."""
    return max(MAX_BLOCK_CELLS // (len(fields) + 1) + 1, FEWEST_BLOCK_ROWS)


def value_at(value: object, keys: Keys, enters_lists: bool) -> object:
    """Return what the keys lead to, or MISSING. Through lists, it is one list of all that they lead to."""
    for depth, key in enumerate(keys):
        if enters_lists and isinstance(value, list):
            return list(_values_through_lists(value, keys[depth:]))
        value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
    return value


def _values_through_lists(value: Json, keys: Keys) -> Iterator[Json]:
    """Yield every value that the keys lead to, entering each list on the way."""
    if isinstance(value, list):
        for item in value:
            yield from _values_through_lists(item, keys)
    elif not keys and value is not None:
        yield value
    # Label Studio keeps the draft of an annotation that was skipped.
    elif isinstance(value, dict) and value.get("was_cancelled") is not True:
        yield from _values_through_lists(value.get(keys[0]), keys[1:])


def pick_fields(
    objects: Iterable[tuple[int, JsonObject]], problems: list[Problem], fields: Fields, request: Request
) -> Records:
    """Return the fields of the good records, and add the bad ones to `problems`."""
    request = request.for_columns(fields)
    required, enters_lists = request.required, not request.is_table
    always = [column for column in fields if column in required]
    by_first_key = defaultdict(list)
    for column in fields.keys() - required:
        by_first_key[fields[column][0]].append(column)
    numbers: list[int] = []
    columns: dict[Column, list[str | None]] = {column: [] for column in fields}
    label = request.label if request.multi_label and not request.more_labels else None
    label_lists: list[list[str] | None] = []
    for number, record in objects:
        present = [column for key in record for column in by_first_key.get(key, ())] if by_first_key else []
        try:
            cells = {
                column: _value_to_cell(
                    value_at(record, fields[column], enters_lists), column, fields[column], request
                )
                for column in always + present
            }
            if label is not None and label in fields:
                label_lists.append(_label_list(value_at(record, fields[label], enters_lists), fields[label]))
        except ValueError as error:
            if ANSWER not in fields or record.get("answer") not in DECLINED:
                problems.append((number, str(error)))
            continue
        if not fields:
            problems.append((number, "it is an empty object"))
            continue
        for column, cell in cells.items():
            if n_absent := len(numbers) - len(values := columns[column]):
                values += [None] * n_absent
            values.append(cell)
        numbers.append(number)
    for values in columns.values():
        values += [None] * (len(numbers) - len(values))
    return Records(
        numbers, {**columns}, problems, label_lists=string_lists(label_lists) if label_lists else None
    )


def _value_to_cell(value: object, column: Column, keys: Keys, request: Request) -> str | None:
    """Convert a JSON value to its column's string, and raise if it cannot be a text or label as needed."""
    if isinstance(value, str):
        return value
    is_label = column == request.label and not request.more_labels
    is_text = not request.is_table and column in request.text
    if is_label and (labels := _label_list(value, keys)) is not None:
        if request.multi_label:  # `Records.label_lists` has the labels, so the cell serves only `keep`
            return _spell_value(value, False) if column in (*request.keep, *request.text) else None
        if len(set(labels)) > 1:  # annotators who agree give one label
            raise ValueError(describe_several_labels(len(set(labels))))
        return labels[0] if labels else None
    if is_label:
        value = _unwrap_choices(value)
    if is_text and isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    if is_label or is_text:
        if value is MISSING:
            raise ValueError(f"it has no {'.'.join(keys)!r}")
        _refuse_nested([value], keys)
    return _spell_value(value, is_label)


def _unwrap_choices(value: object) -> object:
    """Return the value inside {"choices": ...}, as Label Studio's short export has it, or else the value."""
    return value["choices"] if isinstance(value, dict) and list(value) == ["choices"] else value


def _label_list(value: object, keys: Keys) -> list[str] | None:
    """Return the labels in a JSON list as strings, or None if the value is not a list."""
    if not isinstance(items := _unwrap_choices(value), list):
        return None
    _refuse_nested(items, keys)
    return [_spell_value(item, is_label=True) or "" for item in items]


def _refuse_nested(values: Iterable[object], keys: Keys) -> None:
    """Raise if a value is a list or object, and suggest a dotted path into it."""
    for value in values:
        if isinstance(value, list | dict):
            paths = list(islice(_paths_to_values(value, keys), MAX_NESTING))
            longest = max(paths or [keys], key=len)
            example = ".".join(longest)
            advice = f". Name a field in it with a dotted path, such as {example[:80]!r}"
            raise ValueError(
                f"its {'.'.join(keys)!r} is a list or object, not one value"
                + advice * (example != ".".join(keys))
            )


def _paths_to_values(value: object, keys: Keys) -> Iterator[Keys]:
    """Yield the keys that lead to each scalar in a value, following only the first item of a list."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _paths_to_values(inner, (*keys, key))
    elif isinstance(value, list):
        yield from _paths_to_values(value[0], keys) if value else ()
    else:
        yield keys


def _spell_value(value: object, is_label: bool) -> str | None:
    """Return a JSON value as a string, or None if it is null or missing."""
    if isinstance(value, bytes):
        if (
            not is_label or abs(number := float(value)) > 2**53
        ):  # past this, a float's digits are not the file's
            return value.decode()
        # JSON has one kind of number, so 1.0 and 1 are one label.
        return str(int(number)) if number.is_integer() else repr(number)
    if value is MISSING or value is None or value != value:
        return None
    if type(value) is int:
        return str(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=float)

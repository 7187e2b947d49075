"""The JSON Lines kernel gives what Python's `json` gives, or declines, and its hashes hide no key."""

import json

import numpy as np

from fastnb._native.text.json_lines import line_bounds
from fastnb.io._readers.json import LineBlock, find_shapes, parse_by_kernel, parse_by_python
from fastnb.io._readers.json_keys import merge_keys
from fastnb.io._request import Request

FIELDS = {"text": ("text",), "meta.label": ("meta", "label"), "id": ("id",), "meta.é": ("meta", "é")}
KEYS = ["text", "meta", "label", "id", "é", "", "tex", "texts"]
CHARACTERS = [*'ab #!"\\/]{},:\n\r\t\b\f\0\x1f\x7f\x80é߿ࠀ’\uffff😀', "a longer run of plain text"]
SCALARS = ["0", "-0", "12", "-7", "1.0", "-0.50", "1e3", "2E-2", "true", "false", "null", "NaN", "-Infinity"]
DAMAGE = [
    *'"\\{}[],: \t\r\n\x0b\0-+.0159eEuI',
    "",
    "",
    "\\u",
    "\\ud83d",
    "\\uDE00",
    "\ufeff",
    "null",
    "9" * 5000,
]


def string(rng, text=None):
    text = "".join(rng.choices(CHARACTERS, k=rng.randrange(9))) if text is None else text
    return json.dumps(text, ensure_ascii=rng.random() < 0.5).replace("/", rng.choice(["/", "\\/"]))


def value(rng, depth):
    kind = rng.randrange(6 if depth < 3 else 4)
    if kind == 5:
        return members(rng, depth, [])
    if kind == 4:
        return "[" + " ,".join(value(rng, depth + 1) for _ in range(rng.randrange(3))) + " ]"
    return string(rng) if kind < 2 else rng.choice(SCALARS)


def members(rng, depth, pairs):
    pairs = pairs + [(key, value(rng, depth + 1)) for key in rng.choices(KEYS, k=rng.randrange(3))]
    rng.shuffle(pairs)
    colon, comma = rng.choice([(":", ","), (": ", ", "), ("\t: ", " ,\r")])
    return "{" + comma.join(string(rng, key) + colon + item for key, item in pairs) + "}"


def line(rng):
    label = rng.choice([string(rng), value(rng, 2), f"[{value(rng, 3)}]"])
    meta = rng.choice(["%s"] * 9 + ["[%s]"]) % members(rng, 1, [("label", label)])
    text = members(rng, 0, [("text", string(rng)), ("meta", meta)])
    for _ in range(rng.choice([0, 0, 1, 2])):
        place = rng.randrange(len(text) + 1)
        text = text[:place] + rng.choice(DAMAGE) + text[place + rng.randrange(2) :]
    return text


def key_tree(blocks):
    tree = {}
    for block in blocks:
        for record, _ in find_shapes(block, is_first=False):
            merge_keys(tree, record, enters_lists=True)
    return tree


def run(rng, folder):
    data = (rng.choice(["\n", "\r\n", "\n \n"]).join(line(rng) for _ in range(rng.randint(1, 2)))).encode()
    data = (
        data[: rng.choice([len(data)] * 9 + [rng.randrange(len(data) + 1)])].decode(errors="ignore").encode()
    )
    block = LineBlock(1, data, line_bounds(data + b"\n", ord("\n")).clip(0, len(data)))
    if len(block.bounds) > 1:
        shifted = LineBlock(1, b"\n" + data, np.append(0, block.bounds + 1))  # a first line is never hashed
        lines = [block.part(row, 1) for row in range(len(block.bounds) - 1)]
        assert key_tree([shifted]) == key_tree(lines), data
    label = rng.choice([None, "meta.label"])
    request = Request(("text",), label, tuple(FIELDS), None, None, True, "utf-8")
    found = parse_by_kernel(block, FIELDS, request)
    if found is None:
        return False
    expected = parse_by_python(block, FIELDS, request)
    assert not expected.problems, data
    assert list(found.numbers) == expected.numbers, data
    assert {name: cells.to_pylist() for name, cells in found.columns.items()} == expected.columns, data
    return True

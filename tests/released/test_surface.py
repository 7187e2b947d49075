"""A program written against a release keeps working: its names, arguments, flags and outputs remain."""

import json
from pathlib import Path

import pytest

from fastnb.cli._app import _build_parser

from .surface import REQUIRED, losses, surface

FIXTURES = Path(__file__).parents[1] / "fixtures"
X, Y = ["x", "positional_or_keyword", REQUIRED], ["y", "positional_or_keyword", "1"]
Z = ["z", "positional_or_keyword", "2"]
# Defaults that have changed on purpose. CHANGELOG.md gives the upgrade step for each.
CHANGED_DEFAULTS = {
    f"fastnb.TextClassifierCV(): {[name, 'keyword_only', old]} is gone or has changed"
    for name, old in [("scoring", "'accuracy'"), ("refine", "False")]
} | {
    f"fastnb.MultiLabelTextClassifier(): {[name, 'keyword_only', old]} is gone or has changed"
    for name, old in [("analyzer", "'word'"), ("min_length", "2")]
}
# None and 0 differ only for a model with a stored threshold, which no earlier release could make.
CHANGED_DEFAULTS |= {
    "fastnb.distributed.predict_files(): ['min_probability', 'keyword_only', '0.0'] is gone or has changed",
    "$ fastnb predict: ['--min-probability', 'option', '0.0'] is gone or has changed",
}


def test_every_released_surface_is_still_there():
    _build_parser.cache_clear()  # the commands are recorded as the parser is built
    files, current = sorted(FIXTURES.glob("*-surface.json")), surface()
    assert files
    for file in files:
        lost = losses(json.loads(file.read_text(encoding="utf-8")), current)
        assert [loss for loss in lost if loss not in CHANGED_DEFAULTS] == [], file.name
    arguments = current["fastnb.TextClassifierCV()"]["arguments"]
    assert ["scoring", "keyword_only", "None"] in arguments and [
        "refine",
        "keyword_only",
        "True",
    ] in arguments


@pytest.mark.parametrize(
    ("kind", "old", "new", "breaks"),
    [
        ("names", ["a"], ["b", "a"], False),
        ("names", ["a"], ["b"], True),
        ("names", ["a"], None, True),
        ("columns", ["a", "b"], ["a", "b", "c"], False),
        ("columns", ["a", "b"], ["b", "a"], True),
        ("arguments", [X, Y], [X, Y, Z], False),
        ("arguments", [X, Y], [X, Z, Y], True),
        ("arguments", [X, Y], [X], True),
        ("arguments", [X], [["x", "positional_or_keyword", "None"]], False),
        ("arguments", [X], [["x", "keyword_only", "None"]], True),
        ("arguments", [X, Y], [X, ["y", "positional_or_keyword", "2"]], True),
        ("arguments", [X, Y], [X, ["y", "keyword_only", "1"]], True),
        ("arguments", [X], [X, ["z", "keyword_only", REQUIRED]], True),
        ("arguments", [["--a", "option", "1"]], [["--a", "option repeated", "[1]"]], False),
        ("arguments", [["--a", "option", "1"]], [["--a", "option repeated", "[2]"]], True),
    ],
)
def test_only_optional_additions_are_allowed(kind, old, new, breaks):
    assert bool(losses({"f": {kind: old}}, {"f": {kind: new}})) == breaks

"""Reads the answers that releases recorded, and compares today's with them."""

import json
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


def read_records(kind):
    """Return the entries of every release's file of this kind: answers, files or commands."""
    return {
        name: recorded
        for file in sorted(FIXTURES.glob(f"*-{kind}.json"))
        for name, recorded in json.loads(file.read_text(encoding="utf-8")).items()
    }


def assert_alike(actual, recorded):
    if isinstance(recorded, dict):
        for key, item in recorded.items():
            assert_alike(actual[key], item)
    elif isinstance(recorded, list):
        for pair in zip(actual, recorded, strict=True):
            assert_alike(*pair)
    elif isinstance(recorded, float):
        assert actual == pytest.approx(recorded, rel=1e-12, abs=1e-9, nan_ok=True)
    else:
        assert actual == recorded

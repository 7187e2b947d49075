"""Describes a table model's columns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fastnb._store.model_info import describe_columns as describe_columns

if TYPE_CHECKING:
    from fastnb._models.mixed.model import MixedModel

COLUMNS_SHOWN = 200
NAME_LENGTH = 40


def format_column_table(model: "MixedModel") -> Iterator[str]:
    """Yield the lines of a table of each column's kind, and of its weight if weights were fitted."""
    has_weights = any(column.weight is not None for column in model.columns)
    rows = [("Column", "Kind", "Weight")]
    for name, facts in list(describe_columns(model).items())[:COLUMNS_SHOWN]:
        weight = "" if facts["kind"] == "ignored" else f"{facts['weight']:6.2f}"
        rows.append((name, str(facts["kind"] or "empty"), weight))
    width = min(max(len(name) for name, _, _ in rows), NAME_LENGTH)
    for name, kind, weight in rows:
        yield f"{name:<{width}}  {kind:<11}  {weight * has_weights}".rstrip()
    if len(model.columns) > COLUMNS_SHOWN:
        yield f"and {len(model.columns) - COLUMNS_SHOWN:,} more, which 'fastnb info --json' lists"

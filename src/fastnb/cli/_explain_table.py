"""The `fastnb explain` command for a table model."""

import json
import math
from typing import Any

import numpy as np

from fastnb._base.column_names import ColumnIndex, find_named_columns
from fastnb._jobs.tables import row_fields
from fastnb._models.capabilities import reads_text
from fastnb._models.mixed.dates import spell_date
from fastnb._models.mixed.model import MixedModel
from fastnb._models.mixed.statistics import GAUSSIAN, MixedColumn
from fastnb._store.training_input import TrainingInput
from fastnb.cli._columns import describe_columns
from fastnb.cli._terminal import json_number, print_fields, print_json, print_table
from fastnb.io._reading import parse_table_row, quote_names

ROW_SYNTAX = "A row is a JSON object, or words such as COL=VALUE"
VALUE_LENGTH = 40


def explain_row(
    model: MixedModel, remembered: TrainingInput, words: list[str], chosen: object, as_json: bool
) -> None:
    """Print a table row's label and probability, and the log-odds that each column contributes."""
    cells = _parse_row(words, model, remembered)
    row = parse_table_row(cells, **row_fields(model, remembered))
    explanation = model.explain(row, chosen)
    probability = float(model.predict(row, "proba", 1)[0, model.classes.tolist().index(explanation.label)])
    parts = [(name, (cells[str(name)] or "").strip(), odds) for name, odds in explanation.contributions]
    contributing = dict(explanation.contributions)
    left_out = [str(name) for name in model.needed if name not in contributing]
    if as_json:
        sides = {"label": explanation.label, "rival": explanation.rival, "probability": probability}
        odds = {"score": json_number(explanation.score), "prior": json_number(explanation.prior)}
        own = [{"column": name, "value": cell, "log_odds": json_number(part)} for name, cell, part in parts]
        print_json({**sides, **odds, "contributions": own, "left_out": left_out})
        return
    fields = [
        ("Label", explanation.label),
        ("Probability", f"{probability:.4f}"),
        ("Rival", explanation.rival),
    ]
    print_fields(fields + [("Missing or unseen", quote_names(left_out))] * bool(left_out))
    parts += [("(prior)", "", explanation.prior), ("(score)", "", explanation.score)]
    rows = ([name, cell[:VALUE_LENGTH], f"{part:+.3f}"] for name, cell, part in parts)
    print_table(["Column", "Value"], ["Log-odds"], rows)


def _parse_row(words: list[str], model: MixedModel, remembered: TrainingInput) -> dict[str, str | None]:
    """Parse a row given as JSON or as COL=VALUE arguments into its cells, by the model's column names.

    A JSON record may have other keys too, but each COL=VALUE argument must name a column.
    """
    names, is_json = (
        ColumnIndex(map(str, model.kinds)),
        len(words) == 1 and words[0].lstrip("\ufeff \r\n")[:1] == "{",
    )
    given = _parse_json_row(words[0]) if is_json else dict(map(_parse_assignment, words))
    cells = {
        names[found[0]]: cell for key, cell in given.items() if (found := find_named_columns(key, names))
    }
    others = [
        key
        for key in given
        if not (find_named_columns(key, names) or find_named_columns(key, remembered.label_columns or ()))
    ]
    if others and not (is_json and cells):
        raise ValueError(f"The model has no column {others[0]!r:.60}. It has {quote_names(names)}.")
    return cells


def _parse_assignment(word: str) -> tuple[str, str | None]:
    """Split a COL=VALUE argument into the column's name and the value."""
    name, equals, value = word.partition("=")
    if not equals:
        raise ValueError(f"{ROW_SYNTAX}, not {word!r:.60}.")
    return name, value


def _parse_json_row(text: str) -> dict[str, str | None]:
    """Parse one JSON object into the text of its cells, by column name."""
    try:
        return _flatten_record(json.loads(text.lstrip("\ufeff"), parse_float=str), "")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{ROW_SYNTAX}, and this is not one JSON object: {error}.") from None


def _flatten_record(record: dict[str, object], path: str) -> dict[str, str | None]:
    """Flatten a nested JSON object into text cells, whose names join the keys with dots."""
    cells: dict[str, str | None] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flatten_record(value, f"{path}{key}.")
        else:
            cells[path + key] = (
                value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
            )
    return cells


def explain_columns(model: MixedModel, chosen: object, top: int, as_json: bool) -> None:
    """Print each column's kind and weight, and its typical values in each class."""
    facts, summaries = describe_columns(model), {}
    for column in model.columns:
        typical = _summarize_column(column, model, top).items()
        by_class = {str(label): own for label, own in typical if chosen in (None, label)}
        facts[str(column.name)]["classes"] = summaries[str(column.name)] = by_class
    if as_json:
        print_json(facts)
        return
    rows = [
        [
            *(("", "", "") if at else (name, own["kind"], f"{own['weight']:.2f}")),
            label,
            _format_summary(values),
        ]
        for name, own in facts.items()
        for at, (label, values) in enumerate(summaries[name].items())
    ]
    print_table(["Column", "Kind", "Weight", "Class", "Typical values"], [], rows)


def _summarize_column(column: MixedColumn, model: MixedModel, top: int) -> dict[object, dict[str, Any]]:
    """Return each class's typical values in a column: top terms, mean and deviation, or category shares."""
    if (own := column.model(model.smoothing)) is None:
        return {}
    if reads_text(own):
        terms = own.top_features(top, False).items()
        return {label: {"terms": [term for term, _ in found]} for label, found in terms}
    statistics, labels = column.statistics, own.classes.tolist()
    if column.kind in GAUSSIAN:
        moments = zip(
            labels, statistics.means[:, 0].tolist(), statistics.variances[:, 0].tolist(), strict=True
        )
        spell = spell_date if column.kind == "date" else float
        return {
            label: {"mean": spell(mean), "deviation": math.sqrt(square)} for label, mean, square in moments
        }
    counts, typical = statistics.counts, {}
    for number, (label, n_rows) in enumerate(zip(labels, statistics.class_count.tolist(), strict=True)):
        is_own = counts.classes == number
        codes, shares = counts.words[is_own], counts.values[is_own] / n_rows
        if column.kind == "poisson":
            typical[label] = {"mean": shares.sum()}
        else:
            commonest = np.argsort(-shares, kind="stable")[:top]
            typical[label] = {"shares": {_category_name(column, codes[at]): shares[at] for at in commonest}}
    return typical


def _category_name(column: MixedColumn, code: int) -> str:
    """Return the name of the category with this code, or the range of the bin."""
    category = column.categories[code]
    if column.edges is None:
        return str(category)
    edges = (-math.inf, *column.edges, math.inf)
    return f"{edges[int(category)]:.8g} to {edges[int(category) + 1]:.8g}"


def _format_summary(values: dict[str, Any]) -> str:
    """Format one class's typical values in a column as a line of text."""
    if "shares" in values:
        return ", ".join(f"{name[:VALUE_LENGTH]} ({share:.0%})" for name, share in values["shares"].items())
    if "terms" in values:
        return ", ".join(values["terms"])
    if isinstance(values["mean"], str):
        return f"mean {values['mean']}, deviation {values['deviation']:.5g} days"
    return ", ".join(f"{name} {value:.5g}" for name, value in values.items())

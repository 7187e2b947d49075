"""The `fastnb info` command, which describes a model file."""

import numpy as np

from fastnb._models.capabilities import reads_table
from fastnb._store.model_file import read_model
from fastnb.cli import _shared_flags as shared
from fastnb.cli._columns import describe_columns, format_column_table
from fastnb.cli._terminal import escape_controls, print_fields, print_json, print_message, print_table

CLASSES_SHOWN = 200
SETTING_LENGTH = 80
INPUT_TITLES = {
    "text": "Text columns",
    "label": "Label column",
    "label_delimiter": "Label delimiter",
    "format": "Input format",
    "missing": "Missing marks",
}


def info(model: shared.ModelPath, as_json: shared.AsJson = False) -> None:
    """Describe a model file: its size, settings and classes."""
    saved = read_model(model)
    classes = saved.model.classes.tolist()
    sizes = {"bytes": model.stat().st_size, **saved.model.summary()}
    counts = saved.model.class_count.tolist()
    settings = {name: _convert_to_python(value) for name, value in saved.arguments.items()}
    remembered = saved.training_input.non_default_fields()
    details, is_compact = saved.model.details(), saved.model.is_compact
    table = saved.model if reads_table(saved.model) else None
    if as_json:
        summary: dict[str, object] = {"classes": classes, "class_counts": counts, "settings": settings}
        summary |= {detail.key: detail.value for detail in details}
        summary |= {"compact": True} if is_compact else {}
        summary |= {"columns": describe_columns(table)} if table else {}
        print_json({"estimator": saved.estimator, **sizes, **summary, "training_input": remembered})
        return

    sizes["classes"] = len(classes)
    lines = [(name.replace("_", " ").capitalize(), f"{size:,}") for name, size in sizes.items()]
    lines += [
        (title, _truncate_value(", ".join(value) if isinstance(value, list) else value))
        for name, title in INPUT_TITLES.items()
        if (value := remembered.get(name))
    ]
    if is_compact:
        lines.insert(0, ("Compact", "for prediction only, with rounded weights and no counts"))
    lines += [(detail.title, detail.text) for detail in details]
    print_fields([("Estimator", saved.estimator), *lines])
    if table:
        print("", *map(escape_controls, format_column_table(table)), sep="\n")
    print_table(
        ["Setting", "Value"], [], ([name, _truncate_value(value)] for name, value in settings.items())
    )
    if len(classes) > CLASSES_SHOWN:
        print_message(f"Showing the first {CLASSES_SHOWN} classes; --json has them all.")
    rows = [[label, f"{count:,.12g}"] for label, count in zip(classes, counts, strict=True)]
    print_table(["Class"], ["Rows" if table else "Documents"], rows[:CLASSES_SHOWN])


def _convert_to_python(value: object) -> object:
    """Convert a NumPy array or scalar to Python values, and leave any other value alone."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _truncate_value(value: object) -> str:
    """Return a value as text, cut to `SETTING_LENGTH` characters."""
    text = str(value)
    return text if len(text) <= SETTING_LENGTH else text[:SETTING_LENGTH] + "..."

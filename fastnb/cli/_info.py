"""The `fastnb info` command, which describes a model file."""

import numpy as np

from fastnb._models.compact.model import Compact
from fastnb._models.mixed.model import MixedModel
from fastnb._models.multi_label.scoring import TaggingModel
from fastnb._models.text.model import TextModel
from fastnb._store.model_file import read_model
from fastnb.cli import _reading as shared
from fastnb.cli._columns import column_facts, column_lines
from fastnb.cli._terminal import print_fields, print_json, print_table, tell, visible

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
    refinement = _refinement_settings(saved.model)
    threshold = saved.model.threshold if isinstance(saved.model, TaggingModel) else None
    is_compact = isinstance(saved.model, Compact)
    table = saved.model if isinstance(saved.model, MixedModel) else None
    if as_json:
        summary: dict[str, object] = {"classes": classes, "class_counts": counts, "settings": settings}
        summary |= {"refinement": refinement} if refinement else {}
        summary |= {"compact": True} if is_compact else {}
        summary |= {} if threshold is None else {"threshold": threshold}
        summary |= {"columns": column_facts(table)} if table else {}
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
    if refinement:
        lines.append(("Refined", ", ".join(f"{name} {value:.3g}" for name, value in refinement.items())))
    if threshold is not None:
        lines.append(("Threshold", f"{threshold:.4g}"))
    print_fields([("Estimator", saved.estimator), *lines])
    if table:
        print("", *map(visible, column_lines(table)), sep="\n")
    print_table(
        ["Setting", "Value"], [], ([name, _truncate_value(value)] for name, value in settings.items())
    )
    if len(classes) > CLASSES_SHOWN:
        tell(f"Showing the first {CLASSES_SHOWN} classes; --json has them all.")
    rows = [[label, f"{count:,.12g}"] for label, count in zip(classes, counts, strict=True)]
    print_table(["Class"], ["Rows" if table else "Documents"], rows[:CLASSES_SHOWN])


def _refinement_settings(model: object) -> dict[str, float]:
    """Return the SVM's C and blend weight of a refined text model, and nothing for any other model."""
    if not isinstance(model, TextModel) or model.refinement is None:
        return {}
    return {"strength": model.refinement.strength, "blend": model.refinement.blend}


def _convert_to_python(value: object) -> object:
    """Convert a NumPy array or scalar to Python values, and leave any other value alone."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _truncate_value(value: object) -> str:
    """Return a value as text, cut to `SETTING_LENGTH` characters."""
    text = str(value)
    return text if len(text) <= SETTING_LENGTH else text[:SETTING_LENGTH] + "..."

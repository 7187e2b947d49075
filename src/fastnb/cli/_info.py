"""The `fastnb info` command, which describes a model file."""

from fastnb._models.capabilities import reads_table
from fastnb._models.text.estimation import TEXTBOOK_DEFAULTS, find_textbook_settings
from fastnb._store.model_file import read_model
from fastnb._store.model_info import convert_to_python, describe_model, list_measurements
from fastnb.cli import _shared_flags as shared
from fastnb.cli._columns import format_column_table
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
    """Describe a model file: its date, size, held-out score, threshold, settings and classes."""
    saved = read_model(model)
    if as_json:
        print_json(describe_model(saved, model))
        return
    classes = saved.model.classes.tolist()
    sizes = {"bytes": model.stat().st_size, **saved.model.summary()}
    counts = saved.model.class_count.tolist()
    settings = {name: convert_to_python(value) for name, value in saved.arguments.items()}
    remembered = saved.training_input.non_default_fields()
    details, is_compact = saved.model.details(), saved.model.is_compact
    is_default_model = settings.get("refine") and not find_textbook_settings(saved.arguments)
    if is_default_model or any(detail.value == "nbsvm-counts" for detail in details):
        settings = {name: value for name, value in settings.items() if name not in TEXTBOOK_DEFAULTS}
    table = saved.model if reads_table(saved.model) else None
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
    card, unit = saved.card, "rows" if saved.model.inputs != "text" else "documents"
    if card.date is not None:
        size = "" if card.n_documents is None else f", on {card.n_documents:,} {unit}"
        guessed = f" and {card.n_unlabelled:,} unlabelled ones" if card.n_unlabelled else ""
        lines.append(("Trained", f"{card.date}{size}{guessed}"))
    lines += list_measurements(card, saved.model.is_multi_label, unit)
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


def _truncate_value(value: object) -> str:
    """Return a value as text, cut to `SETTING_LENGTH` characters."""
    text = str(value)
    return text if len(text) <= SETTING_LENGTH else text[:SETTING_LENGTH] + "..."

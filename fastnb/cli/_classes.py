"""Checks and reports for the commands that change a model: train and forget."""

from pathlib import Path

import numpy as np

from fastnb._models.capabilities import reads_table
from fastnb._models.compact.model import Compact, refusal
from fastnb._models.mixed.model import MixedModel
from fastnb._models.text.model import TextModel
from fastnb._store.model_file import AnyTextModel, SavedModel, read_model, require_text, unrefined
from fastnb._store.model_output import ModelTarget
from fastnb.cli._terminal import counted, tell

CLASSES_NAMED = 10
NEW_CLASSES_NAMED = 100


def read_to_change(path: Path, drop_refinement: bool = False) -> tuple[TextModel, SavedModel]:
    """Read a model file, and return its text model if documents can be added to it or forgotten."""
    saved = read_model(path)
    return to_change(unrefined(saved) if drop_refinement else saved, path)


def to_change(saved: SavedModel, path: Path) -> tuple[TextModel, SavedModel]:
    """Return the saved text model if documents can be added to it or forgotten, or else raise."""
    if reads_table(saved.model):
        raise ValueError(f"{path} is a table model, which cannot forget rows. Train a new one without them.")
    model = require_text(saved, path)
    if isinstance(model, Compact):
        raise ValueError(f"{path}: {refusal('update')}")
    if not isinstance(model, TextModel):
        raise ValueError(
            f"{path} is a multi-label model, which cannot add or forget documents: its weights and threshold "
            "are fitted, and do not add as counts do. Train a new one on the documents that it should know."
        )
    if not isinstance(model.classes[0], str):
        raise ValueError(f"The labels of {path} are not text, as labels in files are. Update it from Python.")
    return model, saved


def report_new_classes(model: TextModel | MixedModel, old: TextModel | MixedModel) -> None:
    """Name the classes that an update added."""
    if new := np.setdiff1d(model.classes, old.classes).tolist():
        names = ", ".join(repr(label[:40]) for label in new[:NEW_CLASSES_NAMED])
        more = f", and {len(new) - NEW_CLASSES_NAMED:,} more" if new[NEW_CLASSES_NAMED:] else ""
        tell(f"Added {counted(len(new), 'new class', 'new classes')}: {names}{more}.")


def report_written(
    action: str, model: AnyTextModel | MixedModel, target: ModelTarget, has_guesses: bool = False
) -> None:
    """Tell the user what was done, where the model was written, and its size and largest classes."""
    size = counted(len(model.needed), "column") if reads_table(model) else counted(len(model.terms), "term")
    classes = counted(len(model.classes), "class", "classes")
    tell(f"{action}. Wrote {target}: {classes}, {size}.")
    largest = np.argsort(-model.class_count, kind="stable")[:CLASSES_NAMED]
    counts = model.class_count.round(1) if has_guesses else model.class_count
    sizes = ", ".join(f"{str(model.classes[n])[:40]!r} {counts[n]:,.12g}" for n in largest)
    n_others = len(model.classes) - len(largest)
    title = ("Largest classes" if n_others else "Classes") + ", with weighted guesses" * has_guesses
    tell(f"{title}: {sizes}, and {n_others:,} more." if n_others else f"{title}: {sizes}.")

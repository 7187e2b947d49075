"""Reports for the commands that change a model: train and forget."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fastnb._learning.card_changes import describe_threshold_state
from fastnb._models.capabilities import is_updatable_text, reads_table
from fastnb._store.model_file import AnyTextModel
from fastnb._store.model_info import describe_card
from fastnb._store.model_output import ModelTarget
from fastnb.cli._columns import format_column_table
from fastnb.cli._shared_flags import report_skipped
from fastnb.cli._terminal import format_count, print_message, spell_as_flags

if TYPE_CHECKING:
    from fastnb._jobs.training import TrainingOutcome
    from fastnb._models.mixed.model import MixedModel

CLASSES_NAMED = 10
NEW_CLASSES_NAMED = 100


def report_training(outcome: "TrainingOutcome", output: Path, sets_threshold: bool) -> None:
    """Tell the user of new classes, skipped records, a table's columns, the model and how good it is."""
    model, card = outcome.model, outcome.saved.card
    if outcome.old is not None:
        _report_new_classes(model.classes, outcome.old.model.classes)
    for corpus in outcome.corpora:
        report_skipped(corpus)
    for line in format_column_table(model) if reads_table(model) else ():
        print_message(line)
    print_message(f"Model: {name_model(model)}.")
    size = format_count(outcome.n_labelled, "row" if reads_table(model) else "document")
    if outcome.n_labelled == 0 and outcome.old is None:
        size = "the descriptions of the classes"
    report_written_model(f"Trained on {size}", model, output, outcome.has_guesses)
    if outcome.old is None or sets_threshold:
        if card.no_score_reason is not None:  # the other sentences may hold the user's class names
            card = card._replace(no_score_reason=spell_as_flags(card.no_score_reason))
        for sentence in describe_card(
            card, model.is_multi_label, "rows" if reads_table(model) else "documents"
        ):
            print_message(sentence)
    elif state := describe_threshold_state(card):
        print_message(state)


def name_model(model: "AnyTextModel | MixedModel") -> str:
    """Return the words that tell a user which kind of model `fastnb train` has made."""
    if reads_table(model):
        return "Naive Bayes over the columns of a table"
    if model.is_multi_label:
        return "multi-label, with a yes or no for each label"
    assert is_updatable_text(model)
    settings = model.options()
    if model.is_default_model:
        if settings["refine"]:
            return "the default, Naive Bayes blended with a linear SVM (--no-refine gives plain Naive Bayes)"
        return "the default model's counts, without its SVM"
    name = f"{settings['model']} Naive Bayes"
    return f"{name}, refined by a linear SVM" if settings["refine"] else f"plain {name}"


def _report_new_classes(classes: np.ndarray, old_classes: np.ndarray) -> None:
    """Tell the user which classes an update added, if any."""
    if new := np.setdiff1d(classes, old_classes).tolist():
        names = ", ".join(repr(label[:40]) for label in new[:NEW_CLASSES_NAMED])
        more = f", and {len(new) - NEW_CLASSES_NAMED:,} more" if new[NEW_CLASSES_NAMED:] else ""
        print_message(f"Added {format_count(len(new), 'new class', 'new classes')}: {names}{more}.")


def report_written_model(
    action: str, model: "AnyTextModel | MixedModel", target: ModelTarget | Path, has_guesses: bool = False
) -> None:
    """Tell the user what was done, where the model was written, and its size and largest classes."""
    size = (
        format_count(len(model.needed), "column")
        if reads_table(model)
        else format_count(model.summary()["terms"], "term")
    )
    classes = format_count(len(model.classes), "class", "classes")
    print_message(f"{action}. Wrote {target}: {classes}, {size}.")
    largest = np.argsort(-model.class_count, kind="stable")[:CLASSES_NAMED]
    counts = model.class_count.round(1) if has_guesses else model.class_count
    sizes = ", ".join(f"{str(model.classes[n])[:40]!r} {counts[n]:,.12g}" for n in largest)
    n_others = len(model.classes) - len(largest)
    title = ("Largest classes" if n_others else "Classes") + ", with weighted guesses" * has_guesses
    print_message(f"{title}: {sizes}, and {n_others:,} more." if n_others else f"{title}: {sizes}.")

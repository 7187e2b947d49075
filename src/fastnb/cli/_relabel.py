"""The `fastnb relabel` command, which renames and joins the classes of a model."""

import re
from typing import Annotated

import numpy as np
import typer

from fastnb._base.class_mapping import ClassFinder, ClassMapping
from fastnb._base.labels import Label
from fastnb._jobs.relabel import relabel_saved
from fastnb._learning.card_changes import describe_threshold_state
from fastnb._store.model_file import SavedModel, read_model
from fastnb._store.model_output import claim_model_file
from fastnb.cli import _shared_flags as shared
from fastnb.cli._terminal import format_count, print_message
from fastnb.io._label_checks import check_merged_classes
from fastnb.io._reading import EXACT_LABELS_ADVICE, MAX_LABEL_LENGTH, tidy_label

HELP = r"A class and its new name. All apply at once, so a=b b=a swaps two. Write \= for an = in a name."
MOST_NAMED = 10
APPROXIMATE_JOIN = (
    "Fitted weights and calibration are joined approximately. Check the result with fastnb evaluate, "
    "above all if a new class is made of many."
)


def relabel(
    model: shared.ModelPath,
    renamings: Annotated[list[str], typer.Argument(metavar="OLD=NEW", help=HELP)],
    output: shared.ModelOutput,
    exact_labels: shared.ExactLabels = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Rename a model's classes. Classes that end up with the same name are joined.

    Renaming changes no probability. -o may be MODEL itself.

    A join cannot be undone. It adds counts exactly, and combines the weights of an SVM approximately.
    """
    with claim_model_file(output, [], overwrite, updated=[model]) as target:
        saved = read_model(model)
        new_names = _parse_renamings(renamings, saved.model.classes)
        mapping = ClassMapping.from_names(saved.model.classes, new_names)
        if not exact_labels:
            _check_spellings(saved, mapping)
        relabelled = relabel_saved(saved, new_names)
        target.write(relabelled)
    _report_changes(mapping)
    print_message(f"Wrote {output}: {format_count(len(mapping.classes), 'class', 'classes')}.")
    is_fitted = saved.model.is_multi_label or any(map(saved.arguments.get, ("refine", "calibrate")))
    if mapping.is_join and is_fitted:
        print_message(APPROXIMATE_JOIN)
    if state := describe_threshold_state(relabelled.card):
        print_message(state)


def _parse_renamings(renamings: list[str], classes: np.ndarray) -> dict[Label, Label]:
    """Return each named class with its new name. A class that is not text is named as it is printed."""
    labels = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
    finder, new_names = ClassFinder([str(label) for label in labels]), dict[Label, str]()
    for renaming in renamings:
        index, new = _split_renaming(renaming, finder)
        if new_names.setdefault(labels[index], new) != new:
            raise ValueError(
                f"The class {labels[index]!r:.60} is given two new names, {new_names[labels[index]]!r:.60} "
                f"and {new!r:.60}. A class cannot be split without its documents."
            )
    if isinstance(labels[0], str):
        return dict(new_names)
    # Labels keep their type if every new name can be read as one.
    printed = {str(label): label for label in labels}
    if classes.dtype.kind in "iuf":
        printed |= {new: int(new) for new in new_names.values() if re.fullmatch("0|-?[1-9][0-9]*", new)}
    keeps_type = printed.keys() >= set(new_names.values())
    return {old: printed[new] if keeps_type else new for old, new in new_names.items()}


def _split_renaming(renaming: str, finder: ClassFinder) -> tuple[int, str]:
    """Return the index of OLD and the tidied NEW, split at the one = that follows the name of a class."""
    readings = [
        (renaming[: sign.start()].replace(r"\=", "="), renaming[sign.end() :].replace(r"\=", "="))
        for sign in re.finditer(r"(?<!\\)=", renaming)
    ]
    if not readings:
        raise ValueError(f"{renaming!r:.60} is not of the form OLD=NEW. Quote one that has spaces in it.")
    possible = [reading for reading in readings if finder.find(reading[0]) is not None] or readings[:1]
    if len(possible) > 1:
        raise ValueError(
            f"{renaming!r:.60} could rename {possible[0][0]!r:.60} or {possible[1][0]!r:.60}. "
            r"Write \= for each = that is part of a name, and put the whole in single quotes."
        )
    old, new = possible[0][0], tidy_label(possible[0][1])
    if len(new) > MAX_LABEL_LENGTH:
        raise ValueError(f"The new name of {old!r:.60} is over the limit of {MAX_LABEL_LENGTH} characters.")
    return finder.require(old), new


def _check_spellings(saved: SavedModel, mapping: ClassMapping) -> None:
    """Refuse a new name that looks like another class's, or would be read as several labels."""
    old, classes = set(mapping.old_classes.tolist()), mapping.classes.tolist()
    new = [label for label in classes if label not in old]
    check_merged_classes([old.intersection(classes), *([name] for name in new)])
    mark = saved.training_input.label_delimiter or "|"
    for name in map(str, new if saved.model.is_multi_label else ()):
        if mark in name:
            raise ValueError(
                f"The new name {name!r:.60} has {mark!r} in it, which separates labels. {EXACT_LABELS_ADVICE}"
            )


def _report_changes(mapping: ClassMapping) -> None:
    """Tell the user which classes were joined and which were renamed."""
    members: dict[Label, list[Label]] = {}
    for old, new in mapping.to_dict().items():
        members.setdefault(new, []).append(old)
    changes = sorted((new for new, own in members.items() if own != [new]), key=lambda n: -len(members[n]))
    for new in changes[:MOST_NAMED]:
        own = members[new]
        names = ", ".join(f"{old!r:.60}" for old in own[:MOST_NAMED]) + ", ..." * (len(own) > MOST_NAMED)
        print_message(f"Joined {names} into {new!r:.60}." if own[1:] else f"Renamed {names} to {new!r:.60}.")
    if changes[MOST_NAMED:]:
        print_message(f"Changed {format_count(len(changes) - MOST_NAMED, 'more class', 'more classes')}.")

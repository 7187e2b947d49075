"""Checks the descriptions of classes that a user gives to a teacher."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Mapping
from numbers import Real

import numpy as np

Descriptions = Mapping[str, str | None] | Mapping[int, str | None] | Iterable[str]


def parse_descriptions(descriptions: object) -> dict[Hashable, str]:
    """Return the text for each described class, given a mapping of those or a list of the classes' names."""
    if descriptions is None:
        return {}
    # A pandas Series could be a mapping or a list.
    is_ambiguous = hasattr(descriptions, "items") and not isinstance(descriptions, Mapping)
    if is_ambiguous or isinstance(descriptions, str | bytes) or not isinstance(descriptions, Iterable):
        raise TypeError(
            "`descriptions` must be a dict with a line of text for each class, or a list of the classes' "
            f"names, not {type(descriptions).__name__}."
        )
    pairs = (
        descriptions.items() if isinstance(descriptions, Mapping) else ((name, None) for name in descriptions)
    )
    parsed: dict[Hashable, str] = {}
    for label, text in pairs:
        label = label.item() if isinstance(label, np.generic) else label
        if not (label.strip() if isinstance(label, str) else isinstance(label, Real) and label == label):
            raise ValueError(f"`descriptions` has {label!r:.60} where the name of a class should be.")
        if not isinstance(text, str | None):
            raise TypeError(f"The description of {label!r:.60} must be a line of text, not {text!r:.60}.")
        if not (text := (text or "").strip()) and not isinstance(label, str):
            raise ValueError(f"The class {label!r} has no name to go by. Describe it with a line of text.")
        if not isinstance(label, str) and text in parsed.values():
            raise ValueError(f"Two classes have the description {text!r:.60}, and nothing tells them apart.")
        parsed[label] = text or spell_as_words(label)
    return parsed


def spell_as_words(label: object) -> str:
    """Return a class's name with its underscores, hyphens, dots and changes of case read as spaces."""
    name = str(label)
    spaced = "".join(
        f" {letter}"
        if letter.isupper() and (before.islower() or (before.isupper() and after.islower()))
        else letter
        for before, letter, after in zip(f" {name}", name, f"{name[1:]} ", strict=False)
    )
    return " ".join(re.sub(r"[_.-]", " ", spaced).split()) or name


def check_described_classes(described: Iterable[Hashable], labels: Collection[Hashable]) -> None:
    """Refuse a described class that is a label, or another described class, written in another way."""
    spellings = {_fold_spelling(label): label for label in labels}
    for name in described:
        if name in labels:
            continue
        if (key := _fold_spelling(name)) in spellings:
            other = spellings[key]
            raise ValueError(
                f"The described class {name!r:.60} and the {'label' if other in labels else 'class'} "
                f"{other!r:.60} look like one class written in two ways. Write it in one way."
            )
        other = next(iter(spellings.values()), name)
        if isinstance(name, str) != isinstance(other, str):
            raise ValueError(
                f"The described class {name!r:.60} and the class {other!r:.60} must both be text or both be "
                "numbers. Use the labels as the keys of `descriptions`."
            )
        spellings[key] = name


def _fold_spelling(label: object) -> str:
    """Return a label without its case, its spaces, and the hyphens and underscores between its words."""
    folded = unicodedata.normalize("NFKC", str(label)).casefold()
    return re.sub(r"\s+|(?<=[^\W\d_])[_-]+(?=[^\W_])", "", folded)

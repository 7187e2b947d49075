"""Checks the descriptions of classes that a user gives to a teacher."""

import re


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

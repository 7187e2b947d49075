"""Turns numbers and users' text into words for messages and reports."""

import math
import re

# Controls, line separators, the marks that reorder a line, and lone surrogates.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(value: object) -> str:
    """Return the value as text, with the characters that a terminal would act on escaped."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def format_count(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun in the singular or plural, such as "1,200 documents"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def json_number(value: float) -> float | str:
    """Return a finite number as it is, and infinity or NaN as a string, since JSON has neither."""
    return value if math.isfinite(value) else str(value)

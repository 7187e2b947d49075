"""Finds labels that are one class written in two ways."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from itertools import takewhile
from operator import eq

# With a leading zero, as in 007, digits are a code.
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,255})(\.[0-9]{1,255})?([eE][-+]?[0-9]{1,3})?")
CODE_LENGTH = 3  # codes such as "nor" and "por" differ by one letter on purpose
_FINAL_STOP = re.compile(r"(?<=[^.])\.$")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_WORD = re.compile(r"[^\W\d_]+")


def label_value(label: str) -> Decimal | str:
    """Return what a label stands for, which is the same for 1 and 1.0, and for True and true."""
    if NUMBER.fullmatch(label):
        return Decimal(label)
    return label.lower() if label.lower() in ("true", "false") else label


def are_indicators(labels: Iterable[str]) -> bool:
    """Return whether the labels are just 0 and 1, or just true and false."""
    return set(map(label_value, labels)) in ({0, 1}, {"true", "false"})


def spelling_key(label: str) -> Decimal | str:
    """Return a key that is equal for two spellings of one label.

    It ignores case, a final full stop, what stands between words, and how a number is written.
    """
    folded = _INVISIBLE.sub("", unicodedata.normalize("NFKC", label)).casefold().strip()
    return label_value(_BETWEEN_WORDS.sub(" ", _FINAL_STOP.sub("", folded)))


def find_respelling(new: Iterable[str], known: Iterable[str], among_new: bool) -> tuple[str, str] | None:
    """Return a new label and another spelling of it, which is known or, under `among_new`, also new."""
    spellings = {spelling_key(label): label for label in known}
    for label in new:
        if (key := spelling_key(label)) in spellings:
            return label, spellings[key]
        if among_new:
            spellings[key] = label
    return None


def find_typo(new: Iterable[str], known: Collection[str]) -> tuple[str, str] | None:
    """Return a new label and a known one that differ by one letter, or by two letters that are swapped."""
    shortest_word = CODE_LENGTH + all(len(label) <= CODE_LENGTH for label in known)
    by_deletion: dict[str, list[str]] = {}
    for label in new:
        for deletion in _deletions(label.casefold(), shortest_word):
            by_deletion.setdefault(deletion, []).append(label)
    for other in known:
        for deletion in _deletions(other.casefold(), shortest_word):
            for label in by_deletion.get(deletion, ()):
                if _is_one_edit(label.casefold(), other.casefold()):
                    return label, other
    return None


def _deletions(label: str, shortest_word: int) -> Iterator[str]:
    """Yield the label, whole and without each letter in turn. In Chinese a character is no mere letter."""
    yield label
    for word in _WORD.finditer(label):
        if len(word[0]) >= shortest_word:
            places = (at for at in range(*word.span()) if unicodedata.east_asian_width(label[at]) != "W")
            yield from (label[:at] + label[at + 1 :] for at in places)


def _is_one_edit(left: str, right: str) -> bool:
    """Return whether two strings differ by at most one insertion, deletion, substitution or swap."""
    for _ in ("start", "end"):
        n_shared = sum(takewhile(bool, map(eq, left, right)))
        left, right = left[n_shared:][::-1], right[n_shared:][::-1]
    return max(len(left), len(right)) <= 1 or (len(left) == 2 and left == right[::-1])

"""Stops a job whose labels were misread, before it saves a model or reports a score."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from fastnb._base.labels import Labels
from fastnb.io._cleaning import EXACT_LABELS_ADVICE, ONE_HOT
from fastnb.io._corpus import Corpus
from fastnb.io._label_spellings import NUMBER, are_indicators, find_respelling, find_typo
from fastnb.io._request import Framing

MAX_CLASSES = 100_000
# Labels that hardly repeat are ids. A real corpus may start that way, so more rows are needed to
# say so before its end than at it.
ID_SHARE = 0.99
ID_ROWS_SO_FAR = 20_000
ID_ROWS_IN_ALL = 500
NO_DOCUMENTS = "There are no labelled documents in the input."
MAX_GRADES = 11  # half stars from 0 to 5, or tenths from 0 to 1, are still classes
MAX_HEADER_ROWS = 3  # under the row of names
MAX_SUSPECTS = 20  # each is compared with every class
ROWS_BEYOND_CHANCE = 20  # among so many, the only class of one record seldom comes first
# Hyphens, underscores and dots are absent: "chicken-stock" is not both "chicken" and "stock".
SEPARATING_MARKS = ("|", ";#", ";", "#", "><", "\n", "\t")
AMBIGUOUS_MARKS = (",", "/", "+", "&", ":", " ")
_JSON = re.compile(r"""\{\s*["'].*\}|\[\s*(?:["'{\[]|np\.str_).*\]|\(\s*["'].*,.*\)""", re.DOTALL)
_NUMBER_LIST = re.compile(r"\[\s*-?[\d.]++(?:[,\s]++-?[\d.]++)++\s*\]")
# These are arrays as PostgreSQL and R write them, and lists of truth values.
_OTHER_LIST = re.compile(
    r"""\{([^{},]*+,[^{}]*+)?\}|c\(("|[^,]*+,).*\)|character\(0\)|(?i:\[([,\s]*+(true|false)){2,}\s*\])""",
    re.DOTALL,
)
_HALF_OPEN_INTERVAL = re.compile(r"\(.*\]|\[.*\)")
_FIRST_ITEM = re.compile(r"([^,;]+)[,;]\S")


@dataclass
class LabelTally:
    """Counts the labels of a corpus as it is read. The tallies of its shards add up."""

    counts: Counter[str] = field(default_factory=Counter)
    under_header: Counter[str] = field(default_factory=Counter)  # in the first rows of each table
    first_labels: set[str] = field(default_factory=set)  # in the very first row of each
    n_rows: int = 0
    n_changes: int = 0  # from a row's label to the next row's, which are few in a file sorted by class
    _framing: Framing | None = None  # of the file that is being read

    def add(self, labels: Labels, corpus: Corpus) -> None:
        """Count the labels of the batch that the corpus has just given."""
        names, codes = labels.classes.tolist(), labels.codes
        self.counts.update(dict(zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True)))
        if labels.indptr is not None:
            self.n_rows += labels.n_rows
        else:
            self.n_rows += len(codes)
            self.n_changes += int(np.count_nonzero(codes[1:] != codes[:-1]))
        if (framing := corpus.framing) is not self._framing:
            self._framing = framing
            if framing and framing.format == "csv" and framing.layout.header:
                first = [names[code] for code in codes[:MAX_HEADER_ROWS].tolist()]
                self.under_header.update(set(first))
                self.first_labels.update(first[:1])

    def __add__(self, other: "LabelTally") -> "LabelTally":
        return LabelTally(
            self.counts + other.counts,
            self.under_header + other.under_header,
            self.first_labels | other.first_labels,
            self.n_rows + other.n_rows,
            self.n_changes + other.n_changes,
        )

    def check_so_far(self) -> None:
        """Refuse a column of ids, or too many classes, without waiting for its end."""
        self._refuse_ids(ID_ROWS_SO_FAR)
        check_class_count(len(self.counts))

    def check(self, corpus: Corpus, known: Collection[str] = ()) -> None:
        """Refuse labels that look misread or misspelt. `known` are the classes that the model has."""
        if not self.n_rows:
            raise ValueError(NO_DOCUMENTS)
        self._refuse_ids(ID_ROWS_IN_ALL)
        new = sorted(self.counts.keys() - set(known))
        if not new or corpus.request.exact_labels:
            return
        self.check_reading(corpus, new, known)
        _refuse_respelling(new, known)
        if known and (typo := find_typo(new, known)):
            raise ValueError(
                f"The new label {typo[0]!r:.60} looks like a mistyped {typo[1]!r:.60}, which the model has. "
                f"Correct it. {EXACT_LABELS_ADVICE}"
            )

    def check_reading(self, corpus: Corpus, new: list[str], known: Collection[str]) -> None:
        """Refuse `new` labels that are something else, such as a heading or several labels in one cell."""
        for cause in self._describe_misreadings(new, known, corpus.request.multi_label):
            raise ValueError(f"{cause} {EXACT_LABELS_ADVICE}")

    def _describe_misreadings(
        self, new: list[str], known: Collection[str], is_multi_label: bool
    ) -> Iterator[str]:
        """Yield a message for each way in which the new labels look misread."""
        classes = {*self.counts, *known}
        # Beside a model's classes, or in lists of labels, a rare label in the first row is no surprise.
        if heading := self._find_heading(new, classes, by_wording_only=is_multi_label or bool(known)):
            yield (
                f"The label {heading!r:.60} is only found directly under the header, so its row looks like "
                "more of the header. Delete the rows between the column names and the first record."
            )
        if structure := _find_structure(new):
            remedy = "Choose a column or a dotted path with `label`"
            remedy += "." if is_multi_label else ", or read lists of labels with `multi_label=True`."
            yield f"The label {structure!r:.60} is JSON or a list, not the name of a class. {remedy}"
        has_lists = self.counts.total() > self.n_rows
        if joined := _find_joined(new, classes, has_lists) or (
            is_multi_label and not has_lists and _find_spaced(new, classes)
        ):
            label, mark = joined
            flags = ["`multi_label=True`"] * (not is_multi_label)
            if mark != "><" and (is_multi_label or mark not in "|;,"):
                name = {" ": "space", "\t": "tab"}.get(mark, mark)
                flags.append(f"`label_delimiter` {name!r}")
            remedy = f"pass {' and '.join(flags)}" if flags else "put a pipe between them"
            yield f"The label {label!r:.60} looks like several joined by {mark!r}. To split them, {remedy}."
        if not is_multi_label and (listed := _find_comma_list(new, classes)):
            yield (
                f"Most labels have a comma or semicolon inside, such as {listed!r:.60}. "
                "Several labels in a cell need `multi_label=True`."
            )
        if has_lists and self.counts.total() == 2 * self.n_rows and are_indicators(new):
            yield ONE_HOT
        n_numbers = len(self.counts)
        if _are_scores(new) and _are_scores(classes) and n_numbers > min(MAX_GRADES, max(2, self.n_rows / 2)):
            yield (
                f"The label column looks like scores: each of its {n_numbers:,} numbers, such as "
                f"{max(new, key=len)}, would be a class. Group them, or choose another column with `label`."
            )

    def _find_heading(self, new: list[str], classes: set[str], by_wording_only: bool) -> str | None:
        """Return a label that belongs to a second header row, as surveys have."""
        only_there = {label for label, n in self.under_header.items() if self.counts[label] == n} & {*new}
        suspects, others = sorted(only_there & self.first_labels), classes - only_there
        counts = [self.counts[other] for other in others if other in self.counts] if suspects else []
        n_files = max((self.counts[label] for label in suspects), default=0)
        if not counts or (max(counts) <= n_files and others <= self.counts.keys()):
            return None  # every class is as small
        is_sorted = self.n_changes < len(self.counts)
        is_only_rare_class = not (by_wording_only or is_sorted) and min(counts) > n_files
        for label in suspects[:MAX_SUSPECTS]:
            is_wordier = len(label.split()) > max(len(other.split()) for other in others)
            if _reads_as_heading(label, others) or (
                is_only_rare_class and (is_wordier or self.n_rows >= ROWS_BEYOND_CHANCE)
            ):
                return label
        return None

    def _refuse_ids(self, least_rows: int) -> None:
        """Raise if there are at least `least_rows` records and nearly each has a label of its own."""
        labels = self.counts
        if least_rows <= self.n_rows <= len(labels) / ID_SHARE and len(labels) >= ID_SHARE * labels.total():
            kind = "scores" if _are_scores(labels) else "an id"
            raise ValueError(
                f"The label column looks like {kind}: {self.n_rows:,} records have {len(labels):,} different "
                f"labels, such as {min(labels)[:40]!r}. Choose the column of classes with `label`."
            )


def check_merged_classes(models: Iterable[Iterable[object]]) -> None:
    """Refuse to merge models, given as their classes, that spell one class in two ways."""
    known: set[str] = set()
    for classes in models:
        new = sorted({label for label in classes if isinstance(label, str)} - known)
        if new and known:
            _refuse_respelling(new, known, among_new=False)
        known.update(new)


def check_class_count(n_classes: int) -> None:
    """Raise if there are more classes than the limit."""
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"There are more classes than the limit of {MAX_CLASSES:,}. "
            "If the label column is an id, choose another with `label`."
        )


def _refuse_respelling(new: list[str], known: Collection[str], among_new: bool = True) -> None:
    """Raise if a new label is another spelling of a known one or, under `among_new`, of a new one."""
    if pair := find_respelling(new, sorted(known), among_new):
        raise ValueError(
            f"The labels {pair[1]!r:.60} and {pair[0]!r:.60} look like one class written in two ways. "
            f"Write it in one way. {EXACT_LABELS_ADVICE}"
        )


def _are_scores(labels: Collection[str]) -> bool:
    """Return whether all the labels are numbers and some have a fractional part."""
    return all(map(NUMBER.fullmatch, labels)) and any(float(label) % 1 for label in labels)


def _reads_as_heading(label: str, others: set[str]) -> bool:
    """Tell whether a label is a question or a title, among classes that are not."""
    return (
        label.casefold() in ("response", "open-ended response")  # SurveyMonkey's second row
        or (label.endswith(("?", ":")) and len(label) > 1 and not any(o.endswith(label[-1]) for o in others))
        or (len(label.split()) > 3 and len(label) > 2 * max(map(len, others)))
        or (any(map(str.isalpha, label)) and all(map(NUMBER.fullmatch, others)))
    )


def _find_structure(labels: list[str]) -> str | None:
    """Return a label that is JSON or a Python list. Beside (10, 20], the label [0, 10] is a range."""
    patterns = [_JSON, _OTHER_LIST]
    if not any(map(_HALF_OPEN_INTERVAL.fullmatch, labels)):
        patterns.append(_NUMBER_LIST)
    return next((label for pattern in patterns for label in filter(pattern.fullmatch, labels)), None)


def _find_joined(new: list[str], classes: set[str], has_lists: bool) -> tuple[str, str] | None:
    """Return a label that is made of other classes, and the mark between them.

    Where records already have lists of labels, a mark that names often contain is part of a name.
    """
    for mark in (*SEPARATING_MARKS, *(AMBIGUOUS_MARKS[:1] if has_lists else AMBIGUOUS_MARKS)):
        marked = {
            label: parts for label in new if mark in label and len(parts := _split_label(label, mark)) > 1
        }
        joined = [label for label, parts in marked.items() if classes.issuperset(parts)]
        if mark in SEPARATING_MARKS:
            # A label that never stands alone shows by being first in one cell and last in another.
            lasts = classes | {parts[-1] for parts in marked.values()}
            firsts = classes | {parts[0] for parts in marked.values()}
            joined += [label for label, parts in marked.items() if parts[0] in lasts and parts[-1] in firsts]
        if joined and (mark in SEPARATING_MARKS or len(joined) >= max(2, len(marked) / 2)):
            return joined[0], mark
    return None


def _split_label(label: str, mark: str) -> list[str]:
    """Split a label at a mark into its parts that are not blank."""
    if mark == "><":
        return label.replace(mark, ">\0<").split("\0")
    return list(filter(None, map(str.strip, label.split(mark))))


def _find_spaced(new: list[str], classes: set[str]) -> tuple[str, str] | None:
    """Return a label with spaces, if the words of such labels are classes, or are fewer than the labels."""
    spaced = [label for label in new if " " in label]
    words = {word for label in spaced for word in label.split()}
    if spaced and (2 * len(words & classes) > len(words) or len(words) <= len(spaced)):
        return spaced[0], " "
    return None


def _find_comma_list(new: list[str], classes: set[str]) -> str | None:
    """Return a label such as "a,b", if most labels are like it and their first items repeat."""
    lists = [found for label in new if (found := _FIRST_ITEM.match(label))]
    if len(lists) > len(classes) / 2 and len({found[1] for found in lists}) < len(lists):
        return lists[0].string
    return None

"""Describes a renaming of classes, in which several may be joined into one."""

import unicodedata
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from fastnb._base.labels import Label, encode_labels

MOST_CLASSES_SHOWN = 20


class ClassMapping(NamedTuple):
    """The classes of a model before and after a renaming. Old classes with the same place are joined."""

    old_classes: np.ndarray  # sorted
    classes: np.ndarray  # the new ones, sorted
    places: np.ndarray  # int32: the index in `classes` of each old class

    @classmethod
    def from_names(cls, classes: np.ndarray, new_names: Mapping[Label, Label]) -> Self:
        """Check a user's dict of old and new names, and build the mapping. Other classes keep their names."""
        if not isinstance(new_names, Mapping):
            raise TypeError(f"relabel takes a dict of old names and new ones, not {new_names!r:.60}.")
        names = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
        finder, renamed = ClassFinder(names), dict[int, Label]()
        for old, new in new_names.items():
            if (index := finder.require(old)) in renamed:
                raise ValueError(f"The class {names[index]!r:.60} is given a new name twice.")
            renamed[index] = _check_new_name(old, new)
        # Two spellings of one text that look the same are one name.
        kept = [name for index, name in enumerate(names) if index not in renamed]
        exact, spellings = set(kept), {_normalize_name(name): name for name in kept}
        for index, new in renamed.items():
            names[index] = new if new in exact else spellings.setdefault(_normalize_name(new), new)
        if len({isinstance(name, str) for name in names}) > 1:
            text, other = (next(n for n in names if isinstance(n, str) == wanted) for wanted in (True, False))
            raise ValueError(
                f"The classes would mix text with other labels, such as {text!r:.60} and {other!r:.60}. "
                "Give new names of the same type as the old, or rename every class."
            )
        if all(isinstance(name, np.datetime64 | np.timedelta64) for name in names):
            labels = encode_labels(np.array(names))
        else:
            labels = encode_labels(np.array(names, object) if classes.dtype == object else names)
        if len(labels.classes) == 1 < len(classes):
            raise ValueError(
                f"Every class would be joined into {names[0]!r:.60}, which leaves nothing to tell apart. "
                "Keep at least two classes."
            )
        return cls(classes, labels.classes, labels.codes)

    @property
    def is_join(self) -> bool:
        """Whether any new class is made of several old ones."""
        return len(self.classes) < len(self.places)

    @property
    def sizes(self) -> np.ndarray:
        """The number of old classes in each new one."""
        return np.bincount(self.places)

    def rename(self, labels: np.ndarray) -> np.ndarray:
        """Return the new name of each of these old classes."""
        return self.classes[self.places[np.searchsorted(self.old_classes, labels)]]

    def to_dict(self) -> dict[Label, Label]:
        """Return each old class with its new name."""
        return dict(zip(self.old_classes.tolist(), self.classes[self.places].tolist(), strict=True))

    def rename_class_weights(self, factors: Mapping[Label, float]) -> dict[Label, float]:
        """Return a dict of class weights under the new names, and refuse to join unequal ones."""
        new_names, members = self.to_dict(), dict[Label, Label]()
        for old, new in new_names.items():
            first = members.setdefault(new, old)
            if factors.get(first, 1) != factors.get(old, 1):
                raise ValueError(
                    f"Cannot join {first!r:.60} and {old!r:.60}: their class weights differ, and a class has "
                    "only one. Train again on the joined labels, or with equal weights for these."
                )
        unseen = {label: factors[label] for label in factors if not (label in new_names or label in members)}
        return unseen | {new: factors[old] for new, old in members.items() if old in factors}

    def restrict_to(self, old_classes: np.ndarray) -> Self:
        """Return the mapping of only these old classes, for statistics that have not seen them all."""
        used, places = np.unique(
            self.places[np.searchsorted(self.old_classes, old_classes)], return_inverse=True
        )
        return type(self)(old_classes, self.classes[used], places.astype(np.int32))

    def sum_by_class(self, values: np.ndarray) -> np.ndarray:
        """Return the sum for each new class, of an array whose first axis is the old classes."""
        sums = np.zeros((len(self.classes), *values.shape[1:]), values.dtype)
        np.add.at(sums, self.places, values)
        return sums

    def max_by_class(self, values: np.ndarray) -> np.ndarray:
        """Return the maximum for each new class, of an array with an item for each old class."""
        highest = np.full(len(self.classes), values.min())
        np.maximum.at(highest, self.places, values)
        return highest

    def sum_prior(self, prior: object) -> np.ndarray | None:
        """Return a fixed prior over the new classes, given one over the old, or None if there is none."""
        return None if prior is None else self.sum_by_class(np.array(prior, np.float64))

    def group_pairs(self, indptr: np.ndarray, classes: np.ndarray) -> "PairGroups":
        """Regroup the pairs of a CSR table of words x old classes by word and new class."""
        width = len(self.classes)
        keys = np.repeat(np.arange(len(indptr) - 1) * width, np.diff(indptr)) + self.places.take(classes)
        order = np.argsort(keys, kind="stable")
        keys = keys.take(order)
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        new_classes = (keys.take(starts) % width).astype(np.int32)
        return PairGroups(starts.searchsorted(indptr), new_classes, order, starts)


class PairGroups(NamedTuple):
    """The layout of a CSR table of words x new classes, and the old pairs that make up each new pair."""

    indptr: np.ndarray
    classes: np.ndarray  # int32, of each new pair
    order: np.ndarray  # the old pairs, sorted by their new pair
    starts: np.ndarray  # where in `order` each new pair's begin

    def reduce(self, values: np.ndarray, operation: np.ufunc = np.add) -> np.ndarray:
        """Return for each new pair the sum, or another reduction, of the values of its old pairs."""
        return operation.reduceat(values.take(self.order), self.starts)


class ClassFinder:
    """Finds a class by its name, or else by that name in another Unicode form or with space around it."""

    def __init__(self, names: list[Label]) -> None:
        self._names, self._exact = names, {name: index for index, name in enumerate(names)}
        self._normalized = {_normalize_name(name): index for index, name in enumerate(names)}

    def find(self, name: Label) -> int | None:
        """Return the index of the class with this name, or None if there is none."""
        return self._exact.get(name, self._normalized.get(_normalize_name(name)))

    def require(self, name: Label) -> int:
        """Return the index of the class with this name, or raise an error that lists the classes."""
        if (index := self.find(name)) is not None:
            return index
        from difflib import get_close_matches

        by_text = {str(own).casefold(): own for own in self._names}
        close = get_close_matches(str(name).casefold()[:200], by_text, 1)
        hint = f" Did you mean {by_text[close[0]]!r:.60}?" if close else ""
        shown = ", ".join(f"{own!r:.60}" for own in self._names[:MOST_CLASSES_SHOWN])
        more = ", ..." if len(self._names) > MOST_CLASSES_SHOWN else "."
        raise ValueError(f"The model has no class {name!r:.60}.{hint} Its classes are {shown}{more}")


def _normalize_name(name: Label) -> Label:
    """Return a text in NFC and without space around it, or any other label as it is."""
    return unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else name


def _check_new_name(old: Label, new: object) -> Label:
    """Return the new name of a class, or raise an error if it is empty or is not a label."""
    if new is None or (isinstance(new, str | bytes) and not new.strip()):
        raise ValueError(f"The new name of {old!r:.60} is empty. A class cannot be removed.")
    if not isinstance(new, str | bytes | int | float | np.generic):
        raise TypeError(f"The new name of {old!r:.60} must be one string or number, not {new!r:.60}.")
    if isinstance(new, str) and any("\ud800" <= character <= "\udfff" for character in new):
        raise ValueError(f"The new name of {old!r:.60} is not valid Unicode text: {new!r:.60}.")
    return new

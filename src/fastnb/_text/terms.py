"""Packs a list of terms, so that millions of them are two arrays and not millions of objects."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastnb._base.stored import Stored, check_array, check_offsets, require
from fastnb._base.threads import run_tasks
from fastnb._native.text import terms
from fastnb._native.text.reader import TextReader
from fastnb._native.text.vocabulary import TermIndex, Vocabulary


@dataclass(frozen=True, eq=False)
class Terms(Stored):
    """A list of terms, packed as one UTF-8 text and the offsets at which to cut it."""

    text: np.ndarray  # UTF-8 bytes
    offsets: np.ndarray  # int64, one more than there are terms

    @classmethod
    def of(cls, words: Iterable[str]) -> Self:
        """Pack strings into a list of terms, in the order given."""
        encoded = [word.encode("utf-8", "surrogatepass") for word in words]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getstate__(self) -> dict[str, np.ndarray]:
        return {"text": self.text, "offsets": self.offsets}

    def offer_index(self, build: Callable[[], TermIndex]) -> None:
        """Keep a quick way to index these terms that counting found. Copies and pickles do not get it."""
        vars(self)["_build_index"] = build

    def take_offered_index(self) -> TermIndex | None:
        """Build the index that was offered, if any, and free what it is built from."""
        build = vars(self).pop("_build_index", None)
        return None if build is None else build()

    def check_stored(self) -> None:
        """Raise ValueError unless the arrays fit together, and the terms are in ascending order."""
        check_array(self.text, np.uint8, (len(self.text),), "terms")
        check_offsets(self.offsets, len(self.text), "offsets of terms")
        require(terms.is_ascending(self.text, self.offsets), "order of terms")

    def to_list(self) -> list[str]:
        """Return the terms as a list of str."""
        return terms.decode(self.text, self.offsets)

    def take(self, ids: np.ndarray) -> Self:
        """Return the terms that have these ids, in that order."""
        return type(self)(*terms.take(self.text, self.offsets, np.ascontiguousarray(ids, np.int64)))

    def sort(self) -> Self:
        """Return the terms in code-point order."""
        return self.take(terms.sorted_order(self.text, self.offsets))

    def sort_with_places(self) -> tuple[Self, np.ndarray]:
        """Return the distinct terms in code-point order, and the index that each has among them."""
        text, offsets, places = terms.sort_with_places(self.text, self.offsets)
        return type(self)(text, offsets), places

    def concatenate(self, other: Self) -> Self:
        offsets = np.concatenate([self.offsets, other.offsets[1:] + len(self.text)])
        return type(self)(np.concatenate([self.text, other.text]), offsets)

    @classmethod
    def from_reader(cls, reader: TextReader) -> tuple[Self, np.ndarray]:
        """Return the terms that a reader has learnt, in code-point order, and each id's index among them.

        The index is -1 for an id that is only a prefix of terms.
        """
        text, offsets, places = reader.sorted_terms()
        return cls(text, offsets), places

    def union(self, other: Self) -> tuple[Self, np.ndarray, np.ndarray]:
        """Return the union of two sorted lists, and each term's index in `self` and in `other`, or -1."""
        text, offsets, own_ids, other_ids = terms.union(self.text, self.offsets, other.text, other.offsets)
        return type(self)(text, offsets), own_ids, other_ids

    def to_vocabulary(self) -> Vocabulary:
        """Return a hash table from each term to its index."""
        return Vocabulary.from_terms(self.text, self.offsets)


def unite_terms(parts: list[tuple[Terms, np.ndarray]]) -> tuple[Terms, list[np.ndarray]]:
    """Return the union of sorted lists of terms, merged two at a time on a thread for each two.

    Each list comes with int32 indices into it, which are returned as indices into the union. -1 stays -1.
    """
    Group = tuple[Terms, list[np.ndarray]]

    def unite_two(_: int, groups: list[Group]) -> Group:
        if len(groups) == 1:
            return groups[0]
        union, *sides = groups[0][0].union(groups[1][0])
        moved = zip(sides, groups, strict=True)
        return union, [terms.move_places(places, ids) for ids, group in moved for places in group[1]]

    groups = [(listed, [places]) for listed, places in parts]
    while len(groups) > 1:
        pairs = [groups[start : start + 2] for start in range(0, len(groups), 2)]
        groups = run_tasks(unite_two, pairs, len(pairs))
    return groups[0]

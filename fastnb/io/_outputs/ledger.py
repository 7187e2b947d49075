"""Which shards an output folder holds, so that a stopped job resumes.

A task writes only in the hidden subfolder, under a key that stands for the model, the input and the options:
its files first, and then a receipt that lists them. Only the process that runs the job moves files into view,
so not even a task left over from another job can add a stale one. A receipt's file is in the hidden subfolder
or else in view, and every step keeps that true, wherever the job is killed.
"""

import json
import posixpath
import re
import warnings
from typing import Any, NamedTuple

from fastnb.io._outputs.folders import Folder

HIDDEN = ".fastnb"
SUCCESS = "_SUCCESS"
RECEIPT = ".notes"
PART = re.compile(r"part-\d+-(?P<key>[0-9a-f]{20})\.(?:csv|jsonl|parquet)(?:\.gz|\.zstd?)?")


class Entry(NamedTuple):
    """A shard's place in a job."""

    key: str
    input_name: str
    name: str  # of its file in the output folder, or in each subfolder


class Receipt(NamedTuple):
    entry: Entry
    files: list[tuple[str, int]]  # each one's subfolder and size
    counts: dict[str, int]
    notes: dict[str, Any]

    def places(self, name: str) -> list[tuple[str, str, int]]:
        """Each file's hidden name, name in view, and size."""
        return [
            (staged(self.entry.key, number), posixpath.join(subfolder, name), size)
            for number, (subfolder, size) in enumerate(self.files)
        ]

    def write(self, folder: Folder) -> None:
        with folder.writing(hidden(self.entry.key + RECEIPT)) as file:
            file.write(json.dumps(self, default=int).encode())


def hidden(name: str) -> str:
    return posixpath.join(HIDDEN, name)


def staged(key: str, number: int) -> str:
    return hidden(f"{key}.{number}")


class Ledger:
    """Of a folder whose files are named after their inputs. The results of other inputs stay."""

    def __init__(self, folder: Folder, entries: list[Entry]) -> None:
        self.folder = folder
        self._entries = {entry.key: entry for entry in entries}
        self._others: set[str] = set()
        self._has_begun = False
        names = [name for name in folder.names(HIDDEN) if name.endswith(RECEIPT)]
        self._earlier = {receipt.entry.key: receipt for receipt in filter(None, map(self._read, names))}
        self._refuse_other_files()

    def prepare(self) -> None:
        self.folder.make(HIDDEN)

    def finished(self, entry: Entry) -> Receipt | None:
        """The receipt from an earlier run, if its files are still whole."""
        receipt = self._earlier.get(entry.key)
        is_whole = receipt and all(
            size == (self.folder.size(shown) if (found := self.folder.size(waiting)) is None else found)
            for waiting, shown, size in receipt.places(entry.name)
        )
        return receipt if is_whole else None

    def show(self, entry: Entry, receipt: Receipt) -> None:
        self._begin()  # not sooner, so that a job that fails at once leaves the earlier results in view
        for waiting, shown, _ in receipt.places(entry.name):
            if self.folder.size(waiting) is not None:
                self.folder.move(waiting, shown)

    def end(self) -> None:
        """Delete stale results, dead tasks' drafts and the model's copy, and mark the job complete."""
        self._begin()
        litter = self.folder.names(HIDDEN) - {key + RECEIPT for key in (*self._entries, *self._others)}
        for name in sorted(litter, key=lambda name: not name.endswith(RECEIPT)):  # receipts first
            self.folder.remove(hidden(name))
        with self.folder.writing(hidden(SUCCESS)):
            pass
        self.folder.move(hidden(SUCCESS), SUCCESS)

    def _refuse_other_files(self) -> None:
        """Only a job's own results are ever replaced: a folder named by mistake may hold a corpus."""
        receipts = self._earlier.values()
        own = {shown for receipt in receipts for _, shown, _ in receipt.places(receipt.entry.name)}
        present = self.folder.names()
        names = [entry.name for entry in self._entries.values()]
        tops = {name.partition("/")[0] for name in names}
        for subfolder in [
            "",
            *sorted(present - {name.partition("/")[0] for name in own} - {HIDDEN, SUCCESS}),
        ]:
            if tops & (self.folder.names(subfolder) if subfolder else present):
                for name in (posixpath.join(subfolder, name) for name in names):
                    if name not in own and self.folder.size(name) is not None:
                        self._refuse(name)

    def _refuse(self, name: str) -> None:
        raise ValueError(
            f"The output {self.folder.name} holds other files, such as {name!r}. Name a new folder."
        )

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self.folder.remove(SUCCESS)
            self._hide_stale()

    def _hide_stale(self) -> None:
        input_names = {entry.input_name for entry in self._entries.values()}
        names = {entry.name for entry in self._entries.values()}
        for key, receipt in self._earlier.items():
            if key in self._entries:
                continue
            places = receipt.places(receipt.entry.name)
            is_replaced = receipt.entry.input_name in input_names or receipt.entry.name in names
            if is_replaced or any(self.folder.size(waiting) is not None for waiting, _, _ in places):
                self._hide(receipt)
            elif any(self.folder.size(shown) is not None for _, shown, _ in places):
                self._others.add(key)
        if self._others:
            example = min(self._earlier[key].entry.name for key in self._others)
            message = f"{self.folder.name} also holds earlier results of other inputs, such as {example!r}."
            warnings.warn(message, stacklevel=1)

    def _hide(self, receipt: Receipt) -> None:
        is_whole = True
        for waiting, shown, _ in receipt.places(receipt.entry.name):
            if self.folder.size(waiting) is None:
                if self.folder.size(shown) is None:
                    is_whole = False
                else:
                    self.folder.move(shown, waiting)
        if not is_whole:  # or it would claim the next file of that name
            self.folder.remove(hidden(receipt.entry.key + RECEIPT))

    def _read(self, name: str) -> Receipt | None:
        with self.folder.reading(hidden(name)) as file:
            try:
                entry, files, counts, notes = json.loads(file.read())
                return Receipt(Entry(*entry), files, counts, notes)
            except (ValueError, TypeError):  # damaged, or another version's
                return None


class PartLedger(Ledger):
    """Of a folder that holds nothing but one job's numbered parts, whose names end in their keys."""

    def _refuse_other_files(self) -> None:
        for name in self.folder.names():
            if not (name.startswith(".") or name == SUCCESS or PART.fullmatch(name)):
                self._refuse(name)

    def prepare(self) -> None:
        super().prepare()
        self._begin()

    def _hide_stale(self) -> None:
        for name in self.folder.names() - {entry.name for entry in self._entries.values()}:
            if match := PART.fullmatch(name):
                self.folder.move(name, staged(match["key"], 0))

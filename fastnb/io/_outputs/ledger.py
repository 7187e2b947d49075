"""Keeps track of the shards in a folder of results, so that a stopped job resumes and nothing else is lost.

A task writes only in the hidden subfolder, under a key that stands for the model, the input and the options:
its files first, and then a receipt that lists them. Only the process that runs the job moves files into view,
so not even a task left over from another job can add a stale one. A receipt's file is in the hidden subfolder
or else in view, and every step keeps that true, wherever the job is killed.
"""

import posixpath
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache

from fastnb._base.immutable import cached
from fastnb.io._outputs.folders import Folder
from fastnb.io._outputs.paths import replacement_error
from fastnb.io._outputs.receipts import (
    HIDDEN,
    PIECE,
    Entry,
    Place,
    Receipt,
    hidden_path,
    read_receipts,
    staged_path,
)
from fastnb.io._packing import file_checksum

SUCCESS = "_SUCCESS"
LOCK = "lock"
PART = re.compile(r"part-\d+-(?P<key>[0-9a-f]{20})\.(?:csv|jsonl|parquet)(?:\.gz|\.zstd?)?")


class Ledger:
    """One job's view of a folder whose files are named after their inputs. Other inputs' results stay."""

    def __init__(self, folder: Folder, entries: list[Entry], has_subfolders: bool, overwrite: bool) -> None:
        self.folder, self._has_subfolders, self._overwrite = folder, has_subfolders, overwrite
        self._entries = {entry.key: entry for entry in entries}
        self._commands = {entry.command for entry in entries}
        self._by_name = {entry.name: entry for entry in entries}
        self._by_input = {entry.input_name: entry for entry in entries}
        # By key. A task that ran twice may have two receipts, as compression does not always repeat.
        self._earlier: dict[str, list[Receipt]] = defaultdict(list)
        self._receipt_names: dict[str, list[str]] = defaultdict(list)
        self._kept_keys = set(self._entries)
        self._predecessors: dict[str, str] = {}  # where the file that had each name in view is staged
        self._has_begun = False

    def check_new_folder(self) -> None:
        """Refuse a folder that was named by mistake, before a lock is left in it."""
        if not self.folder.names(HIDDEN):
            self.check_replacements(())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other jobs out of the folder, and read what earlier ones left."""
        self.folder.make(HIDDEN)
        with self.folder.locked(hidden_path(LOCK)):
            for receipt, names in read_receipts(self.folder.names(HIDDEN)):
                self._earlier[receipt.entry.key].append(receipt)
                self._receipt_names[receipt.entry.key] += names
            yield

    def finished(self, entry: Entry) -> Receipt | None:
        """The receipt from an earlier run, if its files are still whole."""
        for receipt in self._earlier.get(entry.key, ()):
            if all(map(self._is_whole, receipt.places(entry.name))):
                return receipt
        return None

    def check_replacements(self, reused_keys: Collection[str]) -> None:
        """Refuse the job if it would replace anything but unedited results of its own inputs."""
        if self._overwrite:
            return
        for name in self._foreign_files():
            raise self._error(f"holds other files, such as {name!r}")
        for key, receipts in self._earlier.items():
            if key in reused_keys or not (key in self._entries or self._is_stale(receipts[0])):
                continue
            for number, place in self._places_in_view(receipts[0]):
                self._check_same_command(receipts[0], place.shown)
                if key not in self._entries and not self._has_same_input(receipts[0].entry):
                    raise self._error(f"holds {place.shown!r}, the result of another input")
                found = (self.folder.size(place.shown), self._checksum(place.shown))
                if not any(
                    found == file[1:] for each in receipts for file in each.files[number : number + 1]
                ):
                    raise self._error(f"holds {place.shown!r}, which has changed since fastnb wrote it")

    def prepare(self) -> None:
        """Do what must come before the first task."""

    def show(self, entry: Entry, receipt: Receipt) -> None:
        self._begin()  # not sooner, so that a job that fails at once leaves the earlier results in view
        for waiting, shown, _ in receipt.places(entry.name):
            if self.folder.size(waiting) is not None:
                self.folder.copy_permissions(self._predecessors.get(shown, shown), waiting)
                self.folder.move(waiting, shown)

    def end(self) -> None:
        """Delete stale results, dead tasks' drafts and the model's copy, and mark the job complete."""
        self._begin()
        litter = {name for name in self.folder.names(HIDDEN) if not name.startswith(LOCK)}
        for receipt, names in read_receipts(litter):
            if receipt.entry.key in self._kept_keys:
                litter.difference_update(names)
        for name in sorted(litter, key=lambda name: not PIECE.fullmatch(name)):  # receipts first
            self.folder.remove(hidden_path(name))
        self.folder.touch(SUCCESS)

    def _error(self, problem: str) -> ValueError:
        return replacement_error(f"The output {self.folder.name} {problem}", "Name a new folder")

    def _check_same_command(self, earlier: Receipt, name: str) -> None:
        """Refuse to replace the file `name` if its receipt shows that another command wrote it."""
        if earlier.entry.command not in self._commands:
            raise self._error(f"holds {name!r}, a result of 'fastnb {earlier.entry.command}'")

    def _checksum(self, name: str) -> int:
        with self.folder.reading(name) as file:
            return file_checksum(file)

    def _is_whole(self, place: Place) -> bool:
        if (size := self.folder.size(place.staged)) is not None:
            return size == place.file.size
        if self.folder.size(place.shown) != place.file.size:
            return False
        return not self._overwrite or self._checksum(place.shown) == place.file.checksum

    def _places_in_view(self, receipt: Receipt) -> Iterator[tuple[int, Place]]:
        for number, place in enumerate(receipt.places()):
            if self.folder.size(place.staged) is None and self.folder.size(place.shown) is not None:
                yield number, place

    def _has_same_input(self, earlier: Entry) -> bool:
        """Tell whether this job's entry of that name, or else of that input name, reads the same input."""
        entry = self._by_name.get(earlier.name) or self._by_input.get(earlier.input_name)
        return entry is not None and not set(entry.input_ids).isdisjoint(earlier.input_ids)

    def _is_stale(self, receipt: Receipt) -> bool:
        return receipt.entry.name in self._by_name or self._has_same_input(receipt.entry)

    def _foreign_files(self) -> Iterator[str]:
        """The files that no receipt lists, under names that this job may write."""
        own = {place.shown for receipts in self._earlier.values() for place in receipts[0].places()}
        list_names = cache(self.folder.names)
        subfolders = sorted(list_names("") - {HIDDEN, SUCCESS}) if self._has_subfolders else []
        for subfolder in ["", *subfolders]:
            for name in (posixpath.join(subfolder, name) for name in self._by_name):
                parent, base = posixpath.split(name)
                if name not in own and base in list_names(parent) and self.folder.size(name) is not None:
                    yield name

    def _begin(self) -> None:
        self.folder.check_lock()
        if not self._has_begun:
            self._has_begun = True
            self.folder.remove(SUCCESS)
            self._hide_stale()

    def _hide_stale(self) -> None:
        for number, name in enumerate(list(self._foreign_files()) if self._overwrite else ()):
            self._predecessors[name] = staged_path("replaced", number)
            self.folder.move(name, self._predecessors[name])
        others = []
        for key, (receipt, *_) in self._earlier.items():
            if key in self._entries:
                continue
            if self._is_stale(receipt):
                self._hide(receipt)
            elif any(self._places_in_view(receipt)):
                self._show_staged(receipt)
                self._kept_keys.add(key)
                others.append(receipt.entry.name)
        if others:
            message = (
                f"{self.folder.name} also holds earlier results of other inputs, such as {min(others)!r}."
            )
            warnings.warn(message, stacklevel=1)

    def _show_staged(self, receipt: Receipt) -> None:
        """Finish the moves of a job that was killed among them."""
        for waiting, shown, _ in receipt.places():
            if self.folder.size(waiting) is not None and self.folder.size(shown) is None:
                self.folder.move(waiting, shown)

    def _hide(self, receipt: Receipt) -> None:
        is_whole = True
        for waiting, shown, _ in receipt.places():
            if self.folder.size(waiting) is None:
                if self.folder.size(shown) is None:
                    is_whole = False
                    continue
                self.folder.move(shown, waiting)
            self._predecessors[shown] = waiting
        if not is_whole:  # or it would claim the next file of that name
            for name in self._receipt_names[receipt.entry.key]:
                self.folder.remove(hidden_path(name))


class PartLedger(Ledger):
    """One job's view of a folder that holds nothing but its numbered parts, whose names end in their keys."""

    @cached
    def _names_by_key(self) -> dict[str, str]:
        return {part["key"]: part.string for part in filter(None, map(PART.fullmatch, self.folder.names()))}

    def finished(self, entry: Entry) -> Receipt | None:
        """The receipt of the part, to which an earlier run may have given another number."""
        return super().finished(entry._replace(name=self._names_by_key.get(entry.key, entry.name)))

    def check_replacements(self, reused_keys: Collection[str]) -> None:
        input_ids = {each for entry in self._entries.values() for each in entry.input_ids}
        for name in sorted(self.folder.names()):
            if name.startswith(".") or name == SUCCESS:
                continue
            if not (part := PART.fullmatch(name)):
                raise ValueError(
                    f"The output {self.folder.name} holds other files, such as {name!r}. Name a new folder."
                )
            if self._overwrite or part["key"] in reused_keys:
                continue
            if not (receipts := self._earlier.get(part["key"])):
                raise self._error(f"holds other files, such as {name!r}")
            self._check_same_command(receipts[0], name)
            if input_ids.isdisjoint(receipts[0].entry.input_ids):
                raise self._error(f"holds {name!r}, the result of another input")
            if (self.folder.size(name), self._checksum(name)) not in [each.files[0][1:] for each in receipts]:
                raise self._error(f"holds {name!r}, which has changed since fastnb wrote it")

    def prepare(self) -> None:
        self._begin()

    def _hide_stale(self) -> None:
        successors = {name.split("-")[1]: name for name in self._by_name}  # by number
        for name in self.folder.names() - self._by_name.keys():
            if part := PART.fullmatch(name):
                self.folder.move(name, staged_path(part["key"], 0))
                self._predecessors[successors.get(name.split("-")[1], name)] = staged_path(part["key"], 0)

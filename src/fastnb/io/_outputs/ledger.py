"""Keeps track of the shards in a folder of results, so that a stopped job resumes and nothing else is lost.

A task stages its files in the hidden subfolder, under a key that stands for the model, the input and the
options, and then writes a receipt that lists them. Only the process that runs the job publishes files, by
moving them to their final names, so not even a task left over from another job can add a stale one. Each file
of a receipt is either staged or published, and every step keeps that true, wherever the job is killed.
"""

import posixpath
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache

from fastnb._base.immutable import cached
from fastnb.io._compression import file_checksum
from fastnb.io._outputs.folders import Folder
from fastnb.io._outputs.paths import replacement_error
from fastnb.io._outputs.receipts import (
    HIDDEN_FOLDER,
    RECEIPT_PIECE,
    FileLocation,
    Receipt,
    ShardEntry,
    hidden_path,
    read_receipts,
    staged_path,
)

SUCCESS = "_SUCCESS"
LOCK = "lock"
PART = re.compile(r"part-\d+-(?P<key>[0-9a-f]{20})\.(?:csv|jsonl|parquet)(?:\.gz|\.zstd?)?")


class Ledger:
    """Tracks one job's results in a folder whose files are named after their inputs.

    The results of other inputs stay in the folder.
    """

    def __init__(
        self, folder: Folder, entries: list[ShardEntry], has_subfolders: bool, overwrite: bool
    ) -> None:
        self.folder, self._has_subfolders, self._overwrite = folder, has_subfolders, overwrite
        self._entries = {entry.key: entry for entry in entries}
        self._commands = {entry.command for entry in entries}
        self._by_name = {entry.name: entry for entry in entries}
        self._by_input = {entry.input_name: entry for entry in entries}
        # Earlier receipts, by key. A task that ran twice may have two, as compressed bytes can differ.
        self._earlier: dict[str, list[Receipt]] = defaultdict(list)
        self._receipt_names: dict[str, list[str]] = defaultdict(list)
        self._kept_keys = set(self._entries)
        self._predecessors: dict[str, str] = {}  # where the earlier file of each name is staged
        self._has_started = False

    def check_new_folder(self) -> None:
        """Refuse a folder of other files that this job would replace, before a lock is left in it."""
        if not self.folder.list_names(HIDDEN_FOLDER):
            self.check_replacements(())

    @contextmanager
    def lock_folder(self) -> Iterator[None]:
        """Keep other jobs out of the folder, and read the receipts that earlier jobs left."""
        self.folder.make_subfolder(HIDDEN_FOLDER)
        with self.folder.hold_lock(hidden_path(LOCK)):
            for receipt, names in read_receipts(self.folder.list_names(HIDDEN_FOLDER)):
                self._earlier[receipt.entry.key].append(receipt)
                self._receipt_names[receipt.entry.key] += names
            yield

    def find_receipt(self, entry: ShardEntry) -> Receipt | None:
        """Return the shard's receipt from an earlier run, if the files that it lists are intact."""
        for receipt in self._earlier.get(entry.key, ()):
            if all(map(self._is_intact, receipt.locations(entry.name))):
                return receipt
        return None

    def check_replacements(self, reused_keys: Collection[str]) -> None:
        """Refuse the job if it would replace anything but unedited results of its command and inputs."""
        if self._overwrite:
            return
        for name in self._foreign_files():
            raise self._replacement_error(f"holds other files, such as {name!r}")
        for key, receipts in self._earlier.items():
            if key in reused_keys or not (key in self._entries or self._is_stale(receipts[0])):
                continue
            for number, place in self._published_files(receipts[0]):
                self._check_same_command(receipts[0], place.published)
                if key not in self._entries and not self._has_same_input(receipts[0].entry):
                    raise self._replacement_error(f"holds {place.published!r}, the result of another input")
                found = (self.folder.size(place.published), self._checksum(place.published))
                if not any(
                    found == file[1:] for each in receipts for file in each.files[number : number + 1]
                ):
                    raise self._replacement_error(
                        f"holds {place.published!r}, which has changed since fastnb wrote it"
                    )

    def prepare_folder(self) -> None:
        """Make the folder ready for the first task, which takes no work for this kind of folder."""

    def publish_shard(self, entry: ShardEntry, receipt: Receipt) -> None:
        """Move a finished shard's files from the hidden subfolder to their final names."""
        self._start_changes()  # not sooner, so that a job that fails at once leaves earlier results
        for staged, published, _ in receipt.locations(entry.name):
            if self.folder.size(staged) is not None:
                self.folder.copy_permissions(self._predecessors.get(published, published), staged)
                self.folder.move(staged, published)

    def finish_job(self) -> None:
        """Delete stale results, temporary files and the model's copy, and write the _SUCCESS file."""
        self._start_changes()
        leftovers = {name for name in self.folder.list_names(HIDDEN_FOLDER) if not name.startswith(LOCK)}
        for receipt, names in read_receipts(leftovers):
            if receipt.entry.key in self._kept_keys:
                leftovers.difference_update(names)
        for name in sorted(leftovers, key=lambda name: not RECEIPT_PIECE.fullmatch(name)):  # receipts first
            self.folder.remove(hidden_path(name))
        self.folder.touch(SUCCESS)

    def _replacement_error(self, problem: str) -> ValueError:
        return replacement_error(f"The output {self.folder.name} {problem}", "Name a new folder")

    def _check_same_command(self, earlier: Receipt, name: str) -> None:
        """Refuse to replace the file `name` if its receipt shows that another command wrote it."""
        if earlier.entry.command not in self._commands:
            raise self._replacement_error(f"holds {name!r}, a result of 'fastnb {earlier.entry.command}'")

    def _checksum(self, name: str) -> int:
        with self.folder.open_for_reading(name) as file:
            return file_checksum(file)

    def _is_intact(self, place: FileLocation) -> bool:
        """Tell whether a file of a receipt exists with the recorded size.

        With `overwrite`, a published file must also have its checksum, so that an edited one is written
        again.
        """
        if (size := self.folder.size(place.staged)) is not None:
            return size == place.file.size
        if self.folder.size(place.published) != place.file.size:
            return False
        return not self._overwrite or self._checksum(place.published) == place.file.checksum

    def _published_files(self, receipt: Receipt) -> Iterator[tuple[int, FileLocation]]:
        """Yield the index and location of each file of the receipt that is under its final name."""
        for number, place in enumerate(receipt.locations()):
            if self.folder.size(place.staged) is None and self.folder.size(place.published) is not None:
                yield number, place

    def _has_same_input(self, earlier: ShardEntry) -> bool:
        """Tell whether this job's entry of that name, or else of that input name, reads the same input."""
        entry = self._by_name.get(earlier.name) or self._by_input.get(earlier.input_name)
        return entry is not None and not set(entry.input_ids).isdisjoint(earlier.input_ids)

    def _is_stale(self, receipt: Receipt) -> bool:
        """Tell whether this job supersedes an earlier result, by writing its name or reading its input."""
        return receipt.entry.name in self._by_name or self._has_same_input(receipt.entry)

    def _foreign_files(self) -> Iterator[str]:
        """Yield the existing files that no receipt lists and whose names this job may write."""
        own = {place.published for receipts in self._earlier.values() for place in receipts[0].locations()}
        list_names = cache(self.folder.list_names)
        subfolders = sorted(list_names("") - {HIDDEN_FOLDER, SUCCESS}) if self._has_subfolders else []
        for subfolder in ["", *subfolders]:
            for name in (posixpath.join(subfolder, name) for name in self._by_name):
                parent, base = posixpath.split(name)
                if name not in own and base in list_names(parent) and self.folder.size(name) is not None:
                    yield name

    def _start_changes(self) -> None:
        """Check the lock, and on the first call remove _SUCCESS and withdraw the stale results."""
        self.folder.check_lock()
        if not self._has_started:
            self._has_started = True
            self.folder.remove(SUCCESS)
            self._withdraw_stale_files()

    def _withdraw_stale_files(self) -> None:
        """Move the files that this job supersedes to the hidden subfolder, and warn of those that stay."""
        for number, name in enumerate(list(self._foreign_files()) if self._overwrite else ()):
            self._predecessors[name] = staged_path("replaced", number)
            self.folder.move(name, self._predecessors[name])
        others = []
        for key, (receipt, *_) in self._earlier.items():
            if key in self._entries:
                continue
            if self._is_stale(receipt):
                self._withdraw_files(receipt)
            elif any(self._published_files(receipt)):
                self._publish_staged(receipt)
                self._kept_keys.add(key)
                others.append(receipt.entry.name)
        if others:
            message = (
                f"{self.folder.name} also holds earlier results of other inputs, such as {min(others)!r}."
            )
            warnings.warn(message, stacklevel=1)

    def _publish_staged(self, receipt: Receipt) -> None:
        """Publish the files of a receipt that a killed job left in the hidden subfolder."""
        for staged, published, _ in receipt.locations():
            if self.folder.size(staged) is not None and self.folder.size(published) is None:
                self.folder.move(staged, published)

    def _withdraw_files(self, receipt: Receipt) -> None:
        """Move the published files of a receipt back to the hidden subfolder."""
        is_whole = True
        for staged, published, _ in receipt.locations():
            if self.folder.size(staged) is None:
                if self.folder.size(published) is None:
                    is_whole = False
                    continue
                self.folder.move(published, staged)
            self._predecessors[published] = staged
        if not is_whole:  # or it would claim the next file of that name
            for name in self._receipt_names[receipt.entry.key]:
                self.folder.remove(hidden_path(name))


class PartLedger(Ledger):
    """Tracks one job's results in a folder of nothing but numbered parts, whose names end in their keys."""

    @cached
    def _names_by_key(self) -> dict[str, str]:
        """The file name of each part in the folder, by the key in that name."""
        return {
            part["key"]: part.string for part in filter(None, map(PART.fullmatch, self.folder.list_names()))
        }

    def find_receipt(self, entry: ShardEntry) -> Receipt | None:
        """Return the part's receipt from an earlier run, which may have given it another number."""
        return super().find_receipt(entry._replace(name=self._names_by_key.get(entry.key, entry.name)))

    def check_replacements(self, reused_keys: Collection[str]) -> None:
        """Refuse the job if the folder holds anything but unedited parts of its command and inputs."""
        input_ids = {each for entry in self._entries.values() for each in entry.input_ids}
        for name in sorted(self.folder.list_names()):
            if name.startswith(".") or name == SUCCESS:
                continue
            if not (part := PART.fullmatch(name)):
                raise ValueError(
                    f"The output {self.folder.name} holds other files, such as {name!r}. Name a new folder."
                )
            if self._overwrite or part["key"] in reused_keys:
                continue
            if not (receipts := self._earlier.get(part["key"])):
                raise self._replacement_error(f"holds other files, such as {name!r}")
            self._check_same_command(receipts[0], name)
            if input_ids.isdisjoint(receipts[0].entry.input_ids):
                raise self._replacement_error(f"holds {name!r}, the result of another input")
            if (self.folder.size(name), self._checksum(name)) not in [each.files[0][1:] for each in receipts]:
                raise self._replacement_error(f"holds {name!r}, which has changed since fastnb wrote it")

    def prepare_folder(self) -> None:
        """Withdraw the stale parts before the first task, so that readers never see two jobs' parts."""
        self._start_changes()

    def _withdraw_stale_files(self) -> None:
        """Move the parts that do not belong to this job to the hidden subfolder."""
        successors = {name.split("-")[1]: name for name in self._by_name}  # by number
        for name in self.folder.list_names() - self._by_name.keys():
            if part := PART.fullmatch(name):
                self.folder.move(name, staged_path(part["key"], 0))
                self._predecessors[successors.get(name.split("-")[1], name)] = staged_path(part["key"], 0)

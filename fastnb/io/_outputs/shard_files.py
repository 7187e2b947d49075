"""Opens the files that one shard of a job writes."""

from contextlib import ExitStack
from typing import IO, cast

from fastnb._base.temporary import temporary_file
from fastnb.io._outputs.folders import Folder, RemoteFolder
from fastnb.io._outputs.receipts import HIDDEN, Entry, WrittenFile, staged_path
from fastnb.io._packing import BLOCK_BYTES, PackedFile

HELD_BYTES = 1 << 25  # by all of a shard's subfolders together


class ShardFiles:
    """What one shard writes in one output folder, out of view.

    The files of subfolders may be too many to hold open, so their blocks wait in one temporary file.
    """

    def __init__(self, folder: Folder, entry: Entry, stack: ExitStack) -> None:
        self._folder, self._entry, self._stack = folder, entry, stack
        self._files: dict[str, PackedFile] = {}
        self._blocks: dict[str, list[tuple[int, int]]] = {}
        self._spool: IO[bytes] | None = None

    def open(self, subfolder: str) -> IO[bytes]:
        if subfolder not in self._files:
            self._files[subfolder] = self._spooled(subfolder) if subfolder else self._direct()
            if (n_files := len(self._files)).bit_count() == 1:  # at each doubling
                self._block_bytes = min(BLOCK_BYTES, HELD_BYTES // (2 * n_files))
                for file in self._files.values():
                    file.block_bytes = self._block_bytes
                    file.write(b"")  # lets go of what is now too much
            self._files[subfolder].block_bytes = self._block_bytes
        return cast(IO[bytes], self._files[subfolder])

    def finish(self) -> list[WrittenFile]:
        for file in self._files.values():
            file.end_block()
        for number, subfolder in enumerate(self._files):
            if subfolder and self._spool:
                with self._folder.writing(staged_path(self._entry.key, number)) as target:
                    for start, size in self._blocks[subfolder]:
                        self._spool.seek(start)
                        target.write(self._spool.read(size))
        return [
            WrittenFile(subfolder, file.stored_bytes, file.checksum)
            for subfolder, file in self._files.items()
        ]

    def _direct(self) -> PackedFile:
        file = self._stack.enter_context(self._folder.writing(staged_path(self._entry.key, len(self._files))))
        return PackedFile(self._entry.name, file.write)

    def _spooled(self, subfolder: str) -> PackedFile:
        if self._spool is None:
            place = None if isinstance(self._folder, RemoteFolder) else self._folder.path(HIDDEN)
            self._spool = self._stack.enter_context(temporary_file(place))
        spool, blocks = self._spool, self._blocks.setdefault(subfolder, [])
        return PackedFile(self._entry.name, lambda block: blocks.append((spool.tell(), spool.write(block))))

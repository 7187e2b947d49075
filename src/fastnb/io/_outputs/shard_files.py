"""Opens the files that one shard of a job writes."""

from contextlib import ExitStack
from typing import IO, cast

from fastnb._base.temporary import temporary_file
from fastnb.io._compression import BLOCK_BYTES, CompressedFile
from fastnb.io._outputs.folders import Folder, RemoteFolder
from fastnb.io._outputs.receipts import HIDDEN_FOLDER, ShardEntry, WrittenFile, staged_path

MAX_BUFFERED_BYTES = 1 << 25  # by all of a shard's subfolders together


class ShardFiles:
    """The staged files that one shard writes in one output folder.

    The files of subfolders may be too many to hold open, so their blocks wait in one temporary file.
    """

    def __init__(self, folder: Folder, entry: ShardEntry, stack: ExitStack) -> None:
        self._folder, self._entry, self._stack = folder, entry, stack
        self._files: dict[str, CompressedFile] = {}
        self._blocks: dict[str, list[tuple[int, int]]] = {}
        self._spool: IO[bytes] | None = None

    def open(self, subfolder: str) -> IO[bytes]:
        """Return the shard's file in a subfolder, or in the folder itself for "", opening it if needed."""
        if subfolder not in self._files:
            self._files[subfolder] = self._open_spooled(subfolder) if subfolder else self._open_direct()
            if (n_files := len(self._files)).bit_count() == 1:  # at each doubling
                self._block_bytes = min(BLOCK_BYTES, MAX_BUFFERED_BYTES // (2 * n_files))
                for file in self._files.values():
                    file.block_bytes = self._block_bytes
                    file.write(b"")  # flushes a buffer that exceeds the smaller limit
            self._files[subfolder].block_bytes = self._block_bytes
        return cast(IO[bytes], self._files[subfolder])

    def finish(self) -> list[WrittenFile]:
        """Write out everything that is buffered, and return each file's subfolder, size and checksum."""
        for file in self._files.values():
            file.end_block()
        for number, subfolder in enumerate(self._files):
            if subfolder and self._spool:
                with self._folder.open_for_writing(staged_path(self._entry.key, number)) as target:
                    for start, size in self._blocks[subfolder]:
                        self._spool.seek(start)
                        target.write(self._spool.read(size))
        return [
            WrittenFile(subfolder, file.stored_bytes, file.checksum)
            for subfolder, file in self._files.items()
        ]

    def _open_direct(self) -> CompressedFile:
        """Open a file whose blocks go straight to its staged path."""
        file = self._stack.enter_context(
            self._folder.open_for_writing(staged_path(self._entry.key, len(self._files)))
        )
        return CompressedFile(self._entry.name, file.write)

    def _open_spooled(self, subfolder: str) -> CompressedFile:
        """Open a subfolder's file, whose blocks wait in the shared temporary file until `finish`."""
        if self._spool is None:
            place = None if isinstance(self._folder, RemoteFolder) else self._folder.path(HIDDEN_FOLDER)
            self._spool = self._stack.enter_context(temporary_file(place))
        spool, blocks = self._spool, self._blocks.setdefault(subfolder, [])
        return CompressedFile(
            self._entry.name, lambda block: blocks.append((spool.tell(), spool.write(block)))
        )

"""Writes results to whole files, and replaces only unedited results of the same command.

Each file gets a receipt: an empty hidden file beside it, whose name holds the file's size and checksum and
the command that wrote it.
"""

import glob
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Protocol, cast

from fastnb.io._compression import CompressedFile, file_checksum
from fastnb.io._corpus import Corpus, read_corpus
from fastnb.io._outputs.atomic import atomic_output, is_device, start_writeback
from fastnb.io._outputs.paths import Location, check_output_path, replacement_error
from fastnb.io._urls import is_remote

STDOUT = "-"


class OpenOutput(Protocol):
    def __call__(self, output: str, subfolder: str = "") -> IO[bytes]:
        """Return the open binary file for an output, which is the same object at each call.

        The file compresses as its `name` asks, and the job need not close it.
        """


def input_paths(corpus: Corpus) -> list[str]:
    """Return the files that a corpus reads, and the folders and globs that they were found by."""
    sources = corpus.sources
    return list(dict.fromkeys(name for source in sources for name in (source.origin, source.path) if name))


def check_result_paths(outputs: Sequence[str], inputs: Iterable[Location]) -> None:
    """Refuse output files that are remote, repeated, unwritable or among the inputs."""
    if any(map(is_remote, outputs)):
        raise ValueError("Results go to a URL only with --scheduler, or as a folder. Name a local file.")
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise ValueError("Two outputs are the same file. Choose another path.")
    inputs = list(inputs)
    for output in outputs:
        if output != STDOUT:
            check_output_path(Path(output), inputs)


@contextmanager
def result_files(
    outputs: Sequence[str],
    inputs: Iterable[Location] = (),
    overwrite: bool = False,
    *,
    command: str,
    columns: Sequence[str] = (),
) -> Iterator[OpenOutput]:
    """Check the outputs and open them. No file is replaced until all of them are written.

    Without `overwrite`, a file is replaced only if its receipt shows an unedited result of the same
    `command`, or if it has no receipt and is a table of exactly these `columns`.
    """
    check_result_paths(outputs, inputs)
    targets = [
        _ResultTarget(output, overwrite, command, columns)
        for output in outputs
        if output != STDOUT and not is_device(output)
    ]
    stored = {target.path for target in targets}
    with ExitStack() as stack:
        files = {}
        for output in outputs:
            file = sys.stdout.buffer if output == STDOUT else stack.enter_context(atomic_output(output))
            put = partial(_write_block, file, output, output in stored)
            files[output] = CompressedFile(output, put, output not in stored)
        yield lambda output, subfolder="": cast(IO[bytes], files[output])
        for packed in files.values():
            packed.end_block()
        for target in targets:
            target.check_replaceable()  # a long job gives time for an edit
        for target in targets:
            target.write_receipt(files[target.path])
    for target in targets:
        target.remove_old_receipts()


class _ResultTarget:
    """The path of one result file, with what is there before the job."""

    def __init__(self, path: str, overwrite: bool, command: str, columns: Sequence[str]) -> None:
        self.path, self._overwrite, self._command, self._columns = path, overwrite, command, list(columns)
        folder, name = os.path.split(os.path.realpath(path))
        self._prefix = os.path.join(folder, f".fastnb-{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}-")
        self._checked_version: tuple[int, int, int] | None = None
        self._old_receipts: set[str] = set()
        self.check_replaceable()

    def check_replaceable(self) -> None:
        """Raise ValueError if the path holds a file that only `overwrite` may replace."""
        self._old_receipts = set(glob.glob(glob.escape(self._prefix) + "*"))
        if self._overwrite or not os.path.exists(self.path):
            return
        status = os.stat(self.path)
        version = (status.st_ino, status.st_size, status.st_mtime_ns)
        if not status.st_size or version == self._checked_version:
            return
        if self._old_receipts:
            self._check_receipt(status.st_size)
        elif not self._columns or _read_column_names(self.path) != self._columns:
            raise replacement_error(f"The output {self.path} exists, and may hold other data")
        self._checked_version = version

    def write_receipt(self, file: CompressedFile) -> None:
        """Write the receipt before the file appears, so that a kill leaves no result without one."""
        receipt = self._receipt_stem(file.stored_bytes, file.checksum) + self._command
        if receipt not in self._old_receipts:
            Path(receipt).touch()
        self._old_receipts.discard(receipt)

    def remove_old_receipts(self) -> None:
        for receipt in self._old_receipts:
            with suppress(OSError):
                os.unlink(receipt)

    def _check_receipt(self, size: int) -> None:
        """Refuse to replace the file if it was edited, or if another command wrote it."""
        with open(self.path, "rb") as file:
            stem = self._receipt_stem(size, file_checksum(file))
        commands = {receipt.removeprefix(stem) for receipt in self._old_receipts if receipt.startswith(stem)}
        if not commands:
            raise replacement_error(f"The output {self.path} has changed since fastnb wrote it")
        if self._command not in commands:
            raise replacement_error(f"The output {self.path} is a result of 'fastnb {min(commands)}'")

    def _receipt_stem(self, size: int, checksum: int) -> str:
        """Return the path of the receipt for these contents, up to the command's name."""
        return f"{self._prefix}{size}-{checksum:08x}-"


def _read_column_names(path: str) -> list[str]:
    """Return the names of a table's columns, or an empty list if the file is not a readable table."""
    from fastnb.io._reading import read_header

    try:
        return read_header(read_corpus(path, label=None)).names
    except (ValueError, OSError):
        return []


def _write_block(file: IO[bytes], name: str, is_stored: bool, block: bytes | memoryview) -> None:
    """Write and flush a block, and put the output's name in any OSError."""
    try:
        file.write(block)
        file.flush()
        if is_stored:
            start_writeback(file, len(block))
    except OSError as error:
        if error.errno:
            error.filename = "standard output" if name == STDOUT else name
        raise

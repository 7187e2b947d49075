"""Makes temporary files and folders whose errors name the folder that is full."""

import errno
import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

DISK_FULL_ERRORS = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def temporary_file(folder: str | None = None) -> BinaryIO:
    """Open a file to write and read, which is deleted when it is closed."""
    with _explain_full_disk(folder), tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        return io.BufferedRandom(_TemporaryFile(os.dup(file.fileno()), folder))


@contextmanager
def temporary_folder() -> Iterator[str]:
    """Make a folder that is deleted, with its files, when the block ends."""
    with _explain_full_disk(None), tempfile.TemporaryDirectory(prefix="fastnb-") as folder:
        try:
            yield folder
        except OSError as error:
            if error.errno in DISK_FULL_ERRORS and str(error.filename).startswith(folder):
                error.filename = None  # its name would mean nothing to the user
            raise


class _TemporaryFile(io.FileIO):
    """A temporary file whose write errors say which folder is full."""

    def __init__(self, descriptor: int, folder: str | None) -> None:
        super().__init__(descriptor, "r+")
        self._folder = folder

    def write(self, data: "ReadableBuffer", /) -> int:
        """Write bytes to the file, and name the folder in the error if the disk is full."""
        with _explain_full_disk(self._folder):
            return super().write(data)


@contextmanager
def _explain_full_disk(folder: str | None) -> Iterator[None]:
    """Make a disk-full error in the block name the temporary folder, and suggest TMPDIR."""
    try:
        yield
    except OSError as error:
        if error.errno not in DISK_FULL_ERRORS or error.filename is not None:
            raise
        advice = "" if folder else ". Set TMPDIR to a folder with more room"
        cause = f"{error.strerror}, in writing a temporary file{advice}"
        raise OSError(error.errno, cause, folder or tempfile.gettempdir()) from None

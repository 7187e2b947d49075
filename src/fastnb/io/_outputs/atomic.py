"""Writes a file so that its path holds the old contents or all of the new, whatever goes wrong."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, BinaryIO

# Windows refuses to replace a file while a reader or a virus scanner has it open.
RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5, 1.0, 3.0) if sys.platform == "win32" else ()
WRITEBACK_BYTES = 1 << 23


def is_device(path: str | os.PathLike[str]) -> bool:
    """Tell whether the path is something that cannot be replaced, such as a pipe or /dev/null."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def atomic_output(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` when the block ends without an error."""
    if is_device(path):
        with open(path, "wb") as device:
            yield device
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".fastnb-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            copy_permissions(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        replace_file(draft, target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, draft):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            os.unlink(draft)


def start_writeback(file: IO[bytes], n_new: int) -> None:
    """Ask Linux to start storing each stretch of a file that its last `n_new` bytes have completed.

    The disk then works during the job, and the `fsync` at its end has little to wait for.
    """
    if sys.platform == "linux":
        size = file.tell()
        start, end = (place - place % WRITEBACK_BYTES for place in (size - n_new, size))
        if start < end:
            with suppress(OSError):  # it is only advice, and `fsync` reports any failure to write
                os.posix_fadvise(file.fileno(), start, end - start, os.POSIX_FADV_DONTNEED)


def copy_permissions(old: str, new: str) -> None:
    """Give `new` the group and mode of `old`, if that exists and the file system allows it."""
    copy_group(old, new)
    with suppress(FileNotFoundError, PermissionError):
        shutil.copymode(old, new)


def copy_group(old: str, new: str) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(new, -1, os.stat(old).st_gid)


def replace_file(source: str, target: str) -> None:
    """Rename `source` onto `target`, and on Windows retry while another program has the target open."""
    for seconds in RETRY_SECONDS:
        with suppress(PermissionError):
            os.replace(source, target)
            return
        time.sleep(seconds)
    os.replace(source, target)

"""Finds the sources of a corpus and opens their bytes."""

import errno
import glob
import io
import os
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from fastnb.io._remote import find_remote, open_remote
from fastnb.io._urls import is_remote, local_path, split_chain, without_secrets

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

STDIN = "-"
PEEK_BYTES = 4096
Progress = Callable[[int], None]


@dataclass(frozen=True)
class Source:
    """A source is one file, folder, URL or pipe that a corpus reads."""

    path: str
    size: int | None = None  # unknown for a pipe or folder
    is_folder: bool = False
    row_groups: tuple[int, ...] | None = None  # of a Parquet file; None is all of them
    constants: tuple[tuple[str, str | None], ...] = ()  # columns that its path gives every record
    origin: str = field(default="", compare=False)  # the folder or glob that it was found by
    copy: str = ""  # a file that holds what a pipe gave
    head: bytes = field(default=b"", compare=False)  # what `peek_source` took from standard input

    @property
    def file_name(self) -> str:
        """The path whose extensions tell the source's format and compression."""
        return split_chain(without_secrets(self.path))[0] if is_remote(self.path) else self.path

    @property
    def name(self) -> str:
        """The name of the source in messages, without any password or token."""
        if self.path == STDIN:
            return "standard input"
        path = without_secrets(self.path)
        # Outside quotes, backticks in a message mark an argument.
        return path if path.isprintable() and "`" not in path else repr(path)

    def __repr__(self) -> str:
        return f"<Source {self.name}>"  # Dask logs the arguments of a task that fails


def find_sources(patterns: Iterable[str | os.PathLike[str] | Source]) -> list[Source]:
    """Expand paths, globs, URLs and "-" into sources, and raise if one matches nothing."""
    sources = []
    for pattern in patterns:
        if isinstance(pattern, Source):
            sources.append(pattern)
        elif (path := os.fspath(pattern)) == STDIN:
            sources.append(Source(STDIN))
        elif is_remote(path):
            sources += [Source(url, size, origin=path * (url != path)) for url, size in find_remote(path)]
        else:
            path = local_path(path)
            matches = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))
            if os.path.basename(path) == "**":  # its files are listed too, and would be read twice
                matches = [match for match in matches if not os.path.isdir(match)]
            if not matches:
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
            sources += [
                Source(
                    match,
                    os.path.getsize(match) if os.path.isfile(match) else None,
                    os.path.isdir(match),
                    origin=path * (match != path),
                )
                for match in matches
            ]
    if not sources:
        raise ValueError("There is nothing to read: name a file, a folder, or - for standard input.")
    return sources


@contextmanager
def open_source(source: Source, progress: Progress, glance: bool = False) -> Iterator[io.BufferedReader]:
    """Open a source to read its stored bytes, and report their number to `progress`.

    Every file that is read is opened here. A `glance` reads a few bytes, so a remote store should not
    fetch ahead.
    """
    if source.path == STDIN and not source.copy:
        # A thread that waits inside sys.stdin's own buffer would abort the interpreter at exit.
        stdin = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        yield io.BufferedReader(_ProgressReader(stdin, progress, source.head))
    elif is_remote(source.path) and not source.copy:
        with open_remote(source.path, glance) as file:
            yield io.BufferedReader(_ProgressReader(file, progress))
    else:
        with open(source.copy or source.path, "rb", buffering=0) as file:
            yield io.BufferedReader(_ProgressReader(file, progress))


def peek_source(source: Source) -> tuple[bytes, Source]:
    """Return a source's first bytes, and a source that still gives them. A named pipe would lose them."""
    with open_source(source, lambda n_bytes: None, glance=True) as file:
        head = file.raw.read(PEEK_BYTES) or b""
    return head, replace(source, head=head) if source.path == STDIN else source


def pipe_watcher(source: Source, file: io.BufferedReader) -> Callable[[float], bool] | None:
    """Return a function that waits some seconds for a pipe to have bytes or to end, or None for a file."""
    if sys.platform == "win32" or is_remote(source.path) or file.seekable():  # Windows polls only sockets
        return None
    poller = select.poll()
    try:
        poller.register(file, select.POLLIN)
    except io.UnsupportedOperation:  # a program has put an object of its own in sys.stdin
        return None
    return lambda seconds: bool(poller.poll(1000 * seconds))


class _ProgressReader(io.RawIOBase):
    """This raw stream gives `head` and then a file's bytes, and reports the size of each read."""

    def __init__(self, file: Any, progress: Progress, head: bytes = b"") -> None:
        self._file, self._progress, self._head = file, progress, head

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def seekable(self) -> bool:
        return self._file.seekable()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_CUR:
            offset -= len(self._head)
        self._head = b""
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return max(self._file.seek(0, os.SEEK_CUR) - len(self._head), 0)

    def readinto(self, buffer: "WriteableBuffer") -> int:
        size = io.BytesIO(self._head).readinto(buffer) if self._head else self._file.readinto(buffer)
        self._head = self._head[size:]
        self._progress(size)
        return size

"""Finds and opens URLs such as s3://bucket/key through fsspec, which is imported only for them.

A glob's matches keep its host, port and login, and leave out names that start with a dot. An HTTP server
without range requests is read as one stream, so Parquet from it is first copied to a temporary file.
"""

import errno
import io
import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, Any

from fastnb._base.temporary import temporary_file
from fastnb.io._store_errors import StoreProxy, call_with_retries, translate_store_errors
from fastnb.io._urls import is_remote, is_web, local_path, split_chain, without_secrets

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem
    from fsspec.implementations.http import HTTPStreamFile
    from typing_extensions import Buffer

__all__ = ["filesystem", "find_remote", "is_remote", "local_path", "open_remote", "remote_version"]

BLOCK_BYTES = 1 << 23
PEEK_BYTES = 1 << 12
SILENCE_SECONDS = 300
# The stores' names for size, checksum and modification time. The rest of what they report can change
# while the file does not, as the signed target of a redirect does.
_VERSION_FACT = re.compile(
    r"size|e_?tag|.*md5.*|digest|crc.*|sha|generation|.*modif.*|mtime|updated|created|(date_)?time", re.I
)


def filesystem(url: str) -> tuple["AbstractFileSystem", str]:
    """Return the fsspec file system of a URL or a local path, and the path within it."""
    try:
        from fsspec.core import url_to_fs
    except ImportError:
        raise ImportError(f"Reading {without_secrets(url)} needs fsspec: pip install fsspec") from None
    if not is_remote(url):
        return url_to_fs(url)
    with translate_store_errors(url):
        store, path = url_to_fs(url)
    return StoreProxy(store, url), path


def find_remote(pattern: str) -> list[tuple[str, int | None]]:
    """Return the URL and size of each remote file that a URL or glob names."""
    return call_with_retries(partial(_list_matches, pattern))


def _list_matches(pattern: str) -> list[tuple[str, int | None]]:
    """Make one attempt to list the URL and size of each remote file that a URL or glob names."""
    store, path = filesystem(pattern)
    store.invalidate_cache()
    wildcard = re.search(r"^[^?#*[]*[*[]" if is_web(path) else r"^[^?*[]*[?*[]", path)
    try:
        about = store.info(path)  # unlike isfile, it tells why it fails
    except OSError as error:
        if not wildcard or isinstance(error, ConnectionError):
            raise
    else:
        if about["type"] != "directory":
            return [(pattern, about["size"])]
    matches = store.glob(path, detail=True) if wildcard else {path: about}
    matches = {name: about for name, about in matches.items() if not _is_hidden(name, path)}
    if not matches:
        if wildcard:
            store.ls(posixpath.dirname(wildcard[0]))  # glob keeps quiet about a folder that it cannot list
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), without_secrets(pattern))
    files = {name: about["size"] for name, about in matches.items() if about["type"] != "directory"}
    if not files:
        raise ValueError(
            f"{without_secrets(pattern)}: a remote folder cannot be read whole. Name its files with a glob."
        )
    # A store's own paths may lack the host, port and login, so these come from the pattern.
    own, outer = split_chain(pattern)
    if own.endswith(tail := path.lstrip("/")):
        return [(own.removesuffix(tail) + name.lstrip("/") + outer, files[name]) for name in sorted(files)]
    return [(store.unstrip_protocol(name) + outer, files[name]) for name in sorted(files)]


def _is_hidden(name: str, pattern: str) -> bool:
    """Tell whether a path has a part that starts with a dot which the glob does not ask for."""
    dotted = [part for part in pattern.split("/") if part.startswith(".")]
    return any(
        part.startswith(".") and not any(fnmatchcase(part, wanted) for wanted in dotted)
        for part in name.split("/")
    )


def remote_version(url: str) -> str | None:
    """Return a string that changes when a remote file does, or None if the store cannot tell."""
    store, path = filesystem(url)
    store.invalidate_cache()
    facts = {name: fact for name, fact in store.info(path).items() if fact and _VERSION_FACT.fullmatch(name)}
    return ascii(sorted(facts.items())) if facts.keys() - {"size"} else None


@contextmanager
def open_remote(url: str, glance: bool) -> Iterator[Any]:
    """Open a remote file for reading in binary.

    With `glance`, little is fetched beyond what is read, even if that means the file cannot seek.
    """
    store, path = filesystem(url)
    block_size = PEEK_BYTES if glance else BLOCK_BYTES
    if is_web(url) and not _serves_ranges(store, path):
        file = _Download(partial(_open_http_stream, store, path), can_seek=not glance)
    else:
        file = store.open(path, "rb", block_size=block_size)
    with closing(StoreProxy(file, url)) as guarded:
        yield guarded


def _open_http_stream(store: "AbstractFileSystem", url: str, **headers: str) -> "HTTPStreamFile":
    """Send an HTTP GET with these headers, and return the response's body as a stream."""
    from aiohttp import ClientTimeout

    # aiohttp's default would end any download after five minutes. A size spares fsspec asking for it.
    timeout = ClientTimeout(sock_connect=30, sock_read=SILENCE_SECONDS)
    return store.open(url, "rb", block_size=0, size=1, headers=headers, timeout=timeout)


def _serves_ranges(store: "AbstractFileSystem", url: str) -> bool:
    """Tell whether the web server answers range requests, by trying one, as Accept-Ranges is optional."""
    if not (about := store.info(url))["size"] or not about.get("partial", True):
        return False
    with _open_http_stream(store, url, Range="bytes=0-0") as answer:
        return answer.r.status == 206


class _Download(io.RawIOBase):
    """A file on a web server that serves no ranges, which streams until a seek forces a temporary copy."""

    def __init__(self, request: Callable[[], "HTTPStreamFile"], can_seek: bool) -> None:
        self._request, self._can_seek = request, can_seek
        self._is_copy = False
        self._file: HTTPStreamFile = io.BytesIO()  # for close, if the request fails
        self._file = request()

    def seekable(self) -> bool:
        return self._can_seek

    def readinto(self, buffer: "Buffer") -> int:
        return self._file.readinto(buffer)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = self._file.tell()
        if (offset, whence) in ((0, os.SEEK_CUR), (position, os.SEEK_SET)):
            return position
        if not self._is_copy:
            self._file.close()
            self._file, self._is_copy = temporary_file(), True
            with self._request() as stream:
                shutil.copyfileobj(stream, self._file)
            self._file.seek(position)
        return self._file.seek(offset, whence)

    def close(self) -> None:
        self._file.close()
        super().close()

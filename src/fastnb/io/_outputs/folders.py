"""Gives one interface to output folders on this machine and in remote stores."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import IO, cast

from fastnb.io._outputs.atomic import atomic_output, copy_permissions, replace_file
from fastnb.io._outputs.locks import hold_lock
from fastnb.io._remote import filesystem
from fastnb.io._store_errors import StoreProxy
from fastnb.io._urls import is_remote, local_path, without_secrets


def folder_at(location: str) -> "Folder":
    """Return the `Folder` for a local path, or the `RemoteFolder` for a URL."""
    if is_remote(local_path(location)):
        return RemoteFolder(location.rstrip("/"))
    return Folder(os.path.abspath(local_path(location)))


class Folder:
    """An output folder on this machine. Its methods take names relative to it, with forward slashes."""

    def __init__(self, location: str) -> None:
        self.location = self._root = location
        self.name = without_secrets(location)

    def path(self, name: str) -> str:
        """Return the full path of a name within this folder."""
        return posixpath.join(self._root, name).rstrip("/") or "/"

    def check_location(self) -> None:
        """Raise ValueError if a file is where the folder should be."""
        if self.size("") is not None:
            raise ValueError(f"The output {self.name} is a file, but this job writes a folder.")

    def make_subfolder(self, name: str) -> None:
        os.makedirs(self.path(name), exist_ok=True)

    def list_names(self, name: str = "") -> set[str]:
        """Return the names in a subfolder, or an empty set if it does not exist."""
        return set(os.listdir(self.path(name))) if os.path.isdir(self.path(name)) else set()

    def size(self, name: str) -> int | None:
        """Return the size of a file in bytes, or None if there is no such file."""
        return os.path.getsize(self.path(name)) if os.path.isfile(self.path(name)) else None

    def open_for_reading(self, name: str) -> AbstractContextManager[IO[bytes]]:
        return open(self.path(name), "rb")

    def open_for_writing(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """Open a file that appears whole or not at all, by way of a temporary file beside it."""
        return atomic_output(self.path(name))

    def touch(self, name: str) -> None:
        """Make an empty file."""
        self.remove(name)  # another user's file could not be opened
        open(self.path(name), "wb").close()

    def copy_permissions(self, old: str, new: str) -> None:
        copy_permissions(self.path(old), self.path(new))

    def hold_lock(self, name: str) -> AbstractContextManager[None]:
        """Wait until no other job holds the lock file of this name, and hold it."""
        return hold_lock(self.path(name), self.path(""))

    def check_lock(self) -> None:
        """Raise ValueError if another job has taken the lock, which is possible only in a remote store."""

    def move(self, old: str, new: str) -> None:
        """Rename a file within the folder, and remove the subfolders that this leaves empty."""
        self.make_subfolder(posixpath.dirname(new))
        replace_file(self.path(old), self.path(new))
        with suppress(OSError):  # an empty subfolder would be read as a class
            while (old := posixpath.dirname(old)) and not old.startswith("."):
                os.rmdir(self.path(old))

    def remove(self, name: str) -> None:
        """Delete a file, if it exists."""
        with suppress(FileNotFoundError):
            os.unlink(self.path(name))


class RemoteFolder(Folder):
    """An output folder at a URL, which is reached through fsspec."""

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._store, self._root = filesystem(location)
        self._has_buckets = hasattr(self._store, "split_path")  # S3, Google Cloud Storage and Azure

    def check_location(self) -> None:
        """Raise ValueError if the bucket does not exist, or if a file is where the folder should be."""
        if self._has_buckets:
            try:
                with suppress(PermissionError):  # a login may have rights to one prefix only
                    self._store.info(self._store.split_path(self._root)[0])
            except FileNotFoundError:
                raise ValueError(f"The output {self.name} is in a bucket that does not exist.") from None
        super().check_location()

    def make_subfolder(self, name: str) -> None:
        if not self._has_buckets:  # they need no folders, and this would make a bucket
            self._store.makedirs(self.path(name), exist_ok=True)

    def list_names(self, name: str = "") -> set[str]:
        self._store.invalidate_cache()
        paths = self._store.ls(self.path(name), detail=False) if self._store.exists(self.path(name)) else []
        return {posixpath.basename(path.rstrip("/")) for path in paths}

    def size(self, name: str) -> int | None:
        self._store.invalidate_cache()
        return self._store.size(self.path(name)) if self._store.isfile(self.path(name)) else None

    def open_for_reading(self, name: str) -> AbstractContextManager[IO[bytes]]:
        return self._open(name, "rb")

    @contextmanager
    def open_for_writing(self, name: str) -> Iterator[IO[bytes]]:
        draft = posixpath.join(posixpath.dirname(name), f".{os.urandom(8).hex()}.tmp")
        with self._open(draft, "wb") as file:
            yield file
        self.move(draft, name)

    def touch(self, name: str) -> None:
        with self._open(name, "wb"):
            pass

    def copy_permissions(self, old: str, new: str) -> None:
        """Do nothing: a store has its own rules of access."""

    @contextmanager
    def hold_lock(self, name: str) -> Iterator[None]:
        """Take the folder's lock from any other job, which then stops at its next `check_lock`.

        Waiting is not possible, because a store cannot tell whether the other job is still alive.
        """
        parent, prefix = posixpath.split(name)
        self._lock = f"{name}-{os.urandom(8).hex()}"
        self.touch(self._lock)
        try:
            for other in self.list_names(parent) - {posixpath.basename(self._lock)}:
                if other.startswith(f"{prefix}-"):
                    self.remove(posixpath.join(parent, other))
            yield
        finally:
            with suppress(OSError):
                self.remove(self._lock)

    def check_lock(self) -> None:
        if self.size(self._lock) is None:
            raise ValueError(f"Another job has started to write in {self.name}, so this one stopped.")

    def move(self, old: str, new: str) -> None:
        self._store.invalidate_cache()
        if self._has_buckets:  # their mv takes a name such as out[1] for a glob
            self._store.cp_file(self.path(old), self.path(new))
            self._store.rm_file(self.path(old))
        else:
            self.make_subfolder(posixpath.dirname(new))
            self._store.mv(self.path(old), self.path(new))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            if self.size(name) is not None:  # not every store's error says that a file is missing
                self._store.rm_file(self.path(name))

    def _open(self, name: str, mode: str) -> AbstractContextManager[IO[bytes]]:
        """Open a file in the store, so that its failures are raised as plain OSErrors."""
        file = StoreProxy(self._store.open(self.path(name), mode), self.location)
        return cast(AbstractContextManager[IO[bytes]], closing(file))

"""An output folder, on this machine or in a remote store. Names are relative to it, with slashes."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import IO, cast

from fastnb.io._outputs.atomic import atomic_output
from fastnb.io._remote import filesystem
from fastnb.io._store_errors import Guarded
from fastnb.io._urls import is_remote, local_path, without_secrets


def folder_at(location: str) -> "Folder":
    if is_remote(local_path(location)):
        return RemoteFolder(location.rstrip("/"))
    return Folder(os.path.abspath(local_path(location)))


class Folder:
    """On this machine, where fsspec is not needed."""

    def __init__(self, location: str) -> None:
        self.location = self._root = location
        self.name = without_secrets(location)

    def path(self, name: str) -> str:
        return posixpath.join(self._root, name).rstrip("/") or "/"

    def check(self) -> None:
        if self.size("") is not None:
            raise ValueError(f"The output {self.name} is a file, but this job writes a folder.")

    def make(self, name: str) -> None:
        os.makedirs(self.path(name), exist_ok=True)

    def names(self, name: str = "") -> set[str]:
        return set(os.listdir(self.path(name))) if os.path.isdir(self.path(name)) else set()

    def size(self, name: str) -> int | None:
        """None if there is no such file."""
        return os.path.getsize(self.path(name)) if os.path.isfile(self.path(name)) else None

    def reading(self, name: str) -> AbstractContextManager[IO[bytes]]:
        return open(self.path(name), "rb")

    def writing(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """A file that appears whole or not at all. Its draft lies beside it."""
        return atomic_output(self.path(name))

    def move(self, old: str, new: str) -> None:
        self.make(posixpath.dirname(new))
        os.replace(self.path(old), self.path(new))
        with suppress(OSError):  # an empty subfolder would be read as a class
            while (old := posixpath.dirname(old)) and not old.startswith("."):
                os.rmdir(self.path(old))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path(name))


class RemoteFolder(Folder):
    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._store, self._root = filesystem(location)
        self._has_buckets = hasattr(self._store, "split_path")  # S3, Google Cloud Storage and Azure

    def check(self) -> None:
        if self._has_buckets:
            try:
                with suppress(PermissionError):  # a login may have rights to one prefix only
                    self._store.info(self._store.split_path(self._root)[0])
            except FileNotFoundError:
                raise ValueError(f"The output {self.name} is in a bucket that does not exist.") from None
        super().check()

    def make(self, name: str) -> None:
        if not self._has_buckets:  # they need no folders, and this would make a bucket
            self._store.makedirs(self.path(name), exist_ok=True)

    def names(self, name: str = "") -> set[str]:
        self._store.invalidate_cache()
        paths = self._store.ls(self.path(name), detail=False) if self._store.exists(self.path(name)) else []
        return {posixpath.basename(path.rstrip("/")) for path in paths}

    def size(self, name: str) -> int | None:
        self._store.invalidate_cache()
        return self._store.size(self.path(name)) if self._store.isfile(self.path(name)) else None

    def reading(self, name: str) -> AbstractContextManager[IO[bytes]]:
        return self._open(name, "rb")

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        draft = posixpath.join(posixpath.dirname(name), f".{os.urandom(8).hex()}.tmp")
        with self._open(draft, "wb") as file:
            yield file
        self.move(draft, name)

    def move(self, old: str, new: str) -> None:
        self._store.invalidate_cache()
        if self._has_buckets:  # their mv takes a name such as out[1] for a glob
            self._store.cp_file(self.path(old), self.path(new))
            self._store.rm_file(self.path(old))
        else:
            self.make(posixpath.dirname(new))
            self._store.mv(self.path(old), self.path(new))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            if self.size(name) is not None:  # not every store's error says that a file is missing
                self._store.rm_file(self.path(name))

    def _open(self, name: str, mode: str) -> AbstractContextManager[IO[bytes]]:
        file = Guarded(self._store.open(self.path(name), mode), self.location)
        return cast(AbstractContextManager[IO[bytes]], closing(file))

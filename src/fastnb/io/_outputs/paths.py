"""Refuses an unusable output path before a job starts its work."""

import glob
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fastnb.io._outputs.atomic import is_device
from fastnb.io._urls import local_path

Location = str | os.PathLike[str]


def replacement_error(problem: str, remedy: str = "Choose another path") -> ValueError:
    """Return the error for an output that only `overwrite` may replace."""
    return ValueError(f"{problem}. {remedy}, or pass `overwrite=True` to replace it.")


def check_output_path(path: Path, inputs: Iterable[Location]) -> None:
    """Refuse a path that cannot be written, or that the job reads. `overwrite` changes neither."""
    if path == Path("-"):
        raise ValueError("This output cannot go to stdout. Name a file.")
    if path.is_dir():
        raise ValueError(f"The output {path} is a folder. Name a file.")
    if is_device(path):  # there is nothing to lose
        return
    for source in inputs:
        if _is_read_from(local_path(os.fspath(source)), path):
            raise ValueError(f"The output {path} is also an input ({source}). Choose another path.")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"Cannot write {path}: it is read-only.")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror}.") from None


def _is_read_from(source: str, path: Path) -> bool:
    """Tell whether reading `source`, which is a file, folder, glob or stdin, would read `path`."""
    if source == "-":
        with suppress(OSError):
            return os.path.samestat(os.fstat(0), path.stat())
        return False
    for name in [source] if os.path.exists(source) else glob.glob(source, recursive=True):
        if os.path.isdir(name) and path.resolve().parent.parent.is_relative_to(Path(name).resolve()):
            return True  # inside a class's folder, where it would be read as a document
        with suppress(OSError):
            if path.samefile(name):
                return True
    return False

"""Reads and writes the container of a model file: an uncompressed .npz with a JSON entry and a SHA-256."""

import hashlib
import io
import json
import os
import zipfile
from typing import Any

import numpy as np

HEADER = "model.json"
SEAL = b"fastnb sha256 "
ZIP_MAGIC = b"PK\x03\x04"
FIRST_NAME_OFFSET = 30
DIGEST_SIZE = 64
BLOCK_SIZE = 1 << 20

Json = None | bool | int | float | str | list["Json"] | dict[str, "Json"]
Header = dict[str, Any]  # the JSON entry, whose shape is unknown until it has been decoded


def build_archive(header: Header, arrays: dict[str, np.ndarray]) -> memoryview:
    """Return the bytes of a model file, with zeros in the place of the digest at its end.

    The file is built in memory, because the digest covers bytes that zipfile goes back to fill in.
    """
    memory = io.BytesIO()
    with zipfile.ZipFile(memory, "w") as archive:
        archive.comment = SEAL + bytes(DIGEST_SIZE)
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
    return memory.getbuffer()


def write_archive(header: Header, arrays: dict[str, np.ndarray], path: str | os.PathLike[str]) -> None:
    """Write the header and the arrays atomically as a model file that ends in its SHA-256 digest."""
    from fastnb.io._outputs import atomic_output  # here, so that reading loads no file readers

    body = build_archive(header, arrays)[:-DIGEST_SIZE]
    with atomic_output(path) as file:
        file.write(body)
        file.write(hashlib.sha256(body).hexdigest().encode())


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Tell whether a file starts as a model file does, even if the rest is damaged."""
    with open(path, "rb") as file:
        start = file.read(FIRST_NAME_OFFSET + len(HEADER))
    return start.startswith(ZIP_MAGIC) and start[FIRST_NAME_OFFSET:] == HEADER.encode()


def verify_checksum(file: io.BufferedReader, name: str) -> None:
    """Raise ValueError unless the file is a model file whose SHA-256 digest matches its contents.

    The file is read in blocks, so that nothing large is allocated for a damaged one.
    """
    if file.read(4) != ZIP_MAGIC:
        raise ValueError(f"{name} is not a fastnb model file.")
    remaining = file.seek(0, os.SEEK_END) - DIGEST_SIZE
    file.seek(max(remaining - len(SEAL), 0))
    if file.read(len(SEAL)) != SEAL:
        raise ValueError(f"{name} is truncated or damaged, or is not a fastnb model file.")
    file.seek(0)
    digest = hashlib.sha256()
    while block := file.read(min(remaining, BLOCK_SIZE)):
        digest.update(block)
        remaining -= len(block)
    if file.read() != digest.hexdigest().encode():
        raise ValueError(f"{name} is damaged or has been altered: its checksum does not match.")


class Archive:
    """A reader of a model file's entries, which allocates no more memory than the file's size.

    That holds because entries are never compressed, and each is read once.
    """

    def __init__(self, file: io.BufferedReader) -> None:
        self._unread = file.seek(0, os.SEEK_END)
        self._zip = zipfile.ZipFile(file)

    def header(self) -> Header:
        return json.loads(self._read(HEADER))

    def array(self, name: str) -> np.ndarray:
        content = self._read(f"{name}.npy")
        stream = io.BytesIO(content)
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape)

    def _read(self, name: str) -> bytes:
        """Return the bytes of a zip entry, and refuse one that is compressed or larger than the file."""
        entry = self._zip.getinfo(name)
        self._unread -= max(entry.file_size, entry.compress_size)
        if entry.compress_type != zipfile.ZIP_STORED or self._unread < 0:
            raise ValueError(f"entry {name!r} is compressed or larger than the file")
        return self._zip.read(entry)

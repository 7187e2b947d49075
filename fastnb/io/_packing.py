"""Compresses an output as its name asks."""

import io
import os
from collections.abc import Callable
from functools import partial, reduce
from typing import IO, Any

BLOCK_BYTES = 1 << 20


def _gzip(data: bytes) -> bytes:
    from isal import igzip

    return igzip.compress(data, 1, mtime=0)


def _zstd(data: bytes) -> bytes:
    import pyarrow as pa

    return pa.compress(data, "zstd", asbytes=True)


PACKERS = {".gz": _gzip, ".zst": _zstd, ".zstd": _zstd}


def extend_checksum(checksum: int, block: bytes) -> int:
    """The CRC-32 of the bytes so far, by which an edited result is known."""
    from isal.isal_zlib import crc32

    return crc32(block, checksum)


def file_checksum(file: IO[bytes]) -> int:
    return reduce(extend_checksum, iter(partial(file.read, BLOCK_BYTES), b""), 0)


def split_compression(name: str) -> tuple[str, str]:
    """The name without the suffix of its compression, and that suffix, which may be empty."""
    stem, suffix = os.path.splitext(name)
    return (stem, suffix) if suffix.lower() in PACKERS else (name, "")


class PackedFile(io.BufferedIOBase):
    """Passes what is written to `put` in blocks.

    Each block is a whole gzip member or Zstandard frame, so no compressor is kept between blocks, and
    thousands of these files can be open at once. `flush` ends a block only if a reader `is_waiting`.
    """

    def __init__(self, name: str, put: Callable[[bytes], object], is_waiting: bool = False) -> None:
        self.name, self._put, self._is_waiting = name, put, is_waiting
        self._pack = PACKERS.get(split_compression(name)[1].lower(), bytes)
        self._held: list[bytes] = []
        self._position = self._n_held = 0
        self.block_bytes = BLOCK_BYTES
        self.stored_bytes = self.checksum = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        self._held.append(piece := bytes(data))
        self._position += len(piece)
        self._n_held += len(piece)
        if self._n_held >= self.block_bytes:
            self.end_block()
        return len(piece)

    def flush(self) -> None:
        if self._is_waiting and self._n_held:
            self.end_block()

    def close(self) -> None:
        """Does nothing, so that neither a writer nor the garbage collector writes after a failure."""

    def end_block(self) -> None:
        if self._n_held or not self.stored_bytes:  # even an empty file needs one member
            block = self._pack(b"".join(self._held))
            self._held, self._n_held = [], 0
            self._put(block)
            self.stored_bytes += len(block)
            self.checksum = extend_checksum(self.checksum, block)

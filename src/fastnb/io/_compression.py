"""Compresses an output as its name asks."""

import io
import os
from collections.abc import Callable
from functools import partial, reduce
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from typing_extensions import Buffer

BLOCK_BYTES = 1 << 20


def _compress_gzip(data: bytes) -> bytes:
    from isal import igzip

    return igzip.compress(data, 1, mtime=0)


def _compress_zstd(data: bytes) -> bytes:
    import pyarrow as pa

    return pa.compress(data, "zstd", asbytes=True)


COMPRESSORS = {".gz": _compress_gzip, ".zst": _compress_zstd, ".zstd": _compress_zstd}


def extend_checksum(checksum: int, block: bytes | memoryview) -> int:
    """Return the CRC-32 of the earlier bytes, whose CRC-32 is `checksum`, followed by `block`."""
    from isal.isal_zlib import crc32

    return crc32(block, checksum)


def file_checksum(file: IO[bytes]) -> int:
    return reduce(extend_checksum, iter(partial(file.read, BLOCK_BYTES), b""), 0)


def split_compression(name: str) -> tuple[str, str]:
    """Split a file name into its stem and its compression suffix, such as ".gz", which may be empty."""
    stem, suffix = os.path.splitext(name)
    return (stem, suffix) if suffix.lower() in COMPRESSORS else (name, "")


class CompressedFile(io.BufferedIOBase):
    """A writable file that compresses its bytes as `name` asks, and passes them to `put` in blocks.

    Each block is a whole gzip member or Zstandard frame, so no compressor is kept between blocks, and
    thousands of these files can be open at once. `flush` ends a block only if a reader `is_waiting`.
    """

    def __init__(
        self, name: str, put: Callable[[bytes | memoryview], object], is_waiting: bool = False
    ) -> None:
        self.name, self._put, self._is_waiting = name, put, is_waiting
        self._compress = COMPRESSORS.get(split_compression(name)[1].lower(), bytes)
        self._held: list[bytes] = []
        self._position = self._n_held = 0
        self.block_bytes = BLOCK_BYTES
        self.stored_bytes = self.checksum = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: "Buffer") -> int:
        view = memoryview(data)
        if self._compress is bytes and view.nbytes >= self.block_bytes:  # holding it would only copy it
            if self._n_held:
                self.end_block()
            self._position += view.nbytes
            self._put_block(view.cast("B"))
            return view.nbytes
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
        """Do nothing, so that neither a writer nor the garbage collector writes after a failure."""

    def end_block(self) -> None:
        """Compress the buffered bytes as one block, and pass it to `put`."""
        if self._n_held or not self.stored_bytes:  # even an empty file needs one member
            block = self._compress(b"".join(self._held))
            self._held, self._n_held = [], 0
            self._put_block(block)

    def _put_block(self, block: bytes | memoryview) -> None:
        """Pass stored bytes to `put`, and add them to the size and the checksum."""
        self._put(block)
        self.stored_bytes += len(block)
        self.checksum = extend_checksum(self.checksum, block)

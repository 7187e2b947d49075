"""Unpacks and decodes a file's bytes, a block at a time."""

import codecs
import io
import re
import time
from collections.abc import Callable, Iterator
from typing import cast

import numpy as np
from isal import igzip, isal_zlib

from fastnb._native.text.blocks import read_after
from fastnb.io._request import BLOCK_BYTES, BLOCK_RECORDS, COLUMNS_PER_BLOCK, MAX_RECORD_BYTES, OversizeRecord

InflateError = cast(type[Exception], isal_zlib.error)  # its stub calls it an instance
HEAD_BYTES = 4096
PIPE_BYTES = 1 << 16
# A block of a pipe ends when the writer pauses. The first block decides the format, so it waits longer.
PAUSE_SECONDS, FIRST_PAUSE_SECONDS, BLOCK_SECONDS = 0.001, 0.05, 0.1
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # pzstd starts with a skippable frame


class TextStream:
    """A window on a file's text: `data` is the UTF-8 that has been read and not yet used.

    `head` is the file's first bytes, unpacked but not decoded. With `has_more`, which waits some seconds
    for a pipe to have bytes, a block may be just the whole lines that have arrived.
    """

    def __init__(
        self,
        file: io.BufferedReader,
        encoding: str,
        errors: str = "strict",
        has_more: Callable[[float], bool] | None = None,
        n_columns: int = 1,
    ) -> None:
        self._block_bytes = BLOCK_BYTES * max(n_columns, COLUMNS_PER_BLOCK) // COLUMNS_PER_BLOCK
        self._file = open_decompressed(file)
        self.is_packed = self._file is not file
        self._has_more = None if self.is_packed else has_more
        self._encoding = encoding
        is_as_wanted = encoding == "utf-8" and errors == "strict"
        self._decoder = None if is_as_wanted else codecs.getincrementaldecoder(encoding)(errors)
        self.head, self.data, self.is_last = b"", b"", False
        self.is_paused, self._unfinished_line = False, b""
        self.advance(0)
        self.data = self.data.removeprefix(codecs.BOM_UTF8)

    def advance(self, n_used: int) -> None:
        """Drop the first `n_used` bytes of `data`, and append the next block."""
        if self._has_more is None and self._decoder is None and not self.is_packed:
            n_kept = len(kept := self.data[n_used:])
            self.data = read_after(self._file, kept, self._block_bytes)
            self.head += self.data[n_kept : n_kept + HEAD_BYTES - len(self.head)]
            self.is_last = len(self.data) - n_kept < self._block_bytes
            return
        parts = (
            [self._read(self._block_bytes)]
            if self._has_more is None
            else self._read_available_lines(self._has_more)
        )
        self.data = b"".join([self.data[n_used:], *parts])

    def _read_available_lines(self, has_more: Callable[[float], bool]) -> list[bytes]:
        """Read from a pipe until a block is full, or the writer pauses after some whole lines."""
        parts, self._unfinished_line, self.is_paused = [self._unfinished_line], b"", False
        pause = PAUSE_SECONDS if self.head else FIRST_PAUSE_SECONDS
        size, deadline = 0, None
        while size < self._block_bytes and not self.is_last:
            parts.append(self._read(PIPE_BYTES))
            size += len(parts[-1])
            if deadline is None and b"\n" in parts[-1]:
                deadline = time.monotonic() + BLOCK_SECONDS
            if deadline and not self.is_last and (time.monotonic() > deadline or not has_more(pause)):
                lines, end, self._unfinished_line = b"".join(parts).rpartition(b"\n")
                self.is_paused = True
                return [lines, end]
        return parts

    def _read(self, size: int) -> bytes:
        """Read up to `size` bytes of the file, and return them as UTF-8."""
        try:
            block = self._file.read1(size) if self._has_more else self._file.read(size)
        except OSError as error:
            if "too much memory" in str(error):  # pyarrow has no setting for zstd's window
                raise ValueError(
                    "it was packed with zstd --long. Pipe it in from zstd -dc --long=31."
                ) from None
            raise
        self.head += block[: HEAD_BYTES - len(self.head)]
        self.is_last = not block if self._has_more else len(block) < size
        try:
            return block if self._decoder is None else self._decoder.decode(block, self.is_last).encode()
        except UnicodeError:
            raise ValueError(f"it is not {self._encoding}. Name its encoding with `encoding`.") from None

    def lines(self, with_bounds: bool) -> Iterator[tuple[int, list[bytes], np.ndarray]]:
        """Yield lists of whole lines without their ends, each list with the number of its first line.

        `with_bounds` adds where in `data` each line starts, and where the last one ends.
        A lone CR ends a line only in a file that starts with no LF in sight. Elsewhere it is text.
        """
        number, ends_in_lf = 1, False
        while True:
            ends_in_lf = ends_in_lf or (number == 1 and b"\n" in self.data)
            last_end = self.data.rfind(b"\n")
            if not ends_in_lf:  # a final CR may be half of a CRLF
                last_end = max(last_end, self.data.rfind(b"\r", 0, -1))
            stop = len(self.data) if self.is_last else last_end + 1
            lines = _split_at_lf(self.data[:stop]) if ends_in_lf else self.data[:stop].splitlines()
            # Only the first line can span blocks.
            if (len(lines[0]) if lines else len(self.data) - 1) > MAX_RECORD_BYTES:
                raise OversizeRecord(number)
            bounds = _line_bounds(self.data, stop, ends_in_lf) if with_bounds else np.empty(0, np.int64)
            for start in range(0, len(lines), BLOCK_RECORDS):
                yield (
                    number + start,
                    lines[start : start + BLOCK_RECORDS],
                    bounds[start:][: BLOCK_RECORDS + 1],
                )
            if self.is_last:
                return
            number += len(lines)
            self.advance(stop)


def _line_bounds(data: bytes, stop: int, ends_in_lf: bool) -> np.ndarray:
    """Return the offset at which each line of `data[:stop]` starts, and that at which the last ends."""
    text = np.frombuffer(data, np.uint8, stop)
    is_end = text == ord("\n")
    if not ends_in_lf:
        is_end[:-1] |= (text[:-1] == ord("\r")) & ~is_end[1:]
    is_end[-1:] = True
    return np.append(0, np.flatnonzero(is_end) + 1)


def _split_at_lf(data: bytes) -> list[bytes]:
    """Split bytes into lines at each LF, and strip the CRs before it."""
    lines = data.split(b"\n")
    if not lines[-1]:
        lines.pop()
    return [line.rstrip(b"\r") for line in lines] if b"\r" in data else lines


def open_decompressed(file: io.BufferedReader) -> io.BufferedIOBase:
    """Return a stream that decompresses a gzip or Zstandard file, or else the file itself."""
    magic = file.peek(4)
    if magic.startswith(b"\x1f\x8b"):
        return igzip.IGzipFile(fileobj=file)
    if _ZSTD.match(magic):
        import pyarrow as pa

        return pa.CompressedInputStream(pa.PythonFile(file, "r"), "zstd")
    return file

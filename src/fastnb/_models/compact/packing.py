"""Compresses integer arrays and sorted terms, in such a way that they unpack to a bounded size."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastnb._base.stored import Stored, require
from fastnb._native.nbsvm import packing
from fastnb._text.terms import Terms

MAX_COMPRESSION_RATIO = 8  # unpacked bytes for each packed one. Real models have 2 to 4
WIDTHS = (1, 2, 4)


@dataclass(frozen=True, eq=False)
class Packed(Stored):
    """Arrays of unsigned integers in one zlib stream.

    An array is stored as its items' lowest bytes, then their next bytes, and so on. Zeros after the stream
    pad it, so that it unpacks to at most `MAX_COMPRESSION_RATIO` times its size.
    """

    content: np.ndarray  # uint8
    sizes: list[int]  # of each array
    widths: list[int]  # in bytes

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> Self:
        """Compress arrays of non-negative integers, each in the narrowest width that holds it."""
        widths = [np.min_scalar_type(array.max(initial=0)).itemsize for array in arrays]
        deflater, content = zlib.compressobj(), b""
        for array, width in zip(arrays, widths, strict=True):
            for plane in array.astype(f"<u{width}").view(np.uint8).reshape(-1, width).T:
                content += deflater.compress(plane.tobytes()) + deflater.flush(zlib.Z_BLOCK)
        sizes = [len(array) for array in arrays]
        content = (content + deflater.flush()).ljust(
            _unpacked_size(sizes, widths) // MAX_COMPRESSION_RATIO + 1, b"\0"
        )
        return cls(np.frombuffer(content, np.uint8), sizes, widths)

    def arrays(self) -> list[np.ndarray]:
        """Decompress and return the arrays, or raise an error if the stream is damaged."""
        total = _unpacked_size(self.sizes, self.widths)
        inflater = zlib.decompressobj()
        try:
            content = inflater.decompress(self.content.tobytes(), total + 1)
        except zlib.error:
            content = b""
        require(inflater.eof and len(content) == total, "packed content")
        arrays, start = [], 0
        for size, width in zip(self.sizes, self.widths, strict=True):
            planes = np.frombuffer(content, np.uint8, size * width, start).reshape(width, size)
            arrays.append(planes.T.flatten().view(f"<u{width}"))
            start += size * width
        return arrays

    def check_stored(self) -> None:
        """Raise an error if the sizes that were read from a file are invalid, or would unpack too large."""
        require(isinstance(self.content, np.ndarray) and self.content.dtype == np.uint8, "packed content")
        require(all(type(size) is int and size >= 0 for size in self.sizes), "packed sizes")
        require(all(type(width) is int and width in WIDTHS for width in self.widths), "packed widths")
        require(
            _unpacked_size(self.sizes, self.widths) <= MAX_COMPRESSION_RATIO * self.content.size,
            "packed sizes",
        )


def _unpacked_size(sizes: list[int], widths: list[int]) -> int:
    """Return the total bytes of arrays with these lengths and item widths."""
    return sum(size * width for size, width in zip(sizes, widths, strict=True))


def front_encode(terms: Terms) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Front-code sorted terms into shared prefix lengths, suffix lengths, and the suffixes' bytes."""
    return packing.front_encode(terms.text, terms.offsets)


def front_decode(shared: np.ndarray, own_lengths: np.ndarray, own_text: np.ndarray) -> Terms:
    """Rebuild the sorted terms from their front coding, or raise an error if it is invalid."""
    terms = Terms(*packing.front_decode(shared, own_lengths.astype(np.int64, copy=False), own_text))
    terms.check_stored()
    return terms

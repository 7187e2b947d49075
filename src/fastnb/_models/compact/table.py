"""The terms and quantized weights of a compact model."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fastnb._base.checks import check_number
from fastnb._base.counts import Counts
from fastnb._base.immutable import Immutable, cached
from fastnb._base.stored import Stored, check_array, require
from fastnb._models.compact.packing import Packed, front_decode, front_encode
from fastnb._scoring.correction import LARGEST
from fastnb._scoring.weights import LinearWeights
from fastnb._text.terms import Terms

SCALES_IN_AN_OCTAVE = 32


class Unpacked(NamedTuple):
    """The decompressed terms, weights and value scales of a compact model."""

    terms: Terms
    weights: LinearWeights
    scales: np.ndarray | None  # of each term's value in a row


@dataclass(frozen=True, eq=False)
class CompactTable(Immutable, Stored):
    """Compressed terms and weights, where a weight is its class's term plus a multiple of `step`.

    `packed` has eight arrays, with the terms in code-point order:

    1. for each term, how many of its first bytes are those of the term before, at most 15;
    2. for each term, how many bytes follow those;
    3. those following bytes, in UTF-8;
    4. for each term, a level: its value in a document is multiplied by `largest_scale` / 2^(level / 32);
    5. for each term, the signed steps that it has in every class;
    6. for each term, its number of (term, class) pairs;
    7. for each pair, its class;
    8. for each pair, its signed steps.

    A term's weight in a class is `class_term` + `step` x (the term's steps + the pair's steps, if there is
    such a pair). The signed numbers 0, -1, 1, -2 ... are stored as 0, 1, 2, 3 ...
    """

    packed: Packed
    class_term: np.ndarray
    step: float
    largest_scale: float

    @classmethod
    def of(cls, terms: Terms, weights: LinearWeights, scales: np.ndarray, step: float) -> Self:
        """Round the weights to multiples of `step`, and compress them together with the terms and scales."""
        largest_scale = float(scales.max())
        gains = _zigzag_encode((weights.seen - weights.unseen_at_pairs()) / step)
        is_kept = gains > 0
        arrays = [
            *front_encode(terms),
            (SCALES_IN_AN_OCTAVE * np.log2(largest_scale / scales)).round().astype(np.int64),
            _zigzag_encode(weights.feature_term / step),
            np.bincount(weights.pairs.words[is_kept], minlength=len(terms)),
            weights.pairs.classes[is_kept],
            gains[is_kept],
        ]
        return cls(Packed.of(arrays), weights.class_term, step, largest_scale)

    @cached
    def unpacked(self) -> Unpacked:
        """The decompressed terms, weights and scales."""
        shared, lengths, text, scale_levels, common, sizes, classes, gains = self.packed.arrays()
        require({*map(len, (scale_levels, common, sizes))} == {len(shared)} != {0}, "number of terms")
        terms = front_decode(shared, lengths, text)
        indptr = np.append(0, np.cumsum(sizes, dtype=np.int64))
        pairs = Counts(indptr, classes.astype(np.int32), np.ones(len(gains)), len(self.class_term))
        pairs.check_stored()
        seen = _zigzag_decode(gains) * self.step
        weights = LinearWeights(pairs, seen, self.class_term, _zigzag_decode(common) * self.step)
        seen += weights.unseen_at_pairs()
        scales = self.largest_scale * 0.5 ** (scale_levels / SCALES_IN_AN_OCTAVE)
        return Unpacked(terms, weights, None if np.all(scales == 1) else scales)

    def move_columns(self, places: np.ndarray) -> Self:
        """Return the table with column c at `places[c]`, and exactly the same weights."""
        if np.array_equal(places, np.arange(len(places))):
            return self
        *others, sizes, columns, gains = self.packed.arrays()
        columns = places.take(columns)
        order = np.lexsort((columns, np.repeat(np.arange(len(sizes)), sizes)))
        packed = Packed.of([*others, sizes, columns.take(order), gains.take(order)])
        return replace(self, packed=packed, class_term=self.class_term.take(places.argsort()))

    def check_stored(self) -> None:
        """Raise an error if the table that was read from a file is invalid."""
        require(type(self.packed) is Packed and len(self.packed.sizes) == 8, "packed table")
        check_array(self.class_term, np.float64, (len(self.class_term),), "weights of classes", -LARGEST)
        require(self.class_term.max() < LARGEST, "weights of classes")
        check_number("step", self.step, 0, LARGEST)
        check_number("scale", self.largest_scale, 0, LARGEST)
        _ = self.unpacked


def _zigzag_encode(values: np.ndarray) -> np.ndarray:
    """Round the values to integers, and map 0, -1, 1, -2 ... to 0, 1, 2, 3 ..."""
    whole = values.round().astype(np.int64)
    return 2 * np.abs(whole) - (whole < 0)


def _zigzag_decode(zigzag: np.ndarray) -> np.ndarray:
    """Map 0, 1, 2, 3 ... back to 0, -1, 1, -2 ..., as floats."""
    return np.where(zigzag & 1, -0.5, 0.5) * zigzag - 0.5 * (zigzag & 1)

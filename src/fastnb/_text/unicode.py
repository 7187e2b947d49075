"""Loads the two sets of character tables that drive the tokenizer."""

import mmap
from functools import cache
from pathlib import Path

import numpy as np

from fastnb._native.text.unicode import CharacterTables

N_CHARACTERS = 0x110000
DOT_ABOVE = "\N{COMBINING DOT ABOVE}"
I_AND_DOT = ord("i") << 32 | ord(DOT_ABOVE)  # as the table of compositions writes a pair
SYMBOL, JOINER = 5, 6  # as in _native/text/unicode.pxd
JOINERS = [0x200D, *range(0xE0020, 0xE0080)]  # the zero-width joiner, and the tags that spell a region's flag


@cache
def python_tables(lowercase: bool) -> CharacterTables:
    """Return character tables that agree with this Python's `re`, as scikit-learn's tokenizer does."""
    return CharacterTables.of_this_python(lowercase)


@cache
def normalizing_tables(
    fold_case: bool, symbols: bool = False, fold_dotted_i: bool = False
) -> CharacterTables:
    """Return character tables that normalise text to NFKC, and fold its case on request.

    They come from a file in the package, so that a saved model tokenizes alike in every Python.

    Unicode folds the Turkish İ to an i and a combining dot. `fold_dotted_i` leaves the dot out.
    """
    with np.load(Path(__file__).with_name("unicode.npz")) as stored:
        properties = _expand_runs(*stored["properties"])
        mapping = _code_point_table(*stored["folded" if fold_case else "cased"])
        if symbols:
            is_emoji = _expand_runs(*stored["emoji"]) > 0
            properties[is_emoji | (_expand_runs(*stored["symbols"]) > 0)] = SYMBOL
            properties[JOINERS] = JOINER
            mapping[is_emoji] = mapping[JOINERS] = 0
        pairs, composites = stored["pairs"], stored["composites"]
        if fold_dotted_i:
            mapping[ord("İ")] = ord("i")
            place = np.searchsorted(pairs, np.uint64(I_AND_DOT))
            pairs, composites = np.insert(pairs, place, I_AND_DOT), np.insert(composites, place, ord("i"))
        return CharacterTables.from_arrays(
            properties=properties,
            mapping=mapping,
            decomposition=_code_point_table(*stored["decomposed"]),
            sequences=stored["sequences"],
            combining_class=_expand_runs(*stored["combining_class"]),
            pairs=pairs,
            composites=composites,
        )


def _expand_runs(values: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """Decode a run-length encoded array of bytes."""
    return np.repeat(values.astype(np.uint8), repeats)


def _code_point_table(characters: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """Return an array indexed by code point, with `entries` at `characters` and zeros elsewhere."""
    # Nearly all its pages stay empty. NumPy would ask for huge pages, and so use memory for them all.
    table = np.frombuffer(mmap.mmap(-1, 4 * N_CHARACTERS, access=mmap.ACCESS_COPY), np.uint32)
    table[characters] = entries
    return table

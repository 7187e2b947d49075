"""Finds the copies of a document, and those among them whose labels differ."""

import string
from hashlib import blake2b

import numpy as np

from fastnb._learning.spool import Spool

IGNORED = (string.whitespace + string.punctuation).encode()


def copy_keys(texts: list[str]) -> np.ndarray:
    """Return keys that are equal for texts that differ only in case, or in ASCII's spaces and punctuation."""
    return _hash_texts([_fold_case(text).translate(None, IGNORED) for text in texts])


def conflict_numbers(texts: Spool, keys: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return for each row the number of its group of identical texts whose labels differ, or else 0.

    Case and spacing are ignored here, but not punctuation: ":)" is not ":(". Blank texts are left out.
    """
    numbers = np.zeros(len(keys), np.int64)
    rows = _find_rows_of_mixed_keys(keys, codes)
    if len(rows):
        spaced = ([b" ".join(_fold_case(text).split()) for text in piece] for _, piece in texts.pieces(rows))
        exact = np.concatenate(list(map(_hash_texts, spaced)))
        chosen = _find_rows_of_mixed_keys(exact, codes[rows])
        chosen = chosen[exact[chosen] != _hash_texts([b""])]
        _, firsts, groups = np.unique(exact[chosen], return_index=True, return_inverse=True)
        numbers[rows[chosen]] = 1 + np.argsort(np.argsort(firsts))[groups]  # in order of appearance
    return numbers


def conflicting_rows(numbers: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each group that `conflict_numbers` has found."""
    rows = np.flatnonzero(numbers)
    rows = rows[np.argsort(numbers[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(numbers[rows])) + 1) if len(rows) else []


def _find_rows_of_mixed_keys(keys: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the rows whose key comes with more than one label."""
    order = np.argsort(keys)
    is_mixed = (np.diff(keys[order]) == 0) & (np.diff(codes[order]) != 0)
    return np.flatnonzero(np.isin(keys, keys[order[1:][is_mixed]]))


def _fold_case(text: str) -> bytes:
    return text.casefold().encode(errors="surrogatepass")


def _hash_texts(texts: list[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join([blake2b(text, digest_size=8).digest() for text in texts]), "<u8")

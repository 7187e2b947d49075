"""Turns any collection of texts into batches that the kernels can read."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import TYPE_CHECKING

import numpy as np

from fastnb._base.columns import (
    check_one_column,
    is_dataset,
    is_record_stream,
    iterate_column,
    read_column_chunks,
    refuse_lazy_frame,
)
from fastnb._native.text.documents import Documents

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_CHARACTERS = 1 << 23
BATCH_DOCUMENTS = 1 << 16
CHUNK_BYTES = 1 << 18  # what a thread takes at a time


def document_batches(texts: Iterable[object], first_number: int = 0) -> Iterable[Documents]:
    """Turn a list, array, column or iterator of texts into batches of documents.

    Texts that are already in memory make one batch, and an iterator makes batches of bounded size.
    """
    if type(texts) is list or type(texts) is tuple:
        return (_batch_objects(texts, first_number),)
    if is_record_stream(texts):
        check_one_column(texts, "documents")
        return _batch_record_stream(texts, first_number)
    _refuse_non_columns(texts)
    if _is_arrow_backed(texts):
        return (_batch_arrow(texts, first_number),)
    if hasattr(texts, "__array__"):
        return (_batch_objects(np.asanyarray(texts).tolist(), first_number),)  # a masked text is None
    return _batch_iterator(iterate_column(texts), first_number)


def hash_documents(texts: Iterable[object], seed: int = 0) -> np.ndarray:
    """Return a key for each text, which ignores ASCII letter case and white space at the ends."""
    return np.concatenate(
        [np.zeros(0, np.uint64), *(batch.hashes(seed) for batch in document_batches(texts))]
    )


def as_text(value: object, number: int) -> str:
    """Return a document as a str, with a missing value as the empty string."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode()
    is_nan = isinstance(value, float | np.floating) and value != value
    if value is None or is_nan or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    raise TypeError(f"Document {number} is {value!r:.60}, of type {type(value).__name__}; it must be a str.")


def _refuse_non_columns(texts: object) -> None:
    """Raise ValueError if `texts` is one string, a table or an unordered collection."""
    if isinstance(texts, str | bytes):
        raise ValueError("Expected a list of documents, but got one string. Pass [text].")
    refuse_lazy_frame(texts)
    is_table = hasattr(texts, "columns") or is_dataset(texts)
    if is_table or isinstance(texts, Mapping | Set) or getattr(texts, "ndim", 1) != 1:
        raise ValueError(
            f"Expected one column of documents, but got a {type(texts).__name__} that is not "
            "one ordered column. Pass the column that holds the text, such as frame['text']."
        )


def _batch_objects(texts: Iterable[object], first_number: int) -> Documents:
    """Return one batch of documents from Python strings, bytes and missing values."""
    documents = Documents(first_number)
    documents.add_objects(texts, as_text)
    return documents


def _batch_iterator(texts: Iterable[object], first_number: int) -> Iterator[Documents]:
    """Yield an iterator's texts in batches with a bounded number of documents and characters."""
    batch, n_characters = [], 0
    for text in texts:
        batch.append(text)
        n_characters += len(text) if isinstance(text, str | bytes) else 0
        if n_characters >= BATCH_CHARACTERS or len(batch) == BATCH_DOCUMENTS:
            yield _batch_objects(batch, first_number)
            first_number += len(batch)
            batch, n_characters = [], 0
    yield _batch_objects(batch, first_number)


def _batch_record_stream(stream: object, first_number: int) -> Iterator[Documents]:
    """Yield a batch of documents for each record batch of a table that has one column."""
    for chunk in read_column_chunks(stream):
        yield _batch_arrow(chunk, first_number)
        first_number += len(chunk)


def _is_arrow_backed(texts: object) -> bool:
    """Return whether the texts are held in Arrow buffers, which can be read without a copy."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(texts, pandas.Series):
        return getattr(texts.dtype, "storage", None) == "pyarrow"
    return hasattr(texts, "__arrow_c_stream__") or hasattr(texts, "__arrow_c_array__")


def _batch_arrow(texts: "pa.Array | pa.ChunkedArray", first_number: int) -> Documents:
    """Return one batch of documents that points into the buffers of an Arrow column."""
    import pyarrow as pa

    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = pa.chunked_array(texts) if hasattr(texts, "__arrow_c_stream__") else pa.array(texts)
    offset_types = {pa.string(): "i4", pa.binary(): "i4", pa.large_string(): "i8", pa.large_binary(): "i8"}
    documents = Documents(first_number)
    for chunk in texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]:
        if len(chunk) == 0:
            continue
        if pa.types.is_dictionary(chunk.type):
            chunk = _as_large_binary(chunk.dictionary).take(chunk.indices)
        if chunk.type not in offset_types:
            chunk = _as_large_binary(chunk)
        validity, offsets, data = chunk.buffers()
        start, stop = chunk.offset, chunk.offset + len(chunk)
        present = None
        if chunk.null_count:
            present = np.unpackbits(np.frombuffer(validity, np.uint8), count=stop, bitorder="little")[start:]
        documents.add_packed(
            np.frombuffer(data or b"", np.uint8),
            np.frombuffer(offsets, offset_types[chunk.type], stop + 1)[start:].astype(np.int64),
            present,
        )
    return documents


def _as_large_binary(chunk: "pa.Array") -> "pa.Array":
    """Cast any Arrow array of text to `large_binary`, which is one buffer with offsets."""
    import pyarrow as pa

    if chunk.null_count == len(chunk):
        return pa.nulls(len(chunk), pa.large_binary())
    if not any(kind in str(chunk.type) for kind in ("string", "binary")) or pa.types.is_nested(chunk.type):
        raise TypeError(f"The documents are of type {chunk.type}; they must be strings.")
    return chunk.cast(pa.large_binary())

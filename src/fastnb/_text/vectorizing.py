"""Turns text into a CSR matrix of counts, and counts into tf-idf weights."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from fastnb._base.csr import CsrMatrix
from fastnb._base.threads import run_tasks, split_by_cost, thread_count
from fastnb._native.matrix.csr import scale_rows, sort_rows
from fastnb._native.text.documents import Documents
from fastnb._native.text.hashing import HashingReader
from fastnb._native.text.reader import TextReader
from fastnb._text.documents import CHUNK_BYTES
from fastnb._text.terms import Terms, unite_terms

if TYPE_CHECKING:
    from numpy.typing import DTypeLike
    from scipy.sparse import csr_array

CHUNK_ENTRIES = 1 << 17  # what a thread weights at a time


class _CountedChunk(NamedTuple):
    """The rows that one thread made of a chunk of documents, with the term ids of that thread's reader."""

    thread: int
    sizes: np.ndarray
    ids: np.ndarray
    values: np.ndarray


def count_terms(
    batches: Iterable[Documents],
    new_reader: Callable[[], TextReader | HashingReader],
    n_columns: int | None,
    dtype: "DTypeLike | None",
    n_jobs: int | None,
) -> tuple[Terms | None, CsrMatrix]:
    """Count the terms of each document into a CSR matrix with sorted indices.

    If `n_columns` is None the readers learn the terms, which are returned in the order of the columns.
    The counts are float64 if that is the `dtype` they will end in, and otherwise int64.
    """
    n_threads = thread_count(n_jobs)
    readers = [new_reader()]
    blocks: list[_CountedChunk] = []

    def count_chunk(thread: int, chunk: slice) -> _CountedChunk:
        """Tokenize and count one chunk of documents with this thread's reader."""
        return _CountedChunk(thread, *readers[thread].matrix_rows(chunk.start, chunk.stop))

    for documents in batches:
        chunks = split_by_cost(documents.efforts(), CHUNK_BYTES)
        readers += [new_reader() for _ in range(len(readers), min(n_threads, len(chunks)))]
        for reader in readers:
            reader.open(documents)
        blocks += run_tasks(count_chunk, chunks, n_threads)
    terms, columns = None, None
    if n_columns is None:
        terms, columns = _merge_vocabularies(cast(list[TextReader], readers))
        n_columns = len(terms)

    indptr = np.cumsum(np.concatenate([[0], *(block.sizes for block in blocks)]))
    starts = np.cumsum([0, *(len(block.ids) for block in blocks)])
    data = np.empty(
        starts[-1], np.float64 if dtype is not None and np.dtype(dtype) == np.float64 else np.int64
    )
    matrix = CsrMatrix(indptr, np.empty(starts[-1], np.int32), data, n_columns)

    def write_chunk(_: int, index: int) -> None:
        """Copy one chunk's rows into the matrix, each sorted by column."""
        block, place = blocks[index], slice(starts[index], starts[index + 1])
        own_columns = None if columns is None else columns[block.thread]
        sort_rows(block.sizes, block.ids, block.values, own_columns, matrix.indices[place], data[place])

    run_tasks(write_chunk, range(len(blocks)), n_threads)
    return terms, matrix


def apply_tfidf(
    X: "csr_array", sublinear: bool, scales: np.ndarray | None, norm: str | None, n_jobs: int | None
) -> "csr_array":
    """Apply tf-idf weighting to a CSR matrix of counts, which may be overwritten, and return the result.

    It takes 1 + log of the counts if `sublinear`, scales the columns, and then normalises the rows.
    """
    if X.dtype not in (np.float32, np.float64):
        X = X.astype(np.float64)
    indptr = X.indptr.astype(np.int64)

    def weight_rows(_: int, rows: slice) -> None:
        """Apply the weighting to one slice of the rows, in place."""
        if sublinear:
            counts = X.data[indptr[rows.start] : indptr[rows.stop]]
            np.log(counts, out=counts)
            counts += 1
        scale_rows(X.data, X.indices, indptr[rows.start : rows.stop + 1], scales, norm)

    run_tasks(weight_rows, split_by_cost(np.diff(indptr), CHUNK_ENTRIES), thread_count(n_jobs))
    return X


def _merge_vocabularies(readers: list[TextReader]) -> tuple[Terms, list[np.ndarray]]:
    """Return the union of the readers' vocabularies, and for each reader the column of each of its ids."""
    return unite_terms(run_tasks(lambda _, reader: Terms.from_reader(reader), readers, len(readers)))

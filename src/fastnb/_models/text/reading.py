"""Reads documents as rows of a model's terms."""

from collections.abc import Iterable, Iterator
from typing import cast

import numpy as np

from fastnb._models.text.statistics import TextStatistics
from fastnb._native.rows import RowReader
from fastnb._native.text.documents import Documents
from fastnb._native.text.reader import TextReader
from fastnb._native.text.vocabulary import TermIndex
from fastnb._scoring.decider import run_chunks
from fastnb._text.analysis import Analysis
from fastnb._text.documents import document_batches
from fastnb._text.rows import TextRows

FREQUENT_DOCUMENTS = 8


def build_term_index(analysis: Analysis, statistics: TextStatistics) -> TermIndex:
    """Build the hash index from terms to ids, with the frequent terms marked for faster lookup."""
    if (index := statistics.terms.take_offered_index()) is not None:
        return index
    return analysis.index(statistics.terms, statistics.document_counts >= FREQUENT_DOCUMENTS)


def value_scales(
    analysis: Analysis, statistics: TextStatistics, term_scales: np.ndarray | None = None
) -> np.ndarray | None:
    """Return each term's multiplier: its idf under tf-idf, times any `term_scales`. None means 1."""
    if analysis.weighting != "tfidf":
        return term_scales
    return statistics.idf * (1 if term_scales is None else term_scales)


class TermReading:
    """Reads documents as sparse rows of term values, each multiplied by the term's item in any `scales`."""

    relative_cost = 1  # see TextRows

    def __init__(self, analysis: Analysis, index: TermIndex, scales: np.ndarray | None) -> None:
        self.analysis, self._index, self.scales = analysis, index, scales
        self._idle_readers: list[TextReader] = []

    def new_reader(self) -> TextReader:
        """Create a native reader that tokenizes documents and looks up their terms."""
        return self.analysis.reader(self._index, self.scales)

    def rows(self, texts: object) -> Iterator[TextRows]:
        """Yield the documents in batches, as rows that a scorer can read."""
        return self.rows_of(document_batches(cast("Iterable[object]", texts)))  # which checks the type

    def rows_of(self, batches: Iterable[Documents]) -> Iterator[TextRows]:
        """Yield each batch of documents as rows that a scorer can read, and reuse its readers afterwards."""
        for documents in self.analysis.pretokenize(batches):
            rows = TextRows(documents, self._idle_readers, self.new_reader, self.relative_cost)
            yield rows
            rows.release_readers()

    def known_share(self, texts: object, n_jobs: int | None) -> np.ndarray:
        """Return the fraction of each document's terms, counting repeats, that are in the vocabulary.

        It is 0 for a document with no terms.
        """
        return np.concatenate([_known_shares(rows, n_jobs) for rows in self.rows(texts)])

    def one_row(self, text: object) -> TextRows:
        """Return a single document as a batch of one row, or raise TypeError if it is not a string."""
        if not isinstance(text, str | bytes):
            raise TypeError(f"explain takes one document as a str, not a {type(text).__name__}.")
        return next(self.rows([text]))


def _known_shares(rows: TextRows, n_jobs: int | None) -> np.ndarray:
    """Return the fraction of each row's terms that are in the vocabulary."""
    out = np.empty(rows.n_rows)

    def measure_chunk(reader: RowReader, at: slice) -> int:
        """Write the fraction of known terms of each row in a chunk into `out`."""
        cast(TextReader, reader).known_shares(at.start, out[at])
        return 0

    run_chunks(rows, 1, n_jobs, measure_chunk)
    return out

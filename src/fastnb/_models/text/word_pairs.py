"""Counts the word pairs of a corpus of moderate size by sorting them, with every step in parallel.

In such a corpus a large share of the pairs are new, and a hash table would spend its time growing, and then
being sorted and merged. Sorting takes memory for each occurrence, so a larger corpus is hashed.
"""

import numpy as np

from fastnb._base.counts import Counts
from fastnb._base.labels import Labels
from fastnb._base.threads import run_tasks, split_by_cost
from fastnb._models.counts.statistics import CountStatistics
from fastnb._models.text.statistics import TextStatistics
from fastnb._native.text.documents import Documents
from fastnb._native.text.word_pairs import PairSorter, WordNumberer
from fastnb._text.analysis import Analysis
from fastnb._text.documents import CHUNK_BYTES
from fastnb._text.terms import Terms, unite_terms

FEWEST_BYTES, MOST_BYTES = 1 << 16, 1 << 25
MOST_DOCUMENTS = 1 << 20
MOST_WEIGHT = 1 << 26  # of a document, so that any sum over the occurrences is exact
TASK_RECORDS = 1 << 16


def suits_sorting(analysis: Analysis, documents: Documents, weights: np.ndarray | None) -> bool:
    """Return whether `count_word_pairs` is the way to count a corpus whose weights are whole numbers."""
    return (
        analysis.ngram_range[1] == 2
        and analysis.analyzer == "word"
        and analysis.weighting != "tfidf"
        and analysis.tokenizer is None  # a user's words may hold spaces
        and not callable(analysis.stemmer)
        and FEWEST_BYTES <= documents.total_length <= MOST_BYTES
        and len(documents) <= MOST_DOCUMENTS
        and (weights is None or 0 < weights.max() <= MOST_WEIGHT)
    )


def count_word_pairs(
    analysis: Analysis, documents: Documents, labels: Labels, weights: np.ndarray | None, n_threads: int
) -> TextStatistics:
    """Return the statistics of documents that have one label each, and that `suits_sorting` accepts."""
    rows = labels.rows_by_class(weights)
    chunks = split_by_cost(documents.efforts()[rows], CHUNK_BYTES)
    n_threads = min(n_threads, len(chunks))
    words, sequences = _read_words(analysis, documents, [rows[chunk] for chunk in chunks], n_threads)
    sorter = PairSorter(
        words.text,
        words.offsets,
        labels.codes[rows].astype(np.int32),
        np.ones(len(rows), np.int64) if weights is None else weights[rows].astype(np.int64),
        is_binary=analysis.weighting == "binary",
        keeps_words=analysis.ngram_range[0] == 1,
        n_chunks=len(chunks),
        n_records=sum(len(ids) for ids, _ in sequences),
    )
    numbers = range(len(chunks))
    run_tasks(lambda _, i: sorter.rank_words(i, *sequences[i]), numbers, n_threads)
    tasks = split_by_cost(sorter.allocate_records(), TASK_RECORDS)
    run_tasks(lambda _, i: sorter.write_records(i, sequences[i][0], chunks[i].start), numbers, n_threads)
    sequences.clear()
    run_tasks(lambda _, task: sorter.sort(task.start, task.stop), tasks, n_threads)
    text, offsets, occurrences, document_counts, indptr, classes, values = sorter.allocate_table()
    run_tasks(lambda _, task: sorter.write_terms(task.start, task.stop), tasks, n_threads)
    table = Counts(indptr, classes, values, len(labels.classes))
    by_class = CountStatistics(labels.classes, labels.class_count(weights), table)
    terms = Terms(text, offsets)
    terms.offer_index(sorter.links().build_trie)
    return TextStatistics(terms, occurrences, document_counts, len(rows), by_class)


def _read_words(
    analysis: Analysis, documents: Documents, chunks: list[np.ndarray], n_threads: int
) -> tuple[Terms, list[tuple[np.ndarray, np.ndarray]]]:
    """Return the sorted words, and for each chunk of rows its word ids and each id's rank."""
    readers = [WordNumberer(analysis.new_tokenizer()) for _ in range(n_threads)]
    read = run_tasks(lambda thread, rows: (readers[thread].read(documents, rows), thread), chunks, n_threads)
    parts = run_tasks(
        lambda _, reader: Terms(*reader.vocabulary.terms()).sort_with_places(), readers, n_threads
    )
    words, places = unite_terms(parts)
    return words, [(ids, places[thread]) for ids, thread in read]

"""Counting by sorting, and the merging of threads' counts, give what plain Python and NumPy count."""

import pickle

import numpy as np
import pytest

from fastnb._base.labels import encode_labels
from fastnb._kernels import ClassCounter
from fastnb._models.counts.statistics import CountStatistics
from fastnb._models.text import counting, partitions, ranges, word_pairs
from fastnb._models.text.statistics import TextStatistics
from fastnb._text.analysis import Analysis
from fastnb._text.documents import document_batches
from fastnb._text.terms import Terms, unite_terms


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(word_pairs, "FEWEST_BYTES", 1)
    monkeypatch.setattr(word_pairs, "TASK_RECORDS", 500)
    monkeypatch.setattr(word_pairs, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(counting, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(counting, "THREAD_EFFORT", 1)
    monkeypatch.setattr(ranges, "RANGE_TERMS", 20)
    monkeypatch.setattr(partitions, "RANGE_TERMS", 20)


def draw_corpus(seed, n_documents, n_words):
    rng = np.random.default_rng(seed)
    words = [
        "".join(rng.choice(list("abé中_9"), rng.choice([1, 2, 3, 5, 16, 17, 40]))) for _ in range(n_words)
    ]
    texts = [
        " ".join(
            words[int(n_words * u**3)]
            for u in rng.random(rng.choice([0, 1, 2, 30, 300], p=[0.24] * 4 + [0.04]))
        )
        for _ in range(n_documents)
    ]
    return (
        texts,
        encode_labels(rng.integers(0, 7, n_documents)),
        rng.integers(0, 4, n_documents).astype(float),
    )


def assert_counts_match(statistics, analysis, texts, labels, weights):
    weights = np.ones(len(texts)) if weights is None else weights
    rows = [analysis.terms(text) if weight else [] for text, weight in zip(texts, weights, strict=True)]
    ids = {term: i for i, term in enumerate(sorted({term for row in rows for term in row}))}
    occurrences, document_counts = np.zeros((2, len(ids)), int)
    table = np.zeros((len(labels.classes), len(ids)))
    for row, code, weight in zip(rows, labels.codes, weights, strict=True):
        found, times = np.unique(np.array([ids[term] for term in row], int), return_counts=True)
        occurrences[found] += times
        document_counts[found] += 1
        table[code, found] += weight * (1 if analysis.weighting == "binary" else times)
    for part in (statistics.terms, statistics.by_class.counts, statistics.by_class, statistics):
        part.check_stored()
    assert statistics.terms.to_list() == list(ids)
    assert statistics.n_documents == np.count_nonzero(weights)
    assert len(statistics.by_class.counts.values) == np.count_nonzero(table)
    np.testing.assert_array_equal(statistics.occurrences, occurrences)
    np.testing.assert_array_equal(statistics.document_counts, document_counts)
    np.testing.assert_array_equal(statistics.by_class.counts.to_dense(), table)
    np.testing.assert_array_equal(statistics.by_class.class_count, np.bincount(labels.codes, weights))


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize(("n_documents", "n_words"), [(12, 1), (40, 16), (400, 3000)])
@pytest.mark.parametrize(
    ("settings", "is_weighted"),
    [
        ({"ngram_range": (1, 2)}, False),
        ({"ngram_range": (1, 2), "weighting": "binary", "min_length": 1}, True),
        ({"ngram_range": (2, 2), "stop_words": ["ab", "ba"]}, True),
    ],
)
def test_sorting_counts_words_and_pairs(settings, is_weighted, n_documents, n_words, n_jobs, monkeypatch):
    monkeypatch.delattr(counting, "TextCounter")
    texts, labels, weights = draw_corpus(n_words, n_documents, n_words)
    analysis, weights = Analysis(**settings), weights if is_weighted else None
    statistics = counting.count_texts(analysis, texts, labels, weights, n_jobs)
    assert_counts_match(statistics, analysis, texts, labels, weights)


@pytest.mark.parametrize("ngram_range", [(1, 2), (2, 2)])
@pytest.mark.parametrize(
    "texts", [["?", "!"], ["one", "two"], ["", "go go go"], ["a😀😀b $ €5", "x\x01y 👍🏽 no"]]
)
def test_sorting_takes_documents_with_few_or_odd_words(texts, ngram_range):
    analysis, labels = Analysis(ngram_range=ngram_range, symbols=True), encode_labels([0, 1])
    assert_counts_match(counting.count_texts(analysis, texts, labels, None, 2), analysis, texts, labels, None)


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
@pytest.mark.parametrize("ngram_range", [(1, 1), (1, 2), (2, 3)])
def test_a_stream_is_counted_alike_on_any_number_of_threads(ngram_range, n_jobs):
    texts, labels, weights = draw_corpus(0, 200, 500)
    analysis = Analysis(ngram_range=ngram_range)
    batches = (batch for start in (0, 70, 140) for batch in document_batches(texts[start : start + 70]))
    task = counting.CountingTask(analysis, n_jobs)
    statistics = task.count(counting.attach_labels(batches, labels, weights), weights)
    assert_counts_match(statistics, analysis, texts, labels, weights)


@pytest.mark.parametrize("ngram_range", [(1, 2), (2, 2)])
@pytest.mark.parametrize("n_words", [1, 2000])
def test_the_index_from_counting_finds_what_one_from_the_terms_does(ngram_range, n_words):
    texts, labels, _ = draw_corpus(1, 300, n_words)
    analysis = Analysis(ngram_range=ngram_range, min_length=1)
    terms = counting.count_texts(analysis, texts[:200], labels.take(slice(200)), None, 2).terms
    copy = pickle.loads(pickle.dumps(terms))
    assert copy.take_offered_index() is None
    offered = terms.take_offered_index()
    assert offered is not None
    (batch,) = analysis.batches([*texts, "unknown words"])
    found, expected = (
        analysis.reader(index).open(batch).matrix_rows(0, len(batch))
        for index in (offered, analysis.index(copy))
    )
    assert expected[0].sum() > 100
    for left, right in zip(found, expected, strict=True):
        np.testing.assert_array_equal(left, right)


@pytest.mark.parametrize(
    "settings", [{}, {"tokenizer": str.split}, {"analyzer": "char_wb"}, {"analyzer": "mixed"}]
)
def test_groups_of_documents_count_as_their_members_do(settings):
    texts, labels, _ = draw_corpus(2, 150, 300)
    analysis = Analysis(**settings)
    assert_counts_match(counting.count_texts(analysis, texts, labels, None, 2), analysis, texts, labels, None)


def test_groups_keep_counts_that_outgrow_their_tallies(monkeypatch):
    monkeypatch.setattr(counting, "CHUNK_BYTES", 1 << 30)
    texts = ["aa"] * 70_000 + ["bb " * 200_000, "aa bb", "bb " * 100_000, "bb " * 100_000, "cc aa"]
    statistics = counting.count_texts(Analysis(), texts, encode_labels([0] * len(texts)), None, 1)
    assert statistics.occurrences.tolist() == [70_002, 400_001, 1]
    assert statistics.by_class.counts.values.tolist() == [70_002, 400_001, 1]
    assert statistics.document_counts.tolist() == [70_002, 4, 1]


@pytest.mark.parametrize("n_parts", [1, 2, 3, 6])
def test_parts_add_by_ranges_of_terms(n_parts):
    texts, labels, _ = draw_corpus(3, 120, 400)
    analysis, cuts = Analysis(), [0, *[1, 2, 30, 31, 90][: n_parts - 1], 120]
    texts[0] = ""  # a part with no terms
    pieces = map(slice, cuts, cuts[1:])
    parts = [counting.count_texts(analysis, texts[at], labels.take(at), None, 1) for at in pieces]
    assert_counts_match(ranges.add_by_ranges(parts), analysis, texts, labels, None)


@pytest.mark.parametrize("n_readers", [1, 2, 30])
@pytest.mark.parametrize("prefix", ["", "abcdef", "x" * 14])
def test_partitions_sort_the_terms_of_all_readers(n_readers, prefix):
    rng = np.random.default_rng(n_readers)
    words = [prefix + "".join(rng.choice(list("a\0é"), rng.integers(1, 12))) for _ in range(300)]
    texts = [" ".join([words[0], *(words[i] for i in rng.integers(0, 300, 200))]) for _ in range(n_readers)]
    texts[-1] *= n_readers != 2  # a reader with no terms
    analysis, labels = Analysis(tokenizer=str.split), encode_labels(rng.integers(0, 3, n_readers))
    (documents,) = analysis.batches(texts)
    readers, counters = (
        [analysis.reader(None).open(documents) for _ in texts],
        [ClassCounter() for _ in texts],
    )
    for row, (reader, counter) in enumerate(zip(readers, counters, strict=True)):
        counter.add(reader, np.array([row]), labels.codes, None)
    *by_term, table = partitions.add_by_partitions(readers, counters, np.arange(len(labels.classes)))
    by_class = CountStatistics(labels.classes, np.bincount(labels.codes).astype(float), table)
    assert_counts_match(TextStatistics(*by_term, n_readers, by_class), analysis, texts, labels, None)


def test_united_terms_keep_their_indices():
    rng = np.random.default_rng(0)
    lists = [sorted(set(map(str, rng.integers(0, 60, size)))) for size in (30, 0, 5, 80, 1)]
    parts = [(Terms.of(words), np.arange(-1, len(words), dtype=np.int32)) for words in lists]
    union, places = unite_terms(parts)
    assert union.to_list() == sorted(set().union(*lists))
    for words, own in zip(lists, places, strict=True):
        assert own[0] == -1
        assert union.take(own[1:]).to_list() == words

"""The default model in plain Python and dense NumPy, and seeded corpora to compare it on."""

from collections import Counter
from itertools import pairwise
from math import hypot, log, log2

import numpy as np

from fastnb._base.labels import encode_labels
from fastnb._learning.nbsvm.fitting import count_sample, fit_model
from fastnb._learning.sample import Sample
from fastnb._models.nbsvm.table import TermTable
from fastnb._models.text_models import untrained_text_model
from fastnb._text.terms import Terms
from tests.reference import normalize, tokenize

BLOCK_WEIGHTS = (1.0, 1.4, 0.7, 1.0)
MASS_UNITS, WEIGHT_UNITS, LARGEST = 1024, 4096, 2**31 - 1


def leading_text(text):
    """The normalised start of a text, from which its 4-grams come."""
    return " ".join(normalize(text).split())[:150].rstrip()


def mixed_blocks(text, words=None):
    """A text's words, word pairs, prefixes and character 4-grams, with repeats."""
    words = tokenize(text, 1, pairs_unspaced=False) if words is None else words
    pairs = [f"{left} {right}" for left, right in pairwise(["<s>", *words, "</s>"])] if words else []
    start = f" {leading_text(text)} "
    four_grams = [f"[{start[i : i + 4]}]" for i in range(len(start) - 3)]
    return [words, pairs, [f"{word[:5]}-" for word in words if len(word) >= 5], four_grams]


def mixed_terms(text, words=None):
    return [term for block in mixed_blocks(text, words) for term in block]


def scale_to_length(row, length):
    norm = hypot(*row.values())
    return {term: value * length / norm for term, value in row.items()}


def mass_row(blocks):
    """What a document of weight 1 adds to the mass of each of its terms."""
    row = {}
    for weight, block in zip(BLOCK_WEIGHTS, blocks, strict=False):
        row |= {term: weight * log2(1 + count) for term, count in Counter(block).items()}
    return scale_to_length(row, 1)


def tfidf_row(blocks, document_counts, n_documents):
    """A document's value for each of its known terms."""
    row = {}
    for weight, block in zip(BLOCK_WEIGHTS, blocks, strict=False):
        values = {
            term: log2(1 + count) * (1 + log((1 + n_documents) / (1 + document_counts[term])))
            for term, count in Counter(block).items()
            if document_counts.get(term)
        }
        row |= scale_to_length(values, weight)
    return scale_to_length(row, 1)


def count_terms(texts, label_sets, weights):
    """What `table_rows` gives for the counts of a corpus. Each document's mass is rounded by itself."""
    document_counts, cells = Counter(), {}
    for text, labels, weight in zip(texts, label_sets, weights, strict=True):
        for term, value in mass_row(mixed_blocks(text)).items() if weight else ():
            document_counts[term] += 1
            row = cells.setdefault(term, {})
            for label in labels:
                documents, mass, _ = row.get(label, (0, 0, 0))
                row[label] = documents + 1, min(mass + int(value * weight * MASS_UNITS + 0.5), LARGEST), 0
    return {term: (document_counts[term], row) for term, row in cells.items()}


def table_rows(table):
    """A table as {term: (its documents, {class: (documents, mass, weight)})}, once its layout is checked."""
    cells, rows = table.cells.tolist(), {}
    columns = table.terms.to_list(), table.document_counts.tolist(), pairwise(table.indptr.tolist())
    for term, count, (start, stop) in zip(*columns, strict=True):
        rows[term] = count, {label: tuple(numbers) for label, *numbers in cells[start:stop]}
        assert sorted(rows[term][1]) == [cell[0] for cell in cells[start:stop]]
    assert len(rows) == len(table) and table.indptr[-1] == len(cells)
    assert np.array_equal(table.keys, TermTable(table.terms, table.document_counts, None, None).keys)
    return rows


def make_table(rows):
    """The inverse of `table_rows`."""
    cells = [(label, *row[label]) for _, row in rows.values() for label in sorted(row)]
    counts = np.array([count for count, _ in rows.values()], np.int32)
    indptr = np.cumsum([0, *(len(row) for _, row in rows.values())], dtype=np.int64)
    return TermTable(Terms.of(rows), counts, indptr, np.array(cells, np.int32).reshape(-1, 4))


def dense_cells(table, n_classes):
    """The documents, mass and SVM weight of every pair, as 3 x terms x classes."""
    dense = np.zeros((len(table), n_classes, 3))
    dense[table.cell_terms, table.cells[:, 0]] = table.cells[:, 1:] / [1, MASS_UNITS, WEIGHT_UNITS]
    return dense.transpose(2, 0, 1)


def tfidf_matrix(texts, table, n_documents):
    places = {term: place for place, term in enumerate(table.terms.to_list())}
    counts = dict(zip(places, table.document_counts.tolist(), strict=True))
    X = np.zeros((len(texts), len(table)))
    for values, text in zip(X, texts, strict=True):
        row = tfidf_row(mixed_blocks(text), counts, n_documents)
        values[[places[term] for term in row]] = list(row.values())
    return X


def make_corpus(n_texts, n_classes, n_words=300, length=12, seed=0):
    """Texts in several scripts whose words depend on the class, and labels in which every class occurs."""
    rng = np.random.default_rng(seed)
    stems = ["a", "Card", "refund", "été", "слово", "天", "x" * 20, "ok!"]
    words = np.array([f"{stems[i % 8]}{i // 8 or ''}" for i in range(n_words)], dtype=object)
    labels = rng.permutation(n_texts) % n_classes
    picks = (n_words * rng.random((n_texts, length)) ** 3).astype(int)
    picks = (picks + 7 * labels[:, None] * (rng.random(picks.shape) < 0.5)) % n_words
    lengths = rng.integers(1, length + 1, n_texts)
    return [" ".join(row[:n]) for row, n in zip(words[picks], lengths, strict=True)], labels


def make_sample(texts, labels, weights=None):
    return Sample(texts, encode_labels(labels), np.ones(len(texts)) if weights is None else weights)


def untrained_model(**options):
    return untrained_text_model({"analyzer": "mixed", "min_length": 1, "refine": True} | options)


def fitted_model(texts, labels):
    start, sample = untrained_model(), make_sample(texts, labels)
    return fit_model(start, count_sample(start, sample, 1), sample, 1)[0]

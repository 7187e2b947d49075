"""The default model's counts, however the documents are split into batches, rounds and partitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastnb._base.labels import Labels, encode_labels
from fastnb._models.nbsvm import counting
from fastnb._models.nbsvm.counting import NbsvmCounter
from fastnb._models.nbsvm.vocabulary import BYTES_PER_CELL, BYTES_PER_TERM, max_table_bytes
from fastnb._models.text.counting import LabelledBatch
from fastnb._text.documents import document_batches
from tests.nbsvm.reference import LARGEST, count_terms, make_corpus, table_rows, untrained_model

TEXTS, LABELS = make_corpus(120, 7, n_words=100, length=6)
TEXTS[3:7] = ["", "?", "again " * 300, " ".join(f"{'long' * (n % 12)}{n}" for n in range(300))]
SPLITS = {
    "whole": {},
    "partitions": {"CHUNK_COST": 300, "COST_PER_PARTITION": 500},
    "rounds": {"TABLE_BYTES_PER_COST": max_table_bytes(None) // 5000},
}


@pytest.fixture(params=SPLITS)
def split(request, monkeypatch):
    """Lower the limits, so that a small corpus is split as a large one is."""
    for name, value in SPLITS[request.param].items():
        monkeypatch.setattr(counting, name, value)


def count(texts, labels, weights=None, parts=None, n_jobs=1, budget=None, unit=None):
    """Count the rows of each part as a batch, which knows only its own classes."""
    batches = [
        LabelledBatch(
            *document_batches([texts[row] for row in rows]),
            labels.take(rows).drop_unused_classes(),
            None if weights is None else weights[rows],
        )
        for rows in ([np.arange(len(texts))] if parts is None else parts)
    ]
    return NbsvmCounter(untrained_model().analysis, n_jobs, budget, unit).count(batches, weights)


def shuffled_parts(n_rows):
    return np.split(np.random.default_rng(0).permutation(n_rows), [1, 3, 3, 40, 90])


@pytest.mark.parametrize("is_weighted", [False, True])
def test_counts_match_the_reference(split, is_weighted):
    weights = np.random.default_rng(0).choice([0, 0.3, 1, 7.5], 120) if is_weighted else np.ones(120)
    expected = count_terms(TEXTS, LABELS[:, None].tolist(), weights / weights[weights > 0].mean())
    for parts, n_jobs in (None, 1), (shuffled_parts(120), 3):
        counted = count(TEXTS, encode_labels(LABELS), weights if is_weighted else None, parts, n_jobs)
        assert table_rows(counted.table) == expected
        assert counted.is_complete and counted.n_documents == np.count_nonzero(weights)
        assert counted.class_documents.tolist() == np.bincount(LABELS[weights > 0]).tolist()
        assert_allclose(counted.class_count, np.bincount(LABELS, weights))


def test_a_document_counts_under_each_of_its_labels(split):
    has_label = np.random.default_rng(0).random((120, 20)) < 0.25
    has_label[::9] = has_label[6, 1:] = False
    labels = Labels.from_pairs(np.arange(20), *np.nonzero(has_label), 120)
    counted = count(TEXTS, labels, parts=shuffled_parts(120), n_jobs=2)
    assert table_rows(counted.table) == count_terms(TEXTS, labels.to_lists(), np.ones(120))
    assert counted.class_documents.tolist() == has_label.sum(axis=0).tolist()


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**1000])
def test_only_the_ratios_of_the_weights_change_the_table(scale):
    weights, labels = np.arange(120) % 4.0, encode_labels(LABELS)
    scaled, plain = (count(TEXTS, labels, own).table for own in (weights * scale, weights))
    assert table_rows(scaled) == table_rows(plain)


def test_mass_stops_at_the_largest_int32(split):
    weights = np.random.default_rng(0).choice([1e-300, 1, 3e6, 1e300], 120)
    rows = table_rows(count(TEXTS, encode_labels(LABELS), weights, unit=1.0).table)
    assert rows == count_terms(TEXTS, LABELS[:, None].tolist(), weights)
    assert {0, LARGEST} < {mass for _, row in rows.values() for _, mass, _ in row.values()}


@pytest.mark.parametrize(("texts", "weight", "n_documents"), [([], 1, 0), (["", " "], 1, 2), (["a b"], 0, 0)])
def test_a_corpus_without_terms_gives_an_empty_table(texts, weight, n_documents):
    labels = Labels(np.arange(1), np.zeros(len(texts), np.int32))
    counted = count(texts, labels, np.full(len(texts), float(weight)))
    assert table_rows(counted.table) == {} and counted.n_documents == n_documents


def test_a_budget_bounds_the_table_and_keeps_the_frequent_terms():
    texts, labels = make_corpus(400, 3, n_words=3000)
    exact, budget = table_rows(count(texts, encode_labels(labels)).table), 1 << 18
    counted, threaded = (count(texts, encode_labels(labels), n_jobs=n, budget=budget) for n in (1, 3))
    rows = table_rows(counted.table)
    assert not counted.is_complete and counted.n_documents == 400 and rows == table_rows(threaded.table)
    assert BYTES_PER_TERM * len(rows) + BYTES_PER_CELL * len(counted.table.cells) <= max_table_bytes(budget)
    assert all(0 < n_documents <= exact[term][0] for term, (n_documents, _) in rows.items())
    frequent = [term for term, (n_documents, _) in exact.items() if n_documents >= 60]
    assert frequent and all(rows[term] == exact[term] for term in frequent)


def test_a_budget_holds_when_no_term_is_in_two_documents():
    texts, budget = [" ".join(f"id{n}" for n in range(5000))], 1 << 18
    table = count(texts, encode_labels([0]), budget=budget).table
    assert 0 < (BYTES_PER_TERM + BYTES_PER_CELL) * len(table) <= max_table_bytes(budget)

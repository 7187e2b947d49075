"""N-grams that are found by number equal those that `analyze` spells out as text."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastnb import TextClassifier
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms
from tests.support import assert_close, make_texts

PIECES = [*"ab c  \n.éЖ今天𠀀\0", "s", "aa ", "ab ", "a_word_of_over_sixteen_bytes "]
corpora = st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), min_size=1, max_size=4)
ranges = st.sampled_from([(1, 2), (1, 3), (2, 2), (2, 4), (3, 5), (4, 5), (1, 32)])
KINDS = [{}, {"min_length": 1, "stemmer": "porter"}, {"analyzer": "char"}, {"analyzer": "char_wb"}]


def row_of(analysis, terms, text):
    (documents,) = analysis.batches([text])
    ids, values = analysis.reader(analysis.index(Terms.of(terms))).open(documents).entries(0)
    return {terms[number]: value for number, value in zip(ids, values, strict=True)}


@pytest.mark.parametrize("kind", KINDS, ids=str)
@settings(max_examples=60)
@given(texts=corpora, ngram_range=ranges)
def test_learning_gives_the_sorted_terms_and_their_counts(kind, texts, ngram_range):
    analysis = Analysis(ngram_range=ngram_range, **kind)
    (documents,) = analysis.batches(texts)
    reader = analysis.reader(None).open(documents)
    rows = [reader.entries(row) for row in range(len(texts))]
    terms, places = Terms.from_reader(reader)
    expected = [Counter(analysis.terms(text)) for text in texts]
    assert terms.to_list() == sorted(set().union(*expected))
    assert reader.text_size() >= len(terms.text)
    for (ids, values), counts in zip(rows, expected, strict=True):
        assert dict(zip(terms.take(places[ids]).to_list(), values, strict=True)) == counts


@pytest.mark.parametrize("kind", KINDS, ids=str)
@settings(max_examples=60)
@given(texts=corpora, ngram_range=ranges, step=st.integers(1, 3))
def test_an_index_finds_its_terms_though_their_prefixes_are_pruned(kind, texts, ngram_range, step):
    analysis = Analysis(ngram_range=ngram_range, **kind)
    terms = sorted({term for text in texts for term in analysis.terms(text)})[::step]
    query = " ".join(reversed(texts))
    assert row_of(analysis, terms, query) == Counter(term for term in analysis.terms(query) if term in terms)


@pytest.mark.parametrize(
    "terms",
    [["aa", "aa\tbb", "aa bb"], ["bb", "aa bb", "aa"], ["", " ", "aa", "aa  bb", "aa bb", "aa bb " * 40]],
    ids=["control character", "unsorted", "odd spaces"],
)
def test_terms_that_no_tokenizer_gives_do_not_hide_the_others(terms):
    found = row_of(Analysis(ngram_range=(1, 2)), terms, "aa bb")
    assert found == {term: 1 for term in ("aa", "bb", "aa bb") if term in terms}


@pytest.mark.parametrize("kind", [{"ngram_range": (1, 3)}, {"analyzer": "char_wb", "ngram_range": (2, 5)}])
def test_a_growing_trie_and_long_documents_agree_with_numpy(kind):
    texts, labels = make_texts(40, n_words=3000, length=700)
    model = TextClassifier(**kind, n_jobs=2).fit(texts, labels)
    X = np.zeros((len(texts), len(model.vocabulary_)))
    for row, text in zip(X, texts, strict=True):
        np.add.at(row, [model.vocabulary_[term] for term in model.analyze(text)], 1)
    assert_close(model.feature_count_, (labels == model.classes_[:, None]) @ X)
    joint = X @ model.feature_log_prob_.T + model.class_log_prior_
    np.testing.assert_allclose(model.predict_joint_log_proba(texts), joint, rtol=1e-12)
    assert model.predict(texts).tolist() == joint.argmax(axis=1).tolist()

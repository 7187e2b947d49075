"""Known figures on real corpora. These tests skip unless FASTNB_DATA is set."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import naive_bayes
from sklearn.feature_extraction import text as sklearn_text
from sklearn.model_selection import StratifiedKFold, cross_val_score

from fastnb import CountVectorizer, MultinomialNB, TextClassifier, TextClassifierCV
from fastnb.smoothing import Laplace
from tests.support import assert_same_matrix, assert_same_model


def accuracy(corpus, name, **options):
    return 100 * TextClassifier(**options).fit(*corpus(f"{name}-train")).score(*corpus(f"{name}-test"))


def test_20news_matches_scikit_learn(corpus):
    (train, labels), (test, _) = corpus("20news-train"), corpus("20news-test")
    ours, theirs = CountVectorizer(), sklearn_text.CountVectorizer()
    X, expected_X = ours.fit_transform(train), theirs.fit_transform(train)
    assert ours.vocabulary_ == theirs.vocabulary_
    assert_same_matrix(X, expected_X)
    queries = ours.transform(test)
    assert_same_matrix(queries, theirs.transform(test))

    model, expected = MultinomialNB().fit(X, labels), naive_bayes.MultinomialNB().fit(X, labels)
    assert_same_model(model, expected, queries)
    assert_array_equal(model.predict(queries), expected.predict(queries))


@pytest.mark.parametrize(
    ("name", "alpha", "expected"),
    [("20news", 1, 77.3), ("20news", 0.1, 80.6), ("r8", 1, 95.3), ("banking77", 1, 79.6), ("sms", 1, 98.5)],
)
def test_accuracy(corpus, name, alpha, expected):
    assert accuracy(corpus, name, smoothing=Laplace(alpha)) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(("rule", "expected"), [("mean", 80.4), ("bayes", 80.8)])
def test_rules(corpus, rule, expected):
    assert accuracy(corpus, "20news", smoothing=Laplace(0.01), rule=rule) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("name", "least"), [("r8", 96.5), ("polarity", 78.0), ("sms", 98.2)])
@pytest.mark.parametrize("refine", [False, True])
def test_tuned_accuracy(corpus, name, least, refine):
    model = TextClassifierCV(refine=refine).fit(*corpus(f"{name}-train"))
    assert 100 * model.score(*corpus(f"{name}-test")) >= least


def test_chinese_needs_no_options(corpus):
    assert accuracy(corpus, "thucnews") >= 84


def test_joachims_1997(corpus):
    # The published 89% depends on headers that name the group.
    texts, labels = (np.array(column, dtype=object) for column in corpus("20news-original"))
    held_out = np.arange(len(texts)) % 3 == 2
    model = TextClassifier(drop_top=100, min_count=3).fit(texts[~held_out], labels[~held_out])
    assert 100 * model.score(texts[held_out], labels[held_out]) == pytest.approx(89, abs=0.5)


@pytest.mark.parametrize(("ngram_range", "published"), [((1, 1), 77.9), ((1, 2), 79.0)])
def test_wang_and_manning_2012(corpus, ngram_range, published):
    (train, train_labels), (test, test_labels) = corpus("polarity-train"), corpus("polarity-test")
    model = TextClassifier(weighting="binary", tokenizer=str.split, ngram_range=ngram_range)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    scores = cross_val_score(model, train + test, train_labels + test_labels, cv=folds)
    assert 100 * scores.mean() == pytest.approx(published, abs=0.5)

"""Jobs large enough to start threads, each reduced to a digest of every bit of its results."""

import functools
import hashlib

import numpy as np
from scipy import sparse

from fastnb import CountVectorizer, MultinomialNB, TextClassifier, TextClassifierCV
from tests.support import CLASS_COUNTS, make_counts, make_texts


@functools.cache
def large_matrix():
    """Four million fractional values, whose sums depend on the order of addition."""
    rng = np.random.default_rng(0)
    n_rows, per_row, n_features = 40_000, 100, 5000
    indices = rng.integers(n_features, size=n_rows * per_row, dtype=np.int32)
    indptr = np.arange(n_rows + 1, dtype=np.int32) * per_row
    X = sparse.csr_array((rng.random(len(indices)), indices, indptr), shape=(n_rows, n_features))
    return X, rng.integers(20, size=n_rows)


@functools.cache
def large_corpus():
    """About 7 MB of text, some of it outside ASCII."""
    texts, labels = make_texts(8000, 20, n_words=20_000, length=70)
    texts[::7] = [f"Été 今天天气 {text} किताब" for text in texts[::7]]
    return texts, labels


def digest(*arrays):
    return hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in arrays)).hexdigest()


def classify(model, X, y, weighted):
    model.fit(X, y, sample_weight=np.random.default_rng(1).random(len(y)) if weighted else None)
    return digest(model.class_count_, model.feature_count_, model.predict_log_proba(X), model.predict(X))


def matrix_job(n_jobs, weighted=True):
    return classify(MultinomialNB(n_jobs=n_jobs), *large_matrix(), weighted)


def text_job(n_jobs, weighted=True, **options):
    return classify(TextClassifier(n_jobs=n_jobs, **options), *large_corpus(), weighted)


def default_model_job(n_jobs, n_texts=2500, n_classes=20):
    """Fit the default model with weights, and then update it, make it forget, and merge it."""
    texts, labels = make_texts(n_texts, n_classes, n_words=n_texts, length=30)
    texts[::7] = [f"Été 今天天气 {text} किताब 🙂" for text in texts[::7]]
    weights, cut, queries = np.random.default_rng(1).random(n_texts), n_texts * 9 // 10, texts[::5]
    model = TextClassifierCV(n_jobs=n_jobs).fit(texts[:cut], labels[:cut], sample_weight=weights[:cut])
    scores = [model.predict_log_proba(queries)]
    model.partial_fit(texts[cut:], labels[cut:]).partial_fit(["a new class"], [n_classes])
    scores.append(model.predict_log_proba(queries))
    model.forget(texts[-5:], labels[-5:])
    model = model.merge(TextClassifierCV(n_jobs=n_jobs).fit(texts[cut:], labels[cut:]))
    terms = "\n".join(model.get_feature_names_out()).encode()
    return digest(terms, *scores, model.predict_log_proba(queries), model.predict(queries))


def vectorizer_job(n_jobs):
    texts, _ = large_corpus()
    vectorizer = CountVectorizer(n_jobs=n_jobs)
    matrices = vectorizer.fit_transform(texts), vectorizer.transform(texts)
    terms = "\n".join(vectorizer.get_feature_names_out()).encode()
    return digest(terms, *(array for X in matrices for array in (X.data, X.indices, X.indptr)))


def all_jobs():
    """The large jobs, and small ones for each vector width."""
    digests = [matrix_job(2), text_job(2), vectorizer_job(2)]
    for n_classes in CLASS_COUNTS:
        X, y = make_counts(200, 37, n_classes)
        digests.append(classify(MultinomialNB(), sparse.csr_array(X / 3), y, weighted=True))
        digests.append(classify(TextClassifier(), *make_texts(200, n_classes), weighted=True))
    return digests

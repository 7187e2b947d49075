import pickle
import re
import tracemalloc
import zlib
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastnb
from fastnb import MultiLabelTextClassifier, TextClassifier
from fastnb._models.compact.packing import Packed, front_decode, front_encode
from fastnb._store.model_file import read_model
from fastnb._text.terms import Terms
from fastnb.smoothing import KneserNey, Laplace
from tests.store.test_model_file import rewrite
from tests.support import assert_close, make_counts, run_python


def topical(n_texts, seed):
    """Documents with a long tail of words, a fifth of which tell the class."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, n_texts, p=[0.5, 0.3, 0.2])
    words = (3000 ** rng.random((n_texts, 30))).astype(int)
    words[:, :6] += 5000 * (1 + labels[:, None]) * (rng.random((n_texts, 6)) < 0.6)
    return [" ".join(f"w{word}x" for word in row) for row in words], labels


(TEXTS, LABELS), (NEW, NEW_LABELS) = topical(600, 0), topical(400, 1)
QUERIES = [*NEW, "", "nothing known"]
TAGS = [[label, 3] if "w2x" in text else [label] for text, label in zip(TEXTS, LABELS.tolist(), strict=True)]
KINDS = [
    TextClassifier(),
    TextClassifier(calibrate=True, smoothing=KneserNey(), min_df=2),
    TextClassifier(weighting="tfidf", entropy_power=1, smoothing=Laplace(0.1), calibrate=True),
    TextClassifier(model="bernoulli", calibrate=True),
    TextClassifier(model="complement", calibrate=True),
    TextClassifier(rule="gibbs", random_state=0, class_prior=[0.5, 0.5, 0]),
    TextClassifier(refine=True, ngram_range=(1, 2), smoothing=Laplace()),
    TextClassifier(refine=True, ngram_range=(1, 2)),
    TextClassifier(refine=True, analyzer="mixed", min_df=2),
    TextClassifier(analyzer="char_wb", ngram_range=(2, 5), calibrate=True),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "small.fnb"


def compact(full, path, max_size="1GB"):
    full.save(path, max_size=max_size)
    return fastnb.load(path)


@pytest.mark.parametrize("kind", KINDS, ids=repr)
def test_with_room_for_every_term_it_answers_as_the_full_model(kind, path):
    full = clone(kind).fit(TEXTS, LABELS)
    small = compact(full, path)
    assert (small.vocabulary_, small.get_params()) == (full.vocabulary_, full.get_params())
    assert_allclose(small.predict_proba(QUERIES), full.predict_proba(QUERIES), atol=0.05)
    assert_array_equal(small.predict(QUERIES[-2:]), full.predict(QUERIES[-2:]))
    assert_array_equal(small.known_share(QUERIES), full.known_share(QUERIES))
    own, expected = small.explain(NEW[0]), full.explain(NEW[0])
    assert own.label == expected.label
    assert dict(own.contributions) == pytest.approx(dict(expected.contributions), abs=0.1, rel=0.02)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.calibrate or kind.refine], ids=repr)
def test_with_few_terms_the_probabilities_stay_sensible(kind, path):
    full = clone(kind).fit(TEXTS, LABELS)
    small = compact(full, path, 4800)
    assert len(small.vocabulary_) < len(full.vocabulary_) / 2
    accuracy = small.score(NEW, NEW_LABELS)
    assert accuracy > full.score(NEW, NEW_LABELS) - 0.05
    assert small.predict_proba(NEW).max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


@pytest.mark.parametrize("options", [{"ngram_range": (1, 3)}, {"analyzer": "char", "ngram_range": (1, 6)}])
def test_an_ngram_is_found_though_its_prefix_was_dropped(options, path):
    small = compact(TextClassifier(**options).fit(TEXTS, LABELS), path, 20_000)
    columns, values = small.vocabulary_, np.zeros((50, len(small.vocabulary_)))
    for row, text in zip(values, TEXTS, strict=False):
        for term, count in Counter(term for term in small.analyze(text) if term in columns).items():
            row[columns[term]] = count
    prefixes = {term[:-1] if "analyzer" in options else term.rpartition(" ")[0] for term in columns}
    assert prefixes - {""} - columns.keys()
    scores = small.predict_joint_log_proba(TEXTS[:50])
    assert_close(scores - scores.mean(axis=1, keepdims=True), values @ small.coef_.T + small.intercept_)


@pytest.mark.parametrize("refine", [True, False])
def test_several_labels(refine, path):
    full = MultiLabelTextClassifier(refine=refine).fit(TEXTS, TAGS)
    small = compact(full, path)
    assert_allclose(small.predict_proba(QUERIES), full.predict_proba(QUERIES), atol=0.05)
    assert small.threshold_ == full.threshold_
    small = compact(full, path, 6000)
    assert small.score(NEW, full.predict(NEW)) > 0.85
    assert small.explain(NEW[0], 3).score == pytest.approx(small.predict_joint_log_proba(NEW[:1])[0, 3])
    assert small.set_params(threshold=0).predict(TEXTS[:1]) == [[0, 1, 2, 3]]


def test_the_file_fits_and_the_least_size_is_named(path):
    full = TextClassifier().fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match="is 1,000 bytes, and this model needs at least") as refused:
        full.save(path, max_size="1kB")
    assert not path.exists()
    least = int(re.search(r"at least ([\d,]+)", str(refused.value))[1].replace(",", ""))
    with pytest.raises(ValueError, match="at least"):
        full.save(path, max_size=least - 1)
    for size in (least, least + 300, 5000, 7000):
        full.save(path, max_size=size)
        assert 0.98 * size < path.stat().st_size <= size


@pytest.mark.parametrize("size", ["big", -1, True, "2 MB please", float("nan")])
def test_a_size_that_is_none(size, path):
    with pytest.raises(ValueError, match="`max_size` must be a number of bytes"):
        TextClassifier().fit(TEXTS, LABELS).save(path, max_size=size)


def test_dropped_and_pruned_terms_are_nowhere_in_the_file(path):
    # No other term starts as these do, so they would be written whole.
    texts = [*TEXTS, "pruned4secret", *["dropped4secret"] * 3, *["kept4sure"] * 200]
    full = TextClassifier(min_df=2).fit(texts, [*LABELS, 0, 0, 1, 2, *[1] * 200])
    assert "dropped4secret" in full.vocabulary_
    small = compact(full, path, 4400)
    with np.load(path) as archive:
        inflated = zlib.decompress(archive["model.table.packed.content"].tobytes())
    everything = path.read_bytes() + inflated + pickle.dumps(small) + " ".join(small.vocabulary_).encode()
    assert b"kept4sure" in inflated and b"secret" not in everything
    gone = full.vocabulary_.keys() - small.vocabulary_.keys()
    assert len(gone) > 100 and not [term for term in gone if term.encode() in everything]


@pytest.mark.parametrize(
    "change",
    [
        lambda small, _: small.partial_fit(["more"], [0]),
        lambda small, _: small.forget(TEXTS[:1], LABELS[:1]),
        lambda small, full: small.merge(full),
        lambda small, full: full.merge(small),
        lambda small, _: small.set_params(n_jobs=1, min_df=2),
        lambda small, _: small.set_params(smoothing__alpha=2),
        lambda small, _: setattr(small, "fit_prior", False),
        lambda small, _: small.save("unwritten.fnb", max_size="5kB"),
    ],
)
def test_a_change_is_refused(change, path):
    full = TextClassifier(smoothing=Laplace()).fit(TEXTS, LABELS)
    small = compact(full, path)
    with pytest.raises(ValueError, match="compact model: it is for prediction only"):
        change(small, full)
    assert small.get_params() == full.get_params()
    assert_array_equal(small.predict_proba(NEW), fastnb.load(path).predict_proba(NEW))


def test_settings_may_be_set_to_what_they_are(path):
    small = compact(TextClassifier(smoothing=Laplace(0.1)).fit(TEXTS, LABELS), path)
    expected = small.predict_proba(NEW)
    assert_array_equal(small.set_params(**small.get_params()).predict_proba(NEW), expected)


def test_it_is_still_an_estimator(path):
    full = TextClassifier().fit(TEXTS, LABELS)
    small = compact(full, path, 5000).set_params(n_jobs=1)
    small.save(path)
    for copy in (fastnb.load(path), pickle.loads(pickle.dumps(small))):
        assert_array_equal(copy.predict_proba(NEW), small.predict_proba(NEW))
    assert "coef_" in dir(small) and not hasattr(small, "feature_count_")
    assert all(term.startswith("w5") for term, _ in small.top_features(3)[0])
    assert_array_equal(small.fit(TEXTS, LABELS).feature_count_, full.feature_count_)


@pytest.mark.parametrize(
    ("full", "cause"),
    [
        (TextClassifier(rule="bayes"), "rule='bayes'"),
        (TextClassifier(rule="ml"), "infinite weights.*rule='ml'"),
        (TextClassifier(tokenizer=str.split), "tokenizer="),
        (fastnb.MultinomialNB(), "text.*reads a matrix"),
    ],
)
def test_what_cannot_be_compacted_is_named(full, cause, path):
    full.fit(*((TEXTS, LABELS) if isinstance(full, TextClassifier) else make_counts()))
    with pytest.raises(ValueError, match=cause):
        full.save(path, max_size="1MB")


@pytest.mark.parametrize("labels", [["a", "a"], ["a", "b"]])
def test_a_model_whose_terms_tell_nothing(labels, path):
    full = TextClassifier().fit(["same words"] * 2, labels)
    assert_close(compact(full, path).predict_proba(["same"]), full.predict_proba(["same"]))


@pytest.mark.parametrize("seed", range(5))
def test_terms_and_numbers_come_back_whole(seed):
    rng = np.random.default_rng(seed)
    words = sorted({"".join(rng.choice(list("aaaaaaaabé語"), rng.integers(1, 30))) for _ in range(500)})
    assert front_decode(*front_encode(Terms.of(words))).to_list() == words
    arrays = [rng.integers(high, size=100) for high in (2, 300, 2**32)] + [
        np.zeros(0, int),
        np.ones(10**5, int),
    ]
    packed = Packed.of(arrays)
    packed.check_stored()
    assert [array.tolist() for array in packed.arrays()] == [array.tolist() for array in arrays]


@pytest.mark.parametrize("admits_it", [True, False])
def test_a_stream_that_inflates_too_far_is_refused_unread(admits_it, path):
    TextClassifier().fit(TEXTS, LABELS).save(path, max_size=5000)
    stream = np.frombuffer(zlib.compress(bytes(20_000_000)), np.uint8)

    def swell(header, arrays):
        arrays["model.table.packed.content"] = stream
        if admits_it:
            packed = header["model"]["fields"]["table"]["fields"]["packed"]["fields"]
            packed.update(sizes=[2_500_000] * 8, widths=[1] * 8)

    rewrite(path, swell)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"damaged.*packed"):
        read_model(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_reading_and_predicting_import_only_numpy(path):
    TextClassifier().fit(TEXTS, LABELS).save(path, max_size=5000)
    code = (
        "import sys; from fastnb._store.model_file import read_model;"
        f"read_model({str(path)!r}).model.predict(['w1x'], 'proba', 1);"
        "print(sorted({'sklearn', 'scipy', 'pyarrow', 'pandas'} & set(sys.modules)))"
    )
    assert run_python(code) == "[]"

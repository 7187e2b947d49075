"""Results that must be right with no special arguments: threads, copies, stemmers, letter case and growth."""

import copy
import json
import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import fastnb
from fastnb import MultiLabelTextClassifier, TextClassifier, TextClassifierCV
from fastnb._base.labels import encode_labels
from fastnb._learning import pipeline
from fastnb._learning.held_out import Splitter
from fastnb._learning.multi_label import nbsvm
from fastnb._learning.reservoir import DocumentReservoir
from fastnb._learning.sample import Limits
from fastnb._learning.sources import texts_source
from fastnb._text import stemming
from fastnb._text.documents import document_batches
from fastnb.smoothing import Laplace


def noisy_texts(n_texts, seed=0, n_classes=3, signal=0.12):
    """Documents whose words are mostly shared by all classes, and repeated, so Naive Bayes is too sure."""
    random = np.random.default_rng(seed)
    labels = random.integers(n_classes, size=n_texts)
    shift = (random.random((n_texts, 12)) < signal) * (labels[:, None] + 1) * 300
    words = np.where(
        shift > 0, shift + random.integers(40, size=shift.shape), random.integers(300, size=shift.shape)
    )
    return [" ".join(f"w{word} " * 3 for word in row) for row in words], labels


def overconfidence(model, texts, labels):
    return model.predict_proba(texts).max(axis=1).mean() - model.score(texts, labels)


@pytest.mark.parametrize(
    ("model", "row"),
    [
        (TextClassifier(), ["red sky"]),
        (fastnb.MultinomialNB(), [[1, 2]]),
        (fastnb.MixedNB(), {"kind": ["red"]}),
    ],
)
def test_updates_from_several_threads_all_count(model, row):
    model.partial_fit(row, ["a"], classes=["a", "b"])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: model.partial_fit(row, ["b"]), range(120)))
    finally:
        sys.setswitchinterval(interval)
    assert model.class_count_.tolist() == [1, 120]


@pytest.mark.parametrize("analyzer", ["word", "char_wb"])
def test_a_dotted_capital_i_is_an_i(analyzer):
    analyze = TextClassifier(analyzer=analyzer, ngram_range=(1, 2)).analyze
    for spelling in ("İZMİR yolu", "I\u0307zmir yolu", "İzmir yolu".lower()):
        assert analyze(spelling) == analyze("izmir yolu")
    assert TextClassifier(lowercase=False).analyze("İzmir") == ["İzmir"]


def with_earlier_folding(texts, labels):
    model = TextClassifier().fit(["unused"], ["unused"])
    model._adopt_model(
        replace(model._model, analysis=replace(model._model.analysis, folds_dotted_i=False), addends=()),
        model._card,
    )
    return model.partial_fit(texts, labels)


def test_an_earlier_model_keeps_its_folding_and_merges_where_that_is_exact():
    turkish, english = with_earlier_folding(["İzmir"], ["a"]), with_earlier_folding(["London"], ["a"])
    turkish.set_params(smoothing=Laplace(0.5)).partial_fit(["İzmit"], ["b"])
    assert list(turkish.vocabulary_) == turkish.analyze("İzmir İzmit") == ["i\u0307zmir", "i\u0307zmit"]
    later = TextClassifier().fit(["İzmir"], ["b"])
    assert english.merge(later).predict(["İzmir", "izmir"]).tolist() == ["b", "b"]
    with pytest.raises(ValueError, match="İ is not the same as i"):
        later.merge(turkish)


def test_a_stored_model_stops_only_for_a_stemmer_that_stems_differently(tmp_path, monkeypatch):
    model = TextClassifier(stemmer="dutch").fit(["de kinderen lopen", "twee huizen"], ["a", "b"])
    model.save(tmp_path / "full.fnb")
    model.save(tmp_path / "small.fnb", max_size="1MB")
    pickled = pickle.dumps(model)
    readers = [
        lambda: pickle.loads(pickled),
        *(lambda path=path: fastnb.load(path) for path in tmp_path.glob("*.fnb")),
    ]
    assert [read().predict(["huizen"]).tolist() for read in readers] == [["b"]] * 3
    installed = stemming.snowball_stemmer
    monkeypatch.setattr(stemming, "snowball_stemmer", lambda language: installed("german"))
    for read in readers:
        with pytest.raises(ValueError, match="version of PyStemmer whose dutch stemmer turns") as error:
            read()
        assert "damaged" not in str(error.value)


@pytest.mark.parametrize("batch_size", [1, 10])
def test_calibration_follows_a_model_that_grows_in_small_batches(batch_size, tmp_path):
    (texts, labels), test = noisy_texts(900), noisy_texts(3000, seed=1)
    model = TextClassifier(calibrate=True).fit(texts[:100], labels[:100])
    for start in range(100, len(texts), batch_size):
        model.partial_fit(texts[start : start + batch_size], labels[start : start + batch_size])
        if start % 50 == 0:  # what it has gathered survives a file
            model.save(tmp_path / "m.fnb")
            model = fastnb.load(tmp_path / "m.fnb")
    assert model._model.temperature.n_documents > 500
    assert (
        abs(overconfidence(model, *test))
        < 0.05
        < 0.1
        < overconfidence(TextClassifier().fit(texts, labels), *test)
    )


def test_a_calibration_outlives_a_merge_and_a_new_prior_but_not_other_smoothing():
    texts, labels = noisy_texts(900)
    model = TextClassifier(calibrate=True).fit(texts[:300], labels[:300])
    merged = model.merge(TextClassifier().fit(texts[300:], labels[300:]))
    assert merged._model.temperature == model._model.temperature
    assert model.set_params(fit_prior=False).predict_proba(texts[:1]).shape == (1, 3)
    assert len(model.set_params(smoothing=Laplace(0.01)).predict(texts[:1])) == 1
    with pytest.raises(ValueError, match="calibrated under other settings"):
        model.predict_proba(texts[:1])
    model.partial_fit(texts[300:], labels[300:])
    assert abs(overconfidence(model, *noisy_texts(3000, seed=1))) < 0.06


@pytest.mark.parametrize("refine", [False, True])
def test_copies_do_not_flatter_tuning_or_calibration(refine):
    (texts, labels), test = noisy_texts(600), noisy_texts(3000, seed=1)
    model = TextClassifierCV(refine=refine).fit(texts + [f" {text.upper()}" for text in texts], [*labels] * 2)
    assert abs(model.best_score_ - model.score(*test)) < 0.06
    assert abs(overconfidence(model, *test)) < 0.06


def draw(texts, labels, limits):
    with texts_source(iter(texts), encode_labels(labels), None).fill_reservoir(
        reservoir := DocumentReservoir(0, limits)
    ):
        return reservoir.sample()


def test_copies_are_sampled_and_held_out_together():
    texts = [f"text {number} of {number % 7}" for number in range(400)] * 3
    sample = draw(texts, [0] * 1200, Limits(500, 10**6))
    for part in [sample.texts, sample.restrict(Limits(100, 10**6)).texts] + [
        [sample.texts[row] for row in fold] for fold in Splitter.for_sample(sample).consecutive_folds(50, 200)
    ]:
        assert part and set(np.unique(part, return_counts=True)[1]) == {3}


def test_a_much_repeated_text_does_not_fill_the_sample():
    sample = draw(
        ["thanks"] * 5000 + [f"text {number}" for number in range(50)], [0] * 5050, Limits(100, 10**6)
    )
    assert len(set(sample.texts)) == 51


def test_a_documents_hash_is_the_same_in_every_encoding():
    texts = ["", "plain text", "café au lait", "東京 と 京都", "party 🎉 time", "plain texts", "text plain"]
    (given,), (encoded,) = document_batches(texts), document_batches([f"{text}\n".encode() for text in texts])
    assert given.hashes(1).tolist() == encoded.hashes(1).tolist()
    assert len({*given.hashes(1).tolist(), *given.hashes(2).tolist()}) == 2 * len(texts)


def test_a_label_too_rare_for_the_sample_is_still_given(monkeypatch):
    monkeypatch.setattr(nbsvm, "FIT_MODEL", replace(nbsvm.FIT_MODEL, limits=Limits(100, 10**6)))
    monkeypatch.setattr(pipeline, "_load_stages", pipeline._load_stages.__wrapped__)  # bypasses the cache
    texts, labels = noisy_texts(3000, signal=0.5)
    tags = [[f"class{label}"] for label in labels] + [["rare"]] * 2
    model = MultiLabelTextClassifier().fit([*texts, "zebra quagga stripes", "quagga zebra herd"], tags)
    assert "rare" in model.predict(["zebra quagga"])[0]


def test_a_text_with_no_known_term_gets_no_label(tmp_path):
    model = MultiLabelTextClassifier().fit(["bake bread", "grate cheese"], [["baking"], ["dairy"]])
    model.save(tmp_path / "small.fnb", max_size="1MB")
    for own in (model, fastnb.load(tmp_path / "small.fnb")):
        assert own.predict(["", "unheard of", "bread"]) == [[], [], ["baking"]]


def test_unlabelled_text_is_left_out_where_its_groups_are_not_the_classes():
    texts, topics = noisy_texts(800, n_classes=8, signal=0.6)
    moods = np.arange(800) % 2
    texts = [
        f"{text} mood{mood}x{number % 9}"
        for number, (text, mood) in enumerate(zip(texts, moods, strict=True))
    ]
    with pytest.warns(UserWarning, match="not used"):
        model = TextClassifier().fit(texts[:10], moods[:10], unlabelled=texts[10:])
    assert model.class_count_.tolist() == [5, 5]
    rows = np.concatenate([np.flatnonzero(topics == topic)[:5] for topic in range(8)])
    with warnings.catch_warnings(action="error"):
        model = TextClassifier().fit([texts[row] for row in rows], topics[rows], unlabelled=texts)
    assert model.score(texts, topics) > 0.95


def test_a_classifiers_vocabulary_refuses_changes_and_a_vectorizers_follows_them():
    vocabulary = TextClassifier().fit(["red sky"], ["a"]).vocabulary_
    for change in (lambda: vocabulary.update(sea=2), lambda: vocabulary.pop("red"), vocabulary.clear):
        with pytest.raises(TypeError, match="cannot be changed"):
            change()
    assert json.loads(json.dumps(vocabulary)) == {"red": 0, "sky": 1} and type(copy.copy(vocabulary)) is dict
    vectorizer = pickle.loads(pickle.dumps(fastnb.CountVectorizer().fit(["red sky"])))
    assert vectorizer.transform(["red sea"]).toarray().tolist() == [[1, 0]]
    vectorizer.vocabulary_["sea"] = vectorizer.vocabulary_.pop("sky")
    assert vectorizer.transform(["red sea"]).toarray().tolist() == [[1, 1]]


def test_a_grid_reaches_the_alpha_of_the_default_smoother():
    search = GridSearchCV(TextClassifier(), {"smoothing__alpha": [0.01, 100.0]}, cv=2, scoring="neg_log_loss")
    assert search.fit(*noisy_texts(200)).best_estimator_.smoothing.alpha == 100.0


def test_a_compact_file_holds_no_pruned_word(tmp_path):
    model = TextClassifier(min_df=2).fit(
        ["pay bill mrsecretname", "pay bill", "app crash", "app crash"], list("aabb")
    )
    model.save(tmp_path / "small.fnb", max_size="1MB")
    packed = fastnb.load(tmp_path / "small.fnb")
    assert list(packed.vocabulary_) == ["app", "bill", "crash", "pay"]
    assert b"secretname" not in (tmp_path / "small.fnb").read_bytes()

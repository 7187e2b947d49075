"""Small updates and the predictions after them, against refitting."""

import copy
import pickle
import threading
from dataclasses import fields
from random import Random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastnb
from fastnb import TextClassifier
from fastnb._models.counts.formulas import FORMULAS, EventModel, bernoulli_likelihood
from fastnb._models.text import overlay
from fastnb._models.text.online import _sum_of_copies
from fastnb._scoring import scorers
from fastnb.smoothing import Laplace, WittenBell
from tools.fuzz import online


def corpus(n, seed=0, n_classes=3):
    random = Random(seed)
    words = [[f"w{int(random.paretovariate(0.4))}" for _ in range(random.randrange(40))] for _ in range(n)]
    return list(map(" ".join, words)), [f"c{number % n_classes}" for number in range(n)]


def is_rebuilt(classifier):
    return not hasattr(classifier._model, "overlay") or "statistics" in vars(classifier._model)


def assert_same_answers(classifier, expected, texts):
    for method in ("predict", "predict_joint_log_proba", "predict_proba", "predict_top_k"):
        assert_array_equal(getattr(classifier, method)(texts), getattr(expected, method)(texts))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(12))
def test_random_histories_match_a_twin_that_rebuilds(seed):
    assert online.run(Random(seed), None)


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weighting": "binary", "ngram_range": (1, 2), "smoothing": Laplace(0.01)},
        {"model": "complement", "smoothing": Laplace(0.3)},
        {"analyzer": "char_wb", "ngram_range": (1, 4), "fit_prior": False},
    ],
)
def test_equals_refitting_to_the_last_bit_without_a_rebuild(options, is_sparse, monkeypatch):
    if is_sparse:
        monkeypatch.setattr(scorers, "ALWAYS_DENSE_CELLS", 0)
        monkeypatch.setattr(scorers, "DENSE_CELLS_PER_PAIR", 0)
    texts, labels = corpus(70, n_classes=12)
    weights = [1 + number % 3 for number in range(70)]
    classifier = TextClassifier(**options).fit(texts[:60], labels[:60], weights[:60])
    for old, new in enumerate(range(60, 69)):
        classifier.partial_fit([texts[new]], [labels[new]], sample_weight=[weights[new]])
        classifier.forget([texts[old]], [labels[old]], [weights[old]])
        kept = slice(old + 1, new + 1)
        refitted = TextClassifier(**options).fit(texts[kept], labels[kept], weights[kept])
        assert_same_answers(classifier, refitted, [texts[old], texts[new + 1], "unknown"])
        assert not is_rebuilt(classifier)
    assert classifier.vocabulary_ == refitted.vocabulary_
    assert_array_equal(classifier.feature_count_, refitted.feature_count_)


@pytest.mark.parametrize(
    "options",
    [
        {"weighting": "tfidf"},
        {"model": "bernoulli"},
        {"min_count": 2},
        {"smoothing": WittenBell()},
        {"rule": "bayes"},
        {"entropy_power": 1},
        {"tokenizer": str.split},
        {"max_memory": "1GB"},
    ],
)
def test_other_settings_rebuild(options):
    texts, labels = corpus(21)
    classifier = TextClassifier(**options).fit(texts[:20], labels[:20]).partial_fit(texts[20:], labels[20:])
    assert is_rebuilt(classifier)
    assert_same_answers(classifier, TextClassifier(**options).fit(texts, labels), texts[:2])


def test_fractions_new_classes_and_new_settings_keep_earlier_updates():
    texts, labels = corpus(24)
    labels[21], weights = "new", [1] * 23 + [0.5]
    classifier = TextClassifier().fit(texts[:20], labels[:20])
    for row in range(20, 24):
        classifier.partial_fit([texts[row]], [labels[row]], sample_weight=[weights[row]])
        refitted = TextClassifier().fit(texts[: row + 1], labels[: row + 1], weights[: row + 1])
        assert_same_answers(classifier, refitted, texts[:2])
        pruned = copy.copy(classifier).set_params(min_df=2)
        assert_same_answers(pruned, refitted.set_params(min_df=2), texts[:2])


@pytest.mark.parametrize(
    ("text", "label", "weight"),
    [("zz", "a", 1), ("aa", "b", 1), ("aa aa aa aa", "a", 1), ("dd", "a", 2), ("dd", "a", 1), ("", "a", 1)],
)
def test_forget_refuses_what_was_never_learnt(text, label, weight):
    texts, labels = ["all aa", "all bb", "all aa cc", "all dd"], list("abaa")
    classifier = TextClassifier().fit(texts[:3], labels[:3]).partial_fit(texts[3:], labels[3:])
    with pytest.raises(ValueError, match="Cannot forget"):
        classifier.forget([text], [label], [weight])
    assert_same_answers(classifier, TextClassifier().fit(texts, labels), texts)


def test_pickles_files_and_merges_hold_the_updates(tmp_path):
    texts, labels = corpus(21)
    classifier = TextClassifier().fit(texts[:20], labels[:20]).partial_fit(texts[20:], labels[20:])
    refitted = TextClassifier().fit(texts, labels)
    pickled = pickle.loads(pickle.dumps(classifier._model))
    assert set(vars(pickled)) == {field.name for field in fields(pickled)}  # without overlay or caches
    classifier.save(tmp_path / "model.fnb")
    for restored in (pickle.loads(pickle.dumps(classifier)), fastnb.load(tmp_path / "model.fnb")):
        assert_same_answers(restored, refitted, texts)
    assert_same_answers(classifier.merge(classifier), refitted.merge(refitted), texts)


def test_a_calibration_stays():
    texts, labels = corpus(101)
    classifier = TextClassifier(calibrate=True, random_state=0).fit(texts[:100], labels[:100])
    twin = copy.copy(classifier).partial_fit(iter(texts[100:]), labels[100:])
    assert_same_answers(classifier.partial_fit(texts[100:], labels[100:]), twin, texts[:2])
    assert classifier._model.temperature is not None and not is_rebuilt(classifier)


def test_an_overlay_is_folded_as_it_grows_and_for_much_predicting(monkeypatch):
    monkeypatch.setattr(overlay, "BASE_DOCUMENTS", 4)
    texts, labels = corpus(60)
    classifier = TextClassifier().fit(texts[:3], labels[:3])
    for text, label in zip(texts[3:], labels[3:], strict=True):
        assert classifier.partial_fit([text], [label])._model.overlay.n_changes < 15
    answers = [classifier.predict_proba(texts[:1]).tolist() for _ in range(20)]
    assert is_rebuilt(classifier)
    assert answers == [TextClassifier().fit(texts, labels).predict_proba(texts[:1]).tolist()] * 20


def test_threads_predict_from_some_whole_model_while_one_learns():
    texts, labels = corpus(60)
    query = [" ".join(texts[:5])]
    models = (TextClassifier().fit(texts[:n], labels[:n]) for n in range(10, 61))
    possible = {model.predict_joint_log_proba(query).tobytes() for model in models}
    classifier, answers = TextClassifier().fit(texts[:10], labels[:10]), []

    def predict():
        answers.extend([classifier.predict_joint_log_proba(query).tobytes() for _ in range(100)])

    threads = [threading.Thread(target=predict) for _ in range(2)]
    for thread in threads:
        thread.start()
    for text, label in zip(texts[10:], labels[10:], strict=True):
        classifier.partial_fit([text], [label]).predict([text])
    for thread in threads:
        thread.join()
    assert len(answers) == 200 and set(answers) <= possible


@pytest.mark.parametrize("n", [1, 7, 128, 129, 1000, 8193, 20_001, 130_107, 1_500_003])
def test_the_sum_of_pseudo_counts_rounds_as_numpy_does(n):
    for alpha in (0.01, 0.3, 1 / 3):
        assert _sum_of_copies(alpha, n) == np.full(n, alpha).sum()


def test_a_model_with_no_formula_for_a_few_terms_is_rebuilt(monkeypatch):
    texts, labels = corpus(30)
    monkeypatch.setitem(FORMULAS, "multinomial", EventModel(bernoulli_likelihood))
    classifier = TextClassifier(weighting="binary").fit(texts[1:], labels[1:])
    classifier.partial_fit(texts[:1], labels[:1])
    expected = TextClassifier(model="bernoulli").fit(texts, labels).predict_joint_log_proba(texts[:2])
    assert_array_equal(classifier.predict_joint_log_proba(texts[:2]), expected)


def test_terms_that_share_their_first_bytes_are_found_and_ordered_as_in_a_refit():
    random = Random(0)
    words = ["ab" * 9, "\u00e9" * 9, "z" * 18]
    words = [word[:length] + end for word in words for length in range(2, 19) for end in ("", "a", "\u00ff")]
    texts, labels = [" ".join(random.choices(words, k=size)) for size in range(1, 41)], [0, 1] * 20
    classifier = TextClassifier().fit(texts[:12], labels[:12]).partial_fit(texts[12:], labels[12:])
    queries = [" ".join(words), texts[6]]
    expected = TextClassifier().fit(texts, labels).predict_joint_log_proba(queries)
    assert_array_equal(classifier.predict_joint_log_proba(queries), expected)
    assert not is_rebuilt(classifier)

"""Training within `max_memory`: exact below it, and within a recorded bound above it."""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import fastnb
from fastnb import TextClassifier
from fastnb._models.text.budget import budget_in_bytes, estimate_memory
from fastnb._store.encoding import Encoder

BUDGET = "10MB"
pytestmark = pytest.mark.filterwarnings("ignore:The counts outgrew")


def open_ended(n_documents, seed=0):
    """Zipf-distributed words with a long tail, and one noisy word that tells the class."""
    random = np.random.default_rng(seed)
    labels = random.integers(0, 3, n_documents)
    hints = np.where(random.random(n_documents) < 0.8, labels, random.integers(0, 3, n_documents))
    words = random.zipf(1.1, (n_documents, 30)).tolist()
    texts = [
        " ".join([f"hint{hint}", *(f"w{n}" for n in row)]) for hint, row in zip(hints, words, strict=True)
    ]
    return texts, labels


TEXTS, LABELS = open_ended(10_000)


def assert_same_counts(left, right):
    one, other = Encoder(), Encoder()
    assert one.encode(left._model.statistics, "") == other.encode(right._model.statistics, "")
    np.testing.assert_equal(one.arrays, other.arrays)


def assert_within_bound(model):
    statistics = model._model.statistics
    truth = Counter(word for text in TEXTS for word in text.split())
    kept = dict(zip(statistics.terms.to_list(), statistics.occurrences.tolist(), strict=True))
    shortfalls = [count - kept.get(word, 0) for word, count in truth.items()]
    assert min(shortfalls) == 0 < max(shortfalls) <= model.max_undercount_
    assert model.max_undercount_ <= truth.total() / 10_000  # a budget of 10MB keeps more terms than that
    np.testing.assert_array_equal(model.feature_count_.sum(axis=0), statistics.occurrences)
    np.testing.assert_array_equal(model.class_count_, np.bincount(LABELS))
    statistics.check_stored()


@pytest.fixture(scope="module")
def lossy():
    with pytest.warns(UserWarning, match="rarest terms were dropped") as caught:
        model = TextClassifier(max_memory=BUDGET, n_jobs=2).fit(TEXTS, LABELS)
    assert len(caught) == 1
    return model


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weighting", ["count", "binary", "tfidf"])
@pytest.mark.parametrize("fractional", [False, True])
def test_below_the_budget_counts_are_identical(weighting, fractional):
    texts, labels = TEXTS[:1200] * 4, np.tile(LABELS[:1200], 4)
    weights = np.random.default_rng(0).random(len(texts)) if fractional else None
    model = TextClassifier(weighting=weighting, max_memory=BUDGET).fit(texts, labels, weights)
    assert model.max_undercount_ == 0
    assert_same_counts(model, TextClassifier(weighting=weighting).fit(texts, labels, weights))


@pytest.mark.filterwarnings("error")
def test_terms_that_fit_once_but_not_once_for_each_thread_are_all_kept():
    texts, labels = TEXTS[:1700] * 12, np.tile(LABELS[:1700], 12)
    model = TextClassifier(max_memory=BUDGET, n_jobs=2).fit(texts, labels)
    assert_same_counts(model, TextClassifier().fit(texts, labels))


def test_above_the_budget_the_bound_holds(lossy):
    assert_within_bound(lossy)
    assert estimate_memory(lossy._model.statistics) < budget_in_bytes(BUDGET)


def test_threads_do_not_change_what_is_dropped(lossy):
    assert_same_counts(lossy, TextClassifier(max_memory=BUDGET, n_jobs=1).fit(TEXTS, LABELS))


@pytest.mark.parametrize("step", [250, 5000])
def test_partial_fit_keeps_to_the_budget(step):
    model = TextClassifier(max_memory=BUDGET)
    for start in range(0, len(TEXTS), step):
        model.partial_fit(TEXTS[start : start + step], LABELS[start : start + step])
        assert sum(map(estimate_memory, model._model.addends)) <= budget_in_bytes(BUDGET) / 2
    assert_within_bound(model)


def test_bounds_add_on_merging_and_are_saved(tmp_path):
    left, right = (TextClassifier(max_memory=BUDGET).fit(TEXTS[i::2], LABELS[i::2]) for i in (0, 1))
    left.merge(right).save(tmp_path / "both.fnb")
    both = fastnb.load(tmp_path / "both.fnb")
    assert both.max_undercount_ == left.max_undercount_ + right.max_undercount_
    assert_within_bound(both)


@pytest.mark.parametrize("change", [{"max_undercount": -1}, {"max_undercount": 0}, {"charges": np.zeros(1)}])
def test_a_damaged_record_of_dropping_is_refused(lossy, change):
    with pytest.raises(ValueError, match="invalid"):
        replace(lossy._model.statistics, **change).check_stored()


def test_forgetting_is_refused_after_dropping(lossy):
    with pytest.raises(ValueError, match="dropped terms"):
        lossy.forget(TEXTS[:1], LABELS[:1])


@pytest.mark.parametrize("model", ["multinomial", "bernoulli"])
def test_calibration_works_after_dropping(model):
    texts, labels = open_ended(3000, seed=1)
    fitted = TextClassifier(model=model, max_memory=BUDGET, calibrate=True).fit(TEXTS, LABELS)
    assert fitted.max_undercount_ > 0
    assert fitted._model.temperature is not None
    assert fitted.predict_proba(texts).max(axis=1).mean() == pytest.approx(
        fitted.score(texts, labels), abs=0.07
    )


@pytest.mark.parametrize("size", [0, 9_999_999, "1kB", -1, True, "lots", float("nan")])
def test_a_bad_budget_is_refused_before_reading(size):
    texts = iter(TEXTS)
    with pytest.raises(ValueError, match="max_memory must be"):
        TextClassifier(max_memory=size).fit(texts, LABELS)
    assert next(texts) == TEXTS[0]


def test_the_command_line_warns_and_shows_the_bound(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "fastnb", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    data, path = tmp_path / "data.csv", tmp_path / "model.fnb"
    data.write_text("text,label\n" + "".join(map("{},c{}\n".format, TEXTS, LABELS)))
    assert run("train", data, "-o", path, "--no-refine", "--max-memory", BUDGET).stderr.count("outgrew") == 1
    model = fastnb.load(path)
    assert_within_bound(model)
    assert json.loads(run("info", path, "--json").stdout)["max_undercount"] == model.max_undercount_
    assert "outgrew" in run("train", data, "--update", path, "-o", tmp_path / "more.fnb").stderr
    assert fastnb.load(tmp_path / "more.fnb").max_memory == model.max_memory == BUDGET

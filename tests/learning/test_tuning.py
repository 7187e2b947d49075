"""TextClassifierCV, calibration and the sample that they use."""

import pickle
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

from fastnb import TextClassifier, TextClassifierCV, load
from fastnb._base.labels import encode_labels
from fastnb._base.threads import split_evenly
from fastnb._learning import early_stopping, tuning
from fastnb._learning import sample as sampling
from fastnb._learning.reservoir import DocumentReservoir
from fastnb._models.text.counting import LabelledBatch
from fastnb._scoring.temperature import Temperature
from fastnb._text.documents import document_batches
from fastnb.cli import _terminal


def corpus(seed, n_documents=300):
    """Each word is said four times over, which makes plain Naive Bayes far too sure."""
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=n_documents)
    words = random.integers(30, size=(n_documents, 8)) + 4 * labels[:, None]
    return [" ".join(f"w{word}" for word in row.repeat(4)) for row in words], labels


TEXTS, LABELS = corpus(0)
QUERIES, ANSWERS = corpus(1)


@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro", "neg_log_loss"])
@pytest.mark.parametrize("refine", [False, True])
def test_the_choice_can_be_repeated_and_saved(scoring, refine, tmp_path):
    tuned = TextClassifierCV(scoring=scoring, refine=refine).fit(iter(TEXTS), LABELS)
    results = tuned.cv_results_
    assert tuned.best_score_ == results["mean_test_score"][results["rank_test_score"].argmin()]
    tuned.save(tmp_path / "model.fnb")
    loaded = load(tmp_path / "model.fnb")
    assert type(loaded) is TextClassifier
    for same in (
        loaded,
        pickle.loads(pickle.dumps(tuned)),
        TextClassifier(**tuned.best_params_).fit(TEXTS, LABELS),
    ):
        assert_array_equal(same.predict_proba(QUERIES), tuned.predict_proba(QUERIES))
    assert tuned.classes_.tolist() == [0, 1, 2]
    assert tuned.explain(QUERIES[0]).label == tuned.predict(QUERIES[:1])[0]


def test_the_search_finds_word_order():
    noise = np.random.default_rng(0).integers(50, size=(60, 90))
    phrases = ["up down", "down up"] * 30
    texts = [
        phrase + "".join(f" w{word}" for word in row) for phrase, row in zip(phrases, noise, strict=True)
    ]
    tuned = TextClassifierCV(refine=False).fit(texts, [0, 1] * 30)
    assert tuned.best_params_["ngram_range"] == (1, 2)
    assert tuned.predict(phrases[:2]).tolist() == [0, 1]


def test_racing_stops_losers_early_and_keeps_the_choice(monkeypatch):
    texts, labels = corpus(0, 2000)
    raced = TextClassifierCV(refine=False, calibrate=False).fit(texts, labels)
    monkeypatch.setattr(early_stopping, "CHECKPOINTS", ())
    whole = TextClassifierCV(refine=False, calibrate=False).fit(texts, labels)
    assert (raced.best_params_, raced.best_score_) == (whole.best_params_, whole.best_score_)
    stopped = raced.cv_results_["n_scored"] < 2000
    assert raced.cv_results_["mean_test_score"][stopped].max() < raced.best_score_
    assert set(whole.cv_results_["n_scored"]) == {2000}


@pytest.mark.parametrize("scoring", tuning.SCORINGS)
def test_characters_are_tried_on_fewer_documents_if_they_are_too_many(scoring, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_CHARACTER_NGRAMS", 3000)
    texts = [f"{number}{('ing', 'ung')[number % 2]}" for number in range(400)]
    tuned = TextClassifierCV(refine=False, scoring=scoring).fit(texts, [0, 1] * 200)
    assert tuned.best_params_["analyzer"] == "char"
    assert tuned.predict(["sing", "sung"]).tolist() == [0, 1]
    assert tuned.cv_results_["n_scored"][-1] < 400
    assert tuned.best_score_ == tuned.cv_results_["mean_test_score"].max() <= 1


def test_the_search_reports_its_progress():
    shares = []
    tuning.search_settings(
        sampling.Sample(TEXTS, encode_labels(LABELS), np.ones(300)), "accuracy", {}, 1, shares.append
    )
    assert shares == sorted(shares)
    assert 0 < shares[0] < shares[-1] == 1


def test_a_terminal_shows_the_share_done(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(_terminal, "PROGRESS_DELAY", 0)
    monkeypatch.setenv("TERM", "xterm")
    shown, deadline = "", time.monotonic() + 20
    with _terminal.show_fraction_progress("Tuning") as report:
        report(0.4)
        while "40%" not in shown and time.monotonic() < deadline:
            time.sleep(0.02)
            shown += capsys.readouterr().err
    assert "Tuning" in shown
    assert "40%" in shown


def test_fixed_settings_hold_in_every_candidate():
    fixed = {"weighting": "binary", "model": "complement", "stop_words": ["w1"]}
    tuned = TextClassifierCV(fixed=fixed).fit(TEXTS, LABELS)
    assert all(fixed.items() <= candidate.items() for candidate in tuned.cv_results_["params"])
    with pytest.raises(NotFittedError):
        clone(tuned).predict(QUERIES)


@pytest.mark.parametrize(
    ("arguments", "texts", "labels", "cause"),
    [
        ({"scoring": "auc"}, TEXTS, LABELS, "scoring must be"),
        ({"fixed": {"rule": "bayes"}}, TEXTS, LABELS, "cannot hold rule"),
        ({}, ["one", "class"], [0, 0], "two classes"),
        ({}, ["", ""], [0, 1], "no terms"),
        ({}, ["short", "long " * 500_000], [0, 1], "over 2,400,000 characters"),
        ({}, "ab", [0, 1], "one string"),
        ({}, TEXTS, LABELS[:5], "more documents"),
    ],
)
def test_bad_input_names_its_cause(arguments, texts, labels, cause):
    with pytest.raises(ValueError, match=cause):
        TextClassifierCV(refine=False, **arguments).fit(texts, labels)


def test_calibration_mends_probabilities_and_keeps_labels():
    plain, calibrated = (TextClassifier(calibrate=flag).fit(TEXTS, LABELS) for flag in (False, True))
    probabilities = calibrated.predict_proba(QUERIES)
    assert log_loss(ANSWERS, probabilities) < 0.7 * log_loss(ANSWERS, plain.predict_proba(QUERIES))
    assert_array_equal(probabilities.argmax(axis=1), plain.predict(QUERIES))
    assert_allclose(calibrated.predict_proba([""]), plain.predict_proba([""]))


def test_copies_do_not_make_calibration_overconfident():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in row) for row in random.integers(3000, size=(400, 20))]
    model = TextClassifier(calibrate=True).fit(texts[:300] * 3, list(random.integers(2, size=300)) * 3)
    assert model.predict_proba(texts[300:]).max(axis=1).mean() < 0.65


def test_a_known_temperature_is_recovered():
    random = np.random.default_rng(0)
    true_scores, lengths = random.normal(0, 2, (8000, 3)), random.integers(1, 200, 8000)
    truth = (softmax(true_scores, axis=1).cumsum(axis=1) < random.random((8000, 1))).sum(axis=1)
    found, _ = Temperature.fitted(true_scores * 2 * lengths[:, None] ** 0.7, truth, lengths, np.ones(8000))
    assert (found.scale, found.power) == (pytest.approx(2, rel=0.2), pytest.approx(0.7, abs=0.05))


@pytest.mark.parametrize(
    "limits", [sampling.Limits(40, 10**6), sampling.Limits(300, 900), sampling.Limits(1, 900)]
)
def test_the_sample_is_bounded_and_does_not_depend_on_batches(limits):
    def sample_in_batches_of(size, limits=limits):
        reservoir = DocumentReservoir(3, limits)
        for rows in split_evenly(300, size):
            reservoir.offer(LabelledBatch(*document_batches(TEXTS[rows]), encode_labels(LABELS[rows]), None))
        return reservoir.sample()

    whole = sample_in_batches_of(300)
    assert sample_in_batches_of(7).texts == whole.texts
    assert [LABELS[TEXTS.index(text)] for text in whole.texts] == whole.labels.classes[
        whole.labels.codes
    ].tolist()
    # Past its limits, it has only the first few documents of each class.
    assert np.bincount(whole.labels.codes).min() >= sampling.DOCUMENTS_PER_LABEL
    n_fitting = limits.count_fitting(np.array([len(text) for text in whole.texts]))
    for row, code in enumerate(whole.labels.codes[n_fitting:], n_fitting):
        assert np.sum(whole.labels.codes[:row] == code) < sampling.DOCUMENTS_PER_LABEL

    large = sample_in_batches_of(7, sampling.REFINING_LIMITS)
    assert large.restrict(sampling.TUNING_LIMITS) is large
    assert large.restrict(limits) is large.restrict(limits)
    assert large.restrict(limits).texts == whole.texts
    for cut, drawn in zip(large.restrict(limits).labels, whole.labels, strict=True):
        assert_array_equal(cut, drawn, strict=True)


def test_the_command_line_tunes_from_a_pipe_and_prints_flags_that_repeat_it(tmp_path):
    table = "text,label\n" + "".join(f"{text},{label}\n" for text, label in zip(TEXTS, LABELS, strict=True))

    def train(name, *flags):
        command = [sys.executable, "-m", "fastnb", "train", "-", "-o", tmp_path / name, *flags]
        return subprocess.run(command, input=table, text=True, capture_output=True, check=True).stderr

    flags = train("tuned.fnb", "--no-refine", "--tune").partition("--tune with: ")[2].splitlines()[0]
    train("again.fnb", *flags.split())
    expected = TextClassifierCV(refine=False).fit(TEXTS, LABELS).predict_proba(QUERIES)
    for name in ("tuned.fnb", "again.fnb"):
        assert_array_equal(load(tmp_path / name).predict_proba(QUERIES), expected)


@pytest.mark.parametrize(
    "names", [[1, 2**63 + 1, 2**63 + 2], ["a", "a\0", "b"], np.array(["2020", "2021", "2022"], "M8[ns]")]
)
@pytest.mark.parametrize("refine", [False, True])
def test_the_type_of_the_labels_changes_nothing(names, refine):
    tuned = TextClassifierCV(refine=refine).fit(
        TEXTS, names[LABELS] if hasattr(names, "dtype") else [names[i] for i in LABELS]
    )
    expected = TextClassifierCV(refine=refine).fit(TEXTS, LABELS)
    assert_array_equal(tuned.predict_proba(QUERIES), expected.predict_proba(QUERIES))


@pytest.mark.parametrize("refine", [False, True])
def test_an_iterable_is_read_only_once(refine):
    class ProgressBar:
        texts = iter(TEXTS)

        def __iter__(self):
            yield from self.texts

    tuned, expected = (TextClassifierCV(refine=refine).fit(texts, LABELS) for texts in (ProgressBar(), TEXTS))
    assert_array_equal(tuned.predict_proba(QUERIES), expected.predict_proba(QUERIES))
    assert "explain" in dir(tuned)


def test_a_stream_names_the_document_that_is_not_text():
    with pytest.raises(TypeError, match="Document 1 is"):
        TextClassifierCV().fit(iter(["text", lambda: "text"]), [0, 1])


def test_rounding_does_not_give_away_the_true_class():
    assert TextClassifierCV(refine=False).fit(["aa"] * 40, [0, 1] * 20).best_score_ <= 0.5


def test_a_tokenizer_is_not_tried_again_for_another_min_length():
    tuned = TextClassifierCV(refine=False, fixed={"tokenizer": str.split}).fit(TEXTS, LABELS)
    assert {candidate["min_length"] for candidate in tuned.cv_results_["params"]} == {2}

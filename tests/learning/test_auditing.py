import pickle

import numpy as np
import pytest
from sklearn.base import clone

import fastnb
from fastnb import TextClassifier, TextClassifierCV
from fastnb._learning import auditing, spool


def corpus(n_rows=300, n_changed=0):
    """Three classes, each of which favours its own words. The first labels are changed."""
    random = np.random.default_rng(0)
    codes = random.integers(3, size=n_rows)
    texts = [
        " ".join(
            f"w{word}" for word in [*random.integers(30, size=5) + 20 * code, *random.integers(900, size=4)]
        )
        for code in codes
    ]
    changed = (codes + (np.arange(n_rows) < n_changed)) % 3
    return texts, np.array(list("abc"))[changed], np.array(list("abc"))[codes]


def assert_same(report, other):
    for name in ("suspects", "probability", "suggested", "accuracy"):
        np.testing.assert_array_equal(getattr(report, name), getattr(other, name))


def test_changed_labels_come_first_and_are_put_right():
    texts, labels, truth = corpus(n_changed=30)
    report = fastnb.audit(texts, labels)
    assert sorted(report.suspects) == list(range(300))
    assert np.all(np.diff(report.probability[report.suspects]) >= 0)
    assert np.mean(report.suspects[:30] < 30) >= 0.8
    assert np.mean(report.suggested[:30] == truth[:30]) >= 0.8
    assert report.accuracy == np.mean(report.suggested == labels)
    assert report.conflicts == []


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weighting": "tfidf", "entropy_power": 1},
        {"model": "bernoulli"},
        {"class_prior": [0.2, 0.3, 0.5]},
    ],
)
def test_a_fold_of_one_row_is_scored_as_a_fit_on_the_others_would(settings):
    texts, labels, _ = corpus(10)
    report = fastnb.audit(texts, labels, TextClassifier(**settings))
    for row in range(10):
        model = TextClassifier(**settings).fit(texts[:row] + texts[row + 1 :], np.delete(labels, row))
        expected = model.predict_proba([texts[row]])[0, list(model.classes_).index(labels[row])]
        assert report.probability[row] == pytest.approx(expected)


def test_probabilities_are_calibrated():
    texts, labels, _ = corpus(900, n_changed=300)
    report = fastnb.audit(texts, labels, TextClassifier(ngram_range=(1, 2)))
    is_right = report.suggested == labels
    assert report.probability[is_right].mean() < report.accuracy + 0.1


@pytest.mark.parametrize("classifier", [None, TextClassifierCV()])
def test_copies_do_not_vouch_for_each_other(classifier):
    random = np.random.default_rng(1)
    texts, labels = corpus(200)[0], random.integers(2, size=200)
    copies = texts + [text.upper() + "!" for text in texts] + [f" {text}" for text in texts]
    report = fastnb.audit(copies, np.tile(labels, 3), classifier)
    assert report.accuracy < 0.65


def test_identical_texts_with_different_labels_are_listed():
    texts = [
        "so :)",
        "Nice  day",
        "so :(",
        "",
        "rain",
        "nice day",
        "",
        "rain",
        "NICE DAY",
        "\ud800",
        "\ud800",
    ]
    report = fastnb.audit(texts, [0, 0, 1, 0, 1, 0, 1, 1, 1, 0, 1])
    assert [rows.tolist() for rows in report.conflicts] == [[1, 5, 8], [9, 10]]


@pytest.mark.parametrize(
    "classifier",
    [None, *(TextClassifier(class_prior=[1, 1, 1, 1], refine=refine) for refine in (False, True))],
)
def test_a_lone_label_is_the_first_suspect(classifier):
    texts, labels, _ = corpus(60)
    report = fastnb.audit([*texts, "w1 w2"], [*labels, "typo"], classifier)
    assert (report.suspects[0], report.probability[60], report.suggested[60]) == (60, 0, "a")
    assert report.probability[:60].min() > 0


def test_an_empty_text_gets_the_prior():
    report = fastnb.audit(["aa", "aa bb", "aa cc", "dd", None], [0, 0, 0, 1, 1], TextClassifier())
    assert report.probability[4] == pytest.approx(1 / 4)


@pytest.mark.parametrize(
    ("texts", "expected"), [(["aa", "bb"], [0, 0]), (["aa", "aa"], [0.5, 0.5]), (["aa", ""], [0, 0])]
)
@pytest.mark.parametrize("classifier", [None, TextClassifierCV()])
def test_two_rows(texts, expected, classifier):
    assert fastnb.audit(texts, ["x", "y"], classifier).probability.tolist() == expected


def test_threads_batches_and_containers_change_nothing(monkeypatch):
    texts, labels, _ = corpus(n_changed=30)
    report = fastnb.audit(texts, labels, n_jobs=1)
    monkeypatch.setattr(spool, "PIECE_BYTES", 3000)
    assert_same(report, fastnb.audit(iter(texts), labels.tolist(), n_jobs=3))


def test_a_large_vocabulary_has_fewer_folds(monkeypatch):
    texts, labels, _ = corpus()
    monkeypatch.setattr(auditing, "MANY_TERMS", 0)
    report = fastnb.audit(texts, labels, TextClassifier())
    monkeypatch.undo()
    monkeypatch.setattr(auditing, "FOLDS", auditing.FEWER_FOLDS)
    assert_same(report, fastnb.audit(texts, labels, TextClassifier()))


@pytest.mark.parametrize("kind", [TextClassifier, TextClassifierCV])
def test_the_default_model_finds_changed_labels_and_is_left_unchanged(kind):
    texts, labels, _ = corpus(n_changed=30)
    classifier = kind(refine=True, random_state=np.random.RandomState(0))
    before = pickle.dumps(classifier)
    assert np.mean(fastnb.audit(texts, labels, classifier).suspects[:30] < 30) >= 0.8
    assert pickle.dumps(classifier) == before


@pytest.mark.parametrize(
    "classifier", [TextClassifierCV(), TextClassifier(refine=True, fit_prior=False)], ids=repr
)
def test_the_default_model_scores_a_fold_as_a_fit_on_the_others_would(classifier):
    texts, labels = corpus(5)[0], list("aabbb")
    report = fastnb.audit(texts, labels, classifier)
    for row in range(5):
        model = clone(classifier).fit(texts[:row] + texts[row + 1 :], np.delete(labels, row))
        expected = model.predict_proba([texts[row]])[0, "ab".index(labels[row])]
        assert report.probability[row] == pytest.approx(expected)
    assert_same(report, fastnb.audit(texts, labels, clone(classifier).fit(texts, labels)))


def test_the_correction_of_a_textbook_model_is_ignored():
    texts, labels, _ = corpus(90)
    refined, plain = (TextClassifier(weighting="tfidf", refine=refine) for refine in (True, False))
    assert_same(fastnb.audit(texts, labels, refined), fastnb.audit(texts, labels, plain))


def test_a_search_supplies_its_fixed_or_its_chosen_settings():
    texts, labels, _ = corpus(90)
    search = TextClassifierCV(fixed={"model": "complement", "weighting": "binary"})
    before = fastnb.audit(texts, labels, search)
    assert_same(before, fastnb.audit(texts, labels, search.fit(texts, labels)))
    assert_same(before, fastnb.audit(texts, labels, TextClassifier(**search.best_params_)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "at least two classes"),
        ((["aa", "bb"], [1, 1]), "at least two classes"),
        ((["aa", "bb"], [0, 1, 1]), "2 documents but 3 labels"),
        ((["", " "], [0, 1]), "vocabulary is empty"),
        ((["", " "], [0, 1], TextClassifierCV()), "vocabulary is empty"),
        ((["aa", "bb"], [0, 1], TextClassifier(refine=True, class_prior=[1, 1, 1])), "Number of priors"),
        ((["aa", 7], [0, 1]), "Document 1 is 7"),
        ((["aa", "bb"], [0, 1], "svm"), "`classifier` must be"),
        ((["aa", "bb"], [0, 1], TextClassifier(class_prior=[1, 1, 1])), "Number of priors"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastnb.audit(*arguments)

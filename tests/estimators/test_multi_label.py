import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB

import fastnb
from fastnb import CountVectorizer, MultiLabelTextClassifier, TextClassifier
from fastnb._learning.multi_label import calibration, nbsvm, tuning
from fastnb._learning.sample import Limits
from fastnb._store.model_file import write_model
from tests.support import assert_close

NAMES = np.array(["ant", "bee", "cat", "dog"])


def make_tagged(n_texts=300, seed=0):
    """Documents with noisy words of each of their labels, and a matrix of those. Some have no label."""
    rng = np.random.default_rng(seed)
    matrix = rng.random((n_texts, len(NAMES))) < [0.5, 0.3, 0.2, 0.1]

    def text(row):
        topics = [*np.repeat(NAMES[row], 3), rng.choice(NAMES), *["any"] * 4]
        return " ".join(f"{topic}{rng.integers(12)}" for topic in topics)

    return list(map(text, matrix)), matrix.astype(int)


def as_lists(matrix):
    return [NAMES[row > 0].tolist() for row in matrix]


TEXTS, MATRIX = make_tagged()
LISTS = as_lists(MATRIX)
QUERIES, TRUTH = make_tagged(seed=1)
either_kind = pytest.mark.parametrize("refine", [True, False])


@either_kind
def test_new_documents_get_their_labels_with_honest_probabilities(refine):
    tagger = MultiLabelTextClassifier(refine=refine).fit(*make_tagged(2000))
    f1 = f1_score(TRUTH, tagger.predict(QUERIES), average="micro")
    assert f1 > 0.85
    assert tagger.score(QUERIES, TRUTH) == pytest.approx(f1)
    probabilities = tagger.predict_proba(QUERIES)
    for part in (probabilities < 0.5, probabilities >= 0.5):
        assert probabilities[part].mean() == pytest.approx(TRUTH[part].mean(), abs=0.06)


def test_unrefined_scores_are_naive_bayes_against_the_rest(monkeypatch):
    monkeypatch.setattr("fastnb._models.text.statistics.SPREAD_AT_ONCE", 100)
    settings = {"refine": False, "alpha": 0.3, "weighting": "count", "ngram_range": (1, 1)}
    weights = np.random.default_rng(0).random(len(TEXTS))
    tagger = MultiLabelTextClassifier(**settings).fit(TEXTS, MATRIX, weights)
    vectorizer = CountVectorizer().fit(TEXTS)
    rows, queries, link = vectorizer.transform(TEXTS), vectorizer.transform(QUERIES), tagger._model.sigmoid
    joints = [
        MultinomialNB(alpha=0.3).fit(rows, y, weights).predict_joint_log_proba(queries) for y in MATRIX.T
    ]
    expected = link.slope * np.diff(joints)[..., 0].T + link.shift
    assert_close(tagger.predict_joint_log_proba(QUERIES), expected)
    assert_close(tagger.class_count_, weights @ MATRIX)


@either_kind
def test_all_the_outputs_agree(refine):
    tagger = MultiLabelTextClassifier(refine=refine).fit(TEXTS, LISTS)
    odds, probabilities = tagger.predict_joint_log_proba(QUERIES), tagger.predict_proba(QUERIES)
    assert_close(probabilities, expit(odds))
    assert_close(np.exp(tagger.predict_log_proba(QUERIES)), probabilities)
    assert tagger.predict(QUERIES) == as_lists(probabilities >= tagger.threshold_)
    labels, best = tagger.predict_top_k(QUERIES, 9)
    assert_array_equal(labels, NAMES[np.argsort(-odds, kind="stable")])
    assert_close(best, -np.sort(-probabilities))
    assert tagger.explain(QUERIES[0]).label == labels[0, 0]
    for name, expected in zip(NAMES, odds[0], strict=True):
        why = tagger.explain(QUERIES[0], name)
        assert_allclose([why.score, why.prior + sum(dict(why.contributions).values())], expected, 1e-5)
    assert (tagger.predict([]), tagger.predict_proba([]).shape) == ([], (0, 4))


@pytest.mark.parametrize(
    "y",
    [
        list(map(set, LISTS)),
        [(*own, *own) for own in LISTS],
        pd.Series(LISTS, index=np.arange(len(LISTS))[::-1]),
        MATRIX > 0,
        sparse.csc_array(MATRIX),
        pd.DataFrame(MATRIX, columns=NAMES),
    ],
    ids=lambda y: type(y).__name__,
)
def test_every_form_of_labels_gives_one_model(y):
    tagger, expected = (MultiLabelTextClassifier().fit(TEXTS, own) for own in (y, LISTS))
    assert_array_equal(tagger.predict_proba(QUERIES), expected.predict_proba(QUERIES))
    given = tagger.predict(QUERIES)
    assert (given if isinstance(given, list) else as_lists(given)) == expected.predict(QUERIES)


@either_kind
def test_a_frame_keeps_its_columns_in_order_even_if_constant(refine):
    frame = pd.DataFrame(MATRIX, columns=NAMES).assign(never=0, always=1)[["never", "dog", "ant", "always"]]
    tagger = MultiLabelTextClassifier(refine=refine).fit(TEXTS, frame)
    assert tagger.classes_.tolist() == list(frame)
    assert_array_equal(tagger.class_count_, frame.sum())
    given = tagger.predict(TEXTS)
    assert_array_equal(given[:, [0, 3]], frame[["never", "always"]])
    assert (given == frame.to_numpy()).mean() > 0.9
    assert tagger.score(TEXTS, given) == 1
    with pytest.raises(ValueError, match="y has 3 columns"):
        tagger.score(TEXTS, given[:, :3])


def test_the_best_label_is_kept_only_if_every_document_had_one():
    has_label, strict = MATRIX.any(axis=1), MultiLabelTextClassifier(threshold=1)
    assert not strict.fit(TEXTS, MATRIX).predict(QUERIES).any()
    given = strict.fit(TEXTS, MATRIX, sample_weight=has_label).predict(QUERIES)
    assert_array_equal(given, np.eye(4)[strict.predict_proba(QUERIES).argmax(axis=1)])


def test_a_new_threshold_needs_no_fit():
    tagger = MultiLabelTextClassifier().fit(TEXTS, MATRIX)
    tuned = tagger.predict(QUERIES)
    assert_array_equal(
        tagger.set_params(threshold=0.9).predict(QUERIES), tagger.predict_proba(QUERIES) >= 0.9
    )
    assert_array_equal(tagger.set_params(threshold=None).predict(QUERIES), tuned)


@pytest.mark.parametrize("keeps_best", [False, True])
def test_the_chosen_cut_has_the_best_micro_f1(keeps_best):
    rng = np.random.default_rng(0)
    odds, weights = (2 * TRUTH + rng.normal(size=TRUTH.shape)).round(1), rng.random(len(TRUTH))

    def f1_at(cut):
        given = (odds >= cut) | (np.eye(4, dtype=bool)[odds.argmax(axis=1)] & keeps_best)
        return 2 * (weights @ (given * TRUTH)).sum() / (weights @ (given + TRUTH)).sum()

    cut, score = calibration.find_best_cut(odds, TRUTH > 0, weights, keeps_best)
    assert_allclose([score, f1_at(cut)], max(map(f1_at, np.unique(odds))))


def test_weights_settle_a_disagreement():
    texts, labels = ["same words", "same words"], [["a"], ["b"]]
    for weights, expected in ([9, 1], "a"), ([1, 9], "b"):
        assert MultiLabelTextClassifier().fit(texts, labels, weights).predict(texts[:1]) == [[expected]]


@either_kind
def test_threads_and_generators_change_nothing(refine):
    texts, matrix = make_tagged(3000)
    weights = np.random.default_rng(0).random(len(texts))
    one = MultiLabelTextClassifier(refine=refine, n_jobs=1).fit(texts, matrix, weights)
    many = MultiLabelTextClassifier(refine=refine, n_jobs=3).fit(iter(texts), matrix, weights)
    assert one.threshold_ == many.threshold_
    assert_array_equal(one.predict_proba(texts), many.predict_proba(texts))


@pytest.mark.parametrize("weighting", ["tfidf", "binary"])
def test_a_corpus_beyond_the_limits_is_counted_whole(weighting, monkeypatch):
    monkeypatch.setattr(nbsvm, "FIT_MODEL", replace(nbsvm.FIT_MODEL, limits=Limits(200, 10**6)))
    monkeypatch.setattr(tuning, "MAX_TRIED_MARGINS", 1)
    monkeypatch.setattr(tuning, "TUNING_LIMITS", Limits(100, 10**6))
    monkeypatch.setattr(tuning, "FIT_SVM", replace(tuning.FIT_SVM, limits=Limits(200, 10**6)))
    monkeypatch.setattr(tuning, "TUNE", replace(tuning.TUNE, limits=Limits(100, 10**6)))
    tagger = MultiLabelTextClassifier(weighting=weighting, max_memory="100MB").fit(TEXTS, LISTS)
    assert_array_equal(tagger.class_count_, MATRIX.sum(axis=0))
    assert tagger.score(QUERIES, as_lists(TRUTH)) > 0.8


@either_kind
@pytest.mark.parametrize("y", [LISTS, pd.DataFrame(MATRIX, columns=NAMES[::-1])], ids=["lists", "frame"])
def test_files_and_pickles_keep_everything(refine, y, tmp_path):
    tagger = MultiLabelTextClassifier(refine=refine).fit(TEXTS, y).set_params(threshold=0.7)
    tagger.save(tmp_path / "tagger.fnb")
    for copy in fastnb.load(tmp_path / "tagger.fnb"), pickle.loads(pickle.dumps(tagger)):
        assert copy.get_params() == tagger.get_params()
        assert_array_equal(copy.classes_, tagger.classes_)
        assert_array_equal(copy.predict_proba(QUERIES), tagger.predict_proba(QUERIES))
        assert copy.score(TEXTS, y) == tagger.score(TEXTS, y)


@pytest.mark.parametrize(
    "change",
    [{"always_labels": 2}, {"tuned_threshold": 2.0}, {"columns": np.zeros(4, np.int32)}, {"sigmoid": None}],
    ids=lambda change: next(iter(change)),
)
def test_an_inconsistent_file_is_refused(change, tmp_path):
    saved = MultiLabelTextClassifier().fit(TEXTS, LISTS)._to_saved_model()
    write_model(saved._replace(model=replace(saved.model, **change)), tmp_path / "bad.fnb")
    with pytest.raises(ValueError, match="damaged"):
        fastnb.load(tmp_path / "bad.fnb")


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, ["a", "b"], "item 0 is 'a'"),
        ({}, [["a"], None], r"For no label, give \[\]"),
        ({}, [[], []], "No document has a label"),
        ({}, [], "y is empty"),
        ({}, [[0, 1, 1], [1, 0, 0]], "looks like a matrix"),
        ({}, [["a"]], "more documents than"),
        ({}, np.array([[0, 2], [1, 0]]), "holds 2"),
        ({"threshold": 1.5}, [["a"], ["b"]], "threshold"),
        ({"alpha": 1}, [["a"], ["b"]], "refine=False"),
        ({"min_df": 5}, [["a"], ["b"]], "vocabulary is empty"),
    ],
)
def test_a_bad_fit_names_its_cause_and_changes_nothing(settings, y, message):
    tagger = MultiLabelTextClassifier().fit(["red", "blue"], [["x"], ["y"]])
    with pytest.raises(ValueError, match=message):
        tagger.set_params(**settings).fit(["one", "two"], y)
    assert tagger.set_params(threshold=None).predict(["blue"]) == [["y"]]


def test_a_merge_of_svms_is_refused():
    tagger = MultiLabelTextClassifier().fit(TEXTS, LISTS)
    with pytest.raises(ValueError, match="do not merge"):
        tagger.merge(tagger)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ("mixed", (1, 1), 1)),
        ({"ngram_range": (1, 1)}, ("word", (1, 1), 2)),
        ({"analyzer": "word"}, ("word", (1, 2), 2)),
        ({"analyzer": "char_wb"}, ("char_wb", (2, 5), 2)),
    ],
)
def test_best_params_name_the_terms_and_make_the_same_model(settings, expected):
    tagger = MultiLabelTextClassifier(**settings).fit(TEXTS, LISTS)
    chosen = tagger.best_params_
    assert (chosen["analyzer"], chosen["ngram_range"], chosen["min_length"]) == expected
    again = MultiLabelTextClassifier(**chosen).fit(TEXTS, LISTS)
    assert_array_equal(again.predict_proba(QUERIES), tagger.predict_proba(QUERIES))


def test_a_lone_label_is_learnt_against_the_documents_without_it():
    tagger = MultiLabelTextClassifier().fit(TEXTS, MATRIX[:, :1])
    assert tagger.score(QUERIES, TRUTH[:, :1]) > 0.85


def test_scikit_learn_can_cross_validate_it():
    scores = cross_val_score(clone(MultiLabelTextClassifier()), TEXTS, MATRIX, cv=2, scoring="f1_micro")
    assert scores.min() > 0.75
    assert cross_val_score(MultiLabelTextClassifier(), TEXTS, LISTS, cv=KFold(2)).min() > 0.75


def test_top_features_are_the_terms_that_explain_most():
    tagger = MultiLabelTextClassifier(weighting="binary", ngram_range=(1, 1)).fit(TEXTS, LISTS)
    terms = " ".join(TEXTS)
    for label, [(term, odds)] in tagger.top_features(1).items():
        contributions = dict(tagger.explain(terms, label).contributions)
        assert odds == pytest.approx(contributions[term]) == max(contributions.values())
    assert all(odds < 0 for [(_, odds)] in tagger.top_features(1, against=True).values())
    with pytest.raises(ValueError, match="n must"):
        tagger.top_features(-1)


@pytest.mark.parametrize("n_labels", [1, 4])
def test_a_top_feature_has_the_log_odds_of_a_document_of_that_term_alone(n_labels):
    tagger = MultiLabelTextClassifier(ngram_range=(1, 1)).fit(TEXTS, MATRIX[:, :n_labels])
    for against in (False, True):
        for label, [(term, odds)] in tagger.top_features(1, against=against).items():
            assert dict(tagger.explain(term, label).contributions) == {term: pytest.approx(odds, 1e-5)}


def test_the_classifier_of_one_label_points_here():
    with pytest.raises(ValueError, match="use MultiLabelTextClassifier"):
        TextClassifier().fit(TEXTS, LISTS)

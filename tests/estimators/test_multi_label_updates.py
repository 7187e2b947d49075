import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastnb
from fastnb import MultiLabelTextClassifier
from fastnb._store.model_file import write_model
from tests.estimators.test_multi_label import (
    LISTS,
    MATRIX,
    NAMES,
    QUERIES,
    TEXTS,
    TRUTH,
    as_lists,
    either_kind,
    make_tagged,
)


@either_kind
@pytest.mark.parametrize(("first", "size"), [(750, 50), (5, 50), (5, 1500)])
def test_batches_come_close_to_one_fit_and_stay_calibrated(refine, first, size):
    texts, matrix = make_tagged(1500)
    whole, tagger = (MultiLabelTextClassifier(refine=refine, ngram_range=(1, 1)) for _ in range(2))
    whole.fit(texts, matrix)
    tagger.partial_fit(texts[:first], matrix[:first])
    for start in range(first, len(texts), size):
        tagger.partial_fit(texts[start : start + size], matrix[start : start + size])
    assert_array_equal(tagger.class_count_, whole.class_count_)
    assert tagger.score(QUERIES, TRUTH) > whole.score(QUERIES, TRUTH) - 0.03
    probabilities = tagger.predict_proba(QUERIES)
    for part in (probabilities < 0.5, probabilities >= 0.5):
        assert probabilities[part].mean() == pytest.approx(TRUTH[part].mean(), abs=0.06)


def test_plain_counts_add_exactly():
    settings = {"refine": False, "alpha": 0.3, "ngram_range": (1, 1)}
    whole = MultiLabelTextClassifier(**settings).fit(TEXTS, LISTS)._model
    tagger = MultiLabelTextClassifier(**settings).fit(TEXTS[:3], LISTS[:3]).partial_fit(TEXTS[3:], LISTS[3:])
    updated = replace(tagger._model, sigmoid=whole.sigmoid)
    assert_allclose(updated.predict(QUERIES, "joint", 1), whole.predict(QUERIES, "joint", 1), atol=1e-4)


@either_kind
def test_a_batch_of_a_new_label_leaves_the_others_as_they_were(refine):
    tagger = MultiLabelTextClassifier(refine=refine).fit(TEXTS, LISTS)
    score, threshold = tagger.score(QUERIES, as_lists(TRUTH)), tagger.threshold_
    tagger.partial_fit([f"moo{n % 5} milk{n % 7} any{n % 12}" for n in range(100)], [["cow"]] * 100)
    assert tagger.classes_.tolist() == ["ant", "bee", "cat", "cow", "dog"]
    assert tagger.predict(["moo1 milk3"]) == [["cow"]]
    assert tagger.threshold_ == threshold
    assert tagger.score(QUERIES, as_lists(TRUTH)) > score - (0.03 if refine else 0.06)


@either_kind
def test_new_columns_follow_the_old_ones(refine):
    frame = pd.DataFrame(MATRIX, columns=NAMES)
    tagger = MultiLabelTextClassifier(refine=refine).fit(TEXTS, frame[["dog", "bee"]])
    tagger.partial_fit(TEXTS, frame[["bee", "cat", "dog", "ant"]])
    tagger.partial_fit(["moo"], [["cow"]], classes=["ape"])
    assert tagger.classes_.tolist() == ["dog", "bee", "cat", "ant", "ape", "cow"]
    tagger.partial_fit(["woof"], np.eye(6, dtype=int)[:1])
    assert_array_equal(
        tagger.class_count_, [2 * frame.dog.sum() + 1, *MATRIX.sum(0)[[1, 2, 0]] * [2, 1, 1], 0, 1]
    )
    with pytest.raises(ValueError, match="y has 2 columns"):
        tagger.partial_fit(TEXTS, MATRIX[:, :2])


def test_a_wider_matrix_adds_numbered_labels():
    tagger = MultiLabelTextClassifier().fit(TEXTS, MATRIX[:, :3]).partial_fit(TEXTS, MATRIX)
    assert tagger.classes_.tolist() == [0, 1, 2, 3]
    assert tagger.predict(QUERIES).shape == TRUTH.shape


@either_kind
def test_a_document_with_no_label_lets_the_model_give_none(refine):
    tagger = MultiLabelTextClassifier(refine=refine, threshold=1).fit(["red", "blue"], [["x"], ["y"]])
    assert tagger.partial_fit([], []).predict(["red"]) == [["x"]]
    assert tagger.partial_fit(["green"], [[]]).predict(["red"]) == [[]]


@either_kind
def test_a_saved_model_goes_on_as_the_original_does(refine, tmp_path):
    tagger = MultiLabelTextClassifier(refine=refine).fit(TEXTS[:80], LISTS[:80])
    tagger.partial_fit(TEXTS[80:110], LISTS[80:110]).save(tmp_path / "tagger.fnb")
    threshold, copies = (
        tagger.threshold_,
        [fastnb.load(tmp_path / "tagger.fnb"), pickle.loads(pickle.dumps(tagger))],
    )
    for own in (tagger, *copies):
        own.partial_fit(TEXTS[110:140], LISTS[110:140])
        assert_allclose(own.predict_proba(QUERIES), tagger.predict_proba(QUERIES))
        assert own.threshold_ != threshold


def test_a_file_with_damaged_recent_scores_is_refused(tmp_path):
    tagger = MultiLabelTextClassifier().fit(TEXTS[:80], LISTS[:80]).partial_fit(TEXTS[80:110], LISTS[80:110])
    saved = tagger._to_saved_model()
    state = replace(saved.model.recalibration, truth=np.array([10**6], np.int32))
    write_model(saved._replace(model=replace(saved.model, recalibration=state)), tmp_path / "bad.fnb")
    with pytest.raises(ValueError, match="damaged"):
        fastnb.load(tmp_path / "bad.fnb")


@pytest.mark.parametrize(
    ("fitted", "changed", "y", "message"),
    [
        ({}, {"lowercase": False}, [["x"]], "another `lowercase`"),
        ({}, {"refine": False}, [["x"]], "another `refine`"),
        ({"weighting": "binary"}, {}, [["x"]], "cannot add documents"),
        ({}, {}, [["x"], ["y"]], "documents"),
        ({}, {}, [[1]], "label"),
    ],
)
def test_a_bad_update_names_its_cause_and_changes_nothing(fitted, changed, y, message):
    tagger = MultiLabelTextClassifier(**fitted).fit(["red", "blue"], [["x"], ["y"]])
    before = tagger.predict_proba(["red"])
    with pytest.raises(ValueError, match=message):
        tagger.set_params(**changed).partial_fit(["red"], y)
    assert_array_equal(tagger.predict_proba(["red"]), before)

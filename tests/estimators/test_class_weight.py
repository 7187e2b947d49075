"""`class_weight` weights the rows of plain Naive Bayes and of tables, and the prior of the default model."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import recall_score
from sklearn.utils.class_weight import compute_sample_weight

import fastnb
from fastnb import MixedNB, MixedNBCV, TextClassifier, TextClassifierCV

RNG = np.random.default_rng(0)
IS_RARE = RNG.random(1200) < 0.1
LABELS = np.where(IS_RARE, "rare", "usual")
TEXTS = [" ".join(f"w{n}x" for n in RNG.integers(40, size=4) + 4 * is_rare) for is_rare in IS_RARE]
ROWS = RNG.normal(size=(1200, 2)) + IS_RARE[:, None]
WEIGHTED = [(TextClassifier(), TEXTS), (MixedNB(), ROWS)]


@pytest.mark.parametrize("weight", ["balanced", {"rare": 4}])
@pytest.mark.parametrize(
    ("model", "X"), [*WEIGHTED, (TextClassifierCV(refine=False), TEXTS), (MixedNBCV(), ROWS)]
)
def test_it_is_the_sample_weight_of_scikit_learn(model, X, weight, tmp_path):
    each = compute_sample_weight(weight, LABELS)
    expected = clone(model).fit(X, LABELS, each).partial_fit(X[:50], LABELS[:50], sample_weight=2 * each[:50])
    clone(model).set_params(class_weight=weight).fit(X, LABELS).save(tmp_path / "m.fnb")
    loaded = fastnb.load(tmp_path / "m.fnb").partial_fit(X[:50], LABELS[:50], sample_weight=2)
    np.testing.assert_allclose(loaded.predict_proba(X), expected.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(("model", "X"), WEIGHTED)
def test_batches_and_merges_add_up_to_one_fit(model, X):
    def build(weight):
        return clone(model).set_params(class_weight=weight)

    weight, halves = {"rare": 4}, [(X[:500], LABELS[:500]), (X[500:], LABELS[500:])]
    expected = build(weight).fit(X, LABELS).predict_proba(X)
    in_batches = build(weight).partial_fit(*halves[0]).partial_fit(*halves[1])
    for other in (in_batches, build(weight).fit(*halves[0]).merge(build(weight).fit(*halves[1]))):
        np.testing.assert_allclose(other.predict_proba(X), expected, atol=1e-8)
    with pytest.raises(ValueError, match="unlike class weights"):
        build("balanced").fit(*halves[0]).merge(build("balanced").fit(*halves[1]))
    with pytest.raises(ValueError, match="first batch"):
        build("balanced").partial_fit(*halves[0])
    with pytest.raises((ValueError, NotFittedError), match="changed since the fit"):
        in_batches.set_params(class_weight=None).partial_fit(*halves[0])


def test_forgetting_takes_out_what_was_weighted_in():
    model = TextClassifier(class_weight="balanced").fit(TEXTS, LABELS).relabel({"rare": "odd"})
    expected, more = model.predict_proba(TEXTS), (["w1x new", "w2x", "third"], ["odd", "usual", "late"])
    np.testing.assert_allclose(model.partial_fit(*more).forget(*more).predict_proba(TEXTS), expected)


def test_a_table_forgets_rows_under_their_class_weights():
    table = {"price": [f"{value:.2f}" for value in ROWS[:, 0]], "note": TEXTS}
    first, rest = ({name: cells[part] for name, cells in table.items()} for part in np.s_[:900, 900:])
    model = MixedNB(class_weight={"rare": 4})
    expected = clone(model).fit(first, LABELS[:900]).predict_proba(table)
    np.testing.assert_allclose(
        model.fit(table, LABELS).forget(rest, LABELS[900:]).predict_proba(table), expected, atol=1e-6
    )


def test_the_default_model_multiplies_its_prior(tmp_path):
    unweighted = TextClassifierCV().fit(TEXTS[:800], LABELS[:800])
    balanced = TextClassifierCV(class_weight="balanced").fit(TEXTS[:800], LABELS[:800])
    before, after = (
        recall_score(IS_RARE[800:], m.predict(TEXTS[800:]) == "rare") for m in (unweighted, balanced)
    )
    assert after > before + 0.1
    balanced.partial_fit(TEXTS[800:], LABELS[800:]).save(tmp_path / "m.fnb")
    model = fastnb.load(tmp_path / "m.fnb")
    odds = model.decision_function(TEXTS)
    np.testing.assert_allclose(odds, balanced.decision_function(TEXTS))
    model.set_params(class_weight={"rare": 3 * (~IS_RARE).sum() / IS_RARE.sum()})
    np.testing.assert_allclose(model.decision_function(TEXTS), odds - np.log(3), atol=1e-5)
    expected = model.predict_proba(TEXTS)
    np.testing.assert_allclose(model.relabel({"rare": "odd"}).predict_proba(TEXTS), expected, atol=1e-6)
    model.save(tmp_path / "small.fnb", max_size="1MB")
    np.testing.assert_allclose(fastnb.load(tmp_path / "small.fnb").predict_proba(TEXTS), expected, atol=0.05)


@pytest.mark.parametrize(("model", "X"), [*WEIGHTED, (TextClassifierCV(), TEXTS)])
@pytest.mark.parametrize("weight", ["auto", [1, 2], {"rare": -1}, {"rare": np.nan}, {"Rare": 2}])
def test_a_bad_class_weight_is_refused(model, X, weight):
    with pytest.raises(ValueError, match="class_weight"):
        clone(model).set_params(class_weight=weight).fit(X, LABELS)


@pytest.mark.parametrize(("model", "X"), [(TextClassifier(), TEXTS), (MixedNB(), {"text": TEXTS})])
def test_files_do_not_update_weighted_counts_without_weights(model, X, tmp_path):
    clone(model).set_params(class_weight="balanced").fit(X, LABELS).save(tmp_path / "m.fnb")
    (tmp_path / "more.csv").write_text("text,label\nw1x,rare\nw2x,usual\n")
    with pytest.raises(ValueError, match="weighted by class"):
        fastnb.train_files(tmp_path / "more.csv", update=tmp_path / "m.fnb")

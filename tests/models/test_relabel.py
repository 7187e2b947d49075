"""Renaming classes changes no probability, and joining them equals or nears training on the joined labels."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastnb
from fastnb._base.class_mapping import ClassMapping
from fastnb._jobs.relabel import relabel_saved
from fastnb._store.model_file import read_model, write_model
from fastnb.cli._app import run

RANDOM = np.random.default_rng(0)
CODES = RANDOM.permutation(np.arange(240) % 4)
Y = np.array(list("abcd"))[CODES]
TEXTS = [
    " ".join([*(f"w{n}" for n in RANDOM.integers(6 * code, 6 * code + 14, 6)), f"only{row}"])
    for row, code in enumerate(CODES)
]
COUNTS = RANDOM.poisson(1 + 2 * np.eye(4, 5)[CODES])
FRAME = pd.DataFrame(
    {
        "size": RANDOM.normal(CODES),
        "colour": [f"c{n}" for n in COUNTS[:, 0]],
        "partial": np.where(CODES % 2, RANDOM.normal(CODES), np.nan),
        "note": TEXTS,
    }
)
SETS = [[own, "a"] if row % 5 == 0 and own == "c" else [own] for row, own in enumerate(Y.tolist())]
PRIOR, DEFAULT = [0.1, 0.2, 0.3, 0.4], {"analyzer": "mixed", "refine": True, "calibrate": True}
ROTATION, JOIN = {"a": "zebra", "b": "d", "d": "b"}, {"a": "c", "b": "e"}
RELEASED = sorted(p for p in (Path(__file__).parents[1] / "fixtures").glob("*.fnb") if "gibbs" not in p.name)
ADDITIVE = {
    "text": (fastnb.TextClassifier, {}, TEXTS),
    "complement": (fastnb.TextClassifier, {"model": "complement", "weighting": "tfidf"}, TEXTS),
    "multinomial": (fastnb.MultinomialNB, {}, COUNTS),
    "bernoulli": (fastnb.BernoulliNB, {}, COUNTS),
    "categorical": (fastnb.CategoricalNB, {}, COUNTS),
    "gaussian": (fastnb.GaussianNB, {}, COUNTS),
    "table": (fastnb.MixedNB, {"columns": {"note": "text"}}, FRAME),
}
KINDS = ADDITIVE | {
    "prior": (fastnb.TextClassifier, {"class_prior": PRIOR, "calibrate": True}, TEXTS),
    "priors": (fastnb.GaussianNB, {"priors": PRIOR}, COUNTS),
    "default": (fastnb.TextClassifier, DEFAULT | {"class_prior": PRIOR}, TEXTS),
    "weighted": (fastnb.TextClassifier, DEFAULT | {"class_weight": {"b": 3}}, TEXTS),
    "refined": (fastnb.TextClassifier, {"refine": True, "weighting": "tfidf"}, TEXTS),
    "tags": (fastnb.MultiLabelTextClassifier, {}, TEXTS),
    "plain tags": (fastnb.MultiLabelTextClassifier, {"refine": False}, TEXTS),
    "refined tags": (fastnb.MultiLabelTextClassifier, {"weighting": "binary"}, TEXTS),
}


def rename(labels, names):
    return [rename(own, names) if isinstance(own, list) else names.get(own, own) for own in labels]


def fit(kind, names=None):
    estimator, arguments, X = KINDS[kind]
    y = rename(SETS if "tags" in kind else Y.tolist(), names or {})
    return estimator(**arguments).fit(X, y), X, y


def relabel(model, names, folder):
    write_model(relabel_saved(model._to_saved_model(), names), folder / "new.fnb")
    return fastnb.load(folder / "new.fnb")


def assert_renamed(old, new, X):
    places = np.searchsorted(new.classes_, rename(old.classes_.tolist(), ROTATION))
    np.testing.assert_allclose(new.predict_proba(X)[:, places], old.predict_proba(X), atol=2e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_renaming_keeps_probabilities_and_learning(kind, tmp_path):
    old, X, y = fit(kind)
    can_learn = "refined" not in kind
    for row in range(3 * can_learn):
        old.partial_fit(X[row : row + 1], y[row : row + 1])
    new = relabel(old, ROTATION, tmp_path)
    assert new.classes_.tolist() == ["b", "c", "d", "zebra"]
    assert_renamed(old, pickle.loads(pickle.dumps(new)), X)
    if can_learn:
        assert_renamed(old.partial_fit(X[:20], y[:20]), new.partial_fit(X[:20], rename(y[:20], ROTATION)), X)
    if kind in ("text", "default"):
        assert_renamed(old.forget(X[:2], y[:2]), new.forget(X[:2], rename(y[:2], ROTATION)), X)


@pytest.mark.parametrize("kind", ["text", "default", "tags", "plain tags"])
def test_compact_models_are_renamed_but_not_joined(kind, tmp_path):
    fit(kind)[0].save(tmp_path / "full.fnb")
    assert run(["compact", str(tmp_path / "full.fnb"), "-o", str(tmp_path / "small.fnb")]) == 0
    old = fastnb.load(tmp_path / "small.fnb")
    assert_renamed(old, relabel(old, ROTATION, tmp_path), [*TEXTS, ""])
    with pytest.raises(ValueError, match="Cannot join classes of a compact model"):
        relabel(old, JOIN, tmp_path)


@pytest.mark.parametrize("names", [JOIN, {"a": "b", "d": "b"}])
@pytest.mark.parametrize("kind", ADDITIVE)
def test_a_join_of_statistics_equals_training(kind, names, tmp_path):
    old, X, _ = fit(kind)
    joined, trained = relabel(old, names, tmp_path), fit(kind, names)[0]
    np.testing.assert_allclose(joined.predict_proba(X), trained.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - ADDITIVE.keys()))
def test_a_join_of_fitted_weights_nears_the_summed_probabilities(kind, tmp_path):
    old, X, y = fit(kind)
    joined = relabel(old, JOIN, tmp_path)
    summed = old.predict_proba(X) @ np.eye(3)[[0, 2, 0, 1]]
    assert np.mean(joined.predict_proba(X).argmax(axis=1) == summed.argmax(axis=1)) > 0.85
    if "refined" not in kind:
        assert joined.partial_fit(X[:50], rename(y[:50], JOIN)).classes_.tolist() == ["c", "d", "e"]


@pytest.mark.parametrize("kind", ["tags", "plain tags"])
def test_a_document_with_two_joined_labels_counts_about_once(kind, tmp_path):
    old = fit(kind)[0]
    assert old.class_count_[[0, 2]].sum() > 128
    assert relabel(old, JOIN, tmp_path).class_count_[0] == pytest.approx(120, abs=3)


def test_a_label_matrix_keeps_its_order_of_columns(tmp_path):
    old = fastnb.MultiLabelTextClassifier().fit(TEXTS, np.eye(4, dtype=int)[CODES])
    new = relabel(old, {0: "z", 1: "y", 2: "x", 3: "w"}, tmp_path)
    np.testing.assert_array_equal(new.predict(TEXTS), old.predict(TEXTS))


def test_fixed_priors_add_in_the_arguments(tmp_path):
    assert relabel(fit("prior")[0], JOIN, tmp_path).class_prior == pytest.approx([0.4, 0.4, 0.2])


def test_class_weights_follow_their_classes():
    rotation, join = (ClassMapping.from_names(np.unique(Y), names) for names in (ROTATION, JOIN))
    assert rotation.rename_class_weights({"b": 2, "zebra": 3, "late": 4}) == {"d": 2, "late": 4}
    assert join.rename_class_weights({"a": 2, "c": 2}) == {"c": 2}
    with pytest.raises(ValueError, match="class weights differ"):
        join.rename_class_weights({"a": 2})


def test_a_new_order_of_classes_is_a_new_gibbs_draw(tmp_path):
    with pytest.warns(UserWarning, match="another draw"):
        relabel(fastnb.MultinomialNB(rule="gibbs").fit(COUNTS, Y), ROTATION, tmp_path)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_released_files_are_renamed(path, tmp_path):
    old = read_model(path)
    names = {label: f"n{999 - place}" for place, label in enumerate(old.model.classes.tolist())}
    write_model(relabel_saved(old, names), tmp_path / "new.fnb")
    new = read_model(tmp_path / "new.fnb").model
    np.testing.assert_array_equal(new.class_count[::-1], old.model.class_count)
    if new.inputs == "text":
        texts = [" ".join(new.terms.to_list()[:9]), ""]
        expected = old.model.predict(texts, "proba", 1)
        np.testing.assert_allclose(new.predict(texts, "proba", 1)[:, ::-1], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"A": "x"}, "no class 'A'. Did you mean 'a'"),
        ({"a": " "}, "is empty"),
        ({"a": 1}, "mix text with other labels"),
        ({"a": ["x"]}, "one string or number"),
        ({"a": "x", "a ": "y"}, "twice"),
        (dict.fromkeys("abc", "d"), "at least two classes"),
        ([("a", "x")], "takes a dict"),
    ],
)
def test_bad_names_are_refused(names, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ClassMapping.from_names(np.unique(Y), names)


@pytest.mark.parametrize(
    ("classes", "arguments", "expected"),
    [
        (["a", "b", "c"], ["a=b", "b=a"], ["b", "a", "c"]),
        (["x=1", "x=2", "y"], ["x=1=y=3"], ["y=3", "x=2", "y"]),
        (["a", "a=b", "c"], [r"a\=b=d"], ["a", "d", "c"]),
        (["a", "a=b", "c"], ["a=b=d"], "could rename"),
        (["caf\xe9", "b", "c"], ["cafe\u0301= the\u0301 "], ["th\xe9", "b", "c"]),
        (["cafe\u0301", "b", "c"], ["b=caf\xe9"], ["cafe\u0301", "cafe\u0301", "c"]),
        ([1, 2, 3], ["1=10"], [10, 2, 3]),
        ([1, 2, 3], ["1=x", "2=y", "3=4"], ["x", "y", "4"]),
        ([1, 2, 3], ["1=x"], "rename every class"),
        (["a", "b", "c"], ["a=x", "a=y"], "two new names"),
        (["a", "b", "c"], ["a"], "OLD=NEW"),
        (["a", "b", "c"], ["a="], "is empty"),
        (["a", "billing", "c"], ["a=Billing"], "--exact-labels"),
    ],
)
def test_the_command_rewrites_a_model_or_leaves_it(classes, arguments, expected, tmp_path, capsys):
    path, texts = tmp_path / "model.fnb", ["one", "two", "three"]
    fastnb.TextClassifier().fit(texts, classes).save(path)
    before, status = path.read_bytes(), run(["relabel", str(path), *arguments, "-o", str(path)])
    if isinstance(expected, str):
        assert (status, path.read_bytes()) == (1, before)
        assert expected in capsys.readouterr().err
    else:
        assert fastnb.load(path).classes_.tolist() == sorted(set(expected))
        assert fastnb.load(path).predict(texts[:2]).tolist() == expected[:2]

"""MixedNB against the single-kind models, on every sort of table."""

import os
import pickle
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastnb
from fastnb import MixedNB
from fastnb._models.mixed.frames import read_frame
from fastnb.smoothing import Laplace

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
KINDS = {"calls": "poisson", "note": "text"}


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 30)
    columns = {
        "size": rng.normal(y),
        "colour": np.array(list("edcba"))[y + rng.integers(3, size=90)],
        "flag": rng.random(90) < 0.2 + y / 4,
        "calls": rng.poisson(1 + y),
        "note": [f"w{a} w{b}" for a, b in y[:, None] + rng.integers(4, size=(90, 2))],
    }
    return pd.DataFrame(columns).mask(rng.random((90, 5)) < 0.2), y


def fitted(X, y, **options):
    return MixedNB(KINDS).fit(X, y, **options)


def assert_same(model, other, X):
    assert_array_equal(model.classes_, other.classes_)
    assert_allclose(model.predict_joint_log_proba(X), other.predict_joint_log_proba(X))


@parametrize_with_checks([MixedNB()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_is_the_product_of_single_models_over_present_values(data):
    X, y = data
    weights = np.random.default_rng(1).random(90)
    references = {
        "size": naive_bayes.GaussianNB(priors=[1 / 3] * 3),
        "colour": naive_bayes.CategoricalNB(fit_prior=False),
        "flag": naive_bayes.CategoricalNB(fit_prior=False),
        "calls": fastnb.PoissonNB(fit_prior=False),
        "note": fastnb.TextClassifier(fit_prior=False),
    }
    expected = np.tile(np.log(np.bincount(y, weights) / weights.sum()), (90, 1))
    for name, reference in references.items():
        present = X[name].notna().to_numpy()
        values = X[name][present].to_numpy()
        values = pd.factorize(values)[0] if name in ("colour", "flag") else values
        values = values if name == "note" else values[:, None]
        reference.fit(values, y[present], weights[present])
        expected[present] += reference.predict_joint_log_proba(values) + np.log(3)
    model = fitted(X, y, sample_weight=weights)
    assert_allclose(model.predict_joint_log_proba(X), expected, rtol=1e-6)
    assert_allclose(model.predict_proba(X), np.exp(expected) / np.exp(expected).sum(1)[:, None], rtol=1e-5)
    assert_array_equal(model.predict(X), expected.argmax(1))


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda X: pl.from_pandas(X).with_columns(pl.col("colour").cast(pl.Categorical)),
        lambda X: pa.concat_tables([pa.table(X).slice(0, 7), pa.table(X).slice(7)]),
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.convert_dtypes().astype(object),
        lambda X: X.astype({"colour": "category", "note": "category"}),
        lambda X: X.astype({"size": "Sparse[float]"}),
        lambda X: {**X, "size": X["size"].to_numpy().astype(">f8")},
        lambda X: X[X.columns[::-1]],
        lambda X: X.to_dict("list"),
    ],
)
def test_every_sort_of_table_gives_the_same_model(data, convert):
    X, y = data
    model = fitted(X, y)
    assert_same(fitted(convert(X), y), model, X)
    assert_allclose(model.predict_proba(convert(X)), model.predict_proba(X))


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table, pd.DataFrame.to_numpy, dict])
def test_blocks_of_numbers_match_numpy(convert, monkeypatch):
    monkeypatch.setattr("fastnb._models.mixed.column_groups.BLOCK_SCORES", 1000)
    rng = np.random.default_rng(3)
    y = np.arange(60) % 3
    values = np.where(rng.random((60, 40)) < 0.1, np.nan, rng.normal(y[:, None], size=(60, 40)))
    values[y == 1, 7] = np.nan
    expected = np.full((60, 3), -np.log(3))
    for column in values.T:
        present = ~np.isnan(column)
        x, labels = column[present], y[present]
        densities = np.zeros((len(x), 3))
        for c in set(labels):
            mean, variance = x[labels == c].mean(), x[labels == c].var() + 1e-9 * x.var()
            densities[:, c] = np.exp(-((x - mean) ** 2) / variance / 2) / np.sqrt(2 * np.pi * variance)
        shares = np.bincount(labels) / len(x)
        expected[present] += np.log(np.where(shares > 0, densities, (densities @ shares)[:, None]))
    X = pd.DataFrame(values).add_prefix("x")
    X.insert(20, "same", "word")
    model = MixedNB().fit(convert(X), y)
    joint = model.predict_joint_log_proba(convert(X))
    assert_allclose(joint, expected, rtol=1e-12)
    assert_array_equal(model.predict_joint_log_proba(convert(X[5:6])), joint[5:6])
    with pytest.raises(ValueError, match=r"Column ('x3'|3): found infinity"):
        model.predict(convert(X.assign(x3=np.inf)))


@pytest.mark.parametrize("first", ["float16", "float32", "int8", "int64", "uint64"])
@pytest.mark.parametrize("second", ["float16", "float32", "int32"])
def test_arrow_numbers_of_mixed_types_keep_their_values(first, second):
    a, b = (np.array([1, 2, 7, 2**24 + 1 if "int" in kind else 9]).astype(kind) for kind in (first, second))
    table = pa.table({"a": pa.array(a, mask=a == 2), "b": b})
    model = MixedNB().fit({"a": [1, 2, 5, 9], "b": [1, 2, 5, 9]}, [0, 0, 1, 1])
    plain = {"a": np.where(a == 2, np.nan, a.astype(float))[1:], "b": b.astype(float)[1:]}
    assert_array_equal(model.predict_joint_log_proba(table[1:]), model.predict_joint_log_proba(plain))


def test_a_vast_shared_score_leaves_the_other_columns_their_say():
    model = MixedNB().fit({"shared": [0, 1, 0, 1], "size": [0, 1, 2, 3]}, [0, 0, 1, 1])
    far, missing = model.predict_proba(np.array([[1e100, 2], [np.nan, 2]]))
    assert_array_equal(far, missing)


def test_arrays_and_lists_go_by_position(data):
    X, y = data
    for rows in (X.to_numpy(), X.to_numpy().tolist()):
        model = MixedNB({3: "poisson", 4: "text"}).fit(rows, y)
        assert_same(model, fitted(X, y), rows)
        assert_same(model, fitted(X, y), X)


def test_masked_values_are_missing():
    X, y = np.ma.masked_equal([[1], [2], [-999], [5], [7]], -999), [0, 0, 1, 1, 1]
    assert_same(MixedNB().fit(X, y), MixedNB().fit(X.astype(float).filled(np.nan), y), X)


def test_kinds_follow_the_types():
    X = pd.DataFrame({"n": [1, 2], "d": [Decimal("1.1"), Decimal(2)], "b": [True, False], "none": None})
    X = X.assign(code=pd.Categorical([5, 7]), bins=pd.cut([1, 9], 2))
    kinds = MixedNB().fit(X, [0, 1]).columns_
    assert list(kinds.values()) == ["gaussian", "gaussian", "categorical", None, "categorical", "categorical"]


def test_a_row_of_missing_and_unseen_values_gets_the_prior(data):
    X, y = data
    row = {"size": [np.nan], "colour": ["new"], "flag": [pd.NA], "calls": [None], "note": ["unheard"]}
    assert_allclose(fitted(X[10:], y[10:]).predict_proba(row), [[2 / 8, 3 / 8, 3 / 8]])


def test_whole_floats_are_the_same_categories_as_integers():
    model = MixedNB({"code": "categorical"}).fit({"code": [1, 2]}, ["a", "b"])
    assert_allclose(model.predict_proba({"code": [2.0, np.nan, 2.5]})[:, 1], [2 / 3, 0.5, 0.5])


@pytest.mark.parametrize("name", ["size", "colour", "calls", "note"])
def test_a_column_says_nothing_of_a_class_that_never_saw_it(data, name):
    X, y = data
    X = X[[name]].assign(**{name: X[name].mask(y == 1)})
    keep = X[name].notna().to_numpy() | (y == 1)
    model = MixedNB({name: KINDS[name]} if name in KINDS else None).fit(X[keep], y[keep])
    assert_allclose(model.predict_proba(data[0])[:, 1], np.mean(y[keep] == 1))


def test_empty_and_constant_columns_change_nothing(data):
    X, y = data
    model = MixedNB(KINDS | {"blank": "text"}).fit(X.assign(empty=np.nan, five=5.0, same="x", blank=""), y)
    query = X.assign(empty="late", five=1e6, same="x", blank="some words")
    assert_allclose(model.predict_proba(query), fitted(X, y).predict_proba(X))


def test_parts_merges_and_files_equal_one_fit(data, tmp_path):
    X, y = data
    whole, stepwise = fitted(X, y), MixedNB(KINDS)
    for row in range(90):
        stepwise.partial_fit(X[row : row + 1], y[row : row + 1])
    merged = fitted(X[40:], y[40:]).merge(fitted(X[X.columns[::-1]][:40], y[:40]))
    merged.save(tmp_path / "model")
    for model in (stepwise, merged, fastnb.load(tmp_path / "model"), pickle.loads(pickle.dumps(whole))):
        assert_same(model, whole, X)
        assert model.feature_names_in_.tolist() == list(X)


def test_weights_equal_repeats(data):
    X, y = data
    repeats = np.random.default_rng(2).integers(3, size=90) * (X.colour != "a").to_numpy()
    assert_same(
        fitted(X, y, sample_weight=repeats), fitted(X.loc[X.index.repeat(repeats)], y.repeat(repeats)), X
    )


def test_explanation_adds_up_by_column(data):
    X, y = data
    model, row = fitted(X, y), X.dropna()[:1].assign(size=np.nan)
    joint = model.predict_joint_log_proba(row)[0]
    for form in (row, row.iloc[0], row.iloc[0].to_dict(), row.iloc[0].tolist(), pl.from_pandas(row)):
        why = model.explain(form, label=2)
        assert why.score == pytest.approx(joint[2] - joint[:2].max())
        assert dict(why.contributions).keys() == {"colour", "flag", "calls", "note"}
    assert model.explain(dict.fromkeys(X)).contributions == []
    with pytest.raises(ValueError, match="one row, not 90"):
        model.explain(X)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: X.rename(columns={"colour": "color"}), "Is 'color' meant to be 'colour'"),
        (lambda X: X.drop(columns="flag"), "lacks columns .*'flag'"),
        (lambda X: pd.concat([X, X["size"]], axis=1), "More than one column is named 'size'"),
        (lambda X: X.assign(size="big"), "'size'.*expected numbers"),
        (lambda X: X.assign(size=np.inf), "'size'.*infinity"),
        (lambda X: X.assign(size=pd.Timestamp("2020-01-01")), "'size'.*timestamp"),
        (lambda X: X.assign(colour=3), "'colour'.*strings.*numbers"),
        (lambda X: X.assign(colour=["a", 1] * 45), "'colour'.*int, str"),
        (lambda X: X.assign(calls=-1), "'calls'.*Negative"),
        (lambda X: X.assign(note=1), "'note'.*expected text"),
    ],
)
def test_bad_tables_are_named_and_change_nothing(data, spoil, message):
    X, y = data
    model = fitted(X, y)
    for call in (model.predict, lambda table: model.partial_fit(table, y)):
        with pytest.raises((ValueError, TypeError), match=message):
            call(spoil(X))
    assert_same(model, fitted(X, y), X)


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"notes": "text"}, "lacks: 'notes'"), ({"note": "words"}, "one of 'gaussian'"), (["note"], "a dict")],
)
def test_bad_columns_argument(data, columns, message):
    with pytest.raises(ValueError, match=message):
        MixedNB(columns).fit(*data)


def test_different_columns_do_not_merge(data):
    X, y = data
    with pytest.raises(ValueError, match=r"'calls'.*poisson.*gaussian"):
        fitted(X, y).merge(MixedNB().fit(X, y))
    with pytest.raises(ValueError, match=r"only the second model .*'extra'"):
        fitted(X, y).merge(fitted(X.assign(extra=1), y))


@pytest.mark.parametrize("change", [{"kind": "gaussian"}, {"categories": ("a",)}, {"name": "size"}])
def test_an_inconsistent_file_is_refused(data, tmp_path, change):
    model = fitted(*data)
    size, colour = model._model.columns[:2]
    model._model = replace(model._model, columns=(size, replace(colour, **change)))
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        fastnb.load(tmp_path / "model")


def test_grid_search(data):
    search = GridSearchCV(MixedNB(KINDS), {"smoothing": [Laplace(1e6), Laplace(1.0)]}, cv=3).fit(*data)
    assert search.best_index_ == 1


@pytest.mark.skipif(not os.environ.get("FASTNB_DATA"), reason="needs the real corpora: set FASTNB_DATA")
@pytest.mark.parametrize(
    ("name", "header", "target"), [("penguins.csv", 0, 0.97), ("house-votes-84.data", None, 0.88)]
)
def test_accuracy_on_files_as_published(name, header, target):
    X = pd.read_csv(Path(os.environ["FASTNB_DATA"], "as-published", name), header=header)
    y = X.pop(X.columns[0])
    held_out = np.arange(len(X)) % 3 == 2
    assert MixedNB().fit(X[~held_out], y[~held_out]).score(X[held_out], y[held_out]) >= target


def test_a_prior_too_large_for_a_float_is_refused():
    with pytest.raises(ValueError, match="class_prior"):
        MixedNB(class_prior=[10**400, 1]).fit({"age": [1.0, 2.0]}, ["a", "b"])


@pytest.mark.parametrize("rows", [[], [1, 0, 1], [3, 2, 0], [4, 1]])
@pytest.mark.parametrize("values", [list("abcde"), [*"abcd", None], ["a", "b", None, "d", "e"], [None] * 5])
def test_rows_are_taken_alike_with_and_without_missing_values(values, rows):
    frame = read_frame(pa.table({"x": pa.array(values, pa.string())})).convert_strings(["x"])
    taken = frame.cells("x").values_in_rows(np.array(rows, np.int64))
    assert taken.to_pylist() == [values[row] for row in rows]

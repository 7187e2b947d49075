import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

import fastnb
from fastnb import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MixedNB,
    MultiLabelTextClassifier,
    MultinomialNB,
    PoissonNB,
    Predictor,
    TextClassifier,
)
from fastnb.smoothing import JelinekMercer
from tests.family import FAMILY, SPARSE, each
from tests.support import make_counts, make_texts, run_python

FIXTURES = Path(__file__).parents[1] / "fixtures"
RECORDED = json.loads((FIXTURES / "predictions.json").read_text(encoding="utf-8"))
X, Y = make_counts(n_features=4)
FRAME = pd.DataFrame(X, columns=list("abcd"))
TEXTS, LABELS = make_texts()
MATRIX_MODELS = [member for member in FAMILY if not isinstance(member, MixedNB)]


@pytest.fixture
def served(tmp_path):
    def serve(model):
        model.save(tmp_path / "model.fnb")
        return Predictor.load(tmp_path / "model.fnb")

    return serve


def assert_answers_alike(predictor, model, queries):
    assert_array_equal(predictor.classes_, model.classes_, strict=True)
    assert repr(predictor.predict(queries)) == repr(model.predict(queries))
    probabilities = model.predict_proba(queries)
    assert_array_equal(predictor.predict_proba(queries), probabilities)
    labels, top = predictor.predict_top_k(queries, 2)
    assert top == pytest.approx(-np.sort(-probabilities)[:, :2])
    columns = [[model.classes_.tolist().index(label) for label in row] for row in labels.tolist()]
    assert top == pytest.approx(np.take_along_axis(probabilities, np.array(columns), 1))


@pytest.mark.parametrize("name", RECORDED)
def test_every_kind_of_file_answers_as_its_estimator_does(name):
    predictor, model = Predictor.load(FIXTURES / name), fastnb.load(FIXTURES / name)
    queries = RECORDED[name]["queries"] if name in RECORDED else ["refund my card", ""]
    assert_answers_alike(predictor, model, queries)
    row = {key: cells[0] for key, cells in queries.items()} if isinstance(queries, dict) else queries[0]
    explanation = predictor.explain(row)
    if hasattr(model, "explain"):
        assert explanation == model.explain(row)
    else:
        second, best = np.sort(model.predict_joint_log_proba([row])[0])[-2:]
        assert (explanation.label, explanation.score) == (
            model.predict([row])[0],
            pytest.approx(best - second),
        )


@each([*FAMILY, BernoulliNB(binarize=1), MultinomialNB(rule="gibbs"), GaussianNB(rule="bayes")])
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_rows_in_any_form(served, member):
    model = clone(member).fit(FRAME, Y)
    predictor = served(model)
    for queries in (FRAME, pl.DataFrame(FRAME.to_dict("list")), FRAME.astype("Int64"), X, X.tolist()):
        assert_answers_alike(predictor, model, queries)
    assert_array_equal(predictor.predict(pa.table(FRAME)), model.predict(FRAME))


@each([*SPARSE, MultinomialNB(rule="bayes"), PoissonNB(rule="bayes")])
def test_sparse_rows_with_repeated_entries(served, member):
    model = clone(member).fit(X, Y)
    repeated = sparse.csr_array(([1, 2, 1], [0, 0, 3], [0, 2, 3]), shape=(2, 4))
    for queries in (repeated, sparse.csc_matrix(X), sparse.dok_array(X)):
        assert_answers_alike(served(model), model, queries)


def test_unknown_categories_follow_the_saved_argument(served):
    model = CategoricalNB(handle_unknown="ignore").fit(X, Y)
    assert_answers_alike(served(model), model, [[9, 0, 0, 0]])
    with pytest.raises(ValueError, match="not seen in training"):
        served(CategoricalNB().fit(X, Y)).predict([[9, 0, 0, 0]])


def test_labels_learnt_from_a_matrix_keep_its_columns(served):
    targets = pd.DataFrame({"z": LABELS == 0, "a": LABELS > 0, "m": LABELS == 2}).astype(int)
    model = MultiLabelTextClassifier(threshold=0.3).fit(TEXTS, targets)
    assert_answers_alike(served(model), model, TEXTS[:9])
    assert served(model).classes_.tolist() == ["z", "a", "m"]


@each(MATRIX_MODELS)
@pytest.mark.parametrize(
    ("queries", "message"),
    [
        (X[:, :3], "has 3 features"),
        (X[0], "2D array"),
        (X[:0], "at least one row"),
        ([[np.nan, 0, 0, 0]], "NaN"),
        ([[None, 0, 0, 0]], "NaN"),
        ([["a", "b", "c", "d"]], "real numbers"),
        (X * 1j, "real numbers"),
        (FRAME[list("abdc")], "column 2 is 'd', and was 'c'"),
        (pa.table(FRAME[list("abc")]), "column 3 is None"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_rows_are_refused(served, member, queries, message):
    with pytest.raises(ValueError, match=message):
        served(clone(member).fit(FRAME, Y)).predict(queries)


def test_other_mistakes_are_refused(served, tmp_path):
    text, table = served(TextClassifier().fit(TEXTS, LABELS)), served(MixedNB().fit(FRAME, Y))
    with pytest.raises(ValueError, match="one string"):
        text.predict("a document")
    with pytest.raises(ValueError, match="2D array"):
        table.predict([1, 2, 3, 4])
    with pytest.raises(TypeError, match="sparse"):
        table.predict(sparse.dok_array(X))
    with pytest.raises(ValueError, match="n_jobs"):
        Predictor.load(tmp_path / "model.fnb", n_jobs=0)
    with pytest.raises(ValueError, match="not a fastnb model"):
        Predictor.load(__file__)
    with pytest.raises(TypeError, match=r"Predictor\.load"):
        Predictor("model.fnb")


def test_a_matrix_row_is_explained_by_the_names_of_its_columns(served):
    predictor, row = served(MultinomialNB().fit(FRAME, Y)), [0, 2, 0, 1]
    expected = predictor.explain(row, label=2)
    assert (expected.label, sorted(dict(expected.contributions))) == (2, ["b", "d"])
    for same in ([row], pd.Series(row, list("abcd")), sparse.csr_matrix([row]), sparse.coo_array(row)):
        assert predictor.explain(same, label=2) == expected
    with pytest.raises(ValueError, match="one row, not 60"):
        predictor.explain(X)
    with pytest.raises(ValueError, match="feature names"):
        predictor.explain(pd.Series(row, list("dcba")))


def test_threads_share_a_fresh_predictor_and_it_pickles(served):
    model = TextClassifier(ngram_range=(1, 2)).fit(TEXTS, LABELS)
    predictor = served(model)
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda text: predictor.predict_proba([text])[0], TEXTS))
    assert_array_equal(rows, model.predict_proba(TEXTS))
    assert_answers_alike(pickle.loads(pickle.dumps(predictor)), model, TEXTS)


def test_text_and_count_models_import_only_numpy(tmp_path):
    text_models = [
        TextClassifier(smoothing=JelinekMercer(0.3), entropy_power=1, calibrate=True, symbols=True),
        TextClassifier(refine=True, stop_words="english"),
        TextClassifier(rule="bayes"),
    ]
    count_models = [
        BernoulliNB(rule="gibbs"),
        ComplementNB(),
        PoissonNB(rule="bayes"),
        MultinomialNB(rule="gibbs"),
    ]
    cases = [
        (str(FIXTURES / name), recorded["queries"])
        for name, recorded in RECORDED.items()
        if isinstance(recorded["queries"], list) and isinstance(recorded["queries"][0], str)
    ]
    for models, rows, labels in ((text_models, TEXTS, LABELS), (count_models, X.tolist(), Y)):
        for model in models:
            cases.append((str(tmp_path / f"{len(cases)}.fnb"), rows[:2]))
            model.fit(rows, labels).save(cases[-1][0])
    code = f"""
import sys
from importlib.metadata import packages_distributions
before = set(sys.modules)
from fastnb import Predictor
for path, rows in {cases!r}:
    predictor = Predictor.load(path)
    predictor.predict(rows), predictor.predict_proba(rows), predictor.predict_top_k(rows)
    predictor.explain(rows[0])
imported = set(sys.modules) - before
print(sorted(imported & set(packages_distributions()) - {{"fastnb"}}), "fastnb.io" in imported)
"""
    assert run_python(code) == "['numpy'] False"

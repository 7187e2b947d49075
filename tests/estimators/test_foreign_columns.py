"""Columns and tables of polars, DuckDB and Hugging Face datasets give what lists give."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pytest

from fastnb import (
    CountVectorizer,
    GaussianNB,
    MixedNB,
    MultiLabelTextClassifier,
    TextClassifier,
    TextClassifierCV,
)

DATA = {
    "text": ["good film", "dull film", None, "good cast", "dull plot", "good plot"] * 3,
    "label": ["pos", "neg", "neg", "pos", "neg", "pos"] * 3,
    "gap": [1, 2, None, 4, 5, 3] * 3,
    "weight": [1.0, 2.0, 1.0, 3.0, 1.0, 0.5] * 3,
    "flag": [1, 0, 0, 1, 1, 1] * 3,
    "tags": [["a"], ["b"], [], ["a", "b"], ["b"], ["a"]] * 3,
}


def select(*names):
    return {name: DATA[name] for name in names}


class Relation:
    """Has DuckDB's protocols: names, a shape and a stream of record batches."""

    columns = shape = None

    def __init__(self, *names):
        self.columns, self.shape = list(names), (18, len(names))

    def __arrow_c_stream__(self, requested_schema=None):
        return open_reader(*self.columns).__arrow_c_stream__()


class Column(Sequence):
    """Has the protocols of a dataset's column."""

    def __init__(self, name):
        self.column_name, self._values = name, DATA[name]

    def __len__(self):
        return len(self._values)

    def __getitem__(self, key):
        return self._values[key]


class Dataset:
    """Has a dataset's protocols: names, a length, a shape and columns by name."""

    column_names = None

    def __init__(self, *names):
        self.column_names, self.shape = list(names), (18, len(names))

    def __len__(self):
        return 18

    def __getitem__(self, name):
        return Column(name)


def open_reader(*names):
    return pa.table(select(*names)).to_reader(max_chunksize=5)


def mask_column(name):
    """Return a masked array with a real value beneath each mask."""
    values = DATA[name]
    filled = [values[0] if value is None else value for value in values]
    array = np.fromiter(filled, object) if isinstance(values[0], str | list) else np.array(filled)
    return np.ma.array(array, mask=[value is None for value in values])


def query_duckdb(*names):
    return pytest.importorskip("duckdb").connect().from_arrow(pa.table(select(*names)))


def build_dataset(*names):
    return pytest.importorskip("datasets").Dataset.from_dict(select(*names))


def build_polars(*names, strings="String"):
    pl = pytest.importorskip("polars")
    words = sorted({*DATA["text"], *DATA["label"]} - {None}, reverse=True)
    return pl.DataFrame(select(*names)).cast(
        {pl.String: pl.Enum(words) if strings == "Enum" else getattr(pl, strings)}
    )


# For each library, the functions that make a column and a table.
SOURCES = {
    "relation": (Relation, Relation),
    "reader": (open_reader, open_reader),
    "masked": (mask_column, lambda *names: {name: mask_column(name) for name in names}),
    "dataset": (Column, Dataset),
    "duckdb": (query_duckdb, query_duckdb),
    "duckdb arrow": (lambda name: query_duckdb(name).arrow(), lambda *names: query_duckdb(*names).arrow()),
    "duckdb numpy": (
        lambda name: query_duckdb(name).fetchnumpy()[name],
        lambda *names: query_duckdb(*names).fetchnumpy(),
    ),
    "datasets": (lambda name: build_dataset(name)[name], build_dataset),
    **{
        f"polars {kind}": (
            lambda name, kind=kind: build_polars(name, strings=kind)[name],
            lambda *names, kind=kind: build_polars(*names, strings=kind),
        )
        for kind in ("String", "Categorical", "Enum")
    },
}


@pytest.mark.filterwarnings("ignore:.*unlabelled")
@pytest.mark.parametrize("source", SOURCES)
def test_columns_are_read_as_lists_are(source):
    def answer(column):
        results = [CountVectorizer().fit_transform(column("label")).toarray()]
        for model in (TextClassifier(), TextClassifierCV()):
            model.fit(column("text"), column("label"), column("weight"), unlabelled=column("text"))
            model.partial_fit(column("text"), column("label")).forget(column("text"), column("label"))
            results += [model.predict_proba(column("text")), model.score(column("text"), column("label"))]
        tagger = MultiLabelTextClassifier().fit(column("text"), column("tags"))
        tagger.partial_fit(column("text"), column("tags"))
        return [*results, tagger.predict_proba(column("text")), tagger.score(column("text"), column("tags"))]

    for actual, expected in zip(answer(SOURCES[source][0]), answer(DATA.get), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize("source", SOURCES)
def test_tables_are_read_as_dicts_are(source):
    column, table = SOURCES[source]
    names, kinds = ("text", "gap", "weight"), {"text": "text"}
    expected = MixedNB(kinds).fit(select(*names), DATA["label"]).predict_proba(select(*names))
    np.testing.assert_allclose(
        MixedNB(kinds).fit(table(*names), column("label")).predict_proba(table(*names)), expected
    )


@pytest.mark.parametrize("table", [Relation, open_reader, Dataset, query_duckdb, build_dataset])
def test_a_table_may_be_a_matrix_of_numbers_or_of_labels(table):
    numbers = np.column_stack([DATA["weight"], DATA["flag"]])
    model = GaussianNB().fit(table("weight", "flag"), DATA["label"])
    expected = GaussianNB().fit(numbers, DATA["label"]).predict_proba(numbers)
    np.testing.assert_allclose(model.predict_proba(table("weight", "flag")), expected)
    assert MultiLabelTextClassifier().fit(DATA["text"], table("flag")).classes_.tolist() == ["flag"]
    for X, y in ((table("text", "label"), DATA["label"]), (DATA["text"], table("text", "label"))):
        with pytest.raises(ValueError, match="Expected one column"):
            TextClassifier().fit(X, y)


@pytest.mark.parametrize("source", SOURCES)
def test_a_missing_label_or_weight_is_refused(source):
    column = SOURCES[source][0]
    with pytest.raises(ValueError, match="NaN"):
        TextClassifier().fit(DATA["text"], column("gap"))
    with pytest.raises(ValueError, match="NaN"):
        TextClassifier().fit(DATA["text"], DATA["label"], column("gap"))


def test_a_lazy_frame_is_refused():
    lazy = build_polars("text").lazy()
    for model, X, y in [
        (TextClassifier(), lazy, DATA["label"]),
        (TextClassifier(), DATA["text"], lazy),
        (MultiLabelTextClassifier(), DATA["text"], lazy),
        (MixedNB(), lazy, DATA["label"]),
        (GaussianNB(), lazy, DATA["label"]),
    ]:
        with pytest.raises(ValueError, match="collect"):
            model.fit(X, y)

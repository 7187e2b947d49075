"""The default model's file, and its compact version."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastnb
from fastnb import TextClassifier
from fastnb._models.compact.packing import front_decode
from fastnb._models.nbsvm.table import NEVER, TermTable
from fastnb._native.nbsvm.packing import unpack_rows
from fastnb._store.model_file import read_model, remove_refinement
from fastnb._store.term_tables import pack_table, unpack_table
from fastnb._text.terms import Terms
from tests.store.test_compact import LABELS, NEW, NEW_LABELS, QUERIES, TAGS, TEXTS, compact
from tests.store.test_model_file import rewrite
from tests.support import run_python

TABLE = "model.statistics.layers.0"


def fit_default(n_texts=200, **options):
    model = TextClassifier(refine=True, analyzer="mixed", min_length=1, **options)
    return model.fit(TEXTS[:n_texts], LABELS[:n_texts])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fnb"


def random_table(rng):
    words = rng.permutation(
        list({"".join(rng.choice(list("aaaab 語"), rng.integers(40))) for _ in range(80)})
    )
    rows = [
        np.arange(rng.integers(5)),
        *(np.unique(rng.integers(2 ** rng.integers(31), size=4)) for _ in words),
    ]
    rows = [rows[rng.integers(2) * rng.integers(len(rows))] for _ in words]
    labels = np.concatenate(rows)
    numbers = rng.choice([0, 0, 1, 63, 64, 127, 128, 20_000, NEVER], (len(labels), 3))
    numbers[:, 2] *= rng.choice([-1, 1], len(labels))
    counts = rng.choice([1, 128, NEVER - 1], len(words)).astype(np.int32)
    cells = np.column_stack([labels, numbers]).astype(np.int32)
    return TermTable(Terms.of(words), counts, np.cumsum([0, *map(len, rows)]), cells)


def as_dict(table):
    rows = np.split(table.cells, table.indptr[1:-1])
    pairs = zip(table.document_counts.tolist(), (row.tolist() for row in rows), strict=True)
    return dict(zip(table.terms.to_list(), pairs, strict=True))


@pytest.mark.parametrize("seed", range(10))
def test_a_table_comes_back_whole_and_sorted(seed):
    table = random_table(np.random.default_rng(seed))
    assert list(as_dict(unpack_table(*pack_table(table))).items()) == sorted(as_dict(table).items())


def test_the_layout_of_rows():
    # A row with classes 0 and 1, and then one with class 2 alone.
    packed = [3, 4, 0, 1, 7, 0x81, 0x01, 4, 1, 3, 2, 3, 9, 0]
    counts, indptr, cells = unpack_rows(np.array(packed, np.uint8), 2, 3)
    assert (counts.tolist(), indptr.tolist()) == ([3, 1], [0, 2, 3])
    assert cells.tolist() == [[0, 0, 0, -1], [1, 3, 129, 2], [2, 1, 9, 0]]


TOO_LARGE = [0x80, 0x80, 0x80, 0x80, 0x10]  # 2^32


@pytest.mark.parametrize(
    ("packed", "n_rows", "n_cells"),
    [
        ([0, 2, 2, 0], 1, 1),  # in no document
        ([1, 2, 2], 1, 1),  # cut short
        ([1, 2, 2, 0, 0], 1, 1),  # with a byte over
        ([1, 4, 2, 0, 2, 0], 1, 1),  # more cells than there is room for
        ([1, 2, 2, 0], 1, 2),
        ([1, 2, 2, 0], 1, 2**40),
        ([1, 2, 2, 0], 2**40, 1),
        ([1, 2, 2, 0], 1, -1),
        ([*TOO_LARGE, 2, 2, 0], 1, 1),
        ([1, 3, *TOO_LARGE, 2, 0], 1, 1),
        ([1, 2, *TOO_LARGE, 0], 1, 1),
        ([1, 2, 3, *TOO_LARGE, 0], 1, 1),
        ([1, 2, 2, *TOO_LARGE], 1, 1),
        ([1, 2, 2, *[0x80] * 12, 0], 1, 1),
    ],
)
def test_invalid_rows_are_refused(packed, n_rows, n_cells):
    with pytest.raises(ValueError, match="cells"):
        unpack_rows(np.array(packed, np.uint8), n_rows, n_cells)


@pytest.mark.parametrize(
    ("shared", "lengths", "suffixes"),
    [
        ([1], [1], b"a"),
        ([0, 2], [1, 1], b"ab"),
        ([0, 16], [16, 1], b"a" * 17),
        ([0, 0], [1, 2], b"ab"),
        ([0, 0], [3, -1], b"ab"),
        ([0], [1], b"ab"),
        ([0], [1, 1], b"ab"),
        ([0, 1], [1, 0], b"a"),  # twice the same
        ([0, 0], [1, 1], b"ba"),
    ],
)
def test_invalid_terms_are_refused(shared, lengths, suffixes):
    with pytest.raises(ValueError, match="terms"):
        front_decode(np.array(shared, np.uint8), np.array(lengths), np.frombuffer(suffixes, np.uint8))


def test_a_loaded_model_answers_and_learns_with_the_same_bits(path):
    model = fit_default().partial_fit(["a new class"], [7]).forget(TEXTS[:1], LABELS[:1])
    model.save(path)
    loaded = fastnb.load(path)
    assert_array_equal(loaded.predict_proba(QUERIES), model.predict_proba(QUERIES))
    files = []
    for each in (model, loaded):
        each.partial_fit(NEW[:1], NEW_LABELS[:1]).partial_fit(NEW[1:], NEW_LABELS[1:]).save(path)
        files.append(path.read_bytes())
    assert files[0] == files[1]


def test_another_process_writes_the_same_bytes(path):
    model, texts, labels = fit_default(30), TEXTS[:30], LABELS[:30].tolist()
    run_python(
        "import fastnb; model = fastnb.TextClassifier(refine=True, analyzer='mixed', min_length=1);"
        f"model.fit({texts}, {labels}).save({str(path)!r}); model.save({f'{path}2'!r}, max_size=6000)"
    )
    for name, size in (("model.fnb", None), ("model.fnb2", 6000)):
        model.save(path.with_name("own.fnb"), max_size=size, overwrite=True)
        assert path.with_name("own.fnb").read_bytes() == path.with_name(name).read_bytes()


def test_a_label_past_the_classes_is_refused(path):
    fit_default(20).save(path)
    cells = np.array([[3, 1, 1, 0]], np.int32)
    *packed, n_cells = pack_table(TermTable(Terms.of(["a"]), np.ones(1, np.int32), np.arange(2), cells))

    def replace_table(header, arrays):
        names = "prefix_lengths", "suffix_lengths", "suffixes", "rows"
        arrays.update({f"{TABLE}.{name}": array for name, array in zip(names, packed, strict=True)})
        header["model"]["fields"]["statistics"]["fields"]["layers"]["items"][0]["fields"]["n_cells"] = n_cells

    rewrite(path, replace_table)
    with pytest.raises(ValueError, match=r"damaged.*classes of cells"):
        read_model(path)


@pytest.mark.parametrize("seed", range(4))
def test_altered_bytes_give_an_error_or_a_valid_table(seed):
    rng = np.random.default_rng(seed)
    fields, n_refused = pack_table(random_table(rng)), 0
    for _ in range(200):
        *arrays, n_cells = pickle.loads(pickle.dumps(fields))
        array = arrays[rng.integers(4)]
        array[rng.integers(len(array))] = rng.integers(256)
        try:
            table = unpack_table(*arrays, n_cells)
        except ValueError:
            n_refused += 1
        else:
            table.check_stored()
    assert 0 < n_refused < 200


def test_removing_the_refinement_keeps_the_counts(path):
    model = fit_default()
    model.save(path)
    saved = remove_refinement(read_model(path))
    assert saved.arguments["refine"] is False and not saved.model.table.cells[:, 3].any()
    expected = model.set_params(refine=False).predict_proba(QUERIES)
    assert_array_equal(saved.model.predict(QUERIES, "proba", 1), expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model,
        lambda model: model.set_params(class_prior=[0.5, 0.5, 0]),
        lambda model: model.set_params(refine=False),
        lambda model: model.partial_fit(["a new class"], [7]),
    ],
    ids=["as fitted", "prior", "no SVM", "updated"],
)
def test_with_every_term_the_compact_model_answers_alike(change, path):
    full = change(fit_default())
    small = compact(full, path)
    assert small.vocabulary_ == full.vocabulary_
    assert_allclose(small.predict_proba(QUERIES), full.predict_proba(QUERIES), atol=0.02)
    assert_array_equal(pickle.loads(pickle.dumps(small)).predict_proba(NEW), small.predict_proba(NEW))
    for against in (False, True):
        own, expected = small.top_features(5, against=against)[1], full.top_features(50, against=against)[1]
        assert dict(own) == pytest.approx({term: dict(expected)[term] for term, _ in own}, rel=0.02)
        assert own[0][1] == pytest.approx(expected[0][1], rel=0.02)
    with pytest.raises(ValueError, match="compact model: it is for prediction only"):
        small.save(path, max_size="5kB")


@pytest.mark.parametrize("labels", [["a", "a"], ["a", "b"]])
def test_a_compact_model_whose_terms_tell_nothing(labels, path):
    full = TextClassifier(refine=True, analyzer="mixed").fit(["same words"] * 2, labels)
    assert_allclose(compact(full, path).predict_proba(["same"]), full.predict_proba(["same"]), atol=0.01)


def test_several_labels_keep_their_top_features(path):
    full = fastnb.MultiLabelTextClassifier().fit(TEXTS[:200], TAGS[:200])
    own, expected = (model.top_features(1)[3] for model in (compact(full, path), full))
    assert dict(own) == pytest.approx(dict(expected), rel=0.02)

import hashlib
import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

import fastnb
from fastnb import MultinomialNB, TextClassifier
from fastnb._store.archive import write_archive
from fastnb.smoothing import Laplace, MEstimate
from tests.support import assert_same_model, make_counts, make_texts

TEXTS, LABELS = make_texts()


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.fnb"
    TextClassifier().fit(["red red blue", "blue green"], ["a", "b"]).save(path)
    return path


def rewrite(path, change):
    """Alter a file and seal it again, as a faulty writer would."""
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("model.json"))
    change(header, arrays)
    write_archive(header, arrays, path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stop_words": "english", "stemmer": "english", "ngram_range": (1, 2), "min_df": 2},
        {"stop_words": {"w0"}, "smoothing": MEstimate(2.5, "collection"), "class_prior": [0.2, 0.3, 0.5]},
    ],
)
def test_a_text_model_comes_back_whole(path, options):
    model = TextClassifier(**options).fit(TEXTS[:55], LABELS[:55]).partial_fit(TEXTS[55:56], LABELS[55:56])
    model.save(path)
    loaded = fastnb.load(path)
    assert loaded.get_params() == model.get_params()
    for each in (model, loaded):
        each.partial_fit(["more words"], [1]).set_params(min_df=1)
    assert_same_model(loaded, model, TEXTS)


def test_a_matrix_model_keeps_its_columns_and_its_fitted_smoothing(path):
    X, y = make_counts()
    frame = pd.DataFrame(X * 0.1).add_prefix("column ")
    model = MultinomialNB(alpha=np.linspace(0.1, 1, 25)).fit(frame, y).set_params(alpha=5)
    model.save(path)
    assert_same_model(fastnb.load(path), model, frame)
    assert fastnb.load(path).feature_names_in_.tolist() == list(frame)


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "7"],
        ["é", "\udc80"],
        ["a", "a\0"],
        [b"a", b"\xff"],
        [-1, 2**70],
        [False, True],
        [1.0, 2.0],
        np.array([3, 200], "u1"),
        np.array([3, 4], "f2"),
        np.array(["x", "y"], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    ],
)
def test_labels_keep_their_types(path, labels):
    model = TextClassifier().fit(["aa", "bb"], labels)
    model.save(path)
    classes = fastnb.load(path).classes_
    assert (classes.dtype, classes.tolist()) == (model.classes_.dtype, model.classes_.tolist())


def test_pickle_and_joblib(path):
    model = TextClassifier().fit(TEXTS, LABELS)
    joblib.dump(model, path)
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(path, mmap_mode="r")):
        assert_same_model(copy, model, TEXTS)


class Mine(Laplace):
    pass


@pytest.mark.parametrize("options", [{"tokenizer": str.split}, {"stemmer": str.lower}, {"smoothing": Mine()}])
def test_code_is_refused_with_advice(path, options):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=rf"{next(iter(options))}=.*pickle"):
        TextClassifier(**options).fit(TEXTS, LABELS).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_any_flipped_bit_or_truncation_is_an_error(path):
    content = path.read_bytes()
    for place in [*range(0, len(content), 13), *range(len(content) - 110, len(content))]:
        flipped = content[:place] + bytes([content[place] ^ 1 << place % 8]) + content[place + 1 :]
        for damaged in (flipped, content[:place]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"model\.fnb is (damaged|truncated|not a fastnb)"):
                fastnb.load(path)


def test_a_newer_file_says_to_upgrade(path):
    rewrite(path, lambda header, _: header.update(version=99, model=None))
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        fastnb.load(path)


@pytest.mark.parametrize(
    ("entry", "values"),
    [
        ("by_class.counts.classes", [0, 1, 1, 2]),
        ("by_class.counts.classes", [1, 0, 1, 0]),
        ("by_class.counts.indptr", [0, 200, 3, 4]),
        ("by_class.class_count", [1]),
        ("terms.offsets", [0, 4, 9, 200]),
        ("occurrences", [1]),
    ],
)
def test_sealed_nonsense_never_reaches_the_kernels(path, entry, values):
    rewrite(path, lambda _, arrays: arrays.update({f"model.parts.0.{entry}": np.array(values, "u1")}))
    with pytest.raises(ValueError, match="invalid"):
        fastnb.load(path)


def test_the_seal_is_as_documented(path):
    content = path.read_bytes()
    assert content[-78:] == b"fastnb sha256 " + hashlib.sha256(content[:-64]).hexdigest().encode()


def test_saving_keeps_links_and_permissions(path):
    path.chmod(0o600)
    mode = path.stat().st_mode  # Windows keeps only some of the bits
    link = path.with_name("link.fnb")
    link.symlink_to(path)
    TextClassifier().fit(["aa", "bb"], ["new", "newer"]).save(link)
    assert fastnb.load(path).classes_.tolist() == ["new", "newer"]
    assert path.stat().st_mode == mode

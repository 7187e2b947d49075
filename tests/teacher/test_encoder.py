"""Tests how a teacher is found and loaded, and what is made of its embeddings."""

import io
import json
import logging
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from fastnb._learning.teacher.encoder import load_teacher
from fastnb._learning.training import Observer
from tests.teacher.stand_in import NAME, HubError, TopicEncoder


def embed(encode, texts=("a", "bb")):
    return load_teacher(SimpleNamespace(encode=encode)).embed(texts, Observer())


def test_each_distinct_text_is_read_once_and_cut():
    encoder, long = TopicEncoder(), "card " * 400
    teacher = load_teacher(encoder)
    first = teacher.embed(["my parcel", long + "x", "my parcel", "app"], Observer())
    second = teacher.embed(["app", long + "y", "my parcel"], Observer())
    assert sorted(encoder.texts) == ["app", long, "my parcel"]
    assert first.dtype == np.float32 and first.argmax(axis=1).tolist() == [3, 1, 3, 2]
    np.testing.assert_array_equal(second, first[[3, 1, 0]])


@pytest.mark.parametrize("convert", [list, np.array, sparse.csr_matrix, lambda rows: [*np.array(rows)]])
def test_any_kind_of_matrix_gives_unit_rows(convert):
    np.testing.assert_allclose(embed(lambda texts: convert([[3, 4], [0, 0]])), [[0.6, 0.8], [0, 0]])


@pytest.mark.parametrize(
    "result", [None, [1, 2], [[1, 2]], [[1], [1, 2]], [[], []], [["a"], ["b"]], {"a": 1}, [[1], [np.nan]]]
)
def test_a_bad_result_is_refused(result):
    with pytest.raises(ValueError, match="The teacher's encode"):
        embed(lambda texts: result)


def test_rows_keep_their_length_between_calls():
    with pytest.raises(ValueError, match="rows of one length"):
        embed(lambda texts: np.ones((len(texts), len(texts))), [*map(str, range(300))])


@pytest.mark.parametrize("teacher", [3, b"name", TopicEncoder, len])
def test_what_cannot_encode_is_refused(teacher):
    with pytest.raises(TypeError, match="an object with encode"):
        load_teacher(teacher)


def test_a_model_is_loaded_safely_and_the_library_is_left_as_it_was(library):
    level = logging.getLogger("transformers").level
    load_teacher("all-MiniLM-L6-v2", n_jobs=3).embed(["card"], Observer())
    [model] = library.models
    assert (model.name, model.max_seq_length, model.threads) == (NAME, 128, 3)
    assert model.options["trust_remote_code"] is False and model.options["model_kwargs"]["weights_only"]
    assert (library.threads, library.has_bars, logging.getLogger("transformers").level) == (8, True, level)


@pytest.mark.parametrize("outage", [TimeoutError(), HubError(503)])
def test_only_a_cached_model_works_offline(library, outage):
    library.outage = outage
    with pytest.raises(ConnectionError, match="has not been downloaded, and the Hugging Face hub cannot be"):
        load_teacher(NAME)
    library.cached.add(NAME)
    load_teacher(NAME)
    assert [model.options["local_files_only"] for model in library.models] == [True]


def test_a_wrong_name_is_refused(library):
    with pytest.raises(ValueError, match="'nobody/nothing' is neither a folder nor a model"):
        load_teacher("nobody/nothing")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *((name, "does not exist") for name in ("./x", "/no/x", "~/no x", "a/b/c", "x/", "C:\\x", "empty/x")),
        (Path("x"), "does not exist"),
        ("empty", "holds no teacher"),
        ("file", "is a file"),
        (" ", "is empty"),
    ],
)
def test_a_wrong_path_is_not_sent_to_the_hub(library, tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    Path("file").touch()
    with pytest.raises((OSError, ValueError), match=message):
        load_teacher(name)
    assert library.requests == []


def test_a_folder_may_name_only_plain_modules(library, tmp_path):
    def load(module):
        (tmp_path / "modules.json").write_text(json.dumps([{"type": module}]))
        load_teacher(tmp_path)

    for module in ("own.Transformer", "sentence_transformers.models.Router"):
        with pytest.raises(ValueError, match="could run code"):
            load(module)
    load("sentence_transformers.models.Transformer")
    assert [model.options["local_files_only"] for model in library.models] == [True]
    assert library.requests == []


def test_a_missing_or_old_library_is_refused(library):
    library.versions["sentence-transformers"] = "5.7.0"
    with pytest.raises(ImportError, match=r"6\.3 or later, not 5\.7\.0"):
        load_teacher(NAME)
    library.versions.clear()
    with pytest.raises(ImportError, match=r"needs sentence-transformers: pip install 'fastnb\[teacher\]'"):
        load_teacher(NAME)


def test_a_failure_of_the_library_is_one_line(library):
    library.failure = RuntimeError("Bad header.\nMuch more")
    with pytest.raises(ValueError, match=r"cannot be loaded: Bad header\.$"):
        load_teacher(NAME)


@pytest.mark.parametrize(
    ("module", "is_terminal", "teacher", "has_bar"),
    [
        ("io", True, NAME, True),
        ("ipykernel.iostream", False, NAME, True),
        ("io", False, NAME, False),
        ("io", True, TopicEncoder(), False),
    ],
)
def test_a_loaded_model_shows_a_bar_to_a_user(library, monkeypatch, module, is_terminal, teacher, has_bar):
    steps = []
    bar = SimpleNamespace(n=0, update=steps.append)
    monkeypatch.setitem(sys.modules, "tqdm", SimpleNamespace(tqdm=lambda **_: nullcontext(bar)))
    stream = type("Stream", (io.StringIO,), {"__module__": module, "isatty": lambda _: is_terminal})
    monkeypatch.setattr(sys, "stderr", stream())
    load_teacher(teacher).embed(["card"], Observer())
    assert steps == [1.0] * has_bar


def test_nothing_is_imported_for_a_teacher_that_is_not_named():
    code = "import sys, fastnb.cli._train; sys.exit('fastnb._learning.teacher.pretrained' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

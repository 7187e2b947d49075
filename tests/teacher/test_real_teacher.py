"""Tests all-MiniLM-L6-v2 and sentence-transformers themselves. `make test-teacher` runs these."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fastnb import TextClassifierCV, load
from fastnb._learning.teacher.encoder import load_teacher
from fastnb._learning.training import Observer
from tests.teacher.stand_in import NAME

pytestmark = pytest.mark.real_teacher

TRAIN = ["-m", "fastnb", "train", "--text", "body", "--unlabelled", "more.csv", "-o", "m.fnb"]
WITHOUT_LIBRARY = """
import pickle, sys
sys.modules.update(dict.fromkeys(["sentence_transformers", "transformers", "huggingface_hub"]))
import fastnb
for model in fastnb.load("m.fnb"), pickle.load(open("m.pickle", "rb")):
    print(model.predict(["I want a refund of this charge"])[0], "torch" in sys.modules)
"""


def run_python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def saved_folder(tmp_path_factory):
    from sentence_transformers import SentenceTransformer

    folder = tmp_path_factory.mktemp("teacher")
    SentenceTransformer(NAME).save(str(folder), create_model_card=False)
    return folder


@pytest.fixture
def folder(saved_folder, tmp_path):
    return Path(shutil.copytree(saved_folder, tmp_path / "teacher"))


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


def update_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_teacher_helps_and_its_student_needs_no_library(tickets, capfd):
    model = TextClassifierCV().fit(*tickets.few, unlabelled=tickets.more, teacher=NAME)
    assert capfd.readouterr() == ("", "")
    alone = TextClassifierCV().fit(*tickets.few, unlabelled=tickets.more)
    assert model.score(*tickets.test) > max(0.75, alone.score(*tickets.test))
    model.save("m.fnb")
    Path("m.pickle").write_bytes(pickle.dumps(model))
    assert run_python("-c", WITHOUT_LIBRARY).stdout == "billing False\n" * 2


def test_the_shell_learns_from_names_with_a_cached_model_offline(tickets, saved_folder, closed_port):
    names = [f"--describe={name}" for name in tickets.classes]
    result = run_python(*TRAIN, "--teacher", NAME, *names, HF_ENDPOINT=closed_port)
    assert result.returncode == 0 and "Loading" not in result.stderr and "Warning" not in result.stderr
    assert load("m.fnb").score(*tickets.test) > 0.7


def test_no_network_gets_one_line(tickets, tmp_path, closed_port):
    empty = dict.fromkeys(["HF_HOME", "HF_HUB_CACHE", "SENTENCE_TRANSFORMERS_HOME"], str(tmp_path / "cache"))
    [line] = run_python(
        *TRAIN, "few.csv", "--teacher", NAME, HF_ENDPOINT=closed_port, **empty
    ).stderr.splitlines()
    assert "hub cannot be reached" in line


def test_a_folder_and_tensors_give_the_same_embeddings(saved_folder):
    import torch

    texts = ["Where is my parcel?", ""]
    rows = load_teacher(saved_folder).embed(texts, Observer())
    np.testing.assert_allclose(rows, load_teacher(NAME, n_jobs=1).embed(texts, Observer()), atol=1e-5)
    tensor = torch.tensor([[3, 4]], dtype=torch.bfloat16, requires_grad=True)
    teacher = load_teacher(SimpleNamespace(encode=lambda texts: tensor))
    np.testing.assert_allclose(teacher.embed(["a"], Observer()), [[0.6, 0.8]])


def test_a_folder_without_its_tokenizer_is_refused(folder):
    for path in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        path.unlink()
    with pytest.raises(ValueError, match="cannot be loaded"):
        load_teacher(folder)


@pytest.mark.parametrize("route", ["module", "auto_map", "pickle"])
def test_no_code_of_a_folder_is_run(folder, tmp_path, route):
    import torch

    marker = tmp_path / "marker"
    (folder / "own.py").write_text(f"open({str(marker)!r}, 'w').close()\nclass Own: pass\n")
    if route == "module":
        (folder / "modules.json").write_text(json.dumps([{"name": "0", "path": "", "type": "own.Own"}]))
    elif route == "auto_map":
        classes = {"AutoConfig": "own.Own", "AutoModel": "own.Own"}
        update_json(folder / "config.json", model_type="own", auto_map=classes)
        update_json(folder / "sentence_bert_config.json", config_args={"trust_remote_code": True})
    else:
        (folder / "model.safetensors").unlink()
        update_json(folder / "config.json", dtype=None)  # so that the weights are read to find it
        writer = type("Writer", (), {"__reduce__": lambda _: (open, (str(marker), "w"))})()
        torch.save({"weight": writer}, folder / "pytorch_model.bin")
        update_json(folder / "sentence_bert_config.json", model_args={"weights_only": False})
    with pytest.raises(ValueError, match=r"cannot be loaded: .*code"):
        load_teacher(folder)
    assert not marker.exists()


def test_a_folder_cannot_choose_a_kernel(folder):
    kernel = str(folder / "kernel")
    update_json(folder / "config.json", attn_implementation=kernel)
    update_json(folder / "sentence_bert_config.json", model_args={"attn_implementation": kernel})
    assert load_teacher(folder).embed(["a"], Observer()).shape == (1, 384)

"""Model files that a release wrote, from Python and from the command line, open and answer as they did."""

import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastnb

from .command_line import run_fastnb, write_files
from .examples import answers
from .records import FIXTURES, assert_alike, read_records

FILES, COMMANDS = read_records("files"), read_records("commands")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_files(folder)
    return folder


def assert_same_predictions(printed, recorded):
    tables = (csv.DictReader(io.StringIO(text)) for text in (printed, recorded))
    for actual, expected in zip(*tables, strict=True):
        for column, cell in expected.items():
            if column.startswith("probabilit"):
                numbers = (np.array(text.split("|"), dtype=float) for text in (actual[column], cell))
                assert_allclose(*numbers, rtol=0, atol=2e-6)
            else:
                assert actual[column] == cell


def test_every_file_has_answers():
    assert FILES and COMMANDS
    assert {file.stem for file in FIXTURES.glob("[0-9]*.fnb")} == {*FILES, *COMMANDS}


@pytest.mark.parametrize("name", FILES)
def test_it_answers_alike(name):
    model = fastnb.load(FIXTURES / f"{name}.fnb")
    assert type(model).__name__ == FILES[name]["class"]
    assert_alike(answers(name, model), FILES[name]["answers"])


@pytest.mark.parametrize("name", [name for name in FILES if "compact" not in name])
def test_it_answers_alike_once_saved_again(name, tmp_path):
    fastnb.load(FIXTURES / f"{name}.fnb").save(tmp_path / "model.fnb")
    assert_alike(answers(name, fastnb.load(tmp_path / "model.fnb")), FILES[name]["answers"])


@pytest.mark.parametrize("name", FILES)
def test_a_predictor_answers_alike(name):
    actual, recorded = answers(name, fastnb.Predictor.load(FIXTURES / f"{name}.fnb")), FILES[name]["answers"]
    assert actual["labels"] == recorded["labels"]
    assert_allclose(actual["proba"], np.exp(recorded["log_proba"]), rtol=0, atol=1e-9)
    if spellings := recorded.get("spellings"):
        assert_alike(actual["spellings"], {key: spellings[key] for key in ("labels", "proba")})


@pytest.mark.parametrize("name", COMMANDS)
def test_the_command_line_predicts_alike(name, inputs, tmp_path):
    released, saved_again = FIXTURES / f"{name}.fnb", tmp_path / "model.fnb"
    fastnb.load(released).save(saved_again)
    for data, recorded in COMMANDS[name].items():
        for model in (released, saved_again):
            assert_same_predictions(run_fastnb("predict", model, inputs / data), recorded)

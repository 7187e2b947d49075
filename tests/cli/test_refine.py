"""--refine of a textbook estimate, and --no-refine as the way back."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastnb
from fastnb import TextClassifier, TextClassifierCV
from fastnb.smoothing import Laplace

CHANGES = [
    "train test.csv --update {0}",
    "train test.csv --smoothing laplace:0.5 --update {0}",
    "forget {0} some.csv",
    "merge {0} m.fnb",
    "merge m.fnb m.fnb {0}",
]


def answers(model):
    model = fastnb.load(model) if isinstance(model, str) else model
    return model.predict_proba(pd.read_csv("test.csv")["text"])


@pytest.fixture
def refined(cli):
    pd.read_csv("train.csv")[:5].to_csv("some.csv", index=False)
    cli("train train.csv --no-refine -o m.fnb")
    cli("train train.csv --smoothing laplace:1 --refine -o r.fnb")
    return Path("r.fnb")


def test_it_refines_as_python_does(refined):
    table = pd.read_csv("train.csv")
    assert_array_equal(
        answers("r.fnb"),
        answers(TextClassifier(smoothing=Laplace(), refine=True).fit(table["text"], table["label"])),
    )
    assert (answers("r.fnb") != answers("m.fnb")).any()


def test_the_flags_that_tuning_prints_repeat_it(cli):
    messages = cli("train train.csv --tune --model complement --refine -o t.fnb").err
    flags = messages.partition("--tune with: ")[2].splitlines()[0]
    cli(f"train train.csv --model complement {flags} -o again.fnb")
    table = pd.read_csv("train.csv")
    search = TextClassifierCV(fixed={"model": "complement"}).fit(table["text"], table["label"])
    expected = TextClassifier(**search.best_params_, refine=True).fit(table["text"], table["label"])
    for name in ("t.fnb", "again.fnb"):
        assert_array_equal(answers(name), answers(expected))


@pytest.mark.parametrize("command", CHANGES)
def test_a_change_is_refused_with_the_way_back(cli, refined, command):
    before = refined.read_bytes()
    assert "--no-refine" in cli(command.format(refined), "-o", "r.fnb", status=1).err
    assert refined.read_bytes() == before


@pytest.mark.parametrize("command", CHANGES)
def test_the_way_back_gives_what_an_unrefined_model_would(cli, refined, command):
    cli(command.format("m.fnb"), "--no-refine", "-o", "expected.fnb")
    cli(command.format(refined), "--no-refine", "-o", "r.fnb")
    assert fastnb.load(refined).refine is False
    assert_array_equal(answers("r.fnb"), answers("expected.fnb"))


def test_an_update_cannot_refine(cli, refined):
    assert (
        "--refine needs the documents" in cli("train test.csv --update m.fnb --refine -o n.fnb", status=1).err
    )
    assert not Path("n.fnb").exists()


def test_info_gives_the_strength_and_the_blend(cli, refined):
    refinement = fastnb.load(refined)._model.refinement
    expected = {"strength": refinement.strength, "blend": refinement.blend}
    assert json.loads(cli("info r.fnb --json").out)["refinement"] == expected
    assert f"strength {refinement.strength:.3g}, blend {refinement.blend:.3g}" in cli("info r.fnb").out
    assert "Refined" not in cli("info m.fnb").out

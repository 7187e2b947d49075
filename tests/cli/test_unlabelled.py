"""train --unlabelled"""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastnb
from tests.learning.test_unlabelled import FEW, MANY, TEST, answers, topics


@pytest.fixture(autouse=True)
def files(cli):
    pd.DataFrame({"text": FEW[0], "label": FEW[1]}).to_csv("few.csv", index=False)
    pd.DataFrame({"text": MANY[:300]}).to_csv("many.csv", index=False)
    Path("more.txt").write_text("\n".join(MANY[300:]))


@pytest.mark.parametrize("flags", ["", "--no-refine --tune"])
def test_it_learns_as_python_does(cli, flags):
    result = cli(f"train few.csv --unlabelled many.csv --unlabelled more.txt {flags} -o u.fnb")
    assert "Learnt from 600 unlabelled documents: of 24 held-out" in result.err
    assert "Trained on 24 documents" in result.err
    expected = fastnb.TextClassifierCV(refine=not flags).fit(*FEW, unlabelled=MANY)
    assert_array_equal(answers(fastnb.load("u.fnb")), answers(expected))


@pytest.mark.parametrize("columns", ["--text body --label topic", "--text 2 --label 1"])
@pytest.mark.parametrize("data", ["folder", "lines.txt", "table.csv"])
def test_the_labelled_tables_text_column_is_asked_only_of_tables(cli, columns, data):
    pd.DataFrame({"topic": FEW[1], "body": FEW[0]}).to_csv("named.csv", index=False)
    pd.DataFrame({"text": "not this column", "body": MANY}).to_csv("table.csv", index=False)
    Path("lines.txt").write_text("\n".join(MANY))
    Path("folder").mkdir()
    for number, text in enumerate(MANY):
        Path("folder", f"{number:03}.txt").write_text(text)
    result = cli(f"train named.csv {columns} --unlabelled {data} --no-refine -o u.fnb")
    assert "Classes, with weighted guesses: " in result.err
    expected = fastnb.TextClassifier().fit(*FEW, unlabelled=MANY)
    assert_array_equal(answers(fastnb.load("u.fnb")), answers(expected))


def test_a_table_without_the_text_column_is_refused(cli):
    pd.DataFrame({"topic": FEW[1], "body": FEW[0]}).to_csv("named.csv", index=False)
    pd.DataFrame({"id": 1, "message": MANY}).to_csv("table.csv", index=False)
    result = cli("train named.csv --text body --label topic --unlabelled table.csv -o u.fnb", status=1)
    assert "no column 'body'" in result.err


def test_it_says_when_it_backs_off(cli):
    Path("other.txt").write_text("autre chose\n")
    assert "were not used" in cli("train few.csv --unlabelled other.txt -o u.fnb").err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("few.csv --unlabelled many.csv --multi-label -o u.fnb", "--multi-label"),
        ("few.csv --unlabelled many.csv -o many.csv", "also an input"),
        ("few.csv --unlabelled absent.csv -o u.fnb", "absent.csv"),
        ("- --unlabelled - -o u.fnb", "Standard input"),
    ],
)
def test_refusals(cli, flags, cause):
    assert cause in cli(f"train {flags}", status=1).err
    assert not Path("u.fnb").exists()


@pytest.mark.parametrize("n_new", [1, 12])
def test_an_update_learns_from_them(cli, n_new):
    texts, labels = topics(n_new, 7)
    pd.DataFrame({"text": texts, "label": labels}).to_csv("new.csv", index=False)
    cli("train few.csv --analyzer word -o first.fnb")
    cli("train new.csv --update first.fnb -o alone.fnb")
    result = cli("train new.csv --update first.fnb --unlabelled many.csv --unlabelled more.txt -o u.fnb")
    assert "Learnt from 600 unlabelled documents" in result.err
    taught, alone = (fastnb.load(name).score(TEST[0], TEST[1].astype(str)) for name in ("u.fnb", "alone.fnb"))
    assert taught > alone + 0.03


@pytest.mark.parametrize(
    ("flag", "cause"), [("--no-refine", "only their counts"), ("--multi-label", "label")]
)
def test_an_update_of_another_model_is_refused(cli, flag, cause):
    cli(f"train few.csv {flag} -o first.fnb")
    result = cli("train few.csv --unlabelled many.csv --update first.fnb -o u.fnb", status=1)
    assert cause in result.err
    assert "unlabelled" in result.err
    assert not Path("u.fnb").exists()

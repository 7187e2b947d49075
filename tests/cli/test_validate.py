import csv
import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import fastnb
from fastnb._jobs.training.table import TableTrainer
from fastnb._jobs.training.text import TextTrainer
from fastnb._jobs.validation import folds, times


def write_rows(header, rows, path="d.csv"):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def noise(n_rows):
    """Returns distinct texts whose labels cannot be learnt, only remembered."""
    random = np.random.default_rng(0)
    return [(f"w{n}a w{n}b w{n}c", str(random.choice(["x", "y"]))) for n in range(n_rows)]


@pytest.fixture
def learnt(monkeypatch):
    """Collects the record numbers that each fold's model learns, and the models."""
    seen = []
    for kind in (TextTrainer, TableTrainer):

        def fit(self, corpus, observer, original=kind.fit):
            numbers = {int(n) for batch in corpus for n in batch.numbers}
            outcome = original(self, corpus, observer)
            seen.append((numbers, outcome.model))
            return outcome

        monkeypatch.setattr(kind, "fit", fit)
    return seen


def validate(cli, flags=""):
    return json.loads(cli(f"validate d.csv --json {flags}").out)


@pytest.mark.parametrize("most_tracked", [10, 1000])
def test_copies_are_never_on_both_sides(cli, learnt, monkeypatch, most_tracked):
    monkeypatch.setattr(folds, "MOST_TRACKED", most_tracked)
    write_rows("text label", [*noise(60), *((f" {text.upper()}", label) for text, label in noise(60))])
    assert validate(cli, "--no-refine")["documents"] == 120
    assert [sum(n not in numbers for numbers, _ in learnt) for n in range(1, 121)] == [1] * 120
    assert all((n in numbers) == (n + 60 in numbers) for numbers, _ in learnt for n in range(1, 61))


def test_the_folds_of_a_small_file_are_stratified(cli, learnt):
    write_rows("text label", [(f"doc{n}", "rare" if n < 5 else "common") for n in range(15)])
    validate(cli, "--no-refine")
    assert [model.class_count.tolist() for _, model in learnt] == [[8, 4]] * 5
    assert "Pass --folds 15" in cli("validate d.csv --folds 16", status=1).err


def test_groups_that_share_a_copy_stay_together(cli, learnt):
    rows = [(text, label, f"g{n // 3}") for n, (text, label) in enumerate(noise(30))]
    write_rows("text label who", [*rows, (*rows[0][:2], "G9 ")])
    validate(cli, "--group who --no-refine")
    for numbers, _ in learnt:
        assert len({n in numbers for n in (1, 2, 3, 28, 29, 30, 31)}) == 1
        assert len({n in numbers for n in (4, 5, 6)}) == 1


def test_a_text_in_every_group_is_left_out_of_training(cli, learnt):
    rows = [(text, label, n % 5) for n, (text, label) in enumerate(noise(30))]
    write_rows("text label who", [*rows, *(("thanks", "x", n) for n in range(5))])
    assert validate(cli, "--group who --no-refine")["documents"] == 35
    assert [(len(numbers), max(numbers) <= 30) for numbers, _ in learnt] == [(24, True)] * 5


@pytest.mark.parametrize("flag", ["--group", "--time"])
def test_the_column_of_the_split_is_a_feature_only_if_declared(cli, learnt, flag):
    write_rows("size day label", [(n % 2 + n / 100, n // 2, "xy"[n % 2]) for n in range(40)])
    assert validate(cli, f"--table {flag} day")["accuracy"] == 1
    assert learnt[-1][1].kinds["day"] == "ignored"
    validate(cli, f"--table {flag} day --column day:categorical")
    assert learnt[-1][1].kinds["day"] == "categorical"
    assert f"with {flag}" in cli(f"validate d.csv --text size {flag} absent", status=1).err


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-{m:02}-{d:02}",
        "{d}/{m}/2024",
        "{m}/{d}/24 1:05 PM",
        "{d:02}.{m:02}.2024",
        "{m},{d:02}",
        "{m}{d:02}",
    ],
)
def test_the_newest_records_are_tested(cli, learnt, monkeypatch, spelling):
    monkeypatch.setattr(times, "MOST_TRACKED", 10)
    dates = [spelling.format(m=10 - n // 2, d=20 - n) for n in range(20)]
    write_rows("text label day", [(*row, date) for row, date in zip(noise(20), dates, strict=True)])
    report = validate(cli, "--time day --no-refine")
    assert learnt[0][0] == set(range(report["documents"] + 1, 21))
    assert 3 <= report["documents"] <= 4


def test_older_copies_of_the_newest_documents_are_not_learnt(cli, learnt):
    newest = [(text.upper(), label, 2) for text, label in noise(5)]
    write_rows("text label day", [*((*row, 1) for row in noise(20)), *newest])
    assert validate(cli, "--time day --no-refine")["documents"] == 5
    assert learnt[0][0] == set(range(6, 21))
    write_rows("text label day", [(*row, day) for row in noise(20) for day in (1, 2)])
    assert "Every older record is a copy" in cli("validate d.csv --time day", status=1).err


def test_dates_that_are_ambiguous_mixed_or_absent_stop_the_job(cli, learnt):
    rows = [(*row, f"{n + 1}/{10 - n}/2024") for n, row in enumerate(noise(10))]
    write_rows("text label day", rows)
    assert "--date-order dmy" in cli("validate d.csv --time day", status=1).err
    validate(cli, "--time day --date-order mdy --no-refine")
    assert learnt[0][0] == set(range(1, 9))
    write_rows("text label day", [*rows, ("a", "x", "13/1/2024"), ("b", "x", "1/13/2024")])
    assert "mixes day-first and month-first" in cli("validate d.csv --time day", status=1).err
    write_rows("text label day", [*rows, ("a", "x", "13/1/2024"), ("b", "x", "")])
    assert "record 12" in cli("validate d.csv --time day", status=1).err
    assert validate(cli, "--time day --skip-bad-rows --no-refine")["skipped"] == 1


def test_a_long_cell_that_is_no_time_is_quoted_and_the_flag_named(cli):
    write_rows("text label day", [(*row, "no date " * 20) for row in noise(10)])
    assert "' in the --time column" in cli("validate d.csv --time day", status=1).err


def test_a_pipe_and_python_give_the_report_of_the_file(cli, monkeypatch):
    expected = json.loads(
        cli("validate train.csv --json --no-refine --class bug --errors e.csv --keep text").out
    )
    assert len(Path("e.csv").read_text().splitlines()) == expected["errors"] + 1
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("train.csv").read_bytes())))
    assert json.loads(cli("validate - --json --no-refine").out)["classes"] == expected["classes"]
    assert fastnb.validate_files(Path("train.csv"), refine=False).accuracy == expected["accuracy"]


def test_sets_of_labels_are_validated(cli):
    topics = ["cats", "dogs", "cats|dogs"]
    write_rows("text label", [(f"{topics[n % 3]} n{n}", topics[n % 3]) for n in range(45)])
    assert validate(cli, "--multi-label --folds 2")["micro_f1"] > 0.9

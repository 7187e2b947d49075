"""Jobs stop at labels that were misread, and only at those."""

import csv
import json
from pathlib import Path

import pytest

import fastnb
from fastnb.io import read_corpus

MIXED = ["red", "blue", "green", "blue", "red", "green"]


def write(labels, name="in.csv"):
    with open(name, "w", newline="", encoding="utf-8") as file:
        rows = [(f"word{n % 3} text", label, n % 4) for n, label in enumerate(labels)]
        csv.writer(file).writerows([("text", "label", "size"), *rows])


def classes(path="new.fnb"):
    return fastnb.load(path).classes_.tolist()


def label_lists(*names, **options):
    corpus = read_corpus(names, multi_label=True, **options)
    return [labels for batch in corpus for labels in batch.labels.to_pylist()]


@pytest.mark.parametrize("kind", ["", "--table"])
@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["1", "0", "1.0"], "'1' and '1.0'"),
        (["Junk", "junk", "ok"], "'Junk' and 'junk'"),
        (["<5", "<5.", ">5"], "'<5' and '<5.'"),
        (["ok", "\uff4f\uff4b"], "two ways"),
        (["on hold", "on_hold", "open"], "two ways"),
        (["[1,0,0]", "[0,1,0]"], "JSON or a list"),
        ([*MIXED, '{"choices": ["red", "blue"]}'], "--multi-label"),
        ([*MIXED, "red#blue", "blue#green"], "--multi-label and --label-delimiter '#'"),
        (["<red>", "<blue>", "<red><blue>"], "pass --multi-label."),
        ([*MIXED, "red blue", "green red"], "--label-delimiter 'space'"),
        ([*MIXED, "red, blue", "green, red"], "pass --multi-label."),
        (["red,blue", "red,green", "blue,green"], "need --multi-label"),
        (["Which colour?", '{"ImportId":"QID2"}', *MIXED], "'Which colour?' is only found directly under"),
        (["Response", *sorted(MIXED)], "under the header"),
        (["Stars", "1", "2", "1", "2"], "under the header"),
        (["Colour", *MIXED * 4], "under the header"),
        ([str(n / 37) for n in range(30)], "looks like scores"),
    ],
)
def test_misread_labels_stop_training_unless_they_are_meant(cli, labels, cause, kind):
    write(labels)
    error = cli(f"train in.csv -o new.fnb {kind}", status=1).err
    assert cause in error
    assert "--exact-labels" in error
    assert not Path("new.fnb").exists()
    cli(f"train in.csv -o new.fnb --exact-labels {kind}")
    assert classes() == sorted(set(labels))


@pytest.mark.parametrize(
    "labels",
    [
        ["+", "-"],
        ["c", "c#", "c++", "f#", "f"],
        ["A", "A-", "A+"],
        ["<=9K", ">9K"],
        [".", "...", "!"],
        ["007", "7", "-7"],
        ["fish", "beef", "stock", "fish-stock", "beef-stock"],
        ["science", "fiction", "science fiction", "true crime"],
        ["good", "very good", "bad", "very bad"],
        ["[0, 10]", "(10, 20]", "[deleted]"],
        ["Food, Drink", "Travel", "Food"],
        ["amber", *["blue"] * 20, *["red"] * 20],
        ["red", *["blue"] * 20, *["amber"] * 20],
        ["teal", *MIXED * 5, "pink"],
    ],
)
def test_good_labels_need_no_flag(cli, labels):
    write(labels)
    assert "Warning" not in cli("train in.csv -o new.fnb").err
    assert classes() == sorted(set(labels))


def test_files_that_list_every_class_once_have_no_second_header(cli):
    for name in ("a.csv", "b.csv"):
        write(range(30), name)
    assert "30 classes" in cli("train a.csv b.csv -o new.fnb").err


def test_each_survey_file_has_its_own_second_header(cli):
    for name in ("a.csv", "b.csv"):
        write(["Which colour?", *MIXED], name)
    assert "under the header" in cli("train a.csv b.csv -o new.fnb", status=1).err


@pytest.mark.parametrize("kind", ["", "--table"])
@pytest.mark.parametrize(
    ("label", "stops"),
    [
        *((label, True) for label in ("Urgent", "urgent.", "urgnet", "urgen", "urgant", "lw")),
        *((label, False) for label in ("P3", "type b", "not urgent", "low+")),
    ],
)
def test_an_update_stops_at_a_near_match_and_names_a_new_class(cli, label, stops, kind):
    write(["urgent", "low", "P2", "type a"])
    cli(f"train in.csv -o new.fnb {kind}")
    before = Path("new.fnb").read_bytes()
    write(["low", label])
    update = "train in.csv --update new.fnb -o new.fnb"
    if stops:
        assert repr(label) in cli(update, status=1).err
        assert Path("new.fnb").read_bytes() == before
    assert f"1 new class: {label!r}" in cli(update + " --exact-labels" * stops).err
    assert "new class" not in cli(update).err


def test_short_codes_are_no_typos(cli):
    write(["nor", "deu"])
    cli("train in.csv -o new.fnb")
    assert "new class: 'por'" in cli("train in.csv --as por --update new.fnb -o new.fnb").err


def test_evaluate_finds_the_class_of_another_spelling(cli):
    write(["<5", "big", "1"] * 3)
    cli("train in.csv -o new.fnb")
    write(["<5.", "BIG", "1.0"])
    assert json.loads(cli("evaluate new.fnb in.csv --json").out)["accuracy"] == 1
    assert json.loads(cli("evaluate new.fnb in.csv --json --exact-labels").out)["accuracy"] == 0


@pytest.mark.parametrize(
    ("labels", "cause"), [(["0", "1"], "No label in the input"), (["red", "red|blue"], "several joined")]
)
def test_evaluate_stops_at_misread_labels(cli, labels, cause):
    write(MIXED)
    cli("train in.csv -o new.fnb")
    write(labels)
    assert cause in cli("evaluate new.fnb in.csv", status=1).err


def test_forget_audit_and_merge_stop_at_another_spelling(cli):
    write(MIXED, "a.csv")
    write(["Red", "blue"], "b.csv")
    cli("train a.csv -o a.fnb")
    cli("train b.csv -o b.fnb")
    for command in ("forget a.fnb b.csv -o new.fnb", "audit a.csv b.csv", "merge a.fnb b.fnb -o new.fnb"):
        assert "two ways" in cli(command, status=1).err
        assert not Path("new.fnb").exists()
    cli("merge a.fnb b.fnb -o new.fnb --exact-labels")
    assert classes() == ["Red", "blue", "green", "red"]


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--as a --as b", 2, "--as"),
        ("-o other.fnb", 2, "given twice"),
        ("--min-df=2 --min-df 3", 2, "--min-df"),
        ("--lowercase --no-lowercase", 2, "only one"),
        ("--label label --label text", 1, "more than once"),
        ("--as a --unlabelled test.csv", 1, "two or more"),
    ],
)
def test_flags_that_contradict_each_other_stop(cli, flags, status, cause):
    assert cause in cli(f"train train.csv -o new.fnb {flags}", status=status).err
    assert not Path("new.fnb").exists()


def test_a_flag_may_repeat_its_value(cli):
    cli("train train.csv -o new.fnb -o new.fnb --label label --label label --symbols --symbols")
    assert classes() == classes("m.fnb")


def test_unlabelled_documents_need_two_classes(cli):
    write(["red"] * 3)
    assert "one class" in cli("train in.csv --unlabelled test.csv -o new.fnb", status=1).err


@pytest.mark.parametrize(
    ("labels", "flags", "expected"),
    [
        (["<red>", "<red><c#>", "<blue>"], "", ["blue", "c#", "red"]),
        (["red", '{"choices": ["red", "c#"]}', "blue"], "", ["blue", "c#", "red"]),
        (["red#c#", "c##blue", "c#"], "--label-delimiter #", ["blue", "c#", "red"]),
        (["red|Food, Drink", "red"], "", ["Food, Drink", "red"]),
    ],
)
def test_exports_with_several_labels(cli, labels, flags, expected):
    write(labels)
    assert "Warning" not in cli(f"train in.csv -o new.fnb --multi-label {flags}").err
    assert classes() == expected


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([*MIXED, "red#blue"], "--label-delimiter '#'"),
        (["red blue", "blue green", "green red"], "--label-delimiter 'space'"),
        (["[1,0,0]", "[0,1,1]"], "only 0 and 1"),
        (["[1. 0.]", "[0. 1.]"], "only 0 and 1"),
        (["red|blue", "red;blue"], "joined by ';'"),
        (["red|blue", "Red"], "two ways"),
        (['{"red": true}', "blue"], "not a well-formed list"),
        (['[{"labels": ["red"]}]', "blue"], "not a well-formed list"),
    ],
)
def test_misread_lists_of_labels_stop(cli, labels, cause):
    write(labels)
    assert cause in cli("train in.csv -o new.fnb --multi-label", status=1).err


def test_repeated_columns_are_the_labels_together(cli):
    Path("in.csv").write_text("text,Tags,Tags\nsky,blue,\nflag,red,blue\n")
    assert label_lists("in.csv", label="Tags") == [["blue"], ["red", "blue"]]


def test_one_label_delimiter_serves_every_file(cli):
    write(["Food, Drink"], "a.csv")
    write(["Travel|Food, Drink", "Travel"], "b.csv")
    assert label_lists("a.csv", "b.csv")[0] == label_lists("b.csv", "a.csv")[-1] == ["Food, Drink"]
    cli("train a.csv b.csv -o new.fnb --multi-label")
    assert classes() == ["Food, Drink", "Travel"]
    assert json.loads(cli("evaluate new.fnb a.csv --json").out)["unseen_labels"] == []


def test_a_stream_beside_a_file_needs_its_delimiter_named(cli):
    write(["Food, Drink"])
    assert "--label-delimiter" in cli("train in.csv - -o new.fnb --multi-label", status=1).err


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("['" + "\\'" * 40_000 + "]", "not a well-formed list"),
        ("a" + "\u0301\u0316" * 40_000, "limit of 256"),
        ("a|" * 600_000, "limit of 1 MiB"),
    ],
    ids=["open quote", "accents", "long"],
)
def test_a_huge_label_cell_is_a_bad_record(cli, cell, cause):
    write(["red", cell, "blue"])
    with pytest.raises(ValueError, match=f"record 2: .*{cause}"):
        label_lists("in.csv")
    assert label_lists("in.csv", skip_bad_rows=True) == [["red"], ["blue"]]

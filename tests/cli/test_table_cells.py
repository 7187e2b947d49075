"""Numbers, dates and categories as people write them, in files."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import fastnb

TRAIN = "train rows.csv --table -o t.fnb"
ROWS = [(800 + 131 * n + 1500 * (n % 2), 1 + n % 28, 1 + n % 7, "ab"[n % 2]) for n in range(40)]


def save(name, header, lines):
    Path(name).write_text("\n".join([header, *lines]) + "\n", "utf-8")


def scores(cli, header, *lines):
    save("new.csv", header, lines)
    return cli("predict t.fnb new.csv").out


def german(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


def test_the_model_keeps_each_column_s_conventions(cli):
    save("rows.csv", "paid;day;label", (f"{german(paid)} €;{d}/{m}/2023;{y}" for paid, d, m, y in ROWS))
    cli(TRAIN)
    assert fastnb.load("t.fnb").columns_ == {"paid": "gaussian", "day": "date"}
    expected = scores(cli, "paid,day", "2500,2023-03-04")
    assert scores(cli, "paid;day", "2.500;04/03/2023") == expected
    assert scores(cli, "Paid,Day", '"$2,500.00",4 Mar 2023') == expected
    why = json.loads(cli("explain t.fnb paid=2.500 day=4/3/23 --json").out)
    assert f"{why['probability']:.6f}" in expected
    assert "mean 2023-0" in cli("explain t.fnb").out
    save("more.csv", "paid;day;label", ["2.500;04/03/2023;c"])
    cli("train more.csv --update t.fnb -o t.fnb")
    typical = json.loads(cli("explain t.fnb --json --label c").out)
    assert [own["classes"]["c"]["mean"] for own in typical.values()] == [2500, "2023-03-04"]


def test_a_file_from_another_locale_is_read_by_what_it_shows(cli):
    save("rows.csv", "paid,size,label", (f"{paid / 1000},{d}.5,{y}" for paid, d, _, y in ROWS))
    cli(TRAIN)
    assert scores(cli, "paid;size", "2,125;3") == scores(cli, "paid,size", "2.125,3")
    assert scores(cli, "paid;size", "2.125;3,5") == scores(cli, "paid,size", "2125,3.5")
    assert scores(cli, "paid,size", '"2,125","3,5"') == scores(cli, "paid,size", "2.125,3.5")


def test_dates_that_could_be_either_stop_training(cli):
    save("rows.csv", "day,label", (f"{1 + d % 12}/{m}/2023,{y}" for _, d, m, y in ROWS))
    message = cli(TRAIN, status=1).err
    assert "record 1: its 'day' is '2/1/2023'" in message and "date-dmy" in message
    assert not Path("t.fnb").exists()
    cli(f"{TRAIN} --column day:date-mdy")
    assert scores(cli, "day", "3/4/2023") == scores(cli, "day", "2023-03-04")


def test_na_is_a_region_unless_it_is_named_as_missing(cli):
    save("rows.csv", "region,label", ["EU,a", "APAC,a", "NA,b"] * 10)
    for flags, left_out in (("", []), ("--missing NA", ["region"])):
        cli(f"{TRAIN} {flags}")
        assert json.loads(cli("explain t.fnb region=NA --json").out)["left_out"] == left_out


def test_a_key_that_comes_late_is_a_column(cli):
    early = [json.dumps({"size": n / 2, "label": "ab"[n % 2]}) for n in range(1100)]
    Path("first.jsonl").write_text("\n".join([*early, '{"own": {"late": "x"}, "label": "a"}']))
    Path("second.jsonl").write_text('{"later": "x", "label": "b"}')
    cli("train first.jsonl second.jsonl --table -o t.fnb")
    kinds = fastnb.load("t.fnb").columns_
    assert kinds == {"size": "gaussian", "own.late": "categorical", "later": "categorical"}


@pytest.mark.parametrize(("line", "cause"), [("$5;Free", "no number"), ("1.234,5;x\n1.234;x", "ambiguous")])
def test_columns_of_earlier_formats_read_only_plain_cells(cli, line, cause):
    model = fastnb.MixedNB().fit({"paid": [1, 2, 2, 4], "plan": ["free", "free", "team", "team"]}, [*"aabb"])
    model._model = replace(
        model._model, columns=tuple(replace(own, conventions=None) for own in model._model.columns)
    )
    model.save("t.fnb")
    assert scores(cli, "paid;plan", "2,5;Free") == scores(cli, "paid,plan", "2.5,unseen")
    save("new.csv", "paid;plan", [line])
    assert cause in cli("predict t.fnb new.csv", status=1).err

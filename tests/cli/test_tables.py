"""Table models from the shell."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastnb
from fastnb import MixedNB

FEATURES = ["size", "town", "note"]
KINDS = {"size": "gaussian", "town": "categorical", "note": "text"}
TRAIN = "train --table --label kind --column note:text -o t.fnb"


def frame():
    random = np.random.default_rng(0)
    is_big = random.random(60) < 0.5
    size = (10 + 3 * is_big + random.normal(0, 2, 60)).round(2)
    size[3] = np.nan
    towns = np.array(["Bath, UK", 'The "Hub"', "Köln", None])[random.integers(0, 3, 60) + is_big]
    notes = [" ".join(random.choice(["wide", "tall", "low", "thin"][1 - big : 4 - big], 3)) for big in is_big]
    return pd.DataFrame(
        {"size": size, "kind": np.where(is_big, "big", "small"), "town": towns, "note": notes}
    )


ROWS = frame()
CSV = ROWS.to_csv(index=False)


def spaced():
    quoted = [
        [json.dumps(c, ensure_ascii=False).replace('\\"', '""') for c in row]
        for row in ROWS.astype(object).fillna("NA").values
    ]
    return "".join(" " + ",  ".join(row) + " \n" for row in [[f'"{name}"' for name in ROWS], *quoted])


def shards(path):
    for town, rows in ROWS.fillna({"town": "__HIVE_DEFAULT_PARTITION__"}).groupby("town"):
        folder = path / f"town={town.replace(chr(34), '%22')}"
        folder.mkdir(parents=True)
        rows.drop(columns="town").to_parquet(folder / "part.parquet")


SAVERS = {
    "plain.csv": lambda path: path.write_text(CSV, "utf-8"),
    "spaced.csv": lambda path: path.write_text(spaced(), "utf-8"),
    "title.csv": lambda path: path.write_text(f"Sizes, by town\n\n{CSV}", "utf-8"),
    "index.csv": lambda path: ROWS.to_csv(path, na_rep="NA"),
    "german.csv": lambda path: ROWS.to_csv(path, sep=";", decimal=",", index=False),
    "german.tsv": lambda path: ROWS.to_csv(path, sep="\t", decimal=",", index=False),
    "rows.jsonl": lambda path: ROWS.to_json(path, orient="records", lines=True),
    "sparse.json": lambda path: path.write_text(json.dumps([dict(r.dropna()) for _, r in ROWS.iterrows()])),
    "rows.parquet": lambda path: ROWS.astype({"town": "category"}).to_parquet(path, index=True),
    "rows.arrow": lambda path: ROWS.to_feather(path),
}


@pytest.fixture
def shell(cli):
    Path("rows.csv").write_text(CSV, "utf-8")
    cli(f"{TRAIN} rows.csv")
    return cli


@pytest.fixture
def pipe(monkeypatch):
    return lambda text: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def reference(rows=ROWS):
    return MixedNB(KINDS).fit(rows[FEATURES], rows["kind"])


def assert_predicts(shell, arguments, rows=ROWS, model=None):
    found = pd.read_csv(io.StringIO(shell(f"predict {arguments} --class big").out))["class_probability"]
    expected = (model or reference()).predict_proba(rows[FEATURES])[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("name", SAVERS)
def test_every_way_of_saving_gives_the_model_that_python_does(shell, name):
    SAVERS[name](Path(name))
    assert_predicts(shell, f"t.fnb {name}")
    assert "Warning" not in shell(f"{TRAIN} {name}").err
    assert fastnb.load("t.fnb").columns_ == KINDS
    assert_predicts(shell, "t.fnb rows.csv")


def test_shards_and_their_folder_columns(shell):
    shards(Path("hive"))
    shell(f"{TRAIN} hive")
    assert_predicts(shell, "t.fnb rows.csv")
    shell("predict t.fnb hive -o out/")
    assert sum(len(pd.read_parquet(path)) for path in Path("out").glob("*/*.parquet")) == len(ROWS)


def test_a_pipe_is_read_twice_and_keeps_its_name(shell, pipe):
    pipe(CSV)
    shell(f"{TRAIN} -")
    pipe(CSV)
    assert_predicts(shell, "t.fnb -")
    pipe(CSV + "wide,big,,\n")
    assert "standard input, record 61" in shell(f"{TRAIN} -", status=1).err


def test_columns_match_by_name(shell):
    ROWS[FEATURES[::-1]].rename(columns=str.upper).assign(extra=1).to_csv("other.csv", index=False)
    assert_predicts(shell, "t.fnb other.csv")
    ROWS.drop(columns="town").to_csv("other.csv", index=False)
    assert "no column 'town'" in shell("predict t.fnb other.csv", status=1).err


def test_nested_fields_are_columns_and_absent_keys_are_missing(shell):
    records = [{"kind": row.kind, "own": {"town": row.town}, "note": row.note} for row in ROWS.itertuples()]
    Path("nested.jsonl").write_text("\n".join(map(json.dumps, records)))
    shell("train nested.jsonl --table --label kind -o n.fnb")
    assert list(fastnb.load("n.fnb").columns_) == ["own.town", "note"]
    ROWS[["size", "note"]].to_json("part.jsonl", orient="records", lines=True)
    assert "No JSON record has 'town'" in shell("predict t.fnb part.jsonl").err
    assert_predicts(shell, "t.fnb part.jsonl", ROWS.assign(town=None))


@pytest.mark.parametrize("trained_with_header", [True, False])
def test_with_no_header_columns_go_by_position(shell, trained_with_header):
    ROWS.to_csv("all.csv", header=False, index=False, sep=";", decimal=",")
    ROWS[FEATURES].to_csv("unlabelled.csv", header=False, index=False)
    ROWS[FEATURES[:2]].to_csv("narrow.csv", header=False, index=False)
    if not trained_with_header:
        assert "--no-header" in shell("train all.csv --table --label 2 -o t.fnb", status=1).err
        shell("train all.csv --table --no-header --label 2 --column 4:text -o t.fnb")
        assert_predicts(shell, "t.fnb all.csv")
    assert_predicts(shell, "t.fnb all.csv --no-header")
    assert_predicts(shell, "t.fnb unlabelled.csv --no-header")
    assert ROWS.note[0] in shell("predict t.fnb unlabelled.csv --no-header --keep 3").out.splitlines()[1]
    report = json.loads(shell("evaluate t.fnb all.csv --no-header --json").out)
    assert report["accuracy"] == pytest.approx(reference().score(ROWS[FEATURES], ROWS["kind"]))
    assert "by position" in shell("predict t.fnb narrow.csv --no-header", status=1).err
    assert "by position" in shell("evaluate t.fnb unlabelled.csv --no-header", status=1).err


def test_a_cell_that_is_no_number_is_a_bad_record(shell):
    ROWS.to_csv("odd.csv", index=False, na_rep="?")
    for command in (f"{TRAIN} odd.csv", "predict t.fnb odd.csv"):
        message = shell(command, status=1).err
        assert "odd.csv, record 4: its 'size' is '?'" in message and "--missing" in message
        assert "Skipped 1 bad record" in shell(f"{command} --skip-bad-rows").err
    shell(f"{TRAIN} rows.csv")
    assert_predicts(shell, "t.fnb odd.csv --missing ?")
    shell(f"{TRAIN} odd.csv --missing ?")
    assert_predicts(shell, "t.fnb odd.csv")
    assert json.loads(shell("info t.fnb --json").out)["training_input"]["missing"] == ["?"]


def test_categories_match_however_a_file_spells_them(shell):
    is_big = (ROWS["kind"] == "big").to_numpy()
    days = pd.to_datetime(np.where(is_big, "2024-03-01", "2024-03-02"))
    typed = pd.DataFrame({"year": 2007 + is_big, "paid": is_big, "day": days, "kind": ROWS["kind"]})
    typed.to_csv("a.csv", index=False)
    typed.astype({"year": float}).to_csv("b.csv", index=False)
    typed.to_parquet("c.parquet")
    typed.to_json("d.jsonl", orient="records", lines=True, date_format="iso")
    files = ["a.csv", "b.csv", "c.parquet", "d.jsonl"]
    for file in files:
        shell(f"train {file} --table --label kind -o t.fnb")
        assert len({shell(f"predict t.fnb {other} --output-format csv").out for other in files}) == 1
        why = shell("explain t.fnb year=2008.00 paid=TRUE day=2024-03-01 --json").out
        assert json.loads(why)["left_out"] == []


def test_a_missing_label(shell):
    Path("more.csv").write_text(CSV + "9,NA,,\n", "utf-8")
    assert "'NA' looks like a missing value" in shell(f"{TRAIN} more.csv", status=1).err
    shell(f"{TRAIN} more.csv --exact-labels")
    assert "NA" in fastnb.load("t.fnb").classes_
    assert "label is missing" in shell(f"{TRAIN} more.csv --missing NA --skip-bad-rows").err
    assert_predicts(shell, "t.fnb rows.csv")


def test_kinds_and_weights_are_printed_and_kept(shell):
    printed = shell(f"{TRAIN} rows.csv --tune --ignore TOWN --column 1:binned").err
    columns = json.loads(shell("info t.fnb --json").out)["columns"]
    assert [own["kind"] for own in columns.values()] == ["binned", "ignored", "text"]
    for text in (printed, shell("info t.fnb").out):
        assert ["size", "binned", f"{columns['size']['weight']:.2f}"] in map(str.split, text.splitlines())
    ROWS[["size", "note"]].to_csv("less.csv", index=False)
    assert_predicts(shell, "t.fnb less.csv", model=fastnb.load("t.fnb"))
    assert " to " in shell("explain t.fnb").out


def test_models_from_python(shell):
    reference().save("named.fnb")
    assert_predicts(shell, "named.fnb rows.csv")
    assert json.loads(shell("evaluate named.fnb rows.csv --label kind --json").out)["documents"] == 60
    array = ROWS[FEATURES].to_numpy()
    MixedNB({2: "text"}).fit(array, ROWS["kind"]).save("array.fnb")
    pd.DataFrame(array).to_csv("numbered.csv", index=False)
    pd.DataFrame(array).to_csv("bare.csv", index=False, header=False)
    assert_predicts(shell, "array.fnb numbered.csv")
    assert_predicts(shell, "array.fnb bare.csv --no-header")
    assert "--no-header" in shell("predict array.fnb bare.csv", status=1).err
    assert json.loads(shell("evaluate array.fnb rows.csv --label 2 --json").out)["documents"] == 60


def test_an_update_adds_rows(shell):
    ROWS[:40].to_csv("first.csv", index=False)
    ROWS[40:].iloc[:, ::-1].to_csv("rest.csv", index=False)
    shell(f"{TRAIN} first.csv")
    assert "Trained on 20 rows" in shell("train rest.csv --update t.fnb -o t.fnb").err
    assert_predicts(shell, "t.fnb rows.csv")


def test_filter_and_mistakes_give_the_rows(shell):
    Path("spaced.csv").write_text(spaced(), "utf-8")
    header, *lines = spaced().splitlines()
    predicted = reference().predict(ROWS[FEATURES])
    kept = [line for line, label in zip(lines, predicted, strict=True) if label == "big"]
    assert shell("filter t.fnb spaced.csv --class big").out.splitlines() == [header, *kept]
    shell("filter t.fnb spaced.csv --annotate -o all.csv")
    assert pd.read_csv("all.csv", skipinitialspace=True)["fastnb_label"].tolist() == predicted.tolist()
    ROWS.assign(kind="big").to_csv("wrong.csv", index=False)
    shell("evaluate t.fnb wrong.csv --errors errors.csv")
    errors = pd.read_csv("errors.csv")
    assert json.loads(errors.text[0])["note"] == ROWS.note[errors.record[0] - 1]


def test_explain_a_row(shell, pipe):
    expected = reference().explain({"size": 12.5, "town": "Köln", "note": None})
    pipe('{"size": 12.5, "town": "Köln", "id": 7}')
    for words in (["SIZE=12.5", "town=Köln"], ['{"size": 12.5, "town": "Köln", "note": null}'], ["-"]):
        found = json.loads(shell("explain t.fnb --json", *words).out)
        parts = {part["column"]: part["log_odds"] for part in found["contributions"]}
        assert parts == pytest.approx(dict(expected.contributions)) and found["left_out"] == ["note"]
    assert f"{expected.score:+.3f}" in shell("explain t.fnb size=12.5 town=Köln").out


def test_explain_the_columns(shell):
    found = json.loads(shell("explain t.fnb --json --label big").out)
    big = ROWS[ROWS.kind == "big"]
    assert found["size"]["classes"]["big"]["mean"] == pytest.approx(big["size"].mean())
    assert found["town"]["classes"] == {"big": {"shares": pytest.approx(dict(big.town.value_counts(True)))}}
    assert found["note"]["classes"]["big"]["terms"][0] == "wide"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        *(
            (f"{TRAIN} rows.csv {flag}", f"{flag.split()[0]} cannot go with --table")
            for flag in (
                *("--text note", "--multi-label", "--as big", "--unlabelled rows.csv", "--scoring accuracy"),
                *("--refine", "--no-lowercase", "--min-count 2", "--max-memory 1GB", "--scheduler none"),
            )
        ),
        (f"{TRAIN} rows.csv --column size:odd", "COL:KIND"),
        (f"{TRAIN} rows.csv --ignore sise", "no column 'sise'"),
        (f"{TRAIN} rows.csv --ignore kind", "is the label"),
        (f"{TRAIN} rows.csv --ignore note", "both ignored and text"),
        (f"{TRAIN} rows.csv --format lines", "holds documents"),
        ("train rows.csv --table -o t.fnb", "no column 'label'"),
        ("train train.csv --ignore text -o t.fnb", "--ignore needs --table"),
        ("train train.csv --missing ? -o t.fnb", "--missing is for table models"),
        ("train train.csv --table --update m.fnb -o t.fnb", "--table cannot go with"),
        ("train rows.csv --ignore town --update t.fnb -o t.fnb", "--ignore cannot go with"),
        ("forget t.fnb rows.csv -o t.fnb", "would forget every"),
        ("predict t.fnb rows.csv --known-share", "--known-share cannot go with"),
        ("predict t.fnb rows.csv --text note", "--text cannot go with"),
        ("explain t.fnb sise=1", "no column 'sise'"),
        ("explain t.fnb size=wide", "'wide', which is no number"),
        ("explain t.fnb wide", "COL=VALUE"),
        ("explain t.fnb {size", "not one JSON object"),
    ],
)
def test_refusals(shell, command, cause):
    before = Path("t.fnb").read_bytes()
    assert cause in shell(command, status=1).err
    assert Path("t.fnb").read_bytes() == before

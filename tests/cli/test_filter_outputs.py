"""What `filter` and `predict` write for odd labels and odd records."""

import json
import sqlite3
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastnb._jobs.evaluate.mistakes import open_mistakes_table
from fastnb._jobs.filter.class_folders import folder_names
from fastnb.io._writers import escape_formula

GOOD, BAD = '{"text": "refund my invoice"}', '{"text": {}}'


def test_labels_that_are_signs_are_written_unchanged(cli):
    Path("signs.csv").write_text("text,label\ngreat fun,+\nvery dull,-\n")
    cli("train signs.csv -o signs.fnb")
    assert [line[:2] for line in cli("predict signs.fnb signs.csv").out.splitlines()[1:]] == ["+,", "-,"]
    assert "great fun,+,+," in cli("filter signs.fnb signs.csv --annotate").out
    assert list(map(escape_formula, ["--", "-A1", "+-1+A1"])) == ["--", "'-A1", "'+-1+A1"]


def test_a_label_never_takes_the_folder_of_another():
    (folder,) = folder_names(["x:y"])
    assert len({name.casefold() for name in folder_names(["x:y", folder.upper(), "other"])}) == 3
    assert len(set(folder_names([folder, "x:y"]))) == 2


@pytest.fixture
def table_model(cli):
    rows = [{"size": number // 2 * 2, "label": "small" if number < 20 else "large"} for number in range(40)]
    Path("sizes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    cli("train sizes.jsonl --table -o t.fnb")
    return "t.fnb"


@pytest.mark.parametrize("content", ['{"size": 3}\n{}\n{ }\n', "{}\n"])
def test_an_empty_object_is_annotated_as_valid_json(cli, table_model, content):
    Path("new.jsonl").write_text(content)
    lines = cli(f"filter {table_model} new.jsonl --annotate").out.splitlines()
    assert len(lines) == content.count("\n")
    assert list(json.loads(lines[-1])) == ["fastnb_label", "fastnb_probability"]


@pytest.mark.parametrize(
    ("name", "content", "rejected"),
    [
        ("in.jsonl", f"{GOOD}\n{BAD}\nbroken\n", f"{BAD}\nbroken\n"),
        ("in.json", f"[{GOOD}, {BAD}, 7]", f"[\n{BAD},\n7\n]\n"),
        ("in.csv", "id,text\n1,refund my invoice\n2,too,wide\n", "2,too,wide\n"),
    ],
)
@pytest.mark.parametrize("flags", ["", "--annotate"])
def test_bad_records_go_to_the_rejected(cli, name, content, rejected, flags):
    Path(name).write_text(content)
    cli(f"filter m.fnb {name} --class billing -o kept-{name} --rejected rest-{name} --skip-bad-rows {flags}")
    assert "refund my invoice" in Path(f"kept-{name}").read_text()
    assert Path(f"rest-{name}").read_text().endswith(rejected)


def test_a_bad_row_of_parquet_has_null_annotations(cli, table_model):
    pq.write_table(pa.table({"size": ["3", "huge", "35"]}), "in.parquet")
    cli(
        f"filter {table_model} in.parquet --class small -o a.parquet --rejected b.parquet",
        "--skip-bad-rows",
        "--annotate",
    )
    rest = pq.read_table("b.parquet", columns=["size", "fastnb_label"])
    assert rest.to_pydict() == {"size": ["huge", "35"], "fastnb_label": [None, "large"]}


def test_one_parquet_file_gains_the_columns_of_its_folders(cli):
    for year in ("2020", "2021"):
        Path(f"lake/year={year}").mkdir(parents=True)
        pq.write_table(pa.table({"text": ["refund my invoice"]}), f"lake/year={year}/part.parquet")
    cli("filter m.fnb lake --class billing -o one.parquet")
    assert pq.read_table("one.parquet")["year"].to_pylist() == ["2020", "2021"]


def test_a_full_disk_is_named_when_mistakes_are_sorted(tmp_path, monkeypatch):
    monkeypatch.setenv("SQLITE_TMPDIR", str(tmp_path))
    with pytest.raises(OSError, match=r"temporary file in .+: disk is full"), open_mistakes_table([]):
        raise sqlite3.OperationalError("disk is full")

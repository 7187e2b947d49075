import csv
import gzip
import json
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import fastnb
from fastnb import TextClassifier
from fastnb._learning.auditing import _words_against

THINGS = ["film", "cast", "plot", "score", "script", "ending"]
SOUND = "text,label\n" + "".join(f"good {thing},pos\ndull {thing},neg\n" for thing in THINGS)


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_command_agrees_with_python(cli):
    out = cli("audit train.csv -o s.csv --top 3").out
    given, written = rows_of("train.csv"), rows_of("s.csv")
    report = fastnb.audit([row["text"] for row in given], [row["label"] for row in given])
    assert f"{report.accuracy:.4f}" in out
    assert out.count("train.csv") == 3
    assert [row["text"] for row in written] == [given[row]["text"] for row in report.suspects]
    assert [row["suggested"] for row in written] == report.suggested[report.suspects].tolist()
    probabilities = [float(row["probability"]) for row in written]
    assert probabilities == pytest.approx(report.probability[report.suspects], abs=1e-6)


def test_records_are_numbered_as_in_messages_and_explained(cli):
    Path("a.csv").write_text(SOUND)
    Path("b.csv").write_text("text,label\ndull tale,neg\nno label,\ngood acting,neg\n")
    result = cli("audit a.csv b.csv --skip-bad-rows -o s.csv -n 1")
    first = rows_of("s.csv")[0]
    assert f"b.csv, record {int(first['record']) - 1}:" in result.err
    assert (first["file"], first["text"], first["suggested"]) == ("b.csv", "good acting", "pos")
    assert first["against"].startswith("good")
    place, text, label, suggested, against = result.out.splitlines()[-5:]
    assert place == f"b.csv, record {first['record']}"
    assert [line.split()[1] for line in (text, label, suggested)] == ["good", "neg", "pos"]
    assert against.endswith(first["against"])


def test_a_folder_names_each_document(cli):
    for number, line in enumerate([*SOUND.splitlines()[1:], "good acting,neg"]):
        text, label = line.split(",")
        Path("reviews", label).mkdir(parents=True, exist_ok=True)
        Path("reviews", label, f"{number}.txt").write_text(text)
    path = str(Path("reviews", "neg", "12.txt"))
    assert path in cli("audit reviews -n 1 -o s.csv").out
    assert rows_of("s.csv")[0]["path"] == path


def test_character_ngrams_are_reported_as_words():
    model = TextClassifier(analyzer="char", ngram_range=(1, 4)).fit(
        ["good film", "dull film"], ["pos", "neg"]
    )
    assert _words_against(model._fitted_model(), "Good, not dull", "neg")[0] == "good"


def test_conflicts_are_shown_and_the_formats_agree(cli):
    Path("a.csv").write_text(SOUND + "Good film,neg\n")
    out = cli("audit a.csv -o s.parquet --keep label").out
    assert "1 text in 2 records" in out
    assert [line.split()[0] for line in out.splitlines()[-2:]] == ["pos", "neg"]
    cli("audit a.csv -o s.jsonl.gz --keep label")
    with gzip.open("s.jsonl.gz") as file:
        rows = list(map(json.loads, file))
    assert rows == [pytest.approx(row, abs=1e-6) for row in pq.read_table("s.parquet").to_pylist()]
    assert [row["text"] for row in rows if row["conflict"] == 1] == ["Good film", "good film"]
    assert all(row["input_label"] == row["label"] for row in rows)


def test_users_text_stays_text(cli):
    Path("a.csv").write_text(SOUND + "=good [red]\x1b[2J,@odd\n")
    out = cli("audit a.csv -o s.csv").out
    assert "\x1b" not in out
    assert r"=good [red]\x1b[2J" in out
    first = rows_of("s.csv")[0]
    assert (first["text"], first["label"]) == ("'=good [red]\x1b[2J", "'@odd")


def test_stdin_gives_the_same(cli):
    command = [sys.executable, "-m", "fastnb", "audit", "--top", "0"]
    piped = subprocess.run(command, input=Path("train.csv").read_bytes(), capture_output=True, check=True)
    assert piped.stdout.decode().splitlines() == cli("audit train.csv --top 0").out.splitlines()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train.csv -o train.csv", "also an input"),
        ("train.csv -o s.xlsx", "cannot be written as .xlsx"),
        ("train.csv --label a --label b", "Give --label once"),
        ("one.csv -o s.csv", "at least two classes"),
    ],
)
def test_refusals(cli, arguments, message):
    Path("one.csv").write_text("text,label\naa,x\nbb,x\n")
    assert message in cli(f"audit {arguments}", status=1).err
    assert not Path("s.csv").exists()

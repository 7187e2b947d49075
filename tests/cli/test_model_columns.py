"""The columns and format that a model was trained with are the defaults for its later input."""

import csv
import io
import json
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import fastnb
from fastnb._jobs.model_input import with_model_defaults
from fastnb._store.training_input import TrainingInput
from fastnb.io import read_corpus

OWN = {"body": ["win cash", "lunch at noon"], "queue": ["spam", "ham"]}
DEFAULT = {"text": OWN["body"], "label": OWN["queue"]}
BOTH = {"text": OWN["body"][::-1], "label": ["open", "closed"], **OWN}
MAIL = "Subject: cash\nFrom: a@example.com\n\nwin it\n"


def save(name, columns):
    table = pa.table(columns)
    if name.endswith(".parquet"):
        parquet.write_table(table, name)
    elif name.endswith(".jsonl"):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    else:
        with open(name, "w", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return name


def predicted(result):
    return [row["label"] for row in csv.DictReader(io.StringIO(result.out))]


class WindowsPipe(io.BytesIO):
    """It says that it can seek, and cannot."""

    def seek(self, offset, whence=0):
        return 0


@pytest.fixture
def own(cli):
    cli(f"train {save('own.csv', OWN)} --text body --label queue -o own.fnb")
    return cli


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.jsonl", "a.parquet"])
def test_the_models_columns_win_and_the_default_ones_still_serve(own, name):
    for columns in (BOTH, OWN, DEFAULT):
        save(name, columns)
        assert predicted(own(f"predict own.fnb {name}")) == ["spam", "ham"]
        assert json.loads(own(f"evaluate own.fnb {name} --json").out)["accuracy"] == 1


def test_each_file_is_read_by_the_columns_that_it_has(own):
    own(f"train {save('a.csv', BOTH)} {save('b.csv', DEFAULT)} --update own.fnb -o own.fnb")
    model = fastnb.load("own.fnb")
    assert (model.classes_.tolist(), model.class_count_.tolist()) == (["ham", "spam"], [3, 3])


def test_a_flag_wins_even_if_it_names_the_default(own):
    save("a.csv", BOTH | {"label": ["ham", "spam"]})
    assert predicted(own("predict own.fnb a.csv --text text")) == ["ham", "spam"]
    assert json.loads(own("evaluate own.fnb a.csv --text text --label label --json").out)["accuracy"] == 1


def test_a_file_with_neither_is_told_the_models_column(own):
    assert "'body'" in own(f"predict own.fnb {save('a.csv', {'a': ['1'], 'b': ['2']})}", status=1).err


def test_lines_folders_and_partitions_need_no_flag(own):
    Path("a.txt").write_text("win cash\nlunch at noon\n")
    assert predicted(own("predict own.fnb a.txt")) == ["spam", "ham"]
    for body, queue in zip(*OWN.values(), strict=True):
        for path, content in [(f"docs/{queue}/1", body), (f"parts/queue={queue}/1.csv", f"body\n{body}\n")]:
            Path(path).parent.mkdir(parents=True)
            Path(path).write_text(content)
    for folder in ("docs", "parts"):
        assert json.loads(own(f"evaluate own.fnb {folder} --json").out)["accuracy"] == 1


def test_python_reads_the_models_columns_too(own):
    fastnb.filter_files(fastnb.load("own.fnb"), save("a.csv", BOTH), "kept.csv", classes="spam")
    assert Path("kept.csv").read_text().splitlines()[1:] == ["lunch at noon,open,win cash,spam"]


def test_several_text_columns_and_positions(cli):
    save("a.csv", {"title": ["win", "lunch"], **OWN})
    save("b.csv", DEFAULT)
    for flags in ("--text title --text body --label queue", "--text 2 --label queue"):
        cli(f"train a.csv {flags} -o t.fnb")
        assert predicted(cli("predict t.fnb a.csv b.csv")) == ["spam", "ham"] * 2
    assert "trained on column 2" in cli(f"predict t.fnb {save('c.csv', OWN | DEFAULT)}", status=1).err


def test_a_row_of_empty_cells_is_not_learnt_under_one_label(own):
    Path("a.csv").write_text("id,body\n1,cash\n,\n2,prize\n")
    own("train a.csv --as spam --update own.fnb -o own.fnb")
    assert fastnb.load("own.fnb").class_count_.tolist() == [1, 3]


def test_a_model_given_as_data_is_called_a_model(own):
    assert "it is a fastnb model" in own("predict m.fnb own.fnb", status=1).err


@pytest.mark.parametrize("content, format", [(MAIL, "mail"), ("Note: win cash" + " now" * 2000 + "\n", None)])
def test_a_look_at_standard_input_loses_nothing(monkeypatch, content, format):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(WindowsPipe(content.encode())))
    corpus = with_model_defaults(read_corpus("-", label=None), TrainingInput(format="mail"))
    assert corpus.request.format == format
    ((text,),) = [batch.texts for batch in corpus]
    assert "cash" in text
    assert text.split()[-1] == content.split()[-1]


def test_a_model_of_mail_reads_mail_unless_the_input_is_something_else(cli):
    def format_of(path, **options):
        corpus = with_model_defaults(read_corpus(path, **options), TrainingInput(format="mail"))
        return corpus.request.format

    Path("box/spam").mkdir(parents=True)
    Path("box/spam/0").write_text("no header\n")
    Path("box/spam/1").write_text(MAIL)
    assert [format_of(path) for path in ("box", "box/spam/1")] == ["mail"] * 2
    assert [format_of(path) for path in ("train.csv", "box/spam/0")] == [None] * 2
    assert format_of("box", format="folder") == "folder"


def test_a_table_model_trained_with_no_header_stops_at_one(cli):
    rows = "a,y,n\nb,n,y\n" * 6
    Path("bare.csv").write_text(rows)
    Path("named.csv").write_text("party,tax,trade\n" + rows)
    cli("train bare.csv --table --no-header --label 1 -o t.fnb")
    result = cli("predict t.fnb bare.csv")
    assert (predicted(result), result.err) == (["a", "b"] * 6, "")
    assert "looks like a header" in cli("predict t.fnb named.csv", status=1).err

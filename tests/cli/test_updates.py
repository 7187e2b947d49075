"""Starting, updating and correcting a model file, and what it remembers."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import fastnb
from fastnb._scoring.model_card import ModelCard
from fastnb._store.model_file import read_model, write_model
from fastnb._store.training_input import TrainingInput
from fastnb.cli._app import COMMANDS

TABLE = "id,body,kind\n1,win cash,spam\n2,lunch at noon,ham\n"


def sizes(path):
    model = fastnb.load(path)
    return dict(zip(model.classes_.tolist(), model.class_count_.tolist(), strict=True))


@pytest.fixture
def pipe(monkeypatch):
    readers = []

    def feed(text):
        reader, writer = os.pipe()
        os.write(writer, text.encode())
        os.close(writer)
        readers.append(io.FileIO(reader))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(readers[-1])))

    yield feed
    for reader in readers:
        reader.close()


def test_a_hook_starts_updates_and_corrects_a_model(cli):
    Path("a.txt").write_text("lunch at noon\n")
    assert "Classes: 'spam' 1.\n" in cli("train a.txt --as spam -o h.fnb").err
    assert "spam,1" in cli("predict h.fnb a.txt").out
    assert "every document" in cli("forget h.fnb a.txt --as spam -o h.fnb", status=1).err
    cli("train a.txt --as ham --update h.fnb -o h.fnb")
    cli("forget h.fnb a.txt --as other -o h.fnb", status=1)
    assert sizes("h.fnb") == {"ham": 1, "spam": 1}
    cli("forget h.fnb a.txt --as spam -o h.fnb")
    assert sizes("h.fnb") == {"ham": 1}


def test_forget_undoes_an_update(cli):
    cli("train train.csv --no-refine -o m.fnb")
    cli("train test.csv --update m.fnb -o n.fnb")
    cli("forget n.fnb test.csv -o n.fnb")
    for name in ("m.fnb", "n.fnb"):  # the card remembers that documents came and went
        write_model(read_model(name)._replace(card=ModelCard()), name)
    assert Path("n.fnb").read_bytes() == Path("m.fnb").read_bytes()


def test_as_refuses_what_it_cannot_mean(cli):
    assert "Use one" in cli("train train.csv --as a --label kind -o n.fnb", status=1).err
    assert "printable" in cli("train train.csv -o n.fnb --as", " ", status=2).err
    assert "at most 256" in cli("train train.csv -o n.fnb --as", "a" * 257, status=2).err


@pytest.mark.parametrize("old, new", [("spam", "Spam"), ("1.0", "1")])
def test_an_update_stops_at_a_class_spelt_another_way(cli, old, new):
    cli(f"train train.csv --as {old} -o n.fnb")
    assert "two ways" in cli(f"train test.csv --as {new} --update n.fnb -o n.fnb", status=1).err
    assert "new class: 'other'" in cli("train test.csv --as other --update n.fnb -o n.fnb").err


def test_updates_from_several_processes_all_count(cli):
    for name in "abcd":
        Path(name).write_text("some words\n")
    cli("train a --as a -o a.fnb")
    cli("train d --as d --update m.fnb -o n.fnb")
    os.symlink("n.fnb", "link.fnb")
    commands = ["merge n.fnb a.fnb", "train b --as b --update n.fnb", "train c --as c --update link.fnb"]
    commands += ["forget n.fnb d --as d"]
    # Each dawdles before it writes, so that without the lock they would overlap.
    slow = "import os, time; f = os.fsync; os.fsync = lambda d: (time.sleep(0.2), f(d)); "
    script = slow + "from fastnb.cli import main; main()"
    jobs = [subprocess.Popen([sys.executable, "-c", script, *c.split(), "-o", "n.fnb"]) for c in commands]
    assert [job.wait() for job in jobs] == [0] * 4
    assert sizes("n.fnb") == sizes("m.fnb") | {"a": 1, "b": 1, "c": 1}


def test_remembered_columns_come_before_the_defaults(cli, pipe):
    Path("t.csv").write_text(TABLE)
    Path("t.jsonl").write_text('{"body": "win cash", "kind": "spam"}\n')
    Path("both.csv").write_text("body,text,kind\nwin cash,lunch,spam\n")
    cli("train t.csv --text body --label kind -o t.fnb")
    assert cli("predict t.fnb t.csv").out == cli("predict t.fnb t.csv --text body").out
    pipe(TABLE)
    assert cli("predict t.fnb").out == cli("predict t.fnb t.csv").out
    pipe("win,cash\nlunch,noon\nat noon\n")
    assert cli("predict t.fnb").out.count("\n") == 4
    pipe(TABLE)
    for data in ("t.csv", "t.jsonl", "both.csv", "-"):
        assert json.loads(cli(f"evaluate t.fnb {data} --json").out)["accuracy"] == 1
    assert "'gone'" in cli("predict t.fnb t.csv --text gone", status=1).err
    cli("train t.csv --update t.fnb -o t.fnb")
    cli("forget t.fnb t.csv -o t.fnb")
    cli("merge m.fnb t.fnb -o t.fnb")
    model = fastnb.load("t.fnb")
    model.save("t.fnb")
    assert (
        json.loads(cli("info t.fnb --json").out)["training_input"].items()
        >= {"text": ["body"], "label": "kind"}.items()
    )
    assert "Label column" in cli("info t.fnb").out
    model.fit(["new words", "more"], ["a", "b"]).save("t.fnb")
    assert read_model("t.fnb").training_input == TrainingInput()


@pytest.mark.parametrize("bad", [{"text": "body"}, {"text": []}, {"label": 1}, {"header": 0}, {"format": []}])
def test_a_malformed_training_input_is_refused(cli, bad):
    write_model(read_model("m.fnb")._replace(training_input=TrainingInput(**bad)), "bad.fnb")
    assert "damaged" in cli("info bad.fnb", status=1).err


def test_train_names_the_largest_classes(cli):
    Path("t.csv").write_text("text,label\n" + "".join(f"word,c{n}\n" * n for n in range(1, 13)))
    last = cli("train t.csv -o t.fnb").err.splitlines()[-2]
    assert last.startswith("Largest classes: 'c12' 12, 'c11' 11,")
    assert last.endswith("'c3' 3, and 2 more.")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_shows_no_python_types(cli, command):
    assert "<" not in cli(f"{command} --help").out

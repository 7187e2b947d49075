"""What an output may replace, and how its writers take turns."""

import errno
import io
import ntpath
import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyarrow.parquet as pq
import pytest
from filelock import FileLock

import fastnb
from fastnb._base import temporary
from fastnb._jobs.mapping import shard_names
from fastnb.cli._app import run
from fastnb.io import _urls
from fastnb.io._outputs import atomic
from fastnb.io._outputs.folders import folder_at
from fastnb.io._outputs.receipts import read_receipts
from fastnb.io._outputs.results import result_files
from fastnb.io._reading import Source

TEXTS, LABELS = ["ripe plum", "sweet pear", "steel bolt", "brass nut"], ["fruit", "fruit", "part", "part"]
MAIL = "From ann@example.com Mon Jan  6 09:00:00 2025\nSubject: plum\n\nripe plum\n\n"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and limits")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.stat().st_size}


def succeed(command):
    assert run(command.split()) == 0


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    write("train.csv", "text,label\n" + "".join(map("{},{}\n".format, TEXTS, LABELS)))
    write("may/new.csv", "text\nripe pear\n")
    write("june/new.csv", "text\nbrass bolt\n")
    model = fastnb.TextClassifier().fit(TEXTS, LABELS)
    model.save("m.fnb")
    return model


@pytest.fixture
def needs_overwrite(capsys):
    """Checks that a command stops and changes nothing, and that the flag lets it through."""

    def check(command, cause):
        before = contents()
        assert run(command.split()) == 1
        message = capsys.readouterr().err
        assert cause in message
        assert "--overwrite" in message
        assert contents() == before
        succeed(f"{command} --overwrite")
        assert contents() != before
        succeed(command)

    return check


@pytest.mark.parametrize(
    "command",
    [
        "train train.csv -o june/new.csv",
        "merge m.fnb m.fnb -o june/new.csv",
        "compact m.fnb -o june/new.csv",
        "forget m.fnb may/new.csv --as fruit -o june/new.csv",
    ],
)
def test_a_model_replaces_only_a_model(command, needs_overwrite):
    needs_overwrite(command, "not a model file")


@pytest.mark.parametrize("victim", ["june/new.csv", "other.fnb"])
@pytest.mark.parametrize(
    "command",
    [
        "predict m.fnb may/new.csv -o",
        "filter m.fnb may/new.csv --class fruit -o",
        "evaluate m.fnb train.csv --errors",
        "audit train.csv -o",
    ],
)
def test_a_result_replaces_no_other_data(command, victim, needs_overwrite):
    shutil.copy("m.fnb", "other.fnb")
    needs_overwrite(f"{command} {victim}", "other data")


def test_a_lesser_model_does_not_replace_a_full_one(needs_overwrite):
    shutil.copy("m.fnb", "other.fnb")
    needs_overwrite("compact m.fnb -o other.fnb", "full model")
    needs_overwrite("train may/new.csv --as fruit -o m.fnb", "--update")


def test_save_follows_the_same_rules(model):
    one_class = fastnb.TextClassifier().fit(["plum"], ["fruit"])
    for saver, path, size in [
        (model, "train.csv", None),
        (model, "m.fnb", "1MB"),
        (one_class, "m.fnb", None),
    ]:
        before = contents()
        with pytest.raises(ValueError, match="overwrite=True"):
            saver.save(path, max_size=size)
        assert contents() == before
        saver.save(path, max_size=size, overwrite=True)
        assert fastnb.load(path).predict(["plum"]).tolist() == ["fruit"]


def test_an_empty_file_and_a_damaged_model_need_no_flag():
    write("empty.csv", "")
    Path("m.fnb").write_bytes(Path("m.fnb").read_bytes()[:200])
    succeed("train train.csv -o m.fnb")
    succeed("predict m.fnb may/new.csv -o empty.csv")


def test_predictions_without_a_receipt_need_no_flag(capsys):
    succeed("predict m.fnb may/new.csv")
    write("out.csv", capsys.readouterr().out)
    succeed("predict m.fnb june/new.csv -o out.csv")
    assert pd.read_csv("out.csv").label.tolist() == ["part"]


@pytest.mark.parametrize(
    ("header", "command"),
    [
        ("id,text,label,probability,reviewer", "predict m.fnb may/new.csv"),
        ("text,label,probability,reviewer", "predict m.fnb may/new.csv --keep text"),
        ("text,label,probability", "predict m.fnb may/new.csv"),
        ("id,text,label,probability,reviewer", "filter m.fnb may/new.csv --class fruit"),
        ("label,probability", "filter m.fnb may/new.csv --class fruit"),
        ("label,probability", "evaluate m.fnb train.csv"),
    ],
)
def test_a_table_without_a_receipt_is_not_taken_for_predictions(header, command, needs_overwrite):
    write("gold.csv", f"{header}\n{'1,' * header.count(',')}1\n")
    needs_overwrite(f"{command} {'--errors' if 'evaluate' in command else '-o'} gold.csv", "other data")


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.jsonl", "out.parquet"])
@pytest.mark.parametrize("flags", ["", "--keep text --top-k 2 --class fruit"])
def test_predict_replaces_a_table_of_exactly_its_columns(name, flags):
    succeed(f"predict m.fnb may/new.csv {flags} -o {name}")
    next(Path().glob(".fastnb-*")).unlink()
    before = Path(name).read_bytes()
    succeed(f"predict m.fnb june/new.csv {flags} -o {name}")
    assert Path(name).read_bytes() != before


@pytest.mark.parametrize("output", ["out.csv", "out/"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_command_does_not_replace_the_results_of_another(step, output, needs_overwrite):
    first, second = ["filter m.fnb may/new.csv --class fruit", "predict m.fnb may/new.csv"][::step]
    succeed(f"{first} -o {output}")
    needs_overwrite(f"{second} -o {output}", f"a result of 'fastnb {first.split()[0]}'")


def test_filtered_records_stay_when_predictions_would_have_another_name(needs_overwrite):
    write("lines.txt", "ripe plum\n")
    succeed("filter m.fnb lines.txt --class fruit -o out/")
    needs_overwrite("predict m.fnb lines.txt -o out/", "a result of 'fastnb filter'")


@pytest.mark.parametrize("command", ["predict m.fnb {} -o out.csv", "filter m.fnb {} --annotate -o out.csv"])
def test_a_command_writes_a_named_file_again_from_another_input(command):
    succeed(command.format("may/new.csv"))
    succeed(command.format("june/new.csv"))
    assert "part" in Path("out.csv").read_text()


def test_overwrite_never_replaces_an_input(capsys):
    assert run(["predict", "m.fnb", "may/new.csv", "-o", "may/new.csv", "--overwrite"]) == 1
    assert "also an input" in capsys.readouterr().err


def test_a_mailbox_is_replaced_only_while_it_is_an_unedited_result(needs_overwrite):
    write("inbox.mbox", MAIL)
    write("kept.mbox", MAIL * 2)
    command = "filter m.fnb inbox.mbox --class fruit -o kept.mbox"
    needs_overwrite(command, "other data")
    write("kept.mbox", MAIL.replace("ripe", "RIPE"))
    needs_overwrite(command, "has changed")
    assert len(list(Path().glob(".fastnb-*"))) == 1


def test_an_edit_during_the_job_is_kept():
    with pytest.raises(ValueError, match="other data"), result_files(["out.txt"], command="predict"):
        write("out.txt", "mine")
    assert Path("out.txt").read_text() == "mine"


@pytest.mark.parametrize("command", ["predict m.fnb {} -o out/", "filter m.fnb {} --split -o out/"])
def test_another_input_of_the_same_name_stops(command, needs_overwrite):
    succeed(command.format("may/new.csv"))
    needs_overwrite(command.format("june/new.csv"), "another input")


def test_standard_input_twice_stops(monkeypatch, capsys):
    for status, text in enumerate([b"ripe plum\n", b"brass nut\n"]):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
        assert run(["predict", "m.fnb", "-o", "out/"]) == status
    assert "another input" in capsys.readouterr().err
    assert pd.read_csv("out/stdin.csv").label.tolist() == ["fruit"]


def test_a_job_reruns_after_its_input_and_output_move_together():
    succeed("predict m.fnb may/new.csv -o out/")
    os.mkdir("moved")
    for name in ("may", "out"):
        shutil.move(name, "moved")
    succeed("predict m.fnb moved/may/new.csv -o moved/out/")


@pytest.mark.parametrize("edit", ["FRUIT", "vegetable"])
def test_an_edited_shard_stops_and_a_replaced_one_keeps_its_mode(edit, needs_overwrite):
    command, shard = "predict m.fnb may/new.csv -o out/", Path("out/new.csv")
    succeed(command)
    shard.write_text(shard.read_text().replace("fruit", edit))
    shard.chmod(0o600)
    mode = shard.stat().st_mode
    write("may/new.csv", "text\nsteel nut\n")
    needs_overwrite(command, "has changed")
    assert (pd.read_csv(shard).label.tolist(), shard.stat().st_mode) == (["part"], mode)


def test_a_folder_without_these_receipts_is_replaced_only_on_request(needs_overwrite):
    write("out/part/new.csv", "text\nold\n")
    write("out/.fastnb/0123.notes", "[]")
    needs_overwrite("filter m.fnb may/new.csv --split -o out/", "other files")
    assert [path for path in contents() if path.parts[0] == "out"] == [Path("out/fruit/new.csv")]


def test_receipts_hold_no_data(capsys):
    write("bad.jsonl", '{"text": "plum"}\n{"text": "pear"}\n{"text": private}\n')
    for _ in range(2):
        succeed("predict m.fnb bad.jsonl --skip-bad-rows -o out/")
        assert "Skipped 1 bad record" in capsys.readouterr().err
    [(receipt, _)] = read_receipts(os.listdir("out/.fastnb"))
    assert receipt[2:] == ({"rows": 2}, 1)
    assert [path for path in contents() if path.parts[0] == "out"] == [Path("out/bad.jsonl")]


def test_other_readers_take_a_folder_of_results():
    succeed("predict m.fnb may/new.csv june/new.csv --output-format parquet -o out/")
    assert pq.read_table("out").num_rows == 2
    assert sorted(pytest.importorskip("polars").read_parquet("out")["label"]) == ["fruit", "part"]


@pytest.mark.parametrize(
    ("lock", "output", "job"),
    [
        (".m.fnb.lock", "m.fnb", lambda model: succeed("train train.csv --min-length 4 -o m.fnb")),
        (".m.fnb.lock", "m.fnb", lambda model: model.partial_fit(["fig"], ["fruit"]).save("m.fnb")),
        ("out/.fastnb/lock", "out/new.csv", lambda model: succeed("predict m.fnb may --top-k 2 -o out/")),
    ],
)
def test_every_writer_waits_for_the_lock(lock, output, job, model):
    succeed("predict m.fnb may/new.csv -o out/")
    before, writer = Path(output).read_bytes(), threading.Thread(target=job, args=[model])
    with FileLock(lock):
        writer.start()
        writer.join(0.3)
        assert writer.is_alive()
        assert Path(output).read_bytes() == before
    writer.join()
    assert Path(output).read_bytes() != before


def test_in_a_remote_folder_the_earlier_of_two_jobs_stops():
    pytest.importorskip("fsspec")
    url = f"memory://{os.urandom(4).hex()}"
    earlier, later = folder_at(url), folder_at(url)
    with earlier.hold_lock(".fastnb/lock"), later.hold_lock(".fastnb/lock"):
        later.check_lock()
        with pytest.raises(ValueError, match="Another job"):
            earlier.check_lock()


@posix_only
def test_the_lock_has_the_models_mode(model):
    os.chmod("m.fnb", 0o666)
    model.save("m.fnb")
    assert os.stat(".m.fnb.lock").st_mode == os.stat("m.fnb").st_mode


def test_a_url_with_no_etag_or_time_is_read_again(monkeypatch):
    store = pytest.importorskip("fsspec").filesystem("memory")
    info = type(store).info
    monkeypatch.setattr(type(store), "info", lambda *given, **more: info(*given, **more) | {"created": None})
    url = f"memory://{os.urandom(4).hex()}/new.csv"
    for text, label in [(b"plum", "fruit"), (b"bolt", "part")]:
        store.pipe_file(url, b"text\n" + text + b"\n")
        succeed(f"predict m.fnb {url} -o out/")
        assert pd.read_csv("out/new.csv").label.tolist() == [label]


def test_filter_files_takes_a_table_model_and_overwrite():
    table = pd.DataFrame({"grams": [50.5, 61.5, 3.5, 4.25], "colour": ["red", "red", "grey", "grey"]})
    table.to_csv("table.csv", index=False)
    model = fastnb.MixedNB().fit(table, LABELS)
    with pytest.raises(ValueError, match="overwrite=True"):
        fastnb.filter_files(model, "table.csv", "train.csv", classes="part")
    fastnb.filter_files(model, "table.csv", "train.csv", classes="part", overwrite=True)
    assert pd.read_csv("train.csv").grams.tolist() == [3.5, 4.25]


@pytest.mark.parametrize(
    ("paths", "origin", "names"),
    [
        ([r"C:\crawl\a.jsonl"], "", ["a.jsonl"]),
        ([r"C:\crawl\a.jsonl", r"C:\crawl\deep\b.jsonl"], r"C:\crawl\**\*", ["a.jsonl", "deep/b.jsonl"]),
        ([r"C:\crawl\a.jsonl", r"D:\a.jsonl"], "", ["C/crawl/a.jsonl", "D/a.jsonl"]),
    ],
)
def test_windows_shard_names(paths, origin, names, monkeypatch):
    for module in (shard_names, _urls):
        monkeypatch.setattr(module, "os", SimpleNamespace(path=ntpath, sep="\\"))
    sources = [Source(path, 1, origin=origin) for path in paths]
    assert shard_names.relative_names(sources) == names
    shard_names.check_no_overlap([r"C:\best"], sources)
    with pytest.raises(ValueError, match="overlaps"):
        shard_names.check_no_overlap([r"C:\crawl"], sources)


def test_a_file_that_is_open_on_windows_is_replaced_once_it_closes(model, monkeypatch):
    refusals, replace = [PermissionError(errno.EACCES, "Access is denied")] * 2, os.replace

    def refuse_twice(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(atomic, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(os, "replace", refuse_twice)
    model.partial_fit(["cat"], ["pet"]).save("m.fnb")
    assert "pet" in fastnb.load("m.fnb").classes_


@posix_only
def test_a_full_temporary_disk_is_named():
    import resource

    def fill_file():
        with temporary.temporary_file() as file:
            file.write(bytes(1 << 25))

    def fill_folder():
        with temporary.temporary_folder() as folder:
            Path(folder, "copy").write_bytes(bytes(1 << 25))

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24, limits[1]))
    try:
        for fill in (fill_file, fill_folder):
            with pytest.raises(OSError, match="TMPDIR") as caught:
                fill()
            assert caught.value.filename == tempfile.gettempdir()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

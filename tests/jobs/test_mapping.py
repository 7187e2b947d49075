"""Running a job over shards: names, resuming, failures and clusters."""

import errno
import gzip
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from fastnb._jobs.mapping import run_job
from fastnb._store.model_file import read_text_model
from fastnb.cli._app import run
from fastnb.io import _compression, read_corpus
from fastnb.io._outputs import shard_files
from fastnb.io._outputs.folders import folder_at
from fastnb.io._outputs.receipts import read_receipts
from fastnb.io._writers import as_list
from tests.cli.test_commands import EXAMPLES

NAMES = ["a.jsonl", "b.jsonl.gz", "deep/a.jsonl", "deep/c.jsonl.gz"]
RUNS = []


@dataclass(frozen=True)
class Deal:
    """Deals numbered records to the outputs in turn, or to subfolders."""

    outputs: tuple
    n_subfolders: int = 0
    command = "deal"

    @property
    def needs_folder(self):
        return self.n_subfolders > 0

    def output_name(self, name):
        return name

    def run(self, model, corpus, open_output, n_jobs):
        RUNS.append(n_jobs)
        counts = Counter(classes=len(model.classes))
        for batch in corpus:
            for text in as_list(batch.texts):
                counts["read"] += 1
                if self.outputs:
                    subfolder = f"s{int(text) % self.n_subfolders}" if self.n_subfolders else ""
                    file = open_output(self.outputs[int(text) % len(self.outputs)], subfolder)
                    file.write(b'{"text": "%d"}\n' % int(text))
        return counts


def write(path, numbers):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    data = "".join(json.dumps({"text": str(number)}) + "\n" for number in numbers).encode()
    Path(path).write_bytes(gzip.compress(data) if str(path).endswith(".gz") else data)


def numbers(source):
    return [int(text) for batch in read_corpus(source, label=None) for text in as_list(batch.texts)]


def shown(folder):
    files = {str(path.relative_to(folder)): path for path in Path(folder).rglob("*") if path.is_file()}
    return {name: unpacked(path) for name, path in files.items() if not name.startswith(".")}


def unpacked(path):
    """ISA-L may pack the same content into other bytes from one call to the next."""
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def has_no_litter(folder):
    return all(name.endswith((".receipt", "lock")) for name in os.listdir(f"{folder}/.fastnb"))


def go(job, data="in", n_jobs=1, client=None, overwrite=False, **reading):
    RUNS.clear()
    corpus = read_corpus(data, label=None, **reading)
    return run_job(job, read_text_model("m.fnb")[0], "m.fnb", corpus, n_jobs, client, overwrite=overwrite)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.fnb"
    assert run(["train", str(EXAMPLES / "tickets-train.csv"), "-o", str(path)]) == 0
    return path


@pytest.fixture(autouse=True)
def _shards(tmp_path, monkeypatch, model_file):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    shutil.copy(model_file, "m.fnb")
    for number, name in enumerate(NAMES):
        write(f"in/{name}", range(10 * number, 10 * number + 10))


@pytest.mark.parametrize("n_jobs", [1, 2, 7])
@pytest.mark.parametrize("data", ["in", "in/**/*.jsonl*", [f"in/{name}" for name in NAMES]])
def test_folders_mirror_the_input(data, n_jobs):
    assert go(Deal(("even", "odd")), data, n_jobs) == {"read": 40, "classes": 16}
    assert sorted(shown("even")) == sorted(shown("odd")) == ["_SUCCESS", *NAMES]
    assert (numbers("even"), numbers("odd")) == (list(range(0, 40, 2)), list(range(1, 40, 2)))
    assert shown("odd")["b.jsonl.gz"].startswith(b'{"text": "11"}\n')


def test_one_shard_gets_all_the_threads():
    go(Deal(("out/",)), "in/a.jsonl", n_jobs=6)
    assert RUNS == [6]


@pytest.mark.parametrize("name", ["all.jsonl", "all.jsonl.gz", "all.jsonl.zst"])
def test_a_file_takes_all_inputs_in_order(name, monkeypatch):
    monkeypatch.setattr(_compression, "BLOCK_BYTES", 50)
    go(Deal((name,)), n_jobs=3)
    assert numbers(name) == list(range(40))
    assert Path(name).read_bytes().startswith(b"{") == name.endswith(".jsonl")


def test_a_shard_with_no_records_is_a_valid_file():
    write("in/b.jsonl.gz", [2])
    go(Deal(("even", "odd")))
    assert Path("odd/b.jsonl.gz").read_bytes().startswith(b"\x1f\x8b")
    assert shown("odd")["b.jsonl.gz"] == b""


def test_a_pass_that_only_counts_writes_nothing():
    assert go(Deal(()), n_jobs=2)["read"] == 40
    assert sorted(os.listdir()) == ["in", "m.fnb"]


def test_only_what_changed_is_done_again():
    counts = go(Deal(("out",)))
    assert go(Deal(("out/",))) == counts
    assert not RUNS
    write("in/a.jsonl", range(50, 60))
    os.unlink("out/b.jsonl.gz")
    Path("out/deep/a.jsonl").write_text("cut short")
    assert go(Deal(("out",)), overwrite=True) == counts
    assert len(RUNS) == 3
    assert numbers("out") == [*range(50, 60), *range(10, 40)]
    go(Deal(("out",)), skip_bad_rows=True)
    assert len(RUNS) == 4
    assert run(["train", str(EXAMPLES / "tickets-test.csv"), "-o", "m.fnb"]) == 0
    go(Deal(("out",)), skip_bad_rows=True)
    assert len(RUNS) == 4
    assert len(read_receipts(os.listdir("out/.fastnb"))) == 4


def test_outputs_that_swap_roles_are_written_again():
    go(Deal(("one", "two")))
    go(Deal(("two", "one")))
    assert numbers("two") == list(range(0, 40, 2))


def test_stale_subfolders_go():
    go(Deal(("out",), 5))
    go(Deal(("out",), 2))
    assert sorted(os.listdir("out")) == [".fastnb", "_SUCCESS", "s0", "s1"]
    assert numbers("out/s1") == list(range(1, 40, 2))


def test_results_of_other_inputs_stay_with_a_warning():
    go(Deal(("out/",)), "in/a.jsonl")
    with pytest.warns(UserWarning, match="other inputs, such as 'a.jsonl'"):
        go(Deal(("out/",)), "in/b.jsonl.gz")
    assert numbers("out") == list(range(20))


def test_a_job_that_fails_at_once_leaves_earlier_results():
    go(Deal(("out",)))
    before = shown("out")
    with pytest.raises(ValueError, match="body"):
        go(Deal(("out",)), text="body")
    assert shown("out") == before


def test_more_subfolders_than_open_files(monkeypatch):
    monkeypatch.setattr(shard_files, "MAX_BUFFERED_BYTES", 1000)
    write("many.jsonl.gz", range(900))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 50, limits[1]))
    try:
        go(Deal(("out",), 300), "many.jsonl.gz")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert len(shown("out")) == 301
    assert numbers("out/s7/many.jsonl.gz") == [7, 307, 607]


@pytest.mark.parametrize(
    ("job", "data", "message"),
    [
        (Deal(("in",)), "in", "overlaps the input"),
        (Deal(("in/kept/",)), "in", "overlaps the input"),
        (Deal(("in/kept/",)), "in/**/*.gz", "overlaps the input"),
        (Deal((".",)), "in/a.jsonl", "overlaps the input"),
        (Deal(("in/a.jsonl",)), "in", "also an input"),
        (Deal(("m.fnb",)), "in", "also an input"),
        (Deal(("out", "out/rest")), "in", "overlap"),
        (Deal(("x.jsonl", "./x.jsonl")), "in", "same file"),
        (Deal(("out/", "x.jsonl")), "in", "all files or all folders"),
        (Deal(("-",), 2), "in", "stdout"),
        (Deal(("m.fnb",), 2), "in", "is a file"),
        (Deal(("out",)), ["in/a.jsonl", "in/a.jsonl"], "both be written as 'a.jsonl'"),
        (Deal(("in/deep",)), "in/a.jsonl", "other files, such as 'a.jsonl'"),
    ],
)
def test_refusals_change_nothing(job, data, message):
    before = shown(".")
    with pytest.raises(ValueError, match=message):
        go(job, data)
    assert shown(".") == before


def test_an_output_may_lie_where_the_glob_does_not_look():
    for _ in range(2):
        go(Deal(("in/kept",)), "in/*.gz")
    assert numbers("in/kept") == list(range(10, 20))


@pytest.mark.parametrize("n_subfolders", [0, 3])
def test_a_job_stopped_at_any_step_resumes(n_subfolders, monkeypatch):
    """Once it is stopped no step works, as after a kill. The folders begin with another job's results."""
    shutil.rmtree("in/deep")
    job, earlier = Deal(("one", "two"), n_subfolders), Deal(("two", "one"), 2)
    expected = go(job), shown("one"), shown("two")

    def stoppable(step, allowed):
        def call(*arguments):
            if next(allowed, None) is None:
                raise KeyboardInterrupt
            return step(*arguments)

        return call

    for n_steps in range(1000):
        go(earlier)
        allowed = iter(range(n_steps))
        try:
            with monkeypatch.context() as patch:
                for name in ("replace", "unlink"):
                    patch.setattr(os, name, stoppable(getattr(os, name), allowed))
                go(job)
            break
        except KeyboardInterrupt:
            assert (go(job), shown("one"), shown("two")) == expected
            assert has_no_litter("one")
            assert has_no_litter("two")
    assert 10 < n_steps < 999


@pytest.mark.parametrize("names", [("one", "two"), ("one.jsonl", "two.jsonl.gz")])
def test_a_full_disk_leaves_no_partial_shard(names, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def opened(path, mode):
        file = open(path, mode)  # noqa: SIM115
        if next(drafts) == (4 if names[0] == "one" else 2):  # the second output, of the second shard
            file.write = fail
        return file

    drafts = iter(range(1, 100))
    with monkeypatch.context() as patch:
        patch.setattr("fastnb.io._outputs.atomic.open", opened, raising=False)
        with pytest.raises(OSError, match="No space"):
            go(Deal(names))
    written = [
        name for name in shown(".") if not name.startswith(("in/", "m.fnb")) and ".fastnb/" not in name
    ]
    assert sorted(written) == (["one/a.jsonl", "two/a.jsonl"] if names[0] == "one" else [])
    assert not list(Path().rglob("*.tmp"))
    assert go(Deal(names))["read"] == 40
    assert numbers(names[1]) == list(range(1, 40, 2))


def test_a_killed_process_resumes():
    for number in range(40):
        write(f"big/{number:02}.jsonl.gz", range(number * 2000, number * 2000 + 2000))
    command = ["predict", "m.fnb", "big", "--keep", "text", "-j", "2", "-o"]
    with subprocess.Popen([sys.executable, "-m", "fastnb", *command, "out/"]) as process:
        while process.poll() is None and not list(Path("out").glob("*.gz")):
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert run([*command, "whole/"]) == 0
    assert shown("out").items() < shown("whole").items()
    stamps = {path: path.stat().st_mtime_ns for path in Path("out").glob("*.gz")}
    assert run([*command, "out/"]) == 0
    assert shown("out") == shown("whole")
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps
    assert has_no_litter("out")


def test_a_remote_folder():
    pytest.importorskip("fsspec")
    url = f"memory://{os.urandom(4).hex()}"
    for n_runs in (4, 0):
        go(Deal((url,), 2))
        assert len(RUNS) == n_runs
    assert numbers(f"{url}/s1/deep/*") == list(range(21, 40, 2))
    assert "_SUCCESS" in folder_at(url).list_names()


def test_a_cluster_writes_what_one_machine_does():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "processes": False, "dashboard_address": None, "protocol": "inproc://"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        assert go(Deal(()), client=client) == go(Deal(()))
        assert go(Deal(("a", "b"), 3), client=client) == go(Deal(("c", "d"), 3))
        assert (shown("a"), shown("b")) == (shown("c"), shown("d"))
        go(Deal(("a", "b"), 3), client=client)
        assert not RUNS
        assert has_no_litter("a")

"""What only a real process shows: imports, pipes, terminals, signals and a full disk."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import pytest

from fastnb.cli._app import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and devices")

TRAIN = str(Path(__file__).parent / "tickets" / "tickets-train.csv")
FASTNB = [sys.executable, "-m", "fastnb"]
# More than a pipe holds, so the job is at work once this has been written.
RECORDS = b"text,label\n" + b"my card was charged,billing\n" * 100_000


@pytest.fixture(autouse=True)
def old_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(["train", TRAIN, "-o", "m.fnb"]) == 0
    return Path("m.fnb").read_bytes()


def after(setup):
    return [sys.executable, "-c", f"{setup}\nfrom fastnb.cli import main\nmain()"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["predict", "m.fnb"], {"pyarrow"}),
        (["predict", "m.fnb", TRAIN, "--keep", "text", "-o", "out.parquet"], set()),
        (["train", TRAIN, "-o", "new.fnb"], set()),
    ],
)
def test_heavy_imports_are_avoided(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "fastnb", *arguments]
    done = subprocess.run(command, input="card\n\nparcel\n", capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "scipy", "pandas", "rich", "matplotlib", *unwanted}
    assert len(done.stdout.splitlines()) == (0 if "-o" in arguments else 4)


def test_a_closed_pipe_ends_the_job_quietly():
    Path("in.csv").write_bytes(RECORDS)
    with subprocess.Popen([*FASTNB, "predict", "m.fnb", "in.csv"], stdout=PIPE, stderr=PIPE) as job:
        assert job.stdout.readline() == b"label,probability\n"
        job.stdout.close()
        assert (job.wait(30), job.stderr.read()) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize(
    ("arguments", "number"),
    [(["train", "-", "-o", "m.fnb"], signal.SIGINT), (["predict", "m.fnb", "-o", "o.csv"], signal.SIGTERM)],
)
def test_a_signal_stops_a_job_that_waits_for_input(old_model, arguments, number):
    # A test run in the background inherits an ignored SIGINT.
    command = after("import signal; signal.signal(signal.SIGINT, signal.default_int_handler)")
    with subprocess.Popen([*command, *arguments], stdin=PIPE, stderr=PIPE) as job:
        job.stdin.write(RECORDS)
        job.stdin.flush()
        job.send_signal(number)
        assert (job.wait(30), job.stderr.read()) == (128 + number, b"")
    assert (set(os.listdir()) - {".m.fnb.lock"}, Path("m.fnb").read_bytes()) == ({"m.fnb"}, old_model)


def test_a_kill_while_saving_leaves_the_old_model(old_model):
    command = after("import os; os.fsync = lambda _: os.kill(os.getpid(), 9)")
    done = subprocess.run([*command, "train", TRAIN, "--update", "m.fnb", "-o", "m.fnb"])
    assert (done.returncode, Path("m.fnb").read_bytes()) == (-signal.SIGKILL, old_model)


@pytest.mark.parametrize(
    "arguments",
    [["train", TRAIN, "--update", "m.fnb", "-o", "m.fnb"], ["predict", "m.fnb", TRAIN, "-o", "o.parquet"]],
)
def test_a_full_disk_leaves_the_old_files(old_model, arguments):
    command = after("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))")
    done = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, f"Error: {arguments[-1]}: File too large\n")
    assert set(os.listdir()) - {".m.fnb.lock"} == {"m.fnb"}
    assert Path("m.fnb").read_bytes() == old_model


def test_a_full_stdout_is_an_error():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*FASTNB, "info", "m.fnb", "--json"], stdout=full, stderr=PIPE)
    assert (done.returncode, done.stderr) == (1, b"Error: No space left on device\n")


def test_long_work_shows_progress_on_a_terminal(monkeypatch):
    import select

    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = os.openpty()
    command = [*FASTNB, "train", "-", "-o", "new.fnb"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=terminal) as job:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while b"Training" not in shown and select.select([screen], [], [], 30)[0]:
                shown += os.read(screen, 4096)
        out, _ = job.communicate(RECORDS, 30)
    os.close(screen)
    assert (b"Training" in shown, out, job.returncode) == (True, b"", 0)

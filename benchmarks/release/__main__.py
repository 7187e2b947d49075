"""Times fastnb beside release 0.2.0, whose interpreter FASTNB_EARLIER names (`make earlier`). Linux only."""

import argparse
import os
import pickle
import sys
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpora import MissingCorpusError
from benchmarks.harness import MIN_ROUNDS
from benchmarks.release.jobs import JOBS
from benchmarks.report import duration, environment

ROOT = Path(__file__).parents[2]
SECONDS_PER_JOB = 1.5
MAX_ROUNDS = 60
ROW = "{:<37}{:>12}{:>12}{:>8}{:>14}  {}"
METHOD = """\
Each side is a process of its own, and they take turns, so that a change in the machine's speed meets both.
A time is the best of its rounds, and a ratio above 1 means faster than 0.2.0.
A fit includes its first prediction. Peak memory includes the interpreter and the input."""


def start(python: str | Path, folder: str | Path, *arguments: str, scratch: str) -> Popen:
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["TMPDIR"] = scratch
    if data := variables.get("FASTNB_DATA"):
        variables["FASTNB_DATA"] = os.path.abspath(data)
    command = [python, "-m", "benchmarks.release.worker", *arguments]
    return Popen(command, cwd=folder, env=variables, stdin=PIPE, stdout=PIPE)


def receive(worker: Popen):
    try:
        reply = pickle.load(worker.stdout)
    except EOFError:
        sys.exit("A worker failed; its error is above.")
    if isinstance(reply, MissingCorpusError):
        raise reply
    return reply


def ask(worker: Popen, request: str):
    os.write(worker.stdin.fileno(), f"{request}\n".encode())
    return receive(worker)


def alternate(workers: tuple[Popen, Popen], rounds: int | None) -> list[list[float]]:
    """Each worker's seconds, by round."""
    seconds = {worker: [] for worker in workers}
    for number in range(rounds or MAX_ROUNDS):
        if not rounds and number >= MIN_ROUNDS and sum(map(sum, seconds.values())) > SECONDS_PER_JOB:
            break
        for worker in workers[:: -1 if number % 2 else 1]:
            seconds[worker].append(ask(worker, "round"))
    return list(seconds.values())


def agreement(before: dict, now: dict) -> str:
    if "output" in now:
        return "same output" if before["output"] == now["output"] else "the outputs differ"
    if "labels" not in now:
        return ""
    if len(before["labels"]) != len(now["labels"]):
        return f"{len(before['labels']):,} / {len(now['labels']):,} rows"
    differing = np.not_equal(before["labels"], now["labels"])
    notes = [f"{differing.sum():,} of {differing.size:,} labels differ" if differing.any() else "same labels"]
    if "scores" in now:
        notes.append(f"scores within {np.abs(before['scores'] - now['scores']).max():.0e}")
    if "accuracy" in now:
        notes.append(f"mean accuracy {before['accuracy']:.2%} / {now['accuracy']:.2%}")
    return ", ".join(notes)


def compare(name: str, earlier: Path, rounds: int | None) -> str:
    job = JOBS[name]
    with TemporaryDirectory() as folder:
        # From here the earlier release finds the benchmarks without finding this tree's fastnb.
        Path(folder, "benchmarks").symlink_to(ROOT / "benchmarks")
        other = (
            (sys.executable, ROOT, name, "baseline") if job.baseline else (earlier, folder, name, "prepare")
        )
        with (
            start(*other, scratch=folder) as baseline,
            start(sys.executable, ROOT, name, "prepare", scratch=folder) as current,
        ):
            workers = baseline, current
            if receive(baseline) == receive(current) and not job.baseline:
                sys.exit(f"{earlier} imports this tree's fastnb, not an earlier release.")
            seconds = alternate(workers, rounds)
            before, now = (ask(worker, "answer") for worker in workers)
    ratio = min(seconds[0]) / min(seconds[1])
    times = (duration(min(side)) for side in seconds)
    memory = f"{before['megabytes']:,.0f} / {now['megabytes']:,.0f}"
    return ROW.format(job.title, *times, f"{ratio:.2f}x", memory, agreement(before, now))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.release", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"the start of any of: {', '.join(JOBS)}")
    parser.add_argument("--rounds", type=int, help=f"default: at least {MIN_ROUNDS}, more for a short job")
    parser.add_argument("--share", type=float, default=1.0, help="use this share of each input")
    arguments = parser.parse_args()
    if not 0 < arguments.share <= 1:
        parser.error("--share must be above 0 and at most 1")
    os.environ["FASTNB_BENCH_SHARE"] = str(arguments.share)
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    for prefix in arguments.jobs:
        if not any(name.startswith(prefix) for name in JOBS):
            parser.error(f"no job starts with {prefix!r}; the jobs are {', '.join(JOBS)}")
    names = [name for name in JOBS if name.startswith(tuple(arguments.jobs) or "")]
    earlier = Path(os.environ.get("FASTNB_EARLIER", "")).absolute()
    if not earlier.is_file():
        print("Skipped the jobs beside 0.2.0: FASTNB_EARLIER names no interpreter. See `make earlier`.\n")
        names = [name for name in names if JOBS[name].baseline]
    print(ROW.format("job", "0.2.0", "now", "ratio", "peak MB", "answers"))
    for name in names:
        try:
            print(compare(name, earlier, arguments.rounds), flush=True)
        except MissingCorpusError as error:
            print(f"Skipped {name}. {error}")
    print("", METHOD, *environment(), sep="\n")


if __name__ == "__main__":
    main()

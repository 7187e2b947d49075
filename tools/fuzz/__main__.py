"""Runs cases until the time is up. A case is a target and a seed, so each finding can be run again.

A target returns whether its input was accepted. Any exception that leaves it is a finding,
and so is a crash or a hang.
"""

import argparse
import faulthandler
import multiprocessing
import secrets
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path
from random import Random

from tools.fuzz import (
    json_lines,
    mail,
    matrices,
    model_files,
    nbsvm,
    online,
    readers,
    refinement,
    sparse_scorers,
    structured,
    text,
    vectorizers,
)

TARGETS = {
    "text": text.run,
    "matrices": matrices.run,
    "readers": readers.run,
    "structured": structured.run,
    "json_lines": json_lines.run,
    "mail": mail.run,
    "models": model_files.run,
    "online": online.run,
    "vectorizers": vectorizers.run,
    "sparse": sparse_scorers.run,
    "refinement": refinement.run,
    "nbsvm": nbsvm.run,
    "nbsvm_files": model_files.run_default_model,
}
HANG_SECONDS = 20
TURN_SECONDS = 15
SEED, CASES, ACCEPTED, FINDINGS = range(4)


def report(name, tally, what):
    tally[FINDINGS] += 1
    print(f'FINDING: make fuzz ARGS="--target {name} --replay {tally[SEED]}"\n{what}', flush=True)


def work(name, tally, folder, stop):
    warnings.simplefilter("ignore")
    while time.monotonic() < stop:
        tally[SEED] += 1
        tally[CASES] += 1
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            tally[ACCEPTED] += TARGETS[name](Random(tally[SEED]), folder)
        except Exception:
            report(name, tally, traceback.format_exc(limit=-6))
    faulthandler.cancel_dump_traceback_later()


def fuzz(names, seconds, seed, folder):
    """The targets take turns, each in a child process, so that a crash does not end the run."""
    context = multiprocessing.get_context("fork")
    tallies = {name: context.RawArray("q", [seed, 0, 0, 0]) for name in names}
    turn = min(TURN_SECONDS, seconds / len(names))
    start = time.monotonic()
    while time.monotonic() < start + seconds:
        for name, tally in tallies.items():
            child = context.Process(target=work, args=(name, tally, folder, time.monotonic() + turn))
            child.start()
            child.join()
            if child.exitcode:
                report(name, tally, f"It crashed or hung, with exit code {child.exitcode}.")
    print(f"{time.monotonic() - start:.0f} seconds from seed {seed}")
    for name, tally in tallies.items():
        print(f"{name}: {tally[CASES]:,} cases, {tally[ACCEPTED]:,} accepted, {tally[FINDINGS]:,} findings")
    return any(tally[FINDINGS] for tally in tallies.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="for all the targets together")
    parser.add_argument("--target", choices=TARGETS, action="append", help="default: all")
    parser.add_argument("--seed", type=int, default=secrets.randbits(40), help="default: random")
    parser.add_argument("--replay", type=int, metavar="SEED", help="run this one case")
    arguments = parser.parse_args()
    names = arguments.target or list(TARGETS)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.replay is None:
            sys.exit(fuzz(names, arguments.seconds, arguments.seed, Path(folder)))
        for name in names:
            print("accepted" if TARGETS[name](Random(arguments.replay), Path(folder)) else "refused")


main()

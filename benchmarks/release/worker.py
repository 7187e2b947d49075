"""Holds one job's data and times a round on request. A request is a line, and a reply a pickle."""

import pickle
import sys
from time import perf_counter

import fastnb
from benchmarks.corpora import MissingCorpusError
from benchmarks.harness import renew
from benchmarks.peers.worker import peak_megabytes
from benchmarks.processes import Run
from benchmarks.release.jobs import JOBS


def reply(value) -> None:
    pickle.dump(value, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def main(name: str, side: str) -> None:
    try:
        work = getattr(JOBS[name], side)()
    except MissingCorpusError as error:
        return reply(error)
    reply(fastnb.__file__)
    result = None
    while (request := sys.stdin.readline().strip()) == "round":
        result = None  # the last round's must not count towards the peak
        inputs = [renew(value) for value in work.inputs]
        start = perf_counter()
        result = work.run(*inputs)
        seconds = perf_counter() - start
        del inputs
        reply(result.seconds if isinstance(result, Run) else seconds)
    if request == "answer":
        megabytes = result.megabytes if isinstance(result, Run) else peak_megabytes()
        reply({"megabytes": megabytes} | work.answer(result))


if __name__ == "__main__":
    main(*sys.argv[1:])

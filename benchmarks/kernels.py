"""Times plain Naive Bayes on 20news, beside scikit-learn and beside the time to read the same input.

Run as `python -m benchmarks.kernels`, with FASTNB_DATA set. FASTNB_EARLIER adds release 0.2.0.
A fit includes its first prediction. The sides of a comparison take turns, and each gets its best time.
Reading is one thread's pass over the input's bytes: a NumPy maximum of the arrays, or of the text as UTF-8.
The serial share is what Amdahl's law makes of the times on one thread and two: 2 x two / one - 1.
"""

import argparse
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from benchmarks.corpora import MissingCorpusError, load, stacked_counts
from benchmarks.default_model import fit_and_predict_one, print_header, print_row, time_best
from benchmarks.report import environment
from fastnb import MultinomialNB, TextClassifier

ROUNDS_PER_TURN = 5
# Prints the best times to fit words and pairs, and to predict with words. The texts are new in each round.
TIME_IN_PROCESS = """
import pickle, sys, time, fastnb
def best(work):
    seconds = []
    for _ in range(5):
        data = pickle.load(open(sys.argv[1], "rb"))
        start = time.perf_counter()
        work(*data)
        seconds.append(time.perf_counter() - start)
    return min(seconds)
model = fastnb.TextClassifier().fit(*pickle.load(open(sys.argv[1], "rb"))[:2])
pairs = lambda X, y, _: fastnb.TextClassifier(ngram_range=(1, 2)).fit(X, y).predict(X[:1])
print(best(pairs), best(lambda X, y, test: model.predict(test)))
"""

Timing = Callable[[], float]


def timing(work: Callable[..., Any], *inputs: Any, rounds: int = ROUNDS_PER_TURN) -> Timing:
    """Return a function that times the work on fresh copies of its inputs."""
    return lambda: time_best(work, *inputs, rounds=rounds)[1]


def best_of_turns(timings: list[Timing], n_turns: int) -> list[float]:
    return np.min([[time() for time in timings] for _ in range(n_turns)], axis=0).tolist()


def time_reading(X: Any) -> float:
    arrays = [np.frombuffer("".join(X).encode(), np.uint8)] if isinstance(X, list) else [X.data, X.indices]
    return timing(lambda: [array.max() for array in arrays])()


def compare_with_sklearn(n_turns: int) -> None:
    print_header("Job", "Reading, ms", "fastnb, ms", "scikit-learn, ms", "Ratio")
    counts, text, test = stacked_counts("20news-train", 10), load("20news-train"), load("20news-test").texts
    pipeline = make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB())
    for kind, ours, theirs, (X, y), held_out, methods in (
        (
            "CSR x 10",
            MultinomialNB(),
            naive_bayes.MultinomialNB(),
            counts,
            counts[0],
            ["predict", "predict_proba"],
        ),
        ("text", TextClassifier(), pipeline, text, test, ["predict"]),
    ):
        jobs = {
            "fit": (X, [timing(partial(fit_and_predict_one, ours), X, y), timing(theirs.fit, X, y, rounds=1)])
        }
        for name in methods:
            jobs[name] = (
                held_out,
                [timing(getattr(ours, name), held_out), timing(getattr(theirs, name), held_out, rounds=1)],
            )
        for name, (inputs, timings) in jobs.items():
            seconds = time_reading(inputs), *best_of_turns(timings, n_turns)
            cells = (f"{1000 * time:,.1f}" for time in seconds)
            print_row(f"{kind}, {name}", *cells, f"{seconds[2] / seconds[1]:.1f}x")


def compare_thread_counts(n_turns: int) -> None:
    print_header("Fit", "One thread, ms", "Two threads, ms", "Ratio", "Serial share")
    for name, ngram_range in {"words": (1, 1), "words and pairs": (1, 2)}.items():
        models = [TextClassifier(ngram_range=ngram_range, n_jobs=n_jobs) for n_jobs in (1, 2)]
        timings = [timing(partial(fit_and_predict_one, model), *load("20news-train")) for model in models]
        one, two = best_of_turns(timings, n_turns)
        print_row(
            name, f"{1000 * one:.1f}", f"{1000 * two:.1f}", f"{one / two:.2f}x", f"{2 * two / one - 1:.0%}"
        )


def compare_variants(n_turns: int) -> None:
    print_header("Job", "Beside", "Speed")
    train, test = load("20news-train"), load("20news-test").texts
    models = [TextClassifier(symbols=symbols).fit(*train) for symbols in (False, True)]
    without, with_symbols = best_of_turns([timing(model.predict, test) for model in models], n_turns)
    print_row("predict with `symbols=True`", "without", f"{without / with_symbols:.2f}x")
    earlier = os.environ.get("FASTNB_EARLIER", "")
    sides = [(sys.executable, "auto"), (sys.executable, "portable")]
    sides += [(os.path.abspath(earlier), "auto")] if Path(earlier).is_file() else []
    with TemporaryDirectory() as folder:
        (path := Path(folder, "data")).write_bytes(pickle.dumps((*train, test)))

        def time_in_process(python: str, simd: str) -> list[float]:
            variables = (
                os.environ | {"FASTNB_SIMD": simd} | ({} if python == sys.executable else {"PYTHONPATH": ""})
            )
            output = subprocess.check_output([python, "-c", TIME_IN_PROCESS, path], cwd=folder, env=variables)
            return list(map(float, output.split()))

        own, portable, *released = np.min(
            [[time_in_process(*side) for side in sides] for _ in range(n_turns)], axis=0
        )
    print_row("predict with `FASTNB_SIMD=portable`", "the CPU's widest path", f"{own[1] / portable[1]:.2f}x")
    for times in released:
        print_row("fit words and pairs", "release 0.2.0", f"{times[0] / own[0]:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--turns", type=int, default=3, help="default: %(default)s")
    options = parser.parse_args()
    try:
        for compare in (compare_with_sklearn, compare_thread_counts, compare_variants):
            compare(options.turns)
    except MissingCorpusError as error:
        parser.error(str(error))
    print("", *environment(), sep="\n")


if __name__ == "__main__":
    main()

"""Prints the test accuracy and the times of fastnb's text models, beside scikit-learn and fastText.

Run as `python -m benchmarks.accuracy [CORPUS...]`, with FASTNB_DATA set. fastText needs the `peers` extra.
fastnb has its defaults, and each peer the settings that peer_classifiers.py found best for the corpus.
Times start from a list of strings, except fastText's, which leave out tokenizing. A fit includes its first
prediction. A step is run up to three times within two seconds, and its best time counts.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.corpora import MissingCorpusError, load
from benchmarks.default_model import fit_and_predict_one, print_header, print_row
from benchmarks.harness import renew
from benchmarks.peer_classifiers import CORPORA, PEERS, build_tuned_peer
from benchmarks.report import environment
from fastnb import TextClassifier, TextClassifierCV

MOST_ROUNDS, ENOUGH_SECONDS = 3, 2.0
# Each has a title, and makes a model for the corpus of a given name.
METHODS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "default": ("fastnb, default model", lambda _: TextClassifierCV()),
    "tuned": ("fastnb, tuned Naive Bayes", lambda _: TextClassifierCV(refine=False)),
    "plain": ("fastnb, plain Naive Bayes", lambda _: TextClassifier()),
    **{name: (peer.title, partial(build_tuned_peer, name)) for name, peer in PEERS.items()},
}


def time_step(model: Any, step: Callable[..., Any], own_timer: str, *inputs: Any) -> tuple[Any, float]:
    """Return the step's result and its best time. A model that times itself keeps that in `own_timer`."""
    seconds: list[float] = []
    while len(seconds) < MOST_ROUNDS and sum(seconds) < ENOUGH_SECONDS:
        fresh, start = list(map(renew, inputs)), perf_counter()
        result = step(*fresh)
        seconds.append(getattr(model, own_timer, perf_counter() - start))
    return result, min(seconds)


def measure_method(method: str, corpus: str) -> list[float]:
    """Return the accuracy in percent, and the seconds to fit and to predict."""
    print(f"Measuring {method} on {corpus}", file=sys.stderr)
    model, train, test = METHODS[method][1](corpus), load(f"{corpus}-train"), load(f"{corpus}-test")
    _, fitting = time_step(model, partial(fit_and_predict_one, model), "training_seconds", *train)
    predicted, predicting = time_step(model, model.predict, "prediction_seconds", test.texts)
    return [100 * np.mean(predicted == test.labels), fitting, predicting]


def print_tables(results: dict[str, np.ndarray], corpora: list[str]) -> None:
    """Print the accuracies with their mean, and the times with their sum."""
    tables = [
        ("Accuracy, %", "mean", np.mean, ".1f"),
        ("Training, s", "sum", np.sum, ".3f"),
        ("Prediction, s", "sum", np.sum, ".3f"),
    ]
    for place, (heading, title, summarise, style) in enumerate(tables):
        print_header(heading, *corpora, title)
        for method, figures in results.items():
            values = [*figures[:, place], summarise(figures[:, place])]
            print_row(METHODS[method][0], *(format(value, style) for value in values))


def draw_chart(results: dict[str, np.ndarray], path: Path) -> None:
    """Draw each method's mean accuracy against its total training time."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for method, figures in results.items():
        point, colour = (figures[:, 1].sum(), figures[:, 0].mean()), "0.35" if method in PEERS else "C0"
        axes.plot(*point, "s" if method in PEERS else "o", color=colour, markersize=8)
        title = "\n".join(METHODS[method][0].replace(",", "").split(" ", 1))  # the library, then the model
        axes.annotate(title, point, (0, 7), textcoords="offset points", ha="center", color=colour, size=9)
    n_corpora = len(next(iter(results.values())))
    axes.set(xscale="log", xlabel=f"Time to train on all {n_corpora} corpora", ylabel="Mean test accuracy, %")
    axes.xaxis.set_major_formatter("{x:g} s")
    axes.margins(0.12, 0.2)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", nargs="*", metavar="CORPUS", default=CORPORA, help="default: %(default)s")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS), help="default: all")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw accuracy against training time")
    options = parser.parse_args()
    methods = list(dict.fromkeys(options.methods))
    if "fasttext" in methods and find_spec("fasttext") is None:
        print("Skipping fastText: install fastnb with the 'peers' extra.", file=sys.stderr)
        methods.remove("fasttext")
    try:
        by_corpus = [[measure_method(method, corpus) for method in methods] for corpus in options.corpora]
    except MissingCorpusError as error:
        parser.error(str(error))
    results = dict(zip(methods, np.swapaxes(by_corpus, 0, 1), strict=True))
    print_tables(results, options.corpora)
    if options.chart:
        draw_chart(results, options.chart)
    print("", *environment(), sep="\n")
    if "fasttext" in methods:
        print("fasttext-community", version("fasttext-community"))


if __name__ == "__main__":
    main()

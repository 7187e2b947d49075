"""Prints test accuracy, log loss, calibration error and fit time, beside scikit-learn and fastText.

Run as `python -m benchmarks.accuracy [CORPUS...]`, with FASTNB_DATA set. fastText needs the `peers` extra.
A fit is timed from a list of strings, so it includes tokenizing.

The peers find words by spaces, so they get Chinese as characters and pairs of them. fastText reads
lowercased text with punctuation split off, and trains for 25 epochs at a rate of 1.0 with word pairs.
Its threads race, so its figures vary a little from run to run.
"""

import argparse
import re
import sys
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.corpora import Corpus, MissingCorpusError, load
from benchmarks.report import environment
from fastnb import TextClassifier, TextClassifierCV
from fastnb._base.labels import encode_labels
from fastnb._base.threads import thread_count
from fastnb._jobs.evaluate.metrics import Evaluation

ENGLISH = ("20news", "r8", "polarity", "banking77", "sms")
CHINESE = ("thucnews",)
CORPORA = (*ENGLISH, "imdb", *CHINESE)
CHARACTER_PAIRS = {"analyzer": "char", "ngram_range": (1, 2)}
FIT_TIME = "Fit, seconds"
MEASURES = {"Accuracy, %": ".1f", "Log loss": ".3f", "Calibration error": ".3f", FIT_TIME: ".3f"}


class FastText:
    """fastText behind the methods of a scikit-learn classifier."""

    TOKEN = re.compile(r"[^\W\u4e00-\u9fff]+|[^\s\0]")

    def __init__(self, epoch: int = 25, lr: float = 1.0) -> None:
        self._options = {"epoch": epoch, "lr": lr, "wordNgrams": 2, "thread": thread_count(None)}

    def fit(self, texts: list[str], labels: list[str]) -> Self:
        import fasttext

        self.classes_, codes = np.unique(labels, return_inverse=True)
        # It learns in file order, and a corpus may be sorted by class.
        order = np.random.default_rng(0).permutation(len(texts))
        with TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text("".join(f"__label__{codes[i]} {self._line(texts[i])}\n" for i in order), "utf-8")
            start = perf_counter()
            self._model = fasttext.train_supervised(str(path), verbose=0, **self._options)
            self.training_seconds = perf_counter() - start
        return self

    def predict_proba(self, texts: list[str]) -> np.ndarray:
        proba = np.zeros((len(texts), len(self.classes_)))
        answers = self._model.predict([self._line(text) for text in texts], k=-1)
        for row, names, values in zip(proba, *answers, strict=True):
            row[[int(name.removeprefix("__label__")) for name in names]] = values
        return proba / proba.sum(axis=1, keepdims=True)  # it adds 1e-5 to each

    def time_prediction(self, texts: list[str]) -> float:
        """Return the seconds that predicting the texts takes, once they are tokenized."""
        lines = [self._line(text) for text in texts]
        start = perf_counter()
        self._model.predict(lines)
        return perf_counter() - start

    def _line(self, text: str) -> str:
        return " ".join(self.TOKEN.findall(text.lower()))


def linear_svm(**options: Any) -> Any:
    return make_pipeline(TfidfVectorizer(sublinear_tf=True, **options), LinearSVC(random_state=0))


# Each has a title, and makes a model from the options that scikit-learn's vectorizers need for the corpus.
METHODS: dict[str, tuple[str, Callable[..., Any]]] = {
    "default": ("fastnb TextClassifierCV", lambda **_: TextClassifierCV()),
    "tuned": ("fastnb TextClassifierCV(refine=False)", lambda **_: TextClassifierCV(refine=False)),
    "plain": ("fastnb TextClassifier", lambda **_: TextClassifier()),
    "nb": (
        "counts + MultinomialNB",
        lambda **options: make_pipeline(CountVectorizer(**options), MultinomialNB()),
    ),
    "svm": ("tf-idf + LinearSVC", linear_svm),
    "svm-pairs": (
        "word-pair tf-idf + LinearSVC",
        lambda **options: linear_svm(**{"ngram_range": (1, 2)} | options),
    ),
    "fasttext": ("fastText", lambda **_: FastText()),
}


def measure(model: Any, train: Corpus, test: Corpus) -> list[float]:
    """The MEASURES, with NaN for those that need probabilities if the model has none."""
    start = perf_counter()
    model.fit(*train)
    seconds = perf_counter() - start
    if not hasattr(model, "predict_proba"):
        return [100 * model.score(*test), np.nan, np.nan, seconds]
    evaluation = Evaluation(model.classes_.tolist())
    with np.errstate(divide="ignore"):
        evaluation.add(evaluation.number(encode_labels(test.labels)), np.log(model.predict_proba(test.texts)))
    report = evaluation.report()
    return [100 * report["accuracy"], report["log_loss"], report["calibration_error"], seconds]


def measure_corpus(name: str, methods: list[str]) -> np.ndarray:
    """Methods x MEASURES."""
    print(f"Measuring {name}", file=sys.stderr)
    train, test = load(f"{name}-train"), load(f"{name}-test")
    options = CHARACTER_PAIRS if name in CHINESE else {}
    return np.array([measure(METHODS[method][1](**options), train, test) for method in methods])


def print_tables(results: dict[str, np.ndarray], methods: list[str]) -> None:
    """The mean is of the corpora that stand to its left. For times, their sum takes its place."""
    averaged = {name: results[name] for name in ENGLISH if name in results}
    for place, (heading, style) in enumerate(MEASURES.items()):
        title, summary = ("sum", np.sum) if heading == FIT_TIME else ("mean", np.mean)
        overall = {title: summary(list(averaged.values()), axis=0)} if len(averaged) > 1 else {}
        columns = averaged | overall | results
        print(f"| {heading} |", " | ".join(columns), "|")
        print("|---" * (len(columns) + 1) + "|")
        for row, method in enumerate(methods):
            values = [column[row, place] for column in columns.values()]
            cells = ["-" if np.isnan(value) else format(value, style) for value in values]
            print(f"| {METHODS[method][0]} |", " | ".join(cells), "|")
        print()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", nargs="*", metavar="CORPUS", default=CORPORA, help="default: %(default)s")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS), help="default: all")
    arguments = parser.parse_args()
    methods = list(dict.fromkeys(arguments.methods))
    if "fasttext" in methods and find_spec("fasttext") is None:
        print("Skipping fastText: install fastnb with the 'peers' extra.", file=sys.stderr)
        methods.remove("fasttext")
    try:
        results = {name: measure_corpus(name, methods) for name in arguments.corpora}
    except MissingCorpusError as error:
        parser.error(str(error))
    print_tables(results, methods)
    print(*environment(), sep="\n")
    if "fasttext" in methods:
        print("fasttext-community", version("fasttext-community"))


if __name__ == "__main__":
    main()

"""The text classifiers that fastnb is compared with, and a search for the best settings of each.

Run as `python -m benchmarks.peer_classifiers [CORPUS...]`, with FASTNB_DATA set, to search again and rewrite
peer_settings.json. The search fits on three quarters of a training split and scores the rest, so it never
sees a test split. It changes one setting at a time and keeps each gain. No benchmark counts its time.

scikit-learn's classifiers read tf-idf with a logarithmic term frequency, of n-grams of up to `n` words.
The peers find words by spaces, so they get Chinese as characters. fastText needs the `peers` extra. It reads
lowercased text with punctuation split off, and its threads race, so its figures vary a little between runs.
"""

import argparse
import json
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.corpora import MissingCorpusError, load, take_rows
from fastnb._base.threads import thread_count

ENGLISH = ("20news", "r8", "polarity", "banking77", "sms")
CHINESE = ("thucnews",)
CORPORA = (*ENGLISH, "imdb", *CHINESE)
SETTINGS_FILE = Path(__file__).with_name("peer_settings.json")


class FastText:
    """fastText behind the methods of a scikit-learn classifier. `training_seconds` leaves out tokenizing."""

    TOKEN = re.compile(r"[^\W\u4e00-\u9fff]+|[^\s\0]")

    def __init__(self, **options: object) -> None:
        self._options = options | {"thread": thread_count(None)}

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

    def predict(self, texts: list[str]) -> np.ndarray:
        """Return the labels, and keep in `prediction_seconds` the time that they took after tokenizing."""
        lines = [self._line(text) for text in texts]
        start = perf_counter()
        names, _ = self._model.predict(lines)
        self.prediction_seconds = perf_counter() - start
        return self.classes_[[int(name.removeprefix("__label__")) for (name,) in names]]

    def _line(self, text: str) -> str:
        return " ".join(self.TOKEN.findall(text.lower()))


def build_vectorizer(corpus: str, n: int) -> TfidfVectorizer:
    analyzer = "char" if corpus in CHINESE else "word"
    return TfidfVectorizer(sublinear_tf=True, analyzer=analyzer, ngram_range=(1, n))


def build_naive_bayes(corpus: str, n: int, alpha: float) -> Any:
    return make_pipeline(build_vectorizer(corpus, n), MultinomialNB(alpha=alpha))


def build_linear_svm(corpus: str, n: int, C: float) -> Any:
    return make_pipeline(build_vectorizer(corpus, n), LinearSVC(C=C, random_state=0))


class Peer(NamedTuple):
    title: str
    build: Callable[..., Any]  # takes the corpus's name and the settings
    choices: dict[str, list[Any]]  # for each setting; the search starts from the first of each


PEERS = {
    "nb": Peer(
        "scikit-learn MultinomialNB", build_naive_bayes, {"alpha": [0.1, 0.3, 0.03, 0.01], "n": [1, 2]}
    ),
    "svm": Peer("scikit-learn LinearSVC", build_linear_svm, {"C": [1, 0.3, 3], "n": [1, 2]}),
    "fasttext": Peer(
        "fastText",
        lambda corpus, **settings: FastText(**settings),
        {
            "loss": ["softmax", "ova"],
            "lr": [0.5, 0.1, 1.0],
            "wordNgrams": [1, 2],
            "epoch": [25, 10, 50],
            "dim": [50],
        },
    ),
}


def build_tuned_peer(peer: str, corpus: str) -> Any:
    """Return an unfitted peer with the settings that the search chose for this corpus."""
    return PEERS[peer].build(corpus, **json.loads(SETTINGS_FILE.read_text())[corpus][peer])


def search_settings(peer: Peer, corpus: str) -> dict[str, Any]:
    train = load(f"{corpus}-train")
    order = np.random.default_rng(0).permutation(len(train.texts))
    held, rest = take_rows(train, order[: len(order) // 4]), take_rows(train, order[len(order) // 4 :])

    def score_settings(settings: dict[str, Any]) -> float:
        accuracy = np.mean(peer.build(corpus, **settings).fit(*rest).predict(held.texts) == held.labels)
        print(f"{corpus}, {peer.title}, {settings}: {accuracy:.2%}", flush=True)
        return float(accuracy)

    best = {name: values[0] for name, values in peer.choices.items()}
    best_score = score_settings(best)
    for name, values in peer.choices.items():
        for value in values[1:]:
            if (score := score_settings(best | {name: value})) > best_score:
                best, best_score = best | {name: value}, score
    return best


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", nargs="*", metavar="CORPUS", default=CORPORA, help="default: %(default)s")
    chosen = json.loads(SETTINGS_FILE.read_text())
    for corpus in parser.parse_args().corpora:
        try:
            chosen[corpus] = {name: search_settings(peer, corpus) for name, peer in PEERS.items()}
        except MissingCorpusError as error:
            parser.error(str(error))
        SETTINGS_FILE.write_text(json.dumps(chosen, indent=1) + "\n")


if __name__ == "__main__":
    main()

"""Prints each smoother's accuracy with its defaults, and the time it takes to estimate.

Run as `python -m benchmarks.smoothers`, with FASTNB_DATA set.
"""

from dataclasses import replace
from timeit import repeat

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks.corpora import Corpus, load
from fastnb import TextClassifier
from fastnb._models.counts.formulas import multinomial_weights
from fastnb.smoothing import Counts
from fastnb.smoothing._checked import BUILT_IN

CORPORA = ("20news", "r8", "banking77")
FEW, N_DRAWS = 10, 5


def few_of_each_class(corpus: Corpus, seed: int) -> Corpus:
    rng, labels = np.random.default_rng(seed), np.array(corpus.labels)
    rows = np.concatenate([rng.permutation(np.flatnonzero(labels == c))[:FEW] for c in np.unique(labels)])
    return Corpus([corpus.texts[row] for row in rows], labels[rows].tolist())


def accuracies(train: Corpus, test: Corpus) -> list[float]:
    model = TextClassifier().fit(*train)
    return [100 * model.set_params(smoothing=kind()).score(*test) for kind in BUILT_IN]


def accuracy_columns() -> dict[str, list[str]]:
    columns = {}
    for name in CORPORA:
        train, test = load(f"{name}-train"), load(f"{name}-test")
        draws = [accuracies(few_of_each_class(train, seed), test) for seed in range(N_DRAWS)]
        columns[name] = [f"{value:.1f}" for value in accuracies(train, test)]
        columns[f"{name}, {FEW} a class"] = [f"{value:.1f}" for value in np.mean(draws, axis=0)]
    return columns


def time_columns() -> dict[str, list[str]]:
    texts, labels = load("20news-train")
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    baseline = min(repeat(lambda: pipeline.fit(texts, labels), number=1, repeat=2))
    counts = Counts.from_dense(pipeline[-1].feature_count_)
    # `replace` drops the cached totals, so that every run pays for them.
    seconds = [
        min(repeat(lambda kind=kind: multinomial_weights(replace(counts), kind()), number=1, repeat=3))
        for kind in BUILT_IN
    ]
    return {
        "estimate on 20news, ms": [f"{1000 * value:.1f}" for value in seconds],
        "over scikit-learn's pipeline fit": [f"{value / baseline:.4f}" for value in seconds],
    }


def print_table(columns: dict[str, list[str]]) -> None:
    print("| Smoother |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for kind, *cells in zip(BUILT_IN, *columns.values(), strict=True):
        print(f"| `{kind.__name__}` |", " | ".join(cells), "|")
    print()


if __name__ == "__main__":
    print_table(accuracy_columns())
    print_table(time_columns())

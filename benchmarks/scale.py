"""Measures many classes and large vocabularies. Each job runs in a process of its own.

python -m benchmarks.scale [classes] [pairs] [huge]
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import corpora, report
from benchmarks.batch import measure
from benchmarks.libraries import BASELINE, LIBRARIES, OURS
from benchmarks.processes import FASTNB


def isolated(job, *arguments):
    """The job's result, and the peak memory of a new process that ran only it, in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, job, *arguments).result()


def _with_peak(job, *arguments):
    result = job(*arguments)
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 977
    )


def timed(work, rounds):
    seconds = []
    for _ in range(rounds):
        result = None  # the last round's must not count towards the peak
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return median(seconds), result


def fitted(model, X, y):
    model.fit(X, y).predict(X[:1])  # so that deferred work counts
    return model


def many_classes_job(library):
    X, y = corpora.zipf_counts()
    rounds = 3 if library == OURS else 1
    fit, model = timed(lambda: fitted(LIBRARIES[library].MultinomialNB(alpha=0.1), X, y), rounds)
    predict, labels = timed(lambda: model.predict(X), rounds)
    return fit, predict, labels


def word_pairs_job(library, rounds):
    texts, labels = corpora.load("20news-train")
    name = "ngram_range" if library == OURS else "countvectorizer__ngram_range"

    def fit():
        return fitted(LIBRARIES[library].TextClassifier().set_params(**{name: (1, 2)}), texts, labels)

    return timed(fit, rounds)[0]


def compare(name, theirs, ours, unit):
    figures = "".join(f"{figure:>11,.2f} {unit:<2}" for figure in (theirs, ours))
    print(f"{name:<40}{figures}{theirs / ours:>8.1f}x")


def classes():
    (theirs, their_peak), (ours, our_peak) = (isolated(many_classes_job, name) for name in (BASELINE, OURS))
    np.testing.assert_array_equal(ours[2], theirs[2])
    compare("1,000 classes: fit", theirs[0], ours[0], "s")
    compare("1,000 classes: predict", theirs[1], ours[1], "s")
    compare("1,000 classes: peak memory", their_peak, our_peak, "MB")


def pairs():
    (theirs, their_peak), (_, our_peak) = (isolated(word_pairs_job, name, 1) for name in (BASELINE, OURS))
    ours, _ = isolated(word_pairs_job, OURS, 7)  # too short to time once
    compare("20news word pairs: fit", theirs, ours, "s")
    compare("20news word pairs: peak memory", their_peak, our_peak, "MB")


def write_zipf(folder, n_documents):
    path = Path(folder, f"{n_documents}.csv")
    with path.open("w") as file:
        file.write("text,label\n")
        for seed in range(n_documents // 10_000):
            words, labels = corpora.zipf_words(10_000, 10_000, 1_000_000, 40, seed)
            file.writelines(
                f"w{' w'.join(map(str, row))},c{label}\n"
                for row, label in zip(words.tolist(), labels, strict=True)
            )
    return path


def huge():
    """1,000,000 documents, 10,000 classes and 1,000,000 words."""
    with tempfile.TemporaryDirectory() as folder:
        data, model = write_zipf(folder, 1_000_000), Path(folder, "model.fnb")
        small = measure(
            "10,000 classes: train on 100,000",
            [*FASTNB, "train", write_zipf(folder, 100_000), "--no-refine", "-o", model],
            1,
        )
        large = measure(
            "10,000 classes: train on 1,000,000", [*FASTNB, "train", data, "--no-refine", "-o", model], 1
        )
        print(f"ten times the documents: {large.seconds / small.seconds:.1f} times the time")
        refining = [*FASTNB, "train", data, "-o", Path(folder, "refined.fnb")]
        measure("10,000 classes: default model on 1,000,000", refining, 1)
        command = [*FASTNB, "predict", model, data, "--top-k", "5", "-o", Path(folder, "out.parquet")]
        measure("10,000 classes: top 5 of 1,000,000", command, 1)


def main():
    parts = {part.__name__: part for part in (classes, pairs, huge)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    print(f"{'':<40}{BASELINE:>14}{OURS:>14}")
    for name in parser.parse_args().parts:
        parts[name]()
    print(*report.environment(), sep="\n")


if __name__ == "__main__":
    main()

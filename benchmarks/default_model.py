"""Measures the default model of text: its accuracy, speed and size, and how well it learns more and merges.

Run as `python -m benchmarks.default_model [JOB...]`, with FASTNB_DATA set.
A fit is timed from a list of strings to its first prediction. A time is the best of `--rounds` for fastnb,
and of `--peer-rounds` for a peer. accuracy.py compares it with tuned peers.
"""

import argparse
import sys
from collections.abc import Callable
from functools import cache, reduce
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.corpora import Corpus, MissingCorpusError, load, take_rows
from benchmarks.harness import renew
from benchmarks.peer_classifiers import ENGLISH, build_linear_svm
from benchmarks.processes import FASTNB, run_process
from benchmarks.report import environment
from fastnb import TextClassifierCV, evaluate

OTHER_TESTS = {
    "imdb-test": "imdb",
    "thucnews-test": "thucnews",
    "lingua75-test": "lingua75",
    "lingua75-wordpairs-test": "lingua75",
}
N_CORRECTIONS, N_SHARDS = 200, 8
LOAD_AND_PREDICT = "import sys, fastnb; fastnb.Predictor.load(sys.argv[1]).predict(['Which modem is best?'])"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")


def time_best(work: Callable[..., Any], *inputs: Any, rounds: int) -> tuple[Any, float]:
    """Return the last result of the work, and its shortest time in seconds."""
    seconds = []
    for _ in range(rounds):
        fresh = list(map(renew, inputs))
        start = perf_counter()
        result = work(*fresh)
        seconds.append(perf_counter() - start)
    return result, min(seconds)


def fit_and_predict_one(model: Any, texts: list[str], labels: list[str]) -> Any:
    model.fit(texts, labels).predict(texts[:1])
    return model


def time_model(model: Any, name: str, rounds: int) -> tuple[float, float]:
    """Return the seconds that the model takes to fit a corpus, and to predict its test split."""
    _, fitting = time_best(fit_and_predict_one, model, *load(f"{name}-train"), rounds=rounds)
    return fitting, time_best(model.predict, load(f"{name}-test").texts, rounds=rounds)[1]


def shuffle_corpus(corpus: Corpus, seed: int = 0) -> Corpus:
    return take_rows(corpus, np.random.default_rng(seed).permutation(len(corpus.texts)))


@cache
def default_model(name: str) -> TextClassifierCV:
    return TextClassifierCV().fit(*load(f"{name}-train"))


def score_model(model: Any, test: Corpus) -> np.ndarray:
    """Return the accuracy in percent, and the expected calibration error."""
    report = evaluate(model, *test)
    return np.array([100 * report.accuracy, report.calibration_error])


def print_scores(title: str, scores: np.ndarray) -> None:
    print_row(title, f"{scores[0]:.2f}", f"{scores[1]:.3f}")


def print_mean_of_five(title: str, build: Callable[[str], Any]) -> None:
    """Print the mean scores of the models that `build` makes for each of the five English corpora."""
    print_scores(title, np.mean([score_model(build(name), load(f"{name}-test")) for name in ENGLISH], axis=0))


def measure_accuracy(options: argparse.Namespace) -> None:
    print_header("Test split", "Accuracy, %", "Calibration error")
    for test, name in ({f"{name}-test": name for name in ENGLISH} | OTHER_TESTS).items():
        print_scores(test, score_model(default_model(name), load(test)))
    print_mean_of_five("mean of the first five", default_model)


def measure_speed(options: argparse.Namespace) -> None:
    print_header("Beside tf-idf + LinearSVC", "Fit, s", "Its fit, s", "Predict, s", "Its predict, s")
    totals = np.zeros(4)
    for name in ENGLISH:
        ours = time_model(TextClassifierCV(), name, options.rounds)
        theirs = time_model(build_linear_svm(name, n=2, C=1), name, options.peer_rounds)
        totals += (seconds := np.transpose([ours, theirs]).ravel())
        print_row(name, *(f"{time:.3f}" for time in seconds))
    print_row("sum", *(f"{time:.3f}" for time in totals))
    print(f"\nIt fits {totals[1] / totals[0]:.1f} times as fast, and predicts {totals[3] / totals[2]:.1f}.")


def measure_file(options: argparse.Namespace) -> None:
    with TemporaryDirectory() as folder:
        default_model("20news").save(path := Path(folder, "model.fnb"))
        scripts = ["import numpy"], [LOAD_AND_PREDICT, path]
        turns = [[run_process([sys.executable, "-c", *script]) for script in scripts] for _ in range(7)]
        baseline, seconds = (median(run.seconds for run in runs) for runs in zip(*turns, strict=True))
        print_header("20news file, MB", "Load and predict once, times `import numpy`", "Peak MB")
        print_row(
            f"{path.stat().st_size / 1e6:.1f}", f"{seconds / baseline:.1f}", round(turns[0][1].megabytes)
        )


def measure_small_classes(options: argparse.Namespace) -> None:
    train, test = shuffle_corpus(load("20news-train")), load("20news-test")
    codes = np.unique(train.labels, return_inverse=True)[1]
    rows = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    kept = np.concatenate([own[: len(own) // 20] if code % 2 else own for code, own in enumerate(rows)])
    predicted = TextClassifierCV().fit(*take_rows(train, kept)).predict(test.texts)
    score = 100 * f1_score(test.labels, predicted, average="macro")
    print(f"\nWith every second class of 20news cut to 5%, macro-F1 is {score:.1f}%.")


def draw_few_labels(name: str, per_class: int, seed: int) -> Corpus:
    train = shuffle_corpus(load(f"{name}-train"), seed)
    labels = np.array(train.labels)
    return take_rows(
        train, np.concatenate([np.flatnonzero(labels == own)[:per_class] for own in np.unique(labels)])
    )


def measure_few_labels(options: argparse.Namespace) -> None:
    print_header("Labels a class; five corpora, three draws", "Accuracy, %", "Calibration error")
    for per_class in (5, 20):
        scores = [
            score_model(TextClassifierCV().fit(*draw_few_labels(name, per_class, seed)), load(f"{name}-test"))
            for name in ENGLISH
            for seed in range(3)
        ]
        print_scores(str(per_class), np.mean(scores, axis=0))


def learn_in_batches(name: str, size: int) -> TextClassifierCV:
    """Return a model that was fitted on half of a corpus, and learnt the rest in batches of this size."""
    texts, labels = shuffle_corpus(load(f"{name}-train"))
    half = len(texts) // 2
    model = TextClassifierCV().fit(texts[:half], labels[:half])
    for start in range(half, len(texts), size):
        model.partial_fit(texts[start : start + size], labels[start : start + size])
    return model


def measure_updates(options: argparse.Namespace) -> None:
    print_header("Mean of five corpora", "Accuracy, %", "Calibration error")
    print_mean_of_five("one fit", default_model)
    print_mean_of_five("half, then batches of 100", lambda name: learn_in_batches(name, 100))
    print_mean_of_five("half, then one at a time", lambda name: learn_in_batches(name, 1))


def measure_corrections(options: argparse.Namespace) -> None:
    """Correct wrong answers one at a time, and forget each correction before the next."""
    print_header("Corrections", "Get the new label, %", "ms", "Forgotten, get the old, %", "ms")
    for name in ENGLISH:
        model, test = TextClassifierCV().fit(*load(f"{name}-train")), shuffle_corpus(load(f"{name}-test"))
        answers, outcomes = model.predict(test.texts), []
        for row in np.flatnonzero(answers != test.labels)[:N_CORRECTIONS]:
            text, label = [test.texts[row]], [test.labels[row]]
            for change, expected in ((model.partial_fit, label[0]), (model.forget, answers[row])):
                start = perf_counter()
                is_expected = change(text, label).predict(text)[0] == expected
                outcomes.append((100 * is_expected, 1000 * (perf_counter() - start)))
        by_call = np.reshape(outcomes, (-1, 2, 2)).transpose(1, 2, 0)
        print_row(
            name, *(cell for hits, ms in by_call for cell in (f"{hits.mean():.1f}", f"{median(ms):.2f}"))
        )


def merge_shards(name: str, is_sorted: bool) -> Any:
    train = shuffle_corpus(load(f"{name}-train"))
    order = np.argsort(train.labels, kind="stable") if is_sorted else np.arange(len(train.texts))
    shards = (TextClassifierCV().fit(*take_rows(train, rows)) for rows in np.array_split(order, N_SHARDS))
    return reduce(lambda left, right: left.merge(right), shards)


def measure_merges(options: argparse.Namespace) -> None:
    print_header("Mean of five corpora", "Accuracy, %", "Calibration error")
    print_mean_of_five("one fit", default_model)
    print_mean_of_five("eight random shards", lambda name: merge_shards(name, False))
    print_mean_of_five("eight shards sorted by class", lambda name: merge_shards(name, True))


def write_growing_corpus(path: Path, n_bytes: float) -> None:
    """Write 20news many times over as CSV, sorted by class, with one word in ten new in each copy."""
    texts, labels = load("20news-train")
    templates: dict[str, list[str]] = {}
    for text, label in zip(texts, labels, strict=True):
        words = text.replace('"', " ").replace("\0", " ").split()
        words[::10] = [f"{word}\0" for word in words[::10]]
        templates.setdefault(label, []).append(f'"{" ".join(words)}",{label}\n')
    blocks = ["".join(lines).encode() for lines in templates.values()]
    n_copies = round(n_bytes / sum(len(block) + 2 * block.count(0) for block in blocks))
    with path.open("wb") as file:
        file.write(b"text,label\n")
        file.writelines(block.replace(b"\0", b"x%02d" % copy) for block in blocks for copy in range(n_copies))


def measure_large_corpus(options: argparse.Namespace) -> None:
    print_header("Growing vocabulary, sorted by class, GB", "MB a second", "Peak MB")
    with TemporaryDirectory() as folder:
        for gigabytes in (1, 2):
            write_growing_corpus(path := Path(folder, "corpus.csv"), gigabytes * 1e9)
            run = run_process([*FASTNB, "train", path, "-o", Path(folder, f"{gigabytes}.fnb")])
            print_row(gigabytes, f"{path.stat().st_size / 1e6 / run.seconds:.1f}", round(run.megabytes))


JOBS = {
    "accuracy": measure_accuracy,
    "speed": measure_speed,
    "file": measure_file,
    "small-classes": measure_small_classes,
    "few-labels": measure_few_labels,
    "updates": measure_updates,
    "corrections": measure_corrections,
    "merges": measure_merges,
    "large": measure_large_corpus,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"default: {' '.join(JOBS)}")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--peer-rounds", type=int, default=3, help="default: %(default)s")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"unknown job: {min(unknown)}")
    for name in options.jobs or JOBS:
        try:
            JOBS[name](options)
        except MissingCorpusError as error:
            print(f"\nSkipped {name}. {error}")
    print("", *environment(), sep="\n")


if __name__ == "__main__":
    main()

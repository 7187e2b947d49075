"""What a teacher does to the default model's accuracy, and how much faster than it the model predicts.

Run as `python -m benchmarks.teacher [few] [names] [speed] [--corpora NAME ...]`, with FASTNB_DATA set and
sentence-transformers installed. `few` labels five documents a class, and `names` gives only the classes'
names. The rest of the training split is unlabelled. `speed` predicts the test split with the model and with
its teacher. Each text is embedded once for all the jobs and draws, except where that is being timed.
"""

import argparse
import warnings
from collections.abc import Callable
from time import perf_counter

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.corpora import Corpus, MissingCorpusError, take_rows
from benchmarks.report import environment
from benchmarks.unlabelled import labelled_rows, splits
from fastnb import TextClassifierCV
from fastnb._base.threads import thread_count
from fastnb._learning.teacher.class_descriptions import spell_as_words
from fastnb._learning.teacher.encoder import MAX_CHARACTERS, load_teacher
from fastnb._learning.training import Observer

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
CORPORA = {"few": ("banking77", "r8", "20news", "thucnews"), "names": ("banking77",), "speed": ("banking77",)}
HEADINGS = {
    "few": ("Without a teacher, %", "The teacher alone, %", "With the teacher, %"),
    "names": ("The teacher alone, %", "The model, %"),
    "speed": (
        "The teacher, %",
        "The model, %",
        "The teacher, documents/s",
        "The model, documents/s",
        "Ratio",
    ),
}
MOST_SCORED = 1000  # test documents for the teacher alone in `few`, since it is slow and has no target
MODEL_RUNS = 5  # of which the median is taken. The teacher's one run is long enough.


class RememberingEncoder:
    """The real teacher, which embeds each distinct text once."""

    def __init__(self, name: str, n_jobs: int | None) -> None:
        self.n_jobs, self._teacher = n_jobs, load_teacher(name, n_jobs)

    def encode(self, texts: list[str]) -> np.ndarray:
        return self._teacher.embed(texts, Observer())

    def encode_afresh(self, texts: list[str]) -> np.ndarray:
        """Embed the texts as if for the first time, and remember the results."""
        for text in texts:
            self._teacher._embeddings.pop(text[:MAX_CHARACTERS], None)
        return self.encode(texts)


def split_labels(train: Corpus, seed: int) -> tuple[Corpus, list[str]]:
    """Return five labelled documents a class, and the texts of the others."""
    rows = labelled_rows(np.array(train.labels), "few", seed)
    return take_rows(train, rows), take_rows(train, np.delete(np.arange(len(train.texts)), rows)).texts


def fit_regression(encoder: RememberingEncoder, known: Corpus) -> LogisticRegression:
    """Return the teacher as a classifier of its own."""
    return LogisticRegression(C=30, max_iter=1000).fit(encoder.encode(known.texts), known.labels)


def new_model(encoder: RememberingEncoder) -> TextClassifierCV:
    return TextClassifierCV(refine=True, n_jobs=encoder.n_jobs)


def time_call(predict: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    """Return the seconds that a call takes, and its result."""
    start = perf_counter()
    predicted = predict()
    return perf_counter() - start, predicted


def measure_few_labels(encoder: RememberingEncoder, train: Corpus, test: Corpus, draws: int) -> list[str]:
    """Return the mean accuracies without a teacher, of the teacher alone, and with it."""
    some, results = take_rows(test, np.random.default_rng(0).permutation(len(test.texts))[:MOST_SCORED]), []
    for seed in range(draws):
        known, rest = split_labels(train, seed)
        without = new_model(encoder).fit(*known, unlabelled=rest).score(*test)
        alone = fit_regression(encoder, known).score(encoder.encode(some.texts), some.labels)
        taught = new_model(encoder).fit(*known, unlabelled=rest, teacher=encoder).score(*test)
        results.append((without, alone, taught))
    return [f"{100 * mean:.1f}" for mean in np.mean(results, axis=0)]


def measure_names(encoder: RememberingEncoder, train: Corpus, test: Corpus, draws: int) -> list[str]:
    """Return the accuracy of the nearest name, and that of the model. Nothing is drawn at random."""
    names = sorted(set(train.labels))
    nearest = (encoder.encode(test.texts) @ encoder.encode([*map(spell_as_words, names)]).T).argmax(axis=1)
    model = new_model(encoder).fit([], [], unlabelled=train.texts, teacher=encoder, descriptions=names)
    return [
        f"{100 * np.mean(np.array(names)[nearest] == test.labels):.1f}",
        f"{100 * model.score(*test):.1f}",
    ]


def measure_speed(encoder: RememberingEncoder, train: Corpus, test: Corpus, draws: int) -> list[str]:
    """Return the accuracy and the speed of the teacher and of the model, for the first draw of labels."""
    known, rest = split_labels(train, 0)
    regression, model = fit_regression(encoder, known), new_model(encoder)
    model.fit(*known, unlabelled=rest, teacher=encoder).predict(rest)  # as warm as the teacher is
    slow, by_teacher = time_call(lambda: regression.predict(encoder.encode_afresh(test.texts)))
    fast = float(np.median([time_call(lambda: model.predict(test.texts))[0] for _ in range(MODEL_RUNS)]))
    accuracies = [f"{100 * share:.1f}" for share in (np.mean(by_teacher == test.labels), model.score(*test))]
    return [*accuracies, *(f"{len(test.texts) / own:,.0f}" for own in (slow, fast)), f"{slow / fast:,.0f}x"]


JOBS = {"speed": measure_speed, "few": measure_few_labels, "names": measure_names}  # speed fills the cache


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; default: all")
    parser.add_argument("--corpora", nargs="+", help="default: those that each job has a target for")
    parser.add_argument("--teacher", default=TEACHER, help="default: %(default)s")
    parser.add_argument("--draws", type=int, default=3, help="default: %(default)s")
    parser.add_argument(
        "--threads", type=int, help="for the model and the teacher alike; default: every core"
    )
    parser.add_argument("--validate", action="store_true", help="score a quarter of the training split")
    given = parser.parse_args()
    for job in set(given.jobs) - JOBS.keys():
        parser.error(f"There is no job named {job}.")
    encoder = RememberingEncoder(given.teacher, thread_count(given.threads))
    warnings.filterwarnings("ignore", "The unlabelled documents were not used")
    for job in (job for job in JOBS if job in (given.jobs or JOBS)):
        print(f"| Corpus, {job} | {' | '.join(HEADINGS[job])} |\n{'|---' * (len(HEADINGS[job]) + 1)}|")
        for name in given.corpora or CORPORA[job]:
            try:
                train, test = splits(name, given.validate)
            except MissingCorpusError as error:
                parser.error(str(error))
            print(f"| {name} | {' | '.join(JOBS[job](encoder, train, test, given.draws))} |", flush=True)
        if job == "few":
            print(f"\nThe teacher alone is scored on at most {MOST_SCORED:,} random test documents.")
        print()
    print(f"Teacher: {given.teacher}. Threads for each: {encoder.n_jobs}.", *environment(), sep="\n")


if __name__ == "__main__":
    main()

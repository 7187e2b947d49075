"""What unlabelled documents do to the accuracy of `TextClassifierCV`.

Run as `python -m benchmarks.unlabelled few` or `half`, with FASTNB_DATA set. `few` labels five documents a
class, and `half` labels half of the training split. The rest of that split is unlabelled.
"""

import argparse
import warnings
from time import perf_counter

import numpy as np

from benchmarks.corpora import Corpus, MissingCorpusError, load, take_rows
from benchmarks.report import environment
from fastnb import TextClassifierCV

CORPORA = ("20news", "r8", "banking77", "sms", "polarity", "imdb", "spamassassin", "thucnews", "lingua75")
FEW = 5


def splits(name: str, validate: bool) -> tuple[Corpus, Corpus]:
    train = load(f"{name}-train")
    if not validate:
        return train, load(f"{name}-test")
    order = np.random.default_rng(99).permutation(len(train.texts))
    return take_rows(train, order[len(order) // 4 :]), take_rows(train, order[: len(order) // 4])


def labelled_rows(labels: np.ndarray, job: str, seed: int) -> np.ndarray:
    order = np.random.default_rng(seed).permutation(len(labels))
    if job == "half":
        return order[: len(order) // 2]
    return np.concatenate([order[labels[order] == label][:FEW] for label in np.unique(labels)])


def draw(train: Corpus, test: Corpus, job: str, seed: int, refine: bool) -> tuple[float, float, bool, float]:
    """The accuracy without and with the unlabelled documents, whether they were used, and the seconds."""
    rows = labelled_rows(np.array(train.labels), job, seed)
    known, rest = take_rows(train, rows), take_rows(train, np.delete(np.arange(len(train.texts)), rows))
    alone = TextClassifierCV(refine=refine).fit(*known)
    with warnings.catch_warnings(record=True) as backed_off:
        warnings.simplefilter("always")
        start = perf_counter()
        taught = TextClassifierCV(refine=refine).fit(*known, unlabelled=rest.texts)
        seconds = perf_counter() - start
    return 100 * alone.score(*test), 100 * taught.score(*test), not backed_off, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("few", "half"))
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--draws", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--refine", action="store_true")
    parser.add_argument("--validate", action="store_true", help="score a quarter of the training split")
    given = parser.parse_args()
    print(
        "| Corpus | Labels alone, % | With unlabelled, % | Draws that used them | Seconds |\n"
        + "|---" * 5
        + "|"
    )
    for name in given.corpora:
        try:
            train, test = splits(name, given.validate)
        except MissingCorpusError as error:
            parser.error(str(error))
        results = [draw(train, test, given.job, seed, given.refine) for seed in range(given.draws)]
        alone, taught, used, seconds = np.mean(results, axis=0)
        print(
            f"| {name} | {alone:.1f} | {taught:.1f} | {used * given.draws:.0f} | {seconds:.1f} |", flush=True
        )
    print("", *environment(), sep="\n")


if __name__ == "__main__":
    main()

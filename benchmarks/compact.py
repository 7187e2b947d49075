"""Size against accuracy for compact files. Run as `python -m benchmarks.compact [CASE ...]`."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from sklearn.base import clone

import fastnb
from benchmarks import corpora
from fastnb import MultiLabelTextClassifier, TextClassifier, TextClassifierCV
from fastnb.smoothing import Laplace

CHARACTERS = TextClassifier(analyzer="char_wb", ngram_range=(1, 5), smoothing=Laplace(0.01), calibrate=True)
EVERY_TERM = "1TB"
CASES = {
    "imdb": (TextClassifierCV(), ["2MB", "100kB"]),
    "lingua75": (CHARACTERS, ["3MB", "500kB"]),
    "20news": (TextClassifierCV(refine=False), ["1MB", "100kB"]),
    "r8": (TextClassifier(calibrate=True), ["50kB", "20kB"]),
    "sms": (TextClassifier(model="bernoulli", calibrate=True), ["20kB", "10kB"]),
    "cooking": (MultiLabelTextClassifier(), ["400kB", "200kB"]),
}


def splits(name, validate):
    if not validate:
        return corpora.load(f"{name}-train"), corpora.load(f"{name}-test")
    examples = corpora.shuffled(f"{name}-train")
    parts = examples[len(examples) // 5 :], examples[: len(examples) // 5]
    return [corpora.Corpus(*map(list, zip(*part, strict=True))) for part in parts]


def log_loss(model, test):
    if isinstance(model, MultiLabelTextClassifier):
        return "-"
    truth = np.searchsorted(model.classes_, test.labels)
    return f"{-model.predict_log_proba(test.texts)[np.arange(len(truth)), truth].mean():.3f}"


def report(name, validate, path):
    (untrained, sizes), (train, test) = CASES[name], splits(name, validate)
    full = clone(untrained).fit(*train)
    for size in [None, EVERY_TERM, *sizes]:
        start = perf_counter()
        full.save(path, max_size=size, overwrite=True)
        seconds, model = perf_counter() - start, fastnb.load(path)
        limit = {None: "full", EVERY_TERM: "every term"}.get(size, size)
        print(
            f"| {name} | {limit} | {path.stat().st_size / 1000:,.0f} | {len(model._model.terms):,} "
            f"| {100 * model.score(*test):.1f} | {log_loss(model, test)} | {seconds:.1f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--validate", action="store_true", help="score on a fifth of the training split")
    options = parser.parse_args()
    print(
        "| Corpus | File | kB | Terms | Accuracy, % | Log loss | Seconds to save |",
        "|---" * 7 + "|",
        sep="\n",
    )
    with TemporaryDirectory() as folder:
        for name in options.cases:
            report(name, options.validate, Path(folder, "model.fnb"))


if __name__ == "__main__":
    main()

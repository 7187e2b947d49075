"""Checks what fastnb says of a model against the test split: its held-out score, `validate` and a threshold.

Run as `python -m benchmarks.validation`, with FASTNB_DATA set. Costs are those of whole processes.
"""

import argparse
import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fastnb
from benchmarks.corpora import MissingCorpusError, load
from benchmarks.default_model import print_header, print_row
from benchmarks.processes import FASTNB, run_process
from benchmarks.report import environment

CORPORA = ("polarity", "banking77", "sms")
THRESHOLDS = {"banking77": (0.95, 0.98), "20news": (0.95,)}


def write_training_split(name: str, path: Path, n_copies: int = 1) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("text", "label"), *n_copies * [*zip(*load(f"{name}-train"), strict=True)]]
        )
    return path


def compare_scores(folder: Path) -> None:
    print_header("Accuracy, %", "Test split", "Held out by `train`", "`validate`", "Every row doubled")
    for name in CORPORA:
        model = fastnb.TextClassifierCV().fit(*load(f"{name}-train"))
        files = (
            write_training_split(name, folder / f"{name}{n_copies}.csv", n_copies) for n_copies in (1, 2)
        )
        validated = [fastnb.validate_files(path).accuracy for path in files]
        scores = model.score(*load(f"{name}-test")), model.best_score_, *validated
        print_row(name, *(f"{100 * score:.1f}" for score in scores))


def compare_costs(folder: Path) -> None:
    print_header("Five folds", "`train`, s", "`validate`, s", "Ratio", "`train`, MB", "`validate`, MB")
    for name in ("banking77", "20news"):
        path = write_training_split(name, folder / "costs.csv")
        commands = [["train", path, "-o", folder / "model.fnb", "--overwrite"], ["validate", path]]
        turns = [[run_process([*FASTNB, *command]) for command in commands] for _ in range(2)]
        train, validate = map(min, zip(*turns, strict=True))
        seconds = train.seconds, validate.seconds, validate.seconds / train.seconds
        print_row(
            name, *(f"{time:.1f}" for time in seconds), round(train.megabytes), round(validate.megabytes)
        )


def compare_precisions() -> None:
    print_header("Threshold", "Precision asked, %", "On the test split, %", "Answered, %")
    for name, precisions in THRESHOLDS.items():
        texts, labels = load(f"{name}-test")
        for precision in precisions:
            answers = fastnb.TextClassifierCV(precision=precision).fit(*load(f"{name}-train")).decide(texts)
            is_right = [answer == label for answer, label in zip(answers, labels, strict=True) if answer]
            shares = precision, np.mean(is_right), len(is_right) / len(texts)
            print_row(name, *(f"{100 * share:.1f}" for share in shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.parse_args()
    try:
        with TemporaryDirectory() as folder:
            compare_scores(Path(folder))
            compare_precisions()
            compare_costs(Path(folder))
    except MissingCorpusError as error:
        parser.error(str(error))
    print("", *environment(), sep="\n")


if __name__ == "__main__":
    main()

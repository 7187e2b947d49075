"""The accuracy of table models: from the shell on published tables, and from Python on 20news as a table.

Run as `python -m benchmarks.tables`, with FASTNB_DATA set to a folder whose as-published/ holds the files.

Each file's lines are dealt, unchanged, into stratified folds. `fastnb train` and `fastnb evaluate` then run
as processes on each fold, and the figures are means over all the held-out rows. 20news keeps its own split.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks.corpora import Corpus, load
from benchmarks.report import environment
from fastnb import MixedNBCV, TextClassifierCV, evaluate

N_FOLDS = 5


class Table(NamedTuple):
    """Its label is its first column."""

    file: str
    flags: tuple[str, ...]  # for training


TABLES = {
    "penguins": Table("penguins.csv", ("--label", "species")),
    "house-votes": Table("house-votes-84.data", ("--no-header", "--label", "1", "--missing", "?")),
}


def fastnb(*words: object) -> str:
    done = subprocess.run([sys.executable, "-m", "fastnb", *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def cross_validated(path: Path, flags: tuple[str, ...], seed: int) -> np.ndarray:
    """The accuracy and the log loss."""
    lines = path.read_bytes().splitlines(keepends=True)
    header = [] if "--no-header" in flags else [lines.pop(0)]
    labels = [line.split(b",")[0].decode() for line in lines]
    totals = np.zeros(2)
    with tempfile.TemporaryDirectory() as folder:
        train, test, model = (Path(folder, name) for name in ("train.csv", "test.csv", "model.fnb"))
        for fold in StratifiedKFold(N_FOLDS, shuffle=True, random_state=seed).split(labels, labels):
            for file, rows in zip((train, test), fold, strict=True):
                file.write_bytes(b"".join(header + [lines[row] for row in rows]))
            fastnb("train", train, "--table", *flags, "-o", model)
            report = json.loads(fastnb("evaluate", model, test, "--json"))
            totals += report["documents"] * np.array([report["accuracy"], report["log_loss"]])
    return totals / len(lines)


def as_columns(posts: list[str]) -> Any:
    """A header that is absent is missing, and so is a line count that is no number: one post has "dog"."""
    heads, _, bodies = zip(*(post.partition("\n\n") for post in posts), strict=True)

    def header(pattern: str) -> list[str | None]:
        return [found[1] if (found := re.search(pattern, head, re.MULTILINE)) else None for head in heads]

    return {
        "subject": header(r"^Subject: (.*)"),
        "organisation": header(r"^Organization: (.*)"),
        "lines": header(r"^Lines: *(\d+)"),
        "body": list(bodies),
    }


def print_news() -> None:
    whole = [load(f"20news-{part}") for part in ("train", "test")]
    split = [Corpus(as_columns(texts), labels) for texts, labels in whole]
    print("\n| 20news | Accuracy, % | Log loss | Calibration error |\n|---|---|---|---|")
    for title, model, (train, test) in (
        ("`TextClassifierCV` on the whole text", TextClassifierCV(), whole),
        ("`MixedNBCV` on four columns", MixedNBCV(), split),
    ):
        report = evaluate(model.fit(*train), *test)
        losses = f"{report.log_loss:.3f} | {report.calibration_error:.3f}"
        print(f"| {title} | {100 * report.accuracy:.1f} | {losses} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0, help="of the folds; default: %(default)s")
    arguments = parser.parse_args()
    print("| Table | Training | Accuracy, % | Log loss |\n|---|---|---|---|")
    for name, table in TABLES.items():
        path = Path(os.environ.get("FASTNB_DATA", ""), "as-published", table.file)
        if not path.is_file():
            parser.error(f"Set FASTNB_DATA to a folder that holds as-published/{table.file}.")
        for tuning in ((), ("--tune",)):
            accuracy, log_loss = cross_validated(path, (*table.flags, *tuning), arguments.seed)
            print(f"| {name} | {' '.join(('--table', *tuning))} | {100 * accuracy:.1f} | {log_loss:.3f} |")
    print_news()
    print("", *environment(), sep="\n")


if __name__ == "__main__":
    main()

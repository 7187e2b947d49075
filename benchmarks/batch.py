"""Measures the command line, as whole processes, on 20 Newsgroups repeated into a large CSV.

python -m benchmarks.batch [--gigabytes 1] [--rounds 3]
"""

import argparse
import csv
import io
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.corpora import load
from benchmarks.processes import FASTNB, run_process

ONE_LINE = b"The shuttle launch was delayed by a fault in the orbiter\n"
PARSE = """
import sys
from pyarrow import csv
for batch in csv.open_csv(sys.argv[1], parse_options=csv.ParseOptions(newlines_in_values=True)):
    pass
"""
PANDAS = """
import sys
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.naive_bayes import MultinomialNB
vectorizer, model = HashingVectorizer(alternate_sign=False, norm=None), MultinomialNB()
for chunk in pd.read_csv(sys.argv[1], chunksize=20_000, keep_default_na=False):
    model.partial_fit(vectorizer.transform(chunk["text"]), chunk["label"], classes=sys.argv[2:])
"""
Figure = tuple[str, float]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(name: str, command: list, rounds: int, stdin: bytes = b"") -> Cost:
    """The median time and the highest peak of resident memory."""
    costs = [run_process(command, stdin) for _ in range(rounds)]
    cost = Cost(median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
    print(f"{name:<48}{cost.seconds:>9.3f} s{cost.megabytes:>7.0f} MB", flush=True)
    return cost


def write_csv(path: Path, least_bytes: float) -> Path:
    """The training split, repeated until the file is large enough."""
    rows = io.StringIO()
    csv.writer(rows).writerows(zip(*load("20news-train"), strict=True))
    once = rows.getvalue().encode()
    with path.open("wb") as file:
        file.write(b"text,label\r\n" + once)
        while file.tell() < least_bytes:
            file.write(once)
    return path


def figures(folder: Path, gigabytes: float, rounds: int, with_pandas: bool) -> list[Figure]:
    large = write_csv(folder / "large.csv", gigabytes * 1e9)
    small = write_csv(folder / "small.csv", gigabytes * 1e8)
    model = folder / "20news.fnb"
    subprocess.run(
        [*FASTNB, "train", write_csv(folder / "once.csv", 0), "--no-refine", "-o", model], check=True
    )
    size = {path: f"{path.stat().st_size / 1e6:,.0f} MB" for path in (large, small)}

    parse = measure(f"pyarrow parse, {size[large]}", [sys.executable, "-c", PARSE, large], rounds)
    results, costs = [], {}
    for job, arguments in {
        "train": ["--no-refine", "-o", folder / "out.fnb"],
        "predict": [model, "-o", folder / "out.csv"],
    }.items():
        cost, tenth = (
            measure(f"fastnb {job}, {size[path]}", [*FASTNB, job, *arguments, path], rounds)
            for path in (large, small)
        )
        costs[job] = cost
        results += [
            (f"{job}: time / parse time", cost.seconds / parse.seconds),
            (f"{job}: peak memory, MB", cost.megabytes),
            (f"{job}: peak memory / that for a tenth", cost.megabytes / tenth.megabytes),
        ]

    line = measure("fastnb predict, one line", [*FASTNB, "predict", model, "-"], 2 * rounds + 1, ONE_LINE)
    importing = [sys.executable, "-c", "import sklearn.naive_bayes"]
    imported = measure(importing[-1], importing, 2 * rounds + 1)
    results += [
        ("one line: time / scikit-learn's import", line.seconds / imported.seconds),
        ("20 Newsgroups model file, MB", model.stat().st_size / 1e6),
    ]
    if with_pandas:
        command = [sys.executable, "-c", PANDAS, large, *sorted(set(load("20news-train").labels))]
        pandas = measure(f"pandas + HashingVectorizer, {size[large]}", command, 1)
        results.append(("train: speed-up over pandas", pandas.seconds / costs["train"].seconds))
    return results


def print_figures(results: list[Figure]) -> None:
    print()
    for name, value in results:
        print(f"{name:<44}{value:>8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=1.0, help="the size of the larger file")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-pandas", action="store_true", help="skip the baseline that takes minutes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = figures(Path(folder), options.gigabytes, options.rounds, not options.no_pandas)
    print_figures(results)


if __name__ == "__main__":
    main()

"""Measures how the command line's cost grows with the width of its input, and how soon it refuses too much.

python -m benchmarks.limits [growth] [refusal] [split] [--share 1] [--rounds 3]

The exit status is 1 if a target is missed.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks.corpora import zipf_words
from benchmarks.processes import FASTNB, Run, run_process

MAX_GROWTH, MAX_REFUSAL_SECONDS, MAX_SPLIT_MEGABYTES = 15, 2, 500
NOISE_SECONDS = 0.05  # a smaller difference between two processes cannot be measured
TIMEOUT_SECONDS = 60
SMALLEST_SIZE = 4
N_SPLIT_CLASSES = 100
LABELS = ("left", "stayed")

Result = tuple[str, bool]  # a line to print, and whether its target is met


def wide_csv(n_columns: int, n_rows: int = 300) -> str:
    numbers = np.random.default_rng(0).integers(100, size=(n_rows, n_columns)).tolist()
    lines = [f"{','.join(map(str, row))},some words,{LABELS[at % 2]}\n" for at, row in enumerate(numbers)]
    return "".join([*(f"c{column}," for column in range(n_columns)), "text,label\n", *lines])


def wide_json(n_keys: int, n_rows: int = 200) -> str:
    numbers = np.random.default_rng(0).integers(100, size=(n_rows, n_keys)).tolist()
    return _json_lines([{f"k{key}": number for key, number in enumerate(row)} for row in numbers])


def json_without_shared_keys(n_keys: int) -> str:
    return _json_lines([{f"k{key}": key} for key in range(n_keys)])


def _json_lines(records: list[dict]) -> str:
    labelled = (record | {"text": "some words", "label": LABELS[at % 2]} for at, record in enumerate(records))
    return "".join(json.dumps(record) + "\n" for record in labelled)


def message_with_headers(n_headers: int) -> str:
    """Return a message with one MIME part for each 90 headers, up to 999 parts."""
    parts = "--part\n\nsome words\n" * min(999, 1 + n_headers // 90)
    return "A: b\n" * n_headers + f"Content-Type: multipart/mixed; boundary=part\n\n{parts}--part--\n"


def csv_with_long_label(n_characters: int) -> str:
    """Return a file in which one list of labels holds a long run of escaped quotes."""
    rows = "".join(f"some words,['{label}']\n" for label in LABELS * 10)
    return f"text,label\n{rows}other words,['" + "\\'" * (n_characters // 2) + "']\n"


class Case(NamedTuple):
    """A command on a file that `content` makes at a given size. `predict` first trains with `flags`."""

    title: str
    file_name: str
    content: Callable[[int], str]
    size: int
    command: str
    flags: str


GROWTH = [
    Case("CSV columns, table, train", "a.csv", wide_csv, 1000, "train", "--table"),
    Case("CSV columns, table, predict", "a.csv", wide_csv, 1000, "predict", "--table"),
    Case("CSV columns, text, train", "a.csv", wide_csv, 4000, "train", "--no-refine"),
    Case("JSON keys, table, train", "a.jsonl", wide_json, 300, "train", "--table"),
    Case("JSON keys, table, predict", "a.jsonl", wide_json, 300, "predict", "--table"),
    Case("JSON keys, text, train", "a.jsonl", wide_json, 3000, "train", "--no-refine"),
    Case("JSON keys, none shared, train", "a.jsonl", json_without_shared_keys, 300, "train", "--table"),
    Case("mail headers, train", "a.eml", message_with_headers, 9000, "train", "--as spam --no-refine"),
    Case("label length, train", "a.csv", csv_with_long_label, 8000, "train", "--multi-label --skip-bad-rows"),
]
REFUSALS = [
    Case("CSV columns", "a.csv", lambda size: wide_csv(size, 4), 200_000, "train", "--table"),
    Case("JSON keys", "a.jsonl", lambda size: wide_json(size, 4), 200_000, "train", "--table"),
    Case("JSON keys, none shared", "a.jsonl", json_without_shared_keys, 200_000, "train", "--table"),
    Case("mail headers", "a.eml", message_with_headers, 500_000, "train", "--as spam --no-refine"),
    Case("label length", "a.csv", csv_with_long_label, 8_000_000, "train", "--multi-label"),
]


def run_case(case: Case, size: int, rounds: int) -> Run:
    """Return the run that took the least CPU time."""
    with TemporaryDirectory() as folder:
        data, model = Path(folder, case.file_name), Path(folder, "model.fnb")
        data.write_text(case.content(size), encoding="utf-8")
        command = [*FASTNB, "train", data, *case.flags.split(), "-o", model]
        if case.command == "predict":
            run_process(command)
            command = [*FASTNB, "predict", model, data]
        runs = []
        for _ in range(rounds):
            if case.command == "train":
                model.unlink(missing_ok=True)
            runs.append(run_process(command, check=False, timeout=TIMEOUT_SECONDS))
    return min(runs, key=lambda run: run.cpu_seconds)


def measure_growth(share: float, rounds: int) -> Iterator[Result]:
    """Compare the CPU time for a size and for ten times that size, each less the time for a tiny input."""
    for case in GROWTH:
        size = max(SMALLEST_SIZE, round(case.size * share))
        runs = [run_case(case, each, rounds) for each in (SMALLEST_SIZE, size, 10 * size)]
        small, large = (max(run.cpu_seconds - runs[0].cpu_seconds, NOISE_SECONDS) for run in runs[1:])
        line = (
            f"{case.title:<32}{size:>8,}: {small:5.2f} s{10 * size:>10,}: {large:5.2f} s{large / small:6.1f}x"
        )
        errors = [_last_line(run) for run in runs if run.status]
        yield "  ".join([line, *errors[:1]]), large / small <= MAX_GROWTH and not errors


def measure_refusals(share: float, rounds: int) -> Iterator[Result]:
    """Time whole processes on input past a limit. `share` does not apply, since the limits are fixed."""
    for case in REFUSALS:
        run = run_case(case, case.size, rounds)
        line = f"{case.title:<32}{case.size:>10,}: {run.seconds:5.2f} s  {_last_line(run)}"
        yield line, run.status > 0 and "Traceback" not in run.stderr and run.seconds < MAX_REFUSAL_SECONDS


def _last_line(run: Run) -> str:
    return run.stderr.strip().rpartition("\n")[2][:160]


def measure_split(share: float, rounds: int) -> Iterator[Result]:
    """Measure the peak memory of `filter --split` on 1 GB of Parquet. One round is enough for that."""
    words, labels = zipf_words(10_000, N_SPLIT_CLASSES, 100_000, 200)
    texts = [f"w{' w'.join(map(str, row))}" for row in words.tolist()]
    rows = pa.table({"text": texts, "label": [f"class{label}" for label in labels]})
    with TemporaryDirectory() as folder:
        data, model, output = (Path(folder, name) for name in ("data.parquet", "model.fnb", "split"))
        parquet.write_table(rows, data)
        run_process([*FASTNB, "train", data, "--no-refine", "-o", model])
        with parquet.ParquetWriter(data, rows.schema) as writer:
            writer.write_table(rows)
            while data.stat().st_size < share * 1e9:
                writer.write_table(rows)
        run = run_process([*FASTNB, "filter", model, data, "--split", "-o", f"{output}/"])
        n_classes = len(list(output.glob("class*")))
        line = f"{data.stat().st_size / 1e6:,.0f} MB of Parquet into {n_classes} classes"
    is_met = run.megabytes < MAX_SPLIT_MEGABYTES and n_classes == N_SPLIT_CLASSES
    yield f"{line}: {run.megabytes:,.0f} MB, {run.seconds:.1f} s", is_met


PARTS = {
    "growth": (measure_growth, f"Ten times the size costs at most {MAX_GROWTH} times the CPU time"),
    "refusal": (measure_refusals, f"Input past a limit is refused within {MAX_REFUSAL_SECONDS} s"),
    "split": (measure_split, f"filter --split stays under {MAX_SPLIT_MEGABYTES} MB"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--share", type=float, default=1.0, help="scales the inputs of growth and split")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part named {min(unknown)!r}")
    n_missed = 0
    for name in options.parts or PARTS:
        measure, target = PARTS[name]
        print(f"{target}:")
        for line, is_met in measure(options.share, options.rounds):
            print(f"  {'met' if is_met else 'MISSED':<8}{line}", flush=True)
            n_missed += not is_met
    sys.exit(1 if n_missed else 0)


if __name__ == "__main__":
    main()

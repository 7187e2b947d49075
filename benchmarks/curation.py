"""Measures `predict` and `filter`, as whole processes, on IMDB's test split repeated as JSON Lines.

python -m benchmarks.curation [JOB ...] [--rounds 3] [--folder PATH]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from isal import igzip

from benchmarks.batch import Figure, measure, print_figures
from benchmarks.corpora import load
from benchmarks.processes import FASTNB

N_SHARDS = 12
PARSE = """
import sys
import pyarrow as pa
from pyarrow import json
schema = pa.schema({"text": pa.string()})
options = json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
json.read_json(sys.argv[1], parse_options=options)
"""
TEST_GZIP = 'printf "%s\\0" "$@" | xargs -0 -n 1 -P 2 gzip -t'
FASTTEXT_TRAIN = """
import sys
import fasttext
fasttext.train_supervised(sys.argv[1], wordNgrams=2, thread=2, verbose=0).save_model(sys.argv[2])
"""
# The usual loop, given the same inflater and deflater as fastnb. The forked processes share one model.
FASTTEXT_FILTER = """
import multiprocessing, pathlib, sys
import fasttext, orjson
from isal import igzip
model, output = fasttext.load_model(sys.argv[1]), pathlib.Path(sys.argv[2])
def keep_positive(shard):
    with igzip.open(shard) as lines, igzip.open(output / pathlib.Path(shard).name, "wb", 1) as kept:
        for line in lines:
            labels, _ = model.predict(orjson.loads(line)["text"].replace("\\n", " "))
            if labels[0] == "__label__pos":
                kept.write(line)
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(keep_positive, sys.argv[3:], chunksize=1)
"""


def json_lines(split: str, copy: int = 0) -> bytes:
    """Records as a web corpus has them: with curly quotes, an id and a nested object."""
    lines = []
    for row, (text, label) in enumerate(zip(*load(split), strict=True)):
        meta = {"url": f"https://example.com/reviews/{row}", "copy": copy, "label": label}
        record = {"id": f"{copy}-{row}", "text": "“" + text.replace("'", "’") + "”", "meta": meta}
        lines.append(json.dumps(record, ensure_ascii=False) + "\n")
    return "".join(lines).encode()


class Inputs:
    """The files that jobs read. Each is made on first use, and kept in the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def shards(self) -> list[Path]:
        paths = [self.folder / "shards" / f"{copy:02}.jsonl.gz" for copy in range(N_SHARDS)]
        paths[0].parent.mkdir(exist_ok=True)
        for copy, path in enumerate(paths):
            if not path.exists():
                path.write_bytes(subprocess.check_output(["gzip"], input=json_lines("imdb-test", copy)))
        return paths

    def one_file(self) -> Path:
        if not (path := self.folder / "all.jsonl").exists():
            with (unfinished := path.with_suffix(".part")).open("wb") as file:
                file.writelines(igzip.decompress(shard.read_bytes()) for shard in self.shards())
            unfinished.rename(path)
        return path

    def tenth(self) -> Path:
        if not (path := self.folder / "tenth.jsonl").exists():
            with self.one_file().open("rb") as file:
                path.write_bytes(b"".join(file.readlines(self.one_file().stat().st_size // 10)))
        return path

    def model(self, longest_ngram: int) -> Path:
        if not (path := self.folder / f"ngrams-{longest_ngram}.fnb").exists():
            flags = [
                "--label",
                "meta.label",
                "--ngram-range",
                f"1,{longest_ngram}",
                "--no-refine",
                "-o",
                path,
            ]
            subprocess.run([*FASTNB, "train", "-", *flags], input=json_lines("imdb-train"), check=True)
        return path

    def fasttext_model(self) -> Path:
        if not (path := self.folder / "fasttext.bin").exists():
            records = map(json.loads, json_lines("imdb-train").splitlines())
            rows = [f"__label__{row['meta']['label']} {' '.join(row['text'].split())}\n" for row in records]
            rows.sort(key=lambda row: row[::-1])  # fastText needs the classes mixed
            (training := self.folder / "fasttext.txt").write_text("".join(rows), "utf-8")
            subprocess.run([sys.executable, "-c", FASTTEXT_TRAIN, training, path], check=True)
        return path


def parse_seconds(inputs: Inputs, rounds: int) -> float:
    return measure("pyarrow parse", [sys.executable, "-c", PARSE, inputs.one_file()], rounds).seconds


def predict_file(inputs: Inputs, scratch: Path, rounds: int) -> list[Figure]:
    command = [*FASTNB, "predict", inputs.model(1), inputs.one_file(), "-o", scratch / "out.csv"]
    ratio = measure("fastnb predict", command, rounds).seconds / parse_seconds(inputs, rounds)
    return [("predict: time / parse time", ratio)]


def filter_file(inputs: Inputs, scratch: Path, rounds: int) -> list[Figure]:
    command = [*FASTNB, "filter", inputs.model(1), "--class", "pos", "-o", scratch / "out.jsonl"]
    cost = measure("fastnb filter", [*command, inputs.one_file()], rounds)
    tenth = measure("fastnb filter, a tenth of the file", [*command, inputs.tenth()], rounds)
    return [
        ("filter: time / parse time", cost.seconds / parse_seconds(inputs, rounds)),
        ("filter: peak memory, MB", cost.megabytes),
        ("filter: memory at ten times the size", cost.megabytes / tenth.megabytes),
    ]


def predict_shards(inputs: Inputs, scratch: Path, rounds: int) -> list[Figure]:
    command = [*FASTNB, "predict", inputs.model(1), *inputs.shards(), "-o", scratch / "out.csv"]
    cost = measure("fastnb predict, gzip shards", command, rounds)
    gzip = measure("gzip -t, two processes", ["sh", "-c", TEST_GZIP, "sh", *inputs.shards()], rounds)
    return [("predict on shards: time / gzip -t", cost.seconds / gzip.seconds)]


def filter_shards(inputs: Inputs, scratch: Path, rounds: int) -> list[Figure]:
    shards = inputs.shards()
    command = [*FASTNB, "filter", inputs.model(2), shards[0].parent, "--class", "pos", "-o"]
    # A folder for each round, since a job that finds its results in place resumes.
    seconds = median(
        measure("fastnb filter, word pairs, gzip shards", [*command, scratch / f"kept-{n}"], 1).seconds
        for n in range(rounds)
    )
    peer = [sys.executable, "-c", FASTTEXT_FILTER, inputs.fasttext_model(), scratch, *shards]
    fasttext = measure("fastText, word pairs, two processes", peer, 1)
    return [("filter on shards: speed-up over fastText", fasttext.seconds / seconds)]


JOBS = {
    "predict": predict_file,
    "filter": filter_file,
    "predict-shards": predict_shards,
    "filter-shards": filter_shards,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; by default all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the inputs and models here, for the next run")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"there is no job named {min(unknown)}")
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(options.folder or Path(scratch, "inputs"))
        for name in options.jobs or JOBS:
            figures += JOBS[name](inputs, Path(scratch), options.rounds)
    print_figures(figures)


if __name__ == "__main__":
    main()

"""The work of the jobs that are whole processes: the command line, and start-up."""

import csv
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.batch import ONE_LINE
from benchmarks.harness import Work
from benchmarks.processes import FASTNB, Run, run_process
from benchmarks.release.inputs import write_news_csv

LOAD_AND_PREDICT = "import sys, fastnb; fastnb.Predictor.load(sys.argv[1]).predict([sys.stdin.read()])"


def prepare_command(command: str, write_data: Callable[[Path], Path], training: str) -> Work:
    """Prepare `train`, `predict` or `filter` on the data. `training` holds the flags of `train`."""
    folder = Path(mkdtemp())  # inside the worker's TMPDIR, which is removed with it
    data, model, outputs = write_data(folder), folder / "model.fnb", folder / "outputs"
    train = ["train", data, *training.split(), "-o"]
    predict = ["predict", model, data, "-o", outputs / "labels.csv"]
    kept = outputs / f"kept{data.suffix}"
    arguments = {
        "train": [*train, outputs / model.name],
        "predict": predict,
        "filter": ["filter", model, data, "--class", "sci.space", "-o", kept],
    }[command]
    if command != "train":
        run_process([*FASTNB, *train, model])
    outputs.mkdir()

    def run() -> Run:
        shutil.rmtree(outputs)  # so that no round finds the results of the one before
        outputs.mkdir()
        return run_process([*FASTNB, *arguments])

    def answer(_: Run) -> dict:
        if command == "filter":
            return {"output": kept.read_bytes()}
        if command == "train":
            (outputs / model.name).rename(model)
            run_process([*FASTNB, *predict])
        with (outputs / "labels.csv").open(encoding="utf-8", newline="") as file:
            return {"labels": [row["label"] for row in csv.DictReader(file)]}

    return Work(run, (), answer)


def prepare_startup(entry: str) -> Work:
    """Prepare a process that predicts one line, through the command line or through `Predictor`."""
    folder = Path(mkdtemp())
    model = folder / "model.fnb"
    run_process([*FASTNB, "train", write_news_csv(folder), "--no-refine", "-o", model])
    command = {
        "command": [*FASTNB, "predict", model, "-"],
        "predictor": [sys.executable, "-c", LOAD_AND_PREDICT, model],
    }[entry]
    return Work(lambda: run_process(command, ONE_LINE), (), lambda _: {})

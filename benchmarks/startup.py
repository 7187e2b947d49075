"""Measures a whole process that loads a 20 Newsgroups model and predicts one line, beside `import numpy`.

python -m compileall -q fastnb && python -m benchmarks.startup [--rounds 11]
"""

import argparse
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.batch import ONE_LINE, measure
from benchmarks.corpora import load
from fastnb import TextClassifier, TextClassifierCV

PREDICT = "import sys, fastnb; fastnb.{}(sys.argv[1]).predict([sys.stdin.read()])"


def commands(folder: Path) -> dict[str, list]:
    train = load("20news-train")
    TextClassifierCV().fit(*train).save(folder / "default")
    TextClassifier().fit(*train).save(folder / "plain")
    tuned = TextClassifierCV(refine=False).fit(*train)
    tuned.save(folder / "tuned")
    tuned.save(folder / "compact", max_size="1MB")
    jobs = {"import numpy": ["import numpy"]}
    for name in ("default", "plain", "tuned", "compact"):
        jobs[f"Predictor.load, {name}"] = [PREDICT.format("Predictor.load"), folder / name]
    return jobs | {"fastnb.load, plain": [PREDICT.format("load"), folder / "plain"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        jobs = commands(Path(folder))
        # The jobs take turns, so that a slow spell of the machine falls on them all.
        rounds = [
            [measure(name, [sys.executable, "-c", *job], 1, ONE_LINE) for name, job in jobs.items()]
            for _ in range(options.rounds)
        ]
    print("\n| Process | Seconds | Times `import numpy` | Peak MB |\n|---|--:|--:|--:|")
    seconds = [median(cost.seconds for cost in costs) for costs in zip(*rounds, strict=True)]
    for name, time, costs in zip(jobs, seconds, zip(*rounds, strict=True), strict=True):
        print(
            f"| {name} | {time:.3f} | {time / seconds[0]:.1f} | {max(cost.megabytes for cost in costs):.0f} |"
        )


if __name__ == "__main__":
    main()

"""The jobs' data, cut to the share that FASTNB_BENCH_SHARE gives."""

import csv
import json
import mailbox
import os
from pathlib import Path

import numpy as np

from benchmarks import corpora

SHARE = float(os.environ.get("FASTNB_BENCH_SHARE", 1))


def scale_count(count: int) -> int:
    return max(1, round(count * SHARE))


def load_sample(name: str, most: int | None = None) -> corpora.Corpus:
    """Return a seeded sample of the corpus, in the corpus's order."""
    texts, labels = corpora.load(name)
    size = scale_count(min(len(texts), most or len(texts)))
    rows = np.sort(np.random.default_rng(0).permutation(len(texts))[:size])
    return corpora.Corpus([texts[row] for row in rows], [labels[row] for row in rows])


def draw_table(n_rows: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return ten numeric and ten categorical columns, and five classes that they partly predict."""
    rng, n_rows = np.random.default_rng(0), scale_count(n_rows)
    classes = rng.integers(5, size=n_rows)
    names = np.array([f"kind{number}" for number in range(12)], dtype=object)
    table = {f"number{column}": rng.normal(classes / 4).round(3) for column in range(10)}
    table |= {f"category{column}": names[rng.binomial(11, 0.4 + classes / 25)] for column in range(10)}
    return table, np.array(["north", "east", "south", "west", "centre"])[classes]


def write_table(folder: Path) -> Path:
    table, labels = draw_table(100_000)
    with (path := folder / "table.csv").open("w", newline="") as file:
        rows = zip(*(column.tolist() for column in (*table.values(), labels)), strict=True)
        csv.writer(file).writerows([[*table, "label"], *rows])
    return path


def write_news_csv(folder: Path) -> Path:
    with (path := folder / "news.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *_news_records()])
    return path


def write_news_jsonl(folder: Path) -> Path:
    with (path := folder / "news.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": text, "label": label}) + "\n" for text, label in _news_records())
    return path


def write_mailboxes(folder: Path) -> Path:
    """Write a folder for each class, with one mbox in it."""
    messages = list(zip(*load_sample("spamassassin-test"), strict=True))
    for name in ("ham", "spam"):
        (folder / "mail" / name).mkdir(parents=True)
        box = mailbox.mbox(folder / "mail" / name / "messages.mbox")
        for text, label in messages:
            if label == name:
                box.add(text.encode("latin-1"))
        box.close()
    return folder / "mail"


def _news_records() -> list[tuple[str, str]]:
    return 3 * list(zip(*load_sample("20news-train"), strict=True))

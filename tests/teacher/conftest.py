import csv
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.teacher.stand_in import install_library

EXAMPLES = Path(__file__).parents[2] / "examples"


def read_tickets(name):
    with open(EXAMPLES / name, newline="", encoding="utf-8") as file:
        return map(list, zip(*list(csv.reader(file))[1:], strict=True))


@pytest.fixture
def library(monkeypatch):
    return install_library(monkeypatch)


@pytest.fixture
def tickets(tmp_path, monkeypatch):
    """The example tickets, of which 20 keep their labels. They are also in few.csv and more.csv."""
    monkeypatch.chdir(tmp_path)
    texts, labels = read_tickets("tickets-train.csv")
    files = {
        "few.csv": [("body", "label"), *zip(texts[:20], labels[:20], strict=True)],
        "more.csv": [("id", "body"), *enumerate(texts[20:])],
    }
    for name, rows in files.items():
        with open(name, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    test = tuple(read_tickets("tickets-test.csv"))
    return SimpleNamespace(
        few=(texts[:20], labels[:20]), more=texts[20:], test=test, classes=sorted({*labels})
    )

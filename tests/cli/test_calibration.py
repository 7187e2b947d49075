"""Calibration error in `evaluate`, and `predict --min-probability`."""

import csv
import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import fastnb
from fastnb._jobs.evaluate.metrics import Reliability
from fastnb.cli._app import run
from tests.cli.test_commands import EXAMPLES, columns, write_table

TEST = str(EXAMPLES / "tickets-test.csv")


def reference_error(probability, right):
    bins = [(low < probability) & (probability <= high) for low, high in pairwise(np.arange(16) / 15)]
    return sum(
        rows.mean() * abs(probability[rows].mean() - right[rows].mean()) for rows in bins if rows.any()
    )


def predictions(suffix, *flags):
    path = Path(f"out.{suffix}")
    assert run(["predict", "m.fnb", TEST, "-o", str(path), *flags]) == 0
    if suffix == "parquet":
        return pq.read_table(path).to_pylist()
    lines = path.read_text().splitlines()
    return list(csv.DictReader(lines) if suffix == "csv" else map(json.loads, lines))


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    classifier = fastnb.TextClassifier().fit(*columns(EXAMPLES / "tickets-train.csv"))
    classifier.save("m.fnb")
    return classifier


@pytest.mark.parametrize("seed", range(5))
def test_streamed_error_equals_the_reference(seed):
    rng = np.random.default_rng(seed)
    probability = np.r_[rng.uniform(0.1, 1, 300), 0.2, 1 / 3, 1, 1]
    right = rng.random(len(probability)) < probability
    reliability = Reliability()
    for rows in np.split(np.arange(len(right)), [0, 1, 100]):
        reliability.add(probability[rows], right[rows])
    assert reliability.error() == pytest.approx(reference_error(probability, right))


def test_curve_has_a_point_for_each_bin_in_use():
    reliability = Reliability()
    reliability.add(np.array([0.5, 0.52, 0.98, 1]), np.array([True, False, False, False]))
    np.testing.assert_allclose(reliability.curve(), [[0.51, 0.99], [0.5, 0]])


def test_evaluate_reports_and_draws_the_error(model, monkeypatch, capsys):
    monkeypatch.setattr("fastnb._jobs.evaluate.baseline.PIECE_SCORES", 12)
    texts, labels = columns(TEST)
    labels[0] = "never seen"
    write_table("noisy.csv", zip(texts, labels, strict=True))
    expected = reference_error(model.predict_proba(texts).max(axis=1), model.predict(texts) == labels)
    assert run(["evaluate", "m.fnb", "noisy.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["calibration_error"] == pytest.approx(expected)
    assert run(["evaluate", "m.fnb", "noisy.csv", "--plot", "p.svg"]) == 0
    assert f"Calibration error {expected:.4f}" in " ".join(capsys.readouterr().out.split())
    assert f"Calibration error {expected:.3f}" in Path("p.svg").read_text()


@pytest.mark.parametrize(("suffix", "empty"), [("csv", ""), ("jsonl", None), ("parquet", None)])
@pytest.mark.parametrize("numbered", [False, True])
def test_only_labels_below_the_threshold_are_left_out(model, suffix, empty, numbered):
    if numbered:
        texts, labels = columns(EXAMPLES / "tickets-train.csv")
        model.fit(texts, np.unique(labels, return_inverse=True)[1]).save("m.fnb")
    ranks = -np.sort(-model.predict_proba(columns(TEST)[0]))[:, :2]
    # Each threshold equals a probability, whose label must stay.
    for threshold in np.sort(ranks, axis=0)[len(ranks) // 2].tolist():
        expected = predictions(suffix, "--top-k", "2")
        for row, rank in np.argwhere(ranks < threshold):
            expected[row][("label", "label_2")[rank]] = empty
        assert predictions(suffix, "--top-k", "2", "--min-probability", repr(threshold)) == expected


@pytest.mark.parametrize("value", ["-0.1", "1.0000001", "90", "nan", "inf", "high"])
def test_a_bad_threshold_is_refused(model, capsys, value):
    assert run(["predict", "m.fnb", TEST, "-o", "out.csv", "--min-probability", value]) in (1, 2)
    assert "--min-probability" in capsys.readouterr().err
    assert not Path("out.csv").exists()

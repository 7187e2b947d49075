"""Thresholds, ranking and mistakes in `evaluate`."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fastnb
from fastnb._jobs.evaluate import ranking
from fastnb._jobs.evaluate.metrics import Evaluation
from tests.cli.test_commands import columns, write_table

READERS = {
    "csv": pd.read_csv,
    "csv.gz": pd.read_csv,
    "parquet": pd.read_parquet,
    "jsonl": lambda path: pd.read_json(path, lines=True),
}


@pytest.fixture
def noisy(cli, monkeypatch):
    """Writes noisy.csv, whose texts blend two tickets and take the label of one. Some are the same."""
    monkeypatch.setattr("fastnb._jobs.evaluate.baseline.PIECE_SCORES", 200)
    texts, labels = columns("train.csv")
    pairs = np.random.default_rng(0).integers(len(texts), size=(2, 300)).T
    rows = [(f"{texts[a]} {texts[a]} {texts[b]}", labels[a if (a + b) % 5 else b]) for a, b in pairs]
    rows += [("", "billing"), ("zzz", "account"), (rows[0][0], "never seen")]
    write_table("noisy.csv", rows)
    return pd.DataFrame(rows, columns=["text", "label"])


def report_of(cli, flags="", data="noisy.csv"):
    return json.loads(cli(f"evaluate m.fnb {data} --json {flags}").out)


def ranked(scores, wanted, n_batches=7):
    result = ranking.Ranking()
    for part in np.array_split(np.arange(len(scores)), n_batches):
        result.add(scores[part], wanted[part])
    return result


def drawn(seed, decimals):
    rng = np.random.default_rng(seed)
    wanted = rng.random(3000) < 0.2
    return (rng.normal(size=3000) * 20 + 30 * wanted).round(decimals), wanted


@pytest.mark.parametrize("decimals", [-1, 1, 9])
def test_ranking_agrees_with_scikit_learn(decimals):
    scores, wanted = drawn(0, decimals)
    auc, average = metrics.roc_auc_score(wanted, scores), metrics.average_precision_score(wanted, scores)
    precision, recall, _ = metrics.precision_recall_curve(wanted, scores)
    scores[scores == scores.max()], scores[scores == scores.min()] = np.inf, -np.inf
    result = ranked(scores, wanted)
    assert result.roc_auc() == pytest.approx((auc, 0), abs=1e-12)
    assert result.average_precision() == pytest.approx((average, 0), abs=1e-12)
    for least in (0.01, 0.5, 0.8, 1):
        threshold = result.threshold(least)
        assert threshold.recall == recall[precision >= least].max()
        assert wanted[scores >= threshold.min_log_odds].mean() == threshold.precision >= least


@pytest.mark.parametrize("most_bins", [8, 100, 1000])
def test_pooled_scores_stay_within_their_bounds(monkeypatch, most_bins):
    monkeypatch.setattr(ranking, "MAX_BINS", most_bins)
    scores, wanted = drawn(most_bins, 9)
    result = ranked(scores, wanted)
    assert len(result.curve().kept) <= most_bins
    np.testing.assert_array_equal(result.curve(), ranked(scores[::-1], wanted[::-1], 50).curve())
    for (value, error), exact in [
        (result.roc_auc(), metrics.roc_auc_score(wanted, scores)),
        (result.average_precision(), metrics.average_precision_score(wanted, scores)),
    ]:
        assert 0 < abs(value - exact) <= error < 20 / most_bins
    threshold = result.threshold(0.3)
    assert wanted[scores >= threshold.min_log_odds].mean() == threshold.precision >= 0.3


def test_no_threshold_parts_scores_that_differ_by_rounding():
    result = ranked(np.array([0.1 + 0.2, 0.3, -1]), np.array([True, False, False]))
    assert (result.threshold(0.9), result.best_precision()) == (None, 0.5)


def test_coverage_is_what_predict_labels(cli, noisy):
    cli("train train.csv --no-refine -o m.fnb")  # which is sure enough to reach the highest threshold
    rows = report_of(cli)["coverage"]
    assert rows[0]["coverage"] == 1 > rows[-1]["coverage"] > 0
    for row in rows:
        cli(f"predict m.fnb noisy.csv --min-probability {row['min_probability']} -o out.parquet")
        given = pd.read_parquet("out.parquet").label.dropna()
        assert (row["documents"], row["coverage"]) == (len(given), len(given) / len(noisy))
        assert row["accuracy"] == (given == noisy.label[given.index]).mean()


def test_a_threshold_that_covers_nothing_has_no_accuracy(cli):
    write_table("unknown.csv", [("zzz", "billing")])
    assert report_of(cli, data="unknown.csv")["coverage"][-1]["accuracy"] is None
    assert "0.999" not in cli("evaluate m.fnb unknown.csv").out


@pytest.mark.parametrize("training", ["", "--calibrate", "--multi-label"])
@pytest.mark.parametrize("names", [["billing"], ["account", "delivery"]])
@pytest.mark.parametrize("repeats", [1, 40])
def test_filter_reaches_the_precision(cli, noisy, training, names, repeats):
    cli(f"train train.csv -o m.fnb {training}")
    write_table("noisy.csv", zip((noisy.text + " ") * repeats, noisy.label, strict=True))
    chosen, wanted = " ".join(f"--class {name}" for name in names), noisy.label.isin(names)
    cli(f"predict m.fnb noisy.csv {chosen} -o scores.parquet")
    scores = pd.read_parquet("scores.parquet").log_odds
    report = report_of(cli, f"{chosen} --precision 0.85")["ranking"]
    assert report["roc_auc"] == pytest.approx(metrics.roc_auc_score(wanted, scores), abs=1e-12)
    average = metrics.average_precision_score(wanted, scores)
    assert report["average_precision"] == pytest.approx(average, abs=1e-12)

    threshold = report["threshold"]
    flags = shlex.join(threshold["filter_flags"])
    assert flags in cli(f"evaluate m.fnb noisy.csv {chosen} --precision 0.85").out
    for each in (flags, f"{chosen} --min-log-odds {threshold['min_log_odds']}"):
        cli(f"filter m.fnb noisy.csv {each} -o kept.csv")
        right = pd.read_csv("kept.csv").label.isin(names)
        assert right.mean() == threshold["precision"] >= 0.85
        assert (len(right), right.sum() / wanted.sum()) == (threshold["documents"], threshold["recall"])


@pytest.mark.parametrize(("repeats", "flag"), [(1, "--min-probability"), (200, "--min-log-odds")])
def test_log_odds_stand_in_where_probabilities_saturate(cli, repeats, flag):
    cli("train train.csv --no-refine -o m.fnb")
    write_table("long.csv", [("refund " * 2 * repeats, "billing"), ("refund " * repeats, "account")])
    flags = report_of(cli, "--class billing --precision 1", "long.csv")["ranking"]["threshold"][
        "filter_flags"
    ]
    assert flags[2] == flag
    cli("filter m.fnb long.csv -o kept.csv", *flags)
    assert columns("kept.csv")[1] == ["billing"]


def test_a_precision_out_of_reach_names_the_best(cli):
    write_table("tie.csv", [("refund", "billing"), ("refund", "billing"), ("refund", "account")])
    report = report_of(cli, "--class billing --precision 0.9", "tie.csv")["ranking"]
    assert (report["threshold"], report["best_precision"]) == (None, 2 / 3)
    assert "The best is 0.6666." in cli("evaluate m.fnb tie.csv --class billing --precision 0.9").out


@pytest.mark.parametrize("suffix", READERS)
def test_errors_come_surest_first(cli, noisy, suffix):
    model = fastnb.load("m.fnb")
    noisy["predicted"] = model.predict(noisy.text)
    noisy["probability"] = model.predict_proba(noisy.text).max(axis=1)
    report = report_of(cli, f"--errors wrong.{suffix}")
    wrong = READERS[suffix](f"wrong.{suffix}").fillna("")
    assert list(wrong) == ["file", "record", "label", "predicted", "probability", "log_odds", "text"]
    assert report["errors"] == len(wrong)
    assert wrong.log_odds.is_monotonic_decreasing
    assert set(wrong.file) == {"noisy.csv"}
    wrong = wrong.set_index(wrong.record.to_numpy() - 1).sort_index()
    expected = noisy[noisy.label != noisy.predicted]
    pd.testing.assert_frame_equal(wrong[list(noisy)], expected, atol=1e-6, check_dtype=False)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_no_errors_leave_the_columns(cli, suffix):
    write_table("easy.csv", [("refund", "billing")])
    cli(f"evaluate m.fnb easy.csv --errors wrong.{suffix}")
    assert READERS[suffix](f"wrong.{suffix}").shape == (0, 7)


@pytest.mark.parametrize("suffix", READERS)
def test_errors_copy_columns(cli, suffix):
    cli("train train.csv --no-refine -o m.fnb")  # which a repeated word makes surer
    records = [("a", "refund", "billing"), (None, "refund", "account"), ("c", "refund refund", "account")]
    pd.DataFrame(records, columns=["id", "text", "label"]).to_parquet("ids.parquet")
    cli(f"evaluate m.fnb ids.parquet --errors wrong.{suffix} --keep id --keep label --keep id")
    wrong = READERS[suffix](f"wrong.{suffix}").fillna("").iloc[:, :4]
    assert list(wrong) == ["id", "input_label", "file", "record"]
    assert wrong.values.tolist() == [["c", "account", "ids.parquet", 3], ["", "account", "ids.parquet", 2]]


def test_errors_keep_text_as_text(cli):
    write_table("odd.csv", [('=refund("a,\nb")', "@label")])
    cli("evaluate m.fnb odd.csv --errors wrong.csv --exact-labels")
    assert pd.read_csv("wrong.csv")[["text", "label"]].values.tolist() == [['\'=refund("a,\nb")', "'@label"]]


def test_each_wrong_or_missed_label_is_an_error(cli, noisy):
    cli("train train.csv -o m.fnb --multi-label")
    cli("evaluate m.fnb noisy.csv --errors wrong.parquet")
    wrong, expected = pd.read_parquet("wrong.parquet").fillna(""), []
    given = fastnb.load("m.fnb").predict(noisy.text)
    for record, (text, label, labels) in enumerate(zip(noisy.text, noisy.label, given, strict=True), 1):
        expected += [[record, "", other, text] for other in labels if other != label]
        expected += [[record, label, "", text]] * (label not in labels)
    assert sorted(wrong[["record", "label", "predicted", "text"]].values.tolist()) == sorted(expected)
    assert wrong.log_odds.is_monotonic_decreasing


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("test.csv --save m.fnb", "--save needs --precision"),
        ("test.csv --class billing --precision 95", "at most 1"),
        ("test.csv --class billing --precision nan", "at most 1"),
        ("test.csv --class bills", "no class 'bills'"),
        ("one.csv --class billing --errors old.csv --overwrite", "Every document"),
        ("one.csv --class account --errors old.csv --overwrite", "No document"),
        ("old.csv --errors old.csv", "old.csv"),
        ("test.csv --keep text", "needs --errors"),
        ("test.csv --errors -", "stdout"),
        ("test.csv --errors a.png --plot a.png", "same file"),
    ],
)
def test_refusals_leave_files_alone(cli, flags, message):
    for name in ("one.csv", "old.csv"):
        write_table(name, [("refund", "billing")])
    assert message in cli(f"evaluate m.fnb {flags}", status=1).err
    assert Path("old.csv").read_bytes() == Path("one.csv").read_bytes()


def test_the_plot_has_the_curve_that_suits(cli, noisy):
    cli("evaluate m.fnb noisy.csv --plot p.svg")
    assert "Coverage" in Path("p.svg").read_text()
    cli("train train.csv -o tagger.fnb --multi-label")
    assert "needs --class" in cli("evaluate tagger.fnb noisy.csv --plot p.svg", status=1).err
    for model in ("m.fnb", "tagger.fnb"):
        out = cli(f"evaluate {model} noisy.csv --plot p.svg --class billing --precision 0.8 --json").out
        report, picture = json.loads(out)["ranking"], Path("p.svg").read_text()
        assert f"Average precision {report['average_precision']:.3f}" in picture
        assert " ".join(report["threshold"]["filter_flags"][2:]) in picture


def test_the_matrix_keeps_the_most_confused_classes_together():
    pairs = [(0, 0)] * 9 + [(7, 2)] * 4 + [(8, 5)] * 3 + [(2, 9)] * 2 + [(1, 3)]
    truth, predicted = np.transpose(pairs)
    evaluation = Evaluation(range(10))
    evaluation.add(truth, np.eye(10)[predicted] - 1)
    labels, counts = evaluation.matrix(5)
    assert labels == ["7", "2", "9", "8", "5", "(3 more)"]
    assert (counts[0, 1], counts[-1, -1], counts.sum()) == (4, 10, len(pairs))

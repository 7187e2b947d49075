"""`evaluate --baseline` and `--save`, and the statistics behind them."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fastnb
from fastnb._jobs.evaluate import ReportOptions, open_evaluator
from fastnb._jobs.evaluate.comparison import Comparison, compare_micro_f1, mcnemar_p_value, paired_interval
from fastnb._store.model_file import read_model
from fastnb.io import read_corpus


def make_frame(n_rows, seed):
    """Return records whose body hints at the label, and whose subject says nothing."""
    random = np.random.default_rng(seed)
    labels = random.choice(["cat", "dog", "eel"], n_rows)
    hints = np.where(
        random.random((3, n_rows)) < 0.7, labels, random.choice(["cat", "dog", "eel"], (3, n_rows))
    )
    return pd.DataFrame(
        {
            "subject": [f"note{random.integers(30)} id{seed}x{row}" for row in range(n_rows)],
            "body": [f"{' '.join(words)} id{seed}x{row}" for row, words in enumerate(hints.T)],
            "label": labels,
        }
    )


@pytest.fixture
def frame(cli, monkeypatch):
    monkeypatch.setattr("fastnb._jobs.evaluate.baseline.PIECE_SCORES", 200)
    make_frame(300, 0).to_csv("fit.csv", index=False)
    cli("train fit.csv --no-refine --text body -o good.fnb")
    cli("train fit.csv --no-refine --text subject -o bad.fnb")
    (own := make_frame(200, 1)).to_csv("new.csv", index=False)
    return own


def compare(cli, arguments, status=0):
    return json.loads(cli(f"evaluate {arguments} --json", status=status).out)["baseline"]


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (6, 0), (5, 5), (3, 14), (5200, 5000), (40000, 10)])
def test_mcnemar_is_the_binomial_test(wins, losses):
    assert mcnemar_p_value(wins, losses) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_the_interval_covers_the_difference_and_never_vetoes_the_test():
    draws = np.random.default_rng(0).multinomial(80, [0.12, 0.05, 0.83], 2000)
    ends = np.array([paired_interval(wins, losses, 80) for wins, losses, _ in draws])
    assert 0.94 < np.mean((ends[:, 0] <= 0.07) & (ends[:, 1] >= 0.07)) < 0.98
    for wins in range(60):
        for losses in range(wins):
            assert mcnemar_p_value(wins, losses) >= 0.05 or paired_interval(wins, losses, 10**6)[0] > 0


def test_the_test_of_micro_f1_agrees_with_scipy():
    random = np.random.default_rng(0)
    hits = random.binomial(2, [0.75, 0.55], (12, 2))
    sizes = 2 + hits + random.integers(0, 2, (12, 2))
    outcomes = np.column_stack([2 * hits[:, 0], sizes[:, 0], 2 * hits[:, 1], sizes[:, 1]])
    stacked = np.vstack([outcomes[:, :2], outcomes[:, 2:]])

    def difference(first, second, axis):
        one, other = (stacked[own.astype(int)].sum(axis=-2) for own in (first, second))
        return one[..., 0] / one[..., 1] - other[..., 0] / other[..., 1]

    rows = np.arange(12), np.arange(12, 24)
    own = compare_micro_f1(*np.unique(outcomes, axis=0, return_counts=True))
    exact = stats.permutation_test(rows, difference, permutation_type="samples")
    assert own.p_value == pytest.approx(exact.pvalue, abs=0.015)
    resampled = stats.bootstrap(rows, difference, paired=True, method="percentile", random_state=0)
    assert own[1:] == pytest.approx(resampled.confidence_interval, abs=0.02)


@pytest.mark.parametrize("is_multi_label", [False, True])
def test_few_wins_or_losing_copies_are_not_better(is_multi_label):
    def verdict(n_wins, n_lost_copies):
        comparison, right = Comparison(is_multi_label), np.arange(n_wins + n_lost_copies) < n_wins
        outcomes = (np.column_stack([2 * own, np.full(len(own), 2)]) for own in (right, ~right))
        comparison.add(*outcomes, np.arange(len(right)) <= n_wins)
        return comparison.report()["verdict"]

    assert [verdict(5, 0), verdict(6, 0)] == ["not distinguishable", "better"]
    assert [verdict(20, 3), verdict(20, 50)] == ["better", "not distinguishable"]


def test_the_status_follows_the_verdict(cli, frame):
    good, bad = (
        fastnb.load(f"{name}.fnb").predict(frame[text]) == frame.label
        for name, text in [("good", "body"), ("bad", "subject")]
    )
    result = compare(cli, "good.fnb new.csv --baseline bad.fnb")
    assert (result["wins"], result["losses"]) == ((good & ~bad).sum(), (bad & ~good).sum())
    assert result["difference"] == pytest.approx(good.mean() - bad.mean())
    assert "is worse than the baseline" in cli("evaluate bad.fnb new.csv --baseline good.fnb", status=3).out
    assert compare(cli, "good.fnb new.csv --baseline good.fnb", 3)["verdict"] == "not distinguishable"
    doubled = compare(cli, "good.fnb new.csv new.csv --baseline bad.fnb")
    assert doubled == result | {"copies": 200}


def test_a_baseline_of_another_task_is_refused(cli, frame):
    assert (
        "is a class of the baseline"
        in cli("evaluate good.fnb new.csv --text body --baseline m.fnb", status=1).err
    )


def test_a_pipe_serves_both_models(cli, frame, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("new.csv").read_bytes())))
    piped = compare(cli, "good.fnb - --format csv --baseline bad.fnb")
    assert piped == compare(cli, "good.fnb new.csv --baseline bad.fnb")


@pytest.mark.parametrize("flags", ["--table", "--multi-label --text body --no-refine"])
def test_other_kinds_compare_either_way(cli, frame, flags):
    make_frame(300, 0).query("label != 'eel'").to_csv("two.csv", index=False)
    cli(f"train two.csv {flags} -o other.fnb")
    own = json.loads(cli("evaluate other.fnb new.csv --baseline good.fnb --json", status=3).out)
    reverse = compare(cli, "good.fnb new.csv --baseline other.fnb")
    assert own["baseline"]["score"] == reverse["baseline_score"] == pytest.approx(own[reverse["measure"]])
    assert own["baseline"]["difference"] == -reverse["difference"]


def test_records_stay_paired_when_each_model_skips_others(cli, frame):
    records = frame.to_dict("records")
    for row in (3, 70, 150):
        del records[row]["subject"], records[row + 9]["body"]
    Path("holes.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    frame.drop([3, 70, 150, 12, 79, 159]).to_csv("whole.csv", index=False)
    skipping = compare(cli, "good.fnb holes.jsonl --skip-bad-rows --baseline bad.fnb")
    assert skipping == compare(cli, "good.fnb whole.csv --baseline bad.fnb")


@pytest.mark.parametrize("flags", ["", "--class cat"])
def test_a_saved_threshold_is_what_predict_applies(cli, frame, flags):
    cli("compact good.fnb -o small.fnb")
    before = json.loads(
        cli(f"evaluate small.fnb new.csv --precision 0.93 {flags} --save small.fnb --json").out
    )
    after = json.loads(cli("evaluate small.fnb new.csv --json").out)
    assert read_model("small.fnb").model.is_compact and after["accuracy"] == before["accuracy"]
    assert after["accuracy_interval"] == pytest.approx(
        stats.binomtest(round(200 * after["accuracy"]), 200).proportion_ci(method="wilson")
    )
    labels = pd.read_csv(io.StringIO(cli("predict small.fnb new.csv").out)).label
    is_answer = labels == "cat" if flags else labels.notna()
    n_right, n_answers = (labels == frame.label)[is_answer].sum(), is_answer.sum()
    assert after["stored_threshold"]["documents"] == before["threshold"]["answers"] == n_answers < 200
    assert after["stored_threshold"]["precision"] == n_right / n_answers
    assert stats.beta.ppf(0.1, n_right, n_answers - n_right + 1) >= 0.93


def test_a_failed_save_writes_nothing(cli, frame):
    files = {path: path.read_bytes() for path in Path().glob("[!.]*") if path.is_file()}
    for flags, message in [
        ("new.csv " * 9 + "--precision 0.99 --save good.fnb --errors e.csv", "within reach"),
        ("new.csv --precision 0.8 --save new.csv --overwrite", "also an input"),
        ("new.csv --precision 0.8 --save fit.csv", "not a model file"),
        ("new.csv --precision 0.8 --save bad.fnb --baseline bad.fnb", "also an input"),
        ("fit.csv --precision 0.8 --save good.fnb", "that the model was trained on"),
        ("new.csv --precision 1 --save good.fnb", "below 1"),
    ]:
        assert message in cli(f"evaluate good.fnb {flags}", status=1).err
    assert {path: path.read_bytes() for path in Path().glob("[!.]*") if path.is_file()} == files
    assert "within reach" in cli("evaluate good.fnb new.csv --precision 0.999").out


def test_folds_may_have_different_classes(frame):
    parts = [frame.query("label != 'cat'"), frame.query("label != 'eel'")]
    models = [fastnb.TextClassifier().fit(part.body, part.label) for part in parts]
    corpus = read_corpus("new.csv", text="body")
    with open_evaluator(ReportOptions("cat", errors="e.csv"), corpus, 1) as evaluator:
        for model in models:
            evaluator.add(model._model, corpus)
        with pytest.warns(UserWarning, match="never saw 2 labels"):
            report = evaluator.finish()
    predicted = np.concatenate([model.predict(frame.body) for model in models])
    is_wrong = predicted != np.tile(frame.label, 2)
    assert report["accuracy"] == pytest.approx(1 - is_wrong.mean())
    assert list(report["classes"]) == ["cat", "dog", "eel"]
    assert report["ranking"]["documents"] == 2 * (frame.label == "cat").sum()
    assert sorted(pd.read_csv("e.csv").predicted) == sorted(predicted[is_wrong])


@pytest.mark.parametrize("command", ["evaluate good.fnb", "validate --text body --no-refine"])
def test_copies_do_not_narrow_the_interval(cli, frame, command):
    once, often = (json.loads(cli(f"{command} {'new.csv ' * n} --json").out) for n in (1, 4))
    assert often["documents"] == 4 * once["documents"]
    assert np.diff(often["accuracy_interval"]) == pytest.approx(np.diff(once["accuracy_interval"]), rel=0.2)

import csv
import gzip
import io
import json
import os
import pty
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import fastnb
from fastnb._jobs.filter.class_folders import folder_names
from fastnb._jobs.filter.top_fraction import find_top_fraction_threshold


@pytest.fixture
def lines(cli):
    """Writes all.jsonl, and the same records as three gzip shards."""
    words = " ".join(
        row["text"] for row in csv.DictReader(io.StringIO(Path("train.csv").read_text()))
    ).split()
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(words, 12)) for _ in range(900)]
    lines = [
        f'{{"id":{n}.0,  "text": {json.dumps(text)}, "é":{{}}}}\n'.encode() for n, text in enumerate(texts)
    ]
    Path("all.jsonl").write_bytes(b"".join(lines))
    Path("shards/deep").mkdir(parents=True)
    for n, name in enumerate(["a", "b", "deep/c"]):
        Path(f"shards/{name}.jsonl.gz").write_bytes(gzip.compress(b"".join(lines[300 * n : 300 * (n + 1)])))
    return lines


def predictions(cli, flags="--class billing"):
    out = cli(f"predict m.fnb all.jsonl --output-format jsonl {flags}").out
    return [json.loads(line) for line in out.splitlines()]


def content(folder):
    return b"".join(gzip.decompress(path.read_bytes()) for path in sorted(Path(folder).rglob("*.gz")))


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize(
    ("flags", "keeps"),
    [
        ("--class billing", lambda row: row["label"] == "billing"),
        ("--class billing --min-probability 0.2", lambda row: row["class_probability"] >= 0.2),
        ("--class billing --min-log-odds -1.5", lambda row: row["log_odds"] >= -1.5),
        ("--class billing --class delivery", lambda row: row["label"] in ("billing", "delivery")),
        ("--min-probability 0.9", lambda row: row["probability"] >= 0.9),
    ],
)
def test_kept_and_rejected_are_the_input_as_predict_divides_it(cli, lines, flags, keeps, n_jobs):
    is_kept = list(map(keeps, predictions(cli)))
    kept, others = (b"".join(x for x, own in zip(lines, is_kept, strict=True) if own == k) for k in (1, 0))
    assert kept and others
    summary = cli(f"filter m.fnb all.jsonl {flags} -o yes.jsonl --rejected no.jsonl -j {n_jobs}").err
    assert (Path("yes.jsonl").read_bytes(), Path("no.jsonl").read_bytes()) == (kept, others)
    assert f"Kept {sum(is_kept)} of 900 records" in summary
    assert f"{len(kept):,} of {len(kept + others):,} bytes" in summary
    for _ in range(2):  # the second run finds its work done
        assert cli(f"filter m.fnb shards {flags} -o yes --rejected no -j {n_jobs}").err == summary
        assert (content("yes"), content("no")) == (kept, others)
    assert Path("yes/deep/c.jsonl.gz").exists()


def test_top_fraction_keeps_the_best_and_prints_a_threshold_that_does_the_same(cli, lines):
    best = np.sort(np.argsort([-row["log_odds"] for row in predictions(cli)])[:90])
    flag = cli("filter m.fnb shards --class billing --top-fraction 0.1 -o top").err.splitlines()[0]
    assert content("top") == b"".join(lines[row] for row in best)
    again = cli(f"filter m.fnb all.jsonl --class billing {flag.removeprefix('Threshold: ')}")
    assert again.out.encode() == content("top")


@given(
    st.integers(0, 99),
    st.floats(0.001, 1),
    st.sampled_from([1e-9, 1, 1e300]),
    st.sampled_from([-50, 0, 50]),
    st.sampled_from([0.0, -0.0, np.inf, -np.inf]),
)
def test_the_threshold_is_within_a_hundredth_of_the_count_ties_aside(seed, fraction, spread, centre, tied):
    scores = np.append(np.random.default_rng(seed).normal(centre, spread, 3000), [tied] * 40)
    threshold = find_top_fraction_threshold(
        fraction, lambda buckets: buckets.count_scores(scores[:999]) + buckets.count_scores(scores[999:])
    )
    n_wanted = round(fraction * len(scores))
    with_ties = np.sum(scores >= np.sort(scores)[-n_wanted])
    assert n_wanted <= np.sum(scores >= threshold) <= max(1.01 * n_wanted, with_ties)


def test_split_routes_each_record_to_its_class(cli, lines):
    rows = predictions(cli)
    cli("filter m.fnb shards --split --min-probability 0.6 -o sorted --rejected unsure")
    folders = [f"sorted/{row['label']}" if row["probability"] >= 0.6 else "unsure" for row in rows]
    assert len(set(folders)) > 3
    for folder in set(folders):
        assert content(folder) == b"".join(x for x, own in zip(lines, folders, strict=True) if own == folder)


def test_folder_names_are_distinct_and_stay_inside():
    labels = ["..", "../up", "a/b", "a_b", "A_B", "CON", "nul.txt", ".git", "_x", "k=v", "", "é" * 300, "x\n"]
    names = folder_names([*labels, "sci.space", "体育", 7])
    assert names[-3:] == ["sci.space", "体育", "7"]
    assert max(Counter(name.casefold() for name in names).values()) == 1
    for name in names[:-3]:
        assert name[0].isalnum() and not set(name) & set("./=\n") and len(name.encode()) < 255


def test_annotate_adds_predicts_figures_and_changes_nothing_else(cli, lines):
    rows = predictions(cli)
    out = cli("filter m.fnb all.jsonl --class billing --min-probability 0 --annotate").out.encode()
    for line, written, row in zip(lines, out.splitlines(), rows, strict=True):
        assert written.startswith(line[:-2])
        added = {name[7:]: value for name, value in json.loads(written).items() if name[:7] == "fastnb_"}
        assert added == pytest.approx(row, abs=1e-6)


def test_parquet_keeps_its_schema_even_when_nothing_is_kept(cli):
    table = pa.table({"n": pa.array([1, 2], pa.int8()), "text": ["refund my invoice", "lost parcel"]})
    parquet.write_table(table, "in.parquet")
    cli("filter m.fnb in.parquet --class billing --min-log-odds inf -o yes.parquet --rejected no.parquet")
    assert parquet.read_table("yes.parquet") == table[:0]
    assert parquet.read_table("no.parquet") == table


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("test.csv", "Name a class to keep, or pass --split"),
        ("test.csv --class bills", "no class 'bills'"),
        ("test.csv --top-fraction 0.1", "--top-fraction needs a class"),
        ("test.csv --class billing --top-fraction 10", "from 0 to 1"),
        ("test.csv --class billing --top-fraction 0", "above 0"),
        ("test.csv --class billing --min-log-odds nan", "finite"),
        ("test.csv --class billing --top-fraction .1 --min-probability .5", "Use one"),
        ("- --class billing --top-fraction 0.1", "a pipe"),
        ("test.csv --class billing -o test.csv", "also an input"),
        ("test.csv --class billing -o a.csv --rejected ./a.csv", "same file"),
        ("test.csv --split", "Name a folder"),
        ("test.csv --class billing -o a.parquet", "keep their format"),
        ("test.csv --class billing -o a.csv --rejected b.jsonl.gz", "keep their format"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(cli, flags, cause):
    before = sorted(os.listdir())
    assert cause in cli(f"filter m.fnb {flags}", status=1).err
    assert sorted(os.listdir()) == before


def test_python_and_a_cluster_give_what_the_command_gives(cli, lines):
    distributed = pytest.importorskip("distributed")
    cli("filter m.fnb shards --class billing --top-fraction 0.25 -o command")
    options = {"classes": "billing", "top_fraction": 0.25}
    summary = fastnb.filter_files(fastnb.load("m.fnb"), "shards", "python", **options)
    with distributed.Client(processes=False, dashboard_address=None) as client:
        assert fastnb.filter_files("m.fnb", "shards", "cluster", client=client, **options) == summary
    assert summary[:2] == (900, 225)
    assert content("python") == content("cluster") == content("command")


def test_partition_columns_stay_in_a_folder(cli):
    table = pa.table({"text": ["refund my invoice", "it crashes"], "year": [2023, 2024]})
    parquet.write_to_dataset(table, "hive", partition_cols=["year"])
    fastnb.filter_files("m.fnb", "hive", "kept", classes=None, annotate=True)
    assert parquet.read_table("kept").select(["text", "year"]).to_pydict() == table.to_pydict()


def test_a_full_disk_leaves_no_shard_and_the_job_then_finishes(cli, lines):
    command = "filter m.fnb all.jsonl --split --min-probability 0.9 -o full/kept --rejected full/rest"
    os.mkdir("full")
    limited = ["sh", "-c", 'ulimit -f 4; exec "$@"', "sh", sys.executable, "-m", "fastnb"]
    failed = subprocess.run([*limited, *command.split()], capture_output=True, text=True)
    assert failed.returncode == 1
    assert "File too large" in failed.stderr
    assert not any(path.is_file() and path.name != "lock" for path in Path("full").rglob("*"))
    cli(command)
    written = b"".join(path.read_bytes() for path in Path("full").rglob("all.jsonl"))
    assert sorted(written.splitlines(keepends=True)) == sorted(lines)


def test_a_terminal_shows_records_as_text(cli):
    Path("in.txt").write_text("refund \x1b[2J invoice\n")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "fastnb", "filter", "m.fnb", "in.txt", "--class", "billing"]
    subprocess.run(command, stdout=terminal, check=True, timeout=60)
    assert os.read(screen, 100) == b"refund \\x1b[2J invoice\r\n"
    os.close(screen), os.close(terminal)


def test_the_datatrove_step_keeps_what_filter_keeps(cli, lines):
    pytest.importorskip("datatrove")
    script = Path(__file__).parents[2] / "examples" / "datatrove_step.py"
    subprocess.run([sys.executable, script, "m.fnb", "billing", "shards", "out"], check=True, timeout=120)
    kept = cli("filter m.fnb all.jsonl --class billing --min-probability 0.5").out
    assert [json.loads(line)["text"] for line in content("out").splitlines()] == [
        json.loads(line)["text"] for line in kept.splitlines()
    ]

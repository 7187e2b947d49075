"""predict's compressed files, folders and class scores."""

import gzip
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastnb


def test_a_compressed_file(cli):
    cli("predict m.fnb test.csv -o out.jsonl.gz")
    plain = cli("predict m.fnb test.csv --output-format jsonl").out
    assert gzip.decompress(Path("out.jsonl.gz").read_bytes()).decode() == plain
    assert "compressed inside" in cli("predict m.fnb test.csv -o out.parquet.gz", status=1).err


def test_a_name_without_an_extension_is_still_a_file(cli):
    cli("predict m.fnb t*.csv -o results")
    assert Path("results").read_text() == cli("predict m.fnb t*.csv").out


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("-o out/", ["a.csv.gz", "b.jsonl", "c.parquet"]),
        ("-o out/ --output-format jsonl", ["a.jsonl.gz", "b.jsonl", "c.jsonl"]),
        ("-o out.parquet/", ["a.parquet", "b.parquet", "c.parquet"]),
    ],
)
def test_a_folder_keeps_names_formats_and_compression(cli, flags, names):
    os.mkdir("in")
    table = pd.read_csv("test.csv")
    table.to_csv("in/a.tsv.gz", sep="\t", index=False)
    table.to_json("in/b.jsonl", orient="records", lines=True)
    table.to_parquet("in/c.parquet")
    cli(f"predict m.fnb in --keep text {flags}")
    folder = flags.split()[1]
    assert sorted(os.listdir(folder)) == [".fastnb", "_SUCCESS", *names]
    assert cli(f"predict m.fnb {folder}").out == cli("predict m.fnb in").out
    assert json.loads(cli(f"evaluate m.fnb {folder} --json").out)["accuracy"] == 1


@pytest.mark.parametrize("top_k", [1, 2])
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_class_scores(cli, format, top_k):
    read = {
        "csv": pd.read_csv,
        "jsonl": lambda path: pd.read_json(path, lines=True),
        "parquet": pd.read_parquet,
    }
    cli(f"predict m.fnb test.csv --top-k {top_k} -o plain.{format}")
    cli(f"predict m.fnb test.csv --top-k {top_k} --class bug --class billing -o out.{format}")
    results = read[format](f"out.{format}")
    pd.testing.assert_frame_equal(results.iloc[:, :-2], read[format](f"plain.{format}"))
    model = fastnb.load("m.fnb")
    shares = model.predict_proba(pd.read_csv("test.csv")["text"])
    expected = shares[:, np.isin(model.classes_, ["bug", "billing"])].sum(axis=1)
    np.testing.assert_allclose(results["class_probability"], expected, atol=1e-6)
    np.testing.assert_allclose(results["log_odds"], np.log(expected / (1 - expected)), atol=1e-5)


def test_log_odds_do_not_saturate_and_infinity_is_valid_json(cli):
    cli("train train.csv --no-refine -o m.fnb")
    Path("long.csv").write_text(f"text\n{'refund ' * 1000}\n{'refund ' * 2000}\n")
    command = "predict m.fnb long.csv --output-format jsonl --class billing"
    first, second = map(json.loads, cli(command).out.splitlines())
    assert first["class_probability"] == second["class_probability"] == 1
    assert 100 < first["log_odds"] < second["log_odds"] < np.inf
    line = cli(command + " --class bug --class account --class delivery").out.splitlines()[0]
    assert json.loads(line, parse_constant=pytest.fail)["log_odds"] == np.inf


def test_an_unknown_class_lists_the_known(cli):
    assert "no class 'bugs'. It has 'account'" in cli("predict m.fnb test.csv --class bugs", status=1).err

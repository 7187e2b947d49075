import json
import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("training", ["", "--no-refine", "--refine --smoothing laplace", "--multi-label"])
def test_every_command_that_predicts_takes_it(cli, training):
    cli(f"train train.csv -o m.fnb {training}")
    least = re.search(r"at least ([\d,]+)", cli("compact m.fnb -o s.fnb --max-size 1kB", status=1).err)[1]
    size = int(least.replace(",", "")) + 600
    assert "for prediction only" in cli(f"compact m.fnb -o s.fnb --max-size {size / 1000}kB").err
    assert Path("s.fnb").stat().st_size <= size
    info = json.loads(cli("info s.fnb --json").out)
    assert info["compact"] and info["terms"] < info["terms_before_compacting"]
    assert "for prediction only" in cli("info s.fnb").out
    assert len(cli("predict s.fnb test.csv").out.splitlines()) == 21
    assert "billing" in cli("evaluate s.fnb test.csv").out
    assert "refund" in cli("explain s.fnb", "refund my invoice").out
    assert "billing" in cli("explain s.fnb").out
    assert "billing" in cli("filter s.fnb test.csv --class billing").out


def test_without_a_size_every_unpruned_term_is_kept(cli):
    cli("train train.csv -o m.fnb --min-df 2")
    cli("compact m.fnb -o s.fnb")
    full, small = (json.loads(cli(f"info {name} --json").out) for name in ("m.fnb", "s.fnb"))
    assert small["terms"] == full["terms"] < full["terms_before_pruning"]


@pytest.mark.parametrize(
    "command",
    ["train test.csv --update s.fnb", "forget s.fnb train.csv", "merge m.fnb s.fnb", "compact s.fnb"],
)
def test_a_change_is_refused(cli, command):
    cli("compact m.fnb -o s.fnb")
    assert "compact model: it is for prediction only" in cli(f"{command} -o new.fnb", status=1).err
    assert not Path("new.fnb").exists()


def test_too_small_a_size_leaves_the_old_file(cli):
    Path("s.fnb").write_text("old")
    assert "--max-size is 100 bytes" in cli("compact m.fnb -o s.fnb --max-size 100 --overwrite", status=1).err
    assert Path("s.fnb").read_text() == "old"


def test_the_full_model_is_not_overwritten(cli):
    before = Path("m.fnb").read_bytes()
    assert "is also an input" in cli("compact m.fnb -o ./m.fnb", status=1).err
    assert Path("m.fnb").read_bytes() == before

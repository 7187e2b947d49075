"""The examples and the layout of --help, and the wording of messages about models."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from fastnb.cli._app import COMMANDS, run
from fastnb.cli._help_contents import flag_groups
from tests.manual import ROOT, run_command


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    """A folder with every file that the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    shutil.copy(ROOT / "examples/tickets-train.csv", folder / "tickets.csv")
    for name in ("test.csv", "new.csv"):
        shutil.copy(ROOT / "examples/tickets-test.csv", folder / name)
    header, *rows = (folder / "tickets.csv").read_text().splitlines()
    dated = [f"{row},2024-{1 + number // 28:02}-{1 + number % 28:02}" for number, row in enumerate(rows[:80])]
    (folder / "export.csv").write_text("\n".join(["body,team,created", *dated]))
    (folder / "withdrawn.csv").write_text("\n".join([header, *rows[:3]]))
    (folder / "withdrawn.txt").write_text(rows[0].removesuffix(",billing"))
    (folder / "few.csv").write_text("\n".join([header, *rows[:12]]))
    for data, model in [("tickets", "model"), ("few", "old"), ("tickets", "june"), ("test", "july")]:
        assert run(["train", str(folder / f"{data}.csv"), "-o", str(folder / f"{model}.fnb")]) == 0
    return folder


@pytest.fixture
def in_example_folder(example_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "work"))


def read_help(command):
    status, text = run_command(f"fastnb {command} --help")
    assert status == 0
    return text


def read_sections(command):
    """Return the long flags under each title."""
    parts = re.split(r"^(\S.*):\n", read_help(command), flags=re.MULTILINE)[1:]
    flags = [re.findall(r"^  (?:-\w, )?(--[\w-]+)", body, re.MULTILINE) for body in parts[1::2]]
    return dict(zip(parts[::2], flags, strict=True))


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_starts_with_examples_that_run(command, in_example_folder, monkeypatch):
    text = read_help(command)
    examples = re.findall(r"^  # .*\n  (.*)", text[: text.index("Usage:")], re.MULTILINE)
    assert 2 <= len(examples) <= 3
    assert not re.search(r"[{}]|default: \(|\w-\n", text)
    assert text.isascii()
    for example in examples:
        echo, _, line = example.rpartition(" | ")
        Path("stdin").write_text(shlex.split(echo)[1] if echo else "")
        with open("stdin") as stdin:
            monkeypatch.setattr("sys.stdin", stdin)
            status, output = run_command(line)
        assert f"fastnb {command}" in line
        assert status == 0, output


@pytest.mark.parametrize("command", ["train", "validate"])
def test_the_main_flags_come_first_and_textbook_settings_last(command):
    sections = read_sections(command)
    assert {"--text", "--label", "--table"} <= set(sections["Main options"])
    assert len(sections["Main options"]) <= 14
    title, flags = sections.popitem()
    assert title.startswith("Plain Naive Bayes")
    assert flags == ["--model", "--smoothing", "--weighting", "--rule", "--entropy-power"]


def test_every_grouped_flag_exists():
    shown = read_sections("train")
    assert all(shown[title] == flags for title, flags in flag_groups("train").items())


@pytest.mark.parametrize("baseline", ["table.fnb", "model.fnb"])
def test_a_column_that_the_baseline_lacks_is_blamed_on_it(baseline, in_example_folder):
    run_command("fastnb train export.csv --label team --table -o table.fnb")
    Path("bodies.csv").write_text("body,team\nmy card,billing\n")
    run_command("fastnb train export.csv --label team --text body -o body.fnb")
    status, output = run_command(f"fastnb evaluate body.fnb bodies.csv --baseline {baseline}")
    assert status == 1
    assert "The baseline cannot read bodies.csv: there is no column" in output


def test_compact_calls_a_table_a_table(in_example_folder):
    run_command("fastnb train few.csv --table -o table.fnb")
    assert "this one reads a table" in run_command("fastnb compact table.fnb -o small.fnb")[1]


def test_info_shows_textbook_settings_only_where_they_apply(in_example_folder):
    run_command("fastnb train few.csv --no-refine -o plain.fnb")
    run_command("fastnb compact model.fnb -o small.fnb")
    for name in ("model", "smoothing", "rule", "weighting"):
        assert f"\n{name} " in run_command("fastnb info plain.fnb")[1]
        assert f"\n{name} " not in run_command("fastnb info model.fnb")[1]
        assert f"\n{name} " not in run_command("fastnb info small.fnb")[1]
        assert f'"{name}"' in run_command("fastnb info model.fnb --json")[1]

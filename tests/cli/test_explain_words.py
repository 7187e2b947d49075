"""`fastnb explain` speaks in the words of the document."""

import json
import re
import sys

import pytest

TEXT = "Refund my INVOICE, \x1b[2J refund my card"
COLOUR = re.compile("\x1b\\[[0-9;]*m")


@pytest.mark.parametrize("name", ["m.fnb", "small.fnb"])
def test_json_has_spans_that_add_up(cli, name):
    cli("compact m.fnb -o small.fnb")
    report = json.loads(cli("explain --json", name, TEXT).out)
    words = [span["word"] for span in report["spans"]]
    assert words == [TEXT[span["start"] : span["end"]] for span in report["spans"]]
    assert words == ["Refund", "my", "INVOICE", "2J", "refund", "my", "card"]
    total = report["prior"] + sum(span["log_odds"] for span in report["spans"])
    assert total == pytest.approx(report["score"])


def test_words_are_listed_unless_terms_are_asked_for(cli):
    shown = cli("explain m.fnb", TEXT).out
    assert "INVOICE" in shown and "my (×2)" in shown and "invoi-" not in shown and "\x1b" not in shown
    assert " other words)" in cli("explain m.fnb --top 1", TEXT).out
    assert "invoi-" in cli("explain m.fnb --terms --top 50", TEXT).out


def test_only_a_terminal_gets_colour(cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    shown = cli("explain m.fnb", TEXT).out
    assert re.search(r"48;5;\d+mINVOICE", shown)
    assert TEXT.replace("\x1b", r"\x1b") in COLOUR.sub("", shown) and "\x1b" not in COLOUR.sub("", shown)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "48;5" not in cli("explain m.fnb", TEXT).out


def test_classes_are_described_by_words_and_word_pairs(cli):
    everything = json.loads(cli("explain m.fnb --json --terms --top 5000").out)
    for label, sides in json.loads(cli("explain m.fnb --json --top 3").out).items():
        for side, listed in sides.items():
            words = [own for own in everything[label][side] if re.fullmatch(r"[^ ]+( [^ ]+)?", own["term"])]
            words = [own for own in words if not re.search(r"^\[.{4}\]$|^.{5}-$|</?s>", own["term"])]
            assert listed == words[:3] and len(words) < len(everything[label][side])


def test_words_of_no_weight_are_not_listed_as_evidence_against(cli):
    cli("train train.csv -o plain.fnb --no-refine")
    shown = cli("explain plain.fnb --top 1", "refund zq1 zq2 zq3").out
    assert "refund" in shown and "(3 other words)" in shown and "zq" not in shown

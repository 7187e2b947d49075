import json
from pathlib import Path

import numpy as np
import pytest

import fastnb
from fastnb._jobs.training import against


def write_documents(path, texts, key="text"):
    Path(path).write_text("".join(json.dumps({key: text}) + "\n" for text in texts))


def documents(topic, n_documents, seed):
    random = np.random.default_rng(seed)
    return [" ".join(f"{topic}{n}" for n in random.integers(30, size=6)) for _ in range(n_documents)]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--no-refine --ngram-range 1,2", {"refine": False, "ngram_range": (1, 2)}),
        ("--table --column text:text", {"table": True, "column": {"text": "text"}}),
        ("--update m.fnb", {"update": "m.fnb"}),
    ],
)
def test_train_files_writes_what_the_command_does(cli, flags, options):
    cli(f"train train.csv -o a.fnb {flags}")
    model = fastnb.train_files(Path("train.csv"), "b.fnb", **options)
    assert cli("predict a.fnb test.csv").out == cli("predict b.fnb test.csv").out
    assert model.classes_.tolist() == ["account", "billing", "bug", "delivery"]


def test_train_files_refuses_an_unknown_option_and_the_input_as_output(cli):
    with pytest.raises(TypeError, match="no option 'ngrams'"):
        fastnb.train_files("train.csv", ngrams=2)
    with pytest.raises(ValueError, match="input"):
        fastnb.train_files("train.csv", "train.csv")


def test_train_reports_its_score_and_threshold(cli):
    rows = [f"{text},{topic}\n" for topic in ("cat", "dog") for text in documents(topic, 100, 0)]
    Path("d.csv").write_text("text,label\n" + "".join(rows))
    report = cli("train d.csv -o p.fnb --precision 0.9").err
    assert "Held-out score: accuracy 100.0%" in report
    assert "for a precision of 0.9" in report
    Path("few.csv").write_text("text,label\n" + rows[0] + rows[-1])
    assert "still stands" in cli("train few.csv --update p.fnb -o p.fnb").err
    assert "within reach" in cli("train d.csv -o none.fnb --precision 0.9999", status=1).err
    assert not Path("none.fnb").exists()
    assert "--class needs --precision" in cli("train d.csv -o p.fnb --class cat", status=1).err


def test_the_report_leaves_a_class_name_as_it_is(cli):
    rows = [f"{text},`{topic}`\n" for topic in ("cat", "dog") for text in documents(topic, 60, 0)]
    Path("d.csv").write_text("text,label\n" + "".join(rows))
    assert " of `cat`, " in cli("train d.csv -o p.fnb --no-refine --precision 0.8 --class `cat`").err


def test_a_filter_keeps_the_wanted_documents_that_were_drawn(cli):
    examples, wanted = documents("cat", 40, 0), documents("cat", 8, 1)
    Path("good.txt").write_text("\n".join(examples))
    write_documents("c.jsonl", [*wanted, examples[0].upper(), *documents("dog", 80, 2)], key="body")
    report = cli("train good.txt --as Other --against c.jsonl --text body -o f.fnb").err
    assert "as 'rest'" in report
    assert "copies of the examples (1)" in report
    cli("filter f.fnb c.jsonl --class Other -o kept.jsonl")
    assert Path("kept.jsonl").read_text().splitlines() == Path("c.jsonl").read_text().splitlines()[:9]


def test_a_filter_remembers_which_class_is_wanted(cli):
    Path("good.txt").write_text("\n".join(documents("cat", 40, 0)))
    write_documents("c.jsonl", [*documents("cat", 8, 1), *documents("dog", 80, 2)])
    cli("train good.txt --as good --against c.jsonl --no-refine -o f.fnb")
    wanted = Path("c.jsonl").read_text().splitlines()[:8]
    assert cli("filter f.fnb c.jsonl").out.splitlines() == wanted
    assert len(cli("filter f.fnb c.jsonl --class other").out.splitlines()) == 80
    cli("relabel f.fnb good=cat other=dog -o f.fnb")
    rows = [f"{text},{topic}\n" for topic in ("cat", "dog") for text in documents(topic, 60, 3)]
    Path("d.csv").write_text("text,label\n" + "".join(rows))
    cli("train d.csv --update f.fnb -o f.fnb")
    cli("compact f.fnb -o small.fnb")
    assert cli("filter small.fnb c.jsonl").out.splitlines() == wanted
    cli("evaluate small.fnb d.csv --precision 0.8 --save small.fnb")
    assert json.loads(cli("info small.fnb --json").out)["precision_threshold"]["classes"] == ["cat"]


def test_a_column_that_the_corpus_lacks_is_put_down_to_its_own_flag(cli):
    write_documents("good.jsonl", documents("cat", 5, 0), key="article")
    write_documents("c.jsonl", documents("dog", 50, 1), key="content")
    refused = cli("train good.jsonl --text article --as good --against c.jsonl -o f.fnb", status=1)
    assert "Choose one with --against-text" in refused.err


@pytest.mark.parametrize(("key", "flags"), [("text", ""), ("body", "--against-text body")])
def test_the_draw_does_not_depend_on_the_order_of_files(cli, monkeypatch, key, flags):
    monkeypatch.setattr(against, "FEWEST_DRAWN", 10)
    write_documents("good.jsonl", documents("cat", 5, 0), key="article")
    for name in "ab":
        write_documents(f"{name}.jsonl", documents(name, 50, 1), key)
    answers = []
    for first, second in ("ab", "ba"):
        corpus = f"--against {first}.jsonl --against {second}.jsonl {flags}"
        assert (
            "Drew 20 of"
            in cli(f"train good.jsonl --text article --as good {corpus} --no-refine -o f.fnb").err
        )
        answers.append(cli("predict f.fnb a.jsonl").out)
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--against needs --as"),
        ("--as good", "but copies of the examples"),
        ("--as good --precision 0.9", "only labels can tell"),
    ],
)
def test_a_filter_that_cannot_be_made_is_refused(cli, flags, message):
    assert message in cli(f"train train.csv --against train.csv -o f.fnb {flags}", status=1).err

"""Tests `teacher` and `descriptions` in fit, in the functions on files and on the command line."""

import pickle
import shlex
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

import fastnb
from fastnb import TextClassifier, TextClassifierCV
from fastnb._learning.teacher.class_descriptions import parse_descriptions
from fastnb.cli import _observer
from fastnb.cli._app import run
from tests.teacher.stand_in import NAME, TopicEncoder

TAUGHT = f"--text body --unlabelled more.csv --teacher {NAME}"
DESCRIBED = "--describe account --describe billing --describe 'bug=crash = error' --describe delivery"
both_estimators = pytest.mark.parametrize("estimator", [TextClassifier, TextClassifierCV])


def run_line(line):
    return run(shlex.split(line))


def test_a_name_is_read_as_words():
    assert parse_descriptions({"lost_card": None, "HTTPError.top-upFee": "", "bug": " crashes "}) == {
        "lost_card": "lost card",
        "HTTPError.top-upFee": "HTTP Error top up Fee",
        "bug": "crashes",
    }


@both_estimators
def test_the_estimator_learns_from_a_teacher_and_keeps_none_of_it(estimator, tickets):
    encoder = TopicEncoder()
    model = estimator().fit(*tickets.few, unlabelled=tickets.more, teacher=encoder)
    assert set(tickets.more) <= set(encoder.texts) and len(encoder.texts) == len(set(encoder.texts))
    assert model.score(*tickets.test) > estimator().fit(*tickets.few).score(*tickets.test)
    assert b"TopicEncoder" not in pickle.dumps(model) and "teacher" not in model.get_params()


@both_estimators
def test_names_alone_are_enough(estimator, tickets):
    options = {"unlabelled": tickets.more, "teacher": TopicEncoder(), "descriptions": tickets.classes}
    assert estimator().fit([], [], **options).score(*tickets.test) > 0.6
    with pytest.raises(ValueError, match="`precision` cannot go with descriptions alone"):
        estimator(precision=0.9).fit([], [], **options)


@both_estimators
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 2}])
def test_described_classes_may_be_numbers_and_have_weights(estimator, tickets, class_weight):
    options = {
        "unlabelled": tickets.more,
        "teacher": TopicEncoder(),
        "descriptions": {0: "refund", 1: "parcel"},
    }
    model = estimator(class_weight=class_weight).fit([], [], **options)
    assert model.predict(["I want a refund", "The parcel has not arrived"]).tolist() == [0, 1]
    assert model.classes_.dtype.kind == "i"


@both_estimators
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unlabelled": None}, "`teacher` needs `unlabelled`"),
        ({"teacher": None, "descriptions": ["a"]}, "`descriptions` needs `teacher`"),
        ({"descriptions": "billing"}, "must be a dict"),
        ({"descriptions": {"bug": 3}}, "must be a line of text"),
        ({"descriptions": [""]}, "where the name of a class should be"),
        ({"descriptions": {1: "crashes"}}, "both be text or both be numbers"),
        ({"descriptions": ["Billing "]}, "'Billing ' and the label 'billing' look like one class"),
        ({"descriptions": ["lost_card", "LostCard"]}, "look like one class"),
    ],
)
def test_bad_options_stop_before_the_teacher_is_loaded(estimator, tickets, library, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        estimator().fit(*tickets.few, **{"unlabelled": tickets.more, "teacher": NAME, **options})
    assert library.requests == []


@both_estimators
def test_a_wrong_name_stops_before_any_document_is_read(estimator, tickets, library):
    texts, more = iter(tickets.few[0]), iter(tickets.more)
    with pytest.raises(ValueError, match="neither a folder nor a model"):
        estimator().fit(texts, tickets.few[1], unlabelled=more, teacher="nobody/nothing")
    assert (list(texts), list(more)) == (tickets.few[0], tickets.more)


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_a_failing_teacher_changes_nothing(tickets, error):
    def encode(texts):
        raise error

    teacher = SimpleNamespace(encode=encode)
    for model in (TextClassifier().fit(*tickets.few), TextClassifierCV().fit(*tickets.few)):
        model.save("old.fnb")
        before, files = model.predict_proba(tickets.more), {p: p.read_bytes() for p in Path().iterdir()}
        with pytest.raises(error):
            model.fit(*tickets.test, unlabelled=tickets.more, teacher=teacher)
        assert (model.predict_proba(tickets.more) == before).all()
    with pytest.raises(error):
        fastnb.train_files("few.csv", "old.fnb", text="body", unlabelled="more.csv", teacher=teacher)
    assert {path: path.read_bytes() for path in Path().iterdir()} == files


def test_the_command_and_the_function_make_one_model(tickets, library, capsys):
    assert run_line(f"train few.csv {TAUGHT} --describe 'sales = a quote for my team' -o m.fnb") == 0
    assert "Trained on 20 documents" in capsys.readouterr().err
    options = {"teacher": TopicEncoder(), "descriptions": {"sales": "a quote for my team"}}
    model = fastnb.train_files("few.csv", text="body", unlabelled="more.csv", **options)
    assert model.classes_.tolist() == [*tickets.classes, "sales"]
    assert (fastnb.load("m.fnb").predict_proba(tickets.more) == model.predict_proba(tickets.more)).all()


def test_a_model_without_labels_remembers_the_text_column(tickets, library, capsys):
    assert run_line(f"train {TAUGHT} {DESCRIBED} -o m.fnb") == 0
    assert "Trained on 0" not in capsys.readouterr().err
    assert any("crash = error" in text for text in library.models[0].texts)
    assert run_line("predict m.fnb more.csv") == 0
    assert capsys.readouterr().out.count("billing") > 40


def test_folds_share_the_embeddings(tickets):
    encoder = TopicEncoder()
    report = fastnb.validate_files("few.csv", folds=2, text="body", unlabelled="more.csv", teacher=encoder)
    assert report.documents == 20 and len(encoder.texts) == len(set(encoder.texts)) > 300


def test_the_teachers_bar_takes_the_place_of_the_folds(tickets, library, monkeypatch):
    bars, shown = [], []

    @contextmanager
    def show_bar(action, *_):
        bars.append(action)
        shown.append(tuple(bars))
        yield lambda share: None
        bars.pop()

    monkeypatch.setattr(_observer, "show_read_progress", show_bar)
    monkeypatch.setattr(_observer, "show_fraction_progress", show_bar)
    assert run_line(f"validate few.csv --folds 2 {TAUGHT}") == 0
    assert shown[1:4] == [("Fold 1 of 2",), ("Encoding",), ("Fold 1 of 2",)] and bars == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (TAUGHT, "name the classes with --describe"),
        (f"{TAUGHT} --describe bug", "--describe must give two or more classes"),
        (f"{TAUGHT} {DESCRIBED} --precision 0.9", "--precision cannot go with descriptions alone"),
        (f"{TAUGHT} {DESCRIBED} --tune", "--tune cannot go with descriptions alone"),
        (f"--teacher {NAME} {DESCRIBED}", "--teacher needs --unlabelled"),
        (f"--unlabelled more.csv {DESCRIBED}", "--describe needs --teacher"),
        (f"few.csv {TAUGHT} --multi-label", "--teacher cannot go with --multi-label"),
        (f"few.csv --teacher {NAME} --table", "--teacher cannot go with --table"),
        (f"few.csv {TAUGHT} --describe BUG", "'BUG' and the label 'bug' look like one class"),
        (f"few.csv {TAUGHT} --describe a=b --describe a=c", "--describe gives the class 'a' twice"),
        (f"few.csv {TAUGHT} --describe =b", "where the name of a class should be"),
        ("few.csv --unlabelled more.csv --teacher ./none", "'./none' does not exist"),
    ],
)
def test_the_command_stops_with_a_message(tickets, library, capsys, line, message):
    assert run_line(f"train {line} -o m.fnb") != 0
    assert message in capsys.readouterr().err
    assert not Path("m.fnb").exists() and not any(model.texts for model in library.models)

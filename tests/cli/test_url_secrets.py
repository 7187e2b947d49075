"""No message or exception shows the password or token of a URL. These URLs are refused, and never opened."""

import traceback
from pathlib import Path

import pytest

import fastnb
from fastnb.cli._app import run
from fastnb.io._store_errors import translate_store_errors
from fastnb.io._urls import hide_secrets

URLS = ["https://ann:hunter2@files.invalid/x.csv", "https://files.invalid/x.csv?token=hunter2"]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("text,label\nripe plum,fruit\nsteel bolt,part\n")
    model = fastnb.TextClassifier().fit(["ripe plum", "steel bolt"], ["fruit", "part"])
    model.save("m.fnb")
    return model


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize(
    "command",
    [
        "train a.csv -o new.fnb --stop-words {}",
        "train a.csv -o new.fnb --stop-words={}",
        "train a.csv -o new.fnb --update {}",
        "train a.csv -o new.fnb --min-df {}",
        "train a.csv -o {}",
        "predict {} a.csv",
        "predict m.fnb a.csv -o {}",
        "predict m.fnb a.csv --class {}",
        "filter m.fnb a.csv --class part --rejected {}",
        "evaluate m.fnb a.csv --errors {}",
        "info m.fnb {}",
        "{}",
    ],
)
def test_commands(command, url, capsys):
    assert run(command.format(url).split()) != 0
    message = capsys.readouterr().err
    assert message.startswith("Error")
    assert "hunt" not in message


def test_a_url_that_is_cut_short():
    assert hide_secrets(f"not {URLS[0]!r:.19}", URLS) == "not 'https://files.invalid/x.csv"


def chained_messages(error):
    while error:
        yield "".join(traceback.format_exception_only(error))
        error = error.__cause__ or error.__context__


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize("spell", [str, Path])
def test_python_calls(url, spell, model):
    def fail_in_a_store(url):
        with translate_store_errors(str(url)):
            raise RuntimeError(f"cannot open {url}")

    calls = [fastnb.load, model.save, lambda url: fastnb.filter_files(url, "a.csv", "b.csv", classes="part")]
    calls.append(lambda url: fastnb.filter_files(model, "a.csv", url, classes="part"))
    calls.append(fail_in_a_store if spell is str else fastnb.io.read_corpus)
    for call in calls:
        with pytest.raises((OSError, ValueError)) as caught:
            call(spell(url))
        assert "hunt" not in "".join(chained_messages(caught.value))

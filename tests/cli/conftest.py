import shutil
from types import SimpleNamespace

import pytest

from fastnb.cli._app import run
from tests.cli.test_commands import EXAMPLES


@pytest.fixture(scope="session")
def trained_files():
    """The bytes of m.fnb, which the first test that needs it trains and the others copy."""
    return {}


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, trained_files):
    """Runs a command in a folder that has train.csv, test.csv and the model m.fnb."""
    monkeypatch.chdir(tmp_path)
    for name in ("train", "test"):
        shutil.copy(EXAMPLES / f"tickets-{name}.csv", f"{name}.csv")

    def call(command, *more, status=0):
        actual = run([*command.split(), *more])
        out, err = capsys.readouterr()
        assert actual == status, err
        return SimpleNamespace(out=out, err=err)

    model = tmp_path / "m.fnb"
    if trained_files:
        model.write_bytes(trained_files[model.name])
    else:
        assert call("train train.csv -o m.fnb").out == ""
        trained_files[model.name] = model.read_bytes()
    return call

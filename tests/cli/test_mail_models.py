"""A model reads mail in the way that it learnt it."""

import json
import zipfile
from pathlib import Path

import pytest

from tests.reading import write


def stored_header(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(next(name for name in archive.namelist() if name.endswith(".json"))))


@pytest.mark.parametrize("data", ["sorted", "sorted --format mail"])
def test_a_new_model_ignores_verdicts_and_needs_format_3(cli, data):
    write(Path("sorted/ham/1.eml"), b"X-Spam-Flag: NO\nSubject: lunch\n\nat noon\n")
    write(Path("sorted/spam/1.eml"), b"X-Spam-Flag: YES\nSubject: prize\n\nwin cash\n")
    cli(f"train {data} -o mail.fnb")
    assert stored_header("mail.fnb")["version"] == 3
    answers = set()
    for verdict in (b"NO", b"YES"):
        write(Path("message"), b"X-Spam-Flag: " + verdict + b"\nSubject: prize\n\nwin\n")
        answers.add(cli("predict mail.fnb message").out)
    assert len(answers) == 1 and "spam" in answers.pop()


def test_deleted_mail_is_not_learnt_under_as(cli):
    mbox = b"From -\nX-Mozilla-Status: 0009\n\npills\n\nFrom -\nX-Mozilla-Status: 0001\n\nlunch\n"
    write(Path("sorted/ham/Inbox"), mbox)
    write(Path("sorted/spam/Junk"), mbox)
    assert "2 documents" in cli("train sorted -o mail.fnb").err
    assert "1 document" in cli("train sorted/ham --as ham --update mail.fnb -o mail.fnb").err

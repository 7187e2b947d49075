"""Runs the Python blocks and `$ fastnb` lines of the manual, page by page and in order."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from contextlib import redirect_stderr
from pathlib import Path

import pytest

from fastnb.cli._app import run
from tests.teacher.stand_in import install_library

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (fastnb\b(?:.*\\\n)*.*)", re.MULTILINE)
# In `make test` these pages get a stand-in for the library, which a command with a pipe would not see.
TEACHER_PAGES = [
    page for page in PAGES if any("teacher" in code for _, code in BLOCK.findall(page.read_text("utf-8")))
]


def run_page(page):
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, source = block.groups()
        if language == "python":
            padding = "\n" * text.count("\n", 0, block.start(2))  # so tracebacks give the page's line numbers
            exec(compile(padding + source, str(page), "exec"), namespace)
        else:
            for command in COMMAND.findall(source):
                status, errors = run_command(command)
                assert status == 0, f"{page.name}: {command}\n{errors}"


def run_command(command):
    """In this process, which is far quicker, unless the command needs a shell."""
    if re.search(r"[<>|]", command):
        result = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=120)
        return result.returncode, result.stderr
    with redirect_stderr(io.StringIO()) as errors:
        return run(shlex.split(command.replace("\\\n", ""), comments=True)[1:]), errors.getvalue()


@pytest.fixture(autouse=True)
def in_a_folder_with_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))], ids=lambda p: p.name
)
def test_the_examples_run(page, monkeypatch):
    if page in TEACHER_PAGES:
        install_library(monkeypatch)
    run_page(page)


@pytest.mark.real_teacher
@pytest.mark.parametrize("page", TEACHER_PAGES, ids=lambda page: page.name)
def test_the_examples_run_with_the_real_teacher(page):
    run_page(page)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```python\nn = 1\n```\n\n```python\nassert n == 2, 'second block'\n```\n", "second block"),
        ("```console\n$ fastnb \\\n    --no-such-option\n```\n", "no-such-option"),
    ],
)
def test_a_broken_example_fails(tmp_path, text, message):
    page = tmp_path / "page.md"
    page.write_text(text)
    with pytest.raises(AssertionError, match=message):
        run_page(page)

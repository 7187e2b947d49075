"""Checks the manual: its examples and the output that they show, its length and its links."""

import re

import pytest

from tests.manual import BLOCK, PAGES, find_faults, folder_with_examples
from tests.teacher.stand_in import install_library

MAX_WORDS = 19_000
FENCED_CODE = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)
RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)\s]+)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
EXAMPLES = {page: [code for _, code in BLOCK.findall(page.read_text("utf-8"))] for page in PAGES}
# In `make test` these pages get a stand-in for the library, which a command with a pipe would not see.
TEACHER_PAGES = [page for page in PAGES if any("teacher" in code for code in EXAMPLES[page])]


def check_examples(page):
    with folder_with_examples():
        faults = find_faults(page)
    assert not faults, "\n".join(faults)


def read_prose(page):
    return FENCED_CODE.sub("", page.read_text("utf-8"))


def list_anchors(page):
    headings = HEADING.findall(read_prose(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def find_broken_links(page):
    broken = []
    for link in RELATIVE_LINK.findall(read_prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLES[page]], ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, monkeypatch):
    if page in TEACHER_PAGES:
        install_library(monkeypatch)
    check_examples(page)


@pytest.mark.real_teacher
@pytest.mark.parametrize("page", TEACHER_PAGES, ids=lambda page: page.name)
def test_the_examples_run_with_the_real_teacher(page):
    check_examples(page)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```python\nn = 1\n```\n\n```python\nassert n == 2, 'second block'\n```\n", "second block"),
        ("```python\nn = 6\n```\n\n```pycon\n>>> n * 7\n41\n```\n", r"Got:\s+42"),
        ("```console\n$ fastnb \\\n    --no-such-option\n```\n", "no-such-option"),
        ("```console\n$ fastnb --version\nslownb ...\n```\n", "exited with 0, and printed"),
        ("```console\n$ echo real\nshown\n```\n", r"printed:\s+real"),
        ("```console\n$ fastnb --version  # exits with 3\n```\n", "exited with 0"),
    ],
)
def test_a_broken_example_or_a_wrong_output_fails(tmp_path, text, message):
    page = tmp_path / "page.md"
    page.write_text(text)
    with pytest.raises(AssertionError, match=message):
        check_examples(page)


def test_a_missing_page_or_heading_is_a_broken_link(tmp_path):
    (tmp_path / "other.md").write_text("# Other\n\n## `Save`, and load\n\n```sh\n# comment\n```\n")
    good = ["other.md", "other.md#save-and-load", "#own", "https://example.org/absent.md"]
    bad = ["absent.md", "other.md#comment", "#other"]
    page = tmp_path / "page.md"
    page.write_text("# Own\n\n" + " ".join(f"[text]({link})" for link in good + bad))
    assert find_broken_links(page) == bad


def test_the_links_resolve():
    assert [(page.name, link) for page in PAGES for link in find_broken_links(page)] == []


def test_the_manual_is_short():
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES) <= MAX_WORDS

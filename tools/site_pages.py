"""MkDocs hooks. The README gives the first page and the menu, and each public name gets a page."""

import re
from importlib import import_module
from pathlib import Path

from mkdocs.structure.files import File

README = Path(__file__).parents[1] / "README.md"
PACKAGES = ("fastnb", "fastnb.smoothing", "fastnb.bayes", "fastnb.io", "fastnb.distributed")
# A table's first heading, and its rows, if each starts with a link to a page.
TABLE_OF_PAGES = re.compile(r"^\| (\w+) \|.*\n\|[-|]+\n((?:\| \[.*\n)+)", re.MULTILINE)
ROW = re.compile(r"^\| \[(.+?)\]\(docs/(.+?)\)", re.MULTILINE)


def public_names(package):
    return sorted(name for name in import_module(package).__all__ if f"{package}.{name}" not in PACKAGES)


def on_config(config):
    tables = TABLE_OF_PAGES.findall(README.read_text(encoding="utf-8"))
    manual = [{heading: [{title: page} for title, page in ROW.findall(rows)]} for heading, rows in tables]
    api = [
        {package: [{name: f"api/{package}.{name}.md"} for name in public_names(package)]}
        for package in PACKAGES
    ]
    config.nav = [{"Home": "index.md"}, *manual, {"Python API": api}, {"Changelog": "CHANGELOG.md"}]


def on_files(files, config):
    home = README.read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=home))
    changelog = README.with_name("CHANGELOG.md").read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "CHANGELOG.md", content=changelog))
    for package in PACKAGES:
        for name in public_names(package):
            files.append(File.generated(config, f"api/{package}.{name}.md", content=f"::: {package}.{name}"))

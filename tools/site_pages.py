"""MkDocs hooks. The README gives the first page and the menu, and each public name gets a page."""

import re
from importlib import import_module
from inspect import ismodule
from pathlib import Path

from mkdocs.structure.files import File

README = Path(__file__).parents[1] / "README.md"
PACKAGES = ("fastnb", "fastnb.smoothing", "fastnb.bayes", "fastnb.io", "fastnb.distributed")
# These repeat public names under scikit-learn's paths, so each gets one page of links.
IMPORT_PATHS = ("fastnb.naive_bayes", "fastnb.feature_extraction.text")
# A table's first heading, and its rows, if each starts with a link to a page.
TABLE_OF_PAGES = re.compile(r"^\| (\w+) \|.*\n\|[-|]+\n((?:\| \[.*\n)+)", re.MULTILINE)
ROW = re.compile(r"^\| \[(.+?)\]\(docs/(.+?)\)", re.MULTILINE)


def public_names(package):
    module = import_module(package)
    return sorted(name for name in module.__all__ if not ismodule(getattr(module, name)))


def describe_import_path(path):
    """Return a page that links each of a module's names to the page that describes it."""
    own_names = public_names("fastnb")
    items = [
        f"- [`{name}`](fastnb.{name}.md)" if name in own_names else f"- `{name}`, which is scikit-learn's own"
        for name in public_names(path)
    ]
    return "\n".join([f"# {path}", "", "This module has these names:", "", *items])


def on_config(config):
    tables = TABLE_OF_PAGES.findall(README.read_text(encoding="utf-8"))
    manual = [{heading: [{title: page} for title, page in ROW.findall(rows)]} for heading, rows in tables]
    api = [
        {package: [{name: f"api/{package}.{name}.md"} for name in public_names(package)]}
        for package in PACKAGES
    ]
    api += [{path: f"api/{path}.md"} for path in IMPORT_PATHS]
    config.nav = [{"Home": "index.md"}, *manual, {"API reference": api}, {"Changelog": "CHANGELOG.md"}]


def on_files(files, config):
    home = README.read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=home))
    changelog = README.with_name("CHANGELOG.md").read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "CHANGELOG.md", content=changelog))
    for package in PACKAGES:
        for name in public_names(package):
            files.append(File.generated(config, f"api/{package}.{name}.md", content=f"::: {package}.{name}"))
    for path in IMPORT_PATHS:
        files.append(File.generated(config, f"api/{path}.md", content=describe_import_path(path)))

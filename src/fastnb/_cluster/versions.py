"""Refuses a worker whose packages could make other terms or scores than the client's."""

from collections.abc import Callable
from importlib.metadata import version
from typing import TYPE_CHECKING

from fastnb._text.analysis import Analysis
from fastnb._version import __version__

if TYPE_CHECKING:
    from distributed import Client

Versions = dict[str, str]


def needed_versions(analysis: Analysis) -> Versions:
    """Return the versions of the packages that every worker must share with this machine."""
    stemming = {"PyStemmer": version("PyStemmer")} if isinstance(analysis.stemmer, str) else {}
    return {"fastnb": __version__} | stemming


def check_workers(client: "Client", needed: Versions) -> None:
    """Raise ValueError if any worker of the cluster lacks the needed version of a package."""
    for address, found in client.run(_version_finder(list(needed))).items():
        _check_versions_match(address, found, needed)


def check_this_worker(needed: Versions) -> None:
    """Raise ValueError if the current worker lacks the needed version of a package.

    Each task calls this, because a worker may join during the job.
    """
    from distributed import get_worker

    _check_versions_match(get_worker().address, _version_finder(list(needed))(), needed)


def _version_finder(packages: list[str]) -> Callable[[], Versions]:
    """Return a function that looks up the installed versions of these packages wherever it runs."""

    # A nested function travels as code, so it runs whatever fastnb the worker has, or none.
    def find_versions() -> Versions:
        from contextlib import suppress
        from importlib import import_module, metadata

        found = {}
        for name in packages:
            with suppress(ImportError):
                found[name] = import_module(name).__version__ if name == "fastnb" else metadata.version(name)
        return found

    return find_versions


def _check_versions_match(address: str, found: Versions, needed: Versions) -> None:
    for package, own in needed.items():
        if found.get(package) != own:
            has = f"{package} {found[package]}" if package in found else f"no {package}"
            raise ValueError(
                f"The worker {address} has {has}, but this machine has {package} {own}. "
                "Install the same version on both."
            )

"""Names the shards of a corpus relative to their common folder, and keeps outputs apart from them."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import combinations

from fastnb._cluster.shards import Shard, is_stream
from fastnb.io._reading import STDIN, Source
from fastnb.io._urls import is_remote, local_path, without_password, without_secrets

WILDCARD = re.compile(r"[*?[]")


def relative_names(sources: Sequence[Source]) -> list[str]:
    """Return the name of each source relative to the folder that all of them share."""
    paths = [_absolute_parts(source.file_name) for source in sources]
    folders = [
        _split_glob(source.origin)[0] if source.origin else path[:-1]
        for source, path in zip(sources, paths, strict=True)
    ]
    depth = len(os.path.commonprefix([*folders, *(path[:-1] for path in paths)]))  # noqa: RUF071 (of lists)
    if not depth:  # Windows paths on two drives, or URLs of two kinds: no name may hold a colon
        paths = [[path[0].removesuffix(":"), *path[1:]] for path in paths]
    names = ["/".join(part for part in path[depth:] if part not in ("", ".", "..")) for path in paths]
    return ["stdin" if source.path == STDIN else name for source, name in zip(sources, names, strict=True)]


def input_ids(shards: Sequence[Shard], output: str) -> list[tuple[str, ...]]:
    """Return digests of each shard's origin, by which a rerun tells its own results from others."""
    return [
        tuple(hashlib.sha256(ascii(name).encode()).hexdigest()[:10] for name in _input_names(shard, output))
        for shard in shards
    ]


def _input_names(shard: Shard, output: str) -> list[str]:
    """Return the paths or names that identify a shard's input from one run to the next."""
    source = shard.source
    if shard.partition is not None:
        return [str(shard.partition.key[0])]  # Dask's name for the whole DataFrame
    if is_stream(source):  # no two are known to be the same
        return []
    paths = list(filter(None, (source.path, source.origin)))
    if is_remote(source.path):
        # A query may choose the data or only sign the request. If the version is the same, it signs.
        signed = [source.name + shard.version] if shard.version else []
        return [*map(without_password, paths), *signed]
    names = list(map(os.path.realpath, paths))
    if not is_remote(output := local_path(output)):
        with suppress(ValueError):  # they are on two drives
            names.append(os.path.relpath(names[0], os.path.realpath(output)))  # the two may move together
    return names


def check_distinct_names(names: Sequence[str], sources: Sequence[Source]) -> None:
    """Raise ValueError if two sources would be written under the same name."""
    first: dict[str, Source] = {}
    for name, source in zip(names, sources, strict=True):
        if name in first:
            raise ValueError(f"{first[name].name} and {source.name} would both be written as {name!r}.")
        first[name] = source


def check_no_overlap(folders: Sequence[str], sources: Sequence[Source]) -> None:
    """Refuse an output folder that overlaps an input or another output, or that a rerun would read."""
    for one, other in combinations(folders, 2):
        if _is_nested(_real_parts(one), _real_parts(other)):
            raise ValueError(f"The outputs {one} and {other} overlap. Choose another.")
    places = [
        (source.name, place)
        for source in sources
        if source.path != STDIN
        for place in _real_locations(source.path)
    ]
    for folder in folders:
        own = _real_parts(folder)
        clashes = [name for name, place in places if _is_nested(own, place)]
        for origin in filter(None, {source.origin for source in sources}):
            fixed, pattern = _split_glob(origin)
            fixed = _real_parts("/".join(fixed) + "/")
            if own[: len(fixed)] == fixed and fnmatchcase("".join(own[len(fixed) :][:1]), pattern):
                clashes.append(without_secrets(origin))
        if clashes:
            raise ValueError(f"The output {folder} overlaps the input {clashes[0]}. Choose another.")


def _real_locations(path: str) -> list[list[str]]:
    """Return the path components of a file's real location, and those of the link if it is one."""
    return [
        _real_parts(path),
        *([[*_real_parts(os.path.dirname(path)), os.path.basename(path)]] if os.path.islink(path) else []),
    ]


def _is_nested(one: list[str], other: list[str]) -> bool:
    """Tell whether two paths, as lists of components, are equal or one lies within the other."""
    return one[: len(other)] == other[: len(one)]


def _split_glob(origin: str) -> tuple[list[str], str]:
    """Split a glob into the components before its first wildcard, and the pattern that comes next."""
    parts = _absolute_parts(Source(origin).file_name)
    if not os.path.isdir(origin):
        n_written = len(_split_path(origin))  # the current folder's name is no pattern
        for depth in range(max(len(parts) - n_written, 0), len(parts)):
            if WILDCARD.search(parts[depth]):
                return parts[:depth], parts[depth]
    return parts, "*"


def _absolute_parts(location: str) -> list[str]:
    """Return the components of a URL, or of a local path made absolute."""
    path = local_path(location)
    return _split_path(path if is_remote(path) else os.path.abspath(path))


def _split_path(path: str) -> list[str]:
    return (path if is_remote(path) else path.replace(os.sep, "/")).rstrip("/").split("/")


def _real_parts(location: str) -> list[str]:
    """Return the components of a URL without its secrets, or of a local path with links resolved."""
    path = local_path(without_secrets(location))
    return _absolute_parts(path if is_remote(path) else os.path.realpath(path))

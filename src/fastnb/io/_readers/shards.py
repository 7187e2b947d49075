"""Reads a folder of files as one table, whose `key=value` folders are columns."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import PurePath
from urllib.parse import unquote

from fastnb.io._readers.extensions import file_extension, format_from_extension, is_table
from fastnb.io._readers.folder import folder_files
from fastnb.io._readers.folder_names import find_mixed_splits, is_model_file, is_note, is_tool_folder
from fastnb.io._request import Records, Request, find_named_columns
from fastnb.io._sources import Source

_NULL = "__HIVE_DEFAULT_PARTITION__"
_METADATA = (
    "dataset_info.json",
    "dataset_infos.json",
    "dataset_dict.json",
    "_metadata.json",
    "_manifest.json",
)
_SPLIT_KEYS = ("split", "set", "subset")


def shards_of(folder: Source, request: Request) -> list[Source]:
    """Return a source for each table in a folder, or none if it is a folder of documents."""
    paths = list(folder_files(folder.path))
    if request.format is None and not any(map(is_table, paths)):
        return []
    places = _without_bookkeeping({path: PurePath(path).relative_to(folder.path).parts for path in paths})
    if request.format is None:
        if not all(is_table(path) or is_model_file(path) for path in places):
            return []
        places = {path: parts for path, parts in places.items() if is_table(path)}
    if request.format is not None:  # other tables may lie beside those that were asked for
        places = {
            path: at for path, at in places.items() if format_from_extension(path) == request.format
        } or places
    if request.label is not None:
        _refuse_mixed_splits(folder, places.values())
    origin = folder.origin or folder.path
    own_name = os.path.basename(os.path.abspath(folder.path))
    return [
        Source(
            path,
            os.path.getsize(path),
            constants=_parse_partition_folders((own_name, *parts[:-1])),
            origin=origin,
        )
        for path, parts in places.items()
    ]


def refuse_tables(folder: str, skip_loose: bool) -> None:
    """Raise if a folder of documents holds a table, which would quietly be read as one document."""
    for path in filter(is_table, folder_files(folder)):
        table = PurePath(path).relative_to(folder)
        is_loose = len(table.parts) == 1
        if not (is_loose and skip_loose):
            pattern = os.path.join(folder, "" if is_loose else "**", "*" + table.suffix)
            raise ValueError(
                f"it holds tables such as {str(table)!r} among other files. "
                f"Pass {pattern!r} to read their records, or `format='folder'` if each file is one document."
            )


def read_with_path_columns(
    source: Source, request: Request, read: Callable[[Request], Iterator[Records]]
) -> Iterator[Records]:
    """Yield a file's records, adding the columns that its `key=value` folders give."""
    from fastnb.io._arrow import as_arrow, strings

    keys = [key for key, _ in source.constants]
    given = {
        column: source.constants[found[-1]][1]
        for column in request.columns
        if (found := find_named_columns(column, keys))
    }
    stored = replace(
        request,
        text=tuple(column for column in request.text if column not in given) or (1,),
        label=None if request.label in given else request.label,
        more_labels=tuple(column for column in request.more_labels if column not in given),
        keep=tuple(column for column in request.keep if column not in given),
    )
    for records in read(stored):
        columns = {column: as_arrow(cells) for column, cells in records.columns.items()}
        for column, value in given.items():
            columns[column] = strings([value] * len(records.numbers))
        yield records._replace(columns=columns)


def _without_bookkeeping(places: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Leave out notes, metadata and markers such as `_SUCCESS`. `_old.csv` is data."""
    places = {
        path: parts
        for path, parts in places.items()
        if not (any(map(is_tool_folder, parts[:-1])) or is_note(parts[-1]) or _is_metadata(path))
    }
    extensions = {file_extension(path) for path, parts in places.items() if not parts[-1].startswith("_")}
    extensions.discard("")
    return {
        path: parts
        for path, parts in places.items()
        if not parts[-1].startswith("_") or is_table(path) or file_extension(path) in extensions
    }


def _is_metadata(path: str) -> bool:
    """Return whether a file describes a data set, as Hugging Face's dataset_info.json does."""
    folder, name = os.path.split(path)
    if name == "state.json":  # Hugging Face's, only beside its other file
        return os.path.exists(os.path.join(folder, "dataset_info.json"))
    return name in _METADATA


def _refuse_mixed_splits(folder: Source, places: Iterable[tuple[str, ...]]) -> None:
    """Stop before held-out records are read with the training records. `label=test` names no split."""
    names = (
        "/".join(part for part in parts if "=" not in part or part.partition("=")[0].lower() in _SPLIT_KEYS)
        for parts in places
    )
    if splits := find_mixed_splits(names):
        raise ValueError(
            f"{folder.name}: {splits[0]!r} and {splits[1]!r} are different splits of a data set. "
            "Pass the files or folders that you want, by name or with a glob."
        )


def _parse_partition_folders(folders: tuple[str, ...]) -> tuple[tuple[str, str | None], ...]:
    """Return the key and value of each folder that is named `key=value`."""
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return tuple((unquote(key), None if value == _NULL else unquote(value)) for key, value in pairs)

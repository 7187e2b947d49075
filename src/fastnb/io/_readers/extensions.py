"""Tells the format that a file's name states."""

import os

_TABLES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
}
_FORMATS = _TABLES | {".eml": "mail", ".emlx": "mail", ".mbox": "mail"}
_COMPRESSED = (".gz", ".zst", ".zstd")


def format_from_extension(path: str) -> str | None:
    """Return the format that a path's extension states, or None if it states none."""
    return _FORMATS.get(file_extension(path))


def is_table(path: str) -> bool:
    """Return whether a path has the extension of a format with columns, such as CSV or Parquet."""
    return file_extension(path) in _TABLES


def file_extension(path: str) -> str:
    """Return the extension in lower case, looking past that of a compression."""
    stem, extension = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if extension in _COMPRESSED else extension

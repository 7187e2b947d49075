"""Recognises notes, models, other programs' files and splits in a data set's folder."""

import re
from collections.abc import Iterable

from fastnb.io._readers.extensions import is_table

_NOTE = re.compile(r"(README|LICEN[CS]E)([-_.].*)?|(?i:readme|licen[cs]e)(\..*)?")
_TOOL_FOLDER = re.compile(
    r"\.(fastnb.*|.*\.lock|git|github|hg|svn|bzr|dvc|idea|vscode|venv|tox|ipynb_checkpoints|huggingface|\w*cache"
    r"|hoodie|(hive-|spark-)?staging.*|notmuch|obsidian|dropbox.*|stfolder|stversions|snapshots?|zfs"
    r"|Trash.*|Spotlight-V100|fseventsd|TemporaryItems|AppleDouble)"
    r"|_(fastnb|delta_log|change_data|temporary|spark_metadata|symlink_format_manifest|logs)"
)
MODEL_SIGNATURE = rb"(?s)PK\x03\x04.{22}\n\0..model\.json"
_SPLIT_SUFFIX = re.compile(r"(?<=.)(data)?(sets?|data|split)$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TRAINING_SPLITS = {"train", "training"}
_HELD_OUT_SPLITS = {"test", "testing", "dev", "val", "valid", "validation", "eval", "holdout", "unsup"}


def is_note(name: str) -> bool:
    """Return whether a file is a README or a licence. A table is data, whatever its name."""
    return _NOTE.fullmatch(name) is not None and not is_table(name)


def is_model_file(path: str) -> bool:
    """Return whether a file starts as a fastnb model does, whatever its name."""
    with open(path, "rb") as file:
        return re.match(MODEL_SIGNATURE, file.read(64)) is not None


def is_tool_folder(name: str) -> bool:
    """Return whether a well-known program, such as Git or Spark, keeps its own files under this name."""
    return _TOOL_FOLDER.fullmatch(name) is not None


def find_mixed_splits(names: Iterable[str]) -> tuple[str, str] | None:
    """Return the names of a training split and of a held-out split, if there are both."""
    training = held_out = None
    for name in names:
        words = {_split_name(word) for word in _WORD.findall(name)}
        if words & _TRAINING_SPLITS:
            training = training or name
        elif words & _HELD_OUT_SPLITS:
            held_out = held_out or name
    return (training, held_out) if training and held_out else None


def find_split_folders(names: list[str]) -> tuple[str, ...]:
    """Return the would-be class folders that are splits. `test` beside `billing` is a class."""
    if "unsup" in names:
        return ("unsup",)
    splits = _TRAINING_SPLITS | _HELD_OUT_SPLITS
    if len(names) > 1 and splits.issuperset(map(_split_name, names)):
        return tuple(names)
    ending_in_splits = (name for name in names if _split_name(re.split(r"[-_. =]", name)[-1]) in splits)
    return find_mixed_splits(ending_in_splits) or ()


def _split_name(word: str) -> str:
    """Return a word in lower case and without an ending such as "set", so that "TestSet" gives "test"."""
    return _SPLIT_SUFFIX.sub("", word.lower())

"""Records what a task wrote in a folder of results. A receipt holds names and numbers, and no record's text.

Readers such as polars and datatrove open every file under a folder, hidden or not, and pass over only the
empty ones. So a receipt is stored in the names of a few empty files.
"""

import base64
import hashlib
import json
import posixpath
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from fastnb.io._outputs.folders import Folder

HIDDEN_FOLDER = ".fastnb"
RECEIPT_PIECE = re.compile(r"(?P<digest>[0-9a-f]{12})\.(?P<number>\d+)\.(?P<text>[\w-]+)\.receipt")
PIECE_LENGTH = 100  # leaves room for the folder within a Windows path of 260 characters


class ShardEntry(NamedTuple):
    """The identity of one input shard within a job, and the name of its result."""

    key: str  # stands for the model, the input's contents and the options
    input_name: str
    name: str  # of its file in the output folder, or in each subfolder
    input_ids: tuple[str, ...] = ()  # two entries that share one read the same input, changed or not
    command: str = ""  # the command that writes the file, such as "predict"


class WrittenFile(NamedTuple):
    """The subfolder, size and checksum of one file that a task wrote."""

    subfolder: str
    size: int
    checksum: int


class FileLocation(NamedTuple):
    """A written file with its two possible names: staged in the hidden subfolder, or published."""

    staged: str
    published: str
    file: WrittenFile


class Receipt(NamedTuple):
    """The record of a finished shard: the files that it wrote, and its counts of records."""

    entry: ShardEntry
    files: list[WrittenFile]
    counts: dict[str, int]
    n_skipped: int

    def locations(self, name: str | None = None) -> list[FileLocation]:
        """Return the staged and published names of each file, under `name` or else the entry's name."""
        return [
            FileLocation(
                staged_path(self.entry.key, number),
                posixpath.join(file.subfolder, name or self.entry.name),
                file,
            )
            for number, file in enumerate(self.files)
        ]

    def write(self, folder: Folder) -> None:
        """Store the receipt in the folder's hidden subfolder, encoded in the names of empty files."""
        packed = zlib.compress(json.dumps(self, default=int, separators=(",", ":")).encode())
        digest, text = hashlib.sha256(packed).hexdigest()[:12], base64.urlsafe_b64encode(packed).decode()
        for number, start in enumerate(range(0, len(text), PIECE_LENGTH)):
            folder.touch(
                hidden_path(f"{digest}.{number}.{text[start : start + PIECE_LENGTH].rstrip('=')}.receipt")
            )


def hidden_path(name: str) -> str:
    """Return the path of `name` in the hidden subfolder, relative to the output folder."""
    return posixpath.join(HIDDEN_FOLDER, name)


def staged_path(key: str, number: int) -> str:
    """Return the hidden path at which a shard's numbered file waits until it is published."""
    return hidden_path(f"{key}.{number}")


def read_receipts(names: Iterable[str]) -> list[tuple[Receipt, list[str]]]:
    """Decode the complete receipts among these file names, each with the names that store it."""
    pieces = defaultdict(list)
    for match in filter(None, map(RECEIPT_PIECE.fullmatch, names)):
        pieces[match["digest"]].append((int(match["number"]), match["text"], match.string))
    receipts = []
    for _, own in sorted(pieces.items()):
        text = "".join(text for _, text, _ in sorted(own))
        with suppress(zlib.error, ValueError, TypeError):  # a piece is missing, or another version wrote it
            entry, files, *totals = json.loads(zlib.decompress(base64.urlsafe_b64decode(text + "==")))
            receipt = Receipt(ShardEntry(*entry), [WrittenFile(*file) for file in files], *totals)
            receipts.append((receipt, [name for _, _, name in own]))
    return receipts

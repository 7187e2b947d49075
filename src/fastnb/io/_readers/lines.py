"""Reads plain lines and fastText lines, without pyarrow unless lists of labels or raw records are wanted.

A line ends in LF or CRLF, or in CR if the first 4 MiB have no LF. A fastText label may stand anywhere in its
line. ASCII white space ends it, and a comma or semicolon at its end is dropped. One inside it stops the job,
since the text may start there, unless the format was named. Blank fastText lines are left out, but a blank
plain line is a document.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from fastnb.io._readers.text_stream import TextStream
from fastnb.io._request import (
    NOT_UTF8,
    SEVERAL_LABELS,
    Cells,
    Column,
    Framing,
    Problem,
    Records,
    Request,
)

LABEL_PREFIX = "__label__"
PARQUET_MAGIC = b"PAR1\x15"
_LABEL = re.compile(rf"{LABEL_PREFIX}(?<!\S{LABEL_PREFIX})(\S*)\s?", re.ASCII)
_BREAK = re.compile(r"[,;](?!_)|\s")  # unlike `_LABEL`, this finds every kind of space
_QUOTED_LINE = re.compile(r'"((?:[^"]++|"")*+)"')


def read_lines(stream: TextStream, request: Request) -> Iterator[Records]:
    """Yield the records of a stream that has one unlabelled document on each line."""
    if request.label is not None:
        raise ValueError("plain lines have no labels. Use a table, JSON Lines or fastText's format.")
    places = request.places(["text"])
    for first_number, lines, bounds in stream.lines(request.raw):
        numbers, texts, problems = decode_lines(first_number, lines)
        records = Records(numbers, dict.fromkeys(places, texts), problems, Framing("lines", stream.head))
        yield _add_raw_lines(records, stream.data, bounds, first_number) if request.raw else records


def read_fasttext(stream: TextStream, request: Request) -> Iterator[Records]:
    """Yield the records of a stream in fastText's format, where labels start with __label__."""
    places = request.places(["text", "label"])
    is_checked = request.label is not None and request.format != "fasttext" and not request.exact_labels
    for first_number, lines, bounds in stream.lines(request.raw):
        line_numbers, texts, problems = decode_lines(first_number, lines)
        numbers, rows, label_lists = [], [], []
        for number, line in zip(line_numbers, texts, strict=True):
            parts = _LABEL.split(_unwrap_line(line))
            labels = parts[1::2]
            if not (labels or parts[0].strip()):
                continue
            for index, label in enumerate(labels):
                if _BREAK.search(label):
                    labels[index] = _trim_label(label, number, is_checked)
            if request.label is None or len(labels) == 1 or request.multi_label:
                numbers.append(number)
                rows.append(("".join(parts[::2]), " ".join(labels)))
                label_lists.append(labels)
            else:
                cause = f"it has {len(labels)} words that start with {LABEL_PREFIX}, not 1"
                problems.append((number, f"{cause}. {SEVERAL_LABELS}" if labels else cause))
        records = Records(numbers, columns_of(rows, places), problems, Framing("fasttext", stream.head))
        if request.multi_label and request.label is not None and places[request.label] == 1:
            from fastnb.io._arrow import string_lists

            records = records._replace(label_lists=string_lists(label_lists))
        yield _add_raw_lines(records, stream.data, bounds, first_number) if request.raw else records


def _trim_label(label: str, number: int, is_checked: bool) -> str:
    """Drop a comma or semicolon after a label. If `is_checked`, stop at one that may run into its text."""
    label = label.strip().rstrip(",;") or label
    if is_checked and len(label) > 1 and (found := _BREAK.search(label)):
        raise ValueError(
            f"the label {label[:40]!r} of record {number} has {found[0]!r} inside. If the text starts there, "
            "put a plain space before it. If it is all one label, pass `format='fasttext'`."
        )
    return label


def _add_raw_lines(records: Records, data: bytes, bounds: np.ndarray, first_number: int) -> Records:
    """Return the records with the bytes of their lines, and those of the bad lines."""
    from fastnb.io._arrow import pieces

    rows = np.asarray(records.numbers, np.int64) - first_number
    bad_raw = {n: data[bounds[n - first_number] : bounds[n - first_number + 1]] for n, _ in records.problems}
    return records._replace(raw=pieces(data, bounds, rows), bad_raw=bad_raw)


def _unwrap_line(line: str) -> str:
    """Remove the byte order mark of a joined file, and the quotes that a CSV writer put around a line."""
    line = line.removeprefix("\ufeff")
    quoted = line.startswith('"') and _QUOTED_LINE.fullmatch(line)
    return quoted[1].replace('""', '"') if quoted else line


def columns_of(rows: Sequence[Sequence[str]], places: dict[Column, int]) -> dict[Column, Cells]:
    """Return the wanted columns of the rows, given each column's index."""
    return {column: [row[place] for row in rows] for column, place in places.items()}


def decode_lines(first_number: int, lines: list[bytes]) -> tuple[Sequence[int], list[str], list[Problem]]:
    """Decode lines as UTF-8, and return the good ones' numbers and texts and the others' problems."""
    numbers, texts, problems = [], [], []
    for number, line in enumerate(lines, first_number):
        try:
            texts.append(line.decode())
            numbers.append(number)
        except UnicodeDecodeError:
            problems.append((number, NOT_UTF8))
    return numbers, texts, problems

"""Copies the records of text formats, and splices new fields into them."""

import codecs
import csv
import json
import os
import re
from collections.abc import Callable
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnb._native.text.csv_rows import scan_rows
from fastnb.io._arrow import distinct, pieces, strings, take
from fastnb.io._request import ONE_OUTPUT, Framing, refuse_taken
from fastnb.io._writers.cells import NEEDS_QUOTES, list_cell, no_formula

_JSON_SPACE = b" \t\r\n\v\f"
_USUAL_PADDING = 3  # bytes at a record's end, such as CR CR LF


class LineWriter:
    """Lines as they are. A subclass says where new fields go and how they are spelt."""

    def __init__(self, file: IO[bytes], framing: Framing, added: dict[str, Any], encoding: str) -> None:
        self._file, self._framing, self._encoding = file, framing, encoding
        if encoding in ("utf-16", "utf-32"):
            self._encoding += "-le" if framing.head.startswith(codecs.BOM_LE) else "-be"
        self._encoder = codecs.getincrementalencoder(self._encoding)()
        mark = "\ufeff".encode(self._encoding, "ignore")
        has_mark = mark and framing.head.startswith(mark)
        # What must come before the next record. So a job refused at its first record prints nothing.
        self._owed = (codecs.BOM_UTF8 if has_mark else b"") + self._opening(added)
        self._line_end = b""

    def admit(self, framing: Framing, raw: Any) -> None:
        line_end = _line_end(framing.preamble) or _line_end(raw[0].as_py())
        if line_end and self._line_end and line_end[-1] != self._line_end[-1]:
            raise ValueError(f"of it and an earlier file, only one ends its lines in CR alone. {ONE_OUTPUT}")
        self._framing, self._line_end = framing, line_end or self._line_end

    def write(self, raw: Any, rows: np.ndarray, added: dict[str, Any]) -> int:
        records = raw if len(rows) == len(raw) else take(raw, rows)
        self._put_records(self._annotated(records, added) if added else records)
        return len(span(records))

    def finish(self) -> None:
        if self._owed.strip(b"\r\n"):  # a last line with no line end stays so
            self._put(b"")

    def close(self) -> None:
        pass

    def _opening(self, added: dict[str, Any]) -> bytes:
        if added:
            raise ValueError(
                "lines of text have no fields, so `annotate` cannot add any. Use JSON Lines or CSV."
            )
        return b""

    def _annotated(self, records: Any, added: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _put_records(self, records: Any) -> None:
        text = span(records)
        self._put(text)
        line_end = self._line_end or b"\n"
        if text[-1] != line_end[-1]:  # a file's last line, which another file's first may follow
            self._owed = line_end

    def _put(self, text: bytes | memoryview) -> None:
        for part in filter(None, (self._owed, text)):
            try:
                encoded = part if self._encoding == "utf-8" else self._encoder.encode(str(part, "utf-8"))
            except UnicodeEncodeError as error:
                character = error.object[error.start]
                raise ValueError(f"{character!r} cannot be added to a file in {self._encoding}.") from None
            self._file.write(encoded)
        self._owed = b""


class MboxWriter(LineWriter):
    def __init__(self, file: IO[bytes], framing: Framing, added: dict[str, Any], encoding: str) -> None:
        if added:
            raise ValueError("`annotate` cannot add fields to mail. Leave it out, or use 'fastnb predict'.")
        super().__init__(file, framing, added, "utf-8")  # messages were never decoded

    def admit(self, framing: Framing, raw: Any) -> None:
        pass


class JsonLinesWriter(LineWriter):
    def _opening(self, added: dict[str, Any]) -> bytes:
        return b""

    def _annotated(self, records: Any, added: dict[str, Any]) -> Any:
        _refuse_keys(records, list(added))
        brace = _without_trailing(records, _bounds(records)[1:], _JSON_SPACE) - 1
        cuts = _without_trailing(records, brace, _JSON_SPACE)
        has_fields = np.frombuffer(span(records), np.uint8)[cuts - 1] != ord("{")
        comma, fields = take(strings(["", ", "]), has_fields), []
        for name, values in added.items():
            fields += [comma, f"{self._spelt(name)}: ".encode(), _cells(values, self._spelt, "null")]
            comma = b", "
        return _spliced(records, cuts, fields)

    def _spelt(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=not self._encoding.startswith("utf"))


class JsonArrayWriter(JsonLinesWriter):
    _has_records = False

    def admit(self, framing: Framing, raw: Any) -> None:
        pass

    def finish(self) -> None:
        self._put(b"\n]\n" if self._has_records else b"]\n")

    def _opening(self, added: dict[str, Any]) -> bytes:
        return b"["

    def _put_records(self, records: Any) -> None:
        self._put(span(_joined([b",\n", records]))[0 if self._has_records else 1 :])
        self._has_records = True


class CsvWriter(LineWriter):
    def admit(self, framing: Framing, raw: Any) -> None:
        first, other = self._framing.layout, framing.layout
        if first.header != other.header:
            headers = [repr(layout.header[:80].decode(errors="replace")) for layout in (other, first)]
            raise ValueError(
                f"its header is {headers[0]}, but an earlier file's is {headers[1]}. {ONE_OUTPUT}"
            )
        if (first.delimiter, first.width) != (other.delimiter, other.width):
            raise ValueError(
                f"its delimiter or number of columns differs from an earlier file's. {ONE_OUTPUT}"
            )
        super().admit(framing, raw)

    def _opening(self, added: dict[str, Any]) -> bytes:
        preamble, layout = self._framing.preamble, self._framing.layout
        if not (added and preamble):
            return preamble
        header = layout.header.decode(errors="replace").replace("\r", " ").replace("\n", " ")
        refuse_taken(added, next(csv.reader([header], delimiter=layout.delimiter)))
        names = "".join(layout.delimiter + self._spelt(name) for name in added)
        end = len(preamble.rstrip(b"\r\n"))
        return preamble[:end] + names.encode() + preamble[end:]

    def _annotated(self, records: Any, added: dict[str, Any]) -> Any:
        """The new cells follow the table's last column, even in a row that is shorter or longer."""
        layout, text, bounds = self._framing.layout, bytes(span(records)), _bounds(records)
        delimiter, ends_in_cr = layout.delimiter.encode(), self._line_end == b"\r"
        rows = scan_rows(text, delimiter[0], layout.quoting, ends_in_cr, True, 0, len(records))
        n_spare = rows["cells"] - layout.width
        cuts = _without_trailing(records, bounds[1:], b"\r\n")
        for row in np.flatnonzero(n_spare > 0).tolist():  # these cells are blank
            cuts[row] = bounds[row] + len(text[bounds[row] : cuts[row]].rsplit(delimiter, n_spare[row])[0])
        padding = np.append(0, np.maximum(-n_spare, 0).cumsum())
        cells = [pieces(delimiter * int(padding[-1]), padding)]
        for values in added.values():
            cells += [delimiter, _cells(values, self._spelt, "")]
        return _spliced(records, cuts, cells)

    def _spelt(self, value: Any) -> str:
        layout = self._framing.layout
        text = no_formula(list_cell(list(map(str, value))) if isinstance(value, list) else value)
        if layout.quoting == "none":
            if set(text) & {layout.delimiter, "\r", "\n"}:
                raise ValueError(f"{text!r} cannot be a cell of a table that has no quoting.")
        elif layout.delimiter in text or NEEDS_QUOTES.search(text):
            if layout.quoting == "backslash":
                return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
            return '"' + text.replace('"', '""') + '"'
        return text


def span(records: Any) -> memoryview:
    """The records end to end."""
    offsets = _offsets(records)
    return memoryview(records.buffers()[2]).cast("B")[offsets[0] : offsets[-1]]


def _offsets(records: Any) -> np.ndarray:
    kind = np.dtype(np.int64 if pa.types.is_large_binary(records.type) else np.int32)
    return np.frombuffer(records.buffers()[1], kind, len(records) + 1, kind.itemsize * records.offset)


def _bounds(records: Any) -> np.ndarray:
    """Where each record starts in their `span`, and where the last ends."""
    offsets = _offsets(records)
    return offsets - offsets[0]


def _line_end(line: bytes) -> bytes:
    return next((end for end in (b"\r\n", b"\n", b"\r") if line.endswith(end)), b"")


def _without_trailing(records: Any, ends: np.ndarray, padding: bytes) -> np.ndarray:
    """`ends`, each moved back over `padding`. Every record has something else before it."""
    text, starts = np.frombuffer(span(records), np.uint8), _bounds(records)
    is_padding = np.isin(np.arange(256), list(padding))
    for _ in range(_USUAL_PADDING):
        ends = ends - is_padding[text[ends - 1]]
    for row in np.flatnonzero(is_padding[text[ends - 1]]).tolist():
        ends[row] = starts[row] + len(text[starts[row] : ends[row]].tobytes().rstrip(padding))
    return ends


def _spliced(records: Any, cuts: np.ndarray, parts: list[Any]) -> Any:
    """Each record with its row of `parts` put in at its cut."""
    halves = pieces(span(records), np.insert(_bounds(records), np.arange(1, len(cuts) + 1), cuts))
    heads = np.arange(0, len(halves), 2)
    return _joined([take(halves, heads), *parts, take(halves, heads + 1)])


def _joined(parts: list[Any]) -> Any:
    """Joins columns row by row. A part that is bytes is the same in every row."""
    columns = [
        pieces(part, np.array([0, len(part)]))[0] if isinstance(part, bytes) else part.cast(pa.large_binary())
        for part in [*parts, b""]
    ]
    return pc.binary_join_element_wise(*columns)


def _cells(values: Any, spelt: Callable[[Any], str], missing: str) -> Any:
    if pa.types.is_list(values.type):
        return strings(list(map(spelt, values.to_pylist())))
    if pa.types.is_floating(values.type):
        # A whole number keeps its point, so that readers give the column one type.
        cells = pc.replace_substring_regex(values.cast(pa.string()), r"^-?\d+$", r"\0.0")
        absent = strings([missing])[0]
        return pc.coalesce(pc.if_else(pc.is_finite(values), cells, absent), absent)
    found, codes = distinct(values)
    cells = [missing if v is None else spelt(v) if isinstance(v, str) else json.dumps(v) for v in found]
    return take(strings(cells), codes)


def _refuse_keys(records: Any, names: list[str]) -> None:
    """Parses only the records that hold the start which the names share, as far as no writer escapes it."""
    start = b'"' + re.split(r"\W", os.path.commonprefix(names), flags=re.ASCII)[0].encode()  # noqa: RUF071
    text, bounds = bytes(span(records)), _bounds(records)
    place = text.find(start)
    while place >= 0:
        row = np.searchsorted(bounds, place, "right") - 1
        refuse_taken(
            names, json.loads(text[bounds[row] : bounds[row + 1]].strip().decode("utf-8-sig", "replace"))
        )
        place = text.find(start, bounds[row + 1])

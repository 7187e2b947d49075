"""Copies the records of text formats, and splices new fields into them."""

import codecs
import csv
import json
import os
import re
from collections.abc import Callable
from typing import IO

import numpy as np
import pyarrow as pa

from fastnb._native.text.blocks import join_spans
from fastnb._native.text.csv_rows import scan_rows
from fastnb.io._arrow import factorize, pieces, strings, take
from fastnb.io._request import ONE_OUTPUT, Framing, refuse_existing_fields
from fastnb.io._writers.cells import NEEDS_QUOTES, escape_formula, format_list_cell

_JSON_SPACE = b" \t\r\n\v\f"
_USUAL_PADDING = 3  # bytes at a record's end, such as CR CR LF


class LineWriter:
    """Copies lines of text unchanged. A subclass says where new fields go and how they are formatted."""

    def __init__(self, file: IO[bytes], framing: Framing, added: dict[str, pa.Array], encoding: str) -> None:
        self._file, self._framing, self._encoding = file, framing, encoding
        if encoding in ("utf-16", "utf-32"):
            self._encoding += "-le" if framing.head.startswith(codecs.BOM_LE) else "-be"
        self._encoder = codecs.getincrementalencoder(self._encoding)()
        mark = "\ufeff".encode(self._encoding, "ignore")
        has_mark = mark and framing.head.startswith(mark)
        # These bytes wait for the next record, so that a job refused at its first one prints nothing.
        self._pending = (codecs.BOM_UTF8 if has_mark else b"") + self._file_header(added)
        self._line_end = b""

    def check_input_file(self, framing: Framing, raw: pa.Array) -> None:
        """Refuse an input file whose line endings cannot follow those written so far."""
        line_end = _line_end(framing.preamble) or _line_end(raw[0].as_py())
        if line_end and self._line_end and line_end[-1] != self._line_end[-1]:
            raise ValueError(f"of it and an earlier file, only one ends its lines in CR alone. {ONE_OUTPUT}")
        self._framing, self._line_end = framing, line_end or self._line_end

    def write(self, raw: pa.Array, rows: np.ndarray, added: dict[str, pa.Array]) -> int:
        """Copy the chosen `rows` of `raw` with the `added` fields, and return their size in bytes."""
        records = raw if len(rows) == len(raw) else _take_records(raw, rows)
        self._write_records(self._add_fields(records, added) if added else records)
        return len(record_bytes(records))

    def finish(self) -> None:
        """Write the header, if no record has brought it out."""
        if self._pending.strip(b"\r\n"):  # a last line with no line end stays so
            self._write_bytes(b"")

    def close(self) -> None:
        pass

    def _file_header(self, added: dict[str, pa.Array]) -> bytes:
        """Return no header, and refuse added fields, which these records cannot hold."""
        if added:
            raise ValueError(
                "lines of text have no fields, so `annotate` cannot add any. Use JSON Lines or CSV."
            )
        return b""

    def _add_fields(self, records: pa.Array, added: dict[str, pa.Array]) -> pa.Array:
        """Return the records with the `added` fields inserted into each."""
        raise NotImplementedError

    def _write_records(self, records: pa.Array) -> None:
        """Write the records, and note a missing last line ending to write before any further record."""
        text = record_bytes(records)
        self._write_bytes(text)
        line_end = self._line_end or b"\n"
        if text[-1] != line_end[-1]:  # a file's last line, which another file's first may follow
            self._pending = line_end

    def _write_bytes(self, text: bytes | memoryview) -> None:
        """Write any pending bytes and then the UTF-8 `text`, in the output's encoding."""
        for part in filter(None, (self._pending, text)):
            try:
                encoded = part if self._encoding == "utf-8" else self._encoder.encode(str(part, "utf-8"))
            except UnicodeEncodeError as error:
                character = error.object[error.start]
                raise ValueError(f"{character!r} cannot be added to a file in {self._encoding}.") from None
            self._file.write(encoded)
        self._pending = b""


class MboxWriter(LineWriter):
    def __init__(self, file: IO[bytes], framing: Framing, added: dict[str, pa.Array], encoding: str) -> None:
        if added:
            raise ValueError("`annotate` cannot add fields to mail. Leave it out, or use 'fastnb predict'.")
        super().__init__(file, framing, added, "utf-8")  # messages were never decoded

    def check_input_file(self, framing: Framing, raw: pa.Array) -> None:
        """Accept any input file, since every mailbox can follow another."""
        pass


class JsonLinesWriter(LineWriter):
    def _file_header(self, added: dict[str, pa.Array]) -> bytes:
        return b""

    def _add_fields(self, records: pa.Array, added: dict[str, pa.Array]) -> pa.Array:
        _refuse_existing_keys(records, list(added))
        brace = _skip_back_over(records, _record_bounds(records)[1:], _JSON_SPACE) - 1
        cuts = _skip_back_over(records, brace, _JSON_SPACE)
        has_fields = np.frombuffer(record_bytes(records), np.uint8)[cuts - 1] != ord("{")
        comma, fields = take(strings(["", ", "]), has_fields), []
        for name, values in added.items():
            fields += [
                comma,
                f"{self._format_value(name)}: ".encode(),
                _format_cells(values, self._format_value, "null"),
            ]
            comma = b", "
        return _insert_at_cuts(records, cuts, fields)

    def _format_value(self, value: object) -> str:
        """Return a value as JSON, in ASCII unless the output's encoding is Unicode."""
        return json.dumps(value, ensure_ascii=not self._encoding.startswith("utf"))


class JsonArrayWriter(JsonLinesWriter):
    _has_records = False

    def check_input_file(self, framing: Framing, raw: pa.Array) -> None:
        """Accept any input file, since line endings do not matter in a JSON array."""
        pass

    def finish(self) -> None:
        self._write_bytes(b"\n]\n" if self._has_records else b"]\n")

    def _file_header(self, added: dict[str, pa.Array]) -> bytes:
        return b"["

    def _write_records(self, records: pa.Array) -> None:
        self._write_bytes(record_bytes(_join_columns([b",\n", records]))[0 if self._has_records else 1 :])
        self._has_records = True


class CsvRecordWriter(LineWriter):
    def check_input_file(self, framing: Framing, raw: pa.Array) -> None:
        """Refuse an input file whose header, delimiter or width differs from that of the first."""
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
        super().check_input_file(framing, raw)

    def _file_header(self, added: dict[str, pa.Array]) -> bytes:
        """Return the input's header, with the names of the `added` columns appended."""
        preamble, layout = self._framing.preamble, self._framing.layout
        if not (added and preamble):
            return preamble
        header = layout.header.decode(errors="replace").replace("\r", " ").replace("\n", " ")
        refuse_existing_fields(added, next(csv.reader([header], delimiter=layout.delimiter)))
        names = "".join(layout.delimiter + self._format_value(name) for name in added)
        end = len(preamble.rstrip(b"\r\n"))
        return preamble[:end] + names.encode() + preamble[end:]

    def _add_fields(self, records: pa.Array, added: dict[str, pa.Array]) -> pa.Array:
        """Return the rows with the `added` cells after the last column, even in a short or long row."""
        layout, text, bounds = self._framing.layout, bytes(record_bytes(records)), _record_bounds(records)
        delimiter, ends_in_cr = layout.delimiter.encode(), self._line_end == b"\r"
        rows = scan_rows(text, delimiter[0], layout.quoting, ends_in_cr, True, 0, len(records))
        n_spare = rows["cells"] - layout.width
        cuts = _skip_back_over(records, bounds[1:], b"\r\n")
        for row in np.flatnonzero(n_spare > 0).tolist():  # these cells are blank
            cuts[row] = bounds[row] + len(text[bounds[row] : cuts[row]].rsplit(delimiter, n_spare[row])[0])
        padding = np.append(0, np.maximum(-n_spare, 0).cumsum())
        cells = [pieces(delimiter * int(padding[-1]), padding)]
        for values in added.values():
            cells += [delimiter, _format_cells(values, self._format_value, "")]
        return _insert_at_cuts(records, cuts, cells)

    def _format_value(self, value: str | list[object]) -> str:
        """Return a string or list as a formula-escaped cell, quoted as the input file quotes."""
        layout = self._framing.layout
        text = escape_formula(format_list_cell(list(map(str, value))) if isinstance(value, list) else value)
        if layout.quoting == "none":
            if set(text) & {layout.delimiter, "\r", "\n"}:
                raise ValueError(f"{text!r} cannot be a cell of a table that has no quoting.")
        elif layout.delimiter in text or NEEDS_QUOTES.search(text):
            if layout.quoting == "backslash":
                return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
            return '"' + text.replace('"', '""') + '"'
        return text


def record_bytes(records: pa.Array) -> memoryview:
    """Return the bytes of an Arrow binary array's records, end to end, without a copy."""
    offsets = _buffer_offsets(records)
    return memoryview(records.buffers()[2]).cast("B")[offsets[0] : offsets[-1]]


def _take_records(records: pa.Array, rows: np.ndarray) -> pa.Array:
    """Return these rows of an Arrow binary array, with one copy of their bytes."""
    bounds = _record_bounds(records).astype(np.int64, copy=False)
    starts, ends = bounds[rows], bounds[rows + 1]
    joined = join_spans(np.frombuffer(record_bytes(records), np.uint8), starts, ends)
    return pieces(joined, np.append(0, (ends - starts).cumsum()))


def _buffer_offsets(records: pa.Array) -> np.ndarray:
    """Return the offsets of an Arrow binary array's records within its data buffer."""
    kind = np.dtype(np.int64 if pa.types.is_large_binary(records.type) else np.int32)
    return np.frombuffer(records.buffers()[1], kind, len(records) + 1, kind.itemsize * records.offset)


def _record_bounds(records: pa.Array) -> np.ndarray:
    """Return where each record starts in `record_bytes`, and where the last one ends."""
    offsets = _buffer_offsets(records)
    return offsets - offsets[0]


def _line_end(line: bytes) -> bytes:
    """Return the line ending that `line` ends with, or empty bytes if it has none."""
    return next((end for end in (b"\r\n", b"\n", b"\r") if line.endswith(end)), b"")


def _skip_back_over(records: pa.Array, ends: np.ndarray, padding: bytes) -> np.ndarray:
    """Return the offsets `ends`, each moved back over any `padding` bytes that come before it.

    Every record must have some other byte before its padding.
    """
    text, starts = np.frombuffer(record_bytes(records), np.uint8), _record_bounds(records)
    is_padding = np.isin(np.arange(256), list(padding))
    for _ in range(_USUAL_PADDING):
        ends = ends - is_padding[text[ends - 1]]
    for row in np.flatnonzero(is_padding[text[ends - 1]]).tolist():
        ends[row] = starts[row] + len(text[starts[row] : ends[row]].tobytes().rstrip(padding))
    return ends


def _insert_at_cuts(records: pa.Array, cuts: np.ndarray, parts: list[pa.Array | bytes]) -> pa.Array:
    """Return each record with its row of `parts` inserted at its offset in `cuts`."""
    halves = pieces(
        record_bytes(records), np.insert(_record_bounds(records), np.arange(1, len(cuts) + 1), cuts)
    )
    heads = np.arange(0, len(halves), 2)
    return _join_columns([take(halves, heads), *parts, take(halves, heads + 1)])


def _join_columns(parts: list[pa.Array | bytes]) -> pa.Array:
    """Concatenate columns row by row, where a part that is bytes is the same in every row."""
    import pyarrow.compute as pc

    columns = [
        pieces(part, np.array([0, len(part)]))[0] if isinstance(part, bytes) else part.cast(pa.large_binary())
        for part in [*parts, b""]
    ]
    return pc.binary_join_element_wise(*columns)


def _format_cells(
    values: pa.Array, format_value: Callable[[str | list[object]], str], missing: str
) -> pa.Array:
    """Return each value of a column as text, with `missing` for nulls and non-finite numbers."""
    import pyarrow.compute as pc

    if pa.types.is_list(values.type):
        return strings(list(map(format_value, values.to_pylist())))
    if pa.types.is_floating(values.type):
        # A whole number keeps its point, so that readers give the column one type.
        cells = pc.replace_substring_regex(values.cast(pa.string()), r"^-?\d+$", r"\0.0")
        absent = strings([missing])[0]
        return pc.coalesce(pc.if_else(pc.is_finite(values), cells, absent), absent)
    found, codes = factorize(values)
    cells = [
        missing if v is None else format_value(v) if isinstance(v, str) else json.dumps(v) for v in found
    ]
    return take(strings(cells), codes)


def _refuse_existing_keys(records: pa.Array, names: list[str]) -> None:
    """Raise ValueError if a JSON record already has a key among `names`.

    Only records that hold the names' common prefix are parsed. That prefix is cut to the characters that no
    JSON writer escapes.
    """
    start = b'"' + re.split(r"\W", os.path.commonprefix(names), flags=re.ASCII)[0].encode()  # noqa: RUF071
    text, bounds = bytes(record_bytes(records)), _record_bounds(records)
    place = text.find(start)
    while place >= 0:
        row = np.searchsorted(bounds, place, "right") - 1
        refuse_existing_fields(
            names, json.loads(text[bounds[row] : bounds[row + 1]].strip().decode("utf-8-sig", "replace"))
        )
        place = text.find(start, bounds[row + 1])

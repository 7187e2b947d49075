"""Tells a text file's format from its first bytes, and refuses what is not text."""

import re

from fastnb.io._readers.csv_layout import SEPARATOR_LINE, has_header, looks_like_table, names_text_column
from fastnb.io._readers.folder_names import MODEL_SIGNATURE
from fastnb.io._readers.lines import LABEL_PREFIX
from fastnb.io._readers.text_stream import HEAD_BYTES, TextStream
from fastnb.io._request import ColumnIndex, Request, position

DELIMITERS = {"csv": ",;\t", "tsv": "\t,;", None: "\t,;"}  # the first wins a tie
_FIRST_OF_LINES = re.compile(rb'"?([^"\r\n]*+)"?[\r\n]+[^\r\n]')
_JSON_OBJECT = re.compile(rb'\s*\{\s*"[^"\n]*"\s*:')
_JSON_ARRAY = re.compile(rb'\s*\[\s*(\{\s*["}]|\]\s*\Z)')
_JSON_STRINGS = re.compile(rb'\s*\[\s*"(?:[^"\\\n]|\\.)*+"\s*(,\s*"|\]\s*\Z)')
_LABEL_WORD = re.compile(rb'(?<!\S)%b[^\s,;]+(?!\S)|^"%b[^\s,;"]+ ' % ((LABEL_PREFIX.encode(),) * 2))
_MAIL_START = re.compile(rb"(From \S+ .*\n)?([\w-]+:.*\n([ \t].*\n)*){2}")
_MAIL_HEADER = re.compile(rb"^(from|subject|received|message-id|return-path):", re.IGNORECASE | re.MULTILINE)
_ARFF = re.compile(rb"(\s*+%.*+)*+\s*@relation\s[\s\S]*@attribute\s", re.IGNORECASE)
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a]")
_SIGNATURES = {
    MODEL_SIGNATURE: "a fastnb model, not data. Check the order of the arguments",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": (
        "a workbook or a zip archive. Save the sheet as CSV, or unpack the archive"
    ),
    rb"BZh[1-9]1AY&SY|\xfd7zXZ\0": "compressed with bzip2 or xz. Unpack it, or pipe it from bzcat or xzcat",
    rb"(?s).{257}ustar(\0|  \0)": "a tar archive. Unpack it",
    rb"%PDF-\d\.\d[\r\n]": "a PDF file. Extract its text first",
    rb"SQLite format 3\0": "an SQLite database. Export the table as CSV",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image, not text",
    rb"\x80[\x02-\x05]": "binary, perhaps a pickle. Save the table as CSV or Parquet",
}


def format_from_content(stream: TextStream, request: Request) -> str | None:
    """Detect a text file's format from its first bytes. None stands for a table with any delimiter."""
    start = stream.data[:HEAD_BYTES]
    if _JSON_OBJECT.match(start):
        return "jsonl"
    if _JSON_ARRAY.match(start):
        return "json"
    if SEPARATOR_LINE.match(start):
        return None
    if not _describes_table(request) and (
        start.lstrip().startswith(LABEL_PREFIX.encode()) or _has_label_word(start)
    ):
        return "fasttext"
    if _is_fasttext_with_unlabelled_start(stream, request):
        return "fasttext"
    asks_for_columns = request.columns != ["text"] or request.delimiter is not None or request.is_table
    if asks_for_columns or (request.header and has_header(stream, request, DELIMITERS[None])):
        return None
    if any(map(position, request.model_text)) and looks_like_table(stream, request, DELIMITERS[None]):
        return None
    if doubt := _describe_other_format(stream, request):
        raise ValueError(f"{doubt}. If each line is a document, pass `format='lines'`.")
    return "lines"


def has_no_record_yet(stream: TextStream, format: str | None, request: Request) -> bool:
    """Return whether all that a pipe has sent is blank, a table's header or the opening of JSON."""
    stated = SEPARATOR_LINE.match(stream.data)
    if stated:
        return b"\n" not in stream.data[stated.end() :].strip()
    start = stream.data.strip()
    if start in (b"", b"[", b"{"):
        return True
    if b"\n" in start or not request.header:
        return False
    line = start[:HEAD_BYTES].decode(errors="replace").replace('"', "")
    cells = re.split(f"[{re.escape(request.delimiter or DELIMITERS[format])}]", line)
    is_header = len(cells) > 1 and names_text_column(ColumnIndex(cells), request)
    return format is not None or (is_header and not _JSON_OBJECT.match(start))


def correct_format(stream: TextStream, format: str, request: Request) -> str:
    """Return "fasttext" for fastText's lines that were saved as .csv or .tsv, and otherwise `format`."""
    if format not in DELIMITERS or _describes_table(request):
        return format
    return "fasttext" if _has_label_word(stream.data[:HEAD_BYTES]) else format


def refuse_binary(stream: TextStream) -> None:
    """Raise if the stream is not text in its encoding, and name what it is if that is known."""
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, stream.head):
            raise ValueError(f"it is {kind}.")
    start = stream.data[:HEAD_BYTES]
    # UTF-16 has a NUL beside each ASCII character.
    has_wide_start = start[:2].count(0) == 1
    if start.startswith((b"\xff\xfe", b"\xfe\xff")) or has_wide_start:
        raise ValueError("it is not UTF-8. Name the file's encoding, such as `encoding='utf-16'`.")
    # A tenth of random bytes are control characters. Text may have a stray few.
    if b"\0" in start[:2] or len(_CONTROL.findall(start)) > max(8, len(start) // 20):
        raise ValueError("it is binary, not text, unless it needs an encoding such as `encoding='utf-16'`.")
    if _ARFF.match(start):
        raise ValueError("it is an ARFF file. Save it as CSV.")


def _describes_table(request: Request) -> bool:
    """Return whether the request implies a table, in which a cell such as __label__a is plain text."""
    has_positions = any(map(position, request.with_model_columns().columns))
    return request.is_table or request.delimiter is not None or (has_positions and not request.header)


def _has_label_word(start: bytes) -> bool:
    """Return whether the first line has a fastText label, such as __label__a."""
    return any(_LABEL_WORD.search(line) for line in start.lstrip().splitlines()[:1])


def _is_fasttext_with_unlabelled_start(stream: TextStream, request: Request) -> bool:
    """Return whether multi-label input is in fastText's format although its first line has no label."""
    if not request.multi_label or request.columns != ["text", "label"] or _describes_table(request):
        return False
    has_label = _LABEL_WORD.search(stream.data[:HEAD_BYTES]) is not None
    return has_label and not has_header(stream, request, DELIMITERS[None])


def _describe_other_format(stream: TextStream, request: Request) -> str | None:
    """Return a message if text that would be read as plain lines looks like another format."""
    start = stream.data[:HEAD_BYTES]
    first = _FIRST_OF_LINES.match(start) if request.header else None
    if first and names_text_column(ColumnIndex([first[1].decode(errors="replace")]), request):
        return "its first line is the name of the text column. If that is a header, pass `format='csv'`"
    if _MAIL_START.match(start) and _MAIL_HEADER.search(start):
        return "it looks like mail. To read it so, pass `format='mail'`"
    if _JSON_STRINGS.match(start):
        return "it looks like a JSON array of strings. Make each record an object with a text key"
    if looks_like_table(stream, request, DELIMITERS[None]):
        return (
            "it looks like a table. Name its column with `text`, and pass `header=False` if it has no header"
        )
    if start.count(b"\r") > 2 * start.count(b"\n") > 0:
        return "it has many CRs, and only LF ends a line here. If they should end lines too, convert them"
    return None

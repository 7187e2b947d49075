import io
import random
import struct
import tarfile

import pyarrow as pa
import pytest

from fastnb._base import column_names
from fastnb.io._readers import csv as csv_reader
from tests.reading import pairs

CLEAN = [("a b", "x"), ("c", "y")]
TABLE = b"text,label\na b,x\nc,y\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="bare", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return pairs(tmp_path / name, **options)

    return read


def test_backslash_quoting(read):
    rng = random.Random(0)
    texts = ['say "a", b'] + ["".join(rng.choices('a\\",\n', k=rng.randint(1, 6))) for _ in range(300)]
    escaped = [text.replace("\\", "\\\\").replace('"', '\\"') for text in texts]
    cells = [f'"{e}"' if set(text) & set('",\n') else text for text, e in zip(texts, escaped, strict=True)]
    content = "text,label\n" + "".join(f"{cell},x\n" for cell in cells)
    assert read(content, quoting="backslash") == [(text, "x") for text in texts]
    with pytest.raises(ValueError, match="`quoting='backslash'`"):
        read(content)


def test_a_lone_cr_is_text_where_lines_end_in_lf(read):
    assert read("a\rb\nc\r\n", label=None) == [("a\rb", None), ("c", None)]
    for end in ("\n", "\r\n", "\r\r\n"):
        table = end.join(["label,text", 'x,a \r"b', '"y",\rc', 'x,"d\r e"', ""])
        assert read(table) == [('a \r"b', "x"), ("\rc", "y"), ("d\r e", "x")]
    assert read('label,text\rx,"a\nb"\ry,c\r') == [("a\nb", "x"), ("c", "y")]
    assert read("a\rb\r", label=None) == [("a", None), ("b", None)]
    assert read('{"text":"a b",\r"label":"x"}\n{"text":"c","label":"y"}\n') == CLEAN


@pytest.mark.parametrize(
    "content, doubt",
    [("id,body\n1,hi\n", "a table"), ("From: a@example.com\nSubject: hi\n", "mail"), ('["a",\n"b"]', "JSON")],
)
def test_a_doubtful_guess_of_plain_lines_stops(read, content, doubt):
    with pytest.raises(ValueError, match=f"looks like .*{doubt}.*`format='lines'`"):
        read(content, label=None)
    assert len(read(content, label=None, format="lines")) == 2


def test_binary_files_are_refused_in_any_encoding(read):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("a.txt"))
    kinds = {
        "tar archive": archive.getvalue(),
        "binary": random.Random(0).randbytes(5000),
        "PDF": b"%PDF-1.7\n",
        "ARFF": b"% notes\n@RELATION r\n@attribute text string\n@data\n",
    }
    for kind, content in kinds.items():
        for encoding in ("utf-8", "latin-1"):
            with pytest.raises(ValueError, match=f"it is (an? )?{kind}"):
                read(content, label=None, encoding=encoding)


def test_row_names_from_r(read):
    assert read('"text"\t"label"\n"p"\t"a b"\t"x"\n"q"\t"c"\t"y"\n') == CLEAN
    assert read("text\tlabel\n1\ta b\tx\n2\tc\ty\n") == CLEAN
    assert read("id,text\n" + "".join(f"{n},7,a\n" for n in range(30)), label=None) == [("a", None)] * 30
    with pytest.raises(ValueError, match="3 cells"):
        read("text,label\nwell,a,x\nso,c,y\n")


@pytest.mark.parametrize(
    "content", ["id,text\n1,too,many\n", "year,text\n1999,too,many\n", "doc_id,text\n1,too,many\n2,so,many\n"]
)
def test_a_stray_delimiter_is_not_taken_for_a_row_name(read, content):
    with pytest.raises(ValueError, match=r"3 cells, not 2|one cell more"):
        read(content, "t.csv", label=None)


def test_fasttext_lines(read):
    assert read("a\t__label__x\n") == [("a\t", "x")]
    content = "__label__x\xa01 a\n\n__label__x\xa02 b\n"
    with pytest.raises(ValueError, match="`format='fasttext'`"):
        read(content)
    assert read(content, format="fasttext") == [("a", "x\xa01"), ("b", "x\xa02")]
    assert read(content, label=None) == [("a", None), ("b", None)]
    assert read("\ufeff__label__x a b\n\ufeff__label__y c\n") == CLEAN


@pytest.mark.parametrize("name", ["bare", "t.csv"])
def test_fasttext_lines_from_a_csv_writer(read, name):
    assert read('"__label__x a, ""b"""\n__label__y c\n', name) == [('a, "b"', "x"), ("c", "y")]
    assert read('"a" __label__x "b"\n', name) == [('"a" "b"', "x")]


def test_a_header_alone_is_not_silently_a_document(read):
    assert read("id,text\n", label=None) == []
    assert read("text, please\n", label=None) == [("text, please", None)]


@pytest.mark.parametrize("name", ["bare", "t.tsv"])
def test_positions_read_fasttext_labels_as_cells(read, name):
    assert read("__label__x\ta\n", name, header=False, text=2, label=1) == [("a", "__label__x")]


def test_zstd_frames(read):
    frame = pa.compress(TABLE, "zstd", asbytes=True)
    assert read(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame) == CLEAN
    window_of_2_gib = b"\x28\xb5\x2f\xfd\x00\xa8" + (len(TABLE) << 3 | 1).to_bytes(3, "little") + TABLE
    with pytest.raises(ValueError, match="zstd -dc --long=31"):
        read(window_of_2_gib)


def test_a_padded_header_does_not_widen_the_rows(read, monkeypatch):
    sizes, pick_cells = [], csv_reader.pick_cells

    def measured(block, delimiter, quoting, ends_in_cr, rows, width, places):
        sizes.append(len(rows) * width)
        return pick_cells(block, delimiter, quoting, ends_in_cr, rows, width, places)

    monkeypatch.setattr(csv_reader, "pick_cells", measured)
    padding = "," * 16_382
    assert len(read(f"text,label{padding}\n" + "a,x\n" * 5000 + f"a,x{padding}z\n")) == 5001
    assert sum(sizes) < 2 * csv_reader.MAX_PADDING
    with pytest.raises(ValueError, match="limit of 50,000"):
        read("text,label" + "," * 100_000 + "\na,x\n")


def test_long_cells_are_not_compared_with_names(read, monkeypatch):
    lengths = []
    monkeypatch.setattr(column_names, "_fold_case", lambda name: lengths.append(len(name)) or name.lower())
    text = "a" + "\u0301\u0316" * 20_000
    assert read(f"{text}\nText,label\n{text},x\n") == [(text, "x")]
    assert max(lengths) < 1000


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_undecodable_bytes_can_be_replaced(read, encoding):
    assert read(b"text,label\na\x81,x\n", encoding=encoding, encoding_errors="replace") == [("a\ufffd", "x")]

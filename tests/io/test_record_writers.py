"""Records come out as they went in, whichever are chosen."""

import csv
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastnb.io import read_corpus
from fastnb.io._record_writers import RecordWriter, raw_size
from fastnb.io._record_writers.tables import SharedStorage


def saved(folder, suffix, *contents):
    paths = [folder / f"{number}{suffix}" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return paths


def passed(paths, choose=lambda text: True, added=None, **options):
    """`added` maps each new field's name to a function of the text."""
    corpus, file = read_corpus(paths, label=None, **options).with_raw_records(), io.BytesIO()
    writer = RecordWriter(file, corpus, SharedStorage())
    try:
        for batch in corpus:
            texts, _, _ = batch
            texts = texts if isinstance(texts, list) else texts.to_pylist()
            rows = np.flatnonzero([choose(text) for text in texts])
            columns = {name: np.array([of(texts[row]) for row in rows]) for name, of in (added or {}).items()}
            size = writer.write(batch, rows, columns)
            assert size == raw_size(batch) if len(rows) == len(texts) else size < raw_size(batch)
        writer.finish()
    finally:
        writer.close()
    return file.getvalue()


UNTOUCHED = [
    (".jsonl", b'{"text":"a" , "n":1.50}\r\n{"text": "\\u00e9"}', {}),
    (".jsonl", b'\xef\xbb\xbf {"text": 7}  \n{"text": "b"}\n', {}),
    (".csv", b'\xef\xbb\xbfid,text\r\n1,"a\r\n""b"""\r\n"2",c', {}),
    (".csv", b"Export\n\nid;text;\n1;a\n2;b;;;\n", {}),
    (".csv", b"id,text\r1,a\r2,b\r", {}),
    (".csv", b"id,text\n", {}),
    (".csv", b"id,text", {}),
    (".csv", b"1,a\n2,b\n", {"header": False, "text": 2}),
    (".csv", "id,text\n1,café\n".encode("cp1252"), {"encoding": "cp1252"}),
    (".tsv", "\ufeffid\ttext\r\n1\tcafé\r\n".encode("utf-16-be"), {"encoding": "utf-16"}),
    (".tsv", "\ufeffid\ttext\r\n1\tcafé\r\n".encode("utf-16-le"), {"encoding": "utf-16"}),
    (".txt", b"a\r\n\nb\rc\nd", {}),
    (".txt", b"a\rb\r\rc\r", {}),
    (".txt", b"__label__x a\n__label__y  b \n", {}),
    (".txt", b"", {}),
    (".json", b'[\n{"text":"a"},\n{\n "text": "b"\n}\n]\n', {}),
    (".json", b"[]\n", {}),
]


@pytest.mark.parametrize(("suffix", "content", "options"), UNTOUCHED)
def test_all_records_make_the_same_file(tmp_path, suffix, content, options):
    assert passed(saved(tmp_path, suffix, content), **options) == content


def _csv_row(cells, end):
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + end


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".txt"])
@pytest.mark.parametrize("seed", range(8))
def test_kept_and_rejected_are_the_input(tmp_path, monkeypatch, suffix, seed):
    monkeypatch.setattr("fastnb.io._readers.text_stream.BLOCK_BYTES", 256)
    random = np.random.default_rng(seed)
    end, letters = ["\n", "\r\n"][seed % 2], list('ab é“,;"}\\' + "\n" * (suffix != ".txt"))
    texts = [f"{n}x" + "".join(random.choice(letters, random.integers(30))) for n in range(200)]
    spell = {
        ".jsonl": lambda text, *new: (
            json.dumps({"id": 1, "text": text} | dict(zip("z", new, strict=False)), ensure_ascii=False) + end
        ),
        ".csv": lambda text, *new: _csv_row([1, text, *new], end),
        ".txt": lambda text: text + end,
    }[suffix]
    header = f"id,text{end}" * (suffix == ".csv")
    files = [header + "".join(map(spell, part)) for part in (texts[:90], texts[90:])]
    paths = saved(tmp_path, suffix, files[0].removesuffix(end).encode(), files[1].encode())
    options = {"format": "lines"} if suffix == ".txt" else {}
    kept = {text for text in texts if random.random() < seed / 7}
    for side in (kept, set(texts) - kept):
        chosen = [text for text in texts if text in side]
        assert passed(paths, side.__contains__, **options).decode() == header + "".join(map(spell, chosen))
        if suffix != ".txt":
            expected = header.replace("text", "text,z") + "".join(spell(text, len(text)) for text in chosen)
            assert passed(paths, side.__contains__, {"z": len}).decode() == expected


def test_bad_records_are_left_out(tmp_path):
    for suffix, content, good in [
        (".jsonl", b'{"text":"a"}\n{"te\n\n{"text":"\xff"}\n{"text":"b"}\n', b'{"text":"a"}\n{"text":"b"}\n'),
        (".csv", b"id,text\n1,a\n2,b,c\n\n3,\xff\nid,text\n4,d\n", b"id,text\n1,a\n4,d\n"),
        (".txt", b"a\n\xff\nb\n", b"a\nb\n"),
    ]:
        assert passed(saved(tmp_path, suffix, content), skip_bad_rows=True) == good


@pytest.mark.parametrize(
    ("suffix", "content", "expected"),
    [
        (
            ".jsonl",
            b'{"text":"a","m":{"l":1}}      \r\n',
            b'{"text":"a","m":{"l":1}, "l": "=\\"", "p": 1.0}      \r\n',
        ),
        (".json", b'[{\n "text": "a"\n}]', b'[\n{\n "text": "a", "l": "=\\"", "p": 1.0\n}\n]\n'),
        (".csv", b"id;text;\n1;a\n2;b;;;", b'id;text;;l;p\n1;a;;"\'=""";1.0\n2;b;;"\'=""";1.0;;'),
    ],
)
def test_new_fields_change_no_other_byte(tmp_path, suffix, content, expected):
    added = {"l": lambda text: '="', "p": lambda text: 1.0}
    assert passed(saved(tmp_path, suffix, content), added=added) == expected


def test_numbers_stay_valid_json(tmp_path):
    values = {"a": 1e-300, "b": -np.inf, "c": np.nan, "d": 0.1 + 0.2}
    paths = saved(tmp_path, ".jsonl", b"".join(b'{"text":"%b"}\n' % key.encode() for key in values))
    lines = passed(paths, added={"p": values.get}).splitlines()
    assert [json.loads(line)["p"] for line in lines] == [1e-300, None, None, 0.1 + 0.2]


@pytest.mark.parametrize("block_bytes", [7, 100, 1 << 20])
def test_mbox_messages_are_whole(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr("fastnb.io._readers.mail._BLOCK_BYTES", block_bytes)
    envelope = b"From a@example.org Mon Jan  1 10:00:00 2024\n"
    messages = [envelope + b"Subject: %b\n\nFrom here, caf\xe9\n\n" % word for word in (b"ham", b"spam") * 20]
    paths = saved(tmp_path, ".mbox", b"".join(messages))
    assert passed(paths, encoding="cp1252") == b"".join(messages)
    assert passed(paths, lambda text: "spam" in text) == b"".join(messages[1::2])


TABLE = pa.table(
    {
        "text": list("abcd"),
        "when": pa.array([1, 2, None, 4], pa.timestamp("ms", "UTC")),
        "meta": [{"tags": ["x"]}, None, {"tags": []}, {"tags": None}],
        "kind": pa.array(list("xyxy")).dictionary_encode(),
        "view": pa.array(list("wxyz"), pa.string_view()),
        "views": pa.array([["w"], [], None, ["y", "z"]], pa.large_list(pa.string_view())),
    },
    metadata={"origin": "crawl"},
)


def table_bytes(table, kind):
    file = io.BytesIO()
    if kind == "parquet":
        pq.write_table(table, file, row_group_size=3, compression="zstd")
    else:
        with getattr(pa.ipc, f"new_{kind}")(file, table.schema) as writer:
            writer.write_table(table, 3)
    return file.getvalue()


def table_of(content, kind):
    file = pa.BufferReader(content)
    return pq.read_table(file) if kind == "parquet" else getattr(pa.ipc, f"open_{kind}")(file).read_all()


@pytest.mark.parametrize("kind", ["parquet", "file", "stream"])
def test_tables_keep_their_schema(tmp_path, kind):
    content = table_bytes(TABLE, kind)
    paths, original = saved(tmp_path, "", content, content), table_of(content, kind)
    for wanted in ("", "acd", "abcd"):
        table = table_of(passed(paths, set(wanted).__contains__), kind)
        assert table.schema.equals(original.schema, check_metadata=True)
        assert table.to_pylist() == [row for row in original.to_pylist() if row["text"] in wanted] * 2
    table = table_of(passed(paths[:1], added={"l": str.upper}), kind)
    assert table.to_pylist() == [row | {"l": row["text"].upper()} for row in original.to_pylist()]
    assert table.schema.metadata == original.schema.metadata
    empty = saved(tmp_path, "", table_bytes(TABLE[:0], kind))
    assert table_of(passed(empty), kind).schema == original.schema


def test_parquet_keeps_its_compression(tmp_path):
    content = passed(saved(tmp_path, ".parquet", table_bytes(TABLE, "parquet")))
    assert pq.read_metadata(pa.BufferReader(content)).row_group(0).column(0).compression == "ZSTD"


@pytest.mark.parametrize(
    ("suffix", "contents", "options", "cause"),
    [
        (".csv", [b"id,text\n1,a\n", b"text,id\na,1\n"], {}, "1.csv: its header is 'text,id', but"),
        (".txt", [b"a\nb\n", b"a\rb\r"], {}, "CR alone"),
        ("", [b'{"text": "a"}\n', b"a\n"], {}, "its format is lines, but an earlier file's is jsonl"),
        ("", [table_bytes(TABLE.drop(names), "parquet") for names in ([], ["when"])], {}, "it lacks 'when'"),
        (".txt", [b"a\n"], {"added": {"l": len}}, "lines of text have no fields"),
        (".csv", [b'"l",text\n1,a\n'], {"added": {"l": len}}, "already has a field named 'l'"),
        (
            ".jsonl",
            [b'{"text":"l"}\n{"text":"b","l":1}'],
            {"added": {"l": len}},
            "already has a field named 'l'",
        ),
        ("", [table_bytes(TABLE, "file")], {"added": {"kind": len}}, "already has a field named 'kind'"),
        (".csv", [b"id,text\n1,a\n"], {"added": {"語": len}, "encoding": "cp1252"}, "a file in cp1252"),
        (".txt", [b"a\n"], {"encoding_errors": "replace"}, "cannot be written unchanged"),
        (".eml", [b"Subject: a\n\nb"], {}, "it is one message"),
        (".txt", [b"a\n"], {"format": "document"}, "the document format has no records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(tmp_path, suffix, contents, options, cause):
    with pytest.raises(ValueError, match=cause):
        passed(saved(tmp_path, suffix, *contents), **options)

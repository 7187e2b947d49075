import csv
import io
import os
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastnb.io import read_corpus
from fastnb.io._readers import text_stream as _text_stream
from tests.reading import pairs, rows

CLEAN = [("a b", "x"), ("c", "y")]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def write(content, name="t.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


@given(
    st.lists(st.tuples(st.text('aé,;"\t\r\n \ufeff', max_size=8), st.sampled_from(["x", "y"])), max_size=20),
    st.sampled_from(",;"),
    st.integers(16, 80),
)
def test_reads_what_the_csv_module_writes(table, records, delimiter, block_bytes):
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("text", "label"), *records])
    with patch.object(_text_stream, "BLOCK_BYTES", block_bytes):
        assert pairs(table(content.getvalue())) == records


@given(st.text('a,"\r\n ', max_size=40), st.integers(16, 40))
def test_block_size_changes_nothing_in_a_broken_file(table, body, block_bytes):
    corpus = read_corpus(table("text,label\n" + body), skip_bad_rows=True)
    expected = rows(corpus), corpus.skipped
    with patch.object(_text_stream, "BLOCK_BYTES", block_bytes):
        assert (rows(corpus), corpus.skipped) == expected


@pytest.mark.parametrize(
    "content",
    [
        "LABEL; Text \r\nx;a b\r\n y ;c",
        "text\tlabel\ra b\tx\rc\ty\r",
        "Export, March\nby,me\n\ntext,label\n\na b,x\n,\n  \nc,y\n,\n",
        "sep=;\ntext;label\na b;x\nc;y\n",
        "text,label,,\na b,x\nc,y,,,,\n",
        ",text,label\n0,a b,x\n1,c,y\n",
        "text,label\na b,x\ntext,label\nc,y\n",
    ],
)
def test_tables_as_people_save_them(table, content):
    assert pairs(table(content)) == CLEAN


def test_labels_stay_as_written(table):
    labels = ["007", "7", "NA", "null", "0x10"]
    path = table("text,label\n" + "".join(f'5" disk,{label}\n' for label in [*labels, " e\u0301"]))
    assert pairs(path) == [('5" disk', label) for label in [*labels, "é"]]


def test_several_text_columns_and_kept_ones(table):
    (batch,) = read_corpus(table("id,2,body\n007,a,b\n"), text=["2", 3], label=None, keep="ID")
    assert (batch.texts.to_pylist(), batch.kept["ID"].to_pylist()) == (["a\nb"], ["007"])


@pytest.mark.parametrize(
    "bad, cause",
    [
        (b'"open,x', "quote"),
        (b"a,b,x", "3 cells"),
        (b"a", "1 cell"),
        (b"a, ", "empty"),
        (b"\xe9,x", "`encoding='cp1252'`"),
    ],
)
@pytest.mark.parametrize("last", [b"c,y", b'"c",y'])
def test_a_bad_record_costs_only_itself(table, bad, cause, last):
    path = table(b"text,label\na b,x\n" + bad + b"\n" + last)
    with pytest.raises(ValueError, match=rf"t\.csv, record 2: .*{cause}"):
        pairs(path)
    corpus = read_corpus(path, skip_bad_rows=True)
    assert (rows(corpus), corpus.skipped) == (CLEAN, 1)


def test_tab_separated_quotes(table):
    assert pairs(table('label\ttext\nx\t"a\nb"\ny\tc\n')) == [("a\nb", "x"), ("c", "y")]
    ambiguous = table('label\ttext\nx\t"a\ny\tb"\n')
    with pytest.raises(ValueError, match=r"`quoting='none'`.*`quoting='standard'`"):
        pairs(ambiguous)
    assert pairs(ambiguous, quoting="standard") == [("a\ny\tb", "x")]
    assert pairs(ambiguous, quoting="none") == [('"a', "x"), ('b"', "y")]
    assert pairs(table('label\ttext\nx\t"a" b\ny\t"c\n')) == [('"a" b', "x"), ('"c', "y")]
    with pytest.raises(ValueError, match=r"record 2: .*quote"):
        pairs(table('label\ttext\nx\t"a\nb"\ny\t"c\nx\td\n'))


def test_the_first_row_is_never_mistaken_in_silence(table):
    path = table("x,a\ny,b\nx,c\n")
    assert pairs(path, text=2, label="1", header=False) == [("a", "x"), ("b", "y"), ("c", "x")]
    with pytest.raises(ValueError, match=r"no column 'text' among 'x', 'a'.*`header=False`"):
        pairs(path)
    with pytest.raises(ValueError, match="looks like data"):
        pairs(path, text=2, label=1)
    with pytest.raises(ValueError, match="positions"):
        pairs(path, header=False)
    with pytest.raises(ValueError, match="'x,a' could be data or a header"):
        pairs(path, text=2, label=None)
    with pytest.raises(ValueError, match="looks like a header"):
        pairs(table("text,label\na,x\n"), text=1, label=2, header=False)


@pytest.mark.skipif(not os.environ.get("FASTNB_DATA"), reason="needs the real corpora: set FASTNB_DATA")
@pytest.mark.parametrize(
    "name, options, n_rows",
    [
        ("SMSSpamCollection", {"text": 2, "label": 1, "header": False}, 5574),
        ("spam.csv", {"text": "v2", "label": "v1", "encoding": "latin-1"}, 5572),
        ("banking77-test.csv", {"label": "category"}, 3080),
    ],
)
def test_files_as_published(name, options, n_rows):
    assert len(pairs(Path(os.environ["FASTNB_DATA"], "as-published", name), **options)) == n_rows


def test_a_table_is_told_from_plain_lines(table):
    assert pairs(table("id,text\n1,a\n", "bare"), label=None) == [("a", None)]
    assert pairs(table("hello, text\n", "bare"), label=None) == [("hello, text", None)]
    with pytest.raises(ValueError, match="`format='csv'`"):
        pairs(table("text\na\n", "bare"), label=None)

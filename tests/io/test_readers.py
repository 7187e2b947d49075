import gzip
import io
import json
import subprocess
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastnb import TextClassifier
from fastnb._jobs.train import corpus_source, labelled_batches
from fastnb._models.text.counting import CountingTask
from fastnb._text.analysis import Analysis
from fastnb.io import read_corpus
from fastnb.io._readers import text_stream as _text_stream
from fastnb.io._reading import Source
from tests.reading import pairs, rows

PAIRS = [("good café", "ham"), ("win, now", "spam"), ("hello there", "ham")]
TEXTS, LABELS = map(list, zip(*PAIRS, strict=True))
FILES = {
    "a.csv": "text,label\n" + "".join(f'"{text}",{label}\n' for text, label in PAIRS),
    "a.tsv": "label\ttext\n" + "".join(f"{label}\t{text}\n" for text, label in PAIRS),
    "a.jsonl": "".join(json.dumps({"Text": text, "label": label}) + "\n" for text, label in PAIRS),
    "a.txt": "".join(f"__label__{label} {text}\n" for text, label in PAIRS),
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("name", FILES)
def test_formats_by_extension_content_and_compression(write, monkeypatch, name):
    content = FILES[name].encode()
    assert pairs(write(name, content)) == PAIRS
    assert pairs(write("bare", b"\xef\xbb\xbf" + content.replace(b"\n", b"\r"))) == PAIRS
    assert pairs(write(name + ".gz", gzip.compress(content))) == PAIRS
    assert pairs(write(name + ".zst", pa.compress(content, "zstd", asbytes=True))) == PAIRS
    assert pairs(write(name, FILES[name].encode("utf-16")), encoding="utf-16") == PAIRS
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert pairs("-") == PAIRS


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_truncated_compression_is_an_error(write, codec):
    packed = pa.compress(FILES["a.csv"].encode(), codec, asbytes=True)
    with pytest.raises((ValueError, OSError), match=r"cut\.csv"):
        pairs(write("cut.csv", packed[:-6]))


def test_globs_progress_and_missing_files(write, tmp_path):
    paths = [write(name, content) for name, content in FILES.items()]
    corpus = read_corpus(tmp_path / "a.*")
    assert rows(corpus) == rows(corpus) == PAIRS * 4
    assert corpus.bytes_read == corpus.total_bytes == sum(path.stat().st_size for path in paths)
    with pytest.raises(FileNotFoundError, match="absent"):
        read_corpus([paths[0], tmp_path / "absent.csv"])


def test_json_values_become_text(write):
    path = write("a.jsonl", '{"text": "a", "label": 1}\n\n{"text": "b", "label": 2}')
    assert pairs(path) == [("a", "1"), ("b", "2")]
    path = write("a.jsonl", '{"text": null, "label": 1.0}\n{"text": 5, "label": "x"}\n')
    assert pairs(path) == [("", "1"), ("5", "x")]


@pytest.mark.parametrize(
    "bad",
    [b"null", b"{", b'{"label": "x"}', b'{"text": "a", "label": [1, 2]}', b'{"text": "\xff", "label": "x"}'],
)
def test_bad_json_records(write, bad):
    good = b'{"text": "a", "label": "x"}\n'
    path = write("a.jsonl", good + bad + b"\n" + good)
    with pytest.raises(ValueError, match=r"a\.jsonl, record 2"):
        pairs(path)
    corpus = read_corpus(path, skip_bad_rows=True)
    assert (rows(corpus), corpus.skipped, len(corpus.problems)) == ([("a", "x")] * 2, 1, 1)


def test_fasttext_needs_one_label(write):
    path = write("a.txt", "__label__a x\n\ny __label__b\n__label__a __label__b z\n")
    with pytest.raises(ValueError, match="record 4: it has 2"):
        pairs(path)
    assert pairs(path, skip_bad_rows=True) == [("x", "a"), ("y ", "b")]


def test_plain_lines_keep_blanks_across_blocks(write, monkeypatch):
    lines = ["hello, text", "", "é\x0cb", "", "", "last"]
    for size in range(4, 20):
        monkeypatch.setattr(_text_stream, "BLOCK_BYTES", size)
        assert pairs(write("a.txt", "\r\n".join(lines)), label=None) == [(line, None) for line in lines]


def test_parquet(tmp_path):
    path = tmp_path / "a.parquet"
    table = pa.table({"id": [1, 2, 3], "TEXT": pa.array(["a", None, "c"]).dictionary_encode()})
    pq.write_table(table.append_column("label", [[7, 8, None]]), path, row_group_size=2)
    with pytest.raises(ValueError, match="record 3: its label is empty"):
        pairs(path)
    assert pairs(path, skip_bad_rows=True) == [("a", "7"), ("", "8")]
    (batch,) = read_corpus([Source(str(path), row_groups=(1,))], label=None, keep=["id"])
    assert (batch.texts.to_pylist(), batch.kept["id"].to_pylist()) == (["c"], [3])


def test_folder_per_class(write, tmp_path):
    for name in ("ham/1.txt", "ham/deep/2.txt", "spam/3.txt", "spam/.DS_Store"):
        write(name, name[-5])
    assert pairs(tmp_path) == [("1", "ham"), ("2", "ham"), ("3", "spam")]
    write("spam/4.txt", b"\xff")
    with pytest.raises(ValueError, match=r"4\.txt.*`encoding`"):
        pairs(tmp_path)


@pytest.mark.parametrize(
    "name, form", [("a.csv", 'text,label\n"{}",x\n'), ("a.jsonl", '{{"text": "{}", "label": "x"}}\n')]
)
def test_record_size_limit(write, name, form):
    assert len(pairs(write(name, form.format("a" * 9_000_000)))[0][0]) == 9_000_000
    with pytest.raises(ValueError, match=r"record 1: .*limit of 16 MiB"):
        pairs(write(name, form.format("a" * 17_000_000)))


def test_leaving_early_stops_the_thread(write, monkeypatch):
    monkeypatch.setattr(_text_stream, "BLOCK_BYTES", 64)
    corpus = read_corpus(write("a.txt", "some words\n" * 10_000), label=None)
    for _ in corpus:
        break
    assert corpus.bytes_read < corpus.total_bytes
    assert "fastnb-reader" not in [thread.name for thread in threading.enumerate()]


def test_imports_stay_light(write, tmp_path):
    paths = [str(write(name, content)) for name, content in FILES.items()] + [str(tmp_path / "a.parquet")]
    pq.write_table(pa.table({"text": ["a", None], "label": [1.0, None]}), paths[-1])
    script = f"""
import sys
from fastnb.io import read_corpus
assert [batch.texts for batch in read_corpus("-", label=None)] == [["one line"]]
assert "pyarrow" not in sys.modules
from fastnb._models.text.counting import CountingTask
from fastnb._jobs.train import labelled_batches
list(labelled_batches(read_corpus({paths}, text=["text", "label"], skip_bad_rows=True)))
print(*sorted({{"pandas", "scipy", "sklearn"}} & sys.modules.keys()))
"""
    done = subprocess.run([sys.executable, "-c", script], input="one line\n", capture_output=True, text=True)
    assert (done.stderr, done.stdout) == ("", "\n")


def test_counting_equals_fit(write):
    counted = corpus_source(read_corpus([write(*file) for file in FILES.items()])).count(
        CountingTask(Analysis(), 2), None
    )
    model = TextClassifier().fit(TEXTS * 4, LABELS * 4)
    assert counted.by_class.classes.tolist() == model.classes_.tolist()
    assert counted.by_class.class_count.tolist() == model.class_count_.tolist()
    assert counted.occurrences.sum() == model.feature_count_.sum()


def count_labels(write, labels):
    path = write("a.csv", "text,label\n" + "".join(f"a,{label}\n" for label in labels))
    return sum(len(labels.codes) for _, labels, _ in labelled_batches(read_corpus(path)))


def test_ids_are_refused_and_many_classes_are_not(write):
    for n_rows in (1000, 50_000):
        with pytest.raises(ValueError, match="looks like an id"):
            count_labels(write, range(n_rows))
    with pytest.raises(ValueError, match="limit of 100,000"):
        count_labels(write, [i // 2 for i in range(200_002)])
    assert count_labels(write, [i % 10_000 for i in range(100_000)]) == 100_000
    assert count_labels(write, range(77)) == 77


def test_lookalike_labels_stop(write):
    with pytest.raises(ValueError, match="'Spam' and 'spam'"):
        count_labels(write, ["spam", "Spam", "1", "-1"])

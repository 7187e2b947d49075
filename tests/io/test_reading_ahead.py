"""Many threads read as one does."""

import gzip
import json
import threading
from random import Random

import pytest

from fastnb.io import _corpus, read_corpus
from fastnb.io._readers import json as json_reader
from fastnb.io._readers import text_stream
from tests.reading import pairs, rows, write
from tools.fuzz import json_lines

PAIRS = [(f"“text” {number}\n", f"class {number % 3}") for number in range(700)]
LINES = [json.dumps({"text": text, "label": label}).encode() + b"\n" for text, label in PAIRS]


@pytest.fixture(params=[1, 3])
def shards(request, tmp_path, monkeypatch):
    monkeypatch.setattr(text_stream, "BLOCK_BYTES", 256)
    monkeypatch.setattr(_corpus, "SMALL_FILE_BYTES", 1)
    for module in (_corpus, json_reader):
        monkeypatch.setattr(module, "thread_count", lambda _: request.param)
    parts = [b"".join(LINES[start : start + 100]) for start in range(0, len(LINES), 100)]
    parts[::2] = map(gzip.compress, parts[::2])
    yield [write(tmp_path / f"{n}.jsonl.gz", part) for n, part in enumerate(parts)]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fastnb")]


def test_the_kernel_agrees_with_json_or_declines():
    assert sum(json_lines.run(Random(seed), None) for seed in range(3000)) > 500


def test_order_and_progress(shards):
    corpus = read_corpus(shards)
    assert rows(corpus) == PAIRS
    assert corpus.bytes_read == corpus.total_bytes


def test_raw_records_are_the_good_lines(shards):
    shards[0].write_bytes(b"".join([*LINES[:50], b"\n{bad\n", *LINES[50:100]]))
    corpus = read_corpus(shards, skip_bad_rows=True).with_raw_records()
    assert [line for batch in corpus for line in batch.raw.to_pylist()] == LINES


def test_the_first_error_is_raised_after_the_records_before_it(shards):
    shards[1].write_bytes(b"".join(LINES[100:200]) + b"{bad\n")
    shards[2].write_bytes(shards[2].read_bytes()[:10] + b"\xff" * 99)
    texts = []
    with pytest.raises(ValueError, match=r"1\.jsonl\.gz, record 101"):
        for batch in read_corpus(shards):
            texts += batch.texts.to_pylist()
    assert len(texts) > 190
    assert texts == [text for text, _ in PAIRS[: len(texts)]]
    with pytest.raises(ValueError, match=r"2\.jsonl\.gz: "):
        pairs(shards, skip_bad_rows=True)


def test_a_file_that_is_not_reached_gives_no_error(shards, tmp_path):
    paths = [shards[0], write(tmp_path / "guess", b"a,b\nc,d\n")]
    assert len(next(iter(read_corpus(paths, label=None))).texts)
    with pytest.raises(ValueError, match="looks like a table"):
        pairs(paths, label=None)

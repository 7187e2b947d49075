"""JSON arrays, JSON Lines and Arrow, with nested fields. `json.loads` says what a JSON file holds."""

import io
import json
from unittest.mock import patch

import pyarrow as pa

from fastnb.io._cleaning import clean_records
from fastnb.io._readers import text_stream
from fastnb.io._readers.arrow import read_arrow
from fastnb.io._readers.json import read_json
from fastnb.io._request import Request
from tools.fuzz.damage import REFUSALS, damaged_bytes
from tools.fuzz.readers import WORDS, strings

REQUEST = Request(("text",), "meta.label", (), None, None, True, "utf-8")


def contents(runs):
    pairs, n_bad = [], 0
    for records in runs:
        records, labels = clean_records(records, REQUEST)
        n_bad += len(records.problems)
        if len(records.numbers):
            pairs += zip(strings(records.columns["text"]), strings(labels), strict=True)
    return pairs, n_bad


def as_arrow(rng, records):
    table, sink = pa.Table.from_pylist(records), io.BytesIO()
    with rng.choice([pa.ipc.new_file, pa.ipc.new_stream])(sink, table.schema) as writer:
        writer.write_table(table, 3)
    return sink.getvalue()


def run(rng, folder):
    texts = [" ".join(rng.choices([*WORDS, "],{", "\n"], k=3)) for _ in range(rng.randint(1, 9))]
    labels, is_listed = rng.choices(["a", "é", "12"], k=len(texts)), rng.random() < 0.5
    pairs = list(zip(texts, labels, strict=True))
    records = [{"text": text, "n": -1e-7, "meta": {"label": [y] if is_listed else y}} for text, y in pairs]
    if rng.random() < 0.3:  # the label's path goes through a list, of annotators who agree
        records = [record | {"meta": [record["meta"]] * rng.randint(1, 2)} for record in records]
    kind, escaped = rng.choice(["array", "lines", "arrow"]), rng.random() < 0.5
    if kind == "array":
        content = json.dumps(records, ensure_ascii=escaped, indent=rng.choice([None, 1])).encode()
    elif kind == "lines":
        content = "\n".join(json.dumps(record, ensure_ascii=escaped) for record in records).encode()
    else:
        content = as_arrow(rng, records)
    is_sound = rng.random() < 0.3
    content = content if is_sound else damaged_bytes(rng, content)
    file = io.BufferedReader(io.BytesIO(content))
    try:
        # Small blocks cut every kind of token in two. Each has its record parsed again, so they are few.
        small = max(rng.randint(8, 99), len(content) // 500)
        with patch.object(text_stream, "BLOCK_BYTES", rng.choice([small, 1 << 22])):
            if kind == "arrow":
                found, n_bad = contents(read_arrow(file, REQUEST))
            else:
                found, n_bad = contents(read_json(text_stream.TextStream(file, "utf-8"), REQUEST))
    except (*REFUSALS, EOFError, NotImplementedError, MemoryError):
        assert not is_sound
        return False
    assert not is_sound or (found, n_bad) == (pairs, 0)
    if kind == "array":
        try:
            elements = json.loads(content.decode())
        except (ValueError, RecursionError):
            return True
        assert not isinstance(elements, list) or len(found) + n_bad == len(elements)
    return True

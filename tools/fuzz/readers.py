"""Corpus files of every format. A sound one must come back as written; a damaged one as valid text."""

import csv
import gzip
import io
import json

import pyarrow as pa
from pyarrow import parquet

from fastnb._jobs.model_input import with_model_defaults
from fastnb._store.training_input import TrainingInput
from fastnb.io import read_corpus
from tools.fuzz.damage import REFUSALS, damaged_bytes

WORDS = ["card", "naïve", "今天", "🙂", "a,b", 'say "so"', "x;y", "back\\slash", "007", "null", "w" * 70]


def as_table(rng, texts, labels, delimiter):
    """A table in one of the ways that people save it, all of which hold the same labelled documents."""
    stream, rows = io.StringIO(), list(zip(texts, labels, strict=True))
    if rng.random() < 0.15:
        delimiter = rng.choice("|;^")
        stream.write(f"sep={delimiter}\r\n")
    if rng.random() < 0.15:
        rows.insert(rng.randint(0, len(rows)), ("", ""))
    header = rng.choice([("text", "label"), ("Text", "LABEL"), ("te-xt", "la bel")])
    csv.writer(stream, delimiter=delimiter).writerows([header, *rows])
    return stream.getvalue().encode()


def written(rng, extension, texts, labels):
    pairs = zip(texts, labels, strict=True)
    if extension in ("csv", "tsv"):
        return as_table(rng, texts, labels, "," if extension == "csv" else "\t")
    if extension == "jsonl":
        escaped = rng.random() < 0.5
        lines = [json.dumps({"text": text, "label": label}, ensure_ascii=escaped) for text, label in pairs]
        return "\n".join(lines).encode()
    if extension == "txt":
        end = rng.choice([" ", " ", ", "])
        return "".join(f"__label__{label}{end}{text}\n" for text, label in pairs).encode()
    stream = io.BytesIO()
    table = pa.table({"text": texts, "label": labels})
    parquet.write_table(table, stream, compression=rng.choice(["none", "snappy"]), row_group_size=7)
    return stream.getvalue()


def strings(column):
    if not isinstance(column, list):
        column.validate(full=True)
        column = column.to_pylist()
    assert all(value is None or isinstance(value, str) for value in column), "not text"
    return column


def contents(batches):
    texts, labels = [], []
    for batch in batches:
        assert len(batch.texts) and (batch.labels is None or len(batch.labels) == len(batch.texts))
        texts += strings(batch.texts)
        labels += [] if batch.labels is None else strings(batch.labels)
    return texts, labels


def some_options(rng):
    choices = {
        "label": [None, 2],
        "text": [1, ["text", "label"]],
        "keep": ["label", 1],
        "header": [False],
        "quoting": ["standard", "backslash", "none"],
        "encoding_errors": ["replace"],
        "encoding": ["cp1252", "utf-16", "shift_jis"],
        "format": ["csv", "tsv", "jsonl", "parquet", "fasttext", "lines"],
    }
    options = {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.1}
    return options | {"skip_bad_rows": rng.random() < 0.6}


def some_model(rng):
    """What a model may remember of its training files."""
    return TrainingInput(
        rng.choice([None, ["body"], ["label", "text"], ["2"]]),
        rng.choice([None, "kind", "text", "1"]),
        header=rng.random() < 0.8,
        format=rng.choice([None, None, "mail"]),
    )


def read_damaged(rng, path):
    """Read as training, a model or a filter does. A filter must be handed each record that it skips."""
    corpus, bad = read_corpus(path, **some_options(rng)), []
    if rng.random() < 0.3:
        corpus = with_model_defaults(corpus, some_model(rng))
    if rng.random() < 0.7:
        return list(corpus)
    corpus = corpus.with_raw_records()
    corpus.on_bad_records = lambda batch: bad.append(len(batch.raw))
    batches = list(corpus)
    assert sum(bad) == corpus.skipped, "a bad record was lost"
    return batches


def run_on_folder(rng, folder):
    documents = [damaged_bytes(rng, rng.choice(WORDS).encode()) for _ in range(2)]
    for label, document in zip("ab", documents, strict=True):
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / "document.txt").write_bytes(document)
    try:
        batches = list(read_corpus(folder, **some_options(rng)))
    except REFUSALS:
        return False
    contents(batches)
    return True


def run(rng, folder):
    if rng.random() < 0.05:
        return run_on_folder(rng, folder / "corpus-folder")
    extension = rng.choice(["csv", "tsv", "jsonl", "txt", "parquet"])
    texts = [" ".join(rng.choices(WORDS, k=rng.randint(1, 6))) for _ in range(rng.randint(1, 20))]
    labels = rng.choices(["a", "é", "12"], k=len(texts))
    content, is_sound = written(rng, extension, texts, labels), rng.random() < 0.1
    if not is_sound:
        content = damaged_bytes(rng, content)
    name = f"corpus.{extension}" if is_sound or rng.random() < 0.7 else "corpus"
    if extension != "parquet" and rng.random() < 0.2:
        suffix, content = rng.choice(
            [(".gz", gzip.compress(content, mtime=0)), (".zst", pa.compress(content, "zstd", asbytes=True))]
        )
        name += suffix
        if not is_sound and rng.random() < 0.5:
            content = damaged_bytes(rng, content)
    path = folder / name
    path.write_bytes(content)
    if is_sound:
        assert contents(read_corpus(path)) == (texts, labels)
        for_model = with_model_defaults(read_corpus(path), TrainingInput(["body"], "kind"))
        assert contents(for_model) == (texts, labels)
        return True
    try:
        batches = read_damaged(rng, path)
    except pa.ArrowMemoryError:  # pyarrow allocates what a Parquet page says it needs, up to 2 GB
        return False
    except REFUSALS as error:
        assert name in str(error), f"the error does not name the file: {error!r}"
        return False
    contents(batches)
    return True

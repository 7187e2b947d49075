"""Fills in the input flags that a model remembers from its training."""

import io
import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from fastnb._jobs.model_input import with_model_defaults
from fastnb._store.training_input import TrainingInput
from fastnb.cli._reading import DEFAULT_LABEL, InputFlags
from fastnb.io._corpus import Corpus, reading_of
from fastnb.io._readers.extensions import by_extension
from fastnb.io._readers.folder import folder_files
from fastnb.io._readers.formats import read_source
from fastnb.io._sources import STDIN, Source, open_source

FILES_LOOKED_AT = 20
MAIL_START = re.compile(rb"(\xef\xbb\xbf)?\s*(From |[A-Za-z][\w-]*:)")  # an mbox's first line, or a header


def text_corpus(
    inputs: InputFlags, data: list[str], remembered: TrainingInput, keep: list[str] | None = None
) -> Corpus:
    """Return a text model's input. A flag that was given stands, and the model's own settings come next."""
    given = [name for name, flag in [("text", inputs.text), ("label", inputs.own_label)] if flag]
    return with_model_defaults(inputs.corpus(data, keep), remembered, given)


def training_corpus(inputs: InputFlags, data: list[str], remembered: TrainingInput | None = None) -> Corpus:
    """Return the documents that a text model is to learn or to forget."""
    sources, request, skip_bad_rows = reading_of(text_corpus(inputs, data, remembered or TrainingInput()))
    return Corpus(sources, replace(request, is_training=True), skip_bad_rows)


def unlabelled_corpus(inputs: InputFlags, data: list[str]) -> Corpus:
    """Return unlabelled documents. They may be a folder or plain lines, where `--text` does not apply."""
    labelled = TrainingInput(inputs.text, header=not inputs.no_header)
    return training_corpus(inputs._replace(label=None, text=None), data, labelled)


def training_input(inputs: InputFlags, corpus: Corpus) -> TrainingInput:
    text = None if inputs.text == ["text"] else inputs.text or None
    label = None if inputs.label == ["label"] else inputs.label
    header = not (inputs.no_header and (text or label))
    format = "mail" if reading_of(corpus).request.format == "mail" else None
    return TrainingInput(
        text, label[0] if label and not label[1:] else label, header, format, inputs.label_delimiter
    )


def with_remembered(inputs: InputFlags, remembered: TrainingInput, data: list[str]) -> InputFlags:
    """A flag that was given always stands, and so does a default column that the input has."""
    inputs = _with_columns(inputs, remembered._replace(label_delimiter=None), data)
    if inputs.multi_label and inputs.label_delimiter is None and inputs.own_label == remembered.label_columns:
        return inputs._replace(label_delimiter=remembered.label_delimiter)
    return inputs


def for_unlabelled(inputs: InputFlags, data: list[str]) -> InputFlags:
    """The labelled table's `--text` says nothing of a folder of documents, or of plain lines."""
    given, default = inputs._replace(label=None), inputs._replace(label=None, text=None)
    sources = reading_of(given.corpus(data)).sources
    if all(source.is_folder for source in sources):
        return default
    if inputs.text and _can_look_at(sources[0]) and _doubts(given, sources[0]) == math.inf:
        return given if _doubts(default, sources[0]) else default
    return given


def _with_columns(inputs: InputFlags, remembered: TrainingInput, data: list[str]) -> InputFlags:
    if remembered == TrainingInput():
        return inputs
    sources = reading_of(inputs.corpus(data)).sources
    is_table = inputs.text or inputs.own_label or inputs.delimiter or inputs.no_header or inputs.quoting
    if remembered.format == "mail" and not (inputs.format or is_table) and _may_be_mail(sources):
        return inputs._replace(format="mail")
    if remembered.header == inputs.no_header or not _can_look_at(sources[0]):
        return inputs
    texts, labels = [inputs.text], [inputs.label]
    if remembered.text and not inputs.text:
        texts.append(remembered.text)
    if remembered.label and inputs.label == DEFAULT_LABEL:
        labels.append(remembered.label_columns)
    choices = [inputs._replace(text=text, label=label) for text in texts for label in labels]
    if len(choices) == 1 or not _doubts(inputs, sources[0]):
        return inputs
    return min(choices, key=lambda choice: _doubts(choice, sources[0]))


def _doubts(inputs: InputFlags, source: Source) -> float:
    """The guesses announced in reading the source's first block so. Infinite if all its records are bad."""
    guesses: list[str] = []
    request = replace(reading_of(inputs.corpus([STDIN])).request, warn=guesses.append)
    with _rewinding(source):
        try:
            first = next(read_source(source, request, lambda n_bytes: None), None)
        except Exception:  # the job itself will meet it again, and say where
            return math.inf
    return len(guesses) if first is None or len(first.numbers) or not first.problems else math.inf


def _may_be_mail(sources: list[Source]) -> bool:
    """One file that starts as mail does is enough, since the others may be malformed."""
    files = list(islice(_files(sources), FILES_LOOKED_AT))
    if any(by_extension(file.file_name) not in (None, "mail") for file in files):
        return False
    return any(not _can_look_at(file) or _starts_as_mail(file) for file in files)


def _files(sources: list[Source]) -> Iterator[Source]:
    for source in sources:
        yield from (Source(path, 0) for path in folder_files(source.path)) if source.is_folder else [source]


def _starts_as_mail(source: Source) -> bool:
    with _rewinding(source), open_source(source, lambda n_bytes: None) as file:
        return MAIL_START.match(file.read1(256)) is not None


def _can_look_at(source: Source) -> bool:
    """A named pipe would lose what is read."""
    return source.path == STDIN or source.is_folder or source.size is not None


@contextmanager
def _rewinding(source: Source) -> Iterator[None]:
    """What is read from standard input inside this block can be read again after it."""
    if source.path != STDIN:
        yield
        return
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    if stream.seekable():
        start = stream.tell()
        yield
        stream.seek(start)
        return
    pipe = _RewindablePipe(sys.stdin)
    sys.stdin = io.TextIOWrapper(io.BufferedReader(pipe))
    yield
    pipe.rewind()


class _RewindablePipe(io.RawIOBase):
    def __init__(self, stdin: Any) -> None:
        self._stdin = stdin  # kept, because dropping it would close the pipe
        self._pipe = getattr(stdin.buffer, "raw", stdin.buffer)
        self._head, self._is_rewound = io.BytesIO(), False

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._pipe.fileno()

    def rewind(self) -> None:
        self._head.seek(0)
        self._is_rewound = True

    def readinto(self, buffer: Any) -> int:
        if self._is_rewound:
            return self._head.readinto(buffer) or self._pipe.readinto(buffer)
        size = self._pipe.readinto(buffer)
        self._head.write(buffer[:size])
        return size

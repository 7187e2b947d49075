"""Makes the way that a text model's training files were read the default for its later input."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import islice

from fastnb._store.training_input import TrainingInput
from fastnb.io import Corpus
from fastnb.io._reading import STDIN, Source, expand_folders, folder_files, format_from_extension, peek_source

FILES_LOOKED_AT = 20
_MAIL_START = re.compile(rb"(\xef\xbb\xbf)?\s*(From |[A-Za-z][\w-]*:)")  # an mbox's first line, or a header
# A plain document may start with "Note:" or "From here", so a header that only mail has must follow.
_MAIL_HEADER = re.compile(rb"(?im)^(\xef\xbb\xbf)?(from|to|cc|subject|date|received|[a-z]+-[\w-]+):")


def with_model_defaults(corpus: Corpus, remembered: TrainingInput, given: Container[str] = ()) -> Corpus:
    """Return the corpus with the model's columns, label delimiter and mail settings as its defaults.

    `given` has "text" or "label" if the caller named that column, which then stands.
    """
    sources, request, skip_bad_rows = corpus.sources, corpus.request, corpus.skip_bad_rows
    request = replace(request, mail_headers=remembered.mail_headers)
    has_label = request.label is not None
    is_table = "text" in given or (has_label and "label" in given)
    is_table = is_table or bool(request.delimiter or request.quoting) or not request.header
    if remembered.format == "mail" and not (request.format or is_table):
        is_mail, sources = _detect_mail(sources)
        if is_mail:
            request = replace(request, format="mail")
            return Corpus(expand_folders(sources, request), request, skip_bad_rows)
    labels = tuple(remembered.label_columns or ["label"])
    delimiter = remembered.label_delimiter if request.multi_label else None
    if request.label_columns == labels:
        request = replace(request, label_delimiter=request.label_delimiter or delimiter)
    if remembered.header == request.header:  # else one has names where the other has positions
        if remembered.text and "text" not in given:
            request = replace(request, model_text=tuple(remembered.text))
        if remembered.label and has_label and "label" not in given:
            request = replace(request, model_labels=labels, model_label_delimiter=delimiter)
    return Corpus(sources, request, skip_bad_rows)


def _detect_mail(sources: list[Source]) -> tuple[bool, list[Source]]:
    """Return whether the sources are mail, and the sources to read after this look at them.

    One file that starts as mail does is enough, since the others may be malformed.
    """
    files = list(islice(_expand_folders(sources), FILES_LOOKED_AT))
    if any(format_from_extension(file.file_name) not in (None, "mail") for file in files):
        return False, sources
    for file in files:
        if file.size is None and file.path != STDIN:  # a named pipe
            return True, sources
        head, peeked = peek_source(file)
        if file.path == STDIN:
            sources = [peeked if source is file else source for source in sources]
        if _MAIL_START.match(head) and _MAIL_HEADER.search(head):
            return True, sources
    return False, sources


def _expand_folders(sources: list[Source]) -> Iterator[Source]:
    """Yield the sources, with each folder replaced by the files in it."""
    for source in sources:
        yield from (Source(path, 0) for path in folder_files(source.path)) if source.is_folder else [source]

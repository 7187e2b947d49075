"""Reads a corpus as the documents that a model of text learns or forgets."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fastnb._base.labels import Labels
from fastnb._learning.sources import DocumentStream
from fastnb._models.capabilities import is_updatable_text
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.protocol import Operation
from fastnb._models.text.counting import LabelledBatch, attach_labels
from fastnb._models.text_models import FullTextModel
from fastnb._store.model_file import SavedModel, require_text
from fastnb._text.documents import document_batches
from fastnb.io import Corpus
from fastnb.io._arrow import factorize_labels, flatten_lists
from fastnb.io._label_checks import LabelTally, check_class_count

if TYPE_CHECKING:
    import pyarrow as pa

Trainable = FullTextModel | MultiLabelModel


def encode_label_lists(lists: "pa.Array") -> Labels:
    """Return an Arrow column of lists of labels as sets of class numbers."""
    counts, items = flatten_lists(lists)
    classes, codes, _ = encode_label_column(items)
    return Labels.from_pairs(classes, np.repeat(np.arange(len(lists)), counts), codes, len(lists))


def encode_label_column(column: "pa.Array") -> Labels:
    """Return an Arrow column of labels as class numbers."""
    values, codes = factorize_labels(column)
    classes, places = np.unique(np.array(values, dtype=str), return_inverse=True)
    return Labels(classes, places.astype(np.int32).take(codes))


def labelled_batches(
    corpus: Corpus, as_label: str | None = None, known: Collection[str] = (), tally: LabelTally | None = None
) -> Iterator[LabelledBatch]:
    """Read a corpus in batches for counting, and check its labels against the model's `known` classes.

    `as_label` labels every document of a corpus that is read without labels. With a `tally` the labels
    are only counted into it: a shard is too little to judge them by.
    """
    is_whole, tally = tally is None, LabelTally() if tally is None else tally
    encoded = encode_label_lists if is_multi_label(corpus) else encode_label_column
    n_rows = 0
    for batch in corpus:
        if as_label is None:
            labels = encoded(batch.labels)
        else:
            labels = Labels(np.array([as_label]), np.zeros(len(batch.texts), np.int32))
        tally.add(labels, corpus)
        if is_whole:
            tally.check_so_far()
        check_class_count(len(tally.counts))
        yield from attach_labels(document_batches(batch.texts, n_rows), labels, None)
        n_rows += len(batch.texts)
    if is_whole:
        tally.check(corpus, known)


def is_multi_label(corpus: Corpus) -> bool:
    return corpus.request.multi_label


def corpus_source(
    corpus: Corpus, as_label: str | None = None, known: Collection[str] = (), tally: LabelTally | None = None
) -> DocumentStream:
    """Return a source of the corpus's `labelled_batches`."""
    return DocumentStream(lambda: labelled_batches(corpus, as_label, known, tally), corpus.is_repeatable)


def unlabelled_corpus_source(corpus: Corpus) -> DocumentStream:
    return corpus_source(corpus, "unlabelled", tally=LabelTally())


def require_updatable_model(saved: SavedModel, path: Path, operation: Operation = "update") -> FullTextModel:
    """Return the saved text model, or raise ValueError if files cannot update it or be forgotten by it."""
    try:
        saved.model.check_supports(operation)
        saved.check_has_no_class_weights()
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    model = require_text(saved, path)
    assert is_updatable_text(model)
    if not isinstance(model.classes[0], str):
        raise ValueError(f"The labels of {path} are not text, as labels in files are. Update it from Python.")
    return model

"""A corpus as a source for training."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from fastnb._base.label_sets import LabelSets
from fastnb._base.labels import Labels
from fastnb._learning.multi_label import label_sets_stream, train_multi_label
from fastnb._learning.pipeline import train
from fastnb._learning.run import Plan
from fastnb._learning.sources import Stream, TrainingSource
from fastnb._models.multi_label.counting import packed
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.text.counting import Labelled, labelled
from fastnb._models.text.model import TextModel
from fastnb._store.model_file import SavedModel
from fastnb._store.model_output import ModelTarget
from fastnb._store.training_input import TrainingInput
from fastnb._text.documents import document_batches
from fastnb.io._arrow import distinct, flattened
from fastnb.io._corpus import Corpus, reading_of
from fastnb.io._label_checks import LabelTally, check_class_count


def encoded_label_sets(lists: Any) -> LabelSets:
    counts, items = flattened(lists)
    classes, codes = encoded_labels(items)
    return LabelSets.of_pairs(classes, np.repeat(np.arange(len(lists)), counts), codes, len(lists))


def encoded_labels(column: Any) -> Labels:
    values, codes = distinct(column)
    classes, places = np.unique(np.array(values, dtype=str), return_inverse=True)
    return Labels(classes, places.astype(np.int32).take(codes))


def labelled_batches(
    corpus: Corpus, as_label: str | None = None, known: Collection[str] = (), tally: LabelTally | None = None
) -> Iterator[Labelled]:
    """Read a corpus in batches for counting, and check its labels against the model's `known` classes.

    `as_label` labels every document of a corpus that is read without labels. With a `tally` the labels
    are only counted into it: a shard is too little to judge them by.
    """
    is_whole, tally = tally is None, LabelTally() if tally is None else tally
    encoded = encoded_label_sets if is_multi_label(corpus) else encoded_labels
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
        one_each = packed(labels) if isinstance(labels, LabelSets) else labels
        yield from labelled(document_batches(batch.texts, n_rows), one_each, None)
        n_rows += len(batch.texts)
    if is_whole:
        tally.check(corpus, known)


def is_multi_label(corpus: Corpus) -> bool:
    return reading_of(corpus).request.multi_label


def corpus_source(
    corpus: Corpus, as_label: str | None = None, known: Collection[str] = (), tally: LabelTally | None = None
) -> Stream:
    """Return a source of the corpus's `labelled_batches`."""
    stream = label_sets_stream if is_multi_label(corpus) else Stream
    return stream(lambda: labelled_batches(corpus, as_label, known, tally), reading_of(corpus).is_repeatable)


def unlabelled_corpus_source(corpus: Corpus) -> Stream:
    return corpus_source(corpus, "unlabelled", tally=LabelTally())


def train_to_file(
    start: TextModel,
    source: TrainingSource,
    plan: Plan,
    target: ModelTarget,
    max_memory: int | str | None,
    training_input: TrainingInput,
) -> TextModel:
    model = train(start, source, plan).model
    check_class_count(len(model.classes))
    if plan.unlabelled is not None and len(model.classes) < 2:
        raise ValueError("The labelled documents have one class, and `unlabelled` needs two or more.")
    arguments = model.options() | {"max_memory": max_memory}
    target.write(SavedModel("TextClassifier", arguments, {}, model.checked(), training_input))
    return model


def train_multi_label_to_file(
    options: Mapping[str, Any],
    source: TrainingSource,
    plan: Plan,
    target: ModelTarget,
    training_input: TrainingInput,
) -> MultiLabelModel:
    """`options` are those of `MultiLabelTextClassifier`'s arguments that were given."""
    model = train_multi_label(options, source, plan)
    arguments = model.options() | dict(options)
    target.write(SavedModel("MultiLabelTextClassifier", arguments, {}, model, training_input))
    return model

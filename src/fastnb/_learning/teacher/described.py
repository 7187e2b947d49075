"""Has each description of a class learnt as a document of that class, which is never scored as a label is."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Self, TypeVar

import numpy as np

from fastnb._base.labels import encode_labels
from fastnb._learning.held_out_rows import HeldOutRows
from fastnb._learning.reservoir import Reservoir
from fastnb._learning.sample import Sample
from fastnb._learning.sources import DocumentSource, texts_source
from fastnb._learning.teacher.class_descriptions import spell_as_words
from fastnb._learning.training import Plan, Stage, TextTraining, Trained, best_trial
from fastnb._models.text.counting import Counted, Counter
from fastnb._models.text_models import FullTextModel
from fastnb._scoring.precision_threshold import PrecisionOutOfReachError

Taught = TypeVar("Taught", bound=FullTextModel)


def describe_classes(plan: Plan) -> Sample:
    """Return a document for each described class: its name in words, and then any line of text."""
    texts = []
    for label, line in plan.descriptions.items():
        name = spell_as_words(label)
        # The colon keeps a name from being taken for a copy of a labelled document of that one word.
        texts.append(f"{name}:" if line == name else f"{name}: {line}" if isinstance(label, str) else line)
    return Sample(texts, encode_labels(list(plan.descriptions)), np.ones(len(texts)))


def mark_descriptions(copy_keys: np.ndarray, plan: Plan) -> np.ndarray:
    """Return for each document, given its key, whether it is one of the plan's descriptions."""
    if not plan.descriptions:
        return np.zeros(len(copy_keys), bool)
    return np.isin(copy_keys, describe_classes(plan).copy_keys)


def has_unlabelled_class(training: TextTraining[Taught]) -> bool:
    """Return whether some class is known only by its description."""
    return bool(_list_unlabelled_classes(training))


def _list_unlabelled_classes(training: TextTraining[Taught]) -> list[Hashable]:
    if not training.plan.descriptions:
        return []
    earlier = training.start.classes.tolist() if training.start.n_documents else []
    known = {*earlier, *_drop_descriptions(training).labels.classes.tolist()}
    return [label for label in training.plan.descriptions if label not in known]


def _drop_descriptions(training: TextTraining[Trained]) -> Sample:
    """Return the training's sample with only the documents that have real labels."""
    sample = training.sample()
    return sample.take(np.flatnonzero(~mark_descriptions(sample.copy_keys, training.plan)))


class _JoinedSource(DocumentSource):
    """The documents of one source, and then those of another."""

    def __init__(self, first: DocumentSource, second: DocumentSource) -> None:
        self._first, self._second = first, second

    def count(self, counter: Counter[Counted], reservoir: Reservoir[Sample] | None) -> Counted:
        return counter.add(self._first.count(counter, reservoir), self._second.count(counter, reservoir))

    @contextmanager
    def fill_reservoir(self, reservoir: Reservoir[Sample]) -> Iterator[Self]:
        with self._first.fill_reservoir(reservoir) as first, self._second.fill_reservoir(reservoir) as second:
            yield type(self)(first, second)


def _add_descriptions(training: TextTraining[Taught]) -> Taught:
    described = describe_classes(training.plan)
    training.source = _JoinedSource(training.source, texts_source(described.texts, described.labels, None))
    training.n_described = len(described.texts)
    if (precision := training.plan.precision) is not None and (missing := _list_unlabelled_classes(training)):
        raise PrecisionOutOfReachError(
            f"No threshold for a precision of {precision:g} can be set: the class {missing[0]!r:.60} has no "
            "labelled documents, so mistakes on it cannot be counted. Label some."
        )
    if training.plan.scoring and len((labelled := _drop_descriptions(training)).labels.classes) > 1:
        training.tuning_sample = labelled
    return training.model


def _set_descriptions_aside(training: TextTraining[Trained]) -> Trained:
    """Leave the later stages only real labels to calibrate and to score on."""
    described, labelled = describe_classes(training.plan), _drop_descriptions(training)
    training.drawn_sample = labelled
    training.guessed = described if training.guessed is None else training.guessed.concatenate(described)
    if (rows := training.held_out) is not None:
        is_label = ~mark_descriptions(rows.copy_keys, training.plan)
        training.held_out = HeldOutRows(rows.classes, *(column[is_label] for column in rows[1:]))
    if training.trials and len(labelled.labels.classes) < 2:
        training.trials = [best_trial(training.trials)._replace(score=np.nan, n_scored=0)]
    return training.model


ADD_DESCRIPTIONS: Stage = Stage(_add_descriptions, lambda start, plan: bool(plan.descriptions))
SET_DESCRIPTIONS_ASIDE: Stage = Stage(_set_descriptions_aside, ADD_DESCRIPTIONS.is_wanted)

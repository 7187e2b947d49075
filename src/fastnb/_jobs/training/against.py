"""Trains a filter from examples of one class and a corpus, from which the other class is drawn.

The corpus holds wanted documents too, and a model that learnt one as unwanted would reject it. So each
drawn document is first scored by a model that has not seen it, and those that resemble the examples are
left out.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain, compress
from typing import TypeVar

import numpy as np

from fastnb._base.labels import Labels
from fastnb._jobs.input_options import InputOptions
from fastnb._jobs.opening import describe_training_input, open_training_corpus
from fastnb._jobs.train import labelled_batches
from fastnb._jobs.training.observer import JobObserver
from fastnb._jobs.training.request import TrainingOutcome, TrainingRequest
from fastnb._jobs.training.text import TextTrainer
from fastnb._learning.copies import copy_keys
from fastnb._learning.pipeline import train
from fastnb._learning.reservoir import DocumentReservoir
from fastnb._learning.sample import REFINING_LIMITS, Limits
from fastnb._learning.sources import DocumentStream, texts_source
from fastnb._learning.training import Plan
from fastnb._models.text.counting import LabelledBatch, attach_labels
from fastnb._models.text_models import choose_text_model
from fastnb._store.training_input import TrainingInput
from fastnb._text.documents import document_batches
from fastnb.io import Corpus
from fastnb.io._label_checks import LabelTally
from fastnb.io._reading import spelling_key, spool_pipes

Choice = TypeVar("Choice")

DRAWN_PER_EXAMPLE = 4
FEWEST_DRAWN = 2000
SCREENING_LIMITS = Limits(10_000, 12_000_000)  # of each class, for a model that screens the draw
SCREENING_FOLDS = 3
SCREENING_ROUNDS = 2  # the second round's models are misled by fewer wanted documents
MISSED_SHARE = 0.05  # of the examples, that may score below a drawn document that is kept
MOST_LEFT_OUT = 0.5  # of the draw


class FilterTrainer:
    """Trains a model of two classes: the request's examples, and documents drawn from its corpus."""

    known_classes: Sequence[str] = ()

    def __init__(self, request: TrainingRequest, cleanup: ExitStack) -> None:
        assert request.as_label is not None
        self._request, self._label = request, request.as_label
        self._other = "rest" if spelling_key(self._label) == spelling_key("other") else "other"
        self._trainer = TextTrainer(request, None, cleanup, [])
        examples = cleanup.enter_context(spool_pipes(self._trainer.corpus))
        choices = [examples]
        if request.inputs.text and not request.against_text:  # it may be meant for the corpus alone
            choices.append(examples.with_request(replace(examples.request, text=("text",))))
        self.corpus = _choose_readable(choices, lambda corpus: corpus)
        self._against, self._remembered = _open_corpus(request, is_text_used=self.corpus is examples)

    def fit(self, corpus: Corpus, observer: JobObserver) -> TrainingOutcome:
        """Draw the other class, and train on it and on the examples in `corpus`."""
        seed = self._request.settings.get("random_state")
        with observer.scanning("Reading examples", corpus):
            examples, keys = _sample_examples(corpus, seed)
        size = min(max(DRAWN_PER_EXAMPLE * len(keys), FEWEST_DRAWN), REFINING_LIMITS.n_documents)
        with observer.scanning("Drawing", self._against):
            drawn, n_read = _draw_documents(self._against, REFINING_LIMITS._replace(n_documents=size), seed)
        n_drawn, drawn = len(drawn), _take_texts(drawn, ~np.isin(copy_keys(drawn), keys))
        if not drawn:
            raise ValueError("The `against` corpus has no documents but copies of the examples.")
        with observer.working("Screening") as report_share:
            others = _take_texts(drawn, _screen_draw(examples, drawn, self._request.n_jobs, report_share))
        observer.note(
            f"Drew {n_drawn:,} of the corpus's {n_read:,} documents as {self._other!r}, and left out those "
            f"that are copies of the examples ({n_drawn - len(drawn):,}) or resemble them "
            f"({len(drawn) - len(others):,})."
        )
        if has_surplus := len(examples) > len(others):  # a model of mostly examples would keep too much
            observer.note(
                f"The corpus is small, so only {len(others):,} of the {len(keys):,} examples are learnt, "
                "to keep the classes even."
            )
        observer.corpus = corpus = corpus.with_request(replace(corpus.request, warn=lambda message: None))

        def read_batches() -> Iterator[LabelledBatch]:
            drawn_batches = _label_texts(others, self._other)
            if not has_surplus:
                return chain(labelled_batches(corpus, self._label), drawn_batches)
            return chain(_label_texts(examples[: len(others)], self._label), drawn_batches)

        source = DocumentStream(read_batches, is_repeatable=True)
        outcome = self._trainer.fit_source(source, [corpus, self._against], self._remembered, observer)
        reason = "the corpus has no labels to test on. Label a random sample of it for 'fastnb evaluate'"
        card = outcome.saved.card._replace(score=None, no_score_reason=reason, wanted_class=self._label)
        return outcome._replace(saved=outcome.saved._replace(card=card))


def _open_corpus(request: TrainingRequest, is_text_used: bool) -> tuple[Corpus, TrainingInput]:
    """Open the corpus as `filter` will with no flags, or else with the flags of the examples.

    Return it with the defaults that the model stores for its input.
    """
    given, paths = request.inputs._replace(label=None), request.against or []
    plain = InputOptions(label=None, skip_bad_rows=given.skip_bad_rows, encoding_errors=given.encoding_errors)
    text = request.against_text or given.text
    choices = [plain._replace(text=text), given._replace(text=text)]
    if text and is_text_used and not request.against_text:
        choices.insert(0 if given.no_header or text[0].isdecimal() else 1, plain)
    inputs = _choose_readable(choices, lambda inputs: open_training_corpus(inputs, paths))
    corpus = open_training_corpus(inputs, paths)
    return corpus, describe_training_input(inputs, corpus)


def _choose_readable(choices: list[Choice], open_corpus: Callable[[Choice], Corpus]) -> Choice:
    """Return the first choice under which a corpus starts to read, or else the first of all.

    A pipe cannot be tried, so it gets the first.
    """
    for choice in choices:
        with suppress(ValueError):
            corpus = open_corpus(choice)
            if corpus.is_repeatable:
                next(iter(corpus.with_request(replace(corpus.request, warn=lambda message: None))), None)
            return choice
    return choices[0]


def _sample_examples(corpus: Corpus, seed: int | None) -> tuple[list[str], np.ndarray]:
    """Return a sample of the examples, and the key by which the copies of each of them are found."""
    reservoir, keys = DocumentReservoir(seed, SCREENING_LIMITS), []
    for documents, _, _ in map(reservoir.offer, labelled_batches(corpus, "example")):
        keys.append(copy_keys(list(map(documents.text, range(len(documents))))))
    return reservoir.sample().texts, np.concatenate(keys)


def _draw_documents(corpus: Corpus, limits: Limits, seed: int | None) -> tuple[list[str], int]:
    """Return a random sample of a corpus, which depends on its texts alone, and the size of the corpus."""
    reservoir = DocumentReservoir(seed, limits)
    try:
        for batch in labelled_batches(corpus, "other", tally=LabelTally()):
            reservoir.offer(batch)
    except ValueError as error:  # a reader's advice names the option of the examples
        raise ValueError(str(error).replace("`text`", "`against_text`")) from None
    if not reservoir.n_offered:
        raise ValueError("There are no documents in the `against` corpus.")
    return reservoir.sample().texts, reservoir.n_offered


def _screen_draw(
    examples: list[str], drawn: list[str], n_jobs: int | None, report_share: Callable[[float], None]
) -> np.ndarray:
    """Return which drawn documents score lower than nearly all examples, when neither has been learnt."""
    texts, is_example = examples + drawn, np.arange(len(examples) + len(drawn)) < len(examples)
    folds, lengths = copy_keys(texts) % np.uint64(SCREENING_FOLDS), np.array(list(map(len, texts)))
    is_kept = np.ones(len(texts), bool)
    for step in range(SCREENING_ROUNDS):
        scores = np.empty(len(texts))
        for fold in np.unique(folds).tolist():
            parts = [np.flatnonzero(is_kept & (folds != fold) & side) for side in (is_example, ~is_example)]
            if not all(map(len, parts)):  # there are too few documents to hold any out
                return is_kept[~is_example]
            parts[0] = parts[0][: len(parts[1])]  # a model of mostly examples takes too much for one
            rows = np.concatenate([part[: SCREENING_LIMITS.count_fitting(lengths[part])] for part in parts])
            labels = Labels(np.arange(2), is_example[rows].astype(np.int32))
            source = texts_source([texts[row] for row in rows.tolist()], labels, None)
            model = train(choose_text_model({}), source, Plan(n_jobs)).model
            log_proba = model.predict(_take_texts(texts, folds == fold), "log_proba", n_jobs)
            scores[folds == fold] = log_proba[:, 1] - log_proba[:, 0]
            report_share((step + (fold + 1) / SCREENING_FOLDS) / SCREENING_ROUNDS)
        cutoff = max(
            min(np.quantile(scores[is_example], MISSED_SHARE), 0),
            np.quantile(scores[~is_example], 1 - MOST_LEFT_OUT),
        )
        is_kept = is_example | (scores <= cutoff)
    return is_kept[~is_example]


def _take_texts(texts: list[str], is_taken: np.ndarray) -> list[str]:
    return list(compress(texts, is_taken.tolist()))


def _label_texts(texts: list[str], label: str) -> Iterator[LabelledBatch]:
    labels = Labels(np.array([label]), np.zeros(len(texts), np.int32))
    return attach_labels(document_batches(iter(texts)), labels, None)

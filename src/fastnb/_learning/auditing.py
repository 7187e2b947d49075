"""Judges every row's label by a model that has seen neither the row nor its copies.

Only one fold's model exists at a time.

Tuning sees every fold, which flatters the accuracy of a small corpus a little. A label that no other text has
gets a probability of 0. An empty text is judged by the prior alone. With fewer than 20 different texts, the
probabilities are not calibrated.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from typing import NamedTuple, cast

import numpy as np

from fastnb._base.labels import Label, Labels, join_classes, places_in
from fastnb._learning.calibration import count_documents_wanted, fit_temperature
from fastnb._learning.copies import conflict_numbers, copy_keys
from fastnb._learning.held_out import HeldOutScores, Splitter
from fastnb._learning.pipeline import train
from fastnb._learning.sample import Sample
from fastnb._learning.sources import DocumentStream
from fastnb._learning.spool import Spool
from fastnb._learning.training import Observer, Plan, Training
from fastnb._learning.tuning import TUNE
from fastnb._models.text.counting import CountingTask, LabelledBatch, attach_labels
from fastnb._models.text.estimation import Estimation
from fastnb._models.text.model import TextModel
from fastnb._models.text_models import FullTextModel
from fastnb._scoring.priors import validate_prior
from fastnb._scoring.temperature import Temperature
from fastnb._scoring.weights import log
from fastnb._text.analysis import Analysis
from fastnb._text.documents import document_batches

FOLDS, FEWER_FOLDS = 10, 5
MANY_TERMS = 500_000  # with more, building a fold's model is most of the work, so there are fewer
SCORING = "accuracy"  # what an audit's own tuning maximises
WORDS_AGAINST = 5
WORDS = Analysis(min_length=1, symbols=True)


class LabelFindings(NamedTuple):
    """What held-out models say of each row's label. Each array has an item for each row."""

    suspects: np.ndarray  # the rows, the most doubtful first
    probability: np.ndarray  # of the row's own label
    suggested: np.ndarray  # the number of its best class
    suggested_probability: np.ndarray
    conflicts: np.ndarray  # see `conflict_numbers`
    accuracy: float


class LabelledTexts(NamedTuple):
    """A corpus whose texts are kept on disk, and whose labels are in memory."""

    texts: Spool
    labels: Labels
    keys: np.ndarray  # equal for copies

    @classmethod
    def from_batches(cls, batches: Iterable[LabelledBatch], cleanup: ExitStack) -> "LabelledTexts":
        """Read the batches into a temporary file, which lasts as long as `cleanup`."""
        spool, labels, keys = Spool(cleanup), [], []
        for documents, own_labels, _ in batches:
            texts = list(map(documents.text, range(len(documents))))
            spool.extend(texts)
            keys.append(copy_keys(texts))
            labels.append(own_labels)
        classes = reduce(join_classes, (part.classes for part in labels), np.empty(0))
        if len(classes) < 2:
            raise ValueError(
                f"An audit needs documents of at least two classes, and these have {len(classes)}."
            )
        codes = np.concatenate([part.renumber_classes(classes).codes for part in labels])
        return cls(spool, Labels(classes, codes), np.concatenate(keys))

    def source(
        self, rows: np.ndarray, report: Callable[[float], None] = lambda share: None
    ) -> DocumentStream:
        """Return these rows, which must be in order, as a source for training that reports its progress."""

        def read_batches() -> Iterator[LabelledBatch]:
            for piece, texts in self.texts.pieces(rows):
                labels = self.labels.take(piece).drop_unused_classes()
                yield from attach_labels(document_batches(texts, int(piece[0])), labels, None)
                report((piece[-1] + 1) / len(self.keys))

        return DocumentStream(read_batches, is_repeatable=True)


class Auditor(ABC):
    """Cross-validates a corpus. A subclass deals the folds, and builds the model that lacks each."""

    _folds: np.ndarray  # the number of each row's fold

    def __init__(self, corpus: LabelledTexts, plan: Plan) -> None:
        self.corpus, self._plan = corpus, plan
        self._classes, self._codes, _ = corpus.labels

    @abstractmethod
    def _model_without(self, fold: int) -> FullTextModel | None:
        """Return the calibrated model of the other folds, or None if they have no documents or no terms."""

    def verdicts(self) -> LabelFindings:
        """Score every row with the model that lacks its fold."""
        n_rows = len(self._codes)
        own, best, suggested = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows, np.int32)
        for model, rows, texts in self._iterate_folds("Scoring", np.arange(n_rows)):
            scores = np.full((len(rows), len(self._classes)), -np.inf)
            if model is None:
                scores[:] = self._log_prior_without(self._folds[rows[0]])
            else:
                places = places_in(self._classes, model.classes)
                scores[:, places] = model.predict(texts, "log_proba", self._plan.n_jobs)
            own[rows] = scores[np.arange(len(rows)), self._codes[rows]]
            best[rows], suggested[rows] = scores.max(axis=1), scores.argmax(axis=1)
        conflicts = conflict_numbers(self.corpus.texts, self.corpus.keys, self._codes)
        suspects = np.argsort(own, kind="stable")  # by logarithms, which do not round to 0
        accuracy = float(np.mean(suggested == self._codes))
        return LabelFindings(
            suspects, np.exp(own, out=own), suggested, np.exp(best, out=best), conflicts, accuracy
        )

    def words_against(self, rows: np.ndarray) -> Iterator[tuple[int, list[str]]]:
        """Yield each of these rows, in any order, with the words that most favour the best other class."""
        for model, piece, texts in self._iterate_folds("Explaining", rows):
            labels = self._classes[self._codes[piece]].tolist()
            for row, text, label in zip(piece.tolist(), texts, labels, strict=True):
                yield row, [] if model is None else _words_against(model, text, label)

    def _iterate_folds(
        self, action: str, rows: np.ndarray
    ) -> Iterator[tuple[FullTextModel | None, np.ndarray, list[str]]]:
        """Yield some of the rows at a time, with their texts and the model that lacks their fold."""
        folds, n_done = self._folds[rows], 0
        with self._plan.observer.working(action) as report:
            for fold in np.unique(folds).tolist():
                model = self._model_without(fold)
                for piece, texts in self.corpus.texts.pieces(rows[folds == fold], 8 * len(self._classes)):
                    yield model, piece, texts
                    n_done += len(piece)
                    report(n_done / len(rows))

    def _estimation_without(self, fold: int, estimation: Estimation) -> Estimation | None:
        """Return the settings with any prior cut to the other folds' classes, or None if none can remain."""
        remains = self._class_count_without(fold) > 0
        if estimation.class_prior is None:
            return estimation if remains.any() else None
        prior = np.array(estimation.class_prior)[remains]
        return replace(estimation, class_prior=prior) if prior.any() else None

    def _class_count_without(self, fold: int) -> np.ndarray:
        return np.bincount(self._codes[self._folds != fold], minlength=len(self._classes))

    def _log_prior_without(self, fold: int) -> np.ndarray:
        count = self._class_count_without(fold)
        return log(count / count.sum() if count.any() else np.full(len(count), 1 / len(count)))


class _SubtractingAuditor(Auditor):
    """Audits with plain Naive Bayes, which counts the corpus once and subtracts each fold's counts."""

    def __init__(self, start: TextModel, corpus: LabelledTexts, plan: Plan) -> None:
        super().__init__(corpus, plan)
        # The first of each set of copies stands for it. They are in the order of their keys, which is random.
        splitter = Splitter(corpus.keys)
        self._originals = splitter.originals
        model = self._tune_settings(replace(start, estimation=replace(start.estimation, refine=False)))
        with plan.observer.working("Counting") as report:
            source = corpus.source(np.arange(len(self._codes)), report)
            statistics = source.count(CountingTask(model.analysis, plan.n_jobs, plan.budget), None)
        self._model = model.add_statistics(statistics, plan.budget)
        replace(self._model).validate()  # on a copy, as the estimate is not worth keeping
        n_folds = FOLDS if len(statistics.terms) <= MANY_TERMS else FEWER_FOLDS
        self._folds = splitter.stratified_fold_numbers(self._codes, n_folds)
        self._temperature: Temperature | None = None  # of the models that it is fitted on
        self._temperature = self._fit_temperature()

    def _tune_settings(self, start: TextModel) -> TextModel:
        """Return the untrained model with tuned settings, if the plan asks for tuning, chosen without the
        copies.
        """
        if self._plan.scoring is None:
            return start
        if np.ptp(self._codes[self._originals]) == 0:  # one class is left, so there is nothing to choose
            return TextModel.untrained(self._plan.fixed)
        source = self.corpus.source(np.sort(self._originals))
        with ExitStack() as cleanup:
            return TUNE.apply(Training(start, start, source, self._plan, cleanup, TUNE.limits))

    def _fit_temperature(self) -> Temperature | None:
        """Fit a temperature on as few folds as will do, since each costs a model."""
        n_rows = count_documents_wanted(len(self._classes))
        chosen = self._originals[np.argsort(self._folds[self._originals], kind="stable")[:n_rows]]
        parts = []
        for model, rows, texts in self._iterate_folds("Calibrating", np.sort(chosen)):
            if model is not None:
                held = Sample(texts, self.corpus.labels.take(rows), np.ones(len(rows)))
                parts.append(HeldOutScores.from_model(cast(TextModel, model), held, self._plan.n_jobs))
        return fit_temperature(parts)

    def _model_without(self, fold: int) -> TextModel | None:
        if (estimation := self._estimation_without(fold, self._model.estimation)) is None:
            return None
        source, plan = self.corpus.source(np.flatnonzero(self._folds == fold)), self._plan
        statistics = source.count(CountingTask(self._model.analysis, plan.n_jobs, plan.budget), None)
        whole = replace(self._model, estimation=estimation, temperature=self._temperature)
        rest = whole.subtract_statistics(statistics)
        return rest if rest is not None and len(rest.pruned_statistics.terms) else None


class _RefittingAuditor(Auditor):
    """Audits with the default model, whose SVM has to be fitted anew without each fold."""

    def __init__(self, start: FullTextModel, corpus: LabelledTexts, plan: Plan) -> None:
        super().__init__(corpus, plan)
        validate_prior(start.estimation.class_prior, len(self._classes))
        self._start, self._folds = (
            start,
            Splitter(corpus.keys).stratified_fold_numbers(self._codes, FEWER_FOLDS),
        )
        self._has_terms = False

    def verdicts(self) -> LabelFindings:
        findings = super().verdicts()
        if not self._has_terms:  # in any fold, which is an error if the whole corpus has none either
            self._train_on(self._start, np.arange(len(self._codes))).validate()
        return findings

    def _model_without(self, fold: int) -> FullTextModel | None:
        if (estimation := self._estimation_without(fold, self._start.estimation)) is None:
            return None
        model = self._train_on(
            replace(self._start, estimation=estimation), np.flatnonzero(self._folds != fold)
        )
        try:
            model.validate()
        except ValueError:
            return None
        self._has_terms = True
        return model

    def _train_on(self, start: FullTextModel, rows: np.ndarray) -> FullTextModel:
        return train(start, self.corpus.source(rows), self._plan._replace(observer=Observer())).model


def new_auditor(start: FullTextModel, corpus: LabelledTexts, plan: Plan) -> Auditor:
    """Return the auditor of a corpus under the settings of an untrained model, which the plan may tune."""
    if start.is_default_model:
        return _RefittingAuditor(start, corpus, plan)
    return _SubtractingAuditor(cast(TextModel, start), corpus, plan)


def _words_against(model: FullTextModel, text: str, label: Label) -> list[str]:
    """Return the few words of the text that argue most against the label."""
    if len(model.classes) < 2:
        return []
    if label in model.classes:
        against = {str(term): -odds for term, odds in model.explain(text, label).contributions}
    else:  # nothing is known of the label, so these are the words for the best class
        against = {str(term): odds for term, odds in model.explain(text).contributions}
    if model.analysis.analyzer != "word":  # a word gets the sum of its character n-grams
        terms_of = model.analysis.terms
        against = {
            word: sum(against.get(term, 0) for term in terms_of(f" {word} ")) for word in WORDS.terms(text)
        }
    return [
        word for word in sorted(against, key=lambda word: -against[word])[:WORDS_AGAINST] if against[word] > 0
    ]

"""What the stages of training share: the plan, the progress reports and the state of one training."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from fastnb._learning.held_out_rows import HeldOutRows, LeakedRows
from fastnb._learning.reservoir import Reservoir
from fastnb._learning.sample import TUNING_LIMITS, Limits, Sample
from fastnb._learning.sources import DocumentSource, DocumentStream, TrainingSource
from fastnb._scoring.model_card import ModelCard

Trained = TypeVar("Trained")  # the type of the model
Source = TypeVar("Source", bound=TrainingSource)
Drawn = TypeVar("Drawn")  # the type of a sample of its training data
ReportShare = Callable[[float], None]  # is called with the share of some work that is done


class Trial(NamedTuple):
    """One candidate of a search, and its held-out score."""

    settings: dict[str, Any]  # the estimator's arguments
    score: float  # an estimate, if it was scored on fewer documents than the first trial
    n_scored: int


def best_trial(trials: list[Trial]) -> Trial:
    """Return the first of the trials that have the highest score."""
    return max(trials, key=lambda trial: trial.score)


class Observer:
    """Receives reports on the progress of training. This base class ignores them."""

    shows_progress = False  # whether it draws progress bars

    def reading(self, action: str) -> AbstractContextManager[object]:
        """Return a context that lasts for one pass over the labelled data."""
        return nullcontext()

    def reading_unlabelled(self, action: str) -> AbstractContextManager[object]:
        """Return a context that lasts for one pass over the unlabelled documents."""
        return nullcontext()

    def tuning(self, n_documents: int) -> AbstractContextManager[ReportShare]:
        """Return a context that lasts for a search, and gives a function to report its progress to."""
        return nullcontext(lambda share: None)

    def working(self, action: str) -> AbstractContextManager[ReportShare]:
        """Return a context that lasts for other long work, and gives a function to report its progress to."""
        return nullcontext(lambda share: None)

    def encoding(self) -> AbstractContextManager[ReportShare]:
        """Return a context that lasts while a teacher reads, with a function to report its progress to."""
        return self.working("Encoding")

    def tuned(self, trials: list[Trial]) -> None:
        """Receive the candidates of a search that has ended."""

    def guessed(self, n_documents: int, held_out: str) -> None:
        """Receive the number of unlabelled documents that were learnt, and the evidence that they helped."""

    def weighed_teacher(self, verdict: str) -> None:
        """Receive a sentence on how far the teacher was trusted, and why."""


class TextEmbedder(Protocol):
    """What training asks of a teacher."""

    def embed(self, texts: Sequence[str], observer: Observer) -> np.ndarray:
        """Return a float32 row of unit length for each text."""


class Plan(NamedTuple):
    """How to train. The settings that the model has to remember are in the model itself."""

    n_jobs: int | None = None
    budget: int | None = None  # bytes, for counting
    scoring: str | None = None  # what tuning maximises; None is no tuning
    fixed: Mapping[str, Any] = {}  # the arguments that tuning leaves as given
    observer: Observer = Observer()
    unlabelled: DocumentStream | None = None  # its labels are not read
    precision: float | None = None  # that the card's threshold is to reach
    precision_classes: tuple[object, ...] = ()  # the classes that the threshold is for; empty is all
    reports_score: bool = False  # whether to measure a held-out score even where that takes extra work
    card: ModelCard = ModelCard()  # of the model that an update starts from
    teacher: TextEmbedder | None = None  # helps to guess the labels of `unlabelled`
    descriptions: Mapping[Hashable, str] = {}  # for the teacher; a class here need not have a label
    class_factors: Mapping[Hashable, float] | None = None  # that the labels' sample weights include


@dataclass
class Training(Generic[Trained, Source, Drawn]):
    """The state of one call of `train`, which its stages read and add to."""

    start: Trained
    model: Trained  # as the stages so far have left it
    source: Source
    plan: Plan
    cleanup: ExitStack
    limits: Limits | None  # of the largest sample that a stage will ask for, if any will
    drawn_sample: Drawn | None = None
    tuning_sample: Drawn | None = None  # if a search is to score only a part of that sample
    trials: list[Trial] = field(default_factory=list)
    guessed: Sample | None = None  # of the unlabelled documents, under the labels that they were counted with
    n_rows: int | None = None  # of a table, that were learnt; its model knows only their weight
    n_guessed: int = 0  # the unlabelled documents that were learnt
    n_described: int = 0  # the descriptions of classes that were learnt as documents
    held_out: HeldOutRows | None = None  # from the last stage that has held rows out of such a model
    leaked: LeakedRows | None = None  # of a table's sample
    n_candidates: int = 1  # the settings that were compared on those same rows
    card: ModelCard = field(default_factory=ModelCard)  # of the new model, once the last stage has run

    def sample(self) -> Drawn:
        """Return a sample of the training data.

        Counting draws it too, so only an earlier call costs a pass.
        """
        if self.drawn_sample is None:
            reservoir = self.new_reservoir()
            assert reservoir is not None
            with self.plan.observer.reading("Sampling"):
                self.source = self.cleanup.enter_context(self.source.fill_reservoir(reservoir))
            self.drawn_sample = reservoir.sample()
        return self.drawn_sample

    def new_reservoir(self) -> Reservoir[Drawn] | None:
        """Return an empty reservoir, or None if no stage needs a sample or one has been drawn."""
        if self.limits is None or self.drawn_sample is not None:
            return None
        return self.source.new_reservoir(self.model, self.limits)


TextTraining = Training[Trained, DocumentSource, Sample]


@dataclass(frozen=True)
class Stage(Generic[Trained, Source, Drawn]):
    """One step of training, such as counting or calibration."""

    apply: Callable[[Training[Trained, Source, Drawn]], Trained]  # returns the next model
    is_wanted: Callable[[Trained, Plan], bool] = lambda start, plan: True  # is asked before any stage runs
    limits: Limits | None = TUNING_LIMITS  # of the largest sample that it asks for

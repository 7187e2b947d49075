"""What to train on files, and what came of it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from fastnb._base.option_rules import check_options
from fastnb._base.threads import check_n_jobs
from fastnb._jobs.input_options import InputOptions, check_label
from fastnb._jobs.settings import ParsedFlags, parse_model_settings
from fastnb._learning.teacher.class_descriptions import parse_descriptions
from fastnb._learning.training import Plan
from fastnb._models.capabilities import reads_table
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import check_precision
from fastnb._store.model_file import AnyTextModel, SavedModel, read_model
from fastnb.io import Corpus
from fastnb.io._reading import STDIN

if TYPE_CHECKING:
    from distributed import Client

    from fastnb._models.mixed.model import MixedModel


class TrainingRequest(NamedTuple):
    """What to train, and on which files. From `update` to `n_jobs`, each field is a flag of `train`."""

    data: list[str]
    inputs: InputOptions
    settings: ParsedFlags  # those of the model that were given
    update: Path | None = None
    as_label: str | None = None
    against: list[str] | None = None
    against_text: list[str] | None = None
    unlabelled: list[str] | None = None
    teacher: object = None
    descriptions: dict[str, str] | None = None
    tune: bool = False
    scoring: str | None = None
    precision: float | None = None
    classes: list[str] | None = None
    table: bool = False
    ignore: list[str] | None = None
    column: list[str] | None = None
    max_memory: object = None
    scheduler: str | None = None
    n_jobs: int | None = None
    stop_word_file: str | None = None
    is_for_folds: bool = False  # whether several models are trained, to be tested and thrown away
    connect: "Callable[[str], AbstractContextManager[Client]] | None" = None  # opens `scheduler`

    @classmethod
    def from_options(cls, data: list[str], inputs: InputOptions, options: ParsedFlags) -> Self:
        """Build a request from options that have the names of flags, and check what needs no file."""
        fields = {name: value for name, value in options.items() if name in cls._fields}
        if isinstance(words := options.get("stop_words"), str) and words != "english":
            fields["stop_word_file"] = words
        described = parse_descriptions(fields.get("descriptions"))
        fields["descriptions"] = {check_label(str(name)): text for name, text in described.items()} or None
        request = cls(data, inputs, parse_model_settings(options), **fields)
        check_n_jobs(request.n_jobs)
        if request.precision is not None:
            check_precision(request.precision)
        elif request.classes:
            raise ValueError("`class` needs `precision`: it names the class that must have that precision.")
        if STDIN in data and STDIN in (*(request.unlabelled or ()), *(request.against or ())):
            raise ValueError("Standard input cannot give both the labelled and the unlabelled documents.")
        return request

    @property
    def has_only_descriptions(self) -> bool:
        """Whether descriptions of the classes stand in for all labelled documents."""
        return bool(self.descriptions) and not (self.data or self.is_for_folds)

    @property
    def input_paths(self) -> list[str]:
        """The files that training reads, apart from the model to update."""
        others = [*(self.unlabelled or ()), *(self.against or ()), self.stop_word_file]
        return [*self.data, *filter(None, others)]

    def read_old_model(self) -> SavedModel | None:
        """Read the model to update, if there is one, and refuse options that do not go together."""
        old = read_model(self.update) if self.update else None
        facts = {"as": self.as_label, "no_labels": self.has_only_descriptions}
        kind = "table_model_update" if old and reads_table(old.model) else "text_model_update"
        is_multi_label = self.inputs.multi_label or (old is not None and old.model.is_multi_label)
        reading = {"label": self.inputs.given_label_columns, "multi_label": is_multi_label}
        options = self._asdict() | self.inputs._asdict() | reading | dict(self.settings)
        check_options(options | facts | {kind: self.update})
        return old

    def new_plan(self, old: SavedModel | None) -> Plan:
        """Return the part of the training plan that is the same for every kind of model."""
        return Plan(
            self.n_jobs,
            precision=self.precision,
            precision_classes=tuple(self.classes or ()),
            reports_score=not (self.is_for_folds or self.against),
            card=old.card if old else ModelCard(),
        )

    def connect_to_scheduler(self) -> "AbstractContextManager[Client]":
        """Return a context manager that gives a client of the request's cluster."""
        from fastnb._cluster.connection import connect_to_cluster

        assert self.scheduler is not None
        return (self.connect or connect_to_cluster)(self.scheduler)


class TrainingOutcome(NamedTuple):
    """A model that was trained on files, and the input that it learnt from."""

    saved: SavedModel
    model: "AnyTextModel | MixedModel"  # that of `saved`
    n_labelled: int  # the labelled documents or rows that were added
    corpora: list[Corpus]
    old: SavedModel | None = None  # the model that was updated
    has_guesses: bool = False  # whether it also learnt from unlabelled documents

"""Measures how well a request for training does, on records that each of its models has not learnt."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from fastnb._base.checks import check_choice
from fastnb._base.option_rules import check_options
from fastnb._base.temporary import temporary_file
from fastnb._jobs.evaluate import ReportOptions, open_evaluator
from fastnb._jobs.settings import ParsedFlags
from fastnb._jobs.train import encode_label_column, encode_label_lists
from fastnb._jobs.training import JobObserver, Trainer, TrainingRequest, open_trainer
from fastnb._jobs.training.observer import FoldObserver
from fastnb._jobs.validation.folds import FoldSplit
from fastnb._jobs.validation.records import RecordFacts
from fastnb._models.capabilities import reads_table
from fastnb._scoring.precision_threshold import find_classes
from fastnb.io import Corpus
from fastnb.io._label_checks import LabelTally
from fastnb.io._subsets import BatchSpool, CorpusSubset

if TYPE_CHECKING:
    from fastnb._jobs.validation.times import TimeSplit

MOST_FOLDS = 1000


@dataclass(frozen=True)
class SplitOptions:
    """How to divide the records. Each field is a flag of `validate`."""

    folds: int = 5
    group: str | None = None
    time: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.folds, Integral) or not 2 <= int(self.folds) <= MOST_FOLDS:
            raise ValueError(
                f"`folds` must be a whole number from 2 to {MOST_FOLDS}, not {self.folds!r:.40}."
            )
        check_options(vars(self))
        if self.date_order is not None:
            check_choice("`date_order`", self.date_order, ("dmy", "mdy"))


def run_validation(
    request: TrainingRequest, splitting: SplitOptions, reporting: ReportOptions, observer: JobObserver
) -> tuple[ParsedFlags, Corpus]:
    """Train and test a model for each fold. Return `evaluate`'s report of all the tests, and the input."""
    request = request._replace(is_for_folds=True)
    split_by = [column for column in (splitting.group, splitting.time) if column is not None]
    with ExitStack() as cleanup:
        with _name_split_option(splitting):
            trainer = open_trainer(request, cleanup, reporting.keep or (), split_by)
        corpus = trainer.corpus
        others = [*request.input_paths, *([str(request.update)] if request.update else [])]
        evaluator = cleanup.enter_context(
            open_evaluator(reporting, corpus, request.n_jobs, "validate", others)
        )
        split = _new_split(request, splitting, trainer, cleanup)
        # A table is read from its files each time, since each model parses the cells its own way.
        spool = None if corpus.request.is_table else BatchSpool(cleanup.enter_context(temporary_file()))
        with observer.scanning("Splitting", corpus), _name_split_option(splitting):
            classes = _survey_records(trainer, split, spool)
        find_classes(np.array(classes), reporting.classes)
        n_unread, description = corpus.skipped, split.settle()
        n_undated = corpus.skipped - n_unread
        # Equal rows of a table at different times are separate observations, and no copies.
        if spool is not None and not isinstance(split, FoldSplit):
            split.exclude_copies(spool)
        for fold in range(split.n_splits):
            learnt = CorpusSubset(corpus, partial(split.mark_training, fold=fold), spool)
            tested = CorpusSubset(corpus, partial(split.mark_test, fold=fold), spool)
            with observer.scanning(f"Fold {fold + 1} of {split.n_splits}", learnt):
                model = trainer.fit(learnt, FoldObserver(observer)).model
                if reads_table(model):
                    tested.parse_cells_as(model.columns)
                evaluator.add(model, tested)
            del model  # before the next one is trained
            if tested.skipped + n_undated > corpus.skipped:  # cells that turned out not to parse
                corpus.skipped, corpus.problems = tested.skipped + n_undated, tested.problems
        return evaluator.finish() | {"validation": description}, corpus


def _new_split(
    request: TrainingRequest, options: SplitOptions, trainer: Trainer, cleanup: ExitStack
) -> "FoldSplit | TimeSplit":
    facts, n_folds = RecordFacts(cleanup.enter_context(temporary_file())), int(options.folds)
    if options.time is None:
        seed = request.settings.get("random_state", 0)
        return FoldSplit(facts, n_folds, options.group, trainer.corpus.request.is_table, seed)
    from fastnb._jobs.validation.times import TimeSplit

    return TimeSplit(facts, n_folds, options.time, options.date_order, trainer.corpus)


def _survey_records(trainer: Trainer, split: "FoldSplit | TimeSplit", spool: BatchSpool | None) -> list[str]:
    """Read the whole input once, show it to the split, check its labels, and return the classes."""
    corpus, tally = trainer.corpus, LabelTally()
    encode_labels = encode_label_lists if corpus.request.multi_label else encode_label_column
    for batch in corpus:
        tally.add(labels := encode_labels(batch.labels), corpus)
        tally.check_so_far()
        split.add(batch, labels)
        if spool is not None:
            spool.add(batch, corpus.bytes_read)
    if corpus.request.is_table and not corpus.request.exact_labels:
        from fastnb._jobs.tables import refuse_missing_marks

        refuse_missing_marks(tally.counts, trainer.known_classes)
    tally.check(corpus, trainer.known_classes)
    classes = sorted({*tally.counts, *trainer.known_classes})
    if len(classes) < 2 and not corpus.request.multi_label:
        raise ValueError("The records all have one label, and validation needs two or more.")
    return classes


@contextmanager
def _name_split_option(options: SplitOptions) -> Iterator[None]:
    """Make an error about the group or time column, which is read as a kept one, name its own option."""
    try:
        yield
    except ValueError as error:
        name, column = ("group", options.group) if options.time is None else ("time", options.time)
        if column is None or repr(column) not in str(error) or "`keep`" not in str(error):
            raise
        raise ValueError(str(error).replace("`keep`", f"`{name}`")) from None

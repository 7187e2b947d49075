"""Trains a model of any kind on files. `train`, `validate` and their Python functions all come here."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from fastnb._jobs.training.observer import JobObserver
from fastnb._jobs.training.request import TrainingOutcome, TrainingRequest
from fastnb._jobs.training.text import TextTrainer
from fastnb._models.capabilities import reads_table
from fastnb._store.model_output import claim_model_file
from fastnb.io import Corpus

__all__ = ["JobObserver", "Trainer", "TrainingOutcome", "TrainingRequest", "open_trainer", "run_training"]


class Trainer(Protocol):
    """A checked request with its input open, which can train on all of that input or on parts of it."""

    corpus: Corpus
    known_classes: Sequence[str]  # of the model that is updated

    def fit(self, corpus: Corpus, observer: JobObserver) -> TrainingOutcome:
        """Train a model on the corpus."""


def run_training(
    request: TrainingRequest, output: Path | None, overwrite: bool, observer: JobObserver
) -> TrainingOutcome:
    """Train the model of a request, and write it if there is an `output`, which is checked first."""
    with ExitStack() as cleanup:
        target = None
        if output is not None:
            updated = [request.update] if request.update else []
            target = cleanup.enter_context(claim_model_file(output, request.input_paths, overwrite, updated))
        trainer = open_trainer(request, cleanup)
        outcome = trainer.fit(trainer.corpus, observer)
        if target is not None:
            target.write(outcome.saved)
    return outcome


def open_trainer(
    request: TrainingRequest, cleanup: ExitStack, keep: Sequence[str] = (), split_by: Sequence[str] = ()
) -> Trainer:
    """Check a request, and return the trainer for its kind of model.

    The batches of its corpus carry the `keep` columns, and the `split_by` columns that folds are made by.
    """
    old, kept = request.read_old_model(), list(dict.fromkeys([*keep, *split_by]))
    if reads_table(old.model) if old else request.table:
        from fastnb._jobs.training.table import TableTrainer, TableUpdater  # these need pyarrow

        if old:
            return TableUpdater(request, old, cleanup, kept)
        return TableTrainer(request, cleanup, kept, [*split_by])
    if request.against:
        from fastnb._jobs.training.against import FilterTrainer

        return FilterTrainer(request, cleanup)
    return TextTrainer(request, old, cleanup, kept)

"""Evaluates a saved model on files, compares it with a baseline, and stores a threshold in it."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from fastnb._jobs.evaluate import open_evaluator
from fastnb._jobs.evaluate.baseline import BaselineReader
from fastnb._jobs.evaluate.options import ReportOptions
from fastnb._jobs.opening import read_model_for_files
from fastnb._models.protocol import Model
from fastnb._scoring.precision_threshold import PrecisionThreshold, find_classes
from fastnb._store.model_file import SavedModel
from fastnb._store.model_output import claim_model_file
from fastnb.io import Corpus
from fastnb.io._outputs import check_output_path, input_paths
from fastnb.io._reading import spool_pipes


class FileModel(NamedTuple):
    """A model that reads files, and the contents of its own file."""

    model: Model[object]
    saved: SavedModel


class EvaluationInput(NamedTuple):
    """How a caller opens the labelled files, and follows the reading."""

    open_labelled: Callable[[FileModel], Corpus]
    open_unlabelled: Callable[[FileModel, list[str]], Corpus]
    watch_reading: Callable[[Corpus], AbstractContextManager[object]]


def read_file_model(path: str | Path) -> FileModel:
    """Read a text or table model from `path`."""
    return FileModel(*read_model_for_files(Path(path)))


def evaluate_model_file(
    path: Path,
    inputs: EvaluationInput,
    options: ReportOptions,
    n_jobs: int | None,
    baseline: Path | None = None,
    save: Path | None = None,
) -> tuple[dict[str, Any], SavedModel]:
    """Return the report on the model at `path`, and that model with any threshold that was saved.

    The model is read under the lock of `save`, so that an update in place by another process is not lost.
    """
    others = [] if baseline is None else [baseline]
    with ExitStack() as stack:
        target = save and stack.enter_context(claim_model_file(save, [], options.overwrite, [path]))
        own = read_file_model(path)
        options = options.with_wanted_class(own.saved.card)
        find_classes(own.model.classes, options.classes)
        old = None if baseline is None else read_file_model(baseline)
        corpus = inputs.open_labelled(own)
        if own.model.is_multi_label:
            corpus = exclude_delimiters_in_classes(corpus, own.model.classes.tolist())
        if save is not None:
            check_output_path(save, [*others, *input_paths(corpus)])
            if save.resolve() in [Path(output).resolve() for output in options.outputs]:
                raise ValueError(f"{save} is named for both the model and another output. Give each its own.")
        reader = None
        if old is not None:
            corpus = stack.enter_context(spool_pipes(corpus))
            found = cast("list[str]", corpus.sources)  # they stand for their paths, and for the pipes' copies
            old_corpus = _open_baseline_corpus(corpus, inputs.open_unlabelled(old, found))
            reader = stack.enter_context(closing(BaselineReader(old.model, old_corpus, n_jobs)))
        with open_evaluator(options, corpus, n_jobs, "evaluate", [path, *others]) as evaluator:
            with inputs.watch_reading(corpus):
                evaluator.add(own.model, corpus, own.saved.card, reader)
            report = evaluator.finish()
            saved = (
                with_threshold(own.saved, evaluator.new_threshold) if options.saves_threshold else own.saved
            )
            if target:
                target.write(saved)
            return report, saved


def with_threshold(saved: SavedModel, threshold: PrecisionThreshold | None) -> SavedModel:
    """Return the saved model with another threshold on its card."""
    return saved._replace(card=saved.card._replace(threshold=threshold))


def exclude_delimiters_in_classes(corpus: Corpus, classes: Iterable[object]) -> Corpus:
    """Return the corpus, read so that no mark inside a class's name is taken for the delimiter of labels."""
    names = "".join(map(str, classes))
    choices = "".join(mark for mark in corpus.request.label_delimiter_choices if mark not in names)
    return corpus.with_request(replace(corpus.request, label_delimiter_choices=choices))


def _open_baseline_corpus(corpus: Corpus, unlabelled: Corpus) -> Corpus | None:
    """Return the corpus as the baseline reads it, or None if it reads the same documents as the model."""
    request, own = corpus.request, unlabelled.request
    if not (request.is_table or own.is_table):
        own = replace(request, model_text=own.model_text, mail_headers=own.mail_headers)
        if own == request:
            return None
    return corpus.with_request(replace(own, keep=(), warn=lambda message: None))

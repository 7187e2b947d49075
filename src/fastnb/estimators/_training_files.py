"""Trains and validates classifiers on files."""

import os
import pathlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from fastnb._jobs.input_options import InputOptions, check_label
from fastnb._jobs.settings import SETTING_NAMES, ParsedFlags
from fastnb._jobs.training import JobObserver, TrainingRequest, run_training
from fastnb._learning.card_changes import warn_if_threshold_fell
from fastnb.estimators import import_public_name
from fastnb.estimators._files import Path, list_texts, warn_of_skipped
from fastnb.io._urls import require_local

if TYPE_CHECKING:
    from fastnb.estimators._base import Classifier
    from fastnb.estimators._report import Report

_FOR_FOLDS = (
    "update",
    "unlabelled",
    "teacher",
    "descriptions",
    "tune",
    "scoring",
    "table",
    "ignore",
    "column",
    "max_memory",
    "n_jobs",
)
_FOR_ONE_MODEL = ("as_label", "against", "against_text", "precision", "classes", "scheduler")
_REPEATED = (
    "text",
    "label",
    "missing",
    "unlabelled",
    "against",
    "against_text",
    "classes",
    "ignore",
    "column",
)


def train_files(
    paths: Path | Iterable[Path], output: Path | None = None, *, overwrite: bool = False, **options: object
) -> "Classifier":
    """Train a classifier on files of any size. This is `fastnb train`.

    Parameters
    ----------
    paths : path, glob or URL, or a list of them
        Files of labelled records, or folders with a subfolder for each class. With `descriptions`, the
        list may be empty.
    output : path, default=None
        Where to save the model. It is checked before training starts.
    overwrite : bool, default=False
        Whether to replace an `output` that would be refused, such as a file of other data.
    **options
        The flags of `fastnb train`, with underscores: ``text="body"``, ``table=True``, ``refine=False``,
        ``ngram_range=(1, 2)``, ``precision=0.95``, ``update="old.fnb"``. `--as` is `as_label`, and
        `--class` is `classes`. A flag that may repeat takes one value or a list, and `column` also takes
        a dict of kinds. `teacher` may also be an object with ``encode(texts)``. `--describe` is
        `descriptions`: a dict with a line of text for each class, or a list of the classes' names.

    Returns
    -------
    TextClassifier, MultiLabelTextClassifier or MixedNB
        The fitted classifier, as `fastnb.load` would give it. Its labels are strings.

    Examples
    --------
    >>> import pathlib, tempfile, fastnb
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "mail.csv")
    ...     _ = path.write_text("body,label\\nwin cash,spam\\nlunch at noon,ham\\n")
    ...     model = fastnb.train_files(path, text="body")
    >>> model.predict(["win cash"]).tolist()
    ['spam']
    """
    request = _build_request("train_files", paths, options, (*_FOR_FOLDS, *_FOR_ONE_MODEL))
    outcome = run_training(request, _local_path(output), bool(overwrite), JobObserver())
    for corpus in outcome.corpora:
        warn_of_skipped(corpus)
    if outcome.old is not None:
        warn_if_threshold_fell(outcome.old.card, outcome.saved.card)
    classifier: Classifier = import_public_name(outcome.saved.estimator)._from_saved_model(outcome.saved)
    return classifier


def validate_files(
    paths: Path | Iterable[Path],
    *,
    folds: int = 5,
    group: str | int | None = None,
    time: str | int | None = None,
    date_order: str | None = None,
    classes: object = None,
    precision: float | None = None,
    errors: Path | None = None,
    keep: str | Iterable[str] | None = None,
    plot: Path | None = None,
    overwrite: bool = False,
    **options: object,
) -> "Report":
    """Cross-validate the model that `train_files` would make. This is `fastnb validate`.

    The folds are stratified, and keep together the copies of a record, whatever their case and spacing.
    The records are streamed, and one model is in memory at a time.

    Parameters
    ----------
    paths : path, glob or URL, or a list of them
    folds : int, default=5
        The number of folds. With `time`, the newest one record in so many is tested.
    group : str or int, default=None
        A column, such as a customer's id. Records with the same value stay in one fold.
    time : str or int, default=None
        A column of dates or numbers. One model learns the older records, and is tested on the newest.
        Neither this nor `group` is a feature of a table model, unless `column` gives it a kind.
    date_order : {"dmy", "mdy"}, default=None
        How to read a date such as 01/02/2024, if no date in `time` shows it.
    classes, precision, errors, keep, plot, overwrite
        As in `evaluate_files`.
    **options
        As in `train_files`, except for `as_label`, `against` and `scheduler`.

    Returns
    -------
    Report
        What `evaluate` gives, over all the tested records. Its `validation` says how they were chosen.

    Examples
    --------
    >>> import pathlib, tempfile, fastnb
    >>> rows = "".join(f"win cash {n},spam\\nlunch at {n},ham\\n" for n in range(10))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "mail.csv")
    ...     _ = path.write_text("text,label\\n" + rows)
    ...     report = fastnb.validate_files(path)
    >>> report.documents, report.accuracy
    (20, 1.0)
    """
    from fastnb._jobs.evaluate import ReportOptions
    from fastnb._jobs.validation import SplitOptions, run_validation
    from fastnb.estimators._report import Report

    group, time = (None if column is None else str(column) for column in (group, time))
    splitting = SplitOptions(folds, group, time, date_order)
    reporting = ReportOptions(
        list_texts(classes), precision, _local_path(errors), list_texts(keep), _local_path(plot), overwrite
    )
    request = _build_request("validate_files", paths, options, _FOR_FOLDS)
    report, corpus = run_validation(request, splitting, reporting, JobObserver())
    warn_of_skipped(corpus)
    return Report(report, ())


def _build_request(
    function: str, paths: Path | Iterable[Path], options: ParsedFlags, offered: Iterable[str]
) -> TrainingRequest:
    """Turn a function's keywords into the request that the flags of those names would make."""
    given = dict(options)
    if "header" in given:  # as `read_corpus` and the messages have it
        given["no_header"] = not given.pop("header")
    for name in given.keys() - {*offered, *InputOptions._fields, *SETTING_NAMES}:
        raise TypeError(f"{function}() has no option {name!r}. Its options are the flags of the command.")
    given = {name: value for name, value in given.items() if value is not None}
    if isinstance(kinds := given.get("column"), Mapping):
        given["column"] = [f"{column}:{kind}" for column, kind in kinds.items()]
    given |= {name: list_texts(given[name]) for name in _REPEATED if name in given}
    if isinstance(given.get("stop_words"), os.PathLike):
        given["stop_words"] = os.fspath(given["stop_words"])
    if "as_label" in given:
        given["as_label"] = check_label(given["as_label"])
    given["update"] = _local_path(given.get("update"))
    inputs = InputOptions(**{name: given.pop(name) for name in InputOptions._fields if name in given})
    return TrainingRequest.from_options(list_texts(paths) or [], inputs, given)


def _local_path(path: Path | None) -> pathlib.Path | None:
    return None if path is None else pathlib.Path(require_local(path))

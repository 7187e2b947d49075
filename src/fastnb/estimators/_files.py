"""Applies a classifier to files."""

import os
import pathlib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from fastnb._base.option_rules import check_options
from fastnb._base.temporary import temporary_folder
from fastnb._base.threads import check_n_jobs
from fastnb._cluster.connection import connect_to_cluster
from fastnb._jobs.class_scores import class_indices
from fastnb._jobs.evaluate import ReportOptions
from fastnb._jobs.evaluate.files import EvaluationInput, FileModel, evaluate_model_file, read_file_model
from fastnb._jobs.filter import FilterJob, FilterSummary, choose_selection, run_filter
from fastnb._jobs.input_options import InputOptions
from fastnb._jobs.mapping import run_job
from fastnb._jobs.model_input import with_model_defaults
from fastnb._jobs.predict import PredictJob, build_results, names_result_format
from fastnb._models.capabilities import reads_table
from fastnb._models.protocol import Model
from fastnb._store.model_file import write_model
from fastnb._store.training_input import TrainingInput
from fastnb.estimators._evaluate import find_destination, store_threshold
from fastnb.estimators._methods import ModelMethods
from fastnb.estimators._predictor import Predictor
from fastnb.estimators._report import Report
from fastnb.io import Corpus, read_corpus

if TYPE_CHECKING:
    from distributed import Client

    from fastnb.estimators._base import Classifier

Path = str | os.PathLike[str]


def filter_files(
    model: "Classifier | Predictor | Path",
    sources: Path | Iterable[Path],
    output: Path,
    *,
    classes: object = None,
    min_probability: float | None = None,
    top_fraction: float | None = None,
    min_log_odds: float | None = None,
    rejected: Path | None = None,
    split: bool = False,
    annotate: bool = False,
    overwrite: bool = False,
    client: "Client | str | None" = None,
    n_jobs: int | None = None,
    **reading: Any,
) -> FilterSummary:
    """Keep the records of a class, as they are. This is `fastnb filter`.

    Parameters
    ----------
    model : fitted classifier of text or of tables, a Predictor, or the local path of its file
    sources : path, glob or URL, or a list of them
    output, rejected : path
        Where the kept records go, and the others: a file, or a folder for shards.
    classes : label or list of labels, default=None
        The class to keep. Several count as one. None is the classes of the model's stored threshold.
    min_probability, top_fraction, min_log_odds : float, default=None
        At most one threshold. With none, a record is kept if `decide` gives it one of `classes`.
    split : bool, default=False
        Whether to write a subfolder for each predicted class.
    annotate : bool, default=False
        Whether to add the label and scores to each record.
    overwrite : bool, default=False
        Whether to replace files that hold other data, were edited, or came from other inputs.
    client : distributed.Client or a scheduler's address, default=None
        None runs on this machine, as a table model must.
    n_jobs : int, default=None
        The number of threads. None is every usable core, or one for each task of a cluster.
    **reading
        Keywords of `fastnb.io.read_corpus`, such as `text` and `skip_bad_rows`.
        For a table model, `missing` gives one or more strings that stand for a missing value.

    Returns
    -------
    named tuple
        `records_read`, `records_kept`, `bytes_read`, `bytes_kept`, and the `min_log_odds` that
        `top_fraction` came to. Its attribute `records_unlabelled` counts those that a stored threshold
        left without a label.

    Notes
    -----
    `top_fraction` ranks by log-odds, because probabilities round to 1 on long documents. It keeps at most
    0.5% more records than were asked for, and all that tie at the threshold, which it finds in one to three
    extra passes. Any threshold given here replaces a stored one, and `min_probability=0` turns that off.

    Text records and mail pass through byte for byte, and Parquet and Arrow keep their schema, metadata and
    compression. Blank lines and repeated headers are left out. Records that `skip_bad_rows` skips, or that a
    stored threshold leaves unlabelled, go to `rejected`. Several inputs go to one file only if their formats
    and columns agree. A single Parquet or Arrow output gains the input's `key=value` folders as columns.

    `annotate` adds `fastnb_label` and `fastnb_probability`, and with `classes` also
    `fastnb_class_probability` and `fastnb_log_odds`. Plain lines and mail have no fields to add to. Under
    `split`, a label that is unsafe as a folder's name is changed, and ends in a digest.
    """
    check_n_jobs(n_jobs)
    outputs = (os.fspath(output),) if rejected is None else (os.fspath(output), os.fspath(rejected))
    reading["label"] = None
    with model_file(model) as path, nullcontext() if client is None else connect_to_cluster(client) as client:
        classifier, _ = own = read_file_model(path)
        check_options({"client": client is not None, "table_model": reads_table(classifier)})
        corpus = _open_input(own, sources, reading).with_raw_records()
        selection = choose_selection(
            classifier, own.saved.card, classes, min_probability, min_log_odds, top_fraction, bool(split)
        )
        job = FilterJob(outputs, selection, bool(annotate), bool(split))
        summary = run_filter(job, classifier, path, corpus, n_jobs, client, bool(overwrite))
    warn_of_skipped(corpus)
    return summary


def predict_files(
    model: "Classifier | Predictor | Path",
    sources: Path | Iterable[Path],
    output: Path,
    *,
    output_format: str | None = None,
    top_k: int | None = None,
    min_probability: float | None = None,
    classes: object = None,
    known_share: bool = False,
    raw: bool = False,
    overwrite: bool = False,
    n_jobs: int | None = None,
    **reading: Any,
) -> int:
    """Write a label for each record of some files, in order. This is `fastnb predict`.

    A model's stored threshold leaves unsure records unlabelled. `fastnb.distributed.predict_files` does the
    same on a cluster.

    Parameters
    ----------
    model : fitted classifier of text or of tables, a Predictor, or the local path of its file
    sources : path, glob or URL, or a list of them
    output : path or URL
        A .csv, .jsonl or .parquet file, perhaps .gz or .zst, or a folder/ for a file per input.
    output_format : {"csv", "jsonl", "parquet"}, default=None
        None goes by the output's name.
    top_k : int, default=None
        Gives this many of the likeliest labels. None is one, or those that a multi-label model gives.
    min_probability : float, default=None
        Leaves a label empty below this probability, in place of a stored threshold. 0 labels every record.
    classes : label or list of labels, default=None
        Adds this class's probability and log-odds. Several count as one.
    known_share : bool, default=False
        Whether to add the share of each document's terms that the model knows.
    raw : bool, default=False
        Whether to leave CSV cells that look like formulas unescaped.
    overwrite : bool, default=False
        Whether to replace files that hold other data or were edited.
    n_jobs : int, default=None
        The number of threads. None is every usable core.
    **reading
        Keywords of `fastnb.io.read_corpus`, such as `text`, `keep` and `skip_bad_rows`.
        For a table model, `missing` gives one or more strings that stand for a missing value.

    Returns
    -------
    int
        The number of rows written.

    Examples
    --------
    >>> import fastnb, pathlib, tempfile
    >>> model = fastnb.TextClassifier().fit(["good film", "dull film"], ["pos", "neg"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "new.csv").write_text("text\\nso good\\nso dull\\n")
    ...     fastnb.predict_files(model, f"{folder}/new.csv", f"{folder}/labelled.csv", keep="text")
    2
    """
    check_n_jobs(n_jobs)
    output = os.fspath(output)
    results = build_results(output, output_format, top_k, min_probability, raw, known_share)
    if not (output_format or names_result_format(output)):
        results = replace(results, format=None)
    with model_file(model) as path:
        own = read_file_model(path)
        check_options({"known_share": bool(known_share), "table_model": reads_table(own.model)})
        corpus = _open_input(own, sources, reading | {"label": None})
        results = replace(results, chosen=class_indices(own.model, classes))
        job = PredictJob((output,), results.with_stored_threshold(own.saved.card))
        counts = run_job(
            job, own.model, path, corpus, n_jobs, bare_is_folder=False, overwrite=bool(overwrite)
        )
    warn_of_skipped(corpus)
    return counts["rows"]


def evaluate_files(
    model: "Classifier | Predictor | Path",
    sources: Path | Iterable[Path],
    *,
    classes: object = None,
    precision: float | None = None,
    baseline: "Classifier | Predictor | Path | None" = None,
    save: bool | Path = False,
    errors: Path | None = None,
    plot: Path | None = None,
    overwrite: bool = False,
    n_jobs: int | None = None,
    **reading: Any,
) -> Report:
    """Measure a model on labelled files of any size. This is `fastnb evaluate`.

    Parameters
    ----------
    model : fitted classifier of text or of tables, a Predictor, or the local path of its file
    sources : path, glob or URL, or a list of them
    classes, precision, baseline, save
        As for `fastnb.evaluate`. Each model reads the columns that it was trained on.
    errors : path, default=None
        A .csv, .jsonl or .parquet file for the mistakes, the surest first. `keep` adds columns to it.
    plot : path, default=None
        A .png, .svg or .pdf file for the confusions, calibration and thresholds. It needs matplotlib.
    overwrite : bool, default=False
        Whether to replace files that hold other data or were edited.
    n_jobs : int, default=None
        The number of threads. None is every usable core.
    **reading
        Keywords of `fastnb.io.read_corpus`, such as `text`, `label`, `keep` and `skip_bad_rows`.
        For a table model, `missing` gives one or more strings that stand for a missing value.

    Returns
    -------
    Report
        Its attributes are the keys of `fastnb evaluate --json`, and `to_dict()` gives them all.

    Examples
    --------
    >>> import fastnb, pathlib, tempfile
    >>> model = fastnb.TextClassifier().fit(["good film", "dull film"], ["pos", "neg"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "test.csv").write_text("text,label\\nso good,pos\\nso dull,neg\\n")
    ...     fastnb.evaluate_files(model, f"{folder}/test.csv").accuracy
    1.0
    """
    check_n_jobs(n_jobs)
    options = ReportOptions(
        classes, precision, errors, reading.get("keep"), plot, bool(overwrite), bool(save)
    )
    destination = find_destination(model, save)
    if reading.get("label", "") is None:
        raise ValueError("Evaluation needs a label column.")

    def open_labelled(own: FileModel) -> Corpus:
        if reading.get("multi_label") and not own.model.is_multi_label:
            raise ValueError(
                "This model gives each document one label, so `multi_label=True` does not apply."
            )
        return _open_input(own, sources, reading | {"multi_label": own.model.is_multi_label})

    def open_unlabelled(old: FileModel, found: list[str]) -> Corpus:
        left_out = ("multi_label", "label_delimiter", "text" if reads_table(old.model) else "missing")
        return _open_input(
            old, found, {k: v for k, v in reading.items() if k not in left_out} | {"label": None}
        )

    @contextmanager
    def watch_reading(corpus: Corpus) -> Iterator[None]:
        yield
        warn_of_skipped(corpus)

    measured = model._fitted_model() if isinstance(model, ModelMethods) else None
    inputs = EvaluationInput(open_labelled, open_unlabelled, watch_reading)
    with model_file(model) as path, nullcontext() if baseline is None else model_file(baseline) as old_path:
        old = None if old_path is None else pathlib.Path(old_path)
        fields, saved = evaluate_model_file(pathlib.Path(path), inputs, options, n_jobs, old, destination)
    if save and destination is None:
        store_threshold(cast("Classifier", model), cast("Model[object]", measured), saved.card.threshold)
    return Report(fields, saved.model.classes.tolist())


def _open_input(own: FileModel, sources: Path | Iterable[Path], reading: dict[str, Any]) -> Corpus:
    """Open the sources as this model reads them, with its training columns as the defaults."""
    remembered, reading = own.saved.training_input, dict(reading)
    missing = InputOptions(missing=list_texts(reading.pop("missing", None))).missing_marks
    if not reads_table(own.model):
        if missing:
            raise ValueError("`missing` is for table models, and this model reads text.")
        return with_model_defaults(read_corpus(sources, **reading), remembered, reading)
    from fastnb._jobs.tables import read_as_model_rows

    check_options({"text": "text" in reading, "table_model": True})
    defaults: dict[str, Any] = {"header": remembered.header, "label": remembered.label_columns or "label"}
    remembered = remembered.fill_unset_from(TrainingInput(missing=missing))
    return read_as_model_rows(own.model, read_corpus(sources, **defaults | reading), remembered)


def list_texts(values: object) -> list[str] | None:
    """Return one value or several as the strings that a repeated flag would give."""
    if values is None:
        return None
    several = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [os.fspath(value) if isinstance(value, os.PathLike) else str(value) for value in several]


@contextmanager
def model_file(model: "Classifier | Predictor | Path") -> Iterator[str]:
    """Yield the path of the model's file, saving a classifier to a temporary file first.

    Workers read the file, and a rerun recognises the model by it.
    """
    if isinstance(model, str | os.PathLike):
        yield os.fspath(model)
        return
    if not isinstance(model, ModelMethods):
        raise TypeError(f"model must be a fastnb classifier or a path, not a {type(model).__name__}.")
    with temporary_folder() as scratch:
        write_model(model._to_saved_model(), path := os.path.join(scratch, "model.fnb"))
        yield path


def warn_of_skipped(corpus: Corpus) -> None:
    """Warn of how many bad records the corpus skipped, if it skipped any."""
    if corpus.skipped:
        warnings.warn(f"Bad records skipped: {corpus.skipped:,}. " + " ".join(corpus.problems), stacklevel=3)

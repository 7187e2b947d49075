"""Applies a classifier to files."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from fastnb._base.option_rules import check_options
from fastnb._base.temporary import temporary_folder
from fastnb._base.threads import check_n_jobs
from fastnb._cluster.connection import connect_to_cluster
from fastnb._jobs.class_scores import class_indices
from fastnb._jobs.filter import FilterJob, FilterSummary, Selection, run_filter
from fastnb._jobs.model_input import with_model_defaults
from fastnb._models.capabilities import reads_table
from fastnb._models.protocol import Model
from fastnb._store.model_file import read_model, require_text
from fastnb.io import Corpus, read_corpus

if TYPE_CHECKING:
    from distributed import Client

    from fastnb.estimators._base import Classifier

Path = str | os.PathLike[str]


def filter_files(
    model: "Classifier | Path",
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
    model : fitted classifier of text or of tables, or the local path of its file
    sources : path, glob or URL, or a list of them
    output, rejected : path
        Where the kept records go, and the others: a file, or a folder for shards.
    classes : label or list of labels, default=None
        The class to keep. Several count as one.
    min_probability, top_fraction, min_log_odds : float, default=None
        At most one threshold. With none, a record is kept if it is predicted as one of `classes`.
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

    Returns
    -------
    named tuple
        `records_read`, `records_kept`, `bytes_read`, `bytes_kept`, and the `min_log_odds` that
        `top_fraction` came to.
    """
    check_n_jobs(n_jobs)
    outputs = (os.fspath(output),) if rejected is None else (os.fspath(output), os.fspath(rejected))
    reading["label"] = None
    with model_file(model) as path, nullcontext() if client is None else connect_to_cluster(client) as client:
        classifier, corpus = _read_model_and_input(path, sources, reading, on_cluster=client is not None)
        corpus = corpus.with_raw_records()
        selection = Selection(class_indices(classifier, classes), min_probability, min_log_odds, top_fraction)
        job = FilterJob(outputs, selection, bool(annotate), bool(split))
        summary = run_filter(job, classifier, path, corpus, n_jobs, client, bool(overwrite))
    warn_of_skipped(corpus)
    return summary


def _read_model_and_input(
    path: str, sources: Path | Iterable[Path], reading: dict[str, Any], on_cluster: bool
) -> tuple[Model[object], Corpus]:
    """Read a text or table model from `path`, and open the sources as that model reads them."""
    saved = read_model(path)
    if not reads_table(saved.model):
        corpus = with_model_defaults(read_corpus(sources, **reading), saved.training_input, reading)
        return require_text(saved, path), corpus
    from fastnb._jobs.tables import read_as_model_rows, stringify_column_names

    check_options({"client": on_cluster, "text": "text" in reading, "table_model": True})
    table_model = stringify_column_names(saved.model)
    reading.setdefault("header", saved.training_input.header)
    corpus = read_corpus(sources, **reading)
    return table_model, read_as_model_rows(table_model, corpus, saved.training_input)


@contextmanager
def model_file(model: "Classifier | Path") -> Iterator[str]:
    """Yield the path of the model's file, saving a classifier to a temporary file first.

    Workers read the file, and a rerun recognises the model by it.
    """
    if isinstance(model, str | os.PathLike):
        yield os.fspath(model)
        return
    if not hasattr(model, "_from_saved_model"):
        raise TypeError(f"model must be a fastnb classifier or a path, not a {type(model).__name__}.")
    with temporary_folder() as scratch:
        model.save(path := os.path.join(scratch, "model.fnb"))
        yield path


def warn_of_skipped(corpus: Corpus) -> None:
    """Warn of how many bad records the corpus skipped, if it skipped any."""
    if corpus.skipped:
        warnings.warn(f"Bad records skipped: {corpus.skipped:,}. " + " ".join(corpus.problems), stacklevel=3)

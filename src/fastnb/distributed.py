"""Training and prediction on a Dask cluster. Needs the `dask` extra."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from sklearn.base import clone

from fastnb._base.checks import check_whole
from fastnb._base.threads import check_n_jobs
from fastnb._cluster.connection import connect_to_cluster
from fastnb._cluster.shards import Shard, file_shards, frame_shards
from fastnb._jobs.class_scores import class_indices
from fastnb._jobs.cluster_training import ClusterSource
from fastnb._jobs.mapping import run_in_parts
from fastnb._jobs.model_input import with_model_defaults
from fastnb._jobs.predict import PredictJob, build_results
from fastnb._store.model_file import read_text_model
from fastnb._store.training_input import TrainingInput
from fastnb.estimators._files import model_file, warn_of_skipped
from fastnb.estimators._text_classifier import TextClassifier, fit_source
from fastnb.estimators._text_classifier_cv import TextClassifierCV, tune_source
from fastnb.io import Corpus, read_corpus
from fastnb.io._reading import STDIN

if TYPE_CHECKING:
    from dask.dataframe import DataFrame
    from distributed import Client

__all__ = ["fit_files", "predict_files"]

Sources: TypeAlias = "str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | DataFrame"

# The key is the `fit` method, because a subclass that overrides it would be trained wrongly.
FIT_FUNCTIONS: dict[object, Callable[..., TextClassifier | TextClassifierCV]] = {
    TextClassifier.fit: fit_source,
    TextClassifierCV.fit: tune_source,
}


def fit_files(
    sources: Sources,
    classifier: TextClassifier | TextClassifierCV | None = None,
    *,
    client: "Client | str | None" = None,
    **reading: Any,
) -> TextClassifier | TextClassifierCV:
    """Return a new classifier, as a single machine would train it on the same documents.

    The workers count. The SVM, tuning and calibration run in this process, on a sample that they draw.

    Parameters
    ----------
    sources : path, glob or URL, a list of them, or a Dask DataFrame
        Every worker must see the files at the same paths.
    classifier : TextClassifier or TextClassifierCV, default=None
        Gives the settings, and does not change. `TextClassifierCV()` is the default model, and None is
        `TextClassifier()`, plain Naive Bayes. Its `n_jobs` is the threads of each task; None is one.
    client : distributed.Client or a scheduler's address, default=None
        None is the current client.
    **reading
        Keywords of `fastnb.io.read_corpus`, such as `text`, `label` and `skip_bad_rows`.

    Returns
    -------
    TextClassifier or TextClassifierCV
    """
    classifier = TextClassifier() if classifier is None else classifier
    if getattr(type(classifier), "fit", None) not in FIT_FUNCTIONS:
        raise TypeError(
            f"classifier must be a TextClassifier or a TextClassifierCV, not a {type(classifier).__name__}."
        )
    if reading.get("label", "") is None:
        raise ValueError("Training needs a label column.")
    if reading.get("multi_label"):
        raise ValueError("fit_files gives a document one label. Run fastnb train --multi-label --scheduler.")
    corpus, shards = _open_shards(sources, reading)
    source = ClusterSource(lambda: connect_to_cluster(client), shards, corpus)
    fitted = FIT_FUNCTIONS[type(classifier).fit](clone(classifier), source)
    warn_of_skipped(corpus)
    return fitted


def predict_files(
    model: TextClassifier | TextClassifierCV | str | os.PathLike[str],
    sources: Sources,
    output: str | os.PathLike[str],
    *,
    client: "Client | str | None" = None,
    output_format: str | None = None,
    top_k: int = 1,
    min_probability: float | None = None,
    classes: object = None,
    known_share: bool = False,
    raw: bool = False,
    overwrite: bool = False,
    n_jobs: int | None = None,
    **reading: Any,
) -> list[str]:
    """Write one part for each input file or partition.

    A part that is already there for the same model, file and options is kept. Other parts of the
    same inputs are replaced.

    Parameters
    ----------
    model : fitted TextClassifier, TextClassifierCV or MultiLabelTextClassifier, or its file's local path
    sources, client
        As for `fit_files`.
    output : path or URL
        A folder that the workers share, and that holds nothing but parts.
    output_format : {"csv", "jsonl", "parquet"}, default=None
        None goes by the folder's suffix, and is otherwise CSV.
    top_k, min_probability, known_share, raw
        As the flags of `fastnb predict`. At ``top_k=1``, a multi-label model goes by its threshold. A
        stored precision threshold leaves unsure documents unlabelled, unless `min_probability` is given.
    classes : label or list of labels, default=None
        Adds this class's probability and log-odds, as `--class` does. Several count as one.
    overwrite : bool, default=False
        Whether to remove parts that were edited, or that came from other inputs. Otherwise they stop the job.
    n_jobs : int, default=None
        The threads of each task. None is one.
    **reading
        Keywords of `fastnb.io.read_corpus`, such as `text`, `keep` and `skip_bad_rows`.

    Returns
    -------
    list of str
        The parts' paths, in the order of the input.
    """
    check_n_jobs(n_jobs)
    k = None if check_whole("top_k", top_k, 1) == 1 else top_k
    results = build_results(os.fspath(output), output_format, k, min_probability, raw, known_share)
    with connect_to_cluster(client) as client, model_file(model) as path:
        text_model, saved = read_text_model(path)
        corpus, shards = _open_shards(sources, reading | {"label": None}, saved.training_input)
        results = results.with_stored_threshold(saved.card)
        job = PredictJob((os.fspath(output),), replace(results, chosen=class_indices(text_model, classes)))
        outcome = run_in_parts(job, text_model, path, corpus, n_jobs, client, shards, bool(overwrite))
    warn_of_skipped(corpus)
    return outcome.paths


def _open_shards(
    sources: Sources, reading: dict[str, Any], remembered: TrainingInput | None = None
) -> tuple[Corpus, list[Shard]]:
    """Open files or a Dask DataFrame as a corpus, and split it into a shard for each task."""
    is_frame = hasattr(sources, "dtypes")
    if is_frame and not (hasattr(sources, "to_delayed") and getattr(sources, "ndim", None) == 2):
        raise TypeError("A table must be a Dask DataFrame, such as dask.dataframe.from_pandas makes.")
    # A DataFrame's corpus checks and holds the options, and is never read.
    corpus = read_corpus(STDIN if is_frame else sources, **reading)
    if remembered is not None:
        corpus = with_model_defaults(
            corpus, remembered._replace(format=None) if is_frame else remembered, reading
        )
    return corpus, frame_shards(sources, corpus) if is_frame else file_shards(corpus)

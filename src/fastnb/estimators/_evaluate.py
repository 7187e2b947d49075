"""Measures a model on labelled documents or rows that are in memory."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

from fastnb._base.columns import read_column, read_table
from fastnb._base.label_sets import encode_label_sets
from fastnb._base.labels import Labels, encode_labels
from fastnb._base.threads import check_n_jobs, split_evenly
from fastnb._jobs.class_scores import PIECE_SCORES
from fastnb._jobs.evaluate.baseline import answer_rows
from fastnb._jobs.evaluate.evaluator import Evaluator, check_label_count
from fastnb._jobs.evaluate.files import with_threshold
from fastnb._jobs.evaluate.metrics import NO_DOCUMENTS
from fastnb._jobs.evaluate.options import ReportOptions
from fastnb._models.protocol import Model
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import PrecisionThreshold, find_classes
from fastnb._store.model_output import claim_model_file
from fastnb.estimators._methods import ModelMethods
from fastnb.estimators._predictor import Predictor
from fastnb.estimators._report import Report
from fastnb.estimators._update_lock import with_update_lock
from fastnb.io._urls import require_local

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

    from fastnb.estimators._base import Classifier

AnyModel: TypeAlias = "Classifier[Any] | Pipeline | Predictor | str | os.PathLike[str]"


class _OpenModel(NamedTuple):
    """A model in any of the forms that `evaluate` takes."""

    owner: ModelMethods[Any]  # the classifier or the Predictor
    model: Model[object]
    card: ModelCard
    convert: Callable[[Any], object]  # from some of X to the rows that the model scores


def evaluate(
    model: AnyModel,
    X: object,
    y: object,
    *,
    classes: object = None,
    precision: float | None = None,
    baseline: "AnyModel | None" = None,
    save: bool | str | os.PathLike[str] = False,
    overwrite: bool = False,
    n_jobs: int | None = None,
) -> Report:
    """Measure a model on labelled documents or rows. This is `fastnb evaluate`.

    Parameters
    ----------
    model : fitted fastnb classifier, a pipeline that ends in one, a Predictor, or a model's path
    X : n_samples documents, or a matrix or table of n_samples rows
        As the model's `predict` takes them. They should be new to the model.
    y : n_samples labels, in any form that the model's `fit` takes
        A label that is no class of the model counts as an error.
    classes : label or list of labels, default=None
        Adds `ranking`: this class's ROC AUC and average precision. Several count as one.
    precision : float, default=None
        Adds `threshold`, the lowest at which the answers reach this precision with 90% confidence. With
        `classes` and without `save`, it adds to `ranking` the one that just reaches it on these documents.
    baseline : like `model`, default=None
        Adds `baseline`, a paired test against this model, whose "verdict" is "better", "worse" or
        "not distinguishable". The test is McNemar's exact one of the accuracy, or a permutation test of
        micro-F1 if either model is multi-label. Copies of a document count once.
    save : bool or path, default=False
        Where to store the threshold for `precision`, which `decide` then applies. True stores it in `model`
        itself, a classifier or a file. A path gets a copy of the model with the threshold. If the precision
        is out of reach, a ValueError says what is within reach, and nothing changes.
    overwrite : bool, default=False
        Whether `save` may replace a file that the classifiers' own `save` would refuse to.
    n_jobs : int, default=None
        The number of threads. None is the model's own setting.

    Returns
    -------
    Report
        Its attributes are the keys of `fastnb evaluate --json`, and `to_dict()` gives them all.

    Examples
    --------
    >>> import fastnb
    >>> model = fastnb.TextClassifier().fit(["good film", "dull film"], [1, 0])
    >>> report = fastnb.evaluate(model, ["so good", "so dull", "not good"], [1, 0, 0])
    >>> round(report.accuracy, 2), report.classes[0]["recall"]
    (0.67, 0.5)
    """
    check_n_jobs(n_jobs)
    options = ReportOptions(classes, precision, saves_threshold=bool(save))
    destination = find_destination(model, save)
    with ExitStack() as stack:
        target = None
        if destination is not None:
            others = [baseline] if isinstance(baseline, str | os.PathLike) else []
            updated = [Path(model)] if isinstance(model, str | os.PathLike) else []
            target = stack.enter_context(claim_model_file(destination, others, bool(overwrite), updated))
        own, old = (
            _open_model(model, "model"),
            None if baseline is None else _open_model(baseline, "baseline"),
        )
        find_classes(own.model.classes, options.classes)
        labels = _encode_truth(own.model, y)
        evaluator = Evaluator(options.with_wanted_class(own.card), n_jobs or own.owner.n_jobs)
        evaluator.use_classes_of(own.model)
        if old is not None:
            evaluator.compare_with(old.model)
        X = read_column(X, "documents") if own.model.inputs == "text" else read_table(X)
        n_classes = max(len(each.model.classes) for each in (own, old or own))
        for rows, piece in _split_rows(X, labels.n_rows, max(PIECE_SCORES // n_classes, 1)):
            answers = old and answer_rows(old.model, old.convert(piece), n_jobs or old.owner.n_jobs)
            documents = piece if own.model.inputs == "text" or _holds_strings(piece) else None
            evaluator.add_rows(own.model, own.card, own.convert(piece), labels.take(rows), documents, answers)
        evaluator.check_some_label_is_known(list(map(str, labels.classes.tolist())), "Check y.")
        fields = evaluator.report()
        if target is not None:
            target.write(with_threshold(own.owner._to_saved_model(), evaluator.new_threshold))
        elif save:
            store_threshold(own.owner, own.model, evaluator.new_threshold)
    return Report(fields, [*labels.classes.tolist(), *own.model.classes.tolist()])


def find_destination(model: AnyModel, save: bool | str | os.PathLike[str]) -> Path | None:
    """Return the file that `save` asks to write, if any, or refuse a place that cannot hold the model."""
    if isinstance(save, str | os.PathLike):
        if hasattr(model, "steps"):
            raise ValueError("A model file cannot hold a pipeline. Pass save=True, and pickle the pipeline.")
        return Path(require_local(save))
    if save not in (True, False, None):
        raise TypeError(f"save must be True, False or a path, not {save!r:.60}.")
    if save and isinstance(model, Predictor):
        raise ValueError("A Predictor never changes. Pass a path as save, and load that file.")
    return Path(model) if save and isinstance(model, str | os.PathLike) else None


@with_update_lock
def store_threshold(
    owner: ModelMethods[Any], measured: Model[object], threshold: PrecisionThreshold | None
) -> None:
    """Put a threshold on a classifier's card, unless another thread has changed the measured model."""
    if owner._fitted_model() is not measured:
        raise RuntimeError("The model changed while it was being evaluated, so no threshold was stored.")
    cast("Classifier[Any]", owner)._adopt_threshold(threshold)


def _open_model(model: object, argument: str) -> _OpenModel:
    """Return the parts of a classifier, a pipeline, a Predictor or a model's file that evaluation needs."""
    if isinstance(model, str | os.PathLike):
        model = Predictor.load(model)
    if isinstance(model, ModelMethods):
        return _OpenModel(model, model._fitted_model(), model._current_card(), model._read)
    if hasattr(model, "steps") and hasattr(model, "__getitem__"):
        last, first = _open_model(model[-1], f"The last step of {argument}"), model[:-1]
        return last._replace(convert=lambda X: last.convert(first.transform(X))) if len(first) else last
    raise TypeError(
        f"{argument} must be a fitted fastnb classifier, a pipeline that ends in one, a Predictor or a "
        f"path, not a {type(model).__name__}."
    )


def _encode_truth(model: Model[object], y: object) -> Labels:
    """Check y, and number its labels. A matrix without names has the columns that the model learnt from."""
    if model.is_multi_label:
        columns = slice(None) if model.label_columns is None else model.label_columns
        labels = encode_label_sets(y, model.classes[columns].tolist()).drop_unused_classes()
    else:
        labels = encode_labels(y)
    if not labels.n_rows:
        raise ValueError(NO_DOCUMENTS)
    return labels


def _split_rows(X: Any, n_rows: int, most_rows: int) -> Iterator[tuple[slice, Any]]:
    """Yield X in pieces of at most `most_rows` rows with their ranges, each of which can be read again."""
    if isinstance(X, Iterable) and not (isinstance(X, Sized) or hasattr(X, "shape")):
        X = list(X)
    if n_rows <= most_rows or isinstance(X, str | bytes):
        yield slice(0, n_rows), X
        return
    if hasattr(X, "tocsr"):
        X = X.tocsr()
    elif not hasattr(X, "__getitem__"):
        X = list(X)
    for column in X.values() if isinstance(X, Mapping) else [X]:
        check_label_count(column.shape[0] if hasattr(column, "shape") else len(column), n_rows)
    for rows in split_evenly(n_rows, most_rows):
        yield rows, _slice_rows(X, rows)


def _slice_rows(X: Any, rows: slice) -> object:
    """Return some rows of documents, a matrix, a data frame or a dict of columns."""
    if isinstance(X, Mapping):
        return {name: _slice_rows(column, rows) for name, column in X.items()}
    return getattr(X, "iloc", X)[rows]


def _holds_strings(X: Any) -> bool:
    """Tell whether X is one column of strings, as the input of a pipeline of text is."""
    is_column = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_column and all(isinstance(item, str) for item in X)

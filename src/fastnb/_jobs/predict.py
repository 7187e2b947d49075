"""Labels a corpus and writes the results, in memory that does not grow with it."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import IO, Self

import numpy as np

from fastnb._base.checks import check_whole
from fastnb._base.threads import split_evenly
from fastnb._jobs.class_scores import PIECE_SCORES, Cutoff, DocumentScores, Sliceable, score_documents
from fastnb._jobs.scoring_ahead import score_ahead
from fastnb._models.capabilities import reads_text
from fastnb._models.protocol import Model
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import PrecisionThreshold
from fastnb.io import Batch, Corpus
from fastnb.io._outputs import OpenOutput, split_compression
from fastnb.io._reading import format_from_extension
from fastnb.io._urls import without_secrets
from fastnb.io._writers import FORMATS, SUFFIXES, ResultColumns, as_list, open_writer, result_format

_Piece = tuple[Batch, slice]  # some rows of a batch
_Predictions = tuple[np.ndarray, np.ndarray, list[np.ndarray], np.ndarray | None]


@dataclass(frozen=True)
class Results:
    """The settings of `fastnb predict`: what to write for each document, and in which format."""

    format: str | None  # None takes the format from each file's name
    top_k: int | None  # None is one label, or those that a multi-label model gives
    min_probability: float | None  # None leaves it to a stored threshold
    raw: bool
    chosen: tuple[int, ...] = ()  # the classes to score, by index
    known_share: bool = False
    threshold: PrecisionThreshold | None = None  # set by `with_stored_threshold`

    def with_stored_threshold(self, card: ModelCard) -> Self:
        """Return the settings with the card's threshold, unless they set one by hand."""
        return self if self.min_probability is not None else replace(self, threshold=card.threshold)


def build_results(
    output: str, format: str | None, top_k: object, min_probability: object, raw: object, known_share: object
) -> Results:
    """Check the arguments of the Python functions that predict files, and return them as settings."""
    if min_probability is not None and not (
        isinstance(min_probability, Real) and 0 <= float(min_probability) <= 1
    ):
        raise ValueError(f"min_probability must be from 0 to 1, such as 0.9, not {min_probability!r}.")
    format = result_format(Path(without_secrets(output)), format)
    k = None if top_k is None else check_whole("top_k", top_k, 1)
    return Results(
        format,
        k,
        None if min_probability is None else float(min_probability),
        bool(raw),
        (),
        bool(known_share),
    )


def names_result_format(output: str) -> bool:
    """Tell whether an output's name gives a format. If not, each shard in a folder has its input's."""
    return Path(output).suffix.lower() in (".csv", *SUFFIXES)


@dataclass(frozen=True)
class PredictJob:
    """A job that writes the model's predictions for each input file."""

    outputs: tuple[str]
    results: Results
    escape: Callable[[str], str] | None = None
    needs_folder = False
    command = "predict"

    def column_names(self, model: Model[object], corpus: Corpus) -> list[str]:
        """Return the names of the columns that the job writes."""
        return _result_columns(model, corpus, self.results, self.escape).names

    def output_name(self, name: str) -> str:
        """Return the name of an input file's results: in its own format if possible, and else as CSV."""
        own = format_from_extension(name)
        format = self.results.format or ("jsonl" if own == "json" else own if own in FORMATS else "csv")
        if format == own:
            return name
        stem, compression = split_compression(name)
        stem = os.path.splitext(stem)[0] if own else stem
        return f"{stem}.{format}{'' if format == 'parquet' else compression}"

    def run(
        self, model: Model[object], corpus: Corpus, open_output: OpenOutput, n_jobs: int | None
    ) -> Counter[str]:
        """Write the predictions for the corpus, and return the numbers of "rows" and of "unlabelled" ones."""
        file = open_output(self.outputs[0])
        return write_predictions(model, corpus, file, self.results, n_jobs, self.escape)


def write_predictions(
    model: Model[object],
    corpus: Corpus,
    file: IO[bytes],
    results: Results,
    n_jobs: int | None,
    escape: Callable[[str], str] | None = None,
) -> Counter[str]:
    """Write the model's predictions to a file, and count the "rows" and the "unlabelled" ones.

    `escape` is applied to the labels and to the kept cells.
    """
    layout, names = _result_columns(model, corpus, results, escape), _kept_names(corpus)
    format = results.format or result_format(Path(file.name), None)
    counts = Counter(rows=0)

    def split_batches() -> Iterator[_Piece]:
        """Yield the batches in pieces whose results have a bounded size."""
        for batch in corpus:
            for rows in split_evenly(len(batch.texts), max(PIECE_SCORES // layout.top_k, 1)):
                yield batch, rows

    def predict_piece(piece: _Piece, n_threads: int | None) -> _Predictions:
        batch, rows = piece
        return _predict_columns(model, batch.texts[rows], layout, results, n_threads)

    with (
        closing(open_writer(file, format, layout, results.raw)) as writer,
        closing(score_ahead(predict_piece, split_batches(), corpus, n_jobs)) as predicted,
    ):
        for (batch, rows), predictions in predicted:
            kept = [batch.kept[name][rows] for name in names]
            if escape:
                kept = [[escape(cell or "") for cell in as_list(column)] for column in kept]
            writer.write(kept, *predictions)
            counts["rows"] += rows.stop - rows.start
            if results.threshold is not None:
                classes, _, _, sizes = predictions
                is_unlabelled = classes[:, 0] == layout.no_label if sizes is None else sizes == 0
                counts["unlabelled"] += int(is_unlabelled.sum())
        writer.finish()
    return counts


def _kept_names(corpus: Corpus) -> list[str]:
    """Return the names of the input columns that are copied to the results."""
    return list(dict.fromkeys(map(str, corpus.request.keep)))


def _result_columns(
    model: Model[object], corpus: Corpus, results: Results, escape: Callable[[str], str] | None
) -> ResultColumns:
    """Return the layout of the results: the kept columns, the labels, and the scores."""
    labels = model.classes.tolist()
    if escape:
        labels = [escape(label) if isinstance(label, str) else label for label in labels]
    top_k = min(results.top_k or (len(labels) if model.is_multi_label else 1), len(labels))
    return ResultColumns(
        _kept_names(corpus), labels, top_k, bool(results.chosen), model.is_multi_label, results.known_share
    )


def _predict_columns(
    model: Model[object], texts: Sliceable, layout: ResultColumns, results: Results, n_jobs: int | None
) -> _Predictions:
    """Return the class indices, probabilities, extra scores and label counts that a writer takes."""
    extra, counts = [], None
    has_scores = bool(results.chosen) or results.threshold is not None
    if model.is_multi_label or has_scores:
        cutoff = Cutoff(results.top_k, results.min_probability or None, stored=results.threshold)
        scores = score_documents(model, texts, results.chosen, n_jobs, cutoff)
        extra = [scores.probability, scores.log_odds] if results.chosen else []
    if model.is_multi_label:
        order, counts = np.lexsort((-scores.given_score, scores.given.rows)), scores.given.sizes
        classes, probabilities = scores.given.codes[order], scores.given_probability[order]
    else:
        if has_scores and layout.top_k == 1:  # this spares a second pass over the text
            classes, probabilities = scores.given.codes[:, None], scores.given_probability[:, None]
        else:
            classes, probabilities = model.top(texts, layout.top_k, n_jobs)
            if results.threshold is not None:
                classes, probabilities = _put_decision_first(scores, classes, probabilities)
        if results.threshold is not None:
            classes[scores.is_unlabelled] = layout.no_label
        classes[probabilities < (results.min_probability or 0)] = layout.no_label
    if results.known_share and reads_text(model):
        extra.append(model.known_share(texts, n_jobs))
    return classes, probabilities, extra, counts


def _put_decision_first(
    scores: DocumentScores, classes: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ranked classes and probabilities, led by the class that a threshold gave each row.

    A threshold for one class can give it to a row whose likeliest class is another.
    """
    decided = scores.given.codes[:, None]
    others = np.argsort(classes == decided, axis=1, kind="stable")[:, :-1]
    return (
        np.hstack([decided, np.take_along_axis(classes, others, axis=1)]),
        np.hstack([scores.given_probability[:, None], np.take_along_axis(probabilities, others, axis=1)]),
    )

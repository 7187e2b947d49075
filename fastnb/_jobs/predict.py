"""Labels a corpus and writes the results, in memory that does not grow with it."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from fastnb._base.threads import split_evenly
from fastnb._jobs.class_scores import PIECE_SCORES, class_scores
from fastnb._jobs.label_scores import Cutoff, label_scores
from fastnb._models.multi_label.scoring import TaggingModel
from fastnb._models.protocol import Model
from fastnb._models.text.scoring import AnyTextModel
from fastnb._scoring.tagging import sigmoid
from fastnb.io._corpus import Corpus, reading_of
from fastnb.io._outputs.results import OpenOutput
from fastnb.io._packing import split_compression
from fastnb.io._readers.extensions import by_extension
from fastnb.io._writers import FORMATS, ResultColumns, as_list, open_writer, result_format


@dataclass(frozen=True)
class Results:
    """What to write for each document, and how."""

    format: str | None  # None goes by each file's name
    top_k: int | None  # None is one label, or those that a multi-label model gives
    min_probability: float
    raw: bool
    chosen: tuple[int, ...] = ()  # the classes to score, by number
    known_share: bool = False


@dataclass(frozen=True)
class PredictJob:
    outputs: tuple[str]
    results: Results
    escape: Callable[[str], str] | None = None
    needs_folder = False
    command = "predict"

    def column_names(self, model: Model[Any], corpus: Corpus) -> list[str]:
        """Return the names of the columns that the job writes."""
        return _result_columns(model, corpus, self.results, self.escape).names

    def output_name(self, name: str) -> str:
        """The input's own format if results can have it, and otherwise CSV."""
        own = by_extension(name)
        format = self.results.format or ("jsonl" if own == "json" else own if own in FORMATS else "csv")
        if format == own:
            return name
        stem, compression = split_compression(name)
        stem = os.path.splitext(stem)[0] if own else stem
        return f"{stem}.{format}{'' if format == 'parquet' else compression}"

    def run(
        self, model: Model[Any], corpus: Corpus, open_output: OpenOutput, n_jobs: int | None
    ) -> Counter[str]:
        file = open_output(self.outputs[0])
        return Counter(rows=write_predictions(model, corpus, file, self.results, n_jobs, self.escape))


def write_predictions(
    model: Model[Any],
    corpus: Corpus,
    file: IO[bytes],
    results: Results,
    n_jobs: int | None,
    escape: Callable[[str], str] | None = None,
) -> int:
    """Returns the number of rows. `escape` is applied to the labels and the kept cells."""
    layout, names = _result_columns(model, corpus, results, escape), _kept_names(corpus)
    answers = _label_lists if model.is_multi_label else _answers
    format = results.format or result_format(Path(file.name), None)
    n_rows = 0
    with closing(open_writer(file, format, layout, results.raw)) as writer:
        for batch in corpus:
            for rows in split_evenly(len(batch.texts), max(PIECE_SCORES // layout.top_k, 1)):
                kept = [batch.kept[name][rows] for name in names]
                if escape:
                    kept = [[escape(cell or "") for cell in as_list(column)] for column in kept]
                texts = batch.texts[rows]
                classes, probabilities, scores, *counts = answers(model, texts, layout, results, n_jobs)
                if results.known_share:
                    scores = (*scores, cast(AnyTextModel, model).known_share(texts, n_jobs))
                writer.write(kept, classes, probabilities, scores, *counts)
            n_rows += len(batch.texts)
        writer.finish()
    return n_rows


def _kept_names(corpus: Corpus) -> list[str]:
    """Return the names of the input columns that are copied to the results."""
    return list(dict.fromkeys(map(str, reading_of(corpus).request.keep)))


def _result_columns(
    model: Model[Any], corpus: Corpus, results: Results, escape: Callable[[str], str] | None
) -> ResultColumns:
    """Return the layout of the results: the kept columns, the labels, and the scores."""
    labels = model.classes.tolist()
    if escape:
        labels = [escape(label) if isinstance(label, str) else label for label in labels]
    top_k = min(results.top_k or (len(labels) if model.is_multi_label else 1), len(labels))
    return ResultColumns(
        _kept_names(corpus), labels, top_k, bool(results.chosen), model.is_multi_label, results.known_share
    )


def _answers(
    model: Model[Any], texts: Any, layout: ResultColumns, results: Results, n_jobs: int | None
) -> tuple[Any, ...]:
    scores = class_scores(model, texts, results.chosen, n_jobs) if results.chosen else None
    if scores and layout.top_k == 1:  # spares a second pass over the text
        classes, probabilities = scores.best[:, None], scores.best_probability[:, None]
    else:
        classes, probabilities = model.top(texts, layout.top_k, n_jobs)
    classes[probabilities < results.min_probability] = layout.no_label
    return classes, probabilities, (scores.probability, scores.log_odds) if scores else ()


def _label_lists(
    model: Model[Any], texts: Any, layout: ResultColumns, results: Results, n_jobs: int | None
) -> tuple[Any, ...]:
    cutoff = Cutoff(results.top_k, results.min_probability or None)
    found = label_scores(cast(TaggingModel, model), texts, results.chosen, cutoff, n_jobs)
    order = np.lexsort((-found.given_log_odds, found.given.rows))
    scores = (found.probability, found.log_odds) if layout.has_scores else ()
    return found.given.codes[order], sigmoid(found.given_log_odds[order]), scores, found.given.sizes

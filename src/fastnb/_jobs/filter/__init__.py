"""Keeps the records of a corpus that a model chooses, and writes them as they were read."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastnb._base.checks import check_number
from fastnb._base.labels import Labels
from fastnb._base.option_rules import check_options
from fastnb._jobs.class_scores import Cutoff, Sliceable, class_indices, describe_abstentions, score_documents
from fastnb._jobs.filter.class_folders import folder_names
from fastnb._jobs.filter.top_fraction import Buckets, find_top_fraction_threshold
from fastnb._jobs.mapping import ModelPath, OpenOutput, check_outputs, run_job
from fastnb._jobs.scoring_ahead import score_ahead
from fastnb._models.protocol import Model
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import PrecisionThreshold
from fastnb.io import Batch, Corpus
from fastnb.io._record_writers import (
    RecordWriter,
    SharedStorage,
    check_one_file,
    check_records_copyable,
    find_path_columns,
    raw_size,
)

if TYPE_CHECKING:
    from distributed import Client

ADDED_PREFIX = "fastnb_"
AddedField = np.ndarray | Labels  # a value, or a set of labels, for each record


class _FilterTotals(NamedTuple):
    """The fields that a `FilterSummary` unpacks to."""

    records_read: int
    records_kept: int
    bytes_read: int
    bytes_kept: int
    min_log_odds: float | None  # the threshold that `top_fraction` came to


class FilterSummary(_FilterTotals):
    """What `filter_files` read and kept. Sizes are those of the records, before any compression."""

    records_unlabelled: int = 0  # by a stored threshold


@dataclass(frozen=True)
class Selection:
    """The rule for which records to keep. With no threshold, a record is kept if it gets a chosen class."""

    chosen: tuple[int, ...] = ()  # classes, by index; an empty tuple stands for each record's likeliest
    min_probability: float | None = None
    min_log_odds: float | None = None
    top_fraction: float | None = None
    stored: PrecisionThreshold | None = None  # the model's own, which goes with none of the three above

    def __post_init__(self) -> None:
        limits = {"min_probability": (0, 1), "top_fraction": (0, 1)}
        given = [name for name in (*limits, "min_log_odds") if getattr(self, name) is not None]
        check_options({name: getattr(self, name) for name in given})
        for name in given:
            if name in limits or getattr(self, name) not in (math.inf, -math.inf):
                check_number(f"`{name}`", getattr(self, name), *limits.get(name, (-math.inf, math.inf)))
            if name != "min_probability" and not self.chosen:
                raise ValueError(f"`{name}` needs a class to rank the records by.")
        if self.top_fraction == 0:
            raise ValueError("`top_fraction` must be above 0, such as 0.1 for the best tenth.")


def choose_selection(
    model: Model[object],
    card: ModelCard,
    classes: object,
    min_probability: float | None,
    min_log_odds: float | None,
    top_fraction: float | None,
    split: bool,
) -> Selection:
    """Return the rule for these arguments of `filter`, with the card's threshold and classes as defaults.

    `split` sorts the records of all classes, unless some are named.
    """
    chosen, stored = class_indices(model, classes), card.threshold
    if not (chosen or split):
        chosen = class_indices(model, (stored and stored.classes) or card.wanted_class)
    if stored is not None and min_log_odds is None and top_fraction is None:
        if min_probability is None:
            return Selection(chosen, stored=stored)
        if min_probability == 0 and (chosen or split):  # the threshold is off, and the best class decides
            return Selection(chosen)
    return Selection(chosen, min_probability, min_log_odds, top_fraction)


class _Selected(NamedTuple):
    """The outcome of classifying a batch: which records to keep, their labels, and the fields to add."""

    is_kept: np.ndarray
    given: Labels  # the classes whose folders it would go to
    added: dict[str, AddedField]  # the fields to add
    n_unlabelled: int = 0  # by a stored threshold


@dataclass(frozen=True)
class FilterJob:
    """A job that copies the records which the model selects to one output, and the rest to another."""

    outputs: tuple[str, ...]  # for the kept records, and perhaps for the rejected ones
    selection: Selection
    annotate: bool = False
    needs_folder: bool = False  # a subfolder for each class
    path_columns: tuple[str, ...] = ()  # the inputs' `key=value` folders, if the outputs have no folders
    command = "filter"

    def __post_init__(self) -> None:
        if self.selection == Selection() and not (self.annotate or self.needs_folder):
            raise ValueError("Name a class to keep, or pass `split=True` to sort the records by class.")

    def output_name(self, name: str) -> str:
        """Return the name of an input file's output, which is the input's own name."""
        return name

    def run(
        self, model: Model[object], corpus: Corpus, open_output: OpenOutput, n_jobs: int | None
    ) -> Counter[str]:
        """Filter the corpus into the outputs, and return the numbers of records and bytes read and kept."""
        counts: Counter[str] = Counter()
        folders = folder_names(model.classes.tolist()) if self.needs_folder else []
        with ExitStack() as stack:
            writers: dict[tuple[str, str], RecordWriter] = {}
            storage = stack.enter_context(closing(SharedStorage()))

            def get_writer(output: str, folder: str = "") -> RecordWriter:
                """Return the writer of this output and class folder, opening it on first use."""
                if (output, folder) not in writers:
                    opened = RecordWriter(open_output(output, folder), corpus, storage, self.path_columns)
                    writers[output, folder] = stack.enter_context(closing(opened))
                return writers[output, folder]

            def write_rows(batch: Batch, rows: np.ndarray, added: dict[str, AddedField], *place: str) -> int:
                """Write these rows of a batch with their added fields to an output, and return their size."""
                size = get_writer(*place).write(batch, rows, {name: added[name].take(rows) for name in added})
                open_output(*place).flush()
                return size

            for output in self.outputs[self.needs_folder :]:  # these are written even if they stay empty
                get_writer(output)
            blank = self._select_records(model, corpus.blank_record(), 1)
            no_rows = {name: column.take(np.arange(0)) for name, column in blank.added.items()}

            def reject_bad_records(bad: Batch) -> None:
                """Write records that could not be parsed to the output for rejected records."""
                write_rows(bad, np.arange(0), no_rows, self.outputs[1])  # the header needs the added fields
                write_rows(bad, np.arange(len(bad.raw)), {}, self.outputs[1])

            if self.outputs[1:]:
                corpus.on_bad_records = reject_bad_records
            selected = score_ahead(
                lambda batch, n_threads: self._select_records(model, batch.texts, n_threads),
                corpus,
                corpus,
                n_jobs,
            )
            for batch, (is_kept, given, added, n_unlabelled) in stack.enter_context(closing(selected)):
                kept = np.flatnonzero(is_kept)
                counts.update(records_read=len(is_kept), records_kept=len(kept), bytes_read=raw_size(batch))
                if self.selection.stored is not None:
                    counts["unlabelled"] += n_unlabelled
                groups = _group_by_folder(kept, given, folders) if folders else [("", kept)]
                size = sum(write_rows(batch, rows, added, self.outputs[0], folder) for folder, rows in groups)
                has_copies = sum(len(rows) for _, rows in groups) > len(kept)
                counts["bytes_kept"] += raw_size(batch, kept) if has_copies else size
                for output in self.outputs[1:]:
                    write_rows(batch, np.flatnonzero(~is_kept), added, output)
            for each in writers.values():
                each.finish(no_rows)
        return counts

    def _select_records(self, model: Model[object], texts: Sliceable, n_jobs: int | None) -> _Selected:
        """Classify a batch, and return which records to keep, their labels, and the fields to add."""
        selection, chosen = self.selection, self.selection.chosen
        if not (self.annotate or model.is_multi_label) and selection == Selection(chosen):
            # The best class is quicker to find without its probability.
            best = np.searchsorted(model.classes, model.predict(texts, "best", n_jobs))
            given = Labels(model.classes, best, np.arange(len(best) + 1))
            return _Selected(np.isin(best, chosen, invert=not chosen), given, {})
        cutoff = Cutoff(None, selection.min_probability, selection.min_log_odds, selection.stored)
        scores = score_documents(model, texts, chosen, n_jobs, cutoff)
        given = scores.given
        is_wanted = np.isin(given.codes, chosen, invert=not chosen)
        added: dict[str, AddedField]
        if model.is_multi_label:  # the cutoff has decided which labels a record has
            added = {"labels": given}
            given = Labels.from_pairs(
                given.classes, given.rows[is_wanted], given.codes[is_wanted], len(texts)
            )
            is_kept = (given.sizes > 0) | (selection == Selection() and not self.needs_folder)
        else:
            added = {"label": model.classes[given.codes], "probability": scores.given_probability}
            is_kept = is_wanted & ~scores.is_unlabelled
            if self.annotate and selection.stored is not None:
                added["label"] = np.where(scores.is_unlabelled, "", model.classes.astype(str)[given.codes])
            if selection.min_log_odds is not None:
                is_kept = scores.log_odds >= selection.min_log_odds
            elif selection.min_probability is not None:
                is_kept = (
                    scores.probability if chosen else scores.given_probability
                ) >= selection.min_probability
        if chosen:
            added |= {"class_probability": scores.probability, "log_odds": scores.log_odds}
        added = {ADDED_PREFIX + name: added[name] for name in added if self.annotate}
        return _Selected(is_kept, given, added, int(scores.is_unlabelled.sum()))


def _group_by_folder(kept: np.ndarray, given: Labels, folders: list[str]) -> list[tuple[str, np.ndarray]]:
    """Return each class's folder name with the indices of the kept records that have the class."""
    given = given.take(kept)
    order = np.argsort(given.codes, kind="stable")
    rows = kept[given.rows[order]]
    classes, starts = np.unique(given.codes[order], return_index=True)
    return [(folders[number], own) for number, own in zip(classes, np.split(rows, starts)[1:], strict=True)]


@dataclass(frozen=True)
class _HistogramJob:
    """A job that counts records by log-odds, as one pass of the search for `top_fraction`'s threshold."""

    chosen: tuple[int, ...]
    buckets: Buckets
    outputs = ()
    command = "filter"
    needs_folder = False

    def output_name(self, name: str) -> str:
        """Return the name of an input file's output, which is the input's own name."""
        return name

    def run(self, model: Model[object], corpus: Corpus, _: OpenOutput, n_jobs: int | None) -> Counter[str]:
        """Score the corpus, and return the number of records in each bucket of log-odds."""
        counts: Counter[str] = Counter()
        for batch in corpus:
            log_odds = score_documents(model, batch.texts, self.chosen, n_jobs).log_odds
            counts.update(self.buckets.count_scores(log_odds))
        return counts


def run_filter(
    job: FilterJob,
    model: Model[object],
    model_path: ModelPath,
    corpus: Corpus,
    n_jobs: int | None,
    client: "Client | None",
    overwrite: bool = False,
    report: Callable[[str], object] = lambda line: None,
) -> FilterSummary:
    """Filter a corpus, locally or on a cluster, and return how much was read and kept.

    The corpus must hold its raw records. Under `top_fraction`, earlier passes over it find the threshold.
    `report` is given a line on how many records a stored threshold left unlabelled.
    """
    to_one_file = not check_outputs(job, model_path, corpus, client)
    check_records_copyable(corpus, to_one_file)
    for output in job.outputs if to_one_file else ():
        check_one_file(corpus, output)
    job = replace(job, path_columns=find_path_columns(corpus)) if to_one_file else job
    chosen, threshold = job.selection.chosen, None
    if job.selection.top_fraction is not None:
        if not corpus.is_repeatable:
            raise ValueError(
                "`top_fraction` reads the corpus more than once, which a pipe does not allow. "
                "Name files, or pass the `min_log_odds` that a run on some of them gives."
            )

        def count_buckets(buckets: Buckets) -> Counter[str]:
            """Score the whole corpus, and return the number of records in each bucket of log-odds."""
            return run_job(_HistogramJob(chosen, buckets), model, model_path, corpus, n_jobs, client)

        threshold = find_top_fraction_threshold(job.selection.top_fraction, count_buckets)
        job = replace(job, selection=Selection(chosen, min_log_odds=threshold))
    counts = run_job(job, model, model_path, corpus, n_jobs, client, overwrite=overwrite)
    if job.selection.stored is not None:
        report(describe_abstentions(job.selection.stored, counts["unlabelled"], counts["records_read"]))
    summary = FilterSummary._make([*(counts[name] for name in FilterSummary._fields[:-1]), threshold])
    summary.records_unlabelled = counts["unlabelled"]
    return summary

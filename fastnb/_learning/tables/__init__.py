"""Training a table model, for Python and the command line alike."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastnb._learning.calibration import FEWEST_DOCUMENTS, calibrated
from fastnb._learning.run import Observer
from fastnb._learning.tables.conventions import settle_conventions
from fastnb._learning.tables.kinds import kind_of, kind_of_strings
from fastnb._learning.tables.sample import TableReservoir, text_sample
from fastnb._learning.tables.weighting import weighted, with_bins
from fastnb._learning.tuning import best_of, search
from fastnb._models.mixed.conventions import Conventions
from fastnb._models.mixed.frames import Frame
from fastnb._models.mixed.model import MixedModel, gather_columns
from fastnb._models.mixed.model import TableBatch as TableBatch
from fastnb._models.mixed.names import Name, naming_errors, require_columns
from fastnb._models.mixed.statistics import NUMERIC, ORDERED_DATES, MixedColumn
from fastnb._models.mixed.text_settings import TextSettings
from fastnb._models.text.model import TextModel
from fastnb._scoring.priors import checked_prior
from fastnb._text.analysis import Analysis
from fastnb.smoothing._checked import checked_smoother

# Gives the rows from the start. It is told the columns' kinds and conventions, once they are known.
ReadTable = Callable[[Collection[MixedColumn]], Iterable[TableBatch]]


class TablePlan(NamedTuple):
    declared: Mapping[Name, str | TextSettings] = {}  # the other columns' kinds are chosen
    tune: bool = False
    smoothing: Any = None
    fit_prior: bool = True
    class_prior: Any = None
    random_state: int | None = None
    n_jobs: int | None = None
    observer: Observer = Observer()
    has_semicolons: bool = False  # between the cells of the file, which suggests decimal commas


def declared_column(name: Name, kind: str | TextSettings | None) -> MixedColumn:
    if isinstance(kind, TextSettings):
        return MixedColumn(name, "text", text=kind, conventions=Conventions())
    if kind in ORDERED_DATES:
        return MixedColumn(name, "date", conventions=Conventions(date_order=ORDERED_DATES[kind]))
    return MixedColumn(name, kind, conventions=Conventions())


def survey_strings(columns: list[MixedColumn], frame: Frame) -> tuple[list[MixedColumn], Frame]:
    """Choose the kinds and conventions that the columns of strings still lack, as `MixedNB` does."""
    frame = frame.convert_strings([column.name for column in columns if column.kind != "ignored"])
    columns = [
        replace(column, kind=kind_of_strings(column.name, frame.cells(column.name)))
        if column.kind is None and column.conventions and column.name in frame.converted
        else column
        for column in columns
    ]
    return settle_conventions(columns, frame), frame


def untrained(columns: Iterable[MixedColumn], batch: TableBatch, plan: TablePlan) -> MixedModel:
    """It has the batch's classes, and no statistics."""
    settings = checked_smoother(plan.smoothing, None), plan.fit_prior, checked_prior(plan.class_prior, None)
    return MixedModel(
        batch.labels.classes, batch.labels.class_count(batch.weights), tuple(columns), *settings
    )


def train_table(read: ReadTable, plan: TablePlan) -> MixedModel:
    """Reads the rows twice: for a sample that the settings are chosen on, and to count them."""
    start = _surveyed(read, plan)
    reservoir = TableReservoir(plan.random_state, start.kinds.keys() - start.needed)
    with plan.observer.reading("Training"):
        batches = read(start.columns)
        model = _counted(start, None, map(reservoir.offer, batches) if plan.tune else batches, plan.n_jobs)
    if not plan.tune:
        return model
    sample = reservoir.sample()
    with plan.observer.working("Weighting columns"):
        return weighted(with_calibrated_text(model, sample, plan.n_jobs), sample, plan.n_jobs).checked()


def add_rows(model: MixedModel, batches: Iterable[TableBatch], n_jobs: int | None) -> MixedModel:
    return _counted(model, model, batches, n_jobs)


def _counted(
    settings: MixedModel, total: MixedModel | None, batches: Iterable[TableBatch], n_jobs: int | None
) -> MixedModel:
    for batch in batches:
        own = (total or settings).of_batch(batch, n_jobs)
        total = own if total is None else total.plus(own)
    if total is None:
        raise ValueError("There are no rows to train on.")
    return total.checked()


def _surveyed(read: ReadTable, plan: TablePlan) -> MixedModel:
    """A model with every column's kind and settings, and no statistics."""
    reservoir = TableReservoir(
        plan.random_state, {n for n, kind in plan.declared.items() if kind == "ignored"}
    )
    names: Collection[Name] = ()
    with plan.observer.reading("Sampling"):
        for batch in read(()):
            names = batch.frame.columns
            require_columns(plan.declared, names, "`columns` names columns that X lacks")
            reservoir.offer(batch)
    sample, columns = reservoir.sample(), []
    frame = sample.frame.convert_strings(sample.frame.columns)
    for name in names:
        kind = plan.declared.get(name)
        if kind is None:
            cells = frame.cells(name)
            with naming_errors(name):
                kind = kind_of(name, cells, reservoir.n_offered) or "ignored"
        columns.append(declared_column(name, kind))
    columns = settle_conventions(columns, frame, plan.has_semicolons)
    model = untrained(columns, sample, plan)
    if not model.needed:
        raise ValueError("No column is left to learn from: each is empty, an identifier or ignored.")
    if not (plan.tune or "binned" in model.kinds.values()):
        return model
    return _tuned(model, _with_numbers(sample, model.columns), plan)


def _with_numbers(sample: TableBatch, columns: Iterable[MixedColumn]) -> TableBatch:
    """A cell that is no number is missing here. Counting refuses it, and knows where it stands."""
    frame = sample.frame
    table = list(frame.table)
    for column in columns:
        if column.kind in NUMERIC and column.kind != "date":
            cells = frame.cells(column.name)
            with naming_errors(column.name):
                cells = cells.parse(column.conventions, is_date=False, strict=False)
            table[frame.columns[column.name]] = cells.at(np.arange(frame.n_rows))
    return sample._replace(frame=frame._replace(table=table))


def _tuned(model: MixedModel, sample: TableBatch, plan: TablePlan) -> MixedModel:
    """Bins that were asked for are cut here too, or the first batch alone would place them."""
    columns = list(model.columns)
    for place, column in enumerate(columns):
        if column.kind == "binned":
            columns[place] = gather_columns([column], sample, plan.n_jobs)[0].emptied()
        elif plan.tune and column.kind == "text" and column.text is None:
            with naming_errors(column.name), plan.observer.working(f"Tuning column {place + 1}") as report:
                columns[place] = replace(column, text=_tuned_text(sample, column.name, plan, report))
    model = replace(model, columns=tuple(columns), class_prior=None)
    if plan.tune:
        free = [at for at, c in enumerate(columns) if c.kind == "gaussian" and c.name not in plan.declared]
        model = with_bins(model, sample, free, plan.n_jobs)
    return untrained(model.columns, sample, plan)


def _tuned_text(
    sample: TableBatch, name: Name, plan: TablePlan, report: Callable[[float], None]
) -> TextSettings | None:
    texts = text_sample(sample, name)
    if len(texts.texts) < FEWEST_DOCUMENTS or len(texts.labels.classes) < 2:
        return None
    if not len(texts.tokens(Analysis(min_length=1)).ids):
        return None
    settings = best_of(search(texts, "accuracy", {}, plan.n_jobs, report)).settings
    return TextSettings.of(TextModel.untrained(settings | {"calibrate": True}))


def with_calibrated_text(model: MixedModel, sample: TableBatch, n_jobs: int | None) -> MixedModel:
    """Fits the temperature of each text column that asks for one. The sample is among the model's rows."""
    columns = list(model.columns)
    for place, column in enumerate(columns):
        if column.text and column.text.estimation.calibrate and column.model(model.smoothing):
            own = TextModel(
                column.text.analysis, column.text.pruning, column.text.estimation, (column.statistics,)
            )
            own = calibrated(own, text_sample(sample, column.name), n_jobs)
            columns[place] = replace(column, text=TextSettings.of(own))
    return replace(model, columns=tuple(columns))

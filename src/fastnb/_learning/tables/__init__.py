"""The stages that train a table model.

The rows are read twice: to choose each column's kind, and to count.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.labels import Labels
from fastnb._learning.calibration import calibrate_model
from fastnb._learning.held_out import FEWEST_HELD_OUT
from fastnb._learning.held_out_rows import HeldOutRows
from fastnb._learning.sample import TUNING_LIMITS
from fastnb._learning.tables.conventions import settle_conventions
from fastnb._learning.tables.kinds import choose_kind, kind_of_strings
from fastnb._learning.tables.sample import TableReservoir, TableSource, text_sample
from fastnb._learning.tables.weighting import choose_binned_columns, fit_column_weights, score_sample
from fastnb._learning.training import Plan, ReportShare, Stage, Training, best_trial
from fastnb._learning.tuning import search_settings
from fastnb._models.mixed.conventions import Conventions
from fastnb._models.mixed.frames import Frame
from fastnb._models.mixed.model import MixedModel, gather_columns
from fastnb._models.mixed.model import TableBatch as TableBatch
from fastnb._models.mixed.names import Name, errors_with_column_name, require_columns
from fastnb._models.mixed.statistics import NUMERIC, ORDERED_DATES, MixedColumn
from fastnb._models.mixed.text_settings import TextSettings
from fastnb._models.text.model import TextModel
from fastnb._scoring.priors import validate_prior
from fastnb._text.analysis import Analysis
from fastnb.smoothing import Smoother
from fastnb.smoothing._checked import checked_smoother

TableTraining = Training[MixedModel, TableSource, TableBatch]


class TableSettings(NamedTuple):
    """The arguments of a table model."""

    declared: Mapping[Name, str | TextSettings] = {}  # the other columns' kinds are chosen
    smoothing: Smoother | str | None = None
    fit_prior: bool = True
    class_prior: ArrayLike | None = None

    def untrained_model(self, columns: Iterable[MixedColumn] | None = None) -> MixedModel:
        """Return a model to start training from. Without `columns`, it has only the declared ones."""
        if columns is None:
            columns = (declared_column(name, kind) for name, kind in self.declared.items())
        smoothing, prior = checked_smoother(self.smoothing, None), validate_prior(self.class_prior, None)
        return MixedModel(np.empty(0), np.empty(0), tuple(columns), smoothing, self.fit_prior, prior)


def declared_column(name: Name, kind: str | TextSettings | None) -> MixedColumn:
    """Return an untrained column of the kind, or with the text settings, that the user gave."""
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


def set_classes(model: MixedModel, labels: Labels, weights: np.ndarray | None) -> MixedModel:
    """Return the untrained model with the classes of these labels, which marks its columns as chosen."""
    return replace(model, classes=labels.classes, class_count=labels.class_count(weights))


def _survey_columns(training: TableTraining) -> MixedModel:
    """Return a model with every column's kind and settings, chosen on a sample, and no statistics."""
    start, plan, source = training.start, training.plan, training.source
    reservoir = source.new_reservoir(start, TUNING_LIMITS)
    with plan.observer.reading("Sampling"), source.fill_reservoir(reservoir):
        sample, declared = reservoir.sample(), {column.name: column for column in start.columns}
    require_columns(declared, reservoir.names, "`columns` names columns that X lacks")
    frame, columns = sample.frame.convert_strings(sample.frame.columns), []
    for name in reservoir.names:
        if name not in declared:
            cells = frame.cells(name)
            with errors_with_column_name(name):
                declared[name] = declared_column(
                    name, choose_kind(name, cells, reservoir.n_offered) or "ignored"
                )
        columns.append(declared[name])
    columns = settle_conventions(columns, frame, source.has_semicolons)
    model = set_classes(replace(start, columns=tuple(columns)), sample.labels, sample.weights)
    if not model.needed:
        raise ValueError("No column is left to learn from: each is empty, an identifier or ignored.")
    if plan.scoring is None and "binned" not in model.kinds.values():
        return model
    return _tune_columns(model, _parse_numbers(sample, model.columns), start, plan)


def _count_rows(training: TableTraining) -> MixedModel:
    """Return the model with the statistics of all the rows added, and draw a sample on the way."""
    model, n_jobs, reservoir = training.model, training.plan.n_jobs, training.new_reservoir()
    total = model if _has_statistics(model) else None
    with training.plan.observer.reading("Training"):
        for batch in training.source.read(model.columns):
            own = (total or model).fit_batch(batch if reservoir is None else reservoir.offer(batch), n_jobs)
            total = own if total is None else total.add_statistics(own)
            training.n_rows = (training.n_rows or 0) + batch.count_rows()
    if total is None:
        raise ValueError("There are no rows to train on.")
    if isinstance(reservoir, TableReservoir):
        training.drawn_sample = reservoir.sample()
        training.leaked = reservoir.find_leaks(training.drawn_sample)
    return total.validate()


def _has_statistics(model: MixedModel) -> bool:
    return any(column.statistics is not None for column in model.columns)


def _may_need_text_calibration(start: MixedModel, plan: Plan) -> bool:
    is_asked = any(column.text and column.text.estimation.calibrate for column in start.columns)
    return not _has_statistics(start) and (is_asked or plan.scoring is not None)


def _calibrate_text_columns(training: TableTraining) -> MixedModel:
    """Return the model with a temperature for each text column that asks for one."""
    model, columns = training.model, list(training.model.columns)
    for place, column in enumerate(columns):
        if (text := column.text) and text.estimation.calibrate and column.model(model.smoothing):
            own = TextModel(text.analysis, text.pruning, text.estimation, (column.statistics,))
            own = calibrate_model(own, text_sample(training.sample(), column.name), training.plan.n_jobs)
            columns[place] = replace(column, text=TextSettings.of(own))
    return replace(model, columns=tuple(columns)).validate()


def _weight_columns(training: TableTraining) -> MixedModel:
    with training.plan.observer.working("Weighting columns"):
        model, training.held_out = fit_column_weights(training.model, training.sample(), training.plan.n_jobs)
    training.n_candidates = len(model.needed) + 1  # a weight for each column, and the temperature
    return model.validate()


def hold_out_rows(training: TableTraining) -> HeldOutRows | None:
    """Return held-out scores for the card of a model whose columns were not weighted."""
    return score_sample(training.model, training.sample(), training.plan.n_jobs)


SURVEY = Stage(_survey_columns, lambda start, plan: not len(start.classes), limits=None)
COUNT_ROWS = Stage(_count_rows, limits=None)
CALIBRATE_TEXT = Stage(_calibrate_text_columns, _may_need_text_calibration)
WEIGHT_COLUMNS = Stage(_weight_columns, lambda start, plan: plan.scoring is not None)


def _parse_numbers(sample: TableBatch, columns: Iterable[MixedColumn]) -> TableBatch:
    """Return the sample with the cells of its numeric columns parsed.

    A cell that is no number is missing here. Counting refuses it, and knows where it stands.
    """
    frame = sample.frame
    table = list(frame.table)
    for column in columns:
        if column.kind in NUMERIC and column.kind != "date":
            cells = frame.cells(column.name)
            with errors_with_column_name(column.name):
                cells = cells.parse(column.conventions, is_date=False, strict=False)
            table[frame.columns[column.name]] = cells.values_in_rows(np.arange(frame.n_rows))
    return sample._replace(frame=frame._replace(table=table))


def _tune_columns(model: MixedModel, sample: TableBatch, start: MixedModel, plan: Plan) -> MixedModel:
    """Return the model with the edges of its bins and, under tuning, its text settings and more bins."""
    columns = list(model.columns)
    for place, column in enumerate(columns):
        if column.kind == "binned":
            columns[place] = gather_columns([column], sample, plan.n_jobs)[0].without_statistics()
        elif plan.scoring and column.kind == "text" and column.text is None:
            with (
                errors_with_column_name(column.name),
                plan.observer.working(f"Tuning column {place + 1}") as report,
            ):
                columns[place] = replace(column, text=_tune_text_column(sample, column.name, plan, report))
    tuned = replace(model, columns=tuple(columns), class_prior=None)
    if plan.scoring:
        free = [at for at, c in enumerate(columns) if c.kind == "gaussian" and c.name not in start.kinds]
        tuned = choose_binned_columns(tuned, sample, free, plan.n_jobs)
    return replace(model, columns=tuned.columns)


def _tune_text_column(sample: TableBatch, name: Name, plan: Plan, report: ReportShare) -> TextSettings | None:
    """Return the best settings for a text column, or None if its sample is too small to choose by."""
    texts = text_sample(sample, name)
    if len(texts.texts) < FEWEST_HELD_OUT or len(texts.labels.classes) < 2:
        return None
    if not len(texts.term_counts(Analysis(min_length=1)).matrix.indices):
        return None
    settings = best_trial(search_settings(texts, "accuracy", {}, plan.n_jobs, report)).settings
    return TextSettings.of(TextModel.untrained(settings | {"calibrate": True}))

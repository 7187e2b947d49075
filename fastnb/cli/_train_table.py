"""The part of `fastnb train` that is particular to table models."""

from fastnb._jobs.tables import (
    read_as_training_rows,
    stringify_column_names,
    table_source,
    update_table_model,
)
from fastnb._learning.pipeline import train
from fastnb._learning.tables import TableSettings
from fastnb._learning.training import Plan
from fastnb._models.capabilities import reads_table
from fastnb._models.mixed.statistics import DECLARABLE_KINDS
from fastnb._store.model_file import SavedModel
from fastnb._store.model_output import ModelTarget
from fastnb._store.training_input import TrainingInput
from fastnb.cli._model_changes import TrainingOutcome
from fastnb.cli._model_input import open_model_input
from fastnb.cli._observer import TerminalObserver
from fastnb.cli._settings import ParsedFlags, parse_model_settings
from fastnb.cli._shared_flags import InputFlags
from fastnb.cli._terminal import show_read_progress
from fastnb.io._reading import read_header, spool_pipes


def train_table_model(
    saved: SavedModel | None, flags: ParsedFlags, inputs: InputFlags, data: list[str], target: ModelTarget
) -> TrainingOutcome:
    """Train a table model on the rows in `data`, or add them to the `saved` one, and write it."""
    if saved:
        return _update_saved_model(saved, flags, inputs, data, target)
    settings = parse_model_settings(flags)
    kinds = [
        *((name, "ignored") for name in flags["ignore"] or ()),
        *map(_parse_column_kind, flags["column"] or ()),
    ]
    with spool_pipes(
        inputs.adapt_to_model(is_multi_label=False)._replace(missing=None).open_corpus(data)
    ) as whole:
        header = read_header(whole)
        corpus, declared, remembered = read_as_training_rows(whole, header, kinds, inputs.missing_marks)
        observer = TerminalObserver(corpus, {}, None)
        plan = Plan(flags["n_jobs"], scoring="neg_log_loss" if flags["tune"] else None, observer=observer)
        source = table_source(corpus, settings.pop("random_state", None), header.has_semicolons)
        model = train(TableSettings(declared, **settings).untrained_model(), source, plan).model
    target.write(SavedModel("MixedNB", model.options(), {}, model, remembered))
    return TrainingOutcome(model, round(model.class_count.sum()), [corpus])


def _update_saved_model(
    saved: SavedModel, flags: ParsedFlags, inputs: InputFlags, data: list[str], target: ModelTarget
) -> TrainingOutcome:
    """Add the rows in `data` to a saved table model, which keeps its columns and settings, and write it."""
    old = saved.model
    assert reads_table(old)
    if stringify_column_names(old) is not old or not isinstance(old.classes[0], str):
        raise ValueError(
            "This model's labels or column names are not text, as in files. Update it from Python."
        )
    corpus = open_model_input(old, saved.training_input, inputs.adapt_to_model(is_multi_label=False), data)
    with show_read_progress("Training", corpus):
        model = update_table_model(old, corpus, flags["n_jobs"])
    given = TrainingInput(
        label=inputs.given_label_columns and inputs.given_label_columns[-1], missing=inputs.missing_marks
    )
    target.write(saved._replace(model=model, training_input=saved.training_input.fill_unset_from(given)))
    return TrainingOutcome(model, round(model.class_count.sum() - old.class_count.sum()), [corpus])


def _parse_column_kind(text: str) -> tuple[str, str]:
    """Parse the COL:KIND of a --column flag into the column's name and its kind."""
    column, _, kind = text.rpartition(":")
    if not column or kind.strip().lower() not in DECLARABLE_KINDS:
        kinds = ", ".join(DECLARABLE_KINDS)
        raise ValueError(f"--column must be COL:KIND, with a kind from {kinds}, not {text!r:.60}.")
    return column, kind.strip().lower()

"""fastnb train --table"""

from typing import Any

from fastnb._jobs.tables import rows_to_learn, table_source, update_table_model, with_text_names
from fastnb._learning.pipeline import train
from fastnb._learning.run import Plan
from fastnb._learning.tables import TableSettings
from fastnb._models.mixed.model import MixedModel
from fastnb._models.mixed.statistics import DECLARABLE_KINDS
from fastnb._store.model_file import SavedModel
from fastnb._store.model_output import ModelTarget
from fastnb._store.training_input import TrainingInput
from fastnb.cli._classes import report_new_classes, report_written
from fastnb.cli._columns import column_lines
from fastnb.cli._models import corpus_for, refuse_flags
from fastnb.cli._observer import TerminalObserver
from fastnb.cli._reading import InputFlags, report_skipped
from fastnb.cli._settings import given_settings
from fastnb.cli._terminal import counted, progress, tell
from fastnb.io._corpus import Corpus
from fastnb.io._table_corpus import read_header, repeatable

SETTINGS = ("smoothing", "fit_prior", "class_prior", "random_state")
TEXT_FLAGS = ("text", "multi_label", "label_delimiter", "scoring", "unlabelled", "max_memory", "scheduler")


def train_table(flags: dict[str, Any], inputs: InputFlags, data: list[str], output: ModelTarget) -> None:
    settings = _settings(flags, SETTINGS, "--table")
    kinds = [*((name, "ignored") for name in flags["ignore"] or ()), *map(_kind, flags["column"] or ())]
    with repeatable(inputs.for_model(is_multi_label=False)._replace(missing=None).corpus(data)) as whole:
        header = read_header(whole)
        corpus, declared, remembered = rows_to_learn(whole, header, kinds, inputs.marks)
        observer = TerminalObserver(corpus, {}, None)
        plan = Plan(flags["n_jobs"], scoring="neg_log_loss" if flags["tune"] else None, observer=observer)
        source = table_source(corpus, settings.pop("random_state", None), header.has_semicolons)
        model = train(TableSettings(declared, **settings).untrained_model(), source, plan).model
    output.write(SavedModel("MixedNB", model.options(), {}, model, remembered))
    _report(model, model.class_count.sum(), corpus, output)


def update_table(
    old: MixedModel,
    saved: SavedModel,
    flags: dict[str, Any],
    inputs: InputFlags,
    data: list[str],
    output: ModelTarget,
) -> None:
    other = "--update of a table model, which keeps its columns and settings"
    _settings(flags, (), other)
    refuse_flags({name: flags[name] for name in ("tune", "ignore", "column")}, other)
    if with_text_names(old) is not old or not isinstance(old.classes[0], str):
        raise ValueError(
            "This model's labels or column names are not text, as in files. Update it from Python."
        )
    corpus = corpus_for(old, saved.training_input, inputs.for_model(is_multi_label=False), data)
    with progress("Training", corpus):
        model = update_table_model(old, corpus, flags["n_jobs"])
    given = TrainingInput(label=inputs.own_label and inputs.own_label[-1], missing=inputs.marks)
    output.write(saved._replace(model=model, training_input=saved.training_input.filled_from(given)))
    report_new_classes(model, old)
    _report(model, model.class_count.sum() - old.class_count.sum(), corpus, output)


def _settings(flags: dict[str, Any], allowed: tuple[str, ...], other: str) -> dict[str, Any]:
    refuse_flags({name: flags[name] for name in TEXT_FLAGS} | {"as": flags["as_label"]}, other)
    given = given_settings(flags)
    refuse_flags(
        {"no_" * (value is False) + name: name not in allowed for name, value in given.items()}, other
    )
    return given


def _kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition(":")
    if not column or kind.strip().lower() not in DECLARABLE_KINDS:
        kinds = ", ".join(DECLARABLE_KINDS)
        raise ValueError(f"--column must be COL:KIND, with a kind from {kinds}, not {text!r:.60}.")
    return column, kind.strip().lower()


def _report(model: MixedModel, n_rows: float, corpus: Corpus, output: ModelTarget) -> None:
    report_skipped(corpus)
    for line in column_lines(model):
        tell(line)
    report_written(f"Trained on {counted(round(n_rows), 'row')}", model, output)

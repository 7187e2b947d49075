"""Opens a model of text or of a table, and reads the input as that model needs it."""

from pathlib import Path

from fastnb._base.option_rules import check_options
from fastnb._models.capabilities import reads_table
from fastnb._models.mixed.model import MixedModel
from fastnb._models.protocol import Model
from fastnb._models.text.scoring import AnyTextModel
from fastnb._store.model_file import SavedModel, read_model, require_text
from fastnb._store.training_input import TrainingInput
from fastnb.cli._reading import InputFlags
from fastnb.cli._remembered import text_corpus
from fastnb.io import Corpus


def read_for_files(path: Path, **text_only: object) -> tuple[AnyTextModel | MixedModel, SavedModel]:
    """Read a model that can be applied to files: a text model or a table model.

    `text_only` holds the command's flags that a table model refuses.
    """
    saved = read_model(path)
    if not reads_table(saved.model):
        return require_text(saved, path), saved
    from fastnb._jobs.tables import with_text_names

    check_options({**text_only, "table_model": True})
    return with_text_names(saved.model), saved


def refuse_flags(flags: dict[str, object], other: str) -> None:
    for name in filter(flags.get, flags):
        raise ValueError(f"--{name.replace('_', '-')} cannot go with {other}.")


def corpus_for(
    model: Model[object],
    remembered: TrainingInput,
    inputs: InputFlags,
    data: list[str],
    keep: list[str] | None = None,
) -> Corpus:
    """Open the input files as this model reads them, with its training columns as the defaults."""
    if not reads_table(model):
        return text_corpus(inputs, data, remembered, keep)
    from fastnb._jobs.tables import rows_for

    check_options({"text": inputs.text, "label_delimiter": inputs.label_delimiter, "table_model": True})
    if inputs.label and not inputs.own_label:
        inputs = inputs._replace(label=remembered.label_columns or inputs.label)
    no_header = inputs.no_header or not remembered.header
    corpus = inputs._replace(missing=None, no_header=no_header).corpus(data, keep)
    return rows_for(model, corpus, remembered.filled_from(TrainingInput(missing=inputs.marks)))

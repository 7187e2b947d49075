"""Opens a model, and opens the input files as that model reads them."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fastnb._base.option_rules import check_options
from fastnb._jobs.input_options import InputOptions
from fastnb._jobs.model_input import with_model_defaults
from fastnb._models.capabilities import reads_table
from fastnb._models.protocol import Model
from fastnb._models.text.scoring import AnyTextModel
from fastnb._store.model_file import SavedModel, read_model, require_text
from fastnb._store.training_input import TrainingInput
from fastnb.io import Corpus
from fastnb.io._reading import holds_mail

if TYPE_CHECKING:
    from fastnb._models.mixed.model import MixedModel


def read_model_for_files(path: Path, **text_only: object) -> "tuple[AnyTextModel | MixedModel, SavedModel]":
    """Read a model that can be applied to files: a text model or a table model.

    `text_only` holds the command's flags that a table model refuses.
    """
    saved = read_model(path)
    if not reads_table(saved.model):
        return require_text(saved, path), saved
    from fastnb._jobs.tables import stringify_column_names

    check_options({**text_only, "table_model": True})
    return stringify_column_names(saved.model), saved


def open_model_input(
    model: Model[object],
    remembered: TrainingInput,
    inputs: InputOptions,
    data: list[str],
    keep: list[str] | None = None,
) -> Corpus:
    """Open the input files as this model reads them, with its training columns as the defaults."""
    if not reads_table(model):
        return open_text_corpus(inputs, data, remembered, keep)
    from fastnb._jobs.tables import read_as_model_rows

    check_options({"text": inputs.text, "label_delimiter": inputs.label_delimiter, "table_model": True})
    if inputs.label and not inputs.given_label_columns:
        inputs = inputs._replace(label=remembered.label_columns or inputs.label)
    no_header = inputs.no_header or not remembered.header
    corpus = inputs._replace(missing=None, no_header=no_header).open_corpus(data, keep)
    return read_as_model_rows(
        model, corpus, remembered.fill_unset_from(TrainingInput(missing=inputs.missing_marks))
    )


def open_text_corpus(
    inputs: InputOptions, data: list[str], remembered: TrainingInput, keep: list[str] | None = None
) -> Corpus:
    """Open a text model's input, with the columns of its training as defaults for the flags."""
    given = [name for name, flag in [("text", inputs.text), ("label", inputs.given_label_columns)] if flag]
    return with_model_defaults(inputs.open_corpus(data, keep), remembered, given)


def open_training_corpus(
    inputs: InputOptions,
    data: list[str],
    remembered: TrainingInput | None = None,
    keep: list[str] | None = None,
) -> Corpus:
    """Open the documents that a text model is to learn from or to forget."""
    corpus = open_text_corpus(inputs, data, remembered or TrainingInput(), keep)
    return corpus.with_request(replace(corpus.request, is_training=True))


def open_unlabelled_corpus(inputs: InputOptions, data: list[str]) -> Corpus:
    """Open the unlabelled documents, which may be a folder or plain lines where --text does not apply."""
    labelled = TrainingInput(inputs.text, header=not inputs.no_header)
    corpus = open_training_corpus(inputs._replace(label=None, text=None), data, labelled)
    return corpus.with_request(replace(corpus.request, is_model_text_given=True))


def describe_training_input(inputs: InputOptions, corpus: Corpus) -> TrainingInput:
    """Return the columns and format of this corpus, which a model file stores as its defaults."""
    text = None if inputs.text == ["text"] else inputs.text or None
    label = None if inputs.label == ["label"] else inputs.label
    header = not (inputs.no_header and (text or label))
    format = "mail" if any(holds_mail(source, corpus.request) for source in corpus.sources) else None
    return TrainingInput(
        text, label[0] if label and not label[1:] else label, header, format, inputs.label_delimiter
    )

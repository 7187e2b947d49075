"""Turns the input flags into a text model's corpus, and into what the model remembers of them."""

from dataclasses import replace

from fastnb._jobs.model_input import with_model_defaults
from fastnb._store.training_input import TrainingInput
from fastnb.cli._reading import InputFlags
from fastnb.io._corpus import Corpus, reading_of
from fastnb.io._readers.formats import holds_mail


def text_corpus(
    inputs: InputFlags, data: list[str], remembered: TrainingInput, keep: list[str] | None = None
) -> Corpus:
    """Return a text model's input. A flag that was given stands, and the model's own settings come next."""
    given = [name for name, flag in [("text", inputs.text), ("label", inputs.own_label)] if flag]
    return with_model_defaults(inputs.corpus(data, keep), remembered, given)


def training_corpus(inputs: InputFlags, data: list[str], remembered: TrainingInput | None = None) -> Corpus:
    """Return the documents that a text model is to learn or to forget."""
    sources, request, skip_bad_rows = reading_of(text_corpus(inputs, data, remembered or TrainingInput()))
    return Corpus(sources, replace(request, is_training=True), skip_bad_rows)


def unlabelled_corpus(inputs: InputFlags, data: list[str]) -> Corpus:
    """Return unlabelled documents. They may be a folder or plain lines, where `--text` does not apply."""
    labelled = TrainingInput(inputs.text, header=not inputs.no_header)
    corpus = training_corpus(inputs._replace(label=None, text=None), data, labelled)
    sources, request, skip_bad_rows = reading_of(corpus)
    return Corpus(sources, replace(request, is_model_text_given=True), skip_bad_rows)


def training_input(inputs: InputFlags, corpus: Corpus) -> TrainingInput:
    """Return what a model remembers of how this corpus was read."""
    text = None if inputs.text == ["text"] else inputs.text or None
    label = None if inputs.label == ["label"] else inputs.label
    header = not (inputs.no_header and (text or label))
    sources, request, _ = reading_of(corpus)
    format = "mail" if any(holds_mail(source, request) for source in sources) else None
    return TrainingInput(
        text, label[0] if label and not label[1:] else label, header, format, inputs.label_delimiter
    )

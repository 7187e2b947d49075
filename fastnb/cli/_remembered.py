"""Builds a text model's corpus from the input flags, and records them for the model file."""

from dataclasses import replace

from fastnb._jobs.model_input import with_model_defaults
from fastnb._store.training_input import TrainingInput
from fastnb.cli._reading import InputFlags
from fastnb.io import Corpus
from fastnb.io._reading import holds_mail


def text_corpus(
    inputs: InputFlags, data: list[str], remembered: TrainingInput, keep: list[str] | None = None
) -> Corpus:
    """Open a text model's input, with the columns of its training as defaults for the flags."""
    given = [name for name, flag in [("text", inputs.text), ("label", inputs.own_label)] if flag]
    return with_model_defaults(inputs.corpus(data, keep), remembered, given)


def training_corpus(inputs: InputFlags, data: list[str], remembered: TrainingInput | None = None) -> Corpus:
    """Open the documents that a text model is to learn from or to forget."""
    corpus = text_corpus(inputs, data, remembered or TrainingInput())
    return corpus.with_request(replace(corpus.request, is_training=True))


def unlabelled_corpus(inputs: InputFlags, data: list[str]) -> Corpus:
    """Open the unlabelled documents, which may be a folder or plain lines where --text does not apply."""
    labelled = TrainingInput(inputs.text, header=not inputs.no_header)
    corpus = training_corpus(inputs._replace(label=None, text=None), data, labelled)
    return corpus.with_request(replace(corpus.request, is_model_text_given=True))


def training_input(inputs: InputFlags, corpus: Corpus) -> TrainingInput:
    """Return the columns and format of this corpus, which a model file stores as its defaults."""
    text = None if inputs.text == ["text"] else inputs.text or None
    label = None if inputs.label == ["label"] else inputs.label
    header = not (inputs.no_header and (text or label))
    format = "mail" if any(holds_mail(source, corpus.request) for source in corpus.sources) else None
    return TrainingInput(
        text, label[0] if label and not label[1:] else label, header, format, inputs.label_delimiter
    )

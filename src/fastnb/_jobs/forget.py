"""Takes the records of files out of a model of text or of a table."""

from pathlib import Path
from typing import TYPE_CHECKING

from fastnb._jobs.input_options import InputOptions
from fastnb._jobs.opening import open_model_input, open_training_corpus
from fastnb._jobs.train import corpus_source, require_updatable_model
from fastnb._learning.pipeline import forget
from fastnb._models.capabilities import reads_table
from fastnb._models.text_models import FullTextModel
from fastnb._store.model_file import SavedModel
from fastnb.io import Corpus

if TYPE_CHECKING:
    from fastnb._models.mixed.model import MixedModel


def open_records_to_forget(
    saved: SavedModel, path: Path, inputs: InputOptions, data: list[str], as_label: str | None
) -> "tuple[FullTextModel | MixedModel, Corpus]":
    """Return the saved model, after checking that it can forget, and the files as it reads them."""
    model = saved.model
    if as_label is not None and (reads_table(model) or model.is_multi_label):
        raise ValueError("--as is for models that give a document one label. Put the labels in the file.")
    inputs = inputs.adapt_to_model(is_multi_label=model.is_multi_label)
    if not reads_table(model):
        text_model = require_updatable_model(saved, path, "forget")
        return text_model, open_training_corpus(
            inputs.apply_fixed_label(as_label), data, saved.training_input
        )
    if not all(isinstance(name, str) for name in (*model.kinds, model.classes[0])):
        raise ValueError(
            f"The labels or column names of {path} are not text, as in files. Forget from Python."
        )
    return model, open_model_input(model, saved.training_input, inputs, data)


def forget_records(
    model: "FullTextModel | MixedModel", corpus: Corpus, as_label: str | None, n_jobs: int | None
) -> "FullTextModel | MixedModel":
    """Return the model without the records of a corpus that `open_records_to_forget` has opened."""
    remaining: FullTextModel | MixedModel | None
    if reads_table(model):
        from fastnb._jobs.tables import update_source

        remaining = forget(model, update_source(model, corpus), n_jobs)
    else:
        remaining = forget(model, corpus_source(corpus, as_label, model.classes.tolist()), n_jobs)
    if remaining is None:
        raise ValueError(
            "That would forget every document, and a model file cannot be empty. Nothing was written. "
            "Add other documents first, or train a new model."
        )
    return remaining.validate()

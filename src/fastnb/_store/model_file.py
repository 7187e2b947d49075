"""Saves and loads models. docs/model-file.md describes the container.

The JSON header has `format` and `version`, the `ENCODED_KEYS` as `encoding.py` writes them, and
`training_input` and `card` as plain objects.
"""

import os
import zipfile
from typing import NamedTuple, cast

import numpy as np

from fastnb._base.checks import check_size
from fastnb._base.class_weights import check_class_weight
from fastnb._base.labels import check_some_weight
from fastnb._learning.card_changes import Change, join_cards, revise_card
from fastnb._models.matrix_model import MatrixModel
from fastnb._models.protocol import Model
from fastnb._models.text.model import TextModel
from fastnb._models.text.scoring import AnyTextModel
from fastnb._scoring.model_card import ModelCard
from fastnb._store.archive import Archive, Header, Json, build_archive, verify_checksum, write_archive
from fastnb._store.encoding import Encoder, decode
from fastnb._store.migrations import migrate_header
from fastnb._store.schema import FORMAT_VERSION, find_stored_type
from fastnb._store.training_input import TrainingInput
from fastnb._text.stemming import StemmerMismatchError

DECODING_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
    EOFError,
    SyntaxError,
    zipfile.BadZipFile,
)

ENCODED_KEYS = ("estimator", "arguments", "attributes", "model")

Path = str | os.PathLike[str]


class SavedModel(NamedTuple):
    """The contents of a model file: a model, and what is needed to rebuild its estimator."""

    estimator: str  # the public class
    arguments: dict[str, object]  # of its constructor
    attributes: dict[str, object]  # what scikit-learn notes about the columns
    model: Model[object]
    training_input: TrainingInput = TrainingInput()
    card: ModelCard = ModelCard()

    def check_has_no_class_weights(self) -> None:
        """Raise ValueError if the counts are weighted by class, which the commands do not do to records."""
        if "class_weight_" in self.attributes:
            raise ValueError(
                "This model's counts are weighted by class. Change it in Python, with partial_fit or forget."
            )


def write_model(saved: SavedModel, path: Path) -> None:
    """Write a model with no check or lock. Commands and `save` go through `model_output`."""
    write_archive(*encode_model(saved), path)


def compact_with_card(saved: SavedModel, max_size: int | str | None) -> SavedModel:
    """Return the saved model as a compact, prediction-only one, whose file takes at most `max_size`."""
    from fastnb._models.compact.compacting import compact_model  # here, so that loading a model does without

    limit = None if max_size is None else check_size("`max_size`", max_size)

    def file_size(model: AnyTextModel) -> int:
        """Return the size in bytes of the file that this compact model would be saved as."""
        return len(build_archive(*encode_model(change_model(saved, "compact", model))))

    return change_model(saved, "compact", compact_model(saved.model, limit, file_size))


def change_model(saved: SavedModel, change: Change, model: Model[object]) -> SavedModel:
    """Return the saved model with the model that a change has made of it, and with its card revised."""
    return saved._replace(model=model, card=revise_card(saved.card, change, saved.model, model))


def encode_model(saved: SavedModel) -> tuple[Header, dict[str, np.ndarray]]:
    """Return the JSON header and the named arrays that make up a model's file."""
    if isinstance(saved.model, TextModel):
        saved = saved._replace(model=saved.model.sum_parts())
    encoder = Encoder()
    header = {name: encoder.encode(getattr(saved, name), name) for name in ENCODED_KEYS}
    header["training_input"] = saved.training_input._asdict()
    header["card"] = cast(Json, saved.card.to_fields())
    return {"format": "fastnb", "version": FORMAT_VERSION, **header}, encoder.arrays


def read_model(path: Path) -> SavedModel:
    """Read a model file of any released format, and raise ValueError if it is damaged or too new."""
    name = os.fspath(path)
    if ":" in str(name):  # only then, so that reading a model loads no file readers
        from fastnb.io._urls import require_local

        require_local(name)
    with open(name, "rb") as file:
        verify_checksum(file, name)
        try:
            archive = Archive(file)
            header = archive.header()
            if header["version"] <= FORMAT_VERSION:
                header = migrate_header(header)
                decoded = {key: decode(header[key], archive.array) for key in ENCODED_KEYS}
                remembered = TrainingInput.from_fields(header["training_input"])
                card = ModelCard.from_fields(header["card"])
                return _validate_saved(SavedModel(**decoded, training_input=remembered, card=card))
        except StemmerMismatchError as error:
            raise ValueError(f"{name}: {error}") from None
        except DECODING_ERRORS as error:
            raise ValueError(
                f"{name} is damaged, or holds something that needs a newer fastnb: {error!r:.200}"
            ) from None
    raise ValueError(
        f"{name} has format version {header['version']}, which is newer than this fastnb reads "
        f"({FORMAT_VERSION}). Upgrade fastnb."
    )


def _validate_saved(saved: SavedModel) -> SavedModel:
    """Return the decoded contents of a file, after checking that the model suits its estimator."""
    stored = find_stored_type(saved.model)
    if stored is None or saved.estimator not in stored.estimators.split():
        raise ValueError(f"the model is not that of a {saved.estimator}")
    if not isinstance(saved.arguments, dict) or saved.attributes.keys() - {
        "n_features_in_",
        "feature_names_in_",
        "class_weight_",
    }:
        raise ValueError("the arguments or attributes are not an estimator's")
    if isinstance(check_class_weight(saved.attributes.get("class_weight_")), str):
        raise ValueError("class_weight_ is not a dict")
    if isinstance(saved.model, MatrixModel):
        check_some_weight(saved.model.class_count)
        if saved.attributes.get("n_features_in_") != saved.model.statistics.n_features:
            raise ValueError("n_features_in_ is not the model's number of features")
    return saved


def read_text_model(path: Path, drop_refinement: bool = False) -> tuple[AnyTextModel, SavedModel]:
    """Read a file that must hold a text model, and return that model and all the file's contents."""
    saved = remove_refinement(read_model(path)) if drop_refinement else read_model(path)
    return require_text(saved, path), saved


def require_text(saved: SavedModel, path: Path) -> AnyTextModel:
    """Return the saved model, or raise ValueError if it is not a model of text."""
    model = saved.model
    if not isinstance(model, AnyTextModel):
        raise ValueError(
            f"{os.fspath(path)} holds a {saved.estimator}, which does not read text but {model.inputs}. "
            "Use it from Python."
        )
    return model


def remove_refinement(saved: SavedModel) -> SavedModel:
    """Return the saved model as plain Naive Bayes, without the discriminative refinement that it may have."""
    from fastnb._models.nbsvm.merging import remove_svm
    from fastnb._models.nbsvm.model import NbsvmModel  # here, so that loading another model does without

    model, off = saved.model, {"refine": False}
    if model.is_multi_label and saved.arguments.get("refine", True):
        raise ValueError("A multi-label model cannot drop its SVM. Train a new one with `refine=False`.")
    if isinstance(model, NbsvmModel):
        plain = remove_svm(model) if model.estimation.refine else model
        return change_model(saved, "settings", plain)._replace(arguments=saved.arguments | off)
    if not isinstance(model, TextModel) or model.refinement is None:
        return saved
    unrefined = model.with_settings(model.options() | off)
    return change_model(saved, "settings", unrefined)._replace(arguments=saved.arguments | off)


def merge_saved(left: SavedModel, right: SavedModel) -> SavedModel:
    """Return the model whose statistics are the sum of both models', with the left one's settings."""
    from fastnb._models.nbsvm.model import NbsvmModel  # here, so that loading another model does without

    left.model.check_supports("merge")
    right.model.check_supports("merge")
    if left.estimator != right.estimator:
        raise ValueError(f"Cannot merge a {left.estimator} with a {right.estimator}.")
    if left.attributes.get("class_weight_") != right.attributes.get("class_weight_"):
        raise ValueError(
            "Cannot merge counts of unlike class weights. Fit both with one `class_weight` dict."
        )
    for name in sorted({*left.attributes, *right.attributes}, reverse=True):
        own, other = left.attributes.get(name), right.attributes.get(name)
        if not np.array_equal(own, other):  # type: ignore[arg-type]
            raise ValueError(f"Cannot merge models whose {name} differ: {own!s:.80} and {other!s:.80}.")
    remembered = left.training_input.fill_unset_from(right.training_input)
    model = left.model.merge_with(right.model)
    if isinstance(model, NbsvmModel):  # a merge may drop the SVM
        left = left._replace(arguments=left.arguments | {"refine": model.estimation.refine})
    card = revise_card(
        join_cards(left.card, right.card), "merge", left.model, model, n_rows=right.card.n_documents
    )
    return left._replace(model=model, card=card, training_input=remembered)

"""Renames and joins the classes of a saved model, and of all else in its file that refers to them."""

import warnings
from collections.abc import Mapping

import numpy as np

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.labels import Label
from fastnb._learning.card_changes import revise_card
from fastnb._store.model_file import SavedModel
from fastnb._store.training_input import TrainingInput

DRAWN_AGAIN = (
    "Under rule='gibbs' the model is a random draw from its posterior, made class by class. The new names "
    "sort in another order, so this is another draw from the same posterior."
)


def relabel_saved(saved: SavedModel, new_names: Mapping[Label, Label]) -> SavedModel:
    """Return the saved model with its classes renamed. Classes that end up with one name are joined."""
    mapping = ClassMapping.from_names(saved.model.classes, new_names)
    arguments, attributes = dict(saved.arguments), dict(saved.attributes)
    for settings, name in ((arguments, "class_weight"), (attributes, "class_weight_")):
        if isinstance(factors := settings.get(name), Mapping):
            settings[name] = mapping.rename_class_weights(factors)
    for name in ("class_prior", "priors"):
        if (prior := mapping.sum_prior(arguments.get(name))) is not None:
            arguments[name] = prior.tolist()
    model = saved.model.relabel(mapping)
    if arguments.get("rule") == "gibbs" and not model.is_compact and np.any(np.diff(mapping.places) < 0):
        warnings.warn(DRAWN_AGAIN, stacklevel=2)
    printed = {str(old): str(new) for old, new in mapping.to_dict().items()}
    return saved._replace(
        arguments=arguments,
        attributes=attributes,
        model=model,
        training_input=_rename_label_columns(saved.training_input, printed),
        card=revise_card(saved.card, "relabel", saved.model, model, printed),
    )


def _rename_label_columns(remembered: TrainingInput, new_names: Mapping[str, str]) -> TrainingInput:
    """Return the record of the training files with new names for any columns that are named for labels."""
    if not isinstance(remembered.label, list):
        return remembered
    names = (new_names.get(name, name) for name in remembered.label)
    return remembered._replace(label=list(dict.fromkeys(names)))

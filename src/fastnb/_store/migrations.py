"""Brings the model files and pickled estimators of earlier releases up to today's format.

What an old file or pickle lacks gets the value that it had in the release that wrote it, never today's
default. Those values are recorded here and never change, so the defaults in Python are free to.
"""

from collections.abc import Callable, Mapping

from fastnb._scoring.model_card import ModelCard
from fastnb._store.archive import Header, Json
from fastnb._store.encoding import Encoder
from fastnb._store.training_input import TrainingInput

# For each stored type, the fields that a file of format 1 or 2 may lack, and the value that this means.
ABSENT_FIELDS: dict[str, dict[str, object]] = {
    "TextModel": {"temperature": None, "refinement": None, "recent_scores": None},
    "Analysis": {"symbols": False, "folds_dotted_i": False, "sample_stems": ()},
    "Estimation": {
        "rule": "mean",
        "random_state": None,
        "entropy_power": 0.0,
        "calibrate": False,
        "refine": False,
    },
    "TextStatistics": {"max_undercount": 0, "charges": None, "totals": None},
    "Temperature": {"n_documents": 0, "is_stale": False},
    "CountStatistics": {"rounding": None},
    "MixedModel": {"temperature": None},
    "MixedColumn": {"text": None, "edges": None, "weight": None, "conventions": None, "span": None},
    "MultiLabelModel": {"needs_terms": False, "recalibration": None},
    "CompactMultiLabelModel": {"needs_terms": False},
}

NO_PRECISION = {"precision": None, "precision_class": None}
NO_WEIGHTS_OR_PRECISION = {"class_weight": None, **NO_PRECISION}
# For each estimator, the arguments that an old file or pickle may lack, and the value that this means.
# `n_jobs` is not here, because it belongs to the machine that runs a model.
ABSENT_ARGUMENTS: dict[str, dict[str, object]] = {
    "TextClassifier": {
        "rule": "mean",
        "random_state": None,
        "entropy_power": 0.0,
        "calibrate": False,
        "symbols": False,
        "refine": False,
        "max_memory": None,
        "blend": 0.5,
        "size_penalty": 0.15,
        **NO_WEIGHTS_OR_PRECISION,
    },
    "TextClassifierCV": {"refine": False, **NO_WEIGHTS_OR_PRECISION},
    "MultiLabelTextClassifier": {"max_memory": None, **NO_PRECISION},
    "MixedNB": {**NO_WEIGHTS_OR_PRECISION},
    "MixedNBCV": {**NO_WEIGHTS_OR_PRECISION},
}

# The keys of `training_input` in release 0.2.0, in the order of its pickles, and what lacking each means.
TRAINING_INPUT_2: dict[str, object] = {
    "text": None,
    "label": None,
    "header": True,
    "format": None,
    "label_delimiter": None,
    "missing": None,
    "label_position": 0,
}
ABSENT_TRAINING_INPUT = TRAINING_INPUT_2 | {"mail_headers": "unfiltered"}


def migrate_header(header: Header) -> Header:
    """Return the header of a model file in today's format, before any object is built from it."""
    for version, migrate in sorted(MIGRATIONS.items()):
        if header["version"] < version:
            header = migrate(header)
    return header


def migrate_estimator_state(estimator_class: type, state: Mapping[str, object]) -> dict[str, object]:
    """Return the attributes of an unpickled estimator, with those that its release lacked filled in."""
    migrated = dict(state)
    for base in estimator_class.__mro__:  # a user's subclass has the arguments of its base
        migrated = ABSENT_ARGUMENTS.get(base.__name__, {}) | migrated
    if "_model" in state:
        stored = state.get("_training_input", {})
        if isinstance(stored, TrainingInput):  # 0.2.0 pickled the tuple, and pickle added today's defaults
            stored = {key: getattr(stored, key) for key in TRAINING_INPUT_2}
        assert isinstance(stored, dict)
        migrated["_training_input"] = TrainingInput.from_fields(ABSENT_TRAINING_INPUT | stored)
        card = state.get("_card", ModelCard())
        migrated["_card"] = ModelCard.from_fields(card) if isinstance(card, dict) else card
    return migrated


def _migrate_to_format_3(header: Header) -> Header:
    """Fill in what formats 1 and 2 leave out, which is whatever is at its default or came later."""
    _fill_absent_fields(header)
    pairs = header["arguments"]["items"]
    stored_names = {name for name, _ in pairs}
    for name, value in ABSENT_ARGUMENTS.get(header["estimator"], {}).items():
        if name not in stored_names:
            pairs.append([name, Encoder().encode(value, name)])
    training_input = ABSENT_TRAINING_INPUT | header.get("training_input", {})
    return header | {"training_input": training_input, "card": ModelCard().to_fields()}


def _fill_absent_fields(value: Json) -> None:
    """Give every stored object within a JSON value the fields that it lacks, in place."""
    if isinstance(value, list):
        for item in value:
            _fill_absent_fields(item)
    elif isinstance(value, dict):
        _fill_absent_fields(list(value.values()))
        kind, fields, notes = value.get("type"), value.get("fields"), value.get("notes", {})
        if isinstance(kind, str) and isinstance(fields, dict) and isinstance(notes, dict):
            # Release 0.2.0 kept the fields that 0.1.0 could ignore apart, in "notes".
            for name, absent in ABSENT_FIELDS.get(kind, {}).items():
                fields.setdefault(name, notes.get(name, Encoder().encode(absent, name)))


# For each format version, the function that makes its header from one of an earlier version.
MIGRATIONS: dict[int, Callable[[Header], Header]] = {3: _migrate_to_format_3}

"""Decides which of the two models of single-label text a set of arguments asks for."""

from collections.abc import Mapping

from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.text.model import TextModel

FullTextModel = TextModel | NbsvmModel  # either has counts, and can learn more

# With any of these, the model is the textbook Naive Bayes that they describe.
TEXTBOOK_DEFAULTS = {
    "model": "multinomial",
    "smoothing": None,
    "weighting": "count",
    "rule": "mean",
    "entropy_power": 0,
}


def untrained_text_model(options: Mapping[str, object]) -> FullTextModel:
    """Build a model from `TextClassifier`'s arguments: the default model if `refine` is the only
    estimate named.
    """
    plain = TextModel.untrained(options)
    is_textbook = any(options.get(name, usual) != usual for name, usual in TEXTBOOK_DEFAULTS.items())
    if is_textbook or not plain.estimation.refine:
        return plain
    return NbsvmModel(plain.analysis, plain.pruning, plain.estimation)


def with_default_terms(given: Mapping[str, object]) -> dict[str, object]:
    """Return the arguments of the default model, with those that were `given` in place of its own."""
    has_own_terms = given.get("analyzer", "mixed") != "mixed" or (
        "ngram_range" in given and "analyzer" not in given
    )
    terms = {} if has_own_terms else {"analyzer": "mixed", "min_length": 1}
    return {**terms, "refine": True, "calibrate": True, **given}


def asks_for_default_model(given: Mapping[str, object]) -> bool:
    """Return whether settings that a user gave leave the default model: refined, with no textbook
    estimate.
    """
    return bool(given.get("refine", True)) and not given.keys() & TEXTBOOK_DEFAULTS.keys()

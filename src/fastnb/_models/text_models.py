"""Decides which of the two models of single-label text a set of arguments asks for."""

from collections.abc import Mapping

from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.text.estimation import TEXTBOOK_DEFAULTS, find_textbook_settings
from fastnb._models.text.model import TextModel

FullTextModel = TextModel | NbsvmModel  # either has counts, and can learn more


def untrained_text_model(options: Mapping[str, object]) -> FullTextModel:
    """Build a model from `TextClassifier`'s arguments. `refine` with no textbook setting gives NBSVM."""
    if options.get("refine") and not find_textbook_settings(options):
        return NbsvmModel.untrained(options)
    return TextModel.untrained(options)


def choose_text_model(given: Mapping[str, object]) -> FullTextModel:
    """Build a model from only the settings that a user named. With none, it is the default model."""
    if asks_for_default_model(given):
        return NbsvmModel.untrained(with_default_terms(given))
    return TextModel.untrained(given)


def asks_for_default_model(given: Mapping[str, object]) -> bool:
    """Return whether a user named neither `refine=False` nor a setting of textbook Naive Bayes."""
    return bool(given.get("refine", True)) and not given.keys() & TEXTBOOK_DEFAULTS.keys()


def with_default_terms(given: Mapping[str, object]) -> dict[str, object]:
    """Return the arguments of the default model, with those that were `given` in place of its own."""
    analyzer = given.get("analyzer", "word" if "ngram_range" in given else "mixed")
    terms = {"analyzer": "mixed", "min_length": 1} if analyzer == "mixed" else {}
    return {**terms, "refine": True, "calibrate": True, **given}

"""The table of which options go together, shared by the Python API and the command line.

A row names an option as a Python argument. `name` means that the option was given, and `name=True` or
`name=False` that it has that value. Messages put these in backticks, which the command line spells as flags.
"""

from collections.abc import Mapping
from typing import NamedTuple


class OptionRule(NamedTuple):
    """Relates each of `options`, a list of names with spaces between, to the `other` option."""

    options: str
    other: str
    reason: str


# These are facts about the model that a caller passes like options, and how a message words them.
MODEL_FACTS = {
    "table_model": "a table model",
    "default_model": "the default model",
    "plain_model": "plain Naive Bayes",
    "textbook_scoring": "`scoring` of plain Naive Bayes",
    "multi_label_plot": "`plot` of a multi-label model",
    "text_model_update": "`update` of a text model",
    "table_model_update": "`update` of a table model",
    "no_labels": "descriptions alone",
}
# For these options False is a choice, as in --no-lowercase. For any other it means "not given".
NEGATABLE = ("lowercase", "symbols", "fit_prior", "calibrate", "refine")

_TEXT_OPTIONS = (
    "text multi_label label_delimiter as against scoring unlabelled max_memory scheduler model weighting "
    "rule analyzer ngram_range lowercase symbols min_length stop_words stemmer min_count min_df drop_top "
    "max_features entropy_power calibrate refine blend size_penalty teacher descriptions"
)
_TABLE_OPTIONS = "tune ignore column smoothing fit_prior class_prior random_state"
_ONLY_COUNTS = "it needs all the documents, and a saved model has only their counts"
_ONLY_TEXT = "it applies only to a model of text"

CONFLICTS = (
    OptionRule("table ignore column", "text_model_update", "it applies only to a table model"),
    OptionRule(f"{_TEXT_OPTIONS} {_TABLE_OPTIONS}", "table_model_update", "the model keeps its settings"),
    OptionRule(_TEXT_OPTIONS, "table", _ONLY_TEXT),
    OptionRule("text label_delimiter known_share scheduler client", "table_model", _ONLY_TEXT),
    OptionRule("tune scoring", "update", _ONLY_COUNTS),
    OptionRule("as", "label", "one labels every document, and the other names a column of labels. Use one"),
    OptionRule(
        "as",
        "unlabelled",
        "it gives one class, and guessing needs two or more to choose from. "
        "Label the documents with a column, or with a folder for each class",
    ),
    OptionRule("as", "multi_label", "it gives every document the same label"),
    OptionRule("group", "time", "one makes folds, and the other tests on the newest records. Use one"),
    OptionRule("against", "update", "it makes a new model of two classes"),
    OptionRule("against", "scheduler", "the corpus is sampled on this machine"),
    OptionRule(
        "precision",
        "against",
        "precision depends on how much of the corpus is wanted, which only labels can tell. Label a random "
        "sample of it, and run 'fastnb evaluate MODEL SAMPLE --class LABEL --precision P --save MODEL'",
    ),
    OptionRule("teacher descriptions unlabelled", "multi_label", "it guesses one label for each document"),
    OptionRule("precision tune scoring", "no_labels", "it needs labelled documents to hold out"),
    OptionRule("update scheduler", "no_labels", "it needs labelled documents to count"),
    OptionRule("scoring", "multi_label", "a multi-label model is tuned for micro F1"),
    OptionRule("calibrate=False", "multi_label", "the model's threshold is a probability"),
    OptionRule("blend size_penalty", "plain_model", "it is a setting of the default model, with its SVM"),
    OptionRule(
        "model smoothing weighting rule entropy_power",
        "default_model",
        "it is a setting of plain Naive Bayes. Train a new model for that",
    ),
    OptionRule(
        "calibrate=False",
        "default_model",
        "its scores are probabilities only once calibrated. To train plain Naive Bayes, add `refine=False`",
    ),
    OptionRule(
        "model rule fit_prior class_prior entropy_power blend size_penalty",
        "multi_label",
        "the model fits its own weights and prior for each label",
    ),
    OptionRule("min_probability min_log_odds", "top_fraction", "each sets the threshold. Use one"),
    OptionRule("min_probability", "min_log_odds", "each sets the threshold. Use one"),
)

REQUIREMENTS = (
    OptionRule("ignore column", "table", "it names a column of a table model"),
    OptionRule("textbook_scoring", "tune", "it is what tuning maximises"),
    OptionRule("alpha", "refine=False", "it smooths plain Naive Bayes"),
    OptionRule("label_delimiter", "multi_label=True", "it separates the labels of one document"),
    OptionRule("date_order", "time", "it says how the dates of that column are written"),
    OptionRule("against", "as", "name the class of the examples"),
    OptionRule("against_text", "against", "it names a column of that corpus"),
    OptionRule("descriptions", "teacher", "only a teacher can tell which documents fit a description"),
    OptionRule("teacher", "unlabelled", "it guesses the labels of those documents"),
    OptionRule("keep", "errors", "name the file that should have the column"),
    OptionRule("multi_label_plot", "class", "it has no confusion matrix to draw"),
    OptionRule("scheduler", "output", "the workers write the results. Name a folder with -o"),
)


def check_options(options: Mapping[str, object]) -> None:
    """Raise ValueError if two of these options conflict, or if one lacks another that it needs.

    A row applies only if `options` has both of its names, so a caller passes the options that it offers,
    given or not.
    """
    for rules, verb, fails_if_other in ((CONFLICTS, "cannot go with", True), (REQUIREMENTS, "needs", False)):
        for names, other, reason in rules:
            if other.partition("=")[0] not in options or _is_given(other, options) != fails_if_other:
                continue
            for option in names.split():
                if _is_given(option, options):
                    spelling = _spell_option(option, options.get(option))
                    raise ValueError(f"{spelling} {verb} {_spell_option(other)}: {reason}.")


def _is_given(option: str, options: Mapping[str, object]) -> bool:
    """Tell whether a row's `name`, `name=True` or `name=False` holds for these options."""
    name, _, wanted = option.partition("=")
    value = options.get(name)
    if value is None:
        return False
    if wanted:
        return str(bool(value)) == wanted
    if isinstance(value, list | tuple):
        return len(value) > 0
    return value is not False or name in NEGATABLE


def _spell_option(option: str, value: object = None) -> str:
    """Return the words that stand for an option in an error message."""
    return MODEL_FACTS.get(option) or (f"`{option}=False`" if value is False else f"`{option}`")

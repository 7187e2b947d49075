"""The flags that say what to train, which `fastnb train` and `fastnb validate` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer.models import OptionInfo

from fastnb._jobs.settings import ParsedFlags
from fastnb._learning.tuning import SCORINGS
from fastnb._models.mixed.kinds import KINDS
from fastnb._models.nbsvm.scoring import ScoreSettings
from fastnb._models.text.estimation import MODELS
from fastnb._native.text.reader import WEIGHTINGS
from fastnb._native.text.tokenizer import ANALYZERS
from fastnb.cli import _shared_flags as shared
from fastnb.cli._cluster import Scheduler
from fastnb.smoothing._names import SMOOTHERS


def _setting_option(
    help: str, default: object = False, *names: str, metavar: str | None = None
) -> OptionInfo:
    """Declare the flag of a model setting, which is None unless given, so that --update can tell."""
    shown = False if default is False else str(default)
    return typer.Option(*names, help=help, metavar=metavar, show_default=shown)


UPDATE_HELP = "Add the documents to this model, and keep its settings. -o may name the same file."
UNLABELLED_HELP = "Also learn from these unlabelled documents, by guessing their labels. May repeat."
TEACHER_HELP = (
    "Guess the --unlabelled documents' labels with this sentence encoder too: a name on the Hugging Face "
    "hub, such as sentence-transformers/all-MiniLM-L6-v2, or a folder. It needs the teacher extra, and the "
    "saved model does not."
)
DESCRIBE_HELP = (
    "Tell --teacher of a class, by its name or with a line of text. It needs no label. May repeat."
)
TABLE_HELP = "Learn from all the columns of a table: numbers, categories and text."
IGNORE_HELP = "With --table, leave this column out. May repeat."
COLUMN_HELP = f"With --table, give a column its kind: {', '.join(KINDS)}. May repeat."
SCORING_HELP = f"What tuning maximises: {', '.join(SCORINGS)}. Plain Naive Bayes needs --tune too."
TUNE_HELP = "Try several settings on held-out documents, and keep the best. Training takes longer."
ANALYZER_HELP = (
    f"The kind of terms: {', '.join(ANALYZERS)}. Mixed is words, word pairs and some character n-grams."
)
NGRAM_HELP = "Use n-grams of these lengths, such as 1,2, in place of the mixed terms."
REFINE_HELP = "Blend Naive Bayes with a linear SVM. --no-refine gives plain Naive Bayes, which is faster."
BLEND_HELP = "How much weight the default model gives to Naive Bayes, beside its SVM."
PENALTY_HELP = "How much the default model favours small classes."
MEMORY_HELP = "Limit the memory for counting, such as to 2GB, by dropping the rarest terms."
SMOOTHING_HELP = (
    f"A smoothing method and any parameter, such as laplace:0.1. The methods are {', '.join(SMOOTHERS)}."
)
MODEL_HELP = f"The variant of Naive Bayes: {', '.join(MODELS)}."
WEIGHTING_HELP = f"How a term counts in a document: {', '.join(WEIGHTINGS)}."
RULE_HELP = (
    "How term probabilities are estimated: ml (maximum likelihood), map (the posterior's mode), "
    "mean (its mean), bayes (integrating over it) or gibbs (one draw from it)."
)
CALIBRATE_HELP = "Calibrate the probabilities on held-out documents."
FIT_PRIOR_HELP = "Learn the class priors from the data. --no-fit-prior makes them equal."
CLASS_PRIOR_HELP = "Set the class priors, in the sorted order of the labels, such as 0.2,0.8."
AGAINST_HELP = "With --as, sample this corpus as the class 'other', to make a filter for it. May repeat."
AGAINST_TEXT_HELP = "The text column of the --against corpus, if it is not that of the examples. May repeat."


def _declare_training_flags(
    update: Annotated[
        Path | None, typer.Option(metavar="MODEL", parser=shared.parse_model_path, help=UPDATE_HELP)
    ] = None,
    as_label: shared.AsLabel = None,
    against: Annotated[list[str] | None, typer.Option(metavar="CORPUS", help=AGAINST_HELP)] = None,
    against_text: Annotated[list[str] | None, typer.Option(metavar="COL", help=AGAINST_TEXT_HELP)] = None,
    tune: Annotated[bool, typer.Option("--tune", help=TUNE_HELP)] = False,
    scoring: Annotated[str | None, typer.Option(help=SCORING_HELP, show_default="accuracy")] = None,
    unlabelled: Annotated[list[str] | None, typer.Option(metavar="DATA", help=UNLABELLED_HELP)] = None,
    teacher: Annotated[str | None, typer.Option(metavar="NAME", help=TEACHER_HELP)] = None,
    descriptions: Annotated[
        list[str] | None, typer.Option("--describe", metavar="CLASS[=TEXT]", help=DESCRIBE_HELP)
    ] = None,
    table: Annotated[bool, typer.Option("--table", help=TABLE_HELP)] = False,
    ignore: Annotated[list[str] | None, typer.Option(metavar="COL", help=IGNORE_HELP)] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="COL:KIND", help=COLUMN_HELP)] = None,
    model: Annotated[str | None, _setting_option(MODEL_HELP, "multinomial")] = None,
    smoothing: Annotated[str | None, _setting_option(SMOOTHING_HELP, "laplace:1")] = None,
    weighting: Annotated[str | None, _setting_option(WEIGHTING_HELP, "count")] = None,
    rule: Annotated[str | None, _setting_option(RULE_HELP, "mean")] = None,
    analyzer: Annotated[
        str | None, _setting_option(ANALYZER_HELP, "mixed, or word for plain Naive Bayes")
    ] = None,
    ngram_range: Annotated[str | None, _setting_option(NGRAM_HELP, False, metavar="MIN,MAX")] = None,
    lowercase: Annotated[
        bool | None, _setting_option("Convert text to lower case.", "on", "--lowercase/--no-lowercase")
    ] = None,
    symbols: Annotated[
        bool | None, _setting_option("Make each emoji or symbol a term.", "off", "--symbols/--no-symbols")
    ] = None,
    min_length: Annotated[
        int | None, _setting_option("The fewest characters in a word.", "1 for mixed terms, or else 2")
    ] = None,
    stop_words: Annotated[
        str | None, _setting_option("Words to drop: english, or a file of words.", metavar="FILE")
    ] = None,
    stemmer: Annotated[str | None, _setting_option("Stem words in this language, such as english.")] = None,
    min_count: Annotated[int | None, _setting_option("Keep terms that occur at least N times.", 1)] = None,
    min_df: Annotated[int | None, _setting_option("Keep terms that are in at least N documents.", 1)] = None,
    drop_top: Annotated[int | None, _setting_option("Drop the N most frequent terms.", 0)] = None,
    max_features: Annotated[int | None, _setting_option("Keep only the N most frequent terms.")] = None,
    fit_prior: Annotated[
        bool | None, _setting_option(FIT_PRIOR_HELP, "on", "--fit-prior/--no-fit-prior")
    ] = None,
    class_prior: Annotated[str | None, _setting_option(CLASS_PRIOR_HELP, metavar="P,P,...")] = None,
    entropy_power: Annotated[
        float | None, _setting_option("Give less weight to terms that all classes use. 0 turns this off.", 0)
    ] = None,
    calibrate: Annotated[
        bool | None,
        _setting_option(
            CALIBRATE_HELP, "on, but plain Naive Bayes needs this or --tune", "--calibrate/--no-calibrate"
        ),
    ] = None,
    refine: Annotated[
        bool | None,
        _setting_option(
            REFINE_HELP, "on, unless a setting of plain Naive Bayes is given", "--refine/--no-refine"
        ),
    ] = None,
    blend: Annotated[float | None, _setting_option(BLEND_HELP, ScoreSettings.blend)] = None,
    size_penalty: Annotated[float | None, _setting_option(PENALTY_HELP, ScoreSettings.size_penalty)] = None,
    random_state: Annotated[int | None, _setting_option("The random seed.")] = None,
    max_memory: Annotated[str | None, typer.Option(metavar="SIZE", help=MEMORY_HELP)] = None,
    scheduler: Scheduler = None,
    n_jobs: shared.Jobs = None,
) -> None:
    """Declare the flags, as parameters. Each is an option of `TrainingRequest.from_options`."""


def _collect_flags(flags: ParsedFlags) -> ParsedFlags:
    """Return the flags as options, with each CLASS[=TEXT] of --describe as an item of a dict."""
    described: dict[str, str] = {}
    for description in flags["descriptions"] or ():
        name, _, text = map(str.strip, description.partition("="))
        if described.setdefault(name, text) != text:
            raise ValueError(f"`descriptions` gives the class {name!r:.60} twice. Describe it in one line.")
    return {**flags, "descriptions": described}


def with_training_flags(*omitted: str) -> Callable[[shared.CommandFunction], shared.CommandFunction]:
    """Return a decorator that expands a command's `flags` parameter into the flags of training."""
    return shared.expand_flags("flags", _declare_training_flags, _collect_flags, omitted)

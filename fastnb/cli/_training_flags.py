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
from fastnb._models.rules import RULES
from fastnb._models.text.estimation import MODELS
from fastnb._native.text.reader import WEIGHTINGS
from fastnb._native.text.tokenizer import ANALYZERS
from fastnb.cli import _shared_flags as shared
from fastnb.cli._cluster import Scheduler
from fastnb.smoothing._names import SMOOTHERS


def _setting_option(
    help: str, default: object = False, *names: str, metavar: str | None = None, panel: str = "Model"
) -> OptionInfo:
    """Declare the flag of a model setting, which is None unless given, so that --update can tell."""
    shown = False if default is False else str(default)
    return typer.Option(*names, help=help, metavar=metavar, show_default=shown, rich_help_panel=panel)


def _textbook_option(help: str, default: object) -> OptionInfo:
    """Declare the flag of a setting that only plain Naive Bayes has, and so asks for that model."""
    return _setting_option(help, default, panel="Plain Naive Bayes (any of these replaces the default model)")


UPDATE_HELP = "Start from this model's counts and settings."
UNLABELLED_HELP = "Learn from these documents too, under guessed labels. May repeat."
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
SCORING_HELP = f"What tuning maximises: {', '.join(SCORINGS)}. A plain model needs --tune too."
TUNE_HELP = "Choose the default model's blend and size penalty, or a plain model's settings."
ANALYZER_HELP = f"One of: {', '.join(ANALYZERS)}. Mixed is words, pairs of words and some character n-grams."
NGRAM_HELP = "The lengths of n-grams, in place of the mixed terms."
REFINE_HELP = "Blend in a linear SVM. --no-refine gives plain Naive Bayes."
BLEND_HELP = "The weight of Naive Bayes beside the SVM, in the default model."
PENALTY_HELP = "How much the default model favours small classes."
MEMORY_HELP = "Drop the rarest terms to count within this, such as 2GB."
SMOOTHING_HELP = f"NAME[:VALUE][,KEY=VALUE], with a name from: {', '.join(SMOOTHERS)}."
AGAINST_HELP = "With --as, draw the class 'other' from this corpus, to make a filter for it. May repeat."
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
    model: Annotated[str | None, _textbook_option(f"One of: {', '.join(MODELS)}.", "multinomial")] = None,
    smoothing: Annotated[str | None, _textbook_option(SMOOTHING_HELP, "laplace:1")] = None,
    weighting: Annotated[str | None, _textbook_option(f"One of: {', '.join(WEIGHTINGS)}.", "count")] = None,
    rule: Annotated[str | None, _textbook_option(f"One of: {', '.join(RULES)}.", "mean")] = None,
    analyzer: Annotated[str | None, _setting_option(ANALYZER_HELP, "mixed; word if plain")] = None,
    ngram_range: Annotated[
        str | None, _setting_option(NGRAM_HELP, "1,1 unless mixed", metavar="MIN,MAX")
    ] = None,
    lowercase: Annotated[
        bool | None, _setting_option("Fold case.", "on", "--lowercase/--no-lowercase")
    ] = None,
    symbols: Annotated[
        bool | None, _setting_option("Make each emoji or symbol a term.", "off", "--symbols/--no-symbols")
    ] = None,
    min_length: Annotated[
        int | None, _setting_option("The fewest characters in a word.", "1; 2 if plain or not mixed")
    ] = None,
    stop_words: Annotated[
        str | None, _setting_option("Words to drop: english, or a file of words.", metavar="FILE")
    ] = None,
    stemmer: Annotated[str | None, _setting_option("A Snowball language, such as english.")] = None,
    min_count: Annotated[int | None, _setting_option("Keep terms that occur this often.", 1)] = None,
    min_df: Annotated[int | None, _setting_option("Keep terms that are in this many documents.", 1)] = None,
    drop_top: Annotated[int | None, _setting_option("Drop this many of the most frequent terms.", 0)] = None,
    max_features: Annotated[
        int | None, _setting_option("Keep only this many of the most frequent terms.")
    ] = None,
    fit_prior: Annotated[
        bool | None, _setting_option("Learn the priors.", "on", "--fit-prior/--no-fit-prior")
    ] = None,
    class_prior: Annotated[str | None, _setting_option("Priors in label order.", metavar="P,P,...")] = None,
    entropy_power: Annotated[
        float | None, _textbook_option("Play down terms that all classes use.", 0)
    ] = None,
    calibrate: Annotated[
        bool | None,
        _setting_option(
            "Fit trustworthy probabilities.", "on; if plain, with --tune", "--calibrate/--no-calibrate"
        ),
    ] = None,
    refine: Annotated[
        bool | None,
        _setting_option(REFINE_HELP, "on; off if plain", "--refine/--no-refine"),
    ] = None,
    blend: Annotated[float | None, _setting_option(BLEND_HELP, ScoreSettings.blend)] = None,
    size_penalty: Annotated[float | None, _setting_option(PENALTY_HELP, ScoreSettings.size_penalty)] = None,
    random_state: Annotated[int | None, _setting_option("The seed for samples and for --rule gibbs.")] = None,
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

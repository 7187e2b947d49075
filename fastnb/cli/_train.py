"""The `fastnb train` command, for text, multi-label and table models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from typer.models import OptionInfo

from fastnb._base.checks import check_choice
from fastnb._base.option_rules import check_options
from fastnb._base.threads import check_n_jobs
from fastnb._jobs.train import (
    corpus_source,
    train_to_file,
    unlabelled_corpus_source,
)
from fastnb._learning.sources import DocumentSource
from fastnb._learning.training import Plan
from fastnb._learning.tuning import NOT_SEARCHED, SCORINGS, check_search
from fastnb._models.capabilities import reads_table
from fastnb._models.mixed.kinds import KINDS
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.multi_label.nbsvm import untrained_multi_label_model
from fastnb._models.nbsvm.scoring import ScoreSettings
from fastnb._models.rules import RULES
from fastnb._models.text.budget import budget_in_bytes
from fastnb._models.text.estimation import MODELS
from fastnb._models.text.model import TextModel
from fastnb._models.text_models import (
    FullTextModel,
    asks_for_default_model,
    choose_text_model,
)
from fastnb._native.text.reader import WEIGHTINGS
from fastnb._native.text.tokenizer import ANALYZERS
from fastnb._store.model_file import SavedModel, read_model
from fastnb._store.model_output import ModelTarget, claim_model_file
from fastnb._store.training_input import TrainingInput
from fastnb.cli import _shared_flags as shared
from fastnb.cli._cluster import Scheduler, cluster_source
from fastnb.cli._model_changes import TrainingOutcome, report_training, require_updatable_model
from fastnb.cli._model_input import describe_training_input, open_training_corpus, open_unlabelled_corpus
from fastnb.cli._observer import SearchObserver, TerminalObserver
from fastnb.cli._settings import SMOOTHERS, ParsedFlags, multi_label_settings, parse_model_settings
from fastnb.io import Corpus
from fastnb.io._reading import STDIN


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


@shared.with_input_flags()
def train(
    context: typer.Context,
    data: shared.Data,
    output: shared.ModelOutput,
    update: Annotated[
        Path | None, typer.Option(metavar="MODEL", parser=shared.parse_model_path, help=UPDATE_HELP)
    ] = None,
    as_label: shared.AsLabel = None,
    tune: Annotated[bool, typer.Option("--tune", help=TUNE_HELP)] = False,
    scoring: Annotated[str | None, typer.Option(help=SCORING_HELP, show_default="accuracy")] = None,
    unlabelled: Annotated[list[str] | None, typer.Option(metavar="DATA", help=UNLABELLED_HELP)] = None,
    table: Annotated[bool, typer.Option("--table", help=TABLE_HELP)] = False,
    ignore: Annotated[list[str] | None, typer.Option(metavar="COL", help=IGNORE_HELP)] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="COL:KIND", help=COLUMN_HELP)] = None,
    overwrite: shared.Overwrite = False,
    *,
    inputs: shared.InputFlags,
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
    """Learn a model from labelled documents, or from the rows of a table."""
    check_n_jobs(n_jobs)
    if STDIN in data and STDIN in (unlabelled or ()):
        raise ValueError("Standard input cannot give both the labelled and the unlabelled documents.")
    flags = context.params
    stop_word_files = [stop_words] if stop_words not in (None, "english") else []
    sources = [*data, *(unlabelled or []), *stop_word_files]
    with claim_model_file(output, sources, overwrite, updated=[update] if update else []) as target:
        saved = read_model(update) if update else None
        is_table = reads_table(saved.model) if saved else table
        kind_of_update = "table_model_update" if is_table else "text_model_update"
        is_multi_label = inputs.multi_label or (saved is not None and saved.model.is_multi_label)
        check_options(flags | {"as": as_label, kind_of_update: update, "multi_label": is_multi_label})
        if is_table:
            from fastnb.cli._train_table import train_table_model

            outcome = train_table_model(saved, flags, inputs, data, target)
        else:
            outcome = _train_text_model(saved, flags, inputs, data, target)
        report_training(outcome, saved, target)


def _train_text_model(
    saved: SavedModel | None,
    flags: ParsedFlags,
    inputs: shared.InputFlags,
    data: list[str],
    target: ModelTarget,
) -> TrainingOutcome:
    """Train a single-label or multi-label text model, or update the `saved` one, and write it."""
    as_label, scheduler, given = flags["as_label"], flags["scheduler"], parse_model_settings(flags)
    start, plan, arguments = _plan_text_training(saved, flags, given)
    inputs = inputs.adapt_to_model(start.is_multi_label).apply_fixed_label(as_label)
    remembered = saved.training_input if saved else TrainingInput()
    corpus = open_training_corpus(inputs, data, remembered)
    source = _open_source(corpus, scheduler, as_label, start.classes.tolist() if saved else [])
    unlabelled = open_unlabelled_corpus(inputs, list(flags["unlabelled"])) if flags["unlabelled"] else None
    is_plain = not (start.is_multi_label or start.is_default_model)
    observer_class = SearchObserver if is_plain else TerminalObserver
    scoring = "micro F1" if start.is_multi_label else plan.scoring
    observer = observer_class(corpus if scheduler is None else None, given, scoring, unlabelled)
    plan = plan._replace(
        observer=observer, unlabelled=None if unlabelled is None else unlabelled_corpus_source(unlabelled)
    )
    remembered = remembered.fill_unset_from(describe_training_input(inputs, corpus))
    model = train_to_file(start, source, plan, target, arguments, remembered)
    n_labelled = model.n_documents - start.n_documents - observer.n_guessed
    corpora = [corpus] if unlabelled is None else [corpus, unlabelled]
    return TrainingOutcome(model, n_labelled, corpora, observer.n_guessed > 0)


def _plan_text_training(
    saved: SavedModel | None, flags: ParsedFlags, given: Mapping[str, object]
) -> tuple[FullTextModel | MultiLabelModel, Plan, Mapping[str, object]]:
    """Return the model to start from, the training plan, and the estimator's arguments to save with it."""
    max_memory = flags["max_memory"]
    if max_memory is None and saved:
        max_memory = saved.arguments.get("max_memory")
    plan, arguments = Plan(flags["n_jobs"], budget_in_bytes(max_memory)), {"max_memory": max_memory}
    if saved:
        arguments = (saved.arguments if saved.model.is_multi_label else {}) | arguments
        return _apply_settings(require_updatable_model(saved, flags["update"]), given), plan, arguments
    if flags["multi_label"]:
        arguments = multi_label_settings(given) | arguments
        return untrained_multi_label_model(arguments), plan._replace(fixed=arguments), arguments
    if flags["tune"] or flags["scoring"] is not None:
        scoring = "accuracy" if flags["scoring"] is None else flags["scoring"]
        check_choice("`scoring`", scoring, SCORINGS)
        plan = plan._replace(scoring=scoring)
    if asks_for_default_model(given):
        check_options({**given, "default_model": True})
        return choose_text_model(given), plan._replace(fixed=given), arguments
    check_options({**given, "plain_model": True, "textbook_scoring": flags["scoring"], "tune": flags["tune"]})
    if flags["tune"]:
        plan = plan._replace(fixed={name: value for name, value in given.items() if name not in NOT_SEARCHED})
        check_search(plan.scoring, plan.fixed)
        given = {"calibrate": True, **given}
    return TextModel.untrained(given), plan, arguments


def _apply_settings(old: FullTextModel, given: Mapping[str, object]) -> FullTextModel:
    """Return the model to update under the `given` settings, or refuse those that it cannot take."""
    options = old.options()
    if old.is_multi_label:
        return old.with_settings(options | multi_label_settings({"refine": options["refine"], **given}))
    options |= given
    has_blend = old.is_default_model and options["refine"]
    check_options({**given, "default_model": old.is_default_model, "plain_model": not has_blend})
    return old.with_settings(options)


def _open_source(
    corpus: Corpus, scheduler: str | None, as_label: str | None, known: list[str]
) -> DocumentSource:
    """Return the corpus as a training source, counted here or on the cluster at `scheduler`."""
    if scheduler is None:
        return corpus_source(corpus, as_label, known)
    return cluster_source(scheduler, corpus, as_label, known)

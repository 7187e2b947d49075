"""fastnb train"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fastnb._base.threads import check_n_jobs
from fastnb._jobs.train import (
    corpus_source,
    train_to_file,
    unlabelled_corpus_source,
)
from fastnb._learning.run import Plan
from fastnb._learning.sources import DocumentSource
from fastnb._learning.tuning import NOT_SEARCHED, SCORINGS, check_search
from fastnb._models.mixed.model import MixedModel
from fastnb._models.mixed.statistics import KINDS
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.rules import RULES
from fastnb._models.text.budget import as_bytes
from fastnb._models.text.estimation import MODELS
from fastnb._models.text.model import TextModel
from fastnb._native.text.reader import WEIGHTINGS
from fastnb._native.text.tokenizer import ANALYZERS
from fastnb._store.model_file import SavedModel, read_model
from fastnb._store.model_output import ModelTarget, claim_model_file
from fastnb._store.training_input import TrainingInput
from fastnb.cli import _reading as shared
from fastnb.cli._classes import report_new_classes, report_written, to_change
from fastnb.cli._cluster import Scheduler, cluster_source
from fastnb.cli._models import refuse_flags
from fastnb.cli._observer import MultiLabelObserver, TerminalObserver
from fastnb.cli._overwrite import Overwrite
from fastnb.cli._remembered import training_corpus, training_input, unlabelled_corpus
from fastnb.cli._settings import SMOOTHERS, given_settings, multi_label_settings
from fastnb.cli._terminal import counted
from fastnb.io._corpus import Corpus
from fastnb.io._sources import STDIN


def _setting(help: str, default: object = False, *names: str, metavar: str | None = None) -> Any:
    """A flag that is None unless it is given, so that --update can tell."""
    shown = False if default is False else str(default)
    return typer.Option(*names, help=help, metavar=metavar, show_default=shown, rich_help_panel="Model")


UPDATE_HELP = "Start from this model's counts and settings."
UNLABELLED_HELP = "Learn from these documents too, under guessed labels. May repeat."
TABLE_HELP = "Learn from all the columns of a table: numbers, categories and text."
IGNORE_HELP = "With --table, leave this column out. May repeat."
COLUMN_HELP = f"With --table, give a column its kind: {', '.join(KINDS)}. May repeat."
SCORING_HELP = f"What --tune maximises: {', '.join(SCORINGS)}."
MEMORY_HELP = "Drop the rarest terms to count within this, such as 2GB."
SMOOTHING_HELP = f"NAME[:VALUE][,KEY=VALUE], with a name from: {', '.join(SMOOTHERS)}."


@shared.with_input_flags()
def train(
    context: typer.Context,
    data: shared.Data,
    output: shared.ModelOutput,
    update: Annotated[
        Path | None, typer.Option(metavar="MODEL", parser=shared.model_path, help=UPDATE_HELP)
    ] = None,
    as_label: shared.AsLabel = None,
    tune: Annotated[bool, typer.Option("--tune", help="Choose the settings that are not given.")] = False,
    scoring: Annotated[str | None, typer.Option(help=SCORING_HELP, show_default="accuracy")] = None,
    unlabelled: Annotated[list[str] | None, typer.Option(metavar="DATA", help=UNLABELLED_HELP)] = None,
    table: Annotated[bool, typer.Option("--table", help=TABLE_HELP)] = False,
    ignore: Annotated[list[str] | None, typer.Option(metavar="COL", help=IGNORE_HELP)] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="COL:KIND", help=COLUMN_HELP)] = None,
    overwrite: Overwrite = False,
    *,
    inputs: shared.InputFlags,
    model: Annotated[str | None, _setting(f"One of: {', '.join(MODELS)}.", "multinomial")] = None,
    smoothing: Annotated[str | None, _setting(SMOOTHING_HELP, "laplace:1")] = None,
    weighting: Annotated[str | None, _setting(f"One of: {', '.join(WEIGHTINGS)}.", "count")] = None,
    rule: Annotated[str | None, _setting(f"One of: {', '.join(RULES)}.", "mean")] = None,
    analyzer: Annotated[str | None, _setting(f"One of: {', '.join(ANALYZERS)}.", "word")] = None,
    ngram_range: Annotated[str | None, _setting("The lengths of n-grams.", "1,1", metavar="MIN,MAX")] = None,
    lowercase: Annotated[bool | None, _setting("Fold case.", "on", "--lowercase/--no-lowercase")] = None,
    symbols: Annotated[
        bool | None, _setting("Make each emoji or symbol a term.", "off", "--symbols/--no-symbols")
    ] = None,
    min_length: Annotated[int | None, _setting("The fewest characters in a word.", 2)] = None,
    stop_words: Annotated[
        str | None, _setting("Words to drop: english, or a file of words.", metavar="FILE")
    ] = None,
    stemmer: Annotated[str | None, _setting("A Snowball language, such as english.")] = None,
    min_count: Annotated[int | None, _setting("Keep terms that occur this often.", 1)] = None,
    min_df: Annotated[int | None, _setting("Keep terms that are in this many documents.", 1)] = None,
    drop_top: Annotated[int | None, _setting("Drop this many of the most frequent terms.", 0)] = None,
    max_features: Annotated[int | None, _setting("Keep only this many of the most frequent terms.")] = None,
    fit_prior: Annotated[
        bool | None, _setting("Learn the priors.", "on", "--fit-prior/--no-fit-prior")
    ] = None,
    class_prior: Annotated[str | None, _setting("Priors in label order.", metavar="P,P,...")] = None,
    entropy_power: Annotated[float | None, _setting("Play down terms that all classes use.", 0)] = None,
    calibrate: Annotated[
        bool | None, _setting("Fit trustworthy probabilities.", "with --tune", "--calibrate/--no-calibrate")
    ] = None,
    refine: Annotated[
        bool | None, _setting("Correct the weights as a linear SVM does.", "off", "--refine/--no-refine")
    ] = None,
    random_state: Annotated[int | None, _setting("The seed for samples and for --rule gibbs.")] = None,
    max_memory: Annotated[str | None, typer.Option(metavar="SIZE", help=MEMORY_HELP)] = None,
    scheduler: Scheduler = None,
    n_jobs: shared.Jobs = None,
) -> None:
    """Learn a model from labelled documents, or from the rows of a table."""
    check_n_jobs(n_jobs)
    if (ignore or column) and not (table or update):
        raise ValueError(f"--{'ignore' if ignore else 'column'} needs --table.")
    if update or not table:
        _check_text_flags(context.params, inputs)
    stop_word_files = [stop_words] if stop_words not in (None, "english") else []
    sources = [*data, *(unlabelled or []), *stop_word_files]
    with claim_model_file(output, sources, overwrite, updated=[update] if update else []) as target:
        saved = read_model(update) if update else None
        if saved and isinstance(saved.model, MixedModel):
            from fastnb.cli._train_table import update_table

            update_table(saved.model, saved, context.params, inputs, data, target)
        elif table and not saved:
            from fastnb.cli._train_table import train_table

            train_table(context.params, inputs, data, target)
        elif inputs.multi_label:
            _train_multi_label(context.params, inputs.labelled_as(as_label), data, target)
        else:
            _train_text(saved, context.params, inputs, data, target)


def _check_text_flags(flags: dict[str, Any], inputs: shared.InputFlags) -> None:
    """Refuse the flags that cannot go together for a model of text."""
    if flags["unlabelled"]:
        _check_unlabelled(flags["data"], flags["unlabelled"], flags["update"], flags["as_label"], inputs)
    if inputs.multi_label and flags["update"]:
        raise ValueError("--multi-label needs all the documents, and --update has only their counts.")
    if inputs.multi_label and flags["scoring"]:
        raise ValueError("--scoring cannot go with --multi-label, which is tuned for micro F1.")
    if flags["tune"] and flags["update"]:
        raise ValueError("--tune needs all the documents, and --update has only their counts. Use one.")
    if flags["scoring"] and not flags["tune"]:
        raise ValueError("--scoring needs --tune.")


def _train_text(
    saved: SavedModel | None,
    flags: dict[str, Any],
    inputs: shared.InputFlags,
    data: list[str],
    target: ModelTarget,
) -> None:
    """Train a model that gives each document one label, or add documents to the `saved` one."""
    refuse_flags({name: flags[name] for name in ("table", "ignore", "column")}, "--update of a text model")
    as_label, scheduler, unlabelled = flags["as_label"], flags["scheduler"], flags["unlabelled"]
    given = given_settings(flags)
    fixed = {name: value for name, value in given.items() if name not in NOT_SEARCHED}
    scoring = flags["scoring"] or "accuracy" if flags["tune"] else None
    if flags["tune"]:
        check_search(scoring, fixed)
    settings = {"calibrate": True} | given if flags["tune"] else given
    start, own_limit, remembered = _starting_model(settings, saved, flags["update"])
    limit = own_limit if flags["max_memory"] is None else flags["max_memory"]
    inputs = inputs.for_model(is_multi_label=False).labelled_as(as_label)
    corpus = training_corpus(inputs, data, remembered)
    source = _source(corpus, scheduler, as_label, start.classes.tolist() if saved else [])
    extra = unlabelled_corpus(inputs, list(unlabelled)) if unlabelled else None
    observer = TerminalObserver(corpus if scheduler is None else None, given, scoring, extra)
    extra_source = None if extra is None else unlabelled_corpus_source(extra)
    plan = Plan(flags["n_jobs"], as_bytes(limit), scoring, fixed, observer, extra_source)
    remembered = remembered.filled_from(training_input(inputs, corpus))
    trained = train_to_file(start, source, plan, target, {"max_memory": limit}, remembered)
    if saved:
        report_new_classes(trained, start)
    shared.report_skipped(corpus)
    if extra is not None:
        shared.report_skipped(extra)
    n_labelled = trained.n_documents - start.n_documents - observer.n_guessed
    report_written(f"Trained on {counted(n_labelled, 'document')}", trained, target, observer.n_guessed > 0)


def _check_unlabelled(
    data: list[str],
    unlabelled: list[str],
    update: Path | None,
    as_label: str | None,
    inputs: shared.InputFlags,
) -> None:
    if as_label is not None:
        raise ValueError(
            "--as gives one class, and --unlabelled needs two or more to choose from. "
            "Label the documents with a column, or with a folder for each class."
        )
    if inputs.multi_label:
        raise ValueError(
            "--unlabelled guesses one label for each document, so it cannot go with --multi-label."
        )
    if update:
        raise ValueError("--unlabelled needs all the labelled documents, and --update has only their counts.")
    if STDIN in data and STDIN in unlabelled:
        raise ValueError("Standard input cannot give both the labelled and the unlabelled documents.")


def _train_multi_label(
    flags: dict[str, Any], inputs: shared.InputFlags, data: list[str], target: ModelTarget
) -> None:
    options = multi_label_settings(given_settings(flags)) | {"max_memory": flags["max_memory"]}
    scheduler = flags["scheduler"]
    corpus = training_corpus(inputs, data)
    observer = MultiLabelObserver(corpus if scheduler is None else None, options, None)
    plan = Plan(flags["n_jobs"], as_bytes(options["max_memory"]), fixed=options, observer=observer)
    source, remembered = _source(corpus, scheduler, None, []), training_input(inputs, corpus)
    trained = train_to_file(MultiLabelModel.untrained(options), source, plan, target, options, remembered)
    shared.report_skipped(corpus)
    report_written(f"Trained on {counted(trained.n_documents, 'document')}", trained, target)


def _source(corpus: Corpus, scheduler: str | None, as_label: str | None, known: list[str]) -> DocumentSource:
    if scheduler is None:
        return corpus_source(corpus, as_label, known)
    return cluster_source(scheduler, corpus, as_label, known)


def _starting_model(
    settings: dict[str, Any], saved: SavedModel | None, update: Path | None
) -> tuple[TextModel, int | str | None, TrainingInput]:
    """The model to add to, its own `max_memory`, and what it remembers of its input."""
    if saved is None or update is None:
        return TextModel.untrained(settings), None, TrainingInput()
    old, saved = to_change(saved, update)
    return (
        old.with_settings(old.options() | settings),
        saved.arguments.get("max_memory"),
        saved.training_input,
    )

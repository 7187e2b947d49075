"""The arguments that several commands share, and the corpus they describe."""

from collections.abc import Callable, Container
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from fastnb._jobs.input_options import InputOptions, check_label
from fastnb.cli._terminal import format_count, print_message, spell_as_flags
from fastnb.io import Corpus
from fastnb.io._reading import FORMATS
from fastnb.io._urls import is_remote, local_path, without_secrets


def parse_model_path(name: str) -> Path:
    """Parse a model file's name from the command line, refusing a URL."""
    return parse_local_path(name, "a model file")


def parse_local_path(name: str, kind: str = "the file") -> Path:
    """Parse a file's name from the command line, refusing a URL. `kind` names it in the error."""
    name = local_path(name)
    if is_remote(name):
        raise typer.BadParameter(f"{kind} must be local, and {without_secrets(name)} is a URL.")
    return Path(name)


def parse_label(label: str) -> str:
    """Check a label from the command line, and normalise it as labels from files are."""
    try:
        return check_label(label)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


AS_HELP = "Give every document this label, and read no label column."
AsLabel = Annotated[str | None, typer.Option("--as", metavar="LABEL", parser=parse_label, help=AS_HELP)]
DATA_HELP = "The input: files, globs, folders, URLs, or - for stdin."
Data = Annotated[list[str], typer.Argument(metavar="DATA", help=DATA_HELP)]
DataOrStdin = Annotated[
    list[str] | None, typer.Argument(metavar="DATA", help=DATA_HELP, show_default="stdin")
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", parser=parse_model_path, help="A model file.")]
ModelOutput = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="MODEL", parser=parse_model_path, help="The model file to write."),
]
NoRefine = Annotated[
    bool, typer.Option("--no-refine", help="Drop the model's SVM, and keep only its Naive Bayes counts.")
]
OVERWRITE_HELP = "Replace the output even if it holds other data, or a result that was edited."
Overwrite = Annotated[bool, typer.Option("--overwrite", help=OVERWRITE_HELP)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Jobs = Annotated[
    int | None, typer.Option("--n-jobs", "-j", help="The number of threads.", show_default="every core")
]
TEXT_HELP = "The text column: a name, or a position from 1. Repeat it to join several."
LABEL_HELP = (
    "The label column: a name, or a position from 1. With --multi-label, repeat it for columns of 0 and 1."
)
MULTI_HELP = "Let a document have any number of labels."
LIST_HELP = "With --multi-label, what separates the labels in a cell, such as ';' or space."
FORMAT_HELP = f"The format of the input: {', '.join(FORMATS)}."
CELLS_HELP = "What separates cells, such as ';' or tab."
QUOTING_HELP = "How a table's cells are quoted: standard, backslash or none."
ERRORS_HELP = "What to do with invalid bytes: strict stops, and replace reads them as U+FFFD."
NO_LABELS: dict[str, object] = {
    "label": None,
    "multi_label": False,
    "label_delimiter": None,
    "exact_labels": False,
}
EXACT_HELP = "Take the labels as they are written, even if they look misread or misspelt."
ExactLabels = Annotated[bool, typer.Option("--exact-labels", help=EXACT_HELP)]
MISSING_HELP = "For a table model, read cells with this text as missing values, like NA. May repeat."
SKIP_HELP = "Leave out records that cannot be read, and report them, instead of stopping."


class _DeclaredInputFlags(NamedTuple):
    """Declares a flag for each field of `InputOptions`."""

    text: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help=TEXT_HELP, show_default="the model's, or else text"),
    ] = None
    label: Annotated[list[str] | None, typer.Option(metavar="COL", help=LABEL_HELP, show_default="label")] = (
        None
    )
    multi_label: Annotated[bool, typer.Option("--multi-label", help=MULTI_HELP)] = False
    label_delimiter: Annotated[
        str | None, typer.Option(metavar="CHAR", help=LIST_HELP, show_default="detected")
    ] = None
    format: Annotated[str | None, typer.Option(metavar="NAME", help=FORMAT_HELP, show_default="detected")] = (
        None
    )
    delimiter: Annotated[
        str | None, typer.Option(metavar="CHAR", help=CELLS_HELP, show_default="detected")
    ] = None
    no_header: Annotated[bool, typer.Option("--no-header", help="The table has no row of column names.")] = (
        False
    )
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The encoding of the files.")] = "utf-8"
    skip_bad_rows: Annotated[bool, typer.Option("--skip-bad-rows", help=SKIP_HELP)] = False
    quoting: Annotated[
        str | None, typer.Option(metavar="NAME", help=QUOTING_HELP, show_default="detected")
    ] = None
    encoding_errors: Annotated[str, typer.Option(metavar="NAME", help=ERRORS_HELP)] = "strict"
    missing: Annotated[list[str] | None, typer.Option(metavar="TEXT", help=MISSING_HELP)] = None
    exact_labels: Annotated[bool, typer.Option("--exact-labels", help=EXACT_HELP)] = False


InputFlags = InputOptions
CommandFunction = Callable[..., None]


def with_input_flags(**fixed: object) -> Callable[[CommandFunction], CommandFunction]:
    """Return a decorator that expands a command's `inputs` parameter into the flags of `InputOptions`.

    The fields in `fixed` have the given values, and get no flag.
    """

    def gather_inputs(values: dict[str, Any]) -> InputOptions:
        given = {name: value for name, value in values.items() if value is not None}
        given.update(fixed)
        return InputOptions(**given)

    return expand_flags("inputs", _DeclaredInputFlags, gather_inputs, omitted=fixed)


def expand_flags(
    parameter: str,
    declaration: Callable[..., object],
    gather: Callable[[dict[str, Any]], object],
    omitted: Container[str] = (),
) -> Callable[[CommandFunction], CommandFunction]:
    """Return a decorator that shows Typer the parameters of `declaration` in place of one of a command's.

    The command gets, as that `parameter`, what `gather` makes of their values.
    """
    flags = [flag for flag in signature(declaration).parameters.values() if flag.name not in omitted]

    def add_flags(command: CommandFunction) -> CommandFunction:
        @wraps(command)
        def run_command(**given: object) -> None:
            values = {flag.name: given.pop(flag.name) for flag in flags}
            command(**{parameter: gather(values)}, **given)

        own = signature(command).parameters
        shown = [each for name in own for each in (flags if name == parameter else [own[name]])]
        vars(run_command)["__signature__"] = Signature(
            [each.replace(kind=each.KEYWORD_ONLY) for each in shown]
        )
        return run_command

    return add_flags


def report_skipped(corpus: Corpus) -> None:
    """Tell the user how many bad records were skipped, and what was wrong with the first ones."""
    if corpus.skipped:
        print_message(f"Skipped {format_count(corpus.skipped, 'bad record')}:")
        for problem in corpus.problems:
            print_message(f"  {spell_as_flags(problem)}")
        if corpus.skipped > len(corpus.problems):
            print_message(f"  and {corpus.skipped - len(corpus.problems):,} more")

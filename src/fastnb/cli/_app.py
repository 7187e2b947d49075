"""Registers the commands, and turns any error into a message and an exit status."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

import typer

from fastnb._version import __version__
from fastnb.cli._parsing import PlainCommand, PlainGroup
from fastnb.cli._terminal import command_arguments, print_message, spell_as_flags

if TYPE_CHECKING:
    from typer._click.core import Command

COMMANDS = (
    "train",
    "predict",
    "filter",
    "evaluate",
    "validate",
    "audit",
    "explain",
    "info",
    "forget",
    "merge",
    "relabel",
    "compact",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fastnb {__version__}")
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train, evaluate and apply Naive Bayes classifiers of text and tables, on files of any size."""


@cache
def _build_parser(names: tuple[str, ...]) -> "Command":
    """Build the command-line parser, importing only the commands with these names."""
    app = typer.Typer(
        cls=PlainGroup,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_declare_global_options)
    for name in names:
        app.command(cls=PlainCommand)(getattr(import_module(f"fastnb.cli._{name}"), name))
    return typer.main.get_command(app)


def _prepare_streams() -> None:
    """Reopen closed standard streams, and make stdout escape the characters that it cannot encode."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whatever started the job
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    _prepare_streams()
    command_arguments[:] = arguments
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print_message(f"Warning: {spell_as_flags(message)}")
        try:
            # Loading only the command that is named keeps the start quick.
            command = _build_parser((arguments[0],) if arguments and arguments[0] in COMMANDS else COMMANDS)
            status = command.main(list(arguments) or ["--help"], "fastnb", standalone_mode=False)
            sys.stdout.flush()
        except typer.TyperException as error:
            print_message(f"Error: {error.format_message()}")
            print_message(f"Try '{getattr(getattr(error, 'ctx', None), 'command_path', 'fastnb')} --help'.")
            return 2
        except (ValueError, TypeError, OverflowError, OSError, ImportError, MemoryError) as error:
            for line in f"Error: {_describe_error(error)}".split("\n"):
                print_message(line)
            return 1
    return status or 0


def _describe_error(error: Exception) -> str:
    """Return the message to print for an error, with Python arguments spelt as flags."""
    if isinstance(error, MemoryError):
        return "Out of memory."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return spell_as_flags(error)

"""Prints messages, tables and progress bars. rich is imported only to draw a table or a bar."""

import json
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from fastnb._base.wording import escape_controls as escape_controls
from fastnb._base.wording import format_count as format_count
from fastnb._base.wording import json_number as json_number
from fastnb.io import Corpus
from fastnb.io._urls import hide_secrets

# Messages quote users' text with repr. One without its closing quote was cut, as a rule to 60 characters.
CLOSED_TEXT = r"(?:\\.|(?!(?P=quote))[^\\\n])*(?P=quote)(?=[\s.,:;?!=/`)\]}]|$)"
CUT_CHARACTER = r"(?:(?!(?<!\\)(?P=quote)).)"
QUOTATION = rf"""(?<!\w)(?P<quote>['"])(?:{CLOSED_TEXT}|{CUT_CHARACTER}{{59}}|{CUT_CHARACTER}*$)"""
ARGUMENTS = r"(?<!\S)`(?P<arguments>[a-z_]+(?:=[^`\n]+)?)`(?=[.,:;]?(?:\s|$))"
FLAG_NAMES = {"descriptions": "describe"}  # of the arguments whose flags have another name
PROGRESS_DELAY = 0.5
PROGRESS_INTERVAL = 0.2
PIPE_WIDTH = 10_000

command_arguments: list[str] = []  # of the running command; no message shows a secret of their URLs

Position = Callable[[], tuple[float, float | None]]  # how much is done, and of what total


def shows_colour() -> bool:
    """Return whether stdout is a terminal that has colours, and NO_COLOR does not forbid them."""
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def spell_as_flags(message: object) -> str:
    """Return the message with each Python argument in backticks spelt as a flag, except in quotations."""

    def spell_as_flag(argument: str) -> str:
        """Spell one Python argument, such as `header=False`, as a flag, such as --no-header."""
        name, _, value = argument.partition("=")
        name, value = FLAG_NAMES.get(name, name).replace("_", "-"), value.strip("'")
        return {"": f"--{name}", "True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")

    def replace_match(match: re.Match[str]) -> str:
        """Return the flags for matched Python arguments, or a matched quotation unchanged."""
        if match["quote"]:
            return match[0]
        return " ".join(map(spell_as_flag, re.split(r", (?=\w+=)", match["arguments"])))

    return re.sub(f"{QUOTATION}|{ARGUMENTS}", replace_match, str(message))


def print_message(message: str) -> None:
    """Print a message to stderr, with control characters escaped and the secrets of URLs hidden."""
    print(escape_controls(hide_secrets(message, command_arguments)), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    """Print (name, value) pairs, one on each line, with the values aligned."""
    fields = list(fields)
    width = max(len(name) for name, _ in fields)
    for name, value in fields:
        print(escape_controls(f"{name:<{width}}  {value}"))


def print_table(names: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table with left-aligned columns headed `names`, then right-aligned ones headed `numbers`."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in names:
        table.add_column(Text(escape_controls(name)), overflow="fold")
    for name in numbers:
        table.add_column(Text(escape_controls(name)), justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(escape_controls(cell)) for cell in row))
    print()
    Console(width=None if sys.stdout.isatty() else PIPE_WIDTH).print(table)


def show_read_progress(action: str, corpus: Corpus, wanted: bool = True) -> AbstractContextManager[None]:
    """Return a context manager that shows a progress bar of the bytes read from the corpus."""
    return _show_progress_bar(action, lambda: (corpus.bytes_read, corpus.total_bytes or None), True, wanted)


@contextmanager
def show_fraction_progress(action: str) -> Iterator[Callable[[float], None]]:
    """Show a progress bar, and yield a function that sets the completed fraction, from 0 to 1."""
    shares = [0.0]
    with _show_progress_bar(action, lambda: (shares[-1], 1), False):
        yield shares.append


@contextmanager
def _show_progress_bar(
    action: str, position: Position, in_bytes: bool, wanted: bool = True
) -> Iterator[None]:
    """Show a progress bar while the block runs, if stderr is a terminal and the work takes long."""
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    done = threading.Event()
    painter = threading.Thread(target=_paint_progress, args=(action, position, in_bytes, done), daemon=True)
    painter.start()
    try:
        yield
    finally:
        done.set()
        painter.join()


def _paint_progress(action: str, position: Position, in_bytes: bool, done: threading.Event) -> None:
    """Redraw a progress bar at intervals until `done` is set."""
    if done.wait(PROGRESS_DELAY):
        return
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        DownloadColumn,
        Progress,
        TaskProgressColumn,
        TimeElapsedColumn,
        TimeRemainingColumn,
        TransferSpeedColumn,
    )

    columns = (
        (BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn())
        if in_bytes
        else (BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    )
    console = Console(stderr=True)
    with Progress(
        action, *columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False
    ) as bar:
        completed, total = position()
        task = bar.add_task(action, total=total, completed=int(completed))
        while not done.wait(PROGRESS_INTERVAL):
            bar.update(task, completed=position()[0], refresh=True)

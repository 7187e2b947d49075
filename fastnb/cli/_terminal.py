"""Messages, tables and progress. rich is imported only when one of the last two is drawn."""

import json
import math
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from fastnb.io import Corpus
from fastnb.io._urls import hide_secrets

# Controls, line separators, the marks that reorder a line, and lone surrogates.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Messages quote users' text with repr, which may be cut short before its closing quote.
EXCERPT = r"""(?<!\w)(?P<quote>['"])(?:\\.|(?!(?P=quote))[^\\\n])*(?:(?P=quote)(?!\w)|$)"""
ARGUMENTS = r"(?<!\S)`(?P<arguments>[a-z_]+(?:=[^`\n]+)?)`(?=[.,:;]?(?:\s|$))"
PROGRESS_DELAY = 0.5
PROGRESS_INTERVAL = 0.2
PIPE_WIDTH = 10_000

command_arguments: list[str] = []  # of the running command; no message shows a secret of their URLs

Position = Callable[[], tuple[float, float | None]]  # how much is done, and of what total


def visible(value: object) -> str:
    """The text, with whatever a terminal would act on spelt out as an escape."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def with_flags(message: object) -> str:
    """The message, with the Python arguments in its backticks spelt as flags. Excerpts stay as they are."""

    def flag(argument: str) -> str:
        name, _, value = argument.partition("=")
        name, value = name.replace("_", "-"), value.strip("'")
        return {"": f"--{name}", "True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")

    def respelt(match: re.Match[str]) -> str:
        if match["quote"]:
            return match[0]
        return " ".join(map(flag, re.split(r", (?=\w+=)", match["arguments"])))

    return re.sub(f"{EXCERPT}|{ARGUMENTS}", respelt, str(message))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def tell(message: str) -> None:
    print(visible(hide_secrets(message, command_arguments)), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def json_number(value: float) -> float | str:
    """JSON has no infinity, which a model without smoothing can give."""
    return value if math.isfinite(value) else str(value)


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    fields = list(fields)
    width = max(len(name) for name, _ in fields)
    for name, value in fields:
        print(visible(f"{name:<{width}}  {value}"))


def print_table(names: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """After a blank line: the `names` columns flush left, then the `numbers` columns flush right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in names:
        table.add_column(Text(visible(name)), overflow="fold")
    for name in numbers:
        table.add_column(Text(visible(name)), justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    print()
    Console(width=None if sys.stdout.isatty() else PIPE_WIDTH).print(table)


def progress(action: str, corpus: Corpus, wanted: bool = True) -> AbstractContextManager[None]:
    """Show how much of the corpus has been read."""
    return _bar(action, lambda: (corpus.bytes_read, corpus.total_bytes or None), True, wanted)


@contextmanager
def share_progress(action: str) -> Iterator[Callable[[float], None]]:
    """Show the share, from 0 to 1, that the yielded function was last given."""
    shares = [0.0]
    with _bar(action, lambda: (shares[-1], 1), False):
        yield shares.append


@contextmanager
def _bar(action: str, position: Position, in_bytes: bool, wanted: bool = True) -> Iterator[None]:
    """Is drawn on a terminal, once the work turns out to be long."""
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

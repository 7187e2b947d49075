"""The --overwrite flag, which every command that writes a file has."""

from typing import Annotated

import typer

HELP = "Replace an output that would be refused, such as other data or an edited result."
Overwrite = Annotated[bool, typer.Option("--overwrite", help=HELP)]

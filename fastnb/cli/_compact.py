"""The `fastnb compact` command, which writes a small copy of a text model."""

from typing import Annotated

import typer

from fastnb._store.model_file import compact_saved, read_model
from fastnb._store.model_output import claim_model_file
from fastnb.cli import _shared_flags as shared
from fastnb.cli._terminal import format_count, print_message

SIZE_HELP = "The most that the file may take, such as 2MB."


def compact(
    model: shared.ModelPath,
    output: shared.ModelOutput,
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help=SIZE_HELP, show_default="keep every term")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a small copy of a text model, for prediction only."""
    with claim_model_file(output, [model], overwrite) as target:
        saved = read_model(model)
        small = compact_saved(saved, max_size)
        target.write(saved._replace(model=small))
    terms = f"{len(small.terms):,} of {format_count(small.summary()['terms_before_compacting'], 'term')}"
    print_message(f"Wrote {output}, for prediction only: {terms} in {output.stat().st_size:,} bytes.")

"""The `fastnb compact` command, which writes a small copy of a text model."""

from typing import Annotated

import typer

from fastnb._learning.card_changes import describe_threshold_state
from fastnb._store.model_file import compact_with_card, read_model
from fastnb._store.model_output import claim_model_file
from fastnb.cli import _shared_flags as shared
from fastnb.cli._terminal import format_count, print_message

SIZE_HELP = "Drop terms until the file is no larger than this, such as 2MB."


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
        small = compact_with_card(read_model(model), max_size)
        target.write(small)
    sizes = small.model.summary()
    terms = f"{sizes['terms']:,} of {format_count(sizes['terms_before_compacting'], 'term')}"
    print_message(f"Wrote {output}, for prediction only: {terms} in {output.stat().st_size:,} bytes.")
    if state := describe_threshold_state(small.card):
        print_message(state)

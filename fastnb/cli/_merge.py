"""The `fastnb merge` command, which adds up the counts of several models."""

from pathlib import Path
from typing import Annotated

import typer

from fastnb._jobs.merge import merge_files
from fastnb._store.model_output import claim_model_file
from fastnb.cli import _reading as shared
from fastnb.cli._overwrite import Overwrite
from fastnb.cli._terminal import counted, tell

HELP = "The model files to add up."


def merge(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL", parser=shared.model_path, help=HELP)],
    output: shared.ModelOutput,
    no_refine: shared.NoRefine = False,
    exact_labels: shared.ExactLabels = False,
    overwrite: Overwrite = False,
) -> None:
    """Add up models trained apart into the one that all their documents would give."""
    with claim_model_file(output, [], overwrite, updated=models) as target:
        total = merge_files(models, no_refine, exact_labels)
        target.write(total)
    classes = counted(len(total.model.classes), "class", "classes")
    tell(f"Merged {counted(len(models), 'model')}. Wrote {output}: {classes}.")

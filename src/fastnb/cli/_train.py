"""The `fastnb train` command, for text, multi-label and table models."""

from typing import Annotated

import typer

from fastnb._jobs.settings import ParsedFlags
from fastnb._jobs.training import TrainingRequest, run_training
from fastnb.cli import _shared_flags as shared
from fastnb.cli._cluster import open_client
from fastnb.cli._model_changes import report_training
from fastnb.cli._observer import TerminalObserver
from fastnb.cli._training_flags import with_training_flags

PRECISION_HELP = (
    "Store the threshold that gives this precision, such as 0.95, with 90% confidence. "
    "predict and filter then leave unsure records unlabelled."
)
DATA_HELP = f"{shared.DATA_HELP} With --describe, it may be left out."
CLASS_HELP = "With --precision, the class that must have it. May repeat: the classes then count as one."


@shared.with_input_flags()
@with_training_flags()
def train(
    data: Annotated[list[str] | None, typer.Argument(metavar="DATA", help=DATA_HELP)] = None,
    *,
    output: shared.ModelOutput,
    precision: Annotated[float | None, typer.Option(metavar="P", help=PRECISION_HELP)] = None,
    classes: Annotated[list[str] | None, typer.Option("--class", metavar="NAME", help=CLASS_HELP)] = None,
    overwrite: shared.Overwrite = False,
    inputs: shared.InputFlags,
    flags: ParsedFlags,
) -> None:
    """Learn a model from labelled documents, or from the rows of a table."""
    if not (data or flags["descriptions"]):
        advice = ", or name the classes with --describe" if flags["teacher"] else ""
        raise typer.BadParameter(f"give the labelled documents{advice}.", param_hint="'DATA'")
    options = {**flags, "precision": precision, "classes": classes}
    request = TrainingRequest.from_options(data or [], inputs, options)._replace(connect=open_client)
    outcome = run_training(request, output, overwrite, TerminalObserver(request.settings))
    report_training(outcome, output, sets_threshold=precision is not None)

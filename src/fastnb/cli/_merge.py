"""The `fastnb merge` command, which adds up the counts of several models."""

from pathlib import Path
from typing import Annotated

import typer

from fastnb._jobs.merge import merge_files
from fastnb._learning.card_changes import describe_threshold_state
from fastnb._store.model_output import claim_model_file
from fastnb.cli import _shared_flags as shared
from fastnb.cli._terminal import format_count, print_message

HELP = "The model files to combine."
SVM_DROPPED = (
    "The result has all the counts and no SVM, since a model has none or their mixes of classes differ. "
    "Training on all the documents at once is more accurate."
)


def merge(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL", parser=shared.parse_model_path, help=HELP)],
    output: shared.ModelOutput,
    no_refine: shared.NoRefine = False,
    exact_labels: shared.ExactLabels = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Combine models that were trained separately with the same settings.

    For plain Naive Bayes, the result is exactly the model of all their documents.
    """
    with claim_model_file(output, [], overwrite, updated=models) as target:
        total, has_lost_svm = merge_files(models, no_refine, exact_labels)
        target.write(total)
    if has_lost_svm:
        print_message(SVM_DROPPED)
    classes = format_count(len(total.model.classes), "class", "classes")
    print_message(f"Merged {format_count(len(models), 'model')}. Wrote {output}: {classes}.")
    if state := describe_threshold_state(total.card):
        print_message(state)

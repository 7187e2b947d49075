"""The `fastnb forget` command, which subtracts documents from a model's counts."""

from fastnb._base.threads import check_n_jobs
from fastnb._jobs.forget import forget_records, open_records_to_forget
from fastnb._learning.card_changes import count_documents, describe_threshold_state
from fastnb._store.model_file import change_model, read_model, remove_refinement
from fastnb._store.model_output import claim_model_file
from fastnb.cli import _shared_flags as shared
from fastnb.cli._model_changes import report_written_model
from fastnb.cli._terminal import format_count, print_message, show_read_progress


@shared.with_input_flags(missing=None)
def forget(
    model: shared.ModelPath,
    data: shared.Data,
    output: shared.ModelOutput,
    as_label: shared.AsLabel = None,
    no_refine: shared.NoRefine = False,
    overwrite: shared.Overwrite = False,
    *,
    inputs: shared.InputFlags,
    n_jobs: shared.Jobs = None,
) -> None:
    """Take documents or rows out of a model.

    Give them the labels that they were learnt with. Plain Naive Bayes forgets them exactly.
    """
    check_n_jobs(n_jobs)
    with claim_model_file(output, data, overwrite, updated=[model]) as target:
        saved = remove_refinement(read_model(model)) if no_refine else read_model(model)
        old, corpus = open_records_to_forget(saved, model, inputs, data, as_label)
        with show_read_progress("Forgetting", corpus):
            remaining = forget_records(old, corpus, as_label, n_jobs)
        saved = change_model(saved, "forget", remaining)
        target.write(saved)
    shared.report_skipped(corpus)
    n_forgotten = count_documents(old) - count_documents(remaining)
    noun = "document" if old.inputs == "text" else "row"
    report_written_model(f"Forgot {format_count(n_forgotten, noun)}", remaining, target)
    if state := describe_threshold_state(saved.card):
        print_message(state)

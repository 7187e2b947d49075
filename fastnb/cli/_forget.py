"""The `fastnb forget` command, which subtracts documents from a model's counts."""

from fastnb._base.threads import check_n_jobs
from fastnb._jobs.opening import open_training_corpus
from fastnb._jobs.train import corpus_source, forget_source, require_updatable_model
from fastnb._learning.card_changes import describe_threshold_state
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
    """Take documents out of a model. Plain Naive Bayes is left as if it had never seen them."""
    check_n_jobs(n_jobs)
    with claim_model_file(output, data, overwrite, updated=[model]) as target:
        saved = remove_refinement(read_model(model)) if no_refine else read_model(model)
        old = require_updatable_model(saved, model, "forget")
        inputs = inputs.adapt_to_model(is_multi_label=False).apply_fixed_label(as_label)
        corpus = open_training_corpus(inputs, data, saved.training_input)
        with show_read_progress("Forgetting", corpus):
            remaining = forget_source(old, corpus_source(corpus, as_label, old.classes.tolist()), n_jobs)
        saved = change_model(saved, "forget", remaining)
        target.write(saved)
    shared.report_skipped(corpus)
    report_written_model(
        f"Forgot {format_count(old.n_documents - remaining.n_documents, 'document')}", remaining, target
    )
    if state := describe_threshold_state(saved.card):
        print_message(state)

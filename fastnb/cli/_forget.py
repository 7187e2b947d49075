"""The `fastnb forget` command, which subtracts documents from a model's counts."""

from fastnb._base.threads import check_n_jobs
from fastnb._jobs.train import corpus_source, forget_source
from fastnb._store.model_output import claim_model_file
from fastnb.cli import _reading as shared
from fastnb.cli._classes import read_to_change, report_written
from fastnb.cli._overwrite import Overwrite
from fastnb.cli._remembered import training_corpus
from fastnb.cli._terminal import counted, progress


@shared.with_input_flags(missing=None)
def forget(
    model: shared.ModelPath,
    data: shared.Data,
    output: shared.ModelOutput,
    as_label: shared.AsLabel = None,
    no_refine: shared.NoRefine = False,
    overwrite: Overwrite = False,
    *,
    inputs: shared.InputFlags,
    n_jobs: shared.Jobs = None,
) -> None:
    """Take documents out of a model, as if it had never seen them."""
    check_n_jobs(n_jobs)
    with claim_model_file(output, data, overwrite, updated=[model]) as target:
        old, saved = read_to_change(model, drop_refinement=no_refine)
        inputs = inputs.for_model(is_multi_label=False).labelled_as(as_label)
        corpus = training_corpus(inputs, data, saved.training_input)
        with progress("Forgetting", corpus):
            remaining = forget_source(old, corpus_source(corpus, as_label, old.classes.tolist()), n_jobs)
        target.write(saved._replace(model=remaining))
    shared.report_skipped(corpus)
    report_written(
        f"Forgot {counted(old.n_documents - remaining.n_documents, 'document')}", remaining, target
    )

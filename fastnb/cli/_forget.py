"""fastnb forget"""

from fastnb._base.threads import check_n_jobs
from fastnb._jobs.forget import forget_source
from fastnb._jobs.train import corpus_source
from fastnb._store.locking import update_lock
from fastnb._store.model_file import write_model
from fastnb.cli import _reading as shared
from fastnb.cli._classes import read_to_change, report_written
from fastnb.cli._remembered import with_remembered
from fastnb.cli._terminal import counted, progress
from fastnb.io._output_checks import check_output
from fastnb.io._remote import local_path


@shared.with_input_flags(missing=None)
def forget(
    model: shared.ModelPath,
    data: shared.Data,
    output: shared.ModelOutput,
    as_label: shared.AsLabel = None,
    no_refine: shared.NoRefine = False,
    *,
    inputs: shared.InputFlags,
    n_jobs: shared.Jobs = None,
) -> None:
    """Take documents out of a model, as if it had never seen them."""
    check_n_jobs(n_jobs)
    check_output(output, map(local_path, data))
    with update_lock(output, [model]):
        old, saved = read_to_change(model, drop_refinement=no_refine)
        inputs = inputs.for_model(is_multi_label=False).labelled_as(as_label)
        corpus = with_remembered(inputs, saved.training_input, data).corpus(data)
        with progress("Forgetting", corpus):
            remaining = forget_source(old, corpus_source(corpus, as_label, old.classes.tolist()), n_jobs)
        write_model(saved._replace(model=remaining), output)
    shared.report_skipped(corpus)
    report_written(
        f"Forgot {counted(old.n_documents - remaining.n_documents, 'document')}", remaining, output
    )

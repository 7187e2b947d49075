"""Measures one model, or the models of several folds, on labelled documents."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from fastnb._jobs.evaluate.evaluator import CorpusEvaluator as CorpusEvaluator
from fastnb._jobs.evaluate.mistakes import open_mistakes_table
from fastnb._jobs.evaluate.options import ReportOptions as ReportOptions
from fastnb.io import Corpus
from fastnb.io._outputs import Location, input_paths, result_files


@contextmanager
def open_evaluator(
    options: ReportOptions,
    corpus: Corpus,
    n_jobs: int | None,
    command: str = "evaluate",
    models: Iterable[Location] = (),
) -> Iterator[CorpusEvaluator]:
    """Check the output files, and yield an evaluator for batches of this corpus.

    The files are replaced when the block ends without an error. `models` are files that they must not be.
    """
    inputs = [*models, *input_paths(corpus)]
    with (
        result_files(options.outputs, inputs, options.overwrite, command=command) as open_output,
        ExitStack() as stack,
    ):
        mistakes = stack.enter_context(open_mistakes_table(options.keep or [])) if options.errors else None
        yield CorpusEvaluator(options, corpus, n_jobs, open_output, mistakes)

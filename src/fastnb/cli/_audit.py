"""The `fastnb audit` command, which ranks documents by how doubtful their labels are."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fastnb._base.threads import check_n_jobs
from fastnb._jobs.audit import CorpusAudit
from fastnb._learning.auditing import SCORING
from fastnb._learning.copies import conflicting_rows
from fastnb._learning.training import Observer, Plan
from fastnb._models.text.model import TextModel
from fastnb.cli import _shared_flags as shared
from fastnb.cli._terminal import (
    escape_controls,
    format_count,
    print_fields,
    print_message,
    show_fraction_progress,
    show_read_progress,
)
from fastnb.io import Corpus
from fastnb.io._outputs import STDOUT, result_files
from fastnb.io._writers import result_format

OUTPUT_HELP = "Write every record, the most doubtful first, to a .csv, .jsonl or .parquet file."
PREVIEW_LENGTH = 140
MAX_COPIES_SHOWN = 6


@shared.with_input_flags(multi_label=False, label_delimiter=None, missing=None)
def audit(
    data: shared.DataOrStdin = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", parser=shared.parse_local_path, help=OUTPUT_HELP),
    ] = None,
    top: Annotated[
        int, typer.Option("--top", "-n", min=0, metavar="N", help="How many records to print.")
    ] = 10,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Show and write this column too. May repeat.")
    ] = None,
    overwrite: shared.Overwrite = False,
    *,
    inputs: shared.InputFlags,
    n_jobs: shared.Jobs = None,
) -> None:
    """Find the labels that are likeliest to be wrong."""
    check_n_jobs(n_jobs)
    data, format = data or ["-"], result_format(output, None)
    outputs = [] if output is None else [str(output)]
    if STDOUT in outputs:
        raise ValueError("This output cannot go to stdout. Name a file.")
    if inputs.label and inputs.label[1:]:
        raise ValueError("An audit takes one label for each document. Give --label once.")
    corpus = inputs.open_corpus(data, keep)
    if all(source.is_folder for source in corpus.sources):  # a number would not find the document
        corpus = inputs.open_corpus(data, [*(keep or []), "path"])
    plan = Plan(n_jobs, scoring=SCORING, observer=_AuditProgress(corpus))
    with ExitStack() as cleanup:
        with result_files(outputs, data, overwrite, command="audit") as open_output:
            result = CorpusAudit(TextModel.untrained({}), corpus, plan, cleanup)
            result.explain(top, all_disputed=output is not None)
            shared.report_skipped(corpus)
            if output is not None:
                result.write(open_output(str(output)), format)
        if output is not None:
            print_message(f"Wrote {format_count(len(result.verdicts.suspects), 'record')} to {output}.")
        _print_summary(result)
        if top:
            _print_suspects(result, result.verdicts.suspects[:top])
            _print_conflicts(result, top)


class _AuditProgress(Observer):
    """Shows a progress bar for each stage of an audit."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus

    def reading(self, action: str) -> AbstractContextManager[object]:
        """Return a context that shows a progress bar for one pass over the corpus."""
        return show_read_progress(action, self._corpus)

    def tuning(self, n_documents: int) -> AbstractContextManager[Callable[[float], None]]:
        """Return a context that shows a progress bar for tuning."""
        return show_fraction_progress("Tuning")

    def working(self, action: str) -> AbstractContextManager[Callable[[float], None]]:
        """Return a context that shows a progress bar for a long step of the audit."""
        return show_fraction_progress(action)


def _print_summary(result: CorpusAudit) -> None:
    """Print the number of documents, the held-out accuracy and the numbers of doubtful labels."""
    found, codes = result.verdicts, result.corpus.labels.codes
    fields = [
        ("Documents", f"{len(codes):,}"),
        ("Held-out accuracy", f"{found.accuracy:.4f}"),
        ("Another label is likelier", format_count(int((found.suggested != codes).sum()), "record")),
    ]
    if n_texts := int(found.conflicts.max()):
        records = format_count(int(np.count_nonzero(found.conflicts)), "record")
        fields.append(("Identical texts, different labels", f"{format_count(n_texts, 'text')} in {records}"))
    print_fields(fields)


def _print_suspects(result: CorpusAudit, rows: np.ndarray) -> None:
    """Print the text, label and suggested label of each of these rows, as a paragraph."""
    found, labels = result.verdicts, result.corpus.labels
    classes, codes = labels.classes, labels.codes
    for row, place, against in zip(
        rows.tolist(), _describe_locations(result, rows), result.against(rows), strict=True
    ):
        fields = [("  Text", _preview_document(result, row))]
        fields.append(("  Label", f"{classes[codes[row]]} (probability {found.probability[row]:.2g})"))
        if found.suggested[row] != codes[row]:
            probability = f"(probability {found.suggested_probability[row]:.2g})"
            fields.append(("  Suggested", f"{classes[found.suggested[row]]} {probability}"))
        print(f"\n{escape_controls(place)}")
        print_fields([*fields, ("  Against", against)] if against else fields)


def _print_conflicts(result: CorpusAudit, top: int) -> None:
    """Print the first `top` groups of identical texts that have different labels."""
    conflicts, labels = result.verdicts.conflicts, result.corpus.labels
    classes, codes = labels.classes, labels.codes
    for rows in conflicting_rows(np.where(conflicts <= top, conflicts, 0)):
        # One of each label comes first, so that the difference shows however many copies there are.
        firsts = rows[np.sort(np.unique(codes[rows], return_index=True)[1])]
        shown = np.sort(np.append(firsts, np.setdiff1d(rows, firsts))[:MAX_COPIES_SHOWN])
        print(f"\nIdentical text: {escape_controls(_preview_document(result, rows[0]))}")
        print_fields(
            zip(
                (f"  {label}" for label in classes[codes[shown]]),
                _describe_locations(result, shown),
                strict=True,
            )
        )
        if len(rows) > len(shown):
            print(f"  and {len(rows) - len(shown):,} more")


def _describe_locations(result: CorpusAudit, rows: np.ndarray) -> Iterator[str]:
    """Yield each row's file, record number and kept columns, as one line of text."""
    files, records, kept = result.places(rows)
    for file, record, *cells in zip(files, records.tolist(), *kept, strict=True):
        named = (
            f"{name} {_truncate_text(cell)}" for name, cell in zip(result.kept_names, cells, strict=True)
        )
        yield ", ".join([file, f"record {record}", *named])


def _preview_document(result: CorpusAudit, row: int) -> str:
    """Return the start of a row's document, for display."""
    return _truncate_text(result.corpus.texts.read(np.array([row]))[0]) or "(empty)"


def _truncate_text(text: str) -> str:
    """Collapse the text's whitespace, and cut it to `PREVIEW_LENGTH` characters."""
    text = " ".join(text.split(maxsplit=PREVIEW_LENGTH)[:PREVIEW_LENGTH])
    return text if len(text) <= PREVIEW_LENGTH else text[: PREVIEW_LENGTH - 3] + "..."

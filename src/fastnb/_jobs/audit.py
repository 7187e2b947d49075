"""Audits the labels of a corpus, which is read once, and writes its records from the most doubtful on.

The texts wait in a temporary file. Each output row has `file`, `record`, its own `label` and `probability`,
the `suggested` label and `suggested_probability`, `conflict` (0, or a number shared by identical texts whose
labels differ), `against` (up to five words that favour another label) and `text`.
"""

from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, NamedTuple

import numpy as np

from fastnb._jobs.train import encode_label_column
from fastnb._learning.auditing import LabelledTexts, new_auditor
from fastnb._learning.spool import Spool
from fastnb._learning.training import Plan
from fastnb._models.text.counting import LabelledBatch, attach_labels
from fastnb._models.text.model import TextModel
from fastnb._text.documents import document_batches
from fastnb.io import Corpus
from fastnb.io._label_checks import LabelTally
from fastnb.io._writers import Row, as_list, unused_names, write_report

COLUMNS = {
    "file": str,
    "record": int,
    "label": str,
    "probability": float,
    "suggested": str,
    "suggested_probability": float,
    "conflict": int,
    "against": str,
    "text": str,
}


class Places(NamedTuple):
    """Where some rows were read, and their cells in the kept columns."""

    files: list[str]
    records: np.ndarray
    kept: list[list[str]]


class CorpusAudit:
    """The audit of a corpus's labels. Its temporary files last as long as `cleanup`."""

    def __init__(self, start: TextModel, corpus: Corpus, plan: Plan, cleanup: ExitStack) -> None:
        self.kept_names = list(dict.fromkeys(map(str, corpus.request.keep)))
        self._kept = [Spool(cleanup) for _ in self.kept_names]
        self._files: list[str] = []
        self._first_rows: list[int] = []  # of those files
        self._records = array("q")
        with plan.observer.reading("Reading"):
            self.corpus = LabelledTexts.from_batches(self._read_batches(corpus), cleanup)
        self._auditor = new_auditor(start, self.corpus, plan)
        self.verdicts = self._auditor.verdicts()
        self._against = Spool(cleanup)
        self._against.extend([""])
        self._against_rows = np.zeros(len(self._records), np.int64)  # in that spool

    def _read_batches(self, corpus: Corpus) -> Iterator[LabelledBatch]:
        """Yield the corpus's documents, and record where each was read."""
        tally = LabelTally()
        for batch in corpus:
            source, numbers = batch.source, batch.numbers
            first_row, labels = len(self._records), encode_label_column(batch.labels)
            if self._files[-1:] != [source.name]:
                self._files.append(source.name)
                self._first_rows.append(first_row)
            self._records.frombytes(np.asarray(numbers, np.int64).tobytes())
            for name, spool in zip(self.kept_names, self._kept, strict=True):
                spool.extend(cell or "" for cell in as_list(batch.kept[name]))
            tally.add(labels, corpus)
            tally.check_so_far()
            yield from attach_labels(document_batches(batch.texts, first_row), labels, None)
        tally.check(corpus)

    def explain(self, n_first: int, all_disputed: bool) -> None:
        """Find the words against the first suspects, and perhaps against all whose best label is another."""
        is_wanted = (self.verdicts.suggested != self.corpus.labels.codes) & all_disputed
        is_wanted[self.verdicts.suspects[:n_first]] = True
        for row, terms in self._auditor.words_against(np.flatnonzero(is_wanted)):
            self._against_rows[row] = len(self._against)
            self._against.extend([", ".join(terms)])

    def against(self, rows: np.ndarray) -> list[str]:
        """Return the words against each row's label, or "" for a row that has not been explained."""
        return self._against.read(self._against_rows[rows])

    def places(self, rows: np.ndarray) -> Places:
        """Return the file and record number of each of these rows."""
        files = [self._files[at - 1] for at in np.searchsorted(self._first_rows, rows, "right").tolist()]
        records = np.frombuffer(self._records, np.int64)[rows]
        return Places(files, records, [spool.read(rows) for spool in self._kept])

    def write(self, file: IO[bytes], format: str) -> None:
        """Write a report with a row for each record, the most doubtful first."""
        kept = dict.fromkeys(unused_names(self.kept_names, list(COLUMNS)), str)
        write_report(file, format, kept | COLUMNS, self._ranked_records())

    def _ranked_records(self) -> Iterator[Row]:
        """Yield the rows of the report, the most doubtful first."""
        found, (classes, codes, _) = self.verdicts, self.corpus.labels
        for rows, texts in self.corpus.texts.pieces(found.suspects, row_cost=1024):
            files, records, kept = self.places(rows)
            own = classes[codes[rows]], found.probability[rows]
            suggested = classes[found.suggested[rows]], found.suggested_probability[rows]
            columns = (column.tolist() for column in (records, *own, *suggested, found.conflicts[rows]))
            yield from zip(*kept, files, *columns, self.against(rows), texts, strict=True)

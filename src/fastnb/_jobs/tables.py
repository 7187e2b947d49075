"""Reads a corpus as the rows of a table model."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from fastnb._base.column_names import ColumnIndex, find_named_columns, position
from fastnb._jobs.train import encode_label_column
from fastnb._learning.tables.sample import TableSource
from fastnb._models.mixed.categories import are_upper_case_codes
from fastnb._models.mixed.frames import read_frame
from fastnb._models.mixed.model import MixedModel, TableBatch
from fastnb._models.mixed.names import Name
from fastnb._models.mixed.parsing import MISSING
from fastnb._models.mixed.statistics import MixedColumn
from fastnb._store.training_input import TrainingInput
from fastnb.io import Corpus
from fastnb.io._label_checks import LabelTally
from fastnb.io._reading import EXACT_LABELS_ADVICE, TableHeader, quote_names

PANDAS_INDEX = "__index_level_"


def stringify_column_names(model: MixedModel) -> MixedModel:
    """Return the model with strings for column names, as in a file. Python may have used numbers."""
    if all(isinstance(name, str) for name in model.kinds):
        return model
    return replace(model, columns=tuple(replace(own, name=str(own.name)) for own in model.columns))


def read_as_model_rows(model: MixedModel, corpus: Corpus, remembered: TrainingInput) -> Corpus:
    """Return the corpus, read as rows of the model's columns."""
    return corpus.as_table(text=tuple(model.needed or model.kinds), **row_fields(model, remembered))


def row_fields(model: MixedModel, remembered: TrainingInput) -> dict[str, Any]:
    """Return what a `TableRequest` needs to make this model's rows."""
    return {
        "names": tuple(model.kinds),
        "missing": tuple(remembered.missing or ()),
        "label_position": remembered.label_position,
        "model_columns": {own.name: own for own in model.columns},
    }


def read_as_training_rows(
    corpus: Corpus,
    header: TableHeader,
    kinds: Sequence[tuple[str, str]],
    missing: list[str] | None,
    split_by: Sequence[str] = (),
) -> tuple[Corpus, dict[Name, str], TrainingInput]:
    """Return the corpus as rows of all columns but the label, the declared kinds, and what to remember.

    `kinds` pairs a column's name or position with its kind. A `split_by` column without one is ignored.
    """
    request, found = corpus.request, ColumnIndex(header.names)
    label = _find_column(str(request.label), found, "label")
    is_index = [not name or name.startswith(PANDAS_INDEX) for name in found]
    places = [place for place in range(len(found)) if place != label and not is_index[place]]
    declared: dict[Name, str] = {}
    for column, kind in kinds:
        place = _find_column(column, found, "ignore" if kind == "ignored" else "column")
        if place == label:
            raise ValueError(f"{column!r:.60} is the label, so it has no kind and cannot be ignored.")
        if is_index[place] and kind != "ignored":
            raise ValueError(f"Column {place + 1} has no name, so it is left out. Name it in the header.")
        if not is_index[place] and declared.setdefault(found[place], kind) != kind:
            raise ValueError(f"Column {column!r:.60} is given as both {declared[found[place]]} and {kind}.")
    for column in split_by:
        if (place := _find_column(column, found, "keep")) in places:
            declared.setdefault(found[place], "ignored")
    names = tuple(found[place] for place in places)
    read = tuple(name for name in names if declared.get(name) != "ignored")
    if not read:
        raise ValueError("The table has no column to learn from, beside its label.")
    remembered = TrainingInput(
        label=found[label] or str(label + 1),
        header=request.header,
        missing=missing,
        label_position=sum(place < label for place in places) + 1,
    )
    fields = {"missing": tuple(missing or ()), "label_position": remembered.label_position}
    rows = corpus.as_table(names=names, text=read, label=remembered.label, **fields)
    return rows, declared, remembered


def _find_column(column: str, names: ColumnIndex, argument: str) -> int:
    """Return the index of the column that has this name or position."""
    if found := find_named_columns(column, names):
        return found[0]
    if 0 < position(column) <= len(names):
        return position(column) - 1
    raise ValueError(f"There is no column {column!r:.60} among {quote_names(names)}. Check `{argument}`.")


def table_source(corpus: Corpus, seed: int | None, has_semicolons: bool) -> TableSource:
    """Return the corpus as a source for a new table model, whose cells are parsed once their kinds are
    known.
    """

    def read_batches(columns: Collection[MixedColumn]) -> Iterator[TableBatch]:
        corpus.parse_cells_as(columns)
        return _read_table_batches(corpus)

    return TableSource(read_batches, seed, has_semicolons)


def update_source(model: MixedModel, corpus: Corpus) -> TableSource:
    """Return the corpus as a source of more rows for a trained model."""
    known = model.classes.tolist()
    return TableSource(lambda columns: _read_table_batches(corpus, known))


def _read_table_batches(corpus: Corpus, known_classes: Collection[str] = ()) -> Iterator[TableBatch]:
    """Yield the rows for training, and check their labels at the end."""
    tally = LabelTally()
    for batch in corpus:
        labels = encode_label_column(batch.labels)
        tally.add(labels, corpus)
        tally.check_so_far()
        yield TableBatch(read_frame(batch.texts), labels)
    if not corpus.request.exact_labels:
        refuse_missing_marks(tally.counts, known_classes)
    tally.check(corpus, known_classes)


def refuse_missing_marks(labels: Collection[str], known_classes: Collection[str]) -> None:
    """Refuse a new class such as `NA`, which in any other column would be a missing value."""
    for mark in sorted({*MISSING}.intersection(labels).difference(known_classes)):
        if mark != "NA" or not are_upper_case_codes([*labels, *known_classes]):
            raise ValueError(
                f"The label {mark!r} looks like a missing value. To leave out its rows, name it with "
                f"`missing` and pass `skip_bad_rows=True`. {EXACT_LABELS_ADVICE}"
            )

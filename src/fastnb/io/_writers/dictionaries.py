"""Keeps the values of other rows out of the dictionary columns that are written.

Rows taken from a dictionary column bring its whole dictionary, and Arrow's writers store all of it.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from fastnb.io._arrow import child_arrays, with_children, without_views

MAX_LEVELS = 100  # an ordered dictionary up to this size is a scale, such as low < medium < high
FieldPath = tuple[int, ...]  # a column's number, and those of the fields that lead into it
Recode = Callable[[pa.DictionaryArray, FieldPath], pa.DictionaryArray]


class UsedCategories:
    """The values that some batches use, for each dictionary in their schema, however deeply nested."""

    def __init__(self, schema: pa.Schema) -> None:
        self._columns = [number for number, field in enumerate(schema) if has_dictionary(field.type)]
        self._used: dict[FieldPath, pa.Array] = {}

    def drop_unused(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Return the batch with only its own values in its dictionaries, and remember those."""
        return self._recode_batch(batch, self._drop_unused)

    def unify(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Give a batch that `drop_unused` returned the dictionaries that all such batches share."""
        return self._recode_batch(batch, self._unify)

    def clear(self) -> None:
        """Forget the values that the batches so far have used."""
        self._used.clear()

    def _recode_batch(self, batch: pa.RecordBatch, recode: Recode) -> pa.RecordBatch:
        """Return the batch with `recode` applied to every dictionary array in it."""
        if not self._columns:
            return batch
        columns = batch.columns
        for number in self._columns:
            columns[number] = _recode_dictionaries(columns[number], (number,), recode)
        return pa.RecordBatch.from_arrays(columns, schema=batch.schema)

    def _drop_unused(self, column: pa.DictionaryArray, path: FieldPath) -> pa.DictionaryArray:
        """Return a dictionary array without the values that its rows do not use, and record the rest."""
        import pyarrow.compute as pc

        if column.type.ordered and len(column.dictionary) <= MAX_LEVELS:
            return column  # readers could not order levels that no one row group holds together
        values, codes = _plain_values(column), column.indices.unique().drop_null().sort()
        own = values.take(codes)
        used = pa.concat_arrays([self._used.get(path, own[:0]), own]).unique()
        self._used[path] = (
            used.take(pc.sort_indices(pc.index_in(used, values))) if column.type.ordered else used
        )
        return _dictionary_array(pc.index_in(column.indices, codes), own, column.type)

    def _unify(self, column: pa.DictionaryArray, path: FieldPath) -> pa.DictionaryArray:
        """Return a dictionary array encoded against all the values that were recorded for its field."""
        import pyarrow.compute as pc

        used = self._used.get(path)
        if used is None or len(used) > np.iinfo(str(column.type.index_type)).max + 1:
            return column
        codes = pc.index_in(_plain_values(column), used)
        if codes.null_count:  # a scale, which was left whole
            return column
        return _dictionary_array(codes.take(column.indices), used, column.type)


def has_dictionary(kind: pa.DataType) -> bool:
    """Tell whether an Arrow type is dictionary-encoded, or nests a type that is."""
    kind = getattr(kind, "storage_type", kind)
    fields = map(kind.field, range(kind.num_fields))
    return pa.types.is_dictionary(kind) or any(has_dictionary(field.type) for field in fields)


def _recode_dictionaries(column: pa.Array, path: FieldPath, recode: Recode) -> pa.Array:
    """Return the column with `recode` applied to every dictionary array nested in it."""
    if pa.types.is_dictionary(column.type):
        return recode(column, path)
    if not has_dictionary(column.type):
        return column
    if isinstance(column, pa.ExtensionArray):
        return column.type.wrap_array(_recode_dictionaries(column.storage, path, recode))
    children = enumerate(child_arrays(column))
    return with_children(column, [_recode_dictionaries(child, (*path, n), recode) for n, child in children])


def _plain_values(column: pa.DictionaryArray) -> pa.Array:
    """Return the values of a column's dictionary, with view types cast to ordinary ones."""
    return column.dictionary.cast(without_views(column.type.value_type))


def _dictionary_array(codes: pa.Array, values: pa.Array, kind: pa.DictionaryType) -> pa.DictionaryArray:
    values = values.cast(kind.value_type)
    return pa.DictionaryArray.from_arrays(codes.cast(kind.index_type), values, ordered=kind.ordered)

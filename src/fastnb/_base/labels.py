"""Class labels and sample weights: checking them, numbering them, and joining sets of classes."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from functools import reduce
from itertools import pairwise
from numbers import Integral, Real
from typing import NamedTuple, cast

import numpy as np

from fastnb._base.columns import read_column
from fastnb._base.csr import locate_entries
from fastnb._base.stored import check_array, require
from fastnb._native.text.labels import number_objects, number_records

Label = Hashable  # a string, bytes or a number


class Labels(NamedTuple):
    """The set of labels of each row, in CSR form. Without `indptr`, each row has exactly one label."""

    classes: np.ndarray  # distinct and sorted
    codes: np.ndarray  # int32 places in `classes`, rising within a row
    indptr: np.ndarray | None = None  # int64; a row may be empty

    @classmethod
    def from_pairs(cls, classes: np.ndarray, rows: np.ndarray, codes: np.ndarray, n_rows: int) -> "Labels":
        """Build the sets from (row, code) pairs, in any order and with any repeats."""
        width = max(len(classes), 1)
        rows, codes = np.divmod(np.unique(rows.astype(np.int64) * width + codes), width)
        return cls(classes, codes.astype(np.int32), np.searchsorted(rows, np.arange(n_rows + 1)))

    @classmethod
    def concatenate(cls, parts: Sequence["Labels"]) -> "Labels":
        """Return the rows of all the parts in order, numbered by the union of their classes."""
        classes = reduce(join_classes, (part.classes for part in parts))
        codes = np.concatenate([part.renumber_classes(classes).codes for part in parts])
        if all(part.indptr is None for part in parts):
            return cls(classes, codes)
        return cls(classes, codes, np.append(0, np.concatenate([part.sizes for part in parts]).cumsum()))

    @property
    def n_rows(self) -> int:
        return len(self.codes) if self.indptr is None else len(self.indptr) - 1

    @property
    def offsets(self) -> np.ndarray:
        """Where each row's labels start in `codes`, and where the last row's end."""
        return np.arange(len(self.codes) + 1) if self.indptr is None else self.indptr

    @property
    def sizes(self) -> np.ndarray:
        """The number of labels of each row."""
        return np.diff(self.offsets)

    @property
    def rows(self) -> np.ndarray:
        """The row that each of `codes` belongs to."""
        every_row = np.arange(self.n_rows)
        return every_row if self.indptr is None else np.repeat(every_row, self.sizes)

    def take(self, rows: np.ndarray | slice) -> "Labels":
        """Return the labels of these rows, under the same classes."""
        if self.indptr is None:
            return Labels(self.classes, self.codes[rows])
        numbers = np.arange(*rows.indices(self.n_rows)) if isinstance(rows, slice) else rows
        indptr, places = locate_entries(self.indptr, numbers)
        return Labels(self.classes, self.codes[places], indptr)

    def renumber_classes(self, classes: np.ndarray) -> "Labels":
        """Return the same rows, numbered by a larger set of classes."""
        places = places_in(classes, self.classes) if len(self.classes) else self.codes
        return Labels(classes, places.take(self.codes), self.indptr)

    def drop_unused_classes(self) -> "Labels":
        is_used = np.bincount(self.codes, minlength=len(self.classes)) > 0
        places = np.cumsum(is_used, dtype=np.int32) - 1
        return Labels(self.classes[is_used], places.take(self.codes), self.indptr)

    def shared_with(self, other: "Labels") -> "Labels":
        """Return the labels that each row has both here and in `other`."""
        classes = join_classes(self.classes, other.classes)
        cells = [sets.rows * len(classes) + sets.renumber_classes(classes).codes for sets in (self, other)]
        rows, codes = np.divmod(np.intersect1d(cells[0], cells[1], assume_unique=True), len(classes))
        return Labels.from_pairs(classes, rows, codes, self.n_rows)

    def class_count(self, weights: np.ndarray | None) -> np.ndarray:
        """Return the total weight of the rows that have each class."""
        each = weights if weights is None or self.indptr is None else np.repeat(weights, self.sizes)
        return np.bincount(self.codes, each, len(self.classes)).astype(np.float64)

    def number_sets(self) -> np.ndarray:
        """Return a number for each row, which it shares with the rows that have the same set of labels.

        The numbers follow the order of the sets, so sums over them do not depend on the order of the rows.
        """
        if self.indptr is None:
            return self.codes
        end = len(self.classes)
        sets, numbers = number_objects([(*own, end) for own in self._split_by_row(self.codes.tolist())])
        return np.argsort(sorted(range(len(sets)), key=sets.__getitem__)).astype(np.int32).take(numbers)

    def to_lists(self) -> list[list[Label]]:
        return self._split_by_row(self.classes.take(self.codes).tolist())

    def to_dense(self) -> np.ndarray:
        """Return a bool matrix of rows x classes."""
        matrix = np.zeros((self.n_rows, len(self.classes)), bool)
        matrix[self.rows, self.codes] = True
        return matrix

    def _split_by_row(self, items: list[Label]) -> list[list[Label]]:
        return [items[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def rows_by_class(self, weights: np.ndarray | None) -> np.ndarray:
        """Return the numbers of the rows that have weight, sorted by their one class."""
        # NumPy sorts 16-bit keys by radix.
        keys = self.codes.astype(np.uint16) if len(self.classes) <= 1 << 16 else self.codes
        order = np.argsort(keys, kind="stable")
        return order if weights is None else order[weights[order] > 0]


def encode_labels(labels: object) -> Labels:
    """Check a y with one label for each row, and number the labels by their sorted classes."""
    if type(labels) is list and len(labels) == 1 and type(labels[0]) is str and "\0" not in labels[0]:
        return Labels(np.array(labels), np.zeros(1, np.int32))  # online learning cannot wait for the rest
    if labels is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    labels = read_column(labels, "labels")
    if isinstance(labels, str | bytes) or not (hasattr(labels, "__iter__") or hasattr(labels, "__array__")):
        raise ValueError(f"y should be a 1d array or list with a label for each row, not {labels!r:.60}.")
    if isinstance(labels, Mapping | Set):
        raise ValueError(
            f"y should be a 1d array or list in the order of the rows, not a {type(labels).__name__}."
        )
    if hasattr(labels, "toarray"):
        raise ValueError("y should be a 1d array, got a sparse matrix instead.")
    if hasattr(labels, "__array__"):
        array = _flatten_column(np.asarray(labels))
        if array.dtype.kind in "OT":
            return _encode_objects(array.tolist(), keep_objects=True)
        return _encode_array(array)
    labels = labels if isinstance(labels, list) else list(cast(Iterable[object], labels))
    if labels and isinstance(labels[0], list | tuple | np.ndarray):
        labels = _flatten_column(np.array(labels, dtype=object)).tolist()
    return _encode_objects(labels, keep_objects=False)


def declared_classes(classes: object) -> np.ndarray:
    """Return the `classes` argument of `partial_fit`, checked and sorted."""
    return encode_labels(list(classes) if isinstance(classes, Set) else classes).classes


def _flatten_column(array: np.ndarray) -> np.ndarray:
    if array.ndim == 2 and array.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"y should be a 1d array, got an array of shape {array.shape} instead.")
    return array


def _encode_array(array: np.ndarray) -> Labels:
    if array.dtype.kind in "iu" and len(array) and array.min() >= 0 and array.max() < len(array) + 1000:
        numbers = array.astype(np.intp, copy=False)
        present = np.bincount(numbers) > 0
        places = np.cumsum(present, dtype=np.int32) - 1
        return Labels(np.flatnonzero(present).astype(array.dtype), places.take(numbers))
    records = np.ascontiguousarray(array).view(np.uint8).reshape(len(array), array.itemsize)
    firsts, codes = number_records(records)
    return _sort_classes(array[firsts], codes)


def _encode_objects(labels: list[object], keep_objects: bool) -> Labels:
    try:
        distinct, codes = number_objects(labels)
    except TypeError as error:
        raise ValueError(
            f"Unknown label type: a label must be one string or number ({error}). "
            "For several labels a document, use MultiLabelTextClassifier."
        ) from None
    kinds = {_label_kind(label): label for label in distinct}
    if len(kinds) > 1:
        examples = " and ".join(map(repr, kinds.values()))
        raise ValueError(f"The labels mix {' and '.join(kinds)}, such as {examples}. Use one type.")
    classes = np.array(distinct)
    # NumPy would round huge integers and strip a string's trailing NULs.
    if (keep_objects and "numbers" not in kinds) or classes.tolist() != distinct:
        classes = np.array(distinct, dtype=object)
    return _sort_classes(classes, codes)


def _label_kind(label: object) -> str:
    """Return "strings", "bytes" or "numbers" for a label, and refuse any other value."""
    if isinstance(label, str | bytes):
        return "strings" if isinstance(label, str) else "bytes"
    if isinstance(label, Integral | np.bool_) or (isinstance(label, Real) and label == label):
        return "numbers"
    if label is None or isinstance(label, Real) or type(label).__name__ in ("NAType", "NaTType"):
        raise ValueError(f"Input y contains NaN or another missing label: {label!r}.")
    raise ValueError(f"Unknown label type: {label!r} is neither a string nor a number.")


def _sort_classes(distinct: np.ndarray, codes: np.ndarray) -> Labels:
    if distinct.dtype.kind in "fmM" and np.isnan(distinct).any():
        raise ValueError("Input y contains NaN.")
    if distinct.dtype.kind == "f" and np.isinf(distinct).any():
        raise ValueError("Input y contains infinity or a value too large for dtype('float64').")
    if distinct.dtype.kind == "c":
        raise ValueError("Complex data not supported as labels.")
    if distinct.dtype.kind == "f" and np.any(distinct != np.floor(distinct)):
        example = distinct[distinct != np.floor(distinct)][0]
        raise ValueError(f"Unknown label type: continuous. Labels such as {example} are not classes.")
    if len(distinct) == 1:
        return Labels(distinct, codes)
    classes, places = np.unique(distinct, return_inverse=True)
    return Labels(classes, places.astype(np.int32).take(codes))


def _check_comparable(left: np.ndarray, right: np.ndarray) -> None:
    if (
        len(left)
        and len(right)
        and left.dtype.kind not in "mM"
        and _label_kind(left[0]) != _label_kind(right[0])
    ):
        raise ValueError(
            f"The labels mix {_label_kind(left[0])} and {_label_kind(right[0])}, "
            f"such as {left[:1].tolist()[0]!r} and {right[:1].tolist()[0]!r}. Use one type."
        )


def join_classes(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the sorted union of two arrays of classes."""
    _check_comparable(left, right)
    if not (len(left) and len(right)):
        return left if len(left) else right
    if {left.dtype.kind, right.dtype.kind} == {"i", "u"}:  # NumPy would join int64 and uint64 as floats
        return encode_labels(left.tolist() + right.tolist()).classes
    # Without an index to return, NumPy first loads numpy.ma, which is slow.
    return np.unique(np.concatenate([left, right]), return_index=True)[0]


def places_in(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the index of each label among the sorted classes, and refuse a label that is not there."""
    _check_comparable(classes, labels)
    places = np.searchsorted(classes, labels)
    unknown = labels[classes.take(places, mode="clip") != labels] if len(classes) else labels
    if len(unknown):
        raise ValueError(
            f"The target label(s) {unknown[:10].tolist()} in y do not exist in the initial classes "
            f"{classes[:20].tolist()}{' ...' if len(classes) > 20 else ''}"
        )
    return places.astype(np.int32)


def known_places(classes: np.ndarray, labels: np.ndarray) -> list[int] | None:
    """Return each label's index in `classes`, or None if adding the labels would change that array."""
    if not classes.dtype.kind == labels.dtype.kind == "U":
        _check_comparable(classes, labels)
        if not (len(classes) and np.can_cast(labels.dtype, classes.dtype)):
            return None
    elif labels.itemsize > classes.itemsize:
        return None
    places = classes.searchsorted(labels)
    if len(labels) and not len(classes):
        return None
    return places.tolist() if classes.take(places, mode="clip").tolist() == labels.tolist() else None


def check_weights(sample_weight: object, n_rows: int) -> np.ndarray | None:
    """Return the sample weights as an array of `n_rows` finite floats, none of them negative."""
    if sample_weight is None:
        return None
    weights = np.array(read_column(sample_weight, "weights"), np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.ndim != 1:
        raise ValueError("Sample weights must be 1D array or scalar.")
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}!")
    if not np.all(weights >= 0) or not np.isfinite(weights.sum()):
        raise ValueError("sample_weight must be finite and not negative, with no NaN.")
    return weights


def check_some_weight(class_count: np.ndarray) -> None:
    """Refuse training data in which every row has a weight of zero."""
    if not class_count.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")


def check_total_weight(*class_counts: np.ndarray) -> None:
    """Refuse class counts whose sum overflows."""
    with np.errstate(over="ignore"):
        if np.isinf(sum(counts.sum() for counts in class_counts)):
            raise ValueError("The sample weights add up to more than float64 can hold.")


def check_stored_classes(classes: np.ndarray, class_count: np.ndarray) -> None:
    """Refuse classes from a model file that are not sorted, or whose counts do not fit them."""
    require(isinstance(classes, np.ndarray) and classes.ndim == 1 and len(classes), "classes")
    require(np.all(classes[1:] > classes[:-1]), "order of classes")
    check_array(class_count, np.float64, classes.shape, "class counts")
    check_total_weight(class_count)

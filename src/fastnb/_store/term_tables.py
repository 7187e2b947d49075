"""Converts the default model's counts and weights to the fields of a model file, and back.

A stored table has its terms in code-point order. Each takes `prefix_lengths` bytes (at most 15) from the term
before, and then `suffix_lengths` bytes from `suffixes`. `rows` is a stream of LEB128 numbers, which describe
`n_cells` (term, class) pairs:

- A term has its number of documents, and then twice its number of pairs, plus 1 if they skip a class.
- Each of its pairs then has the number of classes skipped before it, if the term skips any; twice its number
  of documents, plus 1 if a sum follows; that Naive Bayes sum, in units of 1/1024; and its signed SVM weight,
  in units of 1/4096. The signed numbers 0, -1, 1, -2 ... are stored as 0, 1, 2, 3 ...
"""

import numpy as np

from fastnb._base.checks import check_whole
from fastnb._models.compact.packing import front_decode, front_encode
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import TermTable
from fastnb._native.nbsvm.packing import pack_rows, unpack_rows
from fastnb._native.text.terms import sorted_order


def pack_statistics(statistics: NbsvmStatistics) -> tuple[object, ...]:
    """Return the fields of the statistics with one table in place of their layers, as a pickle has them."""
    return statistics.__reduce__()[1]


def pack_table(table: TermTable) -> tuple[object, ...]:
    """Return the arguments of `unpack_table`. The terms are sorted, so every process gives the same ones."""
    order = sorted_order(table.terms.text, table.terms.offsets)
    return *front_encode(table.terms.take(order)), pack_rows(table, order), len(table.cells)


def unpack_table(
    prefix_lengths: np.ndarray,
    suffix_lengths: np.ndarray,
    suffixes: np.ndarray,
    rows: np.ndarray,
    n_cells: int,
) -> TermTable:
    """Rebuild a table from its fields in a file, or raise an error if they are invalid."""
    terms = front_decode(prefix_lengths, suffix_lengths, suffixes)
    return TermTable(terms, *unpack_rows(rows, len(terms), check_whole("n_cells", n_cells, 0)))

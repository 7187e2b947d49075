"""Teaches the default model's SVM a class from its counts alone, with the centroid in place of documents."""

import numpy as np

from fastnb._base.csr import CsrMatrix
from fastnb._models.nbsvm.state import SvmState
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import LABEL, MASS, WEIGHT, TermTable
from fastnb._native.nbsvm.cells import UNITS_OF_MASS, UNITS_OF_WEIGHT, compute_ratios
from fastnb._native.nbsvm.keys import inverse_document_frequencies
from fastnb._native.nbsvm.weights import NbsvmDescent, PackedCells

COST = 1.5  # the SVM's C, for each document
UPDATE_DAMPING = 1 / 20  # after the fit, a term's steps are divided by 1 + this x its number of documents
PASSES = 2


def learn_centroids(statistics: NbsvmStatistics, svm: SvmState, n_documents: np.ndarray) -> TermTable:
    """Return the table after the SVM has seen each class's centroid in place of this many documents."""
    table, labels = statistics.table, np.flatnonzero(n_documents).astype(np.int32)
    is_used = (n_documents > 0).take(table.cells[:, LABEL]) & (table.cells[:, MASS] > 0)
    if not is_used.any():
        return table
    rows = table.take(np.unique(table.cell_terms[is_used])).sort_terms()  # so that sums have one order
    scales, n_classes = np.empty(len(rows.cells), np.float32), len(n_documents)
    compute_ratios(rows, 0, len(rows), statistics.totals.class_odds, svm.full_from, UPDATE_DAMPING, scales)
    scales /= np.float32(svm.mean_ratio)
    weights = rows.cells[:, WEIGHT].astype(np.float32) / np.float32(UNITS_OF_WEIGHT)
    cells = PackedCells(rows.indptr, rows.cells[:, LABEL], weights, scales, n_classes, 0, n_classes)
    costs, centroids = COST * n_documents[labels], _compute_centroids(statistics, rows, labels)
    descent = NbsvmDescent(cells, np.arange(len(labels) + 1), labels, costs, svm.bias, 0.0)
    for _ in range(PASSES):
        descent.visit(centroids, 0, np.arange(len(labels)), 1.0)
    descent.write_weights(rows.indptr, rows.cells, scales)
    return table.replace_rows(rows, None)


def _compute_centroids(statistics: NbsvmStatistics, table: TermTable, labels: np.ndarray) -> CsrMatrix:
    """Return about the mean tf-idf row of each of these classes, given a table that has all their terms."""
    places = np.flatnonzero(np.isin(table.cells[:, LABEL], labels) & (table.cells[:, MASS] > 0))
    places = places[np.argsort(table.cells[places, LABEL], kind="stable")]
    terms, masses = table.cell_terms.take(places), table.cells[places, MASS].astype(float)
    owners = np.searchsorted(labels, table.cells[places, LABEL])
    values = masses * inverse_document_frequencies(table.document_counts, statistics.n_documents).take(terms)
    # The masses are sums of rows that had unit length without idf, so the mean idf is divided out.
    mean_idfs = np.bincount(owners, values).take(owners) / np.bincount(owners, masses).take(owners)
    values /= (
        mean_idfs * UNITS_OF_MASS * (statistics.class_count[labels] / statistics.weight_unit).take(owners)
    )
    indptr = np.searchsorted(owners, np.arange(len(labels) + 1))
    return CsrMatrix(indptr, terms, values.astype(np.float32), len(table))

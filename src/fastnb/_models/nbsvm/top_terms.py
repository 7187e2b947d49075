"""Finds the terms that argue most for or against each class of the default model."""

from collections.abc import Iterable

import numpy as np

from fastnb._models.nbsvm.scoring import NbsvmForm
from fastnb._models.nbsvm.table import LABEL
from fastnb._native.text.terms import sorted_order
from fastnb._scoring.explanation import TopFeatures


def find_top_terms(form: NbsvmForm, labels: Iterable[int], n: int, against: bool) -> TopFeatures:
    """Yield each class's `n` strongest terms, as rows of the form's table, with their log-odds.

    A term's log-odds are its contribution to a document that has no other, averaged over the rival classes.
    A tie goes to the commoner term, and then to the earlier in code-point order.
    """
    table, is_trained = form.table, np.isfinite(form.offsets)
    # A label of a multi-label model is set against its own absence, so the others count for nothing.
    n_rivals = np.inf if form.link.task == "multilabel" else np.count_nonzero(is_trained) - 1
    if n_rivals < 1:
        raise ValueError("Top features compare classes, and this model has only one.")
    rows, cell_labels = table.cell_terms, table.cells[:, LABEL].copy()
    weights = form.factor * form.cell_weights(table).sum(axis=0, dtype=float) * is_trained[cell_labels]
    without_own = -np.bincount(rows, weights, len(table)) / n_rivals
    for label in labels:
        own, odds = np.flatnonzero(cell_labels == label), without_own * is_trained[label]
        odds[rows[own]] += weights[own] * (1 + 1 / n_rivals)
        evidence = (-odds if against else odds).round(6)
        ids = np.flatnonzero(evidence > 0)
        if len(ids) > n > 0:
            ids = ids[evidence[ids] >= np.partition(evidence[ids], -n)[-n]]
        terms = table.terms.take(ids)
        ids = ids[sorted_order(terms.text, terms.offsets)]
        ids = ids[np.lexsort((-table.document_counts[ids], -evidence[ids]))[:n]]
        yield ids, odds[ids]

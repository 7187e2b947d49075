"""Splits data into folds so that a held-out row leaves no copy of itself behind, and scores those folds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np

from fastnb._base.labels import places_in
from fastnb._base.threads import run_tasks
from fastnb._learning.sample import Sample, rank_among_equals
from fastnb._models.text.counting import count_texts
from fastnb._models.text.model import TextModel
from fastnb._text.analysis import Analysis

FOLDS = 5
FEWEST_HELD_OUT = 20  # fewer documents say too little to fit anything on
MAX_SCORES = 1 << 22  # held-out documents x classes

Outcome = TypeVar("Outcome")


class Splitter:
    """Splits rows into folds. Rows with equal keys are copies, and are always in the same fold."""

    def __init__(self, keys: np.ndarray, order: np.ndarray | None = None) -> None:
        """Folds follow `order`, which should be random. By default it is the order of the keys."""
        order = np.argsort(keys, kind="stable") if order is None else order
        _, firsts, groups = np.unique(keys[order], return_index=True, return_inverse=True)
        self._order = order[np.argsort(firsts[groups], kind="stable")]  # each copy moves up to the first
        self._sizes = np.bincount(groups)[np.argsort(firsts)]
        self._starts = np.cumsum(self._sizes) - self._sizes

    @classmethod
    def for_sample(cls, sample: Sample) -> Self:
        """Return a splitter that also tends to keep near-duplicates of a document in one fold."""
        return cls(sample.copy_keys, order_by_similarity(sample))

    @property
    def originals(self) -> np.ndarray:
        """The first row of each set of copies."""
        return self._order[self._starts]

    def consecutive_folds(self, fold_size: int, n_rows: int) -> list[np.ndarray]:
        """Return disjoint folds of about `fold_size` rows each, with about `n_rows` rows in all."""
        n_all = len(self._order)
        ends = np.minimum(np.append(np.arange(fold_size, n_rows, fold_size), n_rows), n_all)
        cuts = sorted(set(np.append(self._starts, n_all)[np.searchsorted(self._starts, ends)].tolist()))
        return [fold for fold in np.split(self._order, cuts)[:-1] if len(fold) < n_all]

    def stratified_fold_numbers(self, codes: np.ndarray, n_folds: int) -> np.ndarray:
        """Return each row's fold, dealt class by class so that no fold takes all of a class of two texts."""
        by_group, by_row = np.empty(len(self._starts), np.uint8), np.empty(len(codes), np.uint8)
        by_group[np.argsort(codes[self.originals], kind="stable")] = np.arange(len(by_group)) % n_folds
        by_row[self._order] = np.repeat(by_group, self._sizes)
        return by_row


def order_by_similarity(sample: Sample) -> np.ndarray:
    """Return a random order of the rows in which copies are adjacent, and quotations tend to be.

    Left among the training documents, they would make a held-out one look easier than a new one is. Rows are
    grouped by a weighted min-hash, which favours the rarest words that a document shares with another.
    """
    words, frequencies = sample.term_counts(Analysis())
    _, firsts, copies = np.unique(sample.copy_keys, return_index=True, return_inverse=True)
    if len(firsts) < len(copies):  # a word that only copies share says nothing about other documents
        is_first = np.repeat(rank_among_equals(copies) == 0, words.row_sizes)
        frequencies = np.bincount(words.indices[is_first], minlength=len(frequencies))
    random = np.random.default_rng(0)
    ranks = np.where(frequencies > 1, random.exponential(size=len(frequencies)) * frequencies, np.inf)
    keys = np.minimum.reduceat(np.append(ranks.take(words.indices), np.inf), words.indptr[:-1])[firsts]
    has_key = (words.row_sizes[firsts] > 0) & (keys < np.inf)
    groups = np.unique(np.where(has_key, keys, -1.0 - np.arange(len(keys))), return_inverse=True)[1]
    return np.lexsort((copies, random.permutation(len(keys))[groups][copies]))


def cross_validate(
    model: TextModel,
    sample: Sample,
    folds: Sequence[np.ndarray],
    evaluate: Callable[[TextModel, Sample, np.ndarray], Outcome],
    n_jobs: int | None,
    n_folds_at_once: int = 1,
) -> list[Outcome]:
    """Return `evaluate(model without the fold, the fold's documents, its rows)` for each fold of the sample.

    A fold is passed over if no usable model remains: it may lack every term, or a class with a fixed prior.
    """

    def evaluate_fold(_: int, rows: np.ndarray) -> list[Outcome]:
        held = sample.take(rows, model.classes)
        try:
            rest = model.subtract_statistics(
                count_texts(model.analysis, held.texts, held.labels, held.weights, n_jobs)
            )
            rest = rest and rest.validate()
        except ValueError:
            return []
        return [] if rest is None else [evaluate(rest, held, rows)]

    return [outcome for part in run_tasks(evaluate_fold, folds, n_folds_at_once) for outcome in part]


class HeldOutScores(NamedTuple):
    """The scores that some documents got from a model that had not seen them."""

    scores: np.ndarray  # documents x classes
    truth: np.ndarray  # the number of each document's class
    lengths: np.ndarray  # the number of its distinct known terms
    weights: np.ndarray

    @classmethod
    def from_model(cls, model: TextModel, held: Sample, n_jobs: int | None) -> Self:
        """Score the documents. A class of theirs that the model lacks gets -inf."""
        scores = np.full((len(held.texts), len(held.labels.classes)), -np.inf)
        scores[:, places_in(held.labels.classes, model.classes)] = model.predict(held.texts, "joint", n_jobs)
        return cls(scores, held.labels.codes, model.known_terms(held.texts), held.weights)

    @classmethod
    def join_usable_rows(cls, parts: Sequence[Self]) -> Self:
        """Join the parts, and leave out documents with no known term or whose class the model ruled out."""
        scores, truth, lengths, weights = map(np.concatenate, zip(*parts, strict=True))
        own = scores[np.arange(len(truth)), truth]
        usable = np.isfinite(own) & (scores.max(axis=1) < np.inf) & (lengths > 0)
        return cls(scores[usable], truth[usable], lengths[usable], weights[usable])

"""Fits a weight for each column on held-out rows (Zaidi, Cerquides, Carman and Webb 2013).

    score[row, class] = log prior[class] + sum over columns of weight[column] x evidence[column, row, class]

Evidence is a log-likelihood from a model that has not seen the row. The log loss is convex in the weights.
Its slope for a column is the evidence that the probabilities expect, less that for the row's own class.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastnb._base.labels import places_in
from fastnb._learning.calibration import fit_temperature
from fastnb._learning.held_out import FEWEST_HELD_OUT, FOLDS, HeldOutScores, Splitter, order_by_similarity
from fastnb._learning.held_out_rows import HeldOutRows
from fastnb._learning.sample import Sample
from fastnb._learning.tables.sample import take_rows
from fastnb._models.mixed.model import MixedModel, TableBatch, gather_columns
from fastnb._models.mixed.statistics import LARGEST_WEIGHT, MixedColumn

MOST_HELD_OUT = 10_000
MAX_EVIDENCE = 1 << 24  # rows x classes x columns
L2_PENALTY = 1.0  # a pull of each weight towards 1, which matters only when few rows are held out
RARE_COINCIDENCE = 0.01  # equal rows are copies if fewer than this many would arise by chance
RARE_VALUE = 10  # a value is rare if it has at most this many rows for each copy
ABSENT_CLASS_SCORE = -1e4  # the log prior of a class that is ruled out


class _HeldOutEvidence(NamedTuple):
    """The log-likelihoods that each column gave some rows which it had not seen."""

    evidence: np.ndarray  # columns x rows x classes
    log_prior: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    copy_keys: np.ndarray

    def sum_columns(self, model: MixedModel) -> HeldOutRows:
        """Return the rows' scores under the model's weights for the columns."""
        scores = np.einsum("j,jic->ic", list(model.weights.values()), self.evidence) + self.log_prior
        return HeldOutRows(model.classes, scores, self.truth, np.ones(len(scores)), self.copy_keys)

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """Return each row's log loss under these log-likelihoods."""
        return -_log_softmax(scores + self.log_prior)[..., np.arange(len(self.truth)), self.truth]


def _log_softmax(scores: np.ndarray) -> np.ndarray:
    scores = scores - scores.max(axis=-1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=-1, keepdims=True))


def choose_binned_columns(
    model: MixedModel, sample: TableBatch, free: list[int], n_jobs: int | None
) -> MixedModel:
    """Return the model with bins for those Gaussian columns at the `free` places that surely gain by them."""
    if not free or not _can_hold_out(sample):
        return model
    normal = tuple(model.columns[place] for place in free)
    binned = gather_columns((replace(column, kind="binned") for column in normal), sample, n_jobs)
    both = (
        _score_held_out_rows(replace(model, columns=columns), sample, n_jobs) for columns in (normal, binned)
    )
    gains = np.subtract(*(held.losses(held.evidence) * held.weights for held in both))
    is_sure = gains.mean(axis=1) > gains.std(axis=1) / np.sqrt(gains.shape[1])  # by one standard error
    chosen = {
        place: column.without_statistics()
        for place, column, sure in zip(free, binned, is_sure, strict=True)
        if sure
    }
    return replace(model, columns=tuple(chosen.get(at, column) for at, column in enumerate(model.columns)))


def fit_column_weights(
    model: MixedModel, sample: TableBatch, n_jobs: int | None
) -> tuple[MixedModel, HeldOutRows | None]:
    """Return the model with column weights and a temperature fitted on a sample, and the held-out scores."""
    from scipy.optimize import minimize  # slow to load, and only tuning needs it

    if not _can_hold_out(sample):
        return model, None
    held = _score_held_out_rows(model, sample, n_jobs)
    own = held.evidence[:, np.arange(len(held.truth)), held.truth]

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = _log_softmax(np.einsum("j,jic->ic", weights, held.evidence) + held.log_prior)
        expected = np.einsum("jic,ic->j", held.evidence, np.exp(logs) * held.weights[:, None])
        loss = -(held.weights * logs[np.arange(len(logs)), held.truth]).sum()
        slope = expected - np.einsum("ji,i->j", own, held.weights) + L2_PENALTY * (weights - 1)
        return loss + L2_PENALTY * ((weights - 1) ** 2).sum() / 2, slope

    limits = [(0, LARGEST_WEIGHT)] * len(own)
    weights = minimize(
        compute_loss_and_gradient, np.ones(len(own)), jac=True, method="L-BFGS-B", bounds=limits
    ).x
    scores = np.einsum("j,jic->ic", weights, held.evidence) + held.log_prior
    temperature = fit_temperature([HeldOutScores(scores, held.truth, np.ones(len(scores)), held.weights)])
    columns = tuple(
        column if column.kind == "ignored" else replace(column, weight=weight)
        for column, weight in zip(model.columns, weights.tolist(), strict=True)
    )
    model = replace(model, columns=columns, temperature=temperature)
    return model, held.sum_columns(model)


def score_sample(model: MixedModel, sample: TableBatch, n_jobs: int | None) -> HeldOutRows | None:
    """Return held-out scores for a sample of the model's rows, or None if it is too small."""
    return _score_held_out_rows(model, sample, n_jobs).sum_columns(model) if _can_hold_out(sample) else None


def _can_hold_out(sample: TableBatch) -> bool:
    return sample.frame.n_rows >= FEWEST_HELD_OUT and np.ptp(sample.labels.codes) > 0


def _score_held_out_rows(model: MixedModel, sample: TableBatch, n_jobs: int | None) -> _HeldOutEvidence:
    """Score folds of the sample, column by column, with models that lack each fold."""
    assert sample.weights is not None
    model = replace(model, columns=tuple(replace(column, weight=1.0) for column in model.columns))
    most = max(min(MOST_HELD_OUT, MAX_EVIDENCE // (len(model.classes) * len(model.columns))), FEWEST_HELD_OUT)
    n_rows, copy_keys = sample.frame.n_rows, number_copies(model, sample)
    splitter = Splitter(copy_keys, _order_rows(model, sample))
    folds = splitter.consecutive_folds(-(-n_rows // FOLDS), min(most, n_rows))
    held, stop = np.concatenate([np.zeros(0, int), *folds]), 0
    evidence = np.zeros((len(model.columns), len(held), len(model.classes)))
    places = {name: place for place, name in enumerate(model.kinds)}
    for rows in folds:
        fold = slice(stop, stop := stop + len(rows))
        own, others = (
            take_rows(sample, part, model.needed) for part in (rows, np.delete(np.arange(n_rows), rows))
        )
        rest = replace(model, columns=tuple(_leave_out_rows(model.columns, own, others, n_jobs)))
        for names, _, scores in rest.blocks(own.frame, n_jobs, relative=True):
            evidence[[places[name] for name in names], fold] = scores.transpose(1, 2, 0)
    truth = places_in(model.classes, sample.labels.classes)[sample.labels.codes[held]]
    weights = sample.weights[held] * _prior_factors(model)[truth]
    return _HeldOutEvidence(
        evidence,
        np.maximum(model.log_prior, ABSENT_CLASS_SCORE),
        truth,
        weights / (weights.sum() / max(len(held), 1) or 1),
        copy_keys[held],
    )


def _prior_factors(model: MixedModel) -> np.ndarray:
    """Return each class's factor for the rows' weights, so that the classes have the shares of the prior."""
    return np.exp(model.log_prior - model.log_prior.max()) / np.where(model.class_count, model.class_count, 1)


def _order_rows(model: MixedModel, sample: TableBatch) -> np.ndarray:
    """Return an order of the rows in which those whose texts quote each other tend to be adjacent."""
    everything = np.arange(sample.frame.n_rows)
    texts = [
        sample.frame.cells(name).values_in_rows(everything)
        for name in model.needed
        if model.kinds[name] == "text"
    ]
    if not texts:
        return everything
    rows = zip(*(column.to_pylist() for column in texts), strict=True)
    joined = ["\n".join(filter(None, cells)) for cells in rows]
    return order_by_similarity(Sample(joined, sample.labels, np.ones(len(joined))))


def number_copies(model: MixedModel, sample: TableBatch) -> np.ndarray:
    """Number the rows so that copies share a number.

    In a table of a few categories, rows are equal by chance. Those are separate evidence, and not copies.
    Nor do copies matter unless they share a rare value, by which the counts could recognize them.
    """
    n_rows = sample.frame.n_rows
    hashes, log_chance = np.zeros(n_rows, np.uint64), np.zeros(n_rows)
    random, rarest = np.random.default_rng(0), np.full(n_rows, n_rows)
    for cells in map(sample.frame.cells, model.needed):
        codes = np.zeros(n_rows, np.int64)
        if len(cells.rows):
            codes[cells.rows] = 1 + cells.values.dictionary_encode().indices.to_numpy()
        counts = np.bincount(codes)
        hashes += random.integers(2**64, size=len(counts), dtype=np.uint64)[codes]
        log_chance += np.log(counts[codes] / n_rows)
        rarest = np.minimum(rarest, np.where(codes, counts[codes], n_rows))
    _, numbers, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    is_copy = (log_chance < np.log(RARE_COINCIDENCE / n_rows)) & (rarest <= RARE_VALUE * sizes[numbers])
    return np.where(is_copy, numbers, n_rows + np.arange(n_rows))


def _leave_out_rows(
    columns: tuple[MixedColumn, ...], held: TableBatch, others: TableBatch, n_jobs: int | None
) -> Iterator[MixedColumn]:
    """Yield each column with statistics that lack the held rows.

    Text gains from every document, so they are subtracted from its counts. Other columns are gathered again.
    """
    for column in columns:
        is_text = column.kind == "text" and column.statistics is not None
        (gathered,) = gather_columns([column], held if is_text else others, n_jobs)
        if not is_text:
            yield gathered
        elif gathered.statistics is None:
            yield column
        else:
            rest = column.statistics - gathered.statistics
            yield replace(column, statistics=rest if rest.n_documents else None)

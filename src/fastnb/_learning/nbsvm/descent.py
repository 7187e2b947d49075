"""Fits the default model's SVM on a sample, with the classes shared among threads."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from fastnb._base.csr import CsrMatrix
from fastnb._base.threads import run_tasks, split_by_cost, split_evenly, thread_count
from fastnb._learning.sample import Sample
from fastnb._models.nbsvm.centroids import COST, UPDATE_DAMPING
from fastnb._models.nbsvm.counting import estimate_costs
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.nbsvm.scoring import TfidfReading
from fastnb._models.nbsvm.state import SvmState
from fastnb._models.nbsvm.table import LABEL, WEIGHT, TermTable, run_on_rows
from fastnb._native.nbsvm.cells import UNITS_OF_WEIGHT, compute_ratios
from fastnb._native.nbsvm.weights import NbsvmDescent, PackedCells

COST_LIMITS = (1e-12, 1e6)  # after the sample weight
CHUNK_COST = 1 << 18  # of the documents in one matrix
MAX_DUALS = 1 << 24  # documents x classes, for one thread at a time
THREAD_ENTRIES = 1 << 16  # for fewer, a thread costs more than it saves
UNDO = 0.0  # the step size that takes a step back


class Schedule(NamedTuple):
    """How far the weights move."""

    step_sizes: Sequence[float]  # one for each pass
    bias_scale: float
    damping: float  # a term's steps are divided by 1 + damping x its number of documents
    is_fit: bool = False  # whether the mean log-count ratio is to be found anew


FIT = Schedule((1.0, 0.5), 0.1, 0.0, is_fit=True)
# Without the damping, a few new documents would overturn what many earlier ones taught about a common term.
UPDATE = Schedule((1.0, 0.5), 0.0, UPDATE_DAMPING)
SINGLE_UPDATE = UPDATE._replace(step_sizes=(1.0,))
FORGET = UPDATE._replace(step_sizes=(UNDO,))


def run_descent(
    model: NbsvmModel, table: TermTable, sample: Sample, schedule: Schedule, n_jobs: int | None
) -> SvmState:
    """Move the weights in `table`, which nobody else may hold yet, and return the SVM's new state.

    The table has some or all of the model's terms, with counts that include the sample's documents.
    """
    n_classes, labels = len(model.classes), sample.labels.renumber_classes(model.classes)
    scales, mean_ratio = _compute_scales(model, table, schedule, n_jobs)
    first_rows, matrices = _read_matrices(model.reading_of(table), sample.texts, n_jobs)
    costs = np.clip(COST * model.cost_factor * sample.weights / model.statistics.weight_unit, *COST_LIMITS)
    visits = _plan_visits(matrices, schedule, model.random_state)
    weights = table.cells[:, WEIGHT].astype(np.float32) / np.float32(UNITS_OF_WEIGHT)
    n_threads = thread_count(n_jobs) if sum(len(own.values) for own in matrices) > THREAD_ENTRIES else 1
    n_blocks = min(-(-n_classes // (4 * n_threads)), max(MAX_DUALS // (4 * len(costs)), 1))  # of four classes

    def fit_classes(_: int, own: slice) -> np.ndarray:
        cells = PackedCells(
            table.indptr, table.cells[:, LABEL], weights, scales, n_classes, own.start, own.stop
        )
        bias = model.svm.bias[own]
        descent = NbsvmDescent(cells, labels.offsets, labels.codes, costs, bias, schedule.bias_scale)
        for number, order, step_size in visits:
            descent.visit(matrices[number], first_rows[number], order, step_size)
        descent.write_weights(table.indptr, table.cells, scales)
        return descent.bias if schedule.bias_scale else bias

    bias = np.concatenate(run_tasks(fit_classes, split_evenly(n_classes, 4 * n_blocks), n_threads))
    return SvmState(bias, mean_ratio, model.svm.full_from)


def _compute_scales(
    model: NbsvmModel, table: TermTable, schedule: Schedule, n_jobs: int | None
) -> tuple[np.ndarray, float]:
    """Return the inverse regularisation of each cell's weight, and the mean ratio that it is relative to."""
    ratios = np.empty(len(table.cells), np.float32)
    arguments = model.statistics.totals.class_odds, model.svm.full_from, schedule.damping, ratios
    sums = run_on_rows(lambda start, stop: compute_ratios(table, start, stop, *arguments), len(table), n_jobs)
    mean_ratio = model.svm.mean_ratio
    if schedule.is_fit:
        n_moving, total = map(sum, zip(*cast("list[tuple[int, int]]", sums), strict=True))
        mean_ratio = total / n_moving / 2**20 if total > n_moving else 1.0
    ratios *= np.float32(1 / mean_ratio)
    return ratios, mean_ratio


def _read_matrices(
    reading: TfidfReading, texts: list[str], n_jobs: int | None
) -> tuple[list[int], list[CsrMatrix]]:
    """Return the texts as tf-idf matrices of a few hundred rows, and the number of each one's first row."""
    chunks = split_by_cost(estimate_costs(np.fromiter(map(len, texts), np.int64, len(texts))), CHUNK_COST)
    readers = [
        reading.new_reader() for _ in range(min(thread_count(n_jobs), len(chunks)) if chunks[1:] else 1)
    ]

    def read_chunk(thread: int, chunk: slice) -> list[CsrMatrix]:
        reader, batches = readers[thread], reading.analysis.batches(texts[chunk])
        pieces = [reader.open(batch).matrix_rows(0, len(batch)) for batch in batches]
        return [
            CsrMatrix(np.append(0, np.cumsum(sizes)), ids, values, reader.n_features)
            for sizes, ids, values in pieces
        ]

    matrices = [matrix for part in run_tasks(read_chunk, chunks, len(readers)) for matrix in part]
    return np.cumsum([0, *(matrix.n_rows for matrix in matrices)]).tolist(), matrices


def _plan_visits(
    matrices: list[CsrMatrix], schedule: Schedule, seed: int | None
) -> list[tuple[int, np.ndarray, float]]:
    """Return each visit's matrix, order of rows and step size. The sample is in random order already."""
    first, *later = schedule.step_sizes
    visits = [(number, np.arange(matrix.n_rows), first) for number, matrix in enumerate(matrices)]
    for step_size in later:
        random = np.random.default_rng([seed or 0, len(visits)])
        numbers = random.permutation(len(matrices)).tolist()
        visits += [(number, random.permutation(matrices[number].n_rows), step_size) for number in numbers]
    return visits

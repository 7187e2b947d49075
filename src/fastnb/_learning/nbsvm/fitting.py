"""Fits the default model: one count, a held-out part for the temperature, and two passes of the SVM.

Each class is fitted against the rest with the squared hinge loss, by dual coordinate descent. The larger a
term's Naive Bayes log-count ratio, the less its weight is regularised. A term needs two documents to get a
weight.

The held-out documents are afterwards learnt as an update. Copies of a text are held out together. A text with
16 or more copies counts in neither the held-out score nor a threshold. With fewer than 10 documents, the
temperature is a constant.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fastnb._base.labels import check_some_weight
from fastnb._learning.counting import count_source
from fastnb._learning.held_out import FEWEST_HELD_OUT, FOLDS, MAX_SCORES, HeldOutScores, Splitter
from fastnb._learning.held_out_rows import HeldOutRows, count_rows_for_threshold
from fastnb._learning.nbsvm.calibration import calibrate_model, score_held_out
from fastnb._learning.nbsvm.descent import FIT, run_descent
from fastnb._learning.nbsvm.tuning import try_settings
from fastnb._learning.nbsvm.updating import count_sample, learn_documents
from fastnb._learning.sample import REFINING_LIMITS, Sample
from fastnb._learning.teacher.described import mark_descriptions
from fastnb._learning.training import Plan, Stage, TextTraining, Trial, best_trial
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.nbsvm.scoring import ScoreSettings
from fastnb._models.nbsvm.state import NEW_CLASS_BIAS, SvmState
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.vocabulary import MANY_TERMS, choose_full_from, choose_useful_terms
from fastnb._scoring.precision_threshold import find_classes

FEW_DOCUMENTS = 500  # with fewer, the SVM gains from more passes, and they cost little
SMALL_FIT = FIT._replace(step_sizes=(1.0, 1.0, 1.0, 1.0, 0.5))
MOST_HELD_OUT = 1000
ENOUGH_DOCUMENTS = 2000  # for holding out a tenth once. With fewer, five folds are fitted and then the whole.

# Is given each fold's documents and the model that was fitted without them.
ChooseSettings = Callable[[list[tuple[NbsvmModel, Sample]]], ScoreSettings]


def _fit_model(training: TextTraining[NbsvmModel]) -> NbsvmModel:
    start, n_jobs = training.model, training.plan.n_jobs
    counted = count_source(training, start.counter(n_jobs, training.plan.budget))
    if len(counted.classes) == 0:
        raise ValueError("There are no documents to train on.")
    check_some_weight(counted.class_count)

    def tune_settings(folds: list[tuple[NbsvmModel, Sample]]) -> ScoreSettings:
        training.trials = try_settings(folds, training.plan)
        training.n_candidates = len(training.trials)
        return replace(start.settings, **best_trial(training.trials).settings)

    tune = None if training.plan.scoring is None else tune_settings
    sample = training.sample()
    described = (
        np.flatnonzero(mark_descriptions(sample.copy_keys, training.plan)) if training.n_described else ()
    )
    model, held_out = fit_model(start, counted, sample, n_jobs, tune, described)
    if held_out is not None and not training.trials:
        accuracy = np.average(held_out.scores.argmax(axis=1) == held_out.truth, weights=held_out.weights)
        training.trials = [Trial({}, float(accuracy), len(held_out.truth))]
    if held_out is not None:
        keys = sample.copy_keys[np.concatenate(_choose_scored_folds(sample, counted, described))]
        parts = [HeldOutRows(counted.classes, *held_out[:3], keys)]
        for rest, held in fit_more_folds(
            replace(start, settings=model.settings), counted, sample, training.plan
        ):
            parts.append(
                HeldOutRows(counted.classes, *score_held_out(rest, held, n_jobs)[:3], held.copy_keys)
            )
        training.held_out = HeldOutRows.concatenate(parts)
    return model


FIT_MODEL = Stage(_fit_model, lambda start, plan: start.n_documents == 0, REFINING_LIMITS)


def fit_model(
    start: NbsvmModel,
    counted: NbsvmStatistics,
    sample: Sample,
    n_jobs: int | None,
    choose_settings: ChooseSettings | None = None,
    never_held: ArrayLike = (),
) -> tuple[NbsvmModel, HeldOutScores | None]:
    """Return the calibrated model of these counts and this sample of their documents, and held-out scores."""
    model, folds = fit_folds(start, counted, sample, n_jobs, never_held)
    if not folds:
        return model, None
    if choose_settings is not None:
        model = replace(model, settings=choose_settings(folds))
    parts = [score_held_out(replace(rest, settings=model.settings), held, n_jobs) for rest, held in folds]
    return calibrate_model(model, parts), HeldOutScores(*map(np.concatenate, zip(*parts, strict=True)))


def fit_folds(
    start: NbsvmModel,
    counted: NbsvmStatistics,
    sample: Sample,
    n_jobs: int | None,
    never_held: ArrayLike = (),
) -> tuple[NbsvmModel, list[tuple[NbsvmModel, Sample]]]:
    """Return the uncalibrated model, and each held-out fold after the model that was fitted without it."""
    start, every_row, folds = replace(start, statistics=counted), np.arange(len(sample.texts)), []
    for rows in filter(len, _choose_scored_folds(sample, counted, never_held)):
        held = sample.take(rows, counted.classes)
        held_counts = count_sample(start, held, n_jobs)
        rest = fit_without(start, held_counts, sample.take(np.delete(every_row, rows)), n_jobs)
        folds.append((rest, held))
        if len(every_row) >= ENOUGH_DOCUMENTS:
            return learn_documents(rest, held_counts, held, n_jobs), folds
    nothing = count_sample(start, sample.take(every_row[:0], counted.classes), 1)
    return fit_without(start, nothing, sample, n_jobs), folds


def fit_more_folds(
    start: NbsvmModel, counted: NbsvmStatistics, sample: Sample, plan: Plan
) -> Iterator[tuple[NbsvmModel, Sample]]:
    """Yield the further folds that a threshold gains from, each after the model that was fitted without it.

    They follow the one fold that `fit_folds` takes from a large sample, and do not change the final model.
    """
    every_row = np.arange(len(sample.texts))
    if plan.precision is None or len(every_row) < ENOUGH_DOCUMENTS:
        return
    find_classes(counted.classes, plan.precision_classes)  # refuses an unknown one before the work
    n_wanted = count_rows_for_threshold(plan.precision, bool(plan.precision_classes))
    n_wanted = min(n_wanted, MAX_SCORES // len(counted.classes))
    splitter, size = Splitter(sample.copy_keys, every_row), _size_of_fold(sample, counted)
    taken = np.concatenate([every_row[:0], *splitter.consecutive_folds(size, size)])
    others, start = np.delete(every_row, taken), replace(start, statistics=counted)
    if n_wanted <= len(taken) or not len(others):
        return
    splitter = Splitter(sample.copy_keys[others], np.arange(len(others)))
    folds = splitter.consecutive_folds(len(every_row) // 10, n_wanted - len(taken))
    with plan.observer.working("Setting the threshold") as report:
        for done, fold in enumerate(folds, 1):
            rows = others[fold]
            held, kept = sample.take(rows, counted.classes), sample.take(np.delete(every_row, rows))
            yield fit_without(start, count_sample(start, held, plan.n_jobs), kept, plan.n_jobs), held
            report(done / len(folds))


def _size_of_fold(sample: Sample, counted: NbsvmStatistics) -> int:
    """Return how many rows of a large sample are held out for calibration."""
    most = max(MAX_SCORES // len(counted.classes), FEWEST_HELD_OUT)
    return min(len(sample.texts) // 10, MOST_HELD_OUT, most)


def _choose_scored_folds(sample: Sample, counted: NbsvmStatistics, never_held: ArrayLike) -> list[np.ndarray]:
    """Return the folds without the rows that are learnt but never scored, such as descriptions of classes."""
    folds = _choose_folds(sample, counted)
    return [rows[~np.isin(rows, never_held)] for rows in folds] if np.size(never_held) else folds


def _choose_folds(sample: Sample, counted: NbsvmStatistics) -> list[np.ndarray]:
    """Return the rows to hold out: one fold of a large sample, or all five of a small one."""
    n_rows = len(sample.texts)
    if n_rows < 2 or (len(sample.labels.classes) < 2 and sample.labels.indptr is None):
        return []
    splitter = Splitter(sample.copy_keys, np.arange(n_rows))
    if n_rows < ENOUGH_DOCUMENTS:
        numbers = splitter.stratified_fold_numbers(sample.labels.number_sets(), FOLDS)
        folds = [np.flatnonzero(numbers == number) for number in range(FOLDS)]
        return [rows for rows in folds if 0 < len(rows) < n_rows]
    size = _size_of_fold(sample, counted)
    return [_spare_small_classes(rows, sample) for rows in splitter.consecutive_folds(size, size)]


def _spare_small_classes(rows: np.ndarray, sample: Sample) -> np.ndarray:
    """Return the held-out rows, less those of any class that would leave the SVM too little to fit on."""
    held = sample.labels.take(rows)
    is_small = 3 * held.class_count(None) > sample.labels.class_count(None)
    return np.delete(rows, held.rows[is_small.take(held.codes)])


def fit_without(start: NbsvmModel, held: NbsvmStatistics, sample: Sample, n_jobs: int | None) -> NbsvmModel:
    """Return the model of the counts of `start` less those `held` out, with an SVM fitted on the sample."""
    counted, n_classes = start.statistics, len(start.classes)
    full_from = choose_full_from(counted.table.document_counts, n_classes)
    drops_terms = len(counted.table) > MANY_TERMS
    choose = choose_useful_terms if drops_terms else lambda _, document_counts: document_counts > 0
    table = counted.table.add(
        held.table, -1, choose=choose, full_from=full_from, n_classes=n_classes, n_jobs=n_jobs
    )
    rest = replace(
        counted.add_sizes(held, -1), layers=(table,), is_complete=counted.is_complete and not drops_terms
    )
    has_rivals = len(sample.labels.classes) > 1 or start.is_multi_label
    can_descend = start.estimation.refine and has_rivals and len(table) > 0
    bias = np.where((rest.class_documents > 0) & can_descend, 0, NEW_CLASS_BIAS)
    model = replace(start, statistics=rest, svm=SvmState(bias, full_from=full_from))
    if not can_descend:
        return model
    schedule = FIT if len(sample.texts) >= FEW_DOCUMENTS else SMALL_FIT
    return replace(model, svm=run_descent(model, table, sample, schedule, n_jobs))

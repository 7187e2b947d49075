"""Chooses the settings of a multi-label model of term counts, and fits its SVM if it has one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastnb._base.csr import CsrMatrix
from fastnb._base.threads import run_tasks, thread_count
from fastnb._learning.held_out import FOLDS, MAX_SCORES, Splitter
from fastnb._learning.held_out_rows import HeldOutRows
from fastnb._learning.multi_label.calibration import FEWEST_DOCUMENTS, fit_calibration
from fastnb._learning.refining import truncate_sample
from fastnb._learning.sample import REFINING_LIMITS, TUNING_LIMITS, Sample
from fastnb._learning.svm import SvmProblem, read_rows, score_matrix
from fastnb._learning.training import Plan, Stage, TextTraining, Trial, best_trial
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.text.counting import count_texts
from fastnb._scoring.tagging import Sigmoid

MAX_TRIED_MARGINS = 1 << 28  # documents x labels x candidates, so that many labels get a shorter search
C_VALUES = (0.2, 0.07, 0.6, 2.0)  # the usual one first
ALPHAS = (0.1, 0.01, 0.03, 0.3, 1.0)
# With too few documents to choose by, the margins are fitted closely, and a margin of 1 is about 95%.
UNTUNED_C, UNTUNED_SIGMOID = 2.0, Sigmoid(3.0)


class Candidate(NamedTuple):
    """An untrained model with its sigmoid and threshold, and the held-out micro-F1 that it got."""

    model: MultiLabelModel
    trial: Trial
    scores: np.ndarray | None  # of the held-out documents, before the sigmoid; only the best keeps them


def _uses_svm(start: MultiLabelModel, plan: Plan) -> bool:
    """Return whether the weights are an SVM's. The plan's `fixed` holds the estimator's arguments."""
    return not start.counted.addends and bool(plan.fixed.get("refine", True))


def _choose_settings(training: TextTraining[MultiLabelModel]) -> MultiLabelModel:
    """Return the untrained candidate with the best micro-F1 on documents that it had not seen."""
    start, plan = training.model, training.plan
    uses_svm, alpha = _uses_svm(start, plan), plan.fixed.get("alpha")
    starts = _list_tokenizations(start, plan.fixed)
    parameters: tuple[float, ...] = C_VALUES if uses_svm else ALPHAS if alpha is None else (float(alpha),)
    untuned = (
        replace(starts[0], sigmoid=UNTUNED_SIGMOID) if uses_svm else replace(starts[0], alpha=parameters[0])
    )
    if (parts := _split_sample(training.sample().restrict(TUNING_LIMITS))) is None:
        return untuned
    rest, held = parts
    n_rows = len(rest.texts) + len(held.texts)
    if uses_svm:
        n_fits = max(MAX_TRIED_MARGINS // (n_rows * len(held.labels.classes)), 1)
        starts, parameters = starts[: max(n_fits // len(parameters), 1)], parameters[:n_fits]
    candidates: list[Candidate] = []
    with plan.observer.tuning(n_rows) as report:
        for done, own in enumerate(starts, 1):
            candidates += _score_candidates(own, parameters, uses_svm, rest, held, plan.n_jobs)
            best = max(candidates, key=lambda candidate: candidate.trial.score, default=None)
            candidates = [each if each is best else each._replace(scores=None) for each in candidates]
            report(done / len(starts))
    if best is None or best.scores is None:
        return untuned
    training.trials = [candidate.trial for candidate in candidates]
    plan.observer.tuned(training.trials)
    truth, training.n_candidates = held.labels.to_dense(), len(candidates)
    training.held_out = HeldOutRows(
        held.labels.classes, best.scores, truth, np.ones(len(truth)), held.copy_keys
    )
    return best.model


def _fit_svm(training: TextTraining[MultiLabelModel]) -> MultiLabelModel:
    """Return the model with the weights of an SVM that is fitted on the sample."""
    c = best_trial(training.trials).settings["C"] if training.trials else UNTUNED_C
    problem = _build_problem(training.model, training.sample(), training.plan.n_jobs)
    return replace(training.model, correction=problem.solve(c))


TUNE = Stage(_choose_settings, lambda start, plan: not start.counted.addends)
FIT_SVM = Stage(_fit_svm, _uses_svm, REFINING_LIMITS)


def _list_tokenizations(start: MultiLabelModel, fixed: Mapping[str, object]) -> list[MultiLabelModel]:
    """Return the untrained model under each n-gram range that is to be tried."""
    if fixed.get("ngram_range") is not None or start.analysis.analyzer == "mixed":
        return [start]
    ranges = [(1, 1), (1, 2)] if start.analysis.analyzer == "word" else [(2, 4), (3, 5)]
    analyses = [replace(start.analysis, ngram_range=own) for own in ranges]
    return [replace(start, counted=replace(start.counted, analysis=analysis)) for analysis in analyses]


def _split_sample(sample: Sample) -> tuple[Sample, Sample] | None:
    """Return a training part and a held-out part, or None if one would be too small or have no label."""
    n_rows, classes = len(sample.texts), sample.labels.classes
    if n_rows < FEWEST_DOCUMENTS:
        return None
    n_held = min(n_rows // FOLDS, max(MAX_SCORES // max(len(classes), 1), FEWEST_DOCUMENTS))
    for rows in Splitter.for_sample(sample).consecutive_folds(n_held, n_held):
        rest, held = sample.take(np.delete(np.arange(n_rows), rows), classes), sample.take(rows, classes)
        if len(rest.labels.codes) and len(held.labels.codes):
            return rest, held
    return None


def _read_texts(model: MultiLabelModel, texts: list[str], n_jobs: int | None) -> CsrMatrix:
    """Return the texts as a matrix of the values that the model scores."""
    return read_rows(texts, model.analysis, model.reading.new_reader, n_jobs)


def _build_problem(model: MultiLabelModel, sample: Sample, n_jobs: int | None) -> SvmProblem:
    if not sample.texts:
        raise ValueError("Every document is too long to refine on. Split them, or use `refine=False`.")
    sample = truncate_sample(sample, model.counted)
    rows, labels = _read_texts(model, sample.texts, n_jobs), sample.labels.renumber_classes(model.classes)
    return SvmProblem(rows, labels, sample.weights, model.random_state)


def _score_candidates(
    start: MultiLabelModel,
    parameters: tuple[float, ...],
    uses_svm: bool,
    rest: Sample,
    held: Sample,
    n_jobs: int | None,
) -> Iterator[Candidate]:
    """Train on `rest` with each value of the SVM's C, or else of alpha, and score the result on `held`."""
    statistics = count_texts(start.analysis, rest.texts, rest.labels, rest.weights, n_jobs)
    if len(start.counted.add_statistics(statistics).pruned_statistics.terms) == 0:
        return
    model = replace(start, classes=rest.labels.classes).add_statistics(statistics)
    problem = _build_problem(model, rest, n_jobs) if uses_svm else None
    rows, truth = _read_texts(model, held.texts, n_jobs), held.labels.to_dense()
    keeps_best = bool(rest.labels.sizes.all() and held.labels.sizes.all())

    def score_candidate(_: int, parameter: float) -> Candidate:
        fitted = (
            replace(model, correction=problem.solve(parameter))
            if problem
            else replace(model, alpha=parameter)
        )
        scores = score_matrix(rows, *fitted.uncalibrated_weights())
        chosen, score = fit_calibration(start, scores, truth, held.weights, keeps_best)
        settings = {"ngram_range": start.analysis.ngram_range, "C" if problem else "alpha": parameter}
        return Candidate(replace(chosen, alpha=fitted.alpha), Trial(settings, score, len(held.texts)), scores)

    yield from run_tasks(score_candidate, parameters, min(thread_count(n_jobs), len(parameters)))

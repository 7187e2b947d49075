"""Scores held-out documents for plain Naive Bayes, by subtracting them from its counts."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fastnb._base.labels import places_in
from fastnb._kernels import score_rows
from fastnb._learning.held_out import FEWEST_HELD_OUT, MAX_SCORES, HeldOutScores, Splitter, cross_validate
from fastnb._learning.held_out_rows import HeldOutRows, count_rows_for_threshold
from fastnb._learning.reporting import SCORE_LIMITS
from fastnb._learning.sample import TUNING_LIMITS, Limits, Sample
from fastnb._learning.training import TextTraining
from fastnb._models.counts.formulas import FORMULAS
from fastnb._models.text.counting import count_texts
from fastnb._models.text.model import TextModel
from fastnb._models.text.online import supports_overlay
from fastnb._native.scoring.scorers import LinearScorer
from fastnb._scoring.priors import class_log_prior

FOLDS_FOR_SCORE, FOLDS_FOR_THRESHOLD = 5, 10  # smaller folds keep the scale of the log-odds closer


def hold_out_documents(training: TextTraining[TextModel]) -> HeldOutRows | None:
    """Return the scores of the sample's first documents, each from the model without its fold."""
    model, plan, sample = training.model, training.plan, training.sample()
    if model.refinement is not None:  # its own stage holds documents out, if there are enough
        return None
    limits, n_folds = SCORE_LIMITS, FOLDS_FOR_SCORE
    if plan.precision is not None:
        n_wanted = count_rows_for_threshold(plan.precision, bool(plan.precision_classes))
        limits, n_folds = Limits(n_wanted, TUNING_LIMITS.n_characters), FOLDS_FOR_THRESHOLD
    n_rows = limits.count_fitting(np.fromiter(map(len, sample.texts[: limits.n_documents]), int))
    n_rows = min(n_rows, max(MAX_SCORES // len(model.classes), FEWEST_HELD_OUT))
    if len(sample.texts) < FEWEST_HELD_OUT:
        return None
    splitter = Splitter(sample.copy_keys, np.arange(len(sample.texts)))
    folds = splitter.consecutive_folds(-(-model.n_documents // n_folds), max(n_rows, FEWEST_HELD_OUT))
    if supports_overlay(model) and not model.max_undercount:
        parts = list(_score_from_own_terms(model, sample, folds, plan.n_jobs))
    else:
        parts = cross_validate(model, sample, folds, partial(score_fold, n_jobs=plan.n_jobs), plan.n_jobs)
    return HeldOutRows.concatenate(parts) if parts else None


def score_fold(rest: TextModel, held: Sample, _: np.ndarray, n_jobs: int | None) -> HeldOutRows:
    """Return the scores that the model without some documents gives them."""
    scores, truth, lengths, _ = HeldOutScores.from_model(rest, held, n_jobs)
    return HeldOutRows(held.labels.classes, scores, truth, lengths, held.copy_keys)


def _score_from_own_terms(
    model: TextModel, sample: Sample, folds: Sequence[np.ndarray], n_jobs: int | None
) -> Iterator[HeldOutRows]:
    """Yield what `score_fold` does for each fold, from the counts of only the terms that the fold has.

    Under Laplace smoothing a term's weights depend on nothing else but the classes' totals and the size of
    the vocabulary, so a large model is not copied.
    """
    whole, analysis, estimation = model.statistics, model.analysis, model.estimation
    formulas, alpha = FORMULAS[estimation.model], float(vars(estimation.smoothing)["alpha"])
    assert formulas.laplace_weights is not None
    for rows in folds:
        held = sample.take(rows, model.classes)
        counted = count_texts(analysis, held.texts, held.labels, held.weights, n_jobs)
        _, whole_ids, held_ids = whole.terms.union(counted.terms)
        own = whole.select(held_ids[whole_ids >= 0] >= 0)
        rest = own - counted
        classes, class_count = rest.by_class.classes, rest.by_class.class_count
        n_terms = len(whole.terms) - len(own.terms) + len(rest.terms)
        if n_terms == 0 or (estimation.class_prior is not None and len(classes) < len(model.classes)):
            continue
        places = places_in(model.classes, classes)
        totals = (whole.by_class.counts.class_totals - counted.by_class.counts.class_totals).clip(0)[places]
        weights = formulas.laplace_weights(rest.by_class.counts, totals, alpha, alpha * n_terms)
        log_prior = class_log_prior(class_count, estimation.fit_prior, estimation.class_prior)
        scorer = LinearScorer(weights, log_prior if formulas.uses_prior else np.zeros(len(classes)))
        reader = analysis.reader(analysis.index(rest.terms, None))
        found, lengths, start = np.empty((len(rows), len(classes))), np.ones(len(rows), int), 0
        for batch in analysis.batches(held.texts):
            part = slice(start, start := start + len(batch))
            score_rows(reader.open(batch), scorer, 0, found[part])
            if model.temperature is not None:
                lengths[part] = reader.open(batch).matrix_rows(0, len(batch))[0]
        scores = np.full((len(rows), len(model.classes)), -np.inf)
        scores[:, places] = found
        yield HeldOutRows(model.classes, scores, held.labels.codes, lengths, held.copy_keys)

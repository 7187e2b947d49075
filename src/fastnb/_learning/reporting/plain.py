"""Scores held-out documents for plain Naive Bayes, by subtracting them from its counts."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fastnb._base.labels import places_in
from fastnb._kernels import score_rows
from fastnb._learning.held_out import FEWEST_HELD_OUT, MAX_SCORES, HeldOutScores, Splitter, cross_validate
from fastnb._learning.held_out_rows import HeldOutRows, count_rows_for_threshold
from fastnb._learning.sample import SCORE_LIMITS, TUNING_LIMITS, Limits, Sample
from fastnb._learning.training import Plan, TextTraining
from fastnb._models.counts.formulas import FORMULAS
from fastnb._models.text.counting import count_texts
from fastnb._models.text.model import TextModel
from fastnb._models.text.pruning import Pruning
from fastnb._native.scoring.scorers import LinearScorer
from fastnb._scoring.priors import class_log_prior

USUAL_CHARACTERS, FEWEST_WANTED = 500_000, 200  # for a score: more text is read only to reach this many
FOLDS_FOR_SCORE, FOLDS_FOR_THRESHOLD = 5, 10  # smaller folds keep the scale of the log-odds closer


def hold_out_documents(training: TextTraining[TextModel]) -> HeldOutRows | None:
    """Return the scores of the sample's first documents, each from the model without its fold."""
    model, plan, sample = training.model, training.plan, training.sample()
    # A refined model's own stage holds documents out, if there are enough.
    if model.refinement is not None or len(sample.texts) < FEWEST_HELD_OUT:
        return None
    folds = _choose_folds(model, sample, plan)
    if _has_local_weights(model):
        parts = list(_score_from_own_terms(model, sample, folds, plan.n_jobs))
    else:
        parts = cross_validate(model, sample, folds, partial(score_fold, n_jobs=plan.n_jobs), plan.n_jobs)
    return HeldOutRows.concatenate(parts) if parts else None


def _choose_folds(model: TextModel, sample: Sample, plan: Plan) -> list[np.ndarray]:
    """Return folds of the sample's first rows, each of which is a small share of the model's documents."""
    lengths = np.fromiter(map(len, sample.texts), int, len(sample.texts))
    if plan.precision is None:
        n_usual = Limits(SCORE_LIMITS.n_documents, USUAL_CHARACTERS).count_fitting(lengths)
        n_rows, n_folds = max(n_usual, FEWEST_WANTED), FOLDS_FOR_SCORE
    else:
        n_wanted = count_rows_for_threshold(plan.precision, bool(plan.precision_classes))
        n_rows, n_folds = (
            Limits(n_wanted, TUNING_LIMITS.n_characters).count_fitting(lengths),
            FOLDS_FOR_THRESHOLD,
        )
    n_rows = max(min(n_rows, MAX_SCORES // len(model.classes)), FEWEST_HELD_OUT)
    keys, fold_size = sample.copy_keys, -(-model.n_documents // n_folds)
    if min(n_rows, len(keys)) <= fold_size:  # it may be the whole sample, since the model has many more
        _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
        return [np.flatnonzero(firsts[copies] < n_rows)]
    return Splitter(keys, np.arange(len(keys))).consecutive_folds(fold_size, n_rows)


def score_fold(rest: TextModel, held: Sample, _: np.ndarray, n_jobs: int | None) -> HeldOutRows:
    """Return the scores that the model without some documents gives them."""
    scores, truth, lengths, _ = HeldOutScores.from_model(rest, held, n_jobs)
    return HeldOutRows(held.labels.classes, scores, truth, lengths, held.copy_keys)


def _has_local_weights(model: TextModel) -> bool:
    """Return whether a term's weights depend only on its own exact counts and on the classes' totals."""
    is_exact = model.pruning == Pruning() and not model.max_undercount
    return is_exact and model.analysis.weighting != "tfidf" and model.estimation.can_score_term_subset


def _score_from_own_terms(
    model: TextModel, sample: Sample, folds: Sequence[np.ndarray], n_jobs: int | None
) -> Iterator[HeldOutRows]:
    """Yield what `score_fold` does for each fold, from the counts of only the terms that the fold has.

    Under Laplace smoothing a term's weights depend on nothing else but the classes' totals and the size of
    the vocabulary, so a large model is not copied.
    """
    whole, analysis, estimation = model.statistics, model.analysis, model.estimation
    formulas, alpha = FORMULAS[estimation.model], estimation.scalar_alpha
    assert formulas.laplace_weights is not None
    for rows in folds:
        held = sample.take(rows, model.classes)
        counted = count_texts(analysis, held.texts, held.labels, held.weights, n_jobs)
        _, whole_ids, held_ids = whole.terms.union(counted.terms)
        own = whole.select(held_ids[whole_ids >= 0] >= 0)
        try:
            rest = own - counted
        except ValueError:  # a user's tokenizer has read the documents otherwise this time
            continue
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

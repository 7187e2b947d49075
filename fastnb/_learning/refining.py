"""Corrects a text model's weights by its mistakes, and chooses how much on documents that are held out."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fastnb._base.labels import places_in
from fastnb._base.threads import run_tasks, side_by_side, thread_count
from fastnb._learning.calibration import FEWEST_DOCUMENTS, MAX_SCORES, without
from fastnb._learning.held_out import FOLDS, held_out_folds
from fastnb._learning.margins import MarginProblem, SparseRows, Targets
from fastnb._learning.run import Run, Stage
from fastnb._learning.sample import REFINING_LIMITS, Sample
from fastnb._models.text.model import TextModel
from fastnb._models.text.refinement import Refinement, term_scales_of
from fastnb._scoring.correction import Correction
from fastnb._scoring.temperature import Temperature, newton_minimum

STRENGTHS = (1.0, 4.0)  # tried side by side
WEAKEST = 0.25  # tried as well if the weaker of those wins
ENOUGH_HELD_OUT = 1000
MOST_HELD_OUT = 5000
MAX_ENTRIES = 24_000_000  # (document, term) pairs
USUAL_MIX = np.array([2.0, 1.0])  # of margins, and of Naive Bayes scores that have the margins' spread
MIX_LIMITS = np.array([0.1, 0.0]), np.array([100.0, 100.0])
CAUTION = 1.0  # a pull towards the usual mix, which matters only when few documents are held out
NEVER = -1e4  # the margin of a class that a fold's model lacks


def _refine(run: Run) -> TextModel:
    return refined(run.model, run.sample(REFINING_LIMITS), run.guessed, run.plan.n_jobs)


REFINE = Stage(lambda start, plan: start.estimation.refine, _refine, REFINING_LIMITS)


class _Attempt(NamedTuple):
    loss: float
    strength: float
    mix: np.ndarray
    margins: np.ndarray  # of the held-out rows


class _Fold(NamedTuple):
    """Held-out rows of the sample, as the model without them sees them."""

    numbers: np.ndarray
    bayes: np.ndarray
    lengths: np.ndarray
    is_known: np.ndarray  # of each class


def refined(model: TextModel, sample: Sample, guessed: Sample | None, n_jobs: int | None) -> TextModel:
    """The samples must be among the model's documents. Guessed labels teach, but are never held out."""
    model.check_not_empty()
    if not sample.texts:
        raise ValueError("Refinement needs a sample of the documents, and all of them are too long for it.")
    sample = affordable(sample, model)
    taught = sample if guessed is None else sample.followed_by(affordable(guessed, model))
    truth = taught.labels.renumbered(model.classes).codes
    weights = taught.weights * _prior_factors(model)[truth]

    def set_up() -> MarginProblem:
        targets = Targets(np.arange(len(truth) + 1), truth, len(model.classes))
        return MarginProblem(_read(model, taught, n_jobs), targets, weights, model.estimation.random_state)

    folds, problem = side_by_side(lambda: _folds(model, sample, n_jobs), set_up, n_jobs)
    if sum(len(fold.numbers) for fold in folds) < FEWEST_DOCUMENTS:
        correction, first = problem.solve(STRENGTHS[0]), np.arange(min(len(truth), FEWEST_DOCUMENTS))
        rows = problem.rows.take(first)
        spread = _relative_spread(rows.scores(correction.weights(), correction.bias), _bayes(model, rows))
        return _mixed(model, correction, USUAL_MIX * [1, spread], STRENGTHS[0], None)

    held = np.concatenate([fold.numbers for fold in folds])
    bayes = np.concatenate([fold.bayes for fold in folds])
    lengths = np.concatenate([fold.lengths for fold in folds])
    scorers = [_margin_scorer(model, problem, fold) for fold in folds]

    def attempt(_: int, strength: float) -> _Attempt:
        margins = np.concatenate([score(strength) for score in scorers])
        mix, loss = _best_mix(margins, bayes, truth[held], weights[held])
        return _Attempt(loss, strength, mix, margins)

    best = min(run_tasks(attempt, STRENGTHS, thread_count(n_jobs)))
    if best.strength == STRENGTHS[0]:  # a descent takes one thread, so the likelier final one runs meanwhile
        weakest, correction = side_by_side(
            lambda: attempt(0, WEAKEST), lambda: problem.solve(STRENGTHS[0]), n_jobs
        )
        best = min(best, weakest)
    if best.strength != STRENGTHS[0]:
        correction = problem.solve(best.strength)
    mixed = best.mix[0] * best.margins + best.mix[1] * bayes
    temperature, _ = Temperature.fitted(mixed, truth[held], lengths, weights[held])
    return _mixed(model, correction, best.mix, best.strength, temperature)


def _mixed(
    model: TextModel,
    correction: Correction,
    mix: np.ndarray,
    strength: float,
    temperature: Temperature | None,
) -> TextModel:
    blend = float(mix[1]) if model.linear_form.weights.is_finite() else 0.0  # as in `_bayes`
    return model.with_refinement(Refinement(correction.times(mix[0]), blend, strength, temperature))


def affordable(sample: Sample, model: TextModel) -> Sample:
    first = sample.texts[:100]
    n_entries = int(model.known_terms(first).sum())
    return sample.head(MAX_ENTRIES * (sum(map(len, first)) + 1) // (n_entries + 1))


def _read(model: TextModel, sample: Sample, n_jobs: int | None) -> SparseRows:
    return SparseRows.read(sample.texts, model.analysis, model.tfidf_readers(), n_jobs)


def _prior_factors(model: TextModel) -> np.ndarray:
    """Margins learn the classes' shares from the weights, so a prior that was given moves into those."""
    if model.estimation.fit_prior and model.estimation.class_prior is None:
        return np.ones(len(model.classes))
    prior = np.maximum(np.exp(model.count_model.log_prior - model.count_model.log_prior.max()), 1e-6)
    return prior / np.where(model.class_count > 0, model.class_count, 1)


def _bayes(model: TextModel, rows: SparseRows) -> np.ndarray:
    """The Naive Bayes scores without the prior, with each row's best at 0."""
    form, zeros = model.linear_form, np.zeros(len(model.classes))
    if not form.weights.is_finite():  # without smoothing, Naive Bayes would overrule the margins
        return np.zeros((len(rows.indptr) - 1, len(zeros)))
    if (scales := term_scales_of(form)) is not None:
        rows = rows._replace(values=rows.values * scales.take(rows.ids))
    scores = rows.scores(form.weights, zeros)
    return scores - scores.max(axis=1, keepdims=True)


def _folds(model: TextModel, sample: Sample, n_jobs: int | None) -> list[_Fold]:
    """A fifth of the sample, and more fifths if that is few documents."""
    n_rows, n_classes = len(sample.texts), len(model.classes)
    if n_rows < FEWEST_DOCUMENTS or n_classes < 2:
        return []
    most = max(min(MOST_HELD_OUT, MAX_SCORES // n_classes), FEWEST_DOCUMENTS)
    size, folds = min(-(-n_rows // FOLDS), most), []
    for fold in held_out_folds(sample, size, size * -(-min(ENOUGH_HELD_OUT, most) // size)):
        # What remains may be no model at all: it may lack every term, or a class that has a fixed prior.
        with suppress(ValueError):
            held = sample.take(fold, model.classes)
            rest = without(model, held, n_jobs).checked()
            rows, is_known = _read(rest, held, n_jobs), np.zeros(n_classes, bool)
            is_known[places_in(model.classes, rest.classes)] = True
            bayes, lengths = np.zeros((len(held.texts), n_classes)), np.diff(rows.indptr)
            bayes[:, is_known] = _bayes(rest, rows)
            usable = is_known[held.labels.codes] & (lengths > 0)
            folds.append(_Fold(fold[usable], bayes[usable], lengths[usable], is_known))
    return folds


def _margin_scorer(model: TextModel, problem: MarginProblem, fold: _Fold) -> Callable[[float], np.ndarray]:
    """Gives the fold's margins at a strength, from a fit without the fold.

    A new document has unit length over the terms that the model knows. The fold's rows were read with terms
    that only they brought, so they are stretched to make up for those.
    """
    rest, rows = problem.without(fold.numbers), problem.rows.take(fold.numbers)
    is_shared = model.pruned.document_counts > np.bincount(rows.ids, minlength=rows.n_terms)
    squares = (rows.values * (is_shared / model.pruned.idf).take(rows.ids)) ** 2
    owners = np.repeat(np.arange(len(fold.numbers)), np.diff(rows.indptr))
    lengths = np.sqrt(np.bincount(owners, squares, len(fold.numbers)))[:, None]

    def score(strength: float) -> np.ndarray:
        descent = rest.descended(strength)
        sums = (descent.margins(fold.numbers) - descent.bias) / np.where(lengths > 0, lengths, 1)
        return np.where(fold.is_known, sums + descent.bias, NEVER)

    return score


def _relative_spread(margins: np.ndarray, bayes: np.ndarray) -> float:
    """What brings the Naive Bayes scores to the margins' usual lead of the best class over the second."""
    if margins.shape[1] < 2:
        return 1.0
    own, other = (np.diff(np.partition(part, -2)[:, -2:]).mean() for part in (margins, bayes))
    return float(own / other) if other > 1e-12 else 0.0


def _best_mix(
    margins: np.ndarray, bayes: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """The multiples of the margins and the Naive Bayes scores that have the least log loss, and that loss."""
    spread = _relative_spread(margins, bayes)
    parts, weights = np.stack([margins, spread * bayes]), weights / weights.mean()
    parts -= parts[:, np.arange(len(weights)), truth][:, :, None]

    def loss_at(mix: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """With the own class at 0, the slopes are the parts' means, and the curvature is their covariance."""
        mixed = mix[0] * parts[0] + mix[1] * parts[1]
        highest = mixed.max(axis=1)
        shares = np.exp(np.maximum(mixed - highest[:, None], -700))
        totals = shares.sum(axis=1)
        weighted = parts * (shares / totals[:, None])
        means, pull = weighted.sum(axis=2), CAUTION * (mix - USUAL_MIX)
        covariances = np.einsum("aic,bic->abi", weighted, parts) - means[:, None] * means
        loss = (weights * (highest + np.log(totals))).sum() + (pull * (mix - USUAL_MIX)).sum() / 2
        slope, curvature = (weights * means).sum(axis=1) + pull, (weights * covariances).sum(axis=2)
        return loss / len(weights), slope / len(weights), (curvature + CAUTION * np.eye(2)) / len(weights)

    mix, loss = newton_minimum(loss_at, USUAL_MIX, *MIX_LIMITS)
    return mix * [1, spread], loss

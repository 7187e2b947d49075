"""Corrects a text model's weights by its mistakes, and chooses how much on documents that are held out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastnb._base.csr import CsrMatrix
from fastnb._base.labels import places_in
from fastnb._base.threads import call_in_parallel, run_tasks, thread_count
from fastnb._learning.held_out import FEWEST_HELD_OUT, FOLDS, MAX_SCORES, Splitter, cross_validate
from fastnb._learning.held_out_rows import HeldOutRows
from fastnb._learning.sample import REFINING_LIMITS, Sample
from fastnb._learning.svm import SvmProblem, read_rows, score_matrix
from fastnb._learning.training import Stage, TextTraining
from fastnb._models.text.model import TextModel
from fastnb._models.text.refinement import Refinement, term_scales_of
from fastnb._scoring.correction import Correction
from fastnb._scoring.temperature import Temperature, minimize_newton

C_VALUES = (1.0, 4.0)  # tried at the same time
SMALLEST_C = 0.25  # tried as well if the smaller of those wins
ENOUGH_HELD_OUT = 1000
MOST_HELD_OUT = 5000
MAX_ENTRIES = 24_000_000  # (document, term) pairs
USUAL_MIX = np.array([2.0, 1.0])  # of margins, and of Naive Bayes scores that have the margins' spread
MIX_LIMITS = np.array([0.1, 0.0]), np.array([100.0, 100.0])
L2_PENALTY = 1.0  # a pull towards the usual mix, which matters only when few documents are held out
ABSENT_CLASS_SCORE = -1e4  # the margin of a class that a fold's model lacks


def _refine_model(training: TextTraining[TextModel]) -> TextModel:
    n_jobs = training.plan.n_jobs
    model, training.held_out = fit_correction(training.model, training.sample(), training.guessed, n_jobs)
    training.n_candidates *= len(C_VALUES) + 1
    return model


REFINE = Stage(_refine_model, lambda start, plan: start.estimation.refine, REFINING_LIMITS)


class _SvmTrial(NamedTuple):
    """The held-out result of one value of C."""

    loss: float
    c: float
    mix: np.ndarray
    margins: np.ndarray  # of the held-out rows


class _Fold(NamedTuple):
    """Held-out rows of the sample, as the model without them sees them."""

    numbers: np.ndarray
    bayes: np.ndarray
    lengths: np.ndarray
    is_known: np.ndarray  # of each class
    termless: np.ndarray  # other rows, which have no term that the model without them knows
    unknown_class: np.ndarray  # other rows, whose class it lacks


def fit_correction(
    model: TextModel, sample: Sample, guessed: Sample | None, n_jobs: int | None
) -> tuple[TextModel, HeldOutRows | None]:
    """Return the model with a correction that is fitted on samples of its documents, and held-out scores.

    The documents with guessed labels are learnt from, but never held out.
    """
    model.check_not_empty()
    if not sample.texts and guessed is None:
        raise ValueError("Refinement needs a sample of the documents, and all of them are too long for it.")
    sample = truncate_sample(sample, model)
    taught = sample if guessed is None else sample.concatenate(truncate_sample(guessed, model))
    labels = taught.labels.renumber_classes(model.classes)
    truth = labels.codes
    weights = taught.weights * _prior_factors(model)[truth]

    def build_problem() -> SvmProblem:
        return SvmProblem(_read_tfidf(model, taught, n_jobs), labels, weights, model.random_state)

    folds, problem = call_in_parallel(lambda: _score_folds(model, sample, n_jobs), build_problem, n_jobs)
    if sum(len(fold.numbers) for fold in folds) < FEWEST_HELD_OUT:
        correction, first = problem.solve(C_VALUES[0]), np.arange(min(len(truth), FEWEST_HELD_OUT))
        rows = problem.rows.take_rows(first)
        spread = _relative_spread(
            score_matrix(rows, correction.weights(), correction.bias), _score_naive_bayes(model, rows)
        )
        return _blend_correction(model, correction, USUAL_MIX * [1, spread], C_VALUES[0], None), None

    held = np.concatenate([fold.numbers for fold in folds])
    bayes = np.concatenate([fold.bayes for fold in folds])
    lengths = np.concatenate([fold.lengths for fold in folds])
    scorers = [_make_margin_scorer(model, problem, fold) for fold in folds]

    def try_c(_: int, c: float) -> _SvmTrial:
        margins = np.concatenate([score(c) for score in scorers])
        mix, loss = _fit_mix(margins, bayes, truth[held], weights[held])
        return _SvmTrial(loss, c, mix, margins)

    best = min(run_tasks(try_c, C_VALUES, thread_count(n_jobs)))
    if best.c == C_VALUES[0]:  # a descent takes one thread, so the likelier final one runs meanwhile
        weakest, correction = call_in_parallel(
            lambda: try_c(0, SMALLEST_C), lambda: problem.solve(C_VALUES[0]), n_jobs
        )
        best = min(best, weakest)
    if best.c != C_VALUES[0]:
        correction = problem.solve(best.c)
    mixed = best.mix[0] * best.margins + best.mix[1] * bayes
    temperature, _ = Temperature.fitted(mixed, truth[held], lengths, weights[held])
    held_out = HeldOutRows(model.classes, mixed, truth[held], lengths, sample.copy_keys[held])
    model = _blend_correction(model, correction, best.mix, best.c, temperature)
    if any(len(fold.termless) or len(fold.unknown_class) for fold in folds):
        others = _score_unusable_rows(model, sample, folds, truth, n_jobs)
        held_out = HeldOutRows.concatenate([held_out, others])
    return model, held_out


def _score_unusable_rows(
    model: TextModel, sample: Sample, folds: list[_Fold], truth: np.ndarray, n_jobs: int | None
) -> HeldOutRows:
    """Return scores for the held-out rows that say nothing about the mix, but count in the model's score.

    A row with no known term scores as an empty document does. One of an unknown class cannot get that class.
    """
    termless = np.concatenate([fold.termless for fold in folds])
    unknown = np.concatenate([fold.unknown_class for fold in folds])
    rows = np.append(termless, unknown)
    texts = [""] * len(termless) + [sample.texts[row] for row in unknown]
    scores = model.predict(texts, "joint", n_jobs)
    scores[np.arange(len(termless), len(rows)), truth[unknown]] = -np.inf
    return HeldOutRows(model.classes, scores, truth[rows], model.known_terms(texts), sample.copy_keys[rows])


def _blend_correction(
    model: TextModel,
    correction: Correction,
    mix: np.ndarray,
    c: float,
    temperature: Temperature | None,
) -> TextModel:
    """Return the model with the correction, whose margins and Naive Bayes scores are weighted by `mix`."""
    blend = float(mix[1]) if model.linear_form.weights.is_finite() else 0.0  # as in `_score_naive_bayes`
    return model.with_refinement(Refinement(correction.times(mix[0]), blend, c, temperature))


def truncate_sample(sample: Sample, model: TextModel) -> Sample:
    """Return as much of the sample as gives a matrix of about `MAX_ENTRIES` entries."""
    first = sample.texts[:100]
    n_entries = int(model.known_terms(first).sum())
    return sample.truncate(MAX_ENTRIES * (sum(map(len, first)) + 1) // (n_entries + 1))


def _read_tfidf(model: TextModel, sample: Sample, n_jobs: int | None) -> CsrMatrix:
    """Return the sample as a tf-idf matrix over the model's terms."""
    return read_rows(sample.texts, model.analysis, model.tfidf_readers(), n_jobs)


def _prior_factors(model: TextModel) -> np.ndarray:
    """Return the factor for each class's sample weights that makes the SVM follow a prior that was given."""
    if model.estimation.fit_prior and model.estimation.class_prior is None:
        return np.ones(len(model.classes))
    prior = np.maximum(np.exp(model.count_model.log_prior - model.count_model.log_prior.max()), 1e-6)
    return prior / np.where(model.class_count > 0, model.class_count, 1)


def _score_naive_bayes(model: TextModel, rows: CsrMatrix) -> np.ndarray:
    """Return the Naive Bayes scores without the prior, with each row's best at 0."""
    form, zeros = model.linear_form, np.zeros(len(model.classes))
    if not form.weights.is_finite():  # without smoothing, Naive Bayes would overrule the margins
        return np.zeros((len(rows.indptr) - 1, len(zeros)))
    if (scales := term_scales_of(form)) is not None:
        rows = rows._replace(values=rows.values * scales.take(rows.indices))
    scores = score_matrix(rows, form.weights, zeros)
    return scores - scores.max(axis=1, keepdims=True)


def _score_folds(model: TextModel, sample: Sample, n_jobs: int | None) -> list[_Fold]:
    """Return the Naive Bayes scores of a held-out fifth of the sample, or of more if that is few
    documents.
    """
    n_rows, n_classes = len(sample.texts), len(model.classes)
    if n_rows < FEWEST_HELD_OUT or n_classes < 2:
        return []
    most = max(min(MOST_HELD_OUT, MAX_SCORES // n_classes), FEWEST_HELD_OUT)
    size = min(-(-n_rows // FOLDS), most)
    folds = Splitter.for_sample(sample).consecutive_folds(size, size * -(-min(ENOUGH_HELD_OUT, most) // size))

    def score_fold(rest: TextModel, held: Sample, numbers: np.ndarray) -> _Fold:
        rows, is_known = _read_tfidf(rest, held, n_jobs), np.zeros(n_classes, bool)
        is_known[places_in(model.classes, rest.classes)] = True
        bayes, lengths = np.zeros((len(held.texts), n_classes)), rows.row_sizes
        bayes[:, is_known] = _score_naive_bayes(rest, rows)
        has_class = is_known[held.labels.codes]
        usable = has_class & (lengths > 0)
        others = numbers[has_class & ~usable], numbers[~has_class]
        return _Fold(numbers[usable], bayes[usable], lengths[usable], is_known, *others)

    return cross_validate(model, sample, folds, score_fold, n_jobs)


def _make_margin_scorer(model: TextModel, problem: SvmProblem, fold: _Fold) -> Callable[[float], np.ndarray]:
    """Return a function from C to the fold's margins under an SVM that is fitted without the fold.

    A new document has unit length over the terms that the model knows. The fold's rows were read with terms
    that only they brought, so they are stretched to make up for those.
    """
    rest, rows = problem.leave_out(fold.numbers), problem.rows.take_rows(fold.numbers)
    is_shared = model.pruned_statistics.document_counts > np.bincount(rows.indices, minlength=rows.n_columns)
    squares = (rows.values * (is_shared / model.pruned_statistics.idf).take(rows.indices)) ** 2
    owners = np.repeat(np.arange(len(fold.numbers)), np.diff(rows.indptr))
    lengths = np.sqrt(np.bincount(owners, squares, len(fold.numbers)))[:, None]

    def score_margins(c: float) -> np.ndarray:
        descent = rest.run_descent(c)
        sums = (descent.margins(fold.numbers) - descent.bias) / np.where(lengths > 0, lengths, 1)
        return np.where(fold.is_known, sums + descent.bias, ABSENT_CLASS_SCORE)

    return score_margins


def _relative_spread(margins: np.ndarray, bayes: np.ndarray) -> float:
    """Return the factor that gives the Naive Bayes scores the margins' mean gap between the top two
    classes.
    """
    if margins.shape[1] < 2:
        return 1.0
    own, other = (np.diff(np.partition(part, -2)[:, -2:]).mean() for part in (margins, bayes))
    return float(own / other) if other > 1e-12 else 0.0


def _fit_mix(
    margins: np.ndarray, bayes: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the weights of the margins and the Naive Bayes scores with the least log loss, and that loss."""
    spread = _relative_spread(margins, bayes)
    parts, weights = np.stack([margins, spread * bayes]), weights / weights.mean()
    parts -= parts[:, np.arange(len(weights)), truth][:, :, None]

    def compute_loss(mix: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the mean log loss, its gradient and its Hessian.

        With the true class's score at 0, the gradient is the parts' mean, and the Hessian their covariance.
        """
        mixed = mix[0] * parts[0] + mix[1] * parts[1]
        highest = mixed.max(axis=1)
        shares = np.exp(np.maximum(mixed - highest[:, None], -700))
        totals = shares.sum(axis=1)
        weighted = parts * (shares / totals[:, None])
        means, pull = weighted.sum(axis=2), L2_PENALTY * (mix - USUAL_MIX)
        covariances = np.einsum("aic,bic->abi", weighted, parts) - means[:, None] * means
        loss = (weights * (highest + np.log(totals))).sum() + (pull * (mix - USUAL_MIX)).sum() / 2
        slope, curvature = (weights * means).sum(axis=1) + pull, (weights * covariances).sum(axis=2)
        return loss / len(weights), slope / len(weights), (curvature + L2_PENALTY * np.eye(2)) / len(weights)

    mix, loss = minimize_newton(compute_loss, USUAL_MIX, *MIX_LIMITS)
    return mix * [1, spread], loss

"""Every Naive Bayes formula for counts, and the table `FORMULAS` that lists them by event model.

For a class c and a word w, n_cw is the word's count in the class, N_c the class's total count and D_c its
number of documents. n_w is the word's count in all classes, and N the total of all counts. a_w is the
word's pseudo-count, and A the sum of the pseudo-counts.

Sources:

- McCallum and Nigam (1998), "A Comparison of Event Models for Naive Bayes Text Classification".
- Rennie, Shih, Teevan and Karger (2003), "Tackling the Poor Assumptions of Naive Bayes Text Classifiers".
- Gelman et al. (2013), "Bayesian Data Analysis", third edition.
- Madsen, Kauchak and Elkan (2005), "Modeling Word Burstiness Using the Dirichlet Distribution".

`fastnb.bayes` is imported inside the functions that use it, so that the default rule does not load it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastnb._base.counts import Counts
from fastnb._models.counts.statistics import CountStatistics
from fastnb._models.rules import check_rule, pseudo_counts_for
from fastnb._native.matrix.by_class import log_ratios
from fastnb._native.scoring.predictive import PredictiveScorer
from fastnb._scoring.forms import LinkSettings, PredictiveForm
from fastnb._scoring.weights import LinearWeights, check_dense_size, log
from fastnb.smoothing import Laplace, Smoother
from fastnb.smoothing._checked import checked_estimate, is_prior, pseudo_counts

TINY = np.finfo(np.float64).tiny  # A sampled probability or rate is never 0, though it may round to 0.


class FormulaInput(NamedTuple):
    """The statistics and settings that a formula reads."""

    statistics: CountStatistics
    smoothing: Smoother
    rule: str
    norm: bool  # whether the complement model normalizes its weights
    beta: float  # the rate of the Poisson model's gamma prior
    seed: int | None  # for the rule "gibbs"

    @property
    def counts(self) -> Counts:
        """The count of each word in each class."""
        return self.statistics.counts

    @property
    def alpha(self) -> np.ndarray:
        """The pseudo-count that the rule adds to each word. The smoother must be a Dirichlet prior."""
        return pseudo_counts_for(self.rule, pseudo_counts(self.smoothing, self.counts))


class Likelihood(NamedTuple):
    """A linear log-likelihood: log P(row | class) = constant + the sum over words of value x weight."""

    weights: LinearWeights
    constant: np.ndarray
    required: np.ndarray | None = None  # marks the (word, class) pairs without which a row is impossible


# The multinomial model


def laplace_multinomial_weights(
    counts: Counts, class_totals: np.ndarray, alpha: float, total_alpha: float
) -> LinearWeights:
    """Return log P(w | c) = log((n_cw + a) / (N_c + A)), the multinomial model with additive smoothing.

    The source is McCallum and Nigam (1998). `counts` may hold only some of the words. The steps round as
    those of `Laplace.estimate` do.
    """
    totals, background = class_totals + total_alpha, alpha / total_alpha
    seen = log_ratios(counts.values, counts.classes, total_alpha * background, totals)
    feature_term = np.full(counts.n_words, np.log(background))
    return LinearWeights(counts, seen, np.log(total_alpha / totals), feature_term)


def multinomial_weights(counts: Counts, smoothing: Smoother, of_complement: bool = False) -> LinearWeights:
    """Return log P(w | c) as any smoother estimates it. Each smoother's docstring has its formula."""
    alpha = smoothing.alpha if type(smoothing) is Laplace else None
    if isinstance(alpha, int | float) and 0 < alpha < 1e100:
        total_alpha = np.broadcast_to(np.float64(alpha), counts.n_words).sum()
        if total_alpha > 0 and np.isfinite(counts.class_totals + total_alpha).all():
            with np.errstate(divide="ignore"):  # A tiny alpha over a vast total may round to zero.
                return laplace_multinomial_weights(counts, counts.class_totals, alpha, total_alpha)
    seen, class_weight, background = checked_estimate(smoothing, counts, of_complement)
    is_uniform = background.min() == background.max()
    feature_term = np.full(counts.n_words, log(background[0])) if is_uniform else log(background)
    return LinearWeights(counts, log(seen, out=seen), log(class_weight), feature_term)


def multinomial_likelihood(given: FormulaInput) -> Likelihood:
    """Return log P(x | c) = sum_w x_w log P(w | c), without the coefficient that all classes share.

    The source is McCallum and Nigam (1998).
    """
    smoothing = Laplace(given.alpha) if given.rule in ("ml", "map") else given.smoothing
    return Likelihood(multinomial_weights(given.counts, smoothing), np.zeros(given.counts.n_classes))


def sample_multinomial_likelihood(given: FormulaInput) -> Likelihood:
    """Draw each class's word probabilities from their posterior, Dirichlet(n_cw + a_w).

    The source is Gelman et al. (2013), chapter 3.
    """
    from fastnb.bayes import Dirichlet

    drawn = Dirichlet(given.alpha).update(given.counts.to_dense()).log_sample(random_state=given.seed)
    return Likelihood(LinearWeights.from_dense(drawn), np.zeros(len(drawn)))


def dirichlet_multinomial_predictive(given: FormulaInput, link: LinkSettings) -> PredictiveForm:
    """Return the multinomial model's posterior predictive, which is a Dirichlet-multinomial distribution.

    P(x | c) is proportional to prod_w (n_cw + a_w)^(x_w) / (N_c + A)^(sum_w x_w), where y^(k) is the rising
    factorial. The source is Madsen et al. (2005).
    """
    counts, alpha, bias = given.counts, given.alpha, link.log_prior
    scorer = PredictiveScorer(counts, alpha, bias, counts.class_totals + alpha.sum())
    return PredictiveForm(scorer, bias, link)


# The complement model


def additive_complement_weights(
    counts: Counts, denominators: np.ndarray, alpha: np.ndarray | float
) -> LinearWeights:
    """Return -log P(w | not c) = -log((n_w - n_cw + a_w) / denominators[c]), for the complement model.

    The source is Rennie et al. (2003), where the denominator is N - N_c + A. For a word that the class has
    not seen, the weight is a term for the class plus a term for the word, so the table stays sparse.
    """
    class_term, sizes = np.log(denominators), counts.indptr[1:] - counts.indptr[:-1]
    outside = counts.word_totals.repeat(sizes) - counts.values
    outside += alpha.repeat(sizes) if isinstance(alpha, np.ndarray) else alpha
    seen = class_term.take(counts.classes) - np.log(outside)
    return LinearWeights(counts, seen, class_term, -np.log(counts.word_totals + alpha))


def laplace_complement_weights(
    counts: Counts, class_totals: np.ndarray, alpha: float, total_alpha: float
) -> LinearWeights:
    """Return the complement model's weights for one positive alpha. `counts` may hold only some words."""
    return additive_complement_weights(counts, class_totals.sum() - class_totals + total_alpha, alpha)


def dirichlet_complement_weights(counts: Counts, alpha: np.ndarray) -> LinearWeights:
    """Return the complement model's weights for a pseudo-count for each word, which may be zero."""
    denominators = np.maximum(counts.class_totals.sum() - counts.class_totals, 0) + alpha.sum()
    if not np.all(np.isfinite(denominators)):
        raise ValueError("The counts add up to more than float64 can hold.")
    with np.errstate(divide="ignore"):
        weights = additive_complement_weights(
            counts, np.where(denominators > 0, denominators, 1), alpha[0] if np.ptp(alpha) == 0 else alpha
        )
    # No class can explain a word that has neither a count nor a pseudo-count.
    weights.feature_term[weights.feature_term == np.inf] = -np.inf
    return weights


def normalize_weights(weights: LinearWeights) -> LinearWeights:
    """Divide each class's weights by their sum, as in the weight normalization of Rennie et al. (2003)."""
    table = weights.to_dense()
    totals = np.where(np.isfinite(table), table, 0).sum(axis=1, keepdims=True)
    return LinearWeights.from_dense(table / np.where(totals > 0, totals, 1))


def complement_likelihood(given: FormulaInput) -> Likelihood:
    """Return the complement model's score, -sum_w x_w log P(w | not c), from Rennie et al. (2003)."""
    counts, smoothing = given.counts, given.smoothing
    if is_prior(smoothing):
        weights = dirichlet_complement_weights(counts, given.alpha)
    else:
        outside = Counts.from_dense(counts.word_totals - counts.to_dense())
        weights = -multinomial_weights(outside, smoothing, of_complement=True)
    return Likelihood(normalize_weights(weights) if given.norm else weights, np.zeros(counts.n_classes))


def check_complement_size(given: FormulaInput) -> None:
    """Raise ValueError if the complement model's settings need a dense table that is too large."""
    counts, smoothing = given.counts, given.smoothing
    if given.norm:
        check_dense_size(counts, "norm=True")
    if not is_prior(smoothing):
        check_dense_size(counts, f"The complement model with {type(smoothing).__name__} smoothing")


# The Bernoulli model, in which n_cw is the number of the class's documents that have the word


def bernoulli_probabilities(given: FormulaInput) -> np.ndarray:
    """Return p_cw = (n_cw + a_w) / (D_c + 2 a_w), the probability that a word is present, for every pair.

    The source is McCallum and Nigam (1998). Under the rule "gibbs", p_cw is drawn from its posterior.
    """
    if given.rule == "gibbs":
        return sample_bernoulli_probabilities(given)
    statistics, alpha = given.statistics, given.alpha
    present, total = statistics.counts.to_dense() + alpha, statistics.class_count[:, None] + 2 * alpha
    return np.divide(present, total, out=np.full_like(total, 0.5), where=total > 0).clip(max=1)


def sample_bernoulli_probabilities(given: FormulaInput) -> np.ndarray:
    """Draw each probability that a word is present from its posterior, Beta(n_cw + a_w, D_c - n_cw + a_w).

    The source is Gelman et al. (2013), chapter 2.
    """
    from fastnb.bayes import Beta

    present, prior = given.counts.to_dense(), Beta(given.alpha, given.alpha)
    absent = np.maximum(given.statistics.class_count[:, None] - present, 0)
    drawn = prior.update(successes=present, failures=absent).sample(random_state=given.seed)
    return np.clip(drawn, TINY, np.nextafter(1, 0))


def dense_bernoulli_likelihood(given: FormulaInput) -> Likelihood:
    """Return log P(x | c) = sum_w log(1 - p_cw) + sum_w x_w log(p_cw / (1 - p_cw)), as a dense table.

    The source is McCallum and Nigam (1998).
    """
    probabilities = bernoulli_probabilities(given)
    required = probabilities == 1
    log_absent = np.log1p(-np.where(required, 0, probabilities))
    weights = LinearWeights.from_dense(log(probabilities) - log_absent)
    return Likelihood(weights, log_absent.sum(axis=1), required.T.ravel() if required.any() else None)


def bernoulli_likelihood(given: FormulaInput) -> Likelihood:
    """Return the Bernoulli model's log-likelihood, as sparse as the counts if all words share one alpha.

    The formula is that of `dense_bernoulli_likelihood`.
    """
    counts, n_rows, alpha = given.counts, given.statistics.class_count, given.alpha
    if alpha.min() != alpha.max() or (alpha[0] == 0 and not n_rows.all()):
        check_dense_size(counts, "A Bernoulli model with this alpha")
        return dense_bernoulli_likelihood(given)
    log_total = log(n_rows + 2 * alpha[0])
    log_all_absent = log(n_rows + alpha[0])
    # Fractional weights may leave the difference a rounding error below zero.
    log_absent = log(np.maximum(n_rows.take(counts.classes) - counts.values, 0) + alpha[0])
    required = np.isinf(log_absent)
    log_absent[required] = log_total[counts.classes[required]]
    constant = counts.n_words * (log_all_absent - log_total)
    constant += counts.sum_by_class(log_absent - log_all_absent.take(counts.classes))
    weights = LinearWeights(counts, log(counts.values + alpha[0]) - log_absent, -log_all_absent, log(alpha))
    return Likelihood(weights, constant, required if required.any() else None)


# The Poisson model


def poisson_likelihood(given: FormulaInput) -> Likelihood:
    """Return log P(x | c) = sum_w (x_w log r_cw - r_cw), for the rates r_cw = (n_cw + a_w) / (D_c + beta).

    The source is Gelman et al. (2013), chapter 2. The log x_w! that all classes share is left out.
    """
    counts, alpha = given.counts, given.alpha
    exposure = given.statistics.class_count + (0 if given.rule == "ml" else given.beta)
    exposure = np.where(exposure > 0, exposure, 1)
    class_term = -log(exposure)
    seen = log(counts.values + np.repeat(alpha, np.diff(counts.indptr))) + class_term.take(counts.classes)
    total_rate = (counts.class_totals + alpha.sum()) / exposure
    if not np.all(np.isfinite(total_rate)):
        raise ValueError("The counts of a class add up to more than float64 can hold.")
    return Likelihood(LinearWeights(counts, seen, class_term, log(alpha)), -total_rate)


def sample_poisson_likelihood(given: FormulaInput) -> Likelihood:
    """Draw each Poisson rate from its posterior, Gamma(n_cw + a_w, D_c + beta).

    The source is Gelman et al. (2013), chapter 2.
    """
    from fastnb.bayes import Gamma

    counts, prior = given.counts.to_dense(), Gamma(given.alpha, given.beta)
    exposure = np.broadcast_to(given.statistics.class_count[:, None], counts.shape)
    rates = np.maximum(prior.update(total=counts, exposure=exposure).sample(random_state=given.seed), TINY)
    return Likelihood(LinearWeights.from_dense(log(rates)), -rates.sum(axis=1))


def negative_binomial_predictive(given: FormulaInput, link: LinkSettings) -> PredictiveForm:
    """Return the Poisson model's posterior predictive, which is a negative binomial for each word.

    With s = n_cw + a_w and b = D_c + beta, P(x_w | c) is proportional to s^(x_w) (b / (b + 1))^s divided by
    (b + 1)^x_w, where s^(k) is the rising factorial. The source is Gelman et al. (2013), chapter 2.
    """
    from fastnb.bayes import Gamma

    counts, alpha, n_rows = given.counts, given.alpha, given.statistics.class_count
    # Independent gamma rates with one exposure add up to a gamma total rate.
    total = Gamma(alpha.sum(), given.beta).update(total=counts.class_totals, exposure=n_rows)
    bias = link.log_prior - total.shape * np.log1p(1 / total.rate)
    return PredictiveForm(PredictiveScorer(counts, alpha, bias, slopes=np.log1p(total.rate)), bias, link)


class EventModel(NamedTuple):
    """The formulas of one event model, for each decision rule."""

    # The likelihood under the rules "ml", "map" and "mean".
    point_estimate: Callable[[FormulaInput], Likelihood]
    # The likelihood under the rule "gibbs", or None if the model has no posterior.
    posterior_sample: Callable[[FormulaInput], Likelihood] | None = None
    # The scores under the rule "bayes", or None if they equal those of "mean".
    posterior_predictive: Callable[[FormulaInput, LinkSettings], PredictiveForm] | None = None
    # The weights of some words under Laplace smoothing, from their counts, the class totals, a and A. Online
    # learning scores with it, so the likelihood must have no constant. With None, it rebuilds the model.
    laplace_weights: Callable[[Counts, np.ndarray, float, float], LinearWeights] | None = None
    # The table of P(w | c), for a model whose weights are not its logarithms.
    probabilities: Callable[[FormulaInput], np.ndarray] | None = None
    check_size: Callable[[FormulaInput], None] = lambda given: None
    laplace_only: bool = False
    uses_prior: bool = True


FORMULAS = {
    "multinomial": EventModel(
        multinomial_likelihood,
        sample_multinomial_likelihood,
        dirichlet_multinomial_predictive,
        laplace_weights=laplace_multinomial_weights,
    ),
    "complement": EventModel(
        complement_likelihood,
        laplace_weights=laplace_complement_weights,
        check_size=check_complement_size,
        uses_prior=False,
    ),
    "bernoulli": EventModel(
        bernoulli_likelihood,
        dense_bernoulli_likelihood,
        probabilities=bernoulli_probabilities,
        laplace_only=True,
    ),
    "poisson": EventModel(
        poisson_likelihood, sample_poisson_likelihood, negative_binomial_predictive, laplace_only=True
    ),
}


def check_combination(kind: str, smoothing: Smoother, rule: str) -> None:
    """Raise ValueError unless the event model, the smoother and the decision rule go together."""
    if FORMULAS[kind].laplace_only and not isinstance(smoothing, Laplace):
        raise ValueError(
            f"The {kind} model takes only Laplace smoothing: {type(smoothing).__name__} shares "
            "probability among the words of a class, and here each word has a distribution of its own."
        )
    check_rule(rule, smoothing)
    if FORMULAS[kind].posterior_sample is None and rule != "mean":
        raise ValueError(
            f"rule={rule!r} needs a posterior, and the {kind} model has none: "
            "it does not describe how a class makes its documents. Use rule='mean'."
        )

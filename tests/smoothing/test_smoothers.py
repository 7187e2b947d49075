"""The smoothers' formulas, against known values, plain references and NLTK."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from nltk.probability import FreqDist, SimpleGoodTuringProbDist
from numpy.testing import assert_allclose

from fastnb._models.counts.formulas import multinomial_weights
from fastnb.smoothing import (
    AbsoluteDiscounting,
    ChurchGale,
    Counts,
    GoodTuring,
    JelinekMercer,
    Katz,
    KneserNey,
    Laplace,
    MEstimate,
    PitmanYor,
    WittenBell,
)
from fastnb.smoothing._checked import BUILT_IN

TOY = [[2, 1, 0], [0, 1, 1]]  # red, blue, green
TURING = (GoodTuring, Katz, ChurchGale)
SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=12)


def probabilities(smoother, table, of_complement=False):
    counts = Counts.from_dense(np.array(table, float))
    return np.exp(multinomial_weights(counts, smoother, of_complement).to_dense())


def zipf_table(seed, n_classes=5, n_words=3000):
    rng = np.random.default_rng(seed)
    rates = rng.gamma(1, size=(n_classes, n_words)) / np.arange(1, n_words + 1)
    return rng.poisson(rates * rng.uniform(200, 900, (n_classes, 1)))


def assert_distributions(table):
    assert np.all(table > 0)
    assert_allclose(table.sum(axis=1), 1, rtol=1e-9)


def nltk_fit(counts):
    seen = FreqDist({word: int(n) for word, n in enumerate(counts) if n})
    return SimpleGoodTuringProbDist(seen, bins=max(len(counts), len(seen) + 1))


def nltk_probabilities(fit, counts):
    """NLTK's probability of each word. It is slow and depends on the count alone, so each is asked once."""
    _, words, inverse = np.unique(counts, return_index=True, return_inverse=True)
    return np.array([fit.prob(word) for word in words.tolist()])[inverse]


@pytest.mark.parametrize(
    ("smoother", "expected"),
    [
        (Laplace(), 1 / 2),
        (MEstimate(1), 7 / 12),
        (JelinekMercer(0.5), 8 / 15),
        (WittenBell(), 14 / 25),
        (AbsoluteDiscounting(0.5), 19 / 30),
        (KneserNey(0.5), 7 / 12),
    ],
    ids=repr,
)
def test_red_in_the_toy_corpus(smoother, expected):
    assert probabilities(smoother, TOY)[0, 0] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("kind", BUILT_IN)
@settings(max_examples=40, deadline=None, derandomize=True)
@given(table=arrays(int, SHAPES, elements=st.sampled_from([0, 0, 1, 1, 1, 2, 3, 7, 10**15])))
@example(table=[[0, 0, 0], [1, 2, 0]])  # an empty class
@example(table=[[0, 0], [0, 0]])
@example(table=[[3], [1], [0]])  # one word
@example(table=[[2, 5, 0, 0], [0, 3, 3, 9]])  # no singletons
@example(table=[[1, 1, 0], [0, 0, 1]])  # only singletons
@example(table=[[1] * 20 + [2, 2, 3]])  # no unseen word
def test_every_class_sums_to_one_with_no_zero(kind, table):
    assert_distributions(probabilities(kind(), table))
    assert_distributions(probabilities(kind(), table, of_complement=True))


@pytest.mark.parametrize("kind", [JelinekMercer, WittenBell, AbsoluteDiscounting, *TURING])
@pytest.mark.parametrize("background", ["uniform", "collection", "continuation", np.logspace(0, -30, 3000)])
def test_every_background_on_long_tailed_counts(kind, background):
    table = np.vstack([zipf_table(0), np.zeros(3000), np.arange(3000) < 2, 2 * zipf_table(1)[0]])
    assert_distributions(probabilities(kind(background=background), table))


@pytest.mark.parametrize("kind", [kind for kind in BUILT_IN if kind not in TURING])
def test_fractional_counts_still_tell_classes_apart(kind):
    table = probabilities(kind(), np.array(TOY) / 100)
    assert_distributions(table)
    assert table[0, 0] > table[1, 0]


@pytest.mark.parametrize("kind", TURING)
def test_the_good_turing_family_needs_whole_counts(kind):
    table = zipf_table(0)
    with pytest.raises(ValueError, match="needs whole counts"):
        kind()._check_counts(Counts.from_dense(table / 2))
    with pytest.raises(ValueError, match="needs whole counts"):
        probabilities(kind(), table / 2)
    assert_allclose(probabilities(kind(), table * (1 + 1e-13)), probabilities(kind(), table))


@pytest.mark.parametrize("kind", TURING)
def test_too_few_counts_give_witten_bell(kind):
    table = [[2, 5, 0, 0], [0, 3, 3, 9]]
    assert_allclose(probabilities(kind(), table), probabilities(WittenBell(kind().background), table))


def test_reductions():
    table = zipf_table(0)
    table = table[:, table.any(axis=0)]
    once, twice, n_words = (table == 1).sum(), (table == 2).sum(), table.shape[1]
    for left, right in [
        (MEstimate(n_words), Laplace()),
        (KneserNey(), KneserNey(once / (once + 2 * twice))),
        (KneserNey(0.3), AbsoluteDiscounting(0.3, "continuation")),
        (PitmanYor(0.3, 0, tables="one"), KneserNey(0.3)),
        (PitmanYor(0, 7), MEstimate(7, (table > 0).sum(axis=0) + 7 / n_words)),
    ]:
        assert_allclose(probabilities(left, table), probabilities(right, table), rtol=1e-10)


def test_pitman_yor_has_the_same_form_at_both_levels():
    def level(n, base):
        t = n**0.6
        return (n - 0.6 * t + (2 + 0.6 * t.sum()) * base) / (n.sum() + 2)

    table = zipf_table(0)
    parent = level((table**0.6).sum(axis=0), 1 / table.shape[1])
    assert_allclose(probabilities(PitmanYor(0.6, 2), table), [level(row, parent) for row in table])


@pytest.mark.parametrize("seed", range(4))
def test_good_turing_agrees_with_nltk(seed):
    table = zipf_table(seed)
    table[0, 1000:2500] = 1  # so far off the line that Turing's own estimate is used
    expected = [nltk_probabilities(nltk_fit(row), row) for row in table]
    assert_allclose(probabilities(GoodTuring(), table), expected, rtol=1e-9)


def test_katz_against_its_formula():
    table = zipf_table(0, n_classes=20)
    table = table[:, table.any(axis=0)]
    n, background = Counter(table.ravel().tolist()), table.sum(axis=0)
    beyond = 4 * n[4] / n[1]
    kept = {r: ((r + 1) * n[r + 1] / n[r] - r * beyond) / (1 - beyond) for r in (1, 2, 3)}
    for row, actual in zip(table, probabilities(Katz(3), table), strict=True):
        seen = np.array([kept.get(r, r) for r in row]) / row.sum()
        unseen = background * (row == 0)
        assert_allclose(actual, seen + (1 - seen.sum()) * unseen / unseen.sum())


def test_katz_lowers_a_k_that_the_counts_cannot_support():
    table = [[1] * 30 + [2] * 8 + [3] * 2 + [9, 0]]
    assert_allclose(probabilities(Katz(10**30), table), probabilities(Katz(2), table))
    assert probabilities(Katz(2), table)[0, -1] == pytest.approx(30 / 61)


@pytest.mark.filterwarnings("ignore:SimpleGoodTuring")
@pytest.mark.parametrize("n_classes", [2, 8])
def test_church_gale_against_a_dense_reference(n_classes):
    table = zipf_table(2, n_classes)
    table = table[:, table.any(axis=0)]
    background = table.sum(axis=0) / table.sum()
    buckets = np.floor(3 * np.log10(np.outer(table.sum(axis=1), background)))
    adjusted = np.maximum(table - (table == 1).sum() / ((table == 1).sum() + 2 * (table == 2).sum()), 0)
    for bucket in np.unique(buckets):
        inside = buckets == bucket
        n = table[inside]
        if (n == 1).any() and (fit := nltk_fit(n))._slope < -1:
            adjusted[inside] = nltk_probabilities(fit, n) * n.sum()
        adjusted[inside & (table == 0)] = (n == 1).sum() / max((n == 0).sum(), 1)
    adjusted /= adjusted.sum(axis=1, keepdims=True)
    kept, unseen = adjusted * (table > 0), background * (table == 0)
    freed = 1 - kept.sum(axis=1, keepdims=True)
    weight = freed / unseen.sum(axis=1, keepdims=True)
    assert (weight.max() > 1) == (n_classes == 2)
    expected = kept + np.where(weight <= 1, weight * unseen, freed * background)
    assert_allclose(probabilities(ChurchGale(), table), expected)


@pytest.mark.parametrize("kind", BUILT_IN)
def test_ten_thousand_classes_and_a_million_words_stay_sparse(kind):
    rng = np.random.default_rng(0)
    indptr = np.minimum(np.arange(1_000_001), 50_000)
    counts = Counts(
        indptr, rng.integers(10_000, size=50_000, dtype=np.int32), 1.0 * rng.zipf(2.5, 50_000), 10_000
    )
    seen, class_weight, background = kind().estimate(counts)
    unseen = class_weight * (1 - counts.sum_by_class(background[counts.words]))
    assert_allclose(counts.sum_by_class(seen) + unseen, 1)

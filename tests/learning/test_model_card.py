"""The last stage of training fills the card with an honest score and threshold, and changes revise it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import beta, binomtest
from sklearn.metrics import f1_score

from fastnb._base.labels import Labels, encode_labels
from fastnb._learning.card_changes import revise_card
from fastnb._learning.held_out import cross_validate
from fastnb._learning.held_out_rows import HeldOutRows
from fastnb._learning.nbsvm.calibration import score_held_out
from fastnb._learning.pipeline import train
from fastnb._learning.reporting import measuring, plain
from fastnb._learning.sample import Sample
from fastnb._learning.sources import texts_source, unlabelled_source
from fastnb._learning.tables import TableSettings
from fastnb._learning.tables.sample import TableSource
from fastnb._learning.training import Plan
from fastnb._models.decisions import decide
from fastnb._models.mixed.frames import read_frame
from fastnb._models.mixed.model import TableBatch
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.multi_label.nbsvm import NbsvmMultiLabelModel
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.text.model import TextModel
from fastnb._scoring.intervals import estimate_share
from fastnb._scoring.model_card import ModelCard
from fastnb._scoring.precision_threshold import PrecisionOutOfReachError, choose_threshold
from fastnb.smoothing import Laplace

CLASSES = np.array(["a", "b", "c"])
STARTS = {
    "default": lambda: NbsvmModel.untrained({"refine": True}),
    "prior": lambda: NbsvmModel.untrained({"refine": True, "class_prior": [0.98, 0.01, 0.01]}),
    "plain": lambda: TextModel.untrained({}),
    "tfidf": lambda: TextModel.untrained({"weighting": "tfidf"}),
    "calibrated": lambda: TextModel.untrained({"calibrate": True}),
    "refined": lambda: TextModel.untrained({"refine": True, "model": "complement"}),
}


def draw(n, seed):
    """Return texts in which a word has a chance of 0.3 of being one of the class's own, and their labels."""
    random = np.random.default_rng(seed)
    codes = random.integers(3, size=n)
    own = 20 * codes[:, None] + random.integers(20, size=(n, 10))
    words = np.where(random.random((n, 10)) < 0.3, own, random.integers(60, size=(n, 10)))
    return [" ".join(f"w{word}" for word in row) for row in words], CLASSES[codes]


def add_new_words(texts):
    """Return the texts with a word each that no model knows, which shows that they were not learnt before."""
    return [f"{text} new{row}" for row, text in enumerate(texts)]


def fit(start, texts, labels, **plan):
    labels = labels if isinstance(labels, Labels) else encode_labels(labels)
    return train(start, texts_source(texts, labels, None), Plan(1, reports_score=True, **plan))


def count_answers(training, rows, truth):
    decided = decide(training.model, training.card.threshold, rows, 1)
    is_answered = np.not_equal(decided, None)
    return is_answered.mean(), (decided == truth)[is_answered].mean()


TEST_TEXTS, TEST_LABELS = draw(4000, 99)


@pytest.mark.parametrize("kind", STARTS)
def test_score_and_threshold_hold_on_new_documents(kind):
    training = fit(STARTS[kind](), *draw(2200, 0), precision=0.9)
    accuracy = np.mean(training.model.predict(TEST_TEXTS, "best", 1) == TEST_LABELS)
    assert training.card.score.accuracy.value == pytest.approx(accuracy, abs=0.035)
    share, precision = count_answers(training, TEST_TEXTS, TEST_LABELS)
    assert 0.1 < share < 1
    assert 0.88 < precision < 0.96
    assert ModelCard.from_fields(training.card.to_fields()) == training.card


@pytest.mark.parametrize("kind", ["default", "prior"])
def test_held_out_scores_get_the_scale_of_the_saved_model(kind):
    model = fit(STARTS[kind](), *draw(300, 0)).model
    held = Sample([*TEST_TEXTS[:50], ""], encode_labels(TEST_LABELS[:51]), np.ones(51))
    rows = HeldOutRows(model.classes, *score_held_out(model, held, 1)[:3], held.copy_keys)
    expected = model.predict(held.texts, "log_proba", 1)
    np.testing.assert_allclose(measuring.calibrate_rows(model, rows)[0], expected, atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"model": "complement"}, {"ngram_range": (1, 2), "calibrate": True}])
def test_scores_from_a_folds_own_terms_are_those_of_the_whole_model(options):
    texts, labels = draw(100, 1)
    texts, labels = [*texts, "alone here"], np.append(labels, "d")
    model = fit(TextModel.untrained(options), texts, labels).model
    sample, folds = Sample(texts, encode_labels(labels), np.ones(101)), [np.arange(20), np.arange(90, 101)]
    slow = cross_validate(model, sample, folds, lambda *fold: plain.score_fold(*fold, 1), 1)
    for quick, expected in zip(plain._score_from_own_terms(model, sample, folds, 1), slow, strict=True):
        np.testing.assert_allclose(quick.scores, expected.scores)
    rows = plain.score_fold(model, sample, None, 1)
    np.testing.assert_allclose(measuring.calibrate_rows(model, rows)[0], model.predict(texts, "log_proba", 1))


@pytest.mark.parametrize("kind", ["default", "plain"])
def test_copies_count_once(kind):
    texts, labels = draw(200, 0)
    once, thrice = (fit(STARTS[kind](), texts * n, np.tile(labels, n)).card.score for n in (1, 3))
    assert once.n_documents == thrice.n_documents == 200
    assert thrice.accuracy.value < once.accuracy.high


def test_asking_for_a_precision_does_not_change_the_model():
    models = [fit(STARTS["default"](), *draw(2000, 0), precision=p).model for p in (None, 0.8)]
    np.testing.assert_array_equal(*(model.predict(TEST_TEXTS[:50], "joint", 1) for model in models))


@pytest.mark.parametrize("kind", STARTS)
def test_too_few_documents_give_no_score_and_no_threshold(kind):
    card = fit(STARTS[kind](), *draw(12, 0)).card
    assert (card.score, card.n_documents) == (None, 12)
    assert "too few" in card.no_score_reason
    with pytest.raises(PrecisionOutOfReachError, match="too few"):
        fit(STARTS[kind](), *draw(12, 0), precision=0.9)


def test_threshold_for_one_class_leaves_the_others_their_labels():
    training = fit(STARTS["default"](), *draw(1500, 0), precision=0.92, precision_classes=("b",))
    decided = decide(training.model, training.card.threshold, TEST_TEXTS, 1)
    best = training.model.predict(TEST_TEXTS, "best", 1)
    assert np.mean(TEST_LABELS[decided == "b"] == "b") > 0.9
    assert set(best[decided != best]) == {"b"}


def test_threshold_is_the_lowest_whose_clopper_pearson_bound_suffices():
    random = np.random.default_rng(0)
    log_odds = np.linspace(8, -2, 600)
    is_right = (random.random(600) < 1 / (1 + np.exp(-log_odds))).astype(int)
    right, n = is_right.cumsum(), np.arange(1, 601)
    expected = n[(beta.ppf(0.1, right, n - right + 1) >= 0.95) & (is_right == 1)].max()
    threshold = choose_threshold(log_odds, log_odds, is_right, 1 - is_right, 0.95, (), 600)
    assert threshold.n_answers == expected == np.sum(log_odds >= threshold.log_odds)
    with pytest.raises(PrecisionOutOfReachError, match=r"within reach is 0\.9.*would take about"):
        choose_threshold(log_odds, log_odds, is_right, 1 - is_right, 0.999, (), 600)


def test_intervals_match_their_references():
    wilson = binomtest(80, 100).proportion_ci(method="wilson")
    assert estimate_share(0.8, 100)[1:] == pytest.approx(wilson, abs=1e-6)
    random, covered = np.random.default_rng(0), []

    def simulate(n):
        truth = random.choice(3, n, p=[0.7, 0.2, 0.1])
        return np.eye(3)[truth] * 1.5 + random.normal(size=(n, 3)), truth

    scores, truth = simulate(50_000)
    exact = f1_score(truth, scores.argmax(axis=1), average="macro")
    assert measuring._score_labels(scores, truth)[1].value == pytest.approx(exact)
    for _ in range(200):
        _, low, high = measuring._score_labels(*simulate(300))[1]
        covered.append(low < exact < high)
    assert np.mean(covered) > 0.92


def test_unlabelled_documents_are_counted_apart():
    training = fit(STARTS["default"](), *draw(60, 0), unlabelled=unlabelled_source(draw(1000, 1)[0]))
    card = training.card
    assert (card.n_documents, card.n_unlabelled, card.score.n_documents) == (60, 1000, 60)


@pytest.mark.parametrize("start", [NbsvmMultiLabelModel, MultiLabelModel])
def test_multi_label_threshold_is_on_pairs(start):
    def draw_sets(n, seed):
        (left, first), (right, second) = draw(n, seed), draw(n, seed + 1)
        texts = [f"{a} {b.replace('w', 'v')}" for a, b in zip(left, right, strict=True)]
        truth = np.hstack([first[:, None] == CLASSES, second[:, None] == CLASSES])
        return texts, Labels.from_pairs(np.array(list("abcdef")), *np.nonzero(truth), n)

    training = fit(start.untrained({}), *draw_sets(2000, 0), precision=0.85)
    texts, labels = draw_sets(1500, 5)
    f1 = f1_score(labels.to_dense(), training.model.predict(texts, "best", 1), average="micro")
    assert training.card.score.accuracy.value == pytest.approx(f1, abs=0.04)
    assert labels.to_dense()[decide(training.model, training.card.threshold, texts, 1)].mean() > 0.83
    if start is NbsvmMultiLabelModel:
        texts, labels = draw_sets(300, 8)
        updated = fit(training.model, add_new_words(texts), labels, card=training.card, precision=0.8)
        assert updated.card.threshold.n_documents == 300


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_table_gets_a_score_and_a_threshold(scoring):
    def draw_table(n, seed):
        random = np.random.default_rng(seed)
        codes = random.integers(3, size=n)
        table = pa.table({"x": codes + random.normal(0, 0.6, n), "y": codes + random.normal(size=n)})
        return table, CLASSES[codes]

    def fit_table(start, table, labels, **plan):
        batch = TableBatch(read_frame(table), encode_labels(labels))
        return train(start, TableSource(lambda _: [batch]), Plan(1, **plan))

    start = TableSettings().untrained_model()
    training = fit_table(start, *draw_table(1500, 0), scoring=scoring, precision=0.9)
    assert count_answers(training, *draw_table(3000, 1))[1] > 0.88
    assert fit_table(training.model, *draw_table(100, 2), card=training.card).card.n_documents == 1600
    updated = fit_table(training.model, *draw_table(500, 2), card=training.card, precision=0.85)
    assert updated.card.threshold.n_documents == 500


@pytest.fixture(scope="module", params=["default", "plain"])
def trained(request):
    return fit(STARTS[request.param](), *draw(1500, 0), precision=0.9)


def update(trained, texts, labels, **plan):
    return fit(trained.model, add_new_words(texts), labels, card=trained.card, **plan).card


def test_threshold_stands_after_corrections(trained):
    wrong = np.flatnonzero(trained.model.predict(TEST_TEXTS, "best", 1) != TEST_LABELS)[:100]
    card = update(trained, np.array(TEST_TEXTS)[wrong].tolist(), TEST_LABELS[wrong])
    assert (card.threshold.outdated_by, card.threshold.n_changed, card.n_documents) == (None, 100, 1600)


def test_threshold_falls_when_new_documents_fail_it(trained):
    labels = np.where(TEST_LABELS[:140] == "a", "b", TEST_LABELS[:140])
    threshold = update(trained, TEST_TEXTS[:140], labels).threshold
    assert threshold.outdated_by.startswith("only")
    assert threshold.log_odds == trained.card.threshold.log_odds


def test_new_class_outdates_the_threshold_and_a_precision_sets_it_again(trained):
    assert "gained a class" in update(trained, ["zz"], ["d"]).threshold.outdated_by
    threshold = update(trained, TEST_TEXTS[:600], TEST_LABELS[:600], precision=0.85).threshold
    assert (threshold.precision, threshold.n_documents, threshold.outdated_by) == (0.85, 600, None)
    with pytest.raises(PrecisionOutOfReachError, match="too little new data"):
        update(trained, TEST_TEXTS[:5], TEST_LABELS[:5], precision=0.85)


def test_small_changes_add_up(trained):
    more = fit(trained.model, TEST_TEXTS[:40], TEST_LABELS[:40]).model
    card = trained.card
    for _ in range(2):
        assert card.threshold.outdated_by is None
        card = revise_card(revise_card(card, "update", trained.model, more), "forget", more, trained.model)
    assert "a tenth" in card.threshold.outdated_by
    assert "settings" in revise_card(trained.card, "settings", more, replace(more)).score.outdated_by


def test_plain_score_of_a_corpus_much_larger_than_its_sample():
    texts, labels = draw(6000, 0)
    training = fit(STARTS["plain"](), [f"{text} {text}" for text in texts], labels)
    accuracy = np.mean(training.model.predict(TEST_TEXTS, "best", 1) == TEST_LABELS)
    assert 950 < training.card.score.n_documents <= 1000
    assert training.card.score.accuracy.value == pytest.approx(accuracy, abs=0.04)


@pytest.mark.filterwarnings("ignore:.*impossible under every class")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": "bernoulli"},
        {"rule": "bayes"},
        {"smoothing": Laplace(0)},
        {"min_df": 2},
        {"refine": True},
    ],
    ids=str,
)
def test_empty_documents_lone_classes_and_fractional_weights_are_scored(options):
    texts, labels = draw(150, 0)
    texts, labels = [*texts, "", "!", "alone"], np.append(labels, ["a", "d", "e"])
    source = texts_source(texts, encode_labels(labels), np.random.default_rng(0).random(153))
    start = (NbsvmModel if "refine" in options else TextModel).untrained(options)
    score = train(start, source, Plan(1, reports_score=True)).card.score
    assert score.n_documents == 153
    assert 0.4 < score.accuracy.low < score.accuracy.value < score.accuracy.high < 0.9

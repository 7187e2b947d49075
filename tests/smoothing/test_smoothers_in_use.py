"""Built-in and users' smoothers inside the classifiers, the command line and the model file."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import fastnb
from fastnb import CategoricalNB, ComplementNB, MultinomialNB, TextClassifier, smoothing
from fastnb._models.counts.formulas import multinomial_weights
from fastnb.cli._app import run
from fastnb.smoothing import Counts, Estimate, Smoother
from fastnb.smoothing._checked import BUILT_IN
from fastnb.smoothing._names import SMOOTHERS
from tests.support import assert_close, make_counts, make_texts

NEW = [kind for kind in BUILT_IN if kind not in (smoothing.Laplace, smoothing.MEstimate)]
TICKETS = Path(__file__).parents[2] / "examples" / "tickets-train.csv"


class AddOne(Smoother):
    def __init__(self, spoil=None):
        self.spoil = spoil

    def estimate(self, counts):
        totals = counts.class_totals + counts.n_words
        values = counts.values
        values += 1  # in place, which must not reach the model's own counts
        result = Estimate(values / totals[counts.classes], 1 / totals, [1] * counts.n_words)
        return self.spoil(result) if self.spoil else result


def data_for(classifier):
    if classifier is not TextClassifier:
        return make_counts()
    texts, labels = make_texts()
    return [text + f" topic{label}" * 3 for text, label in zip(texts, labels, strict=True)], labels


@pytest.mark.parametrize("classifier", [MultinomialNB, ComplementNB, CategoricalNB, TextClassifier])
@pytest.mark.parametrize("kind", NEW)
def test_each_classifier_learns_and_is_saved(kind, classifier, tmp_path):
    X, y = data_for(classifier)
    model = classifier(smoothing=kind()).fit(X, y)
    model.save(tmp_path / "m.fnb")
    loaded = fastnb.load(tmp_path / "m.fnb")
    assert loaded.smoothing == kind()
    assert_close(loaded.predict_proba(X), model.predict_proba(X))
    assert model.score(X, y) > 0.45


@pytest.mark.parametrize("name", SMOOTHERS)
def test_the_command_line(name, tmp_path):
    assert run(["train", str(TICKETS), "-o", str(tmp_path / "m.fnb"), "--smoothing", name]) == 0
    assert fastnb.load(tmp_path / "m.fnb").smoothing == SMOOTHERS[name]()


def test_grid_search_over_smoothers_and_their_parameters():
    grid = [
        {"smoothing": [kind() for kind in NEW]},
        {"smoothing": [smoothing.JelinekMercer()], "smoothing__weight": [0.1, 1.0]},
    ]
    search = GridSearchCV(TextClassifier(), grid, cv=2, scoring="neg_log_loss", error_score="raise")
    scores = search.fit(*make_texts()).cv_results_["mean_test_score"]
    assert len(set(scores)) == len(NEW) + 2


def test_a_fitted_text_classifier_changes_smoother_and_pruning_without_data():
    texts, labels = make_texts()
    model = TextClassifier().fit(texts, labels)
    for kind in NEW:
        fresh = TextClassifier(smoothing=kind(), min_count=2).fit(texts, labels)
        model.set_params(smoothing=kind(), min_count=2)
        assert_close(model.predict_proba(texts), fresh.predict_proba(texts))


@pytest.mark.parametrize(
    ("smoother", "cause"),
    [
        (smoothing.JelinekMercer(1.5), "weight"),
        (smoothing.WittenBell("nothing"), "background"),
        (smoothing.AbsoluteDiscounting(-1), "discount"),
        (smoothing.KneserNey(np.nan), "discount"),
        (smoothing.GoodTuring([1, 2]), "background"),
        (smoothing.Katz(2.5), "k must"),
        (smoothing.PitmanYor(strength=-1), "strength"),
        (smoothing.PitmanYor(tables="many"), "tables"),
    ],
    ids=str,
)
def test_bad_parameters_fail_at_fit(smoother, cause):
    with pytest.raises(ValueError, match=cause):
        MultinomialNB(smoothing=smoother).fit(*make_counts())


@pytest.mark.parametrize("classifier", [MultinomialNB, ComplementNB, CategoricalNB, TextClassifier])
def test_a_users_smoother_works_and_pickles_but_is_not_saved(classifier, tmp_path):
    X, y = data_for(classifier)
    model = classifier(smoothing=AddOne()).fit(X, y)
    expected = classifier().fit(X, y).predict_proba(X)
    assert_close(model.predict_proba(X), expected)
    assert_close(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)
    with pytest.raises(ValueError, match="pickle or joblib"):
        model.save(tmp_path / "m.fnb")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda e: e.seen, "must return Estimate"),
        (lambda e: e._replace(seen=e.seen[1:]), "seen must have shape"),
        (lambda e: e._replace(class_weight=0.5), "class_weight must have shape"),
        (lambda e: e._replace(background="uniform"), "background must be an array of real numbers"),
        (lambda e: e._replace(seen=e.seen * np.nan), "seen holds NaN"),
        (lambda e: e._replace(class_weight=-e.class_weight), "negative"),
        (lambda e: e._replace(seen=e.seen * 2), "class 0 sum to"),
    ],
)
def test_a_users_bad_estimate_is_refused(spoil, cause):
    X, y = make_counts()
    with pytest.raises(ValueError, match=f"AddOne.estimate.*{cause}"):
        MultinomialNB(smoothing=AddOne(spoil)).fit(X, y).predict(X)


@pytest.mark.parametrize("kind", [smoothing.GoodTuring, smoothing.Katz, smoothing.ChurchGale])
def test_a_word_of_one_class_argues_for_it_in_the_complement_model(kind):
    rng = np.random.default_rng(0)
    X = rng.poisson(100 / np.arange(1, 3001), (20, 3000))
    X = X[:, X.any(axis=0)]
    own = np.flatnonzero((X > 0).sum(axis=0) == 1)
    weights = multinomial_weights(Counts.from_dense(1.0 * X.sum(axis=0) - X), kind(), of_complement=True)
    assert np.array_equal(weights.to_dense()[:, own].argmin(axis=0), X[:, own].argmax(axis=0))


def test_the_complement_model_asks_for_the_complement_estimate():
    X = np.random.default_rng(0).poisson(100 / np.arange(1, 3001), (5, 3000))
    outside = Counts.from_dense(1.0 * X.sum(axis=0) - X)
    expected = multinomial_weights(outside, smoothing.GoodTuring(), of_complement=True).to_dense()
    model = ComplementNB(smoothing=smoothing.GoodTuring()).fit(X, np.arange(5))
    assert_close(model.feature_log_prob_, -expected)


def test_accuracy_on_20_newsgroups(corpus):
    model, test = TextClassifier().fit(*corpus("20news-train")), corpus("20news-test")
    for kind in NEW:
        assert model.set_params(smoothing=kind()).score(*test) >= 0.79, kind
    for smoother, expected in [
        (smoothing.Laplace(), 0.773),
        (smoothing.Laplace(0.1), 0.806),
        (smoothing.WittenBell(), 0.807),
        (smoothing.KneserNey(0.5), 0.811),
    ]:
        assert model.set_params(smoothing=smoother).score(*test) == pytest.approx(expected, abs=5e-4)

import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

import fastnb
from fastnb import TextClassifier, TextClassifierCV
from fastnb._learning import refining
from fastnb.smoothing import JelinekMercer, Laplace


def echoing_corpus(n, seed=0, n_classes=3):
    """One word is nearly always right. Eight that come together are often wrong, and mislead Naive Bayes."""
    random = np.random.default_rng(seed)
    labels = random.integers(n_classes, size=n)
    hints, echoes = (
        np.where(random.random(n) < share, labels, random.integers(n_classes, size=n))
        for share in (0.95, 0.5)
    )
    texts = [
        " ".join([f"hint{hint}", *(f"echo{echo}x{i}" for i in range(8)), *(f"w{i}" for i in noise)])
        for hint, echo, noise in zip(hints, echoes, random.zipf(1.3, (n, 5)), strict=True)
    ]
    return texts, [f"class {label}" for label in labels]


TRAIN, TEST = echoing_corpus(600), echoing_corpus(1000, seed=1)
SETTINGS = [
    {},
    {"ngram_range": (1, 2), "weighting": "binary"},
    {"weighting": "tfidf", "entropy_power": 1, "smoothing": JelinekMercer(0.3)},
    {"model": "complement", "min_df": 2},
    {"analyzer": "char_wb", "ngram_range": (3, 5), "max_features": 200},
    {"rule": "ml", "fit_prior": False},
]


def refined(**settings):
    """Return textbook Naive Bayes with a correction. Naming a smoother rules out the default model."""
    return TextClassifier(refine=True, **{"smoothing": Laplace(), **settings})


@pytest.fixture
def model():
    return refined().fit(*TRAIN)


def test_it_mends_what_naive_bayes_counts_twice(model):
    assert TextClassifier().fit(*TRAIN).score(*TEST) < 0.8
    assert model.score(*TEST) > 0.94
    assert model.predict_proba(TEST[0]).max(axis=1).mean() == pytest.approx(model.score(*TEST), abs=0.03)
    assert TextClassifierCV().fit(*TRAIN).score(*TEST) > 0.94


@pytest.mark.parametrize("settings", SETTINGS)
def test_every_output_agrees_and_survives_saving(settings, tmp_path):
    model, texts = refined(**settings).fit(*TRAIN), [*TEST[0][:50], "", "unknown"]
    scores, probabilities = model.predict_joint_log_proba(texts), model.predict_proba(texts)
    assert np.array_equal(model.predict(texts), model.classes_[scores.argmax(axis=1)])
    assert np.array_equal(model.predict(texts), model.classes_[probabilities.argmax(axis=1)])
    for text, row in zip(texts, np.sort(scores), strict=True):
        explanation = model.explain(text)
        assert explanation.score == pytest.approx(row[-1] - row[-2], abs=1e-9)
        parts = explanation.prior + sum(odds for _, odds in explanation.contributions)
        assert explanation.score == pytest.approx(parts, abs=1e-9)
    model.save(tmp_path / "model.fnb")
    for copy in (fastnb.load(tmp_path / "model.fnb"), pickle.loads(pickle.dumps(model))):
        assert copy.refine and np.array_equal(copy.predict_proba(texts), probabilities)


def test_coefficients_give_the_scores(model):
    text = TEST[0][0]
    values = np.zeros(len(model.vocabulary_))
    np.add.at(
        values, [model.vocabulary_[term] for term in model.analyze(text) if term in model.vocabulary_], 1
    )
    frequencies = [sum(term in own.split() for own in TRAIN[0]) for term in model.get_feature_names_out()]
    values = np.log1p(values) / np.linalg.norm(np.log1p(values)) * (1 + np.log(601 / np.add(frequencies, 1)))
    scores = model.predict_joint_log_proba([text])[0]
    np.testing.assert_allclose(model.coef_ @ values + model.intercept_, scores - scores.mean(), atol=1e-7)


def test_only_the_seed_changes_the_result():
    def probabilities(**settings):
        return refined(**settings).fit(*TRAIN).predict_proba(TEST[0])

    assert np.array_equal(probabilities(n_jobs=1), probabilities(n_jobs=4))
    assert np.array_equal(probabilities(random_state=5, n_jobs=1), probabilities(random_state=5, n_jobs=3))
    assert not np.array_equal(probabilities(random_state=5), probabilities(random_state=6))


def test_weights_settle_contradictions():
    texts, labels = ["good film", "good film", "dull film", "dull film"] * 20, ["a", "b", "a", "b"] * 20
    for weights, expected in (([5, 1, 1, 5], ["a", "b"]), ([0.1, 0.5, 0.5, 0], ["b", "a"])):
        model = refined().fit(texts, labels, weights * 20)
        assert model.predict(["good film", "dull film"]).tolist() == expected


def test_a_given_prior_moves_the_probabilities(model):
    leaning = refined(class_prior=[0.9, 0.05, 0.05]).fit(*TRAIN)
    assert leaning.predict_proba(TEST[0])[:, 0].mean() > model.predict_proba(TEST[0])[:, 0].mean() + 0.02


def test_updates_are_refused_and_name_the_way_back(model):
    before, plain = model.predict_proba(TEST[0]), TextClassifier().fit(*TRAIN)
    one = TRAIN[0][:1], TRAIN[1][:1]
    for change in (
        lambda: model.partial_fit(*one),
        lambda: model.forget(*one),
        lambda: model.merge(plain),
        lambda: plain.merge(model),
        lambda: model.set_params(smoothing=Laplace(0.1)).predict(one[0]),
    ):
        with pytest.raises(ValueError, match=r"set_params\(refine=False\)"):
            change()
    assert np.array_equal(model.set_params(smoothing=None).predict_proba(TEST[0]), before)
    model.set_params(refine=False).forget(*one)
    assert np.array_equal(model.predict_proba(TEST[0]), plain.forget(*one).predict_proba(TEST[0]))
    with pytest.raises(NotFittedError, match="needs the documents"):
        model.set_params(refine=True).predict(one[0])


@pytest.mark.parametrize("n", [1, 2, 5, 19, 21, 60])
@pytest.mark.parametrize("n_classes", [1, 2, 30])
def test_tiny_corpora(n, n_classes):
    labels = np.arange(n) % n_classes
    texts = [f"word{label} shared" for label in labels]
    model = refined().fit(texts, labels)
    assert np.array_equal(model.predict(texts), labels)
    np.testing.assert_allclose(model.predict_proba([*texts, ""]).sum(axis=1), 1)


def test_a_corpus_past_the_limit_is_counted_whole_and_refined_on_a_sample(monkeypatch):
    monkeypatch.setattr(refining, "MAX_ENTRIES", 3000)
    model = refined().fit(iter(TRAIN[0]), TRAIN[1])
    assert model.class_count_.sum() == 600 and model.score(*TEST) > 0.9


def test_a_model_with_no_weight_or_no_terms_is_refused_for_that():
    with pytest.raises(ValueError, match="at least one non-zero"):
        refined().fit(["aa", "bb"], [0, 1], [0, 0])
    with pytest.raises(ValueError, match="vocabulary is empty"):
        refined(min_df=2).fit(["aa", "bb"], [0, 1])


def test_one_unsmoothed_class_saves_and_loads(tmp_path):
    model = refined(smoothing=Laplace(0), model="complement").fit(["aa", "bb"], [0, 0])
    model.save(tmp_path / "model.fnb")
    assert fastnb.load(tmp_path / "model.fnb").predict_proba(["aa"]).tolist() == [[1]]

"""Objects to pickle, and the questions to ask them. Recorded answers depend on this data: only add to it."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator

import fastnb
from fastnb import bayes, smoothing
from fastnb.io import Batch

COMPACT_SIZE = "20kB"
TEXTS = [
    "the red apple and the red cherry",
    "a blue sky over the blue sea",
    "green grass and green leaves",
    "red wine with a ripe cherry",
    "the deep sea is blue",
    "leaves of the tall green tree",
    "ripe apple pie at the café",
    "clouds in the sky over red roofs",
    "the apple tree in the grass",
]
LABELS = ["a", "b", "c"] * 3
# Calibration needs more documents, and some mistakes.
MANY_TEXTS = [f"{first} {second}" for first in TEXTS for second in TEXTS] * 3
MANY_LABELS = [label for label in LABELS for _ in TEXTS] * 3
NUMBERS = np.random.RandomState(0).randint(0, 4, size=(9, 5))  # RandomState's stream is frozen
TABLE = {
    "height": [1.5, 2.25, 3.0, 1.0, 2.5, 3.75, 1.25, np.nan, 2.75],
    "shape": ["round", "flat", "long", "round", None, "long", "flat", "flat", "round"],
    "visits": NUMBERS[:, 0],
    "note": TEXTS,
}
KINDS = {"height": "gaussian", "shape": "categorical", "visits": "poisson", "note": "text"}
WORD_COUNTS = np.random.RandomState(0).geometric(0.45, size=(2, 30)) - 1
# Spellings that one release may tell apart and another may not. A stored model keeps its own reading of them.
CITY_TEXTS = [*TEXTS, "İstanbul and İzmir", "istanbul or izmir", "running to Straße 12 :-) $5!"]
CITY_LABELS = ["a", "b", "c"] * 4
MANY_CITY_TEXTS = [f"{first} {second}" for first in CITY_TEXTS for second in CITY_TEXTS] * 2
MANY_CITY_LABELS = [label for label in CITY_LABELS for _ in CITY_TEXTS] * 2
TEXT_QUESTIONS = ["İstanbul", "istanbul", "İZMİR", "", "unheard", "runs, STRASSE :-) $5!"]
TAGS = {"a": ["a"], "b": ["a", "b"], "c": ["c"]}  # every document has a label
CUSTOMERS = TABLE | {
    "note": CITY_TEXTS[3:],
    "title": CITY_TEXTS[:2:-1],
    "plan": ["Free", "free", "Team", "Free", "free", "Team", "Free", "Team", "free"],
    "region": ["NA", "EU", "APAC", "NA", "EU", "EU", "NA", "APAC", "APAC"],
    "Signup Date": ["2026-01-15", "2026-02-20", "2026-03-25"] * 2 + ["2026-02-20"] * 3,
    "price": ["2,027", "3,500", "980", "2,027", "980", "980", "3,500", "3,500", "2,027"],
    "fee": [5.0, 4.5, 7.0, 5.0, 6.5, 3.0, 5.0, 5.5, 8.0],  # constant in class a
    "age": [21, 35, 50, 24, 41, 67, 33, 38, 45],
    "active": [True, False, True, True, False, False, True, True, False],
    "id": list(range(9)),
}
CUSTOMER_KINDS = KINDS | {"fee": "gaussian", "age": "binned", "id": "ignored"}
# Each question is one cell, in a row whose other cells are missing.
CELL_QUESTIONS = {
    "plan": ["Free", "free", "FREE"],
    "region": ["NA", "na"],
    "Signup Date": ["2026-01-15", "15 January 2026", "2026-01-16"],
    "price": ["2,027", "2027", "$2,027"],
    "fee": [5.0, 5.001],
    "note": ["İstanbul", "istanbul"],
    "title": ["İstanbul", "istanbul"],
    "age": [22, 60],
}


def inputs_for(name):
    """Return the rows that the example of this name is asked about, and that it can learn from."""
    if "customers" in name:
        return CUSTOMERS
    if "Mixed" in name:
        return TABLE
    return TEXTS if "Text" in name or "Vectorizer" in name else NUMBERS


def labels_for(name, labels=LABELS):
    return [TAGS[label] for label in labels] if "MultiLabel" in name else labels


def examples():
    """Return each object by name. A name starts with the object's class."""
    unfitted = [
        ("unfitted", fastnb.TextClassifier(smoothing=smoothing.WittenBell(), min_df=2)),
        ("unfitted", fastnb.CountVectorizer(binary=True)),
        ("unfitted", fastnb.MultiLabelTextClassifier(refine=False)),
        ("unfitted", fastnb.MixedNBCV(KINDS, random_state=0)),
    ]
    fitted = _by_name(_estimators())
    for name, model in fitted.items():
        rows = inputs_for(name)
        model.fit(*((CITY_TEXTS, labels_for(name, CITY_LABELS)) if rows is TEXTS else (rows, LABELS)))
    fitted |= _by_name([*_tuned_estimators(), *_changed_after_fit()])
    plain = [("", value) for value in (*_smoothers(), *_priors())]
    return fitted | _by_name([*_opened_from_files(fitted), *_results(fitted), *unfitted, *plain])


def _by_name(variants):
    return {f"{type(value).__name__}-{variant}".rstrip("-"): value for variant, value in variants}


def _tuned_estimators():
    text, many = fastnb.TextClassifier, (MANY_CITY_TEXTS, MANY_CITY_LABELS)
    tagger = fastnb.MultiLabelTextClassifier(random_state=0)
    # Some labels are wrong, so that the tuned probabilities are not all 0 and 1.
    customers = {column: list(cells) * 5 for column, cells in CUSTOMERS.items()}, LABELS * 4 + sorted(LABELS)
    return [
        ("calibrated", text(calibrate=True, random_state=0).fit(*many)),
        ("refined", text(refine=True, calibrate=True, random_state=0).fit(*many)),
        ("unlabelled", text().fit(CITY_TEXTS, CITY_LABELS, unlabelled=MANY_CITY_TEXTS[::7])),
        ("", fastnb.TextClassifierCV(random_state=0).fit(*many)),
        ("tuned", tagger.fit(MANY_CITY_TEXTS, labels_for("MultiLabel", MANY_CITY_LABELS))),
        ("customers", fastnb.MixedNBCV(CUSTOMER_KINDS | {"title": "text"}, random_state=0).fit(*customers)),
    ]


def _opened_from_files(fitted):
    opened = []
    with tempfile.TemporaryDirectory() as folder:
        for name in ("TextClassifier-refined", "MultiLabelTextClassifier"):
            fitted[name].save(path := Path(folder, f"{name}-compact.fnb"), max_size=COMPACT_SIZE)
            kind = type(fitted[name]).__name__
            opened += [("compact", fastnb.load(path)), (f"{kind}-compact", fastnb.Predictor.load(path))]
        for name in ("TextClassifier", "MultiLabelTextClassifier", "MixedNB-customers", "GaussianNB"):
            fitted[name].save(path := Path(folder, f"{name}.fnb"))
            opened.append((name, fastnb.Predictor.load(path)))
    return opened


def _results(fitted):
    counts = smoothing.Counts.from_dense(WORD_COUNTS.astype(float))
    return [
        ("", fitted["TextClassifier"].explain("red sky")),
        ("multi-label", fitted["MultiLabelTextClassifier"].explain("red sky", "b")),
        ("table", fitted["MixedNB"].explain({column: cells[0] for column, cells in TABLE.items()})),
        ("", fastnb.audit(CITY_TEXTS * 2, CITY_LABELS * 2, classifier=fastnb.TextClassifier())),
        ("", Batch(TEXTS[:2], LABELS[:2], {"id": ["1", "2"]})),
        ("", counts),
        ("", smoothing.WittenBell().estimate(counts)),
    ]


def _estimators():
    text = fastnb.TextClassifier
    return [
        ("", text()),
        ("tfidf", text(model="complement", weighting="tfidf", ngram_range=(1, 2))),
        ("entropy", text(entropy_power=0.5, smoothing=smoothing.JelinekMercer(0.3))),
        ("gibbs", text(rule="gibbs", random_state=3)),
        ("bayes", text(rule="bayes", class_prior=[0.5, 0.3, 0.2])),
        ("english", text(stop_words="english", model="bernoulli")),
        ("pruned", text(stop_words=["the", "and"], min_df=2, drop_top=1, max_features=8, max_memory="1GB")),
        ("characters", text(analyzer="char_wb", ngram_range=(2, 2), weighting="binary")),
        ("symbols", text(symbols=True)),
        ("stemmed", text(stemmer="english")),
        ("", fastnb.MultiLabelTextClassifier(random_state=0)),
        ("unrefined", fastnb.MultiLabelTextClassifier(refine=False, threshold=0.4, random_state=0)),
        ("", fastnb.MultinomialNB(alpha=0.5)),
        ("gibbs", fastnb.MultinomialNB(rule="gibbs", random_state=3)),
        ("bayes", fastnb.MultinomialNB(rule="bayes")),
        ("smoothed", fastnb.MultinomialNB(smoothing=smoothing.MEstimate(2.0), class_prior=[0.5, 0.3, 0.2])),
        ("", fastnb.BernoulliNB(binarize=1.0)),
        ("", fastnb.ComplementNB(norm=True)),
        ("", fastnb.PoissonNB(beta=2.0)),
        ("", fastnb.CategoricalNB(min_categories=5, handle_unknown="ignore")),
        ("gibbs", fastnb.CategoricalNB(rule="gibbs", random_state=3)),
        ("", fastnb.GaussianNB(var_smoothing=0.01)),
        ("shared", fastnb.GaussianNB(shared_variance=True)),
        ("bayes", fastnb.GaussianNB(prior=bayes.NormalInverseGamma(1.0, 2.0, 3.0, 4.0), rule="bayes")),
        ("", fastnb.MixedNB(KINDS)),
        ("customers", fastnb.MixedNB(CUSTOMER_KINDS | {"title": text(weighting="binary")})),
        ("", fastnb.CountVectorizer(stop_words="english", ngram_range=(1, 2))),
        ("", fastnb.TfidfVectorizer(sublinear_tf=True)),
        ("", fastnb.HashingVectorizer(n_features=16)),
    ]


def _changed_after_fit():
    # A batch with far fewer terms than the model is held apart, as an addend.
    batches = fastnb.TextClassifier().partial_fit(CITY_TEXTS, CITY_LABELS)
    batches.partial_fit(["red plum jam on warm toast"], ["a"]).partial_fit(["sea"], ["b"])
    # New settings wait for the next use.
    pending = fastnb.TextClassifier().fit(CITY_TEXTS, CITY_LABELS)
    pending.set_params(smoothing=smoothing.Laplace(0.1), min_df=2)
    # Small updates between predictions wait beside the weights.
    online = fastnb.TextClassifier().fit(CITY_TEXTS, CITY_LABELS)
    for text, label in [("İstanbul plum", "a"), ("sea", "b")]:
        online.predict([text])
        online.partial_fit([text], [label])
    return [("batches", batches), ("pending", pending), ("online", online)]


def _smoothers():
    return [
        smoothing.AbsoluteDiscounting(0.6),
        smoothing.ChurchGale(),
        smoothing.GoodTuring(),
        smoothing.JelinekMercer(0.3, background="uniform"),
        smoothing.Katz(3),
        smoothing.KneserNey(0.7),
        smoothing.Laplace(0.5),
        smoothing.MEstimate(2.0),
        smoothing.PitmanYor(0.4, strength=2.0),
        smoothing.WittenBell(),
    ]


def _priors():
    return [
        bayes.Beta(2.0, 3.0),
        bayes.BetaBinomial(20, 2.0, 3.0).update(2, 1),
        bayes.Dirichlet([2.0, 3.0, 4.0]),
        bayes.Gamma(3.0, 2.0),
        bayes.Hypotheses({"fair": 3, "bent": 1}).update({"fair": 0.5, "bent": 0.9}),
        bayes.InverseGamma(3.0, 2.0),
        bayes.Normal(1.0, 2.0),
        bayes.NormalInverseGamma(1.0, 2.0, 3.0, 4.0),
        bayes.NormalInverseWishart([0.0, 1.0], 2.0, 5.0, [[2.0, 0.5], [0.5, 1.0]]),
    ]


EVIDENCE = {
    "Beta": {"successes": 3, "failures": 1},
    "BetaBinomial": {"successes": 3, "failures": 1},
    "Dirichlet": {"counts": [1, 0, 2]},
    "Gamma": {"observations": [1, 4]},
    "Hypotheses": {"likelihoods": {"fair": 0.5, "bent": 0.1}},
    "InverseGamma": {"observations": [0.5, 2.0], "known_mean": 1.0},
    "Normal": {"observations": [0.5, 2.0], "known_variance": 1.0},
    "NormalInverseGamma": {"observations": [0.5, 2.0]},
    "NormalInverseWishart": {"observations": [[0.5, 2.0], [1.0, 0.0]]},
}


def answers(name, value):
    """What the object says to fixed questions, in JSON's types."""
    if name.endswith("-unfitted"):
        # Fitting makes a model of the running release, which may read the spellings in its own way.
        return _plain(_ask(name, value.fit(inputs_for(name), labels_for(name))))
    return _plain(_ask(name, value) | _ask_about_spellings(name, value))


def _ask_about_spellings(name, value):
    if "Vectorizer" in name:
        return {"spellings": value.transform(TEXT_QUESTIONS[:3]).toarray()}
    if "customers" in name:
        cells = [(column, cell) for column, cells in CELL_QUESTIONS.items() for cell in cells]
        rows = {column: [cell if column == asked else None for asked, cell in cells] for column in CUSTOMERS}
    elif "Text" in name:
        rows = TEXT_QUESTIONS
    else:
        return {}
    said = {"labels": value.predict(rows), "proba": value.predict_proba(rows)}
    if isinstance(value, fastnb.TextClassifier):
        said["terms"] = [value.analyze(text) for text in rows]
    return {"spellings": said}


def _ask(name, value):
    rows = inputs_for(name)
    if isinstance(value, fastnb.Predictor):
        return {"labels": value.predict(rows), "proba": value.predict_proba(rows), "classes_": value.classes_}
    if isinstance(value, fastnb.HashingVectorizer):
        return {"counts": value.transform(TEXTS[:2]).toarray()}
    if "Vectorizer" in name:
        return {"terms": value.get_feature_names_out(), "counts": value.transform(TEXTS[:2]).toarray()}
    if isinstance(value, BaseEstimator):
        said = {"labels": value.predict(rows), "log_proba": value.predict_log_proba(rows)}
        kept = ("classes_", "class_count_", "columns_", "column_weights_", "best_score_", "threshold_")
        return said | {key: getattr(value, key) for key in kept if hasattr(value, key)}
    if isinstance(value, smoothing.Counts):
        return {"counts": value.to_dense()}
    if "AuditReport" in name:
        return {key: getattr(value, key) for key in ("suspects", "probability", "suggested", "accuracy")}
    if isinstance(value, smoothing.Smoother):
        estimate = value.estimate(smoothing.Counts.from_dense(WORD_COUNTS.astype(float)))
        return {"params": value.get_params(), "estimate": estimate._asdict()}
    if evidence := EVIDENCE.get(type(value).__name__):
        before, after = (
            belief.posterior if isinstance(belief, bayes.Hypotheses) else belief.mean()
            for belief in (value, value.update(**evidence))
        )
        return {"before": before, "after": after, "evidence": value.log_marginal_likelihood(**evidence)}
    return value._asdict()


def _plain(value):
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, float):
        return round(value, 11)  # enough for the tests' tolerance, and shorter to store
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value

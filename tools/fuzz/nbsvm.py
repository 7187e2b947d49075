"""The default model fits, learns, forgets and merges odd little corpora, beside a twin in threads."""

import pickle
from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import pyarrow as pa

import fastnb
from fastnb._learning.nbsvm import descent
from fastnb._models.nbsvm import counting, model, statistics, table
from tools.fuzz.damage import check_answers, damaged_bytes
from tools.fuzz.refinement import WEIGHTS
from tools.fuzz.text import any_text, known_text, packed

FAIR_REFUSALS = ("The vocabulary is empty", "weight")
OPTIONS = [
    *[{}] * 8,
    {"stemmer": "english"},
    {"stop_words": ["w0", "ab"]},
    {"tokenizer": str.split},
    {"symbols": True},
    {"lowercase": False, "min_length": 3},
    {"min_df": 2},
    {"max_features": 5},
    {"fit_prior": False},
    {"analyzer": "word", "ngram_range": (1, 2)},
    {"analyzer": "char_wb", "ngram_range": (2, 4)},
]
# With these, a little corpus takes the paths of a large one. None of them may change a bit of any result.
SMALL_LIMITS = {
    counting: {"CHUNK_COST": 500, "COST_PER_PARTITION": 500},
    descent: {"THREAD_ENTRIES": 0, "MAX_DUALS": 1},
    model: {"LOOKUP_COST": 0, "CHARACTER_COST": 0},
    statistics: {"SMALLEST_LAYER": 1},
    table: {"TERMS_AT_ONCE": 500},
}


@contextmanager
def small_limits():
    with ExitStack() as stack:
        for module, limits in SMALL_LIMITS.items():
            stack.enter_context(patch.multiple(module, **limits))
        yield


def new_classifier(options, n_jobs=1):
    return fastnb.TextClassifier(
        **{"analyzer": "mixed", "min_length": 1} | options, refine=True, n_jobs=n_jobs
    )


def random_rows(rng, n_classes, weights):
    """Return (text, label, weight) rows. Some texts are empty, copies, long or in any script."""
    rows, n_words = [], rng.choice([1, 3, 30, 3000])
    for _ in range(rng.choice([1, 1, 2, 5, 21, 60])):
        label, length = rng.randrange(n_classes), rng.choice([0, 1, 4, 40] * 9 + [700])
        text = " ".join(f"w{rng.choice([label, rng.randrange(n_words)])}" for _ in range(length))
        text = rng.choice([any_text, known_text])(rng) if rng.random() < 0.15 else text
        rows += [(text, label, rng.choice(weights))] * rng.choice([1, 1, 1, 1, 11])
    return rows


def apply_step(classifier, step, rows, options, path):
    """Return the classifier after one step, which may be the same object."""
    texts, labels, weights = map(list, zip(*rows, strict=True))
    if step == "merge":
        return classifier.merge(new_classifier(options, classifier.n_jobs).fit(texts, labels, weights))
    if step == "pickle":
        return pickle.loads(pickle.dumps(classifier))
    if step == "save":
        classifier.save(path, overwrite=True)
        return fastnb.load(path).set_params(n_jobs=classifier.n_jobs)
    return getattr(classifier, step)(texts, labels, sample_weight=weights)


def check_counts(classifier, rows):
    """Check that the model has counted the documents that it has learnt and not forgotten, and no others."""
    counted = classifier._model.statistics
    expected = Counter(
        (term, label) for text, label, weight in rows if weight for term in set(classifier.analyze(text))
    )
    terms, cells = np.array(counted.table.terms.to_list(), object), counted.table.cells
    pairs = zip(terms[counted.table.cell_terms], counted.classes[cells[:, 0]].tolist(), strict=True)
    assert +Counter(dict(zip(pairs, cells[:, 1].tolist(), strict=True))) == expected, "wrong counts"


def choose_step(rng, learnt, new_rows, options):
    """Return a step, its rows, and the rows that the model holds after it."""
    step = rng.choice(["partial_fit"] * 3 + ["forget"] * 2 + ["merge", "pickle", "save"]) if learnt else "fit"
    if step == "forget" and len(learnt) > 1:
        shuffled, cut = rng.sample(learnt, len(learnt)), rng.choice([1, rng.randrange(1, len(learnt))])
        if any(weight for _, _, weight in shuffled[cut:]):
            return step, shuffled[:cut], shuffled[cut:]
    if step in ("forget", "pickle", "save"):
        return "pickle" if step == "pickle" or "tokenizer" in options else "save", new_rows, learnt
    return step, new_rows, learnt + new_rows


def run_steps(rng, folder):
    options, n_classes = rng.choice(OPTIONS), rng.choice([1, 2, 2, 3, 5, 9, 40, 150])
    weights, path = rng.choice([[1]] * 6 + WEIGHTS), folder / "model.fnb"
    classifier, twin, learnt = new_classifier(options), new_classifier(options, 3), []
    for _ in range(rng.randint(1, 6)):
        step, rows, after = choose_step(rng, learnt, random_rows(rng, n_classes, weights), options)
        queries = [text for text, _, _ in rows[:5] + learnt[:5]] + ["", any_text(rng)]
        before = classifier.predict_joint_log_proba(queries) if learnt else None
        try:
            classifier = apply_step(classifier, step, rows, options, path)
        except ValueError as error:
            if not any(words in str(error) for words in FAIR_REFUSALS):
                raise
            if not learnt:
                return False
            step, after = "refused", learnt
        learnt, scores = after, classifier.predict_joint_log_proba(queries)
        if step in ("pickle", "save", "refused"):
            assert np.array_equal(scores, before), f"the scores changed in the step {step!r}"
        with small_limits():
            twin = twin if step == "refused" else apply_step(twin, step, rows, options, path)
            assert np.array_equal(twin.predict_joint_log_proba(queries), scores), f"twins differ after {step}"
        check_answers(classifier, queries)
    check_counts(twin, learnt)
    if len(classifier.classes_) > 1:
        classifier.explain(queries[0])
        classifier.top_features()
    return True


def read_any_container(rng, folder):
    """Check that bytes and Arrow give the scores of str, and that only invalid UTF-8 is refused."""
    options = rng.choice(OPTIONS)
    contents = [b"never empty at all"] * 2 + [any_text(rng).encode(errors="ignore") for _ in range(3)]
    if rng.random() < 0.5:
        contents[-1] = damaged_bytes(rng, contents[-1])[:5000]
    column = rng.choice([contents, packed(contents, pa.string()), packed(contents, pa.binary())])
    texts, labels = [content.decode(errors="ignore") for content in contents], [0, 1, 0, 1, 0]
    is_valid = texts[-1].encode() == contents[-1]
    try:
        scores = new_classifier(options).fit(column, labels).predict_joint_log_proba(column)
    except ValueError:
        assert not is_valid, "valid UTF-8 was refused"
        return False
    assert is_valid, "invalid UTF-8 was accepted"
    assert np.array_equal(scores, new_classifier(options).fit(texts, labels).predict_joint_log_proba(texts))
    return True


def run(rng, folder):
    return rng.choice([run_steps, run_steps, read_any_container])(rng, folder)

"""An example of each kind of model, and the trials that need a process of their own."""

import gc
import os
import pickle
import signal
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import sparse

from fastnb import CategoricalNB, GaussianNB, MultinomialNB, TextClassifier, TextClassifierCV
from tests.support import make_texts

KINDS = {"text": TextClassifier, "count": MultinomialNB, "gaussian": GaussianNB, "categorical": CategoricalNB}


def example(kind, n_rows, n_classes=3, n_jobs=1):
    """An unfitted model, and X and y for it. The kind "default" is the default model of text."""
    model = (KINDS | {"default": TextClassifierCV})[kind](n_jobs=n_jobs)
    if kind in ("text", "default"):
        return model, *make_texts(n_rows, n_classes, n_words=n_rows, length=40)
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(n_rows, 30), dtype=np.int32), np.arange(n_rows) % n_classes
    X[0] = 3  # so that any start of X has the highest category
    return model, sparse.csr_array(X) if kind == "count" else X, y


def fork_after_use():
    """Print the exit code of a child that trains and predicts in threads, as its parent did."""
    examples = [example(kind, 40_000, n_jobs=2) for kind in KINDS if kind != "text"]
    examples += [example("text", 5000, n_jobs=2), example("default", 2000, n_classes=8, n_jobs=2)]

    def answers():
        return [model.predict_proba(X).tobytes() for model, X, _ in examples]

    def train():
        for model, X, y in examples:
            model.fit(X, y)

    train()
    expected = answers()
    if os.fork() == 0:
        signal.alarm(60)  # a child that hangs must not outlive the test
        inherited = answers()
        train()
        os._exit(0 if inherited == answers() == expected else 1)
    print(os.waitstatus_to_exitcode(os.wait()[1]))


def memory_in_use():
    """Bytes of address space, and resident bytes."""
    pages = Path("/proc/self/statm").read_text().split()[:2]
    return [int(count) * os.sysconf("SC_PAGE_SIZE") for count in pages]


def succeeds_within(n_bytes, call, *arguments):
    import resource

    usual = resource.getrlimit(resource.RLIMIT_AS)
    in_use, ballast = memory_in_use()[0], []
    resource.setrlimit(resource.RLIMIT_AS, (in_use, usual[1]))
    with suppress(MemoryError):
        while True:  # take up the large free blocks that malloc already holds
            ballast.append(np.empty(1 << 15, np.uint8))
    resource.setrlimit(resource.RLIMIT_AS, (in_use + n_bytes, usual[1]))
    try:
        call(*arguments)
    except MemoryError:
        return False
    finally:
        resource.setrlimit(resource.RLIMIT_AS, usual)
    return True


def train_under_caps(step=1 << 17):
    """Raise a cap until training, and then predicting, succeeds. Print how often each was refused."""
    np.setbufsize(64)  # NumPy crashes if it cannot allocate a ufunc's buffer
    for kind in KINDS:
        model, X, y = example(kind, 10_000, n_classes=500)
        model.fit(X[:1000], np.arange(1000) % 500)
        twin = pickle.loads(pickle.dumps(model))
        for call, arguments in (model.partial_fit, (X, y)), (model.predict_proba, (X[:1000],)):
            before, n_refusals = twin.predict_log_proba(X[:20]), 0
            while not succeeds_within(step * n_refusals**2, call, *arguments):
                n_refusals += 1
                assert np.array_equal(model.class_count_, twin.class_count_)
                if call == model.partial_fit:  # after the others, this would build the table with no cap
                    assert np.array_equal(model.predict_log_proba(X[:20]), before)
            if call == model.partial_fit:
                twin.partial_fit(X, y)
            print(n_refusals)
        assert np.array_equal(model.predict_log_proba(X[:20]), twin.predict_log_proba(X[:20]))


def change_default_model_under_caps(step=1 << 19):
    """Raise a cap until each change of the default model succeeds. Print how often each was refused."""
    np.setbufsize(64)
    model, X, y = example("default", 2000, n_classes=8)
    twin = pickle.loads(pickle.dumps(model.fit(X[:50], y[:50])))
    for name, n_rows in ("fit", 2000), ("partial_fit", 500), ("forget", 500):
        before, n_refusals = twin.predict_log_proba(X[:20]), 0
        while not succeeds_within(step * n_refusals**2, getattr(model, name), X[:n_rows], y[:n_rows]):
            n_refusals += 1
            assert np.array_equal(model.predict_log_proba(X[:20]), before)
        getattr(twin, name)(X[:n_rows], y[:n_rows])
        assert np.array_equal(model.predict_log_proba(X[:20]), twin.predict_log_proba(X[:20]))
        print(n_refusals)


def measure_growth(work, n_warm_ups, n_turns):
    """Print the growth in resident bytes and in objects over `n_turns` calls of `work(turn)`."""

    def usage_after(count):
        for turn in range(count):
            work(turn)
            if turn % 50 == 49:
                gc.collect()  # empties Python's free lists, which would hold up to a megabyte or two
        gc.collect()
        sys._clear_type_cache()
        return np.array([memory_in_use()[1], sys.getallocatedblocks()])

    before = usage_after(n_warm_ups)
    print(*usage_after(n_turns) - before)


def use_default_model_often(n_turns):
    """Fit, update, forget, merge and predict with the default model, and print the growth in memory."""
    model, X, y = example("default", 12)

    def use_model(_):
        model.fit(X, y).partial_fit(X[:3], y[:3]).forget(X[:1], y[:1]).merge(model).predict(X)

    measure_growth(use_model, 10, n_turns)


def fit_often(n_fits):
    """Fit each kind in turn, and often predict. Print the growth in resident bytes and in objects."""
    examples = [example(kind, 6) for kind in KINDS]

    def fit_each(turn):
        for model, X, y in examples:
            model.fit(X, y)
            if turn % 4 == 0:
                model.predict(X)

    measure_growth(fit_each, 200 // len(examples), n_fits // len(examples))

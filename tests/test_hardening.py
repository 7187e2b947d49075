"""The models under stress: threads, fork, Ctrl-C, lack of memory, long use, huge counts and hostile words."""

import itertools
import os
import signal
import string
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastnb import MultinomialNB, TextClassifier, load
from fastnb._base.threads import run_tasks
from fastnb._models.text.model import TextModel
from tests.stress import KINDS, example
from tests.support import assert_close, run_python

every_kind = pytest.mark.parametrize("kind", KINDS)
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and interval timers")
needs_plain_linux = pytest.mark.skipif(
    sys.platform != "linux" or "asan" in os.environ.get("LD_PRELOAD", "") or "FASTNB_EMULATED" in os.environ,
    reason="measures and caps memory, which needs Linux's own allocator and no emulator",
)


@pytest.fixture
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


@every_kind
def test_predictions_during_partial_fit_come_from_one_whole_model(kind, frequent_switches):
    model, X, y = example(kind, 600)
    twin = example(kind, 600)[0].fit(X[:200], y[:200])
    batches = [(X[start : start + 20], y[start : start + 20]) for start in range(200, 600, 20)]
    stages = [twin.predict_log_proba(X).tobytes()]
    stages += [twin.partial_fit(*batch).predict_log_proba(X).tobytes() for batch in batches]
    model.fit(X[:200], y[:200])
    together = threading.Barrier(7, timeout=60)

    def predict():
        for step in range(len(batches)):
            together.wait()
            for _ in range(2):
                assert model.predict_log_proba(X).tobytes() in stages[step : step + 2]

    with ThreadPoolExecutor(6) as pool:
        readers = [pool.submit(predict) for _ in range(6)]
        for batch in batches:
            together.wait()
            model.partial_fit(*batch)
        for reader in readers:
            reader.result()
    assert model.predict_log_proba(X).tobytes() == stages[-1]


def test_a_prediction_after_set_params_does_not_undo_partial_fit(monkeypatch):
    model, X, y = example("text", 60)
    model.fit(X, y).set_params(min_count=2)
    with_settings = TextModel.with_settings

    def train_meanwhile(settings, other):
        monkeypatch.undo()
        model.partial_fit(X, y)
        return with_settings(settings, other)

    monkeypatch.setattr(TextModel, "with_settings", train_meanwhile)
    model.predict(X)
    assert model.class_count_.sum() == 120


@needs_posix
def test_fork_after_use():
    assert run_python("from tests.stress import fork_after_use; fork_after_use()") == "0"


@contextmanager
def stopped_by_ctrl_c():
    """Press Ctrl-C at the 25th tick of a CPU timer. A kernel deaf to signals lets only one through."""
    ticks = itertools.count(1)
    usual = signal.signal(signal.SIGVTALRM, lambda *_: next(ticks) == 25 and signal.default_int_handler(*_))
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.005, 0.005)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)


@needs_posix
@pytest.mark.parametrize("method", ["fit", "partial_fit", "predict"])
def test_ctrl_c_within_one_huge_document(method):
    texts = ["abab", "cdcd"]
    model = TextClassifier(analyzer="char", ngram_range=(1, 32)).fit(texts, [0, 1])
    before = model.predict_log_proba(texts)
    # A prediction stops at an unknown n-gram, so it needs more text to look for signals as often.
    arguments = [["ab" * 15_000_000]] if method == "predict" else [["ab" * 3_000_000], [0]]
    with stopped_by_ctrl_c():
        getattr(model, method)(*arguments)
    assert_array_equal(model.predict_log_proba(texts), before)


def test_ctrl_c_stops_a_helper_thread_within_its_document():
    model = TextClassifier(analyzer="char", ngram_range=(1, 32)).fit(["abab", "cdcd"], [0, 1])
    started, answers = threading.Event(), []

    def work(thread, _):
        if thread == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        answers.append(model.predict(["ab" * 3_000_000]))

    with pytest.raises(KeyboardInterrupt):
        run_tasks(work, range(2), 2)
    assert answers == []


@needs_posix
@pytest.mark.parametrize("n_jobs", [1, 2])
@every_kind
def test_ctrl_c_in_a_prediction_with_many_classes(kind, n_jobs):
    model, X, y = example(kind, 8000, n_classes=4000, n_jobs=n_jobs)
    before = model.fit(X, y).predict(X[:50])
    many = X * 50 if kind == "text" else X[np.arange(400_000) % 8000]
    with stopped_by_ctrl_c():
        model.predict(many)
    assert_array_equal(model.predict(X[:50]), before)


@needs_plain_linux
def test_lack_of_memory_leaves_the_model_as_it_was():
    # A fixed threshold makes glibc return large blocks, so that the cap counts what is in use.
    code = "from tests.stress import train_under_caps; train_under_caps()"
    n_refusals = run_python(code, MALLOC_MMAP_THRESHOLD_="65536", MALLOC_TRIM_THRESHOLD_="65536").split()
    assert len(n_refusals) == 2 * len(KINDS)
    assert min(map(int, n_refusals)) > 0


@needs_plain_linux
def test_thousands_of_fits_leak_nothing():
    n_bytes, n_objects = map(int, run_python("from tests.stress import fit_often; fit_often(2500)").split())
    assert n_bytes < 1 << 19
    assert n_objects < 500


@every_kind
def test_counts_past_32_bits(kind, tmp_path):
    model, X, y = example(kind, 60)
    weighted = example(kind, 60)[0].fit(X, y, sample_weight=np.full(60, 2**33)).partial_fit(X, y)
    model.fit(X, y)
    for _ in range(33):
        model = model.merge(model)
    model.partial_fit(X, y).save(tmp_path / "model.fnb")
    model = load(tmp_path / "model.fnb")
    assert model.class_count_.tolist() == [20 * (2**33 + 1)] * 3
    assert_close(model.predict_log_proba(X), weighted.predict_log_proba(X))
    assert_array_equal(model.predict(X), weighted.predict_log_proba(X).argmax(axis=1))


def test_term_frequencies_past_32_bits():
    model = TextClassifier().fit(["aa " * 70_000 + "bb", "bb cc"], [0, 1])
    for _ in range(32):
        model = model.merge(model)
    assert model.feature_count_.tolist() == [[70_000 << 32, 1 << 32, 0], [0, 1 << 32, 1 << 32]]
    assert model.set_params(min_df=2**32 + 1).get_feature_names_out().tolist() == ["bb"]
    assert model.set_params(min_df=1, min_count=2**34).get_feature_names_out().tolist() == ["aa"]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64])
def test_matrix_sums_past_32_bits(layout, dtype):
    largest = min(np.iinfo(dtype).max, 2**40 + 1)
    X = layout(np.array([[largest, 1], [1, largest]] * 5, dtype))
    model = MultinomialNB().fit(X, [0, 1] * 5)
    assert model.feature_count_.tolist() == [[5 * largest, 5], [5, 5 * largest]]
    assert model.predict(X).tolist() == [0, 1] * 5


def words_in_one_cache_slot():
    """The cache hashes the sum of bytes 0 to 7 and bytes 8 to 10, which these words all share."""
    letters = string.ascii_lowercase
    mirror = str.maketrans(letters, letters[::-1])
    starts = map("".join, itertools.product(letters, repeat=3))
    return [f"{start}xxxxx{start.translate(mirror)}" for start in starts]


HOSTILE_WORDS = {
    "one cache slot": words_in_one_cache_slot,
    "same first 8 bytes": lambda: ["x" * 8 + word[:3] for word in words_in_one_cache_slot()],
    "same ends": lambda: [f"{'x' * 100}{i:05}{'x' * 100}" for i in range(20_000)],
    "permuted blocks": lambda: ["".join(p) for p in itertools.permutations([c * 16 for c in "abcdefg"])],
    # These collide under the hashes h * 33 + byte and h * 31 + byte.
    "times 33": lambda: ["".join(p) for p in itertools.product(["az", "bY"], repeat=14)],
    "times 31": lambda: ["".join(p) for p in itertools.product(["Aa", "BB"], repeat=14)],
}


@pytest.mark.parametrize("family", HOSTILE_WORDS)
def test_crafted_words_are_spread_out_and_counted_apart(family):
    words = HOSTILE_WORDS[family]()
    tokens = words + words[::3]
    model = TextClassifier(lowercase=False).fit([" ".join(tokens)], [0])
    assert dict(zip(model.get_feature_names_out(), model.feature_count_[0], strict=True)) == Counter(tokens)
    # At half load, a random hash makes a run this long less than once in 10^12 tables.
    assert 0 < model._model._vocabulary.longest_run() < 250

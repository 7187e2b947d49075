"""The default model from end to end: its bits are the same everywhere, and it stands up to stress."""

from random import Random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastnb._learning.nbsvm.fitting import count_sample, fit_model
from tests.nbsvm.reference import make_corpus, make_sample, table_rows, untrained_model
from tests.nbsvm.test_terms import ALPHABETS, random_texts, terms_of
from tests.stress import example
from tests.support import run_python
from tests.test_hardening import needs_plain_linux, needs_posix, stopped_by_ctrl_c
from tests.workloads import default_model_job, digest
from tools.fuzz import nbsvm


def digest_terms():
    return digest(*(repr(terms_of(random_texts(alphabet))).encode() for alphabet in ALPHABETS))


def test_threads_process_and_instruction_set_change_no_bit():
    """Another process hashes its terms under another seed, so its table is in another order."""
    code = f"from {__name__} import *; print(default_model_job(3), digest_terms())"
    expected = default_model_job(1)
    assert run_python(code, FASTNB_SIMD="portable").split() == [expected, digest_terms()]


def test_the_order_of_the_batches_changes_no_bit():
    start, sample = untrained_model(), make_sample(*make_corpus(100, 6))
    parts = [count_sample(start, sample.take(rows), 1) for rows in np.split(np.arange(100), [2, 40])]
    add = start.counter(1).add
    sums = count_sample(start, sample, 1), add(add(*parts[:2]), parts[2]), add(add(*parts[:0:-1]), parts[0])
    expected, *others = (fit_model(start, counted, sample, 1)[0] for counted in sums)
    for model in others:
        assert table_rows(model.table) == table_rows(expected.table)
        assert_array_equal(*(own.predict(sample.texts, "log_proba", 1) for own in (model, expected)))


@pytest.mark.parametrize("seed", range(8))
def test_fuzzed_cases(seed, tmp_path):
    nbsvm.run(Random(seed), tmp_path)


@needs_posix
def test_ctrl_c_in_an_update_leaves_the_model_as_it_was():
    model, X, y = example("default", 60)
    before = model.fit(X, y).predict_log_proba(X)
    with stopped_by_ctrl_c():
        model.partial_fit(X * 3000, np.tile(y, 3000))
    assert_array_equal(model.predict_log_proba(X), before)


@needs_plain_linux
def test_lack_of_memory_changes_nothing_and_long_use_leaks_nothing():
    # A fixed threshold makes glibc return large blocks, so that the cap counts what is in use.
    code = "from tests.stress import *; use_default_model_often(20); change_default_model_under_caps()"
    printed = run_python(code, MALLOC_MMAP_THRESHOLD_="65536", MALLOC_TRIM_THRESHOLD_="65536")
    n_bytes, n_objects, *n_refusals = map(int, printed.split())
    assert n_bytes < 1 << 19 and n_objects < 500
    assert len(n_refusals) == 3 and min(n_refusals) > 0

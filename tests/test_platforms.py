"""Another instruction set, or another machine, gives the same answers."""

import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.answers import compute_answers
from tests.support import run_python


def assert_same_answers(path):
    with np.load(path) as theirs:
        for name, ours in compute_answers().items():
            assert_array_equal(ours, theirs[name], err_msg=name)


def test_128_bit_vectors_change_no_bit(tmp_path):
    path = tmp_path / "answers.npz"
    run_python(f"from tests.answers import *; save_answers({str(path)!r})", FASTNB_SIMD="portable")
    assert_same_answers(path)


@pytest.mark.skipif("FASTNB_ANSWERS" not in os.environ, reason="needs another machine: make test-arm")
def test_another_machine_changes_no_bit():
    assert_same_answers(os.environ["FASTNB_ANSWERS"])

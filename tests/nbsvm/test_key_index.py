import numpy as np
import pytest

from fastnb._native.nbsvm.keys import KeyIndex


@pytest.mark.parametrize("key", [1, 2**63 + 1, 2**64 - 1])
def test_a_repeated_key_is_found_within_its_bucket(key):
    """A damaged model file may repeat a term."""
    keys = np.full(4, key, np.uint64)
    assert 0 <= KeyIndex(keys).find(keys[:1])[0] < 4

"""A temperature that a damaged file could hold is refused when it is built."""

import pytest

from fastnb._scoring.temperature import Temperature


def test_a_size_too_large_for_a_float_is_refused():
    with pytest.raises(ValueError, match="n_documents must be a whole number from 0"):
        Temperature(1.0, 0.0, n_documents=10**400)

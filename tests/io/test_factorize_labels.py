import random

import numpy as np
import pyarrow as pa
import pytest

from fastnb._native.text.blocks import factorize_cells
from fastnb.io._arrow import factorize_labels


@pytest.mark.parametrize("seed", range(20))
def test_labels_are_numbered_in_order_of_appearance(seed):
    rng = random.Random(seed)
    names = ["".join(rng.choices("a\0é", k=rng.randrange(20))) for _ in range(1 + seed**2)]
    cells = rng.choices(names, k=3 + 40 * seed)
    values, codes = factorize_labels(pa.array(cells)[2:])
    assert values == list(dict.fromkeys(cells[2:]))
    np.testing.assert_array_equal(np.array(values, object)[codes], np.array(cells[2:], object))


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
@pytest.mark.parametrize("cells", [["", ""], ["a", None, "", "a"]])
def test_empty_and_missing_labels_stay_apart(cells, kind):
    values, codes = factorize_labels(pa.array(cells, kind))
    assert [values[code] for code in codes] == cells


@pytest.mark.parametrize("offsets", [[], [-1, 2], [0, 4], [0, 9, 3], [2, 1, 3]])
def test_offsets_outside_the_text_are_refused(offsets):
    with pytest.raises(ValueError, match=r"do not (lie|ascend)"):
        factorize_cells(np.frombuffer(b"abc", np.uint8), np.array(offsets, np.int32))

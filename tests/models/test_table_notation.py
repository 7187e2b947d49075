"""Dates and percentages that are written in another way than in training."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastnb import MixedNB

Y = np.arange(40) % 2
POINTS = 10 + 36 * Y + np.arange(40) // 2
PERCENTAGES = [f"{points}%" for points in POINTS]


def fit(cells, kind=None):
    return MixedNB(kind and {"v": kind}).fit({"v": cells}, Y)


def test_one_row_does_not_change_the_order_of_day_and_month():
    model = fit([f"{1 + n % 28:02}/{2 + 9 * label:02}/2021" for n, label in enumerate(Y)])
    assert model.predict({"v": ["02/11/2021"]}).tolist() == [1]
    assert model.predict({"v": ["02/11/2021", "25/02/2021", "02/25/2021"]}).tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match=r"'02/11/2021'.*another order than training"):
        model.predict({"v": ["02/11/2021", "02/25/2021"]})


@pytest.mark.parametrize("spelling", ["2023-{:02}", "2023/{}", "{:02}/2023", "2023年{}月"])
def test_a_month_is_a_date(spelling):
    months = 4 + 6 * Y + np.arange(40) % 3
    model = fit([spelling.format(month) for month in months])
    new = {"v": ["Apr 2023", "2023-08-15"]}
    assert_array_equal(model.predict_proba(new), fit([f"2023-{m:02}-01" for m in months]).predict_proba(new))


@pytest.mark.parametrize("cells", [PERCENTAGES, POINTS / 100])
def test_a_percentage_is_its_fraction(cells):
    expected = fit(POINTS / 100).predict_proba({"v": [0.12, 0.37, 0.62]})
    for new in (["12%", "37%", "62%"], ["0.12", "37 %", "0.62"], [0.12, 0.37, 0.62]):
        assert_array_equal(fit(cells).predict_proba({"v": new}), expected)


def test_a_percentage_is_refused_after_training_on_larger_numbers():
    with pytest.raises(ValueError, match=r"'12%'.*no percent sign"):
        fit(POINTS).predict({"v": ["12%"]})
    with pytest.raises(ValueError, match=r"'12%'.*no percent sign"):
        fit(POINTS).partial_fit({"v": ["12%"]}, [0])


@pytest.mark.parametrize("cells", [["5%", "20%"], ["5", "20"], [5, 20], [0.05, 0.2]])
def test_a_category_matches_with_or_without_its_percent_sign(cells):
    assert fit(cells * 20, "categorical").predict({"v": ["20%", "5%"]}).tolist() == [1, 0]
    assert fit(["5%", "20%"] * 20).predict({"v": cells}).tolist() == [0, 1]


@pytest.mark.parametrize("kind", ["gaussian", "binned"])
@pytest.mark.parametrize("new", [["62"], ["12%", "62"], [62], [12.5, 62.0]])
def test_a_large_bare_number_is_refused_after_training_on_percentages(kind, new):
    with pytest.raises(ValueError, match=r"'v'.*trained on percentages"):
        fit(PERCENTAGES, kind).predict({"v": new})


def test_percentages_and_larger_numbers_do_not_mix_in_training():
    with pytest.raises(ValueError, match=r"'62'.*trained on percentages"):
        fit([*PERCENTAGES[1:], "62"])
    with pytest.raises(ValueError, match="one model was trained on percentages"):
        fit(PERCENTAGES).merge(fit(POINTS))

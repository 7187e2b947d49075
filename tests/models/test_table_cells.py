"""Numbers, dates, categories and names as people write them, in data frames."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import fastnb
from fastnb import MixedNB, MixedNBCV
from fastnb._models.mixed.conventions import Conventions

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
Y = np.arange(40) % 2
AMOUNTS = 500 + 37 * np.arange(40) + 900 * Y
DAYS = [date(2023, 1, 1) + timedelta(int(5 * n + 100 * label)) for n, label in enumerate(Y)]


def parse(cells, is_date=False, **settled):
    conventions = Conventions(**settled)
    return conventions.resolve(conventions.read(pa.array(cells), is_date), is_date)


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *(
            (cell, 2027)
            for cell in ("2,027", "$2027", "2,027.00 €", "2.027,00", "2 027", "2'027", "USD 2,027")
        ),
        *((cell, 2027) for cell in ("\uff12\uff10\uff12\uff17", "2\u202f027 kr", "\u0662\u0660\u0662\u0667")),
        *((cell, -12.5) for cell in ("-$12.50", "$-12.5", "($12.50)", "\u221212,5", "12.5-", "-1.25e1")),
        ("12%", 0.12),
        ("-0,7 %", -0.007),
        ("1,250.5%", 12.505),
        ("12,34,567", 1234567),
        ("0,125", 0.125),
    ],
)
def test_a_number_in_any_spelling(cell, number):
    assert parse([cell]).values.tolist() == [number]


@pytest.mark.parametrize("cell", ["1,2,3", "1.2.3", "12 34", "$", "--5", "(5", "A12", "1e999", "inf", "3-4"])
def test_what_is_no_number(cell):
    assert parse(["1", cell]).faults == {1: "no number"}


def test_an_ambiguous_number_follows_its_column_and_then_training():
    assert parse(["2.500", "1,5"]).values[0] == parse(["2.500"], decimal_mark=",").values[0] == 2500
    assert parse(["2.500", "1.5"], decimal_mark=",").values[0] == parse(["2.500"]).values[0] == 2.5
    assert parse(["2.500", "950"]).values[0] == 2500
    assert "ambiguous" in parse(["2.500", "1,5", "1.5"]).faults[0]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-14", "2024/3/14", "20240314", "14/03/2024", "3/14/24", "14.03.2024", "2024年3月14日"),
        *("45365", "1710374400", "1710374400000"),
        *("14 March 2024", "Mar 14, 2024", "14-Mar-24", "Thursday, March 14th, 2024", "3/14/2024 12:00 AM"),
        *("2024-03-14T00:00:00.000Z", "2024-03-14 05:30+05:30", "Wed, 13 Mar 2024 19:00:00 -0500"),
    ],
)
def test_a_date_in_any_spelling(cell):
    expected = (datetime(2024, 3, 14) - datetime(1970, 1, 1)).days
    assert_allclose(parse([cell, "1 Jan 2000"], is_date=True).values[0], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "cell", ["12", "May", "1.2.3", "10:30", "31/02/2024", "March 14", "2024-03-14 25:00"]
)
def test_what_is_no_date(cell):
    assert parse([cell], is_date=True).faults == {0: "no date"}


@pytest.mark.parametrize("estimator", [MixedNB, MixedNBCV])
def test_written_cells_give_the_model_of_typed_ones(estimator, tmp_path):
    plans = np.where(np.arange(40) % 5 < 2 + 2 * Y, "team", "free")
    typed = {"total_paid": AMOUNTS, "signup_date": DAYS, "plan": plans}
    written = {
        "Total Paid": [f"${amount:,}" for amount in AMOUNTS],
        "Signup Date": [f"{day:%d/%m/%Y}" for day in DAYS],
        "PLAN": [plan.title() if n % 3 else f"{plan}. " for n, plan in enumerate(plans)],
    }
    expected = estimator().fit(typed, Y).predict_proba(typed)
    for table in (typed, written):
        model = estimator().fit(table, Y)
        model.save(tmp_path / "model.fnb")
        for copy in (
            model,
            fastnb.load(tmp_path / "model.fnb"),
            fastnb.Predictor.load(tmp_path / "model.fnb"),
        ):
            for new in (pd.DataFrame(typed), pl.DataFrame(typed), written):
                assert_allclose(copy.predict_proba(new), expected, atol=1e-6)
    parts = pd.DataFrame(typed)[:20], pd.DataFrame(written)[20:]
    merged = MixedNB().fit(parts[0], Y[:20]).merge(MixedNB().fit(parts[1], Y[20:]))
    stepwise = MixedNB().fit(parts[0], Y[:20]).partial_fit(parts[1], Y[20:])
    for model in (merged, stepwise):
        assert_allclose(model.predict_proba(typed), MixedNB().fit(typed, Y).predict_proba(typed))


def test_training_settles_the_order_of_day_and_month_or_stops():
    day_first = MixedNB().fit({"day": [f"{day:%d/%m/%Y}" for day in DAYS]}, Y)
    month_first = MixedNB().fit({"day": [f"{day:%m/%d/%Y}" for day in DAYS]}, Y)
    expected = day_first.predict_proba({"day": [date(2023, 8, 2)]})
    assert_allclose(day_first.predict_proba({"day": ["02/08/2023"]}), expected)
    assert_allclose(month_first.predict_proba({"day": ["08/02/2023"]}), expected)
    unclear = {"day": ["01/02/2023", "03/04/2023"]}
    with pytest.raises(ValueError, match=r"'day'.*'01/02/2023'.*date-dmy"):
        MixedNB().fit(unclear, [0, 1])
    with pytest.raises(ValueError, match="day or the month"):
        day_first.merge(month_first).predict(unclear)
    assert MixedNB({"day": "date-mdy"}).fit(unclear, [0, 1]).predict({"day": ["4 March 2023"]}) == [1]


def test_a_date_after_training_counts_as_its_last():
    model = MixedNB().fit({"day": DAYS}, Y)
    assert_allclose(*model.predict_proba({"day": [date(2090, 1, 1), max(DAYS)]}))


@pytest.mark.parametrize(
    ("others", "is_category"),
    [("EU APAC", True), ("male female", False), ("MALE FEMALE", False), ("M F", False)],
)
def test_na_is_a_category_only_among_codes(others, is_category):
    model = MixedNB().fit({"own": [*others.split(), "NA", "NA"]}, [0, 0, 1, 1])
    assert bool(model.explain({"own": "NA"}).contributions) == is_category


def test_versions_and_codes_stay_apart():
    cells = {"own": ["3.1", "3.10", "007", "7"]}
    assert MixedNB({"own": "categorical"}).fit(cells, range(4)).predict(cells).tolist() == [0, 1, 2, 3]


def test_two_columns_that_could_be_the_one_are_refused():
    model = MixedNB().fit({"a_b": [1, 2]}, [0, 1])
    with pytest.raises(ValueError, match="Both 'A B' and 'a-b'"):
        model.predict({"A B": [1], "a-b": [2]})


def test_a_number_that_is_constant_in_one_class_does_not_decide_alone():
    table = {"fee": np.where(Y, 5, np.linspace(0, 10, 40)), "plan": np.where(Y, "team", "free")}
    table["desk"] = table["plan"]
    new = {"fee": [5, 5.1], "plan": ["free", "team"], "desk": ["free", "team"]}
    assert MixedNB().fit(table, Y).predict(new).tolist() == [0, 1]


def test_a_far_class_does_not_blur_the_near_ones():
    model = MixedNB().fit({"size": [1, 1.1, 2, 2.1, 9000, 9900]}, [0, 0, 1, 1, 2, 2])
    assert model.predict_proba({"size": [1.05]})[0, 0] > 0.99

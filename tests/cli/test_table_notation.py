"""Dates and percentages that a file writes in another way than the training file did."""

from pathlib import Path


def train(cli, cells):
    rows = (f"{cell},{n % 3},{'ab'[n % 2]}\n" for n, cell in enumerate(cells))
    Path("rows.csv").write_text("v,z,label\n" + "".join(rows))
    cli("train rows.csv --table -o t.fnb")


def predict(cli, *cells, status=0):
    Path("new.csv").write_text("v,z\n" + "".join(f"{cell},1\n" for cell in cells))
    return cli("predict t.fnb new.csv", status=status)


def test_a_model_file_remembers_that_its_column_held_percentages(cli):
    train(cli, (f"{10 + 36 * (n % 2) + n // 2}%" for n in range(40)))
    assert predict(cli, "0.12", "0.37").out == predict(cli, "12%", "37%").out
    assert predict(cli, "12%", "50%", "900%").out.count("\n") == 4
    assert "trained on percentages" in predict(cli, "62", status=1).err


def test_a_row_with_the_month_first_stops_a_model_of_the_day_first(cli):
    train(cli, (f"{1 + n % 28:02}/{2 + 9 * (n % 2):02}/2021" for n in range(40)))
    assert predict(cli, "02/11/2021").out == predict(cli, "2021-11-02").out
    assert "another order" in predict(cli, "02/11/2021", "02/25/2021", status=1).err

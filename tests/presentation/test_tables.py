import csv
import io
from datetime import UTC, datetime

import polars as pl
import pytest

from spillover.presentation.tables import write_csv


def written(frame, **options):
    file = io.BytesIO()
    write_csv(frame, file, **options)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\r=1", "  =1", "＝1", "-1\n=2", "@name\n", "-1e3*A1"]
)
def test_formula_becomes_text(text, dtype):
    assert written(pl.DataFrame({"cell": [text]}, {"cell": dtype})) == [["cell"], ["'" + text]]


@pytest.mark.parametrize(
    "text", ["-1001234", "@name", "@имя_2", "-0.5", "+31612345678", "-1e-05", "a=b", 'say "x",\ny']
)
def test_numbers_handles_and_plain_text_stay_as_spelled(text):
    assert written(pl.DataFrame({"cell": [text]}), header=False) == [[text]]


def test_column_name_is_not_a_formula_either():
    assert written(pl.DataFrame({"=cmd": [-1.5], "^a.*$": ["=x"]})) == [["'=cmd", "^a.*$"], ["-1.5", "'=x"]]


def test_times_are_utc_and_unknown_is_empty():
    times = pl.Series([datetime(2024, 6, 1, 12, 5, tzinfo=UTC), None]).dt.convert_time_zone("Asia/Tokyo")
    assert written(pl.DataFrame({"time": times, "n": [None, 0]}))[1:] == [["2024-06-01T12:05:00Z", ""], ["", "0"]]

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spillover.frames import TIME
from spillover.records import BIN
from spillover.windowing.rule import span, windows

START = datetime(2024, 6, 1, tzinfo=UTC)
COLUMNS = {"channel": pl.String, "id": pl.String, "time": TIME, "toxicity": pl.Float64}


def table(rows):
    return pl.DataFrame(
        [(channel, str(id), START + timedelta(seconds=second), score) for channel, id, second, score in rows],
        COLUMNS,
        orient="row",
    )


def by_bin(runs):
    return {
        (channel, (start - START) // BIN + step): (pytest.approx(value), 0 if step else count)
        for channel, start, end, value, count in runs.iter_rows()
        for step in range((end - start) // BIN)
    }


def bin_by_bin(rows, first, stop):
    """The rule as the paper words it."""
    expected = {}
    for channel in {row[0] for row in rows}:
        own = sorted((second, id, score) for name, id, second, score in rows if name == channel and score is not None)
        for number in range(first, stop):
            end = (number + 1) * 300
            inside = [score for second, _, score in own if end - 300 <= second < end]
            recent = [score for second, _, score in own if end - 86400 <= second < end][-5:]
            if used := inside if len(inside) >= 5 else recent:
                expected[channel, number] = (sum(used) / len(used), len(inside))
    return expected


def test_full_bin_takes_its_own_mean_and_the_next_takes_the_last_five():
    rows = [("a", id, id, score) for id, score in enumerate([0.9, 0.1, 0.1, 0.1, 0.1, 0.2])]
    assert by_bin(windows(table(rows), START, START + 2 * BIN)) == {("a", 0): (0.25, 6), ("a", 1): (0.12, 0)}


def test_message_is_remembered_for_exactly_24_hours():
    found = by_bin(windows(table([("a", 1, 0, 0.5)]), START, START + timedelta(days=2)))
    assert sorted(number for _, number in found) == list(range(288))


def test_ids_that_are_numbers_break_ties_as_numbers():
    rows = [("a", id, 0, 1.0 if id == 7 else 0.0) for id in range(7, 13)]
    assert by_bin(windows(table(rows), START, START + 2 * BIN))["a", 1] == (0.0, 0)


def test_span_is_closed_on_the_left():
    assert span(table([("a", 1, 299, 0.1), ("a", 2, 600, 0.1)])) == (START, START + 3 * BIN)


seconds = st.one_of(
    st.integers(-400, 900),
    st.integers(86_000, 87_400),
    st.integers(0, 200_000),
    st.sampled_from([0, 300, 86_400, 86_700]),
)
scores = st.one_of(st.none(), st.floats(0, 1), st.floats(0, 1))


@given(st.lists(st.tuples(st.sampled_from("aab"), seconds, scores), max_size=60), st.integers(-3, 300))
def test_windows_match_the_rule_applied_bin_by_bin(posts, first):
    rows = [(channel, id, second, score) for id, (channel, second, score) in enumerate(posts)]
    found = windows(table(rows[::-1]), START + first * BIN, START + 620 * BIN)
    assert by_bin(found) == bin_by_bin(rows, first, 620)

from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from spillover.records import BIN, Coverage
from spillover.windowing.outages import outages, without
from spillover.windowing.rule import windows
from tests.windowing.test_rule import START, bin_by_bin, by_bin, table

seconds = st.integers(0, 12_000)


@given(
    st.lists(st.tuples(st.sampled_from("ab"), seconds), max_size=12), st.lists(st.tuples(seconds, seconds), max_size=3)
)
def test_bin_that_no_collector_touched_has_no_value(posts, spans):
    rows = [(channel, id, second, id / 20) for id, (channel, second) in enumerate(posts)]
    covered = [(min(span), max(span) + 1) for span in spans]
    periods = tuple((START + timedelta(seconds=first), START + timedelta(seconds=last)) for first, last in covered)
    end = START + 40 * BIN
    unknown = outages([Coverage(platform="x", channel="a", periods=periods)], START, end)
    expected = {
        (channel, number): (value, count)
        for (channel, number), (value, count) in bin_by_bin(rows, 0, 40).items()
        if channel == "b" or count or any(first < (number + 1) * 300 and last > number * 300 for first, last in covered)
    }
    assert by_bin(without(windows(table(rows), START, end), unknown)) == expected

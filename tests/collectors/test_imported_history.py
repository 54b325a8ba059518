"""Files and a collector on one channel."""

from itertools import permutations

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from spillover.store import channels
from spillover.windowing.outages import outages
from tests.collectors.harness import DAY, HOUR, MINUTE, NOW, SECOND, read, watch
from tests.support import spillover

FIRST, LAST = NOW - 30 * DAY, NOW - 20 * DAY


def export(name, *times):
    pl.DataFrame({"channel": "vote", "time": times, "text": "vote"}).write_csv(name)
    return name


def unknown():
    """To the minute."""
    found = outages(read(channels.coverage), FIRST, NOW - 5 * MINUTE)
    return found.select(pl.col("start", "end").dt.truncate(MINUTE)).rows()


@pytest.mark.parametrize("command", [("ingest", "file"), ("run", "--port", 0, "--once", "--replay")])
def test_history_keeps_the_windows_of_analyze_when_its_channel_gets_a_collector(x, command):
    export("history.csv", *(FIRST + 7 * HOUR * number for number in range(34)), LAST)
    spillover("analyze", "history.csv", "--out", "batch")
    spillover(*command, "history.csv")
    assert unknown() == []
    x.post("vote", NOW - HOUR)
    spillover("ingest", "x", "--query", "vote", "--once", "--since", NOW - DAY)
    spillover("export", "--out", "live")
    assert unknown() == [(LAST, NOW - DAY)]
    before = pl.read_parquet("live/windows.parquet").filter(pl.col("start") < NOW - DAY)
    assert_frame_equal(before, pl.read_parquet("batch/windows.parquet"))


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_files_close_no_gap_of_a_collector_in_whatever_order_they_come(x, time, order):
    def collect():
        # The nine days between two runs are more than search reaches.
        for time.now in (NOW - 9 * DAY, NOW):
            spillover("ingest", "x", "--once", "--since", NOW - 10 * DAY)

    watch({"query": "vote"})
    sample = export("sample.csv", NOW - 9 * DAY - HOUR, NOW - SECOND)
    steps = (
        lambda: spillover("ingest", "file", export("early.csv", FIRST, FIRST + DAY)),
        lambda: spillover("ingest", "file", export("late.csv", LAST - DAY, LAST), sample),
        collect,
    )
    for step in order:
        steps[step]()
    gap, outage = unknown()
    assert gap == (LAST, NOW - 10 * DAY)
    assert [end.date() for end in outage] == [(NOW - days * DAY).date() for days in (9, 7)]


def test_file_that_reaches_into_collected_time_leaves_no_gap(x):
    spillover("ingest", "x", "--query", "vote", "--once", "--since", NOW - DAY)
    spillover("ingest", "file", export("history.csv", FIRST, NOW - HOUR))
    assert unknown() == []

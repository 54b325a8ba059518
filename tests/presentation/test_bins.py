from datetime import UTC, datetime

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from spillover.frames import to_frame
from spillover.presentation.bins import batches, write_bins
from spillover.records import BIN, Window

NEAR_1970 = datetime(1970, 1, 1, tzinfo=UTC) - 6 * BIN


@st.composite
def runs(draw):
    found = []
    for channel in draw(st.sets(st.sampled_from("abc"))):
        time = NEAR_1970
        for gap, length, count in draw(st.lists(st.tuples(*map(st.integers, (0, 1, 0), (3, 6, 9))), max_size=5)):
            start, time = time + gap * BIN, time + (gap + length) * BIN
            found.append(Window(channel=channel, start=start, end=time, value=draw(st.floats(0, 1)), count=count))
    return draw(st.permutations(found))


def one_by_one(windows):
    return {
        (run.channel, run.start + step * BIN): (run.value, 0 if step else run.count)
        for run in windows
        for step in range((run.end - run.start) // BIN)
    }


@given(runs(), runs(), st.integers(1, 30))
def test_each_bin_is_one_row_whatever_the_batch_size(toxicity, hate, size):
    hateful = one_by_one(hate)
    expected = [(*key, *row, hateful.get(key, [None])[0]) for key, row in sorted(one_by_one(toxicity).items())]
    parts = list(batches({"toxicity": to_frame(toxicity, Window), "hate": to_frame(hate, Window)}, size))
    assert [row for part in parts for row in part.rows()] == expected
    assert all(len(part) < size + 6 for part in parts)


def test_no_window_gives_a_file_with_the_columns(tmp_path):
    write_bins(dict.fromkeys(["toxicity", "hate"], to_frame([], Window)), tmp_path / "w.parquet", {})
    table = pl.read_parquet(tmp_path / "w.parquet")
    assert (table.columns, len(table)) == (["channel", "start", "toxicity", "count", "hate"], 0)

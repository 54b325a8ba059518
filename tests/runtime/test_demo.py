from datetime import timedelta

import polars as pl
import pytest

from spillover.ingest.simulation import EDGES, VOICES, simulate
from tests.support import START, Process, eventually, pairs, spillover

pytestmark = pytest.mark.usefixtures("data")


def test_demo_finds_its_planted_edges_and_says_that_it_is_simulated(data):
    with Process("demo", "--port", 0, "--no-browser", "--speed", 600) as demo:
        found = demo.edges()
        # The hour at which it starts moves the test's stretches, and 1 edge in 20 may be false.
        assert found >= set(EDGES)
        assert len(found) <= len(EDGES) + 1
        assert "simulated" in demo.get("/").lower()
        assert [sample.value for sample in demo.samples("spillover_simulated")] == [1]
        assert "political_hate" in demo.get("/metrics")
        (first,) = demo.samples("spillover_estimates_total")
        eventually(lambda: demo.samples("spillover_estimates_total")[0].value > first.value + 1)
        demo.child.terminate()
        assert demo.child.wait(60) == 0
    assert [path.name for path in data.iterdir()] == ["models"]


def test_simulation_shifted_by_whole_days_has_no_edge():
    history = next(simulate(START, timedelta(days=14))).select("channel", "id", "time", "text")
    days = pl.col("channel").replace_strict(list(VOICES), range(len(VOICES)))
    shifted = pl.col("time") + pl.duration(days=days)
    wrapped = pl.when(shifted < START).then(shifted).otherwise(shifted - timedelta(days=14))
    history.with_columns(time=wrapped).write_csv("shifted.csv")
    spillover("analyze", "shifted.csv", "--out", "out")
    assert pairs("out/edges.csv") == set() != pairs("out/leads.csv")

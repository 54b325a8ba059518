import sqlite3
from contextlib import closing
from datetime import timedelta

import polars as pl
import pytest

from tests.support import PLANTED, Process, assert_same_results, eventually, pairs, scored_stream, spillover

pytestmark = pytest.mark.usefixtures("data")


def stored_count(data):
    with closing(sqlite3.connect(data / "spillover.sqlite")) as database:
        return database.execute("select count(*) from messages").fetchone()[0]


def test_run_agrees_with_analyze_whatever_the_order_and_with_repeats(database):
    messages = scored_stream()
    messages.write_csv("all.csv")
    spillover("analyze", "all.csv", "--out", "batch")
    shuffled = messages.sample(fraction=1, shuffle=True, seed=1)
    shuffled.tail(3000).write_csv("first.csv")
    pl.concat([shuffled.head(3000), shuffled.head(50)]).write_parquet("second.parquet")
    with Process("run", "--port", 0, "--replay", "first.csv") as run:
        assert "spillover" in run.get("/")
        spillover("ingest", "file", "second.parquet")
        leads = pl.read_csv("batch/edges.csv")

        def agrees():
            live = sorted(sample.value for sample in run.samples("spillover_edge_strength"))
            return live == pytest.approx(sorted(leads["strength"]))

        eventually(agrees)
        assert run.edges() == PLANTED == pairs("batch/edges.csv")
        assert "Another `spillover run`" in spillover("run", "--port", 0, code=1)
        assert "--port" in spillover("run", "--port", run.address.rpartition(":")[2], code=1)
        run.child.terminate()
        assert run.child.wait(60) == 0
    spillover("export", "--out", "live")
    assert_same_results("batch", "live")


def test_replay_carries_on_after_kill_9(data):
    messages = scored_stream()
    messages.write_csv("all.csv")
    with Process("run", "--port", 0, "--replay", "all.csv", "--speed", 20_000) as run:
        assert run.address
        eventually(lambda: stored_count(data) > 300)
    assert stored_count(data) < len(messages)
    spillover("run", "--port", 0, "--replay", "all.csv", "--once")
    assert "Stored 0 new" in spillover("ingest", "file", "all.csv")
    spillover("export", "--out", "live")
    spillover("analyze", "all.csv", "--out", "batch")
    assert_same_results("batch", "live")


def test_real_scores_agree_between_the_drivers():
    texts = ["You are a stupid idiot", "The meeting is on Monday", "https://example.org/a", None, "Halt die Fresse"]
    messages = scored_stream(days=1, daily=20).drop("toxicity")
    messages = messages.with_columns(text=pl.Series(texts * 24) + pl.Series(["", "!", " !!"] * 40))
    messages.write_csv("all.csv")
    messages.head(7).write_csv("some.csv")
    spillover("analyze", "all.csv", "--out", "batch")
    spillover("ingest", "file", "some.csv")
    assert "Stored 113 new" in spillover("ingest", "file", "all.csv")
    spillover("export", "--out", "live")
    assert_same_results("batch", "live")


def test_late_edit_revises_its_windows(database):
    messages = scored_stream(days=2)
    messages.write_csv("before.csv")
    edit = messages.slice(100, 1).with_columns(pl.col("time") + timedelta(hours=1), toxicity=1.0)
    edit.write_csv("edit.csv")
    pl.concat([messages.slice(0, 100), edit, messages.slice(101)]).write_csv("after.csv")
    spillover("ingest", "file", "before.csv")
    spillover("ingest", "file", "edit.csv")
    spillover("export", "--out", "live")
    spillover("analyze", "after.csv", "--out", "batch")
    assert_same_results("batch", "live")


def test_export_without_a_store_says_what_to_do(data):
    assert "spillover ingest file" in spillover("export", "--out", "out", code=1)
    assert not (data / "spillover.sqlite").exists()


def test_unknown_signal_is_refused_at_the_start():
    assert 'no signal "joy"' in spillover("run", "--port", 0, "--once", "--signal", "joy", code=1)

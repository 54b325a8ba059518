from pathlib import Path

import polars as pl

from tests.alerting.streams import at, burst, calm, joined
from tests.support import scored_stream, spillover


def backtested(stream, *options):
    stream.select("channel", "time", "toxicity").write_csv("in.csv")
    said = spillover("backtest", "in.csv", "--out", "out", *options)
    return said, pl.read_csv("out/alerts.csv", try_parse_dates=True)


def test_burst_is_a_row_and_each_sensitivity_has_its_rate(data):
    said, alerts = backtested(joined(calm(), burst("=c1", at(4, 12))))
    assert alerts.columns[:4] == ["kind", "channel", "start", "end"]
    ((kind, channel, start, end),) = alerts[:, :4].rows()
    assert (kind, channel) == ("surge", "'=c1")
    assert at(4, 12) < start < at(4, 12, 8) < end
    rates = pl.read_csv("out/rates.csv")
    assert rates["sensitivity"].to_list() == ["low", "normal", "high"]
    assert rates.row(1)[:4] == ("normal", 1, 1, round(1 / 6, 3))
    assert "normal sensitivity, alerts: 1 (0.17 a day)" in said


def test_edge_that_begins_halfway_is_raised_after_it_begins(data):
    stream = scored_stream(days=21)
    before = pl.col("time") < at(7)
    stream = stream.with_columns(pl.when(before).then(pl.col("toxicity").shuffle(0)).otherwise("toxicity"))
    edges = backtested(stream)[1].filter(kind="edge")
    assert sorted(edges.select("channel", "others").rows()) == [("c0", "c1"), ("c2", "c3")]
    assert set(edges["start"]) <= {at(14), at(21)}
    assert backtested(stream, "--every", 0)[1].filter(pl.col("kind") == "edge").is_empty()


def test_file_too_short_for_a_baseline_says_so(data):
    said, alerts = backtested(burst("c1", at(0, 12)))
    assert "No surge could be found" in said
    assert alerts.is_empty()
    assert Path("out/alerts.csv").read_text().startswith("kind,channel,start,end,")


def test_channel_with_both_supplied_and_unscored_files_is_refused(data):
    Path("scored.csv").write_text("channel,time,toxicity\na,2024-06-01 12:00,0.1\n")
    Path("plain.csv").write_text("channel,time,text\na,2024-06-02 12:00,hello\n")
    assert "cannot be compared" in spillover("backtest", "scored.csv", "plain.csv", "--out", "out", code=1)

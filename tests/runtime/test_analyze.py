import json
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import jsonschema
import polars as pl
import pytest

from tests.support import PLANTED, assert_same_results, pairs, scored_stream, spillover
from tools.generate import ROOT

pytestmark = pytest.mark.usefixtures("data")
CONTRACT = {"edges.csv", "leads.csv", "channels.csv", "windows.parquet", "messages.parquet", "network.gexf"}


def analyze(messages, *options, out="out", code=0):
    messages.write_csv("messages.csv")
    return spillover("analyze", "messages.csv", "--out", out, *options, code=code)


def manifest():
    return json.loads(Path("out/manifest.json").read_text())


def test_analyze_writes_the_contract_and_finds_the_planted_edges():
    messages = scored_stream()
    said = analyze(pl.concat([messages, messages.head(7)]))
    assert {path.name for path in Path("out").iterdir()} >= CONTRACT | {"report.html", "manifest.json"}
    assert pairs("out/edges.csv") == PLANTED < pairs("out/leads.csv")
    assert (manifest()["messages"], manifest()["skipped"]) == (len(messages), {"repeat": 7})
    assert "repeat: 7" in said
    jsonschema.validate(manifest(), json.loads((ROOT / "schemas/manifest.json").read_text()))


def test_day_shifted_channels_have_no_edge():
    days = pl.col("channel").str.slice(1).cast(int)
    analyze(scored_stream(days=20).with_columns(pl.col("time") + pl.duration(days=days)))
    assert pairs("out/edges.csv") == set() != pairs("out/leads.csv")


def test_results_do_not_depend_on_threads_or_on_a_dask_cluster(monkeypatch):
    from distributed import LocalCluster

    messages = scored_stream(channels=40, daily=40)
    for threads in ("1", "3"):
        monkeypatch.setenv("SPILLOVER_THREADS", threads)
        analyze(messages, out=threads)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        monkeypatch.setenv("SPILLOVER_DASK", cluster.scheduler_address)
        analyze(messages, out="dask")
        assert cluster.scheduler.n_tasks > 1
    assert_same_results("1", "3")
    assert_same_results("1", "dask")


def test_one_channel_is_reported_without_edges():
    analyze(scored_stream(channels=1))
    assert pairs("out/leads.csv") == set()
    assert pl.read_csv("out/channels.csv")["messages"].to_list() == [900]


def test_one_message_is_enough_for_a_report():
    analyze(scored_stream().head(1))
    assert pl.read_parquet("out/windows.parquet")["count"].to_list() == [1]


def test_constant_channel_is_untested_and_spoils_nothing():
    analyze(scored_stream().with_columns(toxicity=pl.when(channel="c5").then(0.3).otherwise("toxicity")))
    channels = pl.read_csv("out/channels.csv")
    assert channels.filter(pl.col("not_tested").is_not_null())["channel"].to_list() == ["c5"]
    assert pairs("out/edges.csv") == PLANTED


def test_identical_channels_do_not_drive_each_other():
    messages = scored_stream()
    analyze(pl.concat([messages, messages.filter(channel="c5").with_columns(channel=pl.lit("twin"))]))
    assert pairs("out/edges.csv") == PLANTED


def test_messages_without_any_score_are_reported_as_unscored():
    analyze(scored_stream(days=1).with_columns(toxicity=None))
    assert manifest()["unscored"] == {"no toxicity in the input": 540}
    assert pl.read_parquet("out/windows.parquet").is_empty()


@pytest.mark.parametrize(("content", "cause"), [("", "is empty"), ("channel,text\na,hi\n", "no time column")])
def test_bad_file_gives_one_line_and_no_results(content, cause):
    Path("bad.csv").write_text(content)
    assert cause in spillover("analyze", "bad.csv", "--out", "out", code=1).splitlines()[-1]
    assert not Path("out").exists()


def test_any_column_can_be_the_signal():
    messages = scored_stream().with_columns(anger=pl.col("toxicity") * 40 - 7, toxicity=0.1)
    analyze(messages, "--signal", "anger")
    assert pairs("out/edges.csv") == PLANTED
    assert 'no signal "joy"' in analyze(messages, "--signal", "joy", code=1)


@pytest.mark.parametrize("name", ["start", "count", "story", "*", "^a$"])
def test_signal_whose_name_cannot_be_a_column_of_the_results_is_refused(name):
    messages = scored_stream(days=1)
    messages = pl.DataFrame({**messages.to_dict(), name: messages["toxicity"]})
    assert "rename the column" in analyze(messages, "--signal", name, code=1)


def test_edge_that_begins_midway_shows_in_the_later_period_only():
    later = scored_stream(seed=1).with_columns(pl.col("time") + timedelta(days=10), id="later" + pl.col("id"))
    earlier = scored_stream().with_columns(pl.col("toxicity").shuffle(0).over("channel"))
    analyze(pl.concat([earlier, later]), "--split", "2024-06-11")
    assert pairs("out/changes.csv") == PLANTED
    assert pl.read_csv("out/periods.csv")["start"].str.head(10).unique().to_list() == ["2024-06-11"]
    assert "outside the messages" in analyze(later, "--split", "2024-01-01", code=1)


def test_supplied_and_computed_scores_never_share_a_channel():
    Path("a.csv").write_text("channel,time,toxicity\nx,1718289000,0.2\n")
    Path("b.csv").write_text("channel,time,text\nx,1718289001,hello\n")
    assert "cannot be compared" in spillover("analyze", "a.csv", "b.csv", "--out", "out", code=1)


def test_too_little_text_goes_on_without_constructs():
    said = analyze(scored_stream(days=1).with_columns(text=pl.lit("some words")))
    assert "No constructs" in said
    assert "political" not in pl.read_parquet_schema("out/messages.parquet")


def test_bad_setting_is_named(monkeypatch):
    Path("spillover.toml").write_text("[estimation]\nwindow_dais = 3\n")
    assert "estimation.window_dais" in analyze(scored_stream(days=1), code=1)


def test_help_imports_nothing_heavy():
    loaded = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "spillover", "--help"], capture_output=True, text=True, check=True
    ).stderr
    modules = {line.rpartition("|")[2].strip() for line in loaded.splitlines()}
    assert "typer" in modules
    assert not modules & {"numpy", "polars", "pydantic", "sqlalchemy", "fastapi"}


def test_forward_that_names_a_chat_is_credited_to_its_id():
    def chat(id, name, **more):
        post = {"id": 1, "type": "message", "date_unixtime": str(1718289000 + id), "text": "", **more}
        return {"id": id, "name": name, "type": "public_channel", "messages": [post]}

    chats = [chat(1, "Upland"), chat(2, "Harbour", forwarded_from="Upland")]
    Path("result.json").write_text(json.dumps({"chats": {"list": chats}}))
    spillover("analyze", "result.json", "--out", "out")
    assert pairs("out/relays.csv") == {("1", "2")}


def test_input_is_never_written_over():
    scored_stream(days=1).write_parquet("messages.parquet")
    before = Path("messages.parquet").read_bytes()
    assert "is an input" in spillover("analyze", "messages.parquet", "--out", ".", code=1)
    assert Path("messages.parquet").read_bytes() == before


def test_results_inside_the_input_folder_are_not_read_the_next_time():
    Path("in").mkdir()
    scored_stream(days=1).write_csv("in/a.csv")
    for _ in range(2):
        assert "Messages: 540." in spillover("analyze", "in", "--out", "in/out")


def test_bad_folder_or_model_is_refused_before_scoring():
    messages = scored_stream(days=1).drop("toxicity").with_columns(text=pl.lit("some words"))
    for said, cause in (
        (analyze(messages, out="messages.csv/out", code=1), "Could not write"),
        (analyze(messages, "--constructs", "absent", code=1), "not a folder with a construct model"),
    ):
        assert cause in said
        assert "Scoring" not in said


def test_stray_dates_are_pointed_out():
    messages = scored_stream(days=1)
    assert "over a year" not in analyze(messages)
    strays = [messages.head(1).with_columns(pl.col("time").dt.replace(year=y), id=pl.lit(str(y))) for y in (2004, 2042)]
    said = analyze(pl.concat([messages, *strays]))
    assert "rest: 2, such as on 2004-06-01. The rest run from 2024-06-01 to 2024-06-01." in said


def test_export_counts_the_skipped_rows_that_analyze_does():
    messages = scored_stream(days=1)
    analyze(pl.concat([messages, messages.head(3), messages.tail(2).with_columns(toxicity=0.5)]), out="batch")
    assert "Skipped 5" in spillover("ingest", "file", "messages.csv")
    spillover("export", "--out", "out")
    assert manifest()["skipped"] == {"repeat": 3, "replaced by a later row with its id": 2}
    assert_same_results("batch", "out")


def test_results_do_not_depend_on_how_much_is_held_at_once(monkeypatch):
    messages = scored_stream(days=5).with_columns(pl.col("time").dt.truncate("1m"))
    words = pl.concat_str([pl.lit(f"w{n}x") + (pl.col("id").cast(int) // 3).cast(str) for n in range(9)], separator=" ")
    footer = " join us for all the news that others will not print"
    messages = messages.with_columns(text=pl.when(channel="c5").then("own" + pl.col("id") + footer).otherwise(words))
    changed = messages.head(50).with_columns(text=pl.lit("changed"), time=pl.col("time") + timedelta(days=2))
    rows = pl.concat([messages.sample(fraction=1, shuffle=True, seed=0), messages.tail(30), changed])
    analyze(rows, out="whole")
    for name in ("shelf.PART_BYTES", "ingest.files.merging.PART_BYTES", "estimation.stories.PART_BYTES"):
        monkeypatch.setattr(f"spillover.{name}", 40_000)
    monkeypatch.setattr("spillover.ingest.files.table.BATCH_ROWS", 400)
    monkeypatch.setattr("spillover.ingest.files.messages.CHUNK_BYTES", 1)
    analyze(rows)
    assert_same_results("whole", "out")
    for name in ("relays.csv", "evidence.csv"):
        assert Path("whole", name).read_text() == Path("out", name).read_text()
    assert manifest()["skipped"] == {"repeat": 30, "replaced by a later row with its id": 50}
    assert {channel for pair in pairs("out/relays.csv") for channel in pair} == {"c0", "c1", "c2", "c3", "c4"}
    assert pl.read_csv("out/evidence.csv")["target_text"].null_count() == 0


def test_construct_cannot_take_the_name_of_the_relays_column():
    Path("spillover.toml").write_text('[constructs.define]\nstory = "tale"\n')
    assert "not a message's column" in analyze(scored_stream(days=1), code=1)


@pytest.mark.parametrize(("command", "name"), [("analyze", "leads.csv"), ("backtest", "alerts.csv")])
def test_results_are_not_written_over_an_input(command, name):
    scored_stream(days=1).write_csv(name)
    before = Path(name).read_bytes()
    assert "is an input" in spillover(command, name, "--out", ".", code=1)
    assert Path(name).read_bytes() == before

"""Both collectors as processes, through a broker, the workers and PostgreSQL."""

import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import polars as pl
import pytest

from spillover.store import channels
from spillover.windowing.outages import outages
from tests.cluster import mock_kafka as mock
from tests.cluster.support import Service, down, folded, read_topic, stored, windows_of
from tests.collectors import night
from tests.collectors.harness import DAY, HOUR, MINUTE, NOW, health, read, watch
from tests.collectors.telegram_script import API_HASH, login_text
from tests.collectors.x_server import TOKEN
from tests.support import eventually, spillover

CHANNELS = {"telegram": "100", "x": "vote"}
IMPORTED = [NOW - 5 * DAY, NOW - 4 * DAY, NOW - 3 * DAY]
MORNING = NOW + 25 * HOUR


@pytest.fixture
def start(kafka, postgres_url, data, monkeypatch):
    secrets = {"X__BEARER_TOKEN": TOKEN, "TELEGRAM__API_ID": "12345", "TELEGRAM__API_HASH": API_HASH}
    for name, value in secrets.items():
        monkeypatch.setenv(f"SPILLOVER_{name}", value)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=":")
    (data / "telegram.session").write_text(login_text())
    watch({"query": "vote"}, {"telegram": "news"})
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Service(*arguments, **options))


def posted():
    texts = {place: f"vote number {place}" for place in range(1, len(night.TIMES)) if place not in night.DELETED}
    edits = {"telegram": {night.EDITED: "vote, on second thoughts"}, "x": {}}
    return [
        (channel, night.TIMES[place], text)
        for platform, channel in CHANNELS.items()
        for place, text in (texts | edits[platform]).items()
    ]


def unknown(end):
    found = outages(read(channels.coverage), IMPORTED[0], end)
    return sorted(found.with_columns(pl.col("start").dt.truncate(MINUTE)).rows())


def test_every_message_is_stored_once_with_its_changes_and_coverage_whatever_fails(start, kafka, postgres):
    def collectors(time):
        return [start(time.isoformat(), platform, module=night.__name__) for platform in CHANNELS]

    history = [(channel, time, "history") for channel in CHANNELS.values() for time in IMPORTED]
    pl.DataFrame(history, ["channel", "time", "text"], orient="row").write_csv("history.csv")
    spillover("ingest", "file", "history.csv")
    if kafka:
        kafka.fail(mock.PRODUCE, *[mock.SERVER_ERROR] * 4)
    night.let_run(NOW + 10 * MINUTE)
    first = collectors(NOW)
    workers = [start("worker", "scoring"), start("worker", "windowing")]
    gaps = [(channel, IMPORTED[-1], night.SINCE) for channel in CHANNELS.values()]
    eventually(lambda: unknown(NOW + 5 * MINUTE) == gaps, 300)
    for collector in first:
        assert collector.wait_ready().total("worker_messages_total", lane="backfill") > 0

    with down(postgres):
        night.let_run(NOW + 20 * MINUTE)
        for collector in first:
            collector.wait_ready(False)
            assert collector.get("/healthz") == "ok\n"
        night.let_run(NOW + 40 * MINUTE)
    for collector in first:
        collector.wait_ready().kill()

    night.let_run(MORNING + 20 * MINUTE)
    second = collectors(MORNING)
    eventually(lambda: sorted(stored().select("channel", "time", "text").rows()) == sorted(history + posted()), 300)
    eventually(lambda: unknown(night.TIMES[-1] - MINUTE) == gaps)
    eventually(lambda: all(health(platform).reported >= MORNING + 19 * MINUTE for platform in CHANNELS))
    assert [health(platform).faults for platform in CHANNELS] == [{}, {}]
    assert stored()["toxicity"].null_count() == 0
    for collector in second:
        eventually(partial(collector.total, "worker_delay_seconds_count"))
        (lag,) = collector.samples("spillover_worker_lag_seconds")
        assert lag.value < 20 * 60
        collector.stop()

    def windows_agree():
        spillover("export", "--out", "live")
        wanted = windows_of("live")
        sent = folded(record.value for record in read_topic("windows"))
        return {key: window for key, window in sent.items() if key[1] <= night.TIMES[-1]} == wanted

    eventually(windows_agree)
    assert read_topic("dead-letters") == []
    logged = json.dumps([service.lines() for service in (*first, *second, *workers)])
    assert [text for text in (TOKEN, API_HASH, "vote number") if text in logged] == []

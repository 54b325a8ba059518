"""The Faust lanes over a broker, around a stage that only takes notes."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from spillover.runtime.cluster.agents import lanes
from spillover.runtime.cluster.batches import Batches
from spillover.runtime.cluster.broker import Broker
from spillover.runtime.cluster.probes import Probes
from spillover.runtime.cluster.stages import ScoringStage
from spillover.settings import load_settings
from tests.cluster.support import Service
from tests.support import eventually


class Noting(ScoringStage):
    def __init__(self, during=lambda stage: None):
        self.batches, self.during = [], during

    def handle(self, load, lane):
        if len(load.messages):
            self.batches.append((lane, load.messages["id"].to_list()))
            self.during(self)

    def ids(self, lane):
        return [int(id) for where, ids in self.batches if where == lane for id in ids]


def post(broker, lane, ids, text=""):
    message = {"platform": "p", "channel": "a", "time": "2024-06-01T12:00:00Z", "text": text}
    parcels = ({"version": 1, "messages": [message | {"id": str(id)}]} for id in ids)
    broker.send("messages", lane, [("a", json.dumps(parcel).encode()) for parcel in parcels])


@contextmanager
def consuming(stage, broker):
    settings, probes, stop = load_settings(), Probes("scoring"), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        batches = Batches(stage, settings, broker, probes, keep_going=False)
        running = pool.submit(lanes.consume, batches, settings, probes, stop)
        try:
            yield probes
        finally:
            stop.set()
        running.result()


def lag(probes, lane):
    return probes.registry.get_sample_value("spillover_worker_lag_records", {"stage": "scoring", "lane": lane})


def test_live_message_overtakes_a_backfill_that_fills_every_buffer(kafka, monkeypatch):
    monkeypatch.setattr(lanes, "_BUFFER_BYTES", 100_000)
    monkeypatch.setattr(lanes, "_LINGER_SECONDS", 0)
    accept, fetched = lanes.LaneAgent._accept, set()
    monkeypatch.setattr(lanes.LaneAgent, "_accept", lambda *given: accept(*given) or fetched.add(given[1].topic))

    def during(stage):
        if len(stage.batches) == 1:
            # Held up until the live lane has fetched its record, as a slow model would hold it up.
            post(broker, "live", [0])
            eventually(lambda: len(fetched) == 2 and lag(probes, "backfill") == 6000)

    with Broker(load_settings()) as broker:
        post(broker, "backfill", range(6000), "x" * 500)
        with consuming(stage := Noting(during), broker) as probes:
            eventually(lambda: len(stage.ids("backfill")) == 6000 and lag(probes, "backfill") == 0)
    assert [lane for lane, _ in stage.batches].index("live") <= 2 < len(stage.batches) - 10


def test_fetch_that_faust_drops_is_fetched_again_and_a_clean_stop_repeats_nothing(kafka, monkeypatch):
    accept, dropped = lanes.LaneAgent._accept, threading.Event()

    def lossy(*arguments):
        return accept(*arguments) if dropped.is_set() else dropped.set()

    monkeypatch.setattr(lanes.LaneAgent, "_accept", lossy)
    with Broker(load_settings()) as broker:
        post(broker, "live", [0, 1])
        with consuming(first := Noting(), broker):
            eventually(dropped.is_set)
            post(broker, "live", [2])
            eventually(lambda: 2 in first.ids("live"))
        post(broker, "live", [3])
        with consuming(second := Noting(), broker):
            eventually(lambda: second.batches)
    assert (first.ids("live"), second.ids("live")) == ([0, 1, 2], [3])


def test_worker_makes_no_folder_and_stops_on_sigterm_while_the_broker_is_down(mock_kafka, data, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(data.parent))
    with Service("worker", "windowing") as worker:
        worker.wait_ready()
        assert [path for path in data.parent.iterdir() if path.is_dir()] == [data]
        mock_kafka.stop()
        worker.wait_ready(False)
        assert worker.get("/healthz") == "ok\n"
        worker.stop()


def test_worker_exits_when_most_records_fail_and_the_next_start_finds_them_again(kafka):
    with Broker(load_settings()) as broker:
        broker.send("messages", "live", [("a", b"what somebody wrote")] * 30)
    with Service("worker", "scoring") as worker:
        assert worker.child.wait(90) == 1
        assert "Most records are failing" in worker.lines()[-1]["message"]
    with Service("worker", "scoring", "--keep-going") as worker:
        eventually(lambda: worker.total("worker_dead_letters_total") == 30)
        assert "somebody" not in worker.log.read_text()
        documented = (Path(__file__).parents[2] / "docs/cluster.md").read_text()
        names = {re.sub("_(created|bucket|count|sum)$", "", one.name) for one in worker.samples("spillover_")}
        assert [name for name in names if f"`{name}" not in documented] == []

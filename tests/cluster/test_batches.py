"""The stages and the dead letters, over a broker but in this process."""

import json
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

from spillover.errors import SpilloverError
from spillover.frames import Delivery
from spillover.ingest.simulation import simulate
from spillover.records import Coverage, Input
from spillover.runtime.cluster.batches import Batches
from spillover.runtime.cluster.broker import Broker, BrokerError
from spillover.runtime.cluster.probes import Probes
from spillover.runtime.cluster.stages import STAGES, FatalError
from spillover.runtime.retraining import Retrainer
from spillover.runtime.sinks import open_sink
from spillover.scoring.constructs import ConstructScorer
from spillover.settings import load_settings
from spillover.store import Store, channels, documents
from tests.cluster.support import read_topic, stored
from tests.support import START, scored_stream, spillover


class Fussy:
    """A model that fails on one word, and quotes it."""

    version, mended = "fussy", False

    def score(self, texts):
        if not self.mended and texts.str.contains("poison").any():
            raise ValueError("cannot score poison")
        return texts.to_frame().select(toxicity=pl.repeat(0.25, pl.len()), language=pl.lit("en"), unscored=None)


class Cluster:
    def __init__(self, store, broker):
        self.store, self.broker, self.done = store, broker, set()

    def run(self, stage, lane="live", **options):
        """Takes what is new in its topic through the stage, and gives each batch's number of records."""
        settings, options = load_settings(), {"keep_going": False} | options
        batches = Batches(
            STAGES[stage](self.store, settings, self.broker), settings, self.broker, Probes(stage), **options
        )
        records = [one for one in read_topic(STAGES[stage].topic, lane) if self.place(one) not in self.done]
        counts = []
        while records:
            counts.append(batches.take(records, lane))
            self.done |= set(map(self.place, records[: counts[-1]]))
            records = records[counts[-1] :]
        return counts

    def place(self, record):
        return record.topic, record.partition, record.offset

    def post(self, *values):
        self.broker.send("messages", "live", [("a", value) for value in values])


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr("spillover.scoring.toxicity.load_scorer", lambda *_: fussy)
    return (fussy := Fussy())


@pytest.fixture
def cluster(kafka, model):
    with Store(load_settings()) as store, Broker(load_settings()) as broker:
        yield Cluster(store, broker)


def parcel(id, text="hello", **changes):
    message = {"platform": "p", "channel": "a", "id": str(id), "time": "2024-06-01T12:00:00Z", "text": text}
    return json.dumps({"version": 1, "messages": [message | changes]}).encode()


def letters():
    return [json.loads(line) for line in spillover("dead-letters", "list").splitlines() if line.startswith("{")]


def test_failing_records_are_set_aside_with_their_reason_and_can_be_replayed(cluster, model):
    later = b'{"version": 2}'
    cluster.post(parcel(1), b"\xff not json", parcel(2, "poison"), parcel(3, toxicity=7), later, None, parcel(4))
    cluster.run("scoring"), cluster.run("windowing")
    assert stored()["id"].to_list() == ["1", "4"]
    reasons = {letter["offset"]: letter["reason"] for letter in letters()}
    assert reasons.keys() == set("12345")
    assert reasons["2"] == "scoring failed: ValueError"
    assert "messages[0].toxicity" in reasons["3"]
    assert "version" in reasons["4"]

    model.mended = True
    assert "Sent back: 1. Still unreadable, and kept: 4." in spillover("dead-letters", "replay")
    cluster.run("scoring"), cluster.run("windowing")
    assert stored()["id"].to_list() == ["1", "2", "4"]
    assert len(letters()) == 4
    assert "Discarded: 4." in spillover("dead-letters", "discard")
    assert letters() == []


@pytest.mark.parametrize("bad", [b"{}", parcel(0, "poison")])
def test_worker_stops_when_most_records_fail_unless_told_to_keep_going(cluster, bad):
    cluster.post(*[bad, bad, parcel(1)] * 12)
    with pytest.raises(FatalError, match="--keep-going"):
        cluster.run("scoring")
    assert letters() == []
    cluster.run("scoring", keep_going=True)
    assert len(letters()) == 24


def test_many_failures_among_more_successes_do_not_stop_it(cluster):
    cluster.post(*[parcel(1), parcel(2), b"{}"] * 30)
    assert cluster.run("scoring") == [90]


def test_model_that_cannot_be_loaded_is_not_blamed_on_the_records(cluster, monkeypatch):
    monkeypatch.setattr("spillover.scoring.toxicity.load_scorer", lambda *_: Path("missing").read_text())
    cluster.post(parcel(1))
    with pytest.raises(FatalError, match="could not be loaded"):
        cluster.run("scoring")
    assert letters() == []


def test_outage_is_not_blamed_on_the_records(cluster, monkeypatch):
    def down(*arguments):
        raise BrokerError

    cluster.post(parcel(1))
    monkeypatch.setattr(cluster.broker, "ship", down)
    with pytest.raises(BrokerError):
        cluster.run("scoring")
    assert letters() == []


def test_record_that_the_store_refuses_takes_its_coverage_along(postgres_url, cluster):
    covered = Coverage(platform="p", channel="sim_commuters", periods=((START - timedelta(days=1), START),))
    day = next(simulate(START, timedelta(days=1))).with_columns(toxicity=0.1)
    # PostgreSQL cannot index a key of this length.
    long = pl.when(channel="sim_commuters").then(pl.lit("".join(map(str, range(9000))))).otherwise("id")
    cluster.broker.deliver(Delivery(day.with_columns(id=long), coverage=[covered]))
    cluster.run("scoring"), cluster.run("windowing")
    assert len(stored()) == len(day.filter(pl.col("channel") != "sim_commuters"))
    assert {letter["key"] for letter in letters()} == {"sim_commuters"}
    with cluster.store.reading() as view:
        assert channels.coverage(view) == []


def test_backfill_has_its_own_lane_and_is_scored_in_small_batches(cluster):
    day = next(simulate(START, timedelta(days=3)))
    with open_sink(cluster.store, load_settings()) as sink:
        sink.deliver(Delivery(day[1:]), backfill=True)
        sink.deliver(Delivery(day[:1]))
    cluster.run("scoring"), cluster.run("windowing")
    assert stored()["id"].to_list() == ["1"]
    assert len(cluster.run("scoring", "backfill")) >= day["text"].str.len_chars().sum() // 15_000 > 2
    cluster.run("windowing", "backfill")
    assert len(stored()) == len(day)


def test_files_go_to_kafka_without_a_database(kafka, data, monkeypatch):
    scored_stream(days=1).write_csv("some.csv")
    with monkeypatch.context() as patched:
        patched.setenv("SPILLOVER_DATABASE", "no database")
        assert "540" in spillover("ingest", "file", "some.csv")
    with Store(load_settings()) as store, Broker(load_settings()) as broker:
        Cluster(store, broker).run("scoring", "backfill"), Cluster(store, broker).run("windowing", "backfill")
        with store.reading() as view:
            assert [(source.name, source.rows) for source in documents.every(view, Input)] == [("some.csv", 540)]
    assert len(stored()) == 540


def test_scoring_attaches_the_constructs_that_the_store_names(cluster, monkeypatch):
    stream = next(simulate(START, timedelta(days=8))).with_columns(toxicity=0.1)
    cluster.broker.deliver(Delivery(stream))
    cluster.run("scoring"), cluster.run("windowing")
    Retrainer(cluster.store, load_settings(threads=1, constructs={"min_messages": 4000})).step(START)
    cluster.broker.deliver(Delivery(stream.head(50).with_columns(id=pl.col("id") + " again")))
    cluster.run("scoring")
    monkeypatch.setattr(ConstructScorer, "score", SimpleNamespace)
    cluster.run("windowing")
    scores = stored().group_by(pl.col("id").str.strip_suffix(" again")).agg("political_hate")["political_hate"]
    twice = [pair for pair in scores.to_list() if len(pair) == 2]
    assert len(twice) == 50
    assert all(first == second is not None for first, second in twice)


def test_message_too_large_for_kafka_is_refused_as_such(cluster):
    huge = next(simulate(START, timedelta(hours=2))).head(1).with_columns(text=pl.lit("a" * 9_000_000))
    with pytest.raises(SpilloverError, match="too large"):
        cluster.broker.deliver(Delivery(huge))

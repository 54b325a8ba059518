"""Workers as processes, and topics as another program would read them."""

import json
import subprocess
import sys
import urllib.error
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

import polars as pl
from kafka import KafkaConsumer, TopicPartition

from spillover.frames import MESSAGES, conform
from spillover.records import BIN
from spillover.runtime.cluster.broker import connection, named
from spillover.settings import load_settings
from spillover.store import Store, messages
from tests.support import Process, eventually

_numbers = count()


def as_messages(frame):
    return conform(frame.with_columns(platform=pl.lit("file"), model=pl.lit("supplied")), MESSAGES)


def stored():
    with Store(load_settings()) as store, store.reading() as view:
        return messages.read(view)


def read_topic(name, lane="live"):
    settings = load_settings()
    topic, found = named(settings, name, lane), []
    with closing(KafkaConsumer(**connection(settings), auto_offset_reset="earliest")) as consumer:
        consumer.assign(parts := [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)])
        ends = consumer.end_offsets(parts)
        while any(consumer.position(part) < ends[part] for part in parts):
            found += [record for records in consumer.poll(500).values() for record in records]
    return found


def bins(runs):
    """By (channel, start), the value and the count."""
    return {
        (run["channel"], run["start"] + number * BIN): (run["value"], 0 if number else run["count"])
        for run in runs
        for number in range((run["end"] - run["start"]) // BIN)
    }


def windows_of(results):
    """As `bins`, from a folder of results."""
    rows = pl.read_parquet(Path(results, "windows.parquet")).select("channel", "start", "toxicity", "count").rows()
    return {(channel, start): (value, count) for channel, start, value, count in rows}


@contextmanager
def down(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


def _with_times(fields):
    return fields | {name: datetime.fromisoformat(fields[name]) for name in ("start", "end")}


def folded(values):
    """The bins that the windows topic's records add up to, by the documented rule."""
    known = {}
    for record in sorted((json.loads(value, object_hook=_with_times) for value in values), key=lambda r: r["revision"]):
        for number in range((record["end"] - record["start"]) // BIN):
            known.pop((record["channel"], record["start"] + number * BIN), None)
        known |= bins(record["windows"])
    return known


class Service(Process):
    def __init__(self, *arguments, module="spillover"):
        self.log = Path(f"{arguments[-1].strip('-')}-{next(_numbers)}.log")
        with self.log.open("w") as file:
            self.child = subprocess.Popen([sys.executable, "-m", module, *arguments], stdout=file, stderr=file)

    def total(self, metric, **labels):
        found = (one for one in self.samples(f"spillover_{metric}") if labels.items() <= one.labels.items())
        return sum(one.value for one in found)

    def ready(self):
        assert self.child.poll() is None, self.log.read_text()
        try:
            return bool(self.get("/readyz"))
        except urllib.error.HTTPError:
            return False

    def wait_ready(self, ready=True):
        eventually(lambda: self.ready() == ready)
        return self

    def kill(self):
        assert self.child.poll() is None, self.log.read_text()
        self.__exit__()

    def stop(self):
        self.child.terminate()
        assert self.child.wait(60) == 0, self.log.read_text()
        assert "Stopped" in [line["message"] for line in self.lines()]
        assert [line for line in self.lines() if line["level"] == "critical"] == []

    def lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

import json
import threading
from types import SimpleNamespace

import polars as pl
import pytest

from spillover.frames import OUTAGES, Analysis
from spillover.records import BIN, Alert
from spillover.runtime import notify
from spillover.runtime.alerts import Alerter
from spillover.runtime.analysis import labelled
from spillover.runtime.pipeline import Pipeline
from spillover.runtime.scoring import Scoring
from spillover.settings import load_settings
from spillover.store import Store, alerts, documents
from spillover.windowing.rule import bin_start
from tests.alerting.networks import network
from tests.deploy.programs import web_server
from tests.support import START

TOKEN = "s3cret-token"


class System:
    """An alerter on a real store, with clocks that the test sets."""

    def __init__(self, store):
        self.store, self.now, self.speed, self.alerter, self.latest = store, START, 1, None, START

    def restart(self, **settings):
        if self.alerter:
            self.alerter.close()
        self.settings = load_settings(threads=1, **settings)
        self.alerter = Alerter(
            self.store, self.settings, lambda: self.now, lambda: (self.now - START).total_seconds() / self.speed
        )

    def put(self, messages):
        if len(messages):
            Pipeline(self.store, self.settings, Scoring(self.settings)).put(messages)
            self.latest = max(self.latest, messages["time"].max())

    def step(self, outages=(), pairs=()):
        unknown = pl.DataFrame(outages, OUTAGES, orient="row")
        directory = labelled((), pl.DataFrame({"channel": ["c1"], "platform": ["test"]}), self.settings)
        estimate = network(bin_start(self.latest) + BIN, pairs)
        self.alerter.step(Analysis(pl.DataFrame(), {}, estimate, directory=directory, outages=unknown))

    def play(self, stream, *times, **tick):
        """At each time, stores the messages since the last and ticks."""
        for time in times:
            self.put(stream.filter(pl.col("time").is_between(self.now, time, "left")))
            self.now = time
            self.step(**tick)

    def alerts(self):
        with self.store.reading() as connection:
            return documents.every(connection, Alert)

    def paging(self):
        with self.store.reading() as connection:
            return alerts.paging(connection, self.now)

    def keep(self, record, name):
        with self.store.writing() as connection:
            documents.put(connection, record, name)


@pytest.fixture
def system(data):
    with Store(load_settings()) as store:
        system = System(store)
        system.restart()
        yield system
        system.alerter.close()


@pytest.fixture
def hook(system, monkeypatch):
    """An address in alerts.notify. Once `restart` returns, it has been offered every notice."""
    monkeypatch.setattr(notify, "CLOSING_SECONDS", 90)
    hook = SimpleNamespace(taken=[], status=200, gate=threading.Event())
    hook.gate.set()

    def answer(body):
        hook.gate.wait()
        status = hook.status
        if status == 200:
            hook.taken.append(json.loads(body))
        return status, b""

    with web_server(answer) as address:
        hook.url = f"json://{address}/{TOKEN}?rto=60"
        hook.restart = lambda **more: system.restart(alerts={"notify": [hook.url]}, **more)
        hook.restart()
        yield hook
        system.alerter.close()

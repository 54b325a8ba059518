"""The console over a real store, which holds the messages of a hand-made analysis."""

from dataclasses import replace
from datetime import timedelta
from zlib import crc32

import polars as pl
from fastapi.testclient import TestClient

from spillover.frames import SCORED
from spillover.records import Alert, Channel
from spillover.runtime.desk import console
from spillover.settings import Settings
from spillover.store import Store, documents
from spillover.store import messages as stored
from tests.presentation.made import MARKUP, View, at, usual

DIRECTORY = {
    "alpha": Channel(platform="test", channel="alpha", label="Alpha News", group="north", link="https://t.test/a/"),
    "beta": Channel(platform="test", channel="beta", group="north", link="javascript:alert(1)//"),
    "gamma": Channel(platform="test", channel="gamma", label=f"{MARKUP} too"),
}


def labelled(**fields):
    return replace(usual(**fields), directory=DIRECTORY)


def alert(minute, channel="alpha", **fields):
    """A surge that cites alpha's message 3, unless `fields` say otherwise."""
    id = f"{at(minute):%Y%m%dT%H%M}-{crc32(channel.encode()):08x}"
    usual = {"id": id, "incident": id, "kind": "surge", "scope": "channel", "signal": "toxicity", "severity": "warning"}
    usual |= {"reason": f"In {channel}, 8 of 9 messages scored high.", "onset": at(minute - 10), "end": None}
    usual |= {"value": 0.8, "baseline": 0.2, "evidence": (("alpha", "3"),)}
    return Alert(channel=channel, start=at(minute), **usual | fields)


class System:
    def __init__(self, folder, analysis=None, **settings):
        self.settings = Settings(data=folder, **settings)
        self.store, self.view = Store(self.settings), View()
        self.app = console(self.view, self.store, self.settings)
        self.client = TestClient(self.app, base_url="http://localhost")
        if analysis:
            self.show(analysis)

    def show(self, analysis):
        with self.store.writing() as connection:
            stored.write(connection, analysis.messages.select(SCORED.names()).with_columns(model=pl.lit("model-1")))
        self.view.latest = analysis

    def put(self, record, name):
        with self.store.writing() as connection:
            documents.put(connection, record, name)

    def raise_(self, *alerts):
        for each in alerts:
            self.put(each, each.id)
        return alerts[0]

    def wait(self, **span):
        self.view.fields["now"] = self.view.status().now + timedelta(**span)

    def json(self, path, **query):
        response = self.client.get(f"/api{path}", params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def page(self, path, **query):
        response = self.client.get(path, params=query)
        assert response.status_code == 200, response.text[-2000:]
        return response.text

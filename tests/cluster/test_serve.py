"""What `serve` shows of an estimator in another process."""

from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from spillover.estimation.method import serially
from spillover.runtime import view as views
from spillover.runtime.clock import wall_clock
from spillover.runtime.desk import console
from spillover.runtime.live import Live
from spillover.runtime.view import View
from spillover.settings import load_settings
from spillover.store import Store, messages
from spillover.store.messages import Erasure
from tests.support import PLANTED, scored_stream, spillover


def run_jobs(view):
    for job, _ in view.schedule().values():
        job()


@pytest.fixture
def view(data):
    scored_stream().with_columns(text="channel").write_csv("all.csv")
    spillover("ingest", "file", "all.csv")
    with Store(settings := load_settings()) as store:
        run_jobs(Live(store, settings, serially, wall_clock, simulated=False))
        run_jobs(view := View(store, settings))
        yield view


def test_estimator_that_falls_silent_is_a_problem(view, monkeypatch):
    status = view.status()
    assert (status.estimates, status.messages, status.problems) == (1, 5400, ())
    assert {(edge.source, edge.target) for edge in view.analysis().network.edges} == PLANTED
    monkeypatch.setattr(views, "wall_clock", lambda: wall_clock() + timedelta(minutes=3))
    assert "No estimator is running" in view.status().problems[0]


@pytest.mark.parametrize(("erasure", "left"), [(Erasure(channel="c0"), 4500), (Erasure(platform="file"), 0)])
def test_pages_work_while_the_stored_network_is_older_than_an_erasure(view, erasure, left):
    with view.store.writing() as connection:
        messages.erase(connection, [erasure])
    run_jobs(view)
    assert len(view.analysis().messages) == left
    client = TestClient(console(view, view.store, view.settings), base_url="http://localhost")
    assert [client.get(path).status_code for path in ("/", "/metrics", "/readyz")] == [200] * 3

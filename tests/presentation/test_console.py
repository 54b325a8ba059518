from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from spillover.presentation import snapshots
from spillover.presentation.console import create_app
from tests.presentation.made import MARKUP, View, at, usual

PATHS = ["/", "/metrics", "/healthz", "/api/status", "/api/network", "/api/trend", "/api/openapi.json"]


def client(view):
    return TestClient(create_app(view), base_url="http://localhost")


@pytest.mark.parametrize(
    ("host", "code"),
    [("localhost:8750", 200), ("127.0.0.1", 200), ("[::1]:1", 200), ("example.org", 400), ("localhost.example", 400)],
)
def test_only_loopback_names_are_answered(host, code):
    served = client(View(usual()))
    assert {served.get(path, headers={"Host": host}).status_code for path in PATHS} == {code}


@pytest.mark.parametrize(
    ("view", "state"),
    [
        (View(), "waiting"),
        (View(usual()), "live"),
        (View(usual(), latest_message=at(0)), "stale"),
        (View(usual(), now=at(9000), latest_message=at(9000)), "stale"),
        (View(usual(), problems=("The scorer stopped.",)), "failing"),
    ],
)
def test_health_tells_the_states_apart(view, state):
    response = client(view).get("/healthz")
    assert (response.json()["state"], response.status_code) == (state, 200)


def test_status_that_cannot_be_read_is_a_failure_and_not_a_crash():
    class Broken(View):
        def status(self):
            raise RuntimeError("password=secret")

    served = client(Broken(usual()))
    assert served.get("/healthz").json()["state"] == "failing"
    assert "spillover_problems 1.0" in served.get("/metrics").text
    page = served.get("/").text
    assert "could not be read" in page
    assert "secret" not in page


def test_api_says_when_there_is_no_network_yet():
    response = client(View()).get("/api/network")
    assert (response.status_code, response.json()) == (503, {"detail": "No network has been estimated yet."})


def test_api_gives_the_network_its_trend_and_an_edges_messages():
    served = client(View(usual(simulated=True)))
    network = served.get("/api/network").json()
    assert (network["simulated"], len(network["edges"]), len(network["leads"])) == (True, 2, 3)
    assert sum(step["scored"] for step in served.get("/api/trend").json()["span"]) == 160
    (pair,) = served.get("/api/evidence", params={"source": MARKUP, "target": "beta"}).json()["pairs"]
    assert pair["target_text"] == "text 50 of beta"
    assert served.get("/api/evidence", params={"source": "beta", "target": "gamma"}).status_code == 404


def test_page_is_made_once_for_each_analysis_and_only_when_asked_for(monkeypatch):
    made = []
    monkeypatch.setattr(snapshots, "sections", lambda *_, **__: made.append(1) or "sections")
    view = View(usual())
    served = client(view)
    served.get("/metrics")
    assert made == []
    version = served.get("/api/page").json()["version"]
    served.get("/")
    view.fields["now"] = view.latest.network.end + timedelta(days=1)
    unchanged = served.get("/api/page", params={"have": version}).json()
    assert (made, unchanged["sections"], unchanged["state"]) == ([1], None, "stale")
    view.latest = usual()
    assert served.get("/api/page", params={"have": version}).json()["sections"] == "sections"
    assert made == [1, 1]
